"""Reading the kind of a target, its event, and any scorer."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from separatix import SeparabilityDiagnostic, diagnose, evaluate
from separatix._cohort.inputs import check_inputs
from separatix.metrics._counts import Weighting

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 3))
LATENT = X[:, 0] + RNG.normal(size=900)
LOANS = np.where(LATENT > 1.5, "bad", "good")


def read(y):
    return check_inputs(np.zeros((len(y), 1)), y, None, None, "auto").target


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (np.clip(60 + 25 * RNG.normal(size=3000), 0, 100).round(), "regression"),
        (RNG.poisson(6, 3000) * (RNG.random(3000) < 0.3), "regression"),
        (np.minimum(RNG.poisson(8, 3000), 10), "regression"),
        (pd.to_timedelta(RNG.integers(5, size=100), "D"), "regression"),
        (np.where(LATENT > 0, 2.5, 0.5), "singlelabel"),
        (RNG.integers(26, size=3000), "singlelabel"),
        (pd.Series(RNG.integers(1, 6, 300), name="species"), "singlelabel"),
        (pd.Series(RNG.integers(1, 6, 300), name="star_rating"), "ordinal"),
        (RNG.choice(["Low", "Medium", "High"], 100), "ordinal"),
        (pd.qcut(LATENT, 2), "singlelabel"),
    ],
)
def test_the_kind_is_inferred(y, kind):
    assert read(y).kind == kind


def test_whole_prices_and_label_lists_get_their_remedy():
    with pytest.raises(ValueError, match="target_mode"):
        SeparabilityDiagnostic().fit(X, (1800 + 50 * LATENT).round() * 100)
    with pytest.raises(ValueError, match="MultiLabelBinarizer"):
        diagnose(X, pd.Series([["a"], ["a", "b"], []] * 300))


def test_labels_and_durations_come_back_as_they_went_in():
    bands = pd.Series(np.asarray(pd.qcut(X[:, 0], 3)))
    model = SeparabilityDiagnostic().fit(X, bands)
    assert (model.predict(X) == bands).mean() > 0.9
    assert set(model.classes_) == set(bands)
    waits = pd.Series(pd.to_timedelta(30 + 5 * X[:, 0], "D"))
    predicted = SeparabilityDiagnostic(target_mode="auto").fit(X, waits).predict(X)
    assert (waits - predicted).abs().max() < pd.Timedelta(hours=6)


def test_grades_keep_their_order_and_their_frequencies():
    grades = pd.qcut(LATENT, [0, 0.1, 0.4, 0.8, 1], labels=list("DCBA"))
    model = SeparabilityDiagnostic(target_mode="auto", candidates={"mine": LogisticRegression()})
    mine = model.fit(X, grades).report_.metrics["candidates"]["mine"]
    assert mine["result"] == "no_clear_difference"
    assert model.recommend_ == "linear_likely_sufficient"
    assert model.classes_.tolist() == model.report_.target["grades"] == list("DCBA")
    assert model.predict([[-4, 0, 0], [4, 0, 0]]).tolist() == ["D", "A"]
    np.testing.assert_allclose(model.predict_proba(X).mean(0), [0.1, 0.3, 0.4, 0.2], atol=0.03)
    assert model.score(X, grades) == pytest.approx(model.report_.score, abs=0.02)


@pytest.mark.parametrize(
    ("common", "rare", "event"),
    [("good", "bad", "bad"), (1, 0, 1), (True, False, True), ("Yes", "No", "Yes"), (2, 1, 1)],
)
def test_the_default_event(common, rare, event):
    assert read(np.array([common] * 9 + [rare] * 2)).event == event


@pytest.mark.parametrize("label", [0, "0", "0.0"])
def test_the_event_may_be_named_as_text(label):
    y = 1.0 * (np.arange(len(X)) % 3 > 0)
    assert evaluate(LogisticRegression(), X, y, pos_label=label)._study.table.target.positive == 0


def test_every_figure_follows_the_event():
    model = LogisticRegression().fit(X, LOANS)
    risks = model.predict_proba(X)
    for label, column in ((None, 0), ("good", 1)):
        evaluation = evaluate(model, X, LOANS, scoring="average_precision", pos_label=label)
        event = model.classes_[column]
        expected = metrics.average_precision_score(event == LOANS, risks[:, column])
        assert evaluation.metrics.average_precision()["pooled"][0] == pytest.approx(expected)
        recall = metrics.recall_score(LOANS, model.predict(X), pos_label=event)
        assert evaluation.metrics.recall()["pooled"][0] == pytest.approx(recall)
        again = type(evaluation).from_dict(evaluation.to_dict(terse=False))
        assert again.metrics.average_precision()["pooled"][0] == pytest.approx(expected)
    with pytest.raises(ValueError, match="is not a class"):
        diagnose(X, LOANS, pos_label="ugly")


@pytest.mark.parametrize(
    "name", ["f1", "precision_weighted", "recall_macro", "jaccard", "matthews_corrcoef", "d2_brier_score"]
)
def test_a_scorer_gives_what_scikit_learn_does(name):
    if name not in metrics.get_scorer_names():
        pytest.skip("this scikit-learn has no such scorer")
    y = (LATENT > 0.5).astype(int)
    model = LogisticRegression().fit(X, y)
    weights = np.linspace(0.5, 2, len(y))
    metric = read(y).metric(name)
    predicted = model.predict(X) if metric.needs == "decisions" else model.predict_proba(X)
    expected = metrics.get_scorer(name)(model, X, y, sample_weight=weights)
    assert metric.score(y, predicted, Weighting.single(weights))[0] == pytest.approx(expected)


def profit(truth, decided):
    return 100 * np.mean(decided * np.where(truth, 5, -1))


@pytest.mark.parametrize("scoring", ["f1", "recall", "precision", "f1_weighted", metrics.make_scorer(profit)])
def test_a_scorer_finds_signal_and_not_noise(scoring):
    y = (LATENT > 1).astype(int)
    options = {"scoring": scoring, "topology": "off", "budget": "fast"}
    assert diagnose(X, y, **options).recommended_probe == "linear"
    assert diagnose(X, y[::-1], **options).recommended_probe is None


@pytest.mark.parametrize("scoring", ["neg_mean_poisson_deviance", "f1", "roc_auc_ovo"])
def test_a_scorer_that_cannot_apply_is_refused(scoring):
    with pytest.raises(ValueError, match="does not apply"):
        diagnose(X, LATENT, scoring=scoring)


def test_counts_with_a_tail_of_rare_values_are_refused_as_classes():
    counts = np.random.default_rng(0).geometric(0.01, 20_000)
    assert np.median(np.unique(counts, return_counts=True)[1]) > 10  # most values are common
    rows = np.zeros((len(counts), 1))
    with pytest.raises(ValueError, match="too many for classes.*regression.*pass them as text"):
        SeparabilityDiagnostic().fit(rows, counts)
    assert check_inputs(rows, counts.astype(str), None, None, "classification").target.n_classes > 500
