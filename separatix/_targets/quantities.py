"""One or more numbers for each row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from separatix._arrays import ratio, spread_rows
from separatix._messages import either, named, setting
from separatix._targets.base import Head, Target, Words, as_columns
from separatix._targets.scales import Scale
from separatix.metrics._counts import Weighting
from separatix.metrics._deviance import d2_of_roots
from separatix.metrics._registry import Metric

EXTREME = 1e60  # past this, or its inverse, the variance of a squared error can leave the range of a float
_MAX_SPLIT_OUTPUTS = 32
_ROWS_FOR_QUANTILES = 1000
_DAY = np.timedelta64(1, "D")
_RAGGED = 0.2  # how much successive steps differ, as a share of their size, in sorted draws


@dataclass(frozen=True)
class Quantities(Target):
    """``values`` holds float64 (rows, targets), and ``names`` the target columns.

    Durations are held in days, and ``duration`` is the dtype that they came in.
    """

    scale: Scale = Scale()
    duration: str | None = None

    kind = "regression"
    mode = "regression"
    dtype = float
    default_metrics: ClassVar[tuple[str, ...]] = ("r2_variance_weighted", "r2_uniform_average")
    usual_metrics: ClassVar[tuple[str, ...]] = ("r2", "rmse", "mae")
    squared_error = "r2_uniform_average"
    foreign_kind: ClassVar[str | None] = "singlelabel"
    kept_metric = "r2_uniform_average"
    evidence_key = "regression_recommendation_evidence"
    leak_bars = (0.005, 0.0125, 0.01)
    words = Words(
        one="target",
        many="targets",
        overlap="The target looks noisy: even rows that lie very close together differ in it.",
        sides="high and low values of the target fall",
        mistake="off by more than one standard deviation of the target",
        colour="target",
    )

    @classmethod
    def read(cls, y: np.ndarray, names: list[str] | None) -> Self:
        y, columns = as_columns(y, names)
        if y.dtype.kind == "m":
            return cls(y / _DAY, columns, duration=y.dtype.str)
        try:
            return cls(y.astype(float, copy=False), columns)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{either('y', 'The target')} is not numeric ({error}). "
                f"Use {setting('target_mode', 'classification')} for labels."
            ) from error

    def check_varies(self) -> None:
        y = named("y")
        constant = self.names[(self.values == self.values[0]).all(0)].tolist()
        if constant:
            which = y if len(self.names) == 1 else f"Column {constant[0]!r} of {y}"
            raise ValueError(f"{which} is constant over {len(self):,} sample(s). Pass a target that varies.")
        for size in np.abs(self.values).max(0):
            if not 1 / EXTREME <= size <= EXTREME:
                raise ValueError(
                    f"The largest value in a column of {y} has size {size:.3g}, outside {1 / EXTREME:g} to "
                    f"{EXTREME:g}. Rescale {y}, or take its logarithm."
                )

    def configured(self, *, scale: Any = None, **others: Any) -> Self:
        super().configured(**others)
        return self if scale is None else replace(self, scale=Scale.read(scale))

    def options(self) -> dict[str, Any]:
        return {"scale": plain} if (plain := self.scale.plain()) else {}

    @property
    def has_scale(self) -> bool:
        return len(self.names) == 1

    def _defaults(self) -> tuple[str, ...]:
        if self.scale.link == "log":
            return ("d2_roots",) if self.scale.growth else ("d2_poisson",)
        return ("r2_winsorized",) if self.scale.limits else self.default_metrics

    def _fitted(self, metric: Metric) -> Metric:
        if not metric.needs_scale:
            return metric
        score = partial(d2_of_roots, self.scale.growth or 2.0) if metric.name == "d2_roots" else metric.score
        return replace(metric, score=partial(_within_limits, self.scale, score))

    def head(self, weights: np.ndarray, metric: Metric, threshold: float | None = None) -> Head:
        return self.scale.head(self.values, weights)

    def shortfall(self, tested: np.ndarray, units: np.ndarray, n_splits: int) -> str | None:
        varies = np.ptp(self.values[tested], axis=0).all()
        return None if varies else "the target is constant in the test rows"

    def loss_unit(self) -> float:
        return float(self.values.std(0).mean())

    def decode(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0] if values.shape[1] == 1 else values

    def deliver(self, values: np.ndarray) -> np.ndarray:
        days = self.decode(values)
        if self.duration is None:
            return days
        return np.rint(days * (_DAY / np.ones((), self.duration))).astype(self.duration)

    def encode(self, predicted: np.ndarray) -> np.ndarray:
        predicted = predicted / _DAY if predicted.dtype.kind == "m" else predicted.astype(float, copy=False)
        if not np.isfinite(predicted).all():
            raise ValueError("it predicted missing or infinite values")
        return predicted

    def matrix(self, dtype: DTypeLike = np.float32) -> np.ndarray:
        return self.scale.pulled_in(self.values).astype(dtype)

    def tamed(self) -> Self:
        sample = self.values[spread_rows(len(self), _ROWS_FOR_QUANTILES)]
        low, high = np.quantile(sample, [0.01, 0.99], axis=0)
        return replace(self, values=ratio(np.clip(self.values, low, high) - low, high - low))

    def centred(self, weights: np.ndarray) -> np.ndarray:
        values = super().centred(weights)
        spread = np.sqrt(weights @ values**2)
        return values / np.where(spread > 0, spread, 1)

    def outcomes(self, at_most: int) -> tuple[np.ndarray, np.ndarray]:
        taken = np.arange(min(len(self.names), at_most))
        return taken, np.array([_mid_ranks(y) for y in self.values.T[taken]], dtype=np.float32)

    def distances(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.abs(self.values[rows] - self.values[others])

    def split_by(self, flags: np.ndarray) -> np.ndarray:
        """Somers' D, which is 1 where a flag marks one end of the range."""
        n_flagged = flags.sum(1, keepdims=True)
        ranks = self.outcomes(_MAX_SPLIT_OUTPUTS)[1].astype(float) - (len(self) + 1) / 2
        return ratio(2 * np.abs(flags @ ranks.T), n_flagged * (len(self) - n_flagged))

    def looks_sorted(self) -> bool:
        return any(map(_is_sorted_draws, self.values.T))

    def mistakes(self, truth: np.ndarray, decided: np.ndarray) -> np.ndarray:
        return (np.abs(truth - decided) > self.values.std(0)).any(1)

    def describe(self) -> str:
        if len(self.names) > 1:
            return f"regression on {len(self.names)} targets"
        unit = " in days" if self.duration else ""
        link = " with a log link" if self.scale.link == "log" else ""
        roots = ", fitted to square roots" if self.scale.growth else ""
        return f"regression{unit}{link}{roots}"

    def facts(self, weights: np.ndarray) -> dict[str, Any]:
        return {"scale": self.scale.link, "limits": self.scale.limits}

    def wild_rows(self) -> np.ndarray:
        excess = np.abs(self.values - self.scale.pulled_in(self.values)).max(1)
        return np.argsort(-excess, kind="stable")[: np.count_nonzero(excess)]

    def typical_error(self, truth: np.ndarray, decided: np.ndarray, weights: np.ndarray) -> float | None:
        if len(self.names) > 1:
            return None
        misses = np.abs(truth - decided)[:, 0]
        return float(np.quantile(misses, 0.5, weights=weights, method="inverted_cdf"))

    def describe_split(self, output: int, share: float) -> str:
        return f"is missing at just one end of the range of {self.describe_output(output)}"

    def summarize(self, copies: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        return {
            "target": self.names.tolist(),
            "mean": self.values.mean(0),
            "std": self.values.std(0),
            "min": self.values.min(0),
            "max": self.values.max(0),
            "missing": np.zeros(len(self.names)),
        }

    def colours(self) -> np.ndarray:
        return self.values[:, 0]


def _within_limits(
    scale: Scale, score: Callable, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting
) -> np.ndarray:
    return score(scale.pulled_in(truth), scale.pulled_in(predicted), weighting)


def _mid_ranks(values: np.ndarray) -> np.ndarray:
    # scipy's rankdata takes longer to check its input than a whole check takes on small data.
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[levels]


def _is_sorted_draws(values: np.ndarray) -> bool:
    """Sorted draws rise in uneven steps; a formula of the row number rises smoothly."""
    steps = np.diff(values)
    if (steps > 0).any() and (steps < 0).any():
        return False
    sizes = np.abs(steps)
    return bool(np.abs(np.diff(sizes)).sum() > _RAGGED * sizes.sum())
