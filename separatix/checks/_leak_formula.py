"""A few columns from which the target can be worked out."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from separatix._arrays import distinct, ratio, standardise
from separatix._cohort.standards import EXCESS, LOOK, MIN_CASES
from separatix._display.text import listed
from separatix._targets import Quantities
from separatix.checks._base import Observation
from separatix.checks._leak_suspects import (
    FLATTERING,
    MAX_SUSPECTS,
    PROMISING,
    SETTLED,
    SHORTLIST,
    logarithms,
    outputs_of,
)
from separatix.checks._view import DataView


def in_combination(view: DataView, n_columns: int) -> Observation | None:
    """Find a few columns that make up a quantity by arithmetic, where the others are far from it."""
    target = view.cohort.target
    if not isinstance(target, Quantities):
        return None
    columns = np.setdiff1d(view.columns, list(view.categories))[: len(view.rows) // MIN_CASES]
    if len(columns) < 2:
        return None
    values = view.values(columns, view.rows).T
    forms = []
    for output, y in enumerate(outputs_of(target, view.rows)):
        forms.append((output, values, y))
        if y.min() > 0:
            forms.append((output, logarithms(values), np.log(y)))
    for output, X, y in forms:
        chosen, left = _fewest_terms(X, y)
        if left < SETTLED and 1 < len(chosen) < n_columns:
            names = list(dict.fromkeys(view.name(columns[at]) for at in sorted(chosen)))
            explained = f"{1 - left:.1%} of {target.describe_output(output)}"
            message = f"Columns {listed(names)} together explain {explained}."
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
        subsets = [list(each) for size in range(1, MAX_SUSPECTS + 1) for each in combinations(ranked, size)]
        subsets.append(_parts(X, y, slopes))
        return next(((each, left) for each in subsets if (left := left_by(each)) < SETTLED), ([], 1.0))
    if left < PROMISING and (found := _fewest_factors(X, y, ranked[: MAX_SUSPECTS + 2])):
        return found
    # A gap in a term spoils the fit, so look again where the main terms are known.
    known = ~np.isnan(X[:, ranked[:MAX_SUSPECTS]]).any(1)
    if may_drop_rows and left < PROMISING < known.mean() < 1:
        chosen, left = _fewest_terms(X[np.ix_(known, ranked)], y[known], may_drop_rows=False)
        return [ranked[at] for at in chosen], left
    return [], 1.0


def _parts(X: np.ndarray, y: np.ndarray, slopes: np.ndarray) -> list[int]:
    """Return the columns that are just added or taken away. A total may have any number of those."""
    with np.errstate(over="ignore", invalid="ignore"):
        known = np.ma.masked_invalid(X)
        in_own_units = np.abs(slopes) * ratio(y.std(), known.std(0).filled(0))
    return np.flatnonzero(np.abs(in_own_units - 1) < FLATTERING).tolist()


def _fewest_factors(X: np.ndarray, y: np.ndarray, columns: list[int]) -> tuple[list[int], float] | None:
    """Find a sum of products, such as a price after a discount, in which one column may be a divisor."""
    known = ~np.isnan(X[:, columns]).any(1)
    values = X[np.ix_(known, columns)]
    y = y[known]
    if 2 * known.sum() < len(known):
        return None
    for factors in _with_a_divisor(values[:, : int(np.log2(max(len(y) / EXCESS, 1)))]):
        if _left_by_products(factors[:LOOK], y[:LOOK]) >= SETTLED:
            continue
        kept = list(range(factors.shape[1]))
        for at in kept[::-1]:
            fewer = [each for each in kept if each != at]
            kept = fewer if _left_by_products(factors[:, fewer], y) < SETTLED else kept
        if (left := _left_by_products(factors[:, kept], y)) < SETTLED:
            return [columns[at] for at in kept], left
    return None


def _with_a_divisor(values: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the values as they are, and then with each positive column inverted."""
    yield values
    for at in np.flatnonzero((values > 0).all(0)):
        inverted = values.copy()
        inverted[:, at] = values[:, at].min() / values[:, at]
        yield inverted


def _left_by_products(factors: np.ndarray, y: np.ndarray) -> float:
    """Return the share of y that all products of distinct factors leave, in its wild rows or its usual."""
    terms = np.ones((len(y), 1))
    for factor in standardise(factors).T:
        terms = np.hstack([terms, terms * factor[:, None]])
    y = standardise(y[:, None])[:, 0]
    gram = terms.T @ terms + SETTLED**2 * np.eye(terms.shape[1])
    errors = (y - terms @ np.linalg.solve(gram, terms.T @ y)) ** 2
    if errors.mean() >= SETTLED:
        return float(errors.mean())
    usual = np.median((distinct(y) - np.median(y)) ** 2)
    return float(max(errors.mean(), ratio(np.median(errors), usual, 1.0)))
