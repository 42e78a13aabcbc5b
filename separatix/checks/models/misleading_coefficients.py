"""Coefficients that should not be read as importances."""

import numpy as np
from scipy import sparse

from separatix._arrays import dense, ratio, spread_rows
from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.models.checked import CheckedModel, feature_name, final_inputs, own_estimators
from separatix.display.text import listed
from separatix.evidence.estimators import final_step

_MIN_SCALE_RATIO = 10
_MIN_EXCESS = 3
_MIN_ROWS, _MAX_ROWS = 10, 500
_MAX_NAMED = 100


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
    measured = np.flatnonzero((np.diff(np.sort(X, axis=0), axis=0) > 0).sum(0) >= 5)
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
        columns[:_MAX_NAMED],
    )
