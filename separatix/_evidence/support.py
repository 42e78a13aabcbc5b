"""How much independent evidence a cohort holds, and whether more rows would change it."""

from dataclasses import dataclass, replace

import numpy as np

from separatix._arrays import distinct
from separatix._cohort.cohort import Cohort
from separatix._cohort.hazards import StrayClasses
from separatix._evidence.intervals import Interval
from separatix._evidence.ladder import Ladder
from separatix._evidence.study import Study
from separatix._targets import MIN_CLASS_ROWS
from separatix.metrics._registry import Metric

MIN_ROWS = 15
TESTED_IN_TRAINING = "most test rows of the given splits are also among their training rows"

_GROWTH_SHARE = 0.2  # of the cohort, on which the probes run again
_RESAMPLES = 200


@dataclass(frozen=True)
class Support:
    """``rows`` is the number of equally weighted rows in equal classes that would say as much."""

    rows: float
    n_classes: int
    shortfall: str | None  # why no held-out comparison is possible

    @property
    def grain(self) -> float:
        """About how much one row can move a score."""
        return 1 / max(self.rows, 1)

    def chance_error(self, metric: Metric) -> float:
        """Return how far guessing strays from the baseline, where that is known.

        A few rows all guessed right have no spread for a bootstrap to find.
        """
        if metric.guess_variance is None or self.n_classes < 2:
            return 0.0
        return float(np.sqrt(metric.guess_variance(self.n_classes) / self.rows))


def measure_support(cohort: Cohort) -> Support:
    """Count the evidence in the rows that some split tests."""
    tested = distinct(np.concatenate([np.arange(0), *(test for _, test in cohort.splits)]))
    if not len(tested):
        return Support(0, 1, "the rows cannot be split into training and test folds, as they form one group")
    codes = cohort.target.class_codes()[tested]
    weights = cohort.weights[tested] / cohort.weights.max()
    units = cohort.units[tested]
    pairs, first, pair = np.unique(units * (codes.max() + 1) + codes, return_index=True, return_inverse=True)
    # A unit whose rows share a class is one guess.
    if cohort.target.n_classes > 1 and len(pairs) == len(distinct(units)):
        weights = np.bincount(pair, weights)
        codes = codes[first]
    present = np.bincount(codes) > 0
    sizes = np.bincount(codes, weights)[present] ** 2 / np.bincount(codes, weights**2)[present]
    rows = float(len(sizes) ** 2 / (1 / sizes).sum())
    if follow_up := cohort.target.follow_up():  # an event among many others tells about as much as two rows
        rows *= min(1, 2 * follow_up[0].mean())
    return Support(max(rows, 1), len(sizes), _shortfall(cohort, tested))


def _tests_on_training_rows(cohort: Cohort) -> bool:
    shared = sum(np.isin(test, train).sum() for train, test in cohort.splits)
    return bool(2 * shared > sum(len(test) for _, test in cohort.splits))


def _shortfall(cohort: Cohort, tested: np.ndarray) -> str | None:
    if cohort.plan == "resubstitution":
        return "the rows are too few to split into training and test folds"
    if cohort.plan == "given" and _tests_on_training_rows(cohort):
        return TESTED_IN_TRAINING
    n_distinct = len(np.unique(cohort.units)) if cohort.unit == "copies" else len(cohort.rows)
    n_distinct = min(n_distinct, len(tested))
    if n_distinct < MIN_ROWS:
        return f"there are only {n_distinct} distinct rows to test on, and it takes {MIN_ROWS}"
    strays = cohort.found(StrayClasses)
    if strays and strays.n_rows > len(cohort.rows):
        return f"most rows are in classes with fewer than {MIN_CLASS_ROWS} rows"
    return cohort.target.shortfall(tested, cohort.units, len(cohort.splits))


@dataclass(frozen=True)
class Growth:
    """The rival's lead over the recommended probe, on fewer rows and on the cohort."""

    probe: str
    rival: str
    fewer_rows: int
    with_fewer: Interval
    with_all: Interval

    @property
    def is_growing(self) -> bool:
        """A rival that is only catching up is no sign that it will pass."""
        rise = self.with_all.point - self.with_fewer.point
        return self.with_all.stands_out() and rise > np.hypot(self.with_fewer.error, self.with_all.error)


def measure_growth(ladder: Ladder, probe: str, rival: str, metric: Metric, lead: Interval) -> Growth | None:
    """Run the two probes again on a fifth of the cohort. None if that cannot be done."""
    smaller = replace(ladder, cohort=ladder.cohort.shrunk(_GROWTH_SHARE, ladder.seed))
    if not smaller.cohort.splits:
        return None
    study = Study.of(smaller.cohort, n_resamples=_RESAMPLES, seed=ladder.seed)
    study = study.with_probes(smaller.run(smaller.learners(probe, rival)))
    if study.errors or len((scores := study.scores(metric)).points) < 2:
        return None
    return Growth(probe, rival, len(smaller.cohort.rows), scores.difference(rival, probe), lead)
