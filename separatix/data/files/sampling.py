"""Choose rows of the view ``source`` by reading only its target and group columns.

Each unit (a row, or a group) gets a hash, and the lowest hashes win: the same file gives the same rows.
"""

from typing import Any

import numpy as np

from separatix.data.files.sources import Source

MAX_CLASSES = 1_000
RARE_ROWS = 50  # a class keeps this many rows, or all that it has
MIN_GROUPS = 20  # with room for fewer, whole groups would say too little
MAX_SCANNED_CELLS = 100_000_000  # past this, only stretches of a Parquet file are decoded
STRETCHES = 20


def sample_rows(
    db: Any, source: Source, max_rows: int, targets: list[int], group: int | None, keep_rare: bool
) -> tuple[np.ndarray, list[str]]:
    """Return the sorted positions of at most ``max_rows`` rows, and notes on how they were drawn."""
    labelled = " AND ".join(f"c{j} IS NOT NULL" for j in targets) or "true"
    classes = [j for j in targets if keep_rare and _holds_classes(db, j)]
    notes = []
    if group is not None:
        positions = _whole_groups(db, _group_hash(source, group), max_rows, classes)
        if positions is not None:
            return positions, ["Sampled whole groups."]
        notes.append("The groups are too large to keep whole, so rows were sampled within them.")
    pool = _stretches(db, source, max_rows, labelled, classes) if group is None else None
    if pool:
        notes.append(f"Sampled from {STRETCHES} evenly spaced stretches of the file.")
    drawn = _column(
        db, f"SELECT pos FROM source WHERE {pool or labelled} ORDER BY hash(pos) LIMIT {max_rows}"
    )
    rare = _rare_units(db, "pos", classes, max_rows, max_rows / source.n_rows)
    if len(np.setdiff1d(rare, drawn)):
        notes.append("Rare classes have more than their share of the sample.")
    if unlabelled := _column(db, f"SELECT count(*) FROM source WHERE NOT ({labelled})")[0]:
        notes.append(f"Left out rows with no target before sampling: {unlabelled:,}.")
    return np.sort(_first_seen(rare, drawn)[:max_rows]), notes


def rows_query(db: Any, positions: np.ndarray, columns: str, n_rows: int) -> str:
    """Return a query for these rows. It names their ranges, so that a Parquet scan skips the rest."""
    db.register("chosen", {"pos": positions})
    runs = np.split(positions, np.flatnonzero(np.diff(positions) > max(n_rows // 100, 10_000)) + 1)
    scans = (f"SELECT {columns} FROM source WHERE pos BETWEEN {run[0]} AND {run[-1]}" for run in runs)
    return f"FROM ({' UNION ALL '.join(scans)}) SEMI JOIN chosen USING (pos)"


def _holds_classes(db: Any, target: int) -> bool:
    fractional = f"count(*) FILTER (TRY_CAST(c{target} AS DOUBLE) % 1 <> 0)"
    early = f"SELECT DISTINCT c{target} FROM (FROM source LIMIT 20000)"  # spares a measurement the full scan
    if _column(db, f"SELECT count(*) > {MAX_CLASSES} OR {fractional} > {RARE_ROWS} FROM ({early})")[0]:
        return False
    return _column(db, f"SELECT approx_count_distinct(c{target}) FROM source")[0] <= 1.5 * MAX_CLASSES


def _rare_units(db: Any, unit: str, classes: list[int], max_rows: int, fraction: float) -> np.ndarray:
    """Return units of the classes that a plain sample would leave short: each one's first, then second..."""
    lists: list[list[int]] = []
    for j in classes:
        lists += _fetch(
            db,
            f"SELECT min_by({unit}, hash(pos), {RARE_ROWS}) FROM source WHERE c{j} IS NOT NULL "
            f"GROUP BY c{j} HAVING count(*) * {fraction} < {2 * RARE_ROWS} ORDER BY min(pos)",
        )
    in_turn = [units[rank] for rank in range(RARE_ROWS) for units in lists if rank < len(units)]
    return _first_seen(np.array(in_turn, dtype=np.int64))[: max_rows // 2]


def _group_hash(source: Source, group: int) -> str:
    label = f"lower(trim(c{group}))" if source.is_text[group] else f"c{group}"
    return f"(CASE WHEN c{group} IS NULL THEN hash(pos, 1) ELSE hash({label}) END >> 1)::BIGINT"


def _whole_groups(db: Any, unit: str, max_rows: int, classes: list[int]) -> np.ndarray | None:
    """Return the rows of as many whole groups as fit, or None if too few do."""
    db.execute(f"CREATE TABLE units AS SELECT {unit} AS unit, count(*) AS size FROM source GROUP BY 1")
    n_rows = _column(db, "SELECT sum(size)::BIGINT FROM units")[0]
    rare = _rare_units(db, unit, classes, max_rows, max_rows / n_rows)
    db.register("rare", {"unit": rare, "turn": np.arange(len(rare))})
    ranked = db.execute(
        "SELECT unit, size, turn IS NOT NULL AS is_rare FROM units LEFT JOIN rare USING (unit) "
        f"ORDER BY turn NULLS LAST, unit LIMIT {max_rows}"
    ).fetchnumpy()
    sizes = ranked["size"]
    if sizes.max() > max_rows / 2:
        return None
    eligible = ~ranked["is_rare"] | (np.cumsum(sizes) <= max_rows / 2)
    kept = ranked["unit"][eligible][np.cumsum(sizes[eligible]) <= max_rows]
    if len(kept) < MIN_GROUPS:
        return None
    db.register("kept", {"unit": kept})
    return _column(db, f"SELECT pos FROM source WHERE {unit} IN (FROM kept) ORDER BY pos")


def _stretches(db: Any, source: Source, max_rows: int, labelled: str, classes: list[int]) -> str | None:
    """Return a condition for evenly spaced stretches of a huge Parquet file, if they can stand for it."""
    step, length = source.n_rows // STRETCHES, 5 * max_rows // STRETCHES + 1
    if source.separator or source.n_rows * len(source.used) <= MAX_SCANNED_CELLS or 4 * length > step:
        return None
    pool = f"(pos + {step // 2}) % {step} < {length} AND {labelled}"
    if _column(db, f"SELECT count(*) FROM source WHERE {pool}")[0] < max_rows:
        return None
    for j in classes:
        query = f"SELECT count(*) FILTER ({labelled}), count(*) FILTER ({pool}) FROM source GROUP BY c{j}"
        overall, pooled = np.array(db.execute(query).fetchall()).T
        if np.abs(overall / overall.sum() - pooled / pooled.sum()).sum() > 0.05:
            return None  # the file is ordered by class
    return pool


def _first_seen(*parts: np.ndarray) -> np.ndarray:
    values = np.concatenate(parts)
    return values[np.sort(np.unique(values, return_index=True)[1])]


def _fetch(db: Any, query: str) -> list:
    return [row[0] for row in db.execute(query).fetchall()]


def _column(db: Any, query: str) -> np.ndarray:
    return np.asarray(next(iter(db.execute(query).fetchnumpy().values())))
