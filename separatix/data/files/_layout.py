"""Find the table among a sheet's titles and footers, and the columns that a user named in it."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise

from separatix._messages import either
from separatix.data.tables._cells import spell
from separatix.data.tables._spellings import GAPS

_LISTED = 8

HEAD_ROWS, TAIL_ROWS = 60, 6


@dataclass(frozen=True)
class Request:
    """What the user has said of a file."""

    targets: list[str]
    header: bool | None
    encoding: str | None
    sheet: str | None

    @property
    def names(self) -> list[str]:
        """The targets that can show where the header is. A number may stand in any row."""
        return [] if self.header is False else list(filter(LETTER.search, self.targets))


def position_name(position: int | str) -> str:
    """Return the name of a column that has none, counting from 1."""
    return f"column {position}"


def _no_header_advice() -> str:
    return (
        f"If the file has no header, pass {either('header=False', '--no-header')} and count columns from 1."
    )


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
    if near := LETTER.search(wanted) and get_close_matches(key(wanted), keys, n=1):
        raise ValueError(f"No column is named {wanted!r}. Did you mean {names[keys.index(near[0])]!r}?")
    named = [repr(name[:40]) for name in names if name]
    listed = ", ".join(named[:_LISTED]) + ", ..." * (len(named) > _LISTED)
    advice = f" {_no_header_advice()}" if wanted.isdecimal() else ""
    raise ValueError(f"No column is named {wanted!r}. The header has: {listed}.{advice}")


def distinct_names(names: list[str]) -> list[str]:
    """Name unnamed columns by their position, and add the position to a name that repeats."""
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else f"{name} (column {j})" if name else position_name(j)
        for j, name in enumerate(names, 1)
    ]


_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)
LETTER = re.compile(r"[^\W\d]")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,eE+-]*")
_YEAR = re.compile(r"(1[89]|2[01])\d\d")


def names_all(cells: list[str], targets: list[str]) -> bool:
    """Tell whether every target's name is among these cells."""
    return set(map(key, targets)) <= set(map(key, cells))


def find_header(head: list[list[str]], request: Request, width: int | None) -> int:
    """Return the first row that is about as full as any, among those that name the targets if some do.

    Spaces split a title too, so between them the header must also have about the table's ``width``.
    """
    rows = [i for i, row in enumerate(head) if width is None or 0 <= width - _filled(row) <= (i == 0)]
    naming = [i for i in rows if names_all(head[i], request.names)]
    if width and not (naming and request.names) and _filled(head[0]) > width:
        naming = [0]  # names with spaces in them
    filled = {i: _filled(head[i]) for i in naming or rows or range(len(head))}
    most = max(filled.values())
    top = next(i for i, count in filled.items() if count >= max(0.6 * most, min(2, most)))
    if not request.header and _is_data(head[top:], request.names):
        raise ValueError(
            f"Row {top + 1} ({_start_of(head[top])}) holds data, not names. {_no_header_advice()} "
            f"If these are names, pass {either('header=True', '--header')}."
        )
    return top


def _is_data(rows: list[list[str]], names: list[str]) -> bool:
    """Tell whether the first row has numbers, and nothing that marks it as a header."""
    numbers = list(filter(_NUMBER.fullmatch, rows[0]))
    if not numbers or _is_series(numbers):
        return False
    wanted = set(map(key, names))
    for top, *rest in zip(*rows, strict=True):
        is_word = LETTER.search(top) and not _NUMBER.fullmatch(top) and top.lower() not in GAPS
        if is_word and top not in rest and (key(top) in wanted or _are_numbers(rest)):
            return False
    return True


def _is_series(numbers: list[str]) -> bool:
    """Tell whether numbers are rising years, or count up from 0 or 1 as pandas names columns."""
    if len(numbers) > 1 and all(map(_YEAR.fullmatch, numbers)):
        return all(a < b for a, b in pairwise(numbers))
    counted = list(map(str, range(len(numbers) + 1)))
    return len(numbers) > 3 and numbers in (counted[:-1], counted[1:])


def _are_numbers(cells: list[str]) -> bool:
    return sum(map(bool, map(_NUMBER.fullmatch, cells))) > 0.8 * len(cells)


def find_first_data(head: list[list[str]]) -> int:
    """Return the first row that is no comment or lone remark, in a file that is said to have no header."""
    is_wide = max(map(_filled, head)) > 2
    data = (i for i, row in enumerate(head) if not (_is_comment(row) or (is_wide and _filled(row) == 1)))
    top = next(data, 0)
    if is_units_row(head[top:]):
        raise ValueError(
            f"Row {top + 1} ({_start_of(head[top])}) holds names, not data. "
            f"Leave out {either('header=False', '--no-header')}, and use those names."
        )
    return top


def _is_comment(row: list[str]) -> bool:
    return row[0] == "#" or row[0].startswith(("# ", "##"))


def _start_of(row: list[str]) -> str:
    return ", ".join([cell[:20] for cell in row if cell][:4]) + ", ..." * (_filled(row) > 4)


def is_units_row(body: list[list[str]]) -> bool:
    """Tell whether the first row has no numbers, words above numbers, and nothing that recurs below."""
    if len(body) < 4 or any(map(_NUMBER.fullmatch, body[0])):
        return False
    cells = [(top, rest) for top, *rest in zip(*body, strict=True) if top.lower() not in GAPS]
    if any(top in rest for top, rest in cells):
        return False
    return any(_are_numbers(rest) for _, rest in cells)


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
