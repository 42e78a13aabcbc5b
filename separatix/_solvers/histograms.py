"""Sum rows by node and cell, level after level of a tree. The sums are whole numbers, so they are exact."""

import numpy as np
from scipy import sparse

_LARGEST_SUM = np.float32(2**30)  # with a bit to spare in 32
_CELLS_WORTH_SUBTRACTING = 40_000  # rows × columns; fewer are summed sooner than they are picked out


def packed(channels: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Round the channels to whole numbers, two to an integer, so that one addition sums both.

    Return these pairs, and each fold's unit, which is as fine as lets no sum overflow.
    """
    # A fold of a few units may have none in the bag.
    sizes = np.abs(channels) if channels.size else np.zeros((len(channels), 1), dtype=channels.dtype)
    starts = np.minimum(bounds[:-1], sizes.shape[1] - 1)
    totals = np.add.reduceat(sizes, starts, axis=1)
    units = totals.max(0) / _LARGEST_SUM + np.float32(1e-30)
    whole = (channels / units.repeat(bounds[1:] - bounds[:-1])).astype(np.int64)
    return whole[::2] + (whole[1::2] << 32), units[:, None]


class Adder:
    """Adds up values by node and cell."""

    def __init__(self, most_nodes: int, n_columns: int, n_bins: int) -> None:
        self.per_node = n_columns * n_bins
        starts = np.arange(most_nodes, dtype=np.int32) * self.per_node
        self.starts = starts[:, None].repeat(n_columns, axis=1)
        self.matrices: dict[int, sparse.csr_array] = {}  # making one costs more than a small histogram does

    def __call__(self, cells: np.ndarray, values: np.ndarray, nodes: np.ndarray, n_nodes: int) -> np.ndarray:
        """Return a histogram (nodes, cells) for each row of ``values``, which has an entry for each cell."""
        places = self.starts.take(nodes, axis=0)
        places += cells
        if n_nodes not in self.matrices:
            self.matrices[n_nodes] = sparse.csr_array((1, n_nodes * self.per_node), dtype=np.int64)
        # A sparse matrix adds up its repeated entries when made dense: the quickest histogram that SciPy has.
        matrix = self.matrices[n_nodes]
        matrix.indices = places.ravel()
        matrix.indptr[1] = places.size
        histograms = np.empty((len(values), 1, matrix.shape[1]), dtype=np.int64)
        for at in range(len(values)):
            matrix.data = values[at]
            matrix.toarray(out=histograms[at])
        return histograms.reshape(len(values), n_nodes, -1)


class Histograms:
    """Those of one tree, from its rows' ``cells`` (rows, columns) and ``pairs`` (pairs, rows)."""

    def __init__(self, adder: Adder, cells: np.ndarray, pairs: np.ndarray) -> None:
        self.adder = adder
        self.cells = cells
        self.pairs = pairs
        self.repeated = pairs.repeat(cells.shape[1], axis=1)
        self.last: np.ndarray | None = None

    def next_level(self, nodes: np.ndarray, n_nodes: int) -> np.ndarray:
        """Return each pair's histogram (nodes, cells). Nodes ``2i`` and ``2i + 1`` split the last ``i``."""
        if self.last is not None and self.cells.size > _CELLS_WORTH_SUBTRACTING:
            self.last = self._by_subtraction(nodes, n_nodes, self.last)
        else:
            self.last = self.adder(self.cells, self.repeated, nodes, n_nodes)
        return self.last

    def _by_subtraction(self, nodes: np.ndarray, n_nodes: int, of_parents: np.ndarray) -> np.ndarray:
        """Sum only the smaller child's rows: the other child has the rest of their parent's."""
        sizes = np.bincount(nodes, minlength=n_nodes)
        smaller = np.arange(0, n_nodes, 2) + (sizes[1::2] < sizes[::2])
        is_smaller = np.zeros(n_nodes, dtype=bool)
        is_smaller[smaller] = True
        rows = is_smaller.take(nodes).nonzero()[0]
        values = self.pairs.take(rows, axis=1).repeat(self.cells.shape[1], axis=1)
        histograms = self.adder(self.cells.take(rows, axis=0), values, nodes.take(rows), n_nodes)
        histograms[:, smaller ^ 1] = of_parents - histograms.take(smaller, axis=1)
        return histograms
