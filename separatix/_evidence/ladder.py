"""Run the probes on a cohort's splits."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from separatix._arrays import batches
from separatix._cohort.cohort import Cohort
from separatix._cohort.preparation import Metadata, Preparation, Steps, fit_reader, front_steps
from separatix._cohort.sampling import subsample
from separatix._cohort.scaling import fit_scaling
from separatix._evidence.estimators import FoldFit, Run
from separatix._evidence.polishing import Attempt, polish
from separatix._evidence.table import Predictions
from separatix._probes.batch import Batch, make_batch, training_mask
from separatix._probes.calibration import fit_calibrations
from separatix._probes.estimator import Probe
from separatix._probes.learner import Fit, Learner, Size
from separatix._probes.refining import refine_head
from separatix._probes.registry import BASELINE, LADDER, PROBES, size_probes
from separatix._spare_threads import share_tasks
from separatix._targets import Head, Target
from separatix.data.tables._containers import Features, take_rows

_FOLDS_PER_BATCH = 20
_OUTPUTS_PER_BATCH = 6_000_000  # folds × outputs × (rows or columns)
_CELLS_TO_CALIBRATE = 60_000  # rows × outputs
_ROWS_TO_CALIBRATE = (500, 4000)

Progress = Callable[[str], None]


class PreparedFolds(NamedTuple):
    """Some folds, and the way from X to their columns."""

    preparation: Preparation
    batch: Batch


@dataclass(frozen=True, eq=False)
class Ladder:
    """A cohort made ready for the probes. Each step is done once, however many probes run."""

    cohort: Cohort
    scoring: Any = None
    preprocessor: Any = None
    seed: int = 0
    n_jobs: int | None = None

    @cached_property
    def head(self) -> Head:
        cohort = self.cohort
        head = cohort.target.head(cohort.weights, cohort.target.metric(self.scoring))
        if not head.refinements:
            return head
        return refine_head(head, cohort.scaled, cohort.target, cohort.weights, self.seed)

    @cached_property
    def parts(self) -> list[PreparedFolds]:
        """The folds, as many together as share their columns and fit in memory."""
        cohort = self.cohort
        if self.preprocessor is not None:
            return self._preprocessed_folds()
        n_outputs = len(cohort.target.names) * max(cohort.scaled.shape)
        per_fold = max(n_outputs, _OUTPUTS_PER_BATCH // _FOLDS_PER_BATCH)
        data = (cohort.scaled, cohort.target, cohort.weights, self.head)
        layout = cohort.preparation.layout
        parts = []
        for folds in batches(len(cohort.splits), per_fold, cells_at_once=_OUTPUTS_PER_BATCH):
            batch = make_batch(*data, cohort.splits[folds], self.seed, layout, cohort.units)
            parts.append(PreparedFolds(cohort.preparation, batch))
        return parts

    def _preprocessed_folds(self) -> list[PreparedFolds]:
        cohort = self.cohort
        steps = front_steps(cohort.hidden, self.preprocessor)
        metadata = cohort.inputs.metadata(cohort.rows, cohort.weights)
        data = (cohort.raw(), cohort.target, cohort.weights, cohort.units, metadata)
        tasks = [(*data, self.head, steps, self.seed, *split) for split in cohort.splits]
        return share_tasks(_preprocess_fold, tasks, self.n_jobs)

    @property
    def size(self) -> Size:
        batch = self.parts[0].batch
        return Size(batch.X.shape[0], len(batch.columns), len(batch.Y), batch.is_narrowed, batch.loss.coupled)

    def names_of_codes(self) -> list[str]:
        """Name the columns of whole numbers that the first fold's linear statistics read as codes."""
        if self.preprocessor is not None:
            return []
        columns = self.parts[0].batch.linear_statistics[0].tables.code_columns
        return [self.cohort.columns.name(self.cohort.scaling.centred[at]) for at in columns]

    def learners(self, *names: str) -> dict[str, Learner]:
        """Return the named probes' learners, or the whole ladder's, sized to this cohort."""
        return size_probes(names or LADDER, self.size)

    def probe(self, learner: Learner | None = None, threshold: float | None = None) -> Probe:
        """Return the unfitted estimator that is this learner as it runs here."""
        return Probe(
            learner,
            target_mode=self.cohort.target.mode,
            scoring=self.scoring,
            threshold=threshold,
            preprocessor=self.preprocessor,
            leave_out=self.cohort.hidden,
            random_state=self.seed,
            **self.cohort.target.options(),
        )

    def run(self, learners: Mapping[str, Learner], say: Progress | None = None) -> dict[str, Run | Exception]:
        """Fit each learner on every split. One that fails gives its exception."""
        attempts = self._attempt(learners, say)
        drafts = {name: each for name, each in attempts.items() if isinstance(each, Attempt)}
        fitted = [part.batch for part in self.parts]
        attempts |= polish(drafts, lambda name, finer: self._attempt({name: finer})[name], fitted, self.size)
        return {
            name: each if isinstance(each, Exception) else self._gather(each, name == BASELINE)
            for name, each in attempts.items()
        }

    def _attempt(
        self, learners: Mapping[str, Learner], say: Progress | None = None
    ) -> dict[str, Attempt | Exception]:
        names = sorted(learners, key=lambda name: -PROBES[name].cost)
        tasks = [(name, learners[name], part.batch, say) for name in names for part in self.parts]
        finished = iter(share_tasks(_fit_learner, tasks, self.n_jobs))
        results = {name: [next(finished) for _ in self.parts] for name in names}
        return {name: _joined(learner, results[name]) for name, learner in learners.items()}

    def predictions(self, outputs: np.ndarray, seconds: float = 0.0) -> tuple[Predictions, Head]:
        """Turn the held-out outputs of all folds into decisions, and return the rule that made them."""
        head = self.head.tuned(outputs)
        decisions, proba = head.decode(outputs)
        return Predictions(decisions, proba, proba is not None, seconds), head

    def judging_rows(self, predictions: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Mark the held-out predictions that each fold may learn from, and last the refit: (folds + 1, rows).

        A fold gets those of its own training rows, so nothing that it predicts has a say.
        """
        n_rows = len(self.cohort.rows)
        refit = (np.arange(n_rows), np.arange(0))
        may_learn = training_mask((*self.cohort.splits, refit), n_rows)
        return may_learn[:, self._tested[predictions]]

    @cached_property
    def _tested(self) -> np.ndarray:
        return np.concatenate([test for _, test in self.cohort.splits])

    @cached_property
    def _calibration_rows(self) -> tuple[np.ndarray, tuple]:
        """A sample of the held-out predictions, and what `fit_calibrations` needs to know of it."""
        cohort = self.cohort
        Y, favoured = self.head.encode(cohort.target, cohort.weights)
        frequencies = [np.average(Y, 1, weights) for weights in (favoured, cohort.weights)]
        rows, once = np.unique(self._tested, return_index=True)
        cap = int(np.clip(_CELLS_TO_CALIBRATE / len(Y), *_ROWS_TO_CALIBRATE))
        chosen, weights = subsample(cohort.target.take(rows), cohort.weights[rows], cap, self.seed)
        weights = weights / weights.max()
        weights = self.judging_rows(once[chosen]) * (weights * weights.sum() / (weights @ weights))
        shared = (np.ascontiguousarray(Y[:, rows[chosen]]), weights.astype(np.float32), self.head.loss)
        return once[chosen], (*shared, *frequencies)

    def _gather(self, attempt: Attempt, is_baseline: bool) -> Run:
        learner = attempt.learner
        held_out = [outputs for fit in attempt.fits for outputs in fit.held_out]
        calibrations: list = [None] * (len(held_out) + 1)
        if not is_baseline and self.head.needs_calibration:
            sample, known = self._calibration_rows
            calibrations = fit_calibrations(
                np.concatenate(held_out)[sample], *known, are_votes=learner.gives_votes
            )
            held_out = [
                calibrate(outputs) for calibrate, outputs in zip(calibrations, held_out, strict=False)
            ]
        predictions, head = self.predictions(np.concatenate(held_out), sum(attempt.seconds))
        if is_baseline:
            predictions = self._as_best_guess(predictions)
        fits: list[FoldFit] = []
        for part, fit, seconds in zip(self.parts, attempt.fits, attempt.seconds, strict=True):
            for model in fit.models:
                probe = copy(self._described)._assemble(
                    part.preparation, model, head, calibrations[len(fits)]
                )
                probe.learner = learner
                probe.threshold = head.threshold
                fits.append(FoldFit(probe, seconds / len(fit.models), np.nan))
        unfitted = self.probe(learner, head.threshold)
        unfitted.calibration = calibrations[-1]
        return Run(unfitted, tuple(fits), predictions)

    def _as_best_guess(self, baseline: Predictions) -> Predictions:
        target = self.cohort.target.take(self._tested)
        weights = self.cohort.weights[self._tested]
        guess = target.best_guess(target.metric(self.scoring), baseline.decisions, weights, self.seed)
        return replace(baseline, decisions=guess)

    @cached_property
    def _described(self) -> Probe:
        """A probe that knows the columns and the classes, and has no model yet."""
        probe = self.probe()
        probe._remember(self.cohort.raw(slice(1)), self.cohort.target)
        return probe


def _joined(learner: Learner, results: list) -> Attempt | Exception:
    errors = [result for result in results if isinstance(result, Exception)]
    return errors[0] if errors else Attempt(learner, *zip(*results, strict=True))


def _fit_learner(
    name: str, learner: Learner, batch: Batch, say: Progress | None
) -> tuple[Fit, float] | Exception:
    start = perf_counter()
    if say:
        say(f"Fitting {name}")
    try:
        fit = learner.fit(batch)
    except Exception as error:  # the report lists it, and the other probes still count
        return error
    if not all(np.isfinite(outputs).all() for outputs in fit.held_out):
        return FloatingPointError("it gave missing or infinite predictions")
    return fit, perf_counter() - start


def _preprocess_fold(
    X: Features,
    target: Target,
    weights: np.ndarray,
    units: np.ndarray,
    metadata: Metadata,
    head: Head,
    steps: Steps,
    seed: int,
    train: np.ndarray,
    test: np.ndarray,
) -> PreparedFolds:
    """Fit the caller's preprocessor on one fold's training rows alone."""
    offered = {name: values[train] for name, values in metadata.items()}
    reader, known = fit_reader(steps, take_rows(X, train), target.take(train), weights[train], offered)
    preparation = Preparation(reader, fit_scaling(known.X, target=known.target))
    sides = [preparation.scaling.transform(known.X), preparation(take_rows(X, test))]
    scaled = sparse.vstack(sides, format="csr") if sparse.issparse(sides[0]) else np.vstack(sides)
    target = replace(target, values=np.concatenate([known.target.values, target.values[test]]))
    weights = np.r_[known.weights, weights[test]]
    places = np.arange(len(target))
    split = (places[: len(known.target)], places[len(known.target) :])
    units = units[np.r_[train, test]] if len(known.target) == len(train) else places  # unless a sampler acted
    batch = make_batch(scaled, target, weights, head, (split,), seed, preparation.layout, units)
    return PreparedFolds(preparation, batch)
