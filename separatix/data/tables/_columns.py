"""A table of any library, split into one block of numbers and the other columns."""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from separatix._arrays import factorize, sorted_codes
from separatix.data.tables import _frames as frames
from separatix.data.tables._cells import NUMBERS, check_cells, is_missing, spell
from separatix.data.tables._containers import Features, column_names
from separatix.data.tables._dates import seconds
from separatix.data.tables._frames import Frame, FrameColumn

# How a column of numbers was read.
AS_IT_IS = "as it is"
DURATION = "a duration, in seconds"

_DURATIONS = (dt.timedelta, np.timedelta64)

# Keeping two common spellings apart loses next to nothing, but merging "AA" with "aa" can lose all.
_MIN_SPELLING_CELLS = 5  # fewer are slips, however short the column
_MIN_SPELLING_SHARE = 0.05  # of the cells with the same letters: more than an occasional slip
_AMPLE_SPELLING_CELLS = 30  # enough to learn from, whatever their share: a rare genotype in a long column


@dataclass(frozen=True)
class Numbers:
    """A column of float64 values, NaN where missing."""

    values: np.ndarray
    detail: str = AS_IT_IS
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
    from_numbers: frozenset[str] = frozenset()  # the values whose cells were numbers, so lost their zeros

    @classmethod
    def of(cls, cells: list, codes: np.ndarray, categorical: bool = False) -> Strings:
        texts = spell(cells)
        number_types = {kind for kind in set(map(type, cells)) if issubclass(kind, NUMBERS)}
        pairs = zip(cells, texts, strict=True) if number_types else ()
        from_numbers = frozenset(text for cell, text in pairs if text and type(cell) in number_types)
        return cls([*texts, ""], codes, categorical, from_numbers)

    def counts(self) -> np.ndarray:
        """Return the number of rows that hold each distinct value."""
        return np.roll(np.bincount(self.codes + 1, minlength=len(self.distinct)), -1)

    def without_suffix(self, suffix: str) -> Strings:
        if not suffix:
            return self
        return replace(self, distinct=[text.removesuffix(suffix) for text in self.distinct])

    def levels(self) -> tuple[list[str], list[str], np.ndarray]:
        """Return the levels' case-folded keys, sorted with "" first, their spellings, and a code per row.

        An occasional spelling joins the commonest one with the same letters. Common ones stay apart, as the
        genotypes "AA", "Aa" and "aa" must, so several levels may share a key: the commonest comes first.
        """
        spellings, spelling_codes = factorize(self.distinct)
        sizes = np.bincount(spelling_codes, self.counts())
        keys = list(map(str.casefold, spellings))
        key_ranks = _ranks(keys)
        order = _by_key_then_size(spellings, key_ranks, sizes)
        key_ranks = key_ranks[order]
        sizes = sizes[order]
        is_commonest = np.diff(key_ranks, prepend=-1) > 0
        is_level = is_commonest | _is_common(sizes, np.bincount(key_ranks, sizes)[key_ranks])
        places = np.cumsum(is_level) - 1
        level_of = np.empty_like(places)
        level_of[order] = np.where(is_level, places, places[is_commonest][key_ranks])
        levels = order[is_level].tolist()
        codes = level_of[spelling_codes][self.codes]
        return [keys[at] for at in levels], [spellings[at] for at in levels], codes


def _ranks(texts: list[str]) -> np.ndarray:
    """Return each text's place among the sorted distinct ones."""
    return sorted_codes(np.array(texts, dtype=object), "X")[1]


def _by_key_then_size(spellings: list[str], key_ranks: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the order of the spellings. Ties go alphabetically, so that the rows' order does not matter."""
    shared = np.flatnonzero(np.bincount(key_ranks)[key_ranks] > 1)
    ties = np.zeros_like(key_ranks)
    ties[shared] = _ranks([spellings[at] for at in shared.tolist()])
    return np.lexsort((ties, -sizes, key_ranks))


def _is_common(n_cells: np.ndarray, n_alike: np.ndarray) -> np.ndarray:
    return n_cells >= np.clip(_MIN_SPELLING_SHARE * n_alike, _MIN_SPELLING_CELLS, _AMPLE_SPELLING_CELLS)


Column = Numbers | Dates | Strings


@dataclass(frozen=True)
class SplitTable:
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


def split_table(X: Features) -> SplitTable:
    """Read a frame or a 2-D array. Numeric columns are converted together, never one by one."""
    X = frames.native(X)
    frames.refuse_lazy(X)
    if sparse.issparse(X):
        raise TypeError(
            "Sparse input is not supported: a sparse matrix holds numbers already. "
            "Use it as it is, or pass X.toarray()."
        )
    if frames.is_frame(X):
        return _split_frame(X)
    return _split_array(X if isinstance(X, np.ndarray) else np.asarray(X, dtype=object))


def _from_objects(cells: list, name: str) -> Column:
    types = check_cells(cells, f"Column {name!r}")
    if all(issubclass(kind, NUMBERS) and kind not in (bool, np.timedelta64) for kind in types):
        return Numbers(np.array(cells, dtype=float))
    has_durations = any(issubclass(kind, _DURATIONS) for kind in types)
    if has_durations and all(isinstance(cell, _DURATIONS) or is_missing(cell) for cell in cells):
        return Numbers(np.array([float(text or "nan") for text in spell(cells)]), DURATION)
    if bytearray in types:  # not hashable
        cells = [bytes(cell) if isinstance(cell, bytearray) else cell for cell in cells]
    return Strings.of(*factorize(cells))


def _split_array(X: np.ndarray) -> SplitTable:
    if X.ndim != 2:
        raise ValueError(
            f"Expected a 2D table, got {X.ndim}D. Reshape your data with X.reshape(-1, 1) for one column."
        )
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass the real and imaginary parts as columns.")
    names = list(column_names(X))
    if X.dtype.kind in "iufb":
        boolean = np.full(len(names), X.dtype.kind == "b")
        return SplitTable(names, np.arange(len(names)), boolean, np.asarray(X, dtype=float), {})
    columns = {j: _from_objects(X[:, j].tolist(), name) for j, name in enumerate(names)}
    numbers = {j: column.values for j, column in columns.items() if isinstance(column, Numbers)}
    others = {j: column for j, column in columns.items() if j not in numbers}
    numeric = np.array(list(numbers), dtype=int)
    by_column = np.array(list(numbers.values())).reshape(len(numeric), len(X))
    return SplitTable(names, numeric, np.zeros(len(numeric), bool), by_column.T, others)


def _split_frame(X: Frame) -> SplitTable:
    names = list(column_names(X))
    kinds = frames.kinds(X)
    is_numeric = np.isin(kinds, frames.NUMERIC)
    numeric = np.flatnonzero(is_numeric)
    boolean = kinds[numeric] == frames.BOOLEAN
    rest = np.flatnonzero(~is_numeric).tolist()
    others = {
        j: _from_series(series, kinds[j], names[j])
        for j, series in zip(rest, frames.columns_at(X, rest), strict=True)
    }
    return SplitTable(names, numeric, boolean, frames.numbers(X, kinds), others)


def _from_series(series: FrameColumn, kind: str, name: str) -> Column:
    if kind == frames.DATETIME:
        instants, clock = frames.datetimes(series)
        instant_seconds = seconds(instants)
        return Dates(instant_seconds, instant_seconds if clock is instants else seconds(clock))
    if kind == frames.DURATION:
        return Numbers(seconds(frames.durations(series)), DURATION)
    if kind in (frames.TEXT, frames.CATEGORY):
        distinct, codes = frames.factorize_series(series)
        return Strings.of(distinct, codes, categorical=bool(kind == frames.CATEGORY))
    return _from_objects(frames.cells(series), name)
