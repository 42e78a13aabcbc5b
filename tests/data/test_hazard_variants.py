"""The less obvious forms of each hazard, and their innocent look-alikes, as the cohort sees them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from sklearn.model_selection import KFold

from separatix import diagnose
from separatix._cohort.building import build_cohort
from separatix._cohort.hazards import Copies, NearCopies
from separatix._cohort.inputs import check_inputs
from separatix._cohort.scaling import fit_scaling


def cohort_of(X, y, groups=None, cv=None, **options):
    inputs = check_inputs(X, y, None, groups, "auto").without_target_codes()
    return build_cohort(inputs, cv=cv, max_rows=20_000, seed=0, **options)


def found_in(cohort):
    """The last hazard only plans the folds."""
    return cohort.hazards[:-1] if cohort.plan == "shuffled" else cohort.hazards


def n_copies(cohort):
    return sum(hazard.n_rows for hazard in cohort.hazards if isinstance(hazard, Copies | NearCopies))


def slow(rng, n_rows, memory=0.98):
    return lfilter([1], [1, -memory], rng.normal(size=n_rows))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("n_distinct", [200, 4000])
@pytest.mark.parametrize("change", ["id", "time", "flag", "jitter", "raters", "replicates"])
def test_near_copies_share_a_fold(rng, change, n_distinct):
    origin = rng.permutation(np.repeat(np.arange(n_distinct), 3))
    X, y, n = rng.normal(size=(n_distinct, 7))[origin], rng.normal(size=n_distinct)[origin], len(origin)
    extra = {"id": np.arange(n), "time": rng.uniform(0, 1e6, n), "flag": rng.integers(2, size=n)}
    X = (
        np.c_[X, extra[change]]
        if change in extra
        else X + (change == "jitter") * rng.normal(0, 0.01, X.shape)
    )
    y = {"raters": (y > 0) ^ (rng.random(n) < 0.15), "replicates": y + rng.normal(0, 0.3, n)}.get(change, y)
    cohort = cohort_of(X, y)
    assert n_copies(cohort) == 2 * n_distinct
    for train, test in cohort.splits:
        assert set(origin[cohort.rows[train]]).isdisjoint(origin[cohort.rows[test]])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 999), st.integers(1, 8), st.sampled_from([0.01, 0.3, 1]), st.booleans())
def test_independent_rows_have_no_hazard(seed, n_columns, rounding, skewed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, n_columns))
    X = np.round((np.exp(X) if skewed else X) / rounding)
    cohort = cohort_of(X, X.sum(1) + rng.normal(size=600) / rounding > np.median(X.sum(1)))
    assert all(isinstance(hazard, Copies) for hazard in found_in(cohort)) and n_copies(cohort) <= 6


@pytest.mark.parametrize("levels, n_columns, one_hot", [(2, 12, False), (5, 5, False), (6, 4, True)])
def test_oversampled_discrete_rows_are_found_in_any_column_order(rng, levels, n_columns, one_hot):
    X, y = rng.integers(levels, size=(500, n_columns)), np.arange(500) < 60
    X = np.eye(levels)[X].reshape(500, -1) if one_hot else X
    assert n_copies(cohort_of(X, X[:, 0] > 0)) == 0
    rows = rng.permutation(np.r_[np.arange(500), rng.integers(60, size=380)])
    found = {n_copies(cohort_of(rng.permutation(X[rows], axis=1), y[rows])) for _ in range(4)}
    assert len(found) == 1 and found.pop() >= 380


def test_one_mix_tested_at_several_ages_is_no_copy(rng):
    mix = np.repeat(np.arange(150), 4)
    X = np.c_[rng.normal(size=(150, 5))[mix], np.tile([3, 7, 28, 90], 150)]
    assert n_copies(cohort_of(X, X[:, 0] + np.log(X[:, -1]) / 2)) == 0


def test_a_price_list_is_not_copied(rng):
    X = rng.choice([4.99, 7.5, 9.99, 12, 19.99, 24.5, 49, 99, 149], (600, 1))
    assert found_in(cohort_of(X, X[:, 0] > 20)) == ()


def test_interpolated_rows_are_left_out(rng):
    X = rng.normal(size=(500, 6))
    starts = rng.integers(60, size=380)
    ends = ((X[:60, None] - X[:60]) ** 2).sum(2).argsort(1)[starts, rng.integers(1, 6, 380)]
    X = np.r_[X, X[starts] + rng.random((380, 1)) * (X[ends] - X[starts])]
    y = (np.arange(880) < 60) | (np.arange(880) >= 500)
    rows = cohort_of(X, y).rows
    assert (rows < 500).sum() == 500 and (rows >= 500).sum() <= 0.01 * 380
    assert len(cohort_of(X, y, keep=["synthetic"]).rows) == 880
    report = diagnose(X, y, budget="fast")
    assert report.confidence != "high" and any("SMOTE" in warning for warning in report.warnings)


def test_one_measure_in_three_units_is_not_interpolated(rng):
    x = rng.normal(size=400)
    assert found_in(cohort_of(np.c_[x, 2 * x, x + 3], x + rng.normal(size=400) > 0)) == ()


def test_given_splits_merge_only_the_copies_on_one_side(rng):
    origin = np.r_[np.repeat(np.arange(50), 2), np.arange(50), 50 + np.arange(50)]
    X, y = rng.normal(size=(100, 3))[origin], rng.normal(size=100)[origin]
    assert len(cohort_of(X, y, cv=KFold(2)).rows) == 150
    assert len(cohort_of(X, y, cv=KFold(2), keep=["copies"]).rows) == 200


@pytest.mark.parametrize("form", ["noisy", "few columns", "rounded", "filled", "regimes", "panel"])
def test_fainter_drift_is_found(rng, form):
    walks, y = rng.normal(size=(1200, 4)).cumsum(0), slow(rng, 1200)
    X, y = {
        "noisy": (walks, y + rng.normal(0, 6, 1200) > 0),
        "few columns": (np.c_[walks[:, :2], rng.normal(size=(1200, 6))], y > 0),
        "rounded": (np.round(walks / 6), y),
        "filled": (np.repeat(walks[:60], 20, axis=0), y),
        "regimes": (np.c_[np.arange(1200), rng.normal(size=1200)], (rng.random(1200) < 0.03).cumsum() % 2),
        "panel": (walks.reshape(8, 150, 4).swapaxes(0, 1).reshape(1200, 4), y.reshape(8, 150).T.ravel()),
    }[form]
    # Stretches of filled rows are subjects too, and either plan keeps a stretch on one side.
    assert cohort_of(X, y).plan in (("forward", "grouped") if form == "filled" else ("forward",))


def test_a_listing_by_school_does_not_drift(rng):
    X = np.c_[np.repeat(rng.normal(size=60), 20), rng.normal(size=1200)]
    assert cohort_of(X, X.sum(1) + rng.normal(size=1200)).plan == "shuffled"


def test_shuffled_dates_give_the_folds_their_order(rng):
    days = rng.permutation(600)
    X = pd.DataFrame({"day": pd.date_range("2020", periods=600)[days], "x": rng.normal(size=600)})
    tests = [days[test] for _, test in cohort_of(X, slow(rng, 600)[days]).splits]
    assert [(test.min(), test.max()) for test in tests] == [(k, k + 71) for k in range(240, 600, 72)]
    assert cohort_of(X, days / 100 + rng.normal(size=600)).plan == "shuffled"


def test_a_series_shorter_than_its_memory_gets_low_confidence(rng):
    walks = rng.normal(size=(600, 4)).cumsum(0)
    assert diagnose(walks[:, 1:], walks[:, 0] > np.median(walks[:, 0]), budget="fast").confidence == "low"


@pytest.mark.parametrize("seed", range(4))
def test_a_short_series_whose_steps_the_columns_predict_is_no_chance(seed):
    walks = np.random.default_rng(seed).normal(size=(600, 4)).cumsum(0)
    report = diagnose(walks[:, 1:], 10 * walks[:, 1] + walks[:, 0], cv="time", budget="fast")
    assert report.recommended_probe and report.p_value < 0.05
    assert "less sure than its interval" in str(report.summary["reasons"])


@pytest.mark.parametrize("form", ["gap", "repeat", "subjects", "batches", "sampled"])
def test_imperfect_ids_are_left_out(rng, form):
    each = np.arange(600)
    ids = {
        "gap": np.where(each == 9, np.nan, each),
        "repeat": np.where(each == 9, 8, each),
        "subjects": each // 5,
        "sampled": rng.integers(1, 500, 600).cumsum(),
    }.get(form, each)
    y = each // 100 % 2 if form == "batches" else each // 300
    rows = rng.permutation(600) if form == "sampled" else each
    X = pd.DataFrame({"order_id" if form == "sampled" else "n": ids, "x": rng.normal(size=600)}).iloc[rows]
    assert cohort_of(X, y[rows], groups=ids if form == "subjects" else None).hidden == (0,)


def test_a_counter_that_the_target_is_linear_in_stays(rng):
    X = np.c_[np.arange(300), rng.normal(size=300)]
    assert cohort_of(X, 3 * X[:, 0] + rng.uniform(-1, 1, 300)).hidden == ()
    assert cohort_of(X, np.sort(rng.random(300))).hidden == (0,)


@pytest.mark.parametrize(
    "low, high, codes, share, expected",
    [
        (0, 30, [997, 998, 999], 0.1, True),
        (20, 80, [-9999], 0.85, True),
        (20, 80, [-1], 0.1, True),
        (1, 6, [9], 0.05, True),
        (0, 9, [9], 0.05, False),
        (0, 9, [-1], 0.05, False),
        (1000, 1050, [0], 0.4, True),
        (1, 50, [0], 0.4, False),
    ],
)
def test_codes_are_sentinels_only_when_set_apart(rng, low, high, codes, share, expected):
    column = np.where(rng.random(600) < share, rng.choice(codes, 600), rng.integers(low, high, 600))
    found = fit_scaling(column[:, None].astype(float)).sentinels
    assert list(found.get(0, [])) == (codes if expected else [])


def test_a_sentinel_in_a_quantity_is_no_target(rng):
    X = rng.normal(size=(300, 2))
    y = np.where(np.arange(300) % 50 == 0, -999, X[:, 0])
    report = diagnose(X, y, budget="fast")
    assert report.sampling["n_without_target"] == 6 and any("-999" in each for each in report.warnings)
    assert cohort_of(X, np.r_[5000, X[1:, 0]]).inputs.n_without_target == 0


def test_stray_and_long_tailed_codes_are_classes_but_counts_are_not(rng):
    def read(y):
        return check_inputs(np.zeros((len(y), 1)), y, None, None, "auto")

    tail = np.minimum(rng.zipf(1.5, 1000), 60) - 1
    assert read(np.r_[np.arange(2, 22), rng.integers(2, size=580)]).target.kind == "singlelabel"
    assert read(rng.permutation(60)[tail]).target.kind == "singlelabel"
    for counts in (rng.poisson(0.3, 50_000), rng.poisson(9, 1000), rng.geometric(0.1, 1000)):
        assert read(counts).target.kind == "regression"
    assert read(tail % 2).inferred == "it holds only 0 and 1"
    assert read(tail > 0).inferred == "it is true or false"
