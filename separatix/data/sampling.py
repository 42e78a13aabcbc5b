"""Pick rows within a budget, keeping rare classes, rare labels and whole groups.

This is priority sampling (Duffield, Lund and Thorup): rare rows are drawn more often and weighted
down to match, so that scores and probabilities still describe the whole data.
"""

from collections.abc import Iterator

import numpy as np

from separatix.data.inputs import Inputs
from separatix.data.targets import Target

_ROWS_PER_RARE_CLASS = 200
_MIN_WHOLE_GROUPS = 10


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
    priority = np.ones(len(target), dtype=np.float32)
    if target.kind == "regression":
        return priority
    counts = np.bincount(target.values) if target.values.ndim == 1 else target.values.sum(0)
    wanted = min(_ROWS_PER_RARE_CLASS, cap / (2 * len(counts)))
    boost = np.maximum(1, wanted * len(target) / cap / np.maximum(counts, 1)).astype(np.float32)
    if target.values.ndim == 1:
        return boost[target.values]
    for label in np.flatnonzero(boost > 1):
        np.maximum(priority, boost[label], out=priority, where=target.values[:, label])
    return priority


def _draw_rows(priority: np.ndarray, cap: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    keys = priority / (1 - rng.random(len(priority), dtype=np.float32))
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
    rare = _priority(inputs.target, size)[rows] > 10
    common, shared = rows[~rare], rows[rare]
    if len(shared) > size:
        common, shared = rows, rows[:0]
    # Each run of rows gives one to every batch, in a random rotation, so no period in the file matters.
    starts = np.arange(0, len(common), count)
    turns = np.random.default_rng(seed).integers(count, size=len(starts))
    for batch in range(count):
        places = starts + (turns + batch) % count
        own = common[places[places < len(common)]]
        yield np.r_[own, shared], np.r_[inputs.weights_of(own), inputs.weights_of(shared) / count]
