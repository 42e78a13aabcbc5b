"""Copies with so much noise that no gap parts them from other rows.

They still form clumps. A row's nearest neighbours are closer than the next ones would suggest, unlike those
in a cloud, a grid or a large cluster. They lie on all sides of it, unlike those on a curve or a sheet. And
only they share its target, where real signal reaches the next ones too.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from separatix._arrays import ratio, spread_rows
from separatix._cohort.cohort import components, renumbered
from separatix._cohort.hazards.copies import MAX_COPIES
from separatix._cohort.hazards.harm import CLEAR
from separatix._cohort.standards import EXCESS, LOOK, MIN_CASES, SAMPLE
from separatix._targets import Target

NEIGHBOURS = 10  # more than a row has copies, so that the last shows how far apart unrelated rows lie
_AROUND = 40  # neighbours, which reach over several clumps


@dataclass(frozen=True)
class Likeness:
    """Which rows have almost the same target."""

    target: Target
    usual: np.ndarray  # the distance between any two rows, in each output
    chance: float = 0.0  # that any two rows agree

    @classmethod
    def of(cls, target: Target) -> Self:
        rows, others = np.random.default_rng(0).spawn(1)[0].integers(len(target), size=(2, SAMPLE))
        usual = target.distances(rows, others).reshape(SAMPLE, -1).mean(0)
        likeness = cls(target, np.where(usual > 0, usual, np.inf))
        return replace(likeness, chance=float(likeness.agree(rows, others).mean()))

    def agree(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        distances = self.target.distances(rows, others).reshape(len(rows), -1) / self.usual
        return EXCESS * distances.mean(1) < 1

    def agree_with_each(self, rows: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        return np.column_stack([self.agree(rows, others) for others in neighbours.T])

    def is_local(self, nearest: np.ndarray, around: np.ndarray, times: float) -> bool:
        """Say whether agreement with the nearest rows beats chance so many times as far as that around."""
        is_large = nearest.mean() - self.chance > times * (around.mean() - self.chance)
        return bool(is_large) and _is_clear(nearest.astype(float) - around)


def glimpse_copies(points: np.ndarray, likeness: Likeness) -> tuple[np.ndarray, np.ndarray] | None:
    """A first look. Return a few pairs of rows that may be copies, or None if the rows are not clumped."""
    if len(points) <= _AROUND:
        return None
    rows = slab_rows(points, SAMPLE)
    slab = points[rows]
    at = np.arange(len(rows))[spread_rows(len(rows), LOOK)]
    remoteness = np.c_[slab[at], np.ones(len(at))] @ np.c_[-2 * slab, (slab**2).sum(1)].T
    remoteness[np.arange(len(at)), at] = np.inf
    asked = rows[at]
    nearest = rows[remoteness.argmin(1)]
    agree = likeness.agree(asked, nearest)
    if not _is_clear(agree - likeness.chance):
        return None
    beyond = rows[np.argpartition(remoteness, NEIGHBOURS)[:, NEIGHBOURS]]
    if not likeness.is_local(agree, likeness.agree(asked, beyond), 2):
        return None
    return asked[agree], nearest[agree]


def find_clumps(points: np.ndarray, likeness: Likeness) -> np.ndarray | None:
    """Return a code shared by close rows whose target the rows around them do not share, or None."""
    tree = KDTree(points)
    asked = np.arange(tree.n)[spread_rows(tree.n, SAMPLE)]
    distances, neighbours = _neighbours(tree, asked, _AROUND)
    if not _has_plateau(distances) or _are_flat(points, asked, neighbours[:, :NEIGHBOURS]):
        return None
    agree = likeness.agree_with_each(asked, neighbours[:, :MAX_COPIES])
    around = agree[:, NEIGHBOURS:].mean(1)
    if not likeness.is_local(agree[:, 0], around, EXCESS):
        return None
    width = _width(distances[:, :NEIGHBOURS], agree[:, :NEIGHBOURS] - around[:, None])
    return _linked(tree, width, likeness)


def slab_rows(points: np.ndarray, size: int) -> np.ndarray:
    """Near-copies lie side by side in any one column, so a thin slab of rows holds both of a pair."""
    size = min(size, len(points))
    return np.argpartition(np.abs(points[:, (points.shape[1] - 1) // 2]), size - 1)[:size]


def _neighbours(tree: KDTree, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    distances, neighbours = tree.query(tree.data[rows], count + 1)
    is_own = neighbours == rows[:, None]  # among equal rows, a row need not come first
    return distances[:, 1:], np.where(is_own, neighbours[:, :1], neighbours)[:, 1:]


def _has_plateau(distances: np.ndarray) -> bool:
    """Say whether the count of neighbours stalls at a short distance, and rises faster further out.

    Among independent rows in m dimensions, k times the k-th step in log distance is exponential with
    mean 1 / m. A clump makes the early steps longer than the late ones, and less even (Greenwood's test).
    """
    is_apart = (distances[:, 0] > 0) & (distances[:, 0] < distances[:, NEIGHBOURS])  # unlike rounded rows
    if is_apart.sum() < MIN_CASES:
        return False
    steps = np.diff(np.log(distances[is_apart])) * np.arange(1, _AROUND)
    early, late = np.array_split(steps, 2, axis=1)
    first = steps[:, :NEIGHBOURS]
    unevenness = (first**2).sum(1) / first.sum(1) ** 2 - 2 / (NEIGHBOURS + 1)
    # Close rows share their steps, and a bent sheet is a little uneven too.
    return _is_clear(early.mean(1) - late.mean(1)) and _is_clear(unevenness, EXCESS)


def _are_flat(points: np.ndarray, rows: np.ndarray, neighbours: np.ndarray) -> bool:
    """Say whether the directions from a typical row to its neighbours hardly leave a plane."""
    offsets = points[neighbours] - points[rows, None]
    directions = ratio(offsets, np.linalg.norm(offsets, axis=2, keepdims=True))
    spreads = np.linalg.svdvals(directions)
    return bool(np.median(EXCESS * spreads[:, 2] - spreads[:, 0]) < 0)


def _is_clear(excess: np.ndarray, times: float = 1) -> bool:
    return bool(excess.mean() > times * CLEAR * excess.std() / np.sqrt(len(excess)))


def _width(distances: np.ndarray, excess: np.ndarray) -> float:
    """Return the median distance between copies: half of the excess agreement lies within it."""
    order = np.argsort(distances, axis=None)
    total = np.cumsum(excess.ravel()[order])
    return float(distances.ravel()[order][np.argmax(total >= total.max() / 2)])


def _linked(tree: KDTree, width: float, likeness: Likeness) -> np.ndarray:
    """Link close rows whose targets agree. Longer links may form only smaller sets, lest clumps merge."""
    each = np.arange(tree.n)
    distances, neighbours = _neighbours(tree, each, NEIGHBOURS)
    distances[~likeness.agree_with_each(each, neighbours)] = np.inf
    codes = each
    for most in range(MAX_COPIES, NEIGHBOURS - 1, -1):
        rows, ranks = np.nonzero(distances <= width * MAX_COPIES / most)
        sets = components(rows, neighbours[rows, ranks], tree.n)
        codes = np.where(np.bincount(sets)[sets] <= most, codes.max() + 1 + sets, codes)
    return renumbered(codes)
