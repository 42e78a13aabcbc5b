"""The columns that carry the signal, and the segments in which the score differs, as a report gives them."""

from typing import Any

from separatix._report.outcome import Outcome


def top_columns_section(outcome: Outcome) -> list[dict[str, Any]]:
    """Return an entry for each column. The members of a group each have the whole group's figures."""
    groups = outcome.top_columns.groups if outcome.top_columns else ()
    return [
        {
            "column": outcome.study.cohort.column_name(position),
            "position": position,
            "importance": group.importance,
            "lower": group.lower,
            "upper": group.upper,
            "group": rank,
        }
        for rank, group in enumerate(groups)
        for position in group.columns
    ]


def importance_metric(outcome: Outcome) -> dict[str, Any] | None:
    """Say what the importances are measured in."""
    if (found := outcome.top_columns) is None:
        return None
    return {"name": found.metric.name, "label": found.metric.label, "unit": found.unit}


def segments_section(outcome: Outcome) -> list[dict[str, Any]]:
    return [
        {
            "kind": found.kind,
            "column": found.column,
            "metric": found.metric.name,
            "label": found.metric.label,
            "parts": [
                {
                    "name": part.label,
                    "n_rows": part.n_rows,
                    "score": part.score.point,
                    "lower": part.bounds[0],
                    "upper": part.bounds[1],
                }
                for part in found.segments
            ],
        }
        for found in outcome.segments
    ]
