"""An evaluation's scores: by fold, over folds, and with intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from separatix._display.table import Table
from separatix._display.text import negated
from separatix._evidence.estimators import FoldFit, numbered, predict
from separatix._evidence.importance import TRAINING_ROWS, training_table
from separatix._evidence.intervals import PAIRED
from separatix._evidence.study import Study
from separatix._evidence.table import PredictionTable
from separatix._report.inspection import Section, mean_and_std
from separatix._targets import Target
from separatix.data.tables._containers import take_rows
from separatix.metrics._confusion import ConfusionMatrix
from separatix.metrics._counts import Weighting
from separatix.metrics._registry import COUNTED, Metric, counted_metric, lookup_metric


def _takes_estimator(scorer: Callable) -> bool:
    """Tell ``scorer(estimator, X, y)`` from ``metric(y_true, y_pred)``."""
    parameters = signature(scorer).parameters.values()
    positional = [
        each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    return sum(each.default is each.empty for each in positional) >= 3


def _truth_and_decisions(table: PredictionTable, model: str) -> tuple[np.ndarray, np.ndarray]:
    """Return them in the caller's own labels."""
    return table.target.decode(table.truth), table.target.decode(table.columns[model].decisions)


def _parts(table: PredictionTable, pooled: bool) -> list[slice]:
    """Return the runs of predictions that each get a score."""
    return [slice(None)] if pooled else table.split_slices()


class CustomScorer:
    """Calls a function fold by fold. ``unweighted`` tells whether it had to go without the weights."""

    def __init__(self, function: Callable) -> None:
        self.function = function
        self.unweighted = False

    def of_estimators(self, study: Study, table: PredictionTable, model: str) -> np.ndarray:
        scores = []
        for fit, (_, test) in zip(study.fits(model), table.splits, strict=True):
            y = table.target.decode(table.target.values[test])
            X = take_rows(study.cohort.inputs.X, table.rows[test])
            scores.append(self._call(table.weights[test], fit.estimator, X, y))
        return np.array(scores)

    def of_predictions(self, table: PredictionTable, model: str, pooled: bool) -> np.ndarray:
        truth, predicted = _truth_and_decisions(table, model)
        weights = table.tested_weights
        parts = _parts(table, pooled)
        scores = [self._call(weights[part], truth[part].copy(), predicted[part].copy()) for part in parts]
        return np.array(scores)

    def _call(self, weights: np.ndarray, *arguments: Any) -> float:
        if np.ptp(weights) > 0:
            try:
                return float(self.function(*arguments, sample_weight=weights))
            except TypeError as error:  # a scorer's signature does not show what its metric takes
                if "sample_weight" not in str(error):
                    raise
                self.unweighted = True
        return float(self.function(*arguments))


Asked = tuple[Metric | CustomScorer, int]  # with -1 for a loss that is shown positive


_TITLES = {
    "mean": "scores, mean over splits",
    "std": "scores, standard deviation over splits",
    "pooled": "scores, all splits' rows together",
    "folds": "scores by split",
}


def _method(name: str, what: str) -> Callable[..., Table]:
    def method(self: Metrics, *, aggregate: bool = True) -> Table:
        return self._one(name, self._metric(name), aggregate)

    method.__name__ = name
    method.__doc__ = f"Return {what}, over the splits or for each."
    return method


def _counted_method(name: str) -> Callable[..., Table]:
    def method(
        self: Metrics, average: str | None = None, *, pos_label: Any = None, aggregate: bool = True
    ) -> Table:
        return self._one(name, _counted(name, self._study.table.target, average, pos_label), aggregate)

    method.__name__ = name
    method.__doc__ = f"Return the {name} of one class, or an average."
    return method


def _counted(name: str, target: Target, average: str | None = None, pos_label: Any = None) -> Metric:
    """By default, of the event among two classes, or else the macro average."""
    if not len(target.counts()):
        raise ValueError(
            f"{name} does not apply to a {target.kind} target. Use {', '.join(target.usual_metrics)}."
        )
    names = target.names.tolist()
    average = average or ("binary" if pos_label is not None or target.n_classes == 2 else "macro")
    if average == "binary" and pos_label is None and target.n_classes == 2:
        pos_label = target.event_name
    return counted_metric(name, names, average, pos_label)


def _metric_names(target: Target) -> list[str]:
    """Return the usual metrics of a target, then its others."""
    others = [metric.short_name for metric in target.all_metrics()]
    counted = list(COUNTED) if len(target.counts()) else []
    return list(dict.fromkeys([*target.usual_metrics, *others, *counted]))


class Metrics(Section):
    """The held-out scores of every model. Losses are positive, unless asked for by a ``neg_`` name."""

    def available(self) -> list[str]:
        """List the metrics that suit this target and at least one model."""
        table = self._study.table
        return [
            name
            for name in _metric_names(table.target)
            if any(column.get(self._metric(name).needs) is not None for column in table.columns.values())
        ]

    def summarize(self, scoring: Any = None, *, aggregate: bool | str = True, train: bool = False) -> Table:
        """Return a row per model and a column per metric.

        Parameters
        ----------
        scoring : str, callable, or a list or dict of them, optional
            Names from ``available()``, scikit-learn's scorers or their names, or functions
            ``(y_true, y_pred)`` or ``(estimator, X, y)``. By default, the usual metrics of this target.
        aggregate : bool or {"mean", "std", "pooled"}, default=True
            True is the mean over the splits, and False gives a row per split. "pooled" scores all
            splits' rows together, as the verdict does.
        train : bool, default=False
            Also give each metric on the splits' own training rows, as ``train_<metric>``. A wide gap
            means overfitting. It reads at most 2,000 rows of each split, and needs the fitted estimators.
        """
        how = {True: "mean", False: "folds"}.get(aggregate, aggregate)  # type: ignore[arg-type]
        if how not in _TITLES:
            raise ValueError(f"aggregate must be True, False, 'mean', 'std' or 'pooled', not {aggregate!r}.")
        metrics = self._chosen(scoring)
        scores = {name: self._scores(*metric, how == "pooled") for name, metric in metrics.items()}
        title = f"{self._study.basis} {_TITLES[how]}"
        notes = list(self._notes(metrics, scores))
        if train:
            scores = self._beside_training(metrics, scores, how == "pooled")
            notes.append(
                f"train_ scores are on each split's own training rows, at most {TRAINING_ROWS:,} of them."
            )
        if how == "folds":
            return self._by_fold(scores, title, notes)
        columns = {}
        for name, each in scores.items():
            mean, std = mean_and_std(each)
            columns[name] = (std if how == "std" else mean).tolist()
        return Table({"model": self._models, **columns}, title, notes)

    def intervals(self, scoring: str | Sequence[str] | None = None) -> Table:
        """Return pooled scores with 95% intervals; by default, of the main metric."""
        study = self._study
        rows = []
        for name in [scoring] if isinstance(scoring, str) else scoring or [study.metric().name]:
            scores = study.scores(study.metric(name))
            for model in self._models:
                values = scores.interval(model).point, *scores.bounds(model)
                score, lower, upper = negated(*values) if scores.metric.sign(name) < 0 else values
                rows.append({"model": model, "metric": name, "score": score, "lower": lower, "upper": upper})
        return Table.from_rows(rows, f"{study.basis} scores with 95% intervals")

    def versus(self, baseline: str | None = None, scoring: str | None = None) -> Table:
        """Say whether each model beats one, by default the recommended probe, and at what cost."""
        study = self._study
        baseline = study.model(baseline)
        scores = study.scores(study.metric(scoring))
        columns = study.table.columns
        rows = []
        for model in (model for model in columns if model != baseline):
            gain = scores.difference(model, baseline)
            seconds = columns[model].seconds
            row = {"model": model, "gain": gain.point, "lower": gain.low, "upper": gain.high}
            row |= {"verdict": gain.judge(), "seconds": seconds}
            rows.append(row | {"time_ratio": seconds / (columns[baseline].seconds or np.nan)})
        notes = (
            [] if scores.method == PAIRED else ["Too few groups to resample, so the intervals are unpaired."]
        )
        title = f"Gain in {scoring or scores.metric.name} over {baseline}, with 95% intervals"
        return Table.from_rows(rows, title, notes)

    def timings(self, *, aggregate: bool = True) -> Table:
        """Return the seconds to fit and to predict one split. A probe's folds share its time to fit."""
        fits = [self._study.fits(model) for model in self._models]
        columns = {
            "fit_seconds": np.array([[fit.fit_seconds for fit in own] for own in fits]),
            "predict_seconds": np.array(
                [[self._predict_seconds(*pair) for pair in enumerate(own)] for own in fits]
            ),
        }
        if not aggregate:
            return self._by_fold(columns, "Time by split", [])
        means = {name: each.mean(1).tolist() for name, each in columns.items()}
        return Table({"model": self._models, **means}, "Time, mean over splits")

    def confusion_matrix(self, model: str | None = None) -> ConfusionMatrix:
        """Return one model's confusion matrix, over all splits."""
        table = self._study.table
        if table.target.class_names is None:
            raise ValueError(f"A confusion matrix needs one class per row, not a {table.target.kind} target.")
        truth, predicted = _truth_and_decisions(table, self._study.model(model))
        weights = table.tested_weights
        labels = table.target.names.tolist()
        return ConfusionMatrix.from_predictions(truth, predicted, sample_weight=weights, labels=labels)

    accuracy = _method("accuracy", "the accuracy")
    balanced_accuracy = _method("balanced_accuracy", "the mean recall of the classes")
    precision = _counted_method("precision")
    recall = _counted_method("recall")
    f1 = _counted_method("f1")
    macro_f1 = _method("macro_f1", "the mean F1 of the classes")
    micro_f1 = _method("micro_f1", "the F1 of all labels as one")
    sample_jaccard = _method("sample_jaccard", "the mean overlap of label sets")
    roc_auc = _method("roc_auc", "the area under the ROC curve")
    average_precision = _method("average_precision", "the average precision")
    log_loss = _method("log_loss", "the log loss")
    brier_score = _method("brier_score", "the Brier score")
    r2 = _method("r2", "the mean R² of the targets")
    r2_variance_weighted = _method("r2_variance_weighted", "the R² of all targets as one")
    rmse = _method("rmse", "the root mean squared error")
    mae = _method("mae", "the mean absolute error")
    concordance = _method("concordance", "the concordance of risks with survival times")
    mse = _method("mse", "the mean squared error")

    @property
    def _models(self) -> list[str]:
        return list(self._study.table.columns)

    def _predict_seconds(self, fold: int, fit: FoldFit) -> float:
        if not np.isnan(fit.predict_seconds):
            return fit.predict_seconds
        table = self._study.table
        return predict(fit.estimator, self._study.cohort.raw(table.splits[fold][1]), table.target).seconds

    def _lookup(self, name: str) -> Metric | None:
        target = self._study.table.target
        if name in COUNTED and name in _metric_names(target):
            return _counted(name, target)
        if name == self._study.metric().name:
            return self._study.metric()
        return lookup_metric(name, target.kind) and target.metric(name)

    def _metric(self, name: str) -> Metric:
        if metric := self._lookup(name):
            return metric
        target = self._study.table.target
        options = ", ".join(_metric_names(target))
        raise ValueError(f"{name!r} is not a metric of a {target.kind} target. Use one of: {options}.")

    def _chosen(self, scoring: Any) -> dict[str, Asked]:
        if scoring is None:
            target = self._study.table.target
            of_scale = [each.short_name for each in target.all_metrics() if each.needs_scale]
            scoring = [name for name in self.available() if name in (*target.usual_metrics, *of_scale)]
        if not isinstance(scoring, Mapping):
            listed = list(scoring) if isinstance(scoring, list | tuple) else [scoring]
            names = [each if isinstance(each, str) else getattr(each, "__name__", "score") for each in listed]
            scoring = dict(zip(numbered(names), listed, strict=True))
        if {"model", "fold"} & set(scoring):
            raise ValueError("'model' and 'fold' are columns already. Give your metric another name.")
        return {name: self._resolve(each) for name, each in scoring.items()}

    def _resolve(self, scoring: Any) -> Asked:
        if callable(scoring):
            return CustomScorer(scoring), 1
        if self._lookup(scoring) is None and scoring in get_scorer_names():
            return CustomScorer(get_scorer(scoring)), 1
        metric = self._metric(scoring)
        return metric, metric.sign(scoring)

    def _beside_training(
        self, metrics: Mapping[str, Asked], held_out: Mapping[str, np.ndarray], pooled: bool
    ) -> dict[str, np.ndarray]:
        if taken := [name for name in metrics if f"train_{name}" in metrics]:
            raise ValueError(f"'train_{taken[0]}' is a column already. Give your metric another name.")
        tables = {model: training_table(self._study, model) for model in self._models}
        columns = {model: table.columns[model] for model, table in tables.items()}
        training = next(iter(tables.values())).having(columns)  # every model got the same sample
        scores = {}
        for name, metric in metrics.items():
            scores[name] = held_out[name]
            scores[f"train_{name}"] = self._scores(*metric, pooled, training)
        return scores

    def _scores(
        self, metric: Metric | CustomScorer, sign: int, pooled: bool, table: PredictionTable | None = None
    ) -> np.ndarray:
        """Return (models, splits), or (models, 1) if pooled; by default, of the held-out rows."""
        table = table or self._study.table
        if isinstance(metric, Metric):
            weights = table.tested_weights
            parts = [(Weighting.single(weights[part]), part) for part in _parts(table, pooled)]
            rows = [[sign * table.score(model, metric, *part)[0] for part in parts] for model in self._models]
            return np.reshape(rows, (-1, len(parts)))
        if not _takes_estimator(metric.function):
            return np.array([metric.of_predictions(table, model, pooled) for model in self._models])
        if pooled:
            raise ValueError(
                "A scorer judges one split's estimator. To pool, pass a function (y_true, y_pred)."
            )
        return np.array([metric.of_estimators(self._study, table, model) for model in self._models])

    def _one(self, name: str, metric: Metric, aggregate: bool) -> Table:
        scores = self._scores(metric, metric.sign(name), pooled=False)
        title = metric.label.removeprefix("negative ")
        notes = list(_gaps(name, scores))
        if not aggregate:
            return self._by_fold({name: scores}, f"{self._study.basis} {title} by split", notes)
        values = (*mean_and_std(scores), self._scores(metric, metric.sign(name), pooled=True)[:, 0])
        columns = {key: each.tolist() for key, each in zip(("mean", "std", "pooled"), values, strict=True)}
        return Table({"model": self._models, **columns}, f"{self._study.basis} {title}", notes)

    def _by_fold(self, scores: Mapping[str, np.ndarray], title: str, notes: list[str]) -> Table:
        folds = range(len(self._study.table.splits))
        keys = {
            "model": [model for model in self._models for _ in folds],
            "fold": [*folds] * len(self._models),
        }
        return Table(keys | {name: each.ravel().tolist() for name, each in scores.items()}, title, notes)

    def _notes(self, metrics: Mapping[str, Asked], scores: Mapping[str, np.ndarray]) -> Iterator[str]:
        target = self._study.table.target
        if counted := [name for name in COUNTED if name in metrics and isinstance(metrics[name][0], Metric)]:
            scope = f"of class {target.event_name!r}" if target.n_classes == 2 else "macro averages"
            yield f"{', '.join(counted)}: {scope}."
        for name, (metric, _) in metrics.items():
            yield from _gaps(name, scores[name])
            if isinstance(metric, CustomScorer) and metric.unweighted:
                yield f"{name} takes no sample_weight, so it counts every distinct row once."


def _gaps(name: str, scores: np.ndarray) -> Iterator[str]:
    undefined = np.isnan(scores)
    if undefined.all() and scores.shape[1] > 1:
        yield f"{name} is undefined on every split. If the splits are too small, read its pooled score."
    of_scored_models = undefined[~undefined.all(1)]
    if n_splits := int(of_scored_models.any(0).sum()):
        yield f"{name} is undefined on {n_splits} of {scores.shape[1]} splits, which no mean counts."
