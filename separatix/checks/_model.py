"""One model as a check sees it, and the probes that it is held to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from separatix._evidence.estimators import final_step
from separatix._evidence.importance import training_table
from separatix._evidence.intervals import Interval, score_models
from separatix._evidence.ladder import Ladder
from separatix._evidence.study import Study
from separatix._evidence.support import measure_support
from separatix._evidence.table import Predictions, PredictionTable
from separatix._probes.registry import BASELINE
from separatix.checks._base import CheckNotApplicable
from separatix.metrics._registry import Metric, lookup_metric

_PROBES = ("linear", "trees")  # the two ends of the ladder, at a fraction of its cost
_MAX_DEPTH = 6  # a standard to meet need not be the best that trees can do


@dataclass(frozen=True, eq=False)
class ReferenceProbes:
    """The study's own probes, or else two that are run when first needed, once for all models."""

    study: Study

    @cached_property
    def table(self) -> PredictionTable:
        """The probes' predictions, without the dummy."""
        if self.study.prefit:
            raise CheckNotApplicable("The estimator came already fitted, so the ladder has no training rows.")
        study = self._with_ladder
        probes = {name: study.table.columns[name] for name in study.ladder if name != BASELINE}
        if not probes:
            raise CheckNotApplicable(f"No probe ran on this data. {' '.join(study.errors.values())}".strip())
        return study.table.having(probes)

    @cached_property
    def _with_ladder(self) -> Study:
        if self.study.ladder:
            return self.study
        if shortfall := measure_support(self.study.cohort).shortfall:
            raise CheckNotApplicable(f"The ladder cannot be run: {shortfall}.")
        ladder = Ladder(self.study.cohort, self.study.scoring, seed=self.study.seed, n_jobs=self.study.n_jobs)
        learners: dict[str, Any] = ladder.learners(*_PROBES)
        learners["trees"] = replace(learners["trees"], depth=min(learners["trees"].depth, _MAX_DEPTH))
        return Study.of(ladder.cohort).with_probes(ladder.run(learners))

    def scores(self, metric: Metric) -> dict[str, float]:
        """Return each probe's held-out score, simplest probe first."""
        table = self.table
        return {name: table.pooled_score(name, metric) for name in table.columns}

    def best(self, metric: Metric) -> tuple[str, float]:
        scores = {name: score for name, score in self.scores(metric).items() if np.isfinite(score)}
        if not scores:
            raise CheckNotApplicable(f"No probe has a score for {metric.name}.")
        return max(scores.items(), key=lambda pair: pair[1])

    def lead(self, probe: str, model: str) -> Interval:
        """Return by how much the probe beats the model."""
        pair = {"probe": self.table.columns[probe], "model": self.study.table.columns[model]}
        scores = score_models(self.table.having(pair), self.study.metric(), self.study.resamples)
        return scores.difference("probe", "model")


@dataclass(frozen=True, eq=False)
class CheckedModel:
    """What a check's ``run`` is given. Reading it refits none of the caller's estimators.

    Metrics go by their ``scoring`` names, and the default is the evaluation's main one. Higher is always
    better, and a score is NaN if the model does not give what the metric needs.

    Attributes
    ----------
    name : str
        The model's name in the evaluation.
    """

    name: str
    study: Study
    reference: ReferenceProbes

    @property
    def kind(self) -> str:
        """The target's kind: "singlelabel", "multilabel", "regression", "ordinal" or "survival"."""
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
        """The held-out ``decisions`` and ``scores``, split after split, and the ``seconds`` they took.

        For classes, the decisions are positions among the sorted classes.
        """
        return self.study.table.columns[self.name]

    @property
    def estimators(self) -> list[Any]:
        """The model as fitted on each split."""
        return [fit.estimator for fit in self.study.fits(self.name)]

    def score(self, metric: str | None = None) -> float:
        """Return the score of all held-out predictions together."""
        table = self.study.table
        return table.pooled_score(self.name, self.study.metric(metric))

    def fold_scores(self, metric: str | None = None) -> np.ndarray:
        """Return the held-out score of each split."""
        table = self.study.table
        return table.score(self.name, self.study.metric(metric), table.by_fold())

    def training_score(self, metric: str | None = None) -> float:
        """Return the score on a sample of each split's own training rows."""
        if self.study.prefit:
            raise CheckNotApplicable("The estimator came already fitted, so its training rows are unknown.")
        table = training_table(self.study, self.name)
        return table.pooled_score(self.name, self.study.metric(metric))


def gives_ranking(model: CheckedModel) -> bool:
    """Whether the target has events, and the model a score for them."""
    return lookup_metric("roc_auc", model.kind) is not None and bool(np.isfinite(model.score("roc_auc")))


def refuse_probe(model: CheckedModel) -> None:
    """Stop a check that is only for the caller's own estimators."""
    if model.name in model.study.ladder:
        raise CheckNotApplicable("The model is one of the ladder's probes.")


def own_estimators(model: CheckedModel) -> list[Any]:
    """Return the fits of a caller's estimator. A probe has nothing for them to inspect or tune."""
    refuse_probe(model)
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
    except AttributeError, ValueError:  # not every transformer names its outputs
        return None
    return names


def feature_name(names: list[str] | None, at: int | np.integer) -> str:
    return f"feature {at}" if names is None else names[at]
