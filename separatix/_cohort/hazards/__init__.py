"""Data that fools cross-validation. To add a hazard, write its `Hazard` class and list it here."""

from separatix._cohort.cohort import Hazard
from separatix._cohort.hazards.copies import Copies
from separatix._cohort.hazards.counters import Counters
from separatix._cohort.hazards.drift import Drift
from separatix._cohort.hazards.near_copies import NearCopies, SyntheticRows
from separatix._cohort.hazards.strays import StrayClasses

# In the order in which they act.
HAZARDS: tuple[type[Hazard], ...] = (Copies, SyntheticRows, NearCopies, Counters, StrayClasses, Drift)

__all__ = ["HAZARDS", "Copies", "Counters", "Drift", "NearCopies", "StrayClasses", "SyntheticRows"]
