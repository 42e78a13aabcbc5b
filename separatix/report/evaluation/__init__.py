"""Held-out predictions of any estimators, and the questions that they answer."""

from separatix.report.evaluation.core import Evaluation

__all__ = ["Evaluation"]
