"""The transformer that turns a table into a matrix."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from separatix.data.tables._columns import AS_IT_IS, SplitTable, Strings, split_table
from separatix.data.tables._containers import (
    NAMES_DIFFER,
    Features,
    are_names,
    check_column_order,
    column_labels,
)
from separatix.data.tables._encodings import BlankEncoding, Encoding, NumberEncoding, OneHot
from separatix.data.tables._inference import Fitted, fit_column, fit_timestamps
from separatix.data.tables._subjects import identifier_numbers, number_subjects, text_subjects
from separatix.data.tables._timestamps import find_timestamps

_NAMES_SHOWN = 5  # in an error, as in scikit-learn's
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
    """Turn a pandas, polars or pyarrow frame, or an array of objects or strings, into a float64 matrix.

    It never sees the target. Numbers pass through unscaled, with NaN where missing. The output is a CSR
    matrix when levels and words make more than 300 features, and may share memory with an all-numeric input.
    A frame, asked for with ``set_output`` or scikit-learn's ``transform_output``, is always dense.

    Attributes
    ----------
    columns_ : tuple of ColumnReading
        How each input column was read.
    sources_ : ndarray of int
        The input column of each output column.
    date_features_ : ndarray of int
        The output columns that hold a date as a number: days since the earliest, or a numeric timestamp
        in its own unit.
    subjects_ : dict of int to ndarray
        For each input column that looks like subjects, a code per fitted row.
        A row whose subject is missing has a code of its own.
    sparse_output_ : bool
        Whether the output is a CSR matrix, unless a frame is asked for.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only for a frame whose column labels are all strings.

    Notes
    -----
    How columns are read:

    - Text counts as numbers or dates when 90% of it parses. Whole numbers with a leading zero or more than 15
      digits are codes, and so are a categorical's values. Constant and counting numbers pass through.
    - Beside more than 20 distinct numbers or dates (or 10 that seldom repeat), up to 20 words such as
      "refused" may fill any share of the rows. Each that occurs 3 times has a flag, and its value is missing.
      A limit such as "<0.4" or "90+" is its number, with the flag "<x" or ">x". New words are missing.
    - Numbers may share one unit, as in "39.5 mm", unless they are few enough to be levels. In new rows, a
      cell in another unit is missing.
    - Dates may read 2024-01-31, 31/01/2024, 1/31/24 2:30 PM or 31 Jan 2024. If every one reads both ways, as
      01/02/2024 does, or the orders are mixed, the column stays text and its ``detail`` says so.
    - A date's month, day of month, weekday and hour go by the local clock. Each is a feature where it varies
      and the dates span its cycle.
    - Numbers are timestamps if they count seconds, or thousandths down to billionths of them, since 1970
      (taken as UTC), or are digits such as 20240131, with or without a time. A name such as "createdAt"
      speaks for that, and one such as "elapsed" or "price" rules it out; with any other, the range must be
      narrower. The number itself stays a feature, so a false reading only adds calendar parts.
    - Stray spaces and Unicode form make no new levels. Two levels make one indicator. Levels seen once share
      the feature "(rare)". An unseen level joins them, or sets no indicator if there is no such feature.
    - Cells of several words are text if they seldom repeat, or are long. Short phrases such as "New York NY"
      are levels. Every cell is read to its end, but a long column's words are chosen from a fixed sample.
    - Subjects have 10 or more values that repeat, and either a name such as "patientID", rows that lie
      together, or (for text) many values of which none is common.
    - If no column is usable, the matrix is one column of zeros.

    At ``transform``:

    - A fitted column at another position is an error. So are other names, if both frames' labels are all
      strings; otherwise columns go by position.
    - A level matches whatever its dtype: "01100" as 1100, or "250.10" as 250.1. If "01" and "1" were fitted
      with different features, the number 1 is an error; pass the column as text.
    - In a column fitted as numbers, "01100" is 1100, unless such codes were fitted as missing. Words or dates
      there are an error, or are missing if every fitted cell was.

    A fitted encoder holds the levels and words that became features, and ``subjects_``.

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

    def fit(self, X: Features, y: object = None) -> Self:
        """Learn how to read each column. ``y`` is ignored."""
        self._fit(split_table(X), column_labels(X))
        return self

    def fit_transform(self, X: Features, y: object = None) -> Features:
        """Learn how to read each column, and return the matrix. ``y`` is ignored."""
        table = split_table(X)
        blocks = self._fit(table, column_labels(X))
        return self._assemble(self._numbers(table), blocks)

    def transform(self, X: Features) -> Features:
        """Return the matrix of new rows, which must have the fitted columns in the fitted order."""
        check_is_fitted(self)
        table = split_table(X)
        self._check_columns(X, len(table.names))
        numbers = self._numbers(table)
        blocks = {j: self._encode(table, j, encoding) for j, encoding in self._encodings.items()}
        self._refuse_infinity(numbers, blocks)
        return self._assemble(numbers, blocks)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Return a name for each output column, built on the table's own names."""
        check_is_fitted(self)
        names = self._names if input_features is None else list(input_features)
        if hasattr(self, "feature_names_in_") and names != self._names:
            raise ValueError("input_features is not equal to feature_names_in_. Leave it out.")
        if len(names) != self.n_features_in_:
            raise ValueError(
                "input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(names)}."
            )
        suffixes = {j: encoding.suffixes() for j, encoding in self._encodings.items()}
        used = np.flatnonzero(self._widths).tolist()
        features = [f"{names[j]}{suffix}" for j in used for suffix in suffixes.get(j, [""])]
        return np.array(features or ["(no usable column)"], dtype=object)

    @property
    def columns_(self) -> tuple[ColumnReading, ...]:
        # Built on demand, so that fitting thousands of numeric columns makes no object for each.
        return tuple(
            ColumnReading(name, *self._readings.get(j, ("number", AS_IT_IS)), width)
            for j, (name, width) in enumerate(zip(self._names, self._widths.tolist(), strict=True))
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _without_rows(self) -> Self:
        """Return a shallow copy that transforms as this one does, and holds nothing per fitted row."""
        stripped = copy.copy(self)
        stripped.subjects_ = {}
        stripped._numbered_identifiers = {}
        return stripped

    def _fit(self, table: SplitTable, labels: tuple | None) -> dict[int, Any]:
        """Set the fitted attributes, and return the features of the columns that needed encoding."""
        shape = (len(table.numbers), len(table.names))
        if 0 in shape:
            lacking = "feature(s)" if shape[0] else "sample(s)"
            raise ValueError(
                f"Found a table with 0 {lacking} (shape={shape}) while a minimum of 1 is required."
            )
        fitted = _fit_columns(table)
        self._names = table.names
        self._numeric = table.numeric[~np.isin(table.numeric, list(fitted))]
        self._blank = _blank_columns(table)
        self._encodings = {j: column.encoding for j, column in fitted.items() if column.encoding}
        booleans = table.numeric[table.boolean].tolist()
        self._readings = dict.fromkeys(booleans, ("boolean", "true as 1, false as 0"))
        self._readings |= {j: (column.kind, column.detail) for j, column in fitted.items()}
        blocks = {j: fitted[j].block for j in self._encodings}
        self._refuse_infinity(self._numbers(table), blocks)
        self._lay_out(fitted)
        self._remember_labels(labels)
        self.subjects_ = _subjects(table, fitted)
        # By column position, each fitted row's number in an identifier such as "ID0042".
        self._numbered_identifiers = _numbered_identifiers(table, fitted)
        self.n_features_in_ = len(table.names)
        return blocks

    def _remember_labels(self, labels: tuple | None) -> None:
        self._labels = labels
        if are_names(labels):
            self.feature_names_in_ = np.array(labels, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _check_columns(self, X: Features, n_columns: int) -> None:
        labels = column_labels(X)
        if hasattr(self, "feature_names_in_") and are_names(labels) and labels != self._labels:
            _refuse_other_names(set(self._names), set(labels or ()))
        if n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {n_columns} features, but TableEncoder is expecting "
                f"{self.n_features_in_} features as input."
            )
        check_column_order(self._labels, X)

    def _lay_out(self, fitted: dict[int, Fitted]) -> None:
        widths = np.ones(len(self._names), dtype=int)
        for j, column in fitted.items():
            widths[j] = len(column.encoding.suffixes()) if column.encoding else 0
        self._widths = widths
        self._starts = np.cumsum(widths) - widths
        self.sources_ = np.repeat(np.arange(len(widths)), widths) if widths.any() else np.zeros(1, dtype=int)
        dates = [j for j, column in fitted.items() if column.kind == "date"]
        self.date_features_ = self._starts[dates]
        levels_and_words = [j for j, column in fitted.items() if column.kind in ("category", "text")]
        indicators = widths[levels_and_words]
        self.sparse_output_ = bool(indicators[indicators > 1].sum() > MAX_DENSE_FEATURES)

    def _numbers(self, table: SplitTable) -> np.ndarray:
        """Return the columns that were plain numbers when fitted, whatever their dtypes are now."""
        if np.array_equal(table.numeric, self._numeric):
            return table.numbers
        still_numeric = np.isin(self._numeric, table.numeric)
        in_block = np.searchsorted(table.numeric, self._numeric[still_numeric])
        numbers = np.empty((len(table.numbers), len(self._numeric)))
        numbers[:, still_numeric] = table.numbers[:, in_block]
        for at in np.flatnonzero(~still_numeric).tolist():
            position = int(self._numeric[at])
            encoding = BlankEncoding() if position in self._blank else NumberEncoding()
            numbers[:, [at]] = self._encode(table, position, encoding)
        return numbers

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
        shape = (len(numbers), len(self.sources_))
        placed = [(self._starts[self._numeric], numbers)]
        placed += [(self._starts[j] + np.arange(self._widths[j]), block) for j, block in blocks.items()]
        if self.sparse_output_ and not self._gives_frames():
            return _to_sparse(placed, shape)
        return _to_dense(placed, shape)

    def _gives_frames(self) -> bool:
        """Tell whether scikit-learn will put the output in a frame, which it cannot do with a sparse one."""
        own_setting = getattr(self, "_sklearn_output_config", {})
        return own_setting.get("transform", get_config()["transform_output"]) != "default"


def _refuse_other_names(fitted: set[str], given: set[str]) -> None:
    if fitted == given:
        return
    message = NAMES_DIFFER
    differences = {"unseen at fit time": given - fitted, "seen at fit time, yet now missing": fitted - given}
    for heading, names in differences.items():
        shown = sorted(names)[:_NAMES_SHOWN]
        if len(names) > _NAMES_SHOWN:
            shown.append("...")
        if shown:
            message += f"Feature names {heading}:\n" + "".join(f"- {name}\n" for name in shown)
    raise ValueError(message + "Pass the fitted columns, under their fitted names.")


def _fit_columns(table: SplitTable) -> dict[int, Fitted]:
    """Read the columns that are more than plain numbers, in the table's order."""
    fitted = {j: fit_column(column, table.names[j]) for j, column in table.others.items()}
    numeric = table.numeric.tolist()
    stamps = find_timestamps([table.names[j] for j in numeric], table.numbers)
    for at, stamp in stamps.items():
        fitted[numeric[at]] = fit_timestamps(table.column(numeric[at]), stamp)
    return dict(sorted(fitted.items()))


def _blank_columns(table: SplitTable) -> frozenset[int]:
    """Return the positions of the numeric columns in which every cell is missing."""
    start_missing = np.flatnonzero(np.isnan(table.numbers[0]))
    all_missing = np.isnan(table.numbers[:, start_missing]).all(axis=0)
    return frozenset(table.numeric[start_missing[all_missing]].tolist())


def _numbered_identifiers(table: SplitTable, fitted: dict[int, Fitted]) -> dict[int, np.ndarray]:
    found = {
        j: identifier_numbers(column)
        for j, column in table.others.items()
        if isinstance(column, Strings) and fitted[j].kind == "identifier"
    }
    return {j: numbers for j, numbers in found.items() if numbers is not None}


def _subjects(table: SplitTable, fitted: dict[int, Fitted]) -> dict[int, np.ndarray]:
    numeric = table.numeric.tolist()
    in_numbers = number_subjects([table.names[j] for j in numeric], table.numbers)
    found: dict[int, Any] = {numeric[at]: codes for at, codes in in_numbers.items()}
    for j, column in fitted.items():
        if column.codes is not None:
            found[j] = text_subjects(table.names[j], column.codes)
        elif column.kind == "number":
            found[j] = number_subjects([table.names[j]], column.block[:, :1]).get(0)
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
    entries = [_entries(features, block) for features, block in placed]
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_matrix((values, (rows, columns)), shape=shape)
