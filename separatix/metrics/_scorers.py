"""Any scikit-learn scorer as a `Metric`: vectorised where it reads from counts or a deviance."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from sklearn import metrics

from separatix._arrays import ratio
from separatix.metrics._counts import Counts, Weighting
from separatix.metrics._deviance import neg_deviance
from separatix.metrics._registry import Metric, averaged, class_counts, find_metric, lookup_metric, of_one

# A call for each resample is slow, and this many give a standard error to within a tenth.
_DISTINCT_RESAMPLES = 64


def is_scorer(scoring: Any) -> bool:
    """Tell whether this came from ``make_scorer`` or ``get_scorer``."""
    return all(hasattr(scoring, name) for name in ("_score_func", "_sign", "_kwargs", "_response_method"))


def scorer_name(scoring: Any) -> str:
    """Return the name under which a report holds a scorer's scores."""
    if isinstance(scoring, str):
        return scoring
    function = getattr(scoring._score_func, "__name__", "score")
    options = [f"{key}_{value!s}" for key, value in scoring._kwargs.items() if np.isscalar(value)]
    words = ["neg"] * (scoring._sign < 0) + ["scorer", function, *options]
    return re.sub(r"[\W_]+", "_", "_".join(words)).strip("_")


def is_callers_own(name: str) -> bool:
    """Tell whether this names a scorer object, whose function a stored report cannot hold."""
    return name.removeprefix("neg_").startswith("scorer_")


def stored_metric(name: str, kind: str) -> Metric:
    """Return a metric that can name and rank stored scores, if not always make new ones."""
    if is_callers_own(name):
        loss_name = name.removeprefix("neg_") if name.startswith("neg_") else None
        return Metric(name, _label(name), _unscorable, loss_name=loss_name, is_bounded=False, is_scorer=True)
    if lookup_metric(name, kind) or name not in metrics.get_scorer_names():
        return find_metric(name, kind)
    return scorer_metric(name, np.asarray, None, None, False)


def _unscorable(truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
    return np.full(len(weighting.factors), np.nan)


def _label(name: str) -> str:
    return name.replace("scorer_", "").replace("neg_", "negative ").replace("_", " ")


def scorer_metric(
    scoring: Any,
    decode: Callable[[np.ndarray], np.ndarray],
    classes: list | None,
    positive: int | None,
    is_quantity: bool,
) -> Metric:
    """Return the metric of a scorer or its name. ``positive`` is the event's place among two ``classes``."""
    scorer = metrics.get_scorer(scoring)
    options = dict(scorer._kwargs)
    if positive is not None and classes is not None:
        if options.get("pos_label") in classes:
            positive = classes.index(options["pos_label"])
        elif "pos_label" in signature(scorer._score_func).parameters and "pos_label" not in options:
            options["pos_label"] = classes[positive]
    methods = np.atleast_1d(scorer._response_method).tolist()
    needs = {"predict": "decisions", "predict_proba": "probabilities"}.get(methods[0], "scores")
    called = _Called(scorer._score_func, options, scorer._sign, needs, decode, positive)
    name = scorer_name(scoring)
    is_about_event = options.get("pos_label") is not None and options.get("average", "binary") == "binary"
    is_loss = scorer._sign < 0
    is_known = getattr(scorer._score_func, "__module__", "").startswith("sklearn.")
    vectorised = _as_deviance(called) if is_quantity else _from_counts(called, classes)
    return Metric(
        name,
        _label(name) + (f" for {options['pos_label']!r}" if is_about_event else ""),
        vectorised or called,
        needs=needs,
        loss_name=name.removeprefix("neg_") if is_loss else None,
        class_balance=0.5 * (needs == "decisions"),
        is_bounded=is_loss or (is_known and "likelihood_ratio" not in name),
        is_scorer=True,
    )


# A fitted model may hold these, and skops can load a module's functions but not a class's.


def _precision(counts: Counts) -> np.ndarray:
    return counts.precision()


def _recall(counts: Counts) -> np.ndarray:
    return counts.recall()


def _fbeta(counts: Counts, beta: float = 1.0) -> np.ndarray:
    return counts.fbeta(beta)


def _jaccard(counts: Counts) -> np.ndarray:
    return ratio(counts.hits, counts.actual + counts.predicted - counts.hits)


def _matthews(truth: np.ndarray, decided: np.ndarray, weighting: Weighting) -> np.ndarray:
    counts = class_counts(truth, decided, weighting)
    total = counts.actual.sum(1, keepdims=True)
    actual = counts.actual / total
    predicted = counts.predicted / total
    covariance = counts.accuracy() - np.vecdot(actual, predicted)
    variances = (1 - np.vecdot(actual, actual)) * (1 - np.vecdot(predicted, predicted))
    return ratio(covariance, np.sqrt(variances * (variances > 1e-14)))  # less is what rounding leaves of 0


def _as_deviance(called: _Called) -> Callable | None:
    powers = {
        metrics.mean_poisson_deviance: 1,
        metrics.mean_gamma_deviance: 2,
        metrics.mean_tweedie_deviance: called.options.get("power", 0),
    }
    power = powers.get(called.function, 0)
    return partial(neg_deviance, power) if power >= 1 and called.sign < 0 else None


def _from_counts(called: _Called, classes: list | None) -> Callable | None:
    function = called.function
    options = called.options
    is_plain = options.keys() <= {"average", "beta", "pos_label"} and called.needs == "decisions"
    if not (classes and is_plain and called.sign > 0):
        return None
    if function is metrics.matthews_corrcoef:
        return _matthews
    measures: dict[Callable, Callable] = {
        metrics.precision_score: _precision,
        metrics.recall_score: _recall,
        metrics.f1_score: _fbeta,
        metrics.fbeta_score: partial(_fbeta, beta=options.get("beta", 1.0)),
        metrics.jaccard_score: _jaccard,
    }
    average = options.get("average", "binary")
    if function in measures and average in ("micro", "macro", "weighted"):
        return partial(averaged, measures[function], average)
    if function in measures and average == "binary" and called.positive is not None:
        return partial(of_one, measures[function], called.positive)
    return None


@dataclass(frozen=True, eq=False)
class _Called:
    """Calls a scorer's function on held-out predictions, once for each weighting."""

    function: Callable
    options: dict[str, Any]
    sign: int
    needs: str
    decode: Callable[[np.ndarray], np.ndarray]
    positive: int | None

    def __call__(self, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
        given = self.decode(truth)
        predicted = self._as_scikit_learn_gives(predicted)
        factors = weighting.factors
        distinct = factors[: _DISTINCT_RESAMPLES + 1] if factors.all() else factors
        scores = [
            self._one(given, predicted, each[weighting.buckets] * weighting.weights) for each in distinct
        ]
        return self.sign * np.r_[scores[0], np.resize(scores[1:], len(factors) - 1)]

    def _as_scikit_learn_gives(self, predicted: np.ndarray) -> np.ndarray:
        if self.needs == "decisions":
            return self.decode(predicted)
        if self.positive is None:
            return predicted
        return predicted[:, self.positive if "pos_label" in self.options else 1]

    def _one(self, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
        rows = np.flatnonzero(weights)
        options = self.options
        if np.ptp(weights[rows]) > 0:
            if "sample_weight" in signature(self.function).parameters:
                options = {**options, "sample_weight": weights[rows] / weights[rows].mean()}
            else:
                rows = _drawn_by_weight(weights, len(rows))
        return float(self.function(truth[rows], predicted[rows], **options))


def _drawn_by_weight(weights: np.ndarray, count: int) -> np.ndarray:
    """Repeat rows in proportion to their weights (systematic resampling), alike for every model."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals, (np.arange(count) + 0.5) * totals[-1] / count)
