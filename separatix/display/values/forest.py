"""Estimates with intervals, a row each, on one axis."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from statistics import median

from separatix._messages import named
from separatix.display.text import number_on_axis

ROLES = {
    "recommended": "Recommended",
    "plausible": "Family not ruled out",
    "other": "Other probes",
    "candidate": "Your models",
}


@dataclass(frozen=True)
class Row:
    """One model. ``role`` is a key of `ROLES`. Without a ``point``, ``status`` says why."""

    name: str
    group: str
    role: str
    point: float | None = None
    lower: float | None = None
    upper: float | None = None
    status: str = ""

    @property
    def ends(self) -> list[float]:
        """The point and the bounds that are known."""
        return [value for value in (self.lower, self.point, self.upper) if value is not None]


@dataclass(frozen=True)
class Forest:
    """A ladder of scores, or of differences from one probe.

    ``line`` is the baseline's score, or zero for differences. ``baseline`` is where the baseline falls
    on the axis, and ``min_gain`` is in the axis's units. ``unit`` is a whole gain: 1, or the
    baseline's loss. ``alerts`` go wherever a title gives the verdict.
    """

    title: str
    label: str
    rows: tuple[Row, ...]
    line: float | None = None
    line_label: str = ""
    baseline: float | None = None
    min_gain: float | None = None
    is_loss: bool = False
    unit: float = 0.0
    notes: tuple[str, ...] = ()
    alerts: tuple[str, ...] = ()

    @property
    def scored(self) -> list[Row]:
        return [row for row in self.rows if row.point is not None]

    @property
    def groups(self) -> list[tuple[str, list[Row]]]:
        return [(group, list(rows)) for group, rows in groupby(self.rows, lambda row: row.group)]

    @property
    def roles(self) -> list[str]:
        """The roles that need a key."""
        roles = [role for role in ROLES if any(row.role == role for row in self.scored)]
        return [] if roles == ["other"] else roles

    @property
    def gain_lines(self) -> list[float]:
        return [-self.min_gain, self.min_gain] if self.min_gain else []

    @property
    def gain_label(self) -> str:
        return f"{named('min_gain')} (±{self.min_gain or 0:.3g})"

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The axis. A model far below the baseline is left off it, or it would squeeze the rest."""
        points = [row.point for row in self.rows if row.point is not None] or [0.0]
        base = min(points) if self.baseline is None else self.baseline
        top = max(points)
        widths = [row.ends[-1] - row.ends[0] for row in self.scored] or [0.0]
        reach = max(top - base, 4 * (base - median(points)), median(widths), self.unit / 10)
        near = [row for row in self.rows if row.point is not None and row.point >= base - reach]
        lowest = base - 2 * reach
        highest = top + 2 * reach
        ends = [min(max(end, lowest), highest) for row in near for end in row.ends]
        if self.line is not None or not ends:
            ends.append(self.line or 0.0)
        ends += self.gain_lines
        if self.min_gain is None:
            ends.append(base + self.unit / 20)  # or noise would look like signal
        margin = 0.05 * (max(ends) - min(ends) or abs(top) or 1.0)
        return min(ends) - margin, max(ends) + margin

    def is_off_scale(self, row: Row) -> bool:
        return row.point is not None and row.point < self.limits[0]

    def format(self, value: float) -> str:
        """Return a value to the axis's precision. A loss may be in any units."""
        size = max(map(abs, self.limits)) if self.is_loss else 0.5
        sign = "" if self.min_gain is None else "+"
        return number_on_axis(value, size, sign)
