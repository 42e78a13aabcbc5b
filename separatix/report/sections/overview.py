"""The scores from 0 to 1, and the picture of the data."""

from typing import Any

import numpy as np

from separatix.evidence.intervals import Z_95
from separatix.report.outcome import Outcome


def scores_section(outcome: Outcome) -> dict[str, float | None]:
    scores: dict[str, float | None] = dict.fromkeys(("signal_score", "linearity_score", "nonlinearity_score"))
    for name in ("overlap_score", "fragmentation_score", "topology_score"):
        scores[name] = getattr(outcome.geometry, name, None)
    if (ladder := outcome.judged) is None:
        return scores | {"reliability_score": 0.0}
    probes = [ladder.best(family) for family in ladder.families]
    skills = {
        probe: float(np.clip(np.mean([each.skill(probe) for each in ladder.metrics]), 0, 1))
        for probe in probes
    }
    best = max(skills, key=skills.__getitem__)
    scores["signal_score"] = skills[best]
    if outcome.verdict.family and skills[best] and "linear" in skills:
        share = skills["linear"] / skills[best]
        scores |= {"linearity_score": share, "nonlinearity_score": 1 - share}
    # 1 for an exact score, 0 when its interval reaches 0.2 to each side.
    margin = ladder.gain(ladder.metrics[0], best).margin(Z_95)
    return scores | {"reliability_score": float(np.clip(1 - np.nan_to_num(margin, nan=1) / 0.2, 0, 1))}


def view_section(outcome: Outcome) -> dict[str, Any] | None:
    """Return a sample of rows in two dimensions, with those that the recommended probe gets wrong."""
    study = outcome.study
    probe = outcome.reference_probe
    if outcome.geometry is None or probe not in study.ladder:
        return None
    table = study.table
    target = table.target
    view = outcome.geometry.view
    tested, first = np.unique(table.tested, return_index=True)
    shown = np.isin(view.rows, tested)
    rows = view.rows[shown]
    decided = table.columns[probe].decisions[first[np.searchsorted(tested, rows)]]
    drawn = study.cohort.scaling.centred[:2]
    names = {f"column {at}": study.cohort.columns.name(column) for at, column in enumerate(drawn, 1)}
    return {
        "probe": probe,
        "axes": [names.get(axis, axis) for axis in view.axes],
        "rows": table.rows[rows],
        "x": view.coordinates[shown, 0].astype(float).round(4),
        "y": view.coordinates[shown, 1].astype(float).round(4),
        "color": target.take(rows).colours(),
        "color_label": target.words.colour,
        "classes": target.class_names,
        "wrong": target.mistakes(target.values[rows], decided),
        "wrong_means": target.words.mistake,
    }
