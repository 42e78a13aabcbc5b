"""The verdict in words."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from separatix._display.text import number, span
from separatix._evidence.intervals import PAIRED, Scores
from separatix._messages import setting
from separatix._probes.registry import BASELINE, LINEAR, MLP, Family
from separatix._verdict.networks import NetworkLead
from separatix._verdict.rule import BOTTLENECK, INCONCLUSIVE, INSUFFICIENT, Verdict
from separatix._verdict.scores import LadderScores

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


def finding(
    ladder: LadderScores, verdict: Verdict, network_lead: NetworkLead | None, is_overruled: bool = False
) -> str:
    """Return a sentence or two with the deciding numbers. A hazard may have overruled them."""
    if verdict.family is MLP and network_lead is not None:
        scores = _widest(
            network_lead.ladder,
            lambda scores: (
                scores.points[network_lead.network]
                - scores.points[network_lead.strongest_simpler(scores) or BASELINE]
            ),
        )
        simpler = network_lead.strongest_simpler(scores) or BASELINE
        return (
            f"{_scores(scores, network_lead.network)} It leads {simpler}, the best simpler probe, by "
            f"{_lead(scores, network_lead.network, simpler)}."
        )
    if verdict.family is None:
        best = _scores(ladder.metrics[0], ladder.best_probe, "The best probe, ", ",")
        reading = "That does not settle it, for the reason given." if is_overruled else None
        return f"{best} {reading or _why_no_signal(ladder, verdict)}"
    return _finding_with_family(ladder, verdict.family)


def _why_no_signal(ladder: LadderScores, verdict: Verdict) -> str:
    scores = ladder.metrics[0]
    best = ladder.best_probe
    looks_clear = (
        scores.difference(best, BASELINE).low > 0 or scores.bounds(best)[0] > scores.points[BASELINE]
    )
    if verdict.recommendation == BOTTLENECK:
        gain = "too small a gain to be of use" if looks_clear else "no clear, useful gain"
        return f"That is {gain}, and there are enough rows to rule out a useful gain."
    units = "rows" if scores.method == PAIRED else "groups"
    if looks_clear:
        return (
            "Its own interval clears the baseline, but the best of several probes can do that by chance, "
            f"and there are too few {units} to rule that out."
        )
    return f"That is no clear, useful gain, and there are too few {units} to rule one out."


def _finding_with_family(ladder: LadderScores, family: Family) -> str:
    probe, at = ladder.best(family), ladder.families.index(family)
    others = [ladder.best(other) for other in ladder.families[:at] or ladder.families[at + 1 :]]
    if not others:
        return _scores(ladder.metrics[0], probe)
    other = max(others, key=ladder.merit)
    if not at:
        scores = _widest(ladder, lambda scores: scores.points[probe] - scores.points[BASELINE])
        min_gain = setting("min_gain", float(f"{ladder.min_gain:g}"))
        bar = f" ({min_gain})" if _only_min_gain_holds_back(ladder, family) else ""
        return (
            f"{_scores(scores, probe)} No richer probe is clearly and usefully better{bar}: the best, "
            f"{other}, differs by {_lead(scores, other, probe)}."
        )
    scores = _widest(ladder, lambda scores: scores.points[probe] - scores.points[other])
    return (
        f"{_scores(scores, probe)} It leads {other}, the best simpler probe, by "
        f"{_lead(scores, probe, other)}."
    )


def _only_min_gain_holds_back(ladder: LadderScores, family: Family) -> bool:
    any_gain = replace(ladder, min_gain=0)
    return any(any_gain.beats(other, family) for other in ladder.families if other is not family)


def _widest(ladder: LadderScores, lead: Callable[[Scores], float]) -> Scores:
    """Return the first metric, unless another shows what it hides."""
    widest = max(ladder.metrics, key=lead)
    return widest if lead(ladder.metrics[0]) < lead(widest) / 3 else ladder.metrics[0]


def _scores(scores: Scores, probe: str, before: str = "The ", after: str = " probe") -> str:
    own, baseline = (number(scores.points[name], unit=scores.unit) for name in (probe, BASELINE))
    return (
        f"{before}{probe}{after} scores {own} in {scores.metric.label}, against {baseline} for the baseline."
    )


def _lead(scores: Scores, first: str, second: str) -> str:
    gap = scores.difference(first, second)
    return span(gap.point, gap.low, gap.high, scores.unit)


def decision_path(ladder: LadderScores, verdict: Verdict) -> Iterator[str]:
    """Yield the signal gate and each comparison, in order."""
    scores = ladder.metrics[0]
    best = ladder.best_probe
    passed = ladder.has_signal()
    yield (
        f"Signal gate {'passed' if passed else 'failed'}: {best} minus the baseline is "
        f"{_lead(scores, best, BASELINE)}."
    )
    if not passed:
        yield f"Useful signal is {'' if verdict.recommendation == BOTTLENECK else 'not '}ruled out."
        return
    for at, family in enumerate(ladder.families):
        for richer in ladder.families[at + 1 :]:
            outcome = "beats" if ladder.beats(richer, family) else "does not beat"
            yield (
                f"{richer.name} {outcome} {family.name} by the margin required: "
                f"{_lead(scores, ladder.best(richer), ladder.best(family))}."
            )
        if family is verdict.family:
            return
