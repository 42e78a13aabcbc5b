"""The performance table of a study's held-out predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from separatix._evidence.intervals import Resamples
from separatix._evidence.table import PredictionTable
from separatix.curves._inputs import DEFAULT_STEP, positive_index, probabilities
from separatix.curves._populations import binary_population
from separatix.curves._series import Series
from separatix.curves._table import PerformanceTable, performance_table


def held_out_curves(
    table: PredictionTable,
    models: str | Sequence[str] | None = None,
    *,
    pos_label: Any = None,
    resamples: Resamples | None = None,
    by: float = DEFAULT_STEP,
    stratified_by: str = "probability_threshold",
) -> PerformanceTable:
    """Return the performance table of held-out probabilities, pooled over the splits.

    Parameters
    ----------
    table : PredictionTable
        Predictions of classes, or of survival, whose curves are at its horizon and have no bands.
    models : str or list of str, optional
        By default, every model that gives probabilities.
    pos_label : optional
        The class or label that is the event. Of two classes, by default the target's event.
    resamples : Resamples, optional
        Drawn from this table. They give the curves and the rates pointwise 95% bands.
    by, stratified_by
        As in :func:`performance_table`; with ``resamples``, ``by`` is at least 0.001.

    Returns
    -------
    PerformanceTable
    """
    target = table.target
    if follow_up := target.take(table.tested).follow_up():
        events, times, horizon = follow_up
        risks = {name: scores[:, 1] for name, scores in _chosen(table, models).items()}
        weights = table.tested_weights
        options: dict[str, Any] = {"by": by, "stratified_by": stratified_by, "sample_weight": weights}
        return performance_table(risks, events.astype(int), times=times, horizons=[horizon], **options)
    if not len(target.counts()):
        raise ValueError(f"Curves need the probability of an event, and this is a {target.kind} target.")
    if pos_label is None and target.positive is not None:
        pos_label = target.names.tolist()[target.positive]
    index = positive_index(target.names, pos_label, implied=len(target.names[target.outputs]) == 1)
    events = target.take(table.tested).matrix(bool)[:, index]
    weighting = table.pooled() if resamples is None else resamples.weighting
    if len(weighting.weights) != len(events):
        raise ValueError("These resamples are of another table. Draw them with draw_resamples(table, ...).")
    population = binary_population("held out", events, weighting)
    # Folds often keep a file's order, in which tied rows split between bins could be split by outcome.
    series = [
        Series(name, population, _event_probabilities(scores, index, name)[population.kept], split_ties=False)
        for name, scores in _chosen(table, models).items()
    ]
    return PerformanceTable(series, by, stratified_by, str(target.names[index]))


def _chosen(table: PredictionTable, models: str | Sequence[str] | None) -> dict[str, np.ndarray]:
    usable = {
        name: column.scores
        for name, column in table.columns.items()
        if column.are_probabilities and column.scores is not None
    }
    if not usable:
        raise ValueError(
            "No model gives probabilities. Use one with predict_proba, or CalibratedClassifierCV."
        )
    names = list(usable) if models is None else [models] if isinstance(models, str) else list(models)
    if not names or not set(names) <= set(usable):
        raise ValueError(f"models must be among those that give probabilities, {list(usable)}; got {names}.")
    return {name: usable[name] for name in names}


def _event_probabilities(scores: np.ndarray, index: int, model: str) -> np.ndarray:
    column = scores[:, index]
    # An average of probabilities can pass 1 by a rounding error.
    column = np.where(np.abs(column - 0.5) < 0.5 + 1e-6, column.clip(0, 1), column)
    return probabilities(column, f"The probabilities of {model!r}", len(column))
