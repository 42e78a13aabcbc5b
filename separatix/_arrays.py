"""Array steps that several parts of the package share."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from separatix._messages import either, named

type Matrix = np.ndarray | sparse.csr_array

_CELLS_AT_ONCE = 500_000  # 4 MB of floats
_MAX_EXPONENT = 1000  # two to this power, and its inverse, are ordinary floats
_ROWS_SAMPLED = 5000  # enough to show nearly every label
_WIDEST_INDEXED = 2**17  # past this many sparse columns, an array with an entry for each is over 1 MB
_MAX_LABELS_SEARCHED = 1000  # among more, sorting the rows is faster than searching for each


def dense(X: Matrix) -> np.ndarray:
    """Return a sparse matrix as an array, and anything else as it is."""
    if isinstance(X, np.ndarray) or not sparse.issparse(X):
        return X
    return X.toarray()


def as_numbers(X: ArrayLike | Matrix, names: Sequence | np.ndarray | None = None) -> Matrix:
    """Return X in float64, refusing infinite cells."""
    if sparse.issparse(X):
        numbers = sparse.csr_array(X, dtype=float)
        if not numbers.has_canonical_format:
            numbers = numbers.copy()
            numbers.sum_duplicates()
        infinite_columns = numbers.indices[np.isinf(numbers.data)]
    else:
        numbers = np.asarray(X, dtype=float)
        infinite_columns = np.flatnonzero(np.isinf(numbers).any(axis=0))
    if len(infinite_columns):
        position = int(infinite_columns[0])
        column = position if names is None else str(names[position])
        raise ValueError(
            f"{named('X')} contains infinity in column {column!r}. "
            "Replace it with a finite number, or with NaN to mark it as missing."
        )
    return numbers


def filled_columns(X: Matrix) -> np.ndarray:
    """Return the positions of the columns that a sparse matrix fills in most rows; all, if it is dense."""
    n_rows, n_columns = X.shape
    if isinstance(X, np.ndarray) or not sparse.issparse(X):
        return np.arange(n_columns)
    columns, n_filled = count_columns(X.indices, n_columns)
    return columns[n_filled > n_rows / 2]


def count_columns(indices: np.ndarray, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns that occur among a sparse matrix's ``indices``, in order, and how often."""
    if n_columns > max(_WIDEST_INDEXED, len(indices)):
        return np.unique(indices.astype(np.intp), return_counts=True)
    counts = np.bincount(indices)
    return np.flatnonzero(counts), counts[counts > 0]


def _is_mostly_unused(X: Matrix) -> bool:
    return not isinstance(X, np.ndarray) and sparse.issparse(X) and X.shape[1] > max(_WIDEST_INDEXED, X.nnz)


def select_columns(X: Matrix, columns: np.ndarray | Sequence[int]) -> Matrix:
    """Return ``X[:, columns]``. SciPy's own way takes memory for every column, filled or not."""
    if not _is_mostly_unused(X):
        return X[:, columns]
    cells = sparse.csr_array(X)
    wanted, order = np.unique(np.asarray(columns, dtype=np.intp), return_inverse=True)
    at = np.searchsorted(wanted, cells.indices)
    kept = np.flatnonzero(np.r_[wanted, -1][at] == cells.indices)
    parts = cells.data[kept], at[kept], np.searchsorted(kept, cells.indptr)
    return sparse.csr_array(parts, shape=(X.shape[0], len(wanted)))[:, order]


def narrowed(X: Matrix) -> Matrix:
    """Drop the empty columns of a very wide sparse matrix, for work that names no column."""
    if isinstance(X, np.ndarray) or not _is_mostly_unused(X):
        return X
    return select_columns(X, np.unique(X.indices))


def take_columns(X: Matrix, columns: np.ndarray) -> np.ndarray:
    """Return these sorted, distinct columns as a dense array, without a copy where that is X itself."""
    return dense(X if len(columns) == X.shape[1] else select_columns(X, columns))


def spread_rows(n_rows: int, at_most: int) -> slice:
    """Return a slice of at most so many evenly spaced rows."""
    return slice(None, None, -(-n_rows // at_most))


def batches(
    count: int, cells_each: int, at_least: int = 1, cells_at_once: int | None = None
) -> Iterator[slice]:
    """Split ``count`` items into runs of about ``cells_at_once`` cells, by default 500,000."""
    step = max(at_least, (cells_at_once or _CELLS_AT_ONCE) // max(cells_each, 1))
    for start in range(0, count, step):
        yield slice(start, min(start + step, count))


def ratio(top: np.ndarray | float, bottom: np.ndarray | float, empty: float = 0.0) -> np.ndarray:
    """Divide, giving ``empty`` where there is nothing to divide by."""
    result = np.full(np.broadcast(top, bottom).shape, empty)
    return np.divide(top, bottom, out=result, where=bottom != 0)


def summing(codes: np.ndarray, size: int, weights: np.ndarray | None = None) -> sparse.csc_array:
    """Return the matrix whose product with rows sums them by code."""
    cells = np.ones(len(codes)) if weights is None else weights
    starts = np.arange(len(codes) + 1)
    return sparse.csc_array((cells, codes, starts), shape=(size, len(codes)))


def mixed_down(values: np.ndarray, at_most: int, rng: np.random.Generator) -> np.ndarray:
    """Return ``values`` (..., outputs, rows), or if its outputs are more, so many random mixtures of them."""
    n_outputs = values.shape[-2]
    if n_outputs <= at_most:
        return values
    return rng.standard_normal((at_most, n_outputs), dtype=np.float32) @ values


def distinct(values: np.ndarray) -> np.ndarray:
    """Return the sorted distinct numbers. Asked for no counts, NumPy hashes them, at five times the cost."""
    return np.unique(values, return_counts=True)[0]


def count_steps(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Return one less than each column's number of distinct values, missing cells aside."""
    return (np.diff(np.sort(values, axis=axis), axis=axis) > 0).sum(axis)


def varies(values: np.ndarray) -> np.ndarray:
    """Return whether each column has two distinct values, missing cells aside."""
    lowest, highest = _extremes(values)
    return highest > lowest


def _extremes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lowest = np.fmin.reduce(values, axis=0, initial=np.inf)
    highest = np.fmax.reduce(values, axis=0, initial=-np.inf)
    return lowest, highest


def standardise(values: np.ndarray) -> np.ndarray:
    """Centre each column and divide by its sample sd. Missing cells and constant columns become zeros.

    The squares of a column that varies sum to one less than the rows, whatever its offset and its unit.

    Examples
    --------
    >>> standardise(np.array([[1e15, 7], [1e15 + 1, 7], [1e15 + 2, np.nan]]))
    array([[-1.,  0.],
           [ 0.,  0.],
           [ 1.,  0.]])
    """
    values = np.asarray(values, dtype=float)
    lowest, highest = _extremes(values)
    unused = np.isnan(values) | (highest <= lowest)

    # A power of two brings each column near 1 without rounding it, so no square overflows or vanishes.
    _, exponent = np.frexp(np.maximum(highest, -lowest))
    factor = np.ldexp(1.0, -exponent.clip(-_MAX_EXPONENT, _MAX_EXPONENT))
    scaled = values * factor
    scaled -= highest * factor  # or the mean would be rounded at the size of the offset
    scaled[unused] = 0

    n_used = len(values) - unused.sum(axis=0)
    scaled -= ratio(scaled.sum(axis=0), n_used)
    scaled[unused] = 0
    squares = np.einsum("ij,ij->j", scaled, scaled)
    scaled *= np.sqrt(ratio(len(values) - 1, squares))
    return scaled


def sorted_codes(values: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct values of the parameter ``name``, and each row's position among them.

    Examples
    --------
    >>> sorted_codes(np.array([30, 10, 30]), "y")
    (array([10, 30]), array([1, 0, 1]))
    """
    if values.dtype.kind in "OT":
        return _codes_by_hashing(values, name)
    is_whole = values.dtype.kind in "iu" and len(values) > 0
    if is_whole and int(values.max()) - int(values.min()) <= len(values):
        return _codes_by_counting(values)
    return _codes_by_search(values)


def factorize(cells: list) -> tuple[list, np.ndarray]:
    """Return the distinct cells in order of appearance, and each cell's position among them."""
    seen = list(dict.fromkeys(cells))
    position = dict(zip(seen, range(len(seen)), strict=True))
    return seen, np.fromiter(map(position.__getitem__, cells), np.intp, len(cells))


def _codes_by_hashing(values: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    try:
        seen, codes = factorize(values.tolist())
        order = sorted(range(len(seen)), key=seen.__getitem__)
    except TypeError as error:
        opening = either("Unknown label type: ")  # scikit-learn's words, which its checks look for
        raise ValueError(f"{opening}{named(name)} mixes text and numbers. Give it one type.") from error
    labels = np.empty(len(seen), values.dtype)
    labels[:] = [seen[at] for at in order]
    return labels, np.argsort(order).astype(np.intp)[codes]


def _codes_by_counting(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lowest = values.min()
    offsets = np.subtract(values, lowest, dtype=np.intp, casting="unsafe")
    present = np.bincount(offsets) > 0
    labels = np.flatnonzero(present).astype(values.dtype) + lowest
    if present.all():
        return labels, offsets
    code_of_offset = np.cumsum(present) - 1
    return labels, code_of_offset[offsets]


def _codes_by_search(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # A sample shows nearly every label, so only the rows that it misses are ever sorted.
    labels = np.unique(values[spread_rows(max(len(values), 1), _ROWS_SAMPLED)])
    if len(labels) > _MAX_LABELS_SEARCHED:
        return np.unique(values, return_inverse=True)
    codes = np.searchsorted(labels, values)
    missed = labels.take(codes, mode="clip") != values
    if missed.any():
        labels = np.union1d(labels, values[missed])
        codes = np.searchsorted(labels, values)
    return labels, codes


def check_weights(weights: np.ndarray, name: str = "sample_weight") -> np.ndarray:
    """Return the weights as floats, if they are finite, not negative and not all zero."""
    weights = np.asarray(weights, dtype=float)
    if not np.isfinite(weights).all():
        raise ValueError(f"{named(name)} has missing or infinite values. Give every row a finite weight.")
    if (weights < 0).any():
        raise ValueError(f"{named(name)} has negative values. Use zero to leave a row out.")
    if not weights.any():
        raise ValueError(
            f"Every {either(name, 'weight')} is zero. Give at least some rows a positive weight."
        )
    return weights
