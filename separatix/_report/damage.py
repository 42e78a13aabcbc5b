"""Refuse a stored report or evaluation that has a damaged field, and name the field.

This reads as much of JSON Schema as ``report.schema.json`` needs. Fields that it does not know pass.
"""

import json
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np

from separatix._display.lookups import probes_and_networks
from separatix._probes.registry import BASELINE
from separatix._targets import KINDS, Target

Schema = Mapping[str, Any]
Faults = Iterator[tuple[str, str]]  # a field's path, and what is wrong with it

ROW_LEVEL_PLAN = ("row_indices", "fold_assignments", "test_rows")
_TYPES: dict[str, tuple[Any, str]] = {  # a bool is also Integral, so it comes first
    "null": (type(None), "null"),
    "boolean": (bool | np.bool_, "true or false"),
    "integer": (Integral, "a whole number"),
    "number": (Real, "a number"),
    "string": (str, "text"),
    "array": (list | tuple | np.ndarray, "a list"),
    "object": (Mapping, "an object"),
}


def check_report(report: Mapping[str, Any]) -> None:
    """Raise a ValueError at the first damaged field."""
    _refuse("report", chain(_faults(report, _schema(), ""), _report_links(report)))


def check_evaluation(stored: Mapping[str, Any]) -> None:
    """Raise a ValueError at the first damaged field."""
    schema = _schema()["properties"]["evaluation"]
    _refuse("evaluation", chain(_faults(stored, schema, ""), _evaluation_links(stored, "")))


def read_stored_target(rows: Mapping[str, Any], kind: str) -> Target:
    """Rebuild an evaluation's target. Without settings, the second class is the event."""
    values: np.ndarray = np.array(rows["target"], KINDS[kind].dtype)
    target = KINDS[kind](values, np.array(rows["names"]))
    return target.restored(rows.get("target_settings", {}))


def _refuse(what: str, faults: Faults) -> None:
    for path, cause in faults:
        raise ValueError(
            f"The stored {what} is damaged: {path.lstrip('.')!r} {cause}. "
            "Use an unedited copy, or store it again."
        )


@cache
def _schema() -> Schema:
    return json.loads(files(__package__).joinpath("report.schema.json").read_bytes())


def _resolved(schema: Schema) -> Schema:
    return _schema()["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


@cache
def _type_name(kind: type) -> str | None:
    return next((name for name, (base, _) in _TYPES.items() if issubclass(kind, base)), None)


def _stated_types(schema: Schema) -> list[str]:
    stated = schema.get("type", [])
    return [stated] if isinstance(stated, str) else stated


def _allows(schema: Schema, name: str | None) -> bool:
    stated = _stated_types(schema)
    return not stated or name in stated or (name == "integer" and "number" in stated)


def _faults(value: Any, schema: Schema, path: str) -> Faults:
    kind: type = type(value)
    schema = _resolved(schema)
    name = _type_name(kind)
    if not _allows(schema, name):
        wanted = " or ".join(_TYPES[each][1] for each in _stated_types(schema))
        yield path, f"must be {wanted}, not {reprlib.repr(value)}"
    elif "enum" in schema and (name == "array" or value not in schema["enum"]):
        yield path, f"must be one of {json.dumps(schema['enum'])}, not {reprlib.repr(value)}"
    elif name == "object":
        yield from _field_faults(value, schema, path)
    elif name == "array" and not _are_plainly_sound(value, _resolved(schema.get("items", {}))):
        for at, item in enumerate(value):
            yield from _faults(item, schema.get("items", {}), f"{path}[{at}]")


def _are_plainly_sound(items: Iterable, schema: Schema) -> bool:
    """Pass a list of plain cells by its types alone: predictions run to millions."""
    names = set(map(_type_name, set(map(type, items))))
    is_flat = "enum" not in schema and not names & {"array", "object"}
    return is_flat and all(_allows(schema, name) for name in names)


def _field_faults(value: Mapping[str, Any], schema: Schema, path: str) -> Faults:
    yield from _lacking(value, schema.get("required", ()), path)
    choices = [each["required"][0] for each in schema.get("oneOf", ())]
    if choices and not value.keys() & choices:
        yield path, f"lacks {' or '.join(map(repr, choices))}"
    for key, item in value.items():
        if inner := schema.get("properties", {}).get(key, schema.get("additionalProperties")):
            yield from _faults(item, inner, f"{path}.{key}")


def _lacking(value: Mapping[str, Any], keys: Iterable[str], path: str) -> Faults:
    return ((f"{path}.{key}", "is missing") for key in keys if key not in value)


def _report_links(report: Mapping[str, Any]) -> Faults:
    """Yield what a schema cannot say: that a name in one field is a key of another."""
    metrics = report["metrics"]
    primary = metrics["primary_metrics"]
    if not primary:
        yield "metrics.primary_metrics", "is empty"
    yield from _lacking(metrics["metric_labels"], primary, "metrics.metric_labels")
    if probe := report["recommended_probe"]:
        yield from _lacking(probes_and_networks(metrics), [probe], "metrics.probes")
    yield from _probe_links(metrics)
    if report.get("top_columns") and not metrics.get("importance_metric"):
        yield "metrics.importance_metric", "is missing, though there are top_columns"
    for at, found in enumerate(report.get("segments", ())):
        if len(found["parts"]) < 2:
            yield f"segments[{at}].parts", "has fewer than two entries"
    if "view" in report:
        yield from _lacking(metrics["probe_evaluation"], ROW_LEVEL_PLAN, "metrics.probe_evaluation")
    if view := report.get("view"):
        yield from _miscounted(view, ("x", "y", "color", "wrong"), len(view["rows"]), "view")
        yield from _miscounted(view, ("axes",), 2, "view")
    if report["evaluation"]:
        yield from _lacking(report["evaluation"], ["rows"] if "view" in report else [], "evaluation")
        yield from _evaluation_links(report["evaluation"], "evaluation")


def _probe_links(metrics: Mapping[str, Any]) -> Faults:
    probes = metrics["probes"]
    networks = metrics["mlp_probes"]
    rivals = networks["pairwise_comparison_audit"]["comparators_by_metric"]
    path = "metrics.mlp_probes.pairwise_comparison_audit.comparators_by_metric"
    yield from _lacking(probes, [BASELINE], "metrics.probes")
    for section in ("probes", "candidates"):
        for name, model in metrics[section].items():
            yield from _score_links(model, f"metrics.{section}.{name}.scores")
    yield from _lacking(rivals, metrics["primary_metrics"], path)
    for metric, pair in rivals.items():
        rival = pair["strongest_simpler"]
        if rival is not None and rival not in probes.keys() & networks["aligned_comparators"]:
            yield f"{path}.{metric}.strongest_simpler", f"names {rival!r}, which has no scores"


def _score_links(model: Mapping[str, Any], path: str) -> Faults:
    for metric, interval in model["intervals"].items():
        if interval["score"] is not None and model["scores"].get(metric) is None:
            yield f"{path}.{metric}", "is missing, though it has an interval"


def _evaluation_links(stored: Mapping[str, Any], path: str) -> Faults:
    if "rows" not in stored:
        return
    rows = stored["rows"]
    yield from _lacking(stored["models"], rows["predictions"], f"{path}.models")
    path = f"{path}.rows"
    n_rows = len(rows["positions"])
    yield from _lacking(rows["predictions"], stored["models"], f"{path}.predictions")
    yield from ((f"{path}.{key}", "is empty") for key in ("names", "positions", "splits") if not rows[key])
    yield from _miscounted(rows, ("target", "weights", "units"), n_rows, path)
    yield from _miscounted(rows, ("owners",), len(rows["members"]), path)
    yield from _out_of_range(rows, ("owners",), n_rows, path)
    yield from _settings_faults(rows, stored["kind"], f"{path}.target_settings")
    for at, split in enumerate(rows["splits"]):
        yield from _out_of_range(split, ("train", "test"), n_rows, f"{path}.splits[{at}]")
    n_tested = sum(len(split["test"]) for split in rows["splits"])
    for name, column in rows["predictions"].items():
        yield from _column_faults(column, n_tested, f"{path}.predictions.{name}")


def _settings_faults(rows: Mapping[str, Any], kind: str, path: str) -> Faults:
    """Each kind of target has its own settings, so it is asked to read them."""
    try:
        read_stored_target(rows, kind)
    except (ValueError, TypeError, LookupError) as error:
        yield path, f"does not fit the target ({str(error).rstrip('.')})"


def _column_faults(column: Mapping[str, Any], n_tested: int, path: str) -> Faults:
    yield from _miscounted(column, ("decisions", "scores"), n_tested, path)
    if column["dtype"] is not None and column["dtype"] not in np.sctypeDict:
        yield f"{path}.dtype", f"must name a NumPy type, not {reprlib.repr(column['dtype'])}"


def _miscounted(value: Mapping[str, Any], keys: Iterable[str], count: int, path: str) -> Faults:
    for key in keys:
        if value[key] is None:
            continue
        if len(value[key]) != count:
            yield f"{path}.{key}", f"has {len(value[key]):,} entries, not {count:,}"
        if len({len(row) if isinstance(row, list) else None for row in value[key]}) > 1:
            yield f"{path}.{key}", "has rows of different lengths"


def _out_of_range(value: Mapping[str, Any], keys: Iterable[str], n_rows: int, path: str) -> Faults:
    for key in keys:
        if value[key] and not 0 <= min(value[key]) <= max(value[key]) < n_rows:
            yield f"{path}.{key}", f"must hold positions from 0 to {n_rows - 1:,}"
