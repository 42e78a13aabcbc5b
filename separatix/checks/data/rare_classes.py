"""Classes or labels with too few rows to score."""

import numpy as np

from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.data.sample import Sample
from separatix.display.text import listed

_MIN_ROWS = 20  # below this, one row moves a class's recall by over five points


@check(
    "rare_classes",
    "Some classes have very few rows",
    "tip",
    "Collect more rows of them, merge them with similar classes, or leave them out.",
)
def rare_classes(sample: Sample) -> Observation | None:
    target, hazards = sample.cohort.target, sample.cohort.hazards
    if target.kind == "regression":
        raise CheckNotApplicable("The target is a quantity.")
    single = target.kind == "singlelabel"
    counts = np.bincount(target.values, minlength=len(target.names)) if single else target.values.sum(0)
    rare = [at for at in np.argsort(counts, kind="stable") if counts[at] < _MIN_ROWS]
    rows = {str(target.names[at]): counts[at] for at in rare}
    parts = []
    if rows:
        what = "Classes" if single else "Labels"
        parts.append(f"{what} with fewer than {_MIN_ROWS} rows have noisy scores: {listed(list(rows))}.")
    if hazards.stray_classes:
        parts.append(f"Too small to test, and set aside: {listed(hazards.stray_classes)}.")
    numbers = {"rows": rows, "set_aside": list(map(str, hazards.stray_classes))}
    return Observation(" ".join(parts), numbers) if parts else None
