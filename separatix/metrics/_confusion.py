"""The confusion matrix, and the scores that read from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from separatix.metrics._counts import Counts
from separatix.metrics._labels import encode, label_order, places_in, row_weights

MAX_CLASSES = 5000


@dataclass(frozen=True, eq=False)
class ConfusionMatrix:
    """An immutable table of the weight of each true class (rows) and predicted class (columns).

    ``precision``, ``recall``, ``f1`` and ``fbeta`` return one float. Their ``average`` is ``"binary"``
    (the class ``pos_label`` alone), ``"micro"``, ``"macro"`` or ``"weighted"``. ``zero_division`` is the
    score of a class with nothing to divide by: 0, 1, or NaN to leave it out of the average.

    Parameters
    ----------
    labels : sequence
        The classes, in the order of the rows and columns.
    array : array-like of shape (classes, classes)
        The weights. It is copied, and the copy is read-only.

    Examples
    --------
    >>> matrix = ConfusionMatrix.from_predictions(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    >>> matrix["cat", "dog"]
    1.0
    >>> matrix.recall(average="macro")
    0.75
    """

    labels: tuple
    array: np.ndarray

    def __post_init__(self) -> None:
        labels = tuple(self.labels)
        array = np.asarray(self.array, dtype=float)
        if array.shape != (len(labels),) * 2 or len(set(labels)) < len(labels):
            raise ValueError("A confusion matrix needs one row and one column for each distinct label.")
        if not (0 < array.sum() < np.inf and array.min() >= 0):
            raise ValueError(
                "The cells of a confusion matrix must be finite, not negative, and not all zero."
            )
        object.__setattr__(self, "labels", labels)
        # An array over bytes cannot be made writable again.
        object.__setattr__(self, "array", np.frombuffer(array.tobytes()).reshape(array.shape))

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> ConfusionMatrix:
        """Count predictions.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (rows,)
            Strings, whole numbers or booleans, of at most 5,000 classes.
        sample_weight : array-like of shape (rows,), optional
            The weight of each row.
        labels : sequence, optional
            Every class, in the order wanted; some may be absent. By default, those found, sorted.
        """
        true_labels, truth = encode(y_true, "y_true")
        predicted_labels, predicted = encode(y_pred, "y_pred")
        if len(truth) != len(predicted):
            raise ValueError(f"y_true has {len(truth)} rows and y_pred {len(predicted)}. They must match.")
        classes = label_order(true_labels + predicted_labels, labels)
        if len(classes) > MAX_CLASSES:
            raise ValueError(f"{len(classes):,} classes are over the limit of {MAX_CLASSES:,}. Merge some.")
        weights = None if sample_weight is None else row_weights(sample_weight, len(truth))
        width = len(predicted_labels)
        cells = np.bincount(truth * width + predicted, weights, len(true_labels) * width)
        array = np.zeros((len(classes), len(classes)))
        found = np.ix_(places_in(classes, true_labels), places_in(classes, predicted_labels))
        array[found] = cells.reshape(-1, width)
        return cls(tuple(classes), array)

    def __getitem__(self, pair: tuple) -> float:
        """Return the weight of ``matrix[true_label, predicted_label]``."""
        if not (isinstance(pair, tuple) and len(pair) == 2 and all(label in self.labels for label in pair)):
            raise KeyError(f"Index by [true label, predicted label], from {self.labels}; got {pair!r}.")
        return float(self.array[self.labels.index(pair[0]), self.labels.index(pair[1])])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.array, dtype=dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        return self.labels == other.labels and np.array_equal(self.array, other.array)

    def __hash__(self) -> int:
        return hash((self.labels, self.total_weight))

    def __reduce__(self) -> tuple:
        return type(self), (self.labels, self.array)  # so that a copy is read-only too

    @property
    def total_weight(self) -> float:
        """The weight of all rows."""
        return float(self.array.sum())

    @cached_property
    def _counts(self) -> Counts:
        return Counts(self.array.diagonal(), self.array.sum(1), self.array.sum(0))

    def accuracy(self) -> float:
        """Return the share of the weight that is predicted rightly."""
        return float(self._counts.accuracy())

    def balanced_accuracy(self) -> float:
        """Return the mean recall of the classes that occur."""
        return float(self._counts.balanced_accuracy())

    def precision(
        self, average: str = "binary", *, pos_label: object = 1, zero_division: float = 0.0
    ) -> float:
        """Return the share of a class's predictions that are right."""
        counts = self._select(average, pos_label)
        return _average(counts.precision(_checked(zero_division)), counts, average)

    def recall(self, average: str = "binary", *, pos_label: object = 1, zero_division: float = 0.0) -> float:
        """Return the share of a class's rows that are found."""
        counts = self._select(average, pos_label)
        return _average(counts.recall(_checked(zero_division)), counts, average)

    def f1(self, average: str = "binary", *, pos_label: object = 1, zero_division: float = 0.0) -> float:
        """Return the harmonic mean of precision and recall."""
        return self.fbeta(1.0, average, pos_label=pos_label, zero_division=zero_division)

    def fbeta(
        self, beta: float, average: str = "binary", *, pos_label: object = 1, zero_division: float = 0.0
    ) -> float:
        """Return the F score in which recall counts ``beta`` times as much as precision."""
        counts = self._select(average, pos_label)
        return _average(_fbeta(counts, beta, zero_division), counts, average)

    def support(self) -> np.ndarray:
        """Return the true weight of each class, in the order of ``labels``."""
        return self._counts.actual.copy()

    def precision_per_class(self, *, zero_division: float = 0.0) -> np.ndarray:
        """Return each class's precision, in the order of ``labels``."""
        return self._counts.precision(_checked(zero_division))

    def recall_per_class(self, *, zero_division: float = 0.0) -> np.ndarray:
        """Return each class's recall, in the order of ``labels``."""
        return self._counts.recall(_checked(zero_division))

    def f1_per_class(self, *, zero_division: float = 0.0) -> np.ndarray:
        """Return each class's F1, in the order of ``labels``."""
        return self.fbeta_per_class(1.0, zero_division=zero_division)

    def fbeta_per_class(self, beta: float, *, zero_division: float = 0.0) -> np.ndarray:
        """Return each class's F-beta, in the order of ``labels``."""
        return _fbeta(self._counts, beta, zero_division)

    def _select(self, average: str, pos_label: object) -> Counts:
        if average in ("macro", "weighted"):
            return self._counts
        if average == "micro":
            return self._counts.pooled()
        if average == "binary":
            return self._positive(pos_label)
        raise ValueError(
            f"average must be 'binary', 'micro', 'macro' or 'weighted', not {average!r}. "
            "For one value per class, use a method such as f1_per_class()."
        )

    def _positive(self, pos_label: object) -> Counts:
        if len(self.labels) > 2:
            raise ValueError(
                f"average='binary' needs two classes, not {len(self.labels)}. "
                "Use average='micro', 'macro' or 'weighted'."
            )
        if len(self.labels) == 2 and pos_label not in self.labels:
            raise ValueError(f"pos_label={pos_label!r} is not a class. Set it to one of {self.labels}.")
        chosen = np.array([label == pos_label for label in self.labels])
        counts = self._counts
        return Counts(counts.hits[chosen], counts.actual[chosen], counts.predicted[chosen]).pooled()


def _checked(zero_division: float) -> float:
    if zero_division not in (0, 1) and zero_division == zero_division:
        raise ValueError(f"zero_division must be 0, 1 or NaN, not {zero_division!r}.")
    return float(zero_division)


def _fbeta(counts: Counts, beta: float, zero_division: float) -> np.ndarray:
    if not beta >= 0:
        raise ValueError(f"beta must be 0 or more, not {beta!r}.")
    empty = _checked(zero_division)
    return counts.recall(empty) if beta == np.inf else counts.fbeta(beta, empty)


def _average(scores: np.ndarray, counts: Counts, average: str) -> float:
    defined = ~np.isnan(scores)
    if not defined.any():
        return np.nan
    support = counts.actual[defined]
    weighted = average == "weighted" and support.any()
    return float(np.average(scores[defined], weights=support if weighted else None))
