"""Held-out predictions, back in the order of the caller's rows."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from separatix._targets import Target
from separatix.display.table import Table
from separatix.evidence.study import Study


def predictions_table(study: Study, models: Sequence[str]) -> Table:
    """Return one model's rows after another's. A column that a model does not give is NaN there."""
    table, (rows, entries) = study.table, _in_row_order(study)
    shared = {
        "row": rows,
        "fold": table.folds[entries],
        **_decoded("truth", table.truth[entries], table.target),
    }
    parts = []
    for model in models:
        column = table.columns[model]
        part = {"model": np.repeat(np.array([model], dtype=object), len(rows)), **shared}
        part |= _decoded("prediction", column.decisions[entries], table.target)
        if column.scores is not None:
            kind = "probability" if column.are_probabilities else "score"
            part |= _by_name(kind, column.scores[entries], table.target)
        parts.append(part)
    names, absent = dict.fromkeys(name for part in parts for name in part), np.full(len(rows), np.nan)
    return Table({name: np.concatenate([part.get(name, absent) for part in parts]) for name in names})


def _in_row_order(study: Study) -> tuple[np.ndarray, np.ndarray]:
    """Return the caller's tested rows, copies included, and where the table holds each one's prediction."""
    tested = study.table.tested
    shape = (len(study.table.rows), len(tested))
    held = sparse.csr_array((np.ones(len(tested), dtype=bool), (tested, np.arange(len(tested)))), shape)
    held = held[study.provenance.owners].sorted_indices()
    return study.provenance.members.repeat(np.diff(held.indptr)), held.indices


def _decoded(prefix: str, values: np.ndarray, target: Target) -> dict[str, np.ndarray]:
    decoded = target.decode(values)
    return {prefix: decoded} if decoded.ndim == 1 else _by_name(prefix, decoded, target)


def _by_name(prefix: str, values: np.ndarray, target: Target) -> dict[str, np.ndarray]:
    return {f"{prefix}[{name}]": column for name, column in zip(target.names.tolist(), values.T, strict=True)}
