"""The checks that need no model, and are cheap enough to run in every fit."""

from separatix._cohort.cohort import Cohort
from separatix.checks.base import Finding, run_check
from separatix.checks.data.collinear_columns import collinear_columns
from separatix.checks.data.constant_columns import constant_columns
from separatix.checks.data.imbalance import imbalance
from separatix.checks.data.leak import leak
from separatix.checks.data.rare_classes import rare_classes
from separatix.checks.data.sample import DataView
from separatix.checks.data.shared_rows import shared_rows
from separatix.checks.data.subjects import subjects
from separatix.checks.data.time_overlap import time_overlap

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
