"""The settings in which a score can hold, and the folds that test each."""

from dataclasses import dataclass, replace

import numpy as np

from separatix._cohort.cohort import Cohort, Policy, renumbered
from separatix._cohort.folds import forward_splits, shuffled_splits

ROWS = "rows"
SUBJECTS = "subjects"
LATER = "later"
_MAX_REPEATS = 4
# More folds test the same rows, and only train on more of them. From so many rows, public tables score
# about 0.003 lower on three folds than on five, and 0.005 lower on two.
_ROWS_FOR_FOLDS = {2: 9_000, 3: 3_200}
_ROWS_FOR_FOUR_FOLDS = 3_200  # however little they teach: a fold then trains on 75% of them, not 80%
_FEWEST_PERIODS = 3  # to see a score swing
_ROWS_PER_UNIT = 4  # further rows of one subject teach little about new subjects
_FREE_COLUMNS = 50  # past this, a penalised model needs rows as the root of its columns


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
    indicators: tuple[int, ...] = ()  # the positions in X of the ``column``, if it came one-hot encoded

    @property
    def sources(self) -> tuple[int, ...]:
        """The columns of X that hold nothing but the units or the places."""
        return self.indicators if self.source is None else (self.source,)

    @property
    def is_strict(self) -> bool:
        """Whether it holds out more than the caller's own groups."""
        return self.units is not None or self.places is not None


def planned(cohort: Cohort, setting: Setting, policy: Policy) -> Cohort:
    """Return the cohort with the units and folds of this setting. The caller's own splits stay."""
    if setting.units is not None:
        hidden = cohort.hidden
        if setting.sources and "subjects" not in policy.keep:
            hidden = tuple(sorted({*hidden, *setting.sources}))
        cohort = cohort.rearranged(units=setting.units, unit="group", hidden=hidden)
    if setting.places is not None:
        return _in_time(cohort, setting.places, setting.block or 1, policy)
    return cohort if cohort.has_own_splits else _shuffled(cohort, policy)


def _in_time(cohort: Cohort, places: np.ndarray, block: int, policy: Policy) -> Cohort:
    if not cohort.has_own_splits:
        n_periods = min(policy.n_folds, max(_count_folds(cohort, policy), _FEWEST_PERIODS))
        splits = forward_splits(places, cohort.units, n_periods, block // 2)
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
    n_folds = min(_count_folds(cohort, policy), n_units)
    splits = shuffled_splits(cohort.target, cohort.units, n_folds, repeats, policy.seed)
    plan = "grouped" if cohort.unit == "group" else "shuffled"
    return cohort.rearranged(splits=splits, plan=plan, repeats=repeats)


def _count_folds(cohort: Cohort, policy: Policy) -> int:
    if not policy.spares_folds:
        return policy.n_folds
    rows = _rows_to_learn_from(cohort)
    sufficient = [count for count, least in _ROWS_FOR_FOLDS.items() if rows >= least]
    if len(cohort.rows) >= _ROWS_FOR_FOUR_FOLDS:
        sufficient.append(4)
    return min([policy.n_folds, *sufficient])


def _rows_to_learn_from(cohort: Cohort) -> float:
    """Return how many independent rows of a narrow table, in two equal classes, would teach as much."""
    sizes = cohort.target.counts()
    sizes = sizes[sizes > 0]
    rows = min(len(cohort.rows), _ROWS_PER_UNIT * (cohort.units.max() + 1))
    if len(sizes) > 1:
        rows = min(rows, np.sqrt(2 * len(sizes)) / np.mean(1 / sizes))
    return rows * np.sqrt(_FREE_COLUMNS / max(cohort.matrix.shape[1], _FREE_COLUMNS))


def once(policy: Policy) -> Policy:
    """Return the policy with all its folds, and no repeats."""
    return replace(policy, repeat_rows=0, spares_folds=False)
