"""Check the labels and weights that the public metrics take."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from separatix._arrays import check_weights, sorted_codes


def encode(values: ArrayLike, name: str) -> tuple[list, np.ndarray]:
    """Return the sorted distinct labels, and each row's place among them."""
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or not len(array):
        raise ValueError(f"{name} must hold one label per row, and some rows; its shape is {array.shape}.")
    try:
        distinct, codes = sorted_codes(array, name)
    except ValueError:
        _check_labels(list(set(array.tolist())), name)  # which can say what does not sort
        raise
    labels = distinct.tolist()
    if array.dtype.kind not in "biuU":
        _check_labels(labels, name)
    return labels, codes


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


def label_order(found: list, given: ArrayLike | None) -> list:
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


def row_weights(sample_weight: ArrayLike, rows: int) -> np.ndarray:
    """Return one finite, non-negative weight per row."""
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}. Give one weight for each of {rows} rows.")
    return check_weights(weights)
