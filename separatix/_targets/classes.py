"""One class for each row."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from separatix._arrays import distinct, sorted_codes
from separatix._messages import either, setting
from separatix._solvers.losses import Logistic, Loss, Softmax
from separatix._targets.base import Head, Target, Words, as_given, log_odds_above, told_apart
from separatix._targets.events import EventRule, default_event, is_one_sided, of_first_class
from separatix.metrics._counts import Weighting
from separatix.metrics._registry import Metric

MIN_CLASS_ROWS = 5  # one for each of the usual folds
_MATCHING_STEPS = 30
_WORTH_MATCHING = 1.2  # classes more even than this have next to nothing to undo


@dataclass(frozen=True)
class ClassHead(Head):
    """Training and deciding favour rare classes; the probabilities undo that."""

    favour: np.ndarray  # each class's weight
    discount: np.ndarray  # what undoes it
    rule: EventRule | None = None  # in place of the likeliest favoured class

    needs_calibration = True

    @property
    def loss(self) -> Loss:
        return Logistic() if len(self.favour) == 2 else Softmax()

    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return target.matrix().T[target.outputs], weights * self.favour[target.values]

    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self.favour) == 2:
            outputs = np.hstack([1 - outputs, outputs])
        proba = np.maximum(outputs, 0) / self.discount.astype(outputs.dtype)
        proba /= proba.sum(1, keepdims=True)
        decisions = outputs.argmax(1) if self.rule is None else self.rule.decide(proba)
        return decisions, proba

    def margins(self, outputs: np.ndarray) -> np.ndarray:
        if len(self.favour) > 2:
            floored = np.maximum(outputs.astype(float), np.finfo(float).tiny)
            return np.log(floored)
        decisions, proba = self.decode(outputs)
        if self.rule is None:
            return log_odds_above(outputs[:, 0], 0.5, decisions == 1)
        threshold = self.rule.threshold if self.rule.positive else 1 - self.rule.threshold
        return log_odds_above(proba[:, 1], threshold, decisions == 1)

    def tuned(self, outputs: np.ndarray) -> Self:
        return self if self.rule is None else replace(self, rule=self.rule.tuned(self.decode(outputs)[1]))

    def outputs_of(self, decisions: np.ndarray, proba: np.ndarray | None) -> np.ndarray:
        assert proba is not None
        outputs = proba * self.discount.astype(proba.dtype)
        outputs /= outputs.sum(1, keepdims=True)
        return outputs[:, 1:] if len(self.favour) == 2 else outputs

    @property
    def needs_matching(self) -> bool:
        return bool(self.favour.max() > _WORTH_MATCHING)

    def matched(self, outputs: np.ndarray, target: Target, weights: np.ndarray) -> Self:
        """A shrunken model takes in part of the favour, so undoing it all understates rare classes."""
        proba = self.decode(outputs)[1].astype(float)
        wanted = target.counts(weights)
        lift = np.ones(len(self.favour))
        for _ in range(_MATCHING_STEPS):
            given = lift * ((weights / (proba @ lift)) @ proba)
            step = np.divide(wanted, given, out=np.ones_like(lift), where=(wanted > 0) & (given > 0))
            lift = np.clip(lift * step, 1 / self.favour.max(), self.favour.max())
        return replace(self, discount=self.favour / lift).tuned(outputs)


@dataclass(frozen=True)
class Classes(Target):
    """``values`` holds codes (rows,), and ``names`` the sorted classes.

    ``event`` is the label that figures such as precision are about; without it, the second of two.
    """

    event: Any = None

    kind = "singlelabel"
    mode = "classification"
    dtype = np.intp
    default_metrics = ("balanced_accuracy",)
    usual_metrics = (
        *("balanced_accuracy", "accuracy", "precision", "recall", "f1"),
        *("roc_auc", "average_precision", "log_loss", "brier_score"),
    )
    squared_error = "neg_brier_score"
    kept_metric = "balanced_accuracy"
    foreign_kind = "regression"
    backing_metric = "neg_brier_score"
    evidence_key = "recommendation_evidence"
    leak_bars = (0.02, 0.10, 0.05)
    words = Words(
        one="class",
        many="classes",
        overlap="The classes overlap: even rows that lie very close together often differ in class.",
        sides="the classes fall",
        mistake="given the wrong class",
        colour="class",
    )

    @classmethod
    def read(cls, y: np.ndarray, names: list[str] | None) -> Self:
        classes, codes = sorted_codes(y, "y")
        counts = np.bincount(codes)
        is_common = (counts >= MIN_CLASS_ROWS) | (len(classes) == 2)
        if is_common.sum() != 2:
            return cls(codes, classes)
        return cls(codes, classes, default_event(classes[is_common].tolist(), counts[is_common]))

    def configured(self, *, pos_label: Any = None, **others: Any) -> Self:
        super().configured(**others)
        if pos_label is None:
            return self
        names = self.names.tolist()
        matches = [name for name in names if name == pos_label]
        matches += [name for name in names if as_typed(name) == as_typed(pos_label)]
        if not matches:
            raise ValueError(f"{setting('pos_label', pos_label)} is not a class. Use one of {names[:20]}.")
        return replace(self, event=matches[0])

    def options(self) -> dict[str, Any]:
        if self.event is None or self.event not in self.names.tolist():
            return {}
        return {"pos_label": self.event if isinstance(self.event, str | int | float) else str(self.event)}

    @property
    def positive(self) -> int | None:
        names = self.names.tolist()
        if self.event in names:
            return names.index(self.event)
        return 1 if len(names) == 2 else None

    def _fitted(self, metric: Metric) -> Metric:
        if not metric.needs_event or self.n_classes != 2:
            return metric
        score = metric.score if self.positive else partial(of_first_class, metric.score)
        event = self.event_name
        return replace(metric, score=score, label=f"{metric.label} for {event!r}")

    def best_guess(self, metric: Metric, decided: np.ndarray, weights: np.ndarray, seed: int) -> np.ndarray:
        """Always naming the commonest class has an F1 of 0, which any noise would beat."""
        if not metric.is_scorer or metric.needs != "decisions":
            return decided
        shares = self.counts(weights) / weights.sum()
        rng = np.random.default_rng(seed)
        guesses = [rng.choice(len(shares), len(self), p=shares)]
        if not (self.n_classes == 2 and is_one_sided(metric)):
            guesses += [decided, rng.integers(len(shares), size=len(self))]
            guesses += [np.full(len(self), code) for code in np.argsort(shares)[:2]]
        scores = [metric.score(self.values, guess, Weighting.single(weights))[0] for guess in guesses]
        return guesses[int(np.argmax(np.nan_to_num(scores, nan=-np.inf)))]

    def check_whole(self) -> None:
        """Refuse fractions, unless the caller declared them categories or there are only two."""
        has_fractions = self.names.dtype.kind == "f" and (self.names != np.round(self.names)).any()
        if has_fractions and len(self.names) > 2:
            raise ValueError(
                f"{either('Unknown label type: y', 'The target')} is continuous. "
                f"Pass {setting('target_mode', 'regression')} to predict it."
            )

    def check_varies(self) -> None:
        if (self.values == self.values[0]).all():
            only = self.names.tolist()[self.values[0]]
            raise ValueError(
                f"{either('y', 'The target')} has only one class ({only!r}). "
                "Pass rows from at least two classes."
            )

    def like(self, fitted: Target) -> np.ndarray:
        """Classes that the model has never seen come after those that it has."""
        values = super().like(fitted)
        codes = {name: code for code, name in enumerate(fitted.names.tolist())}
        recoded = [codes.setdefault(name, len(codes)) for name in self.names.tolist()]
        return np.array(recoded)[values]

    def knowing(self, classes: np.ndarray) -> Self:
        known = np.asarray(classes).tolist()
        found = set(self.names.tolist())
        if found.isdisjoint(known):
            raise ValueError(f"y has none of the estimator's classes, {known[:5]}. Label it as in training.")
        names = np.array(sorted(found.union(known)))
        return replace(self, values=np.searchsorted(names, self.names)[self.values], names=names)

    def head(self, weights: np.ndarray, metric: Metric, threshold: float | None = None) -> ClassHead:
        mass = self.counts(weights)
        counts = self.counts()
        favour = (mass.max() / np.where(mass > 0, mass, mass.max())) ** metric.class_balance
        # With an equal say, a handful of rows would bend the boundary between big classes to fit noise.
        of_second_commonest = np.sort(favour)[min(1, len(favour) - 1)]
        at_most = of_second_commonest * np.maximum(counts, 1)
        favour = np.minimum(favour, at_most)
        # A stray class was not in the comparison, so it must not bend the model that was.
        stray = counts < MIN_CLASS_ROWS
        if (~stray).sum() >= 2:
            favour = np.where(stray, 1, favour)
        has_rule = metric.is_scorer and metric.needs == "decisions" and self.n_classes == 2
        return ClassHead(favour, favour, EventRule(metric, self.positive or 0) if has_rule else None)

    def shortfall(self, tested: np.ndarray, units: np.ndarray, n_splits: int) -> str | None:
        if (units_per_class(self, units) >= 2).sum() < 2:
            return "fewer than two classes occur in more than one group"
        sizes = self.counts()[np.unique(self.values[tested])]
        needed = min(MIN_CLASS_ROWS, max(2, n_splits))
        return None if (sizes >= needed).sum() >= 2 else f"fewer than two classes have {MIN_CLASS_ROWS} rows"

    def decode(self, values: np.ndarray) -> np.ndarray:
        return self.names[values]

    def deliver(self, values: np.ndarray) -> np.ndarray:
        return as_given(self.names, self.originals)[values]

    def encode(self, predicted: np.ndarray) -> np.ndarray:
        predicted = predicted if self.originals is None else predicted.astype(str)
        codes = np.searchsorted(self.names, predicted).clip(max=len(self.names) - 1)
        unknown = predicted[self.names[codes] != predicted]
        if len(unknown):
            raise ValueError(
                f"it predicted {unknown.tolist()[0]!r}, which is no class of y. Is it a regressor?"
            )
        return codes

    def align_probabilities(self, given: Any, classes: Any) -> np.ndarray:
        return self._by_class(np.asarray(given), classes, absent=0.0)

    def align_margins(self, given: np.ndarray, classes: Any) -> np.ndarray:
        if given.ndim == 1:
            given = np.column_stack([-given, given])
        return self._by_class(given, classes, absent=given.min() - 1)

    def _by_class(self, given: np.ndarray, classes: Any, absent: float) -> np.ndarray:
        """Give every class its column, also one that the training rows lacked."""
        scores = np.full((len(given), len(self.names)), absent, dtype=np.result_type(given, np.float32))
        scores[:, slice(None) if classes is None else self.encode(np.asarray(classes))] = given
        return scores

    def fitted_attributes(self) -> dict[str, Any]:
        return {"classes_": as_given(self.names, self.originals)}

    def coefficient_rows(self, estimator: Any, count: int) -> list:
        classes = np.asarray(getattr(estimator, "classes_", self.names)).tolist()
        if count > 1 and hasattr(estimator, "decision_function_shape"):  # libsvm fits each pair of classes
            return [f"{first} against {second}" for first, second in combinations(classes, 2)]
        return classes[-count:]

    @property
    def class_names(self) -> np.ndarray:
        return self.names

    def class_codes(self) -> np.ndarray:
        return self.values

    def counts(self, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.values, weights, len(self.names))

    def largest_of(self, by_name: np.ndarray) -> np.ndarray:
        return np.maximum(by_name, 1)[self.values]

    def matrix(self, dtype: DTypeLike = np.float32) -> np.ndarray:
        return (self.values[:, None] == np.arange(len(self.names))).astype(dtype)

    @property
    def outputs(self) -> slice:
        first = int(len(self.names) == 2)  # of two classes, the second says it all
        return slice(first, None)

    def main_outputs(self, at_most: int) -> np.ndarray:
        commonest = np.argsort(-np.bincount(self.values), kind="stable")
        count = min(at_most, max(1, len(commonest) - 1))
        return (self.values[:, None] == commonest[:count]).astype(float)

    def outcomes(self, at_most: int) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(1, dtype=np.intp), self.values[None].astype(np.int16)

    def looks_sorted(self) -> bool:
        counts = self.counts()
        n_present = np.count_nonzero(counts)
        n_runs = np.count_nonzero(np.diff(self.values)) + 1
        by_chance = len(self) * (1 - ((counts / len(self)) ** 2).sum())
        # A few stray rows, or two sorted files joined, still make a sorted file.
        return bool(n_runs <= max(n_present, min(n_present + 2, by_chance / 10)))

    def claims(self, proba: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of two classes the second; of more, the likeliest."""
        claimed = np.ones(len(proba), dtype=np.intp) if proba.shape[1] == 2 else proba.argmax(1)
        return np.take_along_axis(proba, claimed[:, None], 1), (claimed == self.values)[:, None]

    def facts(self, weights: np.ndarray) -> dict[str, Any]:
        if self.positive is None:
            return {}
        share = self.counts(weights)[self.positive] / weights.sum()
        return {"positive": self.names.tolist()[self.positive], "positive_share": share}

    def describe_output(self, output: int) -> str:
        return "the target"

    def describe_split(self, output: int, share: float) -> str:
        return told_apart(f"class {str(self.names[output])!r}", share)

    def colours(self) -> np.ndarray:
        return self.values

    def identity(self) -> tuple[np.ndarray, list]:
        """Classes that never occur do not count."""
        occurs = self.counts() > 0
        names = self.names[occurs].tolist()
        by_value = [int(name) if isinstance(name, int | float) else str(name) for name in names]
        return (np.cumsum(occurs) - 1)[self.values], by_value


def as_typed(label: Any) -> str:
    """Return the form in which labels match, since the command line and stored reports give them as text."""
    return str(label).lower().removesuffix(".0")  # whole numbers may have been read as floats


def units_per_class(target: Target, units: np.ndarray) -> np.ndarray:
    """Return in how many units each class occurs."""
    pairs = distinct(units * target.n_classes + target.class_codes())
    return np.bincount(pairs % target.n_classes, minlength=target.n_classes)
