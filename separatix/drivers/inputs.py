"""Turn the caller's arrays and frames into named float columns."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array

from separatix.data.matrices import dense

MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class Columns:
    """Numbers (rows, columns), with NaN for a missing cell."""

    values: np.ndarray
    names: tuple[str, ...]


def read_inputs(
    X: Any, Y: Any, groups: Any, feature_names: Any, target_names: Any
) -> tuple[Columns, Columns, np.ndarray | None]:
    """Return the descriptors, the targets and each row's group code."""
    descriptors, targets = _read(X, feature_names, "X"), _read(Y, target_names, "Y")
    codes = None if groups is None else _group_codes(groups)
    rows = len(descriptors.values)
    for name, given, read in (("Y", Y, targets.values), ("groups", groups, codes)):
        if read is not None and len(read) != rows:
            raise ValueError(f"X has {rows} rows and {name} has {len(read)}. They must match.")
        if hasattr(X, "iloc") and hasattr(given, "iloc") and not X.index.equals(given.index):
            raise ValueError(f"X and {name} have different indexes. Align them, or pass {name}.to_numpy().")
    return descriptors, targets, codes


def _group_codes(groups: Any) -> np.ndarray:
    remedy = "groups must be one column of labels of one type, with none missing. Give every row a group."
    try:
        labels, codes = np.unique(np.asarray(groups), return_inverse=True)
    except TypeError as error:
        raise ValueError(remedy) from error
    if codes.shape[1:] not in ((), (1,)) or (labels != labels).any():
        raise ValueError(remedy)
    return codes.ravel()


def _read(data: Any, names: Any, role: str) -> Columns:
    data = data if hasattr(data, "shape") else np.asarray(data)
    _check_size(data.shape, role)
    values = _numbers(dense(data), role)
    values = values.reshape(len(values), -1)
    names = _names(data, names, role, values.shape[1])
    if (infinite := np.isinf(values).any(0)).any():
        raise ValueError(
            f"Column {names[infinite.argmax()]!r} of {role} has infinite values. Set them to NaN."
        )
    return Columns(values, names)


def _check_size(shape: tuple, role: str) -> None:
    if len(shape) not in (1, 2) or 0 in shape:
        raise ValueError(f"{role} must be a column or a table, and not empty; its shape is {shape}.")
    rows, columns = (*shape, 1)[:2]
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ValueError(
            f"{role} is {rows:,} by {columns:,}; the limits are {MAX_COLUMNS:,} columns and "
            f"{MAX_CELLS:,} cells. Sample the rows or drop columns."
        )


def _floats(data: Any) -> np.ndarray:
    return check_array(data, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)


def _is_numeric(column: Any) -> bool:
    try:
        _floats(column)
    except (TypeError, ValueError):
        return False
    return np.asarray(column).dtype.kind not in "mM"


def _numbers(data: Any, role: str) -> np.ndarray:
    try:
        return _floats(data)
    except (TypeError, ValueError) as error:
        culprits = [name for name in getattr(data, "columns", ()) if not _is_numeric(data[name])]
        raise ValueError(
            f"{role} must be numeric{f', and these columns are not: {culprits[:10]}' if culprits else ''}. "
            "Turn categories into 0/1 columns (pandas.get_dummies does), or leave them out."
        ) from error


def _names(data: Any, given: Any, role: str, count: int) -> tuple[str, ...]:
    if given is None:
        given = getattr(data, "columns", None)
    if given is None:
        stem = role.lower()
        given = [getattr(data, "name", None) or stem] if count == 1 else [f"{stem}{j}" for j in range(count)]
    names = (given,) if isinstance(given, str) else tuple(map(str, given))
    if len(names) != count:
        raise ValueError(f"{role} has {count} columns but {len(names)} names. Give one name per column.")
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(f"{role} has several columns named {repeated[0]!r}. Rename them.")
    return names
