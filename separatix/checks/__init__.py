"""Checks of the data, the folds and the models, each with a stable code and a remedy."""

from separatix.checks.base import Check, CheckNotApplicable, Finding, Observation, check
from separatix.checks.data import check_data

__all__ = ["Check", "CheckNotApplicable", "Finding", "Observation", "check", "check_data"]
