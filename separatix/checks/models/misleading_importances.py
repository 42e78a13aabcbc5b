"""Impurity importances that favour a column for its many distinct values (Strobl and others, 2007)."""

from typing import Any

import numpy as np

from separatix._arrays import dense, spread_rows
from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.models.checked import CheckedModel, feature_name, final_inputs, own_estimators
from separatix.display.text import listed
from separatix.evidence.estimators import final_step, predict
from separatix.evidence.importance import shuffled_predictions
from separatix.metrics.weighting import Weighting

_MAX_COLUMNS = 200
_MAX_ROWS, _MAX_PREDICTIONS, _MAX_REPEATS = 1000, 30_000, 5
_FEW_VALUES = 10
_MIN_DROP = 0.02


@check(
    "misleading_importances",
    "The impurity importances mislead",
    "tip",
    "Read held-out permutation importance instead of feature_importances_.",
)
def misleading_importances(model: CheckedModel) -> Observation | None:
    fit = final_step(own_estimators(model)[0])[1]
    if (impurity := getattr(fit, "feature_importances_", None)) is None:
        raise CheckNotApplicable("The model has no impurity importances.")
    if len(impurity) > _MAX_COLUMNS:
        raise CheckNotApplicable(f"The model has more than {_MAX_COLUMNS} features.")
    test = model.study.table.splits[0][1]
    rows = test[spread_rows(len(test), min(_MAX_ROWS, _MAX_PREDICTIONS // len(impurity)))]
    X, names = final_inputs(model, rows)
    few = np.array([len(set(map(str, column))) <= _FEW_VALUES for column in np.asarray(dense(X)).T])
    # rivals[i, j]: many-valued i looks at least half as important as few-valued j.
    rivals = (~few & (impurity > 0))[:, None] & few & (impurity[:, None] >= impurity / 2)
    if not rivals.any():
        return None
    drops = _drops(model, fit, X, rows)
    rivals &= (drops >= _MIN_DROP + 0.5 / np.sqrt(len(rows))) & (drops[:, None] <= drops / 5)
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
    table, rng = model.study.table, np.random.default_rng(model.study.seed)
    target, weighting = table.target.take(rows), Weighting.single(table.weights[rows])
    repeats = int(np.clip(_MAX_PREDICTIONS // (X.shape[0] * X.shape[1]), 1, _MAX_REPEATS))
    donors = np.array([rng.permutation(len(rows)) for _ in range(repeats)])
    X = X.tocsr() if hasattr(X, "tocsr") else X
    shuffled = shuffled_predictions(fit, X, np.arange(len(rows)), donors, target, "decisions")
    score = target.metric().score
    whole = score(target.values, predict(fit, X, target, with_scores=False).decisions, weighting)[0]
    return whole - np.array(
        [[score(target.values, each, weighting)[0] for each in one] for one in shuffled]
    ).mean(1)
