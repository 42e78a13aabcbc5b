"""The scales on which a quantity can be modelled, and the head that learns on each."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from separatix._solvers.links import Poisson
from separatix._solvers.losses import Loss, Squared
from separatix._targets.base import Head, Target

LINKS = ("identity", "log")
_HEADROOM = 1.5  # times the largest target; a log link would raise a far row without limit
_NO_VOTES = 0.05  # of the mean, where every neighbour is zero: that shows a low mean, not one of zero


@dataclass(frozen=True)
class Scale:
    """How a quantity is learnt and scored.

    Targets beyond ``limits`` are pulled in to them. With ``growth``, the log link is fitted to the square
    roots, which keeps a log-linear truth log-linear, and the mean grows as that fit to this power.
    """

    link: str = "identity"
    growth: float | None = None
    limits: tuple[float, float] | None = None

    @classmethod
    def read(cls, plain: Any) -> Self:
        """Undo `plain`, refusing anything else."""
        if plain is None or isinstance(plain, str):
            plain = {"link": plain or "identity"}
        try:
            scale = cls(**plain)
            low, high = map(float, scale.limits or (0, 1))
            is_valid = scale.link in LINKS and low < high and 1 <= (scale.growth or 1) <= 2
        except TypeError, ValueError:
            is_valid = False
        if not is_valid:
            raise ValueError(f'scale must be None, "identity", "log" or that of a recipe, not {plain!r}.')
        return replace(scale, limits=(low, high) if scale.limits else None)

    def plain(self) -> dict[str, Any] | None:
        if self == Scale():
            return None
        return asdict(self) | {"limits": self.limits and list(self.limits)}

    def pulled_in(self, values: np.ndarray) -> np.ndarray:
        return values if self.limits is None else values.clip(*self.limits)

    def head(self, values: np.ndarray, weights: np.ndarray) -> Head:
        values = self.pulled_in(values)
        mean = np.average(values, axis=0, weights=weights)
        if self.link == "identity":
            deviation = np.sqrt(np.average((values - mean) ** 2, axis=0, weights=weights))
            floor = np.where(values.min(0) >= 0, 0, -np.inf)
            return QuantityHead(self, mean, np.where(deviation > 0, deviation, 1), floor)
        if values.min() < 0:
            raise ValueError('A log link needs a target that is never negative. Pass scale="identity".')
        highest = _HEADROOM * values.max(0)
        if self.growth is None:
            return LogHead(self, mean, highest)
        return RootHead(self, mean, highest, np.average(np.sqrt(values), axis=0, weights=weights))


@dataclass(frozen=True)
class QuantityHead(Head):
    """Least squares on the standardised target, so that its units do not matter."""

    scale: Scale
    centre: np.ndarray
    deviation: np.ndarray
    floor: np.ndarray  # 0 for a target that is never negative

    @property
    def loss(self) -> Loss:
        return Squared()

    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.outputs_of(self.scale.pulled_in(target.values), None).T, weights

    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, None]:
        return np.maximum(outputs * self.deviation + self.centre, self.floor), None

    def outputs_of(self, decisions: np.ndarray, proba: np.ndarray | None) -> np.ndarray:
        return (decisions - self.centre) / self.deviation

    def in_target_units(self, coef: np.ndarray) -> np.ndarray:
        coef = coef * self.deviation[:, None]
        return coef[0] if len(coef) == 1 else coef


@dataclass(frozen=True)
class LogHead(Head):
    """Poisson deviance with a log link, on the target as a multiple of its mean."""

    scale: Scale
    mean: np.ndarray
    highest: np.ndarray

    @property
    def loss(self) -> Loss:
        return Poisson()

    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (self.scale.pulled_in(target.values) / self.mean).T, weights

    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, None]:
        return np.minimum(above_zero(outputs) * self.mean, self.highest), None

    def outputs_of(self, decisions: np.ndarray, proba: np.ndarray | None) -> np.ndarray:
        return decisions / self.mean

    def in_target_units(self, coef: np.ndarray) -> np.ndarray:
        coef = coef * (self.scale.growth or 1)
        return coef[0] if len(coef) == 1 else coef


@dataclass(frozen=True)
class RootHead(LogHead):
    """The same on the square roots. One factor brings the predictions to the target's mean (smearing)."""

    mean_root: np.ndarray
    smearing: np.ndarray | float = 1.0

    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (np.sqrt(self.scale.pulled_in(target.values)) / self.mean_root).T, weights

    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, None]:
        return super().decode(self._grown(outputs) * self.smearing)

    def outputs_of(self, decisions: np.ndarray, proba: np.ndarray | None) -> np.ndarray:
        roots = decisions ** (1 / (self.scale.growth or 1))
        return roots / roots.mean(0)

    @property
    def needs_matching(self) -> bool:
        return True

    def tuned(self, outputs: np.ndarray, weights: np.ndarray | None = None) -> Self:
        return replace(self, smearing=1 / np.average(self._grown(outputs), axis=0, weights=weights))

    def matched(self, outputs: np.ndarray, target: Target, weights: np.ndarray) -> Self:
        return self.tuned(outputs, weights)

    def _grown(self, outputs: np.ndarray) -> np.ndarray:
        largest = np.sqrt(self.highest) / self.mean_root
        return np.minimum(above_zero(outputs), largest) ** (self.scale.growth or 1)


def above_zero(outputs: np.ndarray) -> np.ndarray:
    """Return multiples of a mean, in double precision, with none at zero."""
    return np.where(outputs > 0, outputs, _NO_VOTES).astype(float)
