"""The transformer that turns a table into a matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from separatix.data.tables.columns import SplitTable, split_table
from separatix.data.tables.encodings import Encoding, NumberEncoding, OneHot
from separatix.data.tables.fitting import Fitted, fit_column
from separatix.data.tables.subjects import number_subjects, text_subjects

MAX_DENSE_FEATURES = 300  # from levels and words; numbers do not count


@dataclass(frozen=True)
class ColumnReading:
    """How one column was read.

    Attributes
    ----------
    name : str
    kind : {"number", "boolean", "category", "date", "text", "identifier", "constant", "empty"}
    detail : str
        A short phrase for people.
    n_features : int
        The output columns that it became; 0 if it was left out.
    """

    name: str
    kind: str
    detail: str
    n_features: int


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a pandas or polars frame, or an array of objects or strings, into a float64 matrix.

    It never sees the target. Numbers pass through unscaled, with NaN where missing. The output is a CSR
    matrix when levels and words make more than 300 features, and may share memory with an all-numeric input.

    Attributes
    ----------
    columns_ : tuple of ColumnReading
        How each input column was read.
    sources_ : ndarray of int
        The input column of each output column.
    date_features_ : ndarray of int
        The output columns that hold a date as a number.
    subjects_ : dict of int to ndarray
        For each input column that looks like subjects, a code per fitted row.
        A row whose subject is missing has a code of its own.
    sparse_output_ : bool
    n_features_in_ : int

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"Age": [29, None, 2], "Sex": ["female", "male", " Male"]})
    >>> encoder = TableEncoder()
    >>> encoder.fit_transform(frame)
    array([[29.,  1.],
           [nan,  0.],
           [ 2.,  0.]])
    >>> encoder.get_feature_names_out().tolist()
    ['Age', 'Sex=female']
    """

    def fit(self, X: Any, y: Any = None) -> "TableEncoder":
        """Learn how to read each column. ``y`` is ignored."""
        self._fit(split_table(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Learn how to read each column, and return the matrix. ``y`` is ignored."""
        table = split_table(X)
        return self._assemble(table.numbers, self._fit(table))

    def transform(self, X: Any) -> Any:
        """Return the matrix of new rows, whose columns are matched by position."""
        check_is_fitted(self)
        table = split_table(X)
        if len(table.names) != self.n_features_in_:
            raise ValueError(
                f"X has {len(table.names)} features, but TableEncoder is expecting "
                f"{self.n_features_in_} features as input."
            )
        numbers = self._numbers(table)
        blocks = {j: self._encode(table, j, encoding) for j, encoding in self._encodings.items()}
        self._refuse_infinity(numbers, blocks)
        return self._assemble(numbers, blocks)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each output column, built on the table's own names."""
        check_is_fitted(self)
        names = self._names if input_features is None else list(input_features)
        suffixes = {j: encoding.suffixes() for j, encoding in self._encodings.items()}
        used = np.flatnonzero(self._widths).tolist()
        features = [f"{names[j]}{suffix}" for j in used for suffix in suffixes.get(j, [""])]
        return np.array(features or ["(no usable column)"], dtype=object)

    @property
    def columns_(self) -> tuple[ColumnReading, ...]:
        # Built on demand, so that fitting thousands of numeric columns makes no object for each.
        return tuple(
            ColumnReading(name, *self._readings.get(j, ("number", "as it is")), width)
            for j, (name, width) in enumerate(zip(self._names, self._widths.tolist(), strict=True))
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(self, table: SplitTable) -> dict[int, Any]:
        """Set the fitted attributes, and return the features of the columns that needed encoding."""
        shape = len(table.numbers), len(table.names)
        if 0 in shape:
            lacking = "feature(s)" if shape[0] else "sample(s)"
            raise ValueError(
                f"Found a table with 0 {lacking} (shape={shape}) while a minimum of 1 is required."
            )
        fitted = {j: fit_column(column) for j, column in table.others.items()}
        self._names, self._numeric = table.names, table.numeric
        self._encodings = {j: column.encoding for j, column in fitted.items() if column.encoding}
        self._readings = dict.fromkeys(
            table.numeric[table.boolean].tolist(), ("boolean", "true as 1, false as 0")
        )
        self._readings |= {j: (column.kind, column.detail) for j, column in fitted.items()}
        blocks = {j: fitted[j].block for j in self._encodings}
        self._refuse_infinity(table.numbers, blocks)
        self._lay_out(fitted)
        self.subjects_ = _subjects(table, fitted)
        self.n_features_in_ = len(table.names)
        return blocks

    def _lay_out(self, fitted: dict[int, Fitted]) -> None:
        widths = np.ones(len(self._names), dtype=int)
        for j, column in fitted.items():
            widths[j] = len(column.encoding.suffixes()) if column.encoding else 0
        self._widths, self._starts = widths, np.cumsum(widths) - widths
        self.sources_ = np.repeat(np.arange(len(widths)), widths) if widths.any() else np.zeros(1, dtype=int)
        self.date_features_ = self._starts[[j for j, column in fitted.items() if column.kind == "date"]]
        indicators = widths[[j for j, column in fitted.items() if column.kind in ("category", "text")]]
        self.sparse_output_ = bool(indicators[indicators > 1].sum() > MAX_DENSE_FEATURES)

    def _numbers(self, table: SplitTable) -> np.ndarray:
        """Return the columns that were numeric when fitted, whatever their dtypes are now."""
        if np.array_equal(table.numeric, self._numeric):
            return table.numbers
        columns = [self._encode(table, j, NumberEncoding()) for j in self._numeric.tolist()]
        return np.hstack([table.numbers[:, :0], *columns])

    def _encode(self, table: SplitTable, position: int, encoding: Encoding) -> Any:
        try:
            return encoding.encode(table.column(position))
        except ValueError as error:
            raise ValueError(f"Column {self._names[position]!r} {error}. Pass it as it was in fit.") from None

    def _refuse_infinity(self, numbers: np.ndarray, blocks: dict[int, Any]) -> None:
        infinite = self._numeric[np.isinf(numbers).any(axis=0)].tolist()
        infinite += [
            j for j, block in blocks.items() if isinstance(block, np.ndarray) and np.isinf(block).any()
        ]
        if infinite:
            raise ValueError(
                f"Column {self._names[min(infinite)]!r} contains infinity. "
                "Replace it with NaN or a finite number, or drop the column."
            )

    def _assemble(self, numbers: np.ndarray, blocks: dict[int, Any]) -> Any:
        if numbers.shape[1] and not blocks:
            return numbers
        shape = len(numbers), len(self.sources_)
        placed = [(self._starts[self._numeric], numbers)]
        placed += [(self._starts[j] + np.arange(self._widths[j]), block) for j, block in blocks.items()]
        return _to_sparse(placed, shape) if self.sparse_output_ else _to_dense(placed, shape)


def _subjects(table: SplitTable, fitted: dict[int, Fitted]) -> dict[int, np.ndarray]:
    numeric = table.numeric.tolist()
    in_numbers = number_subjects([table.names[j] for j in numeric], table.numbers)
    found: dict[int, Any] = {numeric[at]: codes for at, codes in in_numbers.items()}
    for j, column in fitted.items():
        if column.codes is not None:
            found[j] = text_subjects(table.names[j], column.codes)
        elif column.kind == "number":
            found[j] = number_subjects([table.names[j]], column.block).get(0)
    return {j: found[j] for j in sorted(found) if found[j] is not None}


def _entries(features: np.ndarray, block: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, output columns and values of a block's non-zero entries."""
    if isinstance(block, OneHot):
        rows = np.flatnonzero(block.positions >= 0)
        return rows, features[block.positions[rows]], np.ones(len(rows))
    entries = sparse.coo_matrix(block)
    return entries.row, features[entries.col], entries.data


def _to_dense(placed: list[tuple[np.ndarray, Any]], shape: tuple[int, int]) -> np.ndarray:
    matrix = np.zeros(shape)
    for features, block in placed:
        if isinstance(block, np.ndarray):
            matrix[:, features] = block
        else:
            rows, columns, values = _entries(features, block)
            matrix[rows, columns] = values
    return matrix


def _to_sparse(placed: list[tuple[np.ndarray, Any]], shape: tuple[int, int]) -> sparse.csr_matrix:
    rows, columns, values = map(np.concatenate, zip(*(_entries(*pair) for pair in placed), strict=True))
    return sparse.csr_matrix((values, (rows, columns)), shape=shape)
