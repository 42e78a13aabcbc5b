"""All of an evaluation that outlives the data and the estimators."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from separatix.evidence.bootstrap import Resamples, draw_resamples
from separatix.evidence.intervals import Scores, score_models
from separatix.evidence.study import Study, one_split
from separatix.evidence.table import PredictionTable
from separatix.metrics.scorers import deciding_metrics
from separatix.report.evaluation.fingerprint import target_fingerprint, weights_fingerprint
from separatix.report.evaluation.notes import IN_SAMPLE, describe_plan, study_notes


def main_probe(recommended: str | None, ladder: Collection[str]) -> str | None:
    """Return the probe that stands for the ladder: the recommended one, or else the linear one."""
    return next((name for name in (recommended, "linear") if name in ladder), None)


@dataclass(frozen=True)
class Population:
    """The rows that the scores speak for: their digest, their number, and each cohort row's place in them."""

    fingerprint: str
    n_rows: int
    places: np.ndarray


@dataclass(frozen=True, eq=False)
class Record:
    """A prediction table and its context. ``members`` and ``owners`` are the cohort's.

    ``whole`` covers every usable row of the caller's, sampled or not, so it does not depend on the seed.
    """

    table: PredictionTable
    members: np.ndarray
    owners: np.ndarray
    whole: Population
    weights_fingerprint: str | None
    ladder: tuple[str, ...]
    recommended: str | None
    errors: Mapping[str, str]
    metric: str
    plan: str
    notes: tuple[str, ...]
    n_resamples: int
    seed: int

    @classmethod
    def of(cls, study: Study) -> "Record":
        cohort, inputs = study.cohort, study.cohort.inputs
        usable = np.flatnonzero(inputs.usable)
        fingerprint = target_fingerprint(inputs.target.take(usable))
        return cls(
            study.table,
            cohort.members,
            cohort.owners,
            Population(fingerprint, len(usable), np.searchsorted(usable, cohort.rows)),
            weights_fingerprint(inputs),
            tuple(study.ladder),
            study.recommended,
            study.errors,
            deciding_metrics(cohort.target.kind, study.scoring)[0],
            describe_plan(study),
            study_notes(study),
            study.n_resamples,
            study.seed,
        )

    @cached_property
    def resamples(self) -> Resamples:
        return draw_resamples(self.table, self.n_resamples, self.seed)

    @cached_property
    def population(self) -> Population:
        """The whole, unless the splits leave some rows untested."""
        tested = np.zeros(len(self.table.rows), dtype=bool)
        tested[self.table.tested] = True
        if tested.all():
            return self.whole
        counted = tested[self.owners]
        fingerprint = target_fingerprint(self.table.target.take(self.owners[counted]))
        return Population(
            fingerprint, int(counted.sum()), np.searchsorted(self.members[counted], self.table.rows)
        )

    @property
    def n_scored(self) -> int:
        """How many of the caller's rows have a prediction."""
        return int(np.isin(self.owners, self.table.tested).sum())

    @property
    def basis(self) -> str:
        """The word that heads a table of scores. Rows too few to split were scored on themselves."""
        return "In-sample" if self.plan == IN_SAMPLE else "Held-out"

    def scores(self, metric: str) -> Scores:
        """Return every model's pooled score on one of the deciding metrics, and how they vary."""
        if metric not in self._scores:
            self._scores[metric] = score_models(self.table, metric, self.resamples)
        return self._scores[metric]

    @cached_property
    def _scores(self) -> dict[str, Scores]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # not the caches

    def fold(self, fold: int) -> "Record":
        plan = f"split {fold} of {len(self.table.splits)}" if len(self.table.splits) > 1 else self.plan
        return replace(self, table=one_split(self.table, fold), plan=plan)

    def model(self, name: str | None) -> str:
        """Return the model that the caller named, or the one that goes without saying."""
        names = list(self.table.columns)
        if name is None:
            name = names[0] if len(names) == 1 else main_probe(self.recommended, self.ladder)
        if name is not None and name in self.errors:
            raise ValueError(f"{name!r} crashed, so it has no results: {self.errors[name]}")
        if name is None or name not in names:
            raise ValueError(f"Name one of the models: {', '.join(map(repr, names))}.")
        return name
