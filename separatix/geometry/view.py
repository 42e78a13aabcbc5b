"""A flat picture of the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from separatix._arrays import dense
from separatix._cohort.sampling import take_evenly
from separatix.geometry.directions import leading_axes
from separatix.geometry.sample import Sample

MAX_VIEW_ROWS = 600


@dataclass(frozen=True)
class View:
    """A class-aware sample of the rows, in two dimensions.

    Attributes
    ----------
    rows : ndarray of shape (n,)
        Positions in the cohort, at most 600, in random order.
    coordinates : ndarray of shape (n, 2)
        Where to draw each row.
    axes : tuple of two str
        What each coordinate is, fit for an axis label.
    """

    rows: np.ndarray
    coordinates: np.ndarray
    axes: tuple[str, str]


def make_view(
    points: Any, sample: Sample, linear: np.ndarray, curved: np.ndarray, rng: np.random.Generator
) -> View:
    """Show the columns if they fit, else the target's directions, then those of greatest spread."""
    shown = np.sort(take_evenly(sample.strata, MAX_VIEW_ROWS))
    rows = sample.rows[shown]
    if points.shape[1] <= 2:
        columns = dense(points[rows])
        axes = [(f"column {index + 1}", column) for index, column in enumerate(columns.T)]
    else:
        axes = _distinct(
            _named("held-out linear score", linear[shown]), _named("curved direction", curved[shown])
        )
        if len(axes) < 2:
            principal = leading_axes(sample.points[shown], 2, rng)
            axes = _distinct(axes, _named("principal component", principal))
    axes += [("", np.zeros(len(rows)))] * 2
    (first, x), (second, y) = axes[:2]
    return View(rows, np.column_stack([x, y]).astype(np.float32), (first, second))


def _named(name: str, scores: np.ndarray) -> list[tuple[str, np.ndarray]]:
    return [(f"{name} {index + 1}", column) for index, column in enumerate(scores.T[:2])]


def _distinct(axes: list, candidates: list) -> list:
    """Add the candidates that do not repeat the first axis, which would draw a diagonal line."""
    if not axes:
        return candidates
    first = axes[0][1] - axes[0][1].mean()

    def is_new(column: np.ndarray) -> bool:
        return bool(
            abs(first @ column) < 0.8 * np.linalg.norm(first) * np.linalg.norm(column - column.mean())
        )

    return axes + [(name, column) for name, column in candidates if is_new(column)]
