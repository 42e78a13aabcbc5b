"""Weighted scores over any leading axes, so that one call scores every resample."""

from separatix.metrics.auc import roc_auc
from separatix.metrics.confusion import ConfusionMatrix
from separatix.metrics.summary import ClassificationReport, classification_report

__all__ = ["ClassificationReport", "ConfusionMatrix", "classification_report", "roc_auc"]
