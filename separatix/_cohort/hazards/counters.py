"""Row numbers and IDs that give the target away because the file was sorted by it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatix._arrays import Matrix, count_steps, filled_columns, take_columns
from separatix._cohort.cohort import Cohort, Doubt, Hazard, Policy
from separatix._cohort.hazards.sorting import counts, is_monotonic, is_sorted_by, run_lengths
from separatix._cohort.standards import LOOK, MIN_CASES, NEARLY_ALL
from separatix._display.text import counted, listed
from separatix._targets import Quantities, Target

_OFF_LINE = 0.05  # over the rows, of the variance: sorted uniform draws lie further off a line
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
        groups = cohort.units if cohort.is_grouped else None
        found = find_counters(cohort.matrix, cohort.target, columns.name, groups).tolist()
        found = [column for column in found if column not in cohort.left_out]
        in_text = _counters_in_text(cohort, groups)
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


def _counters_in_text(cohort: Cohort, groups: np.ndarray | None) -> list[int]:
    """Return the caller's columns of IDs such as "A017" whose numbers are counters."""
    encoder = cohort.columns.encoder
    numbered = {} if encoder is None else encoder._numbered_identifiers
    if not numbered:
        return []
    beside = np.zeros(cohort.n_sampled)  # since a lone counter is never reported
    numbers = cohort.of_sampled(np.column_stack([*numbered.values(), beside]))
    found = find_counters(numbers, cohort.target, lambda column: "id", groups)
    return [list(numbered)[at] for at in found]


def find_counters(
    X: Matrix, target: Target, name_of: Callable[[int], str], groups: np.ndarray | None
) -> np.ndarray:
    """Return the columns that number the rows, or the groups, in an order which sorts the target."""
    if X.shape[1] == 1:  # a lone counter can only be the real feature
        return np.zeros(0, dtype=np.intp)
    filled = filled_columns(X)
    choices: list[np.ndarray] = [np.arange(X.shape[0])]
    if groups is not None:
        choices.append(np.sort(np.unique(groups, return_index=True)[1]))
    found = set()
    for rows in (rows for rows in choices if len(rows) // 2 >= MIN_CASES):
        columns = filled[_may_number(take_columns(X[rows[:LOOK]], filled))]
        for column, values in zip(columns, take_columns(X, columns).T, strict=True):
            known = np.flatnonzero(np.isfinite(values))
            # A column that numbers the groups has no more values than there are groups.
            if len(rows) < len(values) and len(np.unique(values[known])) > len(rows):
                continue
            if _numbers_rows(values[rows], bool(_ID_NAME.search(name_of(column)))):
                order = known[np.argsort(values[known], kind="stable")]
                if _gives_away(values[order], target.take(order)):
                    found.add(column)
    return np.array(sorted(found) if len(found) < X.shape[1] else [], dtype=np.intp)


def _may_number(head: np.ndarray) -> np.ndarray:
    """A first look, at all columns together. Even fractions in no order are a measure's quantiles."""
    steps = np.diff(head, axis=0)
    is_ordered = ~(steps > 0).any(0) | ~(steps < 0).any(0)
    is_distinct = count_steps(head) > NEARLY_ALL * len(steps)
    return is_distinct & (is_ordered | (head == np.round(head)).all(0, where=np.isfinite(head)))


def _numbers_rows(values: np.ndarray, is_named: bool) -> bool:
    """Whole numbers with wide gaps look like any measure: only a name or an order tells them apart."""
    known = values[np.isfinite(values)]
    is_whole = (known == np.round(known)).all()
    is_ordered = is_monotonic(known)
    if counts(known):
        return bool(is_whole or is_ordered)
    n_repeats = len(known) - len(np.unique(known))
    return bool(is_whole and (is_named or (is_ordered and n_repeats < MIN_CASES)))


def _gives_away(counter: np.ndarray, target: Target) -> bool:
    """Say whether the target, in the counter's order, was sorted or collected in batches."""
    if target.looks_sorted():
        return not (isinstance(target, Quantities) and _is_linear(counter, target.values))
    return target.n_classes > 1 and is_sorted_by(target) and run_lengths(target.values).min() >= MIN_CASES


def _is_linear(counter: np.ndarray, y: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        return any(1 - np.corrcoef(counter, column)[0, 1] ** 2 < _OFF_LINE / len(y) for column in y.T)
