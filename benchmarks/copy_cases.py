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


def jittered(rng):
    """Return noisy copies of a few hundred rows, and each one's original."""
    n_units = rng.integers(150, 500)
    n_columns = rng.choice([3, 4, 6, 10, 30])
    rows = rng.permutation(np.repeat(np.arange(n_units), rng.integers(2, 9, n_units)))
    X = rng.normal(size=(n_units, n_columns))[rows]
    return X + jitter(rng, X.shape), rows


def jitter(rng, shape):
    """In few columns, more noise than this runs the clumps together."""
    return rng.uniform(0.03, min(0.15, 0.025 * shape[1])) * rng.normal(size=shape)


@hazard
def copies_with_much_noise(rng):
    X, rows = jittered(rng)
    return X, noise(rng, rows.max() + 1)[rows]


@hazard
def noisy_copies_beside_an_id_and_a_category(rng):
    X, rows = jittered(rng)
    kinds = rng.choice(list("abcd"), rows.max() + 1)
    return frame(X).assign(record=np.arange(len(X)), kind=kinds[rows]), noise(rng, len(kinds))[rows]


@hazard
def a_rare_class_oversampled_with_noise(rng):
    X = rng.normal(size=(rng.integers(400, 1000), rng.choice([3, 4, 6, 10, 30])))
    y = rng.random(len(X)) < rng.uniform(0.12, 0.3)
    made = X[rng.choice(np.flatnonzero(y), len(X) - 2 * y.sum())]
    order = rng.permutation(len(X) + len(made))
    return np.r_[X, made + jitter(rng, made.shape)][order], np.r_[y, np.ones(len(made), bool)][order]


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


@twin
def noisy_copies_with_real_signal(rng):
    X, rows = jittered(rng)
    return X, signal(rng, X[np.unique(rows, return_index=True)[1]])[rows]


@twin_without("almost the same")
def two_spirals(rng):
    turn = rng.uniform(1, rng.uniform(10, 25), rng.integers(600, 2000))
    y = rng.integers(2, size=len(turn))
    X = np.c_[turn * np.cos(turn + np.pi * y), turn * np.sin(turn + np.pi * y), turn]
    return X + 0.1 * rng.normal(size=X.shape), y


@twin_without("almost the same")
def stripes_on_a_bent_sheet(rng):
    place = rng.random((rng.integers(400, 1500), 2))
    n_columns = rng.integers(4, 12)
    angles = place @ rng.normal(0, rng.uniform(2, 8), (2, n_columns)) + rng.uniform(0, 6, n_columns)
    return np.sin(angles), np.sin(rng.uniform(5, 30) * place[:, 0])


@twin_without("almost the same")
def large_clusters_with_a_class_each(rng):
    centres = measures(rng, rng.integers(6, 25))
    rows = rng.integers(len(centres), size=len(centres) * rng.integers(40, 80))
    return centres[rows] + rng.uniform(0.05, 0.3) * rng.normal(size=centres[rows].shape), rows % 2
