"""A target that follows who a row is about, while the same subjects are trained on and tested."""

import numpy as np
from scipy.special import fdtrc

from separatix._arrays import ratio
from separatix._messages import either, setting
from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.data.sample import DataView
from separatix.checks.data.shared_rows import share_seen

_MIN_EXPLAINED = 0.1
_MAX_P_VALUE = 1e-4
_MIN_SEEN = 0.2
_MAX_OUTPUTS = _MAX_COLUMNS = 8


@check(
    "subjects",
    "The signal may rest on knowing the subject",
    "issue",
    lambda: (
        "If the model must work on new subjects, pass that column as "
        + either("groups= and drop it from X.", "--groups.")
    ),
)
def subjects(view: DataView) -> Observation | None:
    cohort = view.cohort
    if cohort.inputs.groups is not None:
        raise CheckNotApplicable(f"{setting('groups')} was given.")
    if not view.subjects:
        raise CheckNotApplicable("No column looks like subjects.")
    outputs = (
        cohort.target.tamed().main_outputs(_MAX_OUTPUTS).T
    )  # one wild row must not pass for a subject's effect
    explained = {
        name: _explained(codes, outputs) for name, codes in list(view.subjects.items())[:_MAX_COLUMNS]
    }
    strong = sorted(
        (name for name in explained if explained[name] >= _MIN_EXPLAINED), key=lambda n: -explained[n]
    )
    seen = {name: share_seen(view.subjects[name], cohort.splits) for name in strong}
    names = [name for name in strong if seen[name] >= _MIN_SEEN]
    if not names:
        return None
    name = names[0]
    count = np.count_nonzero(np.bincount(view.subjects[name]))
    return Observation(
        f"Column {name!r} looks like {count:,} subjects and explains {explained[name]:.0%} of the target. "
        f"{seen[name]:.0%} of test rows have their subject in training. The scores hold for known subjects; "
        f"for new ones, pass {name!r} as {setting('groups')}.",
        {"explained": {each: explained[each] for each in names}, "n_subjects": count, "seen": seen[name]},
        names,
    )


def _explained(codes: np.ndarray, outputs: np.ndarray) -> float:
    """Return the largest share of an output's variance that lies between subjects, beyond chance."""
    sizes = np.bincount(codes)
    n_rows, n_subjects = len(codes), np.count_nonzero(sizes)
    if not 1 < n_subjects < n_rows:
        return 0.0
    centred = outputs - outputs.mean(1, keepdims=True)
    between = np.array([ratio(np.bincount(codes, y) ** 2, sizes).sum() for y in centred])
    total = np.vecdot(centred, centred)
    within = np.maximum(total - between, 1e-12 * total) / (n_rows - n_subjects)
    p_values = fdtrc(n_subjects - 1, n_rows - n_subjects, ratio(between / (n_subjects - 1), within))
    return float(np.where(p_values < _MAX_P_VALUE, 1 - ratio(within, total / (n_rows - 1), 1.0), 0).max())
