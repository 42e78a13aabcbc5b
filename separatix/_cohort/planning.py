"""The settings in which a score can hold, and the folds that test each."""

from dataclasses import dataclass, replace

import numpy as np

from separatix._cohort.cohort import Cohort, Policy, renumbered
from separatix._cohort.folds import forward_splits, shuffled_splits

ROWS = "rows"
SUBJECTS = "subjects"
LATER = "later"
_MAX_REPEATS = 4


@dataclass(frozen=True, eq=False)
class Setting:
    """Which rows a score is a promise about: more like these, those of new subjects, or later ones.

    Subjects have ``units``. Later rows have ``places`` in time, equal for rows of the same moment, and
    a memory that spans ``block`` rows. ``source`` is the position in X of the ``column`` that says so.
    """

    name: str
    column: str | None = None
    source: int | None = None
    units: np.ndarray | None = None
    places: np.ndarray | None = None
    block: int | None = None
    outlasts_blocks: bool = False  # the rows are too few for blocks as long as their memory
    basis: str = ""  # what marks the subjects, where no column does
    # Unnamed stretches may as well be districts, so they decide only if most of the gain rests on them.
    is_tentative: bool = False

    @property
    def is_strict(self) -> bool:
        """Whether it holds out more than the caller's own groups."""
        return self.units is not None or self.places is not None


def planned(cohort: Cohort, setting: Setting, policy: Policy) -> Cohort:
    """Return the cohort with the units and folds of this setting. The caller's own splits stay."""
    if setting.units is not None:
        is_hidden = setting.source is not None and "subjects" not in policy.keep
        hidden = tuple(sorted({*cohort.hidden, setting.source})) if is_hidden else cohort.hidden  # type: ignore[type-var]
        cohort = cohort.rearranged(units=setting.units, unit="group", hidden=hidden)
    if setting.places is not None:
        return _in_time(cohort, setting.places, setting.block or 1, policy)
    return cohort if cohort.has_own_splits else _shuffled(cohort, policy)


def _in_time(cohort: Cohort, places: np.ndarray, block: int, policy: Policy) -> Cohort:
    if not cohort.has_own_splits:
        splits = forward_splits(places, cohort.units, policy.n_folds, block // 2)
        cohort = cohort.rearranged(splits=splits, plan="forward")
    if cohort.is_grouped:
        return cohort
    n_blocks = max(1, len(places) // block)
    return cohort.rearranged(units=renumbered(places * n_blocks // len(places)), unit="block")


def _shuffled(cohort: Cohort, policy: Policy) -> Cohort:
    n_units = int(cohort.units.max()) + 1
    if n_units < 2:
        return cohort
    repeats = int(np.clip(policy.repeat_rows // len(cohort.rows), 1, _MAX_REPEATS))
    if n_units <= policy.n_folds:
        repeats = 1
    splits = shuffled_splits(cohort.target, cohort.units, min(policy.n_folds, n_units), repeats, policy.seed)
    plan = "grouped" if cohort.unit == "group" else "shuffled"
    return cohort.rearranged(splits=splits, plan=plan, repeats=repeats)


def once(policy: Policy) -> Policy:
    """Return the policy without repeated folds."""
    return replace(policy, repeat_rows=0)
