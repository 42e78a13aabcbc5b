"""Classes too small to be in every fold, or confined to one group."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from separatix._cohort.cohort import Cohort, Doubt, Hazard, Policy, renumbered
from separatix._cohort.standards import NEARLY_ALL
from separatix._display.text import counted, listed
from separatix._messages import either
from separatix._targets.classes import MIN_CLASS_ROWS, units_per_class


@dataclass(frozen=True)
class StrayClasses(Hazard):
    """They are set aside for the comparison."""

    classes: tuple = ()
    n_rows: int = 0

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        target = cohort.target
        if "strays" in policy.keep:
            return cohort
        sizes = np.bincount(target.class_codes(), minlength=target.n_classes)
        usable = (sizes >= min(policy.n_folds, MIN_CLASS_ROWS)) & (units_per_class(target, cohort.units) >= 2)
        if usable.all() or usable.sum() < 2:
            return cohort
        found = cls(tuple(target.names[~usable].tolist()), int(sizes[~usable].sum()))
        cohort = cohort.take(np.flatnonzero(usable[target.values]))
        target = replace(target, values=renumbered(cohort.target.values), names=target.names[usable])
        return cohort.noting(found, target=target)

    def describe(self, cohort: Cohort) -> str:
        return (
            f"Set aside {counted(self.n_rows, 'row')} in classes too rare to compare on: "
            f"{listed(self.classes)}.{either(' A model fitted on all rows still knows them.')}"
        )

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {"sampling": {"stray_classes": self.classes, "n_stray_rows": self.n_rows}}

    def doubts(self, cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
        if len(cohort.rows) < NEARLY_ALL * (len(cohort.rows) + self.n_rows):
            yield "medium", "Many rows are in classes too rare to compare on."
