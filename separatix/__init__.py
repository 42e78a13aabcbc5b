"""Is there signal in this data, and what is the simplest kind of model that captures it?"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from separatix._version import __version__

# Each name loads on first use, so that the command line is running, and answers Ctrl-C, before SciPy loads.
_HOMES = {
    "DiagnosticReport": "_report.diagnostic",
    "Evaluation": "_report.evaluation",
    "SeparabilityDiagnostic": "_estimator",
    "compare": "_report.comparison",
    "diagnose": "_estimator",
    "evaluate": "_evaluate",
    "make_probe_estimator": "_probes.recipes",
    "stability": "_report.stability",
}
_FOLDERS = ("checks", "curves", "data", "drivers", "geometry", "insights", "metrics")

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

if TYPE_CHECKING:
    from separatix._estimator import SeparabilityDiagnostic, diagnose
    from separatix._evaluate import evaluate
    from separatix._probes.recipes import make_probe_estimator
    from separatix._report.comparison import compare
    from separatix._report.diagnostic import DiagnosticReport
    from separatix._report.evaluation import Evaluation
    from separatix._report.stability import stability
else:

    def __getattr__(name: str) -> object:
        if name in _FOLDERS:
            return _import_module(f"separatix.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'separatix' has no attribute {name!r}")
        return getattr(_import_module(f"separatix.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES, *_FOLDERS})
