"""Grow one tree for every fold at once, by one histogram for each level.

Trees are complete, and node ``i`` has children ``2i`` and ``2i + 1``. Each may cut a column only at a few
random places, as extra trees do: that makes deep trees cheap, and their sum smooth.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from separatix._arrays import mixed_down
from separatix._solvers.histograms import Adder, Histograms, packed

_SKETCH = 3  # splits are sought in this many random mixtures of the outputs
_LAST_BIN = 255
_COLUMN_SHARE = 0.6  # trees that see different columns make less alike errors
_FEWEST_COLUMNS = 4
_MOST_COLUMNS = 24
_LEAST_CHANCE = 0.3  # of a column that has gained nothing, beside 1.3 for an average one
_UNTRIED_CHANCE = 100
_FORBIDDEN = np.float32(1e9)  # taken from the gain of a split that leaves too small a leaf


@dataclass(frozen=True)
class TreeRows:
    """The rows of several folds, one fold after another."""

    folds: np.ndarray
    owner: np.ndarray  # each row's place among those folds
    bins: np.ndarray  # (columns, rows)

    @cached_property
    def bounds(self) -> np.ndarray:
        """Where each fold's rows start, and where the last one's end."""
        return np.searchsorted(self.owner, np.arange(len(self.folds) + 1))

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.bounds.tolist())]

    @cached_property
    def places(self) -> np.ndarray:
        return np.arange(len(self.owner))


class TreeGrower:
    """Draws each tree's columns, the more often the more they have gained in that fold, and splits."""

    def __init__(self, rows: TreeRows, depth: int, n_bins: int, penalty: float, min_leaf: float) -> None:
        self.depth = depth
        self.n_bins = n_bins
        self.penalty = penalty
        self.min_leaf = min_leaf
        self.tops = np.maximum.reduceat(rows.bins, rows.bounds[:-1], axis=1).T
        self.widths = np.maximum(1, -(-self.tops.astype(np.intp) // (n_bins - 1)))  # of the coarse bins
        width = len(rows.bins)
        self.n_columns = min(width, int(np.clip(_COLUMN_SHARE * width, _FEWEST_COLUMNS, _MOST_COLUMNS)))
        self.merit = np.zeros(self.tops.shape)
        self.n_draws = np.zeros(self.tops.shape)
        self.adder = Adder(len(rows.folds) << depth, self.n_columns, n_bins)
        # One product both adds up the bins and sets the two channels of a pair apart.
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
        channels = _channels(slope.take(used, axis=1), curvature.take(used, axis=1), rng)
        pairs, units = packed(channels, np.searchsorted(used, rows.bounds))
        offset = rng.random()
        drawn = self._draw_columns(rows.folds, rng)
        widths = self.widths[rows.folds[:, None], drawn]
        shifts = (offset * widths).astype(np.intp)
        coarse = self._coarse_cells(rows, drawn, widths, shifts)
        histograms = Histograms(self.adder, coarse.T[used].astype(np.int32, order="C"), pairs)

        splits = np.zeros((n_folds, 1 << self.depth), dtype=np.uint16)  # the last cell on the left
        gains = np.zeros(splits.shape)
        nodes = rows.owner
        for level in range(self.depth):
            left = self._left_sums(histograms.next_level(nodes.take(used), n_folds << level), units)
            best, gain = self._best_splits(left, n_folds << level)
            splits[:, 1 << level : 2 << level] = best.reshape(n_folds, -1)
            gains[:, 1 << level : 2 << level] = gain.reshape(n_folds, -1)
            places = (best // self.n_bins * len(nodes)).take(nodes)
            places += rows.places
            goes_right = coarse.take(places) > best.astype(np.uint16).take(nodes)
            nodes = nodes + nodes
            nodes += goes_right

        slots, last_bins = np.divmod(splits, self.n_bins)
        chosen = slots + np.arange(0, drawn.size, self.n_columns)[:, None]
        self._credit(rows.folds, drawn, chosen, gains)
        cuts = (last_bins + 1) * widths.take(chosen) - shifts.take(chosen) - 1
        return drawn.take(chosen).astype(np.int32), np.minimum(cuts, _LAST_BIN).astype(np.uint8), nodes

    def _credit(self, folds: np.ndarray, drawn: np.ndarray, chosen: np.ndarray, gains: np.ndarray) -> None:
        """Share out a tree's gain among its drawn columns, given each node's choice of them."""
        by_column = np.bincount(chosen.ravel(), gains.ravel(), drawn.size).reshape(drawn.shape)
        self.merit[folds[:, None], drawn] += by_column / (by_column.sum(1, keepdims=True) + 1e-12)
        self.n_draws[folds[:, None], drawn] += 1

    def _draw_columns(self, folds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        n_draws = self.n_draws[folds]
        merit = self.merit[folds] / np.maximum(n_draws, 1)
        usual = merit.sum(1, keepdims=True) / merit.shape[1] + 1e-12
        chance = np.where(n_draws > 0, merit / usual + _LEAST_CHANCE, _UNTRIED_CHANCE)
        chance *= self.tops[folds] > 0  # a column with one bin cannot be cut
        keys = chance / rng.standard_exponential(chance.shape[1])
        return np.sort(np.argsort(-keys, axis=1, kind="stable")[:, : self.n_columns], axis=1)

    def _coarse_cells(
        self, rows: TreeRows, drawn: np.ndarray, widths: np.ndarray, shifts: np.ndarray
    ) -> np.ndarray:
        """Return each row's place in a node's histogram, as (drawn columns, rows)."""
        first_cells = np.arange(self.n_columns) * self.n_bins
        added = (shifts + first_cells * widths).astype(np.uint16)[:, :, None]
        divisors = widths.astype(np.uint16)[:, :, None]
        cells = np.empty((self.n_columns, len(rows.owner)), dtype=np.uint16)
        for own, columns, shift, divisor in zip(rows.spans, drawn, added, divisors, strict=True):
            np.floor_divide(rows.bins[columns, own] + shift, divisor, out=cells[:, own])
        return cells

    def _best_splits(self, left: np.ndarray, n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's best split, as the last cell on its left, and its gain."""
        right = left[:, -1:] - left
        gain = self._fit(left) + self._fit(right)
        gain -= gain[-1].copy()  # the last bin stands for no split
        if self.min_leaf:
            gain[:-1] -= _FORBIDDEN * (np.minimum(left[-1, :-1], right[-1, :-1]) < self.min_leaf)
        by_node = gain.T.reshape(n_nodes, -1)
        best = by_node.argmax(1)
        return best, by_node[np.arange(n_nodes), best]

    def _left_sums(self, histograms: list[np.ndarray], units: np.ndarray) -> np.ndarray:
        """Return the sums up to each bin, (channels, bins, nodes × columns)."""
        sums = np.empty((len(histograms), 2 * self.n_bins, histograms[0].size // self.n_bins), np.float32)
        for histogram, out in zip(histograms, sums, strict=True):
            by_fold = histogram.view(np.int32).astype(np.float32).reshape(len(units), -1)
            by_fold *= units
            np.matmul(self.regroup, by_fold.reshape(-1, 2 * self.n_bins).T, out=out)
        return sums.reshape(2 * len(histograms), self.n_bins, -1)

    def _fit(self, sums: np.ndarray) -> np.ndarray:
        squares = sums[0] ** 2
        for channel in sums[1:-1]:
            squares += channel**2
        squares /= sums[-1] + self.penalty
        return squares


def _channels(slope: np.ndarray, curvature: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return an odd number of slopes, and the curvature."""
    slope = mixed_down(slope, _SKETCH, rng)
    padding = np.zeros((1 - len(slope) % 2, slope.shape[1]), dtype=np.float32)
    return np.concatenate([slope, padding, curvature.sum(0, keepdims=True) / len(curvature)])
