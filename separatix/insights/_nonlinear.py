"""Where is the nonlinearity?"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from separatix._display.plots import plot_terms
from separatix._display.table import Table
from separatix._evidence.intervals import Interval, Scores, score_models
from separatix._evidence.ladder import Ladder
from separatix._evidence.study import Study
from separatix._evidence.table import Predictions
from separatix._messages import require_that
from separatix._probes.batch import make_batch
from separatix._probes.linear import Linear
from separatix._probes.registry import BASELINE
from separatix._spare_threads import share_tasks, spare_threads
from separatix.insights._answer import Answer, bounds, with_range
from separatix.insights._term_search import choose_terms
from separatix.insights._terms import Term, TermFeatures, Units, with_terms

MAX_TERMS = 30
_WHOLE_GAP = 0.995  # any more would be printed as 100%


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
    gap = scores.difference(best, "terms 0")
    enough = min_gain * scores.unit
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
    if gain.point >= _WHOLE_GAP * gap.point:
        return f"{text} That closes the whole gap to the best probe, {best}."
    share = gain.point / gap.point
    rest = " Most of it takes a richer model." if share < 0.5 else ""
    return f"{text} That closes {share:.0%} of the gap to the best probe, {best}.{rest}"
