"""Text with a row on each line: load every cell as text, and find the table among them."""

import csv
from pathlib import Path

from separatix.data.files._database import (
    EMPTY_FILE,
    QUOTE_REMEDY,
    Database,
    Source,
    aliases,
    count_rows,
    file_literal,
    limit_memory,
    literal,
    single,
)
from separatix.data.files._dialect import SPACES, Dialect, dialect_of
from separatix.data.files._layout import (
    HEAD_ROWS,
    TAIL_ROWS,
    Request,
    count_footer,
    find_first_data,
    find_header,
    is_units_row,
)
from separatix.data.files._names import LETTER, position_name
from separatix.data.tables._cells import spell

_LAST_ROW = "<end of the file>"
_CELLS_COMPARED = 8  # to tell a row that repeats the header
_NEARLY_ALL_SEPARATORS = 0.8  # of those that a cell's lines would have if they were rows


def open_delimited(db: Database, path: Path, request: Request) -> Source:
    dialect = dialect_of(path, next(iter(request.names), ""))
    if dialect.separator == SPACES:
        path = _spaces_as_commas(path, request.header is not False)
    return load_table(db, path, dialect, request)


def _spaces_as_commas(path: Path, has_header: bool) -> Path:
    """Rewrite cells that runs of spaces and tabs set apart, which DuckDB cannot read."""
    copy = path.with_name("cells.csv")
    with open(path, encoding="utf-8") as text, open(copy, "w", encoding="utf-8", newline="") as cells:
        writer = csv.writer(cells, lineterminator="\n")
        for number, line in enumerate(text, 1):
            # NumPy writes a header as a comment.
            writer.writerow(_split_at_spaces(line.removeprefix("# ") if has_header else line, number))
    return copy


def _split_at_spaces(line: str, number: int) -> list[str]:
    if '"' not in line:
        return line.split()
    line = line.replace('\\"', '""').replace("\t", " ").strip()  # R puts a backslash before an inner quote
    try:
        cells = next(csv.reader([line], delimiter=" ", skipinitialspace=True, strict=True))
    except csv.Error:
        raise ValueError(f"The quotes in line {number} do not pair. {QUOTE_REMEDY}") from None
    return [cell or " " for cell in cells]  # so that an empty cell differs from an absent one


def load_table(db: Database, path: Path, dialect: Dialect, request: Request) -> Source:
    """Make ``source`` the rows between the header and any footer."""
    width = _load_cells(db, path, dialect)
    head = _rows(db, f"ORDER BY rowid LIMIT {HEAD_ROWS}")
    if not head:
        raise ValueError(EMPTY_FILE)
    if request.header is False:
        names = [position_name(j + 1) if j < dialect.width else "" for j in range(width)]
        notes = _view_without_header(db, head)
    else:
        top = find_header(head, request, dialect.width if dialect.separator == SPACES else None)
        names = head[top]
        notes = _view_under_header(db, head, top)
        if dialect.short_header and not top and _has_row_names(db, dialect.width - 1):
            names = ["", *names[:-1]]
            notes.append("Took column 1 for row names: the header has a name for all cells but one.")
    used = _used_columns(db, names)
    if dialect.separator == SPACES and used:
        _refuse_short_rows(db, used[-1])
    return Source(names, used, [True] * width, count_rows(db, "source"), dialect.separator, tuple(notes))


def _view_without_header(db: Database, head: list[list[str]]) -> list[str]:
    top = find_first_data(head)
    return _left_out("rows above the table", top) + _view_down_to_footer(db, "cells", head, top)


def _view_under_header(db: Database, head: list[list[str]], top: int) -> list[str]:
    units = is_units_row(head[top + 1 :])
    notes = _left_out("rows above the header", top) + _left_out("rows of units", units)
    rows = "cells" if _could_be_data(head[top]) else _unlike_row(top, len(head[top]))
    return notes + _view_down_to_footer(db, rows, head, top + 1 + units)


def _view_down_to_footer(db: Database, rows: str, head: list[list[str]], start: int) -> list[str]:
    footer = count_footer(_rows(db, f"ORDER BY rowid DESC LIMIT {TAIL_ROWS}"), head[start:])
    db.execute(
        f"CREATE VIEW source AS SELECT rowid AS pos, * FROM {rows} "
        f"WHERE rowid >= {start} AND rowid < {count_rows(db, 'cells') - footer}"
    )
    return _left_out("total or footer rows", footer)


def _left_out(what: str, count: int) -> list[str]:
    return [f"Left out {what}: {count:d}."] if count else []


def _could_be_data(names: list[str]) -> bool:
    """Tell whether a header is a few numbers, such as 0,1,2,3, which a row may equal by chance."""
    return not any(map(LETTER.search, names)) and sum(map(bool, names)) < _CELLS_COMPARED


def _unlike_row(header: int, width: int) -> str:
    """Return the rows that do not repeat the header, as SQL."""
    same = " AND ".join(f"h.c{j} IS NOT DISTINCT FROM cells.c{j}" for j in range(min(width, _CELLS_COMPARED)))
    return f"cells ANTI JOIN (FROM cells WHERE rowid = {header}) h ON {same}"


def _load_cells(db: Database, path: Path, dialect: Dialect) -> int:
    """Fill ``cells`` with the rows that are not all blanks, dashes or separators, and return its width."""
    with open(path, "a", encoding="utf-8", newline="") as text:
        text.write(f"\n{_LAST_ROW}\n")  # DuckDB drops, without a word, all that follows a quote left open
    separator = "," if dialect.separator == SPACES else dialect.separator
    quote = "" if dialect.one_row_a_line else '"'
    width = dialect.widest + 1  # a spare column shows the rows that are too long
    limit_memory(db, width)
    types = ", ".join(f"c{j}: 'VARCHAR'" for j in range(width))
    cells = aliases(width) if quote else ", ".join(map(_unquoted, range(width)))
    scan = (
        f"SELECT {cells} "
        f"FROM read_csv({file_literal(path)}, auto_detect=false, header=false, columns={{{types}}}, "
        f"delim={literal(separator)}, quote='{quote}', escape='{quote}', null_padding=true, parallel=false, "
        "hive_partitioning=false)"
    )
    db.execute(
        f"CREATE TABLE cells AS FROM ({scan}) WHERE regexp_matches(concat({aliases(width)}), '[^-,;\\s]')"
    )
    n_rows = count_rows(db, "cells")
    if not single(db, f"DELETE FROM cells WHERE rowid = {n_rows - 1} AND c0 = '{_LAST_ROW}'"):
        raise ValueError(f"{_row(n_rows)} opens a quote that is never closed. {QUOTE_REMEDY}")
    if quote and dialect.width > 1 and not dialect.from_sheet:
        _refuse_swallowed_rows(db, separator, dialect.width)
    return width


def _unquoted(j: int) -> str:
    is_quoted = f"""starts_with(c{j}, '"') AND regexp_full_match(c{j}, '"([^"]|""|\\\\")*"')"""
    return f"""CASE WHEN {is_quoted} THEN nullif(replace(c{j}[2:-2], '""', '"'), '') ELSE c{j} END AS c{j}"""


def _refuse_swallowed_rows(db: Database, separator: str, width: int) -> None:
    """Two stray quotes make one cell of the rows between them. Unlike prose, it has a row's separators."""
    is_spaced = single(db, "SELECT avg(starts_with(c1, ' ')::INT) > 0.5 FROM (FROM cells LIMIT 100)")
    text = "text" if is_spaced else f"replace(text, {literal(separator + ' ')}, '')"
    marks = f"(len(string_split({text}, {literal(separator)})) - 1)"
    expected = f"(len(regexp_split_to_array(text, '\\n+')) - 1) * {width - 1}"
    first, share = db.execute(
        "SELECT min(rowid) FILTER (swallows), avg(swallows::INT) FROM ("
        f"SELECT rowid, {marks} >= {_NEARLY_ALL_SEPARATORS} * {expected} AS swallows "
        f"FROM (SELECT rowid, concat({aliases(width)}) AS text FROM cells) WHERE contains(text, chr(10)))"
    ).fetchall()[0]
    if share and share >= 0.5:
        raise ValueError(
            f"{_row(first)} opens a quote that takes in the rows below it. {QUOTE_REMEDY} "
            "If they are one cell, save the file as Parquet."
        )


def _has_row_names(db: Database, last: int) -> bool:
    """Tell whether the last column has values, and the first could name the rows."""
    return single(
        db,
        f"SELECT count(c{last}) > 0 AND count(DISTINCT c0) = count(*) "
        "AND count(*) FILTER (TRY_CAST(c0 AS DOUBLE) % 1 <> 0) < count(*) / 2 FROM source",
    )


def _used_columns(db: Database, names: list[str]) -> list[int]:
    """Leave out columns with neither name nor values, and refuse values beyond the header's end."""
    first = {
        j: single(db, f"SELECT min(pos) FROM source WHERE trim(c{j}) <> ''")
        for j, name in enumerate(names)
        if not name
    }
    used = [j for j in range(len(names)) if first.get(j, 0) is not None]
    if used and not names[used[-1]]:
        raise ValueError(
            f"{_row(first[used[-1]])} has more cells than the table has columns. "
            "Name every column, and put quotes around cells that contain the separator."
        )
    return used


def _refuse_short_rows(db: Database, last: int) -> None:
    short = single(db, f"SELECT min(pos) FROM source WHERE c{last} IS NULL")
    if short is not None:
        raise ValueError(
            f"{_row(short)} has too few cells, and spaces do not show which is missing. "
            "Write NA in empty cells and quote those with spaces, or save the file as CSV."
        )


def _row(position: int) -> str:
    return f"Row {position + 1} (not counting blank rows)"


def _rows(db: Database, clause: str) -> list[list[str]]:
    return [spell(row) for row in db.execute(f"FROM cells {clause}").fetchall()]
