"""Columns that came one-hot encoded, read as the one column that they were."""

import re
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from separatix._arrays import Matrix, select_columns, spread_rows
from separatix._cohort.cohort import Cohort, renumbered
from separatix._cohort.standards import LOOK, NEARLY_ALL, SAMPLE
from separatix.data.tables._subjects import common_start, is_id, words_of

_SEPARATOR = re.compile(r"[\W_]+")


def folded_indicators(cohort: Cohort, fewest: int) -> Iterator[tuple[str, tuple[int, ...], np.ndarray]]:
    """Yield the name, the positions in X and the codes of each run of at least so many indicators."""
    if not all(_has_run(cohort, n_rows, fewest) for n_rows in (LOOK, SAMPLE)):
        return
    marks = sparse.csr_array(_marks(cohort.matrix))
    for run in exclusive_runs(marks):
        if _are_given(cohort, run, fewest):
            codes = select_columns(marks, run) @ np.arange(1, len(run) + 1)
            sources = cohort.columns.sources(run)
            yield _stem([cohort.column_name(source) for source in sources]), sources, renumbered(codes)


def whole_encodings(X: Matrix) -> list[int]:
    """Return the columns of each run in which nearly every row has a mark."""
    n_rows = X.shape[0]
    marks = sparse.csr_array(_marks(X))
    runs = [run for run in exclusive_runs(marks) if select_columns(marks, run).sum() > NEARLY_ALL * n_rows]
    return [column for run in runs for column in run]


def exclusive_runs(marks: sparse.csr_array) -> list[range]:
    """Return the runs of columns in which a row has at most one mark, and most rows have one."""
    columns, at, counts = np.unique(marks.indices, return_inverse=True, return_counts=True)
    rows = np.repeat(np.arange(marks.shape[0]), np.diff(marks.indptr))
    follows = np.flatnonzero(rows[1:] == rows[:-1])
    starts = np.zeros(len(columns), dtype=np.intp)  # of the longest run that ends at each column
    np.maximum.at(starts, at[follows + 1], at[follows] + 1)
    starts = np.maximum.accumulate(starts)
    before = np.r_[0, counts.cumsum()]
    n_marked = before[1:] - before[starts]
    ends = np.flatnonzero((starts < np.arange(len(columns))) & (2 * n_marked >= marks.shape[0]))
    runs: list[range] = []
    is_taken = np.zeros(len(columns), dtype=bool)
    for end in ends[np.argsort(-n_marked[ends], kind="stable")]:
        if not is_taken[starts[end] : end + 1].any():
            is_taken[starts[end] : end + 1] = True
            runs.append(range(columns[starts[end]], columns[end] + 1))
    return sorted(runs, key=lambda run: run.start)


def _has_run(cohort: Cohort, n_rows: int, fewest: int) -> bool:
    """A first look."""
    marks = _marks(cohort.matrix[spread_rows(len(cohort.rows), n_rows)])
    if isinstance(marks, np.ndarray) and np.count_nonzero(marks.mean(0) < 1 / 2) < fewest:
        return False
    return any(_are_given(cohort, run, fewest) for run in exclusive_runs(sparse.csr_array(marks)))


def _marks(X: Matrix) -> Matrix:
    """A scaler may have moved an indicator's zero."""
    return np.fmin.reduce(X) < X if isinstance(X, np.ndarray) else X != 0


def _are_given(cohort: Cohort, run: range, fewest: int) -> bool:
    """Say whether these are enough of the caller's own columns, not a category's levels or a text's words."""
    return fewest <= len(run) <= len(cohort.rows) and len(cohort.columns.sources(run)) == len(run)


def _stem(names: list[str]) -> str:
    """Return the name that pandas or scikit-learn put before each level, or else the first and the last."""
    shared = common_start(names).rpartition("__")[2]  # a ColumnTransformer puts its step's name first
    stems = [shared[: cut.start()] for cut in _SEPARATOR.finditer(shared) if cut.start()]
    # A level may have separators too, as P-001 has. Yet customer_type is not about customers.
    ids = [
        stem for stem in stems if is_id(stem) and (" " in words_of(stem) or _is_short(shared[len(stem) :]))
    ]
    return (ids or stems or [f"{names[0]} to {names[-1]}"])[-1]


def _is_short(text: str) -> bool:
    return sum(map(str.isalpha, text)) <= 2
