"""A model that cannot even fit its training rows."""

import numpy as np

from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.models.checked import CheckedModel, gives_ranking
from separatix.metrics._registry import Metric

_MIN_SHORTFALL = 0.05
_NEAR_CHANCE = 0.05


@check(
    "underfitting",
    "The model underfits",
    "issue",
    "Regularise it less, use a more flexible family, or add more informative columns.",
)
def underfitting(model: CheckedModel) -> Observation | None:
    # Ranking comes first, because a decision threshold that does not suit the metric is no underfitting.
    metric = model.study.table.target.metric("roc_auc" if gives_ranking(model) else None)
    name = metric.label
    train = model.training_score(metric.name)
    test = model.score(metric.name)
    numbers = {"metric": metric.name, "train": train, "test": test}
    probe, reached = _best_probe(model, metric)
    if reached - max(train, test) >= _MIN_SHORTFALL + 2 * _noise(model):
        return Observation(
            f"Its {name} is {train:.3f} on its own training rows, while the {probe} probe reaches "
            f"{reached:.3f} on held-out rows.",
            numbers | {"probe": probe, "probe_score": reached},
        )
    if max(train, test) < _chance(model, metric.name) + _NEAR_CHANCE:
        message = f"Its {name} is {train:.3f} on its own training rows, which is about what guessing gives."
        return Observation(message + " No probe does clearly better." * bool(probe), numbers, severity="tip")
    return None


def _best_probe(model: CheckedModel, metric: Metric) -> tuple[str, float]:
    try:
        return model.reference.best(metric)
    except CheckNotApplicable:
        return "", -np.inf


def _noise(model: CheckedModel) -> float:
    """Return about one standard error of a score, which the smaller side of the target governs."""
    target = model.study.table.target
    n_rows = len(target) - target.counts().max() if target.n_classes > 1 else len(target)
    return 0.3 / np.sqrt(n_rows)


def _chance(model: CheckedModel, metric: str) -> float:
    target = model.study.table.target
    if metric == "micro_f1":  # of calling every label present
        return float(2 * target.values.mean() / (1 + target.values.mean()))
    return {"roc_auc": 0.5, "balanced_accuracy": 1 / len(target.names)}.get(metric, 0.0)
