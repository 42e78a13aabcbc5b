"""When the MLP probes run, and when the best of them overrides the verdict."""

from dataclasses import dataclass, replace

from separatix.evidence.intervals import PAIRED, Scores
from separatix.verdict.contest import Contest, in_units
from separatix.verdict.families import BASELINE, FAMILIES, MLP
from separatix.verdict.rule import Verdict

SKILL_TRIGGER = 0.75
MIN_GAIN = 0.02
_CLEAR_OF_SIMPLER = 2.25  # the best of four networks is flattered
_CLEAR_OF_BASELINE = 3.0


def skill(scores: Scores, probe: str) -> float:
    """Return 0 at the baseline's score and 1 at a perfect one."""
    baseline = scores.points[BASELINE]
    room = scores.perfect - baseline
    return (scores.points[probe] - baseline) / room if room > 0 else 0.0


def best_skill(contest: Contest) -> float:
    """Return the skill of the ladder's best probe, averaged over the deciding metrics."""
    probes = [contest.best(family) for family in contest.families]
    return max(sum(skill(scores, probe) for scores in contest.metrics) for probe in probes) / len(
        contest.metrics
    )


@dataclass(frozen=True)
class Challenge:
    """The best network against the ladder, on the networks' own cohort."""

    contest: Contest
    network: str

    def strongest_simpler(self, scores: Scores) -> str | None:
        return max(self.contest.all_probes, key=scores.points.__getitem__, default=None)

    @property
    def is_complete(self) -> bool:
        return all(map(self.contest.is_complete, FAMILIES))

    @property
    def is_paired(self) -> bool:
        return all(scores.method == PAIRED for scores in self.contest.metrics)

    def wins(self, extra: float = 0.0) -> bool:
        def holds(scores: Scores) -> bool:
            lead = in_units(
                scores, scores.difference(self.network, self.strongest_simpler(scores) or BASELINE)
            )
            above_chance = self.contest.gain(scores, self.network).stands_out(0, _CLEAR_OF_BASELINE + extra)
            return above_chance and lead.stands_out(
                max(MIN_GAIN, self.contest.min_gain), _CLEAR_OF_SIMPLER + extra
            )

        return self.is_complete and self.is_paired and self.contest.vote(holds)

    def apply(self, verdict: Verdict) -> Verdict:
        if not self.wins():
            return verdict
        return replace(
            verdict,
            recommendation=MLP.verdict,
            confidence="high" if self.wins(extra=1.5) else "medium",
            family=MLP,
            probe=self.network,
            doubts=(),
        )
