"""A prediction table with the data and the estimators behind it, for the questions that need a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from separatix._parallel import run_tasks
from separatix.data.cohort import Cohort
from separatix.data.sampling import subsample
from separatix.data.tables import take_rows
from separatix.evidence.bootstrap import Resamples, draw_resamples
from separatix.evidence.estimators import (
    FoldFit,
    Run,
    behind,
    fit_keyword,
    fit_split,
    join,
    name_estimators,
    predict,
    run_estimators,
)
from separatix.evidence.importance import MAX_COLUMNS, Importance, column_names, shuffled_predictions
from separatix.evidence.table import PredictionTable
from separatix.metrics.scorers import SCORERS, deciding_metrics
from separatix.metrics.weighting import Weighting

TRAINING_ROWS = 2000  # of each fold
_MIN_ROWS_PER_FOLD = 20


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The models that were run on one cohort. What needs a fitted model is worked out once, on demand.

    ``estimators`` has an unfitted estimator for each column of ``table``, and ``errors`` a message for each
    model that crashed. ``ladder`` names the columns that are probes. ``kept`` holds the fits of the caller's
    own estimators; a probe is fitted again when asked for. Where the estimators came already fitted
    (``prefit``), there is one split, and it has no training rows.
    """

    cohort: Cohort
    table: PredictionTable
    estimators: Mapping[str, Any] = field(default_factory=dict)
    errors: Mapping[str, str] = field(default_factory=dict)
    n_resamples: int = 500
    seed: int = 0
    n_jobs: int | None = None
    ladder: tuple[str, ...] = ()
    recommended: str | None = None
    kept: Mapping[str, tuple[FoldFit, ...]] = field(default_factory=dict)
    scoring: str | None = None  # as the caller gave it

    @classmethod
    def of(cls, cohort: Cohort, **settings: Any) -> "Study":
        """Return a study of this cohort with no models yet."""
        table = PredictionTable(cohort.target, cohort.weights, cohort.units, cohort.rows, cohort.splits, {})
        return cls(cohort, table, **settings)

    def with_candidates(self, candidates: Any, preprocessor: Any = None) -> "Study":
        """Run the caller's estimators, a list or a dict, on the same splits. A crash goes into ``errors``."""
        named = name_estimators(candidates, taken={*self.ladder, *self.table.columns, *self.errors})
        named = {name: behind(preprocessor, estimator) for name, estimator in named.items()}
        return self.with_runs(named, run_estimators(named, self.cohort, self.n_jobs))

    def with_runs(self, estimators: Mapping[str, Any], results: Mapping[str, Run | Exception]) -> "Study":
        """Return a study that also has these results of ``run_estimators``."""
        runs = {name: run for name, run in results.items() if isinstance(run, Run)}
        errors = {name: f"{type(bad).__name__}: {bad}" for name, bad in results.items() if name not in runs}
        columns = {**self.table.columns, **{name: run.predictions for name, run in runs.items()}}
        return replace(
            self,
            table=replace(self.table, columns=columns),
            estimators={**self.estimators, **{name: estimators[name] for name in runs}},
            errors={**self.errors, **errors},
            kept={**self.kept, **{name: run.fits for name, run in runs.items()}},
        )

    def fold(self, fold: int) -> "Study":
        """Return the study of one split alone."""
        table = one_split(self.table, fold)
        kept = {name: (fits[fold],) for name, fits in self.kept.items()}
        return replace(self, cohort=replace(self.cohort, splits=table.splits), table=table, kept=kept)

    @property
    def candidates(self) -> tuple[str, ...]:
        """The columns that are the caller's own estimators."""
        return tuple(name for name in self.table.columns if name not in self.ladder)

    @property
    def prefit(self) -> bool:
        """Whether the estimators came already fitted, so that their training rows are unknown."""
        return any(len(train) == 0 for train, _ in self.table.splits)

    @property
    def unweighted(self) -> tuple[str, ...]:
        """The candidates that could not be given the caller's weights to train with."""
        if self.cohort.inputs.weights is None or self.prefit:
            return ()
        return tuple(
            name for name in self.candidates if not fit_keyword(self.estimators[name], "sample_weight")
        )

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        """The caller's own columns."""
        return column_names(self.cohort.raw(slice(1)))

    @cached_property
    def resamples(self) -> Resamples:
        return draw_resamples(self.table, self.n_resamples, self.seed)

    @cached_property
    def first_pass(self) -> range:
        """The leading splits that test as many rows as there are: one repeat of repeated folds."""
        tested = np.cumsum([len(test) for _, test in self.table.splits])
        return range(min(len(tested), int(np.searchsorted(tested, len(self.table.rows))) + 1))

    def fits(self, model: str, folds: Sequence[int] | None = None) -> tuple[FoldFit, ...]:
        """Return the model as fitted on these splits (by default, all), with its times."""
        folds = range(len(self.table.splits)) if folds is None else folds
        if model in self.kept:
            return tuple(self.kept[model][fold] for fold in folds)
        if missing := [fold for fold in folds if ("fit", model, fold) not in self._cache]:
            cohort = self.cohort
            # A probe learns from the cohort as the ladder did: copies merged, sampled rows weighted.
            data = (self.estimators[model], cohort.raw(), cohort.target, cohort.weights, None)
            results = run_tasks(fit_split, [(*data, *cohort.splits[fold]) for fold in missing], self.n_jobs)
            self._cache.update({("fit", model, k): fit for k, (fit, _) in zip(missing, results, strict=True)})
        return tuple(self._cache["fit", model, fold] for fold in folds)

    def fitted(self, model: str, fold: int = 0) -> Any:
        """Return the model's estimator as fitted on one split."""
        return self.fits(model, [fold])[0].estimator

    def times(self, model: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the seconds that the model took to fit, and to predict, on each split."""
        fits = self.fits(model)
        return np.array([fit.fit_seconds for fit in fits]), np.array([fit.predict_seconds for fit in fits])

    def training(self, model: str) -> PredictionTable:
        """Return the model's predictions for its training rows, at most ``TRAINING_ROWS`` of each split's.

        They stand where a table has its test rows, so ``score``, ``pooled`` and ``by_fold`` work as usual.
        """
        if self.prefit:
            raise ValueError("The estimator came already fitted, so its training rows are unknown.")
        sides = [train for train, _ in self.table.splits]
        return self._once(("training", model), lambda: self._predict(model, sides, TRAINING_ROWS)[0])

    def training_scores(self, model: str, metric: str) -> np.ndarray:
        """Return the model's score on each split's training rows."""
        table = self.training(model)
        return table.score(model, metric, table.by_fold())

    def importance(
        self, model: str, metric: str | None = None, n_repeats: int = 3, max_rows: int = 2000
    ) -> Importance:
        """Return how far a held-out score falls when each of the caller's columns is shuffled.

        It reads about ``max_rows`` test rows in all. A ValueError says why, if it cannot be had.
        """
        metric = metric or deciding_metrics(self.table.target.kind, self.scoring)[0]
        needs = SCORERS[self.table.target.kind][metric].needs
        if self.table.columns[model].get(needs) is None:
            raise ValueError(f"{metric} needs {needs}, which {model!r} does not give. Use another metric.")
        if len(self.column_names) > MAX_COLUMNS:
            raise ValueError(
                f"X has {len(self.column_names):,} columns, and the limit for permutation importance is "
                f"{MAX_COLUMNS:,}. Read the coefficients, or select columns first."
            )
        if n_repeats < 1 or max_rows < 2:
            raise ValueError("n_repeats must be at least 1, and max_rows at least 2.")
        arguments = (model, metric, n_repeats, max_rows)
        return self._once(("importance", *arguments), lambda: self._importance(*arguments))

    def _importance(self, model: str, metric: str, n_repeats: int, max_rows: int) -> Importance:
        sides = [self.table.splits[fold][1] for fold in self.first_pass]
        table, X = self._predict(model, sides, max(_MIN_ROWS_PER_FOLD, max_rows // len(sides)))
        scorer, rng = SCORERS[table.target.kind][metric], np.random.default_rng(self.seed)
        # Values are shuffled across folds, so that a fold of one row or one group is shuffled too.
        donors = np.array([rng.permutation(len(table.rows)) for _ in range(n_repeats)])
        tasks = [
            (fit.estimator, X, rows, donors[:, rows], table.target, scorer.needs)
            for fit, (_, rows) in zip(self.fits(model, self.first_pass), table.splits, strict=True)
        ]
        shuffled = np.concatenate(run_tasks(shuffled_predictions, tasks, self.n_jobs), axis=2)
        weighting = Weighting(
            table.weights, table.folds, np.vstack([np.ones(len(sides)), np.eye(len(sides))])
        )
        baseline = table.score(model, metric, weighting)
        drops = baseline - [[scorer.score(table.truth, each, weighting) for each in one] for one in shuffled]
        by_fold = drops[:, :, 1:].mean(1).T
        return Importance(self.column_names, metric, baseline[0], drops[:, :, 0].T, by_fold, len(table.rows))

    def _predict(self, model: str, sides: list[np.ndarray], cap: int) -> tuple[PredictionTable, Any]:
        """Let each leading split's fit predict a sample of its side. Return the table and its rows of X."""
        samples, weights = zip(*(self._sample(side, cap) for side in sides), strict=True)
        rows = np.concatenate(samples)
        X, target = self.cohort.raw(rows), self.table.target.take(rows)
        parts = np.split(np.arange(len(rows)), np.cumsum([len(sample) for sample in samples])[:-1])
        fits = self.fits(model, range(len(sides)))
        tasks = [(fit.estimator, take_rows(X, part), target) for fit, part in zip(fits, parts, strict=True)]
        columns = {model: join(run_tasks(predict, tasks, self.n_jobs))}
        splits = tuple((part[:0], part) for part in parts)
        units, origins = self.table.units[rows], self.table.rows[rows]
        return PredictionTable(target, np.concatenate(weights), units, origins, splits, columns), X

    def _sample(self, side: np.ndarray, cap: int) -> tuple[np.ndarray, np.ndarray]:
        """Return at most ``cap`` of these cohort rows, rare classes kept, and the weight of each."""
        chosen, weights = subsample(self.table.target.take(side), self.table.weights[side], cap, self.seed)
        return side[chosen], weights

    @cached_property
    def _cache(self) -> dict[tuple, Any]:
        return {}

    def _once(self, key: tuple, compute: Callable[[], Any]) -> Any:
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the caches, and the rows of X outside the cohort."""
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        inputs, members = self.cohort.inputs, self.cohort.members
        if len(members) < len(inputs.target):
            X = _CohortRows(take_rows(inputs.X, members), members, inputs.X.shape)
            state["cohort"] = replace(self.cohort, inputs=replace(inputs, X=X))
        return state


def split_slices(table: PredictionTable) -> list[slice]:
    """Return where each split's predictions lie in the table's columns."""
    ends = accumulate((len(test) for _, test in table.splits), initial=0)
    return [slice(start, stop) for start, stop in pairwise(ends)]


def one_split(table: PredictionTable, fold: int) -> PredictionTable:
    """Return the table of one split alone, with an equal share of the time."""
    part = split_slices(table)[fold]
    columns = {
        name: replace(
            column,
            decisions=column.decisions[part],
            scores=None if column.scores is None else column.scores[part],
            seconds=column.seconds / len(table.splits),
        )
        for name, column in table.columns.items()
    }
    return replace(table, splits=(table.splits[fold],), columns=columns)


@dataclass(frozen=True)
class _CohortRows:
    """Some rows of X, found by their positions in the whole."""

    X: Any
    positions: np.ndarray
    shape: tuple[int, ...]

    def __getitem__(self, rows: np.ndarray) -> Any:
        return take_rows(self.X, np.searchsorted(self.positions, rows))
