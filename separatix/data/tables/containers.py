"""Frames, series, arrays and lists behind a few plain functions. No frame library is imported."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from separatix.data.tables.cells import check_cells, factorize, is_missing

_ROWS_CHECKED = 100  # the encoder checks every cell that it reads; this only fails early


def library_of(values: Any, *classes: str) -> str | None:
    """Return "pandas" or "polars" if ``values`` is one of that library's named classes."""
    for library in ("pandas", "polars"):
        module = sys.modules.get(library)
        if module and isinstance(values, tuple(getattr(module, name, ()) for name in classes)):
            return library
    return None


def is_table(X: Any) -> bool:
    """Tell whether ``X`` is a frame, or an array of objects or strings.

    Raises
    ------
    TypeError
        If an object array starts with cells that are neither numbers, text, dates nor missing.

    Examples
    --------
    >>> is_table(np.array([["a"]])), is_table(np.ones((1, 1)))
    (True, False)
    """
    if not isinstance(X, np.ndarray):
        return library_of(X, "DataFrame") is not None
    if X.dtype.kind == "O":
        check_cells(np.atleast_1d(X)[:_ROWS_CHECKED].ravel().tolist(), "X")
    return X.dtype.kind in "OUST"


def take_rows(X: Any, rows: Any) -> Any:
    """Return the rows at these integer positions, or in this slice, touching no others.

    Examples
    --------
    >>> take_rows(np.arange(5) * 10, [3, 1])
    array([30, 10])
    """
    if not isinstance(rows, slice):
        rows = np.asarray(rows, dtype=np.intp)
    if library_of(X, "DataFrame", "Series") != "pandas":
        return X[rows]
    # Asked for every row in order, pandas gives a view, which an estimator may write through.
    return X.iloc[rows].copy() if not isinstance(rows, slice) and len(rows) == len(X) else X.iloc[rows]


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
    if library_of(values, "DataFrame"):
        return _from_frame(values)
    if library_of(values, "Series"):
        array, missing = _from_series(values)
        return array, None if values.name in (None, "") else [str(values.name)], missing
    array, missing = _from_array(_plain(values))
    if np.ma.isMaskedArray(values):
        missing = missing | np.ma.getmaskarray(values)
    return array, None, np.asarray(missing.any(axis=tuple(range(1, array.ndim))))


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
    return array, np.isnan(array) if array.dtype.kind in "fmM" else np.zeros(array.shape, bool)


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


def _from_series(series: Any) -> tuple[np.ndarray, np.ndarray]:
    if library_of(series, "Series") == "polars":
        return _from_polars(series)
    if isinstance(series.dtype, np.dtype):
        return _from_array(series.to_numpy())
    codes, distinct = series.factorize()
    return _from_codes(distinct.tolist(), codes)


def _from_polars(series: Any) -> tuple[np.ndarray, np.ndarray]:
    polars = sys.modules["polars"]
    if series.dtype.is_integer() or series.dtype == polars.Boolean:
        return series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy()
    if series.dtype in (polars.String, polars.Categorical, polars.Enum):
        return _from_codes(*factorize_polars(series))
    return _from_array(series.to_numpy())


def factorize_polars(series: Any) -> tuple[list[str], np.ndarray]:
    """Return a polars series' distinct values as text, and each row's position among them (-1 if null)."""
    polars = sys.modules["polars"]
    series = series.cast(polars.String)
    distinct = series.drop_nulls().unique(maintain_order=True)
    codes = series.cast(polars.Enum(distinct)).to_physical().cast(polars.Int64).fill_null(-1)
    return distinct.to_list(), codes.to_numpy()


def _from_frame(frame: Any) -> tuple[np.ndarray, list[str], np.ndarray]:
    names = [str(name) for name in frame.columns]
    if not names:
        raise ValueError("A target, group or weight frame needs at least one column.")
    is_pandas = library_of(frame, "DataFrame") == "pandas"
    columns = (series for _, series in frame.items()) if is_pandas else frame.get_columns()
    arrays, missing = zip(*map(_from_series, columns), strict=True)
    return np.column_stack(arrays), names, np.logical_or.reduce(missing)
