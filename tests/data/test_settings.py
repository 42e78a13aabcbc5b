"""What a score holds for, the columns that say so, and the verdicts that must be earned."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.signal import lfilter
from scipy.stats import spearmanr
from sklearn.base import BaseEstimator
from sklearn.datasets import load_digits, load_iris
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import QuantileTransformer, scale

from separatix import DiagnosticReport, SeparabilityDiagnostic, diagnose, evaluate
from separatix._cohort.hazards.dependence import dependence_of
from separatix._cohort.ranks import rank_test
from separatix._cohort.scaling import fit_scaling
from separatix._solvers.histograms import packed


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def quick(X, y, **parameters):
    report = diagnose(X, y, **{"budget": "fast", "topology": "off", **parameters})
    assert report.errors == []
    return report


def settings(report):
    return {entry["setting"]: entry for entry in report.holds_for}


def splits_of(report):
    table = report.evaluation._study.table
    return [(table.rows[train], table.rows[test]) for train, test in table.splits]


def visits(rng):
    patient = rng.permutation(np.repeat(np.arange(80), 8))
    labs = rng.normal(size=(80, 5))[patient] + 0.3 * rng.normal(size=(640, 5))
    return pd.DataFrame(labs).add_prefix("lab").assign(patient_id=patient), rng.integers(2, size=80)[patient]


def panel(rng, by_firm):
    year, firm = np.divmod(np.arange(600), 30)
    X = pd.DataFrame({"firm": firm, "year": 2000 + year, "x": rng.normal(size=600)})
    X = X.sort_values(["firm", "year"], ignore_index=True) if by_firm else X
    return X, X.x + rng.normal(size=600) / 2


def test_new_subjects_decide_and_the_other_score_is_the_one_that_its_argument_gives(rng):
    X, y = visits(rng)
    report = quick(X, y)
    rows, subjects = report.holds_for
    assert (subjects["column"], subjects["decides"], subjects["score"]) == ("patient_id", True, report.score)
    assert report.recommended_probe is None and rows["selected_by"] == 'cv="shuffled"'
    shuffled = quick(X, y, cv="shuffled")
    assert len(shuffled.holds_for) == 1 and shuffled.score == pytest.approx(rows["score"], abs=0.03)
    assert all(f"{rows['score']:.3f}" in text for text in (str(report), report.to_html()))
    assert DiagnosticReport.from_json(report.to_json()).holds_for == report.holds_for


def test_subjects_that_do_no_harm_leave_the_folds_shuffled(rng):
    X, _ = visits(rng)
    found = settings(quick(X, X.lab0 + rng.normal(size=640) / 2))
    assert found["rows"]["decides"] and found["subjects"]["selected_by"] == 'group_column="patient_id"'


def test_a_column_name_stays_text_in_the_page(rng):
    X, y = visits(rng)
    assert "<b>x" not in quick(X.rename(columns={"patient_id": "<b>x id"}), y).to_html()


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.table, np.array, sparse.csr_array])
def test_a_group_column_forms_the_groups_and_is_no_feature(rng, container):
    X, y = visits(rng)
    column = 5 if container in (np.array, sparse.csr_array) else "patient_id"
    model = SeparabilityDiagnostic(group_column=column, budget="fast").fit(container(X), y)
    for train, test in splits_of(model.report_):
        assert set(X.patient_id[train]).isdisjoint(X.patient_id[test])
    renamed = container(X.assign(patient_id=X.patient_id + 500))
    np.testing.assert_array_equal(model.predict_proba(container(X)), model.predict_proba(renamed))


@pytest.mark.parametrize("by_firm", [False, True])
@pytest.mark.parametrize("groups", [None, "firm"])
def test_no_fold_trains_on_the_present_or_the_future(rng, by_firm, groups):
    X, y = panel(rng, by_firm)
    report = quick(X, y, time_column="year", groups=groups)
    assert settings(report)["later"]["decides"] and report.recommended_probe
    for train, test in splits_of(report):
        assert X.year[train].max() < X.year[test].min()
        assert groups is None or set(X.firm[train]).isdisjoint(X.firm[test])


def test_cv_time_follows_the_date_or_else_the_file(rng):
    days = rng.permutation(300)
    X = pd.DataFrame({"when": pd.date_range("2020", periods=300)[days], "x": rng.normal(size=300)})
    for table, order in ((X, days), (X[["x"]], np.arange(300))):
        splits = splits_of(quick(table, X.x + rng.normal(size=300), cv="time"))
        assert all(order[train].max() < order[test].min() for train, test in splits)


def test_a_year_beside_the_date_does_not_hide_it(rng):
    days = pd.date_range("2010", periods=1500)
    walks = rng.normal(size=(1500, 4)).cumsum(0)
    X = pd.DataFrame({"year": days.year, "timestamp": 1.5e9 + np.arange(1500), "t": np.arange(1500)})
    X[["a", "b", "c"]] = walks[:, 1:]
    cohort = quick(X, walks[:, 0]).evaluation._study.cohort
    assert sorted(dependence_of(cohort).measured) == ["timestamp", "year"]


@pytest.mark.parametrize("form", ["index", "levels", "file names", "index of file names", "scaled"])
def test_subjects_are_found_wherever_their_names_are_kept(rng, form):
    X, y = visits(rng)
    patient = X.pop("patient_id")
    files = pd.Index([f"P{each}_{row}.wav" for row, each in enumerate(patient)])
    X = {
        "index": X.set_axis(patient),
        "levels": X.set_index([np.arange(len(X)), patient]),
        "file names": X.assign(file=files),
        "index of file names": X.set_axis(files),
        "scaled": X.assign(patient_id=scale(patient)),
    }[form]
    report = quick(X, y)
    assert report.recommended_probe is None
    assert not any(np.isin(patient[test], patient[train]).any() for train, test in splits_of(report))


def test_a_few_people_are_subjects_but_a_few_shops_are_a_feature(rng):
    who = rng.integers(7, size=500)
    X = pd.DataFrame({"x": rng.normal(size=500)})
    y = who % 3 + rng.normal(size=500) / 2
    assert settings(quick(X.assign(participant=who), y))["subjects"]["decides"]
    assert list(settings(quick(X.assign(shop=who), y))) == ["rows"]


@pytest.mark.parametrize(
    "form", ["index", "%Y-%m", "%b %Y", "%m/%Y", "number", "two columns", "time_of_sale"]
)
def test_time_is_found_however_it_is_written(rng, form):
    rows = rng.permutation(900)
    days = pd.date_range("2018", periods=900)[rows]
    walks = rng.normal(size=(900, 4)).cumsum(0)[rows]
    X = pd.DataFrame(walks[:, 1:]).add_prefix("x")
    X = {
        "index": X.set_axis(days),
        "number": X.assign(month=100 * days.year + days.month),
        "two columns": X.assign(year=days.year, month=days.month),
        "time_of_sale": X.assign(time_of_sale=days),
    }.get(form, X.assign(month=days.strftime(form)))
    for report in (quick(X, walks[:, 0]), quick(X, walks[:, 0], cv="time")):
        assert settings(report)["later"]["decides"]
        assert all(days[train].max() < days[test].min() for train, test in splits_of(report))


def test_trees_survive_a_bag_that_holds_none_of_a_folds_units():
    channels = np.zeros((2, 0), dtype=np.float32)
    pairs, units = packed(channels, np.zeros(2, dtype=np.intp))
    assert pairs.shape == (1, 0) and (units > 0).all()


def test_a_measure_that_is_named_like_time_orders_nothing(rng):
    minutes = rng.normal(180, 50, 800).round(1)
    X = pd.DataFrame({"total_day_minutes": minutes, "x": rng.normal(size=800)})
    assert list(settings(quick(X, (minutes > 230) | (X.x > 1.5)))) == ["rows"]


def test_a_date_that_follows_the_outcome_orders_nothing(rng):
    X = pd.DataFrame(rng.normal(size=(600, 4))).add_prefix("x")
    y = rng.random(600) < 0.7
    days = pd.Series(pd.date_range("2020", periods=600)).where(y)
    assert list(settings(quick(X.assign(cancel_date=days), y))) == ["rows"]


def test_a_join_on_a_narrow_table_shows_in_its_target(rng):
    origin = rng.permutation(np.repeat(np.arange(300), 3))
    X = np.c_[rng.integers(5, size=(300, 5))[origin], rng.lognormal(size=900)]
    report = quick(X, rng.normal(size=300)[origin])
    assert all(np.isin(origin[test], origin[train]).mean() < 0.05 for train, test in splits_of(report))


def test_groups_leave_the_search_for_time_on(rng):
    walks = lfilter([1], [1, -0.99], rng.normal(size=(4, 900))).T
    report = quick(walks[:, 1:], walks[:, 0], groups=rng.integers(60, size=900))
    assert settings(report)["later"]["decides"] and report.recommended_probe is None


def test_a_score_that_fades_is_not_held_with_high_confidence(rng):
    X = rng.normal(size=(3000, 3))
    report = quick(X, X[:, 0] + np.linspace(0.1, 1.5, 3000) * rng.normal(size=3000), cv="time")
    assert report.confidence != "high" and any("swings" in each for each in report.summary["reasons"])


@pytest.mark.parametrize(
    "parameters, words",
    [
        ({"group_column": "nobody"}, "is no column"),
        ({"time_column": 9}, "is no column"),
        ({"time_column": "kind"}, "neither dates nor numbers"),
        ({"time_column": "gaps"}, "missing in 1 rows"),
        ({"time_column": "same"}, "same in every row"),
        ({"time_column": "x", "cv": "shuffled"}, "only one of them"),
        ({"group_column": "kind", "groups": np.arange(60)}, "not both"),
    ],
)
def test_a_column_that_cannot_serve_is_refused(rng, parameters, words):
    x = rng.normal(size=60)
    X = pd.DataFrame({"x": x, "kind": list("abc") * 20, "gaps": np.r_[np.nan, x[1:]], "same": 1})
    with pytest.raises(ValueError, match=words):
        quick(X, x > 0, **parameters)


def test_evaluate_takes_the_same_arguments(rng):
    X, y = panel(rng, by_firm=True)
    assert "forward folds" in repr(evaluate(Ridge(), X, y, time_column="year"))
    assert "grouped folds" in repr(evaluate(Ridge(), X, y, group_column="firm", cv="shuffled"))


@pytest.mark.parametrize("form", ["index", "join", "gaps"])
def test_rows_that_share_their_values_share_a_fold(rng, form):
    origin = rng.permutation(np.repeat(np.arange(250), 3))
    measures = rng.normal(size=(250, 6))[origin]
    X = {
        "index": np.c_[rng.permutation(750), rng.integers(5, size=(250, 16))[origin]],
        "join": np.c_[measures, rng.normal(size=(750, 3))],
        "gaps": np.where(rng.random(measures.shape) < 0.05, np.nan, measures),
    }[form]
    report = quick(X, rng.integers(2, size=250)[origin])
    assert report.recommended_probe is None
    assert all(np.isin(origin[test], origin[train]).mean() < 0.03 for train, test in splits_of(report))


def test_interpolated_rows_are_found_after_scaling_and_among_indicators(rng):
    X = np.c_[rng.lognormal(size=(600, 3)), np.eye(8)[rng.integers(8, size=600)]]
    starts = rng.integers(50, size=500)
    ends = ((X[:50, None] - X[:50]) ** 2).sum(2).argsort(1)[starts, rng.integers(1, 6, 500)]
    X = scale(np.r_[X, X[starts] + rng.random((500, 1)) * (X[ends] - X[starts])])
    report = quick(X, (np.arange(1100) < 50) | (np.arange(1100) >= 600))
    assert report.sampling["n_synthetic_rows"] == pytest.approx(500, abs=5)


class Doubling(BaseEstimator):
    """A sampler, as imbalanced-learn has them."""

    def fit_resample(self, X, y):
        self.sample_indices_ = np.r_[np.arange(len(y)), np.flatnonzero(y)]
        return X[self.sample_indices_], y[self.sample_indices_]


def test_a_sampler_changes_the_training_rows_only(rng):
    X = rng.normal(size=(600, 3))
    y = X[:, 0] + rng.normal(size=600) > 1.2
    candidate = {"own": LogisticRegression()}
    model = SeparabilityDiagnostic(preprocessor=Doubling(), candidates=candidate, budget="fast").fit(X, y)
    assert model.report_.errors == [] and len(model.predict(X)) == 600
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)
    train = splits_of(model.report_)[0][0]
    by_hand = LogisticRegression().fit(*Doubling().fit_resample(X[train], y[train]))
    np.testing.assert_allclose(model.report_.evaluation.get_estimator("own", 0).coef_, by_hand.coef_, 1e-6)


def test_selection_upstream_is_no_signal_but_weak_columns_are(rng):
    y = rng.integers(2, size=200)
    report = quick(SelectKBest(k=20).fit_transform(rng.normal(size=(200, 3000)), y), y)
    assert report.recommendation == "inconclusive" and "selected" in report.summary["alerts"][0]
    assert "no clear" not in report.summary["finding"]
    assert quick(rng.normal(size=(200, 20)) + 0.4 * y[:, None], y).recommended_probe == "linear"


def test_the_rank_test_is_spearmans_with_a_correction(rng):
    x = rng.lognormal(size=(400, 1))
    y = np.log(x) + 3 * rng.normal(size=(400, 1))
    assert rank_test(x, y)[1][0] == pytest.approx(spearmanr(x, y).statistic ** 2)
    assert np.mean([rank_test(rng.normal(size=(400, 9)), y)[0].min() < 0.05 for _ in range(200)]) < 0.08


def test_signal_is_not_ruled_out_while_a_left_out_column_shows_it(rng):
    report = quick(np.c_[np.arange(3000), rng.normal(size=(3000, 2))], np.arange(3000) >= 1500)
    assert report.recommendation == "inconclusive" and "'x0'" in report.summary["reasons"][0]


@pytest.mark.parametrize("form", ["sum", "product", "afterwards"])
def test_a_leak_is_named_with_the_verdict_without_it(rng, form):
    X = pd.DataFrame(rng.lognormal(size=(600, 5)), columns=list("abcde"))
    y = {"sum": X.a + X.b, "product": X.a * X.b, "afterwards": rng.random(600) < 0.6}[form]
    if form == "afterwards":
        X = X.assign(a=X.a * y * (rng.random(600) > 0.05))
    report = quick(X, y)
    without = report.metrics["without_leak"]
    assert without["columns"] == (["a"] if form == "afterwards" else ["a", "b"])
    assert without["score"] == pytest.approx(quick(X.drop(columns=without["columns"]), y).score, abs=0.05)
    assert "'a'" in report.summary["next_step"] and report.confidence != "high"


def test_a_leak_does_not_hide_that_the_other_columns_only_drift(rng):
    walks = rng.normal(size=(900, 5)).cumsum(0)
    report = quick(np.c_[2 * walks[:, 0], walks[:, 1:]], walks[:, 0])
    assert (
        report.metrics["without_leak"]["columns"] == ["x0"] and report.metrics["without_leak"]["score"] < 0.5
    )


def test_the_last_value_of_a_series_is_no_leak_though_the_folds_stay_shuffled(rng):
    walks = rng.normal(size=(1300, 5)).cumsum(0)
    report = quick(np.c_[walks[:-1, 0], walks[1:, 1:]], walks[1:, 0])
    assert settings(report)["rows"]["decides"] and not report.metrics["without_leak"]


@pytest.mark.parametrize("load", [load_iris, load_digits])
def test_easy_honest_data_raises_no_alert(load):
    assert quick(*load(return_X_y=True)).summary["alerts"] == []


def test_two_codes_in_one_column_stay_apart(rng):
    size = rng.choice([*range(1, 12), 998, 999], 900, p=[0.04] * 11 + [0.28] * 2)
    X = np.c_[size, rng.normal(size=900)]
    model = SeparabilityDiagnostic(budget="fast").fit(X, (size == 999) ^ (rng.random(900) < 0.1))
    assert model.predict([[998, 0], [999, 0]]).tolist() == [False, True]
    assert len(model.estimator_.feature_names_) == model.estimator_.coef_.shape[1]


def test_a_far_target_is_a_code_unless_the_columns_predict_it(rng):
    X = rng.normal(size=(600, 3))
    prices = rng.choice([4.99, 7.99, 9.99, 14.99], 600)
    gone = rng.random(600) < 0.05
    assert quick(X, np.where(X[:, 0] > 0.7, 99, prices)).sampling["n_without_target"] == 0
    assert quick(X, np.where(gone, 0, 1013 + 5 * X[:, 0])).sampling["n_without_target"] == gone.sum()
    assert quick(X, np.where(gone, 0, np.exp(X[:, 0]))).sampling["n_without_target"] == 0
    everywhere = quick(np.where(gone[:, None], -200, X), np.where(gone, -200, 20 + X[:, 0]))
    assert everywhere.sampling["n_without_target"] == gone.sum()


def test_quantiles_are_no_row_numbers(rng):
    X = rng.normal(size=(300, 3))
    assert quick(QuantileTransformer(n_quantiles=300).fit_transform(X), X[:, 0] > 0.3).score > 0.9


def test_a_wild_cell_is_named_and_pulled_in_also_at_predict(rng):
    X = rng.normal(size=(400, 3))
    y = X[:, 1] + rng.normal(size=400) / 3
    X[17, 1] = 4321
    model = SeparabilityDiagnostic(target_mode="regression", budget="fast").fit(X, y)
    assert model.report_.score > 0.8 and model.recommend_ == "linear_likely_sufficient"
    assert any("row 17" in each and "'x1'" in each for each in model.report_.warnings)
    assert np.abs(model.predict([[1e9, 1e9, 0]])) < 5


def test_scaling_stays_linear_for_heavy_tails_flags_and_far_rows_that_are_real(rng):
    X = np.c_[rng.lognormal(0, 2, 900), rng.random(900) < 0.01, rng.poisson(0.4, 900), rng.pareto(1.5, 900)]
    scaled = fit_scaling(X).transform(X)
    assert all(np.corrcoef(X[:, at], scaled[:, at])[0, 1] > 0.999999 for at in range(4))
    X = rng.normal(size=(400, 2))
    X[:3, 0] = 50, 80, 120
    assert not any("Pulled in" in each for each in quick(X, X[:, 0] + rng.normal(size=400)).warnings)


def test_a_wild_cell_in_a_wide_sparse_matrix_is_pulled_in(rng):
    X = rng.uniform(1, 2, (600, 200)) * (rng.random((600, 200)) < 0.2)
    y = X[:, 7] + rng.normal(size=600) / 10
    X[5, 7] = 1e6
    report = quick(sparse.csr_array(X), y)
    assert report.score > 0.85 and any("row 5 " in each and "'x7'" in each for each in report.warnings)


def test_an_unnamed_column_of_numbers_may_be_subjects_but_an_age_is_not(rng):
    X, y = visits(rng)
    assert settings(quick(X.to_numpy(), y))["subjects"]["column"] == "x5"
    age = rng.integers(20, 60, 640)
    X = np.c_[age, age[:, None] / 10 + rng.normal(size=(640, 5))]
    assert len(quick(X, X[:, 1] + rng.normal(size=640)).holds_for) == 1


def test_a_perfect_score_still_has_an_interval(rng):
    y = np.arange(60) % 2
    (entry,) = quick(rng.normal(size=(60, 2)) + 20 * y[:, None], y).holds_for
    assert (entry["score"], entry["upper"]) == (1, 1) and entry["lower"] == pytest.approx(1 - 3 / 60)


def test_a_released_report_gets_its_one_score():
    path = Path(__file__).parents[1] / "report" / "stored" / "full-v1.json.gz"
    for stored in json.loads(gzip.decompress(path.read_bytes()))["reports"].values():
        report = DiagnosticReport.from_dict(stored)
        probe = stored["metrics"]["probes"][stored["recommended_probe"] or "linear"]
        assert report.score == probe["scores"][stored["metrics"]["primary_metrics"][0]]
        assert [entry["decides"] for entry in report.holds_for] == [True] and "holds_for" not in stored
