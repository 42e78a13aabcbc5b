"""Classes or labels of very different frequency."""

import numpy as np

from separatix._cohort.cohort import Cohort
from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.data.sample import DataView
from separatix.display.text import listed

_MIN_RATIO = 4
_MIN_LABEL_SHARE = 0.05


@check(
    "imbalance",
    "The classes are imbalanced",
    "tip",
    "Judge by balanced accuracy, macro F1 or average precision, not accuracy, and tune the threshold.",
)
def imbalance(view: DataView) -> Observation | None:
    cohort = view.cohort
    target = cohort.target
    totals = target.counts(cohort.weights)
    if not len(totals):
        raise CheckNotApplicable("The target is a quantity.")
    if target.class_names is None:
        return _of_labels(cohort)
    present = np.flatnonzero(totals)
    low = present[totals[present].argmin()]
    high = totals.argmax()
    if totals[high] < _MIN_RATIO * totals[low]:
        return None
    shares = totals / totals.sum()
    return Observation(
        f"Class {str(target.names[high])!r} has {shares[high]:.1%} of the data and class "
        f"{str(target.names[low])!r} has {100 * shares[low]:.3g}%.",
        {"largest_share": shares[high], "smallest_share": shares[low], "ratio": shares[high] / shares[low]},
    )


def _of_labels(cohort: Cohort) -> Observation | None:
    shares = cohort.target.counts(cohort.weights) / cohort.weights.sum()
    shares = np.minimum(shares, 1 - shares)
    names = cohort.target.names[shares < _MIN_LABEL_SHARE]
    if not len(names):
        return None
    return Observation(
        f"Labels that are the same in over {1 - _MIN_LABEL_SHARE:.0%} of the data: {listed(names.tolist())}.",
        {"n_labels": len(names), "smallest_share": shares.min()},
    )
