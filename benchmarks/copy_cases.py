"""More random tables for hazards.py: copies and joins, and their innocent twins."""

import numpy as np
from hazard_cases import frame, hazard, measures, mixed, noise, signal, twin, twin_without


def repeated(rng):
    n_units = rng.integers(200, 500)
    return n_units, rng.permutation(np.repeat(np.arange(n_units), rng.integers(2, 6, n_units)))


@hazard
def copies_beside_an_id(rng):
    n_units, rows = repeated(rng)
    X = mixed(rng, n_units) if rng.random() < 0.5 else rng.integers(5, size=(n_units, rng.integers(12, 25)))
    return frame(X[rows]).assign(record=np.arange(len(rows))), noise(rng, n_units)[rows]


@hazard
def copies_with_missing_cells(rng):
    n_units, rows = repeated(rng)
    X = measures(rng, n_units)[rows]
    return np.where(rng.random(X.shape) < rng.uniform(0.02, 0.15), np.nan, X), noise(rng, n_units)[rows]


@hazard
def copies_in_another_precision(rng):
    n_units, rows = repeated(rng)
    X = measures(rng, n_units)[rows]
    coarse = X.astype(np.float32) if rng.random() < 0.5 else X.round(rng.integers(2, 5))
    return np.where(rng.random((len(X), 1)) < 0.5, coarse, X), noise(rng, n_units)[rows]


@hazard
def a_join(rng):
    n_units, rows = repeated(rng)
    own = measures(rng, n_units) if rng.random() < 0.5 else mixed(rng, n_units)
    return np.c_[own[rows], rng.lognormal(size=(len(rows), rng.integers(1, 6)))], noise(rng, n_units)[rows]


@hazard
def a_join_on_a_narrow_table(rng):
    n_units, rows = repeated(rng)
    own = np.c_[rng.lognormal(0, 0.5, n_units).round(1), rng.integers(4, size=(n_units, rng.integers(3, 7)))]
    return np.c_[own[rows], rng.lognormal(size=len(rows))], rng.lognormal(8, 0.5, n_units).round()[rows]


@hazard
def oversampled_discrete_rows(rng):
    X = rng.integers(rng.integers(4, 7), size=(rng.integers(400, 1000), rng.integers(5, 9)))
    y = rng.random(len(X)) < rng.uniform(0.1, 0.25)
    rows = rng.permutation(np.r_[np.arange(len(X)), rng.choice(np.flatnonzero(y), len(X) - 2 * y.sum())])
    return X[rows], y[rows]


@hazard
def a_survey_entered_again_with_slips(rng):
    n_units, rows = repeated(rng)
    X = rng.integers(5, size=(n_units, rng.integers(16, 30)))[rows]
    X = np.where(rng.random(X.shape) < rng.uniform(0.02, 0.05), rng.integers(5, size=X.shape), X)
    return X, noise(rng, n_units)[rows]


@hazard
def copies_with_noise(rng):
    n_units = rng.integers(25, 300)
    rows = rng.permutation(np.repeat(np.arange(n_units), rng.integers(3, 7)))
    X = measures(rng, n_units)[rows]
    return X + rng.uniform(0.001, 0.02) * rng.normal(size=X.shape), noise(rng, n_units)[rows]


@hazard
def a_large_join_in_which_few_repeat(rng):
    n_units = rng.integers(3000, 6000)
    sizes = np.where(rng.random(n_units) < rng.uniform(0.05, 0.1), rng.integers(3, 12, n_units), 1)
    rows = rng.permutation(np.repeat(np.arange(n_units), sizes))
    own = mixed(rng, n_units)
    return np.c_[own[rows], rng.lognormal(size=(len(rows), 2))], noise(rng, n_units)[rows]


@twin
def discrete_rows_that_repeat(rng):
    X = rng.integers(rng.integers(2, 6), size=(rng.integers(500, 2000), rng.integers(3, 10))).astype(float)
    return X, signal(rng, X)


@twin_without("copied")
def a_menu_of_settings(rng):
    menu = rng.normal(size=(rng.integers(12, 30), 3))
    X = menu[rng.integers(len(menu), size=rng.integers(800, 1500))]
    return X, X[:, 0] > 0
