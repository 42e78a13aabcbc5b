"""Each shortcut of the solvers gives what the slow, plain way gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from separatix._solvers import histograms, likelihood
from separatix._solvers.links import Poisson
from separatix._solvers.losses import Logistic, Softmax, Squared
from separatix._solvers.moments import Moments
from separatix._solvers.neighbors import nearest, smallest

PLANS = [
    KFold(3, shuffle=True, random_state=0),
    RepeatedKFold(n_splits=4, n_repeats=2, random_state=0),
    TimeSeriesSplit(3),
    ShuffleSplit(6, random_state=0),
]


def moments_of(plan, order="C"):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.normal(1, size=(1200, 7)), order=order)
    train = np.array([np.isin(np.arange(len(X)), rows) for rows, _ in plan.split(X)])
    return Moments(X, np.eye(3)[:, rng.integers(3, size=len(X))], rng.uniform(0.5, 2, len(X)), train)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("plan", PLANS, ids=lambda plan: type(plan).__name__)
def test_gram_matrices_are_each_folds_weighted_covariance(plan, order):
    moments = moments_of(plan, order)
    for gram, weights in zip(moments.grams, moments.weights, strict=True):
        assert_allclose(gram, np.cov(moments.X.T, aweights=weights, ddof=0) * weights.sum(), atol=1e-7)


@pytest.mark.parametrize("loss", [Squared(), Logistic(), Softmax(), Poisson()], ids=repr)
@pytest.mark.parametrize("plan", PLANS, ids=lambda plan: type(plan).__name__)
def test_a_likelihood_in_pieces_is_the_whole_one(plan, loss, monkeypatch):
    moments = moments_of(plan)
    coef = np.random.default_rng(1).normal(size=(len(moments.train), 3, 7)) / 5
    at_mean = np.full(coef.shape[:2], -0.5)
    value, slope, curvature = loss.evaluate(moments.outputs(coef, at_mean), moments.Y, moments.full_weights)
    monkeypatch.setattr(likelihood, "_CELLS_PER_PIECE", 100)
    in_pieces = likelihood.Likelihood(moments, loss)
    assert len(in_pieces.pieces) > 3
    expected = value, moments.against(slope), slope.sum(2), curvature
    for found, plain in zip(in_pieces(coef, at_mean), expected, strict=True):
        assert_allclose(found, plain, atol=1e-7)


@pytest.mark.parametrize("threshold", [0, np.inf], ids=["subtracted", "summed"])
@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
def test_histograms_are_the_sums_by_node_and_cell(size, threshold, monkeypatch):
    monkeypatch.setattr(histograms, "_CELLS_WORTH_SUBTRACTING", threshold)
    rng = np.random.default_rng(0)
    cells = (rng.integers(4, size=(500, 3)) + [0, 4, 8]).astype(np.int32)
    channels = (size * rng.normal(size=(4, 500))).astype(np.float32)
    pairs, units = histograms.packed(channels, np.array([0, 500]))
    levels = histograms.Histograms(histograms.Adder(16, 3, 4), cells, pairs)
    nodes = np.zeros(500, dtype=np.intp)
    for level in range(4):
        found = np.array(levels.next_level(nodes, 1 << level))
        plain = np.zeros((4, 1 << level, 12))
        np.add.at(plain, (slice(None), nodes[:, None], cells), channels[:, :, None])
        low = found.astype(np.int32)
        assert_allclose(low * units[0], plain[::2], atol=1e-3 * size)
        assert_allclose(((found - low) >> 32) * units[0], plain[1::2], atol=1e-3 * size)
        nodes = 2 * nodes + (rng.random(500) < rng.random(1 << level)[nodes])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [3, 64, 1001])
def test_the_smallest_are_those_of_a_sort(width, dtype):
    distances = np.random.default_rng(width).exponential(size=(50, width)).astype(dtype)
    found = np.take_along_axis(distances, smallest(distances, 3), axis=1)
    assert_allclose(np.sort(found), np.sort(distances)[:, :3], rtol=1e-3)


def test_tied_neighbours_come_from_all_over_the_file():
    positions, distances = nearest(np.ones((1, 2)), np.ones((1000, 2)), 10)
    assert_array_equal(distances, 0)
    assert len(set(positions[0])) == 10 and 2 <= (positions < 500).sum() <= 8
