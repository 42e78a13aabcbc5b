"""Classes or labels with too few rows to score."""

import numpy as np

from separatix._cohort.hazards import StrayClasses
from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.data.sample import DataView
from separatix.display.text import listed

_MIN_ROWS = 20  # below this, one row moves a class's recall by over five points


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
