"""Leaks that leave much of the target open, or come in numbers, and the honest columns that resemble them."""

import numpy as np
import pandas as pd
import pytest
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
