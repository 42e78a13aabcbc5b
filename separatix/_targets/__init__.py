"""One class for each kind of target: its encoding, loss, default metrics, strata and decision rule."""

from separatix._targets.base import Head, Target
from separatix._targets.classes import MIN_CLASS_ROWS, Classes
from separatix._targets.grades import Grades
from separatix._targets.labels import Labels
from separatix._targets.quantities import Quantities
from separatix._targets.reading import KINDS, read_target
from separatix._targets.survival import EventTimes

__all__ = [
    "KINDS",
    "MIN_CLASS_ROWS",
    "Classes",
    "Grades",
    "Head",
    "Labels",
    "Quantities",
    "EventTimes",
    "Target",
    "read_target",
]
