"""Round numbers for an axis, in any units."""

from math import ceil, floor, log10

from separatix.display.text import round_number


def ticks(low: float, high: float, most: int = 6) -> list[tuple[float, str]]:
    """Return at most ``most`` round values in a range, with their labels.

    Examples
    --------
    >>> [label for _, label in ticks(0.47, 0.93)], [label for _, label in ticks(-4.2e9, 0, 3)]
    (['0.5', '0.6', '0.7', '0.8', '0.9'], ['-4e9', '-2e9', '0'])
    """
    unit = 10.0 ** floor(log10((high - low) / most))
    for step in (unit, 2 * unit, 5 * unit, 10 * unit, 20 * unit):
        counts = range(ceil(low / step - 1e-9), floor(high / step + 1e-9) + 1)
        if len(counts) <= most:
            break
    return [(count * step, round_number(count * step)) for count in counts]
