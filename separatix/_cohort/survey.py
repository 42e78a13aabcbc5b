"""The caller's columns as plain numbers, in which the hazards are sought."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatix._arrays import Matrix, count_steps, dense, filled_columns, select_columns, spread_rows
from separatix._cohort.preparation import Columns
from separatix._cohort.standards import MIN_LEVELS, SAMPLE

MAX_SURVEYED = 64  # columns: structure among the rows shows in any few dozen
_AT_EACH_END = 16  # of them, since that is where IDs and times usually stand


@dataclass(frozen=True)
class Survey:
    """One number for each row and column. A category is a code for its level."""

    values: np.ndarray
    sources: np.ndarray  # each column's position in X
    names: tuple[str, ...]
    is_category: np.ndarray

    @cached_property
    def is_measured(self) -> np.ndarray:
        n_levels = 1 + count_steps(self.values[spread_rows(len(self.values), SAMPLE)])
        return (n_levels >= MIN_LEVELS) & ~self.is_category


def survey_columns(matrix: Matrix, columns: Columns, hidden: tuple[int, ...]) -> Survey:
    """Read some columns of every kind but text: of a wide table, both ends and a spread between."""
    if columns.encoder is None:
        sources = _some(np.setdiff1d(filled_columns(matrix), hidden))
        names = tuple(map(columns.name, sources))
        return Survey(
            dense(select_columns(matrix, sources)), sources, names, np.zeros(len(sources), dtype=bool)
        )
    readings = columns.readings
    usable = [at for at, reading in enumerate(readings) if reading.n_features and reading.kind != "text"]
    sources = _some(np.setdiff1d(usable, hidden).astype(np.intp))
    starts = np.searchsorted(columns.encoder.sources_, sources)
    values = np.asfortranarray(dense(matrix[:, starts]))
    is_category = np.array([readings[source].kind == "category" for source in sources], dtype=bool)
    for at in np.flatnonzero(is_category):
        width = readings[sources[at]].n_features
        values[:, at] = matrix[:, starts[at] : starts[at] + width] @ np.arange(1.0, width + 1)
    return Survey(values, sources, tuple(readings[source].name for source in sources), is_category)


def _some(sources: np.ndarray) -> np.ndarray:
    if len(sources) <= MAX_SURVEYED:
        return sources
    between = sources[_AT_EACH_END:-_AT_EACH_END]
    ends = np.r_[sources[:_AT_EACH_END], sources[-_AT_EACH_END:]]
    return np.union1d(ends, between[spread_rows(max(len(between), 1), max(MAX_SURVEYED - len(ends), 1))])
