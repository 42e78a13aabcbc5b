"""What was done to the rows and columns."""

from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import sparse

from separatix._cohort.cohort import Cohort
from separatix._cohort.hazards import HAZARDS
from separatix._cohort.sampling import WIDEST_FEATURE_MAP
from separatix._evidence.support import Growth
from separatix._report.outcome import Outcome

_MAX_LISTED = 1000  # columns; past this, plain numeric ones are only counted
_BYTES_PER_CELL = 4  # the probes work in float32
_SIZE_FIGURES = ("min", "median", "mean", "max", "mean_fraction_of_evaluation_cohort")


def _hazard_fields(cohort: Cohort, section: str) -> dict[str, Any]:
    found = (cohort.found(kind) or kind() for kind in HAZARDS)
    return {key: value for each in found for key, value in each.fields(cohort).get(section, {}).items()}


def sampling_section(outcome: Outcome) -> dict[str, Any]:
    cohort = outcome.study.cohort
    inputs = cohort.inputs
    section = {
        "n_rows": len(inputs.target),
        "n_without_target": inputs.n_without_target,
        "n_zero_weight": inputs.n_weightless,
        "sampled": cohort.is_sampled,
        "limited_by": outcome.limit.limited_by if cohort.is_sampled else None,
        "n_sampled": cohort.n_sampled,
        "n_used": len(cohort.rows),
        **_hazard_fields(cohort, "sampling"),
        "growth": _growth_entry(outcome.growth, cohort),
    }
    if inputs.file and inputs.file.is_sample:
        section["n_rows"] = inputs.file.n_rows
        section["n_rows_read"] = len(inputs.target)
        section["sampled"] = True
        section["limited_by"] = outcome.limit.limited_by
    return section


def _growth_entry(growth: Growth | None, cohort: Cohort) -> dict[str, Any] | None:
    if growth is None:
        return None
    return {
        "probe": growth.probe,
        "rival": growth.rival,
        "rows": [growth.fewer_rows, len(cohort.rows)],
        "rival_lead": [growth.with_fewer.point, growth.with_all.point],
        "still_growing": growth.is_growing,
    }


def grouping_section(cohort: Cohort) -> dict[str, Any]:
    return {
        "provided": cohort.is_grouped,
        "resampling_unit": cohort.unit,
        "n_units": int(cohort.units.max()) + 1,
        **_hazard_fields(cohort, "grouping"),
    }


def preprocessing_section(outcome: Outcome) -> dict[str, Any]:
    cohort = outcome.study.cohort
    scaling = cohort.scaling
    columns = cohort.columns
    readings = columns.readings
    return {
        "input": "table" if columns.encoder else "sparse" if sparse.issparse(cohort.matrix) else "array",
        "n_columns": columns.n_given,
        "n_features": columns.count,
        "columns": [
            asdict(reading)
            for reading in readings
            if len(readings) <= _MAX_LISTED or reading.kind != "number"
        ],
        "preprocessor": outcome.config["preprocessor"],
        **_hazard_fields(cohort, "preprocessing"),
        "sentinels": {columns.name(column): values for column, values in scaling.sentinels.items()},
        "n_sentinel_cells": scaling.n_sentinel_cells,
        "n_missing_cells": scaling.n_missing,
    }


def densification_section(outcome: Outcome) -> list[dict[str, Any]]:
    """List the dense copies of a sparse input, each at its largest."""
    cohort = outcome.study.cohort
    scaling = cohort.scaling
    if not sparse.issparse(cohort.matrix):
        return []
    why = (
        "they are filled in most rows, so centring adds little"
        if len(scaling.kept_sparse)
        else "so few columns are faster dense"
    )
    copies = []
    if len(scaling.centred):
        copies.append(("columns", len(scaling.centred), f"these columns were made dense: {why}"))
    if len(outcome.study.ladder) > 2:  # more than the baseline and the linear probe
        reason = "the nonlinear probes work on at most this many dense features"
        copies.append(("nonlinear_features", WIDEST_FEATURE_MAP, reason))
    n_rows = len(cohort.rows)
    return [
        {
            "name": name,
            "n_rows": n_rows,
            "n_columns": width,
            "megabytes": _BYTES_PER_CELL * n_rows * width / 2**20,
            "reason": reason,
        }
        for name, width, reason in copies
    ]


def folds_section(cohort: Cohort) -> dict[str, Any]:
    sizes = [len(train) for train, _ in cohort.splits]
    basis = "held_out_folds" if sizes else None
    if cohort.plan == "resubstitution":
        basis = "resubstitution"
    return {
        "n_samples": len(cohort.rows),
        "plan": cohort.plan,
        "n_splits": len(sizes),
        "n_repeats": cohort.repeats,
        "train_sizes": sizes,
        "test_sizes": [len(test) for _, test in cohort.splits],
        "effective_train_size_summary": {
            "status": "available" if sizes else "unavailable",
            "basis": basis,
            **_size_figures(sizes, len(cohort.rows)),
        },
    }


def _size_figures(sizes: list[int], n_rows: int) -> dict[str, float | None]:
    if not sizes:
        return dict.fromkeys(_SIZE_FIGURES)
    mean = float(np.mean(sizes))
    figures = (min(sizes), float(np.median(sizes)), mean, max(sizes), mean / n_rows)
    return dict(zip(_SIZE_FIGURES, figures, strict=True))


def fold_assignment(cohort: Cohort) -> dict[str, Any]:
    """Return the plan's row-level part: each row's first test fold (-1 if none), and every test set."""
    first = np.full(len(cohort.rows), -1)
    for fold, (_, test) in reversed(list(enumerate(cohort.splits))):
        first[test] = fold
    return {
        "row_indices": cohort.rows,
        "fold_assignments": first,
        "test_rows": [cohort.rows[test] for _, test in cohort.splits],
    }
