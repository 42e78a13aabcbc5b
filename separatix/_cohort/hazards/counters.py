"""Row numbers and IDs that give the target away because the file was sorted by it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatix._arrays import Matrix, filled_columns, take_columns
from separatix._cohort.cohort import Cohort, Doubt, Hazard, Policy
from separatix._display.text import counted, listed
from separatix._targets import Quantities, Target

_MIN_ROWS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])id$|^(index|row|row_?(id|number))$)|[a-z]I[dD]$")


@dataclass(frozen=True)
class Counters(Hazard):
    """They are hidden from every model, or else named as flattering it."""

    names: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()  # numbers in text, which the built-in reading never uses
    are_hidden: bool = True

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        columns = cohort.columns
        share = cohort.n_sampled / len(cohort.inputs.target)
        groups = cohort.units if cohort.is_grouped else None
        found = find_counters(cohort.matrix, cohort.target, share, columns.name, groups).tolist()
        found = [column for column in found if column not in cohort.left_out]
        in_text = _counters_in_text(cohort, share, groups)
        if not found and not in_text:
            return cohort
        names = tuple(map(columns.name, found))
        identifiers = tuple(columns.readings[source].name for source in in_text)
        hidden = tuple(sorted({*cohort.hidden, *columns.sources(found), *in_text}))
        return cohort.noting(cls(names, identifiers, "counters" not in policy.keep), hidden=hidden)

    def describe(self, cohort: Cohort) -> str | None:
        if not self.are_hidden:
            names = listed(self.names + self.identifiers)
            return (
                f"Your estimators were given what looks like a row number, which can flatter them: {names}."
            )
        if not self.names:
            return None
        return (
            f"Left out {counted(len(self.names), 'column')} of row numbers or IDs "
            f"in a file sorted by the target: {listed(self.names)}."
        )

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {"preprocessing": {"row_number_columns": self.names}}

    def doubts(self, cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
        if self.names and not has_signal:
            yield "medium", "A column that was left out as a row number does predict the target."


def _counters_in_text(cohort: Cohort, sampled_share: float, groups: np.ndarray | None) -> list[int]:
    """Return the caller's columns of IDs such as "A017" whose numbers are counters."""
    encoder = cohort.columns.encoder
    numbered = {} if encoder is None else encoder._numbered_identifiers
    if not numbered:
        return []
    beside = np.zeros(cohort.n_sampled)  # since a lone counter is never reported
    numbers = cohort.of_sampled(np.column_stack([*numbered.values(), beside]))
    found = find_counters(numbers, cohort.target, sampled_share, lambda column: "id", groups)
    return [list(numbered)[at] for at in found]


def find_counters(
    X: Matrix, target: Target, sampled_share: float, name_of: Callable[[int], str], groups: np.ndarray | None
) -> np.ndarray:
    """Return the columns that number the rows, or the groups, in an order which sorts the target."""
    if X.shape[1] == 1 or X.shape[0] < _MIN_ROWS:  # a lone counter can only be the real feature
        return np.zeros(0, dtype=np.intp)
    filled = filled_columns(X)
    choices: list[np.ndarray] = [np.arange(X.shape[0])]
    if groups is not None and groups.max() + 1 >= _MIN_ROWS:
        choices.append(np.sort(np.unique(groups, return_index=True)[1]))
    found = set()
    for rows in choices:
        columns = filled[_on_a_grid_without_repeats(take_columns(X[rows[:64]], filled))]
        for column, values in zip(columns, take_columns(X, columns).T, strict=True):
            known = np.flatnonzero(np.isfinite(values))
            # A column that numbers the groups has no more values than there are groups.
            if len(rows) < len(values) and len(np.unique(values[known])) > len(rows):
                continue
            named = bool(_ID_NAME.search(name_of(column)))
            if _numbers_rows(values[rows], sampled_share, named):
                order = known[np.argsort(values[known], kind="stable")]
                if _gives_away(values[order], target.take(order)):
                    found.add(column)
    return np.array(sorted(found) if len(found) < X.shape[1] else [], dtype=np.intp)


def _on_a_grid_without_repeats(head: np.ndarray) -> np.ndarray:
    """A cheap first look, at all columns together."""
    steps = np.diff(np.sort(head, axis=0), axis=0)
    moved = steps > 0
    with np.errstate(all="ignore"):
        multiples = steps / np.where(moved, steps, np.inf).min(0)
        regular = (np.abs(multiples - np.round(multiples)) < 0.01).mean(0) > 0.15
    return (moved.mean(0) > 0.9) & (regular | (head == np.round(head)).all(0, where=np.isfinite(head)))


def _numbers_rows(values: np.ndarray, sampled_share: float, named: bool) -> bool:
    known = values[np.isfinite(values)]
    steps = np.diff(np.unique(known))
    if len(steps) + 1 < 0.98 * len(values):  # a few may be missing or entered twice
        return False
    # Wide gaps, as in a sample of a shuffled file, look like any measure: only the name tells them apart.
    if (named or _is_monotonic(known)) and (known == np.round(known)).all():
        return True
    if not (_is_monotonic(known) or (known == np.round(known)).all()):
        return False  # evenly spaced fractions in no order are a measure's quantiles
    multiples = steps / steps.min()
    return bool(
        np.median(multiples) * sampled_share <= 5 and np.abs(multiples - np.round(multiples)).max() < 0.05
    )


def _gives_away(counter: np.ndarray, target: Target) -> bool:
    """Say whether the target, in the counter's order, was sorted or collected in batches."""
    if target.looks_sorted():
        return not (isinstance(target, Quantities) and _is_linear(counter, target.values))
    runs = run_lengths(target.class_codes())
    return bool(1 < len(runs) <= 4 * target.n_classes and runs.min() >= _MIN_ROWS)


def _is_linear(counter: np.ndarray, y: np.ndarray) -> bool:
    """Sorted uniform draws leave about 1 / rows of their variance off the line. A formula leaves less."""
    with np.errstate(all="ignore"):
        return any(1 - np.corrcoef(counter, column)[0, 1] ** 2 < 0.05 / len(y) for column in y.T)


def run_lengths(values: np.ndarray) -> np.ndarray:
    """Return the length of each stretch of equal values."""
    return np.diff(np.r_[-1, np.flatnonzero(np.diff(values)), len(values) - 1])


def _is_monotonic(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())
