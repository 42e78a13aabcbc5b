"""What the data checks read: a small dense view of the cohort, and how its columns go with the target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from separatix._arrays import Matrix, dense, ratio, select_columns, standardise
from separatix._cohort.cohort import Cohort
from separatix._cohort.hazards.indicators import exclusive_runs
from separatix._cohort.sampling import take_evenly

# The data checks run in every fit, so their cost must not grow with the data.
MAX_ROWS = 2000
MAX_DENSE_COLUMNS = 4000
MAX_SPARSE_COLUMNS = 500
_SCREEN_ROWS = 128
_SCREEN_CLASSES = 8
_SCREEN_CELLS = 200_000


def indicator_runs(columns: np.ndarray, values: np.ndarray) -> list[range]:
    """Return the runs of 0/1 columns of which a row has at most one, and most rows have one."""
    is_flag = ((values == 0) | (values == 1)).all(1)
    if is_flag.sum() < 2:
        return []
    marks = (values == 1) | ~is_flag[:, None]  # any other column ends a run
    runs = exclusive_runs(sparse.csr_array(marks.T))
    return [range(columns[run[0]], columns[run[-1]] + 1) for run in runs]


def level_codes(X: Matrix, groups: list[range]) -> np.ndarray:
    """Return a number for each row's level in each group of indicators, (groups, rows)."""
    features = np.concatenate(groups)
    starts = np.cumsum([0, *map(len, groups)])
    fold = sparse.csr_array((features + 1.0, features, starts), shape=(len(groups), X.shape[1]))
    return dense(X @ fold.T).T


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
        found = {}
        start = 0
        for reading in self.cohort.columns.readings:
            if reading.kind == "category" and reading.n_features > 1:
                found[start] = range(start, start + reading.n_features)
            start += reading.n_features
        return found

    @cached_property
    def missing_levels(self) -> dict[int, int]:
        """The code that `level_codes` gives to a missing cell, in each category that has such a level."""
        columns = self.cohort.columns
        return {
            column: feature + 1
            for column, features in self.categories.items()
            for feature in features
            if columns.name(feature).endswith("=(missing)")
        }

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
        (source,) = self.cohort.columns.sources([column])
        return self.cohort.column_name(source)


def cells(X: Matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return a dense block of X, for sorted columns, at a cost that does not grow with its width."""
    if not len(columns):
        return np.zeros((len(rows), 0))
    if isinstance(X, np.ndarray):
        whole_rows = X.flags.c_contiguous and 4 * len(columns) > X.shape[1]
        return X[rows].take(columns, axis=1) if whole_rows else X[np.ix_(rows, columns)]
    return dense(select_columns(X[rows], columns))


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Return rows whose dot products are correlations. Missing cells take their row's mean."""
    return standardise(values.T).T / np.sqrt(max(values.shape[1] - 1, 1))


def strengths(values: np.ndarray) -> np.ndarray:
    """Return |r| for every pair of rows, with zeros on the diagonal."""
    unit = unit_rows(values).astype(np.float32)
    strength = unit @ unit.T
    np.fill_diagonal(strength, 0)
    return np.abs(strength, out=strength)


def unexplained(
    values: np.ndarray, outputs: np.ndarray, units: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the share left unexplained and the evidence for it, each (outputs, columns).

    Sort the rows by the column. If it determines the target, neighbours have nearly the same target; if it
    says nothing, they differ as much as any two rows. The ratio estimates 1 - R² (von Neumann's ratio; for
    classes, the share of Gini impurity left) with no model to fit.

    ``values`` is (columns, rows), with the rows in random order. Rows of one unit are alike for other
    reasons, so they are not compared. The evidence is how many of the pairs would differ by chance.
    """
    values = np.where(np.isnan(values), np.inf, values)  # missing is one more value
    order = np.argsort(values, axis=1)
    counted, tied = _pairs(np.take_along_axis(values, order, 1), None if units is None else units[order])
    n_pairs = counted.sum(1)
    shares = []
    evidence = []
    for y in outputs:
        steps = np.diff(y[order], axis=1)
        if y.dtype.kind == "f":
            left = (steps * steps * counted).sum(1)
            chance = 2 * y.var() * n_pairs
            # Ranks without ties have a variance of n² / 12, and ties lower it.
            differing = n_pairs * min(1, 12 * y.var() / len(y) ** 2)
        else:
            counts = np.bincount(y)
            changes = (steps != 0) & counted
            # Even a perfect column must pass from each class to the next.
            passes = np.minimum((changes & ~tied).sum(1), np.count_nonzero(counts) - 1)
            left = changes.sum(1) - passes
            chance = differing = (n_pairs - passes) * (1 - ((counts / len(y)) ** 2).sum())
        shares.append(ratio(left, chance, 1.0))
        evidence.append(differing)
    return np.array(shares), np.array(evidence)


def _pairs(ordered: np.ndarray, units: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return which neighbours to compare, and which are tied. Two levels of a code may differ freely."""
    tied = ordered[:, 1:] == ordered[:, :-1]
    counted = np.ones_like(tied) if units is None else units[:, 1:] != units[:, :-1]
    tied &= counted
    counted[:, 1:-1] &= ~(tied[:, :-2] & tied[:, 2:]) | tied[:, 1:-1]
    return counted, tied
