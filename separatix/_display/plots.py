"""Pictures drawn with matplotlib, which loads only when one is drawn."""

from collections.abc import Sequence
from math import ceil
from textwrap import fill
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from separatix._display.drivers import cluster_note, gate_line, ranked_rows
from separatix._display.forest import ROLES, Forest, Row
from separatix._display.lookups import BASELINE
from separatix._display.pictures import MUTED, PALETTE, ROLE_COLOURS, Chart, Line, Scatter, short_name, ticks
from separatix._display.text import PlainMapping, printable
from separatix._extras import require

_BIN_MARKERS = "os^DvPX"
_LEGEND_ROWS_INSIDE = 6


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


def legend_above(ax: Axes, side: str, ncols: int = 1) -> None:
    """Draw the key of the labelled artists above the axes, on the "left" or the "right"."""
    corner = (0, 1) if side == "left" else (1, 1)
    place: dict[str, Any] = {"loc": f"lower {side}", "bbox_to_anchor": corner, "borderaxespad": 0}
    ax.legend(ncols=ncols, frameon=False, fontsize="small", **place)


_ROLE_MARKERS = {"recommended": ("D", 8), "candidate": ("s", 6)}
_NAME_LENGTH = 26
_POINTS_PER_INCH = 72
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
        pixels = max(label.get_window_extent().width for label in ax.get_yticklabels())
        widest = pixels * _POINTS_PER_INCH / ax.figure.dpi
        for group, rows in self.forest.groups:
            if any(row.is_plausible for row in rows):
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
    n_key_rows = ceil(len(keys) / columns)
    pad = 10 + 13 * n_key_rows  # in points
    ax.set_title(literal(title), loc="left", fontsize="medium", fontweight="bold", pad=pad)
    if notes:
        below: dict[str, Any] = {"xycoords": ax.xaxis.label, "xytext": (0, -6), "textcoords": "offset points"}
        ax.annotate(_wrapped(notes), (0.5, 0), ha="center", va="top", color=_GREY, size="small", **below)


def draw_chart(chart: Chart, ax: Axes, bands: bool = True) -> list[Artist]:
    """Draw a chart on ``ax``, and return the artist of each of its lines."""
    artists = [_draw_line(line, ax, bands) for line in chart.lines]
    ax.set(xlabel=chart.x_label, ylabel=chart.y_label, title=literal(chart.title))
    ax.set(xlim=_padded(*chart.x_range), ylim=_padded(*chart.y_range))
    entries = {line.label: artist for line, artist in zip(chart.lines, artists, strict=True)}
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(entries) > _LEGEND_ROWS_INSIDE else {}
    legend(ax, [*entries.values()], [*entries], frameon=False, fontsize="small", handlelength=3, **beside)
    return artists


def _padded(low: float, high: float) -> tuple[float, float]:
    margin = (high - low) * 0.02
    return low - margin, high + margin


def _draw_line(line: Line, ax: Axes, bands: bool) -> Artist:
    color = MUTED if line.color is None else PALETTE[line.color % len(PALETTE)]
    if bands and line.lower is not None and line.upper is not None:
        if line.role == "bins":
            ax.vlines(line.x, line.lower, line.upper, color=color, alpha=0.5, linewidth=1)
        else:
            ax.fill_between(line.x, line.lower, line.upper, color=color, alpha=0.15, linewidth=0)
    return ax.plot(line.x, line.y, color=color, label=literal(line.label), **_stroke(line))[0]


def _stroke(line: Line) -> dict[str, Any]:
    if line.role == "reference":
        if line.population is None:
            return {"linewidth": 0.8, "zorder": 1.5}
        # Staggered dots keep populations of equal prevalence from hiding each other.
        return {"linestyle": (1.3 * (line.color or 0), (1, 2)), "linewidth": 1.5, "zorder": 1.5}
    # Past the palette's end, colours come round again with another dash.
    dash = line.dash + (line.color or 0) // len(PALETTE)
    if line.role == "bins":
        return {"linestyle": "none", "marker": _BIN_MARKERS[dash % len(_BIN_MARKERS)], "markersize": 4.5}
    dash_and_dots = (4, 1.5) + (1, 1.5) * (dash - 1)
    return {"linestyle": (0, dash_and_dots) if dash else "-", "linewidth": 1.8}


_VERDICT_COLOURS = {"driver": PALETTE[0], "correlated only": PALETTE[4], "no evidence": MUTED}


def plot_drivers(
    result: PlainMapping, target: str | None = None, top: int = 15, ax: Axes | None = None
) -> Axes:
    """Draw each column's correlation with one target, coloured by its verdict, and return the axes."""
    if top < 1:
        raise ValueError(f"top must be 1 or more, not {top!r}.")
    gate = _gate(result, target)
    ranked = ranked_rows(result, gate["attribute"])
    rows = ranked[:top]
    ax = axes(ax, (7.2, 2.0 + 0.28 * len(rows)))
    _bars(ax, rows)
    label = "Absolute correlation with the target"
    if len(rows) < len(ranked):
        label += f" (top {len(rows)} of {len(ranked):,} columns)"
    if any(row["clustered"] for row in rows):
        label += "\nObservational data cannot rank the columns within a cluster."
    ax.set_xlabel(label)
    ax.set_title(literal(gate_line(gate)), loc="left", fontsize="medium", pad=24)
    legend_above(ax, "left", ncols=3)
    return ax


def _gate(result: PlainMapping, target: str | None) -> dict[str, Any]:
    gates = {gate["attribute"]: gate for gate in result["per_attribute"]}
    if target is None:
        return max(gates.values(), key=lambda gate: gate["q2_cv"])
    if str(target) not in gates:
        raise ValueError(f"{target!r} is not an analysed target. Choose one of {list(gates)}.")
    return gates[str(target)]


def _bars(ax: Axes, rows: list[dict[str, Any]]) -> None:
    for verdict, colour in _VERDICT_COLOURS.items():
        chosen = {place: row["correlation"] for place, row in enumerate(rows) if row["verdict"] == verdict}
        if chosen:
            bars = ax.barh(list(chosen), [abs(r) for r in chosen.values()], color=colour, label=verdict)
            ax.bar_label(bars, [f"{r:+.2f}" for r in chosen.values()], padding=3, fontsize="small")
    names = [short_name(row["descriptor"]) + cluster_note(row) for row in rows]
    ax.set_yticks(range(len(rows)), list(map(literal, names)))
    ax.set(xlim=(0, 1.1), ylim=(len(rows) - 0.4, -0.6))


_LEARNING_TITLES = {
    "yes": "More rows should help",
    "no": "More rows are unlikely to help much",
    "unclear": "Unclear whether more rows would help",
}
_SUSPICION_LABELS = {
    "confidence": "The good probes' confidence in another value than the given one",
    "deviations": "The good probes' smallest miss, in standard deviations of a usual miss",
}


def plot_learning_curve(result: PlainMapping, ax: Axes | None = None) -> Axes:
    """Draw each family's score against the training size, and return the axes."""
    ax = axes(ax)
    sizes = result["sizes"]
    families = dict.fromkeys(point["family"] for point in result["points"])
    for family, colour, marker in zip(families, PALETTE, "os^D", strict=False):
        own = [point for point in result["points"] if point["family"] == family]
        score, lower, upper = ([point[key] for point in own] for key in ("score", "lower", "upper"))
        ax.fill_between(sizes, lower, upper, color=colour, alpha=0.13, linewidth=0)
        ax.plot(sizes, score, color=colour, marker=marker, markersize=5, label=family)
    ax.set(xscale="log", xlabel="Training rows", ylabel=f"Held-out {result['metric']}, with 95% bands")
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.set_xticks([], minor=True)
    ax.set_title(_LEARNING_TITLES[result["answer"]], loc="left")
    ax.legend(frameon=False, fontsize="small")
    return ax


def plot_terms(result: PlainMapping, ax: Axes | None = None) -> Axes:
    """Draw what each term adds to the held-out gain, and return the axes."""
    terms = result["terms"]
    rows = terms or [{"term": "(best terms found)", "gain_so_far": result["gain"]["point"], **result["gain"]}]
    ax = axes(ax, (7.2, 2.0 + 0.4 * len(rows)))
    places = np.arange(len(rows))
    gain, lower, upper = (np.array([row[key] for row in rows]) for key in ("gain_so_far", "lower", "upper"))
    before = np.r_[0, gain[:-1]]
    ax.barh(places, gain - before, 0.6, before, color=PALETTE[0] if terms else MUTED)
    ax.errorbar(gain, places, xerr=[gain - lower, upper - gain], fmt="none", ecolor="black", capsize=3)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    if result["best_probe"] not in (BASELINE, "linear"):
        label = f"best probe ({result['best_probe']})"
        ax.axvline(result["gap"]["point"], color=PALETTE[1], linestyle="--", label=label)
        legend_above(ax, "right")
    ax.set_yticks(places, [literal(fill(printable(row["term"]), 36, max_lines=2)) for row in rows])
    ax.set(ylim=(len(rows) - 0.4, -0.6), xlabel=f"Held-out gain in {result['metric']}, with 95% intervals")
    ax.set_title(
        "What each term adds to a linear model" if terms else "No term clearly helps", loc="left", pad=20
    )
    return ax


def plot_suspects(result: PlainMapping, ax: Axes | None = None) -> Axes:
    """Draw a histogram of suspicion with the listed values marked, and return the axes."""
    ax = axes(ax)
    histogram = result["histogram"]
    rows = list(dict.fromkeys(each["row"] for each in result["suspects"]))
    title = f"Suspect rows: {len(rows):,} of {result['n_checked']:,}"
    if rows:
        title += f"\nmost suspect: {', '.join(map(str, rows[:6]))}"
    ax.set_title(title, loc="left")
    if not histogram:
        ax.text(0.5, 0.5, fill(result["text"], 50), ha="center", va="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    edges = histogram["edges"]
    listed = np.array(histogram["listed"])
    ax.stairs(listed + histogram["others"], edges, fill=True, color=MUTED, alpha=0.5, label="not listed")
    ax.stairs(listed, edges, fill=True, color=PALETTE[1], label="suspect")
    ax.axvline(result["threshold"], color="black", linestyle=":", linewidth=1, label="threshold")
    ax.set(yscale="log", ylim=(0.5, None), xlabel=_SUSPICION_LABELS[result["measure"]], ylabel="Count")
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_minor_formatter("")
    legend_above(ax, "right")
    return ax
