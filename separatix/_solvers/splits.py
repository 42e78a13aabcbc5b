"""Grow one tree for every fold at once, by one histogram for each level.

Trees are complete, and node ``i`` has children ``2i`` and ``2i + 1``. Each may cut a column only at a few
random places, as extra trees do: that makes deep trees cheap, and their sum smooth.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

_SKETCH = 3  # splits are sought in this many random mixtures of the outputs
_LAST_BIN = 255
_COLUMN_SHARE = 0.6  # trees that see different columns make less alike errors
_FEWEST_COLUMNS = 4
_MOST_COLUMNS = 24
_LEAST_CHANCE = 0.3  # of a column that has gained nothing, beside 1.3 for an average one
_UNTRIED_CHANCE = 100
_FORBIDDEN = np.float32(1e9)


@dataclass(frozen=True)
class TreeRows:
    """The rows of several folds, one fold after another."""

    folds: np.ndarray
    owner: np.ndarray  # each row's place among those folds
    bins: np.ndarray  # (rows, columns)


class TreeGrower:
    """Draws each tree's columns, the more often the more they have gained in that fold, and splits."""

    def __init__(self, rows: TreeRows, depth: int, n_bins: int, penalty: float, min_leaf: float) -> None:
        self.depth = depth
        self.n_bins = n_bins
        self.penalty = penalty
        self.min_leaf = min_leaf
        self.tops = np.maximum.reduceat(rows.bins, np.searchsorted(rows.owner, rows.folds)).astype(np.intp)
        width = rows.bins.shape[1]
        self.n_columns = min(width, int(np.clip(_COLUMN_SHARE * width, _FEWEST_COLUMNS, _MOST_COLUMNS)))
        self.merit = np.zeros(self.tops.shape)
        self.n_draws = np.zeros(self.tops.shape)
        self.tallies: dict[int, sparse.csr_array] = {}
        node_starts = np.arange(len(rows.folds) << depth, dtype=np.int32) * self.n_columns * n_bins
        self.node_starts = node_starts[:, None].repeat(self.n_columns, axis=1)
        # One product both adds up the bins and sets the real and imaginary parts apart.
        regroup = np.einsum("ab,cd->cabd", np.tri(n_bins), np.eye(2))
        self.regroup = regroup.reshape(2 * n_bins, -1).astype(np.float32)

    def grow(
        self,
        rows: TreeRows,
        used: np.ndarray,
        slope: np.ndarray,
        curvature: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Split by the ``used`` rows. Return each fold's columns and cuts by node, and every row's leaf."""
        n_folds = len(rows.folds)
        pairs = _channels(slope.take(used, axis=1), curvature.take(used, axis=1), rng)
        channels = pairs.repeat(self.n_columns, axis=1)
        offset = rng.random()
        drawn = self._draw_columns(rows.folds, rng)
        widths = np.maximum(1, -(-np.take_along_axis(self.tops[rows.folds], drawn, 1) // (self.n_bins - 1)))
        shifts = (offset * widths).astype(np.intp)
        cells = self._coarse_cells(rows, used, drawn, widths, shifts)

        # Every split on offer, by fold, last coarse bin on the left and drawn column.
        ends = np.arange(1, self.n_bins + 1)[:, None] * widths[:, None] - shifts[:, None] - 1
        offered_cuts = np.minimum(ends, _LAST_BIN).astype(np.uint8).ravel()
        offered_columns = drawn[:, None].repeat(self.n_bins, axis=1).ravel()
        first_offers = np.arange(0, len(offered_cuts), self.n_bins * self.n_columns)[:, None]

        offers = np.zeros((n_folds, 1 << self.depth), dtype=np.intp)
        gains = np.zeros(offers.shape)
        starts = np.arange(0, rows.bins.size, rows.bins.shape[1])
        nodes = rows.owner
        for level in range(self.depth):
            best, gain = self._best_splits(cells, channels, nodes.take(used), n_folds << level)
            chosen = best.reshape(n_folds, -1) + first_offers
            offers[:, 1 << level : 2 << level] = chosen
            gains[:, 1 << level : 2 << level] = gain.reshape(n_folds, -1)
            places = offered_columns.take(chosen).take(nodes)
            places += starts
            goes_right = rows.bins.take(places) > offered_cuts.take(chosen).take(nodes)
            nodes = nodes + nodes
            nodes += goes_right
        self._credit(rows.folds, drawn, offers % self.n_columns, gains)
        return offered_columns.take(offers).astype(np.int32), offered_cuts.take(offers), nodes

    def _credit(self, folds: np.ndarray, drawn: np.ndarray, chosen: np.ndarray, gains: np.ndarray) -> None:
        """Share out a tree's gain among its drawn columns, given each node's choice of them."""
        places = chosen + np.arange(0, drawn.size, self.n_columns)[:, None]
        by_column = np.bincount(places.ravel(), gains.ravel(), drawn.size).reshape(drawn.shape)
        self.merit[folds[:, None], drawn] += by_column / (by_column.sum(1, keepdims=True) + 1e-12)
        self.n_draws[folds[:, None], drawn] += 1

    def _draw_columns(self, folds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        n_draws = self.n_draws[folds]
        merit = self.merit[folds] / np.maximum(n_draws, 1)
        usual = merit.mean(1, keepdims=True) + 1e-12
        chance = np.where(n_draws > 0, merit / usual + _LEAST_CHANCE, _UNTRIED_CHANCE) * (
            self.tops[folds] > 0
        )
        keys = chance / rng.standard_exponential(chance.shape[1])
        return np.sort(np.argsort(-keys, axis=1, kind="stable")[:, : self.n_columns], axis=1)

    def _coarse_cells(
        self, rows: TreeRows, used: np.ndarray, drawn: np.ndarray, widths: np.ndarray, shifts: np.ndarray
    ) -> np.ndarray:
        """Return each used row's place in a node's histogram, as (rows, drawn columns)."""
        ends = np.searchsorted(rows.owner.take(used), np.arange(len(drawn) + 1))
        first_cells = np.arange(self.n_columns) * self.n_bins
        # Division is far faster in floats, and the half keeps it clear of rounding.
        added = (shifts + 0.5 + first_cells * widths).astype(np.float32)[:, :, None]
        divisors = widths.astype(np.float32)[:, :, None]
        by_column = rows.bins.take(used, axis=0).T
        cells = np.empty((self.n_columns, len(used)), dtype=np.float32)
        for fold, columns in enumerate(drawn):
            own = slice(ends[fold], ends[fold + 1])
            np.divide(by_column[columns, own] + added[fold], divisors[fold], out=cells[:, own])
        return cells.T.astype(np.int32, order="C")

    def _best_splits(
        self, cells: np.ndarray, channels: np.ndarray, nodes: np.ndarray, n_nodes: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's best split among its fold's offers, and its gain."""
        left = self._left_sums(cells, channels, nodes, n_nodes)
        right = left[:, -1:] - left
        gain = self._fit(left) + self._fit(right)
        gain -= gain[-1].copy()  # the last bin stands for no split
        if self.min_leaf:
            gain[:-1] -= _FORBIDDEN * (np.minimum(left[-1, :-1], right[-1, :-1]) < self.min_leaf)
        by_node = gain.reshape(self.n_bins, n_nodes, -1).transpose(1, 0, 2).reshape(n_nodes, -1)
        best = by_node.argmax(1)
        return best, by_node[np.arange(n_nodes), best]

    def _left_sums(
        self, cells: np.ndarray, channels: np.ndarray, nodes: np.ndarray, n_nodes: int
    ) -> np.ndarray:
        """Return the sums up to each bin, (channels, bins, nodes × columns)."""
        per_node = self.n_columns * self.n_bins
        places = self.node_starts.take(nodes, axis=0).ravel()
        places += cells.ravel()
        sums = np.empty((len(channels), 2 * self.n_bins, n_nodes * self.n_columns), dtype=np.float32)
        # A sparse matrix adds up its repeated entries when made dense: the quickest histogram that SciPy has.
        if n_nodes not in self.tallies:  # making one costs more than a small histogram does
            self.tallies[n_nodes] = sparse.csr_array((1, n_nodes * per_node), dtype=np.complex64)
        tally = self.tallies[n_nodes]
        tally.indices = places
        tally.indptr[1] = places.size
        for pair, out in zip(channels, sums, strict=True):
            tally.data = pair
            np.matmul(self.regroup, tally.toarray().view(np.float32).reshape(-1, 2 * self.n_bins).T, out=out)
        return sums.reshape(2 * len(channels), self.n_bins, -1)

    def _fit(self, sums: np.ndarray) -> np.ndarray:
        squares = sums[0] ** 2
        for channel in sums[1:-1]:
            squares += channel**2
        squares /= sums[-1] + self.penalty
        return squares


def _channels(slope: np.ndarray, curvature: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a few slopes and the curvature, in pairs: as complex numbers, two are summed in one pass."""
    if len(slope) > _SKETCH:
        slope = rng.standard_normal((_SKETCH, len(slope)), dtype=np.float32) @ slope
    padding = np.zeros((1 - len(slope) % 2, slope.shape[1]), dtype=np.float32)
    channels = np.vstack([slope, padding, curvature.mean(0)])
    return channels[::2] + np.complex64(1j) * channels[1::2]
