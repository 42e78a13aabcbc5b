"""Histogram gradient boosting that grows one level of every fold's tree in a single step.

Trees are complete and stored as heaps. One tree serves all outputs, so many classes cost little more than two.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from separatix.probes.solvers.losses import Loss

_SKETCH = 4  # splits are sought in this many random mixtures of the outputs
_COLUMNS_PER_TREE = 24


@dataclass(frozen=True)
class Growth:
    """How to grow the trees. Each is grown on at most ``rows_per_tree`` rows."""

    rounds: int
    depth: int
    rate: float
    n_bins: int
    rows_per_tree: int
    penalty: float = 1.0


@dataclass(frozen=True)
class Tree:
    """Per level, each node's column and the last bin that goes left; and leaf values (outputs, leaves)."""

    columns: list[np.ndarray]
    cuts: list[np.ndarray]
    values: np.ndarray

    def leaves(self, bins: np.ndarray) -> np.ndarray:
        """Return the leaf of each row, in the first fold's tree."""
        nodes = np.zeros(len(bins), dtype=np.intp)
        for columns, cuts in zip(self.columns, self.cuts, strict=True):
            nodes = _descend(bins, nodes, columns, cuts)
        return nodes


def boost(
    bins: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray,
    allowed: np.ndarray,
    loss: Loss,
    growth: Growth,
    rng: np.random.Generator,
) -> tuple[np.ndarray, list[Tree], np.ndarray]:
    """Return the starting outputs, the trees, and every fold's raw outputs for all rows.

    ``bins`` is (rows, columns), ``Y`` (outputs, rows), ``weights`` (folds, rows), ``allowed`` (folds, columns).
    """
    start = loss.link(weights @ Y.T / weights.sum(1, keepdims=True))
    raw, trees = np.repeat(start[:, :, None], len(bins), axis=2), []
    stride = -(-len(bins) // growth.rows_per_tree)
    for at in range(growth.rounds):
        slope, curvature = slopes(raw, Y, weights, loss)
        rows = slice(at % stride, None, stride)
        columns = np.sort(rng.permutation(bins.shape[1])[:_COLUMNS_PER_TREE])
        search = _SplitSearch(
            bins[rows][:, columns],
            _channels(slope[..., rows], curvature[..., rows], rng),
            allowed[:, columns],
            growth,
        )
        nodes = np.repeat(np.arange(len(weights))[:, None], len(bins), axis=1)
        split_columns, cuts = [], []
        for level in range(growth.depth):
            column, cut = search.best_splits(nodes[:, rows], level)
            split_columns.append(columns[column])
            cuts.append(cut)
            nodes = _descend(bins, nodes, split_columns[-1], cut)
        values = leaf_values(nodes, slope, curvature, growth)
        raw += values.take(nodes, axis=1).transpose(1, 0, 2)
        trees.append(Tree(split_columns, cuts, values))
    return start, trees, raw


def slopes(raw: np.ndarray, Y: np.ndarray, weights: np.ndarray, loss: Loss) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's weighted residual and curvature."""
    mean = loss.mean(raw)
    return (Y - mean) * weights[:, None], loss.curvature(mean) * weights[:, None]


def leaf_values(nodes: np.ndarray, slope: np.ndarray, curvature: np.ndarray, growth: Growth) -> np.ndarray:
    """Take one damped Newton step in each leaf."""
    flat, n_leaves = nodes.ravel(), len(nodes) << growth.depth
    pull, stiffness = (
        np.array([np.bincount(flat, output.ravel(), n_leaves) for output in part.transpose(1, 0, 2)])
        for part in (slope, curvature)
    )
    limit = np.inf if slope.shape[1] == 1 else 8  # a rare class has next to no curvature
    return (growth.rate * np.clip(pull / (stiffness + growth.penalty), -limit, limit)).astype(slope.dtype)


def _descend(bins: np.ndarray, nodes: np.ndarray, columns: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    cells = columns.take(nodes) + np.arange(0, bins.size, bins.shape[1])
    return 2 * nodes + (bins.take(cells) > cuts.take(nodes))


def _channels(slope: np.ndarray, curvature: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return what the histograms add up, (folds, rows, channels): slopes, then the curvature."""
    if slope.shape[1] > _SKETCH:
        slope = rng.standard_normal((_SKETCH, slope.shape[1]), dtype=np.float32) @ slope
    return np.concatenate([slope, curvature.mean(1, keepdims=True)], axis=1).transpose(0, 2, 1)


class _SplitSearch:
    """Finds the best split of every node, from histograms made by one sparse product."""

    def __init__(self, bins: np.ndarray, channels: np.ndarray, allowed: np.ndarray, growth: Growth) -> None:
        self.growth, self.allowed = growth, allowed
        self.used = np.nonzero(channels[:, :, -1])
        self.channels = channels[self.used]
        n_columns = bins.shape[1]
        self.cells = (bins.astype(np.int32) * n_columns + np.arange(n_columns, dtype=np.int32))[self.used[1]]
        self.ones = np.ones(self.cells.size, dtype=np.float32)
        self.starts = np.arange(0, self.cells.size + 1, n_columns, dtype=np.int32)
        self.cumulate = np.tri(growth.n_bins, dtype=np.float32)

    def best_splits(self, nodes: np.ndarray, level: int) -> tuple[np.ndarray, np.ndarray]:
        n_nodes, n_columns = len(nodes) << level, self.cells.shape[1]
        left = self._left_sums(nodes[self.used].astype(np.int32), n_nodes)
        right = left[:, -1:] - left
        gain = self._fit(left) + self._fit(right)
        if not self.allowed.all():
            gain *= np.repeat(self.allowed, 1 << level, axis=0).T.ravel()
        # The last bin sends every row left: no split, where none is better.
        cut, column = np.divmod(gain.reshape(-1, n_nodes).argmax(0), n_columns)
        return column, cut.astype(np.uint8)

    def _left_sums(self, nodes: np.ndarray, n_nodes: int) -> np.ndarray:
        """Return the sums up to each bin, (channels, bins, columns × nodes)."""
        places = self.cells * n_nodes
        places += nodes[:, None]
        shape = (self.growth.n_bins * self.cells.shape[1] * n_nodes, len(nodes))
        histograms = sparse.csc_array((self.ones, places.ravel(), self.starts), shape=shape) @ self.channels
        return self.cumulate @ histograms.T.copy().reshape(self.channels.shape[1], self.growth.n_bins, -1)

    def _fit(self, sums: np.ndarray) -> np.ndarray:
        return np.einsum("cbn,cbn->bn", sums[:-1], sums[:-1]) / (sums[-1] + self.growth.penalty)
