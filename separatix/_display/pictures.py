"""Colours, ticks, and the values behind the curves and the scatter, for plots and pages alike."""

from dataclasses import dataclass, fields
from math import ceil, floor, log10
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from separatix._display.text import PlainMapping, blanked, rough_number, round_number

# Okabe and Ito's palette, which stays distinct under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MUTED = "#8A8F98"


# Without black, which marks wrong rows and vanishes on a dark page.
CLASS_COLOURS = (*PALETTE[:6], "#8465D4", "#94694A", "#B3B324", MUTED)
RAMP = ("#3B5BB5", "#56B4E9", "#A9B0B0", "#E69F00", "#C8401A")
ROLE_COLOURS = {"recommended": PALETTE[0], "plausible": PALETTE[0], "other": MUTED, "candidate": PALETTE[1]}

_MAX_NAME = 40
_KEPT_END = 12  # characters of a name that is cut
_GOLDEN_STEP = 0.618034  # the fractional parts of its multiples spread evenly from 0 to 1


def short_name(name: str, limit: int = _MAX_NAME) -> str:
    """Return a name on one line, without control characters, and cut to fit."""
    name = blanked(name)
    if len(name) <= limit:
        return name
    return f"{name[: limit - _KEPT_END - 1]}…{name[-_KEPT_END:]}"


def ticks(low: float, high: float, most: int = 6) -> list[tuple[float, str]]:
    """Return at most ``most`` round values in a range, with their labels.

    Examples
    --------
    >>> [label for _, label in ticks(0.47, 0.93)], [label for _, label in ticks(-4.2e9, 0, 3)]
    (['0.5', '0.6', '0.7', '0.8', '0.9'], ['-4e9', '-2e9', '0'])
    """
    unit = 10.0 ** floor(log10((high - low) / most))
    for step in (unit, 2 * unit, 5 * unit, 10 * unit, 20 * unit):
        counts = range(ceil(low / step - 1e-9), floor(high / step + 1e-9) + 1)
        if len(counts) <= most:
            break
    return [(count * step, round_number(count * step)) for count in counts]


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
    y, far_y = _placed(view["y"] if up else np.arange(len(x)) * _GOLDEN_STEP % 1)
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
