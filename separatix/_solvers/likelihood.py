"""The loss of every fold's linear model and its derivatives, summed over pieces of the rows."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from separatix._arrays import Matrix, batches
from separatix._solvers.losses import Loss
from separatix._solvers.moments import Moments, product, rows_of
from separatix._spare_threads import share_tasks

_CELLS_PER_PIECE = 800_000  # which stay in the cache from the outputs to the gradient
_FEWEST_PIECES = 10  # less work than this does not repay copying the rows
_MOST_TASKS = 4  # on any machine, so that the sums are the same
_FEWEST_ROWS = 256  # in a piece, or the products run slowly
_ARRAYS_OF_OUTPUTS = 3  # that a loss holds at once


class _Piece(NamedTuple):
    """Some rows, and the folds that train on them."""

    folds: np.ndarray | slice
    X: Matrix
    Y: np.ndarray
    weights: np.ndarray  # (those folds, rows)


class Likelihood:
    """A large problem is cut into pieces, so that threads can share it and no fold works on its test rows."""

    def __init__(self, moments: Moments, loss: Loss) -> None:
        self.moments = moments
        self.loss = loss
        self.pieces = _cut(moments)

    def __call__(self, coef: np.ndarray, at_mean: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the loss, its slope in the coefficients and in ``at_mean``, and its summed curvature."""
        intercept = self.moments.intercept(coef, at_mean)
        value, gradient, pull, curvature = self._over_all_pieces(coef, intercept)
        return value, gradient - pull[:, :, None] * self.moments.mean[:, None], pull, curvature

    def _over_all_pieces(self, coef: np.ndarray, intercept: np.ndarray) -> Sequence[np.ndarray]:
        if isinstance(self.pieces[0].folds, slice):  # the problem is whole
            return self._sums(self.pieces[0], coef, intercept)
        n_tasks = min(len(self.pieces), _MOST_TASKS)
        tasks = [(self.pieces[at::n_tasks], coef, intercept) for at in range(n_tasks)]
        return [reduce(np.add, parts) for parts in zip(*share_tasks(self._totals, tasks), strict=True)]

    def _totals(self, pieces: list[_Piece], coef: np.ndarray, intercept: np.ndarray) -> list[np.ndarray]:
        totals = [np.zeros_like(like) for like in (intercept, coef, intercept, intercept)]
        for piece in pieces:
            for total, part in zip(totals, self._sums(piece, coef, intercept), strict=True):
                total[piece.folds] += part
        return totals

    def _sums(self, piece: _Piece, coef: np.ndarray, intercept: np.ndarray) -> tuple[np.ndarray, ...]:
        raw = product(coef[piece.folds], piece.X.T)
        raw += intercept[piece.folds, :, None]
        value, slope, curvature = self.loss.evaluate(raw, piece.Y, piece.weights)
        return value, product(slope, piece.X), slope.sum(2), curvature


def _cut(moments: Moments) -> list[_Piece]:
    X = moments.X
    per_row = X.shape[1] + _ARRAYS_OF_OUTPUTS * len(moments.train) * len(moments.Y)
    n_rows = X.shape[0]
    is_small = n_rows * per_row < _FEWEST_PIECES * _CELLS_PER_PIECE or n_rows < _MOST_TASKS * _FEWEST_ROWS
    if is_small or not isinstance(X, np.ndarray):
        return [_Piece(slice(None), X, moments.Y, moments.full_weights)]
    pieces = []
    for folds, shared in _rows_by_folds(moments.train):
        for part in batches(len(shared), per_row, _FEWEST_ROWS, _CELLS_PER_PIECE):
            rows = shared[part]
            weights = moments.full_weights[np.ix_(folds, rows)]
            pieces.append(_Piece(folds, rows_of(X, rows), moments.Y.take(rows, axis=1), weights))
    return pieces


def _rows_by_folds(train: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Group the rows by the folds that train on them, unless repeated folds make too many groups."""
    keys = np.random.default_rng(0).integers(2**40, size=len(train)) @ train
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    if len(first) > len(train) + 1:
        return [(np.arange(len(train)), np.arange(train.shape[1]))]
    found = [(np.flatnonzero(train[:, row]), np.flatnonzero(groups == at)) for at, row in enumerate(first)]
    return [(folds, rows) for folds, rows in found if len(folds)]
