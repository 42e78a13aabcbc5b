"""When the MLP probes run, and when the best of them overrides the verdict."""

from dataclasses import dataclass, replace

from separatix._evidence.intervals import PAIRED, Scores
from separatix._probes.registry import BASELINE, FAMILIES, MLP
from separatix._verdict.rule import Verdict
from separatix._verdict.scores import LadderScores

SKILL_TRIGGER = 0.75
MIN_GAIN = 0.02
# In standard errors.
_CLEAR_OF_SIMPLER = 2.25  # the best of four networks is flattered
_CLEAR_OF_BASELINE = 3.0
_SURE = 1.5  # beyond both, for high confidence


def best_skill(ladder: LadderScores) -> float:
    """Return the skill of the ladder's best probe, averaged over the deciding metrics."""
    probes = [ladder.best(family) for family in ladder.families]
    totals = [sum(scores.skill(probe) for scores in ladder.metrics) for probe in probes]
    return max(totals) / len(ladder.metrics)


@dataclass(frozen=True)
class NetworkLead:
    """The best network against the ladder, on the networks' own cohort."""

    ladder: LadderScores
    network: str

    def strongest_simpler(self, scores: Scores) -> str | None:
        return max(self.ladder.all_probes, key=scores.points.__getitem__, default=None)

    @property
    def is_complete(self) -> bool:
        return all(map(self.ladder.is_complete, FAMILIES))

    @property
    def is_paired(self) -> bool:
        return all(scores.method == PAIRED for scores in self.ladder.metrics)

    def wins(self, extra: float = 0.0) -> bool:
        def holds(scores: Scores) -> bool:
            lead = scores.gain(self.network, self.strongest_simpler(scores) or BASELINE)
            above_chance = self.ladder.gain(scores, self.network).stands_out(0, _CLEAR_OF_BASELINE + extra)
            at_least = max(MIN_GAIN, self.ladder.min_gain)
            return above_chance and lead.stands_out(at_least, _CLEAR_OF_SIMPLER + extra)

        return self.is_complete and self.is_paired and self.ladder.vote(holds)

    def apply(self, verdict: Verdict) -> Verdict:
        if not self.wins():
            return verdict
        return replace(
            verdict,
            recommendation=MLP.verdict,
            confidence="high" if self.wins(extra=_SURE) else "medium",
            family=MLP,
            probe=self.network,
            doubts=(),
        )
