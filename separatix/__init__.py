"""Is there signal in this data, and what is the simplest kind of model that captures it?"""

from separatix._estimator import SeparabilityDiagnostic, diagnose
from separatix._evaluate import evaluate
from separatix._probes.recipes import make_probe_estimator
from separatix._report.comparison import compare
from separatix._report.diagnostic import DiagnosticReport
from separatix._report.evaluation import Evaluation
from separatix._version import __version__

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
