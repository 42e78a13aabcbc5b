"""Several yes-or-no labels for each row."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from separatix._arrays import dense
from separatix._messages import either, named, setting
from separatix._solvers.losses import Logistic, Loss
from separatix._targets.base import Head, Target, Words, as_columns, log_odds_above
from separatix._targets.classes import MIN_CLASS_ROWS
from separatix.metrics._registry import Metric

_CELLS_FOR_THRESHOLD = 200_000
_SMALLEST_PROBABILITY = 1e-7  # one less this is still below 1 in float32


@dataclass(frozen=True)
class LabelHead(Head):
    """One threshold decides every label."""

    cutoff: float | None  # None until it is `tuned`

    needs_calibration = True

    @property
    def loss(self) -> Loss:
        return Logistic()

    @property
    def threshold(self) -> float | None:
        return self.cutoff

    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return target.matrix().T, weights

    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return outputs > self.cutoff, outputs.clip(_SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)

    def margins(self, outputs: np.ndarray) -> np.ndarray:
        assert self.cutoff is not None
        return log_odds_above(outputs, self.cutoff, self.decode(outputs)[0])

    def outputs_of(self, decisions: np.ndarray, proba: np.ndarray | None) -> np.ndarray:
        assert proba is not None
        return proba

    def tuned(self, outputs: np.ndarray) -> Self:
        """Set the threshold to half the F1 that these probabilities promise, which maximises it."""
        if self.cutoff is not None:
            return self
        sample = outputs[:: 1 + outputs.size // _CELLS_FOR_THRESHOLD]
        ranked = np.sort(sample, axis=None)[::-1].astype(float)
        n_given = np.arange(1, len(ranked) + 1)
        promised = 2 * np.cumsum(ranked) / (n_given + ranked.sum())
        return replace(self, cutoff=float(promised.max() / 2))


@dataclass(frozen=True)
class Labels(Target):
    """``values`` holds booleans (rows, labels), and ``names`` the label columns."""

    kind = "multilabel"
    mode = "classification"
    dtype = bool
    default_metrics = ("micro_f1", "macro_f1", "sample_jaccard")
    usual_metrics = (
        *("micro_f1", "macro_f1", "sample_jaccard", "accuracy", "precision", "recall"),
        *("roc_auc", "average_precision", "log_loss", "brier_score"),
    )
    squared_error = "neg_brier_score"
    foreign_kind = "regression"
    backing_metric = "neg_brier_score"
    evidence_key = "multilabel_recommendation_evidence"
    leak_bars = (0.02, 0.02, 0.05)
    words = Words(
        one="label",
        many="labels",
        overlap="The labels overlap: even rows that lie very close together often differ in their labels.",
        sides="the rows with and without one label fall",
        mistake="given a wrong or missing label",
        colour="number of labels",
    )

    @classmethod
    def read(cls, y: np.ndarray, names: list[str] | None) -> Self:
        y, columns = as_columns(y, names)
        labels = y == 1
        if not (labels | (y == 0)).all():
            raise ValueError(
                f"A {either('y', 'target')} with several columns must hold only 0 and 1. Pass "
                f"{setting('target_mode', 'regression')} for quantities, "
                "or diagnose one column of classes at a time."
            )
        return cls(labels, columns)

    def check_varies(self) -> None:
        if (self.values == self.values[0]).all():
            raise ValueError(
                f"Every row of {named('y')} has the same labels: only one class. "
                "Pass rows whose labels differ."
            )

    def head(self, weights: np.ndarray, metric: Metric, threshold: float | None = None) -> LabelHead:
        return LabelHead(metric.label_threshold if threshold is None else threshold)

    def shortfall(self, tested: np.ndarray, units: np.ndarray, n_splits: int) -> str | None:
        if self.take(tested)._scarcer_sides().max() >= MIN_CLASS_ROWS:
            return None
        return f"no label has {MIN_CLASS_ROWS} rows on each side"

    def decode(self, values: np.ndarray) -> np.ndarray:
        return values.astype(int)

    def encode(self, predicted: np.ndarray) -> np.ndarray:
        if not np.isin(predicted, (0, 1)).all():
            raise ValueError("it predicted values other than 0 and 1. Is it a regressor?")
        return predicted == 1

    def align_probabilities(self, given: Any, classes: Any) -> np.ndarray:
        if not isinstance(given, list):
            return np.asarray(dense(given))
        # One array per label, with a single column where the training rows never varied.
        pairs = zip(given, classes, strict=True)
        return np.column_stack([proba[:, np.asarray(own) == 1].sum(1) for proba, own in pairs])

    def align_margins(self, given: np.ndarray, classes: Any) -> np.ndarray:
        return given

    def fitted_attributes(self) -> dict[str, Any]:
        return {"classes_": [np.array([0, 1]) for _ in self.names]}

    def strata(self) -> np.ndarray:
        """Return each row's rarest label."""
        by_rarity = self.values[:, np.argsort(self.counts(), kind="stable")]
        return np.where(by_rarity.any(1), by_rarity.argmax(1), by_rarity.shape[1])

    def counts(self, weights: np.ndarray | None = None) -> np.ndarray:
        return self.values.sum(0) if weights is None else np.einsum("i,ij->j", weights, self.values)

    def largest_of(self, by_name: np.ndarray) -> np.ndarray:
        largest = super().largest_of(by_name)
        for label in np.flatnonzero(by_name > 1):
            np.maximum(largest, by_name[label], out=largest, where=self.values[:, label])
        return largest

    def fewest_rows(self) -> int:
        sides = self._scarcer_sides()
        sides = np.sort(sides[sides > 0])
        return int(sides[(len(sides) - 1) // 2]) if len(sides) else 0

    def _scarcer_sides(self) -> np.ndarray:
        return np.minimum(self.counts(), len(self) - self.counts())

    def outcomes(self, at_most: int) -> tuple[np.ndarray, np.ndarray]:
        most_even = np.argsort(np.abs(self.values.mean(0) - 0.5), kind="stable")[:at_most]
        return most_even, self.values.T[most_even]

    def looks_sorted(self) -> bool:
        changes_once = np.count_nonzero(np.diff(self.values, axis=0), axis=0) == 1
        return bool((changes_once & (self._scarcer_sides() >= MIN_CLASS_ROWS)).any())

    def colours(self) -> np.ndarray:
        return self.values.sum(1)
