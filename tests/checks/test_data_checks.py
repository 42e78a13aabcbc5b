import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris, load_wine
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from separatix._cohort.building import build_cohort
from separatix._cohort.inputs import check_inputs
from separatix.checks._suite import check_data
from separatix.checks._view import cells, unexplained

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
N = 600
SHUFFLED = KFold(5, shuffle=True, random_state=0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def found(X, y, groups=None, cv=None, weights=None, max_rows=20_000):
    mode = "regression" if np.asarray(y).dtype.kind == "f" else "classification"
    inputs = check_inputs(X, y, weights, groups, mode)
    findings = check_data(build_cohort(inputs, cv=cv, max_rows=max_rows, n_folds=5, repeat_rows=0, seed=0))
    assert [each.message for each in findings if each.severity == "error"] == []
    json.dumps([each.to_dict() for each in findings], allow_nan=False)
    return {each.code: each for each in findings}


def noise(rng, n=N):
    return pd.DataFrame(rng.normal(size=(n, 5)), columns=list("abcde"))


def target(rng, kind):
    """Return a target, and one number per row that settles it or one of its outputs."""
    y = {
        "binary": rng.integers(2, size=N),
        "rare": (rng.random(N) < 0.04).astype(int),
        "classes": rng.integers(12, size=N),
        "labels": rng.random((N, 20)) < np.linspace(0.5, 0.1, 20),
        "quantity": rng.lognormal(size=N),
        "quantities": rng.normal(size=(N, 12)),
    }[kind]
    return y, y.reshape(N, -1)[:, -1].astype(float)


KINDS = ["binary", "rare", "classes", "labels", "quantity", "quantities"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray, lambda X: sparse.csr_array(X.to_numpy())])
def test_a_noisy_copy_of_any_target_is_a_leak(rng, kind, form):
    y, key = target(rng, kind)
    X = noise(rng)
    assert "leak" not in found(form(X), y)
    leak = found(form(X.assign(x5=key + 0.01 * rng.normal(size=N))), y)["leak"]
    assert leak.columns == ("x5",) and leak.questions_verdict


def test_leaks_need_not_be_monotone(rng):
    x = rng.uniform(-3, 3, N)
    assert found(noise(rng).assign(x=x), (np.abs(x) > 1.5).astype(int))["leak"].columns == ("x",)
    assert found(noise(rng).assign(x=x), np.cos(2 * x))["leak"].columns == ("x",)


def test_a_copy_with_a_few_slips_is_a_leak(rng):
    y = rng.integers(2, size=N)
    assert "leak" in found(noise(rng).assign(x=y ^ (rng.random(N) < 0.015)), y)
    assert "leak" not in found(noise(rng).assign(x=y ^ (rng.random(N) < 0.08)), y)


def test_a_category_leaks_through_all_its_levels(rng):
    level = rng.integers(12, size=N)
    X = noise(rng).assign(status=[f"s{each}" for each in level])
    assert found(X, level % 3)["leak"].columns == ("status",)
    assert found(X, level**2 + 0.1 * rng.normal(size=N))["leak"].columns == ("status",)
    assert len(found(pd.get_dummies(X), level % 3)["leak"].columns) == 12
    assert "leak" not in found(X, rng.integers(3, size=N))
    assert "leak" not in found(pd.get_dummies(X[["status"]]), level % 3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_column_leaks_by_being_missing(rng, kind):
    y, key = target(rng, kind)
    gaps = key > 1 if kind.startswith("quantit") else key == key.max()
    X = noise(rng)
    assert "missing" in found(X.assign(c=X.c.mask(gaps)), y)["leak"].message
    assert "leak" not in found(X.assign(c=X.c.mask(rng.permutation(gaps))), y)


def test_a_leak_among_a_million_sparse_columns(rng):
    y = rng.integers(2, size=N)
    words = sparse.coo_array((np.ones(9000), (rng.integers(N, size=9000), rng.integers(10**6, size=9000))))
    assert found(words.tocsr(), y) == {}
    assert found(sparse.hstack([words, y[:, None]]).tocsr(), y)["leak"].columns == (f"x{words.shape[1]}",)


@pytest.mark.parametrize("load", [load_breast_cancer, load_iris, load_wine, load_diabetes, load_digits])
def test_strong_columns_are_no_leak_but_a_planted_one_is(load, rng):
    X, y = load(return_X_y=True)
    assert "leak" not in found(X, y)
    assert found(np.c_[X, y + 0.05 * rng.normal(size=len(y))], y)["leak"].columns == (f"x{X.shape[1]}",)


def test_easy_problems_are_no_leak(rng):
    X, y = load_iris(return_X_y=True)
    assert "leak" not in found(X, y == 0)
    x = rng.normal(size=(N, 2))
    assert "leak" not in found(x, x[:, 0] > 0) | found(x[:, :1], 2 * x[:, 0])
    y = rng.integers(2, size=N)
    assert "leak" not in found(rng.normal(size=(N, 10)) + 10 * y[:, None], y)
    for shifts in ([4.2, 0, 0, 0, 0], [7, 3.8, 0, 0, 0], [15, 7, 7, 7, 0]):
        assert "leak" not in found(rng.normal(size=(N, 5)) + np.outer(y, shifts), y)
    size = rng.lognormal(size=N)  # as a diamond's weight sets its price
    assert "leak" not in found(noise(rng).assign(size=size), size**1.7 * rng.lognormal(0, 0.4, N))


def test_one_wild_row_is_no_leak(rng):
    X, y = noise(rng), rng.normal(size=N)
    X["a"] += y
    X.loc[0, "a"] = y[0] = 1e4
    assert "leak" not in found(X, y)


def test_the_last_value_of_a_series_is_no_leak_but_the_next_is(rng):
    walk = rng.normal(size=N + 1).cumsum()
    X = noise(rng).cumsum()
    assert "leak" not in found(X.assign(last=walk[:-1]), walk[1:])
    assert found(X.assign(now=2 * walk[1:]), walk[1:])["leak"].columns == ("now",)


def visits(rng, n_subjects=60):
    who = rng.integers(n_subjects, size=N)
    return who, noise(rng).assign(
        patient=[f"p{each}" for each in who], height=rng.normal(size=n_subjects)[who]
    )


@pytest.mark.parametrize("outcome", [lambda e: e > 0, lambda e: e, lambda e: np.c_[e > 0, e > 1]])
def test_subjects_that_carry_the_signal_are_named(rng, outcome):
    who, X = visits(rng)
    y = outcome(rng.normal(size=60)[who])
    assert not {"subjects", "leak"} & set(found(X, y))  # our own folds hold them out
    findings = found(X, y, cv=KFold(5, shuffle=True, random_state=0))
    assert "leak" not in findings
    assert findings["subjects"].columns == ("patient",) and findings["subjects"].questions_verdict
    assert "group_column=" in findings["subjects"].message
    assert not {"subjects", "leak"} & set(found(X, y, groups=who))
    assert "subjects" not in found(X, y, cv=list(GroupKFold(5).split(X, groups=who)))
    assert "subjects" not in found(X, outcome(X.a.to_numpy()))


@pytest.mark.parametrize("max_rows", [500, 20_000])
def test_subjects_stay_aligned_when_rows_are_sampled_merged_and_set_aside(rng, max_rows):
    who, X = visits(rng)
    y = np.r_[2, 2, rng.integers(2, size=60)[who[2:]]]
    rows = np.r_[np.arange(N), np.arange(10, 60)]
    findings = found(X.iloc[rows], y[rows], cv=KFold(5, shuffle=True, random_state=0), max_rows=max_rows)
    assert findings["subjects"].numbers["explained"]["patient"] > 0.99


def test_a_leak_is_still_found_beside_subjects(rng):
    _, X = visits(rng)
    y = rng.integers(2, size=N)
    assert found(X.assign(x=y), y)["leak"].columns == ("x",)


def test_shared_rows(rng):
    X, y, rows = noise(rng).to_numpy(), rng.integers(2, size=N), np.arange(N)
    assert found(X, y, cv=[(rows[:450], rows[400:])])["shared_rows"].numbers == {"share": 0.25}
    assert "shared_rows" not in found(X, y, cv=SHUFFLED)
    twice = np.tile(rows, 2)
    assert "copy" in found(X[twice], y[twice], cv=SHUFFLED)["shared_rows"].message
    assert "shared_rows" not in found(X[twice], y[twice])
    assert "group" in found(X, y, groups=rows % 50, cv=SHUFFLED)["shared_rows"].message
    assert "shared_rows" not in found(X, y, groups=rows % 50, cv=GroupKFold(5))
    assert "shared_rows" not in found(rng.integers(2, size=(N, 3)), y, cv=SHUFFLED)


def test_shuffled_folds_of_a_series_overlap_in_time(rng):
    X, y = noise(rng).cumsum(), rng.normal(size=N).cumsum()
    findings = found(X, y, cv=SHUFFLED)
    assert findings["time_overlap"].severity == "issue" and "shared_rows" not in findings
    for cv in (None, KFold(5), TimeSeriesSplit()):
        assert "time_overlap" not in found(X, y, cv=cv)


def test_dates_overlap_in_time(rng):
    X = noise(rng).assign(day=pd.date_range("2020-01-01", periods=N))
    steady, moving, order = rng.normal(size=N), rng.normal(size=N).cumsum(), rng.permutation(N)
    assert found(X, steady, cv=SHUFFLED)["time_overlap"].severity == "tip"
    assert "time_overlap" not in found(X, steady) | found(X, steady, cv=TimeSeriesSplit())
    finding = found(X.iloc[order], moving[order], cv=SHUFFLED)["time_overlap"]
    assert (finding.severity, finding.columns) == ("issue", ("day",))


def test_imbalance_and_rare_classes(rng):
    X = noise(rng)
    assert found(X, rng.integers(3, size=N)) == {} == found(X, rng.random((N, 3)) < 0.3)
    y = rng.permutation(np.repeat(["a", "b", "c"], [588, 10, 2]))
    findings = found(X, y)
    assert findings["imbalance"].numbers["ratio"] == pytest.approx(58.8)
    assert findings["rare_classes"].numbers == {"rows": {"b": 10}, "set_aside": ["c"]}
    assert not any(each.questions_verdict for each in findings.values())
    assert "imbalance" not in found(X, y, weights=np.where(y == "a", 1, 58))
    assert set(found(X, rng.random((N, 2)) < [0.5, 0.015])) == {"imbalance", "rare_classes"}


def test_constant_columns(rng):
    X = noise(rng, 3000).assign(one=1.0, gone=np.nan, word="x", once=np.arange(3000) == 2999)
    y = rng.normal(size=3000)
    assert set(found(X, y)["constant_columns"].columns) == {"one", "gone", "word"}
    assert found(X.drop(columns="word").to_numpy(float), y)["constant_columns"].columns == ("x5", "x6")


def test_collinear_columns(rng):
    X, y = noise(rng), rng.normal(size=N)
    finding = found(X.assign(f=1e9 - 3 * X.a.mask(X.b > 1.5)), y)["collinear_columns"]
    assert finding.numbers["pairs"] == [["a", "f", pytest.approx(1)]]
    assert found(X.assign(total=X.a + X.b + X.c), y)["collinear_columns"].columns == ("a", "b", "c", "total")
    assert found(X.assign(f=X.a + 0.3 * rng.normal(size=N), g=rng.choice(list("xyz"), N)), y) == {}


def test_the_unexplained_share_estimates_one_minus_r2(rng):
    x = rng.normal(size=20_000)
    y = x + 0.5 * rng.normal(size=len(x))
    assert unexplained(x[None], y[None])[0].item() == pytest.approx(0.25 / 1.25, abs=0.01)


def test_cells_of_a_sparse_matrix_match_the_dense_ones(rng):
    X = rng.normal(size=(30, 40)) * (rng.random((30, 40)) < 0.05)
    rows, columns = rng.permutation(30)[:20], np.arange(0, 40, 3)
    np.testing.assert_array_equal(cells(sparse.csr_array(X), rows, columns), X[rows][:, columns])


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([4, 12, 40, 300]),
    width=st.sampled_from([1, 3, 50]),
    kind=st.sampled_from(["classes", "labels", "quantity"]),
    zeros=st.sampled_from([0, 0.7, 1]),
    gaps=st.sampled_from([0, 0.3]),
    scale=st.sampled_from([1e-100, 1, 1e100]),
    form=st.sampled_from([np.asarray, sparse.csr_array, pd.DataFrame]),
)
def test_noise_raises_no_issue_and_crashes_no_check(seed, n, width, kind, zeros, gaps, scale, form):
    rng = np.random.default_rng(seed)
    X = scale * rng.normal(size=(n, width)) * (rng.random((n, width)) >= zeros)
    X[rng.random(X.shape) < gaps] = np.nan
    codes = rng.permutation(n)
    y = {"classes": codes % 2, "labels": np.c_[codes % 2, codes % 3 == 0], "quantity": rng.normal(size=n)}[
        kind
    ]
    assert [each for each in found(form(X), y).values() if each.severity == "issue"] == []
