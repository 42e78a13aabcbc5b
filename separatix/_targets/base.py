"""What every kind of target answers, so that nothing else has to ask which kind it is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy.special import logit
from sklearn.metrics import get_scorer_names

from separatix._arrays import spread_rows, standardise
from separatix._messages import either, named
from separatix._solvers.losses import Loss
from separatix.metrics._counts import Weighting
from separatix.metrics._registry import Metric, find_metric, lookup_metric, metrics_of
from separatix.metrics._scorers import scorer_metric

Rows = np.ndarray | slice

_ROWS_TO_TRY_A_SCORER = 5000
_LEAST_PROBABILITY = 1e-15  # keeps log odds finite


class Head(ABC):
    """How a probe learns a target: the loss, the training weights and the decision rule."""

    refinements: ClassVar[int] = 0  # how often it should be `refined`
    needs_calibration: ClassVar[bool] = False  # as probabilities do, which held-out rows can correct

    @property
    @abstractmethod
    def loss(self) -> Loss: ...

    @abstractmethod
    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what the solvers fit, (outputs, rows), and the training weights."""

    @abstractmethod
    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the decisions and, where there are any, the probabilities."""

    @abstractmethod
    def outputs_of(self, decisions: np.ndarray, proba: np.ndarray | None) -> np.ndarray:
        """Undo `decode`."""

    def margins(self, outputs: np.ndarray) -> np.ndarray:
        """Return scores whose sign, or largest, gives the decisions. Only classes and labels have them."""
        raise NotImplementedError

    @property
    def threshold(self) -> float | None:
        """The probability above which a label is given, where the rule has one."""
        return None

    @property
    def needs_matching(self) -> bool:
        """Whether a delivered model should have its mean predictions `matched` to the target's."""
        return False

    def tuned(self, outputs: np.ndarray) -> Self:
        """Return the head with a decision rule that suits these outputs. It reads no target."""
        return self

    def matched(self, outputs: np.ndarray, target: Target, weights: np.ndarray) -> Self:
        """Return the head whose mean probabilities on these rows are their frequencies."""
        return self

    def exposures(self, target: Target) -> np.ndarray | None:
        """Return how long each row was observed, if the outputs are rates."""
        return None

    def refined(self, outputs: np.ndarray, target: Target, weights: np.ndarray) -> Self:
        """Return the head that suits the best of these held-out outputs, (rows, models)."""
        return self

    def in_target_units(self, coef: np.ndarray) -> np.ndarray:
        """Return a linear model's coefficients (outputs, features) as scikit-learn gives them."""
        return coef


@dataclass(frozen=True)
class Words:
    """How sentences speak of a kind of target."""

    one: str
    many: str
    overlap: str
    sides: str
    mistake: str
    colour: str


@dataclass(frozen=True)
class Target(ABC):
    """Encoded ``values``, with a row for each row of data, and the ``names`` of the classes or columns."""

    values: np.ndarray
    names: np.ndarray
    originals: dict[str, Any] | None = field(default=None, kw_only=True)  # of labels that were read as text

    kind: ClassVar[str]
    mode: ClassVar[str]  # the target_mode that gives it
    dtype: ClassVar[type]
    default_metrics: ClassVar[tuple[str, ...]]  # these decide the verdict
    usual_metrics: ClassVar[tuple[str, ...]]  # an evaluation's summary shows these
    squared_error: ClassVar[str]  # the metric that rewards being confidently right
    evidence_key: ClassVar[str]  # where a report holds the evidence for its recommendation
    # The share of it that a leak leaves unexplained: any column, a noisy copy that stands alone, and gaps.
    leak_bars: ClassVar[tuple[float, float, float]]
    words: ClassVar[Words]
    foreign_kind: ClassVar[str | None] = None  # its metrics would run on these values, and mean nothing
    kept_metric: ClassVar[str | None] = None  # a report holds this score, whatever decides
    backing_metric: ClassVar[str | None] = None  # of probabilities, to back up a metric of hard decisions

    # Reading

    @classmethod
    @abstractmethod
    def read(cls, y: np.ndarray, names: list[str] | None) -> Self:
        """Encode a caller's target that has no missing cells."""

    @abstractmethod
    def check_varies(self) -> None:
        """Refuse a target that leaves nothing to predict."""

    def configured(self, *, pos_label: Any = None, horizon: float | None = None, scale: Any = None) -> Self:
        """Return the target with the caller's options. Each kind takes its own, and the rest are refused."""
        for name, value in {"pos_label": pos_label, "horizon": horizon, "scale": scale}.items():
            if value is not None:
                raise ValueError(f"{named(name)} does not apply to a {self.kind} target. Leave it out.")
        return self

    def options(self) -> dict[str, Any]:
        """Return the plain values that would have another reading of y `configured` like this one."""
        return {}

    def settings(self) -> dict[str, Any]:
        """Return the plain values that a stored target needs beside its values and names."""
        return self.options()

    def restored(self, settings: dict[str, Any]) -> Self:
        """Undo `settings`."""
        return self.configured(**settings)

    @property
    def has_scale(self) -> bool:
        """Whether there may be a better scale to learn it on."""
        return False

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> Self:
        """Return the target of these rows, with the same classes."""
        return replace(self, values=self.values[rows])

    @property
    def event_name(self) -> Any:
        """The name of the event, of two classes."""
        return self.names.tolist()[self.positive or 0]

    def without_rows(self) -> Self:
        """Return a target that encodes and decodes as this one does, and keeps no row alive."""
        return self.take(np.arange(0))

    def like(self, fitted: Target) -> np.ndarray:
        """Return the values as the target of a fitted model would encode them."""
        if self.kind != fitted.kind or self.values.shape[1:] != fitted.values.shape[1:]:
            raise ValueError("y does not have the columns that it had in fit. Pass the same kind of target.")
        return self.values

    def knowing(self, classes: np.ndarray) -> Self:
        """Return the target with room for the classes that a fitted estimator knows."""
        return self

    # Scoring and learning

    def deciding_metrics(self, scoring: Any) -> tuple[Metric, ...]:
        """Return the metrics that decide the verdict: the one asked for, or else the defaults."""
        asked = self._defaults() if scoring is None else (scoring,)
        return tuple(self._fitted(self._find(each)) for each in asked)

    def metric(self, scoring: Any = None) -> Metric:
        """Return the metric of this name or scorer, or else the first default."""
        return self.deciding_metrics(scoring)[0]

    def all_metrics(self) -> list[Metric]:
        """Return the registry's metrics that suit this very target."""
        known = metrics_of(self.kind).values()
        return [self._fitted(each) for each in known if not each.needs_scale or each.name in self._defaults()]

    def _defaults(self) -> tuple[str, ...]:
        return self.default_metrics

    def _find(self, scoring: Any) -> Metric:
        if isinstance(scoring, str) and not self._takes_as_scorer(scoring):
            return find_metric(scoring, self.kind)
        classes = None if self.class_names is None else self.class_names.tolist()
        positive = self.positive if self.n_classes == 2 else None
        decode = self.without_rows().decode
        return scorer_metric(scoring, decode, classes, positive, self.mode == "regression")

    def _takes_as_scorer(self, name: str) -> bool:
        is_foreign = self.foreign_kind and lookup_metric(name, self.foreign_kind)
        return name in get_scorer_names() and not (is_foreign or lookup_metric(name, self.kind))

    def _fitted(self, metric: Metric) -> Metric:
        """Return the metric as it applies to this target's event or scale."""
        return metric

    def check_scoring(self, scoring: Any) -> None:
        """Refuse, before the slow part, a scorer that cannot score this target even against itself."""
        metric = self.metric(scoring)
        if not (metric.is_scorer or metric.needs_scale):
            return
        sample = self.take(spread_rows(len(self), _ROWS_TO_TRY_A_SCORER))
        is_like_truth = metric.needs == "decisions" and self.prediction_shape == self.values.shape[1:]
        predicted = sample.values if is_like_truth else sample.matrix(float)
        has_classes = len(sample.counts()) > 0
        try:
            if metric.needs != "decisions" and not has_classes:
                raise ValueError("it needs the probabilities of classes")
            score = metric.score(sample.values, predicted, Weighting.single(np.ones(len(sample))))[0]
            if np.isnan(score) and not has_classes:  # a sample of classes may merely lack one
                raise ValueError("some of its values are out of range")
        except (ValueError, TypeError) as error:
            options = ", ".join(each.name for each in self.all_metrics())
            raise ValueError(
                f"{either('scoring=', '--scoring ')}{metric.name!r} does not apply to a {self.kind} "
                f"target like this one ({error}). Use one of: {options}; or change {named('target_mode')}."
            ) from error

    def best_guess(self, metric: Metric, decided: np.ndarray, weights: np.ndarray, seed: int) -> np.ndarray:
        """Return the baseline's decisions, or a blind guess that this metric rewards more."""
        return decided

    @abstractmethod
    def head(self, weights: np.ndarray, metric: Metric, threshold: float | None = None) -> Head:
        """Return the way to learn this target that the metric rewards."""

    @abstractmethod
    def shortfall(self, tested: np.ndarray, units: np.ndarray, n_splits: int) -> str | None:
        """Return why the tested rows cannot support a comparison, if they cannot."""

    def loss_unit(self) -> float:
        """Return the size of an error that is as large as the target's own spread."""
        return 1.0

    # To and from scikit-learn

    @abstractmethod
    def decode(self, values: np.ndarray) -> np.ndarray:
        """Return encoded values as an estimator takes and gives them."""

    def deliver(self, values: np.ndarray) -> np.ndarray:
        """Return encoded values in the type that the caller gave."""
        return self.decode(values)

    @property
    def prediction_shape(self) -> tuple[int, ...]:
        """The shape of one row's encoded prediction."""
        return self.values.shape[1:]

    @property
    def labels(self) -> np.ndarray:
        """What each column of probabilities is about."""
        return self.names

    @property
    def positive(self) -> int | None:
        """The place of the event among the ``names``, if one of them is it."""
        return None

    def follow_up(self) -> tuple[np.ndarray, np.ndarray, float] | None:
        """Return the events, their times and the horizon, if the outcome takes time."""
        return None

    @abstractmethod
    def encode(self, predicted: np.ndarray) -> np.ndarray:
        """Return an estimator's predictions, already in the shape of ``values``, encoded."""

    def align_probabilities(self, given: Any, classes: Any) -> np.ndarray | None:
        """Return what ``predict_proba`` gave with a column for each name, given the ``classes_``."""
        return None

    def expected(self, decisions: np.ndarray, proba: np.ndarray) -> np.ndarray:
        """Return what to score of an estimator that gave these decisions and probabilities."""
        return decisions

    def align_margins(self, given: np.ndarray, classes: Any) -> np.ndarray | None:
        """Return what ``decision_function`` gave with a column for each name, given the ``classes_``."""
        return None

    def fitted_attributes(self) -> dict[str, Any]:
        """Return what an estimator fitted on this target exposes."""
        return {}

    def coefficient_rows(self, estimator: Any, count: int) -> list:
        """Return what each row of a linear model's ``coef_`` is about."""
        return self.names.tolist()

    # Sharing out the rows

    @property
    def class_names(self) -> np.ndarray | None:
        """The classes, where each row has exactly one."""
        return None

    @property
    def n_classes(self) -> int:
        return 1 if self.class_names is None else len(self.class_names)

    def class_codes(self) -> np.ndarray:
        """Return each row's class. Rows that have no single class are all of one."""
        return np.zeros(len(self), dtype=np.intp)

    def strata(self) -> np.ndarray:
        """Return a code for each row that the folds should share out evenly."""
        return self.class_codes()

    def counts(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Return the rows, or their weight, that each class or label has. Empty if there are none."""
        return np.zeros(0)

    def largest_of(self, by_name: np.ndarray) -> np.ndarray:
        """Return, for each row, the largest of 1 and the values of its class or labels."""
        return np.ones(len(self), dtype=by_name.dtype)

    def fewest_rows(self) -> int:
        """Return how many rows stand behind the scarcer side of a typical output."""
        return len(self)

    # Numbers for the analyses

    def matrix(self, dtype: DTypeLike = np.float32) -> np.ndarray:
        """Return one column for each name."""
        return self.values.astype(dtype)

    @property
    def outputs(self) -> slice:
        """The columns of `matrix` that are worth predicting."""
        return slice(None)

    def main_outputs(self, at_most: int) -> np.ndarray:
        """Return a few float columns that stand for the target."""
        return self.values[:, spread_rows(len(self.names), at_most)].astype(float)

    def tamed(self) -> Self:
        """Return the target with its wild values pulled in."""
        return self

    def centred(self, weights: np.ndarray) -> np.ndarray:
        """Return `matrix` about its mean, with no units. The weights add up to 1."""
        values = self.matrix(float)
        values = values - values[0]  # makes a constant column exactly zero
        return values - weights @ values

    @abstractmethod
    def outcomes(self, at_most: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of a few outputs, and their values (outputs, rows) as codes or ranks."""

    def distances(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return how far these rows' values lie from the others'."""
        return self.values[rows] != self.values[others]

    def split_by(self, flags: np.ndarray) -> np.ndarray:
        """Return how well each flag (flags, rows) splits each output, from 0 to 1, as (flags, outputs)."""
        products = standardise(flags.T.astype(float)).T @ standardise(self.matrix(float))
        return np.minimum(1, (products / max(len(self) - 1, 1)) ** 2)

    @abstractmethod
    def looks_sorted(self) -> bool:
        """Say whether the rows, in this order, look sorted by their target."""

    def mistakes(self, truth: np.ndarray, decided: np.ndarray) -> np.ndarray:
        """Mark the rows that a model got wrong."""
        return (truth != decided).reshape(len(truth), -1).any(1)

    def claims(self, proba: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the probabilities that a model stated, and whether each came true, as (rows, claims)."""
        return proba, self.values

    # Describing

    def describe(self) -> str:
        return f"{len(self.names)} {self.words.many}"

    def facts(self, weights: np.ndarray) -> dict[str, Any]:
        """Return what a report's ``target`` holds for this kind."""
        return {}

    def wild_rows(self) -> np.ndarray:
        """Return the rows whose targets were pulled in, the worst first."""
        return np.zeros(0, dtype=np.intp)

    def typical_error(self, truth: np.ndarray, decided: np.ndarray, weights: np.ndarray) -> float | None:
        """Return the usual size of a miss, in the target's own units."""
        return None

    def describe_error(self, size: float) -> str:
        shown = f"{size:,.0f}" if size >= 100 else f"{size:.3g}"
        return f"Half of the held-out predictions are within {shown} of the target."

    def describe_output(self, output: int) -> str:
        return "the target" if len(self.names) == 1 else f"{self.words.one} {str(self.names[output])!r}"

    def describe_split(self, output: int, share: float) -> str:
        """Say what a column does whose missing cells split an output."""
        return told_apart(self.describe_output(output), share)

    def summarize(self, copies: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        """Return the columns of a table with a row for each name."""
        return {
            self.words.one: self.names.tolist(),
            "rows": self.counts(copies).astype(int),
            "share": self.counts(weights / weights.sum()),
        }

    @abstractmethod
    def colours(self) -> np.ndarray:
        """Return one number for each row to draw it by."""

    def identity(self) -> tuple[np.ndarray, list]:
        """Return what makes two targets the same, whatever their dtypes and column names."""
        return self.values, [self.kind, self.values.shape[1]]


def log_odds_above(proba: np.ndarray, threshold: float, is_called: np.ndarray) -> np.ndarray:
    """Return how far the log odds exceed the threshold's: positive exactly where ``is_called``."""
    ends = (_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    excess = logit(proba.astype(float).clip(*ends)) - logit(np.clip(threshold, *ends))
    return np.where(is_called, np.maximum(excess, _LEAST_PROBABILITY), np.minimum(excess, 0))


def told_apart(what: str, share: float) -> str:
    return f"tells {what} from the rest just by being missing or not ({share:.1%} explained)"


def as_given(labels: np.ndarray, originals: dict[str, Any] | None) -> np.ndarray:
    """Return labels that were read as text as the objects that they were."""
    if originals is None:
        return labels
    return np.fromiter((originals.get(text, text) for text in labels.tolist()), object, len(labels))


def as_columns(y: np.ndarray, names: list[str] | None) -> tuple[np.ndarray, np.ndarray]:
    """Return a target as (rows, columns), and the columns' names or positions."""
    y = y.reshape(len(y), -1)
    return y, np.array(names or range(y.shape[1]))
