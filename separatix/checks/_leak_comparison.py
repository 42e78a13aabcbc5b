"""Classes that were cut from a difference, a ratio or a total, as a delay is into late and on time."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from separatix._arrays import count_steps
from separatix._cohort.standards import EXCESS, MIN_CASES, NEARLY_ALL
from separatix._cohort.survey import MAX_SURVEYED
from separatix._display.text import listed
from separatix.checks._base import Observation
from separatix.checks._leak_suspects import SETTLED, STRONG, are_bands, least_evidence, logarithms
from separatix.checks._view import DataView, unit_rows


def in_comparison(view: DataView, n_columns: int, strong: np.ndarray) -> Observation | None:
    """Where another column is ``strong``, the classes lie far apart, and many contrasts part them."""
    classes = view.cohort.target.values[view.rows]
    is_measure = (count_steps(view.screen, axis=1) > 1) & ~np.isin(view.columns, list(view.categories))
    measures = np.flatnonzero(is_measure)[:MAX_SURVEYED]
    with np.errstate(over="ignore", invalid="ignore"):
        for word, columns, amounts in chain(_contrasts(view, measures), _totals(view, measures)):
            stands_out = len(columns) < n_columns and np.isin(strong, columns).all()
            if stands_out and _was_cut(amounts, classes, least_evidence(view)):
                names = [view.name(column) for column in columns]
                return Observation(
                    f"The {word} of columns {listed(names)} settles the class of every row.",
                    {"explained": dict.fromkeys(names, 1.0), "n_rows": len(view.rows)},
                    names,
                )
    return None


def _contrasts(view: DataView, measures: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield the name, the two columns and the values of each one that may part the classes."""
    classes = view.cohort.target.values[view.screen_rows]
    for word, form in (("difference", np.asarray), ("ratio", logarithms)):
        for pair in view.columns[measures[_parting_pairs(form(view.screen[measures]), classes)]]:
            first, second = form(view.values(pair, view.rows))
            yield word, pair, first - second


def _totals(view: DataView, measures: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Likewise for sums of whole numbers, such as a questionnaire's items. A linear fit ranks those first."""
    columns = view.columns[measures[(view.screen[measures] == view.screen[measures].round()).all(1)]]
    if len(columns) < 2:
        return
    values = view.values(columns, view.rows)
    classes = view.cohort.target.values[view.rows]
    one, other = (classes == code for code in _commonest(classes))
    scaled = unit_rows(values[:, one | other])
    slopes = np.linalg.solve(scaled @ scaled.T + SETTLED * np.eye(len(scaled)), scaled @ one[one | other])
    ranked = np.argsort(-np.abs(slopes))
    totals = values[ranked].cumsum(0)
    for last in 1 + np.flatnonzero(_are_apart(totals[1:, one], totals[1:, other]))[:1]:
        yield "sum", np.sort(columns[ranked[: last + 1]]), totals[last]


def _commonest(classes: np.ndarray) -> np.ndarray:
    return np.argsort(-np.bincount(classes, minlength=2), kind="stable")[:2]


def _parting_pairs(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return some pairs of columns whose difference parts the two commonest classes, (pairs, 2)."""
    pairs = np.transpose(np.triu_indices(len(values), 1))
    sides = [values[:, classes == code] for code in _commonest(classes)]
    for n_rows in (MIN_CASES, len(classes)):  # a few rows rule out nearly every pair
        one, other = (side[pairs[:, 0], :n_rows] - side[pairs[:, 1], :n_rows] for side in sides)
        pairs = pairs[_are_apart(one, other)]
    return pairs[:MAX_SURVEYED]


def _are_apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return _is_below(one, other) | _is_below(other, one)


def _is_below(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    highest = np.fmax.reduce(low, axis=1, initial=-np.inf)
    lowest = np.fmin.reduce(high, axis=1, initial=np.inf)
    return (highest < lowest) & np.isfinite(highest) & np.isfinite(lowest)


def _was_cut(amounts: np.ndarray, classes: np.ndarray, evidence: float) -> bool:
    """Beyond a cut, rows are densest at the edge. Clusters that happen to touch thin out towards it."""
    known = np.isfinite(amounts)
    amounts = amounts[known]
    classes = classes[known]
    if known.mean() < 1 - STRONG or not are_bands(classes.astype(float), amounts, 0):
        return False
    ends = [amounts[classes == classes[at]] for at in (amounts.argmin(), amounts.argmax())]
    depths = min(ends[0].max() - ends[0], ends[1] - ends[1].min(), key=len)
    near, middle = np.quantile(depths, [1 - NEARLY_ALL, 1 / 2])
    return bool(len(depths) >= evidence and EXCESS * near <= middle)
