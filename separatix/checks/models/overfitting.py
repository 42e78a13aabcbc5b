"""A model that does much better on its training rows than on new ones."""

import numpy as np

from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.models.checked import CheckedModel, label
from separatix.metrics.scorers import SCORERS

_MIN_GAP, _MIN_RELATIVE_GAP = 0.03, 0.10
# The other regression metrics repeat these, and would vote twice.
_REGRESSION = ("r2_uniform_average", "neg_mean_absolute_error", "neg_root_mean_squared_error")


@check(
    "overfitting",
    "The model overfits",
    "issue",
    "Regularise it more, make it simpler, or give it more rows. Trust only its held-out scores.",
)
def overfitting(model: CheckedModel) -> Observation | None:
    metrics = _REGRESSION if model.kind == "regression" else tuple(SCORERS[model.kind])
    scores = {metric: (model.training_score(metric), model.score(metric)) for metric in metrics}
    scores = {metric: pair for metric, pair in scores.items() if np.isfinite(pair).all()}
    if not scores:
        raise CheckNotApplicable("No metric could be scored on both sides.")
    voters = [metric for metric, pair in scores.items() if _votes(model, metric, *pair)]
    if 2 * len(voters) <= len(scores):
        return None
    train, test = scores[voters[0]]
    return Observation(
        f"{len(voters)} of {len(scores)} metrics are much better in training: {label(model, voters[0])} is "
        f"{train:.3f} there and {test:.3f} on held-out rows.",
        {metric: {"train": a, "test": b, "votes": metric in voters} for metric, (a, b) in scores.items()},
    )


def _votes(model: CheckedModel, metric: str, train: float, test: float) -> bool:
    is_loss = SCORERS[model.kind][metric].is_loss
    # Errors count in the target's standard deviations, so that its units do not decide.
    unit = model.study.table.target.values.std(0).mean() if is_loss and model.kind == "regression" else 1.0
    return is_wide(train / unit, test / unit, is_loss)


def is_wide(train: float, test: float, is_loss: bool) -> bool:
    """Say whether the gap between two scores, of which higher is better, is wide enough to vote."""
    return bool(train - test >= max(_MIN_GAP, _MIN_RELATIVE_GAP * abs(test if is_loss else train)))
