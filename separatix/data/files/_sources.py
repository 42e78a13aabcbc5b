"""Open a file as the DuckDB view ``source``: a position ``pos``, then columns ``c0``, ``c1``, ..."""

import glob
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from separatix._extras import require
from separatix._messages import setting
from separatix.data.files._layout import (
    HEAD_ROWS,
    TAIL_ROWS,
    count_footer,
    find_header,
    is_units_row,
    names_all,
    separator_beside,
)
from separatix.data.tables._cells import spell

# The file's own column names never enter a query.


if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Database
    from pandas import DataFrame as PandasFrame
    from pandas import Series as PandasColumn
else:  # so that signatures can name them without loading the extra
    Database = PandasFrame = PandasColumn = Any

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_ENCODING_BYTES = 4 << 20
_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp932",
    "cp949",
    "gb18030",
]


@dataclass(frozen=True)
class Source:
    """What is known of the view. ``names`` is aligned with its columns, of which ``used`` hold data."""

    names: list[str]
    used: list[int]
    is_text: list[bool]
    n_rows: int
    separator: str | None = None  # None for Parquet
    notes: tuple[str, ...] = ()


def literal(text: object) -> str:
    """Return an SQL string literal."""
    return "'" + str(text).replace("'", "''") + "'"


def _limit_memory(db: Database, width: int) -> None:
    """Make DuckDB spill to the scratch folder. It reserves blocks for each column, however short."""
    db.execute(f"SET memory_limit = '{600 + width // 2}MB'")


def open_parquet(db: Database, path: Path) -> Source:
    # Absolute and escaped, so that DuckDB sees neither a URL nor a pattern.
    scan = f"read_parquet({literal(glob.escape(str(path.resolve())))}, hive_partitioning=false"
    names, types, *_ = zip(*db.execute(f"DESCRIBE FROM {scan})").fetchall(), strict=True)
    _limit_memory(db, len(names))
    aliases = ", ".join(f"c{j}" for j in range(len(names)))
    db.execute(f"CREATE VIEW source AS FROM {scan}, file_row_number=true) AS file({aliases}, pos)")
    used = [j for j, name in enumerate(names) if not name.startswith("__index_level_")]
    return Source(spell(names), used, [kind == "VARCHAR" for kind in types], _count(db, "source"))


def open_workbook(db: Database, path: Path, scratch: Path, targets: list[str], sheet: str | None) -> Source:
    pandas = require("pandas", "cli")
    calamine = require("python_calamine", "cli")
    try:
        with pandas.ExcelFile(path, engine="calamine") as book:
            sheets = book.sheet_names
            read = partial(pandas.read_excel, book, header=None, dtype=object, na_filter=False)
            chosen = sheet or _sheet_naming(targets, sheets, read)
            if chosen not in sheets:
                raise ValueError(f"No sheet is named {chosen!r}. The workbook has: {str(sheets)[1:-1]}.")
            cells = read(chosen)
    except calamine.CalamineError as error:
        raise ValueError(f"{path.name!r} is not a readable workbook: {error}.") from None
    cells.to_csv(scratch, header=False, index=False, lineterminator="\n")
    notes = []
    if len(sheets) > 1 and not sheet:
        notes.append(
            f"Read the sheet {chosen!r}, one of {len(sheets)}. Choose another with {setting('sheet')}."
        )
    return _load_text(db, scratch, targets, notes, separator=",")


def _sheet_naming(targets: list[str], sheets: list[str], read: Callable[..., PandasFrame]) -> str:
    for sheet in sheets if len(sheets) > 1 else []:
        if names_all(read(sheet, nrows=HEAD_ROWS).to_numpy().ravel().tolist(), targets):
            return sheet
    return sheets[0]


def open_text(db: Database, path: Path, scratch: Path, targets: list[str], encoding: str | None) -> Source:
    is_given = bool(encoding)
    encoding = encoding or _encoding_of(path)
    try:  # the copy is UTF-8 with one kind of line end, which is what DuckDB reads
        with open(path, encoding=encoding) as text, open(scratch, "w", encoding="utf-8", newline="") as copy:
            shutil.copyfileobj(text, copy)
    except (UnicodeError, LookupError):
        raise ValueError(
            f"{path.name!r} is not {encoding} text. Save it as UTF-8, "
            f"or name its encoding with {setting('encoding')}."
        ) from None
    notes = []
    if not is_given and not encoding.lower().startswith("utf"):
        notes.append(
            f"Read the text as {encoding}. If names or labels look wrong, pass {setting('encoding')}."
        )
    with open(scratch, encoding="utf-8") as copy:
        separator = separator_beside(targets[0], list(islice(copy, HEAD_ROWS))) if targets else ""
    return _load_text(db, scratch, targets, notes, separator)


def _encoding_of(path: Path) -> str:
    with open(path, "rb") as file:
        head = file.read(_ENCODING_BYTES)
    guess = require("chardet", "cli").detect(head, max_bytes=_ENCODING_BYTES, include_encodings=_ENCODINGS)
    if guess["encoding"] is None:
        raise ValueError(f"{path.name!r} is not CSV, TSV, Parquet or xlsx. Save it as one of these.")
    return guess["encoding"].replace("ascii", "utf-8")  # only the file's start was seen


def _load_text(db: Database, path: Path, targets: list[str], notes: list[str], separator: str) -> Source:
    """Load every cell as text, and make ``source`` the rows between the header and any footer."""
    separator, width = _load_cells(db, path, separator)
    head = _rows(db, f"ORDER BY rowid LIMIT {HEAD_ROWS}")
    tail = _rows(db, f"ORDER BY rowid DESC LIMIT {TAIL_ROWS}")
    if not head:
        raise ValueError("The file is empty.")
    top = find_header(head, targets)
    names = head[top]
    units = is_units_row(head[top + 1 :])
    footer = count_footer(tail, head[top + 1 :])
    repeats_header = " AND ".join(f"h.c{j} IS NOT DISTINCT FROM cells.c{j}" for j in range(min(width, 8)))
    db.execute(
        "CREATE VIEW source AS SELECT rowid AS pos, * FROM cells "
        f"ANTI JOIN (FROM cells WHERE rowid = {top}) h ON {repeats_header} "
        f"WHERE rowid > {top + units} AND rowid < {_count(db, 'cells') - footer}"
    )
    skipped = {"rows above the header": top, "rows of units": units, "total or footer rows": footer}
    notes += [f"Left out {what}: {count:d}." for what, count in skipped.items() if count]
    return Source(
        names, _used_columns(db, names), [True] * width, _count(db, "source"), separator, tuple(notes)
    )


def _load_cells(db: Database, path: Path, separator: str) -> tuple[str, int]:
    """Fill ``cells`` with the rows that are not all blanks or dashes; return the separator and width."""
    if not path.stat().st_size:
        raise ValueError("The file is empty.")
    options = (
        f"{literal(glob.escape(str(path)))}, header=false, all_varchar=true, null_padding=true, "
        "parallel=false, quote='\"', escape='\"', comment=''"
    )
    if separator:
        options += f", delim={literal(separator)}"
    separator, width = db.execute(f"SELECT Delimiter, len(Columns) FROM sniff_csv({options})").fetchall()[0]
    _limit_memory(db, width)
    aliases = ", ".join(f"c{j}" for j in range(width))
    scan = f"read_csv({options}, hive_partitioning=false) AS file({aliases})"
    db.execute(f"CREATE TABLE cells AS FROM {scan} WHERE regexp_matches(concat({aliases}), '[^-\\s]')")
    return separator, width


def _used_columns(db: Database, names: list[str]) -> list[int]:
    """Leave out columns with neither name nor values, and refuse values beyond the header's end."""
    first = {
        j: db.execute(f"SELECT min(pos) FROM source WHERE trim(c{j}) <> ''").fetchall()[0][0]
        for j, name in enumerate(names)
        if not name
    }
    used = [j for j in range(len(names)) if first.get(j, 0) is not None]
    if not names[used[-1]]:
        raise ValueError(
            f"Row {first[used[-1]] + 1} (not counting blank rows) has more cells than the header has names. "
            "Name every column, and put quotes around cells that contain the separator."
        )
    return used


def _rows(db: Database, clause: str) -> list[list[str]]:
    return [spell(row) for row in db.execute(f"FROM cells {clause}").fetchall()]


def _count(db: Database, relation: str) -> int:
    return db.execute(f"SELECT count(*) FROM {relation}").fetchall()[0][0]
