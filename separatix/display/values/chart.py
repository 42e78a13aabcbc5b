"""The plain values behind one performance plot."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Line:
    """One line of a chart, with whom it belongs to.

    ``role`` is "curve", "bins" (unjoined points) or "reference". ``name`` is the model's, or the kind of
    reference. ``model``, ``population`` and ``horizon`` are None where the line is common to all.
    Lines of one ``color`` or ``dash`` number share an owner; a common line has no colour.
    ``lower`` and ``upper`` bound ``y`` with 95% at each ``x``.
    """

    role: str
    name: str
    label: str
    x: np.ndarray
    y: np.ndarray
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    model: str | None = None
    population: str | None = None
    horizon: float | None = None
    color: int | None = None
    dash: int = 0

    def to_dict(self, max_points: int, x_max: float) -> dict[str, Any]:
        """Return the line to just past ``x_max`` as JSON-ready values, thinned evenly with both ends kept."""
        size = min(len(self.x), int((self.x <= x_max).sum()) + 1)
        kept = np.linspace(0, size - 1, min(max_points, size)).round().astype(int)
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        for key, value in values.items():
            if isinstance(value, np.ndarray):
                values[key] = [float(f"{number:.4g}") for number in value[kept]]
        return values


@dataclass(frozen=True)
class Chart:
    """Everything needed to draw one kind of curve. Lines are finite, but may leave the ranges."""

    kind: str
    title: str
    x_label: str
    y_label: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    lines: tuple[Line, ...]

    @property
    def references(self) -> tuple[Line, ...]:
        """The reference lines."""
        return tuple(line for line in self.lines if line.role == "reference")

    def to_dict(self, max_points: int = 101) -> dict[str, Any]:
        """Return the chart as JSON-ready values, with at most ``max_points`` in each line."""
        return {
            **vars(self),
            "x_range": list(self.x_range),
            "y_range": list(self.y_range),
            "lines": [line.to_dict(max_points, self.x_range[1]) for line in self.lines],
        }
