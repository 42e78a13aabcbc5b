"""The score in each setting: on more rows like these, on new subjects and on later rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from separatix._cohort.hazards.dependence import dependence_of
from separatix._cohort.hazards.harm import CLEAR, MIN_HARM
from separatix._cohort.hazards.memory import LASTING, by_chance
from separatix._cohort.planning import Setting
from separatix._cohort.ranks import rank_scores
from separatix._evidence.intervals import Scores
from separatix._evidence.ladder import Ladder
from separatix._evidence.study import Study
from separatix._evidence.table import count_leading
from separatix._probes.registry import BASELINE

_ENOUGH_TESTED = 2000  # rows, for a score that is stated beside the verdict and does not decide it
_SWING = 0.15  # between the best period's score and the worst's, as a share of what a model could gain


@dataclass(frozen=True)
class SettingScore:
    """One probe's held-out score in one setting. ``gain`` over the baseline and its error are in units."""

    setting: Setting
    probe: str
    score: float
    lower: float
    upper: float
    gain: float
    error: float
    shows_signal: bool
    decides: bool = False
    swing: tuple[float, float] | None = None

    @classmethod
    def of(cls, setting: Setting, scores: Scores, probe: str, decides: bool = False) -> SettingScore:
        lead = scores.gain(probe, BASELINE)
        gain = max(lead.point, 0)
        # Periods that disagree widen the interval, but they are no reason to trust shuffled folds.
        error = min(scores.interval(probe).error / scores.unit, 1 / np.sqrt(scores.n_tested))
        shown = lead.stands_out()
        return cls(setting, probe, scores.points[probe], *scores.bounds(probe), gain, error, shown, decides)

    @property
    def is_unconfirmed(self) -> bool:
        """Whether the target has a memory, which shuffled folds mistake for signal, and shows none here."""
        return (self.setting.block or 1) > 1 and not self.shows_signal

    def is_clearly_below(self, other: SettingScore) -> bool:
        return other.gain - self.gain > max(MIN_HARM, CLEAR * float(np.hypot(self.error, other.error)))


def score_briefly(
    setting: Setting, ladder: Ladder, probes: Sequence[str], like: Study
) -> SettingScore | None:
    """Run a few probes on as few folds as will do. Return the best of their scores."""
    cohort = ladder.cohort
    if not cohort.splits:
        return None
    if cohort.plan != "forward":  # its periods differ, so each one counts
        count = count_leading(cohort.splits, min(_ENOUGH_TESTED, len(cohort.rows)))
        ladder = replace(ladder, cohort=cohort.rearranged(splits=cohort.splits[:count]))
    study = Study.of(ladder.cohort, n_resamples=like.n_resamples, scoring=like.scoring, seed=like.seed)
    learners = ladder.learners(BASELINE, *probes)
    if not learners.keys() >= set(probes):  # a linear variant may be for a column that this setting hides
        probes = [*probes, "linear"]
        learners |= ladder.learners("linear")
    study = study.with_probes(ladder.run({name: each.sketched() for name, each in learners.items()}))
    if BASELINE not in study.ladder:
        return None
    scores = study.scores(study.metric())
    finished = [probe for probe in probes if probe in scores.points]
    if not finished or BASELINE not in scores.points:
        return None
    best = max(finished, key=scores.points.__getitem__)
    return replace(SettingScore.of(setting, scores, best), swing=swing(study, best))


def swing(study: Study, probe: str) -> tuple[float, float] | None:
    """Return the worst and the best period's score, if they differ by more than their rows explain."""
    table = study.table
    metric = study.metric()
    if study.cohort.plan != "forward":
        return None
    by_period = table.score(probe, metric, table.by_fold())
    by_period = by_period[np.isfinite(by_period)]
    if len(by_period) < 2:
        return None
    by_chance = CLEAR / np.sqrt(len(table.tested) / len(table.splits))
    possible = metric.perfect - study.scores(metric).points[BASELINE]
    if np.ptp(by_period) <= possible * max(_SWING, by_chance):
        return None
    return float(by_period.min()), float(by_period.max())


def follows_steps(study: Study, probe: str) -> bool:
    """Say whether the predictions move with the target from one moment to the next.

    Unrelated series can drift together for long, but their steps soon forget each other.
    """
    table = study.table
    places = dependence_of(study.cohort).decides.places
    if places is None:
        return False
    column = table.columns[probe]
    truth = table.target.matrix(float)[table.tested]
    predicted = column.decisions if column.scores is None else column.scores
    if predicted.shape != truth.shape:
        return False
    order = np.argsort(places[table.tested], kind="stable")
    first, second = (rank_scores(np.diff(each[order].astype(float), axis=0)) for each in (truth, predicted))
    return bool((first * second).mean() > LASTING + by_chance(len(order)))
