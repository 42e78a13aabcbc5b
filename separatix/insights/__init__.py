"""What to try next: more rows, a few nonlinear terms, or a second look at some labels."""

from separatix.insights._learning import LearningCurve
from separatix.insights._nonlinear import NonlinearTerms
from separatix.insights._suspects import SuspectRows
from separatix.insights._terms import TermFeatures

__all__ = ["LearningCurve", "NonlinearTerms", "SuspectRows", "TermFeatures"]
