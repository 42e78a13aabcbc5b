"""How a score varies: over the splits, and within its interval."""

import numpy as np

from separatix.evidence.intervals import Interval
from separatix.metrics.counts import ratio

NO_INTERVAL = Interval(np.nan, np.nan, np.nan)


def ends(interval: Interval, is_loss: bool) -> tuple[float, float]:
    """Return a score's 95% interval, cut off at the perfect score."""
    return interval.low, float(np.minimum(interval.high, 0.0 if is_loss else 1.0))


def judge(lower: float, upper: float) -> str:
    """Put the interval of a gain in words."""
    if np.isnan(lower):
        return "unknown"
    return "better" if lower > 0 else "worse" if upper < 0 else "no clear difference"


def mean_and_std(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the sample standard deviation along the last axis, passing over NaN."""
    count = (~np.isnan(values)).sum(-1)
    mean = ratio(np.nansum(values, -1), count, np.nan)
    squares = np.nansum((values - mean[..., None]) ** 2, -1)
    return mean, np.sqrt(ratio(squares, np.maximum(count - 1, 0), np.nan))
