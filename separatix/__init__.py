"""Is there signal in this data, and what is the simplest kind of model that captures it?"""

from separatix._version import __version__

# Each name loads on first use, so that the command line is running, and answers Ctrl-C, before SciPy loads.
lazy import separatix.checks as checks  # noqa: F401
lazy import separatix.curves as curves  # noqa: F401
lazy import separatix.data as data  # noqa: F401
lazy import separatix.drivers as drivers  # noqa: F401
lazy import separatix.geometry as geometry  # noqa: F401
lazy import separatix.insights as insights  # noqa: F401
lazy import separatix.metrics as metrics  # noqa: F401
lazy from separatix._estimator import SeparabilityDiagnostic, diagnose
lazy from separatix._evaluate import evaluate
lazy from separatix._probes.recipes import make_probe_estimator
lazy from separatix._report.comparison import compare
lazy from separatix._report.diagnostic import DiagnosticReport
lazy from separatix._report.evaluation import Evaluation
lazy from separatix._report.stability import stability

__all__ = [
    "DiagnosticReport",
    "Evaluation",
    "SeparabilityDiagnostic",
    "__version__",
    "compare",
    "diagnose",
    "evaluate",
    "make_probe_estimator",
    "stability",
]
