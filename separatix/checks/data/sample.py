"""A small dense view of the cohort, which bounds the cost of every data check."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from separatix._arrays import Matrix
from separatix._cohort.cohort import Cohort
from separatix._cohort.sampling import take_evenly
from separatix.checks.data.indicators import level_codes

MAX_ROWS = 2000
MAX_DENSE_COLUMNS = 4000
MAX_SPARSE_COLUMNS = 500
_SCREEN_ROWS = 128
_SCREEN_CLASSES = 8
_SCREEN_CELLS = 200_000


@dataclass(frozen=True)
class DataView:
    """Shuffled rows of the cohort, with each category's indicators folded into one column of codes.

    Checks look at many columns on the few ``screen_rows``, then at the suspects on all ``rows``.
    A column goes by the position of its first feature in the cohort's matrix.
    """

    cohort: Cohort

    @cached_property
    def rows(self) -> np.ndarray:
        """Cohort positions in random order. Classes take turns, so that any first few hold the rare ones."""
        order = np.random.default_rng(0).permutation(len(self.cohort.rows))
        return order[take_evenly(self.cohort.target.class_codes()[order], MAX_ROWS)]

    @cached_property
    def screen_rows(self) -> np.ndarray:
        rows = self.rows
        target = self.cohort.target
        if target.n_classes > _SCREEN_CLASSES:
            commonest = np.argsort(-np.bincount(target.values))[:_SCREEN_CLASSES]
            rows = rows[np.isin(target.values[rows], commonest)]
        width = MAX_SPARSE_COLUMNS if sparse.issparse(self.cohort.cleaned) else self.cohort.cleaned.shape[1]
        return rows[: max(_SCREEN_ROWS // 2, min(_SCREEN_ROWS, _SCREEN_CELLS // width))]

    @cached_property
    def columns(self) -> np.ndarray:
        """The columns to screen: of a sparse matrix the fullest, of a very wide dense one both ends."""
        X = self.cohort.cleaned
        if not isinstance(X, np.ndarray):
            found, counts = np.unique(X[self.screen_rows].indices, return_counts=True)
            columns = found[np.argsort(-counts, kind="stable")[:MAX_SPARSE_COLUMNS]]
        else:
            columns = np.arange(X.shape[1])
            columns = np.delete(columns, np.s_[MAX_DENSE_COLUMNS // 2 : -MAX_DENSE_COLUMNS // 2])
        folded = [feature for features in self.categories.values() for feature in features]
        kept = set(columns.tolist()).difference(folded, self.cohort.left_out)
        return np.array(sorted(kept.union(self.categories)), dtype=np.intp)

    @cached_property
    def screen(self) -> np.ndarray:
        """The values of ``columns`` on ``screen_rows``, (columns, rows)."""
        return self.values(self.columns, self.screen_rows)

    @cached_property
    def categories(self) -> dict[int, range]:
        """The features of each category that has several."""
        found, start = {}, 0
        for reading in self.cohort.columns.readings:
            if reading.kind == "category" and reading.n_features > 1:
                found[start] = range(start, start + reading.n_features)
            start += reading.n_features
        return found

    @cached_property
    def subjects(self) -> dict[str, np.ndarray]:
        """A code per cohort row, for each column that looks like subjects."""
        columns = self.cohort.columns
        found = {} if columns.encoder is None else columns.encoder.subjects_
        return {columns.readings[at].name: self.cohort.of_sampled(codes) for at, codes in found.items()}

    def values(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return these sorted columns on these rows, (columns, rows)."""
        X = self.cohort.cleaned
        values = np.ascontiguousarray(cells(X, rows, columns).T)
        folded = [at for at, column in enumerate(columns.tolist()) if column in self.categories]
        if folded:
            groups = [self.categories[column] for column in columns[folded].tolist()]
            values[folded] = level_codes(X[rows], groups)
        return values

    def name(self, column: int) -> str:
        """Return the caller's own name for the column that a feature came from."""
        columns = self.cohort.columns
        return (
            columns.readings[columns.sources([column])[0]].name if columns.encoder else columns.name(column)
        )


def cells(X: Matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return a dense block of X, for sorted columns, at a cost that does not grow with its width."""
    if not len(columns):
        return np.zeros((len(rows), 0))
    if isinstance(X, np.ndarray):
        whole_rows = X.flags.c_contiguous and 4 * len(columns) > X.shape[1]
        return X[rows].take(columns, axis=1) if whole_rows else X[np.ix_(rows, columns)]
    X = X[rows]
    block = np.zeros((len(rows), len(columns)))
    wanted = np.flatnonzero(np.isin(X.indices, columns, kind="table"))
    at = np.searchsorted(X.indptr, wanted, side="right") - 1, np.searchsorted(columns, X.indices[wanted])
    block[at] = X.data[wanted]
    return block
