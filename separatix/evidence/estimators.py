"""Fit any scikit-learn-style estimator on a cohort's splits, and read what it predicts."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from separatix._parallel import run_tasks
from separatix.data.cohort import Cohort
from separatix.data.matrices import dense
from separatix.data.tables import take_rows
from separatix.data.targets import Target
from separatix.evidence.table import Predictions


@dataclass(frozen=True)
class FoldFit:
    """An estimator as fitted on one split. ``fit_seconds`` is NaN if it came already fitted."""

    estimator: Any
    fit_seconds: float
    predict_seconds: float


@dataclass(frozen=True)
class Run:
    """One estimator's fits and held-out predictions on all splits."""

    fits: tuple[FoldFit, ...]
    predictions: Predictions


def name_estimators(estimators: Any, taken: Collection[str] = ()) -> dict[str, Any]:
    """Return one estimator, a list or a dict of them by name. No name is one of ``taken``."""
    if isinstance(estimators, Mapping):
        named = {str(name): estimator for name, estimator in estimators.items()}
        if clash := [name for name in named if name in taken]:
            raise ValueError(f"The name {clash[0]!r} is one of the ladder's. Give your estimator another.")
        if len(named) < len(estimators):
            raise ValueError("Two estimators have names that read the same. Give each its own.")
    else:
        listed = list(estimators) if isinstance(estimators, list | tuple) else [estimators]
        named = dict(zip(numbered([_name(each) for each in listed], taken), listed, strict=True))
    for name, estimator in named.items():
        if isinstance(estimator, type):
            raise TypeError(f"{estimator.__name__} is a class. Pass an instance: {estimator.__name__}().")
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            raise TypeError(f"{name!r} lacks fit or predict. Pass a scikit-learn classifier or regressor.")
    return named


def numbered(names: Sequence[str], taken: Collection[str] = ()) -> list[str]:
    """Number the names that repeat or are taken."""
    counts, used, distinct = Counter(names), {*taken, *names}, []
    for name in names:
        if counts[name] > 1 or name in taken:
            name = next(f"{name}_{k}" for k in range(1, len(used) + 2) if f"{name}_{k}" not in used)
        used.add(name)
        distinct.append(name)
    return distinct


def _name(estimator: Any) -> str:
    if isinstance(estimator, FrozenEstimator):
        return _name(estimator.estimator)
    return _name(estimator[-1]) if isinstance(estimator, Pipeline) else type(estimator).__name__


def behind(preprocessor: Any, estimator: Any) -> Any:
    """Return an unfitted copy of the estimator, with a copy of the preprocessor, if any, in front."""
    model = clone(estimator, safe=False)
    if preprocessor is None:
        return model
    return Pipeline([("preprocessor", clone(preprocessor)), ("model", model)])


def final_step(estimator: Any) -> tuple[list, Any]:
    """Look inside fitted pipelines and searches: return the transformers, in order, and the predictor."""
    if isinstance(estimator, Pipeline):
        inner, last = final_step(estimator[-1])
        return [step for _, step in estimator.steps[:-1] if step not in (None, "passthrough")] + inner, last
    if hasattr(estimator, "best_estimator_"):
        return final_step(estimator.best_estimator_)
    return final_step(estimator.estimator) if isinstance(estimator, FrozenEstimator) else ([], estimator)


def fit_keyword(estimator: Any, wanted: str) -> str | None:
    """Return the keyword by which ``fit`` takes "sample_weight" or "groups", or None if it does not."""
    if isinstance(estimator, Pipeline):
        inner = fit_keyword(estimator[-1], wanted)
        return inner and f"{estimator.steps[-1][0]}__{inner}"
    if has_fit_parameter(estimator, wanted):
        return wanted
    if wanted == "groups":
        splitter = getattr(estimator, "cv", None)
        return wanted if get_routing_for_object(splitter).consumes("split", [wanted]) else None
    # Searches, committees and target transformers hand their keywords on.
    if has_fit_parameter(estimator, "params") or has_fit_parameter(estimator, "fit_params"):
        if hasattr(estimator, "refit"):
            return fit_keyword(estimator.estimator, wanted)
        if getattr(estimator, "regressor", None) is not None:
            return fit_keyword(estimator.regressor, wanted)
        members = [member for _, member in getattr(estimator, "estimators", ()) if member != "drop"]
        if members and all(has_fit_parameter(member, wanted) for member in members):
            return wanted
    return None


def predict(estimator: Any, X: Any, target: Target, with_scores: bool = True) -> Predictions:
    """Return a fitted estimator's predictions in the target's encoding."""
    start = perf_counter()
    decisions = _encode(np.asarray(dense(estimator.predict(X))), target, X.shape[0])
    if target.kind == "regression" or not with_scores:
        return Predictions(decisions, seconds=perf_counter() - start)
    are_probabilities = hasattr(estimator, "predict_proba")
    scores = (_probabilities if are_probabilities else _margins)(estimator, X, target)
    if scores is not None and not np.isfinite(scores).all():
        raise ValueError("it gave missing or infinite scores")
    return Predictions(decisions, scores, are_probabilities, perf_counter() - start)


def _encode(predicted: np.ndarray, target: Target, n_rows: int) -> np.ndarray:
    shape = (n_rows, *target.values.shape[1:])
    if predicted.size != np.prod(shape):
        raise ValueError(f"it predicted an array of shape {predicted.shape}, where {shape} was expected")
    predicted = predicted.reshape(shape)
    if target.kind == "singlelabel":
        return _class_codes(predicted, target)
    if target.kind == "multilabel":
        if not np.isin(predicted, (0, 1)).all():
            raise ValueError("it predicted values other than 0 and 1. Is it a regressor?")
        return predicted == 1
    if not np.isfinite(predicted := predicted.astype(float, copy=False)).all():
        raise ValueError("it predicted missing or infinite values")
    return predicted


def _class_codes(labels: np.ndarray, target: Target) -> np.ndarray:
    codes = np.searchsorted(target.names, labels).clip(max=len(target.names) - 1)
    if len(unknown := labels[target.names[codes] != labels]):
        raise ValueError(f"it predicted {unknown.tolist()[0]!r}, which is no class of y. Is it a regressor?")
    return codes


def _probabilities(estimator: Any, X: Any, target: Target) -> np.ndarray:
    given = estimator.predict_proba(X)
    if target.kind == "singlelabel":
        return _by_class(np.asarray(given), estimator, target, absent=0.0)
    if not isinstance(given, list):
        return np.asarray(dense(given))
    # One array per label, with a single column where the training rows never varied.
    pairs = zip(given, estimator.classes_, strict=True)
    return np.column_stack([each[:, np.asarray(classes) == 1].sum(1) for each, classes in pairs])


def _margins(estimator: Any, X: Any, target: Target) -> np.ndarray | None:
    if not hasattr(estimator, "decision_function"):
        return None
    given = np.asarray(estimator.decision_function(X), dtype=float)
    if target.kind == "multilabel":
        return given
    if given.ndim == 1:
        given = np.column_stack([-given, given])
    elif getattr(final_step(estimator)[1], "decision_function_shape", None) == "ovo":
        return None  # its columns are pairs of classes
    return _by_class(given, estimator, target, absent=given.min() - 1)


def _by_class(given: np.ndarray, estimator: Any, target: Target, absent: float) -> np.ndarray:
    """Give every class its column, also one that the training rows lacked."""
    scores = np.full((len(given), len(target.names)), absent, dtype=np.result_type(given, np.float32))
    scores[:, _class_codes(np.asarray(getattr(estimator, "classes_", target.names)), target)] = given
    return scores


def join(parts: Sequence[Predictions], seconds: float = 0.0) -> Predictions:
    """Put predictions one after another. Scores are kept if all parts give the same kind."""
    decisions = np.concatenate([part.decisions for part in parts])
    scores = [part.scores for part in parts if part.scores is not None]
    if len(scores) < len(parts) or len({part.are_probabilities for part in parts}) > 1:
        return Predictions(decisions, seconds=seconds)
    return Predictions(decisions, np.concatenate(scores), parts[0].are_probabilities, seconds)


def fit_split(
    estimator: Any, X: Any, target: Target, weights: Any, groups: Any, train: np.ndarray, test: np.ndarray
) -> tuple[FoldFit, Predictions]:
    """Fit a copy on the ``train`` rows and predict the ``test`` rows. With none to train on, only predict."""
    seconds = np.nan
    if len(train):
        estimator, X_train = clone(estimator, safe=False), take_rows(X, train)
        given = {"sample_weight": weights, "groups": groups}
        keywords = {
            keyword: values[train]
            for wanted, values in given.items()
            if values is not None and (keyword := fit_keyword(estimator, wanted))
        }
        start = perf_counter()
        with config_context(enable_metadata_routing=False if keywords else None):
            estimator.fit(X_train, target.decode(target.values[train]), **keywords)
        seconds = perf_counter() - start
    predictions = predict(estimator, take_rows(X, test), target)
    return FoldFit(estimator, seconds, predictions.seconds), predictions


def _attempt(
    estimator: Any, X: Any, y: np.ndarray, like: Target, *rest: Any
) -> tuple[FoldFit, Predictions] | Exception:
    try:
        return fit_split(estimator, X, replace(like, values=y), *rest)
    except Exception as error:  # the user's code may raise anything
        return error


def run_estimators(
    estimators: Mapping[str, Any], cohort: Cohort, n_jobs: int | None
) -> dict[str, Run | Exception]:
    """Run each estimator on every split. One that crashes gives its exception."""
    inputs, members = cohort.inputs, cohort.members
    # Every task holds these very arrays, each as an argument of its own, so dask sends them once.
    data = (
        inputs.X if len(members) == len(inputs.target) else take_rows(inputs.X, members),
        cohort.target.values[cohort.owners],
        cohort.target.take(slice(0)),
        _training_weights(cohort),
        None if inputs.groups is None else inputs.groups[members],
    )
    position = np.empty(len(inputs.target), dtype=np.intp)
    position[members] = np.arange(len(members))
    splits = [
        (position[cohort.with_copies(train)], position[cohort.rows[test]]) for train, test in cohort.splits
    ]
    tasks = [(estimator, *data, *split) for estimator in estimators.values() for split in splits]
    results = iter(run_tasks(_attempt, tasks, n_jobs))
    return {name: _gather([next(results) for _ in splits]) for name in estimators}


def _training_weights(cohort: Cohort) -> np.ndarray | None:
    """Return the caller's weights, times those that undo a sample's lean towards rare classes."""
    own = cohort.inputs.weights_of(cohort.members)
    lean = cohort.stands_for()[cohort.owners]
    if np.allclose(lean, lean[0]):
        return None if cohort.inputs.weights is None else own
    return own * lean / lean.mean()


def _gather(results: list) -> Run | Exception:
    if not results:
        return ValueError("The rows could not be split into folds. Pass more rows, or at least two groups.")
    if errors := [result for result in results if isinstance(result, Exception)]:
        return errors[0]
    fits, parts = zip(*results, strict=True)
    return Run(fits, join(parts, float(np.nansum([(fit.fit_seconds, fit.predict_seconds) for fit in fits]))))
