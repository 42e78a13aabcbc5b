"""Rows that SMOTE made, each exactly between two real rows of its class."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatix._arrays import batches, spread_rows, standardise
from separatix._cohort.cohort import Cohort, Doubt, Hazard, Policy
from separatix._cohort.hazards.harm import MIN_HARM
from separatix._cohort.standards import (
    EXCESS,
    LEVEL,
    LOOK,
    MAX_CELLS,
    MAX_OUTPUTS,
    MIN_CASES,
    MIN_ROWS,
    NEARLY_ALL,
    SAMPLE,
)
from separatix._cohort.survey import survey_columns
from separatix._display.text import counted
from separatix._messages import either
from separatix._solvers.neighbors import nearest

_NEIGHBOURS = 40  # among which a segment's ends are sought
_WIDEST_ANGLE = 0.03  # in radians, since correlated columns line up more often than chance would have it
_MANY = 0.1  # of a class's rows; a few align by chance
_MAX_ROWS = 50_000  # the search takes time as their square


@dataclass(frozen=True)
class SyntheticRows(Hazard):
    """They are left out."""

    n_rows: int = 0

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        if "synthetic" in policy.keep or cohort.target.n_classes < 2:
            return cohort
        if not MIN_ROWS <= len(cohort.rows) <= _MAX_ROWS:
            return cohort
        synthetic = _find_synthetic(cohort)
        if not synthetic.any():
            return cohort
        return cohort.take(np.flatnonzero(~synthetic)).noting(cls(int(synthetic.sum())))

    def describe(self, cohort: Cohort) -> str:
        remedy = either("Pass the real rows, and the sampler as preprocessor=.", "Pass the real rows.")
        return (
            f"Left out {counted(self.n_rows, 'row')} lying exactly between two others of "
            f"their class, as SMOTE makes them. {remedy}"
        )

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {"sampling": {"n_synthetic_rows": self.n_rows}}

    def doubts(self, cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
        yield "medium", "Some synthetic rows may remain among those tested."


def _find_synthetic(cohort: Cohort) -> np.ndarray:
    found = np.zeros(len(cohort.rows), dtype=bool)
    survey = survey_columns(cohort.matrix, cohort.columns, cohort.hidden)
    values = survey.values[:, _are_interpolated(survey.values) & survey.is_measured]
    if values.shape[1] < 2:
        return found
    points = _without_coarse_columns(standardise(values))
    codes = cohort.target.values
    sizes = np.bincount(codes)
    classes = [
        np.flatnonzero(codes == code)
        for code in np.flatnonzero((sizes // 2 > MIN_CASES) & (sizes > MIN_HARM * len(codes)))
    ]
    largest = [points[rows] for rows in sorted(classes, key=len)[-MAX_OUTPUTS:]]
    if not largest or not all(_one_class_stands_out(largest, size) for size in (MIN_ROWS, LOOK)):
        return found
    for rows in classes:
        found[rows] = _peel(points[rows])
    shares = np.bincount(codes, found) / np.maximum(sizes, 1)
    is_untouched = (shares < _MANY * shares.max()) & (sizes >= sizes.max() / 2)
    return found & (shares > _MANY)[codes] & is_untouched.any()


def _one_class_stands_out(classes: list[np.ndarray], size: int) -> bool:
    """Oversampling leaves some class alone. If every class lies on lines, that is the data's shape."""
    shares = [_are_between(points, size, _NEIGHBOURS).mean() for points in classes]
    return bool(max(shares) >= _MANY + EXCESS * min(shares))


def _are_interpolated(values: np.ndarray) -> np.ndarray:
    """Mark the columns that are not all whole numbers. An index, or a count that was rounded, is off line."""
    look = values[spread_rows(len(values), SAMPLE)]
    return (np.abs(look - np.round(look)) > 0).any(0)


def _peel(points: np.ndarray) -> np.ndarray:
    """Each round thins the crowd, which brings more ends into view and lets each row look further."""
    found = np.zeros(len(points), dtype=bool)
    while True:
        rest = np.flatnonzero(~found)
        reach = max(_NEIGHBOURS, int(np.sqrt(MAX_CELLS / len(rest))))
        found[rest] = _are_between(points[rest], len(rest), reach)
        if found[rest].mean() <= LEVEL or found.all():
            return found


def _n_continuous(points: np.ndarray) -> int:
    """Count the directions that neighbours differ in. They mostly share their flags and counts."""
    look = np.sort(points[spread_rows(len(points), LOOK)], axis=0)
    return int((2 * (look[1:] > look[:-1]).mean(0) > 1).sum())


def _gaps(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's least step between two values, and the share of its steps that are no ties."""
    gaps = np.diff(np.sort(points[spread_rows(len(points), SAMPLE)], axis=0), axis=0)
    return np.where(gaps > 0, gaps, np.inf).min(0, initial=np.inf), (gaps > 0).mean(0)


def _without_coarse_columns(points: np.ndarray) -> np.ndarray:
    """Leave out a column that was rounded far more than the rest, since it would bend every line."""
    steps, distinct = _gaps(points)
    return points[:, (steps <= EXCESS * np.median(steps)) | (distinct > NEARLY_ALL)]


def _rounding_error(points: np.ndarray, n_continuous: int) -> float:
    """Return how far rounding may have moved a row."""
    steps = _gaps(points)[0]
    steps = np.sort(steps[np.isfinite(steps)])[: max(n_continuous, 1)]
    return float(np.median(steps) * np.sqrt(len(steps)) / 2) if len(steps) else 0.0


def _are_between(points: np.ndarray, at_most: int, count: int) -> np.ndarray:
    """Say of so many rows whether two of their ``count`` neighbours lie in opposite directions."""
    asked = points[spread_rows(len(points), at_most)]
    count = min(count, len(points))
    n_continuous = _n_continuous(points)
    # The angles within which chance lines up hardly any rows, and too few to do harm.
    by_chance, harmless = (np.array([LEVEL, MIN_HARM]) / count**2) ** (1 / max(n_continuous - 1, 1))
    error = _rounding_error(points, n_continuous)
    near = nearest(asked, points, count)[0]
    found = np.empty(len(asked), dtype=bool)
    for rows in batches(len(asked), count * count):
        angles, lengths, others = _most_opposite(points[near[rows]] - asked[rows, None])
        allowed = min(_WIDEST_ANGLE, by_chance) + np.minimum(error / lengths + error / others, 1)
        is_long = harmless * (lengths + others) > error  # shorter segments line up on the grid by chance
        found[rows] = ((angles < allowed) & is_long).any(1)
    return found


def _most_opposite(arrows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return by what angle each arrow misses the opposite of another, its length, and the other's."""
    lengths = np.maximum(np.linalg.norm(arrows, axis=2), np.finfo(np.float32).eps)
    # Rows that differ in one cell line up whenever the other cells are tied.
    directions = arrows * ((np.count_nonzero(arrows, axis=2) > 1) / lengths)[:, :, None]
    cosines = directions @ directions.mT
    other = cosines.argmin(2)
    least = np.take_along_axis(cosines, other[:, :, None], 2)[:, :, 0]
    return np.arccos(-least.clip(-1, 1)), lengths, np.take_along_axis(lengths, other, 1)
