"""Rows that are almost the same: copies with noise or in another precision, and replicates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from separatix._arrays import Matrix, dense, filled_columns, select_columns, spread_rows
from separatix._cohort.cohort import Cohort, Hazard, Policy, components, joined
from separatix._cohort.hazards.copies import Copies, are_named_subjects, done_with_copies, with_related
from separatix._cohort.hazards.subjects import link_rows
from separatix._cohort.hazards.synthetic import SyntheticRows
from separatix._cohort.survey import LOOK, MIN_ROWS, survey_columns
from separatix._display.text import counted
from separatix._targets import Target

_MIN_COLUMNS, _MAX_COLUMNS = 3, 12
_NEIGHBOURS = 10
_RADII = (0.25, 0.08, 0.025)  # as shares of the typical distance to the last of those neighbours


@dataclass(frozen=True)
class NearCopies(Hazard):
    """Each set becomes one unit."""

    n_rows: int = 0

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        if cohort.found(SyntheticRows):
            return cohort
        measures = read_measures(cohort.matrix)
        codes = None if measures is None else find_near_copies(measures, cohort.target)
        if codes is not None or (cohort.found(Copies) and len(cohort.rows) >= MIN_ROWS):
            codes = _with_links(cohort, codes)
        if codes is None or are_named_subjects(cohort, codes):
            return cohort
        units = joined(codes, cohort.units)
        n_rows = int(cohort.units.max() - units.max())
        return with_related(cohort, cls(n_rows), units) if n_rows else cohort

    def describe(self, cohort: Cohort) -> str:
        done = done_with_copies(cohort, "Each set was kept in one fold and resampled as one")
        return (
            f"Found {counted(self.n_rows, 'row')} with almost the same measurements "
            f"as another, and a related target. {done}."
        )

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {"grouping": {"n_near_copies": self.n_rows}}


def _with_links(cohort: Cohort, codes: np.ndarray | None) -> np.ndarray | None:
    """Where rows were copied, other copies may have gaps or slips that put them out of reach."""
    links = link_rows(survey_columns(cohort.matrix, cohort.columns, cohort.hidden))
    if not _targets_related(links, cohort.target):
        return codes
    return links if codes is None else joined(codes, links)


@dataclass(frozen=True)
class Measures:
    """A few fine-grained columns on one scale. Flags and codes say too little to tell rows apart."""

    points: np.ndarray
    steps: np.ndarray  # the usual distance between a column's neighbouring values


def read_measures(X: Matrix) -> Measures | None:
    """Pick the columns by their values, never by their position. Return None if there are too few."""
    columns = filled_columns(X)
    if X.shape[0] < MIN_ROWS or len(columns) < _MIN_COLUMNS:
        return None
    look = np.sort(dense(select_columns(X[spread_rows(X.shape[0], LOOK)], columns)), axis=0)
    present = np.maximum(np.isfinite(look).sum(0) - 1, 0)
    least, low, middle, high, most = np.take_along_axis(look, np.outer([0, 1, 5, 9, 10], present) // 10, 0)
    n_values = (look[1:] > look[:-1]).sum(0) + 1
    fine = np.flatnonzero((n_values >= len(look) / 6) & (low < high) & (present > len(look) / 2))
    if len(fine) < _MIN_COLUMNS:
        return None
    # Longest tails first, which leaves IDs and times, being uniform, for last.
    fine = fine[np.argsort((high - low)[fine] / (most - least)[fine], kind="stable")][:_MAX_COLUMNS]
    points = (dense(select_columns(X, columns[fine])) - middle[fine]) / (high - low)[fine]
    points[np.isnan(points)] = 0
    return Measures(points.clip(-1e3, 1e3), 1 / n_values[fine])


def find_near_copies(measures: Measures, target: Target) -> np.ndarray | None:
    """Return a code shared by rows that are almost the same and have related targets, or None."""
    points = measures.points
    # Near-copies lie side by side in any one column, so a thin slab of rows holds both of a pair.
    size = min(LOOK, len(points))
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
    distances = tree.query(tree.data[spread_rows(tree.n, LOOK)], _NEIGHBOURS + 1)[0][:, 1:]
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
    codes = components(rows, neighbours[rows, ranks], tree.n)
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
