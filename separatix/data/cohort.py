"""The rows that every model is judged on, their folds, and what was done to make that fair."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from separatix.data.columns import Columns, read_columns
from separatix.data.folds import Splits, contiguous_splits, given_splits, restrict_splits, shuffled_splits
from separatix.data.hazards.copies import find_copies, merge_copies
from separatix.data.hazards.counters import find_counters
from separatix.data.hazards.drift import drift_block
from separatix.data.inputs import Inputs, check_target_varies
from separatix.data.matrices import Matrix
from separatix.data.sampling import sample_rows
from separatix.data.tables import take_rows
from separatix.data.targets import Target

MIN_CLASS_ROWS = 5


@dataclass(frozen=True)
class Hazards:
    """What was found in the sampled rows."""

    counters: tuple[int, ...] = ()  # columns left out
    n_copies: int = 0  # rows that repeat an earlier one
    drift_block: int | None = None  # consecutive rows resampled as one
    stray_classes: tuple = ()
    n_stray_rows: int = 0


@dataclass(frozen=True)
class Cohort:
    """The rows under comparison. Copies are one row here, with their weights added up.

    ``rows`` gives each row's position in the caller's data, and ``matrix`` its columns as numbers.
    ``members`` lists the caller's rows, copies included, and ``owners`` the cohort row of each.
    """

    inputs: Inputs
    rows: np.ndarray
    matrix: Matrix
    columns: Columns
    target: Target
    weights: np.ndarray
    units: np.ndarray
    members: np.ndarray
    owners: np.ndarray
    n_sampled: int
    hazards: Hazards = Hazards()
    splits: Splits = ()
    plan: str = "none"  # "shuffled", "grouped", "contiguous", "given" or "resubstitution"
    repeats: int = 1

    def raw(self, positions: Any = slice(None)) -> Any:
        """Return these cohort rows of X as the caller gave them."""
        return take_rows(self.inputs.X, self.rows[positions])

    def with_copies(self, positions: np.ndarray) -> np.ndarray:
        """Return the caller's rows that these cohort rows stand for."""
        if len(self.members) == len(self.rows):
            return self.rows[positions]
        return self.members[np.isin(self.owners, positions)]


def build_cohort(
    inputs: Inputs, *, cv: Any, max_rows: int, n_folds: int, repeat_rows: int, seed: int
) -> Cohort:
    """Sample, defuse the hazards and plan the folds, repeating them until about ``repeat_rows`` are tested."""
    given = cv is not None and not isinstance(cv, Integral)
    if isinstance(cv, Integral):
        n_folds, repeat_rows = int(cv), 0
    cohort = _sampled(inputs, max_rows, seed)
    cohort = _without_counters(cohort)
    if inputs.groups is None:
        cohort = _with_copies_joined(cohort, merge=not given)
    cohort = _without_stray_classes(cohort, min(n_folds, MIN_CLASS_ROWS))
    if inputs.groups is None:
        cohort = _with_drift_blocks(cohort)
    if given:
        return replace(cohort, splits=given_splits(cv, inputs, cohort.rows), plan="given")
    return _with_folds(cohort, n_folds, repeat_rows, seed)


def _sampled(inputs: Inputs, max_rows: int, seed: int) -> Cohort:
    rows, weights = sample_rows(inputs, max_rows, seed)
    target = inputs.target.take(rows)
    check_target_varies(target)
    X = inputs.X if len(rows) == len(inputs.target) else take_rows(inputs.X, rows)
    # Only the caller's own estimator can read a plain list of documents.
    columns, matrix = read_columns(X if len(X.shape) == 2 else np.asarray(X, dtype=object)[:, None])
    each = np.arange(len(rows))
    units = each if inputs.groups is None else _codes(inputs.groups[rows])
    return Cohort(inputs, rows, matrix, columns, target, weights, units, rows, each, len(rows))


def _codes(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _take(cohort: Cohort, keep: np.ndarray) -> Cohort:
    kept = np.isin(cohort.owners, keep)
    return replace(
        cohort,
        rows=cohort.rows[keep],
        matrix=cohort.matrix[keep],
        target=cohort.target.take(keep),
        weights=cohort.weights[keep],
        units=_codes(cohort.units[keep]),
        members=cohort.members[kept],
        owners=np.searchsorted(keep, cohort.owners[kept]),
    )


def _without_counters(cohort: Cohort) -> Cohort:
    counters = find_counters(cohort.matrix, cohort.target, len(cohort.rows) / len(cohort.inputs.target))
    return replace(cohort, hazards=Hazards(counters=tuple(counters.tolist())))


def _with_copies_joined(cohort: Cohort, merge: bool) -> Cohort:
    source = find_copies(cohort.matrix, cohort.target.values)
    if source is None:
        return cohort
    n_copies = int((source != np.arange(len(source))).sum())
    cohort = replace(cohort, units=_codes(source), hazards=replace(cohort.hazards, n_copies=n_copies))
    if not merge:
        return cohort
    keep, owners = merge_copies(source, cohort.target.values)
    weights = np.bincount(owners, cohort.weights)
    return replace(_take(replace(cohort, owners=keep[owners]), keep), weights=weights)


def _without_stray_classes(cohort: Cohort, min_rows: int) -> Cohort:
    """Set aside classes too small to be in every fold, or confined to one group."""
    if cohort.target.kind != "singlelabel":
        return cohort
    codes, classes = cohort.target.values, cohort.target.names
    n_units = np.bincount(
        np.unique(cohort.units * len(classes) + codes) % len(classes), minlength=len(classes)
    )
    usable = (np.bincount(codes, minlength=len(classes)) >= min_rows) & (n_units >= 2)
    if usable.all() or usable.sum() < 2:
        return cohort
    stray = ~usable[codes]
    hazards = replace(
        cohort.hazards, stray_classes=tuple(classes[~usable].tolist()), n_stray_rows=int(stray.sum())
    )
    cohort = _take(cohort, np.flatnonzero(~stray))
    return replace(
        cohort, target=Target("singlelabel", _codes(cohort.target.values), classes[usable]), hazards=hazards
    )


def _with_drift_blocks(cohort: Cohort) -> Cohort:
    encoder = cohort.columns.encoder
    block = drift_block(cohort.matrix, cohort.target, () if encoder is None else list(encoder.date_features_))
    if block is None:
        return cohort
    first = np.unique(cohort.units, return_index=True)[1][cohort.units]
    units = _codes(first * (len(first) // block) // len(first))
    return replace(cohort, units=units, hazards=replace(cohort.hazards, drift_block=block))


def _with_folds(cohort: Cohort, n_folds: int, repeat_rows: int, seed: int) -> Cohort:
    n_rows, n_units = len(cohort.rows), int(cohort.units.max()) + 1
    if n_units < 2:
        return cohort
    if cohort.hazards.drift_block:
        return replace(cohort, splits=contiguous_splits(n_rows, min(n_folds, n_rows)), plan="contiguous")
    repeats = 1 if n_units <= n_folds else int(np.clip(repeat_rows // n_rows, 1, 4))
    splits = shuffled_splits(cohort.target, cohort.units, min(n_folds, n_units), repeats, seed)
    plan = "shuffled" if cohort.inputs.groups is None else "grouped"
    return replace(cohort, splits=splits, plan=plan, repeats=repeats)


def shrink_cohort(cohort: Cohort, share: float, seed: int) -> Cohort:
    """Return about this share of the rows, rare classes kept, in the same folds."""
    everyone = np.ones(len(cohort.rows), dtype=bool)
    inputs = Inputs(None, cohort.target, cohort.weights, None, everyone, 0, None)
    keep, weights = sample_rows(inputs, max(2, int(share * len(everyone))), seed)
    position = np.full(len(everyone), -1)
    position[keep] = np.arange(len(keep))
    return replace(_take(cohort, keep), weights=weights, splits=restrict_splits(cohort.splits, position))


def with_resubstitution(cohort: Cohort) -> Cohort:
    """Let ungrouped rows that no plan can split be scored on themselves. That never supports a verdict."""
    per_class = (
        np.bincount(cohort.target.values)
        if cohort.target.kind == "singlelabel"
        else np.full(2, len(cohort.rows) // 2)
    )
    if (
        cohort.plan == "given"
        or cohort.inputs.groups is not None
        or (cohort.splits and (per_class >= 2).sum() >= 2)
    ):
        return cohort
    everyone = np.arange(len(cohort.rows))
    return replace(cohort, splits=((everyone, everyone),), plan="resubstitution", repeats=1)
