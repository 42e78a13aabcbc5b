"""The rows, columns, target and splits that were evaluated."""

import warnings

import numpy as np
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

from separatix._arrays import Matrix
from separatix.display.table import Table
from separatix.report.evaluation.section import Section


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
        (mean, variance), (low, high) = mean_variance_axis(X, 0), min_max_axis(X, 0, ignore_nan=True)
    else:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty columns
            mean, variance, low, high = (
                each(X, axis=0) for each in (np.nanmean, np.nanvar, np.nanmin, np.nanmax)
            )
        missing = np.isnan(X).mean(0)
    return {"mean": mean, "std": np.sqrt(variance), "min": low, "max": high, "missing": missing}
