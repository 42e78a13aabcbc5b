"""Columns that were picked by the target before the rows came here."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtri

from separatix._arrays import dense, spread_rows, standardise
from separatix._cohort.cohort import Cohort, Doubt, Hazard, Policy
from separatix._cohort.standards import MAX_CELLS, MIN_CASES
from separatix._messages import either
from separatix._targets import Target

_MIN_COLUMNS = 4  # fewer have no spread to judge
_BY_CHANCE = 5.5  # the largest z among millions of columns of noise
_LOWEST_CUT = 1.0  # a laxer selection flatters little
_LEVEL = 0.01  # laxer than that of other tests, since few tables get this far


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
        if n_columns < _MIN_COLUMNS or n_rows // 2 < MIN_CASES or n_rows * n_columns > MAX_CELLS:
            return cohort
        if target.n_classes == 1 and target.matrix(float).shape[1] > 1:
            return cohort
        basis = _basis(target)
        first = standardise(dense(cohort.matrix[:, spread_rows(n_columns, _MIN_COLUMNS)]))
        look = _z_scores(first, basis)
        if look.min() < _LOWEST_CUT or look.min() > _BY_CHANCE:
            return cohort
        columns = standardise(dense(cohort.matrix))
        z = _z_scores(columns, basis)
        weak = z < _BY_CHANCE
        if z.min() < _LOWEST_CUT or weak.sum() < max(_MIN_COLUMNS, n_columns / 2):
            return cohort
        left = columns[:, weak] - basis @ (basis.T @ columns[:, weak])
        signs = np.sign(basis[:, 0] @ columns[:, weak])
        if _chance_of_bunching(z[weak], standardise(left * signs)) > _LEVEL:
            return cohort
        return cohort.noting(cls(int(weak.sum()), bool(weak.all())))

    def describe(self, cohort: Cohort) -> str:
        remedy = either(" A selector is safe as preprocessor=.")
        return (
            f"{self.n_columns:,} columns look as if they were selected by the target on these very rows: "
            f"each just passes the same bar. That makes noise score like signal.{remedy}"
        )

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {"preprocessing": {"n_preselected_columns": self.n_columns}}

    def doubts(self, cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
        yield "low", "Columns that were selected on these rows flatter every score."


def _basis(target: Target) -> np.ndarray:
    """Return orthonormal columns that span the centred target."""
    outputs = target.matrix(float)[:, target.n_classes > 1 :]
    centred = outputs - outputs.mean(0) if target.n_classes > 1 else standardise(outputs)
    sizes, axes = np.linalg.eigh(centred.T @ centred)
    return centred @ (axes / np.sqrt(np.maximum(sizes, np.finfo(float).eps)))


def _z_scores(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return the normal deviation that is as unlikely as each column's link with the target."""
    n_rows, freedom = basis.shape
    explained = ((basis.T @ columns) ** 2).sum(0) / (n_rows - 1)
    statistic = -(n_rows - 2 - freedom / 2) * np.log1p(-explained.clip(max=1 - 1 / n_rows))
    return -ndtri(chdtrc(freedom, statistic) / 2)


def _chance_of_bunching(z: np.ndarray, residuals: np.ndarray) -> float:
    """Return how often equally strong real columns, correlated as these are, spread so little."""
    rng = np.random.default_rng(0)
    factor = np.linalg.qr(residuals, mode="r") / np.sqrt(len(residuals) - 1)
    noise = rng.standard_normal((round(MIN_CASES / _LEVEL), len(factor))) @ factor
    strength = np.sqrt(max((z**2).mean() - 1, 0))
    # The draws are cut as the z-scores were, or strong real columns would look bunched below the cut.
    drawn = np.abs(strength + noise)
    drawn = _BY_CHANCE - np.abs(drawn - _BY_CHANCE)
    return float((drawn.std(1) <= z.std()).mean())
