"""Spreadsheets. One sheet is written out as text, and then read like any other."""

import datetime as dt
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from separatix._display.text import listed
from separatix._extras import require
from separatix._messages import setting
from separatix.data.files._database import Database, PandasColumn, PandasFrame, Source
from separatix.data.files._delimited import load_table
from separatix.data.files._dialect import Dialect
from separatix.data.files._layout import HEAD_ROWS, Request, names_all
from separatix.data.files._unpacking import MB, LocalFile

MAX_WORKBOOK = 500 * MB
_DAY_ZERO = dt.datetime(1899, 12, 31)


def open_workbook(db: Database, file: LocalFile, scratch: Path, request: Request) -> Source:
    file.limit_size(MAX_WORKBOOK, "a workbook")
    try:
        cells, notes = _read_sheet(file.path, request)
    except require("python_calamine", "cli").CalamineError as error:
        raise ValueError(f"{file.name!r} is not a readable workbook: {error}.") from None
    cells.apply(_durations_as_seconds).to_csv(scratch, header=False, index=False, lineterminator="\n")
    dialect = Dialect(",", width=cells.shape[1], widest=cells.shape[1], from_sheet=True)
    return load_table(db, scratch, dialect, request).after(notes)


def _read_sheet(path: Path, request: Request) -> tuple[PandasFrame, list[str]]:
    pandas = require("pandas", "cli")
    shown = require("python_calamine", "cli").SheetVisibleEnum.Visible
    with pandas.ExcelFile(path, engine="calamine") as book:
        sheets = book.sheet_names
        hidden = {sheet.name for sheet in book.book.sheets_metadata if sheet.visible != shown}
        visible = [sheet for sheet in sheets if sheet not in hidden]
        read = partial(pandas.read_excel, book, header=None, dtype=object, na_filter=False)
        chosen = request.sheet or _sheet_naming(request.names, visible or sheets, read)
        if chosen not in sheets:
            names = listed(sheets, at_most=len(sheets))
            raise ValueError(f"No sheet is named {chosen!r}. The workbook has: {names}.")
        note = f"Read the sheet {chosen!r}, one of {len(sheets)}. Choose another with {setting('sheet')}."
        return read(chosen), [note] if len(sheets) > 1 and not request.sheet else []


def _sheet_naming(targets: list[str], sheets: list[str], read: Callable[..., PandasFrame]) -> str:
    for sheet in sheets if len(sheets) > 1 else []:
        if names_all(read(sheet, nrows=HEAD_ROWS).to_numpy().ravel().tolist(), targets):
            return sheet
    return sheets[0]


def _durations_as_seconds(column: PandasColumn) -> PandasColumn:
    """Under a clock's format, a duration arrives as a time of day, or past 24 hours as a date in 1900."""
    types = set(map(type, column))
    has_duration = any(issubclass(kind, dt.timedelta) for kind in types)
    if not has_duration and not (dt.time in types and any(map(_is_overflow, column))):
        return column
    return column.map(_seconds)


def _is_overflow(cell: Any) -> bool:
    return isinstance(cell, dt.datetime) and cell.year == 1900


def _seconds(cell: Any) -> Any:
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(_DAY_ZERO, cell) - _DAY_ZERO
    elif _is_overflow(cell):
        cell = cell - _DAY_ZERO
    return cell.total_seconds() if isinstance(cell, dt.timedelta) else cell
