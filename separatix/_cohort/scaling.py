"""Put columns on one scale, with no units, no gaps and no sentinels."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import sparse

from separatix._arrays import Matrix, filled_columns, spread_rows, take_columns

_MIN_ORDINARY_ROWS = 10

MAX_COLUMNS = 300
_STEPS = 8

NARROW = 128  # up to this many columns, every probe sees all of them, dense
MAX_SPARSE_COLUMNS = 100_000
_CELLS_AT_ONCE = 200_000
# Dividing a rare flag or word by its tiny deviation would make it dwarf every other column.
_RARE_SCALE = 0.4


# How many distinct values may be cut from the (low, high) ends, the most first.
_CUTS = sorted(product(range(4), repeat=2), key=sum, reverse=True)[:-1]
_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3)]
_LONG_CODES = np.outer([-1, 1], [*_NINES, 99.9, 999.9, 9999.9]).ravel()
_CODES = np.r_[_LONG_CODES, -9, -8, -7, -2, -1, 9]


def find_sentinels(ordered: np.ndarray) -> dict[int, np.ndarray]:
    """Return each column's sentinel values, given the sorted columns (columns, rows), NaN last."""
    steps = np.diff(ordered, axis=1)
    widest = np.fmax.reduce(steps, axis=1, initial=0)
    span = np.fmax.reduce(ordered, axis=1) - ordered[:, 0]
    varied = ordered[:, ordered.shape[1] // 20] != ordered[:, -1 - ordered.shape[1] // 20]
    negative_code = (ordered[:, 0] < 0) & (widest >= 1) & np.isin(ordered[:, 0], _CODES)
    suspects = np.flatnonzero(((widest > 0.4 * span) | negative_code) & varied)
    finest = steps[suspects].min(1, where=steps[suspects] > 0, initial=np.inf)
    found = {int(column): _cut_off(ordered[column]) for column in suspects[widest[suspects] > 3 * finest]}
    return {column: values for column, values in found.items() if len(values)}


def target_sentinels(y: np.ndarray) -> np.ndarray:
    """Mark the cells of a quantity that hold a code such as -999. Any other extreme may be the real thing."""
    coded = np.zeros(y.shape, dtype=bool)
    for column in np.flatnonzero(np.isin([y.min(0), y.max(0)], _LONG_CODES).any(0)):
        codes = np.intersect1d(_cut_off(np.sort(y[:, column])), _LONG_CODES)
        coded[:, column] = np.isin(y[:, column], codes)
    return coded


def _cut_off(column: np.ndarray) -> np.ndarray:
    column = column[~np.isnan(column)]
    starts = np.r_[0, np.flatnonzero(np.diff(column)) + 1, len(column)]
    values, counts = column[starts[:-1]], np.diff(starts)
    for low, high in _CUTS:
        stop = len(values) - high
        if stop - low < 2 or starts[stop] - starts[low] < _MIN_ORDINARY_ROWS:
            continue
        ordinary, levels = column[starts[low] : starts[stop]], values[low:stop]
        ends = [end for end in (slice(low), slice(stop, None)) if len(values[end])]
        if all(_is_cut_off(values[end], counts[end], ordinary, levels) for end in ends):
            return np.r_[values[:low], values[stop:]]
    return values[:0]


def _is_cut_off(end: np.ndarray, counts: np.ndarray, ordinary: np.ndarray, levels: np.ndarray) -> bool:
    if not end.all():  # zero is an amount, however far it lies from the others
        return False
    gap = max(levels[0] - end[-1], end[0] - levels[-1])
    few = len(end) <= 2 and counts.sum() <= 4 * len(ordinary)
    if few and gap > _gap_needed(ordinary, len(levels), counts.min()):
        return True
    # A customary code that repeats needs less of a gap, and may fill most rows.
    apart = gap > 0.75 * (levels[-1] - levels[0]) or (end[-1] < 0 <= levels[0] and len(levels) >= 5)
    return bool(
        apart and counts.min() >= 3 and np.isin(end, _CODES).all() and gap > 3 * np.median(np.diff(levels))
    )


def _gap_needed(ordinary: np.ndarray, n_distinct: int, repeats: int) -> float:
    """Heavy tails and widely spaced levels make big gaps of their own, so they need a bigger one."""
    span = ordinary[-1] - ordinary[0]
    middle = ordinary[len(ordinary) * 9 // 10] - ordinary[len(ordinary) // 10]
    if middle == 0:
        return np.inf
    if n_distinct == 2 or (repeats == 1 and span > 5 * middle):
        return 90 * span
    return (5 if repeats > 1 and n_distinct >= 10 else 12) * span


# With only the column's mean in the gaps, a nonlinear probe would win by learning to impute.


@dataclass(frozen=True)
class Imputation:
    """A joint normal model of the scaled columns."""

    mean: np.ndarray
    precision: np.ndarray

    def fill(self, values: np.ndarray, missing: np.ndarray) -> None:
        """Set the missing cells to their conditional means, by conjugate gradients on all rows at once."""
        rows = np.flatnonzero(missing.any(1))
        gaps = missing[rows]
        left = gaps * (np.where(gaps, 0, self.mean - values[rows]).clip(-10, 10) @ self.precision)
        found, direction, size = np.zeros_like(left), left, np.vecdot(left, left)
        for _ in range(min(_STEPS, gaps.sum(1).max(initial=0))):
            pushed = gaps * (direction @ self.precision)
            length = (size / (np.vecdot(direction, pushed) + 1e-30))[:, None]
            found, left = found + length * direction, left - length * pushed
            before, size = size, np.vecdot(left, left)
            direction = left + (size / (before + 1e-30))[:, None] * direction
        values[missing] = (self.mean + found)[gaps]


def fit_imputation(values: np.ndarray, missing: np.ndarray, mean: np.ndarray) -> Imputation:
    """Estimate the covariances from the rows where both cells are present."""
    present, centred = (~missing).astype(float), np.where(missing, 0, values - mean).clip(-10, 10)
    pairs = present.T @ present
    spectrum, vectors = np.linalg.eigh(centred.T @ centred / (pairs + 2))
    # Such a matrix need not be positive, and few rows for so many columns overstate its structure.
    floor = 0.02 + values.shape[1] / len(values) - 2 * min(spectrum[0], 0)
    return Imputation(mean, (vectors / (np.maximum(spectrum, 0) + floor)) @ vectors.T)


@dataclass(frozen=True)
class Scaling:
    """A map from raw to float32 columns: centred columns, flags of missing cells, then sparse columns."""

    centred: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    fill: np.ndarray
    flagged: np.ndarray  # positions among the centred columns
    sentinels: dict[int, np.ndarray]  # by raw column
    n_missing: int
    n_sentinel_cells: int
    kept_sparse: np.ndarray
    sparse_scale: np.ndarray
    imputation: Imputation | None = None

    def transform(self, X: Matrix) -> Matrix:
        step = max(1, _CELLS_AT_ONCE // max(1, len(self.centred)))
        blocks = [self._centre(X[start : start + step]) for start in range(0, X.shape[0], step)]
        block = np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
        if not len(self.kept_sparse):
            return block if block.shape[1] else np.zeros((len(block), 1), dtype=np.float32)
        rest = sparse.csr_array(X[:, self.kept_sparse])
        rest.data = np.nan_to_num(rest.data / self.sparse_scale[rest.indices])
        return sparse.hstack([sparse.csr_array(block), rest], format="csr", dtype=np.float32)

    def masked(self, X: Matrix) -> Matrix:
        """Return the raw columns with NaN in place of their sentinels."""
        if not self.sentinels:
            return X
        X = X.copy()
        for column, values in self.sentinels.items():
            if isinstance(X, np.ndarray):
                X[np.isin(X[:, column], values), column] = np.nan
            else:
                X.data[(X.indices == column) & np.isin(X.data, values)] = np.nan
        return X

    def flag_names(self, names: np.ndarray) -> list[str]:
        """Name the flags of missing cells, given the raw columns' names."""
        return [f"{name} is missing" for name in names[self.centred[self.flagged]]]

    def unscale(self, coef: np.ndarray, n_columns: int) -> np.ndarray:
        """Return a linear model's coefficients for the raw columns, then for the flags."""
        ends = np.cumsum([len(self.centred), len(self.flagged), len(self.kept_sparse)])
        centred, flags, rest, _ = np.split(coef, ends, axis=1)
        raw = np.zeros((len(coef), n_columns))
        raw[:, self.centred], raw[:, self.kept_sparse] = centred / self.scale, rest / self.sparse_scale
        return np.hstack([raw, flags])

    def _centre(self, X: Matrix) -> np.ndarray:
        scaled, missing = self._scale(X)
        if self.imputation is not None and missing.any():
            self.imputation.fill(scaled, missing)
        return np.hstack([scaled, missing[:, self.flagged]], dtype=np.float32)

    def _scale(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return the centred columns, with the mean in each missing cell, and those cells."""
        raw = take_columns(X, self.centred)
        missing = np.isnan(raw)
        for column, values in self.sentinels.items():
            at = np.searchsorted(self.centred, column)
            missing[:, at] |= np.isin(raw[:, at], values)
        scaled = (np.where(missing, self.fill, raw) if missing.any() else raw) - self.centre
        scaled /= self.scale
        return scaled.clip(-1e6, 1e6, out=scaled), missing


def fit_scaling(X: Matrix, leave_out: tuple[int, ...] = ()) -> Scaling:
    """Learn the map from a float64 matrix. Constant columns are dropped."""
    columns, kept_sparse = _split_columns(X, leave_out)
    step = max(1, _CELLS_AT_ONCE // X.shape[0])
    parts = [_describe(X, columns[start : start + step]) for start in range(0, max(1, len(columns)), step)]
    centre, scale, fill, gaps, coded = np.hstack([numbers for numbers, _ in parts])
    # A column with one value, present or not, still says something through its flag.
    used = (scale > 0) | ((gaps > 0) & (gaps < X.shape[0]))
    sentinels = {column: values for _, found in parts for column, values in found.items()}
    scaling = Scaling(
        centred=columns[used],
        centre=centre[used],
        scale=np.where(scale > 0, scale, np.inf)[used],
        fill=fill[used],
        flagged=np.flatnonzero(gaps[used] >= 3),
        sentinels=sentinels,
        n_missing=int(gaps.sum() - coded.sum()),
        n_sentinel_cells=int(coded.sum()),
        kept_sparse=kept_sparse,
        sparse_scale=_sparse_scale(X[:, kept_sparse]) if len(kept_sparse) else np.ones(0),
    )
    if not len(scaling.flagged) or len(scaling.centred) > MAX_COLUMNS:
        return scaling
    mean = (scaling.fill - scaling.centre) / scaling.scale
    return replace(
        scaling, imputation=fit_imputation(*scaling._scale(X[spread_rows(X.shape[0], 5000)]), mean)
    )


def _split_columns(X: Matrix, leave_out: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns to centre and those to keep sparse. Centring a filled column costs no memory."""
    filled = np.setdiff1d(filled_columns(X), leave_out)
    if isinstance(X, np.ndarray):
        return filled, filled[:0]
    counts = np.bincount(X.indices[X.data != 0], minlength=X.shape[1])
    counts[list(leave_out)] = 0
    if np.count_nonzero(counts) <= NARROW:
        return np.flatnonzero(counts), filled[:0]
    counts[filled] = 0
    shared = np.flatnonzero(counts > 1)  # a column seen in one row cannot help with another
    return filled, np.sort(shared[np.argsort(-counts[shared], kind="stable")[:MAX_SPARSE_COLUMNS]])


def _describe(X: Matrix, columns: np.ndarray) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Return each column's median, scale, mean, missing cells and sentinel cells; and its sentinels."""
    ordered = np.array(take_columns(X, columns).T, order="C")
    ordered.sort(axis=1)
    sentinels, coded = find_sentinels(ordered), np.zeros(len(columns))
    for at, values in sentinels.items():
        hit = np.isin(ordered[at], values)
        ordered[at], coded[at] = np.sort(np.where(hit, np.nan, ordered[at])), hit.sum()
    missing = np.isnan(ordered)
    present = np.maximum(X.shape[0] - missing.sum(1), 1)
    centre = np.nan_to_num(ordered[np.arange(len(columns)), present // 2])
    ordered -= centre[:, None]
    ordered[missing] = 0
    size = np.abs(ordered).max(1)
    size[size <= 1e-14 * np.abs(centre)] = 0  # rounding error about a constant
    ordered /= np.where(size > 0, size, np.inf)[:, None]  # so that no square overflows or vanishes
    mean = ordered.sum(1) / present
    deviation = np.sqrt(np.maximum(np.vecdot(ordered, ordered) / present - mean**2, 0))
    typical = np.abs(ordered).sum(1) / np.maximum(np.count_nonzero(ordered, axis=1), 1)
    scale = size * np.maximum(deviation, _RARE_SCALE * typical)
    numbers = np.array([centre, scale, centre + size * mean, missing.sum(1), coded])
    return numbers, {int(columns[at]): values for at, values in sentinels.items()}


def _sparse_scale(X: sparse.csr_array) -> np.ndarray:
    values, peak = np.nan_to_num(X.data), np.zeros(X.shape[1])
    np.maximum.at(peak, X.indices, np.abs(values))
    values /= np.where(peak > 0, peak, 1)[X.indices]  # so that no square overflows or vanishes
    count, total, size, square = (
        np.bincount(X.indices, part, X.shape[1]) for part in (values != 0, values, np.abs(values), values**2)
    )
    deviation = np.sqrt(np.maximum(square / X.shape[0] - (total / X.shape[0]) ** 2, 0))
    return np.where(count > 0, peak * np.maximum(deviation, _RARE_SCALE * size / np.maximum(count, 1)), 1)
