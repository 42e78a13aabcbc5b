"""Forward selection of the squares, bends and products that a linear model lacks, by score tests."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from separatix._arrays import take_columns
from separatix._cohort.cohort import renumbered
from separatix._cohort.sampling import subsample
from separatix._evidence.ladder import Ladder
from separatix._probes.batch import Batch, make_batch
from separatix._probes.linear import Linear
from separatix.insights._terms import Term, Units, with_terms

MAX_ROWS = 5000
_MAX_OUTPUTS = 6
_MIN_CLUSTERS = 10  # fewer can pass no test, so only the held-out gain guards against their quirks
_SHORTLIST = 16  # of products, and of squares and bends

# Quantiles of a column: a bend is sought at the first, and once chosen is moved to the best of the second.
_KNOTS = np.array([0.07, 0.2, 0.35, 0.5, 0.65, 0.8, 0.93])
_FINE_KNOTS = np.linspace(0.02, 0.98, 49)

_LEVEL = 0.05  # for all candidates together
_SHARE_OF_GAIN = 0.01  # a term must add this much to what the earlier ones gained
_SMALLEST_GAIN = 0.001  # in deviance per row
_LEAST_CURVATURE = 1e-3  # a gain divides by it, and it vanishes where the model is sure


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
    def of(cls, ladder: Ladder, units: Units, train: np.ndarray) -> _Search:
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
        terms = []
        blocks = [np.empty((0, len(self.X)), dtype=np.float32)]
        for column in np.flatnonzero(~self._is_flag).tolist():
            own = [self.product(column, column), *self.bends(column, _KNOTS)]
            x = self.X[:, column]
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
        inside = at[(ordered[0] < at) & (at < ordered[-1])]
        knots = {self.units.snapped(self.pool[column], knot) for knot in inside}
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
    def after(cls, search: _Search, chosen: list[Term]) -> _Step:
        batch = search.batch
        loss = search.batch.loss
        fitted = Linear().fit(replace(batch, X=with_terms(batch.X, chosen))).held_out[0].T.astype(float)
        slope = (batch.Y - fitted) * batch.weights
        worst = np.argsort(-np.vecdot(slope, slope), kind="stable")[:_MAX_OUTPUTS]
        curvature = np.maximum(loss.curvature(fitted[worst]), _LEAST_CURVATURE) * batch.weights
        return cls(search, chosen, loss.link(fitted[worst]), slope[worst], curvature)

    def shortlist(self) -> list[Term]:
        """Screen every candidate roughly. All the products take one matrix product per output."""
        search = self.search
        slope = self.slope.astype(np.float32)
        noise = (slope**2).sum(0)
        X = search.X - search.X.mean(0)
        products = sum(((X.T * each) @ X) ** 2 for each in slope)
        products = products / (((X**2).T * noise) @ X**2 + 1e-12)
        terms, values = search.singles
        singles = ((values @ slope.T) ** 2).sum(1) / (values**2 @ noise + 1e-12)
        best_pairs = search.pairs[np.argsort(-products[tuple(search.pairs.T)])[:_SHORTLIST]]
        best_singles = [terms[at] for at in np.argsort(-singles)[:_SHORTLIST]]
        return [*best_singles, *(search.product(*pair) for pair in best_pairs.tolist())]

    def best(self, terms: list[Term]) -> tuple[Term | None, float]:
        """Return the term that cuts the deviance most, of those beyond chance, and the cut."""
        X = self.search.X
        search = self.search
        values = np.column_stack([term(X) for term in terms])
        involved = sorted({column for term in (*terms, *self.chosen) for column in term.columns})
        known = np.column_stack([np.ones(len(X)), X[:, involved], *(term(X) for term in self.chosen)])
        gains, statistics = np.sum([self._test(values, known, k) for k in range(len(self.slope))], axis=0)
        chance = fdtrc(len(self.slope), max(search.clusters.max(), 1), statistics / len(self.slope))
        gains = gains * (chance * search.n_candidates < _LEVEL) / len(X)
        return (terms[gains.argmax()], float(gains.max())) if gains.any() else (None, 0.0)

    def _test(self, values: np.ndarray, known: np.ndarray, output: int) -> np.ndarray:
        """Return each term's gain in deviance, and its squared t statistic with the units as clusters."""
        known = np.column_stack([known, self.raw[output]])
        curvature = self.curvature[output]
        weighted = known.T * curvature
        slopes = np.linalg.lstsq(weighted @ known, weighted @ values, rcond=1e-10)[0]
        fresh = values - known @ slopes  # what the model cannot yet express
        information = curvature @ fresh**2
        clusters = self.search.clusters
        is_new = information > 1e-6 * curvature.sum() * values.var(0) + 1e-12
        parts = fresh * self.slope[output][:, None]
        if clusters.max() + 1 < len(clusters):
            parts = np.column_stack([np.bincount(clusters, part) for part in parts.T])
        squared = parts.sum(0) ** 2 * is_new
        return squared / (np.array([information, parts.var(0) * len(parts)]) + 1e-300)
