"""What the fitted models say of other rows: their training rows, and held-out rows with a column shuffled."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from separatix._arrays import batches
from separatix._cohort.sampling import subsample
from separatix._evidence.estimators import predict
from separatix._evidence.study import Study
from separatix._evidence.table import PredictionTable, join
from separatix._parallel import run_tasks
from separatix._targets import Target
from separatix.data.tables._containers import Features, column_names, take_rows, with_rows_from
from separatix.metrics._counts import Weighting
from separatix.metrics._registry import Metric

MAX_COLUMNS = 2000
TRAINING_ROWS = 2000  # of each fold
_MIN_ROWS_PER_FOLD = 20
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Importance:
    """How far a score falls when a column is shuffled.

    ``drops`` is (repeats, columns), over all folds' rows together, and ``by_fold`` is (folds, columns).
    ``baseline`` is the score of the same ``n_rows`` rows as they are.
    """

    columns: tuple[str, ...]
    baseline: float
    drops: np.ndarray
    by_fold: np.ndarray
    n_rows: int

    @property
    def mean(self) -> np.ndarray:
        return self.drops.mean(0)


def training_table(study: Study, model: str) -> PredictionTable:
    """Return the model's predictions for a sample of each split's training rows, as if tested."""
    if study.prefit:
        raise ValueError("The estimator came already fitted, so its training rows are unknown.")
    sides = [train for train, _ in study.table.splits]
    return study.once(("training", model), lambda: _predict_samples(study, model, sides, TRAINING_ROWS)[0])


def permutation_importance(
    study: Study, model: str, metric: Metric, n_repeats: int = 3, max_rows: int = 2000
) -> Importance:
    """Return how far a held-out score falls when each of the caller's columns is shuffled.

    It reads about ``max_rows`` test rows in all. A ValueError says why, if it cannot be had.
    """
    if study.table.columns[model].get(metric.needs) is None:
        raise ValueError(
            f"{metric.name} needs {metric.needs}, which {model!r} does not give. Use another metric."
        )
    if len(study.column_names) > MAX_COLUMNS:
        raise ValueError(
            f"X has {len(study.column_names):,} columns, and the limit for permutation importance is "
            f"{MAX_COLUMNS:,}. Read the coefficients, or select columns first."
        )
    if n_repeats < 1 or max_rows < 2:
        raise ValueError("n_repeats must be at least 1, and max_rows at least 2.")
    key = ("importance", model, metric.name, n_repeats, max_rows)
    return study.once(key, lambda: _importance(study, model, metric, n_repeats, max_rows))


def _importance(study: Study, model: str, metric: Metric, n_repeats: int, max_rows: int) -> Importance:
    sides = study.first_tests
    table, X = _predict_samples(study, model, sides, max(_MIN_ROWS_PER_FOLD, max_rows // len(sides)))
    rng = np.random.default_rng(study.seed)
    # Values are shuffled across folds, so that a fold of one row or one group is shuffled too.
    donors = np.array([rng.permutation(len(table.rows)) for _ in range(n_repeats)])
    tasks = [
        (fit.estimator, X, rows, donors[:, rows], table.target, metric.needs)
        for fit, (_, rows) in zip(study.fits(model), table.splits, strict=False)
    ]
    shuffled = np.concatenate(run_tasks(shuffled_predictions, tasks, study.n_jobs), axis=2)
    pooled_then_folds = np.vstack([np.ones(len(sides)), np.eye(len(sides))])
    weighting = Weighting(table.weights, table.folds, pooled_then_folds)
    baseline = table.score(model, metric, weighting)
    drops = baseline - [[metric.score(table.truth, each, weighting) for each in one] for one in shuffled]
    by_fold = drops[:, :, 1:].mean(1).T
    return Importance(study.column_names, baseline[0], drops[:, :, 0].T, by_fold, len(table.rows))


def sample_table(study: Study, sides: list[np.ndarray], cap: int) -> tuple[PredictionTable, np.ndarray]:
    """Return a table that tests at most ``cap`` rows of each side, and those rows' places in the cohort."""
    whole = study.table
    drawn = [subsample(whole.target.take(side), whole.weights[side], cap, study.seed) for side in sides]
    taken = [side[chosen] for side, (chosen, _) in zip(sides, drawn, strict=True)]
    weights = np.concatenate([weights for _, weights in drawn])
    return replace(whole.testing(taken), weights=weights), np.concatenate(taken)


def _predict_samples(
    study: Study, model: str, sides: list[np.ndarray], cap: int
) -> tuple[PredictionTable, Features]:
    """Let each leading split's fit predict a sample of its side. Return the table and its rows of X."""
    table, rows = sample_table(study, sides, cap)
    X = study.cohort.raw(rows)
    tasks = [
        (fit.estimator, take_rows(X, part), table.target)
        for fit, (_, part) in zip(study.fits(model), table.splits, strict=False)
    ]
    return table.having({model: join(run_tasks(predict, tasks, study.n_jobs))}), X


def shuffled_predictions(
    estimator: Any, X: Features, rows: np.ndarray, donors: np.ndarray, target: Target, needs: str
) -> np.ndarray:
    """Predict ``rows`` of X with each column in turn taken from the ``donors`` (repeats, rows).

    The result is (columns, repeats, rows, ...).
    """

    def predicted(stacked: Features) -> Any:
        return predict(estimator, stacked, target, with_scores=needs != "decisions").get(needs)

    each_alone = np.eye(len(column_names(X)), dtype=bool)
    found = predict_swapped(predicted, X, np.tile(rows, len(donors)), donors.ravel(), each_alone)
    return found.reshape(-1, *donors.shape, *found.shape[2:])


def predict_swapped(
    predicted: Callable[[Features], np.ndarray],
    X: Features,
    rows: np.ndarray,
    donors: np.ndarray,
    swaps: np.ndarray,
) -> np.ndarray:
    """Predict ``rows`` once for each mask in ``swaps`` (masks, columns), whose columns are the donors'.

    The result is (masks, rows, ...). Few calls on stacked rows cost far less than a call for each mask.
    """
    cells_each = len(rows) * cells_per_row(X)
    parts = batches(len(swaps), cells_each, cells_at_once=_CELLS_AT_ONCE)
    found = np.concatenate([predicted(_stack(X, rows, donors, swaps[part])) for part in parts])
    return found.reshape(len(swaps), len(rows), *found.shape[1:])


def cells_per_row(X: Features) -> int:
    """Return how many cells a usual row stores."""
    if sparse.issparse(X):
        return max(1, X.nnz // X.shape[0])
    return X.shape[1] if len(X.shape) == 2 else 1


def _stack(X: Features, rows: np.ndarray, donors: np.ndarray, swaps: np.ndarray) -> Features:
    """Return one copy of ``rows`` for each mask, in which the mask's columns are the donors'."""
    if len(X.shape) == 1:
        return take_rows(X, np.where(swaps, donors, rows).ravel())
    if isinstance(X, np.ndarray):
        return np.where(swaps[:, None], X[donors], X[rows]).reshape(-1, X.shape[1])
    own = np.tile(rows, len(swaps))
    copies = np.arange(len(swaps)).repeat(len(rows))
    if sparse.issparse(X):
        stacked = X[own]
        given = X[np.tile(donors, len(swaps))]
        stacked.data[swaps[copies.repeat(np.diff(stacked.indptr)), stacked.indices]] = 0
        given.data[~swaps[copies.repeat(np.diff(given.indptr)), given.indices]] = 0
        return stacked + given
    # The donors follow the stacked rows, and are cut off once they have been drawn from.
    both = take_rows(X, np.r_[own, donors])
    places = np.arange(len(own) + len(donors))
    of_donors = np.tile(places[len(own) :], len(swaps) + 1)
    unchanged = np.zeros(len(donors), dtype=bool)
    sources = {
        column: np.where(np.r_[swaps[copies, column], unchanged], of_donors, places)
        for column in np.flatnonzero(swaps.any(0)).tolist()
    }
    return take_rows(with_rows_from(both, sources), slice(len(own)))
