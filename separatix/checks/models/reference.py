"""The ladder's probes on the same folds, as the standard that a model is held to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from separatix.checks.base import CheckNotApplicable
from separatix.evidence.intervals import Interval, score_models
from separatix.evidence.ladder import Ladder
from separatix.evidence.study import Study
from separatix.evidence.support import measure_support
from separatix.evidence.table import PredictionTable
from separatix.metrics._registry import Metric
from separatix.probes.registry import BASELINE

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
