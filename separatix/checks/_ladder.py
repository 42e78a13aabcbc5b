"""A model that an untuned probe beats, or matches in far less time."""

import numpy as np

from separatix.checks._base import CheckNotApplicable, Observation, check
from separatix.checks._model import CheckedModel, gives_ranking, refuse_probe
from separatix.metrics._registry import Metric

_MIN_GAP = 0.02  # twice the default min_gain; for a loss, as a share of the model's own
# A model ranks as well as a probe if it misorders at most this many times as many pairs, plus this share.
_MISORDERED_TIMES = 1.1
_MISORDERED_EXTRA = 0.002

_MIN_RATIO = 5  # timings on a busy machine differ severalfold by chance
_MIN_SECONDS = 1.0  # over all folds; nobody waits for less


@check(
    "worse_than_ladder",
    "A probe beats the model",
    "issue",
    "Try a model of that probe's family, or check your model's preprocessing and tuning.",
)
def worse_than_ladder(model: CheckedModel) -> Observation | None:
    """Object if the best probe's paired lead is clear. It is a tip if only the threshold is behind."""
    metric, score = _comparable_score(model)
    probe, reached = model.reference.best(metric)
    if reached - score < _least_gap(metric, score):
        return None
    lead = model.reference.lead(probe, model.name)
    if not lead.stands_out():
        return None
    threshold = _ranks_as_well(model, probe, metric)
    return Observation(
        f"The {probe} probe has {metric.label} {reached:.3f} against {score:.3f}, a lead of "
        f"{lead.point:.3f} (95% interval {lead.low:.3f} to {lead.high:.3f})."
        + " Your model ranks the rows as well, so tune its decision threshold or class weights."
        * threshold,
        {
            "metric": metric.name,
            "score": score,
            "probe": probe,
            "probe_score": reached,
            "interval": [lead.low, lead.high],
        },
        severity="tip" if threshold else "issue",
    )


def _comparable_score(model: CheckedModel) -> tuple[Metric, float]:
    """Return the metric by which a caller's model meets the ladder, and its score."""
    refuse_probe(model)
    metric = model.study.metric()
    if not np.isfinite(score := model.score(metric.name)):
        raise CheckNotApplicable(f"The model has no score for {metric.name}.")
    return metric, score


def _least_gap(metric: Metric, score: float) -> float:
    """Return the smallest difference from ``score`` that matters."""
    return _MIN_GAP * metric.unit(score)


def _ranks_as_well(model: CheckedModel, probe: str, metric: Metric) -> bool:
    if metric.needs != "decisions" or not gives_ranking(model):
        return False
    reached = model.reference.scores(model.study.metric("roc_auc"))[probe]
    return 1 - model.score("roc_auc") <= _MISORDERED_TIMES * (1 - reached) + _MISORDERED_EXTRA


@check(
    "slower_than_ladder",
    "A much faster probe does as well",
    "tip",
    "Use a model of that probe's family, unless you need this one for another reason.",
)
def slower_than_ladder(model: CheckedModel) -> Observation | None:
    metric, score = _comparable_score(model)
    scores = model.reference.scores(metric)
    seconds = model.predictions.seconds
    enough = score - _least_gap(metric, score) / 2
    times = {name: model.reference.table.columns[name].seconds for name in scores if scores[name] >= enough}
    if seconds < _MIN_SECONDS or not times or seconds < _MIN_RATIO * min(times.values()):
        return None
    probe = min(times, key=times.__getitem__)
    return Observation(
        f"It took {seconds:.1f} s for {metric.label} {score:.3f}. "
        f"The {probe} probe took {times[probe]:.2g} s for {scores[probe]:.3f}.",
        {
            "seconds": seconds,
            "score": score,
            "probe": probe,
            "probe_seconds": times[probe],
            "probe_score": scores[probe],
        },
    )
