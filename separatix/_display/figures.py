"""The pictures of a page, as inline SVG."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from separatix._display.answers import ScoreList
from separatix._display.forest import ROLES, Forest, Row
from separatix._display.markup import Markup, ink, markup, notes, tag
from separatix._display.pictures import (
    CLASS_COLOURS,
    MUTED,
    PALETTE,
    ROLE_COLOURS,
    Scatter,
    short_name,
    ticks,
)
from separatix._display.text import PlainMapping

# In SVG units: the margins of a chart, the width of a digit, and the plotting area.
_LEFT = 46
_TOP = 8
_DIGIT = 7
_WIDTH = 300
_HEIGHT = 190
_PAD = 4  # so that a line along an edge is not cut in half


def line(
    x1: float | str,
    y1: float | str,
    x2: float | str,
    y2: float | str,
    look: str = "sx-stroke",
    colour: str | None = None,
) -> Markup:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, class_=look, style=colour and ink(colour))


def dot(
    x: float | str, y: float | str, radius: float, look: str = "sx-fill", colour: str | None = None
) -> Markup:
    return tag("circle", cx=x, cy=y, r=radius, class_=look, style=colour and ink(colour))


def key(entries: Iterable[tuple[str, Markup]]) -> Markup:
    """Return a legend of labels, each with a sample that is drawn around the origin."""
    items = (
        tag("span", tag("svg", sample, viewBox="-9 -6 18 12", aria_hidden="true"), label)
        for label, sample in entries
    )
    return tag("p", items, class_="sx-key")


_SHAPES = {"recommended": "M0-7 7 0 0 7-7 0z", "candidate": "M-4-4h8v8h-8z", "off": "M0 0 9-5v10z"}
_LINE = ("sx-stroke sx-thin", MUTED)
_GAIN = ("sx-stroke sx-thin sx-dashed", PALETTE[4])


def forest_figure(forest: Forest) -> Markup:
    """Return the forest with its caption, key and notes."""
    groups = (_group(forest, *group) for group in forest.groups)
    table = tag("table", groups, _axis(forest), class_="sx-forest")
    caption = tag("figcaption", notes([forest.label]))
    return tag(
        "figure", caption, tag("div", table, class_="sx-scroll"), key(_keys(forest)), notes(forest.notes)
    )


def _keys(forest: Forest) -> Iterator[tuple[str, Markup]]:
    yield from ((ROLES[role], _marker(role)) for role in forest.roles)
    if forest.line is not None:
        yield forest.line_label, line(0, -6, 0, 6, *_LINE)
    if forest.gain_lines:
        yield forest.gain_label, line(0, -6, 0, 6, *_GAIN)


def _place(forest: Forest, value: float) -> str:
    low, high = forest.limits
    share = (value - low) / (high - low)
    return f"{100 * min(max(share, 0), 1):.2f}%"


def _marker(role: str, off_scale: bool = False) -> Markup:
    shape = _SHAPES.get("off" if off_scale else role)
    colour = ROLE_COLOURS[role]
    return tag("path", d=shape, class_="sx-fill", style=ink(colour)) if shape else dot(0, 0, 4, colour=colour)


def _group(forest: Forest, group: str, rows: list[Row]) -> Markup:
    kept = any(row.is_plausible for row in rows)
    body = (_row(forest, row, None if at else group) for at, row in enumerate(rows))
    return tag("tbody", body, class_="sx-kept" if kept else None)


def _row(forest: Forest, row: Row, group: str | None) -> Markup:
    bounds = [forest.format(end) for end in (row.lower, row.upper) if end is not None]
    return tag(
        "tr",
        tag("td", group, class_="sx-aside"),
        tag("th", tag("span", short_name(row.name)), scope="row", class_="sx-name"),
        _track(_lines(forest), _estimate(forest, row)),
        tag("td", row.status if row.point is None else forest.format(row.point), class_="sx-number"),
        tag("td", " to ".join(bounds), class_="sx-aside sx-number"),
        class_=f"sx-{row.role}",
    )


def _track(*drawing: object) -> Markup:
    return tag("td", tag("svg", drawing, aria_hidden="true"), class_="sx-track")


def _lines(forest: Forest) -> Iterator[Markup]:
    for value, look in [(forest.line, _LINE), *((gain, _GAIN) for gain in forest.gain_lines)]:
        if value is not None:
            yield line(_place(forest, value), 0, _place(forest, value), "100%", *look)


def _estimate(forest: Forest, row: Row) -> Markup | None:
    if row.point is None:
        return None
    off_scale = forest.is_off_scale(row)
    marker = tag("svg", _marker(row.role, off_scale), x=_place(forest, row.point), y="50%")
    if off_scale:
        return markup(marker, tag("text", "off the scale", x=16, y="50%", dy=4))
    start = _place(forest, row.ends[0])
    end = _place(forest, row.ends[-1])
    return markup(line(start, "50%", end, "50%", colour=ROLE_COLOURS[row.role]), marker)


def _axis(forest: Forest) -> Markup:
    marks = ticks(*forest.limits)
    # A phone has room for about a dozen characters of labels. Zero stays.
    first = next((at for at, (value, _) in enumerate(marks) if not value), 0)
    stride = 1 + sum(len(label) + 1 for _, label in marks) // 14
    labels = []
    for at, (value, label) in enumerate(marks):
        x = _place(forest, value)
        look = "sx-minor" if (at - first) % stride else None
        labels.append(line(x, 0, x, 4, *_LINE))
        labels.append(tag("text", label, x=x, y=17, text_anchor="middle", class_=look))
    return tag("tfoot", tag("tr", tag("td", class_="sx-aside"), tag("td"), _track(labels), tag("td")))


def estimates_figure(estimates: ScoreList) -> Markup:
    """Return a few named numbers, each drawn with its interval on one axis that has zero in it."""
    rows = tuple(
        Row(each.name, "", "other" if each.is_muted else "plausible", each.point, each.lower, each.upper)
        for each in estimates.rows
    )
    forest = Forest(
        "", "", rows, line=0.0, baseline=min(0.0, *(end for row in rows for end in row.ends)), min_gain=0.0
    )
    lines = (
        tag(
            "tr",
            tag("th", each.name, tag("small", each.remark) if each.remark else None, scope="row"),
            _track(_lines(forest), _estimate(forest, row)),
            tag(
                "td",
                estimates.format(each.point),
                tag("small", estimates.interval(each, "{} to {}")),
                class_="sx-number",
            ),
        )
        for each, row in zip(estimates.rows, rows, strict=True)
    )
    return tag("table", tag("tbody", lines), class_="sx-estimates")


_DIAGONAL = ("sx-stroke sx-thin sx-dashed", MUTED)
_FAR = 0.005  # of the rows at each end, which would squeeze the rest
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
    left: int = _LEFT  # the room for the vertical axis's labels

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


def predictions_figure(name: str, bins: Sequence[PlainMapping], rows: np.ndarray | None) -> Markup:
    """Return actual values over predicted ones: a dot for each of some rows, and a bar for each bin."""
    predicted, actual = np.zeros((2, 0)) if rows is None else rows
    x_range = _range(predicted, [each["predicted"] for each in bins])
    y_range = _range(actual, [each[key] for each in bins for key in ("predicted", "lower", "upper")])
    widest = max(len(label) for _, label in ticks(*y_range))
    frame = _Frame(x_range, y_range, 240, max(_LEFT, 22 + _DIGIT * widest))
    shown = np.array([predicted.clip(*x_range), actual.clip(*y_range)])
    low, high = x_range
    dots = (tag("circle", cx=frame.x(x), cy=frame.y(y), r=1.5) for x, y in shown.T)
    drawing = markup(
        line(frame.x(low), frame.y(low), frame.x(high), frame.y(high), *_DIAGONAL),
        tag("g", dots, class_="sx-fill", opacity=0.35),
        (_bin(frame, each) for each in bins),
    )
    labels = (f"Predicted {short_name(name, 30)}", f"Actual {short_name(name, 30)}")
    readings = ["Dashed: exactly right."]
    if bins:
        readings.append(f"Bars: the mean and the middle 80% of the actual values, in {len(bins)} equal bins.")
    if len(actual):
        readings.append(f"Dots: {len(actual):,} rows, the farthest drawn at the edge.")
    picture = _picture(frame, "Predicted against actual", labels, drawing, markup(_grid(frame)))
    return tag("figure", picture, notes([" ".join(readings)]))


def _range(values: np.ndarray, kept: list[float]) -> tuple[float, float]:
    ends = [*kept, *(np.quantile(values, [_FAR, 1 - _FAR]) if len(values) else ())]
    margin = 0.03 * (np.ptp(ends) or abs(ends[0]) or 1.0)
    return min(ends) - margin, max(ends) + margin


def _bin(frame: _Frame, found: PlainMapping) -> Markup:
    x = frame.x(found["predicted"])
    bar = line(x, frame.y(found["lower"]), x, frame.y(found["upper"]), colour=PALETTE[1])
    return markup(bar, dot(x, frame.y(found["actual"]), 3, colour=PALETTE[1]))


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
    left, below = (frame.left, 34) if grid else (20, 16)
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
