"""Columns that were picked by the target before the rows came here."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtri

from separatix._arrays import dense, spread_rows, standardise
from separatix._cohort.cohort import Cohort, Doubt, Hazard, Policy
from separatix._cohort.survey import MIN_ROWS
from separatix._messages import either

_COLUMNS = range(4, 2001)  # fewer have no spread to judge, and selection seldom keeps more
_BY_CHANCE = 5.5  # the largest z among millions of columns of noise
_LOWEST_CUT = 1.0  # a laxer selection flatters little
_LEVEL = 0.01
_DRAWS = 1000
_MAX_CELLS = 2_000_000


@dataclass(frozen=True)
class Selection(Hazard):
    """Their z-scores are bunched above a cut, where honest ones spread by 1 or more.

    Nothing can undo it. Unless some column is beyond chance, no signal may be claimed.
    """

    n_columns: int = 0
    may_be_all: bool = False

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        n_rows, n_columns = cohort.matrix.shape
        target = cohort.target
        if n_columns not in _COLUMNS or n_rows < MIN_ROWS / 2 or n_rows * n_columns > _MAX_CELLS:
            return cohort
        outputs = target.matrix(float)
        if target.n_classes == 1 and outputs.shape[1] > 1:
            return cohort
        basis = np.linalg.qr(standardise(outputs[:, target.n_classes > 1 :]))[0]
        first = standardise(dense(cohort.matrix[:, spread_rows(n_columns, _COLUMNS.start)]))
        if _z_scores(first, basis).min() < _LOWEST_CUT:  # a cheap first look
            return cohort
        columns = standardise(dense(cohort.matrix))
        z = _z_scores(columns, basis)
        weak = z < _BY_CHANCE
        if z.min() < _LOWEST_CUT or weak.sum() < max(_COLUMNS.start, n_columns / 2):
            return cohort
        left = columns[:, weak] - basis @ (basis.T @ columns[:, weak])
        signs = np.sign(basis[:, 0] @ columns[:, weak])
        if _chance_of_bunching(z[weak], standardise(left * signs)) > _LEVEL:
            return cohort
        return cohort.noting(cls(int(weak.sum()), bool(weak.all())))

    def describe(self, cohort: Cohort) -> str:
        remedy = either("Pass all the columns, with the selector as preprocessor=.", "Pass all the columns.")
        return (
            f"{self.n_columns:,} columns look as if they were selected by the target on these very rows: "
            f"each just passes the same bar. That makes noise score like signal. {remedy}"
        )

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {"preprocessing": {"n_preselected_columns": self.n_columns}}

    def doubts(self, cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
        yield "low", "Columns that were selected on these rows flatter every score."


def _z_scores(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return the normal deviation that is as unlikely as each column's link with the target."""
    n_rows, freedom = basis.shape
    explained = ((basis.T @ columns) ** 2).sum(0) / (n_rows - 1)
    statistic = -(n_rows - 2 - freedom / 2) * np.log1p(-explained.clip(max=1 - _LEVEL))
    return -ndtri(chdtrc(freedom, statistic) / 2)


def _chance_of_bunching(z: np.ndarray, residuals: np.ndarray) -> float:
    """Return how often equally strong real columns, correlated as these are, spread so little."""
    rng = np.random.default_rng(0)
    factor = np.linalg.qr(residuals, mode="r") / np.sqrt(len(residuals) - 1)
    noise = rng.standard_normal((_DRAWS, len(factor))) @ factor
    strength = np.sqrt(max((z**2).mean() - 1, 0))
    # The draws are cut as the z-scores were, or strong real columns would look bunched below the cut.
    drawn = np.abs(strength + noise)
    drawn = np.where(drawn < _BY_CHANCE, drawn, 2 * _BY_CHANCE - drawn)
    return float((drawn.std(1) <= z.std()).mean())
