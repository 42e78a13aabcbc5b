"""What every plot shares: its axes, and users' text kept as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from separatix._extras import require

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
else:  # so that signatures can name them without loading the extra
    Artist = Axes = Any


def axes(ax: Axes | None = None, size: tuple[float, float] = (6.4, 4.4)) -> Axes:
    """Return ``ax``, or the axes of a new figure."""
    if ax is not None:
        return ax
    pyplot = require("matplotlib.pyplot", "plot")
    _, new = pyplot.subplots(figsize=size, layout="constrained")
    new.spines[["top", "right"]].set_visible(False)
    return new


def literal(text: object) -> str:
    """Return text that matplotlib draws as it is, with no mathematics between dollar signs."""
    return str(text).replace("$", r"\$")


def legend(ax: Axes, keys: Sequence[Artist], labels: Sequence[str], **look: Any) -> None:
    """Draw a key that shows each label as it is."""
    drawn = ax.legend(keys, ["key"] * len(keys), **look)
    # Set afterwards, because some releases of matplotlib drop a label that starts with an underscore.
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(literal(label))
