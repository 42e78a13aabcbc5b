"""Read a file, or a sample of it, into a frame."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from separatix._extras import require
from separatix.data.files._layout import distinct_names, find_column
from separatix.data.files._sampling import rows_query, sample_rows
from separatix.data.files._sources import (
    WORKBOOKS,
    Database,
    PandasColumn,
    PandasFrame,
    Source,
    open_parquet,
    open_text,
    open_workbook,
)
from separatix.data.files._values import TextColumns, narrow, plain_numbers


@dataclass(frozen=True)
class FileTable:
    """What was read from a file.

    Attributes
    ----------
    frame : pandas.DataFrame
        The rows in file order, with the target and group columns and without the dropped ones
        or the weights.
    targets : tuple of str
        The target columns, as the frame names them.
    groups : str or None
        The group column, as the frame names it.
    n_rows : int
        The rows of data in the file: more than the frame has if it is a sample.
    notes : tuple of str
        What was left out or assumed, in sentences to show to the user.
    weights : ndarray or None
        The weights column, times the weights that give a sample the file's class frequencies.
    sampled : bool
        Whether the frame is a sample.
    """

    frame: PandasFrame
    targets: tuple[str, ...]
    groups: str | None
    n_rows: int
    notes: tuple[str, ...]
    weights: np.ndarray | None
    sampled: bool


def read_table(
    path: str | os.PathLike,
    target: str | Sequence[str] = (),
    *,
    groups: str | None = None,
    weights: str | None = None,
    drop: str | Sequence[str] = (),
    max_rows: int | None = None,
    keep_rare: bool = True,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> FileTable:
    """Read a CSV, TSV, Parquet or xlsx file.

    Parameters
    ----------
    path : str or path
        One local file. It is never taken as a pattern or a URL.
    target, groups, weights, drop : str, or for ``target`` and ``drop`` a list of str
        Column names. Letter case, spaces and underscores need not match.
    max_rows : int, optional
        Sample a longer file to at most this many rows, the same ones each time.
    keep_rare : bool
        Keep rare target classes in a sample, with ``weights`` to match.
        Turn it off for a whole-number target that is a quantity.
    decimal : {".", ","}, optional
        The decimal mark, for numbers such as 1.234 that can be read both ways.
    day_first : bool, optional
        The order in dates such as 01/02/2024.
    encoding, sheet : str, optional
        A text file's encoding (by default detected), or a workbook's sheet (by default the first
        that names the target).

    Raises
    ------
    ValueError
        With a one-line message, if the file is missing, unreadable or ambiguous, or lacks a column.

    Examples
    --------
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "a.csv").write_text("Size;Kind\\n1,5;Oak\\n2,5;ash\\n")
    ...     read_table(Path(folder, "a.csv"), "kind").frame["Size"].tolist()
    [1.5, 2.5]
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    if max_rows is not None and max_rows < 1:
        raise ValueError(f"The sample must have at least 1 row, not {max_rows}.")
    with _database(Path(path)) as (db, scratch):
        source = _open(db, Path(path), scratch, _listed(target), encoding, sheet)
        targets, group, weight, kept = _resolve(source, _listed(target), groups, weights, _listed(drop))
        sample = None
        if max_rows is not None and source.n_rows > max_rows:
            sample = sample_rows(db, source, int(max_rows), targets, group, keep_rare)
        frame, plain = _fetch(db, source, kept, sample.positions if sample else None)
    names = distinct_names(source.names)
    target_names = [names[j] for j in targets]
    group_name = None if group is None else names[group]
    text = TextColumns(source.separator, decimal, day_first, {"."} if any(plain.values()) else set())
    raw = {names[j]: frame[f"c{j}"] for j in kept if source.is_text[j] and j not in plain}
    columns = {names[j]: narrow(frame[f"c{j}"].to_numpy()) if j in plain else frame[f"c{j}"] for j in kept}
    frame = require("pandas", "cli").DataFrame(columns | text.read(raw, target_names, group_name))
    row_weights = sample.weights if sample else None
    if weight is not None:
        row_weights = _as_weights(frame.pop(names[weight])) * (1 if row_weights is None else row_weights)
    notes = (*source.notes, *(sample.notes if sample else ()), *text.notes)
    return FileTable(frame, tuple(target_names), group_name, source.n_rows, notes, row_weights, bool(sample))


def _as_weights(column: PandasColumn) -> np.ndarray:
    if column.dtype.kind not in "biuf":
        raise ValueError(f"The weights in {column.name!r} are not numbers. Name a column of numbers.")
    return column.to_numpy(float, na_value=np.nan)


@contextmanager
def _database(path: Path) -> Iterator[tuple[Database, Path]]:
    """Give a private connection and a scratch file, and turn failures to read into one-line errors."""
    duckdb = require("duckdb", "cli")
    require("pandas", "cli")
    config = {"autoinstall_known_extensions": False}
    try:
        with TemporaryDirectory() as folder, duckdb.connect(config=config | {"temp_directory": folder}) as db:
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            yield db, Path(folder, "cells.csv")
    except OSError as error:
        raise ValueError(f"Cannot read {str(path)!r}: {error.strerror or error}.") from None
    except (duckdb.Error, RuntimeError) as error:
        if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
            raise KeyboardInterrupt from None  # DuckDB turns Ctrl-C into an error of its own
        raise ValueError(f"Cannot read {path.name!r}: {_cause(str(error))}") from None


def _cause(message: str) -> str:
    if "sniffing" in message:
        return (
            "its rows do not form a table. Look for a quote that is not closed, or not doubled inside a cell."
        )
    lines = message.partition("Possible ")[0].splitlines()
    telling = [line for line in lines[:3] if line and not line.startswith(("Original Line", "LINE"))]
    return " ".join(telling)[:300]


def _open(
    db: Database, path: Path, scratch: Path, targets: list[str], encoding: str | None, sheet: str | None
) -> Source:
    with open(path, "rb") as file:
        magic = file.read(4)
    if magic == b"PAR1" or path.suffix.lower() == ".parquet":
        source = open_parquet(db, path)
    elif path.suffix.lower() in WORKBOOKS:
        source = open_workbook(db, path, scratch, targets, sheet)
    else:
        source = open_text(db, path, scratch, targets, encoding)
    if not source.n_rows:
        raise ValueError(f"{path.name!r} has a header but no rows of data.")
    return source


def _resolve(
    source: Source, targets: list[str], groups: str | None, weights: str | None, drop: list[str]
) -> tuple[list[int], int | None, int | None, list[int]]:
    """Return the positions of the targets, of the groups, of the weights, and of all columns to read."""
    shown = distinct_names(source.names)

    def find(name: str) -> int:
        return shown.index(name) if name in shown else find_column(name, source.names)

    found = list(dict.fromkeys(map(find, targets)))
    group, weight = (None if name is None else find(name) for name in (groups, weights))
    dropped = set(map(find, drop))
    if clash := [j for j in found if j in dropped or j == group]:
        raise ValueError(f"{shown[clash[0]]!r} is the target, so it cannot also be dropped or be the groups.")
    if weight is not None and weight in (*found, group):
        raise ValueError(f"{shown[weight]!r} is the target or the groups, so it cannot also be the weights.")
    return found, group, weight, [j for j in source.used if j in (group, weight) or j not in dropped]


def _fetch(
    db: Database, source: Source, kept: list[int], positions: np.ndarray | None
) -> tuple[PandasFrame, dict[int, bool]]:
    """Return the rows in file order, and the text columns that were cast to numbers on the way."""
    columns = ", ".join(["pos", *(f"c{j}" for j in kept)])
    if positions is None:
        db.execute(f"CREATE VIEW picked AS SELECT {columns} FROM source")
    else:
        db.execute(f"CREATE TABLE picked AS {rows_query(db, positions, columns, source.n_rows)}")
    plain = plain_numbers(db, [j for j in kept if source.is_text[j]])
    typed = ", ".join(
        ["pos", *(f"TRY_CAST(c{j} AS DOUBLE) AS c{j}" if j in plain else f"c{j}" for j in kept)]
    )
    return db.execute(f"SELECT {typed} FROM picked").df().sort_values("pos", ignore_index=True), plain


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
