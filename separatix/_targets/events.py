"""Which of two classes is the event, and when to call it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from separatix._arrays import spread_rows
from separatix.metrics._counts import Weighting
from separatix.metrics._registry import Metric

_AFFIRMATIVE = {"1", "1.0", "true", "t", "yes", "y", "positive", "pos"}
_NEGATIVE = {"0", "0.0", "-1", "-1.0", "false", "f", "no", "n", "negative", "neg"}
_ROWS_FOR_THRESHOLD = 2000
_N_THRESHOLDS = 24  # half at the risks' quantiles, and half evenly spaced


def default_event(labels: list, counts: np.ndarray) -> Any:
    """Return 1, true or yes where the two labels are such, and otherwise the rarer; of equals, the second.

    Examples
    --------
    >>> default_event(["no", "yes"], np.array([1, 9])), default_event(["bad", "good"], np.array([1, 9]))
    ('yes', 'bad')
    """
    words = [str(label).strip().lower() for label in labels]
    for at in (0, 1):
        if words[at] in _AFFIRMATIVE and words[1 - at] in _NEGATIVE:
            return labels[at]
    return labels[int(counts[1] <= counts[0])]


def of_first_class(
    score: Callable, truth: np.ndarray, scores: np.ndarray, weighting: Weighting
) -> np.ndarray:
    """Turn a ranking metric of the second of two classes into that of the first."""
    return score(1 - truth, scores[:, ::-1], weighting)


def is_one_sided(metric: Metric) -> bool:
    """Say whether a metric overlooks one kind of error, as precision and recall do."""
    truth = np.array([0, 0, 1, 1])
    weighting = Weighting.single(np.ones(4))
    perfect = metric.score(truth, truth, weighting)[0]
    flawed = (metric.score(truth, np.array(each), weighting)[0] for each in ([0, 1, 1, 1], [0, 0, 0, 1]))
    return any(not score < perfect for score in flawed)


@dataclass(frozen=True)
class EventRule:
    """Calls the event above the probability at which a metric promises to be highest."""

    metric: Metric
    positive: int
    threshold: float = 0.5

    def decide(self, proba: np.ndarray) -> np.ndarray:
        return np.where(proba[:, self.positive] > self.threshold, self.positive, 1 - self.positive)

    def tuned(self, proba: np.ndarray) -> Self:
        """It reads no target: each row stands for both classes, weighted by its probabilities."""
        proba = proba[spread_rows(len(proba), _ROWS_FOR_THRESHOLD)].astype(float)
        risks = proba[:, self.positive]
        if is_one_sided(self.metric):  # calling all rows, or one, would win; so call as many as there are
            return replace(self, threshold=float(np.quantile(risks, 1 - risks.mean())))
        steps = np.linspace(0, 1, _N_THRESHOLDS // 2 + 2)[1:-1]
        thresholds = np.unique(np.r_[0, np.quantile(risks, steps), steps * risks.max()])
        truth = np.repeat([0, 1], len(proba))
        weighting = Weighting.single(proba.T.ravel() + 1e-12)
        rules = [replace(self, threshold=float(threshold)) for threshold in thresholds]
        promised = [self.metric.score(truth, np.tile(rule.decide(proba), 2), weighting)[0] for rule in rules]
        return rules[int(np.argmax(np.nan_to_num(promised, nan=-np.inf)))]
