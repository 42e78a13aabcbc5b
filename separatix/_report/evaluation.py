"""The object that ``evaluate`` returns and a report holds."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from separatix._display.table import Table
from separatix._evidence.study import Study
from separatix._report import stored
from separatix._report.inspection import Data, Inspection, Section, members_of
from separatix._report.metrics import Metrics
from separatix._targets import Target
from separatix.checks._suite import Checks
from separatix.curves import PerformanceTable, held_out_curves
from separatix.drivers import DriverAnalysis, find_drivers


class Evaluation(Section):
    """The held-out predictions of some models on shared splits. ``help()`` lists what it can tell.

    Get one from :func:`separatix.evaluate` or ``report.evaluation``. Its results are tables: dicts of
    columns that print well, and that ``pandas.DataFrame`` takes as they are.
    """

    @property
    def models(self) -> list[str]:
        """List the models that have predictions."""
        return list(self._study.table.columns)

    @property
    def errors(self) -> dict[str, str]:
        """Say why each model that crashed did so."""
        return dict(self._study.errors)

    @property
    def data(self) -> Data:
        """Describe the rows, columns, target and splits."""
        return Data(self._study)

    @property
    def metrics(self) -> Metrics:
        """Score the models."""
        return Metrics(self._study)

    @property
    def inspection(self) -> Inspection:
        """See what the models lean on."""
        return Inspection(self._study)

    @cached_property
    def checks(self) -> Checks:
        """Look for faults in the data and the models: call summarize() on it."""
        return Checks(self._study)

    @cached_property
    def reports_(self) -> tuple[Evaluation, ...]:
        """Get an evaluation of each split alone."""
        folds = range(len(self._study.table.splits))
        return tuple(Evaluation(self._study.fold(k)) for k in folds)

    def get_estimator(self, model: str | None = None, fold: int = 0) -> Any:
        """Return the very fit that made a model's predictions for one split."""
        if fold not in range(len(self._study.table.splits)):
            raise ValueError(f"fold must be from 0 to {len(self._study.table.splits) - 1}, not {fold!r}.")
        return self._study.fits(self._study.model(model))[fold].estimator

    def get_predictions(self, model: str | None = None) -> Table:
        """Return the held-out predictions, in the order of your rows.

        Parameters
        ----------
        model : str, optional
            By default all, one after another.

        Returns
        -------
        Table
            ``model``, ``row`` (the position in X), ``fold``, ``truth``, ``prediction``, and a
            ``probability[...]`` or ``score[...]`` per class. A row appears once per split that tested it.
        """
        return predictions_table(self._study, self.models if model is None else [self._study.model(model)])

    def curves(
        self, models: str | Sequence[str] | None = None, *, bands: bool = False, **options: Any
    ) -> PerformanceTable:
        """Return the performance table behind ROC, calibration and decision curves.

        ``bands`` adds 95% bands. The options are those of :func:`separatix.curves.held_out_curves`.
        """
        resamples = self._study.resamples if bands else None
        return held_out_curves(self._study.table, models, resamples=resamples, **options)

    def drivers(self, **options: Any) -> DriverAnalysis:
        """Find the columns that carry the linear signal.

        It reads the cells that the probes read, unweighted, and each of several classes against the rest. The
        options are those of :func:`separatix.drivers.find_drivers`.
        """
        cohort = self._study.cohort
        target = cohort.target
        outputs = target.outputs
        kept = np.delete(np.arange(cohort.columns.count), cohort.left_out)
        defaults = {
            "groups": cohort.units if cohort.units.max() + 1 < len(cohort.units) else None,
            "feature_names": cohort.columns.names[kept].tolist(),
            "target_names": list(map(str, target.names[outputs].tolist())),
            "random_state": self._study.seed,
        }
        return find_drivers(cohort.cleaned[:, kept], target.matrix(float)[:, outputs], **defaults | options)

    def to_dict(self, terse: bool = True) -> dict[str, Any]:
        """Return values ready for JSON: the scores and, unless terse, the predictions too."""
        return stored.to_dict(self._study, terse)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Evaluation:
        """Read to_dict(terse=False) back, without the data or the estimators."""
        return cls(stored.from_dict(values))

    def help(self) -> None:
        """Print this list."""
        parts = {"data": Data, "metrics": Metrics, "inspection": Inspection}
        rows = []
        for row in members_of(Evaluation):
            part = parts.get(row["use"][1:])
            rows += members_of(part, row["use"]) if part else [row]
        print(Table.from_rows(rows).to_text())

    def _view(self) -> Table:
        study = self._study
        table = study.table
        scores = self.metrics.intervals() if table.columns else {}
        columns = {name: values for name, values in scores.items() if name != "metric"}
        label = study.metric().label
        return Table(
            columns and columns | {"seconds": [column.seconds for column in table.columns.values()]},
            f"{study.basis} {label} with 95% intervals: {study.n_scored:,} rows, {study.provenance.plan}",
            [
                *([f"The recommended probe is {study.recommended}."] if study.recommended else []),
                *study.provenance.notes,
                *(f"{name} crashed. {message}" for name, message in study.errors.items()),
                "More: .metrics.summarize(), .checks.summarize(), .help()",
            ],
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"_study": self._study}


def predictions_table(study: Study, models: Sequence[str]) -> Table:
    """Return one model's rows after another's. A column that a model does not give is NaN there."""
    table = study.table
    rows, entries = _in_row_order(study)
    shared = {
        "row": rows,
        "fold": table.folds[entries],
        **_decoded("truth", table.truth[entries], table.target),
    }
    parts = []
    for model in models:
        column = table.columns[model]
        part = {"model": np.repeat(np.array([model], dtype=object), len(rows)), **shared}
        part |= _decoded("prediction", column.decisions[entries], table.target)
        if column.scores is not None:
            kind = "probability" if column.are_probabilities else "score"
            part |= _by_name(kind, column.scores[entries], table.target.labels)
        parts.append(part)
    names = dict.fromkeys(name for part in parts for name in part)
    absent = np.full(len(rows), np.nan)
    return Table({name: np.concatenate([part.get(name, absent) for part in parts]) for name in names})


def _in_row_order(study: Study) -> tuple[np.ndarray, np.ndarray]:
    """Return the caller's tested rows, copies included, and where the table holds each one's prediction."""
    tested = study.table.tested
    shape = (len(study.table.rows), len(tested))
    held = sparse.csr_array((np.ones(len(tested), dtype=bool), (tested, np.arange(len(tested)))), shape)
    held = held[study.provenance.owners].sorted_indices()
    return study.provenance.members.repeat(np.diff(held.indptr)), held.indices


def _decoded(prefix: str, values: np.ndarray, target: Target) -> dict[str, np.ndarray]:
    decoded = target.decode(values)
    if decoded.dtype.names:
        return _by_name(prefix, values, target.names)
    return {prefix: decoded} if decoded.ndim == 1 else _by_name(prefix, decoded, target.names)


def _by_name(prefix: str, values: np.ndarray, names: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{prefix}[{name}]": column for name, column in zip(names.tolist(), values.T, strict=True)}
