"""Any rung of the ladder as an ordinary scikit-learn estimator."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from separatix._parallel import one_blas_thread
from separatix.data.hazards.copies import find_copies, hash_rows, merge_copies
from separatix.data.inputs import Inputs, check_inputs, check_target_varies
from separatix.data.matrices import Matrix
from separatix.data.sampling import deal_batches, sample_rows
from separatix.data.scaling import fit_scaling
from separatix.data.tables import take_rows
from separatix.data.targets import Target
from separatix.metrics.scorers import SCORERS, deciding_metrics
from separatix.metrics.weighting import Weighting
from separatix.probes.batch import make_batch
from separatix.probes.heads import Classes, Head, Values, decision_settings, fit_head
from separatix.probes.predictor import Predictor
from separatix.probes.preparation import fit_reader
from separatix.probes.rungs.base import Rung
from separatix.probes.rungs.linear import Linear

_ROWS_PER_PREDICTION = 8192
_ROWS_FOR_FREQUENCIES = 4000
_WORTH_MATCHING = 1.2  # classes more even than this have next to nothing to undo


class Probe(Predictor):
    """One probe model, with the reading and scaling of columns that it needs.

    Parameters
    ----------
    rung : object, optional
        The kind of model and its sizes. The default is the linear probe.
    target_mode : {"classification", "regression"}
    scoring : str, optional
        The metric that ``predict`` aims at and ``score`` returns.
    threshold : float, optional
        The probability above which a label of a multilabel target is given. By default, tuned for F1.
    preprocessor : transformer, optional
        Cloned and fitted in front of the model.
    leave_out : tuple of int
        Positions of columns to ignore.
    batch_rows : int
        More rows than this are learnt from in batches, so that memory stays bounded.
    random_state : int

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> Probe().fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    model_: Any
    _head: Head

    def __init__(
        self,
        rung: Rung | None = None,
        *,
        target_mode: str = "classification",
        scoring: str | None = None,
        threshold: float | None = None,
        preprocessor: Any = None,
        leave_out: tuple[int, ...] = (),
        batch_rows: int = 100_000,
        random_state: int = 0,
    ) -> None:
        self.rung = rung
        self.target_mode = target_mode
        self.scoring = scoring
        self.threshold = threshold
        self.preprocessor = preprocessor
        self.leave_out = leave_out
        self.batch_rows = batch_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Probe":
        """Fit on every row that has a target and a positive weight."""
        return self._fit(
            check_inputs(X, y, sample_weight, None, self.target_mode, self.preprocessor is not None)
        )

    def _fit(self, inputs: Inputs) -> "Probe":
        self._remember(inputs.X, inputs.target)
        self._target = inputs.target.take(np.arange(0))
        batches = deal_batches(inputs, self.batch_rows, self.random_state)
        with one_blas_thread():
            self._fit_first(inputs, *next(batches))
            for count, (rows, weights) in enumerate(batches, start=2):
                X, target = self._scale(take_rows(inputs.X, rows)), inputs.target.take(rows)
                batch = make_batch(X, target, weights, self._head, None, self.random_state)
                self.model_ = self.model_.absorb(batch, 1 / count)
            if isinstance(self._head, Classes) and self._head.favour.max() > _WORTH_MATCHING:
                self._head = self._match_frequencies(self._head, inputs)
        return self

    def _match_frequencies(self, head: Classes, inputs: Inputs) -> Classes:
        rows, weights = sample_rows(inputs, min(_ROWS_FOR_FREQUENCIES, self.batch_rows), self.random_state)
        outputs = self.model_.predict(self._scale(take_rows(inputs.X, rows)))
        return head.matched(outputs, inputs.target.take(rows), weights)

    def _fit_first(self, inputs: Inputs, rows: np.ndarray, weights: np.ndarray) -> None:
        target = inputs.target.take(rows)
        check_target_varies(target)
        self._reader, matrix = fit_reader(
            take_rows(inputs.X, rows), target, self.preprocessor, self.leave_out
        )
        matrix, target, weights = _canonical(matrix, target, weights)
        self._scaling = fit_scaling(matrix)
        balance, threshold = decision_settings(self._metric())
        head = fit_head(target, weights, balance, threshold if self.threshold is None else self.threshold)
        batch = make_batch(self._scaling.transform(matrix), target, weights, head, None, self.random_state)
        self.model_ = (self.rung or Linear()).fit(batch)[0]
        self._head = head.tuned(self.model_.predict(batch.X[:2000])) if target.kind == "multilabel" else head

    def predict(self, X: Any) -> np.ndarray:
        """Return the decisions that ``scoring`` rewards: under balanced accuracy, rare classes count more."""
        decisions = np.concatenate([decisions for decisions, _ in self._chunks(X)])
        return self._target.decode(decisions)

    @available_if(Predictor._is_classifier)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities at the real class frequencies, one column per class or label."""
        return np.concatenate([proba for _, proba in self._chunks(X)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the first metric that decides the verdict; higher is better."""
        check_is_fitted(self)
        inputs = check_inputs(
            X, y, sample_weight, None, self.target_mode, self.preprocessor is not None, strict=False
        )
        scorer, rows = SCORERS[self._target.kind][self._metric()], np.flatnonzero(inputs.usable)
        truth = _recode(inputs.target, self._target)
        predicted = np.concatenate([pair[scorer.needs != "decisions"] for pair in self._chunks(X)])
        if predicted.ndim > truth.ndim:  # a class never seen in training has probability zero
            predicted = np.pad(predicted, ((0, 0), (0, max(0, truth.max() + 1 - predicted.shape[1]))))
        return float(scorer.score(truth[rows], predicted[rows], Weighting.single(inputs.weights_of(rows)))[0])

    @property
    def coef_(self) -> np.ndarray:
        """The linear probe's coefficients in the columns' own units, one for each of ``feature_names_``."""
        if not isinstance(self.rung or Linear(), Linear) or not hasattr(self, "model_"):
            raise AttributeError("Only a fitted linear probe has coef_.")
        coef = self._scaling.unscale(self.model_.coef, self._reader.columns.count)
        if not isinstance(self._head, Values):
            return coef
        return coef[0] * self._head.scale if len(coef) == 1 else coef * self._head.scale[:, None]

    @property
    def feature_names_(self) -> np.ndarray:
        """The encoded columns, then the flags of missing cells."""
        names = self._reader.columns.names
        flags = [f"{name} is missing" for name in names[self._scaling.centred[self._scaling.flagged]]]
        return np.array([*names, *flags], dtype=object)

    def _metric(self) -> str:
        return deciding_metrics(self._target.kind, self.scoring)[0]

    def _scale(self, X: Any) -> Matrix:
        return self._scaling.transform(self._reader(X))

    def _chunks(self, X: Any) -> Iterator[tuple[np.ndarray, Any]]:
        check_is_fitted(self)
        X, step = self._check_new(X), min(_ROWS_PER_PREDICTION, self.batch_rows)
        for start in range(0, X.shape[0], step):
            yield self._head.decode(
                self.model_.predict(self._scale(take_rows(X, slice(start, start + step))))
            )


def _canonical(matrix: Matrix, target: Target, weights: np.ndarray) -> tuple[Matrix, Target, np.ndarray]:
    """Merge copies into weights and fix the order, so that weights and copies are the same arithmetic."""
    rows, source = np.arange(len(target)), find_copies(matrix, target.values)
    if source is not None:
        rows, owners = merge_copies(source, target.values)
        weights = np.bincount(owners, weights)
    order = np.argsort(hash_rows(matrix)[rows], kind="stable")
    return matrix[rows[order]], target.take(rows[order]), weights[order]


def _recode(given: Target, known: Target) -> np.ndarray:
    """Return the given target in the training target's codes; unseen classes come after those."""
    if given.kind != known.kind or given.values.shape[1:] != known.values.shape[1:]:
        raise ValueError("y does not have the columns that it had in fit. Pass the same kind of target.")
    if given.kind != "singlelabel":
        return given.values
    codes = {name: code for code, name in enumerate(known.names.tolist())}
    return np.array([codes.setdefault(name, len(codes)) for name in given.names.tolist()])[given.values]
