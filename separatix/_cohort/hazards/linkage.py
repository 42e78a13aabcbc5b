"""Rows that agree in more than chance allows, whatever their other cells hold.

This is record linkage (Fellegi and Sunter): a match counts by how rare its value is.
"""

import numpy as np
from scipy.special import comb

from separatix._arrays import distinct
from separatix._cohort.cohort import Cohort, components
from separatix._cohort.hazards.copies import MAX_COPIES, without_crowds
from separatix._cohort.hazards.harm import MAX_TELLING, MIN_HARM
from separatix._cohort.standards import FINE
from separatix._cohort.survey import Survey

_MOST = 0.7  # of a row must match if no rare value does, since related columns agree together
_ROUNDS = 12  # of drawing columns to match on, so that some round misses the cells that differ


def linking_values(cohort: Cohort, survey: Survey) -> np.ndarray:
    """A join copies the target too, and a fine-grained one matches as seldom as any column."""
    y = cohort.target.main_outputs(1)
    return np.hstack([survey.values, y]) if len(distinct(y)) > FINE * len(y) else survey.values


def link_rows(values: np.ndarray, share: float = 1.0) -> np.ndarray:
    """Return a code shared by linked rows, which are a random ``share`` of their table."""
    n_rows = len(values)
    codes, surprises = _repeating_columns(values, share)
    needed = np.log(n_rows / MIN_HARM / share)  # so chance links too few rows to do harm
    if len(codes) < 2 or surprises.sum(0).max() < needed:
        return np.arange(n_rows)
    first, second = _candidate_pairs(codes, surprises.mean(1))
    agree = codes.take(first, 1) == codes.take(second, 1)
    possible = surprises.take(first, 1)
    matched = possible * agree
    evidence = matched.sum(0)
    ways_to_differ = np.log(comb(len(codes), np.arange(len(codes) + 1)))[agree.sum(0)]
    has_rare_match = matched.max(0, initial=0) > np.log(n_rows / (2 + MAX_COPIES * share))
    is_link = (has_rare_match | (evidence > _MOST * possible.sum(0))) & (evidence > needed + ways_to_differ)
    return without_crowds(components(first[is_link], second[is_link], n_rows))


def _repeating_columns(values: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's code and the surprise of matching it, as (columns, rows).

    Columns that hardly repeat say nothing, nor does one that only restates another in other units.
    """
    n_rows = len(values)
    columns = np.ascontiguousarray(values.T)
    ordered = np.sort(columns, axis=1)
    repeats = (ordered[:, 1:] == ordered[:, :-1]).mean(1)
    found = {}
    for at in [at for at in np.argsort(repeats) if MIN_HARM * share < repeats[at] < 1][:MAX_TELLING]:
        _, codes, sizes = np.unique(columns[at], return_inverse=True, return_counts=True)
        codes = codes.astype(np.int32)
        surprises = np.log(n_rows / sizes, dtype=np.float32)[codes] * ~np.isnan(columns[at])
        found[min(codes.tobytes(), (len(sizes) - 1 - codes).tobytes())] = (codes, surprises)
    return np.array([codes for codes, _ in found.values()]), np.array([each for _, each in found.values()])


def _candidate_pairs(codes: np.ndarray, entropies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return pairs of rows that agree in some random columns, just enough of them to tell rows apart."""
    rng = np.random.default_rng(0)
    n_rows = codes.shape[1]
    salted = codes * rng.integers(np.iinfo(np.int64).max, size=(len(codes), 1))
    pairs = []
    for _ in range(_ROUNDS):
        columns = rng.permutation(len(codes))
        count = np.searchsorted(np.cumsum(entropies[columns]), np.log(n_rows)) + 1
        keys = salted[columns[:count]].sum(0)
        order = np.argsort(keys)
        same = np.flatnonzero(np.diff(keys[order]) == 0)
        pairs.append(order[same] * n_rows + order[same + 1])
    return np.divmod(np.concatenate(pairs), n_rows)
