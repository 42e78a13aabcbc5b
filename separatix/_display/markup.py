"""HTML in which everything is text unless it was made here, and the pictures as inline SVG."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from importlib.resources import files

from separatix._display.forest import ROLES, Forest, Row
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

_LEFT = 46
_TOP = 8
_WIDTH = 300
_HEIGHT = 190
_PAD = 4  # so that a line along an edge is not cut in half


# Control characters, marks that reverse the text around them, and halves of pairs that UTF-8 cannot hold.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PAGE_STYLE = (
    ":root{color-scheme:light dark}body{margin:0;background:#fff;color:#1c2128}"
    "main{max-width:54rem;margin:auto;padding:clamp(1rem,5vw,3rem) 1rem}"
    "@media screen and (prefers-color-scheme:dark){body{background:#14171c;color:#e4e7eb}}"
)


class Markup(str):
    """HTML that is safe as it stands. object other string is text."""


def markup(*parts: object) -> Markup:
    """Join parts, escaping all but `Markup`. Iterables are flattened, and None is left out."""
    return Markup("".join(map(_part, parts)))


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """Return an element. In an attribute's name, ``_`` stands for ``-`` and is dropped from the end.

    Examples
    --------
    >>> tag("p", "a < b", tag("b", "!"), class_="note", hidden=None)
    '<p class="note">a &lt; b<b>!</b></p>'
    """
    pairs = ((key.rstrip("_").replace("_", "-"), value) for key, value in attributes.items())
    opening = "".join(f' {key}="{markup(value)}"' for key, value in pairs if value is not None)
    return Markup(f"<{name}{opening}>{markup(*children)}</{name}>")


def bullets(items: Iterable[object], name: str = "ul") -> Markup | None:
    """Return a list, or nothing if there are no items."""
    body = markup(tag("li", item) for item in items)
    return tag(name, body) if body else None


def folded(title: object, *body: object, is_open: bool = False) -> Markup | None:
    """Return a section that folds, or nothing if it would be empty."""
    content = markup(*body)
    return tag("details", tag("summary", title), content, open="" if is_open else None) if content else None


def card(colour: str, *paragraphs: object) -> Markup:
    """Return paragraphs set off by a colour."""
    return tag("div", (tag("p", each) for each in paragraphs), class_="sx-card", style=ink(colour))


def ink(colour: str) -> str:
    """Return the style that sets an element's colour."""
    return f"--sx:{colour}"


def notes(texts: Iterable[str]) -> Markup:
    return markup(tag("p", text, class_="sx-note") for text in texts)


def fragment(*body: object) -> str:
    """Return HTML for a notebook. Its styles reach nothing outside it, and it takes the host's colours."""
    # The last two classes keep Jupyter from typesetting what lies between two dollar signs.
    classes = "separatix tex2jax_ignore mathjax_ignore"
    return str(tag("div", tag("style", _stylesheet()), *body, class_=classes))


def page(title: str, *body: object) -> str:
    """Return a whole page. It loads nothing and runs nothing."""
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f'<link rel="icon" href="data:,">{tag("title", title)}<style>{_PAGE_STYLE}</style></head>'
        f"<body><main>{fragment(*body)}</main></body></html>\n"
    )


def _part(part: object) -> str:
    if part is None or isinstance(part, Markup):
        return part or ""
    if isinstance(part, Iterable) and not isinstance(part, str):
        return markup(*part)
    return escape(_UNSAFE.sub("\ufffd", str(part)))


@cache
def _stylesheet() -> Markup:
    text = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    return Markup(" ".join(re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL).split()))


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
    kept = any(row.role in ("plausible", "recommended") for row in rows)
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
