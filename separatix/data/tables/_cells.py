"""Python objects in cells, reduced to their distinct values."""

import datetime as dt
import sys
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np

NUMBERS = (Real, Decimal)
_READABLE = (
    str,
    bytes,
    bytearray,
    *NUMBERS,
    np.bool_,
    np.datetime64,
    dt.date,
    dt.time,
    dt.timedelta,
    type(None),
)


def is_missing(cell: Any) -> bool:
    """Tell whether a cell is None, NaN, NaT or pandas' NA."""
    return cell is None or cell is _pandas("NA") or bool(cell != cell)


def check_cells(cells: list, where: str) -> set[type]:
    """Return the cells' types; one that is no number, text, date or gap raises ``float``'s TypeError."""
    types = set(map(type, cells))
    readable = (*_READABLE, *(type(_pandas(name)) for name in ("NA", "NaT")))
    for kind in types:
        if not issubclass(kind, readable) and kind.__name__ not in ("UUID", "Period", "Interval"):
            try:
                float(cells[list(map(type, cells)).index(kind)])
            except TypeError as error:
                raise TypeError(
                    f"{error}. {where} must hold one number, text or date in each cell: unpack or drop it."
                ) from None
    return types


def spell(cells: Iterable) -> list[str]:
    """Return cells as text in one Unicode form, without stray spaces. A missing cell is the empty string."""
    texts = (cell if type(cell) is str else _spell(cell) for cell in cells)
    return [" ".join(normalize("NFKC", text).split()) for text in texts]


def _spell(cell: Any) -> str:
    if is_missing(cell):
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, dt.timedelta):
        cell = cell.total_seconds()
    elif isinstance(cell, np.timedelta64):
        cell = cell / np.timedelta64(1, "s")
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0")  # 3.0 and 3 are one level
    return str(cell)


def _pandas(name: str) -> Any:
    return getattr(sys.modules.get("pandas"), name, None)
