"""Check the caller's arrays, and pair them into series by name."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from separatix._arrays import check_weights
from separatix._messages import check_choice
from separatix.curves._populations import (
    CENSORING_HEURISTICS,
    COMPETING_HEURISTICS,
    Population,
    Survival,
    binary_population,
)
from separatix.curves._series import Series
from separatix.metrics._counts import Weighting

# One column, or columns by name in a mapping or a frame.
OneOrNamed = ArrayLike | Mapping[Any, ArrayLike]

ONLY_MODEL = "model"
ONLY_POPULATION = "all"
DEFAULT_STEP = 0.01
CUTOFF_HEADINGS = {"probability_threshold": "Threshold", "ppcr": "Rate asked"}
_CHOICES_LISTED = 20
_FINEST_STEP = 0.0001
_FINEST_RESAMPLED_STEP = 0.001


def check_cutoffs(series: Sequence[Series], by: float, stratified_by: str) -> None:
    """Refuse a grid of cutoffs that is too fine for these series, or of an unknown kind."""
    is_resampled = len(series[0].population.weighting.factors) > 1
    finest = _FINEST_RESAMPLED_STEP if is_resampled else _FINEST_STEP
    if not (isinstance(by, Real) and finest <= float(by) <= 1):
        raise ValueError(f"by is the step between cutoffs, and must be from {finest:g} to 1; got {by!r}.")
    check_choice("stratified_by", stratified_by, CUTOFF_HEADINGS)


def positive_index(names: np.ndarray, pos_label: object, implied: bool) -> int:
    """Return the position of the event among the classes or labels; if ``implied``, by default the last."""
    choices = names.tolist()
    if pos_label is None and implied:
        return len(choices) - 1
    if pos_label not in choices:
        more = " and more" if len(choices) > _CHOICES_LISTED else ""
        raise ValueError(
            f"Curves follow one class or label against the rest: pass pos_label, one of "
            f"{choices[:_CHOICES_LISTED]}{more}; got {pos_label!r}."
        )
    return choices.index(pos_label)


def read_series(
    probs: OneOrNamed,
    reals: OneOrNamed,
    *,
    sample_weight: OneOrNamed | None = None,
    times: OneOrNamed | None = None,
    horizons: ArrayLike | None = None,
    censoring_heuristic: str = "adjusted",
    competing_heuristic: str = "adjusted_as_negative",
) -> list[Series]:
    """Return a series for each pair of model and population, at each horizon."""
    check_choice("censoring_heuristic", censoring_heuristic, CENSORING_HEURISTICS)
    check_choice("competing_heuristic", competing_heuristic, COMPETING_HEURISTICS)
    if (times is None) != (horizons is None):
        raise ValueError("times and horizons go together: pass both, or neither.")
    outcomes: dict[str, Any] = (
        _by_population(reals, "reals") if _is_named(reals) else {ONLY_POPULATION: reals}
    )
    pairs = _pairs(probs, list(outcomes), _is_named(reals))
    weights = _matching(sample_weight, "sample_weight", outcomes)
    durations = _matching(times, "times", outcomes)
    heuristics = (censoring_heuristic, competing_heuristic)
    populations = {
        name: _populations(name, values, weights[name], durations[name], horizons, heuristics)
        for name, values in outcomes.items()
    }
    series = []
    for (model, name), values in pairs.items():
        values = probabilities(values, f"probs of {model!r} on {name!r}", len(outcomes[name]))
        series += [Series(model, each, values[each.kept], horizons is None) for each in populations[name]]
    return series


def probabilities(values: ArrayLike, what: str, length: int) -> np.ndarray:
    """Return a checked copy of one probability per row."""
    values = _column(values, what, length, " From predict_proba, pass the event's column: proba[:, 1].")
    if values.min() < 0 or values.max() > 1:
        raise ValueError(
            f"{what} must lie in [0, 1], but run from {values.min()} to {values.max()}. "
            "Pass probabilities, not scores or percentages."
        )
    return values


def _is_named(values: object) -> bool:
    return isinstance(values, Mapping) or hasattr(values, "columns")


def _items(values: Any) -> list[tuple[Any, Any]]:
    return [(key, values[key]) for key in (values if isinstance(values, Mapping) else values.columns)]


def _distinct(items: list[tuple[Any, Any]], what: str) -> dict[Any, Any]:
    if not items or len(dict(items)) < len(items):
        raise ValueError(
            f"{what} needs one or more entries with distinct names; got {[k for k, _ in items]}."
        )
    return dict(items)


def _by_population(values: Any, what: str) -> dict[str, Any]:
    return _distinct([(str(key), column) for key, column in _items(values)], what)


def _pairs(probs: Any, populations: list[str], named: bool) -> dict[tuple[str, str], Any]:
    """Key the probabilities by (model, population)."""

    def identity(key: Any) -> tuple[str, str]:
        if isinstance(key, tuple) and len(key) == 2:
            return str(key[0]), str(key[1])
        return (ONLY_MODEL, str(key)) if named else (str(key), ONLY_POPULATION)

    items = _items(probs) if _is_named(probs) else [((ONLY_MODEL, populations[0]), probs)]
    pairs = _distinct([(identity(key), values) for key, values in items], "probs")
    found = {population for _, population in pairs}
    if found != set(populations):
        raise ValueError(
            f"The names do not match: probs has populations {sorted(found)} and reals has "
            f"{sorted(populations)}. Key probs by the names in reals, or by (model, population); "
            "for several models on one population, pass reals as one array."
        )
    return pairs


def _matching(values: Any, what: str, populations: Collection[str]) -> dict[str, Any]:
    """Key ``times`` or ``sample_weight`` by population."""
    if values is None or (len(populations) == 1 and not _is_named(values)):
        return dict.fromkeys(populations, values)
    found = _by_population(values, what) if _is_named(values) else {}
    if set(found) != set(populations):
        raise ValueError(
            f"The names do not match: {what} must be keyed by the populations in reals, "
            f"{sorted(populations)}; got {sorted(found) or 'one array'}."
        )
    return found


def _populations(
    name: str,
    reals: ArrayLike,
    weights: ArrayLike | None,
    times: ArrayLike,
    horizons: ArrayLike | None,
    heuristics: tuple[str, str],
) -> list[Population]:
    status = _status(reals, f"reals of {name!r}", timed=horizons is not None)
    if weights is None:
        weights = np.ones(len(status))
    else:
        what = f"sample_weight of {name!r}"
        weights = check_weights(_column(weights, what, len(status)), what)
    if horizons is None:
        return [binary_population(name, status == 1, Weighting.single(weights))]
    times = _non_negative(times, f"times of {name!r}", len(status))
    horizons = _non_negative(np.atleast_1d(horizons), "horizons")
    survival = Survival(name, status, times, weights, *heuristics)
    return [survival.at(float(horizon)) for horizon in np.unique(horizons)]


def _status(reals: ArrayLike, what: str, timed: bool) -> np.ndarray:
    remedy = " For other labels, pass a comparison such as y == 'yes'."
    values = _column(reals, what, text_remedy=remedy)
    status = values.clip(0, 1 + timed).astype(np.int8)
    if (status != values).any():
        codes = "0 (censored), 1 (event) or 2 (competing event)" if timed else "0 or 1 (2 needs times)"
        raise ValueError(f"{what} must be {codes}; found {values[status != values][0]:g}.{remedy}")
    return status


def _non_negative(values: ArrayLike, what: str, length: int | None = None) -> np.ndarray:
    values = _column(values, what, length).astype(float, copy=False)
    if values.min() < 0:
        raise ValueError(f"{what} cannot be negative; found {values.min():g}.")
    return values


def _column(
    values: ArrayLike, what: str, length: int | None = None, shape_remedy: str = "", text_remedy: str = ""
) -> np.ndarray:
    """Return a copy as finite floats in one dimension. float32 stays float32."""
    try:
        raw = np.asarray(values)
        if raw.dtype.kind in "mMc":
            raise TypeError(f"they are {raw.dtype}")
        array = raw.astype(np.float32 if raw.dtype == np.float32 else float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be plain numbers, none missing ({error}).{text_remedy}") from error
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{what} must be one non-empty column; got shape {array.shape}.{shape_remedy}")
    if length is not None and len(array) != length:
        raise ValueError(f"{what}: {len(array)} rows, but reals has {length}. Pass one value per row.")
    if missing := len(array) - np.count_nonzero(np.isfinite(array)):
        raise ValueError(
            f"{what}: {missing} of {len(array)} are missing or infinite. Drop or fill those rows."
        )
    return array
