"""One model, as a check sees it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from separatix.checks.base import CheckNotApplicable
from separatix.checks.models.reference import ReferenceProbes
from separatix.evidence.estimators import final_step
from separatix.evidence.importance import training_table
from separatix.evidence.study import Study
from separatix.evidence.table import Predictions
from separatix.metrics._registry import Metric, lookup_metric


@dataclass(frozen=True, eq=False)
class CheckedModel:
    """What a check's ``run`` is given. Reading it refits none of the caller's estimators.

    Metrics go by their ``scoring`` names. Higher is always better, and a score is NaN if the model
    does not give what the metric needs.
    """

    name: str
    study: Study
    reference: ReferenceProbes

    @property
    def kind(self) -> str:
        """The target's kind: "singlelabel", "multilabel" or "regression"."""
        return self.study.table.target.kind

    @property
    def X(self) -> Any:
        """The rows that were evaluated, as the caller gave them."""
        return self.study.cohort.raw()

    @property
    def y(self) -> np.ndarray:
        """The target of those rows."""
        target = self.study.table.target
        return target.decode(target.values).copy()

    @property
    def predictions(self) -> Predictions:
        """The held-out ``decisions`` and ``scores``, split after split, and the ``seconds`` they took."""
        return self.study.table.columns[self.name]

    @property
    def estimators(self) -> list[Any]:
        """The model as fitted on each split."""
        return [fit.estimator for fit in self.study.fits(self.name)]

    def score(self, metric: str | None = None) -> float:
        """Return the score of all held-out predictions together."""
        table = self.study.table
        return table.pooled_score(self.name, self._metric(metric))

    def fold_scores(self, metric: str | None = None) -> np.ndarray:
        """Return the held-out score of each split."""
        table = self.study.table
        return table.score(self.name, self._metric(metric), table.by_fold())

    def training_score(self, metric: str | None = None) -> float:
        """Return the score on a sample of each split's own training rows."""
        if self.study.prefit:
            raise CheckNotApplicable("The estimator came already fitted, so its training rows are unknown.")
        table = training_table(self.study, self.name)
        return table.pooled_score(self.name, self._metric(metric))

    def _metric(self, name: str | None) -> Metric:
        return self.study.table.target.metric(name)


def gives_ranking(model: CheckedModel) -> bool:
    """Whether the target has events, and the model a score for them."""
    return lookup_metric("roc_auc", model.kind) is not None and bool(np.isfinite(model.score("roc_auc")))


def own_estimators(model: CheckedModel) -> list[Any]:
    """Return the fits of a caller's estimator. A probe has nothing for them to inspect or tune."""
    if model.name in model.study.ladder:
        raise CheckNotApplicable("The model is one of the ladder's probes.")
    return model.estimators


def final_inputs(model: CheckedModel, rows: np.ndarray) -> tuple[Any, list[str] | None]:
    """Return what the first fit's last step sees of these rows, and the names of its columns."""
    X = model.study.cohort.raw(rows)
    names = list(model.study.column_names)
    steps = [step for step in final_step(model.estimators[0])[0] if hasattr(step, "transform")]
    for step in steps:
        X = step.transform(X)
    return X, _names_after(steps, names)


def _names_after(steps: list[Any], names: list[str]) -> list[str] | None:
    try:
        for step in steps:
            names = list(map(str, step.get_feature_names_out(names)))
    except (AttributeError, ValueError):  # not every transformer names its outputs
        return None
    return names


def feature_name(names: list[str] | None, at: int | np.integer) -> str:
    return f"feature {at}" if names is None else names[at]
