"""The ladder of probe models, as ordinary estimators over solvers that fit many folds at once."""

from separatix.probes.estimator import Probe
from separatix.probes.recipes import make_probe_estimator

__all__ = ["Probe", "make_probe_estimator"]
