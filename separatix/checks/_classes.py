"""Classes or labels that are uneven, or too rare to score."""

import numpy as np

from separatix._cohort.cohort import Cohort
from separatix._cohort.hazards import StrayClasses
from separatix._display.text import listed
from separatix.checks._base import CheckNotApplicable, Observation, check
from separatix.checks._view import DataView

_MIN_RATIO = 4  # of the largest class to the smallest: of two, always guessing the first is 80% accurate
_MIN_LABEL_SHARE = 0.05  # a label that is rarer, or commoner, is 95% accurate without a model

_MIN_ROWS = 20  # below this, one row moves a class's recall by over five points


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
        return _of_labels(cohort, totals)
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


def _of_labels(cohort: Cohort, totals: np.ndarray) -> Observation | None:
    shares = totals / cohort.weights.sum()
    shares = np.minimum(shares, 1 - shares)
    names = cohort.target.names[shares < _MIN_LABEL_SHARE]
    if not len(names):
        return None
    return Observation(
        f"Labels that are the same in over {1 - _MIN_LABEL_SHARE:.0%} of the data: {listed(names.tolist())}.",
        {"n_labels": len(names), "smallest_share": shares.min()},
    )


@check(
    "rare_classes",
    "Some classes have very few rows",
    "tip",
    "Collect more rows of them, merge them with similar classes, or leave them out.",
)
def rare_classes(view: DataView) -> Observation | None:
    target = view.cohort.target
    counts = target.counts()
    if not len(counts):
        raise CheckNotApplicable("The target is a quantity.")
    strays = view.cohort.found(StrayClasses) or StrayClasses()
    rare = [at for at in np.argsort(counts, kind="stable") if counts[at] < _MIN_ROWS]
    rows = {str(target.names[at]): counts[at] for at in rare}
    parts = []
    if rows:
        what = target.words.many.capitalize()
        parts.append(f"{what} with fewer than {_MIN_ROWS} rows have noisy scores: {listed(list(rows))}.")
    if strays.classes:
        parts.append(f"Too small to test, and set aside: {listed(strays.classes)}.")
    numbers = {"rows": rows, "set_aside": list(map(str, strays.classes))}
    return Observation(" ".join(parts), numbers) if parts else None
