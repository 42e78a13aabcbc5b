"""Rows made from other rows: copies with noise or a new ID, replicates, and SMOTE's interpolations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from separatix._arrays import Matrix, dense, filled_columns, spread_rows
from separatix._cohort.cohort import Cohort, Doubt, Hazard, Policy, first_rows, renumbered
from separatix._cohort.hazards.copies import done_with_copies
from separatix._display.text import counted
from separatix._targets import Target

_MIN_ROWS = 40
_MIN_COLUMNS, _MAX_COLUMNS = 3, 12
_LOOK = 128  # rows in a first look
_NEIGHBOURS = 10
_RADII = (0.25, 0.08, 0.025)  # as shares of the typical distance to the last of those neighbours
_MAX_SYNTHETIC_ROWS = 50_000


@dataclass(frozen=True)
class SyntheticRows(Hazard):
    """They are left out."""

    n_rows: int = 0

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        if cohort.is_grouped or "synthetic" in policy.keep or cohort.target.n_classes < 2:
            return cohort
        measures = read_measures(cohort.matrix)
        if measures is None or not len(synthetic := find_synthetic(measures, cohort.target)):
            return cohort
        real = np.delete(np.arange(len(cohort.rows)), synthetic)
        return cohort.take(real).noting(cls(len(synthetic)))

    def describe(self, cohort: Cohort) -> str:
        return (
            f"Left out {counted(self.n_rows, 'row')} lying exactly between two others of "
            "their class, as SMOTE makes them. Oversample only inside training folds."
        )

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {"sampling": {"n_synthetic_rows": self.n_rows}}

    def doubts(self, cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
        yield "medium", "Some synthetic rows may remain among those tested."


@dataclass(frozen=True)
class NearCopies(Hazard):
    """Each set becomes one unit."""

    n_rows: int = 0

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        if cohort.is_grouped or cohort.found(SyntheticRows):
            return cohort
        measures = read_measures(cohort.matrix)
        if measures is None or (codes := find_near_copies(measures, cohort.target)) is None:
            return cohort
        units = renumbered(codes[first_rows(cohort.units)])
        n_rows = int(cohort.units.max() - units.max())
        return cohort.noting(cls(n_rows), units=units, unit="copies") if n_rows else cohort

    def describe(self, cohort: Cohort) -> str:
        done = done_with_copies(cohort, "Each set was kept in one fold and resampled as one")
        return (
            f"Found {counted(self.n_rows, 'row')} with almost the same measurements "
            f"as another, and a related target. {done}."
        )

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {"grouping": {"n_near_copies": self.n_rows}}


@dataclass(frozen=True)
class Measures:
    """A few fine-grained columns on one scale. Flags and codes say too little to tell rows apart."""

    points: np.ndarray
    steps: np.ndarray  # the usual distance between a column's neighbouring values
    continuous: np.ndarray  # whether its values hardly ever repeat


def read_measures(X: Matrix) -> Measures | None:
    """Pick the columns by their values, never by their position. Return None if there are too few."""
    columns = filled_columns(X)
    if X.shape[0] < _MIN_ROWS or len(columns) < _MIN_COLUMNS:
        return None
    look = np.sort(dense(X[spread_rows(X.shape[0], _LOOK)][:, columns]), axis=0)
    present = np.maximum(np.isfinite(look).sum(0) - 1, 0)
    least, low, middle, high, most = np.take_along_axis(look, np.outer([0, 1, 5, 9, 10], present) // 10, 0)
    n_values = (look[1:] > look[:-1]).sum(0) + 1
    fine = np.flatnonzero((n_values >= len(look) / 6) & (low < high) & (present > len(look) / 2))
    if len(fine) < _MIN_COLUMNS:
        return None
    # Longest tails first, which leaves IDs and times, being uniform, for last.
    fine = fine[np.argsort((high - low)[fine] / (most - least)[fine], kind="stable")][:_MAX_COLUMNS]
    points = (dense(X[:, columns[fine]]) - middle[fine]) / (high - low)[fine]
    points[np.isnan(points)] = 0
    return Measures(points.clip(-1e3, 1e3), 1 / n_values[fine], n_values[fine] > 0.8 * present[fine])


def find_near_copies(measures: Measures, target: Target) -> np.ndarray | None:
    """Return a code shared by rows that are almost the same and have related targets, or None."""
    points = measures.points
    # Near-copies lie side by side in any one column, so a thin slab of rows holds both of a pair.
    size = min(_LOOK, len(points))
    slab = points[np.argpartition(np.abs(points[:, (points.shape[1] - 1) // 2]), size - 1)[:size]]
    used = ~_row_labels(slab)
    grain = float(np.linalg.norm(measures.steps[used]))
    if _radius(KDTree(slab[:, used]), grain) is None:
        return None
    tree = KDTree(points[:, used])
    if (radius := _radius(tree, grain)) is None:
        return None
    codes = _linked(tree, radius)
    return codes if _targets_related(codes, target) else None


def _row_labels(slab: np.ndarray) -> np.ndarray:
    """Mark the one or two columns, such as an ID or a load time, that never repeat where all others do."""
    unique = (np.diff(np.sort(slab, axis=0), axis=0) > 0).all(0)
    return unique & (unique.sum() <= min(2, slab.shape[1] - _MIN_COLUMNS))


def _radius(tree: KDTree, grain: float) -> float | None:
    """Return a distance within which many rows have a neighbour, and just beyond which few have."""
    distances = tree.query(tree.data[spread_rows(tree.n, _LOOK)], _NEIGHBOURS + 1)[0][:, 1:]
    typical = np.median(distances[:, -1])
    for radius in typical * np.array(_RADII):
        near, beyond = distances < radius, (distances >= radius) & (distances < 2 * radius)
        # Within the grain of rounded values, rows coincide by chance.
        if radius > grain and near[:, 0].sum() >= 8 and beyond.sum() < 0.25 * near.sum():
            return float(min(radius, 3 * distances[near].max() + 1e-6))
    return None


def _linked(tree: KDTree, radius: float) -> np.ndarray:
    neighbours = tree.query(tree.data, _NEIGHBOURS, distance_upper_bound=radius)[1]
    rows, ranks = np.nonzero(neighbours < tree.n)
    links = sparse.coo_array((np.ones(len(rows)), (rows, neighbours[rows, ranks])), shape=(tree.n, tree.n))
    codes = connected_components(links, directed=False)[1]
    crowded = np.bincount(codes)[codes] > max(_NEIGHBOURS, tree.n / 20)  # a common value, not a copied row
    return np.where(crowded, tree.n + np.arange(tree.n), codes)


def _targets_related(codes: np.ndarray, target: Target) -> bool:
    """Say whether the target is correlated between rows with one code."""
    order = np.argsort(codes, kind="stable")
    pairs = np.flatnonzero(np.diff(codes[order]) == 0)
    if len(pairs) < 5:
        return False
    first, second = order[pairs], order[pairs + 1]
    anyone = np.random.default_rng(0).integers(len(codes), size=(4, len(pairs)))
    return bool(np.any(_apart(target, first, second) < 0.85 * _apart(target, first, anyone)))


def _apart(target: Target, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return how much each output differs, on average, between these rows and the others."""
    return target.distances(rows, others).reshape(others.size, -1).mean(0)


def find_synthetic(measures: Measures, target: Target) -> np.ndarray:
    """Return the rows that lie exactly between two rows of their class, as those of SMOTE do."""
    found = np.zeros(len(target), dtype=bool)
    if measures.continuous.sum() < _MIN_COLUMNS:
        return np.flatnonzero(found)
    points = measures.points[:, measures.continuous]
    classes = [np.flatnonzero(target.values == code) for code in np.argsort(-np.bincount(target.values))[:4]]
    looks = [(len(rows), _look_between(points[rows])) for rows in classes if len(rows) > 2 * _NEIGHBOURS]
    # Oversampling fills a class up to the commonest one, and not far past it.
    plain = max((size for size, lined in looks if not lined), default=0)
    filled_up = any(lined and (size <= 2 * plain or size == len(classes[1])) for size, lined in looks)
    if not filled_up or len(target) > _MAX_SYNTHETIC_ROWS:
        return np.flatnonzero(found)
    for code in range(len(target.names)):
        rows = np.flatnonzero(target.values == code)
        found[rows] = _peel(points[rows])
    shares = np.bincount(target.values, found) / np.maximum(np.bincount(target.values), 1)
    # Oversampling leaves the commonest class alone. If every class lies on lines, that is the data's shape.
    untouched = (shares < 0.02) & (np.bincount(target.values) > 2 * _NEIGHBOURS)
    return np.flatnonzero(found & (untouched.any() and found.mean() > 0.05))  # a few align by chance


def _look_between(points: np.ndarray) -> bool:
    queries = points[spread_rows(len(points), 12)]
    distances = np.vecdot(points, points) - 2 * queries @ points.T
    nearest = np.argpartition(distances, 2 * _NEIGHBOURS, axis=1)[:, : 2 * _NEIGHBOURS]
    return bool(_is_between(queries, points[nearest]).sum() >= 2)


def _peel(points: np.ndarray) -> np.ndarray:
    """Mark the rows between others. Each round thins the crowd, which brings a segment's ends into view."""
    found = np.zeros(len(points), dtype=bool)
    for _ in range(4):
        if len(rest := np.flatnonzero(~found)) < 3:
            break
        tree = KDTree(points[rest])
        for rows in np.array_split(rest, len(rest) // 1000 + 1):
            nearest = tree.query(points[rows], min(4 * _NEIGHBOURS, len(rest)))[1]
            found[rows] = _is_between(points[rows], tree.data[nearest])
    return found


def _is_between(rows: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Say of each row whether two of its neighbours lie in exactly opposite directions."""
    arrows = neighbours - rows[:, None]
    arrows /= np.maximum(np.sqrt(np.vecdot(arrows, arrows)), 1e-12)[..., None]
    return (arrows @ arrows.mT).min((1, 2)) < -1 + 1e-8
