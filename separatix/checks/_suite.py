"""Every check, and the object behind ``evaluation.checks``. To add one, write it and list it here."""

from collections.abc import Iterable

from separatix._cohort.cohort import Cohort
from separatix._display.summaries import ChecksSummaryDisplay
from separatix._evidence.study import Study
from separatix._parallel import one_blas_thread
from separatix.checks._base import SEVERITIES, Check, Finding, run_check
from separatix.checks._classes import imbalance, rare_classes
from separatix.checks._columns import collinear_columns, constant_columns
from separatix.checks._fit import overfitting, poor_calibration, underfitting, unstable_folds
from separatix.checks._inspection import misleading_coefficients, misleading_importances
from separatix.checks._ladder import slower_than_ladder, worse_than_ladder
from separatix.checks._leak import leak
from separatix.checks._model import CheckedModel, ReferenceProbes
from separatix.checks._overlap import shared_rows, subjects, time_overlap
from separatix.checks._search import search_edge
from separatix.checks._view import DataView

DATA_CHECKS = (
    leak,
    subjects,
    shared_rows,
    time_overlap,
    imbalance,
    rare_classes,
    constant_columns,
    collinear_columns,
)


def check_data(cohort: Cohort) -> list[Finding]:
    """Run every data check, and return the issues, the tips and any check that crashed."""
    view = DataView(cohort)
    findings = (run_check(each, view) for each in DATA_CHECKS)
    return [finding for finding in findings if finding.severity not in ("passed", "not_applicable")]


MODEL_CHECKS = (
    overfitting,
    underfitting,
    unstable_folds,
    worse_than_ladder,
    slower_than_ladder,
    misleading_coefficients,
    misleading_importances,
    search_edge,
    poor_calibration,
)


class Checks:
    """Checks of an evaluation's data and of each of its models. Each runs once, when first asked for.

    Parameters
    ----------
    study : Study
        Its candidates are checked, or else its recommended probe.
    """

    def __init__(self, study: Study) -> None:
        reference = ReferenceProbes(study)
        self._study = study
        self._view = DataView(study.cohort)
        self._models = [CheckedModel(name, study, reference) for name in _checked(study)]
        self._added: list[Check] = []
        self._findings: dict[tuple[str, str | None], Finding] = {}

    def available(self) -> list[str]:
        """Return the code of every check, the added ones last."""
        return [each.code for each in (*DATA_CHECKS, *MODEL_CHECKS, *self._added)]

    def add(self, check: Check) -> Checks:
        """Register a check, to be run on each model. It replaces an added check with the same code."""
        if isinstance(check, type) or not isinstance(check, Check):
            raise TypeError(
                "A check is an instance with code, title, severity, remedy and run(model). "
                "To make one from a function, decorate it with separatix.checks.check."
            )
        if check.severity not in SEVERITIES:
            raise ValueError(f'A check\'s severity is "issue" or "tip", not {check.severity!r}.')
        if any(check.code == each.code for each in (*DATA_CHECKS, *MODEL_CHECKS)):
            raise ValueError(f"The code {check.code!r} belongs to a built-in check. Choose another.")
        self._added = [*(each for each in self._added if each.code != check.code), check]
        self._findings = {key: found for key, found in self._findings.items() if key[0] != check.code}
        return self

    def summarize(self, ignore: str | Iterable[str] | None = None) -> ChecksSummaryDisplay:
        """Run the checks, except those whose codes are in ``ignore``."""
        muted = [ignore] if isinstance(ignore, str) else list(() if ignore is None else ignore)
        if unknown := [code for code in muted if code not in self.available()]:
            raise ValueError(f"No check has the code {unknown[0]!r}. Use: {', '.join(self.available())}.")
        tasks: list[tuple] = [(each, self._view, None) for each in DATA_CHECKS]
        tasks += [
            (each, model, model.name) for model in self._models for each in (*MODEL_CHECKS, *self._added)
        ]
        with one_blas_thread():
            findings = [self._run(*task).to_dict() for task in tasks if task[0].code not in muted]
        notes = [f"{name} crashed, so it was not checked: {why}" for name, why in self._study.errors.items()]
        return ChecksSummaryDisplay(findings, muted, notes)

    def _run(self, check: Check, subject: DataView | CheckedModel, model: str | None) -> Finding:
        if (check.code, model) not in self._findings:
            self._findings[check.code, model] = run_check(check, subject, model)
        return self._findings[check.code, model]

    def __repr__(self) -> str:
        return f"Checks({len(self.available())} available): call .summarize(), .available() or .add(check)"


def _checked(study: Study) -> tuple[str, ...]:
    return study.candidates or ((study.main_probe,) if study.main_probe else ())
