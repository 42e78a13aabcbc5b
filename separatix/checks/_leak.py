"""A column, or a few together, that give the target away."""

import numpy as np

from separatix._cohort.standards import EXCESS
from separatix._display.text import listed
from separatix.checks._base import CheckNotApplicable, Observation, check
from separatix.checks._leak_comparison import in_comparison
from separatix.checks._leak_encoding import by_encoding
from separatix.checks._leak_formula import in_combination
from separatix.checks._leak_gaps import by_absence, by_filling, by_presence
from separatix.checks._leak_left_out import by_leaving_out
from separatix.checks._leak_suspects import MAX_SUSPECTS, STRONG, Leak, with_telling_ties
from separatix.checks._leak_values import by_value, screened
from separatix.checks._view import DataView, indicator_runs


@check(
    "leak",
    "A column may give the target away",
    "issue",
    "Check that the column is known before the target is. If it is not, drop it and run again.",
)
def leak(view: DataView) -> Observation | None:
    runs = indicator_runs(view.columns, view.screen)
    n_columns = (
        sum(each.n_features > 0 for each in view.cohort.columns.readings) or view.cohort.cleaned.shape[1]
    )
    n_columns -= sum(len(run) - 1 for run in runs)
    if n_columns <= 2:
        raise CheckNotApplicable("With one or two columns, a leak looks just like an easy problem.")
    left = screened(view, runs)
    tied = with_telling_ties(view)
    searches = (
        by_leaving_out(view, tied),
        by_filling(view, tied),
        by_encoding(view),
        by_value(view, runs, left),
        by_presence(view),
        by_absence(view),
    )
    found = {each.name: each for search in searches for each in search}
    if _is_easy(view, list(found.values()), left, n_columns):
        return None
    suspects = sorted((each for each in found.values() if not each.honest), key=lambda each: -each.explained)
    if not suspects and view.cohort.target.n_classes > 1:
        return in_comparison(view, n_columns, view.columns[left[: len(view.columns)] < STRONG])
    if not suspects:
        return in_combination(view, n_columns)
    first, *others = suspects
    also = f" Also suspect: {listed([each.name for each in others])}." * bool(others)
    return Observation(
        f"Column {first.name!r} {first.how}.{also}",
        {"explained": {each.name: each.explained for each in suspects}, "n_rows": len(view.rows)},
        [name for each in suspects for name in each.columns],
    )


def _is_easy(view: DataView, found: list[Leak], left: np.ndarray, n_columns: int) -> bool:
    """Say whether many suspects just mean an easy problem. Leaks stand far above the other columns."""
    if 2 * len(found) < n_columns and len(found) <= MAX_SUSPECTS:
        return False
    if n_columns - len(found) <= 2 or any(each.honest for each in found):
        return True
    named = {name for each in found for name in each.columns}
    is_strong = left[: len(view.columns)] < EXCESS * view.cohort.target.leak_bars[1]
    return any(view.name(column) not in named for column in view.columns[is_strong])
