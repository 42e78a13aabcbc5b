"""The parts of an evaluation that look at the data and inside the fitted models."""

import re
import warnings
from collections.abc import Sequence
from inspect import getdoc
from typing import Any

import numpy as np
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

from separatix._arrays import Matrix, dense, ratio
from separatix._display.table import Table
from separatix._evidence.estimators import final_step, numbered
from separatix._evidence.importance import permutation_importance
from separatix._evidence.study import Study
from separatix._targets import Target


class Section:
    """Reads a study, and shows its own methods."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def _view(self) -> Table:
        return Table.from_rows(members_of(type(self)))

    def __repr__(self) -> str:
        return repr(self._view())

    def _repr_html_(self) -> str:
        return self._view()._repr_html_()


def members_of(cls: Any, prefix: str = "") -> list[dict[str, str]]:
    """List a class's public members, each with the first line of its docstring."""
    return [
        {
            "use": f"{prefix}.{name}{'()' * callable(getattr(cls, name))}",
            "to": (getdoc(getattr(cls, name)) or "").split("\n")[0],
        }
        for name in vars(cls)
        if not name.startswith("_")
    ]


def mean_and_std(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the sample standard deviation along the last axis, passing over NaN."""
    count = (~np.isnan(values)).sum(-1)
    mean = ratio(np.nansum(values, -1), count, np.nan)
    squares = np.nansum((values - mean[..., None]) ** 2, -1)
    return mean, np.sqrt(ratio(squares, np.maximum(count - 1, 0), np.nan))


class Data(Section):
    """What the models were judged on."""

    def summarize(self) -> Table:
        """Return the sizes and the fold plan, with what was done to the rows."""
        study = self._study
        table = study.table
        facts = {
            "target": table.target.kind,
            "usable rows": study.provenance.whole.n_rows,
            "rows used": len(study.provenance.members),
            "rows tested": study.n_scored,
            "independent units": len(np.unique(table.units)),
            "splits": study.provenance.plan,
        }
        return Table({"fact": list(facts), "value": list(facts.values())}, "Data", study.provenance.notes)

    def target(self) -> Table:
        """Return the rows and share of each class or label, or each target's spread."""
        table = self._study.table
        copies = np.bincount(self._study.provenance.owners)
        return Table(table.target.summarize(copies, table.weights), "Target")

    def columns(self) -> Table:
        """Return each column's spread and missing share, as read into numbers."""
        cohort = self._study.cohort
        readings = cohort.columns.readings
        notes = [f"{each.name!r} is not shown ({each.kind})." for each in readings if not each.n_features]
        return Table(
            {
                "column": cohort.columns.names.tolist(),
                **_statistics(cohort.cleaned if self._study.ladder else cohort.matrix),
            },
            "Columns",
            notes,
        )

    def folds(self) -> Table:
        """Return the training and test rows of each split."""
        copies = np.bincount(self._study.provenance.owners)
        rows = (
            {"fold": fold, "train": int(copies[train].sum()), "test": int(copies[test].sum())}
            for fold, (train, test) in enumerate(self._study.table.splits)
        )
        return Table.from_rows(rows, "Splits")

    def _view(self) -> Table:
        return self.summarize()


def _statistics(X: Matrix) -> dict[str, np.ndarray]:
    if not isinstance(X, np.ndarray):
        missing = np.bincount(X.indices, np.isnan(X.data), X.shape[1]) / X.shape[0]
        mean, variance = mean_variance_axis(X, 0)
        low, high = min_max_axis(X, 0, ignore_nan=True)
    else:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty columns
            mean, variance, low, high = (
                each(X, axis=0) for each in (np.nanmean, np.nanvar, np.nanmin, np.nanmax)
            )
        missing = np.isnan(X).mean(0)
    return {"mean": mean, "std": np.sqrt(variance), "min": low, "max": high, "missing": missing}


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
        model = study.model("linear" if model is None and "linear" in study.ladder else model)
        folds = [
            _coefficients(fit.estimator, study.column_names, study.table.target) for fit in study.fits(model)
        ]
        title = f"Coefficients of {model}"
        notes = ["Their sizes compare only where the features share a scale."]
        if not aggregate:
            rows = (
                {"fold": fold, "output": output, "feature": feature, "coefficient": value}
                for fold, values in enumerate(folds)
                for (output, feature), value in values.items()
            )
            return Table.from_rows(rows, title, notes)
        keys = list(dict.fromkeys(key for values in folds for key in values))
        values = np.array([[each.get(key, np.nan) for key in keys] for each in folds]).T
        outputs, features = map(list, zip(*keys, strict=True))
        mean, std = mean_and_std(values)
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
    except AttributeError, ValueError:  # a step that cannot name its outputs
        names = ()
    names = getattr(last, "feature_names_", names)
    if getattr(last, "preprocessor", None) is not None:  # a probe's x0 is then not the caller's x0
        names = [re.sub(r"^x(?=\d)", "feature ", name) for name in names]
    return list(map(str, names)) if len(names) == count else [f"feature {j}" for j in range(count)]
