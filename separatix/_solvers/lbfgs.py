"""Limited-memory BFGS on many problems at once, under a ridge penalty that may change between steps."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_HISTORY = 5  # past steps, from which the curvature is estimated
_BACKTRACK = 4  # a failed step is shortened by this factor, and a good one lengthened again


class Point(NamedTuple):
    """A place in each problem, and the unpenalised loss there. The first axis runs over problems."""

    position: np.ndarray
    loss: np.ndarray
    gradient: np.ndarray
    curvature: np.ndarray  # the Hessian's diagonal, roughly


def minimize(
    evaluate: Callable[[np.ndarray], Point],
    start: np.ndarray,
    penalty: np.ndarray,
    retune: Callable[[Point, np.ndarray], np.ndarray] | None,
    max_steps: int,
    tolerance: float,
) -> np.ndarray:
    """Minimise ``loss + sum(penalty * position**2) / 2`` for each row of ``start``.

    Every step costs one evaluation: a problem whose step fails stays put and tries a shorter one. Each
    problem stops by itself, so its answer does not depend on the others.
    """
    point = evaluate(start)
    history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_HISTORY)
    length = np.ones((len(start), 1), dtype=start.dtype)
    for step in range(max_steps):
        if retune is not None and step:
            penalty = np.where(length == 1, retune(point, penalty), penalty)
        gradient = point.gradient + penalty * point.position
        direction = _direction(gradient, history, penalty, point.curvature + penalty)
        value = _value(point, penalty)
        if step > 1:
            length *= (np.vecdot(gradient, direction) > tolerance * value)[:, None]
        if not length.any():
            break
        trial = evaluate(point.position - length * direction)
        better = (_value(trial, penalty) <= value)[:, None]
        history.append((trial.position - point.position, trial.gradient - point.gradient))
        point = trial if better.all() else _choose(better, trial, point)
        longer = np.minimum(_BACKTRACK * length, 1)
        length = np.where(better, longer, length / _BACKTRACK)
    return point.position


def _value(point: Point, penalty: np.ndarray) -> np.ndarray:
    return point.loss[:, 0] + np.vecdot(penalty * point.position, point.position) / 2


def _choose(first: np.ndarray, one: Point, other: Point) -> Point:
    return Point(*(np.where(first, *pair) for pair in zip(one, other, strict=True)))


def _direction(gradient: np.ndarray, history: deque, penalty: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """Return the inverse Hessian times the gradient, by the two-loop recursion."""
    direction = gradient.copy()
    pairs = []
    for move, change in reversed(history):
        change = change + penalty * move  # exact under the current penalty, which is quadratic
        bend = np.vecdot(move, change)[:, None]
        inverse = (bend > 1e-12) / np.maximum(bend, 1e-12)
        share = inverse * np.vecdot(move, direction)[:, None]
        direction -= share * change
        pairs.append((move, change, inverse, share))
    direction /= diagonal
    if pairs:
        _, change, inverse, _ = pairs[0]
        stiffness = inverse * np.vecdot(change, change / diagonal)[:, None]
        direction /= np.where(stiffness > 0, stiffness, 1)
    for move, change, inverse, share in reversed(pairs):
        direction += (share - inverse * np.vecdot(change, direction)[:, None]) * move
    return direction
