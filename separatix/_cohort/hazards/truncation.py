"""Rows that were drawn between two others and then cut to whole numbers, as imbalanced-learn does.

On a coarse grid real rows lie between others too. So a class is set beside three controls: the class
with the fewest such rows, its own columns shuffled, and the same search for rows that were rounded up.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from separatix._arrays import batches, ratio, spread_rows
from separatix._cohort.hazards.copies import hash_rows
from separatix._cohort.hazards.interpolation import (
    NEIGHBOURS,
    opposite_pairs,
    reach,
    rounding_steps,
    sides_of,
    some,
)
from separatix._cohort.standards import EXCESS, LEVEL, LOOK, MAX_OUTPUTS, MIN_ROWS, SAMPLE
from separatix._solvers.neighbors import nearest


class Cut(NamedTuple):
    made: np.ndarray  # marks
    is_suspect: bool  # some class has too many such rows, but they may be real


def find_cut(values: np.ndarray, codes: np.ndarray, n_copies: np.ndarray) -> Cut:
    """Search the large classes. ``n_copies`` says how many of the caller's rows each row stands for."""
    made = np.zeros(len(codes), dtype=bool)
    values = values[:, np.isfinite(values).all(0)]  # a sampler takes no missing cells
    if values.shape[1] < 2:
        return Cut(made, False)
    classes = [_Class.of(values, np.flatnonzero(codes == code), n_copies) for code in _large(codes, n_copies)]
    crowded = [each for each in classes if each.is_crowded()]
    if not crowded:
        return Cut(made, False)
    untouched = min(each.share_explained() for each in classes)
    is_suspect = False
    for each in crowded:
        if not each.stands_out(untouched):
            continue
        if _exceeds(each.share_between, each.cells.mirrored().share_between(LOOK)):
            made[each.rows] = True  # so that repeats go too
            made[each.rows[each.distinct]] = each.cells.peel()
        else:
            is_suspect |= each.share_between > 1 / 2
    return Cut(made, is_suspect)


@dataclass(frozen=True)
class _Cells:
    """Distinct rows. Before it was cut, each lay within ``radii`` of its point plus its ``shifts``."""

    points: np.ndarray
    shifts: np.ndarray
    radii: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> _Cells:
        is_whole = (values == values.round()).all(0)
        sizes = np.abs(values).max(0)
        steps = rounding_steps(np.sort(values[spread_rows(len(values), SAMPLE)], axis=0))
        # Cutting goes towards zero, so a zero may come from either side.
        above = is_whole & (values >= 0)
        below = is_whole & (values <= 0) & (values < 0).any(0)
        slack = np.where(is_whole, 0, steps + 2 * np.finfo(np.float32).eps * sizes)
        size = max(sizes.max(), 1)  # so that no square overflows
        points = values / size
        shifts = (1.0 * above - below) / 2
        radii = (1.0 * above + below) / 2 + slack
        return cls(points - points[0], shifts / size, radii / size)

    def mirrored(self) -> _Cells:
        return replace(self, shifts=-self.shifts)

    def share_between(self, at_most: int) -> float:
        rows = np.arange(len(self.points))
        return float(self._are_between(some(rows, at_most), rows, NEIGHBOURS).mean())

    def peel(self) -> np.ndarray:
        """Mark the rows between others. Each round thins the crowd, which brings more ends into view."""
        found = np.zeros(len(self.points), dtype=bool)
        share = 1.0
        while share > LEVEL and not found.all():
            rest = np.flatnonzero(~found)
            found[rest] = self._are_between(rest, rest, reach(rest))
            share = found[rest].mean()
        return found

    def _are_between(self, asked: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
        count = min(count, len(among))
        near = among[nearest(self.points[asked] + self.shifts[asked], self.points[among], count)[0]]
        found = np.zeros(len(asked), dtype=bool)
        for part in batches(len(asked), count * count):
            arrows = self.points[near[part]] - self.points[asked[part], None]
            rows, first, second = opposite_pairs(sides_of(arrows))
            cells = asked[part][rows]
            starts, stops = (arrows[rows, end] - self.shifts[cells] for end in (first, second))
            found[part][rows[_cross(starts, stops, self.radii[cells])]] = True
        return found


@dataclass(frozen=True)
class _Class:
    """The rows with one label."""

    rows: np.ndarray
    values: np.ndarray
    distinct: np.ndarray  # positions among the rows
    n_with_copies: int
    cells: _Cells

    @classmethod
    def of(cls, values: np.ndarray, rows: np.ndarray, n_copies: np.ndarray) -> _Class:
        own = values[rows]
        distinct = np.sort(np.unique(hash_rows(own), return_index=True)[1])
        return cls(rows, own, distinct, int(n_copies[rows].sum()), _Cells.of(own[distinct]))

    def is_crowded(self) -> bool:
        """Take a first look, at a few rows."""
        return EXCESS * self.cells.share_between(MIN_ROWS) > 1

    @cached_property
    def share_between(self) -> float:
        return self.cells.share_between(LOOK)

    def share_explained(self) -> float:
        """Return the share of rows that lie between two others or, as cutting leaves many, repeat one."""
        return 1 - (1 - self.share_between) * len(self.distinct) / self.n_with_copies

    def stands_out(self, untouched: float) -> bool:
        """A class that is merely tight stays so when each of its columns is shuffled."""
        share = self.share_explained()
        if not _exceeds(share, untouched):
            return False
        shuffled = np.random.default_rng(0).permuted(self.values, axis=0)
        rows = np.arange(len(shuffled))
        return _exceeds(share, _Class.of(shuffled, rows, np.ones(len(rows))).share_explained())


def _large(codes: np.ndarray, n_copies: np.ndarray) -> np.ndarray:
    sizes = np.bincount(codes, n_copies)
    largest = np.argsort(sizes)[-MAX_OUTPUTS:]
    return largest[sizes[largest] >= MIN_ROWS]


def _exceeds(share: float, control: float) -> bool:
    """Compare the odds, each as if one more row of the look had fallen either way."""
    odds, odds_of_control = ((each * LOOK + 1) / ((1 - each) * LOOK + 1) for each in (share, control))
    return odds > EXCESS * odds_of_control


def _cross(starts: np.ndarray, stops: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Say whether each segment passes through the inside of its box around the origin."""
    lengths = np.abs(stops - starts)
    to_middle = -starts * np.sign(stops - starts)
    enters = ratio(to_middle - radii, lengths).max(1, initial=0)
    leaves = ratio(to_middle + radii, lengths, 1.0).min(1, initial=1)
    return leaves - enters > np.finfo(np.float32).eps  # to touch a corner is not to pass through
