"""Each solver against scikit-learn's own estimator, fold by fold."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor

from separatix._probes.batch import Batch
from separatix._probes.kernel import fit_nystrom
from separatix._probes.learner import Size, fit_features
from separatix._probes.neighbors import Neighbors
from separatix._probes.network import Network
from separatix._probes.trees import Trees
from separatix._probes.views import Projection, Space
from separatix._solvers.glm import Effort
from separatix._solvers.losses import Logistic, Softmax, Squared
from separatix._solvers.neighbors import fit_inverted_file, nearest
from separatix._solvers.perceptron import _PENALTY, Perceptron
from separatix._solvers.splits import TreeGrower, TreeRows

PENALTY = 3.0
EXACT = Effort(max_steps=500, tolerance=1e-7, penalty=PENALTY)


def batch_of(X, Y, loss, weights=None, partition=True):
    fold = np.arange(X.shape[0]) % 3
    train = np.array(
        [fold != k if partition else (fold != k) & (np.arange(len(fold)) > 9 * k) for k in range(3)]
    )
    weights = np.ones(len(fold)) if weights is None else weights
    tests = tuple(np.flatnonzero(fold == k) for k in range(3))
    Y = np.ascontiguousarray(np.reshape(Y, (len(fold), -1)).T, dtype=np.float32)
    return Batch(X.astype(np.float32), Y, weights.astype(np.float32), loss, train, tests, 0)


def effective(weights):
    """The solvers scale weights so that they add up to Kish's effective number of rows."""
    return weights * weights.sum() / (weights**2).sum()


@pytest.mark.parametrize("partition", [True, False], ids=["partition", "uneven folds"])
@pytest.mark.parametrize("shape", ["tall", "wide", "sparse"])
@pytest.mark.parametrize("kind", ["ridge", "binary", "softmax", "multilabel"])
def test_linear_models_match(kind, shape, partition):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 90) if shape == "wide" else (150, 6))
    X *= rng.random(X.shape) < (0.5 if shape == "sparse" else 1)
    signal, weights = X[:, :3] + rng.normal(size=(len(X), 3)), rng.uniform(0.5, 2, len(X))
    Y, loss = {
        "ridge": (signal, Squared()),
        "binary": (signal[:, :1] > 0, Logistic()),
        "softmax": (np.eye(3)[signal.argmax(1)], Softmax()),
        "multilabel": (signal > 0.5, Logistic()),
    }[kind]
    batch = batch_of(sparse.csr_array(X) if shape == "sparse" else X, Y, loss, weights, partition)
    models, held_out = fit_features(lambda X: X, np.ones(1), batch, EXACT)
    logistic = LogisticRegression(C=1 / PENALTY, tol=1e-9, max_iter=1000)
    for train, test, found in zip(batch.train, batch.tests, held_out, strict=True):
        rows, w = X[train], effective(weights[train])
        if kind == "ridge":
            expected = Ridge(PENALTY).fit(rows, Y[train], w).predict(X[test])
        elif kind == "softmax":
            expected = logistic.fit(rows, Y[train].argmax(1), w).predict_proba(X[test])
        else:
            expected = np.transpose(
                [logistic.fit(rows, y, w).predict_proba(X[test])[:, 1] for y in Y[train].T]
            )
        assert_allclose(found, expected, atol=5e-3)
    for model, test, found in zip(models, batch.tests, held_out, strict=True):
        assert_allclose(model.predict(batch.X[test]), found, atol=1e-4)


def test_nystrom_features_give_the_same_kernel():
    X = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
    theirs = Nystroem(gamma=0.5, n_components=30, random_state=0).fit(X)
    ours, expected = fit_nystrom(Space(Projection(None)), theirs.components_, (0.5,))(X), theirs.transform(X)
    assert_allclose(ours @ ours.T, expected @ expected.T, atol=0.01)


def test_a_tree_is_scikit_learns_when_every_cut_is_tried():
    rng = np.random.default_rng(0)
    X = rng.integers(8, size=(2, 450, 4))
    y = np.sin(X[..., 0]) + (X[..., 1] > 3) * (X[..., 2] - 3) / 2 + rng.normal(size=(2, 450)) / 2
    rows = TreeRows(np.arange(2), np.repeat(np.arange(2), 450), X.reshape(-1, 4).T.astype(np.uint8))
    slope = y.reshape(1, -1).astype(np.float32)
    grower = TreeGrower(rows, depth=3, n_bins=16, penalty=1e-6, min_leaf=0.5)
    leaves = grower.grow(rows, np.arange(900), slope, np.ones_like(slope), rng)[1]
    means = np.bincount(leaves, y.ravel()) / np.bincount(leaves)
    for fold, found in enumerate(means[leaves].reshape(2, -1)):
        assert_allclose(found, DecisionTreeRegressor(max_depth=3).fit(X[fold], y[fold]).predict(X[fold]))


@pytest.mark.parametrize("noise", [0.3, 10.0], ids=["clean", "noisy"])
@pytest.mark.parametrize("classify", [False, True], ids=["squared", "logistic"])
def test_boosting_is_as_good_as_scikit_learns_with_early_stopping(classify, noise):
    X, y = make_friedman1(3000, noise=noise, random_state=0)
    y = y > np.median(y) if classify else y / y.std()
    batch = batch_of(X, y, Logistic() if classify else Squared())
    models, held_out = Trees.sized(Size(3000, 10, 1)).fit(batch)
    theirs = (HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor)(
        early_stopping=True, random_state=0
    )
    errors = []
    for model, train, test, found in zip(models, batch.train, batch.tests, held_out, strict=True):
        assert_allclose(model.predict(batch.X[test]), found, atol=1e-4)
        theirs.fit(X[train], y[train])
        expected = theirs.predict_proba(X[test])[:, 1] if classify else theirs.predict(X[test])
        errors.append([np.mean((each - y[test]) ** 2) / y.var() for each in (found[:, 0], expected)])
    ours, reference = np.mean(errors, axis=0)
    assert ours < reference + 0.005


def test_boosting_stops_early_on_noise():
    rng = np.random.default_rng(0)
    batch = batch_of(rng.normal(size=(1500, 8)), rng.normal(size=1500), Squared())
    models, held_out = Trees.sized(Size(1500, 8, 1)).fit(batch)
    assert np.mean([len(model.tree_sum.values) for model in models]) < models[0].settings.rounds / 3
    assert np.concatenate(held_out).var() < 0.03


@pytest.mark.parametrize(("n_references", "count"), [(5, 5), (37, 1), (301, 10), (4001, 3)])
def test_the_nearest_rows_are_exact(n_references, count):
    rng = np.random.default_rng(0)
    queries, references = rng.normal(size=(150, 5)), rng.normal(size=(n_references, 5))
    distances, expected = NearestNeighbors(n_neighbors=count).fit(references).kneighbors(queries)
    positions, squared = nearest(queries, references, count)
    assert_array_equal(np.sort(positions), np.sort(expected))
    assert_allclose(np.sort(squared), distances**2, atol=1e-9)


@pytest.mark.parametrize("n_columns, least_found", [(2, 0.99), (8, 0.85)])
def test_the_inverted_file_finds_most_of_the_nearest_rows(n_columns, least_found):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(12_000, n_columns))
    queries = rng.normal(size=(300, n_columns))
    known = np.arange(0, 12_000, 2)
    index = fit_inverted_file(points, known)
    found, distances = index.nearest(queries, points, 5)
    exact = known[NearestNeighbors().fit(points[known]).kneighbors(queries, 5)[1]]
    assert max(map(len, index.members)) < len(known) / 3
    assert np.isin(found, known).all()
    assert (found[:, :, None] == exact[:, None]).any(1).mean() > least_found
    assert_allclose(distances, ((points[found] - queries[:, None]) ** 2).sum(2), atol=1e-9)


def test_neighbours_vote_by_inverse_squared_distance():
    rng = np.random.default_rng(0)
    batch = batch_of(rng.normal(size=(150, 5)), rng.normal(size=(150, 2)), Squared())
    theirs = KNeighborsRegressor(7, weights=lambda distances: distances**-2.0)
    for train, test, found in zip(batch.train, batch.tests, Neighbors(7).fit(batch)[1], strict=True):
        assert_allclose(
            found, theirs.fit(batch.points[train], batch.Y.T[train]).predict(batch.points[test]), atol=1e-3
        )


@pytest.mark.parametrize("loss", [Squared(), Logistic(), Softmax()], ids=lambda loss: type(loss).__name__)
def test_a_networks_gradient_is_that_of_finite_differences(loss):
    rng = np.random.default_rng(0)
    points, Y, weights = rng.normal(size=(30, 4)), np.eye(3)[rng.integers(3, size=30)].T, rng.random((2, 30))
    sizes = (4, 5, 5, 3)
    parameters = Perceptron.random(sizes, 2, 0).parameters.astype(float)
    direction = rng.normal(size=parameters.shape)

    def penalised(shift):
        network = Perceptron(sizes, parameters + shift * direction)
        squares = sum((layer**2).sum((1, 2)) for layer, _ in network.layers())
        return network.gradient(points, Y, weights, loss)[0] + _PENALTY * squares / 2

    gradient = Perceptron(sizes, parameters).gradient(points, Y, weights, loss)[1]
    assert_allclose(np.vecdot(gradient, direction), (penalised(1e-6) - penalised(-1e-6)) / 2e-6, rtol=1e-6)


def test_a_network_is_as_good_as_scikit_learns():
    X, y = make_friedman1(1500, 6, noise=1, random_state=0)
    X, y = (X - 0.5) / X.std(), (y - y.mean()) / y.std()
    train = np.arange(1500) < 1000
    batch = Batch(
        X, np.float32(y[None]), np.ones(1500, "f4"), Squared(), train[None], (np.arange(1000, 1500),), 0
    )
    ours = Network(width=48).fit(batch).held_out[0][:, 0]
    theirs = MLPRegressor(
        hidden_layer_sizes=48, alpha=0.05, learning_rate_init=0.01, tol=2e-3, random_state=0
    )
    theirs = theirs.fit(X[train], y[train]).predict(X[~train])
    assert np.mean((ours - y[~train]) ** 2) < np.mean((theirs - y[~train]) ** 2) + 0.015
