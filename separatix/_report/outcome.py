"""All that one diagnosis found."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from separatix._cohort.planning import Setting
from separatix._cohort.sampling import RowLimit
from separatix._evidence.ceiling import Ceiling
from separatix._evidence.curvature import Term
from separatix._evidence.segments import Segmentation
from separatix._evidence.settings import SettingScore
from separatix._evidence.study import Study, main_probe
from separatix._evidence.support import Growth, Support
from separatix._evidence.top_columns import TopColumns
from separatix._messages import describe_crash
from separatix._probes.registry import MLP
from separatix._verdict.networks import NetworkLead
from separatix._verdict.rule import Verdict
from separatix._verdict.scores import LadderScores
from separatix.checks._base import Finding
from separatix.checks._overlooked import Overlooked
from separatix.geometry import Geometry


@dataclass(frozen=True)
class NetworkTrial:
    """The MLP probes' run, or the reason why there was none."""

    reason: str | None = None
    skill: float | None = None
    study: Study | None = None
    lead: NetworkLead | None = None


@dataclass(frozen=True)
class WithoutLeak:
    """The verdict once the suspect columns are hidden."""

    columns: tuple[str, ...]
    scores: LadderScores
    verdict: Verdict

    @property
    def score(self) -> float | None:
        """That of the recommended probe, or else of the linear one."""
        return self.scores.metrics[0].points.get(self.verdict.probe or "linear")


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
    holds_for: tuple[SettingScore, ...] = ()  # the deciding one first
    without_leak: WithoutLeak | None = None
    overlooked: Overlooked | None = None
    ceiling: Ceiling | None = None
    top_columns: TopColumns | None = None
    terms: tuple[Term, ...] = ()  # that a smooth probe leans on
    segments: tuple[Segmentation, ...] = ()
    codes: tuple[str, ...] = ()  # columns of whole numbers that the probes read as categories

    @property
    def judged(self) -> LadderScores | None:
        """The scores, if the data can support a comparison."""
        return None if self.support.shortfall else self.scores

    @property
    def why_not_judged(self) -> str:
        return self.support.shortfall or "no probe finished"

    @property
    def setting(self) -> Setting | None:
        """The setting that decides, if any was scored."""
        return self.holds_for[0].setting if self.holds_for else None

    @property
    def is_better_elsewhere(self) -> bool:
        """Whether the score is clearly higher in another setting than the one that decides."""
        return any(self.holds_for[0].is_clearly_below(each) for each in self.holds_for)

    @property
    def is_preprocessed(self) -> bool:
        """Whether the probes saw the caller's preprocessor's output, and not the cohort's own columns."""
        return self.config.get("preprocessor") is not None

    @property
    def reference_probe(self) -> str:
        """The recommended probe if it ran on this cohort, or else the linear one."""
        return main_probe(self.verdict.probe, self.study.ladder) or "linear"

    @property
    def recommended_study(self) -> Study | None:
        """The study in which the recommended probe ran. A network has its own."""
        if self.verdict.probe is None:
            return None
        return self.networks.study if self.verdict.family is MLP else self.study

    @property
    def is_growing(self) -> bool:
        """Whether a richer family is pulling ahead as a sample grows."""
        return self.growth is not None and self.growth.is_growing

    @property
    def leading_columns(self) -> list[int]:
        """The position in X of the first column of each group, strongest first."""
        return [group.columns[0] for group in self.top_columns.groups] if self.top_columns else []

    def skipping(self, step: str, reason: str) -> Outcome:
        return replace(self, skipped={**self.skipped, step: reason})

    def failing(self, step: str, error: Exception) -> Outcome:
        """Note that a step which only explains the verdict crashed."""
        return replace(self, errors={**self.errors, step: describe_crash(error)})
