"""Rank evaluations and reports, fresh or stored, that were tested on the same targets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import studentized_range

from separatix._cohort.cohort import components
from separatix._cohort.narration import IN_SAMPLE
from separatix._display.markup import Markup, fragment, page, tag
from separatix._display.table import Table
from separatix._display.text import listed
from separatix._evidence.estimators import numbered
from separatix._evidence.intervals import PAIRED, Z_95, Interval, draw_resamples, score_models
from separatix._evidence.study import Study, main_probe
from separatix._evidence.table import PredictionTable
from separatix._messages import either, named, setting
from separatix._report import stored
from separatix._report.evaluation import Evaluation
from separatix._report.fitted import report_of
from separatix.metrics._registry import Metric
from separatix.metrics._scorers import is_callers_own, stored_metric


class CannotPair(Exception):
    """The message says why, to follow "because"."""


def paired_difference(first: tuple[Study, str], second: tuple[Study, str], metric: Metric) -> Interval:
    """Return one study's model's score minus another's. Their folds, repeats and samples may differ."""
    studies = (first[0], second[0])
    tables = [
        replace(study.table, columns={"": study.table.columns[model]}) for study, model in (first, second)
    ]
    joint = _side_by_side(tables, _joint_units(*studies))
    n_resamples = max(study.n_resamples for study in studies)
    resamples = draw_resamples(joint, n_resamples, seed=0)
    if not all(_can_score(study, metric) for study in studies):
        raise CannotPair("a stored report does not hold your scorer")
    metric = studies[0].metric(metric.name)  # with its event or scale

    # Each model is scored on its own part of the joint resamples.
    shared = resamples.weighting
    cut = len(tables[0].tested)
    both = []
    for table, part in zip(tables, (slice(cut), slice(cut, None)), strict=True):
        weighting = replace(shared, weights=shared.weights[part], buckets=shared.buckets[part])
        both.append(score_models(table, metric, replace(resamples, weighting=weighting)))
    if any(each.method != PAIRED or len(each.deviations) < n_resamples for each in both):
        raise CannotPair("there are too few independent rows or groups to resample")
    points = {"first": both[0].points[""], "second": both[1].points[""]}
    together = replace(both[0], points=points, deviations=np.hstack([each.deviations for each in both]))
    return together.difference("first", "second")


def _can_score(study: Study, metric: Metric) -> bool:
    """The function of a caller's scorer is at hand only in a study that it decides."""
    return not is_callers_own(metric.name) or study.metric().name == metric.name


def _joint_units(first: Study, second: Study) -> np.ndarray:
    """Return a unit for each row of the one cohort and then the other. Units that share a row are one."""
    places, units = _tested(first)
    other_places, other_units = _tested(second)
    _, here, there = np.intersect1d(places, other_places, assume_unique=True, return_indices=True)
    if 2 * len(here) < min(len(places), len(other_places)):
        raise CannotPair(f"they sampled mostly different rows; use one {named('random_state')}")
    offset = first.table.units.max() + 1
    size = offset + second.table.units.max() + 1
    joined = components(units[here], other_units[there] + offset, size)
    return joined[np.r_[first.table.units, second.table.units + offset]]


def _tested(study: Study) -> tuple[np.ndarray, np.ndarray]:
    rows = np.unique(study.table.tested)
    return study.coverage.places[rows], study.table.units[rows]


def _side_by_side(tables: list[PredictionTable], units: np.ndarray) -> PredictionTable:
    """Return just enough of a table of both cohorts to draw resamples from."""
    first, second = tables
    tested = np.r_[first.tested, second.tested + len(first.rows)]
    weights = np.r_[first.weights, second.weights]
    rows = np.r_[first.rows, second.rows]
    return PredictionTable(first.target, weights, units, rows, ((tested[:0], tested),), {})


@dataclass(frozen=True)
class _Compared:
    """One evaluation: its terse form, its rows if they are at hand, and its report's verdict if any."""

    name: str
    head: Mapping[str, Any]
    study: Study | None
    verdict: Mapping[str, Any]

    @property
    def held_out(self) -> bool:
        return bool(self.head) and self.head["plan"] != IN_SAMPLE

    @property
    def models(self) -> list[str]:
        """The probe that stands for the ladder, and the caller's own estimators."""
        ladder = self.head["ladder"]
        probe = main_probe(self.head["recommended"], ladder)
        return [model for model in self.head["models"] if model == probe or model not in ladder]

    def interval(self, model: str, metric: Metric) -> Interval | None:
        if self.study is None or not _can_score(self.study, metric):
            score = self.head["models"][model].get("scores", {}).get(metric.name)
            return score and stored.read_interval(score)
        table = self.study.table.having({model: self.study.table.columns[model]})
        scores = score_models(table, self.study.metric(metric.name), self.study.resamples)
        return scores.interval(model) if scores.points else None


@dataclass(frozen=True)
class _Entry:
    source: _Compared
    model: str
    interval: Interval

    @property
    def label(self) -> str:
        return f"{self.source.name}: {self.model}"


@dataclass(frozen=True, repr=False)
class Comparison:
    """What :func:`compare` returns.

    Attributes
    ----------
    metric : str
    table : Table
        A row per model, best first: its ``score``, and its ``gap`` to the best with that gap's interval.
    verdicts : Table
        The recommendation and confidence of each report; empty if there were only evaluations.
    """

    metric: str
    table: Table
    verdicts: Table

    def to_html(self) -> str:
        """Return a whole page that needs no other file."""
        return page("Model comparison", tag("h1", "Model comparison"), self._tables())

    def _repr_html_(self) -> str:
        return fragment(self._tables())

    def _tables(self) -> list[Markup]:
        return [table.markup() for table in (self.table, self.verdicts) if table]

    def __repr__(self) -> str:
        return "\n\n".join(table.to_text() for table in (self.table, self.verdicts) if table)


def compare(items: Mapping[str, Any] | Sequence[Any], *, scoring: str | None = None) -> Comparison:
    """Rank the models of several evaluations or reports, and say which differences are real.

    A report is represented by its recommended probe (or else its linear one) and its candidates.

    Parameters
    ----------
    items : list, or dict by name
        Fitted diagnostics, evaluations, reports, or what their ``to_dict`` returned. Their test targets
        must hold the same values in the same order. Columns, training rows and folds may differ.
    scoring : str, optional
        As for ``diagnose``. By default, the first item's main metric.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from separatix import evaluate
    >>> X, y = load_iris(return_X_y=True)
    >>> sepals, petals = evaluate(GaussianNB(), X[:, :2], y), evaluate(GaussianNB(), X[:, 2:], y)
    >>> table = compare({"sepals": sepals, "petals": petals}).table
    >>> table["name"], table["verdict"]
    (['petals', 'sepals'], ['best', 'worse'])
    """
    everything = [_read(name, report_of(item)) for name, item in _named(items)]
    if not (sources := [source for source in everything if source.held_out]):
        raise ValueError("None of these has held-out predictions: their rows could not be split into folds.")
    _check_same_targets(sources)
    first = sources[0].head
    metric = stored_metric(scoring or first["metric"], first["kind"])
    found = [(source, model, source.interval(model, metric)) for source in sources for model in source.models]
    entries = [_Entry(source, model, interval) for source, model, interval in found if interval]
    if not entries:
        raise ValueError(
            f"None of these models has a score for {metric.name}. Choose another with {setting('scoring')}."
        )
    rows, notes = _rank(sorted(entries, key=lambda entry: -entry.interval.point), metric)
    if unscored := [f"{source.name}: {model}" for source, model, interval in found if not interval]:
        notes.append(f"No score for {metric.name}: {listed(unscored)}.")
    if left_out := [source.name for source in everything if not source.held_out]:
        notes.append(f"Not ranked, for having no held-out predictions: {listed(left_out)}.")
    title = f"Held-out {metric.label} on {first['n_test_rows']:,} rows, best first"
    verdicts = Table.from_rows(
        ({"name": each.name, **each.verdict} for each in everything if each.verdict), "Verdicts"
    )
    return Comparison(metric.name, Table.from_rows(rows, title, [*notes, *_caveats(sources)]), verdicts)


def _named(items: Any) -> list[tuple[str, Any]]:
    if not isinstance(items, Mapping | list | tuple) or not items:
        raise ValueError("compare takes a list, or a dict by name, of evaluations or reports.")
    if isinstance(items, Mapping):
        return list(zip(numbered(list(map(str, items))), items.values(), strict=True))
    return [(f"#{position}", item) for position, item in enumerate(items, 1)]


def _read(name: str, item: Any) -> _Compared:
    keys = ("recommendation", "confidence")
    verdict = {}
    if isinstance(item, Mapping) and "recommendation" in item:
        verdict = {key: item.get(key) for key in keys}
        item = item.get("evaluation")
    elif hasattr(item, "recommendation"):
        verdict = {key: getattr(item, key) for key in keys}
        item = item.evaluation or item.to_dict(terse=True).get("evaluation")
    if verdict and item is None:
        return _Compared(name, {}, None, verdict)
    if isinstance(item, Evaluation):
        return _Compared(name, stored.head(item._study), item._study, verdict)
    if not isinstance(item, Mapping):
        raise TypeError(f"{name!r} is a {type(item).__name__}. Pass evaluations or reports, or their dicts.")
    if "rows" in item:
        return _Compared(name, item, stored.from_dict(item), verdict)
    stored.check_stored(item)
    return _Compared(name, item, None, verdict)


def _check_same_targets(sources: list[_Compared]) -> None:
    first = sources[0]
    for other in sources[1:]:
        if other.head["target_fingerprint"] != first.head["target_fingerprint"]:
            one, two = (f"{each.head['kind']}, {each.head['n_test_rows']:,} rows" for each in (first, other))
            raise ValueError(
                f"{first.name!r} ({one}) and {other.name!r} ({two}) were tested on different targets, so "
                f"their scores do not compare. Test both on the same {either('y', 'target')}, "
                "in the same order."
            )


def _rank(entries: list[_Entry], metric: Metric) -> tuple[list[dict[str, Any]], list[str]]:
    best = entries[0]
    rows = []
    unpaired: dict[str, list[str]] = {}
    # The best was picked from many, so the intervals must hold for every pair at once (Tukey).
    z = studentized_range.ppf(0.95, len(entries), np.inf) / np.sqrt(2) if len(entries) > 2 else Z_95
    for entry in entries:
        row = {"name": entry.source.name, "model": entry.model, "score": entry.interval.point}
        row |= {"gap": None, "lower": None, "upper": None, "verdict": "best", "paired": None}
        if entry is not best:
            gap, obstacle = _gap(entry, best, metric)
            margin = gap.margin(z)
            row |= {"gap": gap.point, "lower": gap.point - margin, "upper": gap.point + margin}
            row |= {"verdict": gap.judge(z=z), "paired": obstacle is None}
            if obstacle:
                unpaired.setdefault(obstacle, []).append(entry.label)
        rows.append(row | {"seconds": entry.source.head["models"][entry.model]["seconds"]})
    notes = ["gap is the score minus the best one. Its 95% intervals allow for picking the best of several."]
    notes += [f"Not paired with the best, because {why}: {listed(who)}." for why, who in unpaired.items()]
    if any(np.isnan(entry.interval.error) and not entry.source.study for entry in entries):
        notes.append(
            "Some scores have no interval. The terse form keeps one for a ranking only if it decided."
        )
    return rows, notes


def _gap(entry: _Entry, best: _Entry, metric: Metric) -> tuple[Interval, str | None]:
    """Return the entry's score minus the best's and, if they could not be paired, why."""
    own = entry.source.study
    top = best.source.study
    obstacle = f"the terse form has no rows (use {either('terse=False', 'diagnose --full')})"
    if own and top:
        try:
            return paired_difference((own, entry.model), (top, best.model), metric), None
        except CannotPair as reason:
            obstacle = str(reason)
    one = entry.interval
    two = best.interval
    error = float(np.hypot(one.error, two.error))
    return Interval(one.point - two.point, error, min(one.freedom, two.freedom)), obstacle


def _caveats(sources: list[_Compared]) -> Iterator[str]:
    if len({source.head["weights_fingerprint"] for source in sources}) > 1:
        yield "These were given different sample weights, so a gap may come from the weights alone."
    if len({source.head["n_classes"] for source in sources}) > 1:
        yield "Some set rare classes aside and others scored them, so a gap may come from those classes."
    if len(plans := dict.fromkeys(source.head["plan"] for source in sources)) > 1:
        yield f"These were split differently, so a gap may come from the splits: {'; '.join(plans)}."
    for source in sources:
        if (n_scored := source.head["n_scored_rows"]) < source.head["n_test_rows"]:
            yield f"{source.name} was scored on {n_scored:,} of these rows."
        yield from (f"{source.name}: {model} crashed. {why}" for model, why in source.head["errors"].items())
