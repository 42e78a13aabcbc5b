"""Read a file, or a sample of it, into a frame."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from separatix._extras import require
from separatix._messages import check_choice
from separatix._targets.reading import MODES
from separatix.data.files._database import Database, PandasColumn, PandasFrame, Source, database
from separatix.data.files._formats import open_source
from separatix.data.files._layout import Request
from separatix.data.files._names import distinct_names, find_column, position_name
from separatix.data.files._sampling import rows_query, sample_rows
from separatix.data.files._unpacking import unpacked
from separatix.data.files._values import TextColumns, narrow, plain_numbers, spells_a_number_twice

Name = str | int


@dataclass(frozen=True)
class FileTable:
    """What was read from a file.

    Attributes
    ----------
    frame : pandas.DataFrame
        The rows in file order, with the target, group and time columns and without the dropped
        ones or the weights.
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
    time : str or None
        The time column, as the frame names it.
    """

    frame: PandasFrame
    targets: tuple[str, ...]
    groups: str | None
    n_rows: int
    notes: tuple[str, ...]
    weights: np.ndarray | None
    sampled: bool
    time: str | None = None


@dataclass(frozen=True)
class _Roles:
    """The positions of the named columns, and of all columns to read."""

    targets: list[int]
    group: int | None
    weight: int | None
    time: int | None
    kept: list[int]


def read_table(
    path: str | os.PathLike,
    target: Name | Sequence[Name] = (),
    *,
    groups: Name | None = None,
    weights: Name | None = None,
    time: Name | None = None,
    drop: Name | Sequence[Name] = (),
    header: bool | None = None,
    target_mode: str = "auto",
    max_rows: int | None = None,
    keep_rare: bool = True,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> FileTable:
    """Read delimited text, JSON, Parquet, a workbook, ARFF or Stata, plain or compressed.

    Parameters
    ----------
    path : str or path
        One local file or pipe, or the string "-" for standard input. It is never taken as a
        pattern or a URL.
    target, groups, weights, time, drop : str, or for ``target`` and ``drop`` a list of str
        Column names. Letter case, spaces and underscores need not match.
    header : bool, optional
        False if the file has no header: columns then go by position, from 1. True if its header
        is a row of numbers, which by default is refused.
    target_mode : {"auto", "classification", "regression"}
        Whether a rare word among the target's numbers is a class or a missing value, and whether
        1.1 and 1.10 are two labels or one number.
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

    Notes
    -----
    A format is known by its first bytes or its suffix.

    - Text has cells between commas, semicolons, tabs, bars or runs of spaces. The separator is the one beside
      the target's name, or else the one that gives most rows one width. ``"`` encloses a cell, but in a TSV
      whose lines all have as many tabs, a stray one is part of its cell. Short rows are filled with missing
      cells; between spaces, write NA in them. The encoding is detected from the first 4 MB, and a code page
      is a guess that ``notes`` names.
    - In JSON a record is a row, also in a list under one key; an object of columns works too. Nested fields
      become columns such as "address.town", and a record's lists are left out.
    - Of a workbook, hidden sheets are passed over. Durations are seconds, and serial dates stay numbers.
    - ARFF may be dense or sparse, without relational attributes. Stata's value labels replace their codes.
    - A zip must hold one data file, beside any README or licence.
    - SPSS, SAS, libsvm, R data, Feather, SQLite and tar files are refused by name.

    Headers and cells:

    - Numbers are taken as names if they are rising years, count up from 0 or 1, or stand beside a word that
      heads numbers or is the target. Under a header that is one name short, as R writes it, the first column
      holds row names. Columns with no header are named "column 1" and so on.
    - Titles, a row of units, closing totals and remarks, blank rows, repeated headers and empty unnamed
      columns are left out.
    - NA, n/a, NULL, NaN, ?, #DIV/0! and the like are missing; None and - only among numbers or dates. NA
      stays among two-letter codes.
    - Numbers may have one unit throughout, as in "39.5 mm". Dates may read 31/01/2024, 1/31/24 2:30 PM,
      31.01.2024 or 31 Jan 2024; those with an offset are converted to UTC.
    - A feature of numbers or dates with repeated words or limits, such as "refused" or "<0.4", stays text for
      `TableEncoder` to read. Its numbers get a decimal point, and its dates the ISO form.
    - Labels are trimmed, and lose a final full stop that others lack. An occasional spelling in another case
      joins the commonest.
    - 1.1 and 1.10 are two groups, and two labels if both are common in a target of few numbers. In a
      feature they are one number.
    - In a numeric target, ``***`` and the like are missing, and so are a few words among many numbers.

    A sample leaves out rows with no target, except as part of a group. In a target of up to about 1,000
    classes, each keeps about 200 rows or all that it has, within half of the sample. If fewer than 20 whole
    groups would fit, rows are sampled within them. A Parquet file that is read with groups, or is ordered by
    class, is sampled throughout, however long.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "a.csv").write_text("Size;Kind\\n1,5;Oak\\n2,5;ash\\n")
    ...     read_table(Path(folder, "a.csv"), "kind").frame["Size"].tolist()
    [1.5, 2.5]
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    if max_rows is not None and max_rows < 1:
        raise ValueError(f"The sample must have at least 1 row, not {max_rows}.")
    check_choice("target_mode", target_mode, MODES)
    request = Request(_as_names(target), header, encoding, sheet)
    with database(str(path)) as (db, folder):
        file = unpacked(None if path == "-" else Path(path), folder)
        source = open_source(db, file, folder, request)
        if not source.n_rows:
            raise ValueError(f"{file.name!r} has a header but no rows of data.")
        roles = _resolve(source, request, (groups, weights, time), _as_names(drop))
        sample = None
        if max_rows is not None and source.n_rows > max_rows:
            keep_rare = keep_rare and target_mode != "regression"
            sample = sample_rows(db, source, int(max_rows), roles.targets, roles.group, keep_rare)
        cells, plain = _fetch(db, source, roles, sample.positions if sample else None)
    sure_marks = {"."} if any(plain.values()) else set()
    text = TextColumns(source.separator, decimal, day_first, target_mode, sure_marks)
    names = distinct_names(source.names)
    frame = _typed(cells, source, roles, plain, text)
    row_weights = sample.weights if sample else None
    if roles.weight is not None:
        given = _as_weights(frame.pop(names[roles.weight]))
        row_weights = given * (1 if row_weights is None else row_weights)
    return FileTable(
        frame,
        targets=tuple(names[j] for j in roles.targets),
        groups=None if roles.group is None else names[roles.group],
        n_rows=source.n_rows,
        notes=(*source.notes, *(sample.notes if sample else ()), *text.notes),
        weights=row_weights,
        sampled=bool(sample),
        time=None if roles.time is None else names[roles.time],
    )


def _typed(
    cells: PandasFrame, source: Source, roles: _Roles, plain: dict[int, bool], text: TextColumns
) -> PandasFrame:
    """Return the columns under their names, with the text among them read as numbers, dates or labels."""
    names = distinct_names(source.names)
    columns = {
        names[j]: narrow(cells[f"c{j}"].to_numpy()) if j in plain else cells[f"c{j}"] for j in roles.kept
    }
    raw = {names[j]: cells[f"c{j}"] for j in roles.kept if source.is_text[j] and j not in plain}
    group = None if roles.group is None else names[roles.group]
    weight = None if roles.weight is None else names[roles.weight]
    columns |= text.read(raw, [names[j] for j in roles.targets], group, weight)
    return require("pandas", "cli").DataFrame(columns)


def _as_weights(column: PandasColumn) -> np.ndarray:
    if column.dtype.kind not in "biuf":
        raise ValueError(f"The weights in {column.name!r} are not numbers. Name a column of numbers.")
    return column.to_numpy(float, na_value=np.nan)


def _resolve(source: Source, request: Request, others: tuple[Name | None, ...], drop: list[str]) -> _Roles:
    shown = distinct_names(source.names)

    def find(name: str) -> int:
        if request.header is False:
            return _by_position(name, source)
        return shown.index(name) if name in shown else find_column(name, source.names)

    targets = list(dict.fromkeys(map(find, request.targets)))
    group, weight, time = (None if name is None else find(str(name)) for name in others)
    dropped = set(map(find, drop))
    if clash := [j for j in targets if j in dropped or j == group]:
        raise ValueError(f"{shown[clash[0]]!r} is the target, so it cannot also be dropped or be the groups.")
    if weight is not None and weight in (*targets, group):
        raise ValueError(f"{shown[weight]!r} is the target or the groups, so it cannot also be the weights.")
    if time is not None and time in (*targets, weight):
        raise ValueError(f"{shown[time]!r} is the target or the weights, so it cannot also be the time.")
    kept = [j for j in source.used if j in (group, weight, time) or j not in dropped]
    return _Roles(targets, group, weight, time, kept)


def _by_position(name: str, source: Source) -> int:
    column = position_name(name) if name.isdecimal() else name
    if column not in filter(None, source.names):
        raise ValueError(f"With no header, columns go by position, 1 to {len(source.used)}; got {name!r}.")
    return source.names.index(column)


def _fetch(
    db: Database, source: Source, roles: _Roles, positions: np.ndarray | None
) -> tuple[PandasFrame, dict[int, bool]]:
    """Return the rows in file order, and the text columns that were cast to numbers on the way."""
    kept = roles.kept
    columns = ", ".join(["pos", *(f"c{j}" for j in kept)])
    if positions is None:
        db.execute(f"CREATE VIEW picked AS SELECT {columns} FROM source")
    else:
        db.execute(f"CREATE TABLE picked AS {rows_query(db, positions, columns, source.n_rows)}")
    plain = plain_numbers(db, [j for j in kept if source.is_text[j]])
    for j in list(plain):
        if j in (*roles.targets, roles.group) and spells_a_number_twice(db, j):
            del plain[j]
    typed = ", ".join(
        ["pos", *(f"TRY_CAST(c{j} AS DOUBLE) AS c{j}" if j in plain else f"c{j}" for j in kept)]
    )
    cells = db.execute(f"SELECT {typed} FROM picked").df()
    return cells.sort_values("pos", ignore_index=True), plain


def _as_names(names: Name | Sequence[Name]) -> list[str]:
    return [str(names)] if isinstance(names, Name | np.integer) else list(map(str, names))
