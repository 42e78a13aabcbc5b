"""Fit any scikit-learn-style estimator on a cohort's splits, and read what it predicts."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from separatix._arrays import dense
from separatix._cohort.cohort import Cohort
from separatix._cohort.preparation import Steps, fit_steps, resampled_weights, routed
from separatix._evidence.encoding import BuiltInEncoding, may_need_encoding, takes_sparse
from separatix._evidence.table import Predictions, join
from separatix._parallel import run_tasks
from separatix._targets import Target
from separatix.data.tables._containers import Features, take_rows


@dataclass(frozen=True)
class FoldFit:
    """An estimator as fitted on one split. A time is NaN where it was not measured."""

    estimator: Any
    fit_seconds: float
    predict_seconds: float


@dataclass(frozen=True)
class Run:
    """One unfitted estimator, its fit on each split, and what exactly those fits predict."""

    estimator: Any
    fits: tuple[FoldFit, ...]
    predictions: Predictions
    takes_weights: bool = True
    unreadable: str | None = None  # why it could not read X as it is, if it got the built-in encoding


def name_estimators(estimators: Any, taken: Collection[str] = ()) -> dict[str, Any]:
    """Return one estimator, a list or a dict of them by name. No name is one of ``taken``."""
    named = by_name(estimators, taken)
    if isinstance(estimators, Mapping):
        if clash := [name for name in named if name in taken]:
            raise ValueError(f"The name {clash[0]!r} is one of the ladder's. Give your estimator another.")
        if len(named) < len(estimators):
            raise ValueError("Two estimators have names that read the same. Give each its own.")
    for name, estimator in named.items():
        if isinstance(estimator, type):
            raise TypeError(f"{estimator.__name__} is a class. Pass an instance: {estimator.__name__}().")
        if not (hasattr(estimator, "fit") and _will_predict(estimator)):
            raise TypeError(f"{name!r} lacks fit or predict. Pass a scikit-learn classifier or regressor.")
    return named


def by_name(estimators: Any, taken: Collection[str] = ()) -> dict[str, Any]:
    """Name the estimators by their keys, or else by their classes, without checking them."""
    if isinstance(estimators, Mapping):
        return {str(name): estimator for name, estimator in estimators.items()}
    listed = list(estimators) if isinstance(estimators, list | tuple) else [estimators]
    return dict(zip(numbered([_name(each) for each in listed], taken), listed, strict=True))


def _will_predict(estimator: Any) -> bool:
    """A stack with the default final estimator gains ``predict`` only as it is fitted."""
    if hasattr(estimator, "predict"):
        return True
    return hasattr(estimator, "__sklearn_tags__") and (is_classifier(estimator) or is_regressor(estimator))


def numbered(names: Sequence[str], taken: Collection[str] = ()) -> list[str]:
    """Number the names that repeat or are taken."""
    counts = Counter(names)
    used = {*taken, *names}
    distinct = []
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


def fit_arguments(estimator: Any, offered: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return what ``fit`` gets of the weights and groups: what it requests, if metadata routing is on."""
    if not get_config()["enable_metadata_routing"]:
        keywords = {name: fit_keyword(estimator, name) for name in offered}
        return {keyword: offered[name] for name, keyword in keywords.items() if keyword}
    return routed(estimator, "fit", offered)


def _takes_weights(estimator: Any) -> bool:
    if get_config()["enable_metadata_routing"]:
        return bool(get_routing_for_object(estimator).consumes("fit", ["sample_weight"]))
    return fit_keyword(estimator, "sample_weight") is not None


def predict(estimator: Any, X: Features, target: Target, with_scores: bool = True) -> Predictions:
    """Return a fitted estimator's predictions in the target's encoding."""
    start = perf_counter()
    predicted = np.asarray(dense(estimator.predict(X)))
    shape = (X.shape[0], *target.prediction_shape)
    if predicted.size != np.prod(shape):
        raise ValueError(f"it predicted an array of shape {predicted.shape}, where {shape} was expected")
    decisions = target.encode(predicted.reshape(shape))
    scores = _scores(estimator, X, target) if with_scores else None
    if scores is not None and not np.isfinite(scores).all():
        raise ValueError("it gave missing or infinite scores")
    are_probabilities = scores is not None and hasattr(estimator, "predict_proba")
    if scores is not None and are_probabilities:
        decisions = target.expected(decisions, scores)
    return Predictions(decisions, scores, are_probabilities, perf_counter() - start)


def _scores(estimator: Any, X: Features, target: Target) -> np.ndarray | None:
    classes = getattr(estimator, "classes_", None)
    if hasattr(estimator, "predict_proba"):
        return target.align_probabilities(estimator.predict_proba(X), classes)
    if not hasattr(estimator, "decision_function"):
        return None
    margins = np.asarray(estimator.decision_function(X), dtype=float)
    is_by_pair = (
        margins.ndim == 2 and getattr(final_step(estimator)[1], "decision_function_shape", "") == "ovo"
    )
    return None if is_by_pair else target.align_margins(margins, classes)


def _fit(estimator: Any, front: Steps, X: Features, y: np.ndarray, offered: dict[str, np.ndarray]) -> Any:
    """Return a fitted copy, in a Pipeline if steps stand in front."""
    steps, X, y, origins = fit_steps(front, X, y, offered)
    if origins is not None:  # a row that a sampler made has no group
        weights = offered.get("sample_weight")
        offered = {} if weights is None else {"sample_weight": resampled_weights(weights, origins)}
    model = clone(estimator, safe=False)
    model.fit(X, y, **fit_arguments(model, offered))
    return Pipeline([*steps, ("model", model)]) if steps else model


def _run_split(
    estimator: Any,
    front: Steps,
    X: Features,
    y: np.ndarray,
    like: Target,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
    train: np.ndarray,
    test: np.ndarray,
) -> tuple[FoldFit, Predictions] | Exception:
    """Fit on the ``train`` rows and predict the ``test`` rows. With none to train on, only predict."""
    given = {"sample_weight": weights, "groups": groups}
    offered = {name: values[train] for name, values in given.items() if values is not None}
    seconds = np.nan
    try:
        if len(train):
            X_train = take_rows(X, train)
            start = perf_counter()
            estimator = _fit(estimator, front, X_train, like.decode(y[train]), offered)
            seconds = perf_counter() - start
        predictions = predict(estimator, take_rows(X, test), like)
    except Exception as error:  # the user's code may raise anything
        return error
    return FoldFit(estimator, seconds, predictions.seconds), predictions


def run_estimators(
    estimators: Mapping[str, Any], cohort: Cohort, front: Steps, n_jobs: int | None
) -> dict[str, Run | Exception]:
    """Run each estimator on every split, behind the ``front`` steps. One that crashes gives its exception.

    One that fails on a raw table runs again behind the built-in encoding. If it fails there too, its first
    exception stands.
    """
    results = _run_all(estimators, cohort, front, n_jobs)
    for name, result in results.items():
        estimator = estimators[name]
        if isinstance(result, Exception) and may_need_encoding(estimator, cohort):
            encoding = ("encoding", BuiltInEncoding(sparse_output=takes_sparse(estimator)))
            again = _run_all({name: estimator}, cohort, [*front, encoding], n_jobs)[name]
            if isinstance(again, Run):
                results[name] = replace(again, unreadable=str(result))
    return results


def _run_all(
    estimators: Mapping[str, Any], cohort: Cohort, front: Steps, n_jobs: int | None
) -> dict[str, Run | Exception]:
    inputs = cohort.inputs
    members = cohort.members
    X = inputs.X if len(members) == len(inputs.target) else take_rows(inputs.X, members)
    # Every task holds these very arrays, each as an argument of its own, so dask sends them once.
    shared = (front, X, cohort.target.values[cohort.owners], cohort.target.without_rows())
    weights = _training_weights(cohort)
    groups = None if inputs.groups is None else inputs.groups[members]
    position = np.empty(len(inputs.target), dtype=np.intp)
    position[members] = np.arange(len(members))
    splits = [
        (position[cohort.with_copies(train)], position[cohort.rows[test]]) for train, test in cohort.splits
    ]
    tasks = []
    for estimator in estimators.values():
        # Weights that only undo the sampling are ours, so an estimator need not have declared a wish.
        own_weights = weights if inputs.weights is not None or _takes_weights(estimator) else None
        tasks += [(estimator, *shared, own_weights, groups, *split) for split in splits]
    results = iter(run_tasks(_run_split, tasks, n_jobs))
    return {name: _gather(each, [next(results) for _ in splits]) for name, each in estimators.items()}


def _training_weights(cohort: Cohort) -> np.ndarray | None:
    """Return the caller's weights, times those that undo a sample's lean towards rare classes."""
    own = cohort.inputs.weights_of(cohort.members)
    lean = cohort.stands_for()[cohort.owners]
    if np.allclose(lean, lean[0]):
        return None if cohort.inputs.weights is None else own
    return own * lean / lean.mean()


def _gather(estimator: Any, results: list) -> Run | Exception:
    if not results:
        return ValueError("The rows could not be split into folds. Pass more rows, or at least two groups.")
    if errors := [result for result in results if isinstance(result, Exception)]:
        return errors[0]
    fits, parts = zip(*results, strict=True)
    seconds = float(np.nansum([(fit.fit_seconds, fit.predict_seconds) for fit in fits]))
    return Run(estimator, fits, join(parts, seconds), _takes_weights(estimator))
