"""Find the table among a sheet's titles and footers."""

import re
from dataclasses import dataclass
from itertools import pairwise

from separatix._messages import either
from separatix.data.files._names import LETTER, name_key, no_header_advice, no_header_option
from separatix.data.tables._spellings import GAPS

HEAD_ROWS = 60  # searched for the header
TAIL_ROWS = 6  # searched for a footer
_ABOUT_FULL = 0.6  # of the fullest row's cells: a header may leave some columns unnamed
_MOSTLY = 0.8  # of a column's cells

_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,eE+-]*")
_YEAR = re.compile(r"(1[89]|2[01])\d\d")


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


def names_all(cells: list[str], targets: list[str]) -> bool:
    """Tell whether every target's name is among these cells."""
    return set(map(name_key, targets)) <= set(map(name_key, cells))


def find_header(head: list[list[str]], request: Request, width: int | None) -> int:
    """Return the first row that is about as full as any, among those that name the targets if some do.

    Spaces split a title too, so between them the header must also have about the table's ``width``.
    """
    # Only the first row may be a cell short, as above R's row names.
    rows = [i for i, row in enumerate(head) if width is None or 0 <= width - _filled(row) <= (i == 0)]
    naming = [i for i in rows if names_all(head[i], request.names)]
    if width and not (naming and request.names) and _filled(head[0]) > width:
        naming = [0]  # names with spaces in them
    filled = {i: _filled(head[i]) for i in naming or rows or range(len(head))}
    most = max(filled.values())
    enough = max(_ABOUT_FULL * most, min(2, most))
    top = next(i for i, count in filled.items() if count >= enough)
    if not request.header and _is_data(head[top:], request.names):
        raise ValueError(
            f"Row {top + 1} ({_start_of(head[top])}) holds data, not names. {no_header_advice()} "
            f"If these are names, pass {either('header=True', '--header')}."
        )
    return top


def _is_data(rows: list[list[str]], names: list[str]) -> bool:
    """Tell whether the first row has numbers, and nothing that marks it as a header."""
    numbers = list(filter(_NUMBER.fullmatch, rows[0]))
    if not numbers or _is_series(numbers):
        return False
    wanted = set(map(name_key, names))
    for top, *rest in zip(*rows, strict=True):
        is_word = LETTER.search(top) and not _NUMBER.fullmatch(top) and top.lower() not in GAPS
        if is_word and top not in rest and (name_key(top) in wanted or _are_numbers(rest)):
            return False
    return True


def _is_series(numbers: list[str]) -> bool:
    """Tell whether numbers are rising years, or count up from 0 or 1 as pandas names columns."""
    if len(numbers) > 1 and all(map(_YEAR.fullmatch, numbers)):
        return all(a < b for a, b in pairwise(numbers))
    counted = list(map(str, range(len(numbers) + 1)))
    return len(numbers) > 3 and numbers in (counted[:-1], counted[1:])


def _are_numbers(cells: list[str]) -> bool:
    return sum(map(bool, map(_NUMBER.fullmatch, cells))) > _MOSTLY * len(cells)


def find_first_data(head: list[list[str]]) -> int:
    """Return the first row that is no comment or lone remark, in a file that is said to have no header."""
    is_wide = max(map(_filled, head)) > 2
    data = (i for i, row in enumerate(head) if not (_is_comment(row) or (is_wide and _filled(row) == 1)))
    top = next(data, 0)
    if is_units_row(head[top:]):
        raise ValueError(
            f"Row {top + 1} ({_start_of(head[top])}) holds names, not data. "
            f"Leave out {no_header_option()}, and use those names."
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
