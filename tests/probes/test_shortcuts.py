"""Each shortcut of the solvers gives what the slow, plain way gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from separatix._probes.spline import fit_curve
from separatix._probes.views import Projection, Space
from separatix._solvers import histograms, likelihood
from separatix._solvers.links import Poisson
from separatix._solvers.losses import Logistic, Softmax, Squared
from separatix._solvers.moments import Moments
from separatix._solvers.neighbors import fit_inverted_file, nearest, smallest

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


@pytest.mark.parametrize("seed", range(5))
def test_curves_are_the_lines_between_their_knots(seed):
    rng = np.random.default_rng(seed)
    X = (rng.standard_t(2, (300, 1)) * 10.0 ** rng.integers(-3, 4)).astype(np.float32)
    curve = fit_curve(0, np.sort(X[:200, 0]))
    plain = [np.interp(X[:, 0], curve.knots, heights) for heights in curve.heights.T]
    assert_allclose(curve(X).T, plain, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tails_are_drawn_in_by_the_inverse_hyperbolic_sine(dtype):
    X = (np.logspace(-8, 15, 60)[:, None] * [1, -1, 0]).astype(dtype)
    drawn_in = Space(Projection(None), np.ones(3, dtype))(X)
    assert_allclose(drawn_in, np.arcsinh(X), rtol=1e-6, atol=2 * np.finfo(dtype).eps)


def test_each_query_gets_the_nearest_members_of_its_own_cell():
    rng = np.random.default_rng(0)
    points, queries = rng.normal(size=(2, 4000, 3))
    index = fit_inverted_file(points, np.arange(4000))
    found = index.nearest(queries, points, 5)[0]
    cells = cdist(queries, index.centres).argmin(1)
    for query, members, own in zip(queries, index.members[cells], found, strict=True):
        assert set(own) == set(members[np.argsort(cdist([query], points[members])[0])[:5]])
