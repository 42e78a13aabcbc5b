"""What a report draws from single rows, which only its full form holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from separatix._arrays import spread_rows
from separatix._display.lookups import is_held_out, main_metric, strongest_simpler
from separatix._display.page import RowPictures
from separatix._report.evaluation import Evaluation
from separatix._report.questions import FULL_FORM
from separatix._targets import Classes

_DOTS = 600


def required_view(report: Mapping[str, Any], rows: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the view of the data, or say why there is none."""
    if not rows:
        raise ValueError(f'kind="data" needs {FULL_FORM}')
    if rows["view"] is None or not len(rows["view"]["rows"]):
        reason = report["metrics"]["geometry"]["reason"] or "no probe has predictions for its rows"
        raise ValueError(f"This report has no view of the data: {reason.rstrip('.')}.")
    return rows["view"]


def row_pictures(
    report: Mapping[str, Any], rows: Mapping[str, Any], evaluation: Evaluation | None
) -> RowPictures:
    """Return the view of the data and, for two classes, the curves."""
    target = report["target"]
    probes = report["metrics"]["probes"]
    if not is_held_out(report) or not any(probe["scores"] for probe in probes.values()):
        return RowPictures()
    classes = [name for name in target["names"] if name not in report["sampling"]["stray_classes"]]
    is_binary = target["kind"] == Classes.kind and len(classes) == 2
    if not rows or evaluation is None:
        wanted = "The curves and the view of the data need" if is_binary else "The view of the data needs"
        return RowPictures(notes=(f"{wanted} {FULL_FORM}",))
    if not is_binary:
        return RowPictures(rows["view"], predictions=_predictions(report, evaluation))
    models, notes = _curve_models(report, evaluation)
    try:
        charts = evaluation.curves(models, bands=True).chart_data() if models else None
    except ValueError as error:  # such as one class in the test rows; the rest of the page still holds
        charts = None
        notes = [f"No curves. {error}"]
    event = target.get("positive", classes[1])  # a report that names none is about its second class
    return RowPictures(rows["view"], charts, str(event), tuple(notes))


def _curve_models(report: Mapping[str, Any], evaluation: Evaluation) -> tuple[list[str], list[str]]:
    """Return the models whose curves are drawn, and a note on each that has none."""
    columns = evaluation._study.table.columns
    probe = report["recommended_probe"]
    notes = []
    if probe and probe not in columns:
        notes.append(
            f"No curves for {probe}: the report keeps the networks' scores, but not their predictions."
        )
        probe = strongest_simpler(report, main_metric(report["metrics"]))
    wanted = dict.fromkeys([probe, "linear", *report["metrics"]["candidates"]])
    ran = [name for name in wanted if name in columns]
    models = [name for name in ran if columns[name].are_probabilities]
    notes += [f"No curves for {name}, which gives no probabilities." for name in ran if name not in models]
    return models, notes


def _predictions(report: Mapping[str, Any], evaluation: Evaluation) -> np.ndarray | None:
    """Return a sample of the first target's held-out predictions and actual values, (2, rows)."""
    table = evaluation._study.table
    column = table.columns.get(report["recommended_probe"] or "linear")
    if report["target"]["mode"] != "regression" or column is None:
        return None
    once = np.unique(table.tested, return_index=True)[1]
    some = once[spread_rows(len(once), _DOTS)]
    return np.array([column.decisions[some, 0], table.truth[some, 0]], dtype=float)
