"""Each measure on shapes whose answer is known, and on degenerate input."""

import json
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from separatix.data.targets import Target
from separatix.geometry import describe_geometry
from separatix.geometry._sample import draw_sample
from separatix.geometry._space import centred_gram, find_neighbors

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
KINDS = ["singlelabel", "multilabel", "regression"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def encode(y):
    if y.dtype.kind == "f":
        y = y.reshape(len(y), -1)
        return Target("regression", y, np.arange(y.shape[1]))
    if y.ndim == 2:
        return Target("multilabel", y, np.arange(y.shape[1]))
    names, codes = np.unique(y, return_inverse=True)
    return Target("singlelabel", codes, names)


def as_kind(score, kind):
    return {"singlelabel": score > 0, "multilabel": np.c_[score > 0, score > 0.2], "regression": score}[kind]


def describe(X, y, weights=None, units=None, topology="graph", seed=0):
    """Describe the data, and check what must hold of every result."""
    found = describe_geometry(
        X.astype(np.float32, copy=False), encode(y), weights, units, topology=topology, seed=seed
    )
    assert json.loads(json.dumps(found.sections, allow_nan=False)) == found.sections
    for section in found.sections.values():
        assert (section["status"] == "available") == (section["reason"] is None)
    for score in (found.overlap_score, found.fragmentation_score, found.topology_score):
        assert score is None or 0 <= score <= 1
    assert len(found.explanation) <= 2
    assert len(set(found.view.rows)) == len(found.view.rows) <= 600
    assert found.view.coordinates.shape == (len(found.view.rows), 2)
    assert np.isfinite(found.view.coordinates).all()
    return found


def words(found):
    return " ".join(found.explanation)


def checkerboard(rng, n_rows, cells):
    X = rng.random((n_rows, 2))
    return X, (X * cells).astype(int).sum(axis=1) % 2


def test_neighbours_match_scikit_learn(rng):
    X = rng.normal(size=(200, 5)).astype(np.float32)
    space = find_neighbors(centred_gram(X), np.arange(200), rng)
    np.testing.assert_allclose(
        space.radii, NearestNeighbors(n_neighbors=10).fit(X).kneighbors()[0], rtol=2e-3
    )


def test_mixing_matches_a_plain_count_and_real_shuffles(rng):
    X = rng.normal(size=(240, 3))
    y = np.argsort(np.argsort(X[:, 0] + rng.normal(size=240))) // 80
    nearest = np.argsort(cdist(X, X), axis=1)[:, 1:6]
    shuffles = [np.mean(z[nearest] != z[:, None]) for z in (rng.permutation(y) for _ in range(300))]
    section = describe(X, y).neighborhood
    assert section["observed"] == pytest.approx(np.mean(y[nearest] != y[:, None]), abs=0.003)
    assert section["shuffled"] == pytest.approx(np.mean(shuffles), abs=0.003)


@pytest.mark.parametrize("dimension", [1, 2, 5])
def test_a_flat_sheet_in_many_dimensions(rng, dimension):
    X = rng.normal(size=(1000, dimension)) @ np.linalg.qr(rng.normal(size=(80, dimension)))[0].T
    section = describe(X, X[:, 0]).geometry
    assert section["effective_rank"] == pytest.approx(dimension, rel=0.1)
    assert section["intrinsic_dimension"] == pytest.approx(dimension, rel=0.15)


def test_concentration_of_gaussian_noise(rng):
    found = describe(rng.normal(size=(300, 200)), rng.random(300) < 0.5)
    assert 1 - found.geometry["distance_concentration"] == pytest.approx(np.sqrt(3 / 8 / 200), rel=0.1)
    assert "concentrated" in words(found)


@pytest.mark.parametrize("kind", KINDS)
def test_noise_has_no_boundary(kind):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        found = describe(rng.normal(size=(200, 2)), as_kind(rng.normal(size=200), kind))
        assert found.overlap_score > 0.75
        assert "boundary" in dict(found.skipped)
        assert "pieces" not in words(found) and "overlap" not in words(found)


@pytest.mark.parametrize("kind", KINDS)
def test_a_line_is_one_piece_and_noise_on_it_is_overlap(rng, kind):
    X = rng.normal(size=(1000, 2))
    clean = describe(X, as_kind(X.sum(axis=1), kind))
    assert (clean.boundary["regions"], clean.boundary["components"], clean.fragmentation_score) == (2, 1, 0)
    assert clean.overlap_score < 0.1 and clean.explanation == ()
    noisy = describe(X, as_kind(X[:, 0] + rng.normal(size=1000), kind))
    assert len(noisy.explanation) == 1 and "very close together" in words(noisy)


@pytest.mark.parametrize("cells", [2, 3, 4])
def test_checkerboards_are_in_pieces_and_do_not_overlap(rng, cells):
    found = describe(*checkerboard(rng, 5000, cells))
    assert found.boundary["regions"] == pytest.approx(cells**2, rel=0.13)
    assert found.boundary["components"] == pytest.approx(2 * cells * (cells - 1), rel=0.25)
    assert "pieces" in words(found) and "overlap" not in words(found)


@pytest.mark.parametrize("cells", [10, 40])
def test_a_pattern_finer_than_the_sample_is_not_called_overlap(rng, cells):
    assert "overlap" not in words(describe(*checkerboard(rng, 20000, cells)))


@pytest.mark.parametrize("seed", range(5))
def test_flipped_labels_do_not_break_the_boundary(seed):
    X, y = make_moons(1000, noise=0.1, random_state=seed)
    found = describe(X, y ^ (np.random.default_rng(seed).random(1000) < 0.15))
    assert "overlap" in words(found) and "pieces" not in words(found)


@pytest.mark.parametrize("kind", KINDS)
def test_a_linear_signal_among_noise_columns(rng, kind):
    X = rng.normal(size=(400, 500))
    score = X[:, 7] + X[:, 99]
    found = describe(X, as_kind(score, kind))
    assert found.neighborhood["ratio"] > 0.8 and found.overlap_score < 0.35
    assert words(found).startswith("Much of the distance") and "overlap" not in words(found)
    assert abs(np.corrcoef(found.view.coordinates[:, 0], score[found.view.rows])[0, 1]) > 0.9


def test_a_rare_class_is_kept_and_judged_fairly(rng):
    X, y = rng.normal(size=(20000, 3)), np.arange(20000) < 40
    assert describe(X, y).overlap_score > 0.75
    found = describe(X + 6 * y[:, None], y)
    assert y[found.view.rows].sum() == 40
    assert found.overlap_score < 0.05 and found.explanation == ()


def test_blobs(rng):
    y = np.arange(400) % 4
    found = describe(rng.normal(size=(400, 4)) + 40 * np.eye(4)[y], y, topology="persistent")
    assert found.graph["components"] == found.topology["clusters"] == found.boundary["regions"] == 4
    assert found.boundary["components"] == found.topology["loops"] == 0
    assert found.topology_score == pytest.approx(0.75, abs=0.02)


def test_rings_have_loops_and_a_filled_square_has_none(rng):
    rings = describe(*make_circles(1000, noise=0.03, factor=0.4, random_state=0), topology="persistent")
    assert rings.topology["loops"] == rings.graph["components"] == 2
    square = describe(*checkerboard(rng, 1000, 2), topology="persistent")
    assert square.topology["loops"] == square.topology_score == 0


def test_topology_settings(rng, monkeypatch):
    monkeypatch.setitem(sys.modules, "ripser", None)
    X, y = checkerboard(rng, 200, 2)
    assert list(dict(describe(X, y).skipped)) == ["topology"]
    off = describe(X, y, topology="off")
    assert list(dict(off.skipped)) == ["graph", "topology"] and off.topology_score is None
    with pytest.raises(ImportError, match="'topology' extra"):
        describe(X, y, topology="persistent")
    with pytest.raises(ValueError, match="topology must be one of"):
        describe(X, y, topology="on")


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_rows_of_a_unit_are_not_neighbours(rng, jitter):
    units = np.repeat(np.arange(150), 6)
    X = rng.normal(size=(150, 4))[units] + jitter * rng.normal(size=(900, 4))
    y = (rng.random(150) < 0.5)[units]
    assert describe(X, y).overlap_score < 0.6
    found = describe(X, y, units=units)
    assert found.overlap_score > 0.75 and found.neighborhood["z_score"] < 3


def test_copies_equal_weights_and_zero_weights_drop_rows(rng):
    X, y = checkerboard(rng, 100, 2)
    counts = rng.integers(0, 4, 100)
    units = np.repeat(np.arange(100), counts)
    weighted, copied = describe(X, y, weights=counts * 1e-9), describe(X[units], y[units], units=units)
    assert weighted.neighborhood["ratio"] == pytest.approx(copied.neighborhood["ratio"], abs=0.01)
    assert set(weighted.view.rows) == set(units)


def test_a_few_large_units(rng):
    X = rng.normal(size=(900, 10))
    y = X[:, 0] > 0
    found = describe(X, y, units=np.arange(900) % 3)
    assert found.overlap_score < 0.2 and found.view.axes[0] == "held-out linear score 1"
    assert "groups" in found.boundary["reason"]
    assert "one group" in describe(X, y, units=np.zeros(900, int)).neighborhood["reason"]
    assert "two classes" in describe(X, y, units=y.astype(int)).neighborhood["reason"]


def test_the_view_of_two_columns_is_those_columns(rng):
    X, y = checkerboard(rng, 20000, 2)
    for points in (X, sparse.csr_matrix(X)):
        view = describe(points, y).view
        np.testing.assert_array_equal(view.coordinates, X[view.rows].astype(np.float32))


@pytest.mark.parametrize("n_columns", [50, 2000])
def test_the_view_invents_no_separation(n_columns):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        y = np.arange(120) % 2
        view = describe(rng.normal(size=(120, n_columns)), y).view
        assert all(abs(roc_auc_score(y[view.rows], axis) - 0.5) < 0.18 for axis in view.coordinates.T)


def test_a_rare_class_in_noise_gets_no_direction_of_its_own():
    generators = map(np.random.default_rng, range(100))
    views = [describe(rng.normal(size=(300, 30)), rng.random(300) < 0.08).view for rng in generators]
    assert sum(view.axes[0] != "principal component 1" for view in views) <= 1


def test_the_view_finds_rings_among_noise_columns(rng):
    X, y = make_circles(1000, noise=0.04, factor=0.4, random_state=0)
    found = describe(np.c_[rng.normal(size=(1000, 10)), X / X.std()], y)
    assert roc_auc_score(y[found.view.rows], -np.hypot(*found.view.coordinates.T)) > 0.99
    assert found.overlap_score < 0.1


def test_sparse_agrees_with_dense(rng):
    X = sparse.random_array((300, 400), density=0.05, format="csr", random_state=rng)
    y = X[:, :10].sum(axis=1)
    first, second = describe(sparse.csr_matrix(X), y), describe(X.toarray(), y)
    for name in ("effective_rank", "intrinsic_dimension", "distance_concentration"):
        assert first.geometry[name] == pytest.approx(second.geometry[name], rel=0.01)
    assert first.overlap_score == pytest.approx(second.overlap_score, abs=0.02)


def test_wide_sparse_input_stays_sparse(rng):
    X = sparse.random_array((5000, 60000), density=0.0005, format="csr", random_state=rng)
    tracemalloc.start()
    describe(X, rng.integers(3, size=5000), units=np.arange(5000) // 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # the sampled rows alone would take 170 MB


def test_many_classes_and_labels(rng):
    y = np.arange(2000) % 200
    X = rng.normal(size=(200, 10))[y] + 0.01 * rng.normal(size=(2000, 10))
    assert describe(X, y).overlap_score < 0.05
    assert describe(X, rng.random((2000, 500)) < 0.01).overlap_score > 0.9


def test_degenerate_input_gets_a_reason(rng):
    X = rng.normal(size=(100, 3))
    for same in (
        np.full((100, 3), 0.1),
        sparse.csr_array(np.full((100, 300), 0.1)),
        sparse.csr_array((100, 300)),
    ):
        assert "same features" in describe(same, X[:, 0]).geometry["reason"]
    assert "target is the same" in describe(X, np.full(100, 0.1)).neighborhood["reason"]
    assert "fewer than 8" in describe(X[:3], X[:3, 0]).geometry["reason"]
    assert describe(X[:12], X[:12, 0] > 0).explanation == ()


def test_constant_columns_target_scale_and_repeats_change_nothing(rng):
    X = rng.normal(size=(1000, 3))
    y = np.sin(2 * X[:, 0])
    found = describe(X, y)
    assert describe(X, y).sections == found.sections
    other = describe(np.c_[X, np.full(1000, 7.0)], y * 1e-6 + 1e3)
    assert other.overlap_score == pytest.approx(found.overlap_score, abs=0.01)


def test_the_sample_spreads_over_units(rng):
    units = np.r_[np.zeros(4000, int), np.arange(1, 1001)]
    X = rng.normal(size=(5000, 2)).astype(np.float32)
    sample = draw_sample(X, encode(X[:, 0]), np.ones(5000), units, rng)
    assert len(np.unique(sample.units)) == len(sample) > 500


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    n_rows=st.sampled_from([1, 2, 8, 12, 30, 90]),
    n_columns=st.sampled_from([1, 2, 3, 30, 300]),
    density=st.sampled_from([0.002, 0.1, 1]),
    n_units=st.sampled_from([1, 2, 3, 10, 1000]),
    kind=st.sampled_from(KINDS),
    flags=st.tuples(*[st.booleans()] * 4),
    seed=st.integers(0, 1000),
)
def test_any_input_gets_an_answer_and_is_left_unchanged(
    n_rows, n_columns, density, n_units, kind, flags, seed
):
    rng = np.random.default_rng(seed)
    discrete, is_sparse, weighted, rare = flags
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < density)
    X = (np.sign(X) if discrete else X).astype(np.float32)
    y = as_kind(X[:, 0] + rng.normal(size=n_rows) - 2 * rare, kind)
    weights = rng.lognormal(sigma=4, size=n_rows) if weighted else np.ones(n_rows)
    inputs = X, y, weights, rng.integers(n_units, size=n_rows)
    for array in inputs:
        array.flags.writeable = False
    found = describe(sparse.csr_array(X) if is_sparse else X, *inputs[1:], topology="persistent")
    assert (found.overlap_score is None) == ("neighborhood" in dict(found.skipped))
