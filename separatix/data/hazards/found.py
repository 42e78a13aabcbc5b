"""The record of the hazards that a cohort met."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hazards:
    """What was found in the sampled rows."""

    counters: tuple[int, ...] = ()  # columns left out
    n_copies: int = 0  # rows that repeat an earlier one, exactly or nearly
    n_near_copies: int = 0  # those of them that are not exact
    n_synthetic: int = 0  # interpolated rows, left out
    drift_block: int | None = None  # consecutive rows resampled as one
    drift_date: int | None = None  # the column that orders them, if the file does not
    drift_outlasts_blocks: bool = False
    stray_classes: tuple = ()
    n_stray_rows: int = 0
