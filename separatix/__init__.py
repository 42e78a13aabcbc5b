"""Is there signal in this data, and what is the simplest kind of model that captures it?"""

from separatix._estimator import SeparabilityDiagnostic, diagnose
from separatix._evaluate import evaluate
from separatix._version import __version__
from separatix.probes.recipes import make_probe_estimator
from separatix.report.comparison import compare
from separatix.report.diagnostic import DiagnosticReport
from separatix.report.evaluation import Evaluation

__all__ = [
    "DiagnosticReport",
    "Evaluation",
    "SeparabilityDiagnostic",
    "__version__",
    "compare",
    "diagnose",
    "evaluate",
    "make_probe_estimator",
]
