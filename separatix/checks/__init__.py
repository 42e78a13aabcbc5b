"""Checks of the data, the folds and the models, each with a stable code and a remedy."""

from separatix._display.summaries import ChecksSummaryDisplay
from separatix.checks._base import Check, CheckNotApplicable, Observation, check
from separatix.checks._model import CheckedModel

__all__ = [
    "Check",
    "CheckNotApplicable",
    "CheckedModel",
    "ChecksSummaryDisplay",
    "Observation",
    "check",
]
