"""The families that the evidence leaves open."""

from dataclasses import dataclass

from separatix._probes.registry import CORE, Family
from separatix._verdict.rule import metrics_agree, simplest_unbeaten
from separatix._verdict.scores import LadderScores


@dataclass(frozen=True)
class Assessment:
    available: bool
    eligible: bool
    dominated: bool
    included: bool
    reason: str


@dataclass(frozen=True)
class PlausibleSet:
    status: str
    minimum_recommended_family: str | None
    plausible_families: list[str]
    decision_method: str | None
    assessments: dict[str, Assessment]
    reason: str | None = None


def plausible_set(ladder: LadderScores | None, recommended: Family | None) -> PlausibleSet:
    """Return the families, from the simplest that the rule supports, that no other core family beats."""
    if ladder is None:
        return _empty("not_applicable", "the data cannot support a held-out comparison", [])
    present = [family for family in CORE if ladder.is_complete(family)]
    if recommended is None:
        return _empty("not_applicable", "no probe shows signal", present)
    if len(present) < len(CORE):
        return _empty("unavailable", "a core probe did not finish", present)
    minimum = recommended if recommended in CORE else simplest_unbeaten(ladder, CORE)
    assessments = {family.name: _assess(ladder, family, minimum) for family in CORE}
    agreed = metrics_agree(ladder, CORE)
    return PlausibleSet(
        "available",
        minimum.name if agreed else None,
        [name for name, assessment in assessments.items() if assessment.included],
        decision_method(ladder),
        assessments,
        None if agreed else "the deciding metrics favour different families",
    )


def decision_method(ladder: LadderScores) -> str:
    methods = {scores.method for scores in ladder.metrics}
    return methods.pop() if len(methods) == 1 else "mixed"


def _assess(ladder: LadderScores, family: Family, minimum: Family) -> Assessment:
    eligible = CORE.index(family) >= CORE.index(minimum)
    winners = [other.name for other in CORE if family not in (other, minimum) and ladder.beats(other, family)]
    if winners:
        reason = f"clearly beaten by {' and '.join(winners)}"
    else:
        reason = "no other core family clearly beats it" if eligible else "simpler than the evidence supports"
    return Assessment(True, eligible, bool(winners), eligible and not winners, reason)


def _empty(status: str, reason: str, present: list[Family]) -> PlausibleSet:
    assessments = {family.name: Assessment(family in present, False, False, False, reason) for family in CORE}
    return PlausibleSet(status, None, [], None, assessments, reason)
