"""Choose the kind of a caller's target, and say why."""

import numpy as np

from separatix._messages import either, named, setting
from separatix._targets.base import Target
from separatix._targets.classes import Classes
from separatix._targets.labels import Labels
from separatix._targets.quantities import Quantities

KINDS: dict[str, type[Target]] = {each.kind: each for each in (Classes, Labels, Quantities)}
MODES = (*dict.fromkeys(each.mode for each in KINDS.values()), "auto")
MAX_OUTPUTS = 2000
_ENOUGH_ROWS = 200_000


def read_target(
    y: np.ndarray, names: list[str] | None, mode: str, categorical: bool = False, for_fitting: bool = True
) -> tuple[Target, str | None]:
    """Encode a target with no missing cells. If the mode is "auto", also return the reason for the choice.

    A few test rows, unlike those ``for_fitting``, may nearly all have a class of their own.
    """
    _check_cells(y)
    reason = None
    if mode == "auto":
        mode, reason = ("classification", "it is categorical") if categorical else _infer_mode(y)
    if mode == "regression":
        target: Target = Quantities.read(y, names)
    elif y.ndim == 2:
        target = Labels.read(y, names)
    else:
        target = _read_classes(y, categorical, for_fitting)
    if len(target.names) > MAX_OUTPUTS:
        raise ValueError(
            f"{named('y')} has {len(target.names):,} classes or columns, and the limit is {MAX_OUTPUTS:,}. "
            "Merge or leave out the rare ones, "
            f"or pass {setting('target_mode', 'regression')} if it is a quantity."
        )
    return target, reason


def _check_cells(y: np.ndarray) -> None:
    if y.dtype.kind == "c":
        raise ValueError("Complex data not supported in y. Pass its real and imaginary parts as columns.")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError(
            f"{either('Input y', 'The target')} contains infinity. Leave those rows out, or set them to NaN."
        )


def _read_classes(y: np.ndarray, categorical: bool, for_fitting: bool) -> Classes:
    target = Classes.read(y, None)
    if not categorical:
        target.check_whole()
    if for_fitting and max(20, len(y) / 2) < target.n_classes <= MAX_OUTPUTS:
        raise ValueError(
            f"{named('y')} has {target.n_classes:,} distinct values in {len(y):,} rows, "
            f"too many for classes. Pass {setting('target_mode', 'regression')} if it is a quantity."
        )
    return target


def _infer_mode(y: np.ndarray) -> tuple[str, str]:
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
