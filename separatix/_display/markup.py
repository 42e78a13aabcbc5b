"""HTML in which everything is text unless it was made here."""

import re
from collections.abc import Iterable
from functools import cache
from html import escape
from importlib.resources import files

# Control characters, marks that reverse the text around them, and halves of pairs that UTF-8 cannot hold.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PAGE_STYLE = (
    ":root{color-scheme:light dark}body{margin:0;background:#fff;color:#1c2128}"
    "main{max-width:54rem;margin:auto;padding:clamp(1rem,5vw,3rem) 1rem}"
    "@media screen and (prefers-color-scheme:dark){body{background:#14171c;color:#e4e7eb}}"
)


class Markup(str):
    """HTML that is safe as it stands. Any other string is text."""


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
