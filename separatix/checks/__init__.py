"""Checks of the data, the folds and the models, each with a stable code and a remedy."""

from separatix.checks.base import Check, CheckNotApplicable, Finding, Observation, check
from separatix.checks.data import check_data
from separatix.checks.models.checked import CheckedModel
from separatix.checks.suite import Checks
from separatix.display.checks import ChecksSummaryDisplay

__all__ = [
    "Check",
    "CheckNotApplicable",
    "CheckedModel",
    "Checks",
    "ChecksSummaryDisplay",
    "Finding",
    "Observation",
    "check",
    "check_data",
]
