"""What every plot shares: its axes, its colours, and users' text kept as text."""

from typing import Any

from separatix._extras import require

# Okabe and Ito's palette, which stays distinct under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MUTED = "#8A8F98"


def axes(ax: Any = None, size: tuple[float, float] = (6.4, 4.4)) -> Any:
    """Return ``ax``, or the axes of a new figure."""
    if ax is None:
        _, ax = require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object) -> str:
    """Return text that matplotlib draws as it is, with no mathematics between dollar signs."""
    return str(text).replace("$", r"\$")
