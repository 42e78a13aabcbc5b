"""Give a report that an earlier release stored the fields that came later."""

from typing import Any

from separatix._cohort.planning import ROWS, SUBJECTS
from separatix._display.lookups import main_metric, probes_and_networks


def upgraded(data: dict[str, Any]) -> dict[str, Any]:
    """Return the report with every top-level field. What was never measured is empty."""
    data = {"p_value": None, "top_columns": [], "segments": []} | _with_settings(data)
    summary = data["summary"]
    answers = {"signal": None, "quality": None, "scope": None, "why": summary["reasons"]}
    return data | {"summary": answers | summary}


def _with_settings(data: dict[str, Any]) -> dict[str, Any]:
    """The one score of the first release is all that is known of its settings."""
    if "holds_for" in data or not {"metrics", "grouping", "recommended_probe"} <= data.keys():
        return data
    data = data | {"ceiling": None}
    metrics = data["metrics"]
    probe = data["recommended_probe"] or "linear"
    entry = probes_and_networks(metrics).get(probe, {})
    interval = entry.get("intervals", {}).get(main_metric(metrics))
    if interval is None:
        return data | {"score": None, "holds_for": []}
    only = {
        "setting": SUBJECTS if data["grouping"]["provided"] else ROWS,
        "column": None,
        "score": interval["score"],
        "lower": interval["lower_95"],
        "upper": interval["upper_95"],
        "decides": True,
        "probe": probe,
        "selected_by": None,
    }
    return data | {"score": interval["score"], "holds_for": [only]}
