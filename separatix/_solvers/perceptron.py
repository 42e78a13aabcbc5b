"""Multilayer perceptrons for every fold at once, trained by Adam (Kingma and Ba, 2015).

The folds step through the same mini-batches, in which each gives its held-out rows no weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from separatix._solvers.losses import Loss

_TRAINING_ROWS_PER_STEP = 200
_RATE = 0.01
_PENALTY = 0.05 / _TRAINING_ROWS_PER_STEP
_MOMENTUM = 0.9
_MEMORY_OF_SQUARES = 0.999
_LEAST_PROGRESS = 2e-3  # of the mean loss
_PATIENCE = 10  # epochs without that progress


@dataclass(frozen=True)
class Perceptron:
    """Rectified layers of these ``sizes``, inputs first. Each fold has one row of ``parameters``."""

    sizes: tuple[int, ...]
    parameters: np.ndarray

    @classmethod
    def random(cls, sizes: Sequence[int], n_folds: int, seed: int) -> Perceptron:
        """Start every fold from the same weights, of Glorot and Bengio's size."""
        rng = np.random.default_rng(seed)
        layers = [
            np.sqrt(6 / (n_in + n_out)) * rng.uniform(-1, 1, n_out * (n_in + 1))
            for n_in, n_out in pairwise(sizes)
        ]
        return cls(tuple(sizes), np.tile(np.concatenate(layers, dtype=np.float32), (n_folds, 1)))

    def layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return views of each layer's weights (folds, outputs, inputs) and biases (folds, outputs, 1)."""
        found = []
        rest = self.parameters
        for n_in, n_out in pairwise(self.sizes):
            n_weights = n_in * n_out
            found.append((rest[:, :n_weights].reshape(-1, n_out, n_in), rest[:, n_weights:][:, :n_out, None]))
            rest = rest[:, n_weights + n_out :]
        return found

    def activations(self, points: np.ndarray) -> list[np.ndarray]:
        """Return each layer's inputs, and last the raw outputs (folds, outputs, rows)."""
        found = [points.T]
        for weights, biases in self.layers():
            if len(found) > 1:
                np.maximum(found[-1], 0, out=found[-1])
            found.append(weights @ found[-1] + biases)
        return found

    def gradient(
        self, points: np.ndarray, Y: np.ndarray, weights: np.ndarray, loss: Loss
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each fold's weighted loss, and its gradient with the penalty's."""
        *inputs, raw = self.activations(points)
        value, slope, _ = loss.evaluate(raw, Y, weights)
        parts: list[np.ndarray] = []
        for at, (layer, _) in reversed(list(enumerate(self.layers()))):
            of_weights = slope @ inputs[at].mT + _PENALTY * layer
            parts = [of_weights.reshape(len(layer), -1), slope.sum(2), *parts]
            if at:
                slope = (layer.mT @ slope) * (inputs[at] > 0)
        return value.sum(1), np.hstack(parts)


def train(
    start: Perceptron,
    points: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray,
    loss: Loss,
    epochs: int,
    seed: int,
) -> Perceptron:
    """Train each fold until its loss stalls. ``weights`` (folds, rows) are zero outside its training rows."""
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(weights.any(0))
    n_steps = int(np.ceil(np.count_nonzero(weights) / len(weights) / _TRAINING_ROWS_PER_STEP))
    shares = weights * (n_steps / weights.sum(1, keepdims=True))
    adam = _Adam(start.parameters.copy())
    lowest = np.full(len(weights), np.inf)
    stalled = np.zeros(len(weights))
    trained = start.parameters.copy()
    going = np.arange(len(weights))
    for _ in range(epochs):
        network = Perceptron(start.sizes, adam.position)
        mean_loss = np.zeros(len(going))
        for some in np.array_split(rng.permutation(rows), n_steps):
            value, gradient = network.gradient(points[some], Y[:, some], shares[going[:, None], some], loss)
            adam.step(gradient)
            mean_loss += value / n_steps
        trained[going] = adam.position
        stalled[going] = np.where(mean_loss < lowest[going] - _LEAST_PROGRESS, 0, stalled[going] + 1)
        lowest[going] = np.minimum(lowest[going], mean_loss)
        goes_on = stalled[going] <= _PATIENCE
        adam.keep(goes_on)
        going = going[goes_on]
        if not len(going):
            break
    return Perceptron(start.sizes, trained)


class _Adam:
    """Moves ``position`` in place, each coordinate at a pace set by the size of its recent gradients."""

    def __init__(self, position: np.ndarray) -> None:
        self.position = position
        self.mean = np.zeros_like(position)
        self.square = np.zeros_like(position)
        self.n_steps = 0

    def step(self, gradient: np.ndarray) -> None:
        self.n_steps += 1
        gradient += np.float32(1e-15)  # the weights of a dead unit would sink into slow, denormal numbers
        self.mean += (1 - _MOMENTUM) * (gradient - self.mean)
        self.square += (1 - _MEMORY_OF_SQUARES) * (gradient**2 - self.square)
        unbiasing = (1 - _MEMORY_OF_SQUARES**self.n_steps) ** 0.5 / (1 - _MOMENTUM**self.n_steps)
        self.position -= _RATE * unbiasing * self.mean / (np.sqrt(self.square) + 1e-8)

    def keep(self, folds: np.ndarray) -> None:
        self.position = self.position[folds]
        self.mean = self.mean[folds]
        self.square = self.square[folds]
