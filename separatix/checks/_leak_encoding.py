"""A column that holds the target's mean in small groups, worked out with each row's own target."""

import numpy as np
from scipy.special import fdtr, zeta

from separatix._arrays import count_steps, dense, ratio, select_columns
from separatix._cohort.standards import EXCESS, LEVEL, MAX_OUTPUTS, MIN_CASES, MIN_LEVELS, MIN_ROWS
from separatix.checks._leak_suspects import SETTLED, SHORTLIST, Leak
from separatix.checks._view import DataView, unit_rows

_FLATTERING = 0.03  # of the target, explained by a row's own part in its mean; less moves no verdict


def by_encoding(view: DataView) -> list[Leak]:
    """Find columns at whose repeated values the target's means lack the noise of a sample."""
    cohort = view.cohort
    # The means are exact only on all of the caller's rows, copies included.
    shortlist = [] if cohort.is_sampled else _shortlist(view)
    if not shortlist:
        return []
    outputs = _outputs(view, cohort.owners)
    suspects = []
    for column, output in shortlist:
        x = dense(select_columns(cohort.cleaned, [column]))[cohort.owners, 0]
        known = ~np.isnan(x)
        x = x[known]
        y = outputs[output, known]
        if _is_own_mean(x, y):
            name = view.name(column)
            explained = np.prod(unit_rows(np.array([x, y])), axis=0).sum() ** 2
            how = "looks like a mean of the target over small groups, each row's own target included"
            suspects.append(Leak(name, (name,), float(explained), how))
    return suspects


def _outputs(view: DataView, rows: np.ndarray) -> np.ndarray:
    """Return the first few quantities, or indicators of classes or labels, (outputs, rows)."""
    target = view.cohort.target
    if target.n_classes > 1:
        codes = np.arange(target.n_classes == 2, min(target.n_classes, MAX_OUTPUTS))
        return (target.values[rows] == codes[:, None]).astype(float)
    return target.values[rows, :MAX_OUTPUTS].T.astype(float)


def _shortlist(view: DataView) -> list[tuple[int, int]]:
    """Return the columns that could be such means, each with the output that it follows most."""
    outputs = _outputs(view, view.screen_rows)
    kept = np.flatnonzero(_may_be_means(view, _is_binary(outputs)))
    if not len(kept):
        return []
    shares = (unit_rows(view.screen[kept]) @ unit_rows(outputs).T) ** 2
    strongest = shares.max(1)
    best = np.argsort(-strongest, kind="stable")[:SHORTLIST]
    best = best[strongest[best] > _FLATTERING]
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
    fewest = np.clip(_FLATTERING * n_rows, MIN_LEVELS, MIN_ROWS)
    # The small groups of a large table may not meet in a few rows.
    return is_number & (n_levels >= fewest) & ((n_repeats > 0) | (n_rows > len(view.rows)))


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _is_own_mean(x: np.ndarray, y: np.ndarray) -> bool:
    if len(x) < MIN_ROWS or y.min() == y.max():
        return False
    levels, codes, sizes = np.unique(x, return_inverse=True, return_counts=True)
    if _is_binary(y):
        n_groups = _groups_in_levels(np.bincount(codes[y == 1], minlength=len(sizes)), sizes)
        # One level may cancel down by chance.
        if n_groups.sum() - n_groups.max(initial=0) > max(MIN_ROWS, _FLATTERING * len(y)):
            return _chance_of_factors(n_groups) < LEVEL or _fits_too_well(levels, codes, sizes, y)
    if (sizes > 1).sum() < MIN_LEVELS:
        return False
    within = y - (np.bincount(codes, y) / sizes)[codes]
    own_part = (within @ within) / (len(y) - len(sizes)) * len(sizes) / len(y)
    return own_part > _FLATTERING * y.var() and _fits_too_well(levels, codes, sizes, y)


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
