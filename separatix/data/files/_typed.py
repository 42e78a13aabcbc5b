"""Formats that name and type their own columns: Parquet, Stata and ARFF."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

# SciPy's reader refuses strings, sparse rows and labels that are not ASCII.
lazy from sklearn.externals import _arff

from separatix._extras import require
from separatix.data.files._database import (
    Database,
    PandasFrame,
    Source,
    aliases,
    count_rows,
    file_literal,
    limit_memory,
)
from separatix.data.files._unpacking import MB, LocalFile
from separatix.data.tables._cells import spell

# Their readers hold the whole file in memory.
MAX_STATA = 500 * MB
MAX_ARFF = 100 * MB
MAX_ARFF_CELLS = 20_000_000

_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+('.*?'|".*?"|\S+)\s*(.*)""", re.IGNORECASE | re.MULTILINE)


def open_parquet(db: Database, path: Path) -> Source:
    # Most writers leave NaN out of their statistics, which DuckDB would otherwise trust.
    scan = f"read_parquet({file_literal(path)}, hive_partitioning=false, can_have_nan=true)"
    types = [row[1] for row in db.execute(f"DESCRIBE FROM {scan}").fetchall()]
    limit_memory(db, len(types))
    db.execute(
        f"CREATE VIEW source AS SELECT file_row_number AS pos, * FROM {scan} file({aliases(len(types))})"
    )
    # The scan renames columns whose names differ only in case.
    schema = db.execute(f"SELECT name, num_children FROM parquet_schema({file_literal(path)})").fetchall()
    names = _children(iter(schema[1:]), len(types))
    used = [j for j, name in enumerate(names) if not name.startswith("__index_level_")]
    return Source(spell(names), used, [kind == "VARCHAR" for kind in types], count_rows(db, "source"))


def _children(nodes: Iterator[tuple[str, int | None]], count: int) -> list[str]:
    """Return the names on one level of a schema, which lists its tree depth first."""
    names = []
    for _ in range(count):
        name, n_children = next(nodes)
        names.append(name)
        _children(nodes, n_children or 0)
    return names


def open_stata(db: Database, file: LocalFile) -> Source:
    file.limit_size(MAX_STATA, "a Stata file")
    try:
        frame = require("pandas", "cli").read_stata(file.path)
    except (ValueError, struct.error, KeyError, IndexError, StopIteration) as error:
        raise _unreadable(file, "Stata", error) from None
    return open_frame(db, frame)


def open_arff(db: Database, file: LocalFile) -> Source:
    file.limit_size(MAX_ARFF, "ARFF")
    text, width = _ATTRIBUTE.subn(_declaration, file.path.read_text(encoding="utf-8"))
    if width * (text.count("\n") - width) > MAX_ARFF_CELLS:  # sparse rows are filled in
        raise ValueError(
            f"{file.name!r} has over {MAX_ARFF_CELLS:,} cells, the limit for ARFF. Save it as CSV."
        )
    try:
        content = _arff.loads(text)
    except (_arff.ArffException, ValueError) as error:
        raise _unreadable(file, "ARFF", error) from None
    names = [name for name, _ in content["attributes"]]
    return open_frame(db, require("pandas", "cli").DataFrame(content["data"], columns=names))


def _declaration(attribute: re.Match) -> str:
    """Restate an attribute for the reader, which knows no dates, and would cut an integer's fraction."""
    name, kind = attribute.groups()
    if kind.startswith("{"):
        return f"@attribute {name} {kind[: kind.rfind('}') + 1]}"
    is_number = kind.lower().startswith(("numeric", "real", "integer"))
    return f"@attribute {name} {'numeric' if is_number else re.sub('(?i)^date.*', 'string', kind)}"


def _unreadable(file: LocalFile, kind: str, error: Exception) -> ValueError:
    cause = " ".join(str(error).split()).partition(". ")[0].rstrip(".")[:200]
    return ValueError(f"Cannot read {file.name!r} as {kind}: {cause}. Correct it, or save it as CSV.")


def open_frame(db: Database, frame: PandasFrame) -> Source:
    """Make ``source`` of a frame that another library has read."""
    names = spell(frame.columns)
    is_text = [dtype.kind not in "biufM" for dtype in frame.dtypes]
    frame.columns = [f"c{j}" for j in range(len(names))]
    for name in frame.columns[is_text]:
        frame[name] = frame[name].astype(object).astype("string")
    limit_memory(db, len(names))
    db.register("frame", frame.assign(pos=range(len(frame))))
    db.execute("CREATE VIEW source AS FROM frame")
    return Source(names, list(range(len(names))), is_text, len(frame), ",")
