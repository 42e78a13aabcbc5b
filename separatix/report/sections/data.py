"""What was done to the rows and columns."""

from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import sparse

from separatix.data.cohort import Cohort
from separatix.data.memory import WIDEST_FEATURE_MAP
from separatix.report.outcome import Outcome

_MAX_LISTED = 1000  # columns; past this, plain numeric ones are only counted


def target_section(cohort: Cohort) -> dict[str, Any]:
    target = cohort.inputs.target
    return {
        "kind": target.kind,
        "mode": "regression" if target.kind == "regression" else "classification",
        "names": target.names,
        "inferred": cohort.inputs.inferred is not None,
        "reason": cohort.inputs.inferred,
    }


def sampling_section(outcome: Outcome) -> dict[str, Any]:
    cohort, growth = outcome.study.cohort, outcome.growth
    return {
        "n_rows": len(cohort.inputs.target),
        "n_without_target": cohort.inputs.n_without_target,
        "n_zero_weight": len(cohort.inputs.target) - cohort.inputs.n_without_target - cohort.inputs.n_usable,
        "sampled": outcome.is_sampled,
        "limited_by": outcome.room.limited_by if outcome.is_sampled else None,
        "n_sampled": cohort.n_sampled,
        "n_used": len(cohort.rows),
        "stray_classes": cohort.hazards.stray_classes,
        "n_stray_rows": cohort.hazards.n_stray_rows,
        "n_synthetic_rows": cohort.hazards.n_synthetic,
        "growth": growth
        and {
            "probe": growth.probe,
            "rival": growth.rival,
            "rows": [growth.fewer_rows, len(cohort.rows)],
            "rival_lead": [growth.with_fewer.point, growth.with_all.point],
            "still_growing": growth.is_growing,
        },
    }


def grouping_section(cohort: Cohort) -> dict[str, Any]:
    hazards, provided = cohort.hazards, cohort.inputs.groups is not None
    return {
        "provided": provided,
        "resampling_unit": "group"
        if provided
        else "block"
        if hazards.drift_block
        else "copies"
        if hazards.n_copies
        else "row",
        "n_units": int(cohort.units.max()) + 1,
        "n_copied_rows": hazards.n_copies - hazards.n_near_copies,
        "n_near_copies": hazards.n_near_copies,
        "drift_detected": hazards.drift_block is not None,
        "block_rows": hazards.drift_block,
    }


def preprocessing_section(outcome: Outcome) -> dict[str, Any]:
    cohort, scaling = outcome.study.cohort, outcome.scaling
    columns = cohort.columns
    readings = columns.encoder.columns_ if columns.encoder else ()
    return {
        "input": "table" if columns.encoder else "sparse" if sparse.issparse(cohort.matrix) else "array",
        "n_columns": len(readings) or columns.count,
        "n_features": columns.count,
        "columns": [
            asdict(reading)
            for reading in readings
            if len(readings) <= _MAX_LISTED or reading.kind != "number"
        ],
        "preprocessor": outcome.config["preprocessor"],
        "row_number_columns": [columns.name(column) for column in cohort.hazards.counters],
        "sentinels": {columns.name(column): values for column, values in scaling.sentinels.items()},
        "n_sentinel_cells": scaling.n_sentinel_cells,
        "n_missing_cells": scaling.n_missing,
    }


def densification_section(outcome: Outcome) -> list[dict[str, Any]]:
    """List the dense copies of a sparse input, each at its largest."""
    cohort, scaling = outcome.study.cohort, outcome.scaling
    if not sparse.issparse(cohort.matrix):
        return []
    why = (
        "they are filled in most rows, so centring adds little"
        if len(scaling.kept_sparse)
        else "so few columns are faster dense"
    )
    copies = [("columns", len(scaling.centred), f"these columns were made dense: {why}")] * bool(
        len(scaling.centred)
    )
    if len(outcome.study.ladder) > 2:
        copies.append(
            (
                "nonlinear_features",
                WIDEST_FEATURE_MAP,
                "the nonlinear probes work on at most this many dense features",
            )
        )
    n_rows = len(cohort.rows)
    return [
        {
            "name": name,
            "n_rows": n_rows,
            "n_columns": width,
            "megabytes": 4 * n_rows * width / 2**20,
            "reason": reason,
        }
        for name, width, reason in copies
    ]


def folds_section(cohort: Cohort) -> dict[str, Any]:
    sizes = [len(train) for train, _ in cohort.splits]
    numbers = dict.fromkeys(("min", "median", "mean", "max", "mean_fraction_of_evaluation_cohort"))
    if sizes:
        mean = float(np.mean(sizes))
        numbers = dict(
            zip(
                numbers,
                (min(sizes), float(np.median(sizes)), mean, max(sizes), mean / len(cohort.rows)),
                strict=True,
            )
        )
    basis = "resubstitution" if cohort.plan == "resubstitution" else "held_out_folds" if sizes else None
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
            **numbers,
        },
    }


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
