"""The verdict in words."""

from collections.abc import Callable, Iterator

from separatix._display.text import number, span
from separatix._evidence.intervals import PAIRED, Scores
from separatix._messages import setting
from separatix._probes.registry import BASELINE, LINEAR, MLP
from separatix._verdict.networks import NetworkLead
from separatix._verdict.rule import BOTTLENECK, INCONCLUSIVE, INSUFFICIENT, Verdict
from separatix._verdict.scores import LadderScores

_WITHOUT_A_FAMILY = {
    BOTTLENECK: "No useful signal found",
    INCONCLUSIVE: "Inconclusive",
    INSUFFICIENT: "Too little data to judge",
}


def headline(verdict: Verdict) -> str:
    if verdict.family is None:
        return _WITHOUT_A_FAMILY[verdict.recommendation]
    standing = "likely sufficient" if verdict.family is LINEAR else "recommended"
    return f"{verdict.family.noun.capitalize()} is {standing}"


def finding(
    ladder: LadderScores, verdict: Verdict, network_lead: NetworkLead | None, is_overruled: bool = False
) -> str:
    """Return a sentence or two with the deciding numbers. A hazard may have overruled them."""
    if verdict.probe is None:
        best = _scores(ladder.metrics[0], ladder.best_probe, "The best probe, ", ",")
        reading = "That does not settle it, for the reason given." if is_overruled else None
        return f"{best} {reading or _why_no_signal(ladder, verdict)}"
    probe = verdict.probe
    own = network_lead.ladder if verdict.family is MLP and network_lead else ladder
    scores = _widest(own, lambda scores: scores.points[probe] - scores.points[BASELINE])
    return " ".join(filter(None, [_scores(scores, probe), comparison(ladder, verdict, network_lead)]))


def comparison(
    ladder: LadderScores, verdict: Verdict, network_lead: NetworkLead | None, subject: str = "It"
) -> str | None:
    """Say why this family, and neither a simpler nor a richer one."""
    family = verdict.family
    probe = verdict.probe
    if family is None or probe is None:
        return None
    if family is MLP and network_lead is not None:
        return _over_simpler(network_lead.ladder, probe, network_lead.ladder.all_probes, subject)
    at = ladder.families.index(family)
    simpler = [ladder.best(each) for each in ladder.families[:at]]
    richer = ladder.families[at + 1 :]
    sentences = [_over_simpler(ladder, probe, simpler, subject)] if simpler else []
    if richer:
        rival = ladder.best(ladder.leader(richer))
        if not simpler or ladder.merit(rival) > ladder.merit(probe):
            sentences.append(_under_richer(ladder, probe, rival))
    return " ".join(sentences) or None


def _over_simpler(ladder: LadderScores, probe: str, simpler: list[str], subject: str) -> str:
    other = max(simpler, key=ladder.merit)
    scores = _widest(ladder, lambda scores: scores.points[probe] - scores.points[other])
    metric = "" if scores is ladder.metrics[0] else f" in {scores.metric.label}"
    doubt = "" if scores.difference(probe, other).low > 0 else " That lead is likely, but not certain."
    return (
        f"{subject} leads {other}, the best simpler probe, by {_lead(scores, probe, other)}{metric}.{doubt}"
    )


def _under_richer(ladder: LadderScores, probe: str, richer: str) -> str:
    """An interval above zero must not stand beside "no gain", so say what held the richer probe back."""
    scores = ladder.metrics[0]
    gain = scores.gain(richer, probe)
    lead = _lead(scores, richer, probe)
    if not gain.low > 0:
        return f"No richer probe is clearly better: the best, {richer}, differs by {lead}."
    if gain.point < ladder.min_gain:
        share = " of the baseline's loss" * scores.metric.is_loss
        reason = f"less than {setting('min_gain', float(f'{ladder.min_gain:g}'))}{share}"
    elif len(ladder.metrics) > 1:
        reason = "but the other deciding metrics do not bear that out"
    else:
        reason = "short of the wider margin that the best of several probes needs"
    return f"The best richer probe, {richer}, gains {lead}, {reason}."


def _why_no_signal(ladder: LadderScores, verdict: Verdict) -> str:
    """Every probe's interval is printed, so own up to any that clears the baseline."""
    scores = ladder.metrics[0]
    looks_clear = any(
        scores.difference(probe, BASELINE).low > 0 or scores.bounds(probe)[0] > scores.points[BASELINE]
        for probe in ladder.all_probes
    )
    if verdict.recommendation == BOTTLENECK:
        gain = "too small a gain to be of use" if looks_clear else "no clear gain"
        return f"That is {gain}, and there are enough rows to rule out a useful one."
    units = "independent rows" if scores.method == PAIRED else "groups"
    if looks_clear:
        return (
            "An interval clears the baseline, but one of several probes can do that by chance, "
            f"and there are too few {units} to rule that out."
        )
    return f"That is no clear, useful gain, and there are too few {units} to rule one out."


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
