"""Rows that are almost the same: copies with noise or in another precision, and replicates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from separatix._arrays import Matrix, count_steps, dense, filled_columns, select_columns, spread_rows
from separatix._cohort.cohort import Cohort, Hazard, Policy, components, first_rows, joined, renumbered
from separatix._cohort.hazards.clumps import NEIGHBOURS, Likeness, find_clumps, glimpse_copies, slab_rows
from separatix._cohort.hazards.copies import (
    MAX_COPIES,
    Copies,
    are_named_subjects,
    done_with_copies,
    hash_rows,
    targets_agree,
    with_related,
    without_crowds,
)
from separatix._cohort.hazards.harm import CLEAR, MAX_TELLING, MIN_HARM
from separatix._cohort.hazards.linkage import link_rows, linking_values
from separatix._cohort.hazards.synthetic import SyntheticRows
from separatix._cohort.standards import EXCESS, FINE, LOOK, MIN_CASES, MIN_ROWS, NEARLY_ALL
from separatix._cohort.survey import survey_columns
from separatix._display.text import counted
from separatix._targets import Target
from separatix._targets.classes import units_per_class

_MIN_COLUMNS = 3  # in fewer, unrelated rows often lie side by side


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
        if measures is not None and codes is not None and _are_subjects(cohort, measures, codes):
            return cohort
        if measures is not None:
            codes = _with_clumps(cohort, measures, codes)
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


def _are_subjects(cohort: Cohort, measures: Measures, codes: np.ndarray) -> bool:
    """Rows that repeat their measures, but neither their other cells nor their target, are no copies."""
    first, second = _pairs(codes)
    hashes = hash_rows(cohort.matrix)
    is_variant = (measures.points[first] == measures.points[second]).all(1) & (
        hashes[first] != hashes[second]
    )
    source = first_rows(renumbered(codes))
    return 2 * is_variant.sum() > len(first) and not targets_agree(source, cohort.target.values)


def _with_clumps(cohort: Cohort, measures: Measures, codes: np.ndarray | None) -> np.ndarray | None:
    """Add the noisier copies. Their sets are only estimates, so whatever else marks the rows comes first."""
    if cohort.is_grouped or cohort.inputs.times is not None:
        return codes
    points = measures.points[:, ~_unless_many(measures.is_even)]
    likeness = Likeness.of(cohort.target)
    pairs = glimpse_copies(points, likeness)
    if pairs is None or _are_marked(cohort, points, *pairs):
        return codes
    clumps = find_clumps(points, likeness)
    if clumps is None or _are_classes(cohort.target, clumps):
        return codes
    return clumps if codes is None else joined(codes, clumps)


def _are_marked(cohort: Cohort, points: np.ndarray, first: np.ndarray, second: np.ndarray) -> bool:
    """Say whether the file's order, equal values or a column ties most pairs, to be measured as such."""
    is_close = np.abs(first - second) < max(MAX_COPIES, MIN_HARM * len(cohort.rows))
    is_equal = 2 * (points[first] == points[second]).sum(1) > points.shape[1]
    encoder = cohort.columns.encoder
    columns = [] if encoder is None else map(cohort.of_sampled, encoder.subjects_.values())
    marks = [is_close, is_equal, *(subjects[first] == subjects[second] for subjects in columns)]
    return any(2 * mark.sum() > len(mark) for mark in marks)


def _are_classes(target: Target, codes: np.ndarray) -> bool:
    """Where each clump is a class of its own, the task is to recognise it."""
    return bool(2 * (units_per_class(target, codes) > EXCESS).sum() <= target.n_classes)


def _with_links(cohort: Cohort, codes: np.ndarray | None) -> np.ndarray | None:
    """Where rows were copied, other copies may have gaps or slips that put them out of reach."""
    links = link_rows(linking_values(cohort, survey_columns(cohort.matrix, cohort.columns, cohort.hidden)))
    if not _targets_related(links, cohort.target):
        return codes
    return links if codes is None else joined(codes, links)


@dataclass(frozen=True)
class Measures:
    """A few fine-grained columns on one scale. Flags and codes say too little to tell rows apart."""

    points: np.ndarray
    steps: np.ndarray  # the usual distance between a column's neighbouring values
    is_even: np.ndarray  # whether a column has no tails, like an ID or a time


def read_measures(X: Matrix) -> Measures | None:
    """Pick the columns by their values, never by their position. Return None if there are too few."""
    columns = filled_columns(X)
    if X.shape[0] < MIN_ROWS or len(columns) < _MIN_COLUMNS:
        return None
    look = np.sort(dense(select_columns(X[spread_rows(X.shape[0], LOOK)], columns)), axis=0)
    n_known = np.isfinite(look).sum(0)
    present = np.maximum(n_known - 1, 0)
    ranks = np.outer([0, 1 - NEARLY_ALL, 1 / 2, NEARLY_ALL, 1], present).astype(int)
    least, low, middle, high, most = np.take_along_axis(look, ranks, 0)
    n_values = (look[1:] > look[:-1]).sum(0) + 1
    fine = np.flatnonzero((n_values >= FINE * len(look)) & (low < high) & (present > len(look) / 2))
    if len(fine) < _MIN_COLUMNS:
        return None
    # Longest tails first, which leaves IDs and times, being uniform, for last.
    bulk = (high - low)[fine] / (most - least)[fine]
    order = np.argsort(bulk, kind="stable")[:MAX_TELLING]
    fine = fine[order]
    points = (dense(select_columns(X, columns[fine])) - middle[fine]) / (high - low)[fine]
    points[np.isnan(points)] = 0
    largest = np.finfo(np.float32).max  # so that no square overflows
    return Measures(points.clip(-largest, largest), 1 / n_values[fine], EXCESS * (1 - bulk[order]) < 1)


def find_near_copies(measures: Measures, target: Target) -> np.ndarray | None:
    """Return a code shared by rows that are almost the same and have related targets, or None."""
    points = measures.points
    slab = points[slab_rows(points, LOOK)]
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
    return _unless_many(count_steps(slab) == len(slab) - 1)


def _unless_many(is_label: np.ndarray) -> np.ndarray:
    """A table has one or two labels. More columns like them are its measures."""
    return is_label & (is_label.sum() <= min(2, len(is_label) - _MIN_COLUMNS))


def _radius(tree: KDTree, grain: float) -> float | None:
    """Return a distance within which many rows have a neighbour, and just beyond which few have."""
    distances = tree.query(tree.data[spread_rows(tree.n, LOOK)], NEIGHBOURS + 1)[0][:, 1:]
    radius = np.median(distances[:, -1]) / EXCESS
    while radius > grain:  # within the grain of rounded values, rows coincide by chance
        is_near = distances < radius
        n_beyond = (distances < 2 * radius).sum() - is_near.sum()
        if is_near[:, 0].sum() >= MIN_CASES and is_near.sum() > EXCESS * n_beyond:
            return float(min(radius, EXCESS * distances[is_near].max() + np.finfo(np.float32).eps))
        radius /= 2
    return None


def _linked(tree: KDTree, radius: float) -> np.ndarray:
    neighbours = tree.query(tree.data, NEIGHBOURS, distance_upper_bound=radius)[1]
    rows, ranks = np.nonzero(neighbours < tree.n)
    return without_crowds(components(rows, neighbours[rows, ranks], tree.n))


def _targets_related(codes: np.ndarray, target: Target) -> bool:
    """Say whether some output differs clearly less between rows with one code than between any two."""
    first, second = _pairs(codes)
    if len(first) < MIN_CASES:
        return False
    anyone = np.random.default_rng(0).spawn(1)[0].integers(len(codes), size=len(first))
    closer = target.distances(first, anyone).astype(float) - target.distances(first, second)
    return bool(np.any(closer.mean(0) > CLEAR * closer.std(0) / np.sqrt(len(first))))


def _pairs(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each row with the next that has its code."""
    order = np.argsort(codes, kind="stable")
    at = np.flatnonzero(np.diff(codes[order]) == 0)
    return order[at], order[at + 1]
