"""Settle a head that depends on the model, as a baseline hazard does."""

import numpy as np

from separatix._arrays import Matrix, spread_rows
from separatix._probes.batch import make_batch
from separatix._probes.linear import Linear
from separatix._targets import Head, Target

_ROWS = 6000
_N_FOLDS = 5


def refine_head(head: Head, X: Matrix, target: Target, weights: np.ndarray, seed: int) -> Head:
    """Let the head learn from the linear probe's held-out outputs, as often as it asks to."""
    if not head.refinements or len(target) < 4 * _N_FOLDS:
        return head
    rows = np.arange(len(target))[spread_rows(len(target), _ROWS)]
    X = X[rows]
    target = target.take(rows)
    weights = weights[rows]
    folds = np.random.default_rng(seed).permutation(len(rows)) % _N_FOLDS
    splits = tuple((np.flatnonzero(folds != at), np.flatnonzero(folds == at)) for at in range(_N_FOLDS))
    places = np.argsort(np.concatenate([test for _, test in splits]))
    for _ in range(head.refinements):
        fit = Linear().fit(make_batch(X, target, weights, head, splits, seed))
        head = head.refined(np.concatenate(fit.held_out)[places], target, weights)
    return head
