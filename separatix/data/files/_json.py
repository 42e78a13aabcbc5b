"""JSON and JSON Lines: a record is a row, and a nested field is a column such as ``address.town``."""

import json
from collections.abc import Iterator
from typing import Any

from separatix._display.text import listed
from separatix._extras import require
from separatix.data.files._database import (
    Database,
    Source,
    count_rows,
    file_literal,
    limit_memory,
    literal,
    single,
)
from separatix.data.files._typed import open_frame
from separatix.data.files._unpacking import MB, LocalFile
from separatix.data.tables._cells import spell

MAX_OBJECT, MAX_FIELDS = 30 * MB, 5_000


def open_json(db: Database, file: LocalFile) -> Source:
    db.execute(
        f"CREATE TABLE records AS FROM read_json_objects({file_literal(file.path)}, format='auto', "
        f"maximum_object_size={MAX_OBJECT}, hive_partitioning=false)"
    )
    if single(db, "SELECT bool_and(starts_with(json, '{')) FROM records") is not True:
        raise _not_a_table(file)
    if count_rows(db, "records") == 1:
        return _open_document(db, file)
    return _open_records(db, file, [])


def _open_document(db: Database, file: LocalFile) -> Source:
    """Read a lone object, which either wraps the records or maps each name to a column."""
    document = json.loads(single(db, "SELECT json(json) FROM records"))
    tables = [key for key, value in document.items() if _holds_records(value)]
    if len(tables) == 1:
        db.execute(
            "CREATE OR REPLACE TABLE records AS "
            f"SELECT unnest(json_extract(json, {_pointer(tables)})::JSON[]) AS json FROM records"
        )
        return _open_records(db, file, [f"Read the records under {tables[0]!r}."])
    shapes = {
        (type(value), len(value)) if isinstance(value, list | dict) else None for value in document.values()
    }
    if tables or len(shapes) != 1 or None in shapes:
        raise _not_a_table(file)
    return open_frame(db, require("pandas", "cli").DataFrame(document))


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _not_a_table(file: LocalFile) -> ValueError:
    return ValueError(
        f"{file.name!r} is JSON, but not one table. Save a list of objects, or one object a line, "
        'as to_json(orient="records") does in pandas.'
    )


def _open_records(db: Database, file: LocalFile, notes: list[str]) -> Source:
    structure = json.loads(single(db, "SELECT json_group_structure(json) FROM records"))
    leaves = dict(_leaves(structure, ()))
    fields = {path: kind for path, kind in leaves.items() if path and not isinstance(kind, list)}
    if not fields:
        raise _not_a_table(file)
    if len(fields) > MAX_FIELDS:
        raise ValueError(
            f"{file.name!r} has {len(fields):,} fields, and the limit for JSON is {MAX_FIELDS:,}. "
            "Save the columns that you need as CSV or Parquet."
        )
    if lists := [".".join(path) for path in leaves if path not in fields]:
        notes.append(f"Left out fields that hold lists: {listed(lists)}.")
    is_text = [kind != "DOUBLE" for kind in fields.values()]  # as text, long whole numbers keep their digits
    columns = (f"cells[{j + 1}]::{'VARCHAR' if text else 'DOUBLE'} AS c{j}" for j, text in enumerate(is_text))
    limit_memory(db, len(fields))
    db.execute(
        f"CREATE VIEW source AS SELECT pos, {', '.join(columns)} FROM (SELECT rowid AS pos, "
        f"json_extract_string(json, [{', '.join(map(_pointer, fields))}]) AS cells FROM records)"
    )
    names = spell(map(".".join, fields))
    return Source(names, list(range(len(names))), is_text, count_rows(db, "records"), ",", tuple(notes))


def _leaves(structure: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not isinstance(structure, dict):
        yield path, structure
        return
    for key, inner in structure.items():
        yield from _leaves(inner, (*path, key))


def _pointer(path: list[str] | tuple[str, ...]) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))
