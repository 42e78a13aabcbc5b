"""Data that fools cross-validation. To add a hazard, write its `Hazard` class and list it here."""

from separatix._cohort.cohort import Hazard
from separatix._cohort.hazards.copies import Copies
from separatix._cohort.hazards.counters import Counters
from separatix._cohort.hazards.dependence import Dependence
from separatix._cohort.hazards.near_copies import NearCopies
from separatix._cohort.hazards.selection import Selection
from separatix._cohort.hazards.strays import StrayClasses
from separatix._cohort.hazards.synthetic import SyntheticRows

# In the order in which they act. The last plans the folds.
HAZARDS: tuple[type[Hazard], ...] = (
    Copies,
    SyntheticRows,
    NearCopies,
    Counters,
    StrayClasses,
    Selection,
    Dependence,
)

__all__ = ["HAZARDS", "Copies", "Counters", "Dependence", "NearCopies", "Selection", "StrayClasses"]
