"""The area under the ROC curve, for two classes or many."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from separatix.metrics._counts import area_under_roc
from separatix.metrics._labels import encode, label_order, places_in, row_weights

_AVERAGES = {"ovr": ("macro", "weighted", "micro"), "ovo": ("macro", "weighted")}


def roc_auc(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    average: str = "macro",
    multi_class: str = "ovr",
    labels: ArrayLike | None = None,
) -> float:
    """Return the area under the ROC curve.

    Parameters
    ----------
    y_true : array-like of shape (rows,)
        The classes.
    y_score : array-like of shape (rows,) or (rows, classes)
        One column per class, or for two classes the score of the second alone.
        Scores need not be probabilities.
    sample_weight : array-like of shape (rows,), optional
        The weight of each row.
    average : {"macro", "weighted", "micro"}, default="macro"
        How more than two classes are averaged. ``"micro"`` needs ``multi_class="ovr"``.
    multi_class : {"ovr", "ovo"}, default="ovr"
        Each class against the rest, or every pair of the classes that occur.
    labels : sequence, optional
        The class of each column. By default, the classes in ``y_true``, sorted.

    Returns
    -------
    float
        NaN where it is undefined: one class has all the weight, or a class in a macro average has none.

    Examples
    --------
    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    if average not in _AVERAGES.get(multi_class, ()):
        raise ValueError(
            f"multi_class={multi_class!r} with average={average!r} is not offered. "
            "Use 'ovr' or 'ovo' with 'macro' or 'weighted', or 'ovr' with 'micro'."
        )
    found, codes = encode(y_true, "y_true")
    classes = label_order(found, labels)
    truth = places_in(classes, found)[codes]
    weights = np.ones(len(truth)) if sample_weight is None else row_weights(sample_weight, len(truth))
    scores = _checked_scores(y_score, len(truth), len(classes))
    if len(classes) <= 2:
        return float(area_under_roc(truth == 1, scores[:, -1], weights))
    if average == "micro":
        positive = truth[:, None] == np.arange(len(classes))
        return float(area_under_roc(positive.ravel(), scores.ravel(), weights.repeat(len(classes))))
    compare = _each_class if multi_class == "ovr" else _each_pair
    areas, support = compare(truth, scores, weights)
    if average == "weighted":
        return float(np.average(areas[support > 0], weights=support[support > 0]))
    return float(areas.mean())


def _checked_scores(y_score: ArrayLike, rows: int, classes: int) -> np.ndarray:
    scores = np.asarray(y_score, dtype=float)
    shapes = [(rows, classes)] if classes > 2 else [(rows,), (rows, 1), (rows, 2)]
    if scores.shape not in shapes:
        raise ValueError(
            f"y_score has shape {scores.shape}, but {rows} rows of {classes} classes need {shapes[0]}. "
            "If a class is absent from y_true, name every column's class in labels."
        )
    if np.isnan(scores).any():
        raise ValueError("y_score has missing values. Drop those rows.")
    return scores.reshape(rows, -1)


def _each_class(truth: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    areas = [area_under_roc(truth == code, column, weights) for code, column in enumerate(scores.T)]
    return np.array(areas), np.bincount(truth, weights, scores.shape[1])


def _each_pair(truth: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    members = {code: np.flatnonzero(truth == code) for code in np.flatnonzero(np.bincount(truth, weights))}
    areas = []
    support = []
    for pair in combinations(members, 2):
        rows = np.concatenate([members[code] for code in pair])
        both = [area_under_roc(truth[rows] == code, scores[rows, code], weights[rows]) for code in pair]
        areas.append(np.mean(both))
        support.append(weights[rows].sum())
    return np.array(areas or [np.nan]), np.array(support or [1.0])
