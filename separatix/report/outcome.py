"""All that one diagnosis found, before it is written up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from separatix.checks import Finding
from separatix.data.memory import Room
from separatix.data.scaling import Scaling
from separatix.evidence.growth import Growth
from separatix.evidence.study import Study
from separatix.evidence.support import Support
from separatix.geometry import Geometry
from separatix.verdict.contest import Contest
from separatix.verdict.networks import Challenge
from separatix.verdict.rule import Verdict


@dataclass(frozen=True)
class NetworkTrial:
    """The MLP probes' run, or the reason why there was none."""

    reason: str | None = None
    skill: float | None = None
    study: Study | None = None
    challenge: Challenge | None = None


@dataclass(frozen=True)
class Outcome:
    """``contest`` is None where no probe could be scored; ``skipped`` maps names to reasons."""

    study: Study
    metrics: tuple[str, ...]
    room: Room
    scaling: Scaling
    support: Support
    contest: Contest | None
    verdict: Verdict
    findings: list[Finding]
    networks: NetworkTrial
    geometry: Geometry | None = None
    growth: Growth | None = None
    skipped: Mapping[str, str] = field(default_factory=dict)
    errors: Mapping[str, str] = field(default_factory=dict)
    config: Mapping[str, Any] = field(default_factory=dict)

    @property
    def judged(self) -> Contest | None:
        """The contest, if the data can support one."""
        return None if self.support.shortfall else self.contest

    @property
    def is_preprocessed(self) -> bool:
        """Whether the probes saw the caller's preprocessor's output, and not the cohort's own columns."""
        return self.config.get("preprocessor") is not None

    @property
    def reference_probe(self) -> str:
        """The recommended probe if it ran on this cohort, or else the linear one."""
        return self.study.recommended or "linear"

    @property
    def is_sampled(self) -> bool:
        return self.study.cohort.n_sampled < self.study.cohort.inputs.n_usable
