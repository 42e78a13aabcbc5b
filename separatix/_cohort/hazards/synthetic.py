"""Rows that SMOTE made, each exactly between two real rows of its class."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatix._arrays import batches, spread_rows, standardise
from separatix._cohort.cohort import Cohort, Doubt, Hazard, Policy
from separatix._cohort.survey import LOOK, MIN_LEVELS, MIN_ROWS, survey_columns
from separatix._display.text import counted
from separatix._messages import either
from separatix._solvers.neighbors import nearest

_NEIGHBOURS = 40  # among which a segment's ends are sought
_ROUNDS = 6  # each thins the crowd, which brings more ends into view
_PAIRS = 2e7  # of directions compared in a round: as the rows get fewer, each looks further
_CHANCE = 0.005  # that a real row has two neighbours as nearly opposite as is asked
_WIDEST_ANGLE = 0.03  # in radians, which allows for rounded cells
_FEWEST_STEPS = 8  # of the cells' rounding, between two rows; nearer ones line up by chance
_MANY = 0.1  # of a class's rows; a few align by chance
_MAX_ROWS = 50_000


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
    points = standardise(values)
    codes = cohort.target.values
    sizes = np.bincount(codes)
    classes = [np.flatnonzero(codes == code) for code in np.flatnonzero(sizes > MIN_ROWS / 2)]
    largest = sorted(classes, key=len)[-MIN_LEVELS:]
    looks = [_are_between(points[rows], MIN_ROWS // 2).mean() for rows in largest]
    # Oversampling leaves some class alone. If every class lies on lines, that is the data's shape.
    if not looks or max(looks) < _MANY or min(looks) > max(looks) / 2:
        return found
    for rows in classes:
        found[rows] = _peel(points[rows])
    shares = np.bincount(codes, found) / np.maximum(sizes, 1)
    is_untouched = (shares < _MANY * shares.max()) & (sizes >= sizes.max() / 2)
    return found & (shares > _MANY)[codes] & is_untouched.any()


def _are_interpolated(values: np.ndarray) -> np.ndarray:
    """Mark the columns that are not all whole numbers. An index, or a count that was rounded, is off line."""
    look = values[spread_rows(len(values), 4 * LOOK)]
    return (np.abs(look - np.round(look)) > 0).any(0)


def _peel(points: np.ndarray) -> np.ndarray:
    found = np.zeros(len(points), dtype=bool)
    for _ in range(_ROUNDS):
        rest = np.flatnonzero(~found)
        found[rest] = _are_between(points[rest], len(rest))
        if not found[rest].any():
            break
    return found


def _n_continuous(points: np.ndarray) -> int:
    """Count the directions that neighbours differ in. They mostly share their flags and counts."""
    look = np.sort(points[spread_rows(len(points), LOOK)], axis=0)
    return int(((look[1:] > look[:-1]).mean(0) > 0.5).sum())


def _rounding_step(points: np.ndarray) -> float:
    gaps = np.diff(np.sort(points[spread_rows(len(points), LOOK)], axis=0), axis=0)
    return float(gaps[gaps > 0].min()) if gaps.any() else 0.0


def _are_between(points: np.ndarray, at_most: int) -> np.ndarray:
    """Say of so many rows whether two of their neighbours lie in opposite directions."""
    asked = points[spread_rows(len(points), at_most)]
    count = _NEIGHBOURS if at_most < len(points) else max(_NEIGHBOURS, int(np.sqrt(_PAIRS / len(points))))
    count = min(count, len(points))
    angle = min(_WIDEST_ANGLE, (_CHANCE / count**2) ** (1 / max(_n_continuous(points) - 1, 1)))
    near = nearest(asked, points, count)[0]
    shortest = _FEWEST_STEPS * _rounding_step(points)
    found = np.empty(len(asked), dtype=bool)
    for rows in batches(len(asked), count * count):
        arrows = points[near[rows]] - asked[rows, None]
        lengths = np.linalg.norm(arrows, axis=2, keepdims=True)
        arrows *= (lengths >= shortest) / np.maximum(lengths, np.finfo(np.float32).eps)
        found[rows] = (arrows @ arrows.mT).min((1, 2)) < -np.cos(angle)
    return found
