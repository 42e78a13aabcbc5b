"""The decision: the signal gate, the simplest family that nothing richer beats, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from separatix._evidence.intervals import PAIRED, Scores
from separatix._messages import named
from separatix._probes.registry import Family
from separatix._verdict.scores import CLEAR, LadderScores

BOTTLENECK = "feature_or_target_bottleneck_likely"
INSUFFICIENT = "insufficient_data_or_unreliable_geometry"
INCONCLUSIVE = "inconclusive"
CONFIDENCE = ("low", "medium", "high")
USEFUL_SIGNAL = 0.05
MUCH_BETTER = 0.03
_ROWS_TO_RULE_OUT = 300
_ROWS_TO_SURELY_RULE_OUT = 900
_ROWS_TO_BE_SURE = 120
# In standard errors. High confidence needs the lead over a simpler family to be this clear,
_SURELY_AHEAD = 2.3
_SURELY_NOT_FAR_BEHIND = 1.8  # and a richer one to be short of MUCH_BETTER by this much.
# Standard errors beyond the signal gate, for high and for medium confidence in a signal.
_STRONG_SIGNAL = 1.5
_FAIR_SIGNAL = 0.5
_NEAR_MISS = -0.75  # a probe so near the gate forbids high confidence that there is none
_HINT_OF_A_LEAD = 0.5  # standard errors, by which a richer family may yet be better


@dataclass(frozen=True)
class Verdict:
    recommendation: str
    confidence: str
    family: Family | None = None
    probe: str | None = None
    doubts: tuple[str, ...] = ()  # why the confidence is not higher

    @property
    def has_signal(self) -> bool:
        return self.family is not None

    def doubted(self, at_most: str, reason: str) -> Verdict:
        confidence = min(self.confidence, at_most, key=CONFIDENCE.index)
        return replace(self, confidence=confidence, doubts=(*self.doubts, reason))


def insufficient() -> Verdict:
    return Verdict(INSUFFICIENT, "low")


def decide(ladder: LadderScores) -> Verdict:
    """Return the verdict that these scores support."""
    verdict = _with_signal(ladder) if ladder.has_signal() else _without_signal(ladder)
    if any(scores.method != PAIRED for scores in ladder.metrics):
        return verdict.doubted(
            "low", "There are too few independent groups to resample, so the errors come from the folds."
        )
    return verdict


def simplest_unbeaten(ladder: LadderScores, families: Sequence[Family]) -> Family:
    """Return the simplest family that shows the signal itself, and that no richer one beats."""
    best = ladder.leader(families)
    for at, family in enumerate(families[: families.index(best)]):
        merit = ladder.merit(ladder.best(family))
        leads = all(merit > ladder.merit(ladder.best(simpler)) for simpler in families[:at])
        if (
            leads
            and _shows_signal(ladder, family)
            and not any(ladder.beats(richer, family) for richer in families[at + 1 :])
        ):
            return family
    return best


def _shows_signal(ladder: LadderScores, family: Family) -> bool:
    return ladder.vote(lambda scores: ladder.gain(scores, ladder.best(family)).stands_out(0, CLEAR))


def metrics_agree(ladder: LadderScores, families: Sequence[Family]) -> bool:
    """Whether most of the metrics, each on its own, choose the same family."""
    choices = [simplest_unbeaten(ladder.alone(scores), families) for scores in ladder.metrics]
    return 2 * max(map(choices.count, choices)) > len(choices)


def _without_signal(ladder: LadderScores) -> Verdict:
    bound = ladder.highest_gain()
    if not bound < USEFUL_SIGNAL or ladder.support.rows < _ROWS_TO_RULE_OUT:
        return Verdict(INCONCLUSIVE, "low")
    sure = (
        bound < MUCH_BETTER
        and ladder.support.rows >= _ROWS_TO_SURELY_RULE_OUT
        and not ladder.has_signal(extra=_NEAR_MISS)
    )
    return Verdict(BOTTLENECK, "high" if sure else "medium")


def _with_signal(ladder: LadderScores) -> Verdict:
    families = ladder.families
    family = simplest_unbeaten(ladder, families)
    verdict = Verdict(family.verdict, "high", family, ladder.best(family))
    if not ladder.has_signal(extra=_STRONG_SIGNAL):
        verdict = verdict.doubted(
            "medium" if ladder.has_signal(extra=_FAIR_SIGNAL) else "low",
            "The evidence for any signal at all is not strong.",
        )
    if ladder.support.rows < _ROWS_TO_BE_SURE and ladder.vote(
        lambda scores: _short_of_perfect(ladder, scores, family) > MUCH_BETTER
    ):
        verdict = verdict.doubted(
            "medium", "There are too few rows for a richer model to show what it can do."
        )
    at = families.index(family)
    if close := [simpler for simpler in families[:at] if not _surely_worse(ladder, simpler, family)]:
        verdict = verdict.doubted("medium", _why_despite(ladder, close[-1], family))
    if rivals := [richer for richer in families[at + 1 :] if _may_be_better(ladder, richer, family)]:
        rival = ladder.leader(rivals)
        far = ladder.vote(
            lambda scores: ladder.gap(scores, rival, family).point > MUCH_BETTER + ladder.min_gain
        )
        verdict = verdict.doubted("low" if far else "medium", f"{rival.noun.capitalize()} may yet be better.")
    if not metrics_agree(ladder, families):
        verdict = verdict.doubted("medium", "The deciding metrics favour different families.")
    return verdict


def _short_of_perfect(ladder: LadderScores, scores: Scores, family: Family) -> float:
    """Return how far the family is from a perfect score."""
    return (scores.metric.perfect - scores.points[ladder.best(family)]) / scores.unit


def _surely_worse(ladder: LadderScores, simpler: Family, chosen: Family) -> bool:
    return ladder.vote(
        lambda scores: ladder.gap(scores, chosen, simpler).stands_out(ladder.min_gain, _SURELY_AHEAD)
    )


def _why_despite(ladder: LadderScores, simpler: Family, chosen: Family) -> str:
    """Explain a narrow lead. Below ``min_gain``, it is not the lead that rules the simpler family out."""
    if ladder.vote(lambda scores: ladder.gap(scores, chosen, simpler).point >= ladder.min_gain):
        return f"Its lead over {simpler.noun} is narrow."
    lead = f"It leads {simpler.noun} by less than {named('min_gain')}"
    winners = [family for family in ladder.families if ladder.beats(family, simpler)]
    if winners:
        winner = ladder.leader(winners).noun
        return f"{lead}, but {winner} clearly beats that model and not this one."
    return f"{lead}, but that model does not show the signal on its own."


def _may_be_better(ladder: LadderScores, richer: Family, chosen: Family) -> bool:
    def holds(scores: Scores) -> bool:
        gap = ladder.gap(scores, richer, chosen)
        if gap.stands_out(ladder.min_gain, _HINT_OF_A_LEAD):
            return True
        upper = gap.point + gap.margin(_SURELY_NOT_FAR_BEHIND)
        return min(upper, _short_of_perfect(ladder, scores, chosen)) > max(MUCH_BETTER, ladder.min_gain)

    return ladder.vote(holds)
