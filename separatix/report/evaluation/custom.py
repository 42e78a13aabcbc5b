"""Score with the caller's own function, or with any of scikit-learn's scorers."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np

from separatix.evidence.study import Study
from separatix.evidence.table import PredictionTable


def takes_estimator(scorer: Callable) -> bool:
    """Tell ``scorer(estimator, X, y)`` from ``metric(y_true, y_pred)``."""
    parameters = signature(scorer).parameters.values()
    positional = [
        each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    return sum(each.default is each.empty for each in positional) >= 3


class CustomScorer:
    """Calls a function fold by fold. ``unweighted`` tells whether it had to go without the weights."""

    def __init__(self, function: Callable) -> None:
        self.function, self.unweighted = function, False

    def of_estimators(self, study: Study, model: str) -> np.ndarray:
        table, scores = study.table, []
        for fit, (_, test) in zip(study.fits(model), table.splits, strict=True):
            y = table.target.decode(table.target.values[test])
            scores.append(self._call(table.weights[test], fit.estimator, study.cohort.raw(test), y))
        return np.array(scores)

    def of_predictions(self, table: PredictionTable, model: str, pooled: bool) -> np.ndarray:
        truth, predicted = map(table.target.decode, (table.truth, table.columns[model].decisions))
        weights, parts = table.weights[table.tested], [slice(None)] if pooled else table.split_slices()
        return np.array(
            [self._call(weights[part], truth[part].copy(), predicted[part].copy()) for part in parts]
        )

    def _call(self, weights: np.ndarray, *arguments: Any) -> float:
        if np.ptp(weights) > 0:
            try:
                return float(self.function(*arguments, sample_weight=weights))
            except TypeError as error:  # a scorer's signature does not show what its metric takes
                if "sample_weight" not in str(error):
                    raise
                self.unweighted = True
        return float(self.function(*arguments))
