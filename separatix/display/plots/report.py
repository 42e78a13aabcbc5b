"""A report's pictures, as Displays in scikit-learn's style."""

from textwrap import fill
from typing import Any, Self

from separatix.display.plots.canvas import Artist, Axes, axes, legend, literal
from separatix.display.values.forest import ROLES, Forest, Row
from separatix.display.values.scatter import Scatter
from separatix.display.values.style import MUTED, PALETTE, ROLE_COLOURS, short_name
from separatix.display.values.ticks import ticks

_ROLE_MARKERS = {"recommended": ("D", 8), "candidate": ("s", 6)}
_NAME_LENGTH = 26
_GREY = "#6B7078"


class IntervalDisplay:
    """Scores, or differences between scores, with their intervals. Get one from ``report.plot()``.

    Attributes
    ----------
    forest : Forest
        The values: ``forest.rows`` has each model's ``name``, ``point``, ``lower`` and ``upper``.
    ax_, figure_, points_
        After plotting: the axes, their figure, and each model's marker by name.
    """

    def __init__(self, forest: Forest) -> None:
        self.forest = forest

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax`` or a new figure."""
        forest = self.forest
        self.ax_ = ax = axes(ax, _size(forest))
        self.figure_ = ax.figure
        self.points_ = {}
        if not forest.scored:
            ax.set_axis_off()
            ax.set_title(literal(forest.title), loc="left", fontweight="bold")
            ax.text(0, 0.8, _wrapped(forest.notes), va="top", transform=ax.transAxes)
            return self
        self.points_ = {row.name: self._draw_row(row, at) for at, row in enumerate(forest.rows)}
        ax.set(xlim=forest.limits, ylim=(len(forest.rows) - 0.5, -0.5), xlabel=literal(forest.label))
        ax.set_xticks(*zip(*ticks(*forest.limits), strict=True))
        self._label_rows()
        self._draw_groups()
        keys = [_marker(ax, [], [], role, label=ROLES[role]) for role in forest.roles]
        _caption(ax, forest.title, [*keys, *self._draw_lines()], (*forest.alerts, *forest.notes), columns=3)
        return self

    def _draw_row(self, row: Row, at: int) -> Artist:
        ax = self.ax_
        low, high = self.forest.limits
        if row.point is None or self.forest.is_off_scale(row):
            text = row.status or "off the scale"
            ax.text(
                low + 0.05 * (high - low), at, text, va="center", color=_GREY, size="small", style="italic"
            )
            edge = [] if row.point is None else [low + 0.02 * (high - low)]
            return _marker(ax, edge, [at] * len(edge), row.role, marker="<")
        ax.hlines(at, row.ends[0], row.ends[-1], color=ROLE_COLOURS[row.role], linewidth=2)
        return _marker(ax, [row.point], [at], row.role)

    def _label_rows(self) -> None:
        ax = self.ax_
        rows = self.forest.rows
        ax.set_yticks(range(len(rows)), [literal(short_name(row.name, _NAME_LENGTH)) for row in rows])
        ax.tick_params(axis="y", length=0, pad=6)
        ax.spines["left"].set_visible(False)
        for at, (row, label) in enumerate(zip(rows, ax.get_yticklabels(), strict=True)):
            look = {"fontweight": "bold", "color": PALETTE[0]} if row.role == "recommended" else {}
            label.update(look)
            if row.point is not None:
                _beside(ax, self.forest.format(row.point), (1, at), 6, **look)

    def _draw_groups(self) -> None:
        ax = self.ax_
        start = -0.5
        widest = max(label.get_window_extent().width for label in ax.get_yticklabels()) * 72 / ax.figure.dpi
        for group, rows in self.forest.groups:
            if any(row.role in ("plausible", "recommended") for row in rows):
                ax.axhspan(start, start + len(rows), color=PALETTE[0], alpha=0.08, linewidth=0)
            ax.axhline(start, color=MUTED, alpha=0.3, linewidth=0.6)
            _beside(ax, group, (0, start + 0.5), -widest - 18, ha="right", color=_GREY, size="small")
            start += len(rows)

    def _draw_lines(self) -> list[Artist]:
        forest = self.forest
        lines: list[Artist] = []
        look: dict[str, Any] = {"linewidth": 1, "zorder": 1}
        if forest.line is not None:
            lines.append(self.ax_.axvline(forest.line, color=_GREY, label=forest.line_label, **look))
        look |= {"color": PALETTE[4], "linestyle": "--", "label": forest.gain_label}
        gains = [self.ax_.axvline(gain, **look) for gain in forest.gain_lines]
        return [*lines, *gains[:1]]


class DataDisplay:
    """The rows in two dimensions, with the wrong ones ringed. Get one from ``report.plot("data")``.

    Attributes
    ----------
    scatter : Scatter
        The values: ``scatter.rows[scatter.wrong]`` are the positions in X of the ringed rows.
    ax_, figure_, points_, wrong_
        After plotting: the axes, their figure, and the artists of the rows and of the rings.
    """

    def __init__(self, scatter: Scatter) -> None:
        self.scatter = scatter

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax`` or a new figure."""
        scatter = self.scatter
        self.ax_ = ax = axes(ax, (6.4, 5.2))
        self.figure_ = ax.figure
        self.points_ = ax.scatter(scatter.x, scatter.y, s=16, c=scatter.colours, alpha=0.85, linewidths=0)
        x = scatter.x[scatter.wrong]
        y = scatter.y[scatter.wrong]
        ink = ax.xaxis.label.get_color()
        self.wrong_ = ax.scatter(x, y, s=52, facecolors="none", edgecolors=ink, linewidths=0.7)
        ax.set(xlabel=literal(scatter.axes[0]), ylabel=literal(scatter.axes[1]), xticks=[], yticks=[])
        keys = [ax.plot([], [], "o", color=colour)[0] for _, colour in scatter.key]
        labels = [label for label, _ in scatter.key]
        columns = min(5, 90 // (6 + max(map(len, labels), default=0)))
        _caption(
            ax, scatter.title, keys, (f"Ringed: {scatter.wrong_label}.", *scatter.notes), columns, labels
        )
        return self


def _size(forest: Forest) -> tuple[float, float]:
    """Return inches that leave the plot itself the same room, whatever the names and the notes."""
    rows = forest.rows if forest.scored else ()
    longest = max((len(short_name(row.name, _NAME_LENGTH)) for row in rows), default=0)
    n_lines = len(_wrapped((*forest.alerts, *forest.notes)).splitlines())
    return 6.9 + 0.085 * longest, 1.5 + 0.3 * len(rows) + 0.15 * n_lines


def _marker(ax: Axes, x: list, y: list, role: str, **options: Any) -> Artist:
    marker, size = _ROLE_MARKERS.get(role, ("o", 6))
    look: dict[str, Any] = {
        "marker": marker,
        "markersize": size,
        "color": ROLE_COLOURS[role],
        "linestyle": "none",
    }
    return ax.plot(x, y, **look | options)[0]


def _beside(ax: Axes, text: str, at: tuple[float, float], offset: float, **look: Any) -> None:
    coords = ("axes fraction", "data")
    ax.annotate(
        text, at, xycoords=coords, xytext=(offset, 0), textcoords="offset points", va="center", **look
    )


def _wrapped(notes: tuple[str, ...]) -> str:
    return literal("\n".join(fill(note, 80) for note in notes))


def _caption(
    ax: Axes, title: str, keys: list, notes: tuple[str, ...], columns: int, labels: list[str] | None = None
) -> None:
    """Put the title and the key above the axes, and the notes below."""
    labels = labels or [key.get_label() for key in keys]
    if keys:
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2, "borderpad": 0}
        look = {"frameon": False, "fontsize": "small", "columnspacing": 1.2, "handlelength": 1.4}
        legend(ax, keys, labels, ncols=columns, handletextpad=0.4, **place, **look)
    pad = 10 + 13 * -(-len(keys) // columns)
    ax.set_title(literal(title), loc="left", fontsize="medium", fontweight="bold", pad=pad)
    if notes:
        below: dict[str, Any] = {"xycoords": ax.xaxis.label, "xytext": (0, -6), "textcoords": "offset points"}
        ax.annotate(_wrapped(notes), (0.5, 0), ha="center", va="top", color=_GREY, size="small", **below)
