"""The names of a file's columns, and how a user's spelling of one finds it."""

import re
from collections import Counter
from difflib import get_close_matches

from separatix._display.text import listed
from separatix._messages import either
from separatix.data.tables._cells import spell

LETTER = re.compile(r"[^\W\d]")
_NAMES_SHOWN = 8
_CHARACTERS_SHOWN = 40  # of each name: what was taken for a header may be prose


def position_name(position: int | str) -> str:
    """Return the name of a column that has none, counting from 1."""
    return f"column {position}"


def no_header_option() -> str:
    return either("header=False", "--no-header")


def no_header_advice() -> str:
    return f"If the file has no header, pass {no_header_option()} and count columns from 1."


def name_key(name: str) -> str:
    """Return a name without its letter case, spaces and underscores."""
    return re.sub(r"[\s_]", "", spell([name])[0].casefold())


def find_column(wanted: str, names: list[str]) -> int:
    """Return the position of a column, or raise an error that suggests the nearest name."""
    keys = list(map(name_key, names))
    exact = [j for j, name in enumerate(names) if name == wanted]
    found = exact or [j for j, other in enumerate(keys) if other == name_key(wanted)]
    if len(found) == 1:
        return found[0]
    if found:
        numbers = " and ".join(str(j + 1) for j in found)
        raise ValueError(f"Columns {numbers} are each named {wanted!r}. Rename all but one.")
    if near := LETTER.search(wanted) and get_close_matches(name_key(wanted), keys, n=1):
        raise ValueError(f"No column is named {wanted!r}. Did you mean {names[keys.index(near[0])]!r}?")
    shown = listed([name[:_CHARACTERS_SHOWN] for name in names if name], _NAMES_SHOWN)
    advice = f" {no_header_advice()}" if wanted.isdecimal() else ""
    raise ValueError(f"No column is named {wanted!r}. The header has: {shown}.{advice}")


def distinct_names(names: list[str]) -> list[str]:
    """Name unnamed columns by their position, and add the position to a name that repeats."""
    uses = Counter(names)

    def shown(position: int, name: str) -> str:
        if not name:
            return position_name(position)
        return name if uses[name] == 1 else f"{name} ({position_name(position)})"

    return [shown(position, name) for position, name in enumerate(names, 1)]
