"""What the searches for a leak share."""

from dataclasses import dataclass

import numpy as np

from separatix._cohort.standards import LEVEL
from separatix.checks._view import DataView

PROMISING = 0.5  # left unexplained at a first look, which is noisy
STRONG = 0.2  # left unexplained by a column that all but settles the target
SETTLED = 0.001  # left unexplained by a formula, which rounding alone accounts for
SHORTLIST = 8  # columns that are examined on all rows, which bounds the time
MAX_SUSPECTS = 3  # where more columns settle the target, the problem may be easy


@dataclass(frozen=True)
class Leak:
    name: str
    columns: tuple[str, ...]
    explained: float
    how: str
    honest: bool = False  # not reported, but it counts towards an easy problem


def least_evidence(view: DataView) -> float:
    """Return how many tosses of a coin must agree, for chance to be ruled out in every column."""
    return float(np.log2(len(view.columns) / LEVEL))
