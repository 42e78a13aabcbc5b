"""The scores from 0 to 1, and the picture of the data."""

from typing import Any

import numpy as np

from separatix.evidence.intervals import Z_95
from separatix.report.outcome import Outcome
from separatix.verdict.networks import skill


def scores_section(outcome: Outcome) -> dict[str, float | None]:
    scores: dict[str, float | None] = dict.fromkeys(("signal_score", "linearity_score", "nonlinearity_score"))
    for name in ("overlap_score", "fragmentation_score", "topology_score"):
        scores[name] = getattr(outcome.geometry, name, None)
    if (contest := outcome.judged) is None:
        return scores | {"reliability_score": 0.0}
    probes = [contest.best(family) for family in contest.families]
    skills = {
        probe: float(np.clip(np.mean([skill(each, probe) for each in contest.metrics]), 0, 1))
        for probe in probes
    }
    best = max(skills, key=skills.__getitem__)
    scores["signal_score"] = skills[best]
    if outcome.verdict.family and skills[best] and "linear" in skills:
        share = skills["linear"] / skills[best]
        scores |= {"linearity_score": share, "nonlinearity_score": 1 - share}
    # 1 for an exact score, 0 when its interval reaches 0.2 to each side.
    margin = contest.gain(contest.metrics[0], best).margin(Z_95)
    return scores | {"reliability_score": float(np.clip(1 - np.nan_to_num(margin, nan=1) / 0.2, 0, 1))}


def view_section(outcome: Outcome) -> dict[str, Any] | None:
    """Return a sample of rows in two dimensions, with those that the recommended probe gets wrong."""
    study, table = outcome.study, outcome.study.table
    probe = outcome.reference_probe
    if outcome.geometry is None or probe not in study.ladder:
        return None
    view, (tested, first) = outcome.geometry.view, np.unique(table.tested, return_index=True)
    shown = np.isin(view.rows, tested)
    at = first[np.searchsorted(tested, view.rows[shown])]
    truth, decided = table.truth[at], table.columns[probe].decisions[at]
    if table.target.kind == "regression":
        wrong = (np.abs(truth - decided) > table.target.values.std(0)).any(1)
        color, meaning = truth[:, 0], "off by more than one standard deviation of the target"
    else:
        wrong = (truth != decided).reshape(len(at), -1).any(1)
        color, meaning = (
            (truth, "given the wrong class")
            if truth.ndim == 1
            else (truth.sum(1), "given a wrong or missing label")
        )
    names = dict(
        zip(
            ("column 1", "column 2"),
            map(study.cohort.columns.name, outcome.scaling.centred[:2]),
            strict=False,
        )
    )
    return {
        "probe": probe,
        "axes": [names.get(axis, axis) for axis in view.axes],
        "rows": table.rows[view.rows[shown]],
        "x": view.coordinates[shown, 0].astype(float).round(4),
        "y": view.coordinates[shown, 1].astype(float).round(4),
        "color": color,
        "color_label": {"singlelabel": "class", "multilabel": "number of labels"}.get(
            table.target.kind, "target"
        ),
        "classes": table.target.names if table.target.kind == "singlelabel" else None,
        "wrong": wrong,
        "wrong_means": meaning,
    }
