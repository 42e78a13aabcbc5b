"""Choose rows of the view ``source`` by reading only its target and group columns.

Each unit (a row, or a group) gets a hash, and the lowest hashes win: the same file gives the same rows.
"""

from dataclasses import dataclass

import numpy as np

from separatix.data.files._database import Database, Source, count_rows, literal, single
from separatix.data.files._values import missing_spellings

MAX_CLASSES = 1_000
RARE_ROWS = 200  # a class keeps this many rows, or all that it has
MAX_FRACTIONS = 50  # a target with more distinct fractional values is a measurement
MIN_GROUPS = 20  # with room for fewer, whole groups would say too little
MAX_SCANNED_CELLS = 100_000_000  # past this, only stretches of a Parquet file are decoded
STRETCHES = 20
_POOL = 5  # the stretches together hold this many times the sample
_MOST_CLASS_SHIFT = 0.05  # between the classes' shares of the stretches and of the file, summed
_FIRST_ROWS = 20_000  # tried first, which spares a measurement the full scan
_COMMONEST_TEXTS = 200  # of a target: they show how it spells "missing"


@dataclass(frozen=True)
class FileSample:
    """Sorted row positions, their weights if the chances were unequal, and notes on the drawing."""

    positions: np.ndarray
    weights: np.ndarray | None
    notes: list[str]


@dataclass(frozen=True)
class _Rare:
    """The units drawn for their class. Each of ``columns`` has its rare classes in a table ``rare{j}``."""

    units: np.ndarray
    columns: list[int]


def sample_rows(
    db: Database, source: Source, max_rows: int, targets: list[int], group: int | None, keep_rare: bool
) -> FileSample:
    """Draw at most ``max_rows`` rows."""
    _blank_missing(db, source, targets)
    labelled = " AND ".join(f"c{j} IS NOT NULL" for j in targets) or "true"
    classes = [j for j in targets if keep_rare and _holds_classes(db, j)]
    notes = []
    if group is not None:
        unit = _group_hash(source, group)
        rare = _rare_units(db, unit, classes, max_rows, source.n_rows)
        if (positions := _whole_groups(db, unit, max_rows, rare.units)) is not None:
            return _weighted(db, positions, rare, unit, "true", ["Sampled whole groups."])
        notes.append("The groups are too large to keep whole, so rows were sampled within them.")
    pool = _stretches(db, source, max_rows, labelled, classes) if group is None else None
    if pool:
        notes.append(f"Sampled from {STRETCHES} evenly spaced stretches of the file.")
    drawn = _as_array(
        db, f"SELECT pos FROM source WHERE {pool or labelled} ORDER BY hash(pos) LIMIT {max_rows}"
    )
    if not len(drawn):
        raise ValueError("No row has a target.")
    if unlabelled := count_rows(db, f"source WHERE NOT ({labelled})"):
        notes.append(f"Left out rows with no target before sampling: {unlabelled:,}.")
    rare = _rare_units(db, "pos", classes, max_rows, source.n_rows - unlabelled)
    if np.isin(rare.units, drawn).all():
        return FileSample(np.sort(drawn), None, notes)
    rare_first = _first_seen(rare.units, drawn)[:max_rows]
    return _weighted(db, np.sort(rare_first), rare, "pos", labelled, notes)


def _blank_missing(db: Database, source: Source, targets: list[int]) -> None:
    """Make NULL of the targets that are missing in another way, such as NA or NaN."""
    if not targets:
        return
    columns = [f"CASE WHEN {_is_missing(db, source, j)} THEN NULL ELSE c{j} END AS c{j}" for j in targets]
    db.execute("ALTER VIEW source RENAME TO as_written")
    db.execute(f"CREATE VIEW source AS SELECT * REPLACE ({', '.join(columns)}) FROM as_written")


def _is_missing(db: Database, source: Source, j: int) -> str:
    if not source.is_text[j]:
        return f"isnan(TRY_CAST(c{j} AS DOUBLE))"
    commonest = (
        f"SELECT trim(c{j}) AS cell FROM source WHERE c{j} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1"
    )
    spellings = missing_spellings(_as_list(db, f"{commonest} LIMIT {_COMMONEST_TEXTS}"))
    return f"lower(trim(c{j})) IN ({', '.join(map(literal, spellings))})"


def _weighted(
    db: Database, positions: np.ndarray, rare: _Rare, unit: str, among: str, notes: list[str]
) -> FileSample:
    """Weight each row by the number of the file's rows that it stands for.

    Rows had equal chances if their rarest classes are of one size. The other rows of a group that was
    drawn for a rare class stand for themselves alone.
    """
    if not rare.columns:
        return FileSample(positions, None, notes)
    db.register("sampled", {"pos": positions})
    db.register("favoured", {"unit": rare.units})
    joins = " ".join(f"LEFT JOIN rare{j} ON c{j} = rare{j}.label" for j in rare.columns)
    sizes = ", ".join(f"rare{j}.size" for j in rare.columns)
    stratum = f"coalesce(least({sizes}), -({unit} IN (FROM favoured))::INT)"
    db.execute(
        f"CREATE VIEW strata AS SELECT pos, {stratum} AS stratum, {among} AS counts FROM source {joins}"
    )
    weights = _as_array(
        db,
        "SELECT total / count(*) OVER (PARTITION BY stratum) FROM strata SEMI JOIN sampled USING (pos) "
        "LEFT JOIN (SELECT stratum, greatest(1, count(*) FILTER (counts)) AS total FROM strata GROUP BY 1) "
        "USING (stratum) ORDER BY pos",
    )
    note = "Rare classes have more than their share of the sample, and are weighted down to match the file."
    return FileSample(positions, weights, [*notes, note])


def rows_query(db: Database, positions: np.ndarray, columns: str, n_rows: int) -> str:
    """Return a query for these rows. It names their ranges, so that a Parquet scan skips the rest."""
    db.register("chosen", {"pos": positions})
    worth_skipping = max(n_rows // 100, 10_000)  # so there are at most 100 scans
    runs = np.split(positions, np.flatnonzero(np.diff(positions) > worth_skipping) + 1)
    scans = (f"SELECT {columns} FROM source WHERE pos BETWEEN {run[0]} AND {run[-1]}" for run in runs)
    return f"FROM ({' UNION ALL '.join(scans)}) SEMI JOIN chosen USING (pos)"


def _holds_classes(db: Database, target: int) -> bool:
    fractional = f"count(*) FILTER (TRY_CAST(c{target} AS DOUBLE) % 1 <> 0)"
    early = f"SELECT DISTINCT c{target} FROM (FROM source LIMIT {_FIRST_ROWS})"
    if single(db, f"SELECT count(*) > {MAX_CLASSES} OR {fractional} > {MAX_FRACTIONS} FROM ({early})"):
        return False
    estimate = single(db, f"SELECT approx_count_distinct(c{target}) FROM source")
    return estimate <= 1.5 * MAX_CLASSES  # the estimate may run high


def _rare_units(db: Database, unit: str, classes: list[int], max_rows: int, n_rows: int) -> _Rare:
    """Draw units of the classes that a plain sample would leave short: each one's first, then second..."""
    quota = int(np.clip(max_rows // 20, 1, RARE_ROWS))
    lists: dict[int, list] = {}
    for j in classes:
        db.execute(
            f"CREATE OR REPLACE TABLE rare{j} AS SELECT c{j} AS label, count(*) AS size, "
            f"min_by({unit}, hash(pos), {quota}) AS units FROM source WHERE c{j} IS NOT NULL "
            f"GROUP BY c{j} HAVING count(*) * {max_rows / n_rows} < {2 * quota} ORDER BY min(pos)"
        )
        lists[j] = _as_list(db, f"SELECT units FROM rare{j}")
    by_class = [units for found in lists.values() for units in found]
    in_turn = [units[rank] for rank in range(quota) for units in by_class if rank < len(units)]
    drawn = _first_seen(np.array(in_turn, dtype=np.int64))[: max_rows // 2]
    return _Rare(drawn, [j for j in lists if lists[j]])


def _group_hash(source: Source, group: int) -> str:
    label = f"lower(trim(c{group}))" if source.is_text[group] else f"c{group}"
    return f"(CASE WHEN c{group} IS NULL THEN hash(pos, 1) ELSE hash({label}) END >> 1)::BIGINT"


def _whole_groups(db: Database, unit: str, max_rows: int, rare: np.ndarray) -> np.ndarray | None:
    """Return the rows of as many whole groups as fit, or None if too few do."""
    db.execute(f"CREATE TABLE units AS SELECT {unit} AS unit, count(*) AS size FROM source GROUP BY 1")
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
    return _as_array(db, f"SELECT pos FROM source WHERE {unit} IN (FROM kept) ORDER BY pos")


def _stretches(db: Database, source: Source, max_rows: int, labelled: str, classes: list[int]) -> str | None:
    """Return a condition for evenly spaced stretches of a huge Parquet file, if they can stand for it."""
    step = source.n_rows // STRETCHES
    length = _POOL * max_rows // STRETCHES + 1
    is_huge_parquet = source.separator is None and source.n_rows * len(source.used) > MAX_SCANNED_CELLS
    if not is_huge_parquet or 4 * length > step:  # they would take over a quarter of it
        return None
    pool = f"(pos + {step // 2}) % {step} < {length} AND {labelled}"
    if count_rows(db, f"source WHERE {pool}") < max_rows:
        return None
    for j in classes:
        query = f"SELECT count(*) FILTER ({labelled}), count(*) FILTER ({pool}) FROM source GROUP BY c{j}"
        overall, pooled = np.array(db.execute(query).fetchall()).T
        if np.abs(overall / overall.sum() - pooled / pooled.sum()).sum() > _MOST_CLASS_SHIFT:
            return None  # the file is ordered by class
    return pool


def _first_seen(*parts: np.ndarray) -> np.ndarray:
    values = np.concatenate(parts)
    return values[np.sort(np.unique(values, return_index=True)[1])]


def _as_list(db: Database, query: str) -> list:
    return [row[0] for row in db.execute(query).fetchall()]


def _as_array(db: Database, query: str) -> np.ndarray:
    return np.asarray(next(iter(db.execute(query).fetchnumpy().values())))
