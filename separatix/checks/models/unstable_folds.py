"""Scores that depend on which rows were held out."""

import numpy as np
from scipy.special import chdtrc

from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.models.checked import CheckedModel
from separatix.metrics._registry import lookup_metric
from separatix.metrics.weighting import Weighting

_MIN_FOLDS, _MIN_FOLD_ROWS = 3, 5
_MIN_SPREAD, _WIDE_SPREAD = 0.05, 0.10
_MAX_P_VALUE = 0.001
_DRAWS, _BUCKETS = 200, 1000


@check(
    "unstable_folds",
    "The score varies between folds",
    "issue",
    "Look at the rows of the worst fold for a group, a period or outliers. Quote the spread with the score.",
)
def unstable_folds(model: CheckedModel) -> Observation | None:
    table, n_folds = model.study.table, len(model.study.table.splits)
    if n_folds < _MIN_FOLDS or len(table.tested) < _MIN_FOLD_ROWS * n_folds:
        raise CheckNotApplicable(f"It needs {_MIN_FOLDS} folds of {_MIN_FOLD_ROWS} test rows or more.")
    scores = _scores(model, table.by_fold())
    spread = float(np.nanstd(scores, ddof=1))
    if not spread >= _MIN_SPREAD:
        return None
    by_chance = float(np.nanstd(_scores(model, _random_folds(model))))
    freedom = min(n_folds - 1, max(len(model.study.first_pass) - 1, 2))
    beyond = by_chance == 0 or chdtrc(freedom, freedom * (spread / by_chance) ** 2) < _MAX_P_VALUE
    if not beyond and spread < _WIDE_SPREAD:
        return None
    why = "more than their size explains" if beyond else "as few rows, or a few extreme ones, would make it"
    return Observation(
        f"Its {table.target.metric().label} runs from {np.nanmin(scores):.3f} to "
        f"{np.nanmax(scores):.3f} over the folds, {why}.",
        {
            "scores": scores,
            "spread": spread,
            "spread_by_chance": by_chance,
            "worst_fold": np.nanargmin(scores),
        },
        severity="issue" if beyond else "tip",
    )


def _scores(model: CheckedModel, weighting: Weighting) -> np.ndarray:
    table = model.study.table
    squared_error = lookup_metric("mse", model.kind)
    with np.errstate(invalid="ignore"):  # a random fold may be empty
        if squared_error is None:
            return table.score(model.name, table.target.metric(), weighting)
        # R² about each fold's own mean would swing with the fold's variance, however steady the errors.
        mse = -table.score(model.name, squared_error, weighting)
    centred = table.truth - table.pooled().means(table.truth)
    return 1 - mse / table.pooled().means(centred**2).mean()


def _random_folds(model: CheckedModel) -> Weighting:
    """Return random sets of rows that vary as much as real folds of like rows would."""
    table, rng = model.study.table, np.random.default_rng(model.study.seed)
    share = len(table.tested) / len(table.splits) / len(np.unique(table.tested))
    buckets = rng.permutation(len(table.rows))[table.tested] % _BUCKETS
    chosen = rng.random((_DRAWS, _BUCKETS)) < share / (1 + share)  # this undoes the finite-population factor
    return Weighting(table.weights[table.tested], buckets, chosen.astype(float))
