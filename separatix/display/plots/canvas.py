"""What every plot shares: its axes, and users' text kept as text."""

from collections.abc import Sequence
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


def legend(ax: Any, keys: Sequence[Any], labels: Sequence[str], **look: Any) -> None:
    """Draw a key that shows each label as it is."""
    drawn = ax.legend(keys, ["key"] * len(keys), **look)
    # Set afterwards, because some releases of matplotlib drop a label that starts with an underscore.
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(literal(label))
