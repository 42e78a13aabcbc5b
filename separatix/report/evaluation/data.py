"""The rows, columns, target and splits that were evaluated."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

from separatix.data.matrices import Matrix
from separatix.display.table import Table
from separatix.report.evaluation.section import Section


class Data(Section):
    """What the models were judged on."""

    def summarize(self) -> Table:
        """Return the sizes and the fold plan, with what was done to the rows."""
        record, table = self._record, self._record.table
        facts = {
            "target": table.target.kind,
            "usable rows": record.whole.n_rows,
            "rows used": len(record.members),
            "rows tested": record.n_scored,
            "independent units": len(np.unique(table.units)),
            "splits": record.plan,
        }
        return Table({"fact": list(facts), "value": list(facts.values())}, "Data", record.notes)

    def target(self) -> Table:
        """Return the rows and share of each class or label, or each target's spread."""
        table = self._record.table
        target, names = table.target, table.target.names.tolist()
        if target.kind == "regression":
            return Table({"target": names, **_statistics(target.values)}, "Target")
        counts = (np.bincount(self._record.owners), table.weights / table.weights.sum())
        if target.kind == "multilabel":
            rows, shares = (each @ target.values for each in counts)
        else:
            rows, shares = (np.bincount(target.values, each, len(names)) for each in counts)
        key = "label" if target.kind == "multilabel" else "class"
        return Table({key: names, "rows": rows.astype(int), "share": shares}, "Target")

    def columns(self) -> Table:
        """Return each column's spread and missing share, as read into numbers."""
        cohort = self._study.cohort
        readings = () if cohort.columns.encoder is None else cohort.columns.encoder.columns_
        notes = [f"{each.name!r} is not shown ({each.kind})." for each in readings if not each.n_features]
        return Table(
            {"column": cohort.columns.names.tolist(), **_statistics(cohort.matrix)}, "Columns", notes
        )

    def folds(self) -> Table:
        """Return the training and test rows of each split."""
        copies = np.bincount(self._record.owners)
        rows = (
            {"fold": fold, "train": int(copies[train].sum()), "test": int(copies[test].sum())}
            for fold, (train, test) in enumerate(self._record.table.splits)
        )
        return Table.from_rows(rows, "Splits")

    def _view(self) -> Table:
        return self.summarize()


def _statistics(X: Matrix) -> dict[str, np.ndarray]:
    if sparse.issparse(X):
        missing = np.bincount(X.indices, np.isnan(X.data), X.shape[1]) / X.shape[0]
        (mean, variance), (low, high) = mean_variance_axis(X, 0), min_max_axis(X, 0, ignore_nan=True)
    else:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty columns
            mean, variance, low, high = (
                each(X, axis=0) for each in (np.nanmean, np.nanvar, np.nanmin, np.nanmax)
            )
        missing = np.isnan(X).mean(0)
    return {"mean": mean, "std": np.sqrt(variance), "min": low, "max": high, "missing": missing}
