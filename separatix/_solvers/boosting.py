"""Gradient boosting of every fold at once. One tree serves all outputs, so many classes cost little more.

Each tree finds its splits in about half of the rows. The other rows show how much of each level's gain is
real: that sets how far the level is followed, and when the fold stops. No row is lost to validation.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatix._arrays import batches, summing
from separatix._solvers.losses import Loss
from separatix._solvers.splits import TreeGrower, TreeRows

_MEMORY = 0.85  # of running means over the rounds
_LEAST_TRUST = 0.2  # a level with no gain so far may yet lead to one, as in an exclusive or
_EAGERNESS = 3  # a level whose gain holds by a quarter is followed by half
# The gain on unseen rows runs out early, since earlier trees have already fitted those rows.
_OVERRUN = 1.4
_PATIENCE = 8
_NEGLIGIBLE = 5e-4  # a round's gain at a rate of 1, as a share of all so far
_FEW_OUTPUTS = 3  # more are summed by a sparse product
_CELLS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Boosting:
    """How to grow the trees. Each sees about ``rows_per_tree`` rows at most, in ``bins_per_tree`` bins."""

    rounds: int  # at most
    depth: int
    rate: float
    bins_per_tree: int
    rows_per_tree: int
    penalty: float = 1.0
    min_leaf: float = 0.0  # the least summed curvature on each side of a split


class FoldRows(NamedTuple):
    """One fold's training rows. Those with one code in ``parts`` are drawn together."""

    bins: np.ndarray  # (rows, columns)
    Y: np.ndarray  # (outputs, rows)
    weights: np.ndarray
    parts: np.ndarray


@dataclass(frozen=True)
class TreeSum:
    """One fold's trees. Node 1 is a root, and a row goes right if its bin is above the node's cut."""

    start: np.ndarray  # (outputs,)
    columns: np.ndarray  # (trees, nodes)
    cuts: np.ndarray
    values: np.ndarray  # (trees, leaves, outputs)

    def leaves(self, bins: np.ndarray) -> np.ndarray:
        """Return the leaf of each row in each tree, (trees, rows)."""
        n_trees, n_leaves = self.columns.shape
        first_nodes = np.arange(n_trees)[:, None] * n_leaves
        starts = np.arange(0, bins.size, bins.shape[1])
        nodes = np.ones((n_trees, len(bins)), dtype=np.intp)
        for _ in range(n_leaves.bit_length() - 1):
            at = nodes + first_nodes
            nodes += nodes + (bins.take(self.columns.take(at) + starts) > self.cuts.take(at))
        return nodes - n_leaves

    def raw(self, bins: np.ndarray) -> np.ndarray:
        """Return the summed outputs, (outputs, rows)."""
        n_trees, n_leaves, n_outputs = self.values.shape
        values = self.values.reshape(-1, n_outputs).astype(float)
        raw = np.empty((len(bins), n_outputs))
        for rows in batches(len(bins), n_trees, cells_at_once=_CELLS_AT_ONCE):
            reached = self.leaves(np.ascontiguousarray(bins[rows])).T + np.arange(n_trees) * n_leaves
            starts = np.arange(0, reached.size + 1, n_trees)
            cells = (np.ones(reached.size), reached.ravel(), starts)
            raw[rows] = sparse.csr_array(cells, shape=(len(reached), len(values))) @ values
        return (raw + self.start).T


def boost(folds: list[FoldRows], loss: Loss, settings: Boosting, seed: int) -> list[TreeSum]:
    """Return the trees of each fold."""
    starts = [loss.link(fold.Y @ fold.weights / fold.weights.sum()) for fold in folds]
    rows = _Growing.of(folds, starts)
    grower = TreeGrower(rows, settings.depth, settings.bins_per_tree, settings.penalty, settings.min_leaf)
    trust = _Trust(len(folds), settings)
    stopper = _Stopper(len(folds), settings.rate * _NEGLIGIBLE)
    n_parts = int(rows.parts.max()) + 1
    n_in_bag = int(np.clip(n_parts * settings.rows_per_tree / len(folds[0].weights), 1, (n_parts + 1) // 2))
    trees: list[list] = [[] for _ in folds]
    for done in range(settings.rounds):
        rng = np.random.default_rng([seed, done])  # so that a fold's trees do not depend on when others stop
        in_bag = (rng.permutation(n_parts) < n_in_bag).take(rows.parts)
        slope, curvature = _slopes(rows.raw, rows.Y, rows.weights, loss)
        columns, cuts, leaves = grower.grow(rows, np.flatnonzero(in_bag), slope, curvature, rng)
        values, gain = trust.steps(rows.folds, _sums(leaves, in_bag, slope, curvature, columns.size))
        values = values.clip(-loss.longest_step, loss.longest_step)
        np.add(rows.raw, np.ascontiguousarray(values.T).take(leaves, axis=1), out=rows.raw)
        for fold, *tree in zip(rows.folds, columns, cuts, values.reshape(*columns.shape, -1), strict=True):
            trees[fold].append(tree)
        going = stopper.goes_on(rows.folds, gain, done + 1)
        if not going.any():
            break
        rows = rows if going.all() else rows.only(going)
    stacked = ([np.array(part) for part in zip(*own, strict=True)] for own in trees)
    return [TreeSum(start, *parts) for start, parts in zip(starts, stacked, strict=True)]


def refitted_values(tree_sum: TreeSum, rows: FoldRows, loss: Loss, settings: Boosting) -> np.ndarray:
    """Return the leaf values that other rows give the trees' splits."""
    raw = np.repeat(tree_sum.start[:, None], len(rows.bins), axis=1)
    values = np.empty_like(tree_sum.values)
    trust = _Trust(1, settings)
    for at in range(len(values)):
        tree = TreeSum(tree_sum.start, tree_sum.columns[[at]], tree_sum.cuts[[at]], values[[at]])
        leaves = tree.leaves(rows.bins)[0]
        half = (rows.parts + at) % 2
        sums = _sums(leaves, half, *_slopes(raw, rows.Y, rows.weights, loss), values.shape[1])
        values[at] = trust.steps(np.zeros(1, dtype=np.intp), sums)[0].clip(
            -loss.longest_step, loss.longest_step
        )
        raw += values[at].T[:, leaves]
    return values


def _slopes(raw: np.ndarray, Y: np.ndarray, weights: np.ndarray, loss: Loss) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's weighted residual and curvature."""
    mean = loss.mean(raw)
    return (Y - mean) * weights, loss.curvature(mean) * weights


def _sums(
    leaves: np.ndarray, in_bag: np.ndarray, slope: np.ndarray, curvature: np.ndarray, n_leaves: int
) -> np.ndarray:
    """Sum the slope and the curvature by leaf, out of the bag, in it and in all: (2, 3, leaves, outputs)."""
    codes = leaves + n_leaves * in_bag
    if len(slope) <= _FEW_OUTPUTS:
        both = [
            np.array([np.bincount(codes, row, 2 * n_leaves) for row in each]).T for each in (slope, curvature)
        ]
    else:
        adder = summing(codes, 2 * n_leaves, np.ones(len(codes), dtype=slope.dtype))
        both = [adder @ each.T for each in (slope, curvature)]
    halves = np.array(both, dtype=np.float32).reshape(2, 2, n_leaves, -1)
    return np.concatenate([halves, halves.sum(1, keepdims=True)], axis=1)


class _Trust:
    """How much of each level's gain has lately held on the rows that did not choose its splits."""

    def __init__(self, n_folds: int, settings: Boosting) -> None:
        self.settings = settings
        self.record = np.zeros((n_folds, 2, settings.depth))  # the gains that held, and those claimed

    def steps(self, folds: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the leaf values (leaves, outputs), and each fold's gain on the unseen rows."""
        changes, stiffness, root = self._changes_by_level(sums)
        gains = np.empty((len(folds), 2, self.settings.depth))
        for level, (change, weight) in enumerate(zip(changes, stiffness, strict=True)):
            products = change[:2] * (change[1] * weight)
            gains[:, :, level] = products.reshape(2, len(folds), -1).sum(2).T
        self.record[folds] = _MEMORY * self.record[folds] + gains
        held = np.clip(self.record[folds, 0] / (self.record[folds, 1] + 1e-12), 0, 1)
        trust = _LEAST_TRUST + (1 - _LEAST_TRUST) * _EAGERNESS * held / (1 + (_EAGERNESS - 1) * held)
        values = root
        for level, change in enumerate(changes):
            values = values.repeat(2, axis=0) + change[2] * trust[:, level].repeat(2 << level)[:, None]
        return (self.settings.rate * values).astype(np.float32), (trust * gains[:, 0]).sum(1)

    def _changes_by_level(self, sums: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray]:
        """Return each node's Newton step less its parent's, its unseen curvature, and the root's step."""
        levels = [sums]
        for _ in range(self.settings.depth):
            levels.insert(0, levels[0][:, :, ::2] + levels[0][:, :, 1::2])
        steps = [pull / (stiffness + self.settings.penalty) for pull, stiffness in levels]
        changes = [own - parent.repeat(2, axis=1) for parent, own in pairwise(steps)]
        return changes, [level[1, 0] for level in levels[1:]], steps[0][2]


class _Stopper:
    """Stops a fold some rounds after its trees cease to help rows that they were not grown on."""

    def __init__(self, n_folds: int, negligible: float) -> None:
        self.negligible = negligible
        self.recent = np.zeros(n_folds)
        self.total = np.zeros(n_folds)
        self.last_useful = np.zeros(n_folds)

    def goes_on(self, folds: np.ndarray, gain: np.ndarray, n_rounds: int) -> np.ndarray:
        self.recent[folds] = _MEMORY * self.recent[folds] + (1 - _MEMORY) * gain
        self.total[folds] += gain
        is_useful = self.recent[folds] > self.negligible * np.maximum(self.total[folds], 0)
        self.last_useful[folds[is_useful]] = n_rounds
        return n_rounds < _OVERRUN * self.last_useful[folds] + _PATIENCE


@dataclass(frozen=True)
class _Growing(TreeRows):
    """The training rows of the folds that have not stopped, and their outputs so far."""

    Y: np.ndarray
    weights: np.ndarray
    parts: np.ndarray
    raw: np.ndarray

    @classmethod
    def of(cls, folds: list[FoldRows], starts: list[np.ndarray]) -> "_Growing":
        bins, Y, weights, parts = zip(*folds, strict=True)
        owner = np.repeat(np.arange(len(folds)), list(map(len, bins)))
        width = max(each.shape[1] for each in bins)
        padded = np.vstack([np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in bins])
        raw = np.array(starts, dtype=np.float32).T.take(owner, axis=1)
        joined = np.ascontiguousarray(np.hstack(Y)), np.concatenate(weights), np.concatenate(parts)
        return cls(np.arange(len(folds)), owner, np.ascontiguousarray(padded), *joined, raw)

    def only(self, going: np.ndarray) -> "_Growing":
        kept = np.flatnonzero(going[self.owner])
        owner = (np.cumsum(going) - 1)[self.owner[kept]]
        Y = self.Y.take(kept, axis=1)
        raw = self.raw.take(kept, axis=1)
        return _Growing(
            self.folds[going], owner, self.bins[kept], Y, self.weights[kept], self.parts[kept], raw
        )
