"""Score the ladder on nested subsets of each fold's training rows, always on the same test rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from separatix._cohort.cohort import Cohort
from separatix._cohort.folds import Splits
from separatix._cohort.sampling import joining_shares
from separatix.evidence.bootstrap import score_matrix
from separatix.evidence.intervals import Interval, Scores, score_models
from separatix.evidence.ladder import Ladder
from separatix.evidence.study import Study
from separatix.evidence.table import Predictions, PredictionTable
from separatix.probes.registry import size_probes

SHARES = (1 / 8, 1 / 4, 1 / 2)
MIN_TRAINING_ROWS = 10


@dataclass(frozen=True)
class Steps:
    """The probes' held-out predictions at each training size. The last size is the study's own."""

    study: Study
    sizes: tuple[int, ...]
    columns: tuple[Mapping[str, Predictions], ...]
    errors: Mapping[str, str]

    @cached_property
    def probes(self) -> list[str]:
        """Those that finished at every size."""
        return [probe for probe in self.study.ladder if all(probe in step for step in self.columns)]

    def scores(self, step: int) -> Scores:
        return self._scores[step]

    def best(self, probes: list[str], step: int) -> str:
        return max(probes, key=self.scores(step).points.__getitem__)

    def contrast(self, *parts: tuple[float, str, int]) -> Interval:
        """Return a sum of (factor, probe, step) scores, with the larger of two errors.

        Resampling test rows misses the luck of the training subset; the spread over folds has some of it.
        """
        point = sum(factor * self.scores(step).points[probe] for factor, probe, step in parts)
        draws, folds = (
            sum(factor * values[step][:, self.probes.index(probe)] for factor, probe, step in parts)
            for values in (self._draws, self._by_fold)
        )
        by_rows = np.sqrt(np.mean(np.square(draws)))
        folds = np.extract(np.isfinite(folds), folds)
        n_folds = min(len(folds), len(self.study.first_pass))
        by_folds = folds.std(ddof=1) / np.sqrt(n_folds) if n_folds > 1 else 0.0
        return Interval(point, float(max(by_rows, by_folds)), self.scores(-1).freedom)

    @cached_property
    def _tables(self) -> list[PredictionTable]:
        return [replace(self.study.table, columns={p: step[p] for p in self.probes}) for step in self.columns]

    @cached_property
    def _scores(self) -> list[Scores]:
        return [score_models(table, self.study.metric(), self.study.resamples) for table in self._tables]

    @cached_property
    def _draws(self) -> list[np.ndarray]:
        return [scores.deviations for scores in self._scores]

    @cached_property
    def _by_fold(self) -> list[np.ndarray]:
        return [score_matrix(table, self.study.metric(), table.by_fold()) for table in self._tables]


def run_steps(study: Study, ladder: Ladder) -> Steps:
    """Fit the probes again at each smaller size, each sized as a diagnosis of that many rows would."""
    whole = _size(study.cohort.splits)
    sizes, columns = [], []
    errors: dict[str, str] = {}
    for splits in nested_splits(study.cohort, study.seed):
        smaller = replace(ladder, cohort=replace(study.cohort, splits=splits))
        size = smaller.size._replace(n_rows=smaller.size.n_rows * _size(splits) // whole)
        found = Study.of(smaller.cohort).with_probes(smaller.run(size_probes(study.ladder, size)))
        sizes.append(_size(splits))
        columns.append(found.table.columns)
        errors |= found.errors
    return Steps(study, (*sizes, whole), (*columns, study.table.columns), errors)


def nested_splits(cohort: Cohort, seed: int) -> list[Splits]:
    """Return the splits at each usable share, smallest first. Units stay whole, and every class stays in."""
    rng = np.random.default_rng(seed)
    turns = [
        joining_shares(cohort.target.take(train), cohort.units[train], rng) for train, _ in cohort.splits
    ]
    plans, larger = [], _size(cohort.splits)
    for share in reversed(SHARES):
        pairs = zip(cohort.splits, turns, strict=True)
        splits = tuple((train[turn < share], test) for (train, test), turn in pairs)
        if MIN_TRAINING_ROWS <= _size(splits) <= 0.8 * larger:
            plans.append(splits)
            larger = _size(splits)
    return plans[::-1]


def _size(splits: Splits) -> int:
    return round(float(np.mean([len(train) for train, _ in splits])))
