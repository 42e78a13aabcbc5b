"""An evaluation as plain values, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from separatix._display.text import plain
from separatix._evidence.intervals import Interval
from separatix._evidence.provenance import Coverage, Provenance
from separatix._evidence.study import Study
from separatix._evidence.table import Predictions, PredictionTable
from separatix._messages import either, named
from separatix._report.damage import check_evaluation, read_stored_target
from separatix.metrics._registry import Metric
from separatix.metrics._scorers import is_callers_own

SCHEMA_VERSION = 1
MAX_STORED_NUMBERS = 25_000_000  # about 500 MB of JSON: three times what the default max_dense_mb allows
_AS_THEY_ARE = ("recommended", "n_resamples", "seed")


def head(study: Study) -> dict[str, Any]:
    """Return the terse form, all but its scores."""
    return {
        "schema_version": SCHEMA_VERSION,
        "kind": study.table.target.kind,
        "target_fingerprint": study.coverage.fingerprint,
        "n_test_rows": study.coverage.n_rows,
        "n_scored_rows": study.n_scored,
        "n_classes": _n_classes(study.table),
        **{name: getattr(study, name) for name in _AS_THEY_ARE},
        "metric": study.metric().name,
        "plan": study.provenance.plan,
        "weights_fingerprint": study.provenance.weights_fingerprint,
        "ladder": list(study.ladder),
        "errors": dict(study.errors),
        "notes": list(study.provenance.notes),
        "models": {name: {"seconds": float(each.seconds)} for name, each in study.table.columns.items()},
    }


def _n_classes(table: PredictionTable) -> int | None:
    return None if table.target.class_names is None else len(np.unique(table.truth))


def to_dict(study: Study, terse: bool) -> dict[str, Any]:
    if not terse:
        _check_size(study.table)
    stored = head(study)
    metrics = {each.name: each for each in (*study.table.target.all_metrics(), study.metric())}
    for model, entry in stored["models"].items():
        entry["scores"] = {name: _score(study, model, each) for name, each in metrics.items()}
    return stored if terse else stored | {"rows": _rows(study)}


def _check_size(table: PredictionTable) -> None:
    parts = (part for each in table.columns.values() for part in (each.decisions, each.scores))
    count = sum(part.size for part in parts if part is not None)
    if count > MAX_STORED_NUMBERS:
        raise ValueError(
            f"The predictions are {count:,} numbers, and the limit for the full form is "
            f"{MAX_STORED_NUMBERS:,}. {either('Store the terse form', 'Leave out --full')}, "
            f"or lower {named('max_samples')}."
        )


def _score(study: Study, model: str, metric: Metric) -> dict[str, float | None]:
    # Resampling a ranking costs a pass over the rows per class and resample: only if it decides.
    if metric.needs == "scores" and metric.name != study.metric().name:
        values = [study.table.pooled_score(model, metric), *[np.nan] * 4]
    else:
        scores = study.scores(metric)
        interval = scores.interval(model)
        values = [interval.point, *scores.bounds(model), interval.error, interval.freedom]
    pairs = zip(("score", "lower", "upper", "standard_error", "freedom"), values, strict=True)
    return {key: plain(float(value)) for key, value in pairs}


def read_interval(score: Mapping[str, float | None]) -> Interval | None:
    """Read one stored score back, if the model had one."""
    values = np.array([score[key] for key in ("score", "standard_error", "freedom")], dtype=float)
    return None if score["score"] is None else Interval(*values.tolist())


def _rows(study: Study) -> dict[str, Any]:
    table = study.table
    whole = study.provenance.whole
    names = table.target.names
    return {
        "names": (names if names.dtype.kind in "biuf" else names.astype(str)).tolist(),
        "target": table.target.values.tolist(),
        "target_settings": table.target.settings(),
        "weights": table.weights.tolist(),
        "units": table.units.tolist(),
        "positions": table.rows.tolist(),
        "members": study.provenance.members.tolist(),
        "owners": study.provenance.owners.tolist(),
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


def check_stored(stored: Any) -> None:
    if not isinstance(stored, Mapping) or "target_fingerprint" not in stored:
        raise ValueError(
            "This is not a stored evaluation: it has no target_fingerprint. "
            "Pass what Evaluation.to_dict() returned."
        )
    if stored.get("schema_version") != SCHEMA_VERSION:
        raise ValueError(
            f"This evaluation has schema version {stored.get('schema_version')!r}, and this separatix reads "
            f"{SCHEMA_VERSION}. Read it with the version that wrote it."
        )
    check_evaluation(stored)


def from_dict(stored: Mapping[str, Any]) -> Study:
    check_stored(stored)
    if "rows" not in stored:
        raise ValueError(
            "The terse form holds scores but no rows. Pass it to compare(), or store with terse=False."
        )
    return Study(
        _table(stored),
        _provenance(stored),
        scoring=None if is_callers_own(stored["metric"]) else stored["metric"],
        ladder=tuple(stored["ladder"]),
        errors=dict(stored["errors"]),
        **{name: stored[name] for name in _AS_THEY_ARE},
    )


def _provenance(stored: Mapping[str, Any]) -> Provenance:
    rows = stored["rows"]
    whole = rows["whole"]
    return Provenance(
        members=_positions(rows["members"]),
        owners=_positions(rows["owners"]),
        whole=Coverage(whole["fingerprint"], whole["n_rows"], _positions(whole["places"])),
        weights_fingerprint=stored["weights_fingerprint"],
        plan=stored["plan"],
        notes=tuple(stored["notes"]),
    )


def _table(stored: Mapping[str, Any]) -> PredictionTable:
    rows = stored["rows"]
    target = read_stored_target(rows, stored["kind"])
    splits = tuple(
        (
            _rest(each["test"], len(target)) if each["train"] is None else _positions(each["train"]),
            _positions(each["test"]),
        )
        for each in rows["splits"]
    )
    columns = {
        name: Predictions(
            np.array(each["decisions"], target.dtype),
            None if each["scores"] is None else np.array(each["scores"], each["dtype"]),
            each["are_probabilities"],
            stored["models"][name]["seconds"],
        )
        for name, each in rows["predictions"].items()
    }
    units = _positions(rows["units"])
    positions = _positions(rows["positions"])
    return PredictionTable(target, np.array(rows["weights"], float), units, positions, splits, columns)


def _positions(values: list) -> np.ndarray:
    return np.array(values, dtype=np.intp)
