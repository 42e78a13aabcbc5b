"""Check labels and weights, and turn labels into codes without sorting the rows."""

from numbers import Real
from typing import Any

import numpy as np

_SAMPLE = 2000


def encode(values: Any, name: str) -> tuple[list, np.ndarray]:
    """Return the sorted distinct labels, and each row's place among them."""
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or not len(array):
        raise ValueError(f"{name} must hold one label per row, and some rows; its shape is {array.shape}.")
    if array.dtype.kind in "OT":
        return _encode_objects(array.tolist(), name)
    if array.dtype.kind in "iu" and int(array.max()) - int(array.min()) <= len(array):
        return _encode_integers(array)
    labels, codes = _encode_by_search(array)
    _check_labels(labels, name)
    return labels, codes


def _encode_integers(array: np.ndarray) -> tuple[list, np.ndarray]:
    lowest = array.min()
    offsets = np.subtract(array, lowest, dtype=np.intp, casting="unsafe")
    present = np.bincount(offsets) > 0
    labels = [int(lowest) + offset for offset in np.flatnonzero(present).tolist()]
    return labels, offsets if present.all() else (np.cumsum(present) - 1)[offsets]


def _encode_objects(values: list, name: str) -> tuple[list, np.ndarray]:
    distinct = list(set(values))
    _check_labels(distinct, name)
    places = {label: place for place, label in enumerate(sorted(distinct))}
    return list(places), np.fromiter(map(places.__getitem__, values), np.intp, len(values))


def _encode_by_search(array: np.ndarray) -> tuple[list, np.ndarray]:
    # A sample shows nearly every class, so only the rows that it misses are ever sorted.
    labels = np.unique(array[:: len(array) // _SAMPLE + 1])
    codes = np.searchsorted(labels, array)
    missed = labels.take(codes, mode="clip") != array
    if missed.any():
        labels = np.union1d(labels, array[missed])
        codes = np.searchsorted(labels, array)
    return labels.tolist(), codes


def _check_labels(labels: list, name: str) -> None:
    for label in labels:
        whole = isinstance(label, Real | np.bool_) and float(label).is_integer()
        if not (whole or isinstance(label, str)):
            raise ValueError(
                f"{name} holds {label!r}, which is not a class label. Use strings, whole numbers or "
                "booleans: drop missing labels, and turn scores into classes."
            )
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError(f"{name} mixes strings and numbers. Convert the labels to one type.")


def label_order(found: list, given: Any) -> list:
    """Return the labels that the caller gave, which must cover those found, or else those found."""
    if given is None:
        _check_labels(found, "y_true with y_pred")
        return sorted(set(found))
    labels = np.asarray(given).tolist()
    if len(set(labels)) < len(labels):
        raise ValueError("labels names a class twice. Name each once.")
    if unnamed := set(found) - set(labels):
        raise ValueError(f"labels leaves out {sorted(unnamed, key=str)[:5]}. Name every class that occurs.")
    return labels


def places_in(labels: list, found: list) -> np.ndarray:
    """Return the place of each found label among ``labels``."""
    places = {label: place for place, label in enumerate(labels)}
    return np.array([places[label] for label in found])


def row_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """Return one finite, non-negative weight per row."""
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}. Give one weight for each of {rows} rows.")
    if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise ValueError("sample_weight must be finite, not negative, and not all zero.")
    return weights
