"""A few columns from which the target can be worked out."""

from itertools import combinations

import numpy as np

from separatix._arrays import standardise
from separatix._cohort.standards import MIN_CASES
from separatix._display.text import listed
from separatix._targets import Quantities
from separatix.checks._base import Observation
from separatix.checks._leak_suspects import MAX_SUSPECTS, PROMISING, SETTLED, SHORTLIST
from separatix.checks._view import DataView


def in_combination(view: DataView, n_columns: int) -> Observation | None:
    """Find a few columns that add up, or multiply, to a quantity, where the others are far from it."""
    target = view.cohort.target
    if not isinstance(target, Quantities):
        return None
    columns = np.setdiff1d(view.columns, list(view.categories))[: len(view.rows) // MIN_CASES]
    if len(columns) < 2:
        return None
    values = view.values(columns, view.rows).T
    y = target.values[view.rows, 0]
    forms = [(values, y)]
    if y.min() > 0:
        forms.append((np.log(np.where(values > 0, values, np.nan)), np.log(y)))
    for X, outputs in forms:
        chosen, left = _fewest_terms(X, outputs)
        if left < SETTLED and 1 < len(chosen) < n_columns:
            names = list(dict.fromkeys(view.name(columns[at]) for at in sorted(chosen)))
            message = (
                f"Columns {listed(names)} together explain {1 - left:.1%} of {target.describe_output(0)}."
            )
            return Observation(
                message, {"explained": dict.fromkeys(names, 1 - left), "n_rows": len(y)}, names
            )
    return None


def _fewest_terms(X: np.ndarray, y: np.ndarray, may_drop_rows: bool = True) -> tuple[list[int], float]:
    """Return the few columns that a linear fit needs most, and the share of y that they leave."""
    scaled = standardise(X)
    outputs = standardise(y[:, None])[:, 0]
    gram = scaled.T @ scaled + SETTLED**2 * np.eye(X.shape[1])
    cross = scaled.T @ outputs

    def left_by(columns: list[int]) -> float:
        explained = cross[columns] @ np.linalg.solve(gram[np.ix_(columns, columns)], cross[columns])
        return float(max(0, 1 - explained / max(outputs @ outputs, 1)))

    slopes = np.linalg.solve(gram, cross)
    left = 1 - cross @ slopes / max(outputs @ outputs, 1)
    ranked = np.argsort(-np.abs(slopes))[:SHORTLIST].tolist()
    if left < SETTLED:
        subsets = (list(each) for size in range(1, MAX_SUSPECTS + 1) for each in combinations(ranked, size))
        return next(((each, left) for each in subsets if (left := left_by(each)) < SETTLED), ([], 1.0))
    # A gap in a term spoils the fit, so look again where the main terms are known.
    known = ~np.isnan(X[:, ranked[:MAX_SUSPECTS]]).any(1)
    if may_drop_rows and left < PROMISING < known.mean() < 1:
        chosen, left = _fewest_terms(X[np.ix_(known, ranked)], y[known], may_drop_rows=False)
        return [ranked[at] for at in chosen], left
    return [], 1.0
