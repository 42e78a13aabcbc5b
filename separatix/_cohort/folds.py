"""The fold plan that every model shares."""

from collections.abc import Iterable
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from separatix._arrays import distinct
from separatix._cohort.inputs import Inputs
from separatix._targets import Target

Splits = tuple[tuple[np.ndarray, np.ndarray], ...]
CV = Any  # None, a number of folds, a splitter, splits, "shuffled", "time" or "prefit"
MAX_SPLITS = 1000
FIRST_TRAINING_SHARE = 0.4  # a model of less of the past says little about the one that is delivered
_PANEL_PARTS = 3  # of the subjects, tested in turn; each part costs a fit for every period
_MANY_UNITS = 200  # in each fold, which even out by themselves


def shuffled_splits(target: Target, units: np.ndarray, n_folds: int, repeats: int, seed: int) -> Splits:
    """Deal whole units into folds that share out the rows and the classes evenly."""
    rng = np.random.default_rng(seed)
    strata = target.strata()
    deal = _deal_rows if units.max() + 1 == len(units) else _deal_units
    return sum((partition(deal(strata, units, n_folds, rng)) for _ in range(repeats)), ())


def forward_splits(places: np.ndarray, units: np.ndarray, n_folds: int, gap: int) -> Splits:
    """Test successive periods, each after training on the rows that came at least ``gap`` places before.

    Rows of one moment share a place, and so a period. No unit is on both sides of a split.
    """
    n_rows = len(places)
    ordered = np.sort(places)
    wanted = np.linspace(FIRST_TRAINING_SHARE * n_rows, n_rows, n_folds + 1)[:-1].astype(int)
    moments = distinct(ordered)
    if len(moments) < 2:
        return ()
    starts = np.unique(np.maximum(ordered[wanted], moments[1]))
    splits: list[tuple[np.ndarray, np.ndarray]] = []
    for start, stop in zip(starts, [*starts[1:], n_rows], strict=True):
        train = np.flatnonzero(places < max(start - gap, start / 2))
        test = np.flatnonzero((places >= start) & (places < stop))
        splits += _with_units_apart(train, test, units)
    return tuple((train, test) for train, test in splits if len(train) and len(test))


def _with_units_apart(train: np.ndarray, test: np.ndarray, units: np.ndarray) -> Splits:
    """In a panel every subject has a past, so the period is tested a part of the subjects at a time."""
    is_shared = np.isin(units[train], units[test])
    if is_shared.mean() <= 1 / _PANEL_PARTS:
        return ((train[~is_shared], test),)
    part = units % _PANEL_PARTS
    return tuple((train[part[train] != k], test[part[test] == k]) for k in range(_PANEL_PARTS))


def partition(fold: np.ndarray) -> Splits:
    """Return the splits that test each fold in turn."""
    return tuple((np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold))


def _deal_rows(strata: np.ndarray, units: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    # Strata go in order of first appearance, so that renaming classes changes no fold.
    _, first, codes = np.unique(strata, return_index=True, return_inverse=True)
    fold = np.empty(len(strata), dtype=np.intp)
    fold[np.argsort(first[codes] + rng.random(len(strata)))] = np.arange(len(strata)) % n_folds
    return fold


def _deal_units(strata: np.ndarray, units: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Give each unit, largest first, to the fold that has least of what it holds."""
    n_units = units.max() + 1
    n_strata = strata.max() + 1
    if n_units > _MANY_UNITS * n_folds:
        rarest = np.full(n_units, len(strata))
        np.minimum.at(rarest, units, np.bincount(strata)[strata])
        return _deal_rows(rarest, units, n_folds, rng)[units]
    counts = np.bincount(units * n_strata + strata, minlength=n_units * n_strata).reshape(n_units, n_strata)
    shares = counts / np.maximum(counts.sum(0), 1)
    held = np.zeros((n_folds, n_strata))
    fold = np.empty(n_units, dtype=np.intp)
    for unit in np.argsort(-shares.max(1) * rng.uniform(0.5, 1, n_units)):
        fold[unit] = np.argmin(held @ (shares[unit] + 1e-9))
        held[fold[unit]] += shares[unit]
    return fold[units]


def refuse_share(cv: CV) -> None:
    """Refuse a float, which `train_test_split` would take for the share of rows to test."""
    if isinstance(cv, Real) and not isinstance(cv, Integral):
        share = cv if 0 < float(cv) < 1 else 0.2
        raise ValueError(
            f"cv must be a whole number of folds, such as cv=5, not {cv}. To test on one share of the rows, "
            f"pass scikit-learn's cv=ShuffleSplit(1, test_size={share}, random_state=0)."
        )


def given_splits(cv: CV, inputs: Inputs, rows: np.ndarray) -> Splits:
    """Return the caller's splits of all rows, as positions among the cohort's ``rows``."""
    n_rows = len(inputs.target)
    position = np.full(n_rows, -1)
    position[rows] = np.arange(len(rows))
    y = inputs.target.decode(inputs.target.values)
    splitter = check_cv(cv if hasattr(cv, "split") else islice(cv, MAX_SPLITS + 1))
    # A splitter that ignores groups warns when given them, though the resamples still use them.
    routing = getattr(splitter, "get_metadata_routing", None)
    ignores = type(splitter).__module__.startswith("sklearn") and not (
        routing and routing().consumes("split", ["groups"])
    )
    arguments = (inputs.X, y, None if ignores else inputs.groups)
    if hasattr(splitter, "get_n_splits"):
        _check_count(splitter.get_n_splits(*arguments) or 0)
    try:
        splits = [
            restrict_splits([split], position) for split in islice(splitter.split(*arguments), MAX_SPLITS + 1)
        ]
    except (IndexError, TypeError) as error:
        raise ValueError(f"cv must give pairs of row positions below {n_rows:,}: {error}.") from error
    _check_count(len(splits))
    if not splits:
        raise ValueError("cv gave no splits. A generator can be used only once: pass a list or a splitter.")
    return sum(splits, ())


def _check_count(n_splits: int) -> None:
    if n_splits > MAX_SPLITS:
        raise ValueError(
            f"cv gives more than {MAX_SPLITS:,} splits, which is the limit. Use fewer, such as cv=10."
        )


def split_roles(splits: Splits, n_rows: int) -> np.ndarray:
    """Return a code shared by rows that are on the same side of every split."""
    roles = np.zeros(n_rows, dtype=np.uint64)
    salts = np.random.default_rng(0).integers(2**63, size=(len(splits), 2), dtype=np.uint64)
    for split, pair in zip(splits, salts, strict=True):
        for side, salt in zip(split, pair, strict=True):
            np.add.at(roles, side, salt)
    return np.unique(roles, return_inverse=True)[1]


def restrict_splits(splits: Iterable, position: np.ndarray) -> Splits:
    """Renumber the rows by ``position``, dropping those at -1 and any split left with an empty side."""
    filled = (split for split in splits if all(map(len, split)))
    sides = ((position[np.asarray(train)], position[np.asarray(test)]) for train, test in filled)
    kept = ((train[train >= 0], test[test >= 0]) for train, test in sides)
    return tuple((train, test) for train, test in kept if len(train) and len(test))
