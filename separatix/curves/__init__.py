"""Is a model worth acting on? Performance tables, decision curves and calibration."""

from separatix.curves._displays import (
    CalibrationDisplay,
    DecisionCurveDisplay,
    GainsDisplay,
    InterventionsAvoidedDisplay,
    LiftDisplay,
    PrecisionRecallDisplay,
    RocCurveDisplay,
)
from separatix.curves._held_out import held_out_curves
from separatix.curves._table import PerformanceTable, performance_table

__all__ = [
    "CalibrationDisplay",
    "DecisionCurveDisplay",
    "GainsDisplay",
    "InterventionsAvoidedDisplay",
    "LiftDisplay",
    "PerformanceTable",
    "PrecisionRecallDisplay",
    "RocCurveDisplay",
    "held_out_curves",
    "performance_table",
]
