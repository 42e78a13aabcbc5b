"""The table of held-out predictions that everything else reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from separatix._cohort.folds import Splits
from separatix._targets import Target
from separatix.metrics._counts import Weighting
from separatix.metrics._registry import Metric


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

    def take(self, places: np.ndarray | slice) -> Predictions:
        scores = None if self.scores is None else self.scores[places]
        return replace(self, decisions=self.decisions[places], scores=scores)


def count_leading(splits: Splits, n_rows: int) -> int:
    """Return how many of the first splits it takes to test so many rows, or else the number of all."""
    tested = np.cumsum([len(test) for _, test in splits])
    return min(len(splits), int(np.searchsorted(tested, n_rows)) + 1)


def join(parts: Sequence[Predictions], seconds: float = 0.0) -> Predictions:
    """Put predictions one after another. Scores are kept if all parts give the same kind."""
    decisions = np.concatenate([part.decisions for part in parts])
    scores = [part.scores for part in parts if part.scores is not None]
    if len(scores) < len(parts) or len({part.are_probabilities for part in parts}) > 1:
        return Predictions(decisions, seconds=seconds)
    return Predictions(decisions, np.concatenate(scores), parts[0].are_probabilities, seconds)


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
    splits: Splits
    columns: Mapping[str, Predictions]

    @property
    def tested_weights(self) -> np.ndarray:
        """The weight of each prediction."""
        return self.weights[self.tested]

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

    @property
    def n_tested(self) -> int:
        """The number of predictions, without those of later repeats of the folds."""
        return min(len(self.tested), len(self.rows))

    def pooled(self) -> Weighting:
        """Return the one weighting that counts every prediction."""
        return Weighting.single(self.tested_weights)

    def by_fold(self) -> Weighting:
        """Return one weighting per split."""
        return Weighting(self.tested_weights, self.folds, np.eye(len(self.splits)))

    def score(
        self, model: str, metric: Metric, weighting: Weighting, part: slice = slice(None)
    ) -> np.ndarray:
        """Score part of a model's predictions under each weighting; NaN if it lacks what the metric needs."""
        predicted = self.columns[model].get(metric.needs)
        if predicted is None:
            return np.full(len(weighting.factors), np.nan)
        return metric.score(self.truth[part], predicted[part], weighting)

    def pooled_score(self, model: str, metric: Metric) -> float:
        return float(self.score(model, metric, self.pooled())[0])

    def having(self, columns: Mapping[str, Predictions]) -> PredictionTable:
        """Return the same rows and splits with these models."""
        return replace(self, columns=columns)

    def testing(self, sides: Sequence[np.ndarray]) -> PredictionTable:
        """Return a table with no models, of just these cohort rows. Each side is one split's test rows."""
        rows = np.concatenate(sides)
        ends = accumulate(map(len, sides), initial=0)
        splits = tuple((np.arange(0), np.arange(start, stop)) for start, stop in pairwise(ends))
        return PredictionTable(
            self.target.take(rows), self.weights[rows], self.units[rows], self.rows[rows], splits, {}
        )

    def split_slices(self) -> list[slice]:
        """Return where each split's predictions lie in the columns."""
        ends = accumulate((len(test) for _, test in self.splits), initial=0)
        return [slice(start, stop) for start, stop in pairwise(ends)]

    def one_split(self, fold: int) -> PredictionTable:
        """Return the table of one split alone, with an equal share of the time."""
        part = self.split_slices()[fold]
        columns = {
            name: replace(column.take(part), seconds=column.seconds / len(self.splits))
            for name, column in self.columns.items()
        }
        return replace(self, splits=(self.splits[fold],), columns=columns)
