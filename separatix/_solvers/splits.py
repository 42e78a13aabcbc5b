"""Grow one tree for every fold at once, by one histogram for each level.

Trees are complete, and node ``i`` has children ``2i`` and ``2i + 1``. Each may cut a column only at a few
random places, as extra trees do: that makes deep trees cheap, and their sum smooth.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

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
    def bins_by_fold(self) -> list[np.ndarray]:
        return [self.bins[:, span].astype(np.uint16) for span in self.spans]

    @cached_property
    def places(self) -> np.ndarray:
        return np.arange(len(self.owner))


class TreeSplits(NamedTuple):
    """Some trees' splits, in the coarse bins of each tree's drawn columns."""

    cells: np.ndarray  # (trees, nodes): the last on the left
    drawn: np.ndarray  # (trees, drawn columns), as are the next two
    widths: np.ndarray
    shifts: np.ndarray

    def columns_and_cuts(self, n_bins: int) -> tuple[np.ndarray, np.ndarray]:
        """Return them by node, in the fine bins."""
        slots, last_bins = np.divmod(self.cells.astype(np.intp), n_bins)
        columns, widths, shifts = (np.take_along_axis(each, slots, 1) for each in self[1:])
        cuts = (last_bins + 1) * widths - shifts - 1
        return columns.astype(np.int32), np.minimum(cuts, _LAST_BIN).astype(np.uint8)


class TreeGrower:
    """Draws each tree's columns, the more often the more they have gained in that fold, and splits."""

    def __init__(self, rows: TreeRows, depth: int, n_bins: int, penalty: float, min_leaf: float) -> None:
        self.depth = depth
        self.n_bins = n_bins
        self.penalty = penalty
        self.min_leaf = min_leaf
        tops = np.maximum.reduceat(rows.bins, rows.bounds[:-1], axis=1).T
        self.can_cut = tops > 0
        self.widths = np.maximum(1, -(-tops.astype(np.intp) // (n_bins - 1)))  # of the coarse bins
        width = len(rows.bins)
        self.n_columns = min(width, int(np.clip(_COLUMN_SHARE * width, _FEWEST_COLUMNS, _MOST_COLUMNS)))
        self.merit = np.zeros(tops.shape)
        self.n_draws = np.zeros(tops.shape)
        self.first_cells = np.arange(self.n_columns) * n_bins
        self.slots = np.arange(self.n_columns).repeat(n_bins)  # of each cell's column, among those drawn
        self.adder = Adder(len(rows.folds) << depth, self.n_columns, n_bins)
        # One product both adds up the bins and sets the two channels of a pair apart.
        regroup = np.einsum("ab,cd->cabd", np.tri(n_bins), np.eye(2))
        self.regroup = regroup.reshape(2 * n_bins, -1).astype(np.float32)

    def keep(self, going: np.ndarray) -> None:
        self.can_cut = self.can_cut[going]
        self.widths = self.widths[going]
        self.merit = self.merit[going]
        self.n_draws = self.n_draws[going]

    def grow(
        self,
        rows: TreeRows,
        used: np.ndarray,
        slope: np.ndarray,
        curvature: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[TreeSplits, np.ndarray]:
        """Split by the ``used`` rows. Return each fold's splits, and every row's leaf."""
        n_folds = len(rows.folds)
        channels = _channels(slope.take(used, axis=1), curvature.take(used, axis=1), rng)
        pairs, units = packed(channels, used.searchsorted(rows.bounds))
        offset = rng.random()
        drawn = self._draw_columns(rng)
        among_all = drawn + np.arange(0, self.widths.size, self.widths.shape[1])[:, None]
        widths = self.widths.take(among_all)
        shifts = (offset * widths).astype(np.intp)
        coarse = self._coarse_cells(rows, drawn, widths, shifts)
        histograms = Histograms(self.adder, coarse.take(used, axis=1).T.astype(np.int32, order="C"), pairs)

        starts = self.slots * len(rows.owner)
        cells = [np.zeros((n_folds, 1), dtype=np.uint16)]  # there is no node 0
        gains = [np.zeros((n_folds, 1))]
        nodes = rows.owner
        for level in range(self.depth):
            left = self._left_sums(histograms.next_level(nodes.take(used), n_folds << level), units)
            best, gain = self._best_splits(left, n_folds << level)
            cells.append(best.astype(np.uint16).reshape(n_folds, -1))
            gains.append(gain.reshape(n_folds, -1))
            places = starts.take(best).take(nodes)
            places += rows.places
            goes_right = coarse.take(places) > cells[-1].take(nodes)
            nodes = nodes + nodes
            nodes += goes_right

        splits = TreeSplits(np.concatenate(cells, axis=1), drawn, widths, shifts)
        self._credit(among_all, splits.cells, np.concatenate(gains, axis=1))
        return splits, nodes

    def _credit(self, drawn: np.ndarray, cells: np.ndarray, gains: np.ndarray) -> None:
        """Share out a tree's gain among its drawn columns, which are numbered through all folds."""
        chosen = self.slots.take(cells) + np.arange(0, drawn.size, self.n_columns)[:, None]
        by_column = np.bincount(chosen.ravel(), gains.ravel(), drawn.size).reshape(drawn.shape)
        self.merit.ravel()[drawn] += by_column / (by_column.sum(1, keepdims=True) + 1e-12)
        self.n_draws.ravel()[drawn] += 1

    def _draw_columns(self, rng: np.random.Generator) -> np.ndarray:
        merit = self.merit / np.maximum(self.n_draws, 1)
        usual = merit.sum(1, keepdims=True) / merit.shape[1] + 1e-12
        chance = merit / usual + _LEAST_CHANCE
        chance[self.n_draws == 0] = _UNTRIED_CHANCE
        chance *= self.can_cut
        chance /= -rng.standard_exponential(chance.shape[1])
        drawn = chance.argsort(kind="stable")[:, : self.n_columns]
        drawn.sort()
        return drawn

    def _coarse_cells(
        self, rows: TreeRows, drawn: np.ndarray, widths: np.ndarray, shifts: np.ndarray
    ) -> np.ndarray:
        """Return each row's place in a node's histogram, as (drawn columns, rows)."""
        added = (shifts + self.first_cells * widths).astype(np.uint16)[:, :, None]
        divisors = widths.astype(np.uint16)[:, :, None]
        cells = [bins.take(columns, axis=0) for bins, columns in zip(rows.bins_by_fold, drawn, strict=True)]
        for own, shift, divisor in zip(cells, added, divisors, strict=True):
            own += shift
            own //= divisor
        return np.concatenate(cells, axis=1)

    def _best_splits(self, left: np.ndarray, n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's best split, as the last cell on its left, and its gain."""
        right = left[:, -1:] - left
        gain = self._fit(left)
        gain += self._fit(right)
        gain -= gain[-1].copy()  # the last bin stands for no split
        if self.min_leaf:
            is_small = np.minimum(left[-1, :-1], right[-1, :-1]) < self.min_leaf
            gain[:-1] -= _FORBIDDEN * is_small.astype(np.float32)
        by_node = gain.T.reshape(n_nodes, -1)
        best = by_node.argmax(1)
        return best, by_node.take(best + np.arange(0, by_node.size, by_node.shape[1]))

    def _left_sums(self, histograms: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Return the sums up to each bin, (channels, bins, nodes × columns)."""
        cells = histograms.view(np.int32).astype(np.float32).reshape(len(histograms), len(units), -1)
        cells *= units
        sums = self.regroup @ cells.reshape(len(cells), -1, 2 * self.n_bins).mT
        return sums.reshape(2 * len(cells), self.n_bins, -1)

    def _fit(self, sums: np.ndarray) -> np.ndarray:
        squares = sums[0] * sums[0]
        for at in range(1, len(sums) - 1):
            squares += sums[at] * sums[at]
        squares /= sums[-1] + self.penalty
        return squares


def _channels(slope: np.ndarray, curvature: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return an odd number of slopes, and the curvature."""
    if len(slope) == 1:
        return np.concatenate([slope, curvature])
    slope = mixed_down(slope, _SKETCH, rng)
    padding = np.zeros((1 - len(slope) % 2, slope.shape[1]), dtype=np.float32)
    return np.concatenate([slope, padding, curvature.sum(0, keepdims=True) / len(curvature)])
