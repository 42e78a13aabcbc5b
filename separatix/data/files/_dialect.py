"""How a text file sets its cells apart.

DuckDB's sniffer knows no runs of spaces, and takes decimal commas for separators when every cell has one.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, islice, pairwise
from pathlib import Path

from separatix.data.files._database import EMPTY_FILE
from separatix.data.files._layout import HEAD_ROWS
from separatix.data.files._names import LETTER, name_key

SPACES = " "
_MARKS = "\t;|,"  # the later ones are likelier to occur inside cells
_MAX_LINE = 2_000_000  # DuckDB's limit
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"\\]|\\"?|"")*"(?![^\s,;|])')
_DECIMAL_COMMAS = re.compile(r"\s*(-?\d+(,\d+)?( +|$))+")
_ALIGNED_NUMBERS = re.compile(r"\d\.? {2,}[-\d]")


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int  # of most rows
    widest: int
    short_header: bool = False  # it has one cell fewer than every row, as above R's row names
    one_row_a_line: bool = False  # so a quote that is left open is part of its cell
    from_sheet: bool = False  # so no quote is stray


def dialect_of(path: Path, target: str) -> Dialect:
    with open(path, encoding="utf-8") as text:
        all_lines = iter(partial(text.readline, _MAX_LINE), "")
        lines = list(islice(filter(str.strip, all_lines), HEAD_ROWS))
    if not lines:
        raise ValueError(EMPTY_FILE)
    bare = _QUOTED.sub("q", "".join(lines)).rstrip("\n").split("\n")
    rows = _uncommented(bare)
    separator = _beside(target, lines) or _evenest(rows)
    widths = _widths(rows, separator)
    return Dialect(
        separator,
        width=Counter(widths).most_common(1)[0][0],
        widest=max(_widths(bare, separator)),
        short_header=set(widths[1:]) == {widths[0] + 1},
        one_row_a_line=separator == "\t" and _has_even_tabs(path),
    )


def _uncommented(lines: list[str]) -> list[str]:
    return [line for line in lines if not line.startswith("#")] or lines


def _beside(target: str, lines: list[str]) -> str:
    """Return the mark that sets the target's name apart, or "" if none does."""
    for line, below in pairwise(lines if LETTER.search(target) else []):
        for mark in _MARKS:
            names = (name_key(cell.strip('" \n')) for cell in line.split(mark))
            # Unlike a title, a header splits no finer than the next line.
            if 0 < line.count(mark) <= below.count(mark) and name_key(target) in names:
                return mark
    return ""


def _evenest(lines: list[str]) -> str:
    """Return the separator that gives the most lines one width."""
    even = {mark: _evenness(lines, mark) for mark in _MARKS + SPACES}
    best = max(_MARKS, key=even.__getitem__)
    if even[SPACES] < 0.5:
        return best if even[best] else ","
    if best == "\t":  # tabs may only be aligning the columns, several at a time or along with spaces
        aligned = even[SPACES] == even[best] and _ALIGNED_NUMBERS.search(lines[-1])
        return SPACES if aligned or even[SPACES] > even[best] else best
    if even[SPACES] == 1 and _DECIMAL_COMMAS.fullmatch(lines[-1]):
        return SPACES
    if even[SPACES] == 1 > even[best] and best not in lines[0]:  # the header has only spaces
        return SPACES
    return SPACES if sum(best in line for line in lines) < len(lines) / 2 else best


def _evenness(lines: list[str], separator: str) -> float:
    counts = Counter(width for width in _widths(lines, separator) if width > 1)
    return max(counts.values(), default=0) / len(lines)


def _widths(lines: list[str], separator: str) -> list[int]:
    return [len(line.split() if separator == SPACES else line.split(separator)) for line in lines]


def _has_even_tabs(path: Path) -> bool:
    """Tell whether all lines under the header have as many tabs, so that no cell holds a tab or a break."""
    with open(path, encoding="utf-8") as text:
        table = dropwhile(lambda line: "\t" not in line and '"' not in line, text)
        return len({line.count("\t") for line in islice(table, 1, None) if not line.isspace()}) == 1
