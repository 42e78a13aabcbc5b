"""Which bends and products make a smooth probe's predictions differ from the linear probe's.

It reads the held-out predictions and refits nothing, so it is a pointer. `nonlinear_terms` tests terms.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import logit

from separatix._arrays import dense, spread_rows, standardise
from separatix._evidence.column_groups import feature_sources
from separatix._evidence.study import Study
from separatix._evidence.table import PredictionTable

Term = tuple[int, ...]  # positions in X: one column that bends, or two that multiply

_ROWS = 1000
_KNOTS = (0.2, 0.5, 0.8, 0.95)  # quantiles; a long tail bends far out
_MAX_TERMS = 3
_MAX_FEATURES = 4  # a column with more is text, a date or a long category, which no one multiplies by hand
_WORTH_NAMING = 0.12  # of the difference between the two probes
_LEAST_MEAN = 1e-4  # a probability, or a share of the mean amount, is cut off here before its logarithm
_RIDGE = 1e-4  # so that collinear terms can be solved for


def main_terms(study: Study, probe: str, columns: Sequence[int]) -> tuple[Term, ...]:
    """Return the few terms in these columns that best account for the difference, the largest first."""
    table = study.table
    some = spread_rows(len(table.tested), _ROWS)
    sources = feature_sources(study.cohort)
    scaled = study.cohort.scaled[table.tested[some]]
    features = {column: np.flatnonzero(sources == column) for column in columns}
    blocks = {
        column: standardise(dense(scaled[:, own]))
        for column, own in features.items()
        if len(own) <= _MAX_FEATURES
    }
    if not blocks:
        return ()
    terms: dict[Term, np.ndarray] = {(column,): _bends(block[:, 0]) for column, block in blocks.items()}
    for first, second in combinations(blocks, 2):
        terms[first, second] = _products(blocks[first], blocks[second])
    gap = _linked(table, probe)[some] - _linked(table, "linear")[some]
    return _forward_selection(gap, np.hstack([np.ones((len(gap), 1)), *blocks.values()]), terms)


def _bends(values: np.ndarray) -> np.ndarray:
    return np.maximum(values[:, None] - np.quantile(values, _KNOTS), 0)


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1)


def _linked(table: PredictionTable, probe: str) -> np.ndarray:
    """Return the predictions on the scale where the linear probe is linear."""
    column = table.columns[probe]
    if table.target.facts(table.weights).get("scale") in ("log", "log hazard"):
        means = np.maximum(column.decisions, _LEAST_MEAN * column.decisions.mean())
        return np.log(means)
    if table.target.mode == "classification" and column.scores is not None:
        return logit(np.clip(column.scores, _LEAST_MEAN, 1 - _LEAST_MEAN, dtype=float))
    return column.decisions


def _forward_selection(gap: np.ndarray, known: np.ndarray, terms: dict[Term, np.ndarray]) -> tuple[Term, ...]:
    def beyond(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        gram = columns.T @ columns + _RIDGE * np.eye(columns.shape[1])
        return values - columns @ np.linalg.solve(gram, columns.T @ values)

    gap = beyond(gap, known)
    terms = {term: beyond(values, known) for term, values in terms.items()}
    at_least = _WORTH_NAMING * (gap**2).sum()
    chosen: list[Term] = []
    while terms and len(chosen) < _MAX_TERMS:
        left = {term: beyond(gap, values) for term, values in terms.items()}
        best = min(left, key=lambda term: (left[term] ** 2).sum())
        if (gap**2).sum() - (left[best] ** 2).sum() <= at_least:
            break
        chosen.append(best)
        gap = left[best]
        del terms[best]
    return tuple(chosen)
