"""Fitted attributes that mislead: coefficients and impurity importances."""

from typing import Any

import numpy as np
from scipy import sparse

from separatix._arrays import count_steps, dense, ratio, spread_rows
from separatix._display.text import listed
from separatix._evidence.estimators import final_step, predict
from separatix._evidence.importance import shuffled_predictions
from separatix.checks._base import MAX_NAMED, CheckNotApplicable, Observation, check
from separatix.checks._model import CheckedModel, feature_name, final_inputs, own_estimators
from separatix.metrics._counts import Weighting

_MIN_SCALE_RATIO = 10  # between columns' spreads: past this, units outweigh effects in the coefficients
_MIN_EXCESS = 3  # one term's spread over the prediction's; among uncorrelated columns it is at most 1
_MIN_STEPS = 5  # between a column's distinct values, for it to have a scale
_MIN_ROWS = 10
_MAX_ROWS = 500

# Each shuffled column costs a prediction for every row, so these bound the time.
_MAX_COLUMNS = 200
_MAX_SHUFFLED_ROWS = 1000
_MAX_PREDICTIONS = 30_000
_MAX_REPEATS = 5
_FEW_VALUES = 10  # such a column offers few splits, so impurity does not inflate it
_MIN_DROP = 0.02  # in the held-out score, beyond its noise, for a column to count as needed
_TIMES_LESS_USED = 5


@check(
    "misleading_coefficients",
    "The coefficients are not importances",
    "tip",
    "Standardise the columns and regularise, or read held-out permutation importance instead.",
)
def misleading_coefficients(model: CheckedModel) -> Observation | None:
    fit = final_step(own_estimators(model)[0])[1]
    if not hasattr(fit, "coef_"):
        raise CheckNotApplicable("The model has no coefficients.")
    rows = np.arange(len(model.study.table.rows))
    X, names = final_inputs(model, rows[spread_rows(len(rows), _MAX_ROWS)])
    if sparse.issparse(X):
        raise CheckNotApplicable("The model's inputs are sparse.")
    if len(X) < _MIN_ROWS:
        raise CheckNotApplicable(f"It needs {_MIN_ROWS} rows.")
    X = np.asarray(X, dtype=float)
    return _scales_differ(X, names) or _cancel_out(X, np.atleast_2d(dense(fit.coef_)), names)


def _scales_differ(X: np.ndarray, names: list[str] | None) -> Observation | None:
    # A flag's coefficient reads well as it is, and a nearly constant column has no scale to speak of.
    n_steps = count_steps(X)
    measured = np.flatnonzero(n_steps >= _MIN_STEPS)
    spreads = X[:, measured].std(0)
    if not len(measured) or spreads.max() < _MIN_SCALE_RATIO * spreads.min():
        return None
    wide, narrow = (feature_name(names, measured[at]) for at in (spreads.argmax(), spreads.argmin()))
    times = spreads.max() / spreads.min()
    message = (
        f"{wide!r} varies {times:,.0f} times as widely as {narrow!r}, so coefficients reflect their units."
    )
    return Observation(message, {"scale_ratio": times}, [wide, narrow])


def _cancel_out(X: np.ndarray, coefficients: np.ndarray, names: list[str] | None) -> Observation | None:
    """Find columns whose own term varies far more than the sum of all terms does."""
    excess = ratio(np.abs(coefficients) * X.std(0), (X @ coefficients.T).std(0)[:, None]).max(0)
    columns = [feature_name(names, at) for at in np.argsort(-excess) if excess[at] >= _MIN_EXCESS]
    if not columns:
        return None
    return Observation(
        f"Correlated columns have large coefficients that cancel out: {listed(columns)}. "
        f"The first one's term varies {excess.max():,.0f} times as much as the prediction does.",
        {"excess": excess.max()},
        columns[:MAX_NAMED],
    )


@check(
    "misleading_importances",
    "The impurity importances mislead",
    "tip",
    "Read held-out permutation importance instead of feature_importances_.",
)
def misleading_importances(model: CheckedModel) -> Observation | None:
    """On the first fold, find many-valued columns that rival a few-valued one in impurity but not in use."""
    fit = final_step(own_estimators(model)[0])[1]
    if (impurity := getattr(fit, "feature_importances_", None)) is None:
        raise CheckNotApplicable("The model has no impurity importances.")
    if len(impurity) > _MAX_COLUMNS:
        raise CheckNotApplicable(f"The model has more than {_MAX_COLUMNS} features.")
    test = model.study.table.splits[0][1]
    rows = test[spread_rows(len(test), min(_MAX_SHUFFLED_ROWS, _MAX_PREDICTIONS // len(impurity)))]
    X, names = final_inputs(model, rows)
    few = np.array([len(set(map(str, column))) <= _FEW_VALUES for column in np.asarray(dense(X)).T])
    # rivals[i, j]: many-valued i looks at least half as important as few-valued j.
    rivals = (~few & (impurity > 0))[:, None] & few & (impurity[:, None] >= impurity / 2)
    if not rivals.any():
        return None
    drops = _drops(model, fit, X, rows)
    noise = 0.5 / np.sqrt(len(rows))  # the largest standard error that a share can have
    is_needed = drops >= _MIN_DROP + noise
    rivals &= is_needed & (drops[:, None] <= drops / _TIMES_LESS_USED)
    if not rivals.any():
        return None
    inflated = sorted(np.flatnonzero(rivals.any(1)), key=lambda at: -impurity[at])
    pair = inflated[0], int(np.where(rivals[inflated[0]], drops, -np.inf).argmax())
    first, second = (
        f"{feature_name(names, at)!r} (importance {impurity[at]:.2f}) lowers the score by {drops[at]:.3f}"
        for at in pair
    )
    columns = [feature_name(names, at) for at in inflated]
    return Observation(
        f"Many distinct values inflate {listed(columns)}. When shuffled in held-out rows, {first}; {second}.",
        {feature_name(names, at): {"impurity": impurity[at], "held_out_drop": drops[at]} for at in pair},
        columns,
    )


def _drops(model: CheckedModel, fit: Any, X: Any, rows: np.ndarray) -> np.ndarray:
    """Shuffle the last step's own inputs, since those are what its importances describe."""
    table = model.study.table
    rng = np.random.default_rng(model.study.seed)
    target = table.target.take(rows)
    weighting = Weighting.single(table.weights[rows])
    repeats = int(np.clip(_MAX_PREDICTIONS // (X.shape[0] * X.shape[1]), 1, _MAX_REPEATS))
    donors = np.array([rng.permutation(len(rows)) for _ in range(repeats)])
    X = X.tocsr() if hasattr(X, "tocsr") else X
    shuffled = shuffled_predictions(fit, X, np.arange(len(rows)), donors, target, "decisions")
    score = target.metric().score
    whole = score(target.values, predict(fit, X, target, with_scores=False).decisions, weighting)[0]
    by_column = [[score(target.values, each, weighting)[0] for each in column] for column in shuffled]
    return whole - np.mean(by_column, axis=1)
