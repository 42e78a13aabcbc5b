"""A table of plain values that prints well, shows in a notebook and needs no frame library."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from math import isnan
from numbers import Integral, Real
from typing import Any

import numpy as np

MAX_ROWS_SHOWN = 60
MAX_WIDTH = 120
_CELL = "padding:.25em .7em;border-bottom:1px solid #8884;vertical-align:top;text-align:"


class Table(dict):
    """Columns of equal length, by name. It is a dict, so ``pandas.DataFrame(table)`` works.

    Parameters
    ----------
    columns : mapping of str to sequence
        Lists or one-dimensional arrays.
    title : str
    notes : sequence of str
        Sentences shown below the table.

    Examples
    --------
    >>> table = Table({"model": ["ridge", "forest"], "score": [0.81234, None]})
    >>> table
    model   score
    ridge   0.812
    forest      -
    >>> table.n_rows, table.rows()[0]
    (2, {'model': 'ridge', 'score': 0.81234})
    """

    def __init__(self, columns: Any = (), title: str = "", notes: Iterable[str] = ()) -> None:
        super().__init__(columns)
        self.title, self.notes = title, tuple(notes)
        if len({len(column) for column in self.values()}) > 1:
            raise ValueError("The columns of a table must all have the same length.")

    @classmethod
    def from_rows(
        cls, rows: Iterable[Mapping[str, Any]], title: str = "", notes: Iterable[str] = ()
    ) -> "Table":
        """Build a table from one mapping per row. A cell that a row lacks is None."""
        rows = list(rows)
        names = dict.fromkeys(name for row in rows for name in row)
        return cls({name: [row.get(name) for row in rows] for name in names}, title, notes)

    @property
    def n_rows(self) -> int:
        """The number of rows; ``len`` counts the columns, as for any dict."""
        return len(next(iter(self.values()), ()))

    def rows(self) -> list[dict[str, Any]]:
        """Return one dict of plain values per row."""
        columns = (each.tolist() if isinstance(each, np.ndarray) else each for each in self.values())
        return [dict(zip(self, row, strict=True)) for row in zip(*columns, strict=True)]

    def to_text(self, max_rows: int | None = None) -> str:
        """Return the table as aligned text, with at most ``max_rows`` rows."""
        columns = []
        for cells, numeric in self._shown(max_rows):
            width = max(map(len, cells))
            columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
        blocks = (["  ".join(row).rstrip() for row in zip(*block, strict=True)] for block in _blocks(columns))
        lines = [line for block in blocks for line in ["", *block]][1:]
        above, below = [self.title] if self.title else [], self._notes(max_rows)
        return "\n".join([*map(printable, above), *lines, *map(printable, below)])

    def to_html(self, max_rows: int | None = None) -> str:
        """Return the table as an HTML fragment that carries its own style. All text is escaped."""
        columns = []
        for cells, numeric in self._shown(max_rows):
            style = _CELL + ("right;white-space:nowrap" if numeric else "left")
            tags = ["th", *["td"] * (len(cells) - 1)]
            columns.append(
                [f'<{t} style="{style}">{escape(c)}</{t}>' for t, c in zip(tags, cells, strict=True)]
            )
        head, *body = [f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True)] or [""]
        title = f"<p><strong>{escape(self.title)}</strong></p>" if self.title else ""
        notes = "".join(f'<p style="opacity:.75">{escape(note)}</p>' for note in self._notes(max_rows))
        return (
            f'<div>{title}<div style="overflow-x:auto">'
            '<table style="border-collapse:collapse;font-variant-numeric:tabular-nums">'
            f"<thead>{head}</thead><tbody>{''.join(body)}</tbody></table></div>{notes}</div>"
        )

    def _shown(self, max_rows: int | None) -> Iterator[tuple[list[str], bool]]:
        """Yield each column's heading and cells as text, and whether it holds numbers."""
        for name, column in self.items():
            values = column[:max_rows]
            numeric = all(value is None or isinstance(value, Real) for value in values)
            yield [printable(name), *map(format_value, values)], numeric

    def _notes(self, max_rows: int | None) -> Sequence[str]:
        hidden = 0 if max_rows is None else self.n_rows - max_rows
        return (f"... and {hidden:,} more rows", *self.notes) if hidden > 0 else self.notes

    def __repr__(self) -> str:
        return self.to_text(MAX_ROWS_SHOWN)

    def _repr_html_(self) -> str:
        return self.to_html(MAX_ROWS_SHOWN)


def html_page(title: str, fragment: str) -> str:
    """Return a whole page around a fragment of HTML. It loads nothing and runs nothing."""
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f"<title>{escape(title)}</title><style>:root{{color-scheme:light dark}}"
        "body{font:15px/1.5 system-ui,sans-serif;max-width:64em;margin:2em auto;padding:0 1em}"
        f"p{{overflow-wrap:anywhere}}</style></head><body><h1>{escape(title)}</h1>{fragment}</body></html>"
    )


def _blocks(columns: list[list[str]]) -> Iterator[list[list[str]]]:
    """Break a table that is too wide into blocks, each of which starts with the first column."""
    block = columns[:2]
    for column in columns[2:]:
        if sum(len(each[0]) + 2 for each in block) + len(column[0]) > MAX_WIDTH:
            yield block
            block = columns[:1]
        block.append(column)
    yield block


def format_value(value: Any) -> str:
    """Return a cell as people read it: three decimals where that suits, and a dash for nothing.

    Examples
    --------
    >>> [format_value(value) for value in (0.5, 12345.678, 0.000012, 7, float("nan"), True)]
    ['0.500', '12,346', '1.2e-05', '7', '-', 'True']
    """
    if not isinstance(value, Real) or isinstance(value, Integral):
        return "-" if value is None else printable(value)
    number = float(value)
    if isnan(number):
        return "-"
    if number and not 0.001 <= abs(number) < 1e12:
        return f"{number:.2g}"
    return f"{number + 0.0:,.{3 if abs(number) < 1000 else 0}f}"


def printable(text: object) -> str:
    """Return text on one line, with the characters that would steer a terminal spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
