"""The metrics that can decide a verdict, each scored under many weightings at once.

Higher is always better, so losses are negated, under scikit-learn's scorer names.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from separatix.metrics.counts import Counts, ratio
from separatix.metrics.ranking import area_under_roc, average_precision
from separatix.metrics.weighting import Weighting


@dataclass(frozen=True)
class Scorer:
    """One metric of one kind of target.

    ``score(truth, predicted, weighting)`` gives one number per weighting. ``predicted`` is the
    model's decisions, its scores (rows, classes) or its probabilities, as ``needs`` says.
    """

    label: str
    score: Callable[[np.ndarray, np.ndarray, Weighting], np.ndarray]
    needs: str = "decisions"
    is_loss: bool = False


def class_counts(truth: np.ndarray, decided: np.ndarray, weighting: Weighting) -> Counts:
    """Count class codes (rows,) or label indicators (rows, labels)."""
    if truth.ndim == 2:
        return Counts(weighting.sums(truth & decided), weighting.sums(truth), weighting.sums(decided))
    size = int(max(truth.max(), decided.max())) + 1
    hits = weighting.counts(truth, size, truth == decided)
    return Counts(hits, weighting.counts(truth, size), weighting.counts(decided, size))


def _accuracy(truth: np.ndarray, decided: np.ndarray, weighting: Weighting) -> np.ndarray:
    return class_counts(truth, decided, weighting).accuracy()


def _balanced_accuracy(truth: np.ndarray, decided: np.ndarray, weighting: Weighting) -> np.ndarray:
    return class_counts(truth, decided, weighting).balanced_accuracy()


def _macro_f1(truth: np.ndarray, decided: np.ndarray, weighting: Weighting) -> np.ndarray:
    counts = class_counts(truth, decided, weighting)
    # As in scikit-learn, every label counts, but a class only where it occurs.
    counted = (counts.actual + counts.predicted > 0) | (truth.ndim == 2)
    return ratio(counts.fbeta().sum(-1), counted.sum(-1), np.nan)


def _micro_f1(truth: np.ndarray, decided: np.ndarray, weighting: Weighting) -> np.ndarray:
    totals = (part.sum(1, keepdims=True) for part in (truth & decided, truth, decided))
    return Counts(*map(weighting.sums, totals)).fbeta()[:, 0]


def _sample_jaccard(truth: np.ndarray, decided: np.ndarray, weighting: Weighting) -> np.ndarray:
    return _mean(ratio((truth & decided).sum(1), (truth | decided).sum(1)), weighting)


def _subset_accuracy(truth: np.ndarray, decided: np.ndarray, weighting: Weighting) -> np.ndarray:
    return _mean((truth == decided).all(1), weighting)


def _mean(values: np.ndarray, weighting: Weighting) -> np.ndarray:
    return weighting.means(values[:, None])[:, 0]


def _one_against_rest(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an indicator and a score per label or class; of two classes, only the second."""
    if truth.ndim == 2:
        return truth, scores
    first = int(scores.shape[1] == 2)
    return truth[:, None] == np.arange(first, scores.shape[1]), scores[:, first:]


def _ranking(measure: Callable, truth: np.ndarray, scores: np.ndarray, weighting: Weighting) -> np.ndarray:
    positive, scores = _one_against_rest(truth, scores)
    columns = list(zip(positive.T, scores.T, strict=True))
    each = np.hstack([[measure(*column, weights) for column in columns] for weights in weighting.dense()])
    return ratio(np.nansum(each, 0), np.isfinite(each).sum(0), np.nan)


def _neg_log_loss(truth: np.ndarray, proba: np.ndarray, weighting: Weighting) -> np.ndarray:
    given = (
        np.where(truth, proba, 1 - proba) if truth.ndim == 2 else np.take_along_axis(proba, truth[:, None], 1)
    )
    return _mean(np.log(np.maximum(given, np.finfo(proba.dtype).eps)).mean(1), weighting)


def _neg_brier(truth: np.ndarray, proba: np.ndarray, weighting: Weighting) -> np.ndarray:
    positive, proba = _one_against_rest(truth, proba)
    errors = (positive - proba) ** 2
    return -_mean(errors.mean(1) if truth.ndim == 2 else errors.sum(1), weighting)


def _errors_and_variances(
    truth: np.ndarray, predicted: np.ndarray, weighting: Weighting
) -> tuple[np.ndarray, np.ndarray]:
    centred = truth - np.median(truth, axis=0)  # or a large offset would swamp the variance
    squares = weighting.means(centred**2)
    variances = squares - weighting.means(centred) ** 2
    variances[variances <= 1e-13 * squares] = 0  # all that rounding leaves of a constant target
    return weighting.means((truth - predicted) ** 2), variances


def _r2_uniform(truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
    errors, variances = _errors_and_variances(truth, predicted, weighting)
    # As in scikit-learn, a constant target among others scores 1 if it is met exactly, and else 0.
    each = np.where(variances > 0, 1 - ratio(errors, variances), errors == 0)
    return np.where((variances > 0).any(1), each.mean(1), np.nan)


def _r2_weighted(truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
    errors, variances = _errors_and_variances(truth, predicted, weighting)
    return 1 - ratio((errors * (variances > 0)).sum(1), variances.sum(1), np.nan)


def _neg_mae(truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
    return -_mean(np.abs(truth - predicted).mean(1), weighting)


def _neg_mse(truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
    return -_mean(((truth - predicted) ** 2).mean(1), weighting)


def _neg_rmse(truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
    return -np.sqrt(weighting.means((truth - predicted) ** 2)).mean(1)


_CLASSES_OR_LABELS = {
    "macro_f1": Scorer("macro F1", _macro_f1),
    "roc_auc": Scorer("ROC-AUC", partial(_ranking, area_under_roc), "scores"),
    "average_precision": Scorer("average precision", partial(_ranking, average_precision), "scores"),
    "neg_log_loss": Scorer("negative log loss", _neg_log_loss, "probabilities", is_loss=True),
    "neg_brier_score": Scorer("negative Brier score", _neg_brier, "probabilities", is_loss=True),
}

SCORERS: Mapping[str, Mapping[str, Scorer]] = {
    "singlelabel": {
        "balanced_accuracy": Scorer("balanced accuracy", _balanced_accuracy),
        "accuracy": Scorer("accuracy", _accuracy),
        **_CLASSES_OR_LABELS,
    },
    "multilabel": {
        "micro_f1": Scorer("micro F1", _micro_f1),
        "sample_jaccard": Scorer("sample Jaccard", _sample_jaccard),
        "accuracy": Scorer("subset accuracy", _subset_accuracy),
        **_CLASSES_OR_LABELS,
    },
    "regression": {
        "r2_variance_weighted": Scorer("R²", _r2_weighted),
        "r2_uniform_average": Scorer("mean R²", _r2_uniform),
        "neg_mean_absolute_error": Scorer("negative MAE", _neg_mae, is_loss=True),
        "neg_mean_squared_error": Scorer("negative MSE", _neg_mse, is_loss=True),
        "neg_root_mean_squared_error": Scorer("negative RMSE", _neg_rmse, is_loss=True),
    },
}

PRIMARY_METRICS: Mapping[str, tuple[str, ...]] = {
    "singlelabel": ("balanced_accuracy",),
    "multilabel": ("micro_f1", "macro_f1", "sample_jaccard"),
    "regression": ("r2_variance_weighted", "r2_uniform_average"),
}

_SCIKIT_LEARN_NAMES = {
    "f1_macro": "macro_f1",
    "f1_micro": "micro_f1",
    "jaccard_samples": "sample_jaccard",
    "roc_auc_ovr": "roc_auc",
    "r2": "r2_uniform_average",
}


def deciding_metrics(kind: str, scoring: str | None) -> tuple[str, ...]:
    """Return the names of the metrics that decide the verdict for this kind of target."""
    if scoring is None:
        return PRIMARY_METRICS[kind]
    name = _SCIKIT_LEARN_NAMES.get(scoring, scoring)
    if name not in SCORERS[kind]:
        aliases = [alias for alias, own in _SCIKIT_LEARN_NAMES.items() if own in SCORERS[kind]]
        options = ", ".join(sorted([*SCORERS[kind], *aliases]))
        raise ValueError(f"scoring={scoring!r} does not apply to a {kind} target. Use one of: {options}.")
    return (name,)
