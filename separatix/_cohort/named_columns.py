"""The columns of X that the caller names as the subjects and as the time."""

from dataclasses import replace
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np

from separatix._arrays import dense, select_columns
from separatix._cohort.inputs import Inputs, read_groups
from separatix._cohort.preparation import read_columns
from separatix._display.text import listed
from separatix._messages import named, setting
from separatix.data.tables._containers import Features, column_labels


def check_order(cv: Any, time_column: Any) -> None:
    if time_column is not None and isinstance(cv, str) and cv == "shuffled":
        raise ValueError(
            f"{setting('cv', cv)} says that the rows have no order, and {named('time_column')} gives one. "
            "Pass only one of them."
        )


def with_named_columns(inputs: Inputs, group_column: Any, time_column: Any) -> Inputs:
    """Read the groups and the times from their columns, each given by its label or its position."""
    X = inputs.X
    if group_column is not None:
        if inputs.groups is not None:
            raise ValueError(f"Pass either {named('groups')} or {named('group_column')}, not both.")
        source = column_position(X, "group_column", group_column)
        if X.shape[1] == 1:
            raise ValueError(f"{named('group_column')} is the only column. Pass some features too.")
        inputs = replace(inputs, groups=read_groups(_column(X, source), X), group_source=source)
    if time_column is not None:
        source = column_position(X, "time_column", time_column)
        times = _read_times(_column(X, source), time_column, inputs.usable)
        inputs = replace(inputs, times=times, time_source=source)
    return inputs


def column_position(X: Features, parameter: str, column: Any) -> int:
    """Return the position of the column that a parameter gives by its label or its position."""
    labels = list(column_labels(X) or ())
    if labels.count(column) > 1:
        raise ValueError(
            f"{setting(parameter, column)} names {labels.count(column)} columns. Rename all but one."
        )
    if column in labels:
        return labels.index(column)
    n_columns = X.shape[1] if len(X.shape) == 2 else 0
    if isinstance(column, Integral) and -n_columns <= int(column) < n_columns:
        return int(column) % n_columns
    remedy = f"Its columns are {listed(labels)}" if labels else f"Pass a position below {n_columns:,}"
    close = get_close_matches(str(column), list(map(str, labels)), n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"{setting(parameter, column)} is no column of {named('X')}. {remedy}.{guess}")


def _column(X: Features, source: int) -> Features:
    """Return one column, as a table of the same kind."""
    if hasattr(X, "iloc"):
        return X.iloc[:, [source]]
    if hasattr(X, "column_names"):
        return X.select([source])
    return X[:, [source]] if column_labels(X) else dense(select_columns(X, [source]))


def _read_times(column: Features, label: Any, usable: np.ndarray) -> np.ndarray:
    columns, matrix = read_columns(column)
    name = setting("time_column", label)
    kind = columns.readings[0].kind if columns.readings else "number"
    if kind not in ("number", "date", "boolean", "constant"):
        raise ValueError(f"{name} holds neither dates nor numbers. Convert it to one of them.")
    times = dense(select_columns(matrix, [0]))[:, 0]
    if n_missing := int(np.isnan(times[usable]).sum()):
        raise ValueError(f"{name} is missing in {n_missing:,} rows. Give them a time, or leave them out.")
    if np.ptp(times[usable]) == 0:
        raise ValueError(f"{name} is the same in every row. Pass a column that orders the rows.")
    return times
