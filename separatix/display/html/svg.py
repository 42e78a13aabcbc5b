"""What the page's pictures share: lines, dots and keys."""

from collections.abc import Iterable

from separatix.display.html.markup import Markup, ink, tag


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
