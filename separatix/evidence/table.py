"""The table of held-out predictions that everything else reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatix.data.targets import Target
from separatix.metrics.scorers import SCORERS
from separatix.metrics.weighting import Weighting


@dataclass(frozen=True)
class Predictions:
    """One model's predictions for the test rows of every split, one split after another.

    ``decisions`` are encoded as the target's values are. ``scores`` has a column per class or label,
    and is None for regression and for a model that gives only labels. ``seconds`` covers fitting
    and predicting on all splits.
    """

    decisions: np.ndarray
    scores: np.ndarray | None = None
    are_probabilities: bool = False
    seconds: float = 0.0

    def get(self, needs: str) -> np.ndarray | None:
        """Return what a scorer needs, or None if this model does not give it."""
        if needs == "decisions":
            return self.decisions
        return self.scores if needs == "scores" or self.are_probabilities else None


@dataclass(frozen=True)
class PredictionTable:
    """Held-out predictions of several models on one cohort and one fold plan.

    ``target``, ``weights``, ``units`` and ``rows`` have an entry per cohort row, and ``splits`` holds
    (train, test) positions in the cohort. ``rows`` gives each one's position in the caller's data. Rows
    with the same code in ``units`` (a group, a block of time, copies) are resampled together. A row
    may be tested in several splits, or in none.
    """

    target: Target
    weights: np.ndarray
    units: np.ndarray
    rows: np.ndarray
    splits: tuple[tuple[np.ndarray, np.ndarray], ...]
    columns: Mapping[str, Predictions]

    @cached_property
    def tested(self) -> np.ndarray:
        """The cohort position of each prediction."""
        return np.concatenate([test for _, test in self.splits])

    @cached_property
    def folds(self) -> np.ndarray:
        """The split of each prediction."""
        return np.repeat(np.arange(len(self.splits)), [len(test) for _, test in self.splits])

    @cached_property
    def truth(self) -> np.ndarray:
        """The encoded target of each prediction."""
        return self.target.values[self.tested]

    def pooled(self) -> Weighting:
        """Return the one weighting that counts every prediction."""
        return Weighting.single(self.weights[self.tested])

    def by_fold(self) -> Weighting:
        """Return one weighting per split."""
        return Weighting(self.weights[self.tested], self.folds, np.eye(len(self.splits)))

    def score(self, model: str, metric: str, weighting: Weighting) -> np.ndarray:
        """Score a model under each weighting; NaN if it does not give what the metric needs."""
        scorer = SCORERS[self.target.kind][metric]
        predicted = self.columns[model].get(scorer.needs)
        if predicted is None:
            return np.full(len(weighting.factors), np.nan)
        return scorer.score(self.truth, predicted, weighting)
