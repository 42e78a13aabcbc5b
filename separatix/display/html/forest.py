"""A forest as a table with a strip of SVG in each row, so that its text keeps its size on a phone."""

from collections.abc import Iterator

from separatix.display.html.markup import Markup, ink, markup, notes, tag
from separatix.display.html.svg import dot, key, line
from separatix.display.values.forest import ROLES, Forest, Row
from separatix.display.values.style import MUTED, PALETTE, ROLE_COLOURS, short_name
from separatix.display.values.ticks import ticks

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
