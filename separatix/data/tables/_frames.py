"""Frames and series of any library, through narwhals.

No other module knows a frame library, and this one imports none. Where a step is written for one library, a
comment says what narwhals lacks. Columns go by position throughout, since their labels may repeat.
"""

import datetime as dt
import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies
from scipy import sparse

from separatix.data.tables._cells import is_missing

# The libraries are optional, and share no base class.
type Frame = Any  # a pandas or polars DataFrame, or a pyarrow Table
type FrameColumn = Any  # a pandas or polars Series, or a pyarrow ChunkedArray

# What a column holds, in numpy's letters where it has one.
BOOLEAN = "b"
NUMBER = "f"
OTHER_NUMBER = "n"  # decimals and the like, which need a cast to reach numpy as numbers
DATETIME = "M"
DURATION = "m"
TEXT = "U"
CATEGORY = "C"
OBJECT = "O"
NUMERIC = (BOOLEAN, NUMBER, OTHER_NUMBER)

_PLAIN_NUMBERS = (nw.Float64, nw.Float32, nw.Int64, nw.Int32)


def native(values: Any) -> Any:
    """Return a narwhals frame's own frame, and a pyarrow batch or array as the table or column it makes."""
    if isinstance(values, np.ndarray):
        return values
    if type(values).__module__.startswith("narwhals.") and hasattr(values, "to_native"):
        return values.to_native()
    pyarrow = sys.modules.get("pyarrow")
    if pyarrow and isinstance(values, pyarrow.RecordBatch):
        return pyarrow.Table.from_batches([values])
    if pyarrow and isinstance(values, pyarrow.Array):
        return pyarrow.chunked_array([values])
    return values


def is_frame(values: object) -> bool:
    return dependencies.is_into_dataframe(values)


def is_series(values: object) -> bool:
    return dependencies.is_into_series(values)


def is_pandas(values: object) -> bool:
    """Tell whether ``values`` is a frame or a series of pandas, or of a library that imitates it."""
    return dependencies.is_pandas_like_dataframe(values) or dependencies.is_pandas_like_series(values)


def is_arrow(values: object) -> bool:
    return dependencies.is_pyarrow_table(values) or dependencies.is_pyarrow_chunked_array(values)


def refuse_lazy(values: Any) -> None:
    """Raise a TypeError if ``values`` is a query, whose rows have not been computed."""
    if isinstance(values, np.ndarray | list | tuple) or sparse.issparse(values):
        return
    if is_frame(values) or is_series(values):
        return
    is_dask = dependencies.is_dask_dataframe(values)  # asked apart, because narwhals warns on wrapping one
    if is_dask or isinstance(nw.from_native(values, pass_through=True), nw.LazyFrame):
        raise TypeError(
            f"Got a lazy frame ({type(values).__name__}), whose rows have not been computed. "
            "Collect it first: .collect() in polars, .compute() in Dask, .df() in DuckDB."
        )


def labels(frame: Frame) -> list:
    """Return the columns' labels. narwhals refuses a frame in which they repeat."""
    if is_pandas(frame):
        return frame.columns.tolist()
    return frame.column_names if is_arrow(frame) else frame.columns


def series_name(series: FrameColumn) -> str | None:
    name = getattr(series, "name", None)
    return None if name is None or str(name) == "" else str(name)


def columns_at(frame: Frame, positions: Sequence[int]) -> list[FrameColumn]:
    if not positions:
        return []
    if is_pandas(frame):  # narwhals finds a column by its label, which in pandas may repeat or be a prefix
        return [frame.iloc[:, j] for j in positions]
    wrapped = _wrap_frame(frame)
    names = wrapped.columns
    return [wrapped.get_column(names[j]).to_native() for j in positions]


def with_columns(frame: Frame, columns: dict[int, FrameColumn]) -> Frame:
    """Return a copy of the frame that has these columns, of its own library, at these positions."""
    if is_pandas(frame):  # by position again; narwhals would also rebuild the frame a column at a time
        changed = frame.copy(deep=False)
        for j, series in columns.items():
            changed.isetitem(j, series.set_axis(frame.index))
        return changed.copy()  # which joins the columns into blocks again
    wrapped = _wrap_frame(frame)
    names = wrapped.columns
    named = [_wrap_series(series).alias(names[j]) for j, series in columns.items()]
    changed = wrapped.with_columns(named).to_native()
    return changed.rename_columns(labels(frame)) if is_arrow(frame) else changed


def take(values: Frame | FrameColumn, rows: np.ndarray | slice) -> Frame | FrameColumn:
    """Return the rows at these positions, touching no others."""
    if is_pandas(values):  # narwhals would check every label, twice, and refuse those that repeat
        taken = values.iloc[rows]
        # Asked for every row in order, pandas gives a view, which an estimator may write through.
        may_be_view = not isinstance(rows, slice) and len(rows) == len(values)
        return taken.copy() if may_be_view else taken
    if is_arrow(values):
        return _take_arrow(values, rows)
    return values[rows]


def kinds(frame: Frame) -> np.ndarray:
    """Return each column's kind."""
    # narwhals' schema translates every column's dtype: 20,000 of them take longer than their numbers do.
    if is_pandas(frame):
        return np.array(list(map(_pandas_kind, frame.dtypes.tolist())), dtype="U1")
    dtypes = frame.schema.types if is_arrow(frame) else frame.dtypes
    example_of = dict(zip(dtypes, range(len(dtypes)), strict=True))
    examples = columns_at(frame, list(example_of.values()))
    example_kinds = [_kind(_wrap_series(series).dtype) for series in examples]
    kind_of_dtype = dict(zip(example_of, example_kinds, strict=True))
    return np.array([kind_of_dtype[dtype] for dtype in dtypes], dtype="U1")


def is_declared_categorical(values: Any) -> bool:
    if is_series(values) and _kind(_wrap_series(values).dtype) == CATEGORY:
        return True
    return str(getattr(values, "dtype", "")) == "category"  # pandas' Categorical and its index are no series


def numbers(frame: Frame, column_kinds: np.ndarray) -> np.ndarray:
    """Return the columns whose kind is numeric, converted together, with NaN where missing."""
    positions = np.flatnonzero(np.isin(column_kinds, NUMERIC))
    if not len(positions):
        return np.empty((len(frame), 0))
    takes_all = len(positions) == len(column_kinds)
    if is_pandas(frame):
        return _pandas_numbers(frame if takes_all else frame.iloc[:, positions])
    block = _wrap_frame(frame)
    if not takes_all:
        block = block[:, positions.tolist()]
    if np.isin(column_kinds, (BOOLEAN, OTHER_NUMBER)).any():
        block = _cast_to_float(block)
    return block.to_numpy().astype(float, copy=False)


def cells(series: FrameColumn) -> list:
    """Return the cells as Python objects."""
    if is_pandas(series):  # wrapping a short column costs more than reading it
        return series.tolist()
    return _wrap_series(series).to_list()


def factorize_series(series: FrameColumn) -> tuple[list, np.ndarray]:
    """Return the distinct values in order of appearance, and each row's position among them (-1 if null)."""
    if is_pandas(series):  # its categories may be any objects, which narwhals cannot look up
        codes, distinct = series.array.factorize()
        return distinct.tolist(), codes
    if not is_arrow(series):
        return _factorize_polars(series)
    wrapped = _wrap_series(_decoded(series))
    distinct = wrapped.drop_nulls().unique(maintain_order=True).to_list()
    if not distinct:
        return [], np.full(len(wrapped), -1)
    codes = wrapped.replace_strict(distinct, list(range(len(distinct))), return_dtype=nw.Int64)
    return distinct, codes.fill_null(-1).to_numpy()


def datetimes(series: FrameColumn) -> tuple[np.ndarray, np.ndarray]:
    """Return two datetime64 arrays: the instants in UTC, and what the local clock showed."""
    if is_pandas(series):
        return _pandas_datetimes(series)
    wrapped = _wrap_series(series)
    instants = wrapped.to_numpy()
    if getattr(wrapped.dtype, "time_zone", None) is None:
        return instants, instants
    return instants, wrapped.dt.replace_time_zone(None).to_numpy()


def durations(series: FrameColumn) -> np.ndarray:
    """Return a timedelta64 array."""
    if is_pandas(series):  # narwhals gives objects for those that pandas keeps in Arrow
        series = series.astype("timedelta64[us]")
    return _wrap_series(series).to_numpy()


def needs_factorizing(series: FrameColumn) -> bool:
    """Tell whether the series reaches numpy best as its distinct values."""
    if is_pandas(series):  # narwhals does not know all of pandas' own dtypes, and guesses at objects
        return not isinstance(series.dtype, np.dtype)
    return _kind(_wrap_series(series).dtype) in (TEXT, CATEGORY)


def to_numpy(series: FrameColumn) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the values, and for integers and booleans, which hold 0 where missing, a mask of those rows."""
    if is_pandas(series):  # the others were factorized, so this is numpy's already
        return series.to_numpy(), None
    wrapped = _wrap_series(series)
    is_boolean = wrapped.dtype == nw.Boolean
    if not is_boolean and not wrapped.dtype.is_integer():
        return wrapped.to_numpy(), None
    if not wrapped.null_count():
        return wrapped.to_numpy(), np.zeros(len(wrapped), bool)
    filled = wrapped.fill_null(False if is_boolean else 0)
    return filled.to_numpy(), wrapped.is_null().to_numpy()


def constant_like(series: FrameColumn, cell: object) -> FrameColumn:
    """Return a series as long as this one that repeats the cell, in the same dtype if that can hold it."""
    try:
        single = _one_cell(series, cell, keep_dtype=True)
        is_kept = same_cell(cells(single)[0], cell)
    except Exception:  # each library has errors of its own for a value that does not fit
        is_kept = False
    if not is_kept:
        single = _one_cell(series, cell, keep_dtype=False)
    return take(single, np.zeros(len(series), dtype=np.intp))


def same_cell(stored: object, cell: object) -> bool:
    """Tell whether a cell survived being stored, but for its precision."""
    if is_missing(stored) or is_missing(cell):
        return is_missing(stored) and is_missing(cell)
    if isinstance(stored, float | np.floating):
        return isinstance(cell, Real)
    if isinstance(stored, dt.date):
        return isinstance(cell, dt.date)
    return bool(stored == cell)


def _wrap_frame(frame: Frame) -> nw.DataFrame:
    if is_arrow(frame) and len(set(frame.column_names)) < frame.num_columns:
        frame = frame.rename_columns([str(j) for j in range(frame.num_columns)])
    return nw.from_native(frame, eager_only=True)


def _wrap_series(series: FrameColumn) -> nw.Series:
    return nw.from_native(series, series_only=True)


def _kind(dtype: nw.dtypes.DType) -> str:
    if dtype.is_numeric():
        return NUMBER if dtype in _PLAIN_NUMBERS else OTHER_NUMBER
    if dtype == nw.Boolean:
        return BOOLEAN
    if dtype in (nw.Date, nw.Datetime):
        return DATETIME
    if dtype == nw.Duration:
        return DURATION
    if dtype in (nw.Categorical, nw.Enum):
        return CATEGORY
    return TEXT if dtype == nw.String else OBJECT


def _cast_to_float(block: nw.DataFrame) -> nw.DataFrame:
    table = block.to_native()
    if not is_arrow(table):
        return block.select(nw.all().cast(nw.Float64))
    # narwhals asks Arrow for a safe cast, which refuses integers past 2**53.
    pyarrow = sys.modules["pyarrow"]
    schema = pyarrow.schema([(name, pyarrow.float64()) for name in block.columns])
    return _wrap_frame(table.cast(schema, safe=False))


def _factorize_polars(series: FrameColumn) -> tuple[list[str], np.ndarray]:
    """narwhals cannot give an Enum's codes, and looking each value up takes twice as long."""
    polars = sys.modules["polars"]
    texts = series.cast(polars.String)
    distinct = texts.drop_nulls().unique(maintain_order=True)
    codes = texts.cast(polars.Enum(distinct)).to_physical()
    return distinct.to_list(), codes.cast(polars.Int64).fill_null(-1).to_numpy()


def _decoded(series: FrameColumn) -> FrameColumn:
    """Return an Arrow column as plain values: few of Arrow's functions take categories or string views."""
    pyarrow = sys.modules["pyarrow"]
    is_dictionary = pyarrow.types.is_dictionary(series.type)
    value_type = series.type.value_type if is_dictionary else series.type
    if value_type == pyarrow.string_view():
        value_type = pyarrow.large_string()
    if is_dictionary:
        series = series.cast(pyarrow.dictionary(series.type.index_type, value_type))
    return series.cast(value_type)


def _one_cell(like: FrameColumn, cell: object, keep_dtype: bool) -> FrameColumn:
    # narwhals builds a series from its own dtypes, which say less than the libraries' do.
    if is_pandas(like):
        return _pandas_cell(like, cell, keep_dtype)
    content = [None if is_missing(cell) else cell]
    if is_arrow(like):
        return native(_arrow_array(content, like.type if keep_dtype else None))
    return type(like)(like.name, content, like.dtype if keep_dtype else None)


def _arrow_array(content: list, arrow_type: Any) -> Any:
    pyarrow = sys.modules["pyarrow"]
    if arrow_type is None or not pyarrow.types.is_dictionary(arrow_type):
        return pyarrow.array(content, arrow_type)
    encoded = pyarrow.array(content, arrow_type.value_type).dictionary_encode()
    indices = encoded.indices.cast(arrow_type.index_type)
    return pyarrow.DictionaryArray.from_arrays(indices, encoded.dictionary, ordered=arrow_type.ordered)


def _pandas_cell(like: FrameColumn, cell: object, keep_dtype: bool) -> FrameColumn:
    pandas = nw.get_native_namespace(_wrap_series(like))
    if not keep_dtype:
        return pandas.Series([np.nan if cell is None else cell])
    is_new_level = like.dtype.name == "category" and not is_missing(cell) and cell not in like.cat.categories
    if is_new_level:
        like = like.iloc[:0].cat.add_categories([cell])
    return pandas.Series([cell], dtype=like.dtype)


def _pandas_kind(dtype: Any) -> str:
    """narwhals knows neither sparse nor period dtypes, and calls objects text after 100 cells."""
    kind = dtype.kind
    if kind in "fiu":
        return NUMBER
    if kind in (BOOLEAN, DATETIME, DURATION):
        return kind
    if dtype.name.startswith("period"):
        return DATETIME
    if dtype.name == "category":
        return CATEGORY
    return TEXT if issubclass(dtype.type, str) else OBJECT


def _pandas_numbers(block: Frame) -> np.ndarray:
    """narwhals converts nullable columns one by one, and booleans beside numbers to objects."""
    if all(isinstance(dtype, np.dtype) for dtype in set(block.dtypes.tolist())):
        return block.to_numpy(dtype=float)  # no copy of a float64 frame
    return block.to_numpy(dtype=float, na_value=np.nan)


def _pandas_datetimes(series: FrameColumn) -> tuple[np.ndarray, np.ndarray]:
    """narwhals knows no periods, and only those time zones that it can read from a dtype's name."""
    if series.dtype.name.startswith("period"):
        series = series.dt.to_timestamp()
    index = sys.modules["pandas"].DatetimeIndex(series)
    clock = index.tz_localize(None).to_numpy()
    instants = clock if index.tz is None else index.tz_convert(None).to_numpy()
    return instants, clock


def _take_arrow(values: Frame | FrameColumn, rows: np.ndarray | slice) -> Frame | FrameColumn:
    """Arrow's own ``take``, which narwhals calls, joins all the chunks first and has no negative rows."""
    n_rows = len(values)
    if isinstance(rows, slice):
        start, stop, step = rows.indices(n_rows)
        if step == 1:
            return values.slice(start, max(stop - start, 0))
        rows = np.arange(start, stop, step)
    if not len(rows):
        return values.slice(0, 0)
    if rows.min() < -n_rows or rows.max() >= n_rows:
        raise IndexError(f"A row's position is out of bounds for {n_rows:,} rows.")
    rows = rows % n_rows
    pyarrow = sys.modules["pyarrow"]
    if is_series(values):
        return _take_arrow(pyarrow.table({"column": values}), rows).column(0)
    batches = values.to_batches()
    if len(batches) == 1:
        return _take_from_batch(batches[0], rows)
    order = np.argsort(rows, kind="stable")
    ascending = rows[order]
    starts = np.cumsum([0, *map(len, batches)])[:-1]
    rows_by_batch = np.split(ascending, np.searchsorted(ascending, starts[1:]))
    parts = [
        _take_from_batch(batch, wanted - start)
        for batch, start, wanted in zip(batches, starts, rows_by_batch, strict=True)
        if len(wanted)
    ]
    return _take_from_batch(pyarrow.concat_tables(parts), np.argsort(order))


def _take_from_batch(batch: Any, rows: np.ndarray) -> Frame:
    pyarrow = sys.modules["pyarrow"]
    try:
        return native(batch.take(rows))
    except NotImplementedError:  # string views, which is how polars hands over its text
        columns = [_take_from_array(column, rows) for column in batch.columns]
        return pyarrow.Table.from_arrays(columns, schema=batch.schema)


def _take_from_array(array: Any, rows: np.ndarray) -> Any:
    try:
        return array.take(rows)
    except NotImplementedError:
        return sys.modules["pyarrow"].array([array[row].as_py() for row in rows.tolist()], array.type)
