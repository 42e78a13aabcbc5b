"""Every metric, scored under many weightings at once. To add one, write its function and list it below.

Higher is always better, so losses are negated, under scikit-learn's scorer names.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from separatix._arrays import ratio
from separatix._messages import either
from separatix.metrics._concordance import concordance
from separatix.metrics._counts import Counts, Weighting, area_under_roc, average_precision
from separatix.metrics._deviance import d2_of_roots, d2_poisson

Measure = Callable[[Counts], np.ndarray]


@dataclass(frozen=True)
class Metric:
    """``score(truth, predicted, weighting)`` gives one number for each weighting."""

    name: str
    label: str
    score: Callable[[np.ndarray, np.ndarray, Weighting], np.ndarray]
    kinds: tuple[str, ...] = ()  # of target
    needs: str = "decisions"  # or "scores" (rows, classes), or "probabilities"
    aliases: tuple[str, ...] = ()  # scikit-learn's names
    loss_name: str | None = None  # a loss goes by this name where it is shown positive
    shown_as: str | None = None  # any other metric may have a shorter name too
    class_balance: float = 0.0  # what it rewards in training: 0 is the real frequencies, 1 equal classes
    label_threshold: float | None = None  # what it rewards for labels; None is the best for F1
    guess_variance: Callable[[int], float] | None = None  # of guessing on one row, given the classes
    is_distinct: bool = True  # False if another metric says the same
    is_bounded: bool = True  # False if nobody knows its perfect score
    is_scorer: bool = False  # made from a scikit-learn scorer, so nothing is known of what it rewards
    needs_event: bool = False  # of two classes, it is about the second
    needs_scale: bool = False  # it is offered only where the target's scale makes it decide

    @property
    def is_loss(self) -> bool:
        return self.loss_name is not None

    @property
    def perfect(self) -> float:
        return 0 if self.is_loss else 1 if self.is_bounded else np.inf

    @property
    def short_name(self) -> str:
        return self.loss_name or self.shown_as or self.name

    def sign(self, asked_as: str) -> int:
        """Return -1 if this name asks for a loss as a positive number."""
        return -1 if asked_as == self.loss_name else 1

    def unit(self, baseline: float) -> float:
        """Return what a gain of 1 is. A loss has the target's units, so it counts in the baseline's."""
        if self.is_loss:
            return max(abs(baseline), 1e-300)
        return 1.0 if self.is_bounded else max(abs(baseline), 1.0)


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
    each = np.array([weighting.ranked(measure, *column) for column in zip(positive.T, scores.T, strict=True)])
    return ratio(np.nansum(each, 0), np.isfinite(each).sum(0), np.nan)


def _neg_log_loss(truth: np.ndarray, proba: np.ndarray, weighting: Weighting) -> np.ndarray:
    if truth.ndim == 2:
        of_truth = np.where(truth, proba, 1 - proba)
    else:
        of_truth = np.take_along_axis(proba, truth[:, None], 1)
    floored = np.maximum(of_truth, np.finfo(proba.dtype).eps)
    logs = np.log(floored)
    return _mean(logs.mean(1), weighting)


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


def of_one(
    measure: Measure, index: int, truth: np.ndarray, decided: np.ndarray, weighting: Weighting
) -> np.ndarray:
    """Return a measure of the one class or label at ``index``."""

    def indicator(values: np.ndarray) -> np.ndarray:
        return values[:, [index]] if values.ndim == 2 else (values == index)[:, None]

    return measure(class_counts(indicator(truth), indicator(decided), weighting))[:, 0]


def averaged(
    measure: Measure, average: str, truth: np.ndarray, decided: np.ndarray, weighting: Weighting
) -> np.ndarray:
    """Return the "micro", "macro" or "weighted" average of a measure over the classes or labels."""
    counts = class_counts(truth, decided, weighting)
    if average == "micro":
        return measure(counts.pooled())[:, 0]
    # As in scikit-learn, every label counts, but a class only where it occurs.
    occurs = (counts.actual + counts.predicted > 0) | (truth.ndim == 2)
    shares = counts.actual if average == "weighted" else occurs
    return ratio((measure(counts) * shares).sum(-1), shares.sum(-1), np.nan)


def _variance_of_recalls(n_classes: int) -> float:
    return (n_classes - 1) / n_classes**2


def _variance_of_area(n_classes: int) -> float:
    return 1 / 3


_CLASSES = ("singlelabel",)
_LABELS = ("multilabel",)
_EVENTS = _CLASSES + _LABELS
_QUANTITIES = ("regression",)

METRICS = (
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        _balanced_accuracy,
        _CLASSES,
        class_balance=1.0,
        guess_variance=_variance_of_recalls,
    ),
    Metric("micro_f1", "micro F1", _micro_f1, _LABELS, aliases=("f1_micro",)),
    Metric("sample_jaccard", "sample Jaccard", _sample_jaccard, _LABELS, aliases=("jaccard_samples",)),
    Metric("accuracy", "accuracy", _accuracy, _CLASSES),
    Metric("accuracy", "subset accuracy", _subset_accuracy, _LABELS, label_threshold=0.5),
    Metric(
        "macro_f1",
        "macro F1",
        partial(averaged, Counts.fbeta, "macro"),
        _EVENTS,
        aliases=("f1_macro",),
        class_balance=0.5,
    ),
    Metric(
        "roc_auc",
        "ROC-AUC",
        partial(_ranking, area_under_roc),
        _EVENTS,
        needs="scores",
        aliases=("roc_auc_ovr",),
        guess_variance=_variance_of_area,
    ),
    Metric(
        "average_precision",
        "average precision",
        partial(_ranking, average_precision),
        _EVENTS,
        "scores",
        needs_event=True,
    ),
    Metric(
        "neg_log_loss", "negative log loss", _neg_log_loss, _EVENTS, "probabilities", loss_name="log_loss"
    ),
    Metric(
        "neg_brier_score",
        "negative Brier score",
        _neg_brier,
        _EVENTS,
        "probabilities",
        loss_name="brier_score",
    ),
    Metric("r2_variance_weighted", "R²", _r2_weighted, _QUANTITIES, is_distinct=False),
    Metric("r2_uniform_average", "mean R²", _r2_uniform, _QUANTITIES, aliases=("r2",), shown_as="r2"),
    Metric("neg_mean_absolute_error", "negative MAE", _neg_mae, _QUANTITIES, loss_name="mae"),
    Metric(
        "neg_mean_squared_error", "negative MSE", _neg_mse, _QUANTITIES, loss_name="mse", is_distinct=False
    ),
    Metric("neg_root_mean_squared_error", "negative RMSE", _neg_rmse, _QUANTITIES, loss_name="rmse"),
    Metric("r2_uniform_average", "R² of ranks", _r2_uniform, ("ordinal",), aliases=("r2",), shown_as="r2"),
    Metric("r2_winsorized", "winsorized R²", _r2_uniform, _QUANTITIES, needs_scale=True),
    Metric("d2_poisson", "Poisson D²", d2_poisson, _QUANTITIES, needs_scale=True),
    Metric("d2_roots", "D² of square roots", partial(d2_of_roots, 2.0), _QUANTITIES, needs_scale=True),
    Metric("concordance", "concordance", concordance, ("survival",), aliases=("concordance_index",)),
)

# These take an average or one class, so an evaluation shows them, and they decide nothing.
COUNTED: dict[str, Measure] = {"precision": Counts.precision, "recall": Counts.recall, "f1": Counts.fbeta}


@cache
def metrics_of(kind: str) -> dict[str, Metric]:
    """Return the metrics of a kind of target, by their own names."""
    return {metric.name: metric for metric in METRICS if kind in metric.kinds}


def lookup_metric(name: str, kind: str) -> Metric | None:
    """Return the metric that goes by this name, if the kind has one."""
    for metric in metrics_of(kind).values():
        if name in (metric.name, metric.short_name, *metric.aliases):
            return metric
    return None


def find_metric(name: str, kind: str) -> Metric:
    """Return the metric that goes by this name, or raise an error that lists the kind's."""
    if metric := lookup_metric(name, kind):
        return metric
    options = sorted(each for metric in metrics_of(kind).values() for each in (metric.name, *metric.aliases))
    raise ValueError(
        f"{either('scoring=', '--scoring ')}{name!r} does not apply to a {kind} target. "
        f"Use one of: {', '.join(options)}, or another scorer of scikit-learn's that suits it."
    )


def counted_metric(name: str, names: list, average: str, pos_label: object = None) -> Metric:
    """Return precision, recall or F1, averaged or of the class ``pos_label`` among ``names``."""
    if average not in ("binary", "micro", "macro", "weighted"):
        raise ValueError(f"average must be 'binary', 'micro', 'macro' or 'weighted', not {average!r}.")
    if average != "binary":
        if pos_label is not None:
            raise ValueError(f"pos_label picks one class, and average={average!r} takes all. Pass only one.")
        return Metric(name, f"{average} {name}", partial(averaged, COUNTED[name], average))
    if pos_label not in names:
        raise ValueError(f"Set pos_label to one of {names}, or average to 'micro', 'macro' or 'weighted'.")
    return Metric(name, f"{name} of {pos_label!r}", partial(of_one, COUNTED[name], names.index(pos_label)))
