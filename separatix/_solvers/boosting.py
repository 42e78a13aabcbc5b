"""Gradient boosting of every fold at once. One tree serves all outputs, so many classes cost little more.

Each tree finds its splits in about half of the rows. The other rows show how much of each level's gain is
real: that sets how far the level is followed, and when the fold stops. No row is lost to validation.
"""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatix._arrays import batches, summing
from separatix._solvers.losses import Loss
from separatix._solvers.splits import TreeGrower, TreeRows, TreeSplits

_MEMORY = 0.85  # of the running means, over the rounds, of each level's gains
_LEAST_TRUST = 0.2  # a level with no gain so far may yet lead to one, as in an exclusive or
_EAGERNESS = 3  # a level whose gain holds by a quarter is followed by half
# The stopping rule counts in whole steps, which are rounds times the rate.
_FORGETTING = 1.5  # of the recent gain, in one step
# One step's gain, as a share of all so far, over the rate: a fit that takes short steps is meant to be close.
_NEGLIGIBLE = 3.5e-3
_PATIENCE = 0.7
_FEWEST_ROUNDS = 10  # to find an exclusive or
# The gain on unseen rows runs out early, since earlier trees fitted them: the more so, the fewer they are.
# So a fold goes on for a further share of its rounds: this over its rows and the rate.
_OVERRUN = 240
# At most these shares at these rows: on under a thousand, a longer overrun gains less than 0.001.
_LONGEST_OVERRUN = ((900, 1500), (0.25, 0.5))
_FEWEST_ROWS_AT_ONCE = 200
_FEW_OUTPUTS = 3  # more are summed by a sparse product
_CELLS_AT_ONCE = 30_000  # trees × rows, which then stay in the cache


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

    bins: np.ndarray  # (columns, rows)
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
        n_rows = bins.shape[1]
        first_nodes = np.arange(n_trees)[:, None] * n_leaves
        starts = self.columns.astype(np.intp) * n_rows
        rows = np.arange(n_rows)
        nodes = np.ones((n_trees, n_rows), dtype=np.intp)
        for _ in range(n_leaves.bit_length() - 1):
            at = nodes + first_nodes
            places = starts.take(at)
            places += rows
            nodes += nodes
            nodes += bins.take(places) > self.cuts.take(at)
        return nodes - n_leaves

    def raw(self, bins: np.ndarray) -> np.ndarray:
        """Return the summed outputs, (outputs, rows)."""
        n_trees, n_leaves, n_outputs = self.values.shape
        values = self.values.reshape(-1, n_outputs).astype(float)
        raw = np.empty((bins.shape[1], n_outputs))
        for rows in batches(len(raw), n_trees, _FEWEST_ROWS_AT_ONCE, _CELLS_AT_ONCE):
            reached = self.leaves(np.ascontiguousarray(bins[:, rows])).T + np.arange(n_trees) * n_leaves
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
    stopper = _Stopper(np.bincount(rows.owner), settings.rate)
    n_parts = int(rows.parts.max()) + 1
    n_in_bag = int(np.clip(n_parts * settings.rows_per_tree / len(folds[0].weights), 1, (n_parts + 1) // 2))
    trees = []
    rng = np.random.default_rng(seed)  # folds share each draw, so none depends on when the others stop
    for done in range(settings.rounds):
        in_bag = (rng.permutation(n_parts) < n_in_bag).take(rows.parts)
        slope, curvature = _slopes(rows.raw, rows.Y, rows.weights, loss)
        splits, leaves = grower.grow(rows, in_bag.nonzero()[0], slope, curvature, rng)
        values, gain = trust.steps(_sums(leaves, in_bag, slope, curvature, splits.cells.size))
        if loss.longest_step < np.inf:
            values = values.clip(-loss.longest_step, loss.longest_step)
        np.add(rows.raw, values.take(leaves, axis=1), out=rows.raw)
        trees.append((rows.folds, values.T, *splits))
        going = stopper.goes_on(gain, done + 1)
        n_going = np.count_nonzero(going)
        if not n_going:
            break
        if n_going < len(going):
            rows = rows.only(going)
            for state in (grower, trust, stopper):
                state.keep(going)
    return _by_fold(trees, starts, settings.bins_per_tree)


def _by_fold(trees: list[tuple], starts: list[np.ndarray], n_bins: int) -> list[TreeSum]:
    """Sort out the rounds' trees, each of which is for the folds that were still going."""
    folds, values, *splits = map(np.concatenate, zip(*trees, strict=True))
    columns, cuts = TreeSplits(*splits).columns_and_cuts(n_bins)
    values = values.reshape(*columns.shape, -1)
    own = (folds == fold for fold in range(len(starts)))
    return [TreeSum(start, columns[at], cuts[at], values[at]) for start, at in zip(starts, own, strict=True)]


def refitted_values(tree_sum: TreeSum, rows: FoldRows, loss: Loss, settings: Boosting) -> np.ndarray:
    """Return the leaf values that other rows give the trees' splits."""
    raw = np.repeat(tree_sum.start[:, None], len(rows.weights), axis=1)
    values = np.empty_like(tree_sum.values)
    trust = _Trust(1, settings)
    for at in range(len(values)):
        tree = TreeSum(tree_sum.start, tree_sum.columns[[at]], tree_sum.cuts[[at]], values[[at]])
        leaves = tree.leaves(rows.bins)[0]
        half = (rows.parts + at) % 2
        sums = _sums(leaves, half, *_slopes(raw, rows.Y, rows.weights, loss), values.shape[1])
        steps, _ = trust.steps(sums)
        values[at] = steps.T.clip(-loss.longest_step, loss.longest_step)
        raw += values[at].T[:, leaves]
    return values


def _slopes(raw: np.ndarray, Y: np.ndarray, weights: np.ndarray, loss: Loss) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's weighted residual and curvature."""
    mean = loss.mean(raw)
    return (Y - mean) * weights, loss.curvature(mean) * weights


def _sums(
    leaves: np.ndarray, in_bag: np.ndarray, slope: np.ndarray, curvature: np.ndarray, n_leaves: int
) -> np.ndarray:
    """Sum the slope and the curvature by leaf, out of the bag, in it and in all: (2, 3, outputs, leaves)."""
    codes = leaves + n_leaves * in_bag
    sums = np.empty((2, 3, len(slope), n_leaves), dtype=np.float32)
    if len(slope) <= _FEW_OUTPUTS:
        both = [[np.bincount(codes, row, 2 * n_leaves) for row in each] for each in (slope, curvature)]
    else:
        adder = summing(codes, 2 * n_leaves, np.ones(len(codes), dtype=slope.dtype))
        both = (adder @ np.concatenate([slope, curvature]).T).T
    sums[:, :2] = np.asarray(both).reshape(2, -1, 2, n_leaves).swapaxes(1, 2)
    np.add(sums[:, 0], sums[:, 1], out=sums[:, 2])
    return sums


class _Trust:
    """How much of each level's gain has lately held on the rows that did not choose its splits."""

    def __init__(self, n_folds: int, settings: Boosting) -> None:
        self.settings = settings
        self.record = np.zeros((2, n_folds, settings.depth))  # the gains that held, and those claimed
        n_leaves = 1 << settings.depth
        nodes = np.arange(1, 2 * n_leaves)
        levels = np.log2(nodes).astype(np.intp)
        leaves = np.arange(n_leaves, 2 * n_leaves)
        self.lies_under = (leaves[:, None] >> (settings.depth - levels) == nodes).astype(np.float32)
        self.parents = nodes[1:] // 2 - 1
        self.levels = levels[1:] - 1
        self.level_starts = (2 << np.arange(settings.depth)) - 2

    def keep(self, going: np.ndarray) -> None:
        self.record = self.record[:, going]

    def steps(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the leaf values (outputs, leaves), and each fold's gain on the unseen rows."""
        n_leaves, n_nodes = self.lies_under.shape
        n_folds = self.record.shape[1]
        # One product for each fold, so that its rounding does not depend on which others have stopped.
        by_node = sums.reshape(-1, n_folds, n_leaves).swapaxes(0, 1) @ self.lies_under
        pull, stiffness = by_node.reshape(n_folds, 2, 3, -1, n_nodes).transpose(1, 2, 0, 3, 4)
        steps = pull / (stiffness + self.settings.penalty)
        changes = steps[..., 1:] - steps.take(self.parents, axis=-1)
        products = changes[:2] * (changes[1] * stiffness[0, ..., 1:])
        gains = np.add.reduceat(products.sum(2), self.level_starts, axis=-1)
        trust = self._updated(gains)
        trusted = steps[2]
        trusted[..., 1:] = changes[2] * trust.take(self.levels, axis=1)[:, None]
        values = self.settings.rate * trusted @ self.lies_under.T
        return values.swapaxes(0, 1).reshape(values.shape[1], -1), np.vecdot(trust, gains[0])

    def _updated(self, gains: np.ndarray) -> np.ndarray:
        """Record a round's gains, and return how far to follow each level (folds, levels)."""
        self.record = _MEMORY * self.record + gains
        share = self.record[0] / (self.record[1] + 1e-12)
        positive = np.maximum(share, 0)
        held = np.minimum(positive, 1)
        return _LEAST_TRUST + (1 - _LEAST_TRUST) * _EAGERNESS * held / (1 + (_EAGERNESS - 1) * held)


@dataclass
class _Progress:
    """One fold's gains on the rows that its trees were not grown on."""

    stretch: float
    recent: float = 0.0
    total: float = 0.0
    last_round: float = _FEWEST_ROUNDS


class _Stopper:
    """Stops a fold some rounds after its trees cease to help rows that they were not grown on."""

    def __init__(self, n_rows: np.ndarray, rate: float) -> None:
        self.rate = max(rate, 1e-6)
        overruns = np.minimum(_OVERRUN / (self.rate * n_rows), np.interp(n_rows, *_LONGEST_OVERRUN))
        self.folds = [_Progress(1 + overrun) for overrun in overruns.tolist()]

    def keep(self, going: np.ndarray) -> None:
        self.folds = list(compress(self.folds, going))

    def goes_on(self, gains: np.ndarray, n_rounds: int) -> np.ndarray:
        forgotten = min(_FORGETTING * self.rate, 0.5)
        for fold, gain in zip(self.folds, gains.tolist(), strict=True):
            fold.recent += forgotten * (gain - fold.recent)
            fold.total += gain
            if fold.recent > self.rate**2 * _NEGLIGIBLE * max(fold.total, 0):
                fold.last_round = max(fold.stretch * n_rounds + _PATIENCE / self.rate, _FEWEST_ROUNDS)
        return np.array([n_rounds < fold.last_round for fold in self.folds])


@dataclass(frozen=True)
class _Growing(TreeRows):
    """The training rows of the folds that have not stopped, and their outputs so far."""

    Y: np.ndarray
    weights: np.ndarray
    parts: np.ndarray
    raw: np.ndarray

    @classmethod
    def of(cls, folds: list[FoldRows], starts: list[np.ndarray]) -> _Growing:
        bins, Y, weights, parts = zip(*folds, strict=True)
        owner = np.repeat(np.arange(len(folds)), list(map(len, weights)))
        width = max(map(len, bins))
        padded = np.hstack([np.pad(each, ((0, width - len(each)), (0, 0))) for each in bins])
        raw = np.array(starts, dtype=np.float32).T.take(owner, axis=1)
        joined = np.ascontiguousarray(np.hstack(Y)), np.concatenate(weights), np.concatenate(parts)
        return cls(np.arange(len(folds)), owner, np.ascontiguousarray(padded), *joined, raw)

    def only(self, going: np.ndarray) -> _Growing:
        kept = np.flatnonzero(going[self.owner])
        owner = (np.cumsum(going) - 1)[self.owner[kept]]
        Y = self.Y.take(kept, axis=1)
        raw = self.raw.take(kept, axis=1)
        bins = np.hstack([self.bins[:, span] for span in compress(self.spans, going)])
        return _Growing(self.folds[going], owner, bins, Y, self.weights[kept], self.parts[kept], raw)
