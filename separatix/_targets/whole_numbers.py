"""Tell class codes from counts and amounts, by how often each whole number occurs."""

import numpy as np

_FEWEST_TO_SEE_A_SHAPE = 9


def whole_number_mode(values: np.ndarray, counts: np.ndarray) -> tuple[str, str]:
    distinct = f"its {len(values):,} whole numbers"
    if len(values) <= 2:
        return "classification", f"it holds only {' and '.join(f'{value:.15g}' for value in values)}"
    if _piles_up_at_the_ends(values, counts):
        return "regression", f"{distinct} vary smoothly between piles at the ends, as capped amounts do"
    if _has_strays(counts):
        return "classification", f"a few of {distinct} fill nearly every row, and the rest are strays"
    if _is_jumbled(values, counts):
        return "classification", f"{distinct} are common or rare in no order, as class codes are"
    if len(values) >= 5 and _tails_off(counts):
        return "regression", f"{distinct} tail off from one peak, as counts do"
    numbered = values[0] in (0, 1) and values[-1] - values[0] < 1.1 * len(values)
    repeated = np.median(counts) >= 3
    if len(values) <= 4 or (repeated and (numbered or len(values) <= 12)):
        return "classification", f"{distinct} repeat as class codes do"
    return "regression", f"{distinct} are spread out as quantities are"


def _piles_up_at_the_ends(values: np.ndarray, counts: np.ndarray) -> bool:
    """Say whether a floor or a cap holds many rows, and the values between have one smooth hump or slope."""
    if len(values) < _FEWEST_TO_SEE_A_SHAPE:
        return False
    inner = counts[1:-1]
    is_piled = counts[0] > 2 * inner[:2].mean() or counts[-1] > 2 * inner[-2:].mean()
    roots = np.sqrt(inner)
    # The root of a count varies by about a half, so steps between neighbours have a mean square of a half.
    is_smooth = np.mean(np.diff(roots) ** 2) < max(1.0, roots.var())
    return bool(is_piled and is_smooth and inner.sum() > 0.1 * counts.sum())


def _has_strays(counts: np.ndarray) -> bool:
    """Say whether a cliff parts a few common values from several rare ones. Counts thin out gradually."""
    ranked = np.sort(counts)[::-1]
    return any(
        ranked[common - 1] >= 20 * ranked[common] and ranked[common:].sum() <= 0.1 * ranked.sum()
        for common in range(2, min(13, len(ranked) - 3))
    )


def _is_jumbled(values: np.ndarray, counts: np.ndarray) -> bool:
    """Say whether numbers from about zero differ widely in frequency, each unrelated to the next."""
    if len(values) <= 12 or not 0 <= values[0] <= 3 or values[-1] > 1.5 * len(values):
        return False
    heaped = (values[np.argsort(counts)[-2:]] % 5 == 0).all()  # people round quantities
    if heaped or np.sqrt(counts).std() < 1.5:
        return False
    logs = np.log(counts)
    return bool(np.mean(np.diff(logs) ** 2) > 1.4 * logs.var())  # twice the variance, if unrelated


def _tails_off(counts: np.ndarray) -> bool:
    """Say whether the counts rise to one peak and fall to a thin tail, allowing for chance."""
    roots, peak = np.sqrt(counts), int(counts.argmax())  # the root of a count varies by about a half
    sides = (roots[peak:], roots[peak::-1])
    one_peak = all((side - np.minimum.accumulate(side)).max() < 2 for side in sides)
    return one_peak and counts[-1] <= 0.1 * counts[peak]
