"""The metrics that an evaluation reports, under the names that people use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from separatix.data.targets import Target
from separatix.evidence.table import PredictionTable
from separatix.metrics.counts import Counts, ratio
from separatix.metrics.scorers import SCORERS, Scorer, class_counts, deciding_metrics
from separatix.metrics.weighting import Weighting

_LOSSES = {
    "log_loss": "neg_log_loss",
    "brier_score": "neg_brier_score",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "mse": "neg_mean_squared_error",
}
_COUNTED: dict[str, Callable[[Counts], np.ndarray]] = {
    "precision": Counts.precision,
    "recall": Counts.recall,
    "f1": Counts.fbeta,
}
_OF_SCORES = ("roc_auc", "average_precision", "log_loss", "brier_score")
SUMMARY = {
    "singlelabel": ("balanced_accuracy", "accuracy", "precision", "recall", "f1", *_OF_SCORES),
    "multilabel": ("micro_f1", "macro_f1", "sample_jaccard", "accuracy", "precision", "recall", *_OF_SCORES),
    "regression": ("r2", "rmse", "mae"),
}
_OTHERS = {"singlelabel": ("macro_f1",), "multilabel": ("f1",), "regression": ("r2_variance_weighted", "mse")}


@dataclass(frozen=True)
class Metric:
    """A scorer as it is shown: a loss has ``sign`` -1, which makes it positive again."""

    scorer: Scorer
    sign: int = 1

    def score(
        self, table: PredictionTable, model: str, weighting: Weighting, part: slice = slice(None)
    ) -> np.ndarray:
        """Score this part of a model's predictions; NaN if it does not give what is needed."""
        predicted = table.columns[model].get(self.scorer.needs)
        if predicted is None:
            return np.full(len(weighting.factors), np.nan)
        return self.sign * self.scorer.score(table.truth[part], predicted[part], weighting)


def metric_names(kind: str) -> tuple[str, ...]:
    return SUMMARY[kind] + _OTHERS[kind]


def scorer_name(name: str) -> str:
    """Return a loss's name as a scorer, for which higher is better; any other name as it is."""
    return _LOSSES.get(name, name)


def find_metric(name: str, target: Target) -> Metric | None:
    """Return the metric of this name, ours or scikit-learn's, if it can be read from predictions."""
    if name in _COUNTED and target.kind != "regression":
        return counted_metric(name, target)
    try:
        (key,) = deciding_metrics(target.kind, scorer_name(name))
    except ValueError:
        return None
    return Metric(SCORERS[target.kind][key], -1 if name in _LOSSES else 1)


def is_binary(target: Target) -> bool:
    return target.kind == "singlelabel" and len(target.names) == 2


def counted_metric(name: str, target: Target, average: str | None = None, pos_label: Any = None) -> Metric:
    """Return precision, recall or F1: of one class, or averaged."""
    if target.kind == "regression":
        raise ValueError(f"{name} does not apply to a regression target. Use r2, rmse or mae.")
    names = target.names.tolist()
    average = average or ("binary" if pos_label is not None or is_binary(target) else "macro")
    if average not in ("binary", "micro", "macro", "weighted"):
        raise ValueError(f"average must be 'binary', 'micro', 'macro' or 'weighted', not {average!r}.")
    if average != "binary":
        if pos_label is not None:
            raise ValueError(f"pos_label picks one class, and average={average!r} takes all. Pass only one.")
        return Metric(Scorer(f"{average} {name}", partial(_averaged, _COUNTED[name], average)))
    chosen = names[1] if pos_label is None and is_binary(target) else pos_label
    if chosen not in names:
        raise ValueError(f"Set pos_label to one of {names}, or average to 'micro', 'macro' or 'weighted'.")
    return Metric(Scorer(f"{name} of {chosen!r}", partial(_of_one, _COUNTED[name], names.index(chosen))))


def _of_one(
    measure: Callable, index: int, truth: np.ndarray, decided: np.ndarray, weighting: Weighting
) -> np.ndarray:
    pair = (each[:, [index]] if each.ndim == 2 else (each == index)[:, None] for each in (truth, decided))
    return measure(class_counts(next(pair), next(pair), weighting))[:, 0]


def _averaged(
    measure: Callable, average: str, truth: np.ndarray, decided: np.ndarray, weighting: Weighting
) -> np.ndarray:
    counts = class_counts(truth, decided, weighting)
    if average == "micro":
        return measure(counts.pooled())[:, 0]
    # As in scikit-learn, every label counts, but a class only where it occurs.
    shares = (
        counts.actual if average == "weighted" else (counts.actual + counts.predicted > 0) | (truth.ndim == 2)
    )
    return ratio((measure(counts) * shares).sum(-1), shares.sum(-1))
