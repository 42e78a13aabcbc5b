"""Tell classes from quantities, and say why."""

import numpy as np

_ENOUGH_ROWS = 200_000


def infer_mode(y: np.ndarray) -> tuple[str, str]:
    """Return "classification" or "regression" for a target with no missing cells, and the reason."""
    y = y[:: max(1, len(y) // _ENOUGH_ROWS)]
    if y.dtype.kind == "b":
        return "classification", f"it {'has several columns of' if y.ndim == 2 else 'is'} true or false"
    if y.dtype.kind not in "iuf":
        return "classification", "its values are not numbers"
    if y.ndim == 2:
        if np.isin(y, (0, 1)).all():
            return "classification", "it has several columns of 0 and 1"
        return "regression", "it has several columns of numbers"
    values, counts = np.unique(y, return_counts=True)
    if (values != np.round(values)).any():
        return "regression", "it has fractional values"
    return _whole_number_mode(values.astype(float), counts)


def mostly_unique(n_values: int, n_rows: int) -> bool:
    """Say whether there are too many distinct values for them to be classes."""
    return n_values > max(20, n_rows / 2)


def _whole_number_mode(values: np.ndarray, counts: np.ndarray) -> tuple[str, str]:
    distinct = f"its {len(values):,} whole numbers"
    if len(values) <= 2:
        return "classification", f"it holds only {' and '.join(f'{value:.0f}' for value in values)}"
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
