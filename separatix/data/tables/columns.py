"""A table of any library, split into one block of numbers and the other columns."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatix.data.tables.cells import NUMBERS, check_cells, factorize, spell
from separatix.data.tables.containers import factorize_polars, library_of


@dataclass(frozen=True)
class Numbers:
    """A column of float64 values, NaN where missing."""

    values: np.ndarray
    detail: str = "as it is"
    kind: str = "number"


@dataclass(frozen=True)
class Dates:
    """Seconds since 1970, NaN where missing: the instant, and what the local clock showed."""

    instant: np.ndarray
    clock: np.ndarray


@dataclass(frozen=True)
class Strings:
    """Text as distinct values and a code per row. The last value, which code -1 picks, is "": missing."""

    distinct: list[str]
    codes: np.ndarray
    categorical: bool = False  # the user declared it so: its values are levels, whatever they look like

    @classmethod
    def of(cls, cells: list, codes: np.ndarray, categorical: bool = False) -> "Strings":
        return cls([*spell(cells), ""], codes, categorical)

    def counts(self) -> np.ndarray:
        """Return the number of rows that hold each distinct value."""
        return np.roll(np.bincount(self.codes + 1, minlength=len(self.distinct)), -1)

    def levels(self) -> tuple[list[str], list[str], np.ndarray]:
        """Merge values that differ in case: sorted keys ("" first), their commonest spellings, row codes."""
        folded = [text.casefold() for text in self.distinct]
        label = {folded[i]: self.distinct[i] for i in np.argsort(self.counts(), kind="stable").tolist()}
        keys = sorted(label)
        position = dict(zip(keys, range(len(keys)), strict=True))
        return keys, [label[key] for key in keys], np.array([position[key] for key in folded])[self.codes]


Column = Numbers | Dates | Strings


@dataclass(frozen=True)
class Table:
    """``numbers`` holds the columns at the positions ``numeric``; ``others`` holds the rest by position."""

    names: list[str]
    numeric: np.ndarray
    boolean: np.ndarray  # a mask over ``numeric``
    numbers: np.ndarray
    others: dict[int, Column]

    def column(self, position: int) -> Column:
        if position in self.others:
            return self.others[position]
        at = np.searchsorted(self.numeric, position)
        if self.boolean[at]:
            return Numbers(self.numbers[:, at], kind="boolean")
        return Numbers(self.numbers[:, at])


def split_table(X: Any) -> Table:
    """Read a frame or a 2-D array. Numeric columns are converted together, never one by one."""
    library = library_of(X, "DataFrame")
    if library is None:
        return _split_array(X if isinstance(X, np.ndarray) else np.asarray(X, dtype=object))
    return _split_pandas(X) if library == "pandas" else _split_polars(X)


def seconds(times: np.ndarray) -> np.ndarray:
    """Return datetime64 values as seconds since 1970, or timedelta64 values as seconds."""
    if times.dtype.kind == "M":
        times = times.astype("datetime64[us]") - np.datetime64(0, "us")
    return times / np.timedelta64(1, "s")


def _duration(times: np.ndarray) -> Numbers:
    return Numbers(seconds(times), "a duration, in seconds")


def _from_objects(cells: list, name: str) -> Column:
    types = check_cells(cells, f"Column {name!r}")
    if all(issubclass(kind, NUMBERS) and kind not in (bool, np.timedelta64) for kind in types):
        return Numbers(np.array(cells, dtype=float))
    if bytearray in types:  # not hashable
        cells = [bytes(cell) if isinstance(cell, bytearray) else cell for cell in cells]
    return Strings.of(*factorize(cells))


def _split_array(X: np.ndarray) -> Table:
    if X.ndim != 2:
        raise ValueError(
            f"Expected a 2D table, got {X.ndim}D. Reshape your data with X.reshape(-1, 1) for one column."
        )
    names = [f"x{j}" for j in range(X.shape[1])]
    if X.dtype.kind in "iufb":
        boolean = np.full(len(names), X.dtype.kind == "b")
        return Table(names, np.arange(len(names)), boolean, np.asarray(X, dtype=float), {})
    columns = {j: _from_objects(X[:, j].tolist(), name) for j, name in enumerate(names)}
    numbers = {j: column.values for j, column in columns.items() if isinstance(column, Numbers)}
    block = np.array(list(numbers.values())).reshape(len(numbers), len(X)).T
    others = {j: column for j, column in columns.items() if j not in numbers}
    return Table(names, np.array(list(numbers), dtype=int), np.zeros(len(numbers), bool), block, others)


def _split_pandas(X: Any) -> Table:
    names = list(map(str, X.columns.tolist()))
    kinds = np.array([dtype.kind for dtype in X.dtypes.tolist()], dtype="U1")
    is_numeric = np.isin(kinds, list("iufb"))
    numeric, rest = np.flatnonzero(is_numeric), np.flatnonzero(~is_numeric).tolist()
    block = X.iloc[:, numeric] if rest else X
    others = {j: _from_pandas(X.iloc[:, j], names[j]) for j in rest}
    return Table(names, numeric, kinds[numeric] == "b", _pandas_numbers(block), others)


def _pandas_numbers(block: Any) -> np.ndarray:
    if all(isinstance(dtype, np.dtype) for dtype in set(block.dtypes.tolist())):
        return block.to_numpy(dtype=float)  # no copy of a float64 frame
    return block.to_numpy(dtype=float, na_value=np.nan)


def _from_pandas(series: Any, name: str) -> Column:
    dtype = series.dtype
    if dtype.name.startswith("period"):
        return _pandas_dates(series.dt.to_timestamp())
    if dtype.kind == "M":
        return _pandas_dates(series)
    if dtype.kind == "m":
        return _duration(series.astype("timedelta64[us]").to_numpy())
    if dtype.name == "category" or issubclass(dtype.type, str):
        codes, distinct = series.array.factorize()
        return Strings.of(distinct.tolist(), codes, categorical=dtype.name == "category")
    return _from_objects(series.tolist(), name)


def _pandas_dates(series: Any) -> Dates:
    index = sys.modules["pandas"].DatetimeIndex(series)
    if index.tz is None:
        return Dates(*[seconds(index.to_numpy())] * 2)
    return Dates(seconds(index.tz_convert(None).to_numpy()), seconds(index.tz_localize(None).to_numpy()))


def _split_polars(X: Any) -> Table:
    polars, names, dtypes = sys.modules["polars"], X.columns, X.dtypes
    kinds = {dtype: "b" if dtype == polars.Boolean else "f" * dtype.is_numeric() for dtype in set(dtypes)}
    kind = np.array([kinds[dtype] for dtype in dtypes], dtype="U1")
    numeric, rest = np.flatnonzero(kind != ""), np.flatnonzero(kind == "").tolist()
    block = polars.DataFrame([X.to_series(j) for j in numeric.tolist()]) if rest else X
    if not set(block.dtypes) <= {polars.Float64, polars.Float32, polars.Int64, polars.Int32}:
        block = block.cast(polars.Float64)
    numbers = block.to_numpy().astype(float, copy=False) if len(numeric) else np.empty((len(X), 0))
    others = {j: _from_polars(X.to_series(j), names[j]) for j in rest}
    return Table(names, numeric, kind[numeric] == "b", numbers, others)


def _from_polars(series: Any, name: str) -> Column:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype in (polars.Date, polars.Datetime):
        clock = series.dt.replace_time_zone(None) if getattr(dtype, "time_zone", None) else series
        return Dates(seconds(series.to_numpy()), seconds(clock.to_numpy()))
    if dtype == polars.Duration:
        return _duration(series.to_numpy())
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        return Strings.of(*factorize_polars(series), categorical=dtype != polars.String)
    return _from_objects(series.to_list(), name)
