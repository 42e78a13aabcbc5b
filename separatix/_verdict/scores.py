"""Who beats whom: the margins, and the vote among the deciding metrics.

The margins are in standard errors. They were set by simulation (benchmarks/calibration.py), because
resampling held-out predictions ignores that the folds share training rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import expm1, hypot, log, log1p

from scipy.special import ndtr, ndtri, stdtr

from separatix._evidence.intervals import Interval, Scores
from separatix._evidence.support import Support
from separatix._probes.registry import BASELINE, FAMILIES, Family

SIGNAL_LEVEL = 0.975
SIGNAL_STRETCH = 1.2  # for the folds' shared training rows
CLEAR = 1.2
# Hard decisions have these in its place, by whether the lead in probabilities passes BACKING.
BACKING = 1.7
CLEAR_IF_BACKED = 0.8
CLEAR_IF_NOT_BACKED = 2.6
SMALLEST_SIGNAL = 0.01  # a gain, in units; a larger min_gain does not raise the gate
_TINY = 1e-12  # in place of an error of zero


@dataclass(frozen=True)
class LadderScores:
    """The ladder's scores on each deciding metric."""

    metrics: Sequence[Scores]
    support: Support
    min_gain: float
    probabilities: Scores | None = None  # the Brier score, where the deciding metrics count hard decisions
    follows_steps: bool = False  # of a series, so the gain is no drift that chance has matched

    def vote(self, holds: Callable[[Scores], bool]) -> bool:
        """One metric of one or two decides, or two of three.

        Of regression's two, one ignores each target's units; so a target in small units is never overlooked.
        """
        return 2 * sum(map(holds, self.metrics)) >= len(self.metrics)

    def alone(self, scores: Scores) -> LadderScores:
        return replace(self, metrics=[scores])

    def probes(self, family: Family) -> list[str]:
        return [probe for probe in family.probes if all(probe in scores.points for scores in self.metrics)]

    def is_complete(self, family: Family) -> bool:
        return set(family.usual_probes) <= set(self.probes(family))

    @property
    def families(self) -> list[Family]:
        """The families with a probe that finished."""
        return [family for family in FAMILIES if self.probes(family)]

    @property
    def all_probes(self) -> list[str]:
        return [probe for family in self.families for probe in self.probes(family)]

    def merit(self, probe: str) -> float:
        return sum(scores.points[probe] / scores.unit for scores in self.metrics)

    def best(self, family: Family) -> str:
        return max(self.probes(family), key=self.merit)

    def leader(self, families: Sequence[Family]) -> Family:
        """Return the family with the best probe; of equals, the first."""
        return max(families, key=lambda family: self.merit(self.best(family)))

    @property
    def best_probe(self) -> str:
        return self.best(self.leader(self.families))

    def gap(self, scores: Scores, first: Family, second: Family) -> Interval:
        gap = scores.gain(self.best(first), self.best(second))
        # A difference that hangs on two or three rows is less sure than its resamples look.
        return replace(gap, error=hypot(gap.error, self.support.grain))

    def beats(self, first: Family, second: Family) -> bool:
        """Whether the first is better both clearly and by ``min_gain``."""
        z = CLEAR
        if self.probabilities is not None:
            # A few rows at a boundary can flip by luck; a real gain shows in the probabilities too.
            backing = self.probabilities.difference(self.best(first), self.best(second))
            z = CLEAR_IF_BACKED if backing.stands_out(z=BACKING) else CLEAR_IF_NOT_BACKED
        return self.vote(lambda scores: self.gap(scores, first, second).stands_out(self.min_gain, z))

    def judge(self, model: str, probe: str) -> str:
        """Say whether one of the caller's models is better or worse than a probe, by ``min_gain``."""
        if self.vote(lambda scores: scores.gain(model, probe).stands_out(self.min_gain)):
            return "better"
        is_worse = self.vote(lambda scores: scores.gain(probe, model).stands_out(self.min_gain))
        return "worse" if is_worse else "no_clear_difference"

    def gain(self, scores: Scores, probe: str) -> Interval:
        """Return a probe's gain over the baseline."""
        gain = scores.gain(probe, BASELINE)
        error = min(gain.error, scores.error_of_skill(probe)) if self.follows_steps else gain.error
        return replace(gain, error=max(error, self.support.chance_error(scores.metric)))

    def has_signal(self, extra: float = 0.0) -> bool:
        """Whether some probe beats the baseline by more than the best of so many would by chance."""

        def passes(scores: Scores) -> bool:
            z = self._gate[scores.metric.name] + extra
            at_least = min(self.min_gain, SMALLEST_SIGNAL)
            return any(self.gain(scores, probe).stands_out(at_least, z) for probe in self.all_probes)

        return self.vote(passes)

    def p_value(self) -> float:
        """Return the chance of so large a best gain without signal, on the gate's own terms.

        It is two-sided, and the gate is a test at 0.05. The probes are alike, so they count as the fewer
        independent ones that would need the same margin (Šidák).
        """

        def of(scores: Scores) -> float:
            gains = [self.gain(scores, probe) for probe in self.all_probes]
            best = max(gain.point / max(gain.error, _TINY) for gain in gains)
            z = -ndtri(stdtr(scores.freedom, -best)) / SIGNAL_STRETCH
            margin = self._gate[scores.metric.name] / SIGNAL_STRETCH
            n_independent = log(2 * SIGNAL_LEVEL - 1) / log1p(-2 * ndtr(-margin))
            alone = 2 * ndtr(-z)
            return -expm1(n_independent * log1p(-alone)) if alone < 1 else 1.0

        return sorted(map(of, self.metrics))[(len(self.metrics) - 1) // 2]  # the one that carries the vote

    @cached_property
    def _gate(self) -> dict[str, float]:
        """Each metric's margin for signal, in standard errors."""
        return {
            scores.metric.name: SIGNAL_STRETCH * scores.best_of_many(self.all_probes, BASELINE, SIGNAL_LEVEL)
            for scores in self.metrics
        }

    def highest_gain(self) -> float:
        """Return the upper bound on any probe's gain over the baseline."""
        return max(self.gain(scores, probe).high for scores in self.metrics for probe in self.all_probes)
