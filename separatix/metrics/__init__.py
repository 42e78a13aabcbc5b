"""Weighted scores over any leading axes, so that one call scores every resample."""

from separatix.metrics._auc import roc_auc
from separatix.metrics._confusion import ConfusionMatrix
from separatix.metrics._summary import ClassificationReport, classification_report

__all__ = ["ClassificationReport", "ConfusionMatrix", "classification_report", "roc_auc"]
