"""What every plot shares: its axes, and users' text kept as text."""

from typing import Any

from separatix._extras import require


def axes(ax: Any = None, size: tuple[float, float] = (6.4, 4.4)) -> Any:
    """Return ``ax``, or the axes of a new figure."""
    if ax is None:
        _, ax = require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object) -> str:
    """Return text that matplotlib draws as it is, with no mathematics between dollar signs."""
    return str(text).replace("$", r"\$")
