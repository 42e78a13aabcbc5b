"""A model that an untuned probe beats."""

import numpy as np

from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.models.checked import CheckedModel, label
from separatix.metrics.scorers import SCORERS

_MIN_GAP = 0.02  # for a loss, as a share of the model's own


@check(
    "worse_than_ladder",
    "A probe beats the model",
    "issue",
    "Try a model of that probe's family, or check your model's preprocessing and tuning.",
)
def worse_than_ladder(model: CheckedModel) -> Observation | None:
    metric, score = comparable_score(model)
    probe, reached = model.yardstick.best(metric)
    if reached - score < least_gap(model, metric, score):
        return None
    lead = model.yardstick.lead(probe, model.name)
    low, high = lead.low, lead.high
    if not low > 0:
        return None
    threshold = _ranks_as_well(model, probe, metric)
    return Observation(
        f"The {probe} probe has {label(model, metric)} {reached:.3f} against {score:.3f}, a lead of "
        f"{lead.point:.3f} (95% interval {low:.3f} to {high:.3f})."
        + " Your model ranks the rows as well, so tune its decision threshold or class weights."
        * threshold,
        {"metric": metric, "score": score, "probe": probe, "probe_score": reached, "interval": [low, high]},
        severity="tip" if threshold else "issue",
    )


def comparable_score(model: CheckedModel) -> tuple[str, float]:
    """Return the metric by which a caller's model meets the ladder, and its score."""
    if model.name in model.study.ladder:
        raise CheckNotApplicable("The model is one of the ladder's probes.")
    metric = model.yardstick.metric
    if not np.isfinite(score := model.score(metric)):
        raise CheckNotApplicable(f"The model has no score for {metric}.")
    return metric, score


def least_gap(model: CheckedModel, metric: str, score: float) -> float:
    """Return the smallest difference from ``score`` that matters."""
    return _MIN_GAP * (abs(score) if SCORERS[model.kind][metric].is_loss else 1)


def _ranks_as_well(model: CheckedModel, probe: str, metric: str) -> bool:
    if model.kind == "regression" or SCORERS[model.kind][metric].needs != "decisions":
        return False
    own, reached = model.score("roc_auc"), model.yardstick.scores("roc_auc")[probe]
    return 1 - own <= 1.1 * (1 - reached) + 0.002
