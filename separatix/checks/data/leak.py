"""A column that gives the target away."""

from dataclasses import dataclass

import numpy as np

from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.data.correlation import standardised
from separatix.checks.data.indicators import indicator_runs, level_codes
from separatix.checks.data.neighbours import outcomes, unexplained
from separatix.checks.data.sample import Sample
from separatix.data.targets import Target
from separatix.display.text import listed
from separatix.metrics.counts import ratio

# The share of the target left unexplained: by any suspect, and by a noisy copy that stands alone.
_BARS = {"singlelabel": (0.02, 0.10), "multilabel": (0.02, 0.02), "regression": (0.005, 0.0125)}
_MIN_EVIDENCE, _AMPLE_EVIDENCE = 14, 120
_MEASURED = 0.25  # distinct values per row
_STRONG = 0.2  # left unexplained
_TIGHT = 0.97  # of the column's variance lies between classes, as in a noisy copy
_MIN_MISSING = 10
_SHORTLIST = 8
_SCREEN_OUTPUTS, _MAX_OUTPUTS = 8, 32
_MIN_COLUMNS, _MAX_SUSPECTS = 3, 3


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
def leak(sample: Sample) -> Observation | None:
    runs = indicator_runs(sample.columns, sample.screen)
    n_columns = sum(each.n_features > 0 for each in sample.readings) or sample.cohort.matrix.shape[1]
    n_columns -= sum(len(run) - 1 for run in runs)
    if n_columns < _MIN_COLUMNS:
        raise CheckNotApplicable("With one or two columns, a leak looks just like an easy problem.")
    found = {each.name: each for each in (*_by_value(sample, runs), *_by_absence(sample))}
    # Where many columns each settle the target, the problem is simply easy.
    if 2 * len(found) >= n_columns or len(found) > _MAX_SUSPECTS:
        return None
    suspects = sorted((each for each in found.values() if not each.honest), key=lambda each: -each.explained)
    if not suspects:
        return None
    first, *others = suspects
    also = f" Also suspect: {listed([each.name for each in others])}." * bool(others)
    return Observation(
        f"Column {first.name!r} {first.how}.{also}",
        {"explained": {each.name: each.explained for each in suspects}, "n_rows": len(sample.rows)},
        [name for each in suspects for name in each.columns],
    )


def _by_value(sample: Sample, runs: list[range]) -> list[_Suspect]:
    features, values = _shortlist(sample, runs)
    if not features:
        return []
    target, rows, units = sample.cohort.target, sample.rows, _units(sample)
    taken, outputs = outcomes(target, rows, _MAX_OUTPUTS)
    units = None if units is None else units[rows]
    left, evidence = unexplained(values, outputs, units)
    as_copy = left
    if target.kind == "regression":
        left, as_copy = _in_own_units(values, standardised(target.values[rows][:, taken].T), units, left)
    left = np.where(evidence < _MIN_EVIDENCE, 1, np.maximum(left, 0))
    least, (sure, alone) = left.min(0), _bars(sample)
    stands_out = (least < 3 * least[:, None]).sum(1) == 1
    suspect = (left <= sure) | ((as_copy <= alone) & (evidence >= _AMPLE_EVIDENCE) & stands_out)
    honest = np.zeros(len(features), dtype=bool)
    if target.kind == "singlelabel" and suspect.any():
        honest = _honest_measurements(values, outputs[0], least, sure)
    return [
        _suspect(sample, features[at], 1 - least[at], taken[left[:, at].argmin()], honest[at])
        for at in np.flatnonzero(suspect.any(0))
    ]


def _honest_measurements(
    values: np.ndarray, classes: np.ndarray, left: np.ndarray, sure: float
) -> np.ndarray:
    """Excuse a measured column, unlike a code, if the classes overlap in it or another parts them too."""
    measured = (np.diff(np.sort(values, axis=1), axis=1) > 0).mean(1) > _MEASURED
    in_company = (left < _STRONG).sum() > 1
    between = [ratio(np.bincount(classes, x) ** 2, np.bincount(classes)).sum() for x in standardised(values)]
    return measured & (np.array(between) < _TIGHT) & ((left > sure) | in_company)


def _in_own_units(
    values: np.ndarray, outputs: np.ndarray, units: np.ndarray | None, of_ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of a quantity left by any link, and by a line.

    Ranks hide a noisy copy of a skewed target, but they show when one wild row makes the whole fit.
    A law of nature may explain 99% of a quantity, but seldom by a line.
    """
    broad = of_ranks < 0.3
    if not broad.any():
        return of_ranks, of_ranks
    by_line = np.where(broad, 1 - (outputs @ standardised(values).T) ** 2, 1)
    by_curve = np.where(broad, unexplained(values, outputs, units)[0], 1)
    return np.minimum.reduce([of_ranks, by_line, by_curve]), by_line


def _suspect(sample: Sample, features: range, explained: float, output: int, honest: bool) -> _Suspect:
    names = tuple(dict.fromkeys(map(sample.name, features)))
    how = f"alone explains {explained:.1%} of {_output_name(sample.cohort.target, output)}"
    if len(names) == 1:
        return _Suspect(names[0], names, explained, how, honest)
    return _Suspect(f"{names[0]} to {names[-1]}", names, explained, f"(one-hot encoded) {how}", honest)


def _units(sample: Sample) -> np.ndarray | None:
    """Return what rows belong together. A subject's traits repeat its label without being a leak."""
    cohort = sample.cohort
    if sample.subjects and cohort.inputs.groups is None:
        return max(sample.subjects.values(), key=np.max)
    return cohort.units if cohort.inputs.groups is not None or cohort.hazards.n_copies else None


def _shortlist(sample: Sample, runs: list[range]) -> tuple[list[range], np.ndarray]:
    """Return the most promising columns and runs of indicators, and their values on all sampled rows."""
    X, screen = sample.cohort.matrix, sample.screen
    if runs:
        screen = np.vstack([screen, level_codes(X[sample.screen_rows], runs)])
    left = _screened(sample.cohort.target, sample.screen_rows, screen)
    best = np.argsort(left, kind="stable")[:_SHORTLIST]
    best, n_columns = best[left[best] < 0.5].tolist(), len(sample.columns)
    runs = [runs[at - n_columns] for at in best if at >= n_columns]
    # A few rows cannot show what a category with many levels knows.
    columns = [column for column, features in sample.categories.items() if len(features) > 30][:_SHORTLIST]
    columns += [int(sample.columns[at]) for at in best if at < n_columns]
    columns = sorted({column for column in columns if not any(column in run for run in runs)})
    values = sample.values(np.array(columns, dtype=np.intp), sample.rows)
    if runs:
        values = np.vstack([values, level_codes(X[sample.rows], runs)])
    return [range(column, column + 1) for column in columns] + runs, values


def _screened(target: Target, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    left = unexplained(values, outcomes(target, rows, _SCREEN_OUTPUTS)[1])[0].min(0)
    if target.kind == "singlelabel":
        return left
    # This reaches every output, if only for straight links.
    linear = standardised(target.values[rows].T.astype(float)) @ standardised(values).T
    return np.minimum(left, 1 - (linear**2).max(0))


def _bars(sample: Sample) -> tuple[float, ...]:
    target = sample.cohort.target
    if not sample.cohort.hazards.drift_block:
        return _BARS[target.kind]
    # In a slow series the clock, or the last value, explains nearly everything. A leak does better.
    rows = sample.rows
    by_time = unexplained(rows[None].astype(float), outcomes(target, rows, _MAX_OUTPUTS)[1])[0].min()
    return tuple(min(bar, by_time / 20) for bar in _BARS[target.kind])


def _by_absence(sample: Sample) -> list[_Suspect]:
    """Find columns that are missing for just one class or label, or for one end of a quantity."""
    gaps = np.isnan(sample.screen)
    columns = np.flatnonzero(gaps.any(1) & ~gaps.all(1))
    if not len(columns):
        return []
    target, rows = sample.cohort.target, sample.rows
    promise = _match(gaps[columns], target.take(sample.screen_rows)).max(1)
    best = np.argsort(-promise, kind="stable")[:_SHORTLIST]
    columns = np.sort(sample.columns[columns[best[promise[best] > 0.7]]])
    if not len(columns):
        return []
    gaps = np.isnan(sample.values(columns, rows))
    match = _match(gaps, target.take(rows))
    enough = np.minimum(gaps.sum(1), (~gaps).sum(1)) >= _MIN_MISSING
    found = np.flatnonzero(enough & (match.max(1) >= (0.99 if target.kind == "regression" else 0.95)))
    names = {at: sample.name(columns[at]) for at in found}
    return [
        _Suspect(name, (name,), match[at].max(), _absence(target, match[at])) for at, name in names.items()
    ]


def _match(gaps: np.ndarray, target: Target) -> np.ndarray:
    """Return (columns, outputs): 1 where being missing splits the output perfectly, 0 where not at all."""
    if target.kind != "regression":
        return np.minimum(1, (standardised(gaps.astype(float)) @ standardised(target.matrix(float).T).T) ** 2)
    n_rows, n_missing = len(target), gaps.sum(1, keepdims=True)
    ranks = outcomes(target, np.arange(n_rows), _MAX_OUTPUTS)[1].astype(float) - (n_rows + 1) / 2
    return ratio(2 * np.abs(gaps @ ranks.T), n_missing * (n_rows - n_missing))  # Somers' D


def _absence(target: Target, match: np.ndarray) -> str:
    at = int(match.argmax())
    if target.kind == "regression":
        return f"is missing at just one end of the range of {_output_name(target, at)}"
    what = f"class {str(target.names[at])!r}" if target.kind == "singlelabel" else _output_name(target, at)
    return f"tells {what} from the rest just by being missing or not ({match[at]:.1%} explained)"


def _output_name(target: Target, output: int) -> str:
    if target.kind == "singlelabel" or len(target.names) == 1:
        return "the target"
    return f"{'label' if target.kind == 'multilabel' else 'target'} {str(target.names[output])!r}"
