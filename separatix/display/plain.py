"""Values that JSON can hold."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

PlainMapping = Mapping[str, Any]


def plain(value: object, keep_infinite: bool = False) -> Any:
    """Return a copy in dicts, lists, text and Python numbers. Numbers that are not finite become None.

    With ``keep_infinite`` only NaN does, and the caller must spell infinity before it writes JSON.

    Examples
    --------
    >>> plain({1: (np.float32(0.5), np.array([np.nan, np.inf]))})
    {'1': [0.5, [None, None]]}
    """
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        is_kept = math.isfinite(value) or (keep_infinite and math.isinf(value))
        return float(value) if is_kept else None
    if isinstance(value, Mapping):
        return {str(key): plain(item, keep_infinite) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, keep_infinite) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        items = value.tolist()
        return items if value.dtype.kind in "biu" else plain(items, keep_infinite)
    return " ".join(str(value).split())
