"""The whole ridge path from one eigendecomposition per fold, and the penalty with the most evidence.

"Evidence" is the marginal likelihood of the training targets.
"""

from dataclasses import dataclass

import numpy as np

from separatix._solvers.moments import Moments
from separatix._spare_threads import share_tasks

_PATH = np.logspace(-11, 1, 37)  # penalties, as shares of the largest eigenvalue
_FEATURES_WORTH_A_THREAD = 250
_FEATURES_PER_ROW_FOR_DUAL = 1.2
# With about as many features as rows, a perfect fit is chance, and the least penalty is the worst.
_CROWDED = 0.7  # rank over rows
_LEAST_NOISE_IF_CROWDED = 0.02  # of the target's variance
_LEAST_NOISE = 1e-7


@dataclass(frozen=True)
class Ridge:
    """Each fold's least-squares fit, in a basis (folds, rank, features) where its Gram matrix is diagonal."""

    basis: np.ndarray
    spectrum: np.ndarray  # (folds, rank)
    solution: np.ndarray  # (folds, outputs, rank)
    penalty: np.ndarray  # (folds, outputs), as is the noise variance
    noise: np.ndarray
    evidence: np.ndarray  # (folds,)

    def coef(self) -> np.ndarray:
        return self.solution @ self.basis

    def in_single(self) -> Ridge:
        return Ridge(*(part.astype(np.float32, copy=False) for part in vars(self).values()))

    def where(self, keep: np.ndarray, other: Ridge) -> Ridge:
        """Return this fit for the folds in ``keep``, and the other fit for the rest."""
        if keep.all() or not keep.any():
            return self if keep.all() else other
        parts = []
        for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            parts.append(_stack([ours[fold] if kept else theirs[fold] for fold, kept in enumerate(keep)]))
        return Ridge(*parts)


def fit_ridge(moments: Moments, scale: np.ndarray, tied: bool, penalty: float | None = None) -> Ridge:
    """Fit every fold. ``scale`` (folds, features) is each coefficient's prior size; zero leaves it out."""
    spectrum, basis = _decompose(moments, scale)
    projected = moments.cross @ basis.mT
    top = np.maximum(spectrum.max(1, keepdims=True), 1e-6)
    path = top * _PATH[np.finfo(basis.dtype).eps < _PATH] if penalty is None else np.full_like(top, penalty)
    shifted = spectrum[:, :, None] + path[:, None]
    total = moments.target_squares[:, :, None]
    explained = projected**2 / np.where(spectrum > 0, spectrum, np.inf)[:, None]
    is_crowded = np.count_nonzero(spectrum, axis=1) > moments.size[:, 0] * _CROWDED
    least_noise = np.where(is_crowded, _LEAST_NOISE_IF_CROWDED, _LEAST_NOISE)[:, None, None]
    unexplained = np.maximum(total - explained.sum(2, keepdims=True), least_noise * total)

    # Twice the log evidence of each penalty, (folds, outputs, path).
    left = unexplained + explained @ (path[:, None] / shifted)
    complexity = np.log(shifted / path[:, None]).sum(1)[:, None]
    evidence = -(moments.size[:, :, None] - 1) * np.log(left) - complexity

    best = np.broadcast_to(evidence.sum(1, keepdims=True) if tied else evidence, evidence.shape).argmax(2)
    chosen = np.take_along_axis(path, best, 1).astype(basis.dtype)
    left, evidence = (np.take_along_axis(values, best[:, :, None], 2)[:, :, 0] for values in (left, evidence))
    solution = projected / (spectrum[:, None] + chosen[:, :, None])
    noise = (left / moments.size).astype(basis.dtype)
    return Ridge(basis, spectrum, solution, chosen, noise, evidence.sum(1) / 2)


def _decompose(moments: Moments, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if np.count_nonzero(scale, axis=1).max() > _FEATURES_PER_ROW_FOR_DUAL * moments.train.sum(1).max():
        parts = [_from_rows(moments, fold, scale[fold]) for fold in range(len(scale))]
    else:
        tasks = list(zip(moments.grams, scale, strict=True))
        parts = share_tasks(_from_gram, tasks, are_long=scale.shape[1] > _FEATURES_WORTH_A_THREAD)
    return _stack([spectrum for spectrum, _ in parts]), _stack([basis for _, basis in parts])


def _from_gram(gram: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    used = np.flatnonzero(scale) if scale.any() else np.zeros(1, dtype=np.intp)
    own = gram if len(used) == len(gram) else gram[used][:, used]
    spectrum, vectors = _eigen(own * scale[used] * scale[used, None])
    basis = np.zeros((len(spectrum), len(scale)), dtype=gram.dtype)
    basis[:, used] = vectors * scale[used]
    return spectrum, basis


def _from_rows(moments: Moments, fold: int, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dual form, which is exact and cheaper when features outnumber rows."""
    rows = moments.train[fold]
    block = (moments.X[rows] - moments.mean[fold]) * scale * np.sqrt(moments.weights[fold, rows, None])
    spectrum, vectors = _eigen(block @ block.T)
    squares = np.maximum(spectrum, 1e-12)
    return spectrum, (vectors / np.sqrt(squares)[:, None]) @ block * scale


def _eigen(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues that stand above rounding error, and their vectors as rows."""
    values, vectors = np.linalg.eigh(matrix)  # SciPy's is quicker, but stops every other thread
    first = min(int(np.searchsorted(values, 4 * values[-1] * np.finfo(matrix.dtype).eps)), len(values) - 1)
    return np.maximum(values[first:], 0), vectors.T[first:]


def _stack(arrays: list[np.ndarray]) -> np.ndarray:
    """Stack arrays, padding the smaller ones with zeros."""
    largest = np.max([array.shape for array in arrays], axis=0).astype(int)
    stacked = np.zeros((len(arrays), *largest), dtype=arrays[0].dtype)
    for at, array in enumerate(arrays):
        stacked[at, ...][tuple(slice(size) for size in array.shape)] = array
    return stacked
