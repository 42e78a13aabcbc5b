"""Make the cohort that models are judged on, and the batches that a delivered model learns from."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from numbers import Integral

import numpy as np

from separatix._cohort.cohort import Cohort, Policy, renumbered
from separatix._cohort.folds import CV, given_splits
from separatix._cohort.hazards import HAZARDS
from separatix._cohort.hazards.copies import find_copies, hash_rows, merge_copies
from separatix._cohort.inputs import Inputs
from separatix._cohort.preparation import Preparation, Steps, TrainingRows, fit_reader, read_columns
from separatix._cohort.sampling import deal_batches, sample_rows
from separatix._cohort.scaling import fit_scaling
from separatix.data.tables._containers import take_rows

ORDERS = ("shuffled", "time")  # the names that cv takes


def build_cohort(
    inputs: Inputs,
    *,
    cv: CV,
    max_rows: int,
    seed: int,
    n_folds: int = 5,
    repeat_rows: int = 0,
    spares_folds: bool = False,
    keep: Collection[str] = (),
) -> Cohort:
    """Sample, defuse the hazards and plan the folds, repeating them until about ``repeat_rows`` are tested.

    ``keep`` names the hazards that must leave the data in place. With ``cv="prefit"`` there is one split,
    which tests every row.
    """
    cohort = _sampled(inputs, max_rows, seed)
    order = cv if isinstance(cv, str) and cv in ORDERS else None
    if isinstance(cv, Integral):
        n_folds = int(cv)
        repeat_rows = 0
        spares_folds = False
    elif cv is not None and order is None:
        cohort = _with_own_splits(cohort, cv)
    policy = Policy(n_folds, keep, order, repeat_rows, seed, spares_folds)
    for hazard in HAZARDS:
        cohort = hazard.defuse(cohort, policy)
    return cohort


def _sampled(inputs: Inputs, max_rows: int, seed: int) -> Cohort:
    rows, weights = sample_rows(inputs, max_rows, seed)
    target = inputs.target.take(rows)
    target.check_varies()
    columns, matrix = read_columns(inputs.X if len(rows) == len(inputs.target) else take_rows(inputs.X, rows))
    each = np.arange(len(rows))
    cohort = Cohort(inputs, rows, matrix, columns, target, weights, each, rows, each, rows)
    if inputs.groups is None:
        return cohort
    hidden = () if inputs.group_source is None else (inputs.group_source,)
    return replace(cohort, units=renumbered(inputs.groups[rows]), unit="group", hidden=hidden)


def _with_own_splits(cohort: Cohort, cv: CV) -> Cohort:
    if isinstance(cv, str):
        everyone = np.arange(len(cohort.rows))
        return replace(cohort, splits=((everyone[:0], everyone),), plan="prefit")
    return replace(cohort, splits=given_splits(cv, cohort.inputs, cohort.rows), plan="given")


def with_resubstitution(cohort: Cohort) -> Cohort:
    """Let ungrouped rows that no plan can split be scored on themselves. That never supports a verdict."""
    if cohort.has_own_splits or cohort.is_grouped or cohort.plan == "forward":
        return cohort
    sizes = np.bincount(cohort.target.class_codes())
    can_be_split = (sizes >= 2).sum() >= min(2, cohort.target.n_classes) and len(cohort.rows) >= 4
    if cohort.splits and can_be_split:
        return cohort
    everyone = np.arange(len(cohort.rows))
    return replace(cohort, splits=((everyone, everyone),), plan="resubstitution", repeats=1)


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
        X = take_rows(inputs.X, rows)
        reader, given = fit_reader(steps, X, target, weights, inputs.metadata(rows, weights))
    else:
        reader = cohort.preparation.reader
        numbers = cohort.matrix if np.array_equal(rows, cohort.rows) else reader(take_rows(inputs.X, rows))
        given = TrainingRows(numbers, target, weights)
    first = _canonical(given)
    scaling = fit_scaling(first.X, target=first.target) if cohort is None else cohort.scaling
    preparation = Preparation(reader, scaling)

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
