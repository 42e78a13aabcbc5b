"""What to try next: more rows, a few nonlinear terms, or a second look at some labels."""

from separatix.insights.learning import LearningCurve
from separatix.insights.nonlinear import NonlinearTerms
from separatix.insights.suspects import SuspectRows
from separatix.insights.transformer import TermFeatures

__all__ = ["LearningCurve", "NonlinearTerms", "SuspectRows", "TermFeatures"]
