"""Two columns whose difference or ratio was cut into the classes, as a delay is into late and on time."""

import numpy as np

from separatix._arrays import count_steps
from separatix._cohort.standards import EXCESS, MIN_CASES, NEARLY_ALL
from separatix._cohort.survey import MAX_SURVEYED
from separatix.checks._base import Observation
from separatix.checks._leak_suspects import are_bands, least_evidence, logarithms
from separatix.checks._view import DataView


def in_comparison(view: DataView) -> Observation | None:
    classes = view.cohort.target.values
    is_measure = (count_steps(view.screen, axis=1) > 1) & ~np.isin(view.columns, list(view.categories))
    measures = np.flatnonzero(is_measure)[:MAX_SURVEYED]
    for word, form in (("difference", np.asarray), ("ratio", logarithms)):
        for pair in measures[_parting_pairs(form(view.screen[measures]), classes[view.screen_rows])]:
            first, second = form(view.values(view.columns[pair], view.rows))
            if _was_cut(first, second, classes[view.rows], least_evidence(view)):
                names = [view.name(column) for column in view.columns[pair]]
                return Observation(
                    f"The {word} of columns {names[0]!r} and {names[1]!r} settles the class of every row.",
                    {"explained": dict.fromkeys(names, 1.0), "n_rows": len(view.rows)},
                    names,
                )
    return None


def _parting_pairs(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return some pairs of columns whose difference parts the two commonest classes, (pairs, 2)."""
    pairs = np.transpose(np.triu_indices(len(values), 1))
    commonest = np.argsort(-np.bincount(classes, minlength=2), kind="stable")[:2]
    sides = [values[:, classes == code] for code in commonest]
    for n_rows in (MIN_CASES, len(classes)):  # a few rows rule out nearly every pair
        one, other = (side[pairs[:, 0], :n_rows] - side[pairs[:, 1], :n_rows] for side in sides)
        pairs = pairs[_is_below(one, other) | _is_below(other, one)]
    return pairs[:MAX_SURVEYED]


def _is_below(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    highest = np.fmax.reduce(low, axis=1, initial=-np.inf)
    lowest = np.fmin.reduce(high, axis=1, initial=np.inf)
    return (highest < lowest) & np.isfinite(highest) & np.isfinite(lowest)


def _was_cut(first: np.ndarray, second: np.ndarray, classes: np.ndarray, evidence: float) -> bool:
    """Beyond a cut, rows are densest at the edge. Clusters that happen to touch thin out towards it."""
    known = ~np.isnan(first - second)
    differences = (first - second)[known]
    classes = classes[known]
    if 2 * known.sum() < len(known) or not are_bands(classes.astype(float), differences, evidence):
        return False
    ends = [differences[classes == classes[at]] for at in (differences.argmin(), differences.argmax())]
    depths = min(ends[0].max() - ends[0], ends[1] - ends[1].min(), key=len)
    near, middle = np.quantile(depths, [1 - NEARLY_ALL, 1 / 2])
    return bool(len(depths) >= evidence and EXCESS * near <= middle)
