"""Histogram gradient boosting that grows one level of every fold's tree in a single step.

Trees are complete, and node ``i`` has children ``2i`` and ``2i + 1``. One tree serves all outputs, so many
classes cost little more than two. Each tree may cut a column only at a few random places, as extra trees
do: that makes deep trees cheap, and their sum smooth.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from separatix._solvers.losses import Loss

_SKETCH = 3  # splits are sought in this many random mixtures of the outputs
_COLUMNS_PER_TREE = 24


@dataclass(frozen=True)
class Boosting:
    """How to grow the trees. Each sees at most ``rows_per_tree`` rows, in ``bins_per_tree`` bins."""

    rounds: int
    depth: int
    rate: float
    bins_per_tree: int
    rows_per_tree: int
    penalty: float = 1.0
    min_leaf: float = 0.0  # the least summed curvature on each side of a split


@dataclass(frozen=True)
class Tree:
    """Per level, each node's column and the last bin that goes left; and leaf values (outputs, leaves)."""

    columns: list[np.ndarray]
    cuts: list[np.ndarray]
    values: np.ndarray

    def leaves(self, bins: np.ndarray, fold: int) -> np.ndarray:
        """Return the leaf of each row, in one fold's tree."""
        nodes, starts = np.full(len(bins), fold), np.arange(0, bins.size, bins.shape[1])
        for columns, cuts in zip(self.columns, self.cuts, strict=True):
            nodes = _descend(bins, starts, nodes, columns, cuts)
        return nodes


def boost(
    bins: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray,
    allowed: np.ndarray,
    loss: Loss,
    growth: Boosting,
    rng: np.random.Generator,
) -> tuple[np.ndarray, list[Tree], np.ndarray]:
    """Return the starting outputs, the trees, and every fold's raw outputs for all rows.

    ``bins`` is (rows, columns), ``Y`` (outputs, rows), ``weights`` (folds, rows),
    and ``allowed`` (folds, columns).
    """
    start = loss.link(weights @ Y.T / weights.sum(1, keepdims=True))
    raw, trees = np.repeat(start[:, :, None], len(bins), axis=2), []
    stride = -(-len(bins) // growth.rows_per_tree)
    searches = [
        _SplitSearch(bins, weights, slice(first, None, stride), allowed, growth) for first in range(stride)
    ]
    roots, starts = (
        np.repeat(np.arange(len(weights))[:, None], len(bins), axis=1),
        np.arange(0, bins.size, bins.shape[1]),
    )
    for at in range(growth.rounds):
        slope, curvature = slopes(raw, Y, weights, loss)
        search, nodes, columns, cuts = searches[at % stride].begin(slope, curvature, rng), roots, [], []
        for level in range(growth.depth):
            column, cut = search.best_splits(nodes, level)
            nodes = _descend(bins, starts, nodes, column, cut)
            columns.append(column)
            cuts.append(cut)
        values = leaf_values(nodes, slope, curvature, growth)
        raw += values.take(nodes, axis=1).transpose(1, 0, 2)
        trees.append(Tree(columns, cuts, values))
    return start, trees, raw


def slopes(raw: np.ndarray, Y: np.ndarray, weights: np.ndarray, loss: Loss) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's weighted residual and curvature."""
    mean = loss.mean(raw)
    return (Y - mean) * weights[:, None], loss.curvature(mean) * weights[:, None]


def leaf_values(nodes: np.ndarray, slope: np.ndarray, curvature: np.ndarray, growth: Boosting) -> np.ndarray:
    """Take one damped Newton step in each leaf."""
    flat, n_leaves = nodes.ravel(), len(nodes) << growth.depth
    pull, stiffness = (
        np.array([np.bincount(flat, output.ravel(), n_leaves) for output in part.transpose(1, 0, 2)])
        for part in (slope, curvature)
    )
    return (growth.rate * pull / (stiffness + growth.penalty)).astype(slope.dtype)


def _descend(
    bins: np.ndarray, starts: np.ndarray, nodes: np.ndarray, columns: np.ndarray, cuts: np.ndarray
) -> np.ndarray:
    cells = columns.take(nodes)
    cells += starts
    children = nodes + nodes
    children += bins.take(cells) > cuts.take(nodes)
    return children


class _SplitSearch:
    """Finds the best split of every node from some of the rows, by one histogram per level."""

    def __init__(
        self, bins: np.ndarray, weights: np.ndarray, rows: slice, allowed: np.ndarray, growth: Boosting
    ) -> None:
        self.growth, self.rows, self.bins = growth, rows, bins[rows].astype(np.float32)
        self.own_columns = np.nonzero(allowed)[1].reshape(len(allowed), -1)
        self.shared = bool(allowed.all())
        top = bins.max(0).astype(np.intp)
        self.widths = np.maximum(1, -(-top // (growth.bins_per_tree - 1)))
        self.n_bins = int((-(-top // self.widths)).max()) + 1
        self.n_columns = min(_COLUMNS_PER_TREE, self.own_columns.shape[1])
        folds, self.used_rows = np.nonzero(weights[:, rows])
        self.rows_by_fold = np.split(self.used_rows, np.searchsorted(folds, np.arange(1, len(weights))))
        self.used = folds * len(self.bins) + self.used_rows
        self.used_nodes = folds * len(bins) + np.arange(len(bins))[rows][self.used_rows]
        # A sparse matrix adds up its repeated entries when made dense: the quickest histogram that SciPy has.
        size, n_cells = len(folds) * self.n_columns, self.n_bins * self.n_columns * len(weights)
        parts = (np.zeros(size, np.complex64), np.zeros(size, np.int32), np.array([0, size], np.int32))
        self.tallies = [sparse.csr_array(parts, shape=(1, n_cells << level)) for level in range(growth.depth)]
        # One product both adds up the bins and sets the real and imaginary parts apart.
        regroup = np.einsum("ab,cd->cabd", np.tri(self.n_bins), np.eye(2))
        self.regroup = regroup.reshape(2 * self.n_bins, -1).astype(np.float32)

    def begin(self, slope: np.ndarray, curvature: np.ndarray, rng: np.random.Generator) -> "_SplitSearch":
        """Draw the next tree's columns and cuts."""
        slope = slope[:, :, self.rows]
        if slope.shape[1] > _SKETCH:
            slope = rng.standard_normal((_SKETCH, slope.shape[1]), dtype=np.float32) @ slope
        padding = [np.zeros_like(slope[:, 0])] * (slope.shape[1] % 2 == 0)
        channels = np.stack([*slope.transpose(1, 0, 2), *padding, curvature[:, :, self.rows].mean(1)], axis=2)
        # As complex numbers, two channels are summed in one pass.
        paired = channels.reshape(-1, channels.shape[2]).take(self.used, axis=0).view(np.complex64)
        self.channel_pairs = [pair.repeat(self.n_columns) for pair in paired.T]
        self.columns = self.own_columns[
            :, np.sort(rng.permutation(self.own_columns.shape[1])[: self.n_columns])
        ]
        self.shifts = (rng.random() * self.widths).astype(np.intp)
        coarse = (
            (self.bins + (self.shifts + 0.5).astype(np.float32)) / self.widths.astype(np.float32)
        ).astype(np.int32)
        first_cells = np.arange(self.n_columns, dtype=np.int32) * self.n_bins
        if self.shared:
            self.cells = (coarse[:, self.columns[0]] + first_cells).take(self.used_rows, axis=0)
        else:
            pairs = zip(self.columns, self.rows_by_fold, strict=True)
            self.cells = (
                np.concatenate([coarse.take(own, axis=1).take(rows, axis=0) for own, rows in pairs])
                + first_cells
            )
        return self

    def best_splits(self, nodes: np.ndarray, level: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's column, and the last of its fine bins that goes left."""
        left = self._left_sums(nodes.take(self.used_nodes), level)
        right = left[:, -1:] - left
        gain = self._fit(left) + self._fit(right)  # the last bin stands for no split
        if self.growth.min_leaf:
            gain[:-1] *= np.minimum(left[-1, :-1], right[-1, :-1]) >= self.growth.min_leaf
        by_node = (
            gain.reshape(self.n_bins, -1, self.n_columns).transpose(1, 0, 2).reshape(len(nodes) << level, -1)
        )
        cut, at = np.divmod(by_node.argmax(1), self.n_columns)
        column = self.columns[np.arange(len(at)) >> level, at]
        return column, np.minimum((cut + 1) * self.widths[column] - self.shifts[column] - 1, 255).astype(
            np.uint8
        )

    def _left_sums(self, nodes: np.ndarray, level: int) -> np.ndarray:
        """Return the sums up to each bin, (channels, bins, nodes × columns)."""
        tally, first = self.tallies[level], (nodes * (self.n_columns * self.n_bins)).astype(np.int32)
        np.add(self.cells.ravel(), first.repeat(self.n_columns), out=tally.indices)
        sums = np.empty((len(self.channel_pairs), 2 * self.n_bins, tally.shape[1] // self.n_bins), np.float32)
        for pair, out in zip(self.channel_pairs, sums, strict=True):
            tally.data = pair
            np.matmul(self.regroup, tally.toarray().view(np.float32).reshape(-1, 2 * self.n_bins).T, out=out)
        return sums.reshape(2 * len(sums), self.n_bins, -1)

    def _fit(self, sums: np.ndarray) -> np.ndarray:
        squares = sums[0] ** 2
        for channel in sums[1:-1]:
            squares += channel**2
        squares /= sums[-1] + self.growth.penalty
        return squares
