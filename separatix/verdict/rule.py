"""The decision: the signal gate, the simplest family that nothing richer beats, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from separatix.evidence.intervals import PAIRED, Z_95, Scores
from separatix.verdict.contest import CLEAR, Contest, unit
from separatix.verdict.families import BOTTLENECK, INCONCLUSIVE, INSUFFICIENT, Family

CONFIDENCE = ("low", "medium", "high")
USEFUL_SIGNAL = 0.05
MUCH_BETTER = 0.03
_ROWS_TO_RULE_OUT = 300
_ROWS_TO_BE_SURE = 120


@dataclass(frozen=True)
class Verdict:
    recommendation: str
    confidence: str
    family: Family | None = None
    probe: str | None = None
    doubts: tuple[str, ...] = ()  # why the confidence is not higher

    def doubted(self, at_most: str, reason: str) -> "Verdict":
        confidence = min(self.confidence, at_most, key=CONFIDENCE.index)
        return replace(self, confidence=confidence, doubts=(*self.doubts, reason))


def insufficient() -> Verdict:
    return Verdict(INSUFFICIENT, "low")


def decide(contest: Contest) -> Verdict:
    """Return the verdict that these scores support."""
    verdict = _with_signal(contest) if contest.has_signal() else _without_signal(contest)
    if any(scores.method != PAIRED for scores in contest.metrics):
        return verdict.doubted(
            "low", "There are too few independent groups to resample, so the errors come from the folds."
        )
    return verdict


def simplest_unbeaten(contest: Contest, families: Sequence[Family]) -> Family:
    """Return the simplest family that shows the signal itself, and that no richer one beats."""
    best = contest.leader(families)
    for at, family in enumerate(families[: families.index(best)]):
        merit = contest.merit(contest.best(family))
        leads = all(merit > contest.merit(contest.best(simpler)) for simpler in families[:at])
        if (
            leads
            and _shows_signal(contest, family)
            and not any(contest.beats(richer, family) for richer in families[at + 1 :])
        ):
            return family
    return best


def _shows_signal(contest: Contest, family: Family) -> bool:
    return contest.vote(lambda scores: contest.gain(scores, contest.best(family)).stands_out(0, CLEAR))


def metrics_agree(contest: Contest, families: Sequence[Family]) -> bool:
    """Whether most of the metrics, each on its own, choose the same family."""
    choices = [simplest_unbeaten(contest.alone(scores), families) for scores in contest.metrics]
    return 2 * max(map(choices.count, choices)) > len(choices)


def _without_signal(contest: Contest) -> Verdict:
    bound = contest.highest_gain()
    if not bound < USEFUL_SIGNAL or contest.support.rows < _ROWS_TO_RULE_OUT:
        return Verdict(INCONCLUSIVE, "low")
    sure = (
        bound < MUCH_BETTER
        and contest.support.rows >= 3 * _ROWS_TO_RULE_OUT
        and not contest.has_signal(extra=-0.75)
    )
    return Verdict(BOTTLENECK, "high" if sure else "medium")


def _with_signal(contest: Contest) -> Verdict:
    families = contest.families
    family = simplest_unbeaten(contest, families)
    verdict = Verdict(family.verdict, "high", family, contest.best(family))
    if not contest.has_signal(extra=1.5):
        verdict = verdict.doubted(
            "medium" if contest.has_signal(extra=0.5) else "low", "The signal is not far above chance."
        )
    if contest.support.rows < _ROWS_TO_BE_SURE and contest.vote(
        lambda scores: _room(contest, scores, family) > MUCH_BETTER
    ):
        verdict = verdict.doubted(
            "medium", "There are too few rows for a richer model to show what it can do."
        )
    at = families.index(family)
    if close := [simpler for simpler in families[:at] if not _surely_worse(contest, simpler, family)]:
        verdict = verdict.doubted("medium", f"Its lead over {close[-1].noun} is narrow.")
    if rivals := [richer for richer in families[at + 1 :] if _may_be_better(contest, richer, family)]:
        rival = contest.leader(rivals)
        far = contest.vote(
            lambda scores: contest.gap(scores, rival, family).point > MUCH_BETTER + contest.min_gain
        )
        verdict = verdict.doubted("low" if far else "medium", f"{rival.noun.capitalize()} may yet be better.")
    if not metrics_agree(contest, families):
        verdict = verdict.doubted("medium", "The deciding metrics favour different families.")
    return verdict


def _room(contest: Contest, scores: Scores, family: Family) -> float:
    """Return how far the family is from a perfect score."""
    return (scores.perfect - scores.points[contest.best(family)]) / unit(scores)


def _surely_worse(contest: Contest, simpler: Family, chosen: Family) -> bool:
    def holds(scores: Scores) -> bool:
        gap = contest.gap(scores, chosen, simpler)
        return gap.point > 1.3 * contest.min_gain + gap.margin(2.3)

    return contest.vote(holds)


def _may_be_better(contest: Contest, richer: Family, chosen: Family) -> bool:
    def holds(scores: Scores) -> bool:
        gap = contest.gap(scores, richer, chosen)
        room = _room(contest, scores, chosen)
        nearly_won = gap.stands_out(0.5 * contest.min_gain, 0.5)
        return nearly_won or min(gap.point + gap.margin(Z_95), room) > max(MUCH_BETTER, contest.min_gain)

    return contest.vote(holds)
