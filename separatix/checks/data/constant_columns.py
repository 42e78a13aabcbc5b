"""Columns that hold one value, or none."""

import numpy as np

from separatix._arrays import Matrix
from separatix.checks.base import Observation, check
from separatix.checks.data.sample import DataView, cells
from separatix.display.text import listed

_MAX_NAMED = 100
_CELLS_AT_ONCE = 100_000


@check(
    "constant_columns",
    "Some columns never vary",
    "tip",
    "Drop them, or find out why they were not filled in.",
)
def constant_columns(view: DataView) -> Observation | None:
    X = view.cohort.cleaned
    suspects = view.columns[_same(view.screen, view.screen[:, :1]).all(1)]
    encoder = view.cohort.columns.encoder
    if encoder is not None:  # a rare level or word is no column of the caller's
        readings = [view.cohort.columns.readings[source] for source in encoder.sources_[suspects]]
        suspects = suspects[np.array([each.kind in ("number", "boolean") for each in readings], dtype=bool)]
    names = [each.name for each in view.cohort.columns.readings if each.kind in ("constant", "empty")]
    names += [view.name(column) for column in _constant(X, suspects).tolist()]
    if not names:
        return None
    return Observation(
        f"The same in all {X.shape[0]:,} rows used: {listed(names)}.",
        {"n_columns": len(names)},
        names[:_MAX_NAMED],
    )


def _constant(X: Matrix, columns: np.ndarray) -> np.ndarray:
    """Read on, a block of rows at a time, only in the columns that have not yet varied."""
    start = 0
    while len(columns) and start < X.shape[0]:
        stop = start + max(2, _CELLS_AT_ONCE // len(columns))
        block = cells(X, np.arange(max(0, start - 1), min(stop, X.shape[0])), columns)
        columns, start = columns[_same(block, block[:1]).all(0)], stop
    return columns


def _same(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    return (values == first) | (np.isnan(values) & np.isnan(first))
