"""Tables of plain values that print well, show in a notebook and need no frame library."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from separatix._display.markup import Markup, folded, fragment, markup, notes, tag
from separatix._display.text import aligned, counted, format_value, printable

MAX_ROWS_SHOWN = 60
MAX_WIDTH = 120


class _ShownColumn(NamedTuple):
    """A column as text, with its heading first."""

    cells: list[str]
    is_numeric: bool

    @property
    def width(self) -> int:
        return max(map(len, self.cells))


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

    def __init__(
        self,
        columns: Mapping[str, Any] | Iterable[tuple[str, Any]] = (),
        title: str = "",
        notes: Iterable[str] = (),
    ) -> None:
        super().__init__(columns)
        self.title = title
        self.notes = tuple(notes)
        if len({len(column) for column in self.values()}) > 1:
            raise ValueError("The columns of a table must all have the same length.")

    @classmethod
    def from_rows(
        cls, rows: Iterable[Mapping[str, Any]], title: str = "", notes: Iterable[str] = ()
    ) -> Table:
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
        lines = [printable(self.title)] if self.title else []
        for index, block in enumerate(_blocks(list(self._shown(max_rows)))):
            if index:
                lines.append("")
            rows = list(zip(*(column.cells for column in block), strict=True))
            lines += aligned(rows, [">" if column.is_numeric else "<" for column in block])
        lines += map(printable, self._notes(max_rows))
        return "\n".join(lines)

    def to_html(self, max_rows: int | None = None) -> str:
        """Return the table as an HTML fragment that carries its own style. All text is escaped."""
        return fragment(self.markup(max_rows))

    def markup(self, max_rows: int | None = None, wrap: bool = False) -> Markup:
        """Return the table as a part of a larger page. ``wrap`` breaks long words to fit, as names need."""
        columns = []
        for (heading, *cells), numeric in self._shown(max_rows):
            look = "sx-number" if numeric else None
            body = [tag("td", cell, class_=look) for cell in cells]
            columns.append([tag("th", heading, class_=look), *body])
        rows = [tag("tr", row) for row in zip(*columns, strict=True)]
        look = "sx-words" if wrap else None
        table = tag("table", tag("thead", rows[:1]), tag("tbody", rows[1:]), class_=look)
        title = tag("p", tag("strong", self.title)) if self.title else None
        return markup(title, tag("div", table, class_="sx-scroll"), notes(self._notes(max_rows)))

    def _shown(self, max_rows: int | None) -> Iterator[_ShownColumn]:
        for name, column in self.items():
            values = column[:max_rows]
            numeric = all(value is None or isinstance(value, Real) for value in values)
            yield _ShownColumn([printable(name), *map(format_value, values)], numeric)

    def _notes(self, max_rows: int | None) -> Sequence[str]:
        hidden = 0 if max_rows is None else self.n_rows - max_rows
        return (f"... and {counted(hidden, 'more row')}", *self.notes) if hidden > 0 else self.notes

    def __repr__(self) -> str:
        return self.to_text(MAX_ROWS_SHOWN)

    def _repr_html_(self) -> str:
        return self.to_html(MAX_ROWS_SHOWN)


def _blocks(columns: list[_ShownColumn]) -> Iterator[list[_ShownColumn]]:
    """Break a table that is too wide into blocks, each of which starts with the first column."""
    block = columns[:2]
    for column in columns[2:]:
        taken = sum(each.width + 2 for each in block)
        if taken + column.width > MAX_WIDTH:
            yield block
            block = columns[:1]
        block.append(column)
    yield block


_COUNTS = {"true_positives": "TP", "false_positives": "FP", "false_negatives": "FN", "true_negatives": "TN"}
# Each measure's heading and format.
_MEASURES = {
    "ppcr": ("Predicted positive", ".1%"),
    "sensitivity": ("Sensitivity", ".3f"),
    "specificity": ("Specificity", ".3f"),
    "ppv": ("PPV", ".3f"),
    "npv": ("NPV", ".3f"),
    "lift": ("Lift", ".2f"),
    "net_benefit": ("Net benefit", ".3f"),
    "net_benefit_interventions_avoided": ("Avoided per 100", ".1f"),
}

NamedArrays = dict[str, np.ndarray]


def performance_html(sections: Sequence[tuple[str, str, NamedArrays]], cutoff: str) -> str:
    """Return an HTML fragment from each series' (name, description, columns). The first starts open."""
    return fragment(
        folded((tag("b", name), f": {about}"), _cutoff_table(columns, cutoff), is_open=not index)
        for index, (name, about, columns) in enumerate(sections)
    )


def _cutoff_table(columns: NamedArrays, cutoff: str) -> Markup:
    whole = all((columns[name] % 1 == 0).all() for name in _COUNTS)
    shown = {name: (heading, ",.0f" if whole else ",.1f") for name, heading in _COUNTS.items()}
    shown |= {name: look for name, look in _MEASURES.items() if not np.isnan(columns[name]).all()}
    headings = [cutoff, *(heading for heading, _ in shown.values())]
    head = tag("tr", (tag("th", heading, scope="col") for heading in headings))
    body = []
    for row, value in enumerate(columns["chosen_cutoff"]):
        cells = [_measure_cell(columns, name, row, spec) for name, (_, spec) in shown.items()]
        body.append(tag("tr", tag("th", f"{value:g}", scope="row"), cells))
    table = tag("table", tag("thead", head), tag("tbody", body))
    return tag("div", table, class_="sx-scroll sx-long")


def _measure_cell(columns: NamedArrays, name: str, row: int, spec: str) -> Markup:
    if np.isnan(columns[name][row]):
        return tag("td", "–")
    band = None
    if f"{name}_lower" in columns:
        lower = columns[f"{name}_lower"][row]
        upper = columns[f"{name}_upper"][row]
        # A band of no width means that one class is absent, not that the value is certain.
        if lower < upper:
            band = tag("small", f"{lower:z{spec}} to {upper:z{spec}}")
    return tag("td", f"{columns[name][row]:z{spec}}", band)
