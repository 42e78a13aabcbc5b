"""JSON and JSON Lines: a record is a row, and a nested field is a column such as ``address.town``."""

import json
from collections import defaultdict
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

MAX_OBJECT = 16 * MB  # DuckDB reserves many times this, and twice as much passes its memory cap
MAX_FIELDS = 5_000
_BATCH = 2 * MB
_LIST = "LIST"

Field = tuple[str, ...]  # the keys that lead to it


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
            f"SELECT unnest(json_extract(json, {_pointer(tuple(tables))})::JSON[]) AS json FROM records"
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
    kinds = _field_types(db, file)
    parents = {path[:depth] for path in kinds for depth in range(len(path))}
    lists = [path for path in kinds if _LIST in kinds[path]]
    fields = [path for path in kinds if path and path not in parents and _LIST not in kinds[path]]
    if not fields:
        raise _not_a_table(file)
    if lists:
        notes.append(f"Left out fields that hold lists: {listed(list(map('.'.join, lists)))}.")
    # As text, long whole numbers keep their digits.
    is_text = [kinds[path] - {"NULL", "BIGINT", "UBIGINT"} != {"DOUBLE"} for path in fields]
    columns = (f"cells[{j + 1}]::{'VARCHAR' if text else 'DOUBLE'} AS c{j}" for j, text in enumerate(is_text))
    limit_memory(db, len(fields))
    db.execute(
        f"CREATE VIEW source AS SELECT pos, {', '.join(columns)} FROM (SELECT rowid AS pos, "
        f"json_extract_string(json, [{', '.join(map(_pointer, fields))}]) AS cells FROM records)"
    )
    names = spell(map(".".join, fields))
    return Source(names, list(range(len(names))), is_text, count_rows(db, "records"), ",", tuple(notes))


def _field_types(db: Database, file: LocalFile) -> dict[Field, set[str]]:
    """Return the types that each field takes. DuckDB keeps all that it surveys in memory, hence batches."""
    n_rows, size = db.execute("SELECT count(*), sum(strlen(json)) FROM records").fetchall()[0]
    step = max(1, _BATCH * n_rows // size)
    kinds = defaultdict(set)
    for start in range(0, n_rows, step):
        batch = f"records WHERE rowid >= {start} AND rowid < {start + step}"
        structure = json.loads(single(db, f"SELECT json_group_structure(json) FROM {batch}"))
        for path, kind in _leaves(structure, ()):
            kinds[path].add(kind)
        if len(kinds) > MAX_FIELDS:
            raise ValueError(
                f"{file.name!r} has over {MAX_FIELDS:,} fields, the limit for JSON. "
                "Save the columns that you need as CSV or Parquet."
            )
    return kinds


def _leaves(structure: Any, path: Field) -> Iterator[tuple[Field, str]]:
    if not isinstance(structure, dict):
        yield path, _LIST if isinstance(structure, list) else structure
        return
    for key, inner in structure.items():
        yield from _leaves(inner, (*path, key))


def _pointer(path: Field) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))
