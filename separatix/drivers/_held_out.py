"""PLS fits that each leave out a fold, and the jackknife over them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from separatix._arrays import batches, ratio, summing
from separatix.drivers._pls import NEGLIGIBLE, Block, fit_pls

MAX_LEFT_OUT_SINGLY = 1000
N_FOLDS = 20


# No fold is refitted from its rows. Its training sums are the totals less those of the rows left out.


@dataclass(frozen=True)
class HeldOut:
    """The sum of squared held-out errors, and the coefficients (folds, columns)."""

    press: float
    coefficients: np.ndarray

    def stable(self, alpha: float) -> np.ndarray:
        """Return whether each column's coefficient differs from zero."""
        return _jackknife(self.coefficients, alpha)

    def stable_together(self, clusters: np.ndarray, signs: np.ndarray, alpha: float) -> np.ndarray:
        """Return whether the summed coefficient of each column's cluster differs from zero.

        Near copies trade their shares from fold to fold, so each can look unstable while the sum is firm.
        """
        joint = summing(clusters, clusters.max() + 1, signs) @ self.coefficients.T
        return _jackknife(joint.T, alpha)[clusters]


def _jackknife(estimates: np.ndarray, alpha: float) -> np.ndarray:
    freedom = len(estimates) - 1
    margin = stdtrit(freedom, 1 - alpha / 2) * np.sqrt(freedom * estimates.var(0))
    return np.abs(estimates.mean(0)) > margin + NEGLIGIBLE


def assign_folds(units: np.ndarray, seed: int) -> np.ndarray:
    """Return each row's fold: its own unit (a row or a group), or a random one if units are many."""
    count = units.max() + 1
    if count <= MAX_LEFT_OUT_SINGLY:
        return units
    return np.random.default_rng([seed, 1]).permutation(count)[units] % N_FOLDS


def hold_out(block: Block, y: np.ndarray, folds: np.ndarray, n_components: int) -> HeldOut:
    """Fit without each fold in turn, scaling included. ``y`` is standardised."""
    count = folds.max() + 1
    cross = y @ block.values
    coefficients = np.empty((count, len(cross)))
    press = 0.0
    for batch in batches(count, block.values.size // count):
        rows = (folds >= batch.start) & (folds < batch.stop)
        left_out = block.values[rows], y[rows], folds[rows] - batch.start
        coefficients[batch], errors = _fit_without(block, cross, *left_out, n_components)
        press += errors @ errors
    return HeldOut(float(press), coefficients)


def _fit_without(
    block: Block, cross: np.ndarray, X: np.ndarray, y: np.ndarray, folds: np.ndarray, n_components: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each fold's coefficients, in the block's units, and the errors of its rows ``X``, ``y``."""
    count = folds.max() + 1
    by_fold = summing(folds, count)
    kept = len(block.values) - np.bincount(folds)[:, None]
    # All the rows sum to zero, so those kept sum to minus those left out.
    x_mean = -(by_fold @ X) / kept
    y_mean = -(by_fold @ y)[:, None] / kept
    squares = block.squares - by_fold @ X**2 - kept * x_mean**2
    scale = np.sqrt(ratio(kept - 1, squares * (squares > NEGLIGIBLE * block.squares)))

    def gram_times(vectors: np.ndarray) -> np.ndarray:
        vectors = vectors * scale
        left_out = summing(folds, count, np.einsum("ij,ij->i", X, vectors[folds])) @ X
        centring = kept * x_mean * (x_mean * vectors).sum(1, keepdims=True)
        return (block.gram_times(vectors) - left_out - centring) * scale

    cross = (cross - summing(folds, count, y) @ X - kept * x_mean * y_mean) * scale
    coefficients = fit_pls(gram_times, cross, n_components, len(block.values))[0] * scale
    intercepts = y_mean[:, 0] - (x_mean * coefficients).sum(1)
    return coefficients, y - np.einsum("ij,ij->i", X, coefficients[folds]) - intercepts[folds]
