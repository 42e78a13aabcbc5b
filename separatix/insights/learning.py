"""Would more rows help?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from separatix.display.plots.insights import plot_learning_curve
from separatix.display.table import Table
from separatix.display.text import format_value
from separatix.evidence.intervals import Interval
from separatix.evidence.ladder import Ladder
from separatix.evidence.study import Study
from separatix.insights.answer import Answer, bounds, with_range
from separatix.insights.subsets import MIN_TRAINING_ROWS, Steps, run_steps
from separatix.probes.registry import BASELINE, FAMILIES

_FLAT = 0.02  # a curve is flat only if its interval rules out a gain of this much
_CHANGE_Z = 2.5  # many pairs of families and sizes get a chance to cross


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

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as values ready for JSON."""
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
        return plot_learning_curve(self.to_dict(), ax)

    def _view(self) -> Table:
        rows: dict[str, dict[str, str]] = {}
        for each in self.points:
            cell = f"{format_value(each.score.point)} ± {format_value(each.score.high - each.score.point)}"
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
        steps, gain = self.steps, self.last_gain()
        if steps.study.recommended is None:
            return "unclear", (
                f"Unclear: no probe shows signal with {steps.sizes[-1]:,} training rows, so there is no "
                "trend to follow. More rows could only reveal a signal too faint to see here."
            )
        fact = (
            f"Going from {steps.sizes[-2]:,} to {steps.sizes[-1]:,} training rows changed the best "
            f"{steps.scores(-1).metric.label} by {with_range(gain)}"
        )
        if gain.stands_out(self._worthwhile):
            return "yes", f"Yes, more rows should help. {fact}."
        flat = max(_FLAT * steps.scores(-1).unit, 2 * self._worthwhile)
        if gain.point >= flat / 2 or gain.high >= flat:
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
            then, lead = self.leader(step), [(1, now, -1), (-1, self.leader(step), -1)]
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
