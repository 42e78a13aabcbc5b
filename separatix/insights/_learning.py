"""Would more rows help?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from separatix._cohort.cohort import Cohort
from separatix._cohort.folds import Splits
from separatix._cohort.sampling import joining_shares
from separatix._display.plots import plot_learning_curve
from separatix._display.table import Table
from separatix._evidence.intervals import Interval, Scores, score_matrix, score_models
from separatix._evidence.ladder import Ladder
from separatix._evidence.study import Study
from separatix._evidence.table import Predictions, PredictionTable
from separatix._probes.registry import BASELINE, FAMILIES, size_probes
from separatix.insights._answer import Answer, bounds, judge_gain, with_margin, with_range

SHARES = (1 / 8, 1 / 4, 1 / 2)
MIN_TRAINING_ROWS = 10
_MAX_OF_NEXT = 0.8  # whole units can leave a subset nearly as large as the next size, which is no step

_CHANGE_Z = 2.5  # many pairs of families and sizes get a chance to cross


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
        by_rows = np.sqrt(np.mean(np.square(draws))) if np.size(draws) else np.nan
        folds = np.extract(np.isfinite(folds), folds)
        n_folds = min(len(folds), len(self.study.first_pass))
        by_folds = folds.std(ddof=1) / np.sqrt(n_folds) if n_folds > 1 else 0.0
        return Interval(point, float(max(by_rows, by_folds)), self.scores(-1).freedom)

    @cached_property
    def _tables(self) -> list[PredictionTable]:
        return [self.study.table.having({p: step[p] for p in self.probes}) for step in self.columns]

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
    sizes = []
    columns = []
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
    joins = [
        joining_shares(cohort.target.take(train), cohort.units[train], rng) for train, _ in cohort.splits
    ]
    plans = []
    larger = _size(cohort.splits)
    for share in reversed(SHARES):
        pairs = zip(cohort.splits, joins, strict=True)
        splits = tuple((train[joins_at < share], test) for (train, test), joins_at in pairs)
        if MIN_TRAINING_ROWS <= _size(splits) <= _MAX_OF_NEXT * larger:
            plans.append(splits)
            larger = _size(splits)
    return plans[::-1]


def _size(splits: Splits) -> int:
    return round(float(np.mean([len(train) for train, _ in splits])))


@dataclass(frozen=True)
class CurvePoint:
    """One family's best probe at one training size."""

    family: str
    probe: str
    rows: int
    score: Interval


@dataclass(frozen=True, repr=False)
class LearningCurve(Answer):
    """Each family's held-out score at up to four training sizes, and what that says about more rows.

    Attributes
    ----------
    answer : {"yes", "no", "unclear"}
        Whether more rows would help.
    text : str
        The answer, with the deciding numbers.
    metric : str
    sizes : tuple of int
        The mean number of training rows in a fold, at each step.
    gain : Interval
        What the last step added to the best score: ``point``, ``low`` and ``high``.
    best_families : tuple of str
        The family with the highest score at each size, however slight its lead.
    best_is_changing : bool
        Whether a family has clearly taken the lead from another, or is on course to.
    points : tuple of CurvePoint
    """

    answer: str
    metric: str
    sizes: tuple[int, ...]
    gain: Interval
    best_families: tuple[str, ...]
    best_is_changing: bool
    points: tuple[CurvePoint, ...]

    @property
    def table(self) -> Table:
        """A row per family and size, with the score and its 95% interval."""
        return Table.from_rows(
            {"family": each.family, "probe": each.probe, "rows": each.rows, **bounds(each.score, "score")}
            for each in self.points
        )

    def _contents(self) -> dict[str, Any]:
        return {
            "answer": self.answer,
            "text": self.text,
            "metric": self.metric,
            "sizes": list(self.sizes),
            "gain": bounds(self.gain, "point"),
            "best_families": list(self.best_families),
            "best_is_changing": self.best_is_changing,
            "points": self.table.rows(),
        }

    def plot(self, ax: Any = None) -> Any:
        """Draw a curve per family with its 95% band, and return the axes."""
        return plot_learning_curve(self._contents(), ax)

    def _view(self) -> Table:
        rows: dict[str, dict[str, str]] = {}
        for each in self.points:
            cell = with_margin(each.score)
            rows.setdefault(each.family, {"family": each.family})[f"{each.rows:,} rows"] = cell
        return Table.from_rows(rows.values(), f"Held-out {self.metric} by training size, with 95% margins")


def learning_curve(study: Study, ladder: Ladder, min_gain: float) -> LearningCurve:
    """Run the ladder on fewer rows, and read the trend."""
    steps = run_steps(study, ladder)
    members = {
        family.name: [probe for probe in family.usual_probes if probe in steps.probes] for family in FAMILIES
    }
    members = {name: probes for name, probes in members.items() if probes}
    if len(steps.sizes) < 2 or not members or BASELINE not in steps.probes:
        raise ValueError(
            next(iter(steps.errors.values()), None)
            or f"A learning curve needs two groups and {2 * MIN_TRAINING_ROWS} training rows in each fold. "
            "Pass more of them, or use more folds."
        )
    trend = _Trend(steps, members, min_gain)
    answer, verdict = trend.answer()
    change = trend.change() if study.recommended else None
    settled = "The best family has not clearly changed." if study.recommended else ""
    return LearningCurve(
        text=" ".join(filter(None, [verdict, change or settled, *_limits(steps)])),
        answer=answer,
        metric=steps.scores(-1).metric.label,
        sizes=steps.sizes,
        gain=trend.last_gain(),
        best_families=tuple(trend.leader(step) for step in range(len(steps.sizes))),
        best_is_changing=change is not None,
        points=tuple(trend.points()),
    )


@dataclass(frozen=True)
class _Trend:
    steps: Steps
    members: Mapping[str, list[str]]
    min_gain: float

    def points(self) -> Iterator[CurvePoint]:
        for family, probes in self.members.items():
            for step, size in enumerate(self.steps.sizes):
                probe = self.steps.best(probes, step)
                yield CurvePoint(family, probe, size, self.steps.contrast((1, probe, step)))

    def leader(self, step: int) -> str:
        return max(self.members, key=lambda family: self._sum((1, family, step)).point)

    def last_gain(self) -> Interval:
        """The baseline is a floor: climbing back up to it from an overfit is no progress."""
        steps = self.steps
        return steps.contrast((1, steps.best(steps.probes, -1), -1), (-1, steps.best(steps.probes, -2), -2))

    def answer(self) -> tuple[str, str]:
        steps = self.steps
        gain = self.last_gain()
        if steps.study.recommended is None:
            return "unclear", (
                f"Unclear: no probe shows signal with {steps.sizes[-1]:,} training rows, so there is no "
                "trend to follow. More rows could only reveal a signal too faint to see here."
            )
        fact = (
            f"Going from {steps.sizes[-2]:,} to {steps.sizes[-1]:,} training rows changed the best "
            f"{steps.scores(-1).metric.label} by {with_range(gain)}"
        )
        judged = judge_gain(gain, steps.scores(-1).unit, self.min_gain)
        if judged == "yes":
            return "yes", f"Yes, more rows should help. {fact}."
        if judged == "unclear":
            return "unclear", f"Unclear whether more rows would help. {fact}, which is too noisy to call."
        if self._overtaker():
            return "unclear", f"More rows would help only another family. {fact}."
        return "no", f"No, more rows are unlikely to help these models much. {fact}."

    def change(self) -> str | None:
        """Return a sentence if the lead has changed hands, or is about to."""
        now = self.leader(-1)
        if rival := self._overtaker():
            return f"The best family may change: at its present pace, {rival} would overtake {now}."
        for step, size in reversed(list(enumerate(self.steps.sizes[:-1]))):
            then = self.leader(step)
            lead = [(1, now, -1), (-1, then, -1)]
            swing = self._sum(*lead, (1, then, step), (-1, now, step))
            beats = self._sum(*lead).stands_out(self._worthwhile, _CHANGE_Z)
            if then != now and beats and swing.stands_out(0, _CHANGE_Z):
                return f"The best family is changing: {then} led with {size:,} rows, and {now} now beats it."
        return None

    def _overtaker(self) -> str | None:
        """Return a family that one more step like the last would put clearly ahead.

        One that is merely catching up halves its deficit at each doubling, and so is carried only to a tie.
        """
        now = self.leader(-1)
        for family in self.members:
            ahead = self._sum((2, family, -1), (-1, family, -2), (-2, now, -1), (1, now, -2))
            above_baseline = self._sum((1, family, -1)).point > self.steps.scores(-1).points[BASELINE]
            if family != now and above_baseline and ahead.stands_out(2 * self._worthwhile, _CHANGE_Z):
                return family
        return None

    def _sum(self, *parts: tuple[float, str, int]) -> Interval:
        """Return a sum of (factor, family, step) scores, each that of the family's best probe there."""
        best = self.steps.best
        return self.steps.contrast(*((k, best(self.members[name], step), step) for k, name, step in parts))

    @property
    def _worthwhile(self) -> float:
        return self.min_gain * self.steps.scores(-1).unit


def _limits(steps: Steps) -> Iterator[str]:
    cohort = steps.study.cohort
    if cohort.is_grouped:
        yield "Rows were added by whole groups, so this speaks of more groups."
    if cohort.is_sampled:
        yield f"The curve covers a sample of {cohort.n_sampled:,} of your {cohort.inputs.n_usable:,} rows."
    for probe, message in steps.errors.items():
        yield f"{probe} is left out, as it failed on fewer rows ({message})."
