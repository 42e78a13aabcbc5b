"""One or more numbers for each row."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from separatix._arrays import ratio, spread_rows
from separatix._messages import either, named, setting
from separatix._solvers.losses import Loss, Squared
from separatix._targets.base import Head, Target, Words, as_columns
from separatix.metrics._registry import Metric

EXTREME = 1e60  # past this, or its inverse, the variance of a squared error can leave the range of a float
_MAX_SPLIT_OUTPUTS = 32
_ROWS_FOR_QUANTILES = 1000
_RAGGED = 0.2  # how much successive steps differ, as a share of their size, in sorted draws


@dataclass(frozen=True)
class QuantityHead(Head):
    """Least squares on the standardised target, so that its units do not matter."""

    centre: np.ndarray
    scale: np.ndarray

    @property
    def loss(self) -> Loss:
        return Squared()

    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return ((target.values - self.centre) / self.scale).T, weights

    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, None]:
        return outputs * self.scale + self.centre, None

    def outputs_of(self, decisions: np.ndarray, proba: np.ndarray | None) -> np.ndarray:
        return (decisions - self.centre) / self.scale

    @property
    def gives_probabilities(self) -> bool:
        return False

    def in_target_units(self, coef: np.ndarray) -> np.ndarray:
        coef = coef * self.scale[:, None]
        return coef[0] if len(coef) == 1 else coef


@dataclass(frozen=True)
class Quantities(Target):
    """``values`` holds float64 (rows, targets), and ``names`` the target columns."""

    kind = "regression"
    mode = "regression"
    dtype = float
    default_metrics = ("r2_variance_weighted", "r2_uniform_average")
    usual_metrics = ("r2", "rmse", "mae")
    squared_error = "r2_uniform_average"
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

    def head(self, weights: np.ndarray, metric: Metric, threshold: float | None = None) -> QuantityHead:
        centre = np.average(self.values, axis=0, weights=weights)
        deviation = np.sqrt(np.average((self.values - centre) ** 2, axis=0, weights=weights))
        return QuantityHead(centre, np.where(deviation > 0, deviation, 1))

    def shortfall(self, tested: np.ndarray, units: np.ndarray, n_splits: int) -> str | None:
        return (
            None if np.ptp(self.values[tested], axis=0).all() else "the target is constant in the test rows"
        )

    def loss_unit(self) -> float:
        return float(self.values.std(0).mean())

    def decode(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0] if values.shape[1] == 1 else values

    def encode(self, predicted: np.ndarray) -> np.ndarray:
        predicted = predicted.astype(float, copy=False)
        if not np.isfinite(predicted).all():
            raise ValueError("it predicted missing or infinite values")
        return predicted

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
        return taken, np.array([_ranks(y) for y in self.values.T[taken]], dtype=np.float32)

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
        return "regression" if len(self.names) == 1 else f"regression on {len(self.names)} targets"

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


def _ranks(values: np.ndarray) -> np.ndarray:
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
