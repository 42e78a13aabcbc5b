"""Put columns on one scale, with no units, no gaps, no sentinels and no wild cells."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from separatix._arrays import Matrix, count_columns, filled_columns, select_columns, spread_rows, take_columns
from separatix._cohort.codes import MIN_REPEATS, find_sentinels
from separatix._cohort.imputation import IMPUTATION_ROWS, MAX_IMPUTED_COLUMNS, Imputation, fit_imputation
from separatix._cohort.wild import find_limits, find_sparse_limits, wild_rows
from separatix._targets import Target

NARROW = 128  # up to this many columns, every probe sees all of them, dense
MAX_SPARSE_COLUMNS = 100_000  # the commonest, which bounds the time and the memory
_CELLS_AT_ONCE = 200_000
# Dividing a rare flag or word by its tiny deviation would make it dwarf every other column.
_RARE_SCALE = 0.4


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
    sparse_limits: np.ndarray  # (2, sparse columns)
    limits: np.ndarray  # (2, centred columns): cells beyond them are pulled in
    codes: tuple[tuple[int, float], ...]  # by raw column, the sentinels that one flag would confuse
    imputation: Imputation | None = None

    def transform(self, X: Matrix) -> Matrix:
        step = max(1, _CELLS_AT_ONCE // max(1, len(self.centred)))
        blocks = [self._centre(X[start : start + step]) for start in range(0, X.shape[0], step)]
        block = np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
        if not len(self.kept_sparse):
            return block if block.shape[1] else np.zeros((len(block), 1), dtype=np.float32)
        rest = _clipped(select_columns(X, self.kept_sparse), self.sparse_limits)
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
        missing = [f"{name} is missing" for name in names[self.centred[self.flagged]]]
        return missing + [f"{names[column]} is {code:g}" for column, code in self.codes]

    def wild_cells(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and the raw columns of the cells that are pulled in."""
        values = take_columns(X, self.centred)
        rows, at = np.nonzero((values < self.limits[0]) | (values > self.limits[1]))
        columns = self.centred[at]
        is_wild = np.ones(len(rows), dtype=bool)
        for column, codes in self.sentinels.items():
            is_wild &= (columns != column) | ~np.isin(values[rows, at], codes)
        if not len(self.kept_sparse):
            return rows[is_wild], columns[is_wild]
        rest = sparse.coo_array(select_columns(X, self.kept_sparse))
        low, high = self.sparse_limits[:, rest.col]
        is_far = (rest.data < low) | (rest.data > high)
        far_columns = self.kept_sparse[rest.col[is_far]]
        return np.r_[rows[is_wild], rest.row[is_far]], np.r_[columns[is_wild], far_columns]

    def unscale(self, coef: np.ndarray, n_columns: int) -> np.ndarray:
        """Return a linear model's coefficients for the raw columns, then for the flags."""
        ends = np.cumsum([len(self.centred), len(self.flagged) + len(self.codes), len(self.kept_sparse)])
        centred, flags, rest, _ = np.split(coef, ends, axis=1)
        raw = np.zeros((len(coef), n_columns))
        raw[:, self.centred] = centred / self.scale
        raw[:, self.kept_sparse] = rest / self.sparse_scale
        return np.hstack([raw, flags])

    def _centre(self, X: Matrix) -> np.ndarray:
        scaled, missing = self._scale(X)
        if self.imputation is not None and missing.any():
            self.imputation.fill(scaled, missing)
        coded = [take_columns(X, np.array([column])) == code for column, code in self.codes]
        return np.hstack([scaled, missing[:, self.flagged], *coded], dtype=np.float32)

    def _scale(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return the centred columns, with the mean in each missing cell, and those cells."""
        raw = take_columns(X, self.centred)
        missing = np.isnan(raw)
        for column, values in self.sentinels.items():
            at = np.searchsorted(self.centred, column)
            missing[:, at] |= np.isin(raw[:, at], values)
        scaled = np.clip(np.where(missing, self.fill, raw) if missing.any() else raw, *self.limits)
        scaled -= self.centre
        scaled /= self.scale
        return scaled.clip(-1e6, 1e6, out=scaled), missing


def fit_scaling(X: Matrix, leave_out: tuple[int, ...] = (), target: Target | None = None) -> Scaling:
    """Learn the map from a float64 matrix. Constant columns are dropped.

    A far cell is no slip in a row whose ``target`` is as far out, so its column is left as it is.
    """
    is_quantity = target is not None and target.values.dtype.kind == "f"
    vouched = wild_rows(target.values) if target is not None and is_quantity else np.arange(0)
    columns, kept_sparse = _split_columns(X, leave_out)
    step = max(1, _CELLS_AT_ONCE // X.shape[0])
    starts = range(0, max(1, len(columns)), step)
    parts = [_describe(X, columns[start : start + step], vouched, len(kept_sparse) > 0) for start in starts]
    centre, scale, fill, gaps, coded, low, high = np.hstack([numbers for numbers, _ in parts])
    # A column with one value, present or not, still says something through its flag.
    used = (scale > 0) | ((gaps > 0) & (gaps < X.shape[0]))
    sentinels = {column: values for _, found in parts for column, values in found.items()}
    rest = sparse.csr_array(select_columns(X, kept_sparse))
    sparse_limits = find_sparse_limits(rest, vouched)
    scaling = Scaling(
        centred=columns[used],
        centre=centre[used],
        scale=np.where(scale > 0, scale, np.inf)[used],
        fill=fill[used],
        flagged=np.flatnonzero(gaps[used] >= MIN_REPEATS),
        sentinels=sentinels,
        n_missing=int(gaps.sum() - coded.sum()),
        n_sentinel_cells=int(coded.sum()),
        kept_sparse=kept_sparse,
        sparse_scale=_sparse_scale(_clipped(rest, sparse_limits)) if len(kept_sparse) else np.ones(0),
        sparse_limits=sparse_limits,
        limits=np.array([low, high])[:, used],
        codes=_confusable(sentinels, set(columns[gaps - coded >= MIN_REPEATS].tolist())),
    )
    if not len(scaling.flagged) or len(scaling.centred) > MAX_IMPUTED_COLUMNS:
        return scaling
    mean = (scaling.fill - scaling.centre) / scaling.scale
    values, missing = scaling._scale(X[spread_rows(X.shape[0], IMPUTATION_ROWS)])
    return replace(scaling, imputation=fit_imputation(values, missing, mean))


def _confusable(sentinels: dict[int, np.ndarray], with_gaps: set[int]) -> tuple[tuple[int, float], ...]:
    """Return the sentinels that need a flag of their own, beside their column's flag of missing cells."""
    return tuple(
        (column, code)
        for column, codes in sentinels.items()
        for code in codes[column not in with_gaps :].tolist()
    )


def _split_columns(X: Matrix, leave_out: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns to centre and those to keep sparse. Centring a filled column costs no memory."""
    filled = np.setdiff1d(filled_columns(X), leave_out)
    if isinstance(X, np.ndarray):
        return filled, filled[:0]
    columns, counts = count_columns(X.indices[X.data != 0], X.shape[1])
    is_kept = ~np.isin(columns, leave_out)
    if is_kept.sum() <= NARROW:
        return columns[is_kept], filled[:0]
    # A column seen in one row cannot help with another.
    shared = is_kept & (counts > 1) & ~np.isin(columns, filled)
    return filled, np.sort(columns[shared][np.argsort(-counts[shared], kind="stable")[:MAX_SPARSE_COLUMNS]])


def _describe(
    X: Matrix, columns: np.ndarray, vouched: np.ndarray, is_sparse: bool
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Return each column's median, scale, mean, counts of gaps and codes, and limits; and its sentinels."""
    ordered = np.array(take_columns(X, columns).T, order="C")
    ordered.sort(axis=1)
    sentinels = find_sentinels(ordered)
    coded = np.zeros(len(columns))
    if is_sparse:  # among words and counts, a zero is a real absence
        sentinels = {at: values for at, values in sentinels.items() if values.any()}
    for at, values in sentinels.items():
        hit = np.isin(ordered[at], values)
        ordered[at] = np.sort(np.where(hit, np.nan, ordered[at]))
        coded[at] = hit.sum()
    missing = np.isnan(ordered)
    present = np.maximum(X.shape[0] - missing.sum(1), 1)
    centre = np.nan_to_num(ordered[np.arange(len(columns)), present // 2])
    limits = find_limits(ordered, take_columns(X[vouched], columns).T)
    np.clip(ordered, limits[0][:, None], limits[1][:, None], out=ordered)
    ordered -= centre[:, None]
    ordered[missing] = 0
    size = np.abs(ordered).max(1)
    size[size <= 1e-14 * np.abs(centre)] = 0  # rounding error about a constant
    ordered /= np.where(size > 0, size, np.inf)[:, None]  # so that no square overflows or vanishes
    mean = ordered.sum(1) / present
    mean_square = np.vecdot(ordered, ordered) / present
    variance = np.maximum(mean_square - mean**2, 0)
    deviation = np.sqrt(variance)
    typical = np.abs(ordered).sum(1) / np.maximum(np.count_nonzero(ordered, axis=1), 1)
    scale = size * np.maximum(deviation, _RARE_SCALE * typical)
    numbers = np.array([centre, scale, centre + size * mean, missing.sum(1), coded, *limits])
    return numbers, {int(columns[at]): values for at, values in sentinels.items()}


def _clipped(X: Matrix, limits: np.ndarray) -> sparse.csr_array:
    cells = sparse.csr_array(X)
    cells.data = np.clip(cells.data, limits[0, cells.indices], limits[1, cells.indices])
    return cells


def _sparse_scale(X: sparse.csr_array) -> np.ndarray:
    values = np.nan_to_num(X.data)
    peak = np.zeros(X.shape[1])
    np.maximum.at(peak, X.indices, np.abs(values))
    values /= np.where(peak > 0, peak, 1)[X.indices]  # so that no square overflows or vanishes
    count, total, size, square = (
        np.bincount(X.indices, part, X.shape[1]) for part in (values != 0, values, np.abs(values), values**2)
    )
    variance = np.maximum(square / X.shape[0] - (total / X.shape[0]) ** 2, 0)
    deviation = np.sqrt(variance)
    least = _RARE_SCALE * size / np.maximum(count, 1)
    scale = peak * np.maximum(deviation, least)
    return np.where(count > 0, scale, 1)
