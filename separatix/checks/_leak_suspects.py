"""What the searches for a leak share."""

from dataclasses import dataclass

import numpy as np

from separatix._arrays import count_steps, dense, ratio, select_columns
from separatix._cohort.hazards import Copies, NearCopies
from separatix._cohort.standards import EXCESS, LEVEL, MAX_CELLS, MAX_OUTPUTS, MIN_CASES
from separatix._targets import Target
from separatix.checks._view import DataView

PROMISING = 0.5  # left unexplained at a first look, which is noisy
STRONG = 0.2  # left unexplained by a column that all but settles the target
FLATTERING = 0.03  # of the target, explained by a row's own part in a column; less moves no verdict
SETTLED = 0.001  # left unexplained by a formula, which rounding alone accounts for
SHORTLIST = 8  # columns that are examined on all rows, which bounds the time
MAX_SUSPECTS = 3  # where more columns settle the target, the problem may be easy


@dataclass(frozen=True)
class Leak:
    name: str
    columns: tuple[str, ...]
    explained: float
    how: str
    honest: bool = False  # not reported, but it counts towards an easy problem


def least_evidence(view: DataView) -> float:
    """Return how many tosses of a coin must agree, for chance to be ruled out in every column."""
    return float(np.log2(len(view.columns) / LEVEL))


def outputs_of(target: Target, rows: np.ndarray) -> np.ndarray:
    """Return the first few quantities, or indicators of classes or labels, (outputs, rows)."""
    if target.n_classes > 1:
        codes = np.arange(target.n_classes == 2, min(target.n_classes, MAX_OUTPUTS))
        return (target.values[rows] == codes[:, None]).astype(float)
    return target.values[rows, :MAX_OUTPUTS].T.astype(float)


def all_rows(view: DataView) -> np.ndarray:
    """Return the caller's rows, copies included, since a mean is exact only on all. Past a limit, none."""
    cohort = view.cohort
    if not cohort.is_sampled:
        return cohort.members
    return np.flatnonzero(cohort.inputs.usable) if cohort.inputs.n_usable <= MAX_CELLS else np.arange(0)


def numbers_in(view: DataView, column: int, rows: np.ndarray) -> np.ndarray:
    """Return a column on `all_rows`, with NaN where it holds no number."""
    cohort = view.cohort
    if not cohort.is_sampled:
        return dense(select_columns(cohort.cleaned, [column]))[cohort.owners, 0]
    x, missing = cohort.given(cohort.columns.sources([column])[0], rows)
    return np.where(missing, np.nan, x.astype(float)) if x.dtype.kind == "f" else np.full(len(rows), np.nan)


def units_of(view: DataView) -> np.ndarray | None:
    """Return what rows belong together. A subject's traits repeat its label without being a leak."""
    cohort = view.cohort
    if view.subjects and cohort.inputs.groups is None:
        return max(view.subjects.values(), key=np.max)
    are_related = cohort.unit == "group" or cohort.found(Copies) or cohort.found(NearCopies)
    return cohort.units if are_related else None


def with_telling_ties(view: DataView) -> np.ndarray:
    """Return the few measured columns in which equal values share a class most often, beyond neighbours."""
    target = view.cohort.target
    if target.n_classes < 2:
        return view.columns[:0]
    order = np.argsort(view.screen, axis=1)
    tied = np.diff(np.take_along_axis(view.screen, order, 1), axis=1) == 0
    agree = np.diff(target.values[view.screen_rows][order], axis=1) == 0
    n_steps = (~tied).sum(1)
    excess = (agree & tied).sum(1) - tied.sum(1) * ratio((agree & ~tied).sum(1), n_steps)
    excess[(n_steps <= 2) | np.isin(view.columns, list(view.categories))] = 0
    best = np.argsort(-excess, kind="stable")[:SHORTLIST]
    return view.columns[np.sort(best[excess[best] > 2])]


def logarithms(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(values > 0, values, np.nan))


def are_bands(x: np.ndarray, y: np.ndarray, evidence: float) -> bool:
    """Say whether the levels were cut from y: their ranges touch, unlike clusters', but never overlap."""
    known = ~np.isnan(x)
    n_levels = count_steps(x[known]) + 1
    if not 1 < n_levels <= known.sum() // MIN_CASES:
        return False
    order = np.argsort(y[known])
    steps = np.diff(y[known][order])
    cuts = np.flatnonzero(np.diff(x[known][order]))
    if len(cuts) >= n_levels or not steps[cuts].all():
        return False
    n_values = np.add.reduceat(np.r_[1, steps > 0], np.r_[0, cuts + 1])
    touch = steps[cuts].min() < EXCESS * steps[steps > 0].mean()
    return bool(touch and n_values.sum() - n_values.max() >= evidence)
