"""Before signal is ruled out: a rank test of every raw column, those that were left out too."""

from dataclasses import dataclass

import numpy as np

from separatix._arrays import batches, count_columns, dense, select_columns
from separatix._cohort.cohort import Cohort
from separatix._cohort.ranks import rank_test
from separatix._cohort.standards import LEVEL, MAX_CELLS, MAX_OUTPUTS, MIN_CASES, SAMPLE


@dataclass(frozen=True)
class Overlooked:
    """A column that goes with the target, the ``share`` that it explains, and what hid it from the probes."""

    name: str
    share: float
    cause: str | None

    def describe(self) -> str:
        found = (
            f"Column {self.name!r} goes with the target's ranks beyond chance ({self.share:.1%} explained)"
        )
        return f"{found}, but {self.cause}." if self.cause else f"{found}, though no probe gains from it."


def find_overlooked(cohort: Cohort) -> Overlooked | None:
    """Test one row of each set of copies or subject, since the others add no evidence."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(cohort.rows))
    if cohort.unit in ("copies", "group"):
        rows = rows[np.unique(cohort.units[rows], return_index=True)[1]]
    columns = _testable(cohort)
    rows = np.sort(rng.permutation(rows)[: max(SAMPLE, MAX_CELLS // max(len(columns), 1))])
    outputs = cohort.target.main_outputs(MAX_OUTPUTS)[rows]
    matrix = cohort.matrix[rows]
    found = []
    for part in batches(len(columns), len(rows)):
        values = dense(select_columns(matrix, columns[part]))
        p_values, shares = rank_test(values, outputs)
        n_unusual = (values != np.median(values, axis=0)).sum(0)
        is_rare = n_unusual * (outputs != np.median(outputs, axis=0)).mean(0).min() < MIN_CASES
        passed = np.flatnonzero((p_values * len(columns) / values.shape[1] < LEVEL) & ~is_rare)
        found += [(float(shares[at]), int(columns[part][at])) for at in passed]
    if not found:
        return None
    share, column = max(found)
    return Overlooked(cohort.columns.name(column), share, _cause(cohort, column))


def _testable(cohort: Cohort) -> np.ndarray:
    if isinstance(cohort.matrix, np.ndarray):
        columns = np.arange(cohort.matrix.shape[1])
    else:
        columns, counts = count_columns(cohort.matrix.indices, cohort.matrix.shape[1])
        columns = columns[counts >= MIN_CASES]
    source = cohort.inputs.group_source
    return columns if source is None else np.setdiff1d(columns, cohort.columns.made_from([source]))


def _cause(cohort: Cohort, column: int) -> str | None:
    if column in cohort.left_out:
        return "it was left out as a row number or an ID"
    if column in cohort.scaling.sentinels:
        return "some of its values were read as missing"
    return "that does not carry over to later rows" if cohort.plan == "forward" else None
