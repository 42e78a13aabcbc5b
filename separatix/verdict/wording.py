"""The verdict in words."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from separatix.display.text import number, span
from separatix.evidence.intervals import PAIRED, Scores
from separatix.verdict.contest import Contest, unit
from separatix.verdict.families import BASELINE, BOTTLENECK, INCONCLUSIVE, INSUFFICIENT, LINEAR, MLP, Family
from separatix.verdict.networks import Challenge
from separatix.verdict.rule import Verdict

_WITHOUT_A_FAMILY = {
    BOTTLENECK: (
        "No useful signal found",
        "Look for better features, or check the target, before you tune any model.",
    ),
    INCONCLUSIVE: ("Inconclusive", "Collect more rows, most of all of any rare class, and run this again."),
    INSUFFICIENT: ("Too little data to judge", "Collect more rows or groups, and run this again."),
}


def headline(verdict: Verdict) -> str:
    if verdict.family is None:
        return _WITHOUT_A_FAMILY[verdict.recommendation][0]
    return (
        f"{verdict.family.noun.capitalize()} is "
        f"{'likely sufficient' if verdict.family is LINEAR else 'recommended'}"
    )


def next_step(verdict: Verdict) -> str:
    return _WITHOUT_A_FAMILY[verdict.recommendation][1] if verdict.family is None else verdict.family.advice


def finding(contest: Contest, verdict: Verdict, challenge: Challenge | None) -> str:
    """Return a sentence or two with the deciding numbers."""
    if verdict.family is MLP and challenge is not None:
        scores = _widest(
            challenge.contest,
            lambda scores: (
                scores.points[challenge.network]
                - scores.points[challenge.strongest_simpler(scores) or BASELINE]
            ),
        )
        simpler = challenge.strongest_simpler(scores) or BASELINE
        return (
            f"{_scores(scores, challenge.network)} It leads {simpler}, the best simpler probe, by "
            f"{_lead(scores, challenge.network, simpler)}."
        )
    if verdict.family is None:
        best = contest.best_probe
        ruled_out = (
            "enough rows to rule out a useful gain"
            if verdict.recommendation == BOTTLENECK
            else f"too few {'rows' if contest.metrics[0].method == PAIRED else 'groups'} to rule one out"
        )
        return (
            f"{_scores(contest.metrics[0], best, 'The best probe, ', ',')} That is no clear, useful gain, "
            f"and there are {ruled_out}."
        )
    return _finding_with_family(contest, verdict.family)


def _finding_with_family(contest: Contest, family: Family) -> str:
    probe, at = contest.best(family), contest.families.index(family)
    others = [contest.best(other) for other in contest.families[:at] or contest.families[at + 1 :]]
    if not others:
        return _scores(contest.metrics[0], probe)
    other = max(others, key=contest.merit)
    if not at:
        scores = _widest(contest, lambda scores: scores.points[probe] - scores.points[BASELINE])
        bar = f" (min_gain={contest.min_gain:g})" * _only_min_gain_holds_back(contest, family)
        return (
            f"{_scores(scores, probe)} No richer probe is clearly and usefully better{bar}: the best, "
            f"{other}, differs by {_lead(scores, other, probe)}."
        )
    scores = _widest(contest, lambda scores: scores.points[probe] - scores.points[other])
    return (
        f"{_scores(scores, probe)} It leads {other}, the best simpler probe, by "
        f"{_lead(scores, probe, other)}."
    )


def _only_min_gain_holds_back(contest: Contest, family: Family) -> bool:
    any_gain = replace(contest, min_gain=0)
    return any(any_gain.beats(other, family) for other in contest.families if other is not family)


def _widest(contest: Contest, lead: Callable[[Scores], float]) -> Scores:
    """Return the first metric, unless another shows what it hides."""
    widest = max(contest.metrics, key=lead)
    return widest if lead(contest.metrics[0]) < lead(widest) / 3 else contest.metrics[0]


def _scores(scores: Scores, probe: str, before: str = "The ", after: str = " probe") -> str:
    own, baseline = (number(scores.points[name], unit=unit(scores)) for name in (probe, BASELINE))
    return f"{before}{probe}{after} scores {own} in {scores.label}, against {baseline} for the baseline."


def _lead(scores: Scores, first: str, second: str) -> str:
    gap = scores.difference(first, second)
    return span(gap.point, gap.low, gap.high, unit(scores))


def decision_path(contest: Contest, verdict: Verdict) -> Iterator[str]:
    """Yield the signal gate and each comparison, in order."""
    scores = contest.metrics[0]
    best = contest.best_probe
    passed = contest.has_signal()
    yield (
        f"Signal gate {'passed' if passed else 'failed'}: {best} minus the baseline is "
        f"{_lead(scores, best, BASELINE)}."
    )
    if not passed:
        yield f"Useful signal is {'' if verdict.recommendation == BOTTLENECK else 'not '}ruled out."
        return
    for at, family in enumerate(contest.families):
        for richer in contest.families[at + 1 :]:
            outcome = "beats" if contest.beats(richer, family) else "does not beat"
            yield (
                f"{richer.name} {outcome} {family.name} by the margin required: "
                f"{_lead(scores, contest.best(richer), contest.best(family))}."
            )
        if family is verdict.family:
            return
