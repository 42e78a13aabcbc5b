"""A model whose time buys nothing that a probe does not give."""

from separatix.checks.base import Observation, check
from separatix.checks.models.checked import CheckedModel
from separatix.checks.models.worse_than_ladder import comparable_score, least_gap

_MIN_RATIO = 5
_MIN_SECONDS = 1.0


@check(
    "slower_than_ladder",
    "A much faster probe does as well",
    "tip",
    "Use a model of that probe's family, unless you need this one for another reason.",
)
def slower_than_ladder(model: CheckedModel) -> Observation | None:
    metric, score = comparable_score(model)
    scores = model.reference.scores(metric)
    seconds = model.predictions.seconds
    enough = score - least_gap(metric, score) / 2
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
