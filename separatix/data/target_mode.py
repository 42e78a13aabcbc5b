"""Tell classes from quantities, and say why."""

import numpy as np

_ENOUGH_ROWS = 200_000


def infer_mode(y: np.ndarray) -> tuple[str, str]:
    """Return "classification" or "regression" for a target with no missing cells, and the reason."""
    y = y[:: max(1, len(y) // _ENOUGH_ROWS)]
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
    if len(values) >= 5 and _tails_off(counts):
        return "regression", f"{distinct} tail off from one peak, as counts do"
    numbered = values[0] in (0, 1) and values[-1] - values[0] < 1.1 * len(values)
    repeated = np.median(counts) >= 3
    if len(values) <= 4 or (repeated and (numbered or len(values) <= 12)):
        return "classification", f"{distinct} repeat as class codes do"
    return "regression", f"{distinct} are spread out as quantities are"


def _tails_off(counts: np.ndarray) -> bool:
    """Say whether the counts rise to one peak and fall to a thin tail, allowing for chance."""
    roots, peak = np.sqrt(counts), int(counts.argmax())  # the root of a count varies by about a half
    sides = (roots[peak:], roots[peak::-1])
    one_peak = all((side - np.minimum.accumulate(side)).max() < 2 for side in sides)
    return one_peak and counts[-1] <= 0.1 * counts[peak]
