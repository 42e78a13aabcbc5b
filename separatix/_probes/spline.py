"""An additive model: each column gets its own piecewise-linear curve."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from separatix._arrays import Matrix
from separatix._probes.batch import Batch
from separatix._probes.learner import Fit, Learner, Size, allocate_features, between, fit_features
from separatix._probes.views import Base
from separatix._solvers.glm import Effort
from separatix._solvers.selection import significance_bar, top_mask

_N_WAVES = 15
_N_COARSE = 2  # waves of a coarse curve
_N_SCREENED = 8  # the smoothest waves, which show whether a column bends
_TESTS_PER_CURVE = 4  # that those count as, for the significance bar
_FINE_PRIOR = 1.5  # the prior size of a fine curve's first wave; wave k has 1 / k of it
_COARSE_PRIOR = 0.4
_EVEN = np.linspace(0, 1, _N_WAVES + 2)
# Knots lie closer together in the tails, where values spread out.
_QUANTILES = (_EVEN + (1 - np.cos(np.pi * _EVEN)) / 2) / 2
_WAVES = np.arange(1, _N_WAVES + 1)


@dataclass(frozen=True)
class Spline(Learner):
    """Linear splines on quantile knots: finely for the columns that bend, coarsely for the rest."""

    n_fine: int = 12
    n_coarse: int = 32

    limits = {"n_fine": (0, 128), "n_coarse": (0, 128)}

    @classmethod
    def sized(cls, size: Size) -> Self:
        return cls(n_fine=between(size.n_rows / 80, 4, 16), n_coarse=between(size.n_rows / 16, 12, 48))

    def fit(self, batch: Batch) -> Fit:
        sample = batch.pool(batch.X)[batch.residuals.rows]
        curves = [fit_curve(at, column) for at, column in enumerate(np.sort(sample.T))]
        curves = [curve for curve in curves if curve.n_waves]
        priors = self._priors(curves, sample, batch) if curves else []
        curves = [
            curve.first(prior.shape[1]) for curve, prior in zip(curves, priors, strict=True) if prior.size
        ]
        scale = np.hstack([batch.base.allowed().astype(np.float32), *priors])
        return fit_features(_Curves(batch.base, curves), scale, batch, Effort(), with_statistics=True)

    def _priors(self, curves: list[Curve], sample: np.ndarray, batch: Batch) -> list[np.ndarray]:
        """Let each fold choose its fine and coarse curves, by how they fit the linear residual."""
        residuals = batch.residuals
        by_wave = (residuals.association(curve(sample)[:, :_N_SCREENED]) for curve in curves)
        scores = np.column_stack([each.max(1) for each in by_wave])
        scores = np.where(batch.pool.allowed[:, [curve.column for curve in curves]], scores, -1)
        bar = significance_bar(_TESTS_PER_CURVE * len(curves), residuals.values.shape[1], false_finds=0.5)
        fine = top_mask(scores, self.n_fine, bar)
        coarse = top_mask(scores, self.n_coarse, 0)
        return [_prior(curve, fine[:, at], coarse[:, at]) for at, curve in enumerate(curves)]


@dataclass(frozen=True)
class Curve:
    """A basis of the piecewise-linear functions of one column, ordered from smooth to wiggly."""

    column: int
    knots: np.ndarray
    heights: np.ndarray  # (knots, waves)

    @property
    def n_waves(self) -> int:
        return self.heights.shape[1]

    def first(self, count: int) -> Curve:
        return Curve(self.column, self.knots, np.ascontiguousarray(self.heights[:, :count]))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        knots = self.knots.astype(X.dtype)[:, None]
        ramps = np.ascontiguousarray(X[:, self.column]) - knots[:-1]
        with np.errstate(over="ignore"):  # knots may all but coincide
            ramps /= knots[1:] - knots[:-1]
        rises = self.heights[1:] - self.heights[:-1]
        return (rises.T @ ramps.clip(0, 1, out=ramps) + self.heights[0, :, None]).T


def fit_curve(column: int, ordered: np.ndarray) -> Curve:
    """Place knots on a sorted column. One with only two values cannot bend, and gets no waves."""
    knots = np.unique(ordered[np.round(_QUANTILES * (len(ordered) - 1)).astype(int)])
    if len(knots) < 5:  # mostly one value: spread the knots over the others
        distinct = np.unique(ordered)
        knots = distinct[np.unique(np.round(np.linspace(0, len(distinct) - 1, 6)).astype(int))]
    waves = _WAVES[: len(knots) - 1 if len(knots) > 2 else 0]
    heights = np.cos(np.pi * np.linspace(0, 1, len(knots))[:, None] * waves)
    return Curve(column, knots, heights.astype(np.float32))


def _prior(curve: Curve, fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """Return the prior size of each wave that some fold uses, (folds, waves)."""
    waves = _WAVES[: curve.n_waves]
    prior = np.where(
        fine[:, None], _FINE_PRIOR / waves, coarse[:, None] * (waves <= _N_COARSE) * _COARSE_PRIOR
    )
    return prior[:, prior.any(0)]


@dataclass(frozen=True)
class _Curves:
    base: Base
    curves: list[Curve]

    def __call__(self, X: Matrix) -> np.ndarray:
        base = self.base(X)
        widths = [curve.n_waves for curve in self.curves]
        features, (linear, *blocks) = allocate_features(base, widths, base.dtype)
        for curve, block in zip(self.curves, blocks, strict=True):
            block[:] = curve(linear.T).T
        return features
