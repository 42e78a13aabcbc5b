"""Where is the nonlinearity?"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import fdtrc

from separatix._arrays import take_columns
from separatix._cohort.cohort import renumbered
from separatix._cohort.sampling import subsample
from separatix._display.plots import plot_terms
from separatix._display.table import Table
from separatix._evidence.intervals import Interval, Scores, score_models
from separatix._evidence.ladder import Ladder
from separatix._evidence.study import Study
from separatix._evidence.table import Predictions
from separatix._messages import require_that
from separatix._probes.batch import Batch, make_batch
from separatix._probes.linear import Linear
from separatix._probes.registry import BASELINE
from separatix._spare_threads import share_tasks, spare_threads
from separatix.insights._answer import Answer, bounds, with_range
from separatix.insights._terms import Term, TermFeatures, Units, with_terms

MAX_ROWS = 5000
_MAX_OUTPUTS = 6
_MIN_CLUSTERS = 10  # fewer can pass no test, so only the held-out gain guards against their quirks
_SHORTLIST = 16  # of products, and of squares and bends

MAX_TERMS = 30


_KNOTS = np.array([0.07, 0.2, 0.35, 0.5, 0.65, 0.8, 0.93])
_FINE_KNOTS = np.linspace(0.02, 0.98, 49)
_LEVEL = 0.05  # for all candidates together
_SHARE_OF_GAIN = 0.01  # a term must add this much to what the earlier ones gained
_SMALLEST_GAIN = 0.001  # in deviance per row


def choose_terms(ladder: Ladder, units: Units, train: np.ndarray, max_terms: int) -> tuple[Term, ...]:
    """Return the terms that these cohort rows support, most useful first."""
    search = _Search.of(ladder, units, train)
    chosen: list[Term] = []
    gained = 0.0
    while len(chosen) < max_terms and search.n_candidates:
        step = _Step.after(search, chosen)
        term, gain = step.best(step.shortlist())
        if term is None or gain < max(_SHARE_OF_GAIN * gained, _SMALLEST_GAIN):
            break
        if term.kind == "bend":
            term = step.best([term, *search.bends(term.columns[0], _FINE_KNOTS)])[0] or term
        chosen.append(replace(term, spread=float(term(search.X).std())))
        gained += gain
    return tuple(replace(term, columns=tuple(search.pool[list(term.columns)].tolist())) for term in chosen)


@dataclass(frozen=True)
class _Search:
    """A sample of the training rows, on the columns worth trying. Terms count columns within ``pool``."""

    batch: Batch
    pool: np.ndarray
    clusters: np.ndarray
    units: Units

    @classmethod
    def of(cls, ladder: Ladder, units: Units, train: np.ndarray) -> "_Search":
        cohort = ladder.cohort
        sample, weights = subsample(cohort.target.take(train), cohort.weights[train], MAX_ROWS, ladder.seed)
        rows = train[sample]
        each = np.arange(len(sample))
        target = cohort.target.take(rows)
        batch = make_batch(cohort.scaled[rows], target, weights, ladder.head, ((each, each),), ladder.seed)
        X = take_columns(batch.X, batch.pool.columns)
        varies = np.ptp(X, axis=0) > 0
        clusters = renumbered(cohort.units[rows])
        clusters = clusters if clusters.max() + 1 >= _MIN_CLUSTERS else each
        return cls(replace(batch, X=X[:, varies]), batch.pool.columns[varies], clusters, units)

    @property
    def X(self) -> np.ndarray:
        return self.batch.X

    @property
    def n_candidates(self) -> int:
        return len(self.pairs) + len(self.singles[0])

    @cached_property
    def pairs(self) -> np.ndarray:
        return np.column_stack(np.triu_indices(len(self.pool), 1))

    @cached_property
    def singles(self) -> tuple[list[Term], np.ndarray]:
        """Every square and coarse bend, and their values (terms, rows) less their linear parts."""
        terms, blocks = [], [np.empty((0, len(self.X)), dtype=np.float32)]
        for column in np.flatnonzero(~self._is_flag).tolist():
            own, x = [self.product(column, column), *self.bends(column, _KNOTS)], self.X[:, column]
            values = np.maximum(x - np.array([term.origins[:1] for term in own], dtype=np.float32), 0)
            values[0] = x**2
            values -= values.mean(1, keepdims=True)
            direction = (x - x.mean()) / np.linalg.norm(x - x.mean())
            terms += own
            blocks.append(values - np.outer(values @ direction, direction))
        return terms, np.vstack(blocks)

    def product(self, first: int, second: int) -> Term:
        kind = "square" if first == second else "product"
        return Term(kind, (first, second), (self._origin(first), self._origin(second)))

    def bends(self, column: int, quantiles: np.ndarray) -> list[Term]:
        ordered = self._ordered[:, column]
        at = np.unique(ordered[(quantiles * len(ordered)).astype(int)])
        knots = {
            self.units.snapped(self.pool[column], knot) for knot in at[(ordered[0] < at) & (at < ordered[-1])]
        }
        return [Term("bend", (column,), (knot,)) for knot in sorted(knots)]

    def _origin(self, column: int) -> float:
        """A flag counts from its lower value, so that its product reads as "only in these rows"."""
        if self._is_flag[column]:
            return self.units.snapped(self.pool[column], self._ordered[0, column])
        return self.units.middle(self.pool[column])

    @cached_property
    def _ordered(self) -> np.ndarray:
        return np.sort(self.X, axis=0)

    @cached_property
    def _is_flag(self) -> np.ndarray:
        return np.count_nonzero(np.diff(self._ordered, axis=0), axis=0) < 2


@dataclass(frozen=True)
class _Step:
    """The model so far: its raw outputs, and the loss's weighted slope and curvature, (outputs, rows)."""

    search: _Search
    chosen: list[Term]
    raw: np.ndarray
    slope: np.ndarray
    curvature: np.ndarray

    @classmethod
    def after(cls, search: _Search, chosen: list[Term]) -> "_Step":
        batch, loss = search.batch, search.batch.loss
        fitted = Linear().fit(replace(batch, X=with_terms(batch.X, chosen))).held_out[0].T.astype(float)
        slope = (batch.Y - fitted) * batch.weights
        worst = np.argsort(-np.vecdot(slope, slope), kind="stable")[:_MAX_OUTPUTS]
        curvature = np.maximum(loss.curvature(fitted[worst]), 1e-3) * batch.weights
        return cls(search, chosen, loss.link(fitted[worst]), slope[worst], curvature)

    def shortlist(self) -> list[Term]:
        """Screen every candidate roughly. All the products take one matrix product per output."""
        search, slope = self.search, self.slope.astype(np.float32)
        noise, X = (slope**2).sum(0), search.X - search.X.mean(0)
        products = sum(((X.T * each) @ X) ** 2 for each in slope) / (((X**2).T * noise) @ X**2 + 1e-12)
        terms, values = search.singles
        singles = ((values @ slope.T) ** 2).sum(1) / (values**2 @ noise + 1e-12)
        best_pairs = search.pairs[np.argsort(-products[tuple(search.pairs.T)])[:_SHORTLIST]]
        best_singles = [terms[at] for at in np.argsort(-singles)[:_SHORTLIST]]
        return [*best_singles, *(search.product(*pair) for pair in best_pairs.tolist())]

    def best(self, terms: list[Term]) -> tuple[Term | None, float]:
        """Return the term that cuts the deviance most, of those beyond chance, and the cut."""
        X, search = self.search.X, self.search
        values = np.column_stack([term(X) for term in terms])
        involved = sorted({column for term in (*terms, *self.chosen) for column in term.columns})
        known = np.column_stack([np.ones(len(X)), X[:, involved], *(term(X) for term in self.chosen)])
        gains, statistics = np.sum([self._test(values, known, k) for k in range(len(self.slope))], axis=0)
        chance = fdtrc(len(self.slope), max(search.clusters.max(), 1), statistics / len(self.slope))
        gains = gains * (chance * search.n_candidates < _LEVEL) / len(X)
        return (terms[gains.argmax()], float(gains.max())) if gains.any() else (None, 0.0)

    def _test(self, values: np.ndarray, known: np.ndarray, output: int) -> np.ndarray:
        """Return each term's gain in deviance, and its squared t statistic with the units as clusters."""
        known, curvature = np.column_stack([known, self.raw[output]]), self.curvature[output]
        weighted = known.T * curvature
        fresh = values - known @ np.linalg.lstsq(weighted @ known, weighted @ values, rcond=1e-10)[0]
        information, clusters = curvature @ fresh**2, self.search.clusters
        is_new = information > 1e-6 * curvature.sum() * values.var(0) + 1e-12
        parts = fresh * self.slope[output][:, None]
        if clusters.max() + 1 < len(clusters):
            parts = np.column_stack([np.bincount(clusters, part) for part in parts.T])
        squared = parts.sum(0) ** 2 * is_new
        return squared / (np.array([information, parts.var(0) * len(parts)]) + 1e-300)


@dataclass(frozen=True)
class FoundTerm:
    """One term. ``gain`` is that of each fold's own first terms, up to this place in the order."""

    name: str
    kind: str  # "square", "bend" or "product"
    columns: tuple[str, ...]
    knot: float | None  # where a bend is, in the column's units
    gain: Interval
    share_of_folds: float  # that chose a term of this kind on these columns


@dataclass(frozen=True, repr=False)
class NonlinearTerms(Answer):
    """The few terms that a linear model lacks, and what they gain on held-out rows.

    Attributes
    ----------
    text : str
    terms : tuple of FoundTerm
        Most useful first. Empty unless their gain is clear and at least ``min_gain``.
    metric : str
    gain : Interval
        Over the linear probe, with terms chosen inside each training fold: ``point``, ``low`` and ``high``.
    best_probe : str
    gap : Interval
        The lead of ``best_probe`` over the linear probe.
    gap_closed : float or None
        ``gain`` as a share of ``gap``, where there are terms and the gap is clear. It can exceed 1.
    transformer : TermFeatures
        Takes the raw X, and gives the columns and the terms, for a linear model.
    """

    terms: tuple[FoundTerm, ...]
    metric: str
    gain: Interval
    best_probe: str
    gap: Interval
    gap_closed: float | None
    transformer: TermFeatures

    @property
    def table(self) -> Table:
        """A row per term, with the held-out gain of the terms so far and its 95% interval."""
        rows = (
            {"term": term.name, "kind": term.kind}
            | bounds(term.gain, "gain_so_far")
            | {"share_of_folds": term.share_of_folds}
            for term in self.terms
        )
        return Table.from_rows(rows, f"Held-out gain in {self.metric} over linear, with 95% intervals")

    def _contents(self) -> dict[str, Any]:
        pairs = zip(self.table.rows(), self.terms, strict=True)
        return {
            "text": self.text,
            "metric": self.metric,
            "terms": [row | {"columns": list(term.columns), "knot": term.knot} for row, term in pairs],
            "gain": bounds(self.gain, "point"),
            "best_probe": self.best_probe,
            "gap": bounds(self.gap, "point"),
            "gap_closed": self.gap_closed,
        }

    def plot(self, ax: Any = None) -> Any:
        """Draw the gain as each term is added, against the best probe's lead, and return the axes."""
        return plot_terms(self._contents(), ax)


def nonlinear_terms(study: Study, ladder: Ladder, min_gain: float, max_terms: int) -> NonlinearTerms:
    """Choose terms on all rows, and measure the same search fold by fold."""
    _check(study, max_terms)
    cohort = study.cohort
    preprocessed = ladder.preprocessor is not None
    ladder = replace(ladder, preprocessor=None)  # terms are of the caller's own columns
    units = Units.of(cohort)
    with spare_threads(ladder.n_jobs):
        terms = choose_terms(ladder, units, np.arange(len(cohort.rows)), max_terms)
        tasks = [(ladder, units, max_terms, *split) for split in cohort.splits]
        chosen, outputs = zip(*share_tasks(_search_fold, tasks, ladder.n_jobs), strict=True)
    # The last figure is for all of a fold's terms, however many were chosen on all rows.
    counts = [0, *range(1, len(terms)), max_terms]
    columns = {f"terms {count}": _pooled(ladder, outputs, count) for count in counts}
    columns |= {probe: study.table.columns[probe] for probe in study.ladder}
    scores = score_models(study.table.having(columns), study.metric(), study.resamples)
    gains = [scores.difference(f"terms {count}", "terms 0") for count in counts[1:]]
    best = max(study.ladder, key=scores.points.__getitem__)
    gap, enough = scores.difference(best, "terms 0"), min_gain * scores.unit
    # Beating a linear model that overfits is no gain if the baseline does too.
    if not (gains[-1].stands_out(enough) and scores.points[f"terms {max_terms}"] > scores.points[BASELINE]):
        terms = ()
    has_gap = best != BASELINE and study.recommended is not None and gap.stands_out(enough)
    text = _describe(len(terms), scores, gains[-1], best, gap if has_gap else None, enough)
    return NonlinearTerms(
        text=text + preprocessed * " The search read your raw columns, without the preprocessor.",
        terms=tuple(_found(term, gain, units, chosen) for term, gain in zip(terms, gains, strict=False)),
        metric=scores.metric.label,
        gain=gains[-1],
        best_probe=best,
        gap=gap,
        gap_closed=gains[-1].point / gap.point if terms and has_gap else None,
        transformer=TermFeatures(units, terms),
    )


def _check(study: Study, max_terms: int) -> None:
    is_count = isinstance(max_terms, int | np.integer) and 1 <= max_terms <= MAX_TERMS
    require_that(is_count, "max_terms", f"a whole number from 1 to {MAX_TERMS}", max_terms)
    if len(study.cohort.inputs.X.shape) != 2:
        raise ValueError("Terms are made of columns, and X has none. Diagnose the preprocessor's output.")


def _search_fold(
    ladder: Ladder, units: Units, max_terms: int, train: np.ndarray, test: np.ndarray
) -> tuple[tuple[Term, ...], list[np.ndarray]]:
    """Return one fold's terms, and its held-out outputs with none of them, the first, the first two..."""
    cohort = ladder.cohort
    terms = choose_terms(ladder, units, train, max_terms)
    batch = make_batch(
        cohort.scaled, cohort.target, cohort.weights, ladder.head, ((train, test),), ladder.seed
    )
    batches = (replace(batch, X=with_terms(batch.X, terms[:count])) for count in range(len(terms) + 1))
    return terms, [Linear().fit(each).held_out[0] for each in batches]


def _pooled(ladder: Ladder, outputs: tuple[list[np.ndarray], ...], count: int) -> Predictions:
    pooled = np.concatenate([fold[min(count, len(fold) - 1)] for fold in outputs])
    return ladder.predictions(pooled)[0]


def _found(term: Term, gain: Interval, units: Units, chosen: tuple[tuple[Term, ...], ...]) -> FoundTerm:
    names = units.names()
    agree = [any((each.kind, each.columns) == (term.kind, term.columns) for each in fold) for fold in chosen]
    return FoundTerm(
        name=units.formula(term, names),
        kind=term.kind,
        columns=tuple(names[column] for column in dict.fromkeys(term.columns)),
        knot=units.shown(term.columns[0], term.origins[0]) if term.kind == "bend" else None,
        gain=gain,
        share_of_folds=float(np.mean(agree)),
    )


def _describe(
    count: int, scores: Scores, gain: Interval, best: str, gap: Interval | None, enough: float
) -> str:
    if not count and gain.point > enough and not gain.stands_out(enough):
        return (
            f"No terms: the best found gain {with_range(gain)} in {scores.metric.label}, which may be noise."
        )
    if not count:
        none = "No terms: no square, bend or product clearly improves on a linear model by min_gain or more."
        if gap is None:
            return none
        return f"{none} Yet {best} leads it by {with_range(gap)}, in a way that a few terms do not capture."
    subject = "One term raises" if count == 1 else f"{count} terms raise"
    text = f"{subject} a linear model's held-out {scores.metric.label} by {with_range(gain)}."
    if gap is None:
        return text
    if gain.point >= 0.995 * gap.point:
        return f"{text} That closes the whole gap to the best probe, {best}."
    share = gain.point / gap.point
    rest = " Most of it takes a richer model." if share < 0.5 else ""
    return f"{text} That closes {share:.0%} of the gap to the best probe, {best}.{rest}"
