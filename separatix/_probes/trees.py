"""Boosted trees on binned columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from separatix._arrays import Matrix, spread_rows
from separatix._probes.batch import Batch, Pool
from separatix._probes.learner import Fit, Learner, Size, between
from separatix._solvers.boosting import Boosting, Tree, boost, leaf_values, slopes
from separatix._solvers.losses import Loss, Squared


@dataclass(frozen=True)
class Trees(Boosting, Learner):
    """Gradient boosting, with the columns binned once for all folds."""

    n_bins: int = 64

    limits = {
        "rounds": (1, 5000),
        "depth": (1, 10),
        "rate": (0.0, 1.0),
        "n_bins": (2, 255),
        "bins_per_tree": (2, 255),
        "rows_per_tree": (10, 10**7),
        "penalty": (1e-6, 1e6),
        "min_leaf": (0.0, 1e6),
    }

    @classmethod
    def sized(cls, size: Size) -> Self:
        is_small = size.n_rows < 1500
        return cls(
            rounds=between(np.sqrt(size.n_rows) * 0.8, 24, 40),
            depth=between(np.log2(size.n_rows) - 4, 3, 7) + min(size.n_rows // 8000, 2),
            rate=0.3 if is_small else 0.22,
            n_bins=64 if is_small else 128,
            bins_per_tree=12 if is_small else 16,
            rows_per_tree=10_000,
            min_leaf=3.5,
            penalty=2.0 if size.n_outputs == 1 else 0.5,
        )

    def fit(self, batch: Batch) -> Fit:
        values = batch.pool(batch.X)
        edges = [_edges(column, self.n_bins) for column in np.sort(values[spread_rows(len(values), 4000)].T)]
        # A leaf of one far row would pass its value on; a probability cannot stray like that.
        growth = self if type(batch.loss) is Squared else replace(self, min_leaf=0.0)
        rng = np.random.default_rng(batch.seed)
        weights = batch.train * batch.weights
        start, trees, raw = boost(
            _bin(values, edges), batch.Y, weights, batch.pool.allowed, batch.loss, growth, rng
        )
        models = [
            Ensemble(batch.pool, edges, batch.loss, growth, start[[fold]], trees, fold)
            for fold in range(len(start))
        ]
        return Fit(models, batch.held_out(raw))


def _edges(ordered: np.ndarray, n_bins: int) -> np.ndarray:
    """Cut between values: after every one if they are few, or else at quantiles."""
    ends = np.flatnonzero(np.diff(ordered))
    if len(ends) >= n_bins:
        # By rows, by distinct values and by distance, so sparse columns and long tails keep their detail.
        distance = (ordered[ends] - ordered[0]) / (ordered[ends[-1]] - ordered[0])
        progress = (ends + 1) / len(ordered) + np.arange(len(ends)) / len(ends) + 0.7 * distance
        ends = ends[
            np.unique(np.searchsorted(progress, np.linspace(progress[0], progress[-1], n_bins + 1)[1:-1]))
        ]
    return (ordered[ends] + ordered[ends + 1]) / 2


def _bin(values: np.ndarray, edges: list[np.ndarray]) -> np.ndarray:
    bins = np.empty(values.shape, dtype=np.uint8)
    for at, cuts in enumerate(edges):
        bins[:, at] = np.searchsorted(cuts, values[:, at])
    return bins


@dataclass(frozen=True)
class Ensemble:
    pool: Pool
    edges: list[np.ndarray]
    loss: Loss
    growth: Boosting
    start: np.ndarray
    trees: list[Tree]
    fold: int

    def predict(self, X: Matrix) -> np.ndarray:
        bins = _bin(self.pool(X), self.edges)
        raw = sum(
            (tree.values[:, tree.leaves(bins, self.fold)] for tree in self.trees), self.start.T.astype(float)
        )
        return self.loss.mean(raw).T

    def absorb(self, batch: Batch, share: float) -> "Ensemble":
        """Keep the splits, and average in the leaf values that this batch gives them."""
        bins, trees = _bin(self.pool(batch.X), self.edges), []
        raw = np.repeat(self.start[:, :, None], len(bins), axis=2)
        for tree in self.trees:
            leaves = tree.leaves(bins, self.fold)
            values = leaf_values(
                leaves[None], *slopes(raw, batch.Y, batch.weights[None], self.loss), self.growth
            )
            raw += values[:, leaves]
            trees.append(replace(tree, values=tree.values + share * (values - tree.values)))
        return replace(self, trees=trees)
