"""Leaks that leave much of the target open, or come in numbers, and the honest columns that resemble them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.preprocessing import TargetEncoder

from separatix._cohort.building import build_cohort
from separatix._cohort.inputs import check_inputs
from separatix.checks._suite import check_data

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
N = 1500


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def named(rng, y, **columns):
    """Return the columns that the check names, when these stand beside noise."""
    X = pd.DataFrame(rng.normal(size=(len(y), 5)), columns=list("abcde")).assign(**columns)
    cohort = build_cohort(check_inputs(X, y, None, None, "auto"), cv=None, max_rows=20_000, seed=0)
    findings = check_data(cohort)
    assert [each.message for each in findings if each.severity == "error"] == []
    return {name for each in findings if each.code == "leak" for name in each.columns}


def means(y, keys, smoothing=0):
    groups = pd.Series(y, dtype=float).groupby(keys)
    return (groups.transform("sum") + smoothing * y.mean()) / (groups.transform("size") + smoothing)


@pytest.mark.parametrize("n_rows", [N, 6000])
@pytest.mark.parametrize("smoothing", [0, 10])
@pytest.mark.parametrize("is_binary", [False, True])
def test_a_target_encoding_of_all_rows_is_a_leak(rng, is_binary, smoothing, n_rows):
    y = rng.random(n_rows) < 0.4 if is_binary else rng.lognormal(size=n_rows)
    keys = rng.integers(n_rows // 3, size=n_rows)
    assert named(rng, y, x=3 - 7 * means(y, keys, smoothing)) == {"x"}


@pytest.mark.parametrize("is_binary", [False, True])
def test_means_of_other_rows_or_of_large_groups_are_no_leak(rng, is_binary):
    keys = rng.integers(300, size=N)
    y, earlier = rng.normal(size=300)[keys] + rng.normal(size=(2, N))
    if is_binary:
        y, earlier = y > 0, earlier > 0
    assert not named(rng, y, x=means(earlier, keys), large=means(y, keys % 12))


def test_scikit_learns_encoder_leaks_unless_it_cross_fits(rng):
    keys = rng.integers(300, size=(N, 1))
    y = rng.normal(size=300)[keys[:, 0]] + rng.normal(size=N)
    assert named(rng, y, x=TargetEncoder().fit(keys, y).transform(keys)[:, 0]) == {"x"}
    assert not named(rng, y, x=TargetEncoder().fit_transform(keys, y)[:, 0])


def test_the_quiet_means_of_a_balanced_panel_are_no_leak(rng):
    year, firm = np.divmod(np.arange(N), 10)
    growth = rng.normal(size=150).round(2)[year]
    y = growth + 2 * rng.normal(size=10)[firm] + 0.5 * rng.normal(size=N)
    assert not named(rng, y, growth=growth)


def test_many_leaks_are_named_unless_other_columns_come_close(rng):
    y = rng.normal(size=N)
    copies = {f"x{rate}": (rate * y).round(2) for rate in range(1, 6)}
    assert named(rng, y, **copies) == set(copies)
    assert not named(rng, y, **copies, near=y + 0.13 * rng.normal(size=N))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("form", ["zeros", "gaps", "category"])
def test_a_column_that_is_filled_for_much_of_one_class_is_a_leak(rng, form, n_classes):
    y = rng.integers(n_classes, size=N)
    values = pd.Series(rng.choice(list("pqr"), N) if form == "category" else rng.lognormal(size=N))
    blank = 0 if form == "zeros" else np.nan
    exists = (y == 1) & (rng.random(N) < 0.65)
    assert named(rng, y, x=values.where(exists, blank)) == {"x"}
    assert not named(rng, y, x=values.where(exists | (rng.random(N) < 0.08), blank))


def test_a_word_that_marks_half_a_topic_is_no_leak(rng):
    y = rng.integers(2, size=N)
    words = {f"w{at}": rng.random(N) * (rng.random(N) < 0.2) for at in range(30)}
    assert not named(rng, y, **words, wheat=rng.random(N) * y * (rng.random(N) < 0.65))


def test_parts_of_the_total_are_a_leak_despite_gaps(rng):
    parts = rng.normal(size=(2, N))
    first, second = np.where(rng.random((2, N)) < 0.05, np.nan, parts)
    assert named(rng, parts.sum(0), first=first, second=second) == {"first", "second"}


def test_bands_of_the_target_are_a_leak_but_clusters_are_not(rng):
    y = rng.normal(size=N)
    assert named(rng, y, band=pd.qcut(y, 4).astype(str)) == {"band"}
    kind = rng.integers(2, size=N)
    assert not named(rng, y + 9 * kind, kind=kind)


def means_of_others(y, keys):
    groups = pd.Series(y, dtype=float).groupby(keys)
    return ((groups.transform("sum") - y) / (groups.transform("size") - 1)).fillna(y.mean())


@pytest.mark.parametrize("seed", range(5))
def test_smoothed_rates_are_found_in_a_small_table(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(500) < 0.5
    assert named(rng, y, x=means(y, rng.integers(80, size=500), smoothing=7)) == {"x"}


@pytest.mark.parametrize("is_binary", [False, True])
def test_an_encoding_is_found_in_a_table_that_is_sampled(rng, is_binary):
    keys = rng.integers(12_000, size=60_000)
    y, earlier = rng.normal(size=12_000)[keys] + rng.normal(size=(2, 60_000))
    if is_binary:
        y, earlier = y > 0, earlier > 0
    assert named(rng, y, x=3 * means(y, keys, 2), honest=means(earlier, keys)) == {"x"}


@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize("key", [None, int, str])
def test_a_leave_one_out_encoding_is_a_leak(rng, is_binary, key):
    keys = rng.integers(300 if key else 30, size=N)
    y, earlier = rng.normal(size=300)[keys] + rng.normal(size=(2, N))
    if is_binary:
        y, earlier = y > 0, earlier > 0
    town = {} if key is None else {"town": keys if key is int else np.char.add("t", keys.astype(str))}
    assert named(rng, y, x=5 * means_of_others(y, keys) - 1, **town) == {"x"}
    assert not named(rng, y, x=means_of_others(earlier, keys), **town)


@pytest.mark.parametrize("filler", ["mean", "median"])
def test_gaps_filled_class_by_class_are_a_leak(rng, filler):
    risk = rng.normal(size=N)
    y = risk + rng.normal(size=N) > 0.5
    insulin = pd.Series(np.exp(5 + 0.4 * risk).round()).mask(rng.random(N) < 0.3)
    assert named(rng, y, x=insulin.fillna(insulin.groupby(y).transform(filler))) == {"x"}
    assert not named(rng, y, x=insulin.fillna(insulin.agg(filler)))
    assert not named(rng, y, x=insulin.fillna(insulin.groupby(risk > 0.5).transform(filler)))


@pytest.mark.parametrize(
    "formula",
    ["price * (1 - off / 100)", "price * n * (1 - off / 100)", "(price - cost) * n", "1 - cost / price + n"],
)
def test_a_formula_names_just_its_columns(rng, formula):
    price = rng.lognormal(3, 0.5, N)
    table = pd.DataFrame({"price": price, "cost": price * rng.uniform(0.3, 1.5, N)})
    table = table.assign(n=rng.integers(1, 4, N), off=rng.integers(50, size=N))
    y = table.eval(formula).round(2)
    assert named(rng, y, **table) == {name for name in table if name in formula}
    assert not named(rng, y * np.exp(0.2 * rng.normal(size=N)), **table)


def test_a_total_is_a_leak_however_many_its_parts(rng):
    parts = pd.DataFrame(rng.normal(50, 10, (N, 10))).add_prefix("part")
    assert named(rng, parts.sum(axis=1), **parts) == set(parts)
    assert not named(rng, parts @ rng.uniform(0.3, 0.8, 10), **parts)


def test_dozens_of_leaks_are_all_named(rng):
    y = rng.lognormal(size=N)
    fees = {f"fee{at}": y * rng.uniform(0.1, 2) for at in range(24)}
    assert named(rng, y, **fees) == set(fees)


@pytest.mark.parametrize("rule", ["taken > due", "taken >= due + 15", "taken > 1.105 * due"])
def test_a_class_that_compares_two_columns_is_a_leak(rng, rule):
    due = rng.integers(30, 300, N)
    table = pd.DataFrame({"due": due, "taken": (due * rng.lognormal(0, 0.2, N)).round()})
    y = table.eval(rule)
    assert named(rng, y, **table) == {"due", "taken"}
    assert not named(rng, y, due=due, taken=table.taken + 5 * rng.normal(size=N))


@pytest.mark.parametrize("seed", range(10))
def test_two_kinds_of_another_shape_are_no_comparison(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(300) < 0.5
    size = 20 * rng.normal(size=300)
    assert not named(rng, y, length=size, width=size + 5.5 * y + rng.normal(size=300))


@pytest.mark.parametrize("blur", ["rounded", "smoothed", "noisy"])
def test_a_leave_one_out_rate_is_found_after_small_changes(rng, blur):
    keys = rng.integers(25, size=N)
    y = rng.random(N) < 0.4
    x = means_of_others(y, keys)
    sizes = np.bincount(keys)[keys]
    columns = {
        "rounded": {"x": x.round(3)},
        "smoothed": {"x": (x * (sizes - 1) + 10 * 0.5) / (sizes + 9)},
        "noisy": {"x": x * rng.normal(1, 0.01, N), "town": keys},
    }
    assert named(rng, y, **columns[blur]) == {"x"}


def test_a_floor_and_a_ceiling_are_no_filled_gaps(rng):
    y = rng.random(N) < 0.5
    assert not named(rng, y, x=(3 * y + rng.normal(size=N)).clip(-0.5, 3.5))


@pytest.mark.parametrize("pair", [(0, 2), (1, 4), (2, 3), (2, 4), (3, 4), (4, 9), (6, 9)])
def test_two_digits_are_no_leak(rng, pair):
    X, y = load_digits(return_X_y=True, as_frame=True)
    assert not named(rng, y[y.isin(pair)].to_numpy(), **X[y.isin(pair)].reset_index(drop=True))


def test_a_result_from_the_goals_and_a_diagnosis_from_the_items_are_leaks(rng):
    home, away = rng.poisson(1.4, (2, N))
    assert named(rng, np.sign(home - away).astype(str), home=home, away=away) == {"home", "away"}
    items = pd.DataFrame(rng.integers(4, size=(N, 14))).add_prefix("item")
    total = items.iloc[:, :9].sum(axis=1)
    assert named(rng, total >= 14, **items) == set(items.columns[:9])
    assert not named(rng, total + rng.normal(size=N) >= 14, **items)


def test_a_formula_of_any_output_is_a_leak(rng):
    first, second, other = rng.normal(size=(3, N))
    assert named(rng, np.c_[other, first + second], first=first, second=second) == {"first", "second"}
