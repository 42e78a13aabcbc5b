"""Match the names that a user typed to a file's columns."""

import re
from collections import Counter
from difflib import get_close_matches

from separatix.data.tables.cells import spell

_LISTED = 8


def key(name: str) -> str:
    """Return a name without its letter case, spaces and underscores."""
    return re.sub(r"[\s_]", "", spell([name])[0].casefold())


def find_column(wanted: str, names: list[str]) -> int:
    """Return the position of a column, or raise an error that suggests the nearest name."""
    keys = list(map(key, names))
    exact = [j for j, name in enumerate(names) if name == wanted]
    found = exact or [j for j, other in enumerate(keys) if other == key(wanted)]
    if len(found) == 1:
        return found[0]
    if found:
        numbers = " and ".join(str(j + 1) for j in found)
        raise ValueError(f"Columns {numbers} are each named {wanted!r}. Rename all but one.")
    if near := get_close_matches(key(wanted), keys, n=1):
        raise ValueError(f"No column is named {wanted!r}. Did you mean {names[keys.index(near[0])]!r}?")
    listed = ", ".join(repr(name[:40]) for name in names[:_LISTED]) + ", ..." * (len(names) > _LISTED)
    raise ValueError(f"No column is named {wanted!r}. The header has: {listed}.")


def distinct_names(names: list[str]) -> list[str]:
    """Name unnamed columns by their position, and add the position to a name that repeats."""
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else f"{name} (column {j})" if name else f"column {j}"
        for j, name in enumerate(names, 1)
    ]
