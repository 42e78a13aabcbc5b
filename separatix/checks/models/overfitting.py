"""A model that does much better on its training rows than on new ones."""

import numpy as np

from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.models.checked import CheckedModel
from separatix.metrics._registry import Metric, metrics_of

_MIN_GAP, _MIN_RELATIVE_GAP = 0.03, 0.10


@check(
    "overfitting",
    "The model overfits",
    "issue",
    "Regularise it more, make it simpler, or give it more rows. Trust only its held-out scores.",
)
def overfitting(model: CheckedModel) -> Observation | None:
    metrics = {name: metric for name, metric in metrics_of(model.kind).items() if metric.is_distinct}
    scores = {metric: (model.training_score(metric), model.score(metric)) for metric in metrics}
    scores = {metric: pair for metric, pair in scores.items() if np.isfinite(pair).all()}
    if not scores:
        raise CheckNotApplicable("No metric could be scored on both sides.")
    voters = [metric for metric, pair in scores.items() if _votes(model, metrics[metric], *pair)]
    if 2 * len(voters) <= len(scores):
        return None
    train, test = scores[voters[0]]
    return Observation(
        f"{len(voters)} of {len(scores)} metrics are much better in training: {metrics[voters[0]].label} is "
        f"{train:.3f} there and {test:.3f} on held-out rows.",
        {metric: {"train": a, "test": b, "votes": metric in voters} for metric, (a, b) in scores.items()},
    )


def _votes(model: CheckedModel, metric: Metric, train: float, test: float) -> bool:
    unit = model.study.table.target.loss_unit() if metric.is_loss else 1.0  # so that its units do not decide
    return is_wide(train / unit, test / unit, metric.is_loss)


def is_wide(train: float, test: float, is_loss: bool) -> bool:
    """Say whether the gap between two scores, of which higher is better, is wide enough to vote."""
    return bool(train - test >= max(_MIN_GAP, _MIN_RELATIVE_GAP * abs(test if is_loss else train)))
