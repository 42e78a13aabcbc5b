"""The baseline, and ridge or logistic regression on the columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from separatix._arrays import Matrix, distinct
from separatix._probes.batch import Batch
from separatix._probes.learner import Fit, Learner, Size, fit_features, running_mean
from separatix._probes.views import usual_sizes
from separatix._solvers.glm import Effort
from separatix._solvers.losses import Squared

_MAX_PRECISE_RANK = 320
_LONG_TAILED = 0.15  # a column's usual size, in deviations; a normal one has 0.67
_MANY_TAILS = 0.4  # of the columns
_FAR_ROW = 4  # times the median squared length; a row beyond counts in inverse proportion
_LEAST_SPREAD = 0.4  # of a column's usual size


@dataclass(frozen=True)
class Dummy(Learner):
    """The best constant for all the rows that are tested, which under forward folds are the later ones.

    Each fold's own mean leans away from its held-out rows, so it would score below chance, and a probe
    could beat it with no signal at all.
    """

    def fit(self, batch: Batch) -> Fit:
        model = Constant(_mean(batch, distinct(np.concatenate(batch.tests))))
        held_out = [np.tile(model.value, (len(test), 1)) for test in batch.tests]
        return Fit([model] * len(batch.tests), held_out)


@dataclass(frozen=True)
class Constant:
    value: np.ndarray

    def predict(self, X: Matrix) -> np.ndarray:
        return np.tile(self.value, (X.shape[0], 1))

    def absorb(self, batch: Batch, share: float) -> Constant:
        return Constant(running_mean(self.value, _mean(batch), share))


def _mean(batch: Batch, rows: np.ndarray | None = None) -> np.ndarray:
    taken = slice(None) if rows is None or not len(rows) else rows
    return np.average(batch.Y[:, taken], axis=1, weights=batch.weights[taken].astype(float))


@dataclass(frozen=True)
class Linear(Learner):
    """Solved more closely than the other probes, or they would win by default."""

    max_steps: int = 60
    tolerance: float = 5e-4

    limits = {"max_steps": (1, 10_000), "tolerance": (0.0, 1.0)}

    def fit(self, batch: Batch) -> Fit:
        # Spectra and other near-collinear columns hold their signal below single precision.
        precise = isinstance(batch.X, np.ndarray) and min(batch.X.shape) <= _MAX_PRECISE_RANK
        effort = Effort(self.max_steps, self.tolerance, select="always")
        plain = type(batch.loss) is Squared or not isinstance(batch.X, np.ndarray)
        scale, calm = (np.ones(1), None) if plain else _allow_for_tails(batch.X)
        return fit_features(_in_double if precise else _as_given, scale, batch, effort, calm)


def _allow_for_tails(X: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Far rows rule the sums of squares but say nothing of a boundary, so scale and steer by the others."""
    usual = usual_sizes(X)
    if (usual < _LONG_TAILED).mean() < _MANY_TAILS:
        return np.ones(1), None
    reach = X**2 @ usual**-2
    farthest = _FAR_ROW * np.median(reach[reach > 0])
    calm = np.minimum(1, farthest / (reach + 1e-12)).astype(np.float32)
    variances = np.maximum(calm @ X**2 / calm.sum(), (_LEAST_SPREAD * usual) ** 2)
    return 1 / np.sqrt(variances).clip(max=1), calm


@dataclass(frozen=True)
class ScreenedLinear(Learner):
    """The smooth probes' own linear part, where that is not simply the columns.

    It has the best columns and the leading directions of wide data, and the statistics of thin levels.
    Without it, they could win by being a better linear model.
    """

    @classmethod
    def sized(cls, size: Size) -> Self | None:
        return cls() if size.is_narrowed else None

    def fit(self, batch: Batch) -> Fit:
        return fit_features(
            batch.base, batch.base.allowed(), batch, Effort(select="always"), with_statistics=True
        )


def _as_given(X: Matrix) -> Matrix:
    return X


def _in_double(X: Matrix) -> Matrix:
    return X.astype(float, copy=False)
