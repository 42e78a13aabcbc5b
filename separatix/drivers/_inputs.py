"""Check the settings, and turn the caller's arrays and frames into named float columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import _safe_indexing, check_array

from separatix._arrays import dense, sorted_codes
from separatix._messages import check_choice, either, named, require_that, setting
from separatix.data.tables._containers import as_array, column_labels, column_names

MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class DriverSettings:
    """The keyword arguments of ``find_drivers``, checked and held as plain Python values."""

    n_components: int
    alpha: float
    n_permutations: int
    cluster_threshold: float
    missing: str
    random_state: int

    def __post_init__(self) -> None:
        for name, least in (("n_components", 1), ("n_permutations", 1), ("random_state", 0)):
            value = getattr(self, name)
            is_valid = isinstance(value, Integral) and int(value) >= least
            require_that(is_valid, name, f"a whole number, {least} or more", value)
            object.__setattr__(self, name, int(value))
        for name in ("alpha", "cluster_threshold"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 < float(value) <= 1) or (name, value) == ("alpha", 1):
                raise ValueError(f"{named(name)} must lie between 0 and 1; got {value!r}.")
            object.__setattr__(self, name, float(value))
        if 1 / (self.n_permutations + 1) > self.alpha:
            raise ValueError(
                f"{self.n_permutations} permutations can never reach {setting('alpha', self.alpha)}. "
                f"Set {named('n_permutations')} to {round(1 / self.alpha)} or more."
            )
        check_choice("missing", self.missing, ("auto", "drop", "mean"))


@dataclass(frozen=True)
class NamedColumns:
    """Numbers (rows, columns), with NaN for a missing cell."""

    values: np.ndarray
    names: tuple[str, ...]


def read_inputs(
    X: ArrayLike,
    Y: ArrayLike,
    groups: ArrayLike | None,
    feature_names: Sequence[str] | None,
    target_names: Sequence[str] | None,
) -> tuple[NamedColumns, NamedColumns, np.ndarray | None]:
    """Return the descriptors, the targets and each row's group code."""
    descriptors = _read(X, feature_names, "X")
    targets = _read(Y, target_names, "Y")
    codes = None if groups is None else _group_codes(groups)
    rows = len(descriptors.values)
    for name, given, read in (("Y", Y, targets.values), ("groups", groups, codes)):
        if read is not None and len(read) != rows:
            raise ValueError(
                f"{named('X')} has {rows} rows and {named(name)} has {len(read)}. They must match."
            )
        _check_same_index(X, given, name)
    return descriptors, targets, codes


def _check_same_index(X: Any, other: Any, name: str) -> None:
    if hasattr(X, "iloc") and hasattr(other, "iloc") and not X.index.equals(other.index):
        raise ValueError(f"X and {name} have different indexes. Align them, or pass {name}.to_numpy().")


def _group_codes(groups: ArrayLike) -> np.ndarray:
    labels, _, missing = as_array(groups)
    if labels.ndim == 0 or labels.size != len(labels) or missing.any():
        raise ValueError(
            f"{named('groups')} must be one column of labels of one type, with none missing. "
            "Give every row a group."
        )
    _, codes = sorted_codes(labels.ravel(), "groups")
    return codes


def _read(data: Any, given_names: Sequence[str] | None, role: str) -> NamedColumns:
    """Read the parameter ``role``: an array, a sparse matrix, a series or a frame."""
    if not hasattr(data, "shape"):
        data = np.asarray(data)
    _check_size(data.shape, role)
    if isinstance(data, np.ndarray) or sparse.issparse(data):
        values = _from_array(dense(data), role)
        own_names = None
    else:
        values, own_names = _from_columns(data, role)
    names = _names(own_names if given_names is None else given_names, role, values.shape[1])
    infinite = np.isinf(values).any(axis=0)
    if infinite.any():
        column = names[infinite.argmax()]
        raise ValueError(f"Column {column!r} of {named(role)} has infinite values. Set them to NaN.")
    return NamedColumns(values, names)


def _check_size(shape: tuple[int, ...], role: str) -> None:
    if len(shape) not in (1, 2) or 0 in shape:
        raise ValueError(f"{named(role)} must be a column or a table, and not empty; its shape is {shape}.")
    rows = shape[0]
    columns = shape[1] if len(shape) == 2 else 1
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        remedy = either("Sample the rows or drop columns", "Lower --max-samples, or --drop some columns")
        raise ValueError(
            f"{named(role)} is {rows:,} by {columns:,}; the limits are {MAX_COLUMNS:,} columns and "
            f"{MAX_CELLS:,} cells. {remedy}."
        )


def _from_array(array: np.ndarray, role: str) -> np.ndarray:
    try:
        values = check_array(array, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)
    except (TypeError, ValueError) as error:
        raise _not_numeric(role, []) from error
    return values.reshape(len(values), -1)


def _from_columns(data: Any, role: str) -> tuple[np.ndarray, list[str] | None]:
    """Return a frame's or a series' cells and names.

    Columns are read one by one, because ``as_array`` tells only which rows of a frame miss a cell.
    """
    if len(data.shape) == 1:
        columns = [data]
        name = getattr(data, "name", None)
        names = [str(name)] if name else None
    else:
        columns = [_safe_indexing(data, position, axis=1) for position in range(data.shape[1])]
        names = None if column_labels(data) is None else list(column_names(data))
    values = np.empty((data.shape[0], len(columns)), order="F")
    refused = []
    for position, column in enumerate(columns):
        try:
            values[:, position] = _floats(column, may_be_times=len(columns) == 1)
        except TypeError, ValueError:
            refused.append(position)
    if refused:
        raise _not_numeric(role, [names[position] for position in refused] if names else [])
    return values, names


def _floats(column: ArrayLike, may_be_times: bool) -> np.ndarray:
    """Return a column with NaN in its gaps. Dates or durations count as numbers only on their own."""
    cells, _, missing = as_array(column)
    if cells.dtype.kind in ("c" if may_be_times else "cmM"):
        raise TypeError(f"{cells.dtype} is not a real number.")
    values = np.full(len(cells), np.nan)
    values[~missing] = cells[~missing].astype(float, copy=False)
    return values


def _not_numeric(role: str, culprits: list[str]) -> ValueError:
    which = f", and these columns are not: {culprits[:10]}" if culprits else ""
    return ValueError(
        f"{named(role)} must be numeric{which}. "
        "Turn categories into 0/1 columns (pandas.get_dummies does), or leave them out."
    )


def _names(given: Sequence[str] | None, role: str, count: int) -> tuple[str, ...]:
    if given is None:
        stem = role.lower()
        given = [stem] if count == 1 else [f"{stem}{position}" for position in range(count)]
    elif isinstance(given, str):
        given = [given]
    names = tuple(map(str, given))
    if len(names) != count:
        raise ValueError(
            f"{named(role)} has {count} columns but {len(names)} names. Give one name per column."
        )
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(f"{named(role)} has several columns named {repeated[0]!r}. Rename them.")
    return names
