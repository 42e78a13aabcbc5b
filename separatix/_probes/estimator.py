"""Any probe as an ordinary scikit-learn estimator."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from separatix._arrays import Matrix, batches
from separatix._cohort.building import training_batches
from separatix._cohort.cohort import Cohort
from separatix._cohort.inputs import Inputs, check_features, check_inputs
from separatix._cohort.preparation import Preparation, Steps, front_steps
from separatix._cohort.sampling import sample_rows
from separatix._parallel import one_blas_thread
from separatix._probes.batch import Batch, make_batch
from separatix._probes.blend import Blend
from separatix._probes.calibration import Calibration
from separatix._probes.learner import FeatureModel, Learner, Model
from separatix._probes.linear import Linear
from separatix._probes.refining import refine_head
from separatix._targets import Head, Target
from separatix.data.tables._containers import Features, check_column_order, column_labels, take_rows
from separatix.metrics._counts import Weighting

_ROWS_PER_PREDICTION = 8192
_ROWS_FOR_FREQUENCIES = 4000
_ROWS_TO_TUNE_HEAD = 2000


class Predictor(BaseEstimator):
    """A classifier or a regressor, as ``target_mode`` says."""

    target_mode: str
    preprocessor: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        if self._is_classifier():
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_label=True)
        else:
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags()
            tags.target_tags.multi_output = True
        return tags

    def _is_classifier(self) -> bool:
        return self.target_mode in ("classification", "auto")

    def _has_probabilities(self) -> bool:
        return self.target_mode != "regression"

    def _has_margins(self) -> bool:
        return self._is_classifier()

    def _remember(self, X: Features, target: Target) -> None:
        """Set the attributes that describe the training data."""
        validate_data(self, _as_validated(X), skip_check_array=True)
        self._column_labels = column_labels(X)
        self.__dict__.pop("classes_", None)
        self.__dict__.update(target.fitted_attributes())

    def _check_new(self, X: Any) -> Features:
        X = check_features(X, raw=self.preprocessor is not None)
        validate_data(self, _as_validated(X), skip_check_array=True, reset=False)
        check_column_order(self._column_labels, X)
        return X


def _as_validated(X: Features) -> Features:
    """scikit-learn refuses frames whose names repeat or mix types, so it sees only their width."""
    labels = column_labels(X) or ()
    is_plain = all(type(label) is str for label in labels) and len(set(labels)) == len(labels)
    return X if is_plain else np.empty((1, len(labels)))


class Probe(Predictor):
    """One probe model, with the reading and scaling of columns that it needs.

    Parameters
    ----------
    learner : object, optional
        The kind of model and its sizes. The default is the linear probe.
    target_mode : {"classification", "regression", "ordinal", "survival"}
    scoring : str or scorer, optional
        The metric that ``predict`` aims at and ``score`` returns.
    pos_label, horizon : optional
        As for `SeparabilityDiagnostic`.
    scale : {"identity", "log"} or dict, optional
        The scale on which a quantity is learnt. A diagnosis chooses it; alone, a probe takes the identity.
    threshold : float, optional
        The probability above which a label of a multilabel target is given. By default, tuned for F1.
    calibration : object, optional
        What held-out rows showed of this learner's probabilities. Without it, only their mean is matched.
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

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        target_mode: str = "classification",
        scoring: Any = None,
        pos_label: Any = None,
        horizon: float | None = None,
        scale: str | dict | None = None,
        threshold: float | None = None,
        calibration: Calibration | None = None,
        preprocessor: Any = None,
        leave_out: tuple[int, ...] = (),
        batch_rows: int = 100_000,
        random_state: int = 0,
    ) -> None:
        self.learner = learner
        self.target_mode = target_mode
        self.scoring = scoring
        self.pos_label = pos_label
        self.horizon = horizon
        self.scale = scale
        self.threshold = threshold
        self.calibration = calibration
        self.preprocessor = preprocessor
        self.leave_out = leave_out
        self.batch_rows = batch_rows
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit on every row that has a target and a positive weight."""
        with one_blas_thread():
            return self._fit(self._check(X, y, sample_weight).without_target_codes())

    def _fit(self, inputs: Inputs, cohort: Cohort | None = None) -> Self:
        """Learn from all usable rows, read as the ``cohort`` was if there is one."""
        seed = self.random_state
        inputs = inputs.configured(pos_label=self.pos_label, horizon=self.horizon, scale=self.scale)
        self._remember(inputs.X, inputs.target)
        preparation, parts = training_batches(inputs, self._steps(), self.batch_rows, seed, cohort)
        first = next(parts)
        head = first.target.head(first.weights, first.target.metric(self.scoring), self.threshold)
        head = refine_head(head, first.X, first.target, first.weights, seed)
        batch = make_batch(first.X, first.target, first.weights, head, None, seed, preparation.layout)
        (model,) = (self.learner or Linear()).for_delivery().fit(batch).models
        for count, part in enumerate(parts, start=2):
            model = model.absorb(make_batch(part.X, part.target, part.weights, head, None, seed), 1 / count)
        self._assemble(preparation, model, head, self.calibration and self.calibration.moved_to(batch))
        self._head = head.tuned(self._outputs(first.X[:_ROWS_TO_TUNE_HEAD]))
        if head.needs_matching and not self._is_calibrated_for(batch):
            rows, weights = sample_rows(inputs, min(_ROWS_FOR_FREQUENCIES, self.batch_rows), seed)
            outputs = self._outputs(preparation(take_rows(inputs.X, rows)))
            self._head = head.matched(outputs, inputs.target.take(rows), weights)
        return self

    def _is_calibrated_for(self, batch: Batch) -> bool:
        members = self.learner.members if isinstance(self.learner, Blend) else ()
        calibrations = [self.calibration, *(member.calibration for member in members)]
        return any(each.suits(batch) for each in calibrations if each)

    def _outputs(self, scaled: Matrix) -> np.ndarray:
        outputs = self.model_.predict(scaled)
        return self._calibration(outputs) if self._calibration else outputs

    def _remember(self, X: Any, target: Target) -> None:
        super()._remember(X, target)
        self._target = target.without_rows()

    def _assemble(
        self, preparation: Preparation, model: Model, head: Head, calibration: Calibration | None
    ) -> Self:
        """Become fitted. A fold's probe and the delivered one both end here."""
        self._preparation = preparation
        self._head = head
        self._calibration = calibration
        self.model_ = model
        return self

    def _steps(self) -> Steps:
        return front_steps(self.leave_out, self.preprocessor)

    def _check(self, X: Any, y: ArrayLike, weights: ArrayLike | None, for_fitting: bool = True) -> Inputs:
        return check_inputs(X, y, weights, None, self.target_mode, self.preprocessor is not None, for_fitting)

    def predict(self, X: Any) -> np.ndarray:
        """Return the decisions that ``scoring`` rewards: under balanced accuracy, rare classes count more."""
        decisions = self._predict(X, "decisions")
        return self._target.deliver(decisions)

    @available_if(Predictor._has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities at the real class frequencies, one column per class, label or grade.

        For survival the second column is the risk of the event by the horizon.
        """
        return self._predict(X, "probabilities")

    @available_if(Predictor._has_margins)
    def decision_function(self, X: Any) -> np.ndarray:
        """Return scores whose sign, or of several classes the largest, agrees with ``predict``."""
        return np.concatenate([self._head.margins(outputs) for outputs in self._outputs_in_batches(X)])

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the first metric that decides the verdict, on every row that has a target."""
        check_is_fitted(self)
        inputs = self._check(X, y, sample_weight, for_fitting=False)
        metric = self._target.metric(self.scoring)
        truth = inputs.target.like(self._target)
        predicted = self._predict(X, metric.needs)
        if predicted.ndim > truth.ndim:  # a class never seen in training has probability zero
            n_unseen = max(0, truth.max() + 1 - predicted.shape[1])
            predicted = np.pad(predicted, ((0, 0), (0, n_unseen)))
        rows = np.flatnonzero(inputs.usable)
        return float(metric.score(truth[rows], predicted[rows], Weighting.single(inputs.weights_of(rows)))[0])

    @property
    def coef_(self) -> np.ndarray:
        """The linear probe's coefficients in the columns' own units, one for each of ``feature_names_``."""
        model = getattr(self, "model_", None)
        if not isinstance(self.learner or Linear(), Linear) or not isinstance(model, FeatureModel):
            raise AttributeError("Only a fitted linear probe has coef_.")
        n_columns = self._preparation.reader.columns.count
        return self._head.in_target_units(self._preparation.scaling.unscale(model.coef, n_columns))

    @property
    def feature_names_(self) -> np.ndarray:
        """The encoded columns, then the flags of missing cells."""
        names = self._preparation.reader.columns.names
        return np.array([*names, *self._preparation.scaling.flag_names(names)], dtype=object)

    def _predict(self, X: Any, needs: str) -> np.ndarray:
        return np.concatenate([self._decoded(outputs, needs) for outputs in self._outputs_in_batches(X)])

    def _decoded(self, outputs: np.ndarray, needs: str) -> np.ndarray:
        decisions, proba = self._head.decode(outputs)
        return decisions if needs == "decisions" or proba is None else proba

    def _outputs_in_batches(self, X: Any) -> Iterator[np.ndarray]:
        check_is_fitted(self)
        X = self._check_new(X)
        for rows in batches(X.shape[0], 1, cells_at_once=min(_ROWS_PER_PREDICTION, self.batch_rows)):
            yield self._outputs(self._preparation(take_rows(X, rows)))
