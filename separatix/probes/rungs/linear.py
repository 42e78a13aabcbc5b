"""Ridge or logistic regression on the columns."""

from dataclasses import dataclass

import numpy as np

from separatix.data.matrices import Matrix
from separatix.data.scaling import NARROW
from separatix.probes.batch import Batch
from separatix.probes.rungs.base import Fit, fit_features
from separatix.probes.solvers.glm import Effort
from separatix.probes.solvers.losses import Squared


@dataclass(frozen=True)
class Linear:
    """Solved more closely than the other rungs, or they would win by default."""

    max_steps: int = 60
    tolerance: float = 5e-4

    def fit(self, batch: Batch) -> Fit:
        # Spectra and other near-collinear columns hold their signal below single precision.
        precise = type(batch.loss) is Squared and batch.X.shape[1] <= 2 * NARROW
        effort = Effort(self.max_steps, self.tolerance)
        return fit_features(_in_double if precise else _as_given, np.ones(1), batch, effort)


@dataclass(frozen=True)
class ScreenedLinear:
    """The smooth probes' own linear part, for wide data: the best columns and the leading directions.

    Without it, they could win by being a better linear model.
    """

    def fit(self, batch: Batch) -> Fit:
        return fit_features(batch.base, batch.base.allowed(), batch, Effort())


def _as_given(X: Matrix) -> Matrix:
    return X


def _in_double(X: Matrix) -> Matrix:
    return X.astype(float, copy=False)
