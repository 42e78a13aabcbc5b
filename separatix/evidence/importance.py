"""Held-out permutation importance, by the caller's own columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from separatix.data.tables import take_rows
from separatix.data.tables.containers import library_of
from separatix.data.targets import Target
from separatix.evidence.estimators import predict

MAX_COLUMNS = 2000
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Importance:
    """How far ``metric`` falls when a column is shuffled.

    ``drops`` is (repeats, columns), over all folds' rows together, and ``by_fold`` is (folds, columns).
    ``baseline`` is the score of the same ``n_rows`` rows as they are.
    """

    columns: tuple[str, ...]
    metric: str
    baseline: float
    drops: np.ndarray
    by_fold: np.ndarray
    n_rows: int

    @property
    def mean(self) -> np.ndarray:
        return self.drops.mean(0)


def column_names(X: Any) -> tuple[str, ...]:
    """Return a frame's own names, or x0, x1 and so on. A list of documents is one column."""
    if library_of(X, "DataFrame"):
        return tuple(map(str, X.columns))
    return tuple(f"x{j}" for j in range(X.shape[1] if len(X.shape) > 1 else 1))


def shuffled_predictions(
    estimator: Any, X: Any, rows: np.ndarray, donors: np.ndarray, target: Target, needs: str
) -> np.ndarray:
    """Predict ``rows`` of X with each column in turn taken from the ``donors`` (repeats, rows).

    The result is (columns, repeats, rows, ...).
    """
    parts: list = []
    for columns in _batches(len(column_names(X)), donors.size):
        stacked = _stack(X, np.tile(rows, len(donors)), donors.ravel(), columns)
        parts.append(predict(estimator, stacked, target, with_scores=needs != "decisions").get(needs))
    predicted = np.concatenate(parts)
    return predicted.reshape(-1, *donors.shape, *predicted.shape[1:])


def _batches(n_columns: int, n_rows: int) -> Iterator[np.ndarray]:
    step = max(1, _CELLS_AT_ONCE // (n_rows * n_columns))
    return (np.arange(start, min(start + step, n_columns)) for start in range(0, n_columns, step))


def _stack(X: Any, rows: np.ndarray, donors: np.ndarray, columns: np.ndarray) -> Any:
    """Return one copy of ``rows`` per column, in which that column is the donors'."""
    if len(X.shape) == 1:
        return take_rows(X, donors)
    own, other, changed = (
        np.tile(rows, len(columns)),
        np.tile(donors, len(columns)),
        columns.repeat(len(rows)),
    )
    stacked = take_rows(X, own)
    if sparse.issparse(X):
        given = X[other]
        stacked.data[stacked.indices == changed.repeat(np.diff(stacked.indptr))] = 0
        given.data[given.indices != changed.repeat(np.diff(given.indptr))] = 0
        return stacked + given
    if isinstance(X, np.ndarray):
        stacked[np.arange(len(own)), changed] = X[other, changed]
        return stacked
    sources = ((j, np.where(changed == j, other, own)) for j in columns.tolist())
    if library_of(X, "DataFrame") == "polars":
        return stacked.with_columns(X.to_series(j).gather(source) for j, source in sources)
    stacked = stacked.reset_index(drop=True)
    for j, source in sources:
        stacked.isetitem(j, X.iloc[source, j].set_axis(stacked.index))
    return stacked.copy()  # which joins the columns into blocks again
