"""The numbers, against stored cases, scikit-learn, and slow plain versions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import LeaveOneGroupOut

from separatix import _arrays
from separatix.drivers import find_drivers, selectivity_ratio, target_projection
from separatix.drivers._held_out import assign_folds
from separatix.drivers._shuffles import shuffles

# Synthetic inputs, with textbook values and, where it is right, those of process-improve 2.2.0.
CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


def column(records, key):
    return np.array([getattr(record, key) for record in records], dtype=float)


def planted(seed, rows, columns):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, X[:, 0] - X[:, 1] + 0.5 * rng.normal(size=rows), rng


@pytest.mark.parametrize("name", CASES)
def test_stored_case(name):
    case = CASES[name]
    result = find_drivers(pd.DataFrame(case["X"]), pd.DataFrame(case["Y"]))
    parts = {
        "gate": result.per_attribute[:1],
        "descriptors": result.descriptors[: len(case["X"])],
        "associations": result.associations,
    }
    for part, records in parts.items():
        for key, expected in case[part].items():
            assert_allclose(column(records, key), np.array(expected, float), 1e-6, 1e-8, err_msg=key)


def assert_matches_refits(result, X, y, folds, components):
    errors, coefficients = [], []
    for train, test in LeaveOneGroupOut().split(X, groups=folds):
        model = PLSRegression(components).fit(X[train], y[train])
        errors.extend(y[test] - model.predict(X[test]))
        coefficients.append(model.coef_[0])
    count = len(coefficients)
    margin = stats.t.ppf(0.975, count - 1) * np.sqrt((count - 1) * np.var(coefficients, 0))
    assert_allclose(result.per_attribute[0].q2_cv, 1 - np.mean(np.square(errors)) / y.var(), atol=1e-8)
    assert_allclose(
        column(result.descriptors, "jackknife_significant"), abs(np.mean(coefficients, 0)) > margin
    )
    expected = selectivity_ratio(PLSRegression(components).fit(X, y), X)
    assert_allclose(column(result.descriptors, "selectivity_ratio"), expected, atol=1e-8)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.integers(15, 30), st.integers(5, 50), st.integers(1, 4), st.booleans())
def test_held_out_fits_match_refits(seed, rows, columns, components, grouped):
    X, y, rng = planted(seed, rows, columns)
    X[:, -1] = np.arange(rows) == 3  # constant once its row is left out
    groups = rng.integers(8, size=rows) if grouped else None
    result = find_drivers(X, y, groups=groups, n_components=components)
    assert_matches_refits(result, X, y, groups if grouped else np.arange(rows), components)


def test_large_data_gets_folds_of_whole_groups():
    X, y, _ = planted(0, 2400, 5)
    groups = np.arange(2400) // 2
    result, folds = find_drivers(X, y, groups=groups), assign_folds(groups, 0)
    assert (result.per_attribute[0].cv, result.per_attribute[0].n_folds) == ("k_fold", 20)
    assert (folds[::2] == folds[1::2]).all()
    assert_matches_refits(result, X, y, folds, 2)


def test_small_batches_and_other_units_change_nothing(monkeypatch):
    X, y, _ = planted(0, 60, 20)
    X[:, 19], X[:, 7] = X[:, 0], X[:, 12]
    before = find_drivers(X, y)
    monkeypatch.setattr(_arrays, "_CELLS_AT_ONCE", 50)
    after = find_drivers((X + 1e4) * np.logspace(-170, 170, 20), y * 1e-9 + 1e-6)
    for part in ("per_attribute", "descriptors", "associations"):
        pd.testing.assert_frame_equal(*(pd.DataFrame(result.to_dict()[part]) for result in (before, after)))


def test_associations_and_clusters_use_the_rows_each_pair_shares():
    X, y, rng = planted(0, 80, 12)
    X[:, 6:] = X[:, [4, 2, 2, 0, 4, 1]] + 0.3 * rng.normal(size=(80, 6))
    X[rng.random(X.shape) < 0.2] = np.nan
    result = find_drivers(X, y)
    tests = [stats.pearsonr(x[~np.isnan(x)], y[~np.isnan(x)]) for x in X.T]
    assert_allclose(column(result.associations, "r"), [test.statistic for test in tests])
    assert_allclose(column(result.associations, "p_value"), [test.pvalue for test in tests])
    distances = 1 - pd.DataFrame(X).corr().abs().to_numpy()[np.triu_indices(12, 1)]
    expected = pd.factorize(fcluster(linkage(distances, "single"), 0.05, "distance"))[0]
    assert list(result.clusters.values()) == expected.tolist() != list(range(12))


@pytest.mark.parametrize("scale", [True, False])
def test_projection_of_many_responses_on_new_rows(scale):
    X, y, rng = planted(0, 60, 5)
    X = X * [1, 10, 0.1, 5, 1] + 100
    model = PLSRegression(3, scale=scale).fit(X[:40], np.c_[y, X[:, 2] + rng.normal(size=60)][:40])
    sd = X[:40].std(0, ddof=1) if scale else 1
    scaled, projection = (X[40:] - X[:40].mean(0)) / sd, target_projection(model, X[40:])
    for response, coefficients in enumerate(model.coef_ * sd):
        weights = coefficients / np.linalg.norm(coefficients)
        scores = scaled @ weights
        loadings = scores @ scaled / (scores @ scores)
        explained = np.outer(scores, loadings)
        expected = weights, scores, loadings, (explained**2).sum(0) / ((scaled - explained) ** 2).sum(0)
        for ours, theirs in zip(vars(projection).values(), expected, strict=True):
            assert_allclose(ours[response], theirs)


def test_selectivity_of_a_lone_and_a_constant_column():
    X, y, _ = planted(0, 30, 2)
    X[:, 1] = 3
    assert selectivity_ratio(PLSRegression(1).fit(X, y), X).tolist() == [np.inf, 0]
    with pytest.raises(ValueError, match="not fitted"):
        selectivity_ratio(PLSRegression(), X)


def test_a_group_level_target_is_permuted_between_unequal_groups():
    groups = np.repeat(np.arange(6), np.arange(1, 7))
    y = stats.zscore(groups, ddof=1)
    for shuffled in next(shuffles(y, groups, 20, 1, np.random.default_rng(0))):
        levels = np.bincount(groups, shuffled) / np.bincount(groups)
        assert_allclose(shuffled, levels[groups], atol=1e-12)
        assert_allclose(stats.zscore(np.sort(levels)), stats.zscore(np.arange(6)))


@pytest.mark.parametrize("design", ["rows", "groups", "group-level target"])
def test_noise_rarely_has_a_driver(design):
    rng = np.random.default_rng(0)
    groups = np.arange(30) if design == "rows" else np.repeat(np.arange(15), np.arange(1, 16))
    false = ignoring_groups = 0
    for seed in range(200):
        X = rng.normal(size=(30, 6))[groups] + 0.5 * rng.normal(size=(len(groups), 6))
        y = rng.normal(size=30)[groups] + (design == "groups") * rng.normal(size=len(groups))
        result = find_drivers(X, y, groups=None if design == "rows" else groups, random_state=seed)
        false += bool(result.drivers["y"])
        ignoring_groups += seed < 20 and bool(find_drivers(X, y).drivers["y"])
    assert false <= 10
    assert design == "rows" or ignoring_groups > 5


def test_a_dose_given_in_the_same_order_in_every_group_is_found():
    X, _, rng = planted(0, 80, 5)
    X[:, 0], groups = np.arange(80) % 4, np.arange(80) // 4
    y = X[:, 0] + rng.normal(size=20)[groups] + 0.5 * rng.normal(size=80)
    assert find_drivers(X, y, groups=groups).drivers == {"y": [["x0"]]}


def test_near_copies_that_split_their_coefficient_are_still_a_driver():
    rng = np.random.default_rng(1)
    driver, wobble, noise = rng.normal(size=(3, 60))
    result = find_drivers(np.c_[driver, 0.02 * wobble - driver], driver + 0.5 * noise)
    assert not any(row.jackknife_significant for row in result.descriptors)
    assert result.drivers == {"y": [["x0", "x1"]]}
