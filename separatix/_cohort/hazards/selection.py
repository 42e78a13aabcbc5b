"""Columns that were picked by the target before the rows came here."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaln, chdtrc, ndtri
from scipy.stats import foldnorm

from separatix._arrays import Matrix, dense, ratio, select_columns, spread_rows, standardise
from separatix._cohort.cohort import Cohort, Doubt, Hazard, Policy
from separatix._cohort.hazards.harm import MIN_HARM
from separatix._cohort.hazards.indicators import whole_encodings
from separatix._cohort.standards import LEVEL, MAX_CELLS, MAX_OUTPUTS, MIN_CASES, SAMPLE
from separatix._cohort.upstream import SupervisedStep
from separatix._messages import either
from separatix._targets import Target

_BY_CHANCE = 5.5  # the largest z among millions of columns of noise
_LEVEL = 0.01  # laxer than that of other tests, since few tables get this far


@dataclass(frozen=True)
class Selection(Hazard):
    """A supervised ``step`` made them, or their z-scores are bunched above a cut as honest ones are not.

    Nothing can undo it. No signal may be claimed, unless some probe's skill is beyond its ``reach``.
    """

    n_columns: int = 0
    reach: float = 0.0
    step: str | None = None

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        if len(cohort.rows) // 2 < MIN_CASES:
            return cohort
        basis = _basis(cohort.target)
        given = _given_columns(cohort)
        shares = _shares_explained(cohort.scaled, basis)[given]
        z = _z_scores(shares, *basis.shape)
        if cohort.inputs.upstream:
            return _behind_steps(cohort, shares, z, basis.shape[1])
        is_weak = z < _BY_CHANCE
        if 2 * is_weak.sum() < len(z) or not _are_bunched(cohort.scaled, given[is_weak], z[is_weak], basis):
            return cohort
        # Equally many rows of one class give a level the same z-score, and no selector keeps every level.
        is_picked = is_weak & ~np.isin(given, whole_encodings(cohort.scaled))
        if not _are_bunched(cohort.scaled, given[is_picked], z[is_picked], basis):
            return cohort
        return cohort.noting(cls(int(is_weak.sum()), np.inf if is_weak.all() else 0.0))

    def describe(self, cohort: Cohort) -> str:
        if self.step:
            return (
                f"{self.step} was fitted to the target of these very rows, which makes noise score like "
                "signal. Pass it as preprocessor=, which is fitted inside each fold."
            )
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
    if target.n_classes > 1:
        outputs = target.matrix(float)[:, 1:]
        centred = outputs - outputs.mean(0)
    else:
        centred = standardise(target.main_outputs(MAX_OUTPUTS))
    sizes, axes = np.linalg.eigh(centred.T @ centred)
    squares = np.maximum(sizes, np.finfo(float).eps)
    return centred @ (axes / np.sqrt(squares))


def _given_columns(cohort: Cohort) -> np.ndarray:
    """Return the positions of the scaled columns but the flags of missing cells, which nobody selected."""
    scaling = cohort.scaling
    flags = len(scaling.centred) + np.arange(len(scaling.flagged) + len(scaling.codes))
    return np.delete(np.arange(cohort.scaled.shape[1]), flags)


def _shares_explained(columns: Matrix, basis: np.ndarray) -> np.ndarray:
    """Return the share of each column's variance that goes with the target."""
    n_rows = len(basis)
    terms = np.column_stack([np.full(n_rows, n_rows ** -(1 / 2)), basis]).astype(columns.dtype)
    parts = (columns.T @ terms).astype(float) ** 2
    if isinstance(columns, np.ndarray):
        squares = np.einsum("ij,ij->j", columns, columns)
    else:
        squares = columns.power(2).sum(0)
    return ratio(parts[:, 1:].sum(1), squares - parts[:, 0]).clip(0, 1 - 1 / n_rows)


def _z_scores(shares: np.ndarray, n_rows: int, n_outputs: int) -> np.ndarray:
    """Return the normal deviation that is as unlikely as each share."""
    statistic = -(n_rows - 2 - n_outputs / 2) * np.log1p(-shares)
    return -ndtri(chdtrc(n_outputs, statistic) / 2)


def _behind_steps(cohort: Cohort, shares: np.ndarray, z: np.ndarray, n_outputs: int) -> Cohort:
    """Bound what the supervised steps could have made of noise, and see whether some column is beyond it."""
    steps = cohort.inputs.upstream
    n_rows = cohort.inputs.n_usable
    freedom = sum(map(_freedom, steps))
    # The largest correlation by chance, which is at least the skill that it gives by any metric.
    reach = float((np.sqrt(freedom) + np.sqrt(n_outputs - 1) - ndtri(LEVEL)) / np.sqrt(n_rows))
    is_real = np.sqrt(shares) > reach
    flattery = freedom / n_rows
    if not any(step.is_mixed for step in steps):
        is_real |= z >= _BY_CHANCE
        flattery = min(flattery, shares[~is_real].sum())
    if is_real.any() and flattery < MIN_HARM:
        return cohort
    return cohort.noting(Selection(len(z), 0.0 if is_real.any() else reach, steps[0].name))


def _freedom(step: SupervisedStep) -> float:
    """Return how many coefficients it is worth. A choice among many sets costs twice their logarithm."""
    if step.n_picked is None:
        return step.n_given
    log_sets = -betaln(step.n_picked + 1, step.n_given - step.n_picked + 1) - np.log(step.n_given + 1)
    return min(step.n_given, 2 * log_sets)


def _are_bunched(X: Matrix, columns: np.ndarray, z: np.ndarray, basis: np.ndarray) -> bool:
    """Say whether these columns go with the target, and all too equally for real ones."""
    if len(z) <= 2 or chdtrc(len(z), (z**2).sum()) > LEVEL or z.std() > foldnorm.std(_strength(z)):
        return False
    some = spread_rows(len(z), max(1, min(SAMPLE, MAX_CELLS // len(basis))))
    values = dense(select_columns(X, columns[some]))
    # A rare word can have only a few z-scores. Unless a cut has left none of the low ones, it is no evidence.
    is_judged = (np.count_nonzero(values, axis=0) >= MIN_CASES) | (z.min() > 1)
    if is_judged.sum() <= 2:
        return False
    values = standardise(values[:, is_judged])
    residuals = values - basis @ (basis.T @ values)
    signs = np.sign(basis[:, 0] @ values)
    return _chance_of_bunching(z[some][is_judged], standardise(residuals * signs)) <= _LEVEL


def _strength(z: np.ndarray) -> float:
    """Return the one true effect that would give these z-scores."""
    return float(np.sqrt(max((z**2).mean() - 1, 0)))


def _chance_of_bunching(z: np.ndarray, residuals: np.ndarray) -> float:
    """Return how often equally strong real columns, correlated as these are, spread so little."""
    rng = np.random.default_rng(0)
    factor = np.linalg.qr(residuals, mode="r") / np.sqrt(len(residuals) - 1)
    noise = rng.standard_normal((round(MIN_CASES / _LEVEL), len(factor))) @ factor
    # The draws are cut as the z-scores were, or strong real columns would look bunched below the cut.
    drawn = np.abs(_strength(z) + noise)
    drawn = _BY_CHANCE - np.abs(drawn - _BY_CHANCE)
    return float((drawn.std(1) <= z.std()).mean())
