"""Pick rows within a budget, keeping rare classes, rare labels and whole groups.

This is priority sampling (Duffield, Lund and Thorup): rare rows are drawn more often and weighted
down to match, so that scores and probabilities still describe the whole data.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from separatix._cohort.inputs import Inputs
from separatix._messages import either, named, setting
from separatix._targets import Target
from separatix.data.tables._containers import Features

_ROWS_PER_RARE_CLASS = 200  # which measure its recall to within 0.035
_MIN_WHOLE_GROUPS = 10  # fewer cannot be held out and resampled
_TOO_RARE_TO_DEAL = 10  # times as likely to be drawn, so a batch would hold under 20 of its class
WIDEST_FEATURE_MAP = 800  # float32 columns that a nonlinear probe may build
_FEWEST_ROWS = 200  # that a memory cap may leave to judge on
_MOST_BATCH_ROWS = 60_000  # in one step of the refit, which bounds its memory
_FEWEST_ROWS_PER_CLASS = 4  # with fewer, a fold hardly trains on the classes that it tests
_PREDICTION_BYTES = 8  # a score and a decision of 4 bytes each, or one float64


@dataclass(frozen=True)
class RowLimit:
    """The cohort's size, the parameter that set it, and whether the nonlinear probes' features fit."""

    max_rows: int
    limited_by: str
    allows_feature_maps: bool
    batch_rows: int  # how many rows the refit takes at once


def limit_rows(X: Features, budget_rows: int, max_samples: int | None, max_dense_mb: float) -> RowLimit:
    """Give up rows before probes, but keep enough rows to judge."""
    max_rows = budget_rows if max_samples is None else max_samples
    limited_by = "budget" if max_samples is None else "max_samples"
    max_bytes = max_dense_mb * 2**20
    fewest = min(_FEWEST_ROWS, X.shape[0], max_rows)
    row_bytes = 0 if sparse.issparse(X) or len(X.shape) == 1 else 8 * X.shape[1]
    if fewest * row_bytes > max_bytes:
        raise ValueError(
            f"{fewest} rows of {X.shape[1]:,} dense columns take {fewest * row_bytes / 2**20:.2g} MB, over "
            f"{setting('max_dense_mb', max_dense_mb)}. Raise {named('max_dense_mb')}, or "
            f"{either('pass a sparse matrix or fewer columns', '--drop some columns')}."
        )
    allows_feature_maps = fewest * 4 * WIDEST_FEATURE_MAP <= max_bytes
    fitting = max_bytes / max(row_bytes, 4 * WIDEST_FEATURE_MAP * allows_feature_maps, 1)
    if fitting < max_rows:
        max_rows = int(fitting)
        limited_by = "max_dense_mb"
    return RowLimit(max_rows, limited_by, allows_feature_maps, int(min(fitting, _MOST_BATCH_ROWS)))


def limit_predictions(limit: RowLimit, target: Target, n_models: int, max_dense_mb: float) -> RowLimit:
    """Give up rows until the table of predictions, rows by outputs by models, fits too."""
    row_bytes = _PREDICTION_BYTES * len(target.names) * n_models
    fitting = max(max_dense_mb * 2**20 / row_bytes, _FEWEST_ROWS)
    n_rows = min(limit.max_rows, len(target))
    if fitting >= n_rows:
        return limit
    fewest = min(n_rows, _FEWEST_ROWS_PER_CLASS * target.n_classes)
    if fitting < fewest:
        raise ValueError(
            f"The predictions for {fewest:,} rows of {target.n_classes:,} classes take "
            f"{fewest * row_bytes / 2**20:,.1f} MB, over {setting('max_dense_mb', max_dense_mb)}. "
            f"Raise {named('max_dense_mb')}, or merge the rare classes."
        )
    return replace(limit, max_rows=int(fitting), limited_by="max_dense_mb")


def sample_rows(inputs: Inputs, cap: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return at most ``cap`` usable rows, in order, and the weight that each one stands for."""
    if inputs.n_usable <= cap:
        rows = np.flatnonzero(inputs.usable)
        return rows, inputs.weights_of(rows)
    rng = np.random.default_rng(seed)
    priority = _priority(inputs.target, cap) * inputs.usable
    drawn = None if inputs.groups is None else _draw_groups(priority, inputs.groups, cap, rng)
    rows, chance = drawn or _draw_rows(priority, cap, rng)
    return rows, inputs.weights_of(rows) / chance


def subsample(target: Target, weights: np.ndarray, cap: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions and weights of at most ``cap`` of these rows, rare classes kept."""
    everyone = np.ones(len(target), dtype=bool)
    return sample_rows(Inputs(None, target, weights, None, everyone, 0, None), cap, seed)


def _priority(target: Target, cap: int) -> np.ndarray:
    """Return how many times likelier than usual each row should be drawn."""
    counts = target.counts()
    wanted = min(_ROWS_PER_RARE_CLASS, cap / (2 * max(len(counts), 1)))
    boost = wanted * len(target) / cap / np.maximum(counts, 1)
    return target.largest_of(boost.astype(np.float32))


def _draw_rows(priority: np.ndarray, cap: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    keys = rng.random(len(priority), dtype=np.float32)
    np.subtract(1, keys, out=keys)  # in place, since there may be many millions
    np.divide(priority, keys, out=keys)
    bar = np.partition(keys, -cap - 1)[-cap - 1]
    rows = np.flatnonzero(keys >= bar)
    rows = np.sort(rows[np.argsort(-keys[rows], kind="stable")[:cap]])
    return rows, np.minimum(1, priority[rows] / bar)


def _draw_groups(
    priority: np.ndarray, groups: np.ndarray, cap: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray] | None:
    """Draw whole groups, or return None if they are so large that too few would fit."""
    sizes = np.bincount(groups, priority > 0)
    if cap * np.count_nonzero(sizes) < _MIN_WHOLE_GROUPS * sizes.sum() or sizes.max() > cap / 2:
        return None
    of_group = np.zeros(len(sizes), dtype=np.float32)
    np.maximum.at(of_group, groups, priority)
    keys = of_group / (1 - rng.random(len(sizes)))
    order = np.argsort(-keys)
    bar = keys[order[np.searchsorted(np.cumsum(sizes[order]), cap, side="right")]]
    rows = np.flatnonzero((keys > bar)[groups] & (priority > 0))
    return rows, np.minimum(1, of_group[groups[rows]] / bar)


def deal_batches(inputs: Inputs, size: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the usable rows in batches that each stand for the whole data, with their weights.

    A row of a class too rare to share out goes into every batch, at a fraction of its weight.
    """
    rows = np.flatnonzero(inputs.usable)
    count = -(-len(rows) // size)
    if count == 1:
        yield rows, inputs.weights_of(rows)
        return
    rare = _priority(inputs.target, size)[rows] > _TOO_RARE_TO_DEAL
    rare &= rare.sum() <= size
    common = rows[~rare]
    shared = rows[rare]
    # Each run of rows gives one to every batch, in a random rotation, so no period in the file matters.
    starts = np.arange(0, len(common), count)
    rotations = np.random.default_rng(seed).integers(count, size=len(starts))
    for batch in range(count):
        places = starts + (rotations + batch) % count
        own = common[places[places < len(common)]]
        yield np.r_[own, shared], np.r_[inputs.weights_of(own), inputs.weights_of(shared) / count]


def turns(codes: np.ndarray) -> np.ndarray:
    """Count, for each position, the earlier ones with the same code."""
    positions = np.arange(len(codes))
    order = np.argsort(codes, kind="stable")
    starts = np.r_[True, np.diff(codes[order]) != 0]
    counted = np.empty_like(positions)
    counted[order] = positions - np.maximum.accumulate(positions * starts)
    return counted


def take_evenly(strata: np.ndarray, size: int) -> np.ndarray:
    """Return ``size`` positions, taking the first rows of each stratum in turn."""
    return np.argsort(turns(strata), kind="stable")[:size]


def joining_shares(target: Target, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the share, from 0 to 1, at which each row's unit joins a growing sample of every class."""
    units = np.unique(units, return_inverse=True)[1]
    codes = target.class_codes()
    rarity = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    strata = np.zeros(units.max() + 1, dtype=np.intp)
    np.maximum.at(strata, units, rarity[codes])  # a unit goes with its rarest class
    shuffled = np.argsort(rng.random(len(strata)))
    ranks = np.empty_like(strata)
    ranks[shuffled] = turns(strata[shuffled])
    return (ranks / np.bincount(strata)[strata])[units]
