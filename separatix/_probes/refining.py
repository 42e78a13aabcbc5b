"""Settle a head that depends on the model, as a baseline hazard does."""

import numpy as np

from separatix._arrays import Matrix, spread_rows
from separatix._probes.batch import make_batch
from separatix._probes.inner_folds import inner_splits
from separatix._probes.learner import Learner, Size
from separatix._probes.linear import Linear
from separatix._probes.polynomial import Polynomial
from separatix._probes.trees import Trees
from separatix._targets import Head, Target

_ROWS = 6000
_N_FOLDS = 3


def refine_head(head: Head, X: Matrix, target: Target, weights: np.ndarray, seed: int) -> Head:
    """Let the head learn from held-out outputs: the linear probe's, and last those of richer ones too."""
    if not head.refinements or len(target) < 4 * _N_FOLDS:
        return head
    rows = np.arange(len(target))[spread_rows(len(target), _ROWS)]
    X = X[rows]
    target = target.take(rows)
    weights = weights[rows]
    splits = inner_splits(np.arange(len(rows)), _N_FOLDS, seed)
    for step in range(1, head.refinements + 1):
        batch = make_batch(X, target, weights, head, splits, seed)
        learners: list[Learner] = [Linear()]
        if step == head.refinements:
            size = Size(len(rows), len(batch.columns), len(batch.Y))
            learners += [Polynomial.sized(size), Trees.sized(size)]
        outputs = np.hstack([batch.in_row_order(learner.fit(batch).held_out) for learner in learners])
        head = head.refined(outputs, target, weights)
    return head
