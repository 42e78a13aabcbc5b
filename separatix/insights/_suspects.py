"""Which rows look mislabelled? Those that every good probe gets confidently wrong on held-out folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import singledispatch
from typing import Any

import numpy as np

from separatix._cohort.cohort import renumbered
from separatix._cohort.ranks import unit_means
from separatix._display.plots import plot_suspects
from separatix._display.table import Table
from separatix._evidence.study import Study
from separatix._evidence.table import PredictionTable
from separatix._messages import is_number, require_that
from separatix._probes.registry import BASELINE
from separatix._targets import Classes, Grades, Labels, Quantities, Target
from separatix.insights._answer import Answer

_EACH_PROBE = 2 / 3  # the least confidence that counts as confidently wrong
_LEAST_POSITIVES = 10  # a label with fewer has folds that train on next to none
_LEAST_R2 = 0.2
_LEAST_MISS = 0.5  # in standard deviations of the target
_ROWS_PER_BAND = 150
_MAX_BANDS = 20
_NORMAL_80 = 1.2816  # 80% of a normal variable lies within this many standard deviations

_GOOD = 0.85  # of the best probe's skill
_ROWS_PRINTED = 15
_BARS = 40


@dataclass(frozen=True)
class Doubts:
    """Arrays of shape (tested rows, outputs)."""

    suspicion: np.ndarray
    agreed: np.ndarray
    given: np.ndarray
    suggested: np.ndarray


@singledispatch
def measure_doubts(target: Target, predicted: np.ndarray, weights: np.ndarray) -> Doubts:
    """Judge the given values by ``predicted``, which is (probes, tested rows, outputs)."""
    raise ValueError(f"Suspect rows are not defined for a {target.kind} target.")


def _against(given: np.ndarray, other: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Return the confidence in ``other`` over ``given``, where the given value is ``odds`` times as common.

    A rare value is unlikely anywhere, so it is judged as if it were as common as the other.
    """
    return other / (other + given / np.clip(odds, 1e-12, 1) + 1e-12)


@measure_doubts.register
def _doubt_classes(target: Classes, proba: np.ndarray, weights: np.ndarray) -> Doubts:
    truth = target.values
    rows = np.arange(len(truth))
    mass = np.bincount(truth, weights, proba.shape[2])
    rivals = proba.mean(0)
    rivals[rows, truth] = -1
    suggested = rivals.argmax(1)
    odds = mass[truth] / np.maximum(mass[suggested], 1e-300)
    given = proba[:, rows, truth]
    other = proba[:, rows, suggested]
    agreed = (_against(given, other, odds).min(0) >= _EACH_PROBE) & (other.mean(0) > 0.5)
    parts = (_against(given.mean(0), other.mean(0), odds), agreed, truth, suggested)
    return Doubts(*(part[:, None] for part in parts))


@measure_doubts.register
def _doubt_labels(target: Labels, proba: np.ndarray, weights: np.ndarray) -> Doubts:
    truth = target.values
    prevalence = np.average(truth, axis=0, weights=weights)
    common = np.where(truth, prevalence, 1 - prevalence)
    given = np.where(truth, proba, 1 - proba)
    odds = common / np.maximum(1 - common, 1e-12)
    agreed = (_against(given, 1 - given, odds).min(0) >= _EACH_PROBE) & (truth.sum(0) >= _LEAST_POSITIVES)
    return Doubts(_against(given.mean(0), 1 - given.mean(0), odds), agreed, truth * 1, ~truth * 1)


@measure_doubts.register
def _doubt_values(target: Quantities, predicted: np.ndarray, weights: np.ndarray) -> Doubts:
    truth = target.values
    misses = truth - predicted
    suggested = np.median(predicted, axis=0)
    shared = np.maximum(misses.min(0), -misses.max(0))
    smallest = np.maximum(shared, 0)  # zero unless all miss on one side
    usual = np.column_stack([_usual_miss(*pair, weights) for pair in zip(truth.T, suggested.T, strict=True)])
    spread = _robust_deviation(truth - np.median(truth, axis=0), weights)
    # A target that the probes cannot predict has outliers, but no better value to offer.
    predictable = _robust_deviation(truth - suggested, weights) ** 2 < (1 - _LEAST_R2) * spread**2
    suspicion = smallest / np.maximum(usual, 1e-3 * truth.std(0) + 1e-300)
    return Doubts(suspicion, predictable & (smallest >= _LEAST_MISS * spread), truth, suggested)


@measure_doubts.register
def _doubt_grades(target: Grades, predicted: np.ndarray, weights: np.ndarray) -> Doubts:
    """Judge by rank, as the probes were, and speak in grades."""
    by_rank = _doubt_values(target, predicted, weights)
    given = target.decode(by_rank.given)[:, None]
    suggested = target.decode(by_rank.suggested)[:, None]
    return replace(by_rank, agreed=by_rank.agreed & (given != suggested), given=given, suggested=suggested)


def _usual_miss(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the size of a usual miss among rows with a similar prediction, as noise often grows with it."""
    misses = truth - predicted
    usual = np.empty(len(truth))
    n_bands = np.clip(len(truth) // _ROWS_PER_BAND, 1, _MAX_BANDS)
    for band in np.array_split(np.argsort(predicted), n_bands):
        usual[band] = _robust_deviation(misses[band], weights[band])
    return np.maximum(usual, _robust_deviation(misses, weights))


def _robust_deviation(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the standard deviation of a normal variable that has the same 80% of sizes."""
    return np.quantile(np.abs(values), 0.8, axis=0, weights=weights, method="inverted_cdf") / _NORMAL_80


@dataclass(frozen=True)
class Suspect:
    """One doubtful value. ``output`` names the label or target, where y has several columns."""

    row: int
    output: Any
    given: Any
    suggested: Any
    suspicion: float


@dataclass(frozen=True, repr=False)
class SuspectRows(Answer):
    """The values of y that deserve a second look, most suspect first.

    Attributes
    ----------
    text : str
    rows : list of int
        Positions in the caller's data, each once.
    suspects : tuple of Suspect
        Each with its ``row``, ``output``, ``given`` and ``suggested`` values, and ``suspicion``.
    measure : {"confidence", "deviations"}
        What ``suspicion`` is: the probes' confidence in the suggested class against the given one, or the
        smallest of their misses in standard deviations of a usual miss.
    threshold : float
    probes : tuple of str
        The good probes, which all had to agree.
    n_checked : int
        The rows that had a held-out prediction.
    """

    suspects: tuple[Suspect, ...]
    measure: str
    threshold: float
    probes: tuple[str, ...]
    n_checked: int
    _histogram: dict[str, list[float]] = field(compare=False)

    @property
    def rows(self) -> list[int]:
        return list(dict.fromkeys(each.row for each in self.suspects))

    @property
    def table(self) -> Table:
        """A row per doubtful value."""
        several = any(each.output is not None for each in self.suspects)
        names = ["row", *["output"] * several, "given", "suggested", "suspicion"]
        return Table({name: [getattr(each, name) for each in self.suspects] for name in names})

    def _contents(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "suspects": self.table.rows(),
            "measure": self.measure,
            "threshold": self.threshold,
            "probes": list(self.probes),
            "n_checked": self.n_checked,
            "histogram": self._histogram,
        }

    def plot(self, ax: Any = None) -> Any:
        """Draw how suspicion is spread over all rows, with the listed ones marked, and return the axes."""
        return plot_suspects(self.to_dict(), ax)

    def _view(self) -> Table:
        hidden = len(self.suspects) - _ROWS_PRINTED
        notes = [f"... and {hidden:,} more in .table"] if hidden > 0 else []
        return Table({name: column[:_ROWS_PRINTED] for name, column in self.table.items()}, notes=notes)


def suspect_rows(
    study: Study,
    probes: Sequence[str],
    confidence: float,
    deviations: float,
) -> SuspectRows:
    """Judge each row by the good ones among ``probes``, which is empty where there is no signal."""
    is_confidence = is_number(confidence) and 0.5 < confidence < 1
    require_that(is_confidence, "confidence", "a number between 0.5 and 1", confidence)
    is_size = is_number(deviations) and 0 < deviations < np.inf
    require_that(is_size, "deviations", "a positive number", deviations)
    table = study.table
    by_confidence = len(table.target.counts()) > 0
    measure = "confidence" if by_confidence else "deviations"
    threshold = float(confidence if by_confidence else deviations)
    tested = np.unique(table.tested)
    good = _good_probes(table, probes)
    is_tested = np.isin(study.provenance.owners, tested)
    members = study.provenance.members[is_tested]
    owners = study.provenance.owners[is_tested]
    if not good:
        text = "No rows are suspect: no probe shows signal, so none can say what a row's value should be."
        return SuspectRows(text, (), measure, threshold, (), len(members), {})
    predicted = np.array([_by_row(table, probe) for probe in good])
    doubts = measure_doubts(table.target.take(tested), predicted, table.weights[tested])
    places = np.searchsorted(tested, owners)
    listed = (doubts.agreed & (doubts.suspicion >= threshold))[places]
    suspects = _suspects(table, doubts, listed, members, places)
    text = _describe(int(listed.any(1).sum()), len(members), good)
    histogram = _histogram(doubts.suspicion[places], listed, 1 if by_confidence else 1.2 * threshold)
    return SuspectRows(text, suspects, measure, threshold, good, len(members), histogram)


def _good_probes(table: PredictionTable, probes: Sequence[str]) -> tuple[str, ...]:
    """Judge by squared error, as confidence is what counts here."""
    if not probes:
        return ()
    metric = table.target.metric(table.target.squared_error)
    scores = {probe: table.pooled_score(probe, metric) for probe in probes}
    best = max(scores.values())
    lead = best - table.pooled_score(BASELINE, metric)
    return tuple(probe for probe in probes if lead > 0 and scores[probe] >= best - (1 - _GOOD) * lead)


def _by_row(table: PredictionTable, probe: str) -> np.ndarray:
    """Return each tested row's probabilities or values, averaged over the splits that tested it."""
    column = table.columns[probe]
    predicted = column.scores if len(table.target.counts()) else column.decisions
    assert predicted is not None
    return unit_means(predicted, renumbered(table.tested))


def _suspects(
    table: PredictionTable, doubts: Doubts, listed: np.ndarray, members: np.ndarray, places: np.ndarray
) -> tuple[Suspect, ...]:
    found, outputs = np.nonzero(listed)
    cells = (places[found], outputs)
    names = table.target.names
    names = names if names.dtype.kind in "biufO" else names.astype(str)
    values = [doubts.given[cells], doubts.suggested[cells]]
    columns = (
        members[found],
        names[outputs] if listed.shape[1] > 1 else np.full(len(found), None),
        *([names[codes] for codes in values] if table.target.n_classes > 1 else values),
        doubts.suspicion[cells],
    )
    suspects = map(Suspect, *(column.tolist() for column in columns), strict=True)
    return tuple(sorted(suspects, key=lambda each: (-each.suspicion, each.row)))


def _histogram(suspicion: np.ndarray, listed: np.ndarray, at_least: float) -> dict[str, list[float]]:
    edges = np.linspace(0, max(at_least, suspicion.max()), _BARS + 1)
    return {
        "edges": edges.tolist(),
        "listed": np.histogram(suspicion[listed], edges)[0].tolist(),
        "others": np.histogram(suspicion[~listed], edges)[0].tolist(),
    }


def _describe(count: int, n_checked: int, good: tuple[str, ...]) -> str:
    probes = f"every good probe ({', '.join(good)})"
    if not count:
        return f"No rows are suspect: in none of the {n_checked:,} checked is {probes} confidently wrong."
    verb = "looks" if count == 1 else "look"
    return (
        f"{count:,} of the {n_checked:,} rows checked ({count / n_checked:.1%}) {verb} "
        f"mislabelled: {probes} is confidently wrong there. Check each at its source, since a correct but "
        "unusual row looks the same."
    )
