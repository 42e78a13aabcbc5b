"""Which columns really carry the signal: partial least squares, checked by held-out rows and shuffles."""

from separatix.drivers._analysis import find_drivers
from separatix.drivers._projection import TargetProjection, selectivity_ratio, target_projection
from separatix.drivers._result import DriverAnalysis

__all__ = ["DriverAnalysis", "TargetProjection", "find_drivers", "selectivity_ratio", "target_projection"]
