"""What every learner and its fitted model offer, and the linear model on features that most of them are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from separatix._arrays import Matrix
from separatix._probes.batch import Batch
from separatix._probes.levels import LevelTables
from separatix._solvers.glm import Effort, fit_glm
from separatix._solvers.losses import Loss


class Model(Protocol):
    """What was learnt from one fold."""

    def predict(self, X: Matrix) -> np.ndarray:
        """Return means or probabilities, (rows, outputs)."""

    def absorb(self, batch: Batch, share: float) -> Model:
        """Return the model after it has also learnt from a batch that is this share of all rows so far."""


class Fit(NamedTuple):
    """Each fold's model, and what that model gives the fold's test rows."""

    models: Sequence[Model]
    held_out: list[np.ndarray]


class Size(NamedTuple):
    n_rows: int
    n_columns: int
    n_outputs: int
    is_narrowed: bool = False
    has_many_classes: bool = False  # three or more, of which each row has one


@dataclass(frozen=True)
class Learner(ABC):
    """A kind of model and its settings, which are the dataclass's fields."""

    # The range of each setting, so that a small recipe cannot ask for a huge model.
    limits: ClassVar[dict[str, tuple[float, float]]] = {}
    at_most_rows: ClassVar[str | None] = None  # a setting that shrinks to the number of training rows
    gives_votes: ClassVar[bool] = False  # shares that may be exactly 0 or 1, in place of probabilities

    @classmethod
    def sized(cls, size: Size) -> Self | None:
        """Return the settings for data of this size, or None if the learner adds nothing there."""
        return cls()

    def for_delivery(self) -> Self:
        """Return the settings for the one fit on all rows."""
        return self

    def sketched(self) -> Self:
        """Return cheaper settings, for a score that only informs or that is compared with its like."""
        return self

    def polished(self, size: Size) -> Learner | None:
        """Return the next costlier settings, for a probe that is gaining and could take the lead."""
        return None

    @abstractmethod
    def fit(self, batch: Batch) -> Fit:
        """Fit all the batch's folds."""


def between(value: float, low: int, high: int) -> int:
    return int(np.clip(value, low, high))


def running_mean(old: np.ndarray, new: np.ndarray, share: float) -> np.ndarray:
    """Average in what was learnt from a batch that is this share of all rows so far."""
    return old + share * (new - old)


def allocate_features(
    base: np.ndarray, widths: Sequence[int], dtype: np.dtype
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Allocate features (rows, features) that start with ``base``, and go on in blocks of these widths.

    Also return every block, the base's first, as a view (features, rows). The caller fills the others.
    """
    ends = np.cumsum([base.shape[1], *widths])
    features = np.empty((ends[-1], len(base)), dtype=dtype)
    blocks = np.split(features, ends[:-1])
    blocks[0][:] = base.T
    return features.T, blocks


@dataclass(frozen=True)
class FeatureModel:
    """A linear or logistic model on a fixed map of the columns."""

    features: Callable[[Matrix], Matrix]
    scale: np.ndarray
    effort: Effort
    loss: Loss
    coef: np.ndarray
    intercept: np.ndarray

    def predict(self, X: Matrix) -> np.ndarray:
        # In double precision, a row's answer does not depend on the rows beside it.
        raw = self.features(X.astype(float)) @ self.coef.T + self.intercept
        return self.loss.mean(raw.T).T

    def absorb(self, batch: Batch, share: float) -> FeatureModel:
        """Average the coefficients of the batches, which on this many rows is as good as one fit."""
        (new,) = fit_features(self.features, self.scale, batch, self.effort).models
        assert isinstance(new, FeatureModel)
        coef = running_mean(self.coef, new.coef, share)
        intercept = running_mean(self.intercept, new.intercept, share)
        return replace(self, coef=coef, intercept=intercept)


@dataclass(frozen=True)
class _WithStatistics:
    features: Callable[[Matrix], Matrix]
    tables: LevelTables

    def __call__(self, X: Matrix) -> np.ndarray:
        return np.hstack([self.features(X), self.tables(X)])


def fit_features(
    features: Callable[[Matrix], Matrix],
    scale: np.ndarray,
    batch: Batch,
    effort: Effort,
    calm: np.ndarray | None = None,
    with_statistics: bool = False,
) -> Fit:
    """Fit every fold on ``features(batch.X)``; ``scale`` is each coefficient's prior size.

    Features that leave out the indicators of thin levels ask for their statistics instead.
    """
    values = features(batch.X)
    n_shared = values.shape[1]
    if with_statistics:
        values, scale = batch.with_statistics(values, scale)
    moments = replace(batch.moments(values), calm=calm)
    coefs, at_mean = fit_glm(moments, batch.loss, scale, effort)
    intercepts = moments.intercept(coefs, at_mean)
    models = []
    for fold, own_scale in enumerate(np.broadcast_to(scale, (len(coefs), values.shape[1]))):
        own = (np.arange(values.shape[1]) < n_shared) | (own_scale > 0)
        reads = features
        if own.sum() > n_shared:
            reads = _WithStatistics(features, batch.linear_statistics[fold].tables)
        coef = coefs[fold][:, own]
        models.append(FeatureModel(reads, own_scale[own], effort, batch.loss, coef, intercepts[fold]))
    return Fit(models, batch.held_out(moments.outputs(coefs, at_mean)))
