"""A report's flat view of the data, ready to draw."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from separatix.display.plain import PlainMapping
from separatix.display.text import rough_number
from separatix.display.values.style import CLASS_COLOURS, RAMP, short_name


@dataclass(frozen=True)
class Scatter:
    """A sample of rows. ``x`` and ``y`` run from 0 to 1; ``rows`` are positions in the caller's data.

    ``key`` pairs labels with colours, and ``wrong`` marks the rows that the probe gets wrong.
    """

    title: str
    axes: tuple[str, str]
    rows: np.ndarray
    x: np.ndarray
    y: np.ndarray
    colours: tuple[str, ...]
    key: tuple[tuple[str, str], ...]
    wrong: np.ndarray
    wrong_label: str
    notes: tuple[str, ...]


def data_scatter(view: PlainMapping) -> Scatter:
    """Return the picture of a report's ``view``."""
    wrong = np.asarray(view["wrong"], dtype=bool)
    across, up = view["axes"]
    x, far_x = _placed(view["x"])
    # With one column there is no second axis, so the rows are spread out to be seen.
    y, far_y = _placed(view["y"] if up else np.arange(len(x)) * 0.618034 % 1)
    colours, key = _by_value(view) if view["classes"] is None else _by_class(view)
    notes = []
    if not key:
        notes.append(f"There are {len(view['classes']):,} classes, so colours repeat.")
    if far := int((far_x | far_y).sum()):
        notes.append(f"Far rows drawn at the edge: {far}.")
    return Scatter(
        f"Where {view['probe']} goes wrong",
        (short_name(across), short_name(up)),
        np.asarray(view["rows"]),
        x,
        y,
        colours,
        key,
        wrong,
        f"{view['wrong_means']} ({wrong.sum():,} of the {len(wrong):,} rows shown)",
        tuple(notes),
    )


def _placed(values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return positions from 0 to 1, and which values were so far out that they would squeeze the rest."""
    values = np.nan_to_num(np.asarray(values, dtype=float))
    low, high = np.quantile(values, [0.02, 0.98])
    kept = values.clip(2 * low - high, 2 * high - low) if high > low else values
    span = np.ptp(kept)
    places = (kept - kept.min()) / span if span else np.full(len(kept), 0.5)
    return places, kept != values


def _by_class(view: PlainMapping) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    colours = tuple(CLASS_COLOURS[code % len(CLASS_COLOURS)] for code in view["color"])
    if len(view["classes"]) > len(CLASS_COLOURS):
        return colours, ()
    labels = map(_class_label, view["classes"])
    return colours, tuple(zip(labels, CLASS_COLOURS, strict=False))


def _class_label(name: object) -> str:
    label = short_name(str(name))
    return label if isinstance(name, str) else f"class {label}"


def _by_value(view: PlainMapping) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    """Colour by quantile, which shows a skewed target as well as an even one."""
    values = np.asarray(view["color"], dtype=float)
    cuts = np.unique(values)
    if len(cuts) > len(RAMP):
        shares = np.arange(1, len(RAMP) + 1) / len(RAMP)
        cuts = np.unique(np.quantile(values, shares, method="lower"))
    steps = cuts.searchsorted(values)
    places = np.linspace(0, len(RAMP) - 1, len(cuts)).round().astype(int)
    ramp = [RAMP[place] for place in places]
    key = []
    for step, colour in enumerate(ramp):
        members = values[steps == step]
        ends = dict.fromkeys([rough_number(members.min()), rough_number(members.max())])
        heading = f"{view['color_label']}: " if step == 0 else ""
        key.append((heading + " to ".join(ends), colour))
    return tuple(ramp[step] for step in steps), tuple(key)
