import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_iris, make_multilabel_classification
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from separatix._cohort.building import build_cohort
from separatix._cohort.inputs import check_inputs
from separatix._cohort.preparation import front_steps
from separatix._evidence.estimators import fit_keyword, name_estimators, numbered, run_estimators
from separatix._evidence.study import Study

X, y = load_iris(return_X_y=True)
X = X + np.random.default_rng(0).normal(0, 0.01, X.shape)  # iris has one copied row
FOLDS = KFold(3, shuffle=True, random_state=0)


def study(X, y, cv=FOLDS, weights=None, groups=None, mode="classification", n_jobs=None):
    inputs = check_inputs(X, y, weights, groups, mode, raw=True)
    return Study.of(
        build_cohort(inputs, cv=cv, max_rows=10_000, n_folds=3, repeat_rows=0, seed=0), n_jobs=n_jobs
    )


def run(study, estimators, preprocessor=None):
    front = front_steps((), preprocessor)
    return study.with_runs(run_estimators(name_estimators(estimators), study.cohort, front, study.n_jobs))


def in_row_order(study, values):
    return values[np.argsort(study.table.tested)]


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.X_, self.weights_, self.classes_ = X, sample_weight, np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (GaussianNB(), "predict_proba"),
        (RidgeClassifier(), "decision_function"),
        (make_pipeline(StandardScaler(), SVC()), "decision_function"),
        (GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=2), "predict_proba"),
    ],
)
def test_predictions_are_those_of_cross_val_predict(estimator, method):
    labels = np.array(["c", "a", "b"])[y]
    done = run(study(X, labels), {"m": estimator})
    column = done.table.columns["m"]
    decided = done.table.target.decode(in_row_order(done, column.decisions))
    assert_array_equal(decided, cross_val_predict(estimator, X, labels, cv=FOLDS))
    assert_allclose(
        in_row_order(done, column.scores), cross_val_predict(estimator, X, labels, cv=FOLDS, method=method)
    )
    assert column.are_probabilities == (method == "predict_proba")
    assert not hasattr(estimator, "classes_")


def test_a_class_missing_from_a_fold_is_ranked_last():
    done = run(study(X, y, cv=KFold(3)), {"proba": GaussianNB(), "margin": RidgeClassifier()})
    rows = np.arange(150)
    assert (done.table.columns["proba"].scores[rows, y] == 0).all()
    assert_array_equal(done.table.columns["margin"].scores.argmin(1), y)


def test_labels_only_and_pairwise_margins_give_no_scores():
    done = run(study(X, y), [Recorder(), SVC(decision_function_shape="ovo")])
    assert [column.scores for column in done.table.columns.values()] == [None, None]


@pytest.mark.parametrize(
    "estimator", [DecisionTreeClassifier(random_state=0), OneVsRestClassifier(GaussianNB())]
)
def test_multilabel(estimator):
    X, Y = make_multilabel_classification(90, 6, n_classes=3, random_state=0)
    done = run(study(X, Y), {"m": estimator})
    column = done.table.columns["m"]
    assert_array_equal(in_row_order(done, column.decisions), cross_val_predict(estimator, X, Y, cv=FOLDS))
    assert_array_equal(column.scores > 0.5, column.decisions)


def test_a_label_that_a_fold_never_sees_has_probability_zero():
    Y = np.column_stack([y == 0, y > 0, np.arange(150) % 2]).astype(int)
    done = run(study(X, Y, cv=KFold(3)), {"m": DecisionTreeClassifier()})
    assert (done.table.columns["m"].scores[:50, :2] == [0, 1]).all()


def test_copies_are_trained_on_with_the_callers_own_weights():
    rows, weights = np.r_[:150, :150], np.arange(1.0, 301)
    done = run(study(X[rows], y[rows], cv=3, weights=weights), {"m": Recorder()})
    train, test = done.table.splits[0]
    fitted = done.fits("m")[0].estimator
    assert len(done.table.rows) == 150
    assert_array_equal(fitted.weights_, weights[np.r_[train, train + 150]])
    assert not np.isin(X[test, 0], fitted.X_[:, 0]).any()
    assert run(study(X[rows], y[rows], cv=3), {"m": Recorder()}).fits("m")[0].estimator.weights_ is None


@pytest.mark.parametrize(
    ("estimator", "keyword"),
    [
        (KNeighborsClassifier(), None),
        (make_pipeline(StandardScaler(), KNeighborsClassifier()), None),
        (GridSearchCV(make_pipeline(GaussianNB()), {}, cv=2), "gaussiannb__sample_weight"),
        (VotingClassifier([("a", GaussianNB()), ("b", RidgeClassifier())]), "sample_weight"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*does not support sample_weight")
def test_weights_go_where_fit_takes_them(estimator, keyword):
    assert fit_keyword(estimator, "sample_weight") == keyword
    done = run(study(X, y, weights=y + 1.0), {"m": estimator})
    assert not done.errors
    assert any("trained without" in note for note in done.provenance.notes) == (keyword is None)


def test_weights_reach_a_regressor_behind_a_target_transformer():
    estimator, weights = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp), y + 1.0
    done = run(study(X[:, 1:], X[:, 0], weights=weights, mode="regression"), {"m": estimator})
    expected = cross_val_predict(estimator, X[:, 1:], X[:, 0], cv=FOLDS, params={"sample_weight": weights})
    assert_allclose(in_row_order(done, done.table.columns["m"].decisions[:, 0]), expected)


def test_a_search_over_groups_gets_them():
    search = GridSearchCV(GaussianNB(), {}, cv=GroupKFold(2))
    assert not run(study(X, y, cv=3, groups=np.arange(150) % 15), [search]).errors


def test_a_supervised_preprocessor_cannot_leak():
    rng = np.random.default_rng(0)
    noise, coin = rng.normal(size=(100, 2000)), np.arange(100) % 2
    table = run(study(noise, coin), {"m": GaussianNB()}, SelectKBest(k=20)).table
    leaky = run(study(SelectKBest(k=20).fit_transform(noise, coin), coin), {"m": GaussianNB()}).table
    accuracy = table.target.metric("accuracy")
    assert table.pooled_score("m", accuracy) < 0.65 < leaky.pooled_score("m", accuracy)


def test_a_crash_is_reported_and_stops_nothing():
    done = run(study(X, y), {"bad": LogisticRegression(C=-1), "wrong": Ridge(), "good": GaussianNB()})
    assert list(done.table.columns) == list(done.runs) == ["good"]
    assert "InvalidParameterError" in done.errors["bad"] and "regressor" in done.errors["wrong"]


def test_names():
    listed = [SVC(), make_pipeline(StandardScaler(), SVC()), Ridge()]
    assert list(name_estimators(listed)) == ["SVC_1", "SVC_2", "Ridge"]
    with pytest.raises(ValueError, match="ladder"):
        name_estimators({"linear": Ridge()}, taken={"linear"})
    with pytest.raises(TypeError, match="instance"):
        name_estimators([Ridge])
    with pytest.raises(TypeError, match="lacks fit or predict"):
        name_estimators([StandardScaler()])


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from(["a", "a_1", "a_2", "b"])), st.sets(st.sampled_from(["a", "a_1", "b_1"])))
def test_numbered_names_are_distinct_and_free(names, taken):
    result = numbered(names, taken)
    assert len(set(result) - taken) == len(names)


def test_threads_and_dask_give_the_same_predictions():
    distributed = pytest.importorskip("distributed")
    alone = run(study(X, y), {"m": GaussianNB()}).table.columns["m"].scores
    threads = run(study(X, y, n_jobs=2), {"m": GaussianNB()})
    with (
        distributed.LocalCluster(
            n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster),
        parallel_config(backend="dask"),
    ):
        remote = run(study(X, y, n_jobs=2), {"m": GaussianNB(), "bad": SVC(C=-1)})
    assert_array_equal(threads.table.columns["m"].scores, alone)
    assert_array_equal(remote.table.columns["m"].scores, alone)
    assert list(remote.errors) == ["bad"]
