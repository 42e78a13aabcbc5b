"""How much independent evidence a cohort holds."""

from dataclasses import dataclass

import numpy as np

from separatix.data.cohort import MIN_CLASS_ROWS, Cohort

MIN_ROWS = 15
IN_SAMPLE = "most test rows of the given splits are also among their training rows"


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

    def chance_error(self, metric: str) -> float:
        """Return how far guessing strays from the baseline, where that is known.

        A few rows all guessed right have no spread for a bootstrap to find.
        """
        variance = {"balanced_accuracy": (self.n_classes - 1) / self.n_classes**2, "roc_auc": 1 / 3}
        return float(np.sqrt(variance.get(metric, 0) / self.rows)) if self.n_classes > 1 else 0.0


def measure_support(cohort: Cohort) -> Support:
    """Count the evidence in the rows that some split tests."""
    tested = np.unique(np.concatenate([np.arange(0), *(test for _, test in cohort.splits)]))
    if not len(tested):
        return Support(0, 1, "the rows cannot be split into training and test folds, as they form one group")
    single = cohort.target.kind == "singlelabel"
    codes = cohort.target.values[tested] if single else np.zeros(len(tested), dtype=np.intp)
    weights, units = cohort.weights[tested] / cohort.weights.max(), cohort.units[tested]
    pairs, first, pair = np.unique(units * (codes.max() + 1) + codes, return_index=True, return_inverse=True)
    if single and len(pairs) == len(np.unique(units)):  # a unit whose rows share a class is one guess
        weights, codes = np.bincount(pair, weights), codes[first]
    present = np.bincount(codes) > 0
    sizes = np.bincount(codes, weights)[present] ** 2 / np.bincount(codes, weights**2)[present]
    return Support(float(len(sizes) ** 2 / (1 / sizes).sum()), len(sizes), _shortfall(cohort, tested))


def _tests_on_training_rows(cohort: Cohort) -> bool:
    shared = sum(np.isin(test, train).sum() for train, test in cohort.splits)
    return 2 * shared > sum(len(test) for _, test in cohort.splits)


def _shortfall(cohort: Cohort, tested: np.ndarray) -> str | None:
    if cohort.plan == "resubstitution":
        return "the rows are too few to split into training and test folds"
    if cohort.plan == "given" and _tests_on_training_rows(cohort):
        return IN_SAMPLE
    n_distinct = (
        len(np.unique(cohort.units))
        if cohort.hazards.n_copies and not cohort.hazards.drift_block
        else len(cohort.rows)
    )
    if min(n_distinct, len(tested)) < MIN_ROWS:
        return (
            f"there are only {min(n_distinct, len(tested))} distinct rows to test on, and it takes {MIN_ROWS}"
        )
    if cohort.hazards.n_stray_rows > len(cohort.rows):
        return f"most rows are in classes with fewer than {MIN_CLASS_ROWS} rows"
    values = cohort.target.values
    if cohort.target.kind == "regression":
        return None if np.ptp(values[tested], axis=0).all() else "the target is constant in the test rows"
    if cohort.target.kind == "multilabel":
        rarer = np.minimum(values[tested].sum(0), (~values[tested]).sum(0))
        return None if rarer.max() >= MIN_CLASS_ROWS else f"no label has {MIN_CLASS_ROWS} rows on each side"
    if (cohort.units_per_class() >= 2).sum() < 2:
        return "fewer than two classes occur in more than one group"
    enough = (
        np.bincount(values)[np.unique(values[tested])] >= min(MIN_CLASS_ROWS, max(2, len(cohort.splits)))
    ).sum()
    return None if enough >= 2 else f"fewer than two classes have {MIN_CLASS_ROWS} rows"
