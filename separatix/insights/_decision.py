"""From which probability should one act, and what does that catch and save?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import betaincinv

from separatix._arrays import ratio
from separatix._display.table import Table
from separatix._display.text import percent, rough_number
from separatix._evidence.intervals import Z_95, Interval, Scores, score_models
from separatix._evidence.study import Study
from separatix._evidence.table import Predictions
from separatix._targets import Classes
from separatix.insights._answer import Answer, Estimate, bounds, format_threshold
from separatix.insights._drawing import plot_decision
from separatix.insights._stakes import Risks, Stakes
from separatix.metrics._counts import Weighting
from separatix.metrics._registry import Metric

_CURVE_POINTS = 200
_RULES = ("threshold", "all", "none")
_FEW_EVENTS = 20  # with fewer, a symmetric interval for the cost is too short on one side
_NEARLY_FULL = 0.9  # of the capacity; using less calls for a word on why


@dataclass(frozen=True, repr=False)
class Decision(Answer):
    """A threshold, and how it did on held-out rows beside acting on all rows and on none.

    Attributes
    ----------
    threshold : float
        Act where ``predict_proba(X)[:, column] >= threshold``.
    event, column
        The label of the event, and its place in ``classes_``.
    text : str
    model : str
        Whose probabilities these are.
    share, precision, recall : Estimate
        Of the rows, those acted on; of those, the events; of the events, those acted on. Each has ``point``,
        ``low`` and ``high``.
    cost, saving : Estimate or None
        For each row, in the units of the costs, if there are any. The saving is beside the cheaper of acting
        on all and on none, or on none if a capacity rules out all.
    rules : dict
        Those figures for "threshold", "all" and "none".
    curve : Table
        Their values at other thresholds. Its best point has seen the outcomes, so it flatters.
    """

    threshold: float
    event: Any
    column: int
    model: str
    share: Estimate
    precision: Estimate
    recall: Estimate
    cost: Estimate | None
    saving: Estimate | None
    rules: Mapping[str, Mapping[str, Estimate]]
    curve: Table

    @property
    def table(self) -> Table:
        """A row for the threshold, for acting on all and for acting on none, with 95% intervals."""
        rows = []
        for rule, figures in self.rules.items():
            row: dict[str, Any] = {"act_on": rule}
            for name, figure in figures.items():
                row |= bounds(figure, name, f"{name}_")
            rows.append(row)
        return Table.from_rows(rows)

    def _contents(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "text": self.text,
            "event": self.event,
            "column": self.column,
            "model": self.model,
            "saving": self.saving and bounds(self.saving, "point"),
            "rules": self.table.rows(),
            "curve": self.curve,
        }

    def plot(self, ax: Any = None) -> Any:
        """Draw the cost, or else precision and recall, against the share acted on, and return the axes."""
        return plot_decision(self.to_dict(), ax)

    def _view(self) -> Table:
        labels = {"threshold": f"{format_threshold(self.threshold)} or more"}
        rows = []
        for rule, figures in self.rules.items():
            row = {"act on": labels.get(rule, rule), "rows": percent(figures["share"].point)}
            row |= {name: figures[name].describe(percent) for name in ("precision", "recall")}
            if "cost" in figures:
                row["cost per row"] = figures["cost"].describe(rough_number)
            rows.append(row)
        return Table.from_rows(rows, f"Held-out figures of {self.model}, with 95% intervals")


def decision(study: Study, stakes: Stakes, model: str | None, blend: Mapping[str, float] | None) -> Decision:
    """Choose the threshold, and score it on rows that had no say in it."""
    column = _event_column(study)
    name = "the blend" if blend else study.model(model)
    proba = _blended(study, blend) if blend else _probabilities(study, name)
    table = study.table
    rows = table.tested
    risks = Risks(
        proba[:, column].astype(float), table.truth == column, table.weights[rows], table.units[rows]
    )
    tried = _Rules(study, stakes, risks)
    event = table.target.names.tolist()[column]
    rules = {rule: tried.figures(rule) for rule in _RULES}
    own = rules["threshold"]
    return Decision(
        text=" ".join([*tried.findings(event, own), *tried.limits()]),
        threshold=tried.threshold,
        event=event,
        column=column,
        model=name,
        share=own["share"],
        precision=own["precision"],
        recall=own["recall"],
        cost=own.get("cost"),
        saving=_estimate(tried.saving) if stakes.costs else None,
        rules=rules,
        curve=tried.curve(),
    )


def _event_column(study: Study) -> int:
    target = study.table.target
    if not isinstance(target, Classes) or target.positive is None:
        raise ValueError(
            f"decision needs one event to act on, and the target has {target.describe()}. Diagnose a "
            "yes-or-no target, or name one of several classes with pos_label."
        )
    if study.basis != "Held-out" or not study.table.columns:
        raise ValueError("decision needs held-out predictions, and the rows are too few. Pass more of them.")
    if len(np.unique(study.table.truth == target.positive)) < 2:
        raise ValueError("decision needs test rows with and without the event. Use other folds.")
    return target.positive


def _probabilities(study: Study, model: str) -> np.ndarray:
    proba = study.table.columns[model].get("probabilities")
    if proba is None:
        raise ValueError(f"{model!r} gives no probabilities. Name a model that has predict_proba.")
    return proba


def _blended(study: Study, weights: Mapping[str, float]) -> np.ndarray:
    """Mix the probes as the delivered blend does: at the class frequencies that they were trained at."""
    table = study.table
    head = table.target.head(table.weights, study.metric())
    columns = (table.columns[name] for name in weights)
    outputs = [head.outputs_of(each.decisions, each.scores) for each in columns]
    proba = head.decode(np.tensordot(list(weights.values()), outputs, 1))[1]
    assert proba is not None
    return proba


@dataclass(frozen=True, eq=False)
class _Rules:
    """The three rules, tried on the held-out predictions."""

    study: Study
    stakes: Stakes
    risks: Risks

    @property
    def threshold(self) -> float:
        return max(self._cheapest, self._affordable)

    def figures(self, rule: str) -> dict[str, Estimate]:
        acted = self._acted[rule]
        everyone = np.ones_like(acted)
        found = {
            "share": self._proportion(acted, everyone),
            "precision": self._proportion(self.risks.happened, acted),
            "recall": self._proportion(acted, self.risks.happened),
        }
        if rule != "threshold":  # these are true by definition
            found |= dict.fromkeys(("share", "recall"), Estimate(*[float(rule == "all")] * 3))
        if self.stakes.costs:
            cost = _estimate(self._costs.interval(rule))
            found["cost"] = cost._replace(low=max(cost.low, 0.0))
        return found

    @cached_property
    def saving(self) -> Interval:
        return self._costs.difference(self._rival, "threshold")

    def curve(self) -> Table:
        risks = self.risks
        levels, shares = risks.totals(np.ones(len(risks.proba)))
        caught = risks.totals(risks.happened)[1]
        # Closer together at the start, where a rare event's threshold lies.
        wanted = np.linspace(0, 1, _CURVE_POINTS) ** 2 * shares[-1]
        kept = np.unique(np.searchsorted(shares, wanted))
        columns = {"threshold": levels, "share": shares, "precision": caught / shares}
        columns["recall"] = caught / caught[-1]
        if costs := self.stakes.costs:
            columns["cost"] = costs[0] * (shares - caught) + costs[1] * (caught[-1] - caught)
        return Table({name: values[kept] for name, values in columns.items()})

    def findings(self, event: Any, own: Mapping[str, Estimate]) -> Iterator[str]:
        yield f"Act where the probability of {event!r} is at least {format_threshold(self.threshold)}."
        if own["share"].point == 0:
            yield "No held-out row reaches that."
            return
        yield (
            f"That takes {percent(own['share'].point)} of the rows and catches "
            f"{own['recall'].describe(percent, '95% interval ')} of the events; "
            f"{percent(own['precision'].point)} of the rows taken are events."
        )
        if self.stakes.costs:
            saving = _estimate(self.saving).describe(rough_number, "95% interval ")
            verb = "It saves" if self.saving.stands_out() else "It is not clearly cheaper: it saves"
            yield f"{verb} {saving} per row beside acting on {self._rival}."

    def limits(self) -> Iterator[str]:
        stakes = self.stakes
        if stakes.costs and self._affordable > self._cheapest:
            yield f"The capacity sets the threshold; the costs alone would set {self._cheapest:.3g}."
        elif self._is_tuned:
            yield (
                f"The costs imply {stakes.implied:.3g}, but that did clearly worse. Each fold was scored at "
                "a threshold chosen without it."
            )
        taken = np.average(self._acted["threshold"], weights=self.risks.weights)
        if not stakes.costs and stakes.capacity and taken < _NEARLY_FULL * stakes.capacity:
            yield "The rows with the next probability would together pass the capacity."
        if self.study.recommended is None:
            yield "The report recommends no probe, so do not rely on this."
        if self._n_rows(self.risks.happened) < _FEW_EVENTS:
            yield "The events are so few that the intervals are rough."

    @cached_property
    def _cheapest(self) -> float:
        return self._chosen_on(self.risks)

    def _chosen_on(self, risks: Risks) -> float:
        return self.stakes.cheapest(risks) if self._is_tuned else self.stakes.implied

    @cached_property
    def _is_tuned(self) -> bool:
        return self.stakes.refutes_implied(self.risks)

    @cached_property
    def _affordable(self) -> float:
        return self.stakes.affordable(self.risks)

    @cached_property
    def _acted(self) -> dict[str, np.ndarray]:
        """A fold's threshold is chosen on the held-out predictions of its own training rows."""
        table = self.study.table
        known = (self.risks.take(np.isin(table.tested, train)) for train, _ in table.splits)
        thresholds = np.maximum([self._chosen_on(each) for each in known], self._affordable)
        acted = self.risks.proba >= thresholds[table.folds]
        return dict(zip(_RULES, (acted, np.ones_like(acted), np.zeros_like(acted)), strict=True))

    @cached_property
    def _costs(self) -> Scores:
        costs = {rule: self.stakes.cost(self.risks.happened, acted) for rule, acted in self._acted.items()}
        return self._means(costs, np.ones(len(self.risks.proba)))

    @property
    def _rival(self) -> str:
        return "none" if self.stakes.capacity else min(("none", "all"), key=self._costs.points.__getitem__)

    def _means(self, values: Mapping[str, np.ndarray], among: np.ndarray) -> Scores:
        """Return the mean of each set of values among some rows, under the report's own resamples."""

        def mean(truth: np.ndarray, own: np.ndarray, weighting: Weighting) -> np.ndarray:
            sums = weighting.sums(np.column_stack([own * among, among]).astype(float))
            return ratio(sums[:, 0], sums[:, 1], np.nan)

        table = self.study.table.having({name: Predictions(own) for name, own in values.items()})
        return score_models(table, Metric("mean", "mean", mean), self.study.resamples)

    def _proportion(self, hits: np.ndarray, among: np.ndarray) -> Estimate:
        """Clopper and Pearson's interval, on as many rows as the resamples imply (Korn and Graubard)."""
        if not among.any():
            return Estimate(np.nan, np.nan, np.nan)
        found = self._means({"hits": hits}, among).interval("hits")
        share = min(found.point, 1.0)
        size = float(self._n_rows(among))
        if 0 < share < 1 and found.margin(Z_95) > 0:
            size = min(size, share * (1 - share) * (Z_95 / found.margin(Z_95)) ** 2)
        count = share * size
        low = betaincinv(count, size - count + 1, 0.025) if share > 0 else 0.0
        high = betaincinv(count + 1, size - count, 0.975) if share < 1 else 1.0
        return Estimate(share, float(low), float(high))

    def _n_rows(self, among: np.ndarray) -> int:
        """Repeated folds predict a row several times, and it counts once."""
        return len(np.unique(self.study.table.tested[among]))


def _estimate(interval: Interval) -> Estimate:
    return Estimate(interval.point, interval.low, interval.high)
