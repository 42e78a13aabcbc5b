"""Find the table among a sheet's titles and footers, and the columns that a user named in it."""

import re
from collections import Counter
from difflib import get_close_matches
from itertools import pairwise

from separatix.data.tables._cells import spell
from separatix.data.tables._spellings import GAPS

_LISTED = 8

HEAD_ROWS, TAIL_ROWS = 60, 6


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


_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d]")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,e+-]*")


def separator_beside(target: str, lines: list[str]) -> str:
    """Return the separator that sets the target's name apart, or "" if none does.

    DuckDB alone takes decimal commas for separators when every cell has one.
    """
    pairs = pairwise(filter(str.strip, lines))  # unlike a title, a header splits no finer than the next line
    splits = [(a, mark) for a, b in pairs for mark in ",;\t|" if 0 < a.count(mark) <= b.count(mark)]
    marks = {cell.strip('" \n').casefold(): mark for line, mark in splits[::-1] for cell in line.split(mark)}
    name = target.casefold()
    near = (
        [name]
        if name in marks
        else get_close_matches(name, list(filter(_LETTER.search, marks)), n=1, cutoff=0.7)
    )
    return marks[near[0]] if near else ""


def names_all(cells: list[str], targets: list[str]) -> bool:
    """Tell whether every target's name is among these cells."""
    return set(map(key, targets)) <= set(map(key, cells))


def find_header(head: list[list[str]], targets: list[str]) -> int:
    """Return the first row that is about as full as any, among those that name the targets if some do."""
    naming = [i for i, row in enumerate(head) if names_all(row, targets)]
    filled = {i: _filled(head[i]) for i in naming or range(len(head))}
    most = max(filled.values())
    return next(i for i, count in filled.items() if count >= max(0.6 * most, min(2, most)))


def is_units_row(body: list[list[str]]) -> bool:
    """Tell whether the first row has no numbers, words above numbers, and nothing that recurs below."""
    if len(body) < 4 or any(map(_NUMBER.fullmatch, body[0])):
        return False
    cells = [(top, rest) for top, *rest in zip(*body, strict=True) if top.lower() not in GAPS]
    if any(top in rest for top, rest in cells):
        return False
    return any(sum(map(bool, map(_NUMBER.fullmatch, rest))) > 0.8 * len(rest) for _, rest in cells)


def count_footer(last_first: list[list[str]], body: list[list[str]]) -> int:
    """Count the closing rows that are totals, or a lone remark under a table of three columns or more."""
    above = body[: len(body) // 2]
    for count, row in enumerate(last_first):
        j, label = next(((j, cell) for j, cell in enumerate(row) if cell), (0, ""))
        remark = _filled(row) == 1 and any(_filled(other) > 2 for other in above)
        if not (remark or _TOTAL.fullmatch(label)) or any(other[j] == label for other in above):
            return count
    return 0  # so many such rows are data


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))
