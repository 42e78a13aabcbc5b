"""Checks of the data, the folds and the models, each with a stable code and a remedy.

``evaluation.checks`` has ``summarize(ignore=...)``, ``available()`` and ``add(check)``. A finding is a dict
of ``code``, ``severity``, ``title``, ``message``, ``remedy``, ``numbers``, ``columns``, ``model`` (None for
a check of the data) and ``questions_verdict``. A check that does not apply says why, and one that crashes
does not stop the others. Where an evaluation has no ladder, the linear and trees probes run on its folds.
"""

from separatix._display.summaries import ChecksSummaryDisplay
from separatix.checks._base import Check, CheckNotApplicable, Observation, check
from separatix.checks._model import CheckedModel

__all__ = [
    "Check",
    "CheckNotApplicable",
    "CheckedModel",
    "ChecksSummaryDisplay",
    "Observation",
    "check",
]
