"""Performance curves, and the flat view of the data, as SVG."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from separatix.display.html.markup import Markup, ink, markup, notes, tag
from separatix.display.html.svg import dot, key, line
from separatix.display.plain import PlainMapping
from separatix.display.values.scatter import Scatter
from separatix.display.values.style import CLASS_COLOURS, MUTED, short_name
from separatix.display.values.ticks import ticks

_LEFT = 46
_TOP = 8
_WIDTH = 300
_HEIGHT = 190
_PAD = 4  # so that a line along an edge is not cut in half
_READINGS = {
    "roc": "Dashed: a random guess.",
    "precision_recall": "Dashed: a random guess.",
    "decision": "Worth acting on where it is above both treating all (dashed) and none (flat).",
    "calibration": "Dashed: probabilities that are exactly right.",
}


@dataclass(frozen=True)
class _Frame:
    """From a chart's values to its plotting area."""

    x_range: Sequence[float] = (0, 1)
    y_range: Sequence[float] = (0, 1)
    height: int = _HEIGHT

    def x(self, value: float) -> float:
        low, high = self.x_range
        return round(_PAD + (_WIDTH - 2 * _PAD) * (value - low) / ((high - low) or 1), 1)

    def y(self, value: float) -> float:
        low, high = self.y_range
        return round(_PAD + (self.height - 2 * _PAD) * (high - value) / ((high - low) or 1), 1)

    def points(self, x: Iterable[float], y: Iterable[float]) -> str:
        return " ".join(f"{self.x(across):g},{self.y(up):g}" for across, up in zip(x, y, strict=True))


def curve_figures(charts: Mapping[str, PlainMapping]) -> Markup:
    """Return the charts of ``PerformanceTable.chart_data`` under one key."""
    models = {each["name"]: each for chart in charts.values() for each in chart["lines"] if each["model"]}
    keys = ((short_name(name), line(-8, 0, 8, 0, *_look(each))) for name, each in models.items())
    return markup(key(keys), tag("div", map(_curve_figure, charts.values()), class_="sx-charts"))


def scatter_figure(scatter: Scatter) -> Markup:
    """Return the rows as dots, with a ring around each wrong one."""
    frame = _Frame((-0.02, 1.02), (-0.02, 1.02), 210)
    places = [(frame.x(x), frame.y(y)) for x, y in zip(scatter.x, scatter.y, strict=True)]
    by_colour: dict[str, list[Markup]] = {}
    for (x, y), colour in zip(places, scatter.colours, strict=True):
        by_colour.setdefault(colour, []).append(tag("circle", cx=x, cy=y, r=1.9))
    drawing = markup(
        tag("rect", width=_WIDTH, height=frame.height, class_="sx-grid"),
        (tag("g", dots, class_="sx-fill", style=ink(colour)) for colour, dots in by_colour.items()),
        (dot(x, y, 3.3, "sx-ring") for (x, y), wrong in zip(places, scatter.wrong, strict=True) if wrong),
    )
    keys = [(label, dot(0, 0, 4, colour=colour)) for label, colour in scatter.key]
    picture = _picture(frame, scatter.title, scatter.axes, drawing)
    ringed = key([(scatter.wrong_label.capitalize(), dot(0, 0, 4.5, "sx-ring"))])
    return tag("figure", key(keys), picture, ringed, notes(scatter.notes))


def _curve_figure(chart: PlainMapping) -> Markup:
    frame = _Frame(chart["x_range"], chart["y_range"])
    title = chart["title"].partition(" (positive")[0]
    lines = chart["lines"][::-1]  # the first model is drawn last, on top
    drawing = markup((_band(frame, each) for each in lines), (_curve(frame, each) for each in lines))
    picture = _picture(frame, title, (chart["x_label"], chart["y_label"]), drawing, markup(_grid(frame)))
    return tag("figure", tag("figcaption", tag("b", title)), picture, notes([_READINGS[chart["kind"]]]))


def _picture(
    frame: _Frame, title: str, labels: Sequence[str], drawing: Markup, grid: Markup | None = None
) -> Markup:
    left, below = (_LEFT, 34) if grid else (20, 16)
    turned = f"translate({11 - left} {frame.height / 2}) rotate(-90)"
    return tag(
        "svg",
        grid,
        tag("svg", drawing, width=_WIDTH, height=frame.height, overflow="hidden"),
        tag("text", labels[0], x=_WIDTH / 2, y=frame.height + below - 3, text_anchor="middle"),
        tag("text", labels[1], transform=turned, text_anchor="middle"),
        viewBox=f"{-left} {-_TOP} {_WIDTH + left + 8} {frame.height + _TOP + below}",
        role="img",
        aria_label=title,
        class_="sx-chart" if grid else "sx-chart sx-wide",
    )


def _grid(frame: _Frame) -> Iterator[Markup]:
    for value, label in ticks(frame.x_range[0], frame.x_range[1]):
        yield line(frame.x(value), _PAD, frame.x(value), frame.height - _PAD, "sx-grid")
        yield tag("text", label, x=frame.x(value), y=frame.height + 12, text_anchor="middle")
    for value, label in ticks(frame.y_range[0], frame.y_range[1]):
        yield line(_PAD, frame.y(value), _WIDTH - _PAD, frame.y(value), "sx-grid")
        yield tag("text", label, x=-2, y=frame.y(value), dy=4, text_anchor="end")


def _look(each: PlainMapping) -> tuple[str, str]:
    """Return a line's classes and colour. Past the palette's end, colours come round again dashed."""
    if each["role"] == "reference":
        is_solid = each["name"] == "treat_none"
        return "sx-stroke sx-thin" if is_solid else "sx-stroke sx-thin sx-dashed", MUTED
    turn, colour = divmod(each["color"], len(CLASS_COLOURS) - 1)
    return "sx-stroke sx-dashed" if turn else "sx-stroke", CLASS_COLOURS[colour]


def _band(frame: _Frame, each: PlainMapping) -> Markup | None:
    if each["lower"] is None:
        return None
    x = each["x"]
    _, colour = _look(each)
    if each["role"] == "bins":
        bars = zip(map(frame.x, x), map(frame.y, each["lower"]), map(frame.y, each["upper"]), strict=True)
        return tag(
            "g", (line(at, low, at, high, "sx-stroke sx-thin", colour) for at, low, high in bars), opacity=0.5
        )
    outline = frame.points(x + x[::-1], each["lower"] + each["upper"][::-1])
    return tag("polygon", points=outline, class_="sx-band", style=ink(colour))


def _curve(frame: _Frame, each: PlainMapping) -> Markup:
    look, colour = _look(each)
    if each["role"] == "bins":
        return markup(
            dot(frame.x(x), frame.y(y), 2.5, colour=colour) for x, y in zip(each["x"], each["y"], strict=True)
        )
    return tag("polyline", points=frame.points(each["x"], each["y"]), class_=look, style=ink(colour))
