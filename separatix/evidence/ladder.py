"""Run the probes on a cohort's splits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse

from separatix._parallel import one_blas_thread, run_tasks
from separatix.data.cohort import Cohort
from separatix.data.matrices import Matrix
from separatix.data.scaling import Scaling, fit_scaling
from separatix.data.tables import take_rows
from separatix.data.targets import Target
from separatix.evidence.study import Study
from separatix.evidence.table import Predictions
from separatix.metrics.scorers import deciding_metrics
from separatix.probes import Probe
from separatix.probes.batch import Batch, make_batch
from separatix.probes.heads import Head, decision_settings, fit_head
from separatix.probes.ladder import size_ladder
from separatix.probes.preparation import fit_reader
from separatix.probes.rungs.base import Rung

_FOLDS_PER_BATCH = 20
_OUTPUTS_PER_BATCH = 6_000_000  # folds × outputs × (rows or columns)
_SLOWEST_FIRST = ("trees", "kernel_approx", "smooth_poly", "linear", "smooth_spline", "knn", "dummy")


@dataclass(frozen=True, eq=False)
class Ladder:
    """A cohort made ready for the probes. Each step is done once, however many probes run.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from separatix.data.cohort import build_cohort
    >>> from separatix.data.inputs import check_inputs
    >>> inputs = check_inputs(*load_iris(return_X_y=True), None, None, "classification")
    >>> ladder = Ladder(build_cohort(inputs, cv=3, max_rows=1000, n_folds=3, repeat_rows=0, seed=0))
    >>> ladder.run(Study.of(ladder.cohort), ladder.rungs("dummy", "linear")).ladder
    ('dummy', 'linear')
    """

    cohort: Cohort
    scoring: str | None = None
    preprocessor: Any = None
    seed: int = 0
    n_jobs: int | None = None

    @cached_property
    def scaling(self) -> Scaling:
        return fit_scaling(self.cohort.matrix, self.cohort.hazards.counters)

    @cached_property
    def scaled(self) -> Matrix:
        """The cohort's own columns, scaled. A preprocessor's output differs from fold to fold."""
        return self.scaling.transform(self.cohort.matrix)

    @cached_property
    def head(self) -> Head:
        metric = deciding_metrics(self.cohort.target.kind, self.scoring)[0]
        return fit_head(self.cohort.target, self.cohort.weights, *decision_settings(metric))

    @cached_property
    def batches(self) -> list[Batch]:
        cohort = self.cohort
        if self.preprocessor is not None:
            shared = (
                cohort.raw(),
                cohort.target,
                cohort.weights,
                self.head,
                self.preprocessor,
                self._leave_out,
                self.seed,
            )
            return run_tasks(_preprocessed_batch, [(*shared, *split) for split in cohort.splits], self.n_jobs)
        step = int(
            np.clip(
                _OUTPUTS_PER_BATCH // (len(cohort.target.names) * max(self.scaled.shape)), 1, _FOLDS_PER_BATCH
            )
        )
        parts = (cohort.splits[at : at + step] for at in range(0, len(cohort.splits), step))
        return [
            make_batch(self.scaled, cohort.target, cohort.weights, self.head, part, self.seed)
            for part in parts
        ]

    def rungs(self, *names: str) -> dict[str, Rung]:
        """Return the named rungs, or all, sized to this cohort."""
        (n_outputs, n_rows), n_columns = self.batches[0].Y.shape, self.batches[0].X.shape[1]
        sized = size_ladder(n_rows, n_columns, n_outputs)
        return {name: sized[name] for name in names or sized}

    def probe(self, rung: Rung | None = None, threshold: float | None = None) -> Probe:
        """Return the unfitted estimator that is this rung as it runs here."""
        return Probe(
            rung,
            target_mode="regression" if self.cohort.target.kind == "regression" else "classification",
            scoring=self.scoring,
            threshold=threshold,
            preprocessor=self.preprocessor,
            leave_out=self._leave_out,
            random_state=self.seed,
        )

    def run(self, study: Study, rungs: Mapping[str, Rung], say: Callable[[str], None] | None = None) -> Study:
        """Return the study with these probes added. One that fails goes into its ``errors``."""
        names = sorted(rungs, key=lambda name: _SLOWEST_FIRST.index(name) if name in _SLOWEST_FIRST else -1)
        tasks = [(rungs[name], batch, say and (say, name)) for name in names for batch in self.batches]
        finished = iter(run_tasks(_fit_rung, tasks, self.n_jobs))
        results = {name: [next(finished) for _ in self.batches] for name in names}
        columns, estimators, errors = dict(study.table.columns), dict(study.estimators), dict(study.errors)
        for name, rung in rungs.items():
            if failures := [result for result in results[name] if isinstance(result, str)]:
                errors[name] = failures[0]
                continue
            outputs, seconds = zip(*results[name], strict=True)
            head = self.head.tuned(pooled := np.concatenate(outputs))
            decisions, proba = head.decode(pooled)
            columns[name] = Predictions(decisions, proba, proba is not None, sum(seconds))
            estimators[name] = self.probe(rung, getattr(head, "threshold", None))
        ladder = (*study.ladder, *(name for name in rungs if name in columns))
        return replace(
            study,
            table=replace(study.table, columns=columns),
            estimators=estimators,
            errors=errors,
            ladder=ladder,
        )

    @property
    def _leave_out(self) -> tuple[int, ...]:
        return self.cohort.columns.sources(self.cohort.hazards.counters)


def _fit_rung(rung: Rung, batch: Batch, progress: Any) -> tuple[np.ndarray, float] | str:
    start = perf_counter()
    if progress:
        progress[0](f"Fitting {progress[1]}")
    try:
        with one_blas_thread():
            outputs = np.concatenate(rung.fit(batch)[1])
        if not np.isfinite(outputs).all():
            raise FloatingPointError("it gave missing or infinite predictions")
    except Exception as error:  # the report lists it, and the other probes still count
        return f"{type(error).__name__}: {error}"
    return outputs, perf_counter() - start


def _preprocessed_batch(
    X: Any,
    target: Target,
    weights: np.ndarray,
    head: Head,
    preprocessor: Any,
    leave_out: tuple[int, ...],
    seed: int,
    train: np.ndarray,
    test: np.ndarray,
) -> Batch:
    """Fit the caller's preprocessor on one fold's training rows alone."""
    with one_blas_thread():
        reader, fitted = fit_reader(take_rows(X, train), target.take(train), preprocessor, leave_out)
        scaling = fit_scaling(fitted)
        parts = [scaling.transform(fitted), scaling.transform(reader(take_rows(X, test)))]
    scaled = sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)
    rows, split = np.r_[train, test], tuple(np.split(np.arange(len(train) + len(test)), [len(train)]))
    return make_batch(scaled, target.take(rows), weights[rows], head, ((split[0], split[1]),), seed)
