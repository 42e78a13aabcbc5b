"""A column, or a few together, that give the target away."""

from separatix._display.text import listed
from separatix.checks._base import CheckNotApplicable, Observation, check
from separatix.checks._leak_formula import in_combination
from separatix.checks._leak_gaps import by_absence, by_zeros
from separatix.checks._leak_suspects import MAX_SUSPECTS
from separatix.checks._leak_values import by_value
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
    found = {each.name: each for each in (*by_value(view, runs), *by_zeros(view), *by_absence(view))}
    # Where many columns each settle the target, the problem is simply easy.
    if 2 * len(found) >= n_columns or len(found) > MAX_SUSPECTS:
        return None
    suspects = sorted((each for each in found.values() if not each.honest), key=lambda each: -each.explained)
    if not suspects:
        return in_combination(view, n_columns)
    first, *others = suspects
    also = f" Also suspect: {listed([each.name for each in others])}." * bool(others)
    return Observation(
        f"Column {first.name!r} {first.how}.{also}",
        {"explained": {each.name: each.explained for each in suspects}, "n_rows": len(view.rows)},
        [name for each in suspects for name in each.columns],
    )
