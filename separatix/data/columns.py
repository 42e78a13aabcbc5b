"""Any kind of X as a matrix of numbers with named columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from separatix.data.matrices import Matrix, as_numbers
from separatix.data.tables import TableEncoder, is_table
from separatix.data.tables.containers import library_of


@dataclass(frozen=True)
class Columns:
    """How X becomes numbers: through a fitted table encoder, or as it is."""

    encoder: TableEncoder | None
    count: int

    @cached_property
    def names(self) -> np.ndarray:
        if self.encoder is None:
            return np.char.add("x", np.arange(self.count).astype(str))
        return self.encoder.get_feature_names_out()

    def name(self, column: int) -> str:
        return f"x{column}" if self.encoder is None else str(self.names[column])

    def sources(self, columns: tuple[int, ...]) -> tuple[int, ...]:
        """Return the caller's own columns that these came from."""
        return (
            columns
            if self.encoder is None
            else tuple(np.unique(self.encoder.sources_[list(columns)]).tolist())
        )

    def transform(self, X: Any) -> Matrix:
        if self.encoder is not None:
            return as_numbers(self.encoder.transform(X))
        is_pandas = library_of(X, "DataFrame") == "pandas"
        return as_numbers(X.to_numpy(dtype=float, na_value=np.nan) if is_pandas else X)


def as_one_column(rows: Any) -> np.ndarray:
    """Return documents or records, which only the caller's own estimator can read, as a table of text."""
    return np.array([[repr(row) if isinstance(row, dict) else row] for row in rows], dtype=object)


def read_columns(X: Any) -> tuple[Columns, Matrix]:
    """Learn how to read X, and return that with X as float64, dense or CSR, missing cells as NaN."""
    encoder = TableEncoder() if is_table(X) else None
    matrix = as_numbers(X if encoder is None else encoder.fit_transform(X))
    return Columns(encoder, matrix.shape[1]), matrix
