"""What the fitted models lean on."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from separatix._arrays import dense
from separatix._targets import Target
from separatix.display.table import Table
from separatix.evidence.estimators import final_step, numbered
from separatix.evidence.importance import permutation_importance
from separatix.report.evaluation.section import Section, mean_and_std


class Inspection(Section):
    """Coefficients and importances, from each split's fitted estimator."""

    def coefficients(self, model: str | None = None, *, aggregate: bool = True) -> Table:
        """Return a linear model's coefficients, over the splits or for each.

        Parameters
        ----------
        model : str, optional
            By default the only model, or the ladder's linear probe.
        aggregate : bool, default=True
            The mean and standard deviation over the splits that have the feature, or a row per split.
        """
        study = self._study
        model = self._study.model("linear" if model is None and "linear" in study.ladder else model)
        folds = [
            _coefficients(fit.estimator, study.column_names, study.table.target) for fit in study.fits(model)
        ]
        title, notes = (
            f"Coefficients of {model}",
            ["Their sizes compare only where the features share a scale."],
        )
        if not aggregate:
            rows = (
                {"fold": fold, "output": output, "feature": feature, "coefficient": value}
                for fold, values in enumerate(folds)
                for (output, feature), value in values.items()
            )
            return Table.from_rows(rows, title, notes)
        keys = list(dict.fromkeys(key for values in folds for key in values))
        values = np.array([[each.get(key, np.nan) for key in keys] for each in folds]).T
        (outputs, features), (mean, std) = map(list, zip(*keys, strict=True)), mean_and_std(values)
        columns = {"output": outputs, "feature": features, "mean": mean, "std": std}
        return Table(columns | {"folds": np.isfinite(values).sum(1)}, title, notes)

    def permutation_importance(
        self,
        model: str | None = None,
        *,
        scoring: str | None = None,
        n_repeats: int = 5,
        max_rows: int = 2000,
    ) -> Table:
        """Return the held-out loss from shuffling each of your columns.

        Parameters
        ----------
        model : str, optional
            By default the only model, or the recommended probe.
        scoring : str, optional
            By default the main metric.
        n_repeats : int, default=5
            The shuffles of each column, over which ``std`` is taken.
        max_rows : int, default=2000
            About how many test rows are read in all.
        """
        study = self._study
        model = study.model(model)
        metric = study.metric(scoring)
        found = permutation_importance(study, model, metric, n_repeats, max_rows)
        order = np.argsort(-found.mean, kind="stable")
        mean, std = mean_and_std(found.drops.T[order])
        return Table(
            {"column": [found.columns[j] for j in order], "importance": mean, "std": std},
            f"Permutation importance for {model}, in {scoring or metric.name} "
            f"on {found.n_rows:,} held-out rows",
            ["Columns that stand in for each other can each look unimportant."],
        )


def _coefficients(estimator: Any, columns: Sequence[str], target: Target) -> dict[tuple[Any, str], float]:
    """Return the coefficients by output and feature."""
    transformers, last = final_step(estimator)
    last = getattr(last, "regressor_", last)
    if not hasattr(last, "coef_"):
        raise ValueError(f"{type(last).__name__} has no coefficients. Use permutation_importance().")
    weights = np.atleast_2d(dense(last.coef_))
    features = numbered(_features(transformers, last, columns, weights.shape[1]))
    if hasattr(last, "intercept_"):
        features = [*features, "(intercept)"]
        weights = np.column_stack([weights, np.broadcast_to(last.intercept_, len(weights))])
    return {
        (output, feature): value
        for output, row in zip(target.coefficient_rows(last, len(weights)), weights.tolist(), strict=True)
        for feature, value in zip(features, row, strict=True)
    }


def _features(transformers: list, last: Any, columns: Sequence[str], count: int) -> list[str]:
    names: Any = columns
    try:
        for step in transformers:
            names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
    except (AttributeError, ValueError):  # a step that cannot name its outputs
        names = ()
    names = getattr(last, "feature_names_", names)
    if getattr(last, "preprocessor", None) is not None:  # a probe's x0 is then not the caller's x0
        names = [re.sub(r"^x(?=\d)", "feature ", name) for name in names]
    return list(map(str, names)) if len(names) == count else [f"feature {j}" for j in range(count)]
