"""A column that holds the target's mean in small groups, worked out with each row's own target."""

import numpy as np
from scipy.special import fdtr, zeta

from separatix._arrays import count_steps, dense, distinct, ratio, select_columns
from separatix._cohort.standards import EXCESS, LEVEL, MIN_CASES, MIN_LEVELS, MIN_ROWS
from separatix.checks._leak_suspects import (
    FLATTERING,
    SETTLED,
    SHORTLIST,
    Leak,
    all_rows,
    numbers_in,
    outputs_of,
)
from separatix.checks._view import DataView, unit_rows


def by_encoding(view: DataView) -> list[Leak]:
    """Find columns at whose repeated values the target's means lack the noise of a sample."""
    suspects = []
    for column, output in _shortlist(view):
        if view.cohort.is_sampled and not _is_worth_reading(view, column, output):
            continue
        rows = all_rows(view)
        x = numbers_in(view, column, rows)
        y = outputs_of(view.cohort.inputs.target, rows[np.isfinite(x)])[output]
        x = x[np.isfinite(x)]
        if _is_own_mean(x, y):
            name = view.name(column)
            explained = np.prod(unit_rows(np.array([x, y])), axis=0).sum() ** 2
            how = "looks like a mean of the target over small groups, each row's own target included"
            suspects.append(Leak(name, (name,), float(explained), how))
    return suspects


def _is_worth_reading(view: DataView, column: int, output: int) -> bool:
    """Judge by the sample. Measures repeat on a grid; means do so off it, or on the target's own scale."""
    x = dense(select_columns(view.cohort.cleaned, [column]))[:, 0]
    known = ~np.isnan(x)
    y = outputs_of(view.cohort.target, np.flatnonzero(known))[output]
    x = x[known]
    if len(x) - count_steps(x) < MIN_ROWS:
        return False
    is_on_scale = abs(np.mean(x - y)) < FLATTERING * y.std()
    return bool(is_on_scale or not _lie_on_a_grid(distinct(x)))


def _lie_on_a_grid(levels: np.ndarray) -> bool:
    steps = np.diff(levels)
    return bool(len(steps) < 2 or np.median(steps) < 2 * steps.min())


def _shortlist(view: DataView) -> list[tuple[int, int]]:
    """Return the columns that could be such means, each with the output that it follows most."""
    outputs = outputs_of(view.cohort.target, view.screen_rows)
    kept = np.flatnonzero(_may_be_means(view, _is_binary(outputs)))
    if not len(kept):
        return []
    shares = (unit_rows(view.screen[kept]) @ unit_rows(outputs).T) ** 2
    strongest = shares.max(1)
    best = np.argsort(-strongest, kind="stable")[:SHORTLIST]
    best = best[strongest[best] > FLATTERING]
    return [(int(view.columns[kept[at]]), int(shares[at].argmax())) for at in best]


def _may_be_means(view: DataView, are_rates: bool) -> np.ndarray:
    """Mark the columns whose screened values repeat as the means of many small groups would."""
    screen = view.screen
    n_levels = count_steps(screen, axis=1) + 1
    n_repeats = (~np.isnan(screen)).sum(1) - n_levels
    is_number = ~np.isin(view.columns, list(view.categories))
    if are_rates:  # which are fractions, and which many groups share
        is_fraction = (screen > np.floor(screen)).any(1)
        return is_number & is_fraction & (n_levels > 2) & (n_repeats >= MIN_CASES)
    n_rows = len(view.cohort.rows)
    fewest = np.clip(FLATTERING * n_rows, MIN_LEVELS, MIN_ROWS)
    # The small groups of a large table may not meet in a few rows.
    return is_number & (n_levels >= fewest) & ((n_repeats > 0) | (n_rows > len(view.rows)))


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _is_own_mean(x: np.ndarray, y: np.ndarray) -> bool:
    if len(x) < MIN_ROWS or y.min() == y.max():
        return False
    levels, codes, sizes = np.unique(x, return_inverse=True, return_counts=True)
    if _is_binary(y):
        hits = np.bincount(codes[y == 1], minlength=len(sizes))
        n_groups = _groups_in_levels(hits, sizes)
        # One level may cancel down by chance.
        if n_groups.sum() - n_groups.max(initial=0) > max(MIN_ROWS, FLATTERING * len(y)):
            are_rates = _chance_of_factors(n_groups) < LEVEL or _are_smoothed_rates(levels, hits, sizes)
            return are_rates or _fits_too_well(levels, codes, sizes, y)
    if (sizes > 1).sum() < MIN_LEVELS:
        return False
    within = y - (np.bincount(codes, y) / sizes)[codes]
    own_part = (within @ within) / (len(y) - len(sizes)) * len(sizes) / len(y)
    return own_part > FLATTERING * y.var() and _fits_too_well(levels, codes, sizes, y)


def _groups_in_levels(hits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return how many groups may share each level that has both outcomes, or none if these are no means.

    Groups with the same counts share a level, however it is smoothed or rescaled. Their number divides both
    its hits and its size, so that the rates cancel down to the likes of 1/3 and 2/5.
    """
    # No smoothing moves a group across the overall rate.
    is_above = hits * sizes.sum() > sizes * hits.sum()
    mixed = (hits > 0) & (hits < sizes)
    if np.count_nonzero(np.diff(is_above)) != 1 or not mixed.any():
        return np.zeros(0, dtype=np.intp)
    n_groups = np.gcd(hits[mixed], sizes[mixed])
    return n_groups // np.gcd.reduce(n_groups)  # subjects with as many rows each multiply every count


def _are_smoothed_rates(levels: np.ndarray, hits: np.ndarray, sizes: np.ndarray) -> bool:
    """With k hits in n rows, x = (k + c) / (n + m) in any unit, so x n is linear in x, n and k.

    The counts are those of the rates in lowest terms, which for the largest n are the groups' own.
    """
    factors = np.gcd(hits, sizes)
    largest = np.argsort(-(sizes // factors), kind="stable")[:SHORTLIST]
    n = (sizes // factors)[largest]
    k = (hits // factors)[largest]
    x = unit_rows(levels[None])[0, largest]
    terms = np.c_[np.ones(len(x)), x, n, k]
    if len(x) < SHORTLIST or np.ptp(n) == 0:
        return False
    return _misfit(terms, x * n, 1 / n) < SETTLED**2 * _misfit(terms[:, :-1], x * n, 1 / n)


def _chance_of_factors(factors: np.ndarray) -> float:
    """Return Chernoff's bound on common factors so large, where chance gives g in proportion to 1 / g²."""
    tilts = np.linspace(0, 1, endpoint=False)
    exponents = len(factors) * np.log(zeta(2 - tilts) / zeta(2)) - tilts * np.log(factors).sum()
    return float(np.exp(exponents.min()))


def _fits_too_well(levels: np.ndarray, codes: np.ndarray, sizes: np.ndarray, y: np.ndarray) -> bool:
    """Test a line's lack of fit in its lower tail, with each level's own variance as its noise."""
    repeats = sizes > 1
    y = unit_rows(y[None])[0]
    means = np.bincount(codes, y) / sizes
    noise = np.bincount(codes, (y - means[codes]) ** 2)[repeats] / (sizes[repeats] - 1)
    freedom = float(ratio(noise.sum() ** 2, noise @ noise))  # Satterthwaite's
    if freedom <= 2:
        return False
    x = unit_rows(levels[None, repeats])[0]
    means = means[repeats]
    sizes = sizes[repeats]
    line = np.c_[np.ones(len(x)), x]
    off_line = _misfit(line, means, sizes) / noise.sum()
    # Empirical Bayes, as in scikit-learn, draws a mean in by its own variance.
    shrunk = means / (1 + noise * (sizes - 1) / (sizes**2 * y.var()))
    least = min(off_line, _misfit(line, shrunk, sizes) / noise.sum())
    if least < SETTLED:
        return _is_too_small(least, freedom - 2)
    # Smoothing makes the slope depend on a group's size. The quiet means of a balanced panel do not.
    smoothed = np.c_[line, line / sizes[:, None]]
    off_smoothed = _misfit(smoothed, means, sizes) / noise.sum()
    is_closer = EXCESS * off_smoothed < min(off_line, 1)
    return is_closer and _is_too_small(off_smoothed, freedom - smoothed.shape[1])


def _is_too_small(misfit: float, freedom: float) -> bool:
    return bool(freedom > 0 and fdtr(freedom, freedom, misfit) < LEVEL / SHORTLIST)


def _misfit(terms: np.ndarray, means: np.ndarray, sizes: np.ndarray) -> float:
    """Return the sum of squares, over rows, that the terms leave of their groups' means."""
    roots = np.sqrt(sizes)
    slopes = np.linalg.lstsq(terms * roots[:, None], means * roots, rcond=None)[0]
    return float(sizes @ (means - terms @ slopes) ** 2)
