"""Draw a chart of performance curves with matplotlib."""

from typing import Any

from separatix.display.plots.canvas import Artist, Axes, legend, literal
from separatix.display.values.chart import Chart, Line
from separatix.display.values.style import MUTED, PALETTE

_BIN_MARKERS = "os^DvPX"
_LEGEND_ROWS_INSIDE = 6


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
