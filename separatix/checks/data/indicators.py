"""Categories that were one-hot encoded, by the table encoder or by the caller."""

import numpy as np
from scipy import sparse

from separatix._arrays import Matrix, dense


def indicator_runs(columns: np.ndarray, values: np.ndarray) -> list[range]:
    """Return the runs of 0/1 columns of which a row has at most one, and most rows have one."""
    ones = values == 1
    flags = np.flatnonzero((ones | (values == 0)).all(1) & ones.any(1))
    runs, first, last, filled = [], 0, -1, 0
    for column, packed in zip(columns[flags].tolist(), np.packbits(ones[flags], axis=1), strict=True):
        rows = int.from_bytes(packed.tobytes())
        if (
            rows & filled or not filled or column > last + 3
        ):  # a rare level or two may be in none of these rows
            runs.append((range(first, last + 1), filled))
            first, filled = column, 0
        last, filled = column, filled | rows
    runs.append((range(first, last + 1), filled))
    return [run for run, rows in runs if len(run) > 1 and 2 * rows.bit_count() >= values.shape[1]]


def level_codes(X: Matrix, groups: list[range]) -> np.ndarray:
    """Return a number for each row's level in each group of indicators, (groups, rows)."""
    features = np.concatenate(groups)
    starts = np.cumsum([0, *map(len, groups)])
    fold = sparse.csr_array((features + 1.0, features, starts), shape=(len(groups), X.shape[1]))
    return dense(X @ fold.T).T
