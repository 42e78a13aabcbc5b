"""Small operations on a matrix that may be dense or sparse."""

from typing import Any

import numpy as np
from scipy import sparse

Matrix = Any  # an ndarray or a CSR array


def dense(X: Matrix) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


def as_numbers(X: Matrix, names: Any = None) -> Matrix:
    """Return X in float64, refusing infinite cells."""
    X = sparse.csr_array(X, dtype=float) if sparse.issparse(X) else np.asarray(X, dtype=float)
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    infinite = np.isinf(X.data if sparse.issparse(X) else X)
    if infinite.any():
        column = int(X.indices[infinite][0] if sparse.issparse(X) else infinite.any(0).argmax())
        raise ValueError(
            f"X contains infinity in column {column if names is None else str(names[column])!r}. "
            "Replace it with a finite number, or with NaN to mark it as missing."
        )
    return X


def filled_columns(X: Matrix) -> np.ndarray:
    """Return the positions of the columns that a sparse matrix fills in most rows; all, if it is dense."""
    if not sparse.issparse(X):
        return np.arange(X.shape[1])
    return np.flatnonzero(np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0] / 2)


def take_columns(X: Matrix, columns: np.ndarray) -> np.ndarray:
    """Return these sorted, distinct columns as a dense array, without a copy where that is X itself."""
    return dense(X if len(columns) == X.shape[1] else X[:, columns])


def spread_rows(n_rows: int, at_most: int) -> slice:
    """Return a slice of at most so many evenly spaced rows."""
    return slice(None, None, -(-n_rows // at_most))
