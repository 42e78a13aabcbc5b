"""From the caller's X to the scaled columns that the rungs see."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from separatix.data.columns import Columns, read_columns
from separatix.data.inputs import check_features
from separatix.data.matrices import Matrix
from separatix.data.tables.containers import library_of
from separatix.data.targets import Target


@dataclass(frozen=True)
class Reader:
    """Hides the columns to leave out, applies the caller's fitted preprocessor, and returns numbers."""

    hidden: dict[int, Any]
    preprocessor: Any
    columns: Columns

    def __call__(self, X: Any) -> Matrix:
        X = _hold_constant(X, self.hidden)
        return self.columns.transform(
            X if self.preprocessor is None else check_features(self.preprocessor.transform(_own(X)))
        )


def fit_reader(
    X: Any, target: Target, preprocessor: Any, leave_out: tuple[int, ...]
) -> tuple[Reader, Matrix]:
    """Fit on training rows, and return the reader with those rows as numbers."""
    # A preprocessor may count on every column being there, so a hidden one stays, holding one value.
    hidden = {column: _first_cell(X, column) for column in leave_out}
    X = _hold_constant(X, hidden)
    if preprocessor is not None:
        preprocessor = clone(preprocessor)
        X = check_features(preprocessor.fit_transform(_own(X), target.decode(target.values)))
    columns, matrix = read_columns(X)
    return Reader(hidden, preprocessor, columns), matrix


def _own(X: Any) -> Any:
    """Copy rows that may be a view of the caller's, since a preprocessor may work in place."""
    return X if library_of(X, "DataFrame", "Series") == "polars" else X.copy()


def _first_cell(X: Any, column: int) -> Any:
    return X.iloc[0, column] if library_of(X, "DataFrame") == "pandas" else X[0, column]


def _hold_constant(X: Any, values: dict[int, Any]) -> Any:
    if not values:
        return X
    if sparse.issparse(X):
        return X.multiply(~np.isin(np.arange(X.shape[1]), list(values))).tocsr()
    if library_of(X, "DataFrame") == "polars":
        series = ((X.to_series(column), value) for column, value in values.items())
        return X.with_columns(column.clear().extend_constant(value, len(X)) for column, value in series)
    X = X.copy()
    for column, value in values.items():
        if isinstance(X, np.ndarray):
            X[:, column] = value
        else:
            X.isetitem(column, [value] * len(X))
    return X
