"""How much of the target a column leaves unexplained, whatever the shape of the link.

Sort the rows by the column. If it determines the target, neighbours have nearly the same target; if it
says nothing, they differ as much as any two rows. The ratio estimates 1 - R² (von Neumann's ratio; for
classes, the share of Gini impurity left) with no model to fit.
"""

import numpy as np

from separatix._arrays import ratio, standardise


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Return rows whose dot products are correlations. Missing cells take their row's mean."""
    return standardise(values.T).T / np.sqrt(max(values.shape[1] - 1, 1))


def strengths(values: np.ndarray) -> np.ndarray:
    """Return |r| for every pair of rows, with zeros on the diagonal."""
    unit = unit_rows(values).astype(np.float32)
    strength = unit @ unit.T
    np.fill_diagonal(strength, 0)
    return np.abs(strength, out=strength)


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
