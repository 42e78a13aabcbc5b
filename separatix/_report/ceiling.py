"""The best blend of the probes, and what a simpler model gives up, as a report gives them."""

from collections.abc import Iterator
from typing import Any

from separatix._display.text import number, span
from separatix._evidence.ceiling import BLEND
from separatix._messages import either
from separatix._report.evidence import bounded_score
from separatix._report.outcome import Outcome


def ceiling_section(outcome: Outcome) -> dict[str, Any] | None:
    if outcome.ceiling is None or BLEND not in outcome.ceiling.scores.points:
        return None
    return bounded_score(outcome.ceiling.scores, BLEND) | {"weights": outcome.ceiling.weights}


def blend_is_better(outcome: Outcome) -> bool:
    """Whether the blend gains enough on the recommended probe to change a decision."""
    if outcome.ceiling is None or outcome.judged is None:
        return False
    return outcome.ceiling.scores.gain(BLEND, outcome.reference_probe).stands_out(outcome.judged.min_gain)


def cost_of_simplicity(outcome: Outcome) -> Iterator[str]:
    if outcome.ceiling is None or outcome.verdict.family is None or not ceiling_section(outcome):
        return
    scores = outcome.ceiling.scores
    probe = outcome.reference_probe
    gap = scores.difference(BLEND, probe)
    best = f"The best blend of the probes scores {number(scores.points[BLEND], unit=scores.unit)}"
    if gap.low > 0:
        lead = span(gap.point, gap.low, gap.high, scores.unit)
        delivery = either(' refit="best" delivers the blend.')
        yield f"{best}, so {probe} alone gives up {lead}.{delivery}"
    else:
        yield f"{best}, which is no clear gain on {probe} alone."
