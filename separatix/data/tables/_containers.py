"""Frames, series, arrays and lists behind a few plain functions. No frame library is imported."""

import copy
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from separatix._arrays import factorize
from separatix.data.tables import _frames as frames
from separatix.data.tables._cells import check_cells, is_missing
from separatix.data.tables._frames import Frame, FrameColumn

type Features = Any  # a frame, an array or a sparse matrix

# scikit-learn's own words, which its checks, and callers who catch its error, look for.
NAMES_DIFFER = "The feature names should match those that were passed during fit.\n"
_ROWS_CHECKED = 100  # the encoder checks every cell that it reads; this only fails early


def is_table(X: object) -> bool:
    """Tell whether ``X`` is a frame, or an array of objects or strings.

    Raises
    ------
    TypeError
        If ``X`` is a lazy frame, or an object array that starts with cells that are neither numbers, text,
        dates nor missing.

    Examples
    --------
    >>> is_table(np.array([["a"]])), is_table(np.ones((1, 1)))
    (True, False)
    """
    if not isinstance(X, np.ndarray):
        X = frames.native(X)
        frames.refuse_lazy(X)
        return frames.is_frame(X)
    if X.dtype.kind == "O":
        check_cells(np.atleast_1d(X)[:_ROWS_CHECKED].ravel().tolist(), "X")
    return X.dtype.kind in "OUST"


def take_rows(X: Features, rows: ArrayLike | slice) -> Features:
    """Return the rows at these integer positions, or in this slice, touching no others.

    Examples
    --------
    >>> take_rows(np.arange(5) * 10, [3, 1])
    array([30, 10])
    """
    if not isinstance(rows, slice):
        rows = np.asarray(rows, dtype=np.intp)
    return frames.take(frames.native(X), rows)


def copy_of(X: Features) -> Features:
    """Return a copy that a step which works in place cannot write through."""
    X = frames.native(X)
    if frames.is_arrow(X):  # immutable
        return X
    return X.copy() if hasattr(X, "copy") else copy.copy(X)


def column_labels(X: object) -> tuple | None:
    """Return a frame's column labels as they are, or None if ``X`` is no frame."""
    X = frames.native(X)
    return tuple(frames.labels(X)) if frames.is_frame(X) else None


def are_names(labels: tuple | None) -> bool:
    """Tell whether scikit-learn would take these labels as feature names."""
    return labels is not None and set(map(type, labels)) == {str}


def column_names(X: Features) -> tuple[str, ...]:
    """Return a frame's labels as text, or x0, x1 and so on. A list of documents is one column.

    Examples
    --------
    >>> column_names(np.ones((3, 2))), column_names(np.ones(3))
    (('x0', 'x1'), ('x0',))
    """
    labels = column_labels(X)
    if labels is not None:
        return tuple(map(str, labels))
    if frames.is_series(frames.native(X)):
        return ("x0",)
    shape = X.shape if hasattr(X, "shape") else np.asarray(X[:1], dtype=object).shape
    n_columns = shape[1] if len(shape) > 1 else 1
    return tuple(f"x{j}" for j in range(n_columns))


def check_column_order(fitted_labels: tuple | None, X: object) -> None:
    """Raise a ValueError if ``X`` is a frame that has one of the fitted labels at another position."""
    labels = column_labels(X)
    if fitted_labels is None or labels is None or _are_equal(fitted_labels, labels):
        return
    _refuse_moved(fitted_labels, labels)
    # Only pandas has labels that are not text: its column 10 is "10" in any other library.
    _refuse_moved(tuple(map(str, fitted_labels)), tuple(map(str, labels)))


def with_rows_from(X: Frame, sources: dict[int, np.ndarray]) -> Frame:
    """Return a copy of a frame in which column ``j`` holds its own cells from the rows ``sources[j]``."""
    X = frames.native(X)
    columns = frames.columns_at(X, list(sources))
    moved = {j: take_rows(series, sources[j]) for j, series in zip(sources, columns, strict=True)}
    return frames.with_columns(X, moved)


def first_row(X: Features, columns: Sequence[int]) -> tuple:
    """Return the first cell of each of these columns, as Python objects. A sparse matrix gives zeros."""
    X = frames.native(X)
    if sparse.issparse(X):
        return (0,) * len(columns)
    if frames.is_frame(X):
        heads = frames.columns_at(take_rows(X, slice(1)), list(columns))
        return tuple(_portable(frames.cells(head)[0]) for head in heads)
    return tuple(_portable(X[0, j]) for j in columns)


def with_constant_columns(X: Features, columns: Sequence[int], row: tuple) -> Features:
    """Return a copy of ``X`` whose columns at these positions hold `first_row`'s cells in every row.

    The dtypes stay, unless one cannot hold its cell. A sparse matrix comes back as CSR, with zeros there.

    Examples
    --------
    >>> X = np.array([[1, 2], [3, 4]])
    >>> with_constant_columns(X, [1], first_row(X, [1]))
    array([[1, 2],
           [3, 2]])
    """
    X = frames.native(X)
    if sparse.issparse(X):
        return _without_entries(X, columns)
    if frames.is_frame(X):
        current = frames.columns_at(X, list(columns))
        constants = map(frames.constant_like, current, row, strict=True)
        return frames.with_columns(X, dict(zip(columns, constants, strict=True)))
    changed = X.astype(_dtype_that_holds(X.dtype, row))
    for j, cell in zip(columns, row, strict=True):
        changed[:, j] = cell
    return changed


def is_categorical(values: object) -> bool:
    """Tell whether ``values`` is a series that was declared categorical."""
    return frames.is_declared_categorical(frames.native(values))


def index_in_another_order(X: object, other: object) -> bool:
    """Tell whether both have a pandas index, with the same labels in different orders."""
    pair = [frames.native(X), frames.native(other)]
    if not all(map(frames.is_pandas, pair)):
        return False
    first, second = (values.index for values in pair)
    if len(first) != len(second) or first.equals(second):
        return False
    are_integers = all(
        isinstance(index.dtype, np.dtype) and index.dtype.kind == "i" for index in (first, second)
    )
    if are_integers and first.max() != second.max():  # one side was renumbered: no need to hash every label
        return False
    codes, distinct = first.append(second).factorize(use_na_sentinel=False)
    first_codes, second_codes = np.split(codes, 2)
    if np.array_equal(first_codes, second_codes):  # only the dtypes differ
        return False
    first_counts = np.bincount(first_codes, minlength=len(distinct))
    second_counts = np.bincount(second_codes, minlength=len(distinct))
    return np.array_equal(first_counts, second_counts)


def numbers_of(X: Frame) -> np.ndarray:
    """Return an all-numeric frame as float64, with NaN where missing. It may share the frame's memory."""
    X = frames.native(X)
    kinds = frames.kinds(X)
    block = frames.numbers(X, kinds)
    is_numeric = np.isin(kinds, frames.NUMERIC)
    if is_numeric.all():
        return block
    matrix = np.empty(X.shape)
    matrix[:, is_numeric] = block
    names = column_names(X)
    others = np.flatnonzero(~is_numeric).tolist()
    for j, series in zip(others, frames.columns_at(X, others), strict=True):
        try:
            matrix[:, j] = [np.nan if is_missing(cell) else float(cell) for cell in frames.cells(series)]
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {names[j]!r} must hold numbers, as it did in fit ({error}). "
                "Convert it, or fit on a frame."
            ) from None
    return matrix


def as_array(values: Any) -> tuple[np.ndarray, list[str] | None, np.ndarray]:
    """Return a target, groups or weights as a plain array.

    Returns
    -------
    array : ndarray
        In the values' natural dtype. A missing cell holds NaN or NaT, else 0, False or "".
    names : list of str or None
        The names of a frame's columns, or of a series.
    missing : ndarray of bool
        The rows with a missing cell.

    Examples
    --------
    >>> as_array([3, None, 5])
    (array([3, 0, 5]), None, array([False,  True, False]))
    """
    values = frames.native(values)
    frames.refuse_lazy(values)
    if frames.is_frame(values):
        return _from_frame(values)
    if frames.is_series(values):
        array, missing = _from_series(values)
        name = frames.series_name(values)
        return array, None if name is None else [name], missing
    array, missing = _from_array(_plain(values))
    if np.ma.isMaskedArray(values):
        missing = missing | np.ma.getmaskarray(values)
    within_row = tuple(range(1, array.ndim))
    return array, None, np.asarray(missing.any(axis=within_row))


def _are_equal(fitted_labels: tuple, labels: tuple) -> bool:
    try:
        return fitted_labels == labels
    except TypeError:  # pandas' NA is neither equal nor unequal to a label
        return False


def _refuse_moved(fitted_labels: tuple, labels: tuple) -> None:
    fitted_positions: dict[object, list[int]] = {}
    for position, label in enumerate(fitted_labels):
        fitted_positions.setdefault(label, []).append(position)
    for position, label in enumerate(labels):
        expected = fitted_positions.get(label)
        if expected and position not in expected:
            raise ValueError(
                f"{NAMES_DIFFER}Feature names must be in the same order as they were in fit. "
                f"Column {label!r} was at position {expected[0]}, and is now at {position}. "
                "Select the columns in the fitted order."
            )


def _portable(cell: object) -> object:
    """Return a cell in a form that any library takes."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]")  # nanoseconds would come out as an integer
    if isinstance(cell, np.generic):
        cell = cell.item()
    return None if is_missing(cell) and not isinstance(cell, float) else cell


def _dtype_that_holds(dtype: np.dtype, row: tuple) -> np.dtype:
    if all(_can_hold(dtype, cell) for cell in row):
        return dtype
    are_numbers = all(cell is None or isinstance(cell, Real) for cell in row)
    return np.dtype(float if are_numbers and dtype.kind in "biuf" else object)


def _can_hold(dtype: np.dtype, cell: object) -> bool:
    try:
        stored = np.array([cell], dtype=dtype)[0]
    except TypeError, ValueError, OverflowError:
        return False
    return frames.same_cell(_portable(stored), cell)


def _without_entries(X: Features, columns: Sequence[int]) -> Features:
    changed = X.tocsr(copy=True)
    changed.data[np.isin(changed.indices, list(columns))] = 0
    changed.eliminate_zeros()
    return changed


def _plain(values: Any) -> np.ndarray:
    if sparse.issparse(values):
        return values.toarray()
    array = np.asarray(values)
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        return np.asarray(values, dtype=object)  # or a NaN among strings would become "nan"
    return array


def _from_array(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if array.dtype.kind in "OT":
        cells = array.ravel().tolist()
        check_cells(cells, "A target, group or weight")
        filled, missing = _from_codes(*factorize(cells))
        return filled.reshape(array.shape), missing.reshape(array.shape)
    if array.dtype.kind in "fmM":
        return array, np.isnan(array)
    return array, np.zeros(array.shape, bool)


def _from_codes(distinct: list, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Expand distinct values to rows. The code -1 is a missing cell."""
    gaps = np.array([*map(is_missing, distinct), True])
    present = _natural([cell for cell, gap in zip(distinct, gaps, strict=False) if not gap])
    levels = np.zeros(len(gaps), present.dtype)
    levels[~gaps] = present
    if levels.dtype.kind in "fmM":
        levels[gaps] = np.nan if levels.dtype.kind == "f" else "NaT"
    return levels[codes], gaps[codes]


def _natural(cells: list) -> np.ndarray:
    array = np.array(cells)
    if array.dtype.kind != "O":
        return array
    if all(hasattr(cell, "__float__") and not isinstance(cell, int) for cell in cells):
        return array.astype(float)
    return array.astype(str)  # dates and other labels: text sorts and compares whatever the mix


def _from_series(series: FrameColumn) -> tuple[np.ndarray, np.ndarray]:
    if frames.needs_factorizing(series):
        return _from_codes(*frames.factorize_series(series))
    array, missing = frames.to_numpy(series)
    return _from_array(array) if missing is None else (array, missing)


def _from_frame(frame: Frame) -> tuple[np.ndarray, list[str], np.ndarray]:
    names = list(column_names(frame))
    if not names:
        raise ValueError("A target, group or weight frame needs at least one column.")
    columns = frames.columns_at(frame, range(len(names)))
    arrays, missing = zip(*map(_from_series, columns), strict=True)
    return np.column_stack(arrays), names, np.logical_or.reduce(missing)
