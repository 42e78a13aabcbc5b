"""The one holder of a prediction table: with the data and the fitted models, or as it was stored."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from textwrap import shorten
from typing import Any

import numpy as np

from separatix._cohort.cohort import Cohort
from separatix._cohort.narration import IN_SAMPLE, describe_rows, describe_sample
from separatix._display.text import blanked, listed
from separatix._evidence.estimators import FoldFit, Run
from separatix._evidence.intervals import Resamples, Scores, draw_resamples, score_models
from separatix._evidence.provenance import Coverage, Provenance, target_fingerprint
from separatix._evidence.table import PredictionTable, count_leading
from separatix._messages import describe_crash, named
from separatix.data.tables._containers import Features, column_names, take_rows
from separatix.metrics._registry import Metric

_NEEDS_DATA = (
    "This needs the data and the estimators, and an evaluation read from JSON has only their predictions. "
    "Run it again, or store the evaluation itself with pickle."
)
_LONGEST_CAUSE = 70  # characters of an estimator's error
_UNEVEN_SAMPLE = 1.2  # the ratio of two rows' chances of being drawn that is worth a note


def main_probe(recommended: str | None, ladder: Collection[str]) -> str | None:
    """Return the probe that stands for the ladder: the recommended one, or else the linear one."""
    return next((name for name in (recommended, "linear") if name in ladder), None)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The models that were run on one cohort.

    ``source`` is the cohort, or for a study that was stored, what is left of it. ``runs`` has the fitted
    models behind each column of ``table``, and ``errors`` a message for each model that crashed.
    ``ladder`` names the columns that are probes.
    """

    table: PredictionTable
    source: Cohort | Provenance
    scoring: Any = None  # as the caller gave it
    n_resamples: int = 500
    seed: int = 0
    n_jobs: int | None = None
    ladder: tuple[str, ...] = ()
    recommended: str | None = None
    runs: Mapping[str, Run] = field(default_factory=dict)
    errors: Mapping[str, str] = field(default_factory=dict)
    plan: str | None = None  # in place of the source's, for one split of several

    @classmethod
    def of(cls, cohort: Cohort, **settings: Any) -> Study:
        """Return a study of this cohort with no models yet."""
        table = PredictionTable(cohort.target, cohort.weights, cohort.units, cohort.rows, cohort.splits, {})
        return cls(table, cohort, **settings)

    def with_runs(self, results: Mapping[str, Run | Exception]) -> Study:
        """Return a study that also has these models."""
        runs = {name: run for name, run in results.items() if isinstance(run, Run)}
        errors = {name: describe_crash(bad) for name, bad in results.items() if name not in runs}
        table = self.table.having(
            {**self.table.columns, **{name: run.predictions for name, run in runs.items()}}
        )
        errors = {**self.errors, **errors}
        return self._resampled_alike(table=table, runs={**self.runs, **runs}, errors=errors)

    def with_probes(self, results: Mapping[str, Run | Exception]) -> Study:
        study = self.with_runs(results)
        ladder = (*self.ladder, *(name for name in results if name in study.runs))
        return study._resampled_alike(ladder=ladder)

    def _resampled_alike(self, **changes: Any) -> Study:
        """Return a study of the same test rows, which keeps the resamples if they have been drawn."""
        study = replace(self, **changes)
        if "resamples" in vars(self):
            vars(study)["resamples"] = self.resamples
        return study

    def recommending(self, probe: str | None) -> Study:
        """Return the study with this as its recommended probe, and with the scores that it has worked out."""
        study = replace(self, recommended=probe if probe in self.ladder else None)
        vars(study).update(vars(self) | {"recommended": study.recommended})
        return study

    def fold(self, fold: int) -> Study:
        """Return the study of one split alone."""
        n_splits = len(self.table.splits)
        table = self.table.one_split(fold)
        source = replace(self.source, splits=table.splits) if isinstance(self.source, Cohort) else self.source
        runs = {name: replace(run, fits=(run.fits[fold],)) for name, run in self.runs.items()}
        plan = f"split {fold} of {n_splits}" if n_splits > 1 else self.provenance.plan
        return replace(self, table=table, source=source, runs=runs, plan=plan)

    # The models

    @property
    def candidates(self) -> tuple[str, ...]:
        """The columns that are the caller's own estimators."""
        return tuple(name for name in self.table.columns if name not in self.ladder)

    @property
    def main_probe(self) -> str | None:
        return main_probe(self.recommended, self.ladder)

    def model(self, name: str | None) -> str:
        """Return the model that the caller named, or the one that goes without saying."""
        names = list(self.table.columns)
        if name is None:
            name = names[0] if len(names) == 1 else self.main_probe
        if name is not None and name in self.errors:
            raise ValueError(f"{name!r} crashed, so it has no results: {self.errors[name]}")
        if name is None or name not in names:
            raise ValueError(f"Name one of the models: {', '.join(map(repr, names))}.")
        return name

    # The scores

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """Those that decide; the first is the main one."""
        return self.once(("metrics",), lambda: self.table.target.deciding_metrics(self.scoring))

    def metric(self, name: str | None = None) -> Metric:
        return self.metrics[0] if name in (None, self.metrics[0].name) else self.table.target.metric(name)

    @cached_property
    def resamples(self) -> Resamples:
        return draw_resamples(self.table, self.n_resamples, self.seed)

    def scores(self, metric: Metric) -> Scores:
        """Return every model's pooled score, and how they vary."""
        return self.once(("scores", metric.name), lambda: score_models(self.table, metric, self.resamples))

    @cached_property
    def first_pass(self) -> range:
        """The leading splits that test as many rows as there are: one repeat of repeated folds."""
        return range(count_leading(self.table.splits, len(self.table.rows)))

    @property
    def first_tests(self) -> list[np.ndarray]:
        """The test rows of each split in the first pass."""
        return [self.table.splits[fold][1] for fold in self.first_pass]

    # The rows

    @cached_property
    def provenance(self) -> Provenance:
        source = self.source
        found = source if isinstance(source, Provenance) else Provenance.of(source, tuple(self._notes()))
        return replace(found, plan=self.plan or found.plan)

    @cached_property
    def coverage(self) -> Coverage:
        """The whole, unless the splits leave some rows untested."""
        members = self.provenance.members
        owners = self.provenance.owners
        counted = np.isin(owners, self.table.tested)
        if counted.all():
            return self.provenance.whole
        fingerprint = target_fingerprint(self.table.target.take(owners[counted]))
        return Coverage(fingerprint, int(counted.sum()), np.searchsorted(members[counted], self.table.rows))

    @property
    def n_scored(self) -> int:
        """How many of the caller's rows have a prediction."""
        return int(np.isin(self.provenance.owners, self.table.tested).sum())

    @property
    def basis(self) -> str:
        """The word that heads a table of scores. Rows too few to split were scored on themselves."""
        return "In-sample" if self.provenance.plan == IN_SAMPLE else "Held-out"

    @property
    def prefit(self) -> bool:
        """Whether the estimators came already fitted, so that their training rows are unknown."""
        return any(len(train) == 0 for train, _ in self.table.splits)

    def _notes(self) -> Iterator[str]:
        if sample := describe_sample(self.cohort):
            yield f"{sample} Raise {named('max_samples')} for more."
        yield from describe_rows(self.cohort)
        yield from self.describe_candidates()

    def describe_candidates(self) -> Iterator[str]:
        """Yield what the caller's own estimators went without."""
        if self.prefit:
            yield "Nothing was refitted. The scores hold only if these rows were not used in training."
        if self.prefit or not self.candidates:
            return
        for name in self.candidates:
            if (error := self.runs[name].unreadable) is not None:
                first_line = blanked(error.partition("\n")[0])
                cause = shorten(first_line, _LONGEST_CAUSE, placeholder="...").rstrip(".")
                yield (
                    f"{name!r} could not read X as it is ({cause}), so it got the built-in encoding: "
                    "indicators for levels, scaled numbers and filled gaps."
                )
        unweighted = [name for name in self.candidates if not self.runs[name].takes_weights]
        if unweighted and self.cohort.inputs.weights is not None:
            yield f"Scored with the weights, but trained without, as fit takes none: {listed(unweighted)}."
        stands_for = self.cohort.stands_for()
        if stands_for.max() > _UNEVEN_SAMPLE * stands_for.min():
            yield (
                "The sample favours rare classes. Weights correct for that, in scoring and where an "
                "estimator takes them."
            )

    # What needs the data

    @property
    def has_data(self) -> bool:
        return isinstance(self.source, Cohort)

    @property
    def cohort(self) -> Cohort:
        if not isinstance(self.source, Cohort):
            raise ValueError(_NEEDS_DATA)
        return self.source

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        """The caller's own columns."""
        return column_names(self.cohort.raw(slice(1)))

    def fits(self, model: str) -> tuple[FoldFit, ...]:
        """Return the very fits that made the model's predictions, one for each split."""
        if not self.has_data:
            raise ValueError(_NEEDS_DATA)
        return self.runs[model].fits

    def once[Result](self, key: tuple, compute: Callable[[], Result]) -> Result:
        """Return what ``compute`` gave the first time that this key was asked for."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    @cached_property
    def _cache(self) -> dict[tuple, Any]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the caches, and the rows of X outside the cohort."""
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        if isinstance(cohort := self.source, Cohort):
            inputs = cohort.inputs
            if len(cohort.members) < len(inputs.target):
                X = _CohortRows(take_rows(inputs.X, cohort.members), cohort.members, inputs.X.shape)
                inputs = replace(inputs, X=X)
            state["source"] = replace(cohort, inputs=inputs)
        return state


@dataclass(frozen=True)
class _CohortRows:
    """Some rows of X, found by their positions in the whole."""

    X: Features
    positions: np.ndarray
    shape: tuple[int, ...]

    def __getitem__(self, rows: np.ndarray) -> Features:
        return take_rows(self.X, np.searchsorted(self.positions, rows))
