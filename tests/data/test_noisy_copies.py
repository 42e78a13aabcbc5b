"""Copies with much noise share a fold, and real signal at a small scale is left alone."""

import numpy as np
import pandas as pd
import pytest

from separatix import diagnose
from separatix._cohort.building import build_cohort
from separatix._cohort.hazards import NearCopies
from separatix._cohort.inputs import check_inputs


def cohort_of(X, y):
    inputs = check_inputs(X, y, None, None, "auto").without_target_codes()
    return build_cohort(inputs, cv=None, max_rows=20_000, seed=0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def jittered(rng, n_columns, noise, n_originals=250):
    origin = rng.permutation(np.repeat(np.arange(n_originals), rng.integers(2, 9, n_originals)))
    X = rng.normal(size=(n_originals, n_columns))[origin]
    return X + noise * rng.normal(size=X.shape), origin


@pytest.mark.parametrize("n_columns, noise", [(3, 0.05), (4, 0.1), (8, 0.15)])
@pytest.mark.parametrize("kind", ["classes", "quantity", "replicates", "outputs"])
def test_noisy_copies_share_a_fold(rng, n_columns, noise, kind):
    X, origin = jittered(rng, n_columns, noise)
    values = rng.normal(size=(250, 2))[origin]
    y = values[:, 0]
    targets = {"classes": y > 0, "quantity": y, "replicates": y + rng.normal(0, 0.1, len(y))}
    cohort = cohort_of(X, targets.get(kind, values))
    assert cohort.found(NearCopies)
    for train, test in cohort.splits:
        assert np.isin(origin[test], origin[train]).mean() < 0.1


def test_an_id_and_a_category_do_not_hide_them(rng):
    X, origin = jittered(rng, 4, 0.06)
    kinds = rng.choice(list("abc"), 250)
    table = pd.DataFrame(X).add_prefix("x").assign(record=np.arange(len(X)), kind=kinds[origin])
    assert diagnose(table, rng.integers(2, size=250)[origin]).recommended_probe is None


def test_a_rare_class_oversampled_with_noise_is_no_signal(rng):
    rows = np.r_[np.arange(600), rng.integers(100, size=400)]
    X = rng.normal(size=(600, 5))[rows]
    X[600:] += rng.normal(0, 0.1, (400, 5))
    order = rng.permutation(len(rows))
    assert diagnose(X[order], rows[order] < 100).recommended_probe is None


def test_real_signal_scores_as_if_the_originals_were_named(rng):
    X, origin = jittered(rng, 4, 0.08)
    y = (X[np.unique(origin, return_index=True)[1], 0] + rng.normal(size=250))[origin]
    found, named = diagnose(X, y), diagnose(X, y, groups=origin)
    assert found.recommended_probe == "linear"
    assert found.holds_for[0]["score"] == pytest.approx(named.holds_for[0]["score"], abs=0.03)


def test_a_column_or_the_order_that_marks_the_clumps_is_measured_instead(rng):
    X, origin = jittered(rng, 4, 0.1)
    y = rng.normal(size=250)[origin]
    order = np.argsort(origin)
    named = pd.DataFrame(X).add_prefix("x").assign(patient_id=origin)
    for cohort in (cohort_of(named, y), cohort_of(X[order], y[order])):
        assert not cohort.found(NearCopies) and cohort.plan != "shuffled"


def spirals(rng):
    turn, y = rng.uniform(1, 30, 800), rng.integers(2, size=800)
    X = np.c_[turn * np.cos(turn + np.pi * y), turn * np.sin(turn + np.pi * y), turn]
    return X + rng.normal(0, 0.1, X.shape), y


def bent_solid(rng):
    place = rng.random((800, 3))
    return np.sin(place @ rng.normal(0, 5, (3, 8)) + np.arange(8)), np.sin(25 * place[:, 0])


def chequers(rng):
    X = rng.random((1500, 3))
    return X, np.floor(6 * X).sum(1) % 2 == 0


def rounded_grid(rng):
    X = rng.integers(32, size=(3000, 3))
    return X, np.sin(X[:, 0])


def large_clusters(rng):
    cluster = rng.integers(16, size=800)
    return rng.normal(size=(16, 5))[cluster] + rng.normal(0, 0.1, (800, 5)), cluster % 2


def a_class_for_each_clump(rng):
    person = rng.permutation(np.repeat(np.arange(50), 8))
    return rng.normal(size=(50, 5))[person] + rng.normal(0, 0.15, (400, 5)), person.astype(str)


@pytest.mark.parametrize(
    "make", [spirals, bent_solid, chequers, rounded_grid, large_clusters, a_class_for_each_clump]
)
def test_real_signal_at_a_small_scale_is_no_copy(rng, make):
    assert not cohort_of(*make(rng)).found(NearCopies)
