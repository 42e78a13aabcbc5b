"""A column, or a few together, that give the target away."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from separatix._arrays import count_steps, ratio, standardise
from separatix._cohort.hazards import Copies, NearCopies
from separatix._cohort.hazards.dependence import dependence_of
from separatix._cohort.standards import EXCESS, FINE, LEVEL, MAX_OUTPUTS, MIN_CASES, MIN_LEVELS
from separatix._display.text import listed
from separatix._targets import Quantities, Target
from separatix.checks._base import CheckNotApplicable, Observation, check
from separatix.checks._view import DataView, indicator_runs, level_codes, unexplained, unit_rows

_AMPLE_EVIDENCE = 120  # pairs of rows, before a noisy copy can be told from a strong column
_PROMISING = 0.5  # left unexplained at a first look, which is noisy
_STRONG = 0.2  # left unexplained by a column that all but settles the target
_TIGHT = 0.97  # of the column's variance lies between classes, as in a noisy copy
_SETTLED = 0.001  # left unexplained by a formula, which rounding alone accounts for
_BEYOND_CLOCK = 20  # times less than the time leaves; the last value of a series does not do so well
_SHORTLIST = 8  # columns that are examined on all rows, which bounds the time
_MAX_EXAMINED = 32  # outputs, likewise; more than elsewhere, since a leak may concern only one
_MAX_SUSPECTS = 3  # where more columns settle the target, the problem is easy


@dataclass(frozen=True)
class _Suspect:
    name: str
    columns: tuple[str, ...]
    explained: float
    how: str
    honest: bool = False  # not reported, but it counts towards an easy problem


@check(
    "leak",
    "A column may give the target away",
    "issue",
    "Check that the column is known before the target is. If it is not, drop it and run again.",
)
def leak(view: DataView) -> Observation | None:
    runs = indicator_runs(view.columns, view.screen)
    n_columns = (
        sum(each.n_features > 0 for each in view.cohort.columns.readings) or view.cohort.cleaned.shape[1]
    )
    n_columns -= sum(len(run) - 1 for run in runs)
    if n_columns <= 2:
        raise CheckNotApplicable("With one or two columns, a leak looks just like an easy problem.")
    found = {each.name: each for each in (*_by_value(view, runs), *_by_zeros(view), *_by_absence(view))}
    # Where many columns each settle the target, the problem is simply easy.
    if 2 * len(found) >= n_columns or len(found) > _MAX_SUSPECTS:
        return None
    suspects = sorted((each for each in found.values() if not each.honest), key=lambda each: -each.explained)
    if not suspects:
        return _in_combination(view, n_columns)
    first, *others = suspects
    also = f" Also suspect: {listed([each.name for each in others])}." * bool(others)
    return Observation(
        f"Column {first.name!r} {first.how}.{also}",
        {"explained": {each.name: each.explained for each in suspects}, "n_rows": len(view.rows)},
        [name for each in suspects for name in each.columns],
    )


def _in_combination(view: DataView, n_columns: int) -> Observation | None:
    """Find a few columns that add up, or multiply, to a quantity, where the others are far from it."""
    target = view.cohort.target
    if not isinstance(target, Quantities):
        return None
    columns = np.setdiff1d(view.columns, list(view.categories))[: len(view.rows) // MIN_CASES]
    if len(columns) < 2:
        return None
    values = view.values(columns, view.rows).T
    y = target.values[view.rows, 0]
    forms = [(values, y)]
    if y.min() > 0:
        forms.append((np.log(np.where(values > 0, values, np.nan)), np.log(y)))
    for X, outputs in forms:
        chosen, left = _fewest_terms(X, outputs)
        if left < _SETTLED and 1 < len(chosen) < n_columns:
            names = list(dict.fromkeys(view.name(columns[at]) for at in sorted(chosen)))
            message = (
                f"Columns {listed(names)} together explain {1 - left:.1%} of {target.describe_output(0)}."
            )
            return Observation(
                message, {"explained": dict.fromkeys(names, 1 - left), "n_rows": len(y)}, names
            )
    return None


def _fewest_terms(X: np.ndarray, y: np.ndarray) -> tuple[list[int], float]:
    """Return the few columns that a linear fit needs most, and the share of y that they leave."""
    X = standardise(X)
    y = standardise(y[:, None])[:, 0]
    gram = X.T @ X + _SETTLED**2 * np.eye(X.shape[1])
    cross = X.T @ y

    def left_by(columns: list[int]) -> float:
        explained = cross[columns] @ np.linalg.solve(gram[np.ix_(columns, columns)], cross[columns])
        return float(max(0, 1 - explained / max(y @ y, 1)))

    if left_by(list(range(len(gram)))) >= _SETTLED:
        return [], 1.0
    ranked = np.argsort(-np.abs(np.linalg.solve(gram, cross)))[:_SHORTLIST].tolist()
    subsets = (list(each) for size in range(1, _MAX_SUSPECTS + 1) for each in combinations(ranked, size))
    return next(((each, left) for each in subsets if (left := left_by(each)) < _SETTLED), ([], 1.0))


def _by_zeros(view: DataView) -> list[_Suspect]:
    """Find amounts that exist for one class only, such as spending that follows an approval."""
    target = view.cohort.target
    n_levels = count_steps(view.screen, axis=1)
    is_absent = np.nan_to_num(view.screen) == 0
    columns = view.columns[is_absent.any(1) & (n_levels >= MIN_LEVELS)]
    if target.n_classes != 2 or not len(columns):
        return []
    classes = target.values[view.rows]
    present = np.nan_to_num(view.values(columns, view.rows)) != 0
    shares = np.array([present[:, classes == code].mean(1) for code in (0, 1)])
    is_leak = (shares.min(0) < target.leak_bars[0]) & (shares.max(0) > 1 - _STRONG)
    if np.bincount(classes).min() < _least_evidence(view):
        return []
    suspects = []
    for at in np.flatnonzero(is_leak):
        name = view.name(columns[at])
        label = str(target.names[shares[:, at].argmax()])
        how = f"has an amount for {shares[:, at].max():.0%} of class {label!r}, and for next to no other row"
        suspects.append(_Suspect(name, (name,), float(np.ptp(shares[:, at])), how))
    return suspects


def _by_value(view: DataView, runs: list[range]) -> list[_Suspect]:
    features, values = _shortlist(view, runs)
    if not features:
        return []
    target = view.cohort.target
    rows = view.rows
    taken, outputs = target.take(rows).outcomes(_MAX_EXAMINED)
    units = _units(view)
    units = None if units is None else units[rows]
    left, evidence = unexplained(values, outputs, units)
    as_copy = left
    if isinstance(target, Quantities):
        left, as_copy = _in_own_units(values, unit_rows(target.values[rows][:, taken].T), units, left)
    left = np.where(evidence < _least_evidence(view), 1, np.maximum(left, 0))
    least = left.min(0)
    sure, alone = _bars(view)
    stands_out = (least < EXCESS * least[:, None]).sum(1) == 1
    suspect = (left <= sure) | ((as_copy <= alone) & (evidence >= _AMPLE_EVIDENCE) & stands_out)
    honest = np.zeros(len(features), dtype=bool)
    if target.n_classes > 1 and suspect.any():
        honest = _honest_measurements(values, outputs[0], least, sure)
    return [
        _suspect(view, features[at], 1 - least[at], taken[left[:, at].argmin()], honest[at])
        for at in np.flatnonzero(suspect.any(0))
    ]


def _least_evidence(view: DataView) -> float:
    """Return how many tosses of a coin must agree, for chance to be ruled out in every column."""
    return float(np.log2(len(view.columns) / LEVEL))


def _honest_measurements(
    values: np.ndarray, classes: np.ndarray, left: np.ndarray, sure: float
) -> np.ndarray:
    """Excuse a measured column, unlike a code, if the classes overlap in it or another parts them too."""
    measured = count_steps(values, axis=1) > FINE * (values.shape[1] - 1)
    in_company = (left < _STRONG).sum() > 1
    between = [ratio(np.bincount(classes, x) ** 2, np.bincount(classes)).sum() for x in unit_rows(values)]
    return measured & (np.array(between) < _TIGHT) & ((left > sure) | in_company)


def _in_own_units(
    values: np.ndarray, outputs: np.ndarray, units: np.ndarray | None, of_ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of a quantity left by any link, and by a line.

    Ranks hide a noisy copy of a skewed target, but they show when one wild row makes the whole fit.
    A law of nature may explain 99% of a quantity, but seldom by a line.
    """
    broad = of_ranks < _PROMISING
    if not broad.any():
        return of_ranks, of_ranks
    by_line = np.where(broad, 1 - (outputs @ unit_rows(values).T) ** 2, 1)
    by_curve = np.where(broad, unexplained(values, outputs, units)[0], 1)
    return np.minimum.reduce([of_ranks, by_line, by_curve]), by_line


def _suspect(view: DataView, features: range, explained: float, output: int, honest: bool) -> _Suspect:
    names = tuple(dict.fromkeys(map(view.name, features)))
    how = f"alone explains {explained:.1%} of {view.cohort.target.describe_output(output)}"
    if len(names) == 1:
        return _Suspect(names[0], names, explained, how, honest)
    return _Suspect(f"{names[0]} to {names[-1]}", names, explained, f"(one-hot encoded) {how}", honest)


def _units(view: DataView) -> np.ndarray | None:
    """Return what rows belong together. A subject's traits repeat its label without being a leak."""
    cohort = view.cohort
    if view.subjects and cohort.inputs.groups is None:
        return max(view.subjects.values(), key=np.max)
    are_related = cohort.unit == "group" or cohort.found(Copies) or cohort.found(NearCopies)
    return cohort.units if are_related else None


def _shortlist(view: DataView, runs: list[range]) -> tuple[list[range], np.ndarray]:
    """Return the most promising columns and runs of indicators, and their values on all sampled rows."""
    X, screen = view.cohort.cleaned, view.screen
    if runs:
        screen = np.vstack([screen, level_codes(X[view.screen_rows], runs)])
    left = _screened(view.cohort.target, view.screen_rows, screen)
    best = np.argsort(left, kind="stable")[:_SHORTLIST]
    best, n_columns = best[left[best] < _PROMISING].tolist(), len(view.columns)
    runs = [runs[at - n_columns] for at in best if at >= n_columns]
    most_levels = len(view.screen_rows) // MIN_CASES  # a few rows cannot show what more levels know
    columns = [column for column, features in view.categories.items() if len(features) > most_levels][
        :_SHORTLIST
    ]
    columns += [int(view.columns[at]) for at in best if at < n_columns]
    columns = sorted({column for column in columns if not any(column in run for run in runs)})
    values = view.values(np.array(columns, dtype=np.intp), view.rows)
    if runs:
        values = np.vstack([values, level_codes(X[view.rows], runs)])
    return [range(column, column + 1) for column in columns] + runs, values


def _screened(target: Target, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    left = unexplained(values, target.take(rows).outcomes(MAX_OUTPUTS)[1])[0].min(0)
    if target.n_classes > 1:
        return left
    # This reaches every output, if only for straight links.
    linear = unit_rows(target.values[rows].T.astype(float)) @ unit_rows(values).T
    return np.minimum(left, 1 - (linear**2).max(0))


def _bars(view: DataView) -> tuple[float, ...]:
    target = view.cohort.target
    dependence = dependence_of(view.cohort)
    places = next((each.places for each in (dependence.decides, *dependence.others) if each.block), None)
    if places is None:
        return target.leak_bars[:2]
    # In a slow series the clock, or the last value, explains nearly everything. A leak does better.
    rows = view.rows
    times = places[None, rows].astype(float)
    by_time = unexplained(times, target.take(rows).outcomes(_MAX_EXAMINED)[1])[0].min()
    return tuple(min(bar, by_time / _BEYOND_CLOCK) for bar in target.leak_bars[:2])


def _by_absence(view: DataView) -> list[_Suspect]:
    """Find columns that are missing for just one class or label, or for one end of a quantity."""
    gaps = np.isnan(view.screen)
    columns = np.flatnonzero(gaps.any(1) & ~gaps.all(1))
    if not len(columns):
        return []
    target = view.cohort.target
    rows = view.rows
    promise = target.take(view.screen_rows).split_by(gaps[columns]).max(1)
    best = np.argsort(-promise, kind="stable")[:_SHORTLIST]
    columns = np.sort(view.columns[columns[best[1 - promise[best] < _PROMISING]]])
    if not len(columns):
        return []
    gaps = np.isnan(view.values(columns, rows))
    match = target.take(rows).split_by(gaps)
    enough = np.minimum(gaps.sum(1), (~gaps).sum(1)) >= MIN_CASES
    found = np.flatnonzero(enough & (match.max(1) >= 1 - target.leak_bars[2]))
    names = {at: view.name(columns[at]) for at in found}
    return [
        _Suspect(
            name, (name,), match[at].max(), target.describe_split(int(match[at].argmax()), match[at].max())
        )
        for at, name in names.items()
    ]
