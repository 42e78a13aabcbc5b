"""Make a probe's probabilities come true: one temperature and an offset for each output (Platt scaling)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from separatix._probes.batch import Batch
from separatix._solvers.losses import Loss

_STEPS = 6
_SETTLED = 0.02  # Newton's next step would be about the square of this one
_TEMPERATURES = (0.2, 4.0)  # never so flat that the order of the rows is lost
# Few rows must not move either far, so each is held to its start by this much curvature.
_TEMPERATURE_PRIOR = 4.0
_OFFSET_PRIOR = 2.0
_LEVEL = 0.01  # a correction that chance explains would only add noise to the decisions
_ONE_MORE_VOTE = 0.03  # the weight of the class frequencies, or a unanimous vote would be infinitely sure


@dataclass(frozen=True, eq=False)
class Calibration:
    """A map from a model's outputs to better ones, both at the frequencies that the model was trained at."""

    loss: Loss
    frequencies: np.ndarray
    smoothing: float
    temperature: float
    offsets: np.ndarray

    def __call__(self, outputs: np.ndarray) -> np.ndarray:
        raw = (
            self.temperature * self.evidence(outputs)
            + (self.loss.link(self.frequencies) + self.offsets)[:, None]
        )
        return self.loss.mean(raw).T.astype(outputs.dtype)

    def evidence(self, outputs: np.ndarray) -> np.ndarray:
        """Return how far the log-odds lie from those of the frequencies, (outputs, rows)."""
        smoothed = outputs + self.smoothing * (self.frequencies - outputs)
        return (self.loss.link(smoothed) - self.loss.link(self.frequencies)).T

    def suits(self, batch: Batch) -> bool:
        """Whether the batch has the same outputs. It has more where stray classes have come back."""
        return len(batch.Y) == len(self.offsets)

    def moved_to(self, batch: Batch) -> Calibration:
        """Return the calibration for the same learner fitted on this batch."""
        offsets = self.offsets if self.suits(batch) else np.zeros(len(batch.Y))
        return replace(
            self, loss=batch.loss, frequencies=np.average(batch.Y, 1, batch.weights), offsets=offsets
        )

    def __repr__(self) -> str:
        return f"Calibration(temperature={self.temperature:.3g})"


def fit_calibrations(
    outputs: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray,
    loss: Loss,
    favoured: np.ndarray,
    real: np.ndarray,
    *,
    are_votes: bool = False,
) -> list[Calibration]:
    """Return a calibration for each row of ``weights``, given held-out outputs and the truth (outputs, rows).

    The outputs are at the ``favoured`` frequencies; the weights count rows, at the ``real`` ones.
    """
    smoothing = _ONE_MORE_VOTE if are_votes else 0.0
    start = Calibration(loss, favoured, smoothing, 1.0, np.zeros(len(Y)))
    evidence = np.ascontiguousarray(start.evidence(outputs), dtype=np.float32)
    base = loss.link(real).astype(np.float32)[:, None]
    temperatures = np.ones((len(weights), 1, 1), dtype=np.float32)
    offsets = np.zeros((len(weights), len(Y), 1), dtype=np.float32)
    wald = np.zeros((2, len(weights), 1, 1))
    going = np.arange(len(weights))  # each stops by itself, so that none depends on another's rows
    for _ in range(_STEPS):
        before = temperatures[going], offsets[going]
        proba = loss.mean(before[0] * evidence + (base + before[1]))
        *after, wald[:, going] = _newton_step(*before, proba, evidence, Y, weights[going, :, None], loss)
        temperatures[going], offsets[going] = after
        moves = np.abs(np.hstack(after) - np.hstack(before))
        going = going[moves.max((1, 2)) > _SETTLED]
        if not len(going):
            break
    temperatures = np.where(wald[0] > chdtri(1, _LEVEL), temperatures, 1)
    offsets = np.where(wald[1] > chdtri(len(Y), _LEVEL), offsets, 0)
    pairs = zip(temperatures.ravel().tolist(), offsets[:, :, 0], strict=True)
    return [replace(start, temperature=temperature, offsets=own) for temperature, own in pairs]


def _newton_step(
    temperatures: np.ndarray,
    offsets: np.ndarray,
    proba: np.ndarray,
    evidence: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray,
    loss: Loss,
) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """Move the temperature as if the offsets followed it, and then the offsets. Neither jumps far.

    Also return Wald's statistic of each against no correction.
    """
    if loss.coupled:  # only the differences between classes count
        evidence = evidence - (proba * evidence).sum(1, keepdims=True)
    residuals = Y - proba
    curvature = proba if loss.coupled else loss.curvature(proba)
    leverage = curvature * evidence
    pull = residuals @ weights - _OFFSET_PRIOR * offsets
    stiffness = curvature @ weights + _OFFSET_PRIOR
    coupling = leverage @ weights

    slope = ((residuals * evidence) @ weights - coupling * pull / stiffness).sum(1, keepdims=True)
    bend = ((leverage * evidence) @ weights - coupling**2 / stiffness).sum(1, keepdims=True)
    step = (slope - _TEMPERATURE_PRIOR * (temperatures - 1)) / (bend + _TEMPERATURE_PRIOR)
    moved = np.clip(temperatures + step, temperatures / 2, temperatures * 2).clip(*_TEMPERATURES)
    shifts = (pull - coupling * (moved - temperatures)) / stiffness
    offsets = offsets + shifts.clip(-1, 1)
    return moved, offsets, ((moved - 1) ** 2 * bend, (offsets**2 * stiffness).sum(1, keepdims=True))
