"""How much of the target a column leaves unexplained, whatever the shape of the link.

Sort the rows by the column. If it determines the target, neighbours have nearly the same target; if it
says nothing, they differ as much as any two rows. The ratio estimates 1 - R² (von Neumann's ratio; for
classes, the share of Gini impurity left) with no model to fit.
"""

import numpy as np

from separatix.data.targets import Target
from separatix.metrics.counts import ratio


def outcomes(target: Target, rows: np.ndarray, at_most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return which outputs were taken and their values (outputs, rows): class codes, labels or ranks."""
    values = target.values[rows].reshape(len(rows), -1).T
    if target.kind == "regression":
        taken = np.arange(min(len(values), at_most))
        return taken, np.array([_ranks(y) for y in values[taken]], dtype=np.float32)
    if target.kind == "singlelabel":
        return np.zeros(1, dtype=np.intp), values.astype(np.int16)
    taken = np.argsort(np.abs(values.mean(1) - 0.5), kind="stable")[:at_most]
    return taken, values[taken]


def _ranks(values: np.ndarray) -> np.ndarray:
    # scipy's rankdata takes longer to check its input than the whole screen takes on small data.
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[levels]


def unexplained(
    values: np.ndarray, outputs: np.ndarray, units: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the share left unexplained and the evidence for it, each (outputs, columns).

    ``values`` is (columns, rows), with the rows in random order. Rows of one unit are alike for other
    reasons, so they are not compared. The evidence is how many of the pairs would differ by chance.
    """
    values = np.where(np.isnan(values), np.inf, values)  # missing is one more value
    order = np.argsort(values, axis=1)
    counted, tied = _pairs(np.take_along_axis(values, order, 1), None if units is None else units[order])
    n_pairs = counted.sum(1)
    shares, evidence = [], []
    for y in outputs:
        steps = np.diff(y[order], axis=1)
        if y.dtype.kind == "f":
            left, chance = (steps * steps * counted).sum(1), 2 * y.var() * n_pairs
            differing = n_pairs * min(1, 12 * y.var() / len(y) ** 2)
        else:
            counts, changes = np.bincount(y), (steps != 0) & counted
            # Even a perfect column must pass from each class to the next.
            passes = np.minimum((changes & ~tied).sum(1), np.count_nonzero(counts) - 1)
            left = changes.sum(1) - passes
            chance = differing = (n_pairs - passes) * (1 - ((counts / len(y)) ** 2).sum())
        shares.append(ratio(left, chance, 1.0))
        evidence.append(differing)
    return np.array(shares), np.array(evidence)


def _pairs(ordered: np.ndarray, units: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return which neighbours to compare, and which are tied. Two levels of a code may differ freely."""
    tied = ordered[:, 1:] == ordered[:, :-1]
    counted = np.ones_like(tied) if units is None else units[:, 1:] != units[:, :-1]
    tied &= counted
    counted[:, 1:-1] &= ~(tied[:, :-2] & tied[:, 2:]) | tied[:, 1:-1]
    return counted, tied
