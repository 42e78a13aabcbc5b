"""What to try next: more rows, other columns, nonlinear terms, a second look at labels, or a threshold."""

from separatix.insights._added import AddedValue
from separatix.insights._decision import Decision
from separatix.insights._learning import LearningCurve
from separatix.insights._nonlinear import NonlinearTerms
from separatix.insights._suspects import SuspectRows
from separatix.insights._terms import TermFeatures

__all__ = ["AddedValue", "Decision", "LearningCurve", "NonlinearTerms", "SuspectRows", "TermFeatures"]
