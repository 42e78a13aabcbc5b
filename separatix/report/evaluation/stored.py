"""An evaluation as plain values, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from separatix.data.targets import Target
from separatix.evidence.intervals import Interval
from separatix.evidence.table import Predictions, PredictionTable
from separatix.metrics.scorers import SCORERS
from separatix.report.evaluation.record import Population, Record
from separatix.report.evaluation.spread import NO_INTERVAL, ends
from separatix.report.plain import plain

SCHEMA_VERSION = 1
_DTYPES = {"singlelabel": np.intp, "multilabel": bool, "regression": float}
_AS_THEY_ARE = ("recommended", "metric", "plan", "weights_fingerprint", "n_resamples", "seed")


def head(record: Record) -> dict[str, Any]:
    """Return the terse form, all but its scores."""
    return {
        "schema_version": SCHEMA_VERSION,
        "kind": record.table.target.kind,
        "target_fingerprint": record.population.fingerprint,
        "n_test_rows": record.population.n_rows,
        "n_scored_rows": record.n_scored,
        "n_classes": _n_classes(record.table),
        **{name: getattr(record, name) for name in _AS_THEY_ARE},
        "ladder": list(record.ladder),
        "errors": dict(record.errors),
        "notes": list(record.notes),
        "models": {name: {"seconds": float(each.seconds)} for name, each in record.table.columns.items()},
    }


def _n_classes(table: PredictionTable) -> int | None:
    return int(np.count_nonzero(np.bincount(table.truth))) if table.target.kind == "singlelabel" else None


def to_dict(record: Record, terse: bool) -> dict[str, Any]:
    stored = head(record)
    for model, entry in stored["models"].items():
        entry["scores"] = {metric: _score(record, model, metric) for metric in SCORERS[stored["kind"]]}
    return stored if terse else stored | {"rows": _rows(record)}


def _score(record: Record, model: str, metric: str) -> dict[str, float | None]:
    table, scorer = record.table, SCORERS[record.table.target.kind][metric]
    # Resampling a ranking costs a pass over the rows per class and resample: only if it decides.
    if scorer.needs == "scores" and metric != record.metric:
        found = Interval(table.score(model, metric, table.pooled())[0], np.nan, np.nan)
    else:
        scores = record.scores(metric)
        found = scores.interval(model) if model in scores.points else NO_INTERVAL
    values = (found.point, *ends(found, scorer.is_loss), found.error, found.freedom)
    pairs = zip(("score", "lower", "upper", "standard_error", "freedom"), values, strict=True)
    return {key: plain(float(value)) for key, value in pairs}


def read_interval(score: Mapping[str, float | None]) -> Interval | None:
    """Read one stored score back, if the model had one."""
    values = np.array([score[key] for key in ("score", "standard_error", "freedom")], dtype=float)
    return None if score["score"] is None else Interval(*values.tolist())


def _rows(record: Record) -> dict[str, Any]:
    table, whole, names = record.table, record.whole, record.table.target.names
    return {
        "names": (names if names.dtype.kind in "biuf" else names.astype(str)).tolist(),
        "target": table.target.values.tolist(),
        "weights": table.weights.tolist(),
        "units": table.units.tolist(),
        "positions": table.rows.tolist(),
        "members": record.members.tolist(),
        "owners": record.owners.tolist(),
        "whole": {"fingerprint": whole.fingerprint, "n_rows": whole.n_rows, "places": whole.places.tolist()},
        "splits": [
            {
                "train": None if np.array_equal(train, _rest(test, len(table.rows))) else train.tolist(),
                "test": test.tolist(),
            }
            for train, test in table.splits
        ],
        "predictions": {
            name: {
                "decisions": column.decisions.tolist(),
                "scores": None if column.scores is None else column.scores.tolist(),
                "dtype": None if column.scores is None else column.scores.dtype.name,
                "are_probabilities": bool(column.are_probabilities),
            }
            for name, column in table.columns.items()
        },
    }


def _rest(test: Any, n_rows: int) -> np.ndarray:
    return np.delete(np.arange(n_rows), test)


def check_version(stored: Any) -> None:
    if not isinstance(stored, Mapping) or "target_fingerprint" not in stored:
        raise ValueError("This is not a stored evaluation. Pass what Evaluation.to_dict() returned.")
    if stored.get("schema_version") != SCHEMA_VERSION:
        raise ValueError(
            f"This evaluation has schema version {stored.get('schema_version')!r}, and this separatix reads "
            f"{SCHEMA_VERSION}. Read it with the version that wrote it."
        )


def from_dict(stored: Mapping[str, Any]) -> Record:
    check_version(stored)
    if "rows" not in stored:
        raise ValueError(
            "The terse form holds scores but no rows. Pass it to compare(), or store with terse=False."
        )
    rows, whole = stored["rows"], stored["rows"]["whole"]
    return Record(
        table=_table(stored),
        members=_positions(rows["members"]),
        owners=_positions(rows["owners"]),
        whole=Population(whole["fingerprint"], whole["n_rows"], _positions(whole["places"])),
        ladder=tuple(stored["ladder"]),
        errors=dict(stored["errors"]),
        notes=tuple(stored["notes"]),
        **{name: stored[name] for name in _AS_THEY_ARE},
    )


def _table(stored: Mapping[str, Any]) -> PredictionTable:
    rows, dtype = stored["rows"], _DTYPES[stored["kind"]]
    target = Target(stored["kind"], np.array(rows["target"], dtype), np.array(rows["names"]))
    splits = tuple(
        (
            _rest(each["test"], len(target)) if each["train"] is None else _positions(each["train"]),
            _positions(each["test"]),
        )
        for each in rows["splits"]
    )
    columns = {
        name: Predictions(
            np.array(each["decisions"], dtype),
            None if each["scores"] is None else np.array(each["scores"], each["dtype"]),
            each["are_probabilities"],
            stored["models"][name]["seconds"],
        )
        for name, each in rows["predictions"].items()
    }
    units, positions = _positions(rows["units"]), _positions(rows["positions"])
    return PredictionTable(target, np.array(rows["weights"], float), units, positions, splits, columns)


def _positions(values: list) -> np.ndarray:
    return np.array(values, dtype=np.intp)
