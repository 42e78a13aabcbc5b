"""Make the cohort that models are judged on, and the batches that a delivered model learns from."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from separatix._arrays import Matrix
from separatix._cohort.cohort import Cohort, Policy, renumbered
from separatix._cohort.folds import CV, contiguous_splits, given_splits, shuffled_splits
from separatix._cohort.hazards import HAZARDS
from separatix._cohort.hazards.copies import find_copies, hash_rows, merge_copies
from separatix._cohort.inputs import Inputs
from separatix._cohort.preparation import Preparation, Steps, fit_reader, read_columns
from separatix._cohort.sampling import deal_batches, sample_rows
from separatix._cohort.scaling import fit_scaling
from separatix._targets import Target
from separatix.data.tables._containers import take_rows

_MAX_REPEATS = 4


def build_cohort(
    inputs: Inputs,
    *,
    cv: CV,
    max_rows: int,
    seed: int,
    n_folds: int = 5,
    repeat_rows: int = 0,
    keep: Collection[str] = (),
) -> Cohort:
    """Sample, defuse the hazards and plan the folds, repeating them until about ``repeat_rows`` are tested.

    ``keep`` names the hazards that must leave the data in place. With ``cv="prefit"`` there is one split,
    which tests every row.
    """
    cohort = _sampled(inputs, max_rows, seed)
    if isinstance(cv, Integral):
        n_folds = int(cv)
        repeat_rows = 0
    elif cv is not None:
        cohort = _with_own_splits(cohort, cv)
    for hazard in HAZARDS:
        cohort = hazard.defuse(cohort, Policy(n_folds, keep))
    return cohort if cohort.has_own_splits else _with_folds(cohort, n_folds, repeat_rows, seed)


def _sampled(inputs: Inputs, max_rows: int, seed: int) -> Cohort:
    rows, weights = sample_rows(inputs, max_rows, seed)
    target = inputs.target.take(rows)
    target.check_varies()
    columns, matrix = read_columns(inputs.X if len(rows) == len(inputs.target) else take_rows(inputs.X, rows))
    each = np.arange(len(rows))
    cohort = Cohort(inputs, rows, matrix, columns, target, weights, each, rows, each, rows)
    if inputs.groups is None:
        return cohort
    return replace(cohort, units=renumbered(inputs.groups[rows]), unit="group")


def _with_own_splits(cohort: Cohort, cv: CV) -> Cohort:
    if isinstance(cv, str):
        everyone = np.arange(len(cohort.rows))
        return replace(cohort, splits=((everyone[:0], everyone),), plan="prefit")
    return replace(cohort, splits=given_splits(cv, cohort.inputs, cohort.rows), plan="given")


def _with_folds(cohort: Cohort, n_folds: int, repeat_rows: int, seed: int) -> Cohort:
    n_rows = len(cohort.rows)
    n_units = int(cohort.units.max()) + 1
    if n_units < 2:
        return cohort
    if cohort.places is not None:
        return replace(
            cohort, splits=contiguous_splits(cohort.places, min(n_folds, n_rows)), plan="contiguous"
        )
    repeats = 1 if n_units <= n_folds else int(np.clip(repeat_rows // n_rows, 1, _MAX_REPEATS))
    splits = shuffled_splits(cohort.target, cohort.units, min(n_folds, n_units), repeats, seed)
    return replace(
        cohort, splits=splits, plan="grouped" if cohort.is_grouped else "shuffled", repeats=repeats
    )


def with_resubstitution(cohort: Cohort) -> Cohort:
    """Let ungrouped rows that no plan can split be scored on themselves. That never supports a verdict."""
    if cohort.has_own_splits or cohort.is_grouped:
        return cohort
    sizes = np.bincount(cohort.target.class_codes())
    can_be_split = (sizes >= 2).sum() >= min(2, cohort.target.n_classes) and len(cohort.rows) >= 4
    if cohort.splits and can_be_split:
        return cohort
    everyone = np.arange(len(cohort.rows))
    return replace(cohort, splits=((everyone, everyone),), plan="resubstitution", repeats=1)


@dataclass(frozen=True)
class TrainingRows:
    """Some of the caller's rows as a probe learns from them."""

    X: Matrix
    target: Target
    weights: np.ndarray


def training_batches(
    inputs: Inputs, steps: Steps, size: int, seed: int, cohort: Cohort | None = None
) -> tuple[Preparation, Iterator[TrainingRows]]:
    """Return the way to scaled columns, and every usable row through it, ``size`` at a time.

    The way is the ``cohort``'s if there is one, and is otherwise learnt from the first batch.
    """
    batches = deal_batches(inputs, size, seed)
    rows, weights = next(batches)
    target = inputs.target.take(rows)
    target.check_varies()
    if cohort is None:
        reader, numbers = fit_reader(steps, take_rows(inputs.X, rows), target, inputs.metadata(rows, weights))
    else:
        reader = cohort.preparation.reader
        numbers = cohort.matrix if np.array_equal(rows, cohort.rows) else reader(take_rows(inputs.X, rows))
    first = _canonical(TrainingRows(numbers, target, weights))
    preparation = Preparation(reader, fit_scaling(first.X) if cohort is None else cohort.scaling)

    def prepared() -> Iterator[TrainingRows]:
        yield replace(first, X=preparation.scaling.transform(first.X))
        for rows, weights in batches:
            yield TrainingRows(preparation(take_rows(inputs.X, rows)), inputs.target.take(rows), weights)

    return preparation, prepared()


def _canonical(given: TrainingRows) -> TrainingRows:
    """Merge copies into weights and fix the order, so that weights and copies are the same arithmetic."""
    rows = np.arange(len(given.target))
    weights = given.weights
    source = find_copies(given.X, given.target.values)
    if source is not None:
        rows, owners = merge_copies(source, given.target.values)
        weights = np.bincount(owners, weights)
    order = np.argsort(hash_rows(given.X)[rows], kind="stable")
    return TrainingRows(given.X[rows[order]], given.target.take(rows[order]), weights[order])
