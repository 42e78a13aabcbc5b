"""The private DuckDB connection in which a file is the view ``source``: ``pos``, then ``c0``, ``c1``, ...

The file's own column names never enter a query as names.
"""

import errno
import glob
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from separatix._extras import require

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Database
    from pandas import DataFrame as PandasFrame
    from pandas import Series as PandasColumn
else:  # so that signatures can name them without loading the extra
    Database = PandasFrame = PandasColumn = Any

EMPTY_FILE = "The file is empty."
QUOTE_REMEDY = 'Remove the stray quote, or quote its cell and double it, as in "5"" disk".'

_MEMORY_MB = 600
_MAX_THREADS = _MEMORY_MB // 125  # DuckDB asks for 125 MB a thread
_NO_ROOM = (
    *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)),
    "not enough space",  # DuckDB on Windows
    "max_temp_directory_size",
    "No usable temporary directory",
)


@dataclass(frozen=True)
class Source:
    """What is known of the view. ``names`` is aligned with its columns, of which ``used`` hold data."""

    names: list[str]
    used: list[int]
    is_text: list[bool]
    n_rows: int
    separator: str | None = None  # None for Parquet, and a comma for the other formats that have none
    notes: tuple[str, ...] = ()

    def after(self, notes: list[str]) -> Self:
        """Return the source with these notes, of an earlier step, before its own."""
        return replace(self, notes=(*notes, *self.notes))


@contextmanager
def database(name: str) -> Iterator[tuple[Database, Path]]:
    """Give a connection and a scratch folder, and turn failures to read ``name`` into one-line errors."""
    duckdb = require("duckdb", "cli")
    require("pandas", "cli")
    config = {"autoinstall_known_extensions": False}
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            duckdb.connect(config=config | {"temp_directory": folder}) as db,
        ):
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            threads = single(db, "SELECT current_setting('threads')")
            db.execute(f"SET threads = {min(threads, _MAX_THREADS)}")
            limit_memory(db, 0)
            yield db, Path(folder)
    except (OSError, duckdb.Error, RuntimeError) as error:
        if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
            raise KeyboardInterrupt from None  # DuckDB turns Ctrl-C into an error of its own
        raise ValueError(_explain(error, name)) from None


def _explain(error: Exception, name: str) -> str:
    message = str(error)
    if any(sign in message for sign in _NO_ROOM):
        where = f" {tempfile.tempdir!r}" if tempfile.tempdir else ""
        return f"The temporary folder{where} is full. Free some space, or set TMPDIR to a larger folder."
    if isinstance(error, OSError):
        return f"Cannot read {name!r}: {error.strerror or error}."
    return f"Cannot read {Path(name).name!r}: {_cause(message)}"


def _cause(message: str) -> str:
    line = message.partition("on Line: ")[2].partition("\n")[0]
    if "unterminated quote" in message:
        return f"the quotes in row {line} do not pair. {QUOTE_REMEDY}"
    if "Expected Number of Columns" in message:
        return f"row {line} has more cells than the table has columns. Quote cells that hold the separator."
    if "Maximum line size" in message:
        return f"row {line} is over 2 MB, the limit. Look for a stray quote, or save the file as Parquet."
    if "maximum_object_size" in message:
        return (
            "one JSON object in it is over 16 MB, the limit. Save it as a list of records, or as JSON Lines."
        )
    if "Malformed JSON in file" in message:  # DuckDB names the scratch copy
        after_name = message.partition('",')[2]
        fault = after_name.partition("\n")[0].partition(" Try ")[0]
        return f"it is not valid JSON,{fault.rstrip()}"
    lines = message.partition("Possible ")[0].splitlines()
    telling = [line for line in lines[:3] if line and not line.startswith(("Original Line", "LINE"))]
    return " ".join(telling)[:300]


def limit_memory(db: Database, width: int) -> None:
    """Make DuckDB spill to the scratch folder. It reserves blocks for each column, however short."""
    db.execute(f"SET memory_limit = '{_MEMORY_MB + width // 2}MB'")


def literal(text: object) -> str:
    """Return an SQL string literal."""
    return "'" + str(text).replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """Return a path absolute and escaped, so that DuckDB sees neither a URL nor a pattern."""
    return literal(glob.escape(str(path.resolve())))


def aliases(width: int) -> str:
    """Return the view's columns, as a list in SQL."""
    return ", ".join(f"c{j}" for j in range(width))


def single(db: Database, query: str) -> Any:
    """Return a query's one value."""
    return db.execute(query).fetchall()[0][0]


def count_rows(db: Database, relation: str) -> int:
    return single(db, f"SELECT count(*) FROM {relation}")
