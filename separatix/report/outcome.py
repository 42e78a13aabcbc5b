"""All that one diagnosis found, before it is written up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from separatix._cohort.sampling import RowLimit
from separatix.checks import Finding
from separatix.evidence.growth import Growth
from separatix.evidence.study import Study
from separatix.evidence.support import Support
from separatix.geometry import Geometry
from separatix.verdict.contest import LadderScores
from separatix.verdict.networks import NetworkLead
from separatix.verdict.rule import Verdict


@dataclass(frozen=True)
class NetworkTrial:
    """The MLP probes' run, or the reason why there was none."""

    reason: str | None = None
    skill: float | None = None
    study: Study | None = None
    lead: NetworkLead | None = None


@dataclass(frozen=True)
class Outcome:
    """``scores`` is None where no probe could be scored; ``skipped`` maps names to reasons."""

    study: Study
    limit: RowLimit
    support: Support
    scores: LadderScores | None
    verdict: Verdict
    findings: list[Finding]
    networks: NetworkTrial
    config: Mapping[str, Any]
    geometry: Geometry | None = None
    growth: Growth | None = None
    skipped: Mapping[str, str] = field(default_factory=dict)
    errors: Mapping[str, str] = field(default_factory=dict)

    @property
    def judged(self) -> LadderScores | None:
        """The scores, if the data can support a comparison."""
        return None if self.support.shortfall else self.scores

    @property
    def is_preprocessed(self) -> bool:
        """Whether the probes saw the caller's preprocessor's output, and not the cohort's own columns."""
        return self.config.get("preprocessor") is not None

    @property
    def reference_probe(self) -> str:
        """The recommended probe if it ran on this cohort, or else the linear one."""
        return self.study.main_probe or "linear"
