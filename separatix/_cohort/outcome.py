"""Take the caller's y apart: plain cells, and what its container declared about them."""

from dataclasses import replace
from typing import Any

import numpy as np

from separatix._messages import named
from separatix._targets import Target
from separatix._targets.reading import Declared
from separatix.data.tables._containers import as_array, column_labels, is_categorical

_DAY = np.timedelta64(1, "D")


def unpack(y: Any) -> tuple[Any, Declared]:
    """Return y in a form that `as_array` takes, and what would be lost on the way."""
    _refuse_label_lists(y)
    fields = getattr(getattr(y, "dtype", None), "names", None) if isinstance(y, np.ndarray) else None
    if fields:
        return _side_by_side([y[name] for name in fields]), Declared(fields=list(fields))
    labels = column_labels(y) or ()
    if len(set(labels)) == 2 == len(labels):
        columns = [y[label] for label in labels]
        if any(np.asarray(column[:1]).dtype.kind == "m" for column in columns):
            return _side_by_side(columns), Declared(names=list(map(str, labels)))
    return y, Declared(is_categorical(y), _declared_order(y))


def _side_by_side(columns: list) -> np.ndarray:
    numbers = []
    for column in columns:
        values, _, missing = as_array(column)
        if values.dtype.kind not in "biufm":
            raise ValueError(f"The columns of {named('y')} must be numbers, flags or durations.")
        numbers.append(np.where(missing, np.nan, values / _DAY if values.dtype.kind == "m" else values))
    return np.column_stack(numbers)


def _refuse_label_lists(y: Any) -> None:
    is_cells = isinstance(y, list | tuple) or (str(getattr(y, "dtype", "")) == "object" and np.ndim(y) == 1)
    first = next(iter(y), None) if is_cells else None
    if not isinstance(first, list | tuple | set | frozenset):
        return
    is_table = isinstance(y, list | tuple) and isinstance(first, list | tuple)
    if not is_table or len({np.size(row) for row in y}) > 1:
        raise ValueError(
            "y holds a list of labels for each row. Pass one column of 0 and 1 for each label, as "
            "sklearn.preprocessing.MultiLabelBinarizer().fit_transform(y) makes them."
        )


def _declared_order(y: Any) -> list | None:
    """Return the levels of an ordered pandas categorical. A polars Enum may be a mere list of levels."""
    dtype = getattr(y, "dtype", None)
    return list(dtype.categories) if dtype is not None and getattr(dtype, "ordered", False) is True else None


def with_originals(target: Target, y: Any, cells: np.ndarray, usable: np.ndarray) -> Target:
    """Remember labels that had to be read as text, such as intervals and dates, so that they come back."""
    if cells.ndim != 1 or cells.dtype.kind != "U" or isinstance(next(iter(y)), str):
        return target
    rows = np.flatnonzero(usable)
    texts, first = np.unique(cells[rows], return_index=True)
    given = list(y)
    originals = {text: given[row] for text, row in zip(texts.tolist(), rows[first], strict=True)}
    are_text = all(isinstance(label, str) or hasattr(label, "as_py") for label in originals.values())
    return target if are_text else replace(target, originals=originals)
