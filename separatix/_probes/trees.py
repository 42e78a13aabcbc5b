"""Boosted trees on binned columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from separatix._arrays import Matrix, batches, spread_rows, take_columns
from separatix._probes.batch import Batch
from separatix._probes.learner import Fit, Learner, Size, between, running_mean
from separatix._probes.levels import LevelTables
from separatix._solvers.boosting import Boosting, FoldRows, TreeSum, boost, refitted_values
from separatix._solvers.losses import Logistic, Loss

_MAX_COLUMNS = 400  # in each fold, those that go most with the target
_WORK = 12e6  # rounds × rows × (outputs + 3), which the time follows
_ROWS_PER_ROUND = 3  # on fewer rows, a fold that goes on is following noise
_RATE = 0.2
_RATE_ON_MANY_ROWS = 0.25  # there it loses about 0.002, and saves a quarter of the time
_MANY_ROWS = 3200
_DELIVERED_RATE = 0.45  # as a share of the probe's
_REACH = 25  # rounds × rate: where rounds are few, the steps must be long enough to arrive
_HASTE = 1.5  # steps so much longer lose under 0.01 on public tables, in half the time
_ROWS_FOR_EDGES = 4000
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Trees(Boosting, Learner):
    """Gradient boosting on the columns and the target statistics, stopped early."""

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
        rounds = between(_WORK / (size.n_rows * (size.n_outputs + 3)), 60, 200)
        return cls(
            rounds=min(rounds, between(size.n_rows / _ROWS_PER_ROUND, 100, 200)),
            depth=between(np.log2(size.n_rows) - 5, 3, 6),
            rate=max(_RATE if size.n_rows < _MANY_ROWS else _RATE_ON_MANY_ROWS, _REACH / rounds),
            n_bins=64 if size.n_rows < 1500 else 255,
            bins_per_tree=16,
            rows_per_tree=6000,
            min_leaf=3.5,
            penalty=1.5 if size.n_outputs == 1 else 0.3,
        )

    def for_delivery(self) -> Self:
        """One fit can afford smaller steps, and as many of them as the data rewards."""
        return replace(
            self,
            rounds=5 * self.rounds,
            rate=_DELIVERED_RATE * self.rate,
            rows_per_tree=5 * self.rows_per_tree,
        )

    def sketched(self) -> Self:
        return replace(self, rounds=self.rounds // 2, rate=_HASTE * self.rate)

    def fit(self, batch: Batch) -> Fit:
        binnings, bins = zip(*self._binned(batch), strict=True)
        # A leaf of one far row would pass its value on; a probability cannot stray like that.
        settings = replace(self, min_leaf=0.0) if isinstance(batch.loss, Logistic) else self
        folds = [_fold_rows(batch, own, rows) for own, rows in zip(bins, batch.train, strict=True)]
        tree_sums = boost(folds, batch.loss, settings, batch.seed)
        lean = _lean(batch)
        models = [
            Ensemble(*pair, lean, batch.loss, settings) for pair in zip(binnings, tree_sums, strict=True)
        ]
        held_out = [
            model.of_bins(own.take(test, axis=1))
            for model, own, test in zip(models, bins, batch.tests, strict=True)
        ]
        return Fit(models, held_out)

    def _binned(self, batch: Batch) -> Iterator[tuple[Binning, np.ndarray]]:
        """Yield each fold's way to bins, and the bins of all rows. The columns are binned once for all."""
        pool = batch.best_columns(_MAX_COLUMNS)
        values = pool(batch.X)
        edges = _all_edges(values, self.n_bins)
        shared = _bin(values, edges)
        for allowed, statistics, rows in zip(pool.allowed, batch.tree_statistics, batch.train, strict=True):
            own_edges = _all_edges(statistics.values[rows], self.n_bins)
            binning = Binning(
                pool.columns[allowed], statistics.tables, [*compress(edges, allowed), *own_edges]
            )
            yield binning, np.vstack([shared[allowed], _bin(statistics.values, own_edges)])


def _fold_rows(batch: Batch, bins: np.ndarray, rows: np.ndarray) -> FoldRows:
    """Trees learn at the real frequencies: heavy rows of a rare class would each get a leaf."""
    at = np.flatnonzero(rows)
    return FoldRows(bins.take(at, axis=1), batch.Y.take(at, axis=1), batch.real_weights[at], batch.parts[at])


def _lean(batch: Batch) -> np.ndarray:
    """Return what moves raw outputs from the real frequencies to those that the batch's weights favour."""
    favoured, real = (np.average(batch.Y, 1, weights) for weights in (batch.weights, batch.real_weights))
    return batch.loss.link(favoured) - batch.loss.link(real)


def _all_edges(values: np.ndarray, n_bins: int) -> list[np.ndarray]:
    return [_edges(column, n_bins) for column in np.sort(values[spread_rows(len(values), _ROWS_FOR_EDGES)].T)]


def _edges(ordered: np.ndarray, n_bins: int) -> np.ndarray:
    """Cut between values: after every one if they are few, or else at quantiles."""
    ends = np.flatnonzero(np.diff(ordered))
    if len(ends) >= n_bins:
        # By rows, by distinct values and by distance, so sparse columns and long tails keep their detail.
        distance = (ordered[ends] - ordered[0]) / (ordered[ends[-1]] - ordered[0])
        progress = (ends + 1) / len(ordered) + np.arange(len(ends)) / len(ends) + 0.7 * distance
        wanted = np.linspace(progress[0], progress[-1], n_bins + 1)[1:-1]
        ends = ends[np.unique(np.searchsorted(progress, wanted))]
    return (ordered[ends] + ordered[ends + 1]) / 2


def _bin(values: np.ndarray, edges: list[np.ndarray]) -> np.ndarray:
    """Return the bins as (columns, rows). Counting the cuts below a value is faster than searching them."""
    bins = np.empty(values.shape[::-1], dtype=np.uint8)
    for rows in batches(len(values), 1, cells_at_once=_ROWS_AT_ONCE):
        columns = np.ascontiguousarray(values[rows].T)
        for column, cuts, out in zip(columns, edges, bins[:, rows], strict=True):
            np.add.reduce((column > cuts[:, None]).view(np.uint8), axis=0, out=out)
    return bins


@dataclass(frozen=True)
class Binning:
    """One fold's columns and target statistics, as bins."""

    columns: np.ndarray
    statistics: LevelTables
    edges: list[np.ndarray]

    def __call__(self, X: Matrix) -> np.ndarray:
        return _bin(np.hstack([take_columns(X, self.columns), self.statistics(X)]), self.edges)


@dataclass(frozen=True)
class Ensemble:
    binning: Binning
    tree_sum: TreeSum
    lean: np.ndarray
    loss: Loss
    settings: Boosting

    def predict(self, X: Matrix) -> np.ndarray:
        return self.of_bins(self.binning(X))

    def of_bins(self, bins: np.ndarray) -> np.ndarray:
        return self.loss.mean(self.tree_sum.raw(bins) + self.lean[:, None]).T

    def absorb(self, batch: Batch, share: float) -> Ensemble:
        """Keep the splits, and average in the leaf values that this batch gives them."""
        rows = _fold_rows(batch, self.binning(batch.X), batch.train[0])
        new = refitted_values(self.tree_sum, rows, self.loss, self.settings)
        values = running_mean(self.tree_sum.values, new, share)
        return replace(self, tree_sum=replace(self.tree_sum, values=values))
