"""Tell class codes from counts and amounts, by how often each whole number occurs."""

import numpy as np

# The root of a count varies by about a half, whatever its size, so chance is measured on the roots.

_ALWAYS_CODES = 4  # so few values show no tail
_FEW_CODES = 12  # so few that repeat are classes, however they are numbered
_FEWEST_TO_SEE_A_SHAPE = 9
_REPEATS = 3  # rows of the median value
_SMALL_SHARE = 0.1
_PILE = 2  # times the rows of the values next to it
_CLIFF = 20  # times the rows of the next commonest value
_FEWEST_STRAYS = 4
_UNEVEN = 1.5  # the deviation of the roots: three times that of chance
_LARGEST_RISE = 2  # in the roots, on the way down from the peak: four times the deviation of chance
_UNRELATED = 1.4  # the mean square step over the variance: 2 if neighbours are unrelated, near 0 if smooth


def whole_number_mode(values: np.ndarray, counts: np.ndarray) -> tuple[str, str]:
    """Return "classification" or "regression", and the reason, given the sorted values and their rows."""
    distinct = f"its {len(values):,} whole numbers"
    if len(values) <= 2:
        return "classification", f"it holds only {' and '.join(f'{value:.15g}' for value in values)}"
    if _piles_up_at_the_ends(values, counts):
        return "regression", f"{distinct} vary smoothly between piles at the ends, as capped amounts do"
    if _has_strays(counts):
        return "classification", f"a few of {distinct} fill nearly every row, and the rest are strays"
    if _is_jumbled(values, counts):
        return "classification", f"{distinct} are common or rare in no order, as class codes are"
    if len(values) > _ALWAYS_CODES and _tails_off(counts):
        return "regression", f"{distinct} tail off from one peak, as counts do"
    is_numbered = values[0] in (0, 1) and values[-1] - values[0] < 1.1 * len(values)  # with few skipped
    is_repeated = np.median(counts) >= _REPEATS
    if len(values) <= _ALWAYS_CODES or (is_repeated and (is_numbered or len(values) <= _FEW_CODES)):
        return "classification", f"{distinct} repeat as class codes do"
    return "regression", f"{distinct} are spread out as quantities are"


def _piles_up_at_the_ends(values: np.ndarray, counts: np.ndarray) -> bool:
    """Say whether a floor or a cap holds many rows, and the values between have one smooth hump or slope."""
    if len(values) < _FEWEST_TO_SEE_A_SHAPE:
        return False
    inner = counts[1:-1]
    is_piled = counts[0] > _PILE * inner[:2].mean() or counts[-1] > _PILE * inner[-2:].mean()
    roots = np.sqrt(inner)
    # By chance, steps between neighbours have a mean square of a half.
    is_smooth = np.mean(np.diff(roots) ** 2) < max(1.0, roots.var())
    return bool(is_piled and is_smooth and inner.sum() > _SMALL_SHARE * counts.sum())


def _has_strays(counts: np.ndarray) -> bool:
    """Say whether a cliff parts a few common values from several rare ones. Counts thin out gradually."""
    ranked = np.sort(counts)[::-1]
    most_common = min(_FEW_CODES, len(ranked) - _FEWEST_STRAYS)
    return any(
        ranked[common - 1] >= _CLIFF * ranked[common] and ranked[common:].sum() <= _SMALL_SHARE * ranked.sum()
        for common in range(2, most_common + 1)
    )


def _is_jumbled(values: np.ndarray, counts: np.ndarray) -> bool:
    """Say whether numbers from about zero differ widely in frequency, each unrelated to the next."""
    is_loosely_numbered = 0 <= values[0] <= 3 and values[-1] <= 1.5 * len(values)
    if len(values) <= _FEW_CODES or not is_loosely_numbered:
        return False
    heaped = (values[np.argsort(counts)[-2:]] % 5 == 0).all()  # people round quantities
    if heaped or np.sqrt(counts).std() < _UNEVEN:
        return False
    logs = np.log(counts)
    return bool(np.mean(np.diff(logs) ** 2) > _UNRELATED * logs.var())


def _tails_off(counts: np.ndarray) -> bool:
    """Say whether the counts rise to one peak and fall to a thin tail, allowing for chance."""
    roots = np.sqrt(counts)
    peak = int(counts.argmax())
    sides = (roots[peak:], roots[peak::-1])
    one_peak = all((side - np.minimum.accumulate(side)).max() < _LARGEST_RISE for side in sides)
    return one_peak and counts[-1] <= _SMALL_SHARE * counts[peak]
