"""Whether a row lies on the segment between two others, up to the rounding of its columns."""

from dataclasses import dataclass, replace

import numpy as np

from separatix._arrays import batches, ratio, spread_rows
from separatix._cohort.standards import MAX_CELLS, MIN_CASES, MIN_LEVELS, SAMPLE
from separatix._solvers.neighbors import nearest

NEIGHBOURS = 40  # among which a segment's ends are sought
_OFF_LINE = 0.01  # of the neighbours' distance, since correlated columns line up more than chance would


@dataclass(frozen=True)
class Grid:
    """Rows in the caller's units, in which a sampler sought neighbours too.

    ``steps`` says what each column was rounded to, if at all. Only the ``tested`` columns must be in line,
    beyond that to within ``off_line`` of the neighbours' distance.
    """

    points: np.ndarray
    steps: np.ndarray
    tested: np.ndarray | slice
    off_line: float

    @classmethod
    def of(cls, values: np.ndarray) -> Grid:
        ordered = np.sort(values[spread_rows(len(values), SAMPLE)], axis=0)
        points = np.subtract(values, ordered[0], order="C")
        points[np.isnan(points)] = 0
        size = max(np.abs(points).max(), np.finfo(float).tiny)  # so that no square overflows or vanishes
        points /= size
        return cls(points, rounding_steps(ordered) / size, slice(None), _OFF_LINE)

    def testing(self, columns: np.ndarray) -> Grid:
        return replace(self, tested=columns)

    def exactly(self) -> Grid:
        """Return the grid on which only rounding may take a row off its line."""
        return replace(self, off_line=0.0)

    def distances(self, asked: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Return how far each asked row is from the nearest other, rounded so that equal ones tie."""
        near = among[nearest(self.points[asked], self.points[among], 2)[0]]
        lengths = np.linalg.norm(self.points[near] - self.points[asked, None], axis=2)
        return np.where(near == asked[:, None], np.inf, lengths).min(1).astype(np.float32)

    def chances(self, asked: np.ndarray, among: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Seek each asked row between two of its ``count`` neighbours.

        Return how many pairs would be as well in line by chance, or infinity if none is; and the nearer end.
        """
        near = among[nearest(self.points[asked], self.points[among], min(count, len(among)))[0]]
        chances = np.full(len(asked), np.inf)
        ends = asked.copy()
        for part in batches(len(asked), count * count):
            arrows = (self.points[near[part]] - self.points[asked[part], None])[:, :, self.tested]
            rows, at, found = _pairs_in_line(arrows, self.steps[self.tested], self.off_line)
            order = np.argsort(-found)  # so that each row's least is written last
            chances[part][rows[order]] = found[order]
            ends[part][rows[order]] = near[part][rows[order], at[order]]
        return chances, ends


def some(rows: np.ndarray, at_most: int) -> np.ndarray:
    return rows[spread_rows(len(rows), at_most)]


def reach(asked: np.ndarray) -> int:
    """Return how many neighbours each of these rows can afford."""
    return max(NEIGHBOURS, int(np.sqrt(MAX_CELLS / len(asked))))


def rounding_steps(ordered: np.ndarray) -> np.ndarray:
    """A rounded column has few values, or takes its least step often."""
    gaps = np.diff(ordered, axis=0)
    moves = gaps > 0
    least = np.where(moves, gaps, np.inf).min(0, initial=np.inf)
    n_moves = moves.sum(0)
    n_least = (moves & (gaps < 2 * least)).sum(0)
    is_rounded = (n_moves < MIN_LEVELS) | (n_least >= np.minimum(MIN_CASES, n_moves / 2))
    return np.where(is_rounded & moves.any(0), least, 0)


def opposite_pairs(sides: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each row with two neighbours never on the same side of it: no rounding takes it past an end."""
    clashes = sides @ sides.mT
    is_other = np.diagonal(clashes, axis1=1, axis2=2) > 0
    return np.nonzero(np.triu(clashes == 0, 1) & is_other[:, None] & is_other[:, :, None])


def sides_of(arrows: np.ndarray) -> np.ndarray:
    return np.concatenate([arrows > 0, arrows < 0], axis=2, dtype=np.float32)


def _pairs_in_line(arrows: np.ndarray, steps: np.ndarray, off_line: float) -> tuple[np.ndarray, ...]:
    """Return each such pair's row, its nearer end and its chance, given (rows, neighbours, columns)."""
    sides = sides_of(arrows)
    rows, first, second = opposite_pairs(sides)
    sizes = np.abs(arrows)
    spreads = sizes.mean(1)[rows]
    covered = sizes[rows, first]
    lengths = covered + sizes[rows, second]
    along = _along(covered, lengths, steps + off_line * spreads)
    kept = ~np.isnan(along)
    rows, along, lengths, spreads = rows[kept], along[kept, None], lengths[kept], spreads[kept]
    nearer = np.where(2 * along[:, 0] < 1, first[kept], second[kept])
    miss = ratio(np.abs(covered[kept] - along * lengths) - steps, spreads).max(1, initial=0, keepdims=True)

    # The nearer end sets the direction. How likely is it that a neighbour then lies just opposite?
    on_other_sides = np.prod(1 - sides[rows, nearer] * sides.mean(1)[rows], axis=1, dtype=float)
    room = np.minimum(along, 1 - along) * spreads * (lengths > 0)
    in_line = ratio(steps + miss * spreads, room, 1.0).clip(np.finfo(float).eps, 1)
    n_pairs = arrows.shape[1] ** 2 / 2
    return rows, nearer, n_pairs * on_other_sides * in_line.prod(1) / in_line.min(1)


def _along(covered: np.ndarray, lengths: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """Return how far along its segment each row lies, or NaN if its columns cannot agree on that."""
    least = ratio(covered - slack, lengths).max(1, initial=0)
    most = ratio(covered + slack, lengths, 1.0).min(1, initial=1)
    weights = ratio(lengths, slack**2)
    fitted = ratio(np.vecdot(weights, covered), np.vecdot(weights, lengths))
    return np.where(least <= most, fitted.clip(least, most), np.nan)
