"""The rows that every model is judged on, their folds, and what was done to make that fair."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from separatix.data.columns import Columns, as_one_column, read_columns
from separatix.data.folds import (
    Splits,
    contiguous_splits,
    given_splits,
    restrict_splits,
    shuffled_splits,
    split_roles,
)
from separatix.data.hazards.copies import find_copies, merge_copies
from separatix.data.hazards.counters import find_counters
from separatix.data.hazards.drift import find_drift
from separatix.data.hazards.found import Hazards
from separatix.data.hazards.near_copies import find_near_copies, find_synthetic, read_measures
from separatix.data.inputs import Inputs, check_target_varies
from separatix.data.matrices import Matrix
from separatix.data.sampling import sample_rows, subsample
from separatix.data.tables import take_rows
from separatix.data.targets import Target

MIN_CLASS_ROWS = 5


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

    def stands_for(self) -> np.ndarray:
        """Return the factor by which sampling raised each cohort row's weight."""
        return self.weights / np.bincount(self.owners, self.inputs.weights_of(self.members))

    def units_per_class(self) -> np.ndarray:
        """Return in how many units each class of a single-label target occurs."""
        n_classes = len(self.target.names)
        pairs = np.unique(self.units * n_classes + self.target.values)
        return np.bincount(pairs % n_classes, minlength=n_classes)


def build_cohort(
    inputs: Inputs,
    *,
    cv: Any,
    max_rows: int,
    seed: int,
    n_folds: int = 5,
    repeat_rows: int = 0,
    keep: Collection[str] = (),
) -> Cohort:
    """Sample, defuse the hazards and plan the folds, repeating them until about ``repeat_rows`` are tested.

    ``keep`` names the rows to leave in place, of "copies", "strays" and "synthetic". With ``cv="prefit"``
    there is one split, which tests every row.
    """
    if isinstance(cv, Integral):
        cv, n_folds, repeat_rows = None, int(cv), 0
    cohort = _sampled(inputs, max_rows, seed)
    if cv is not None:
        everyone = np.arange(len(cohort.rows))
        prefit = isinstance(cv, str) and cv == "prefit"
        splits = ((everyone[:0], everyone),) if prefit else given_splits(cv, inputs, cohort.rows)
        cohort = replace(cohort, splits=splits, plan="given")
    if inputs.groups is None:
        cohort = _with_copies_joined(cohort, merge="copies" not in keep)
        cohort = _with_near_copies_joined(cohort, drop_synthetic="synthetic" not in keep)
    cohort = _without_counters(cohort)
    if "strays" not in keep:
        cohort = _without_stray_classes(cohort, min(n_folds, MIN_CLASS_ROWS))
    cohort, places = _with_drift_blocks(cohort) if inputs.groups is None else (cohort, None)
    return cohort if cv is not None else _with_folds(cohort, places, n_folds, repeat_rows, seed)


def _sampled(inputs: Inputs, max_rows: int, seed: int) -> Cohort:
    rows, weights = sample_rows(inputs, max_rows, seed)
    target = inputs.target.take(rows)
    check_target_varies(target)
    X = inputs.X if len(rows) == len(inputs.target) else take_rows(inputs.X, rows)
    columns, matrix = read_columns(X if len(X.shape) == 2 else as_one_column(X))
    each = np.arange(len(rows))
    units = each if inputs.groups is None else _codes(inputs.groups[rows])
    return Cohort(inputs, rows, matrix, columns, target, weights, units, rows, each, len(rows))


def _codes(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _take(cohort: Cohort, keep: np.ndarray) -> Cohort:
    kept = np.isin(cohort.owners, keep)
    position = np.full(len(cohort.rows), -1)
    position[keep] = np.arange(len(keep))
    return replace(
        cohort,
        rows=cohort.rows[keep],
        matrix=cohort.matrix[keep],
        target=cohort.target.take(keep),
        weights=cohort.weights[keep],
        units=_codes(cohort.units[keep]),
        members=cohort.members[kept],
        owners=position[cohort.owners[kept]],
        splits=restrict_splits(cohort.splits, position),
    )


def _noting(cohort: Cohort, **found: Any) -> Cohort:
    return replace(cohort, hazards=replace(cohort.hazards, **found))


def _without_counters(cohort: Cohort) -> Cohort:
    share = cohort.n_sampled / len(cohort.inputs.target)
    groups = None if cohort.inputs.groups is None else cohort.units
    counters = find_counters(cohort.matrix, cohort.target, share, cohort.columns.name, groups)
    return _noting(cohort, counters=tuple(counters.tolist()))


def _with_copies_joined(cohort: Cohort, merge: bool) -> Cohort:
    source = find_copies(cohort.matrix, cohort.target.values)
    if source is None:
        return cohort
    n_copies = int((source != np.arange(len(source))).sum())
    cohort = _noting(replace(cohort, units=_codes(source)), n_copies=n_copies)
    if not merge:
        return cohort
    # Copies that the caller's splits part must stay two rows.
    roles = split_roles(cohort.splits, len(source))
    keep, owners = merge_copies(source * len(source) + roles, cohort.target.values)
    weights = np.bincount(owners, cohort.weights)
    return replace(_take(replace(cohort, owners=keep[owners]), keep), weights=weights)


def _with_near_copies_joined(cohort: Cohort, drop_synthetic: bool) -> Cohort:
    if (measures := read_measures(cohort.matrix)) is None:
        return cohort
    if drop_synthetic and len(synthetic := find_synthetic(measures, cohort.target)):
        real = np.delete(np.arange(len(cohort.rows)), synthetic)
        return _noting(_take(cohort, real), n_synthetic=len(synthetic))
    if (codes := find_near_copies(measures, cohort.target)) is None:
        return cohort
    units = _codes(codes[_first_rows(cohort.units)])
    n_near = int(cohort.units.max() - units.max())
    cohort = replace(cohort, units=units)
    return _noting(cohort, n_copies=cohort.hazards.n_copies + n_near, n_near_copies=n_near)


def _first_rows(units: np.ndarray) -> np.ndarray:
    """Return, for each row, the first row of its unit."""
    return np.unique(units, return_index=True)[1][units]


def _without_stray_classes(cohort: Cohort, min_rows: int) -> Cohort:
    """Set aside classes too small to be in every fold, or confined to one group."""
    if cohort.target.kind != "singlelabel":
        return cohort
    codes, classes = cohort.target.values, cohort.target.names
    usable = (np.bincount(codes, minlength=len(classes)) >= min_rows) & (cohort.units_per_class() >= 2)
    if usable.all() or usable.sum() < 2:
        return cohort
    stray = ~usable[codes]
    cohort = _noting(cohort, stray_classes=tuple(classes[~usable].tolist()), n_stray_rows=int(stray.sum()))
    cohort = _take(cohort, np.flatnonzero(~stray))
    return replace(cohort, target=Target("singlelabel", _codes(cohort.target.values), classes[usable]))


def _with_drift_blocks(cohort: Cohort) -> tuple[Cohort, np.ndarray | None]:
    """Also return each row's place in time, if the rows drift. Copies share the place of the first."""
    encoder = cohort.columns.encoder
    drift = find_drift(cohort.matrix, cohort.target, () if encoder is None else list(encoder.date_features_))
    # Given splits are held against the dates by the check of time overlap.
    if drift is None or (drift.date is not None and cohort.plan == "given"):
        return cohort, None
    places = np.argsort(drift.order)[_first_rows(cohort.units)]
    cohort = replace(cohort, units=_codes(places * (len(places) // drift.block) // len(places)))
    cohort = _noting(
        cohort, drift_block=drift.block, drift_date=drift.date, drift_outlasts_blocks=drift.outlasts_blocks
    )
    return cohort, places


def _with_folds(
    cohort: Cohort, places: np.ndarray | None, n_folds: int, repeat_rows: int, seed: int
) -> Cohort:
    n_rows, n_units = len(cohort.rows), int(cohort.units.max()) + 1
    if n_units < 2:
        return cohort
    if places is not None:
        return replace(cohort, splits=contiguous_splits(places, min(n_folds, n_rows)), plan="contiguous")
    repeats = 1 if n_units <= n_folds else int(np.clip(repeat_rows // n_rows, 1, 4))
    splits = shuffled_splits(cohort.target, cohort.units, min(n_folds, n_units), repeats, seed)
    plan = "shuffled" if cohort.inputs.groups is None else "grouped"
    return replace(cohort, splits=splits, plan=plan, repeats=repeats)


def shrink_cohort(cohort: Cohort, share: float, seed: int) -> Cohort:
    """Return about this share of the rows, rare classes kept, in the same folds."""
    keep, weights = subsample(cohort.target, cohort.weights, max(2, int(share * len(cohort.rows))), seed)
    return replace(_take(cohort, keep), weights=weights)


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
