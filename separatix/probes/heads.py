"""All that differs between kinds of target: the loss, the training weights and the decision rule."""

from dataclasses import dataclass, replace

import numpy as np

from separatix.data.cohort import MIN_CLASS_ROWS
from separatix.data.targets import Target
from separatix.probes.solvers.losses import Logistic, Loss, Softmax, Squared

_MATCHING_STEPS = 30


@dataclass(frozen=True)
class Classes:
    """One class per row. Training and deciding favour rare classes; the probabilities undo that."""

    favour: np.ndarray  # each class's weight
    discount: np.ndarray | None = None  # what undoes it, where that is not the weight itself

    @property
    def loss(self) -> Loss:
        return Logistic() if len(self.favour) == 2 else Softmax()

    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return target.matrix().T[int(len(self.favour) == 2) :], weights * self.favour[target.values]

    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the decisions and the probabilities."""
        outputs = np.hstack([1 - outputs, outputs]) if len(self.favour) == 2 else outputs
        discount = self.favour if self.discount is None else self.discount
        proba = np.maximum(outputs, 0) / discount.astype(outputs.dtype)
        return outputs.argmax(1), proba / proba.sum(1, keepdims=True)

    def matched(self, outputs: np.ndarray, target: Target, weights: np.ndarray) -> "Classes":
        """Make the mean probabilities of these rows their class frequencies. No decision changes.

        A shrunken model takes in only part of the favour, so dividing by all of it understates rare classes.
        """
        proba = self.decode(outputs)[1].astype(float)  # type: ignore[union-attr]
        wanted, lift = np.bincount(target.values, weights, len(self.favour)), np.ones(len(self.favour))
        for _ in range(_MATCHING_STEPS):
            given = lift * ((weights / (proba @ lift)) @ proba)
            step = np.divide(wanted, given, out=np.ones_like(lift), where=(wanted > 0) & (given > 0))
            lift = np.clip(lift * step, 1 / self.favour.max(), self.favour.max())
        return replace(self, discount=self.favour / lift)

    def tuned(self, outputs: np.ndarray) -> "Classes":
        return self


@dataclass(frozen=True)
class Labels:
    """Several yes-or-no labels per row, decided by one threshold."""

    threshold: float | None
    loss = Logistic()

    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return target.matrix().T, weights

    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return outputs > self.threshold, outputs.clip(1e-7, 1 - 1e-7)

    def tuned(self, outputs: np.ndarray) -> "Labels":
        """Set the threshold to half the F1 that these probabilities promise, which maximises it.

        It reads no labels, so it can be set on held-out rows.
        """
        if self.threshold is not None:
            return self
        ranked = np.sort(outputs[:: 1 + outputs.size // 200_000], axis=None)[::-1].astype(float)
        promised = 2 * np.cumsum(ranked) / (np.arange(1, len(ranked) + 1) + ranked.sum())
        return replace(self, threshold=float(promised.max() / 2))


@dataclass(frozen=True)
class Values:
    """One or more quantities per row, fitted with no units."""

    centre: np.ndarray
    scale: np.ndarray
    loss = Squared()

    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return ((target.values - self.centre) / self.scale).T, weights

    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return outputs * self.scale + self.centre, None

    def tuned(self, outputs: np.ndarray) -> "Values":
        return self


Head = Classes | Labels | Values


def fit_head(target: Target, weights: np.ndarray, balance: float, threshold: float | None) -> Head:
    """Return the head for this target. ``balance`` runs from 0 (real frequencies) to 1 (equal classes)."""
    if target.kind == "multilabel":
        return Labels(threshold)
    if target.kind == "regression":
        centre = np.average(target.values, axis=0, weights=weights)
        deviation = np.sqrt(np.average((target.values - centre) ** 2, axis=0, weights=weights))
        return Values(centre, np.where(deviation > 0, deviation, 1))
    mass, counts = (np.bincount(target.values, part, len(target.names)) for part in (weights, None))
    favour = (mass.max() / np.where(mass > 0, mass, mass.max())) ** balance
    # With an equal say, a handful of rows would bend the boundary between big classes to fit noise.
    favour = np.minimum(favour, np.sort(favour)[min(1, len(favour) - 1)] * np.maximum(counts, 1))
    # A stray class was not in the comparison, so it must not bend the model that was.
    stray = counts < MIN_CLASS_ROWS
    return Classes(np.where(stray, 1, favour) if (~stray).sum() >= 2 else favour)


def decision_settings(metric: str) -> tuple[float, float | None]:
    """Return the class balance and the label threshold (None: tuned for F1) that suit a metric."""
    balance = {"balanced_accuracy": 1.0, "macro_f1": 0.5}.get(metric, 0.0)
    return balance, 0.5 if metric == "accuracy" else None
