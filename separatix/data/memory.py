"""How many rows fit under the cap on dense copies."""

from dataclasses import dataclass
from typing import Any

from scipy import sparse

WIDEST_FEATURE_MAP = 800  # float32 columns that a nonlinear probe may build
_FEWEST_ROWS = 200
_MOST_BATCH_ROWS = 60_000


@dataclass(frozen=True)
class Room:
    """The cohort's size, the parameter that set it, and whether the nonlinear probes' features fit."""

    max_rows: int
    limited_by: str
    for_feature_maps: bool
    batch_rows: int  # how many rows the refit takes at once


def find_room(X: Any, budget_rows: int, max_samples: int | None, max_dense_mb: float) -> Room:
    """Give up rows before probes, but keep enough rows to judge."""
    max_rows, limited_by = (budget_rows, "budget") if max_samples is None else (max_samples, "max_samples")
    cap, fewest = max_dense_mb * 2**20, min(_FEWEST_ROWS, X.shape[0], max_rows)
    row_bytes = 0 if sparse.issparse(X) or len(X.shape) == 1 else 8 * X.shape[1]
    if fewest * row_bytes > cap:
        raise ValueError(
            f"{fewest} rows of {X.shape[1]:,} dense columns take {fewest * row_bytes / 2**20:.2g} MB, over "
            f"max_dense_mb={max_dense_mb}. Raise max_dense_mb, or pass a sparse matrix or fewer columns."
        )
    for_feature_maps = fewest * 4 * WIDEST_FEATURE_MAP <= cap
    fitting = cap / max(row_bytes, 4 * WIDEST_FEATURE_MAP * for_feature_maps, 1)
    if fitting < max_rows:
        max_rows, limited_by = int(fitting), "max_dense_mb"
    return Room(max_rows, limited_by, for_feature_maps, int(min(fitting, _MOST_BATCH_ROWS)))
