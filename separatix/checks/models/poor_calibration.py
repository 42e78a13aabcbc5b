"""Probabilities that do not match how often things happen."""

import numpy as np
from scipy.special import chdtrc

from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.models.checked import CheckedModel

_BINS = 10
_MIN_ERROR = 0.05
_MAX_P_VALUE = 0.001


@check(
    "poor_calibration",
    "The probabilities are poorly calibrated",
    "tip",
    "If you use the probabilities as risks, wrap the model in CalibratedClassifierCV.",
)
def poor_calibration(model: CheckedModel) -> Observation | None:
    stated, happened, weights = _claims(model)
    bins = np.minimum((stated * _BINS).astype(np.intp), _BINS - 1)
    total, squares, said, seen = (
        np.bincount(bins, part).astype(float)
        for part in (weights, weights**2, weights * stated, weights * happened)
    )
    used = total > 0
    said, seen, sizes = said[used] / total[used], seen[used] / total[used], total[used] ** 2 / squares[used]
    gaps = np.abs(said - seen)
    error = np.average(gaps, weights=total[used])
    variances = np.maximum(np.maximum(said * (1 - said), seen * (1 - seen)), 1 / (sizes + 3)) / sizes
    if error < _MIN_ERROR or chdtrc(len(gaps), (gaps**2 / variances).sum()) >= _MAX_P_VALUE:
        return None
    worst = (gaps * total[used]).argmax()
    return Observation(
        f"They are off by {error:.1%} on average. What it gives {said[worst]:.0%} happens "
        f"{seen[worst]:.0%} of the time.",
        {"expected_calibration_error": error, "stated": said, "observed": seen},
    )


def _claims(model: CheckedModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return stated probabilities, whether each came true, and weights. Of many classes, the likeliest."""
    if (proba := model.predictions.get("probabilities")) is None:
        raise CheckNotApplicable("The model gives no probabilities.")
    table = model.study.table
    once = np.unique(table.tested, return_index=True)[1]  # a row tested again is no new evidence
    rows = table.tested[once]
    stated, happened = table.target.take(rows).claims(proba[once])
    weights = table.weights[rows] / table.weights[rows].max()
    return stated.ravel(), happened.ravel(), weights.repeat(stated.shape[1])
