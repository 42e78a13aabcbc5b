"""Held-out figures in the terms that people quote, whatever metric decided."""

from dataclasses import replace

import numpy as np

from separatix._arrays import distinct, ratio
from separatix._evidence.intervals import Scores, score_models
from separatix._evidence.study import Study
from separatix._evidence.table import PredictionTable
from separatix.metrics._counts import Weighting
from separatix.metrics._registry import Metric

TOP_SHARE = 0.1
_N_BINS = 10
_ROWS_PER_BIN = 25
# A bin's 10th and 90th percentiles, each a mean of nearby ones, so that it is no one row's value.
_ENDS = ((0.07, 0.1, 0.13), (0.87, 0.9, 0.93))


def quick_metric(study: Study) -> Metric:
    """Return a metric that is cheap to resample, and steady on few rows.

    Of two classes it is the ranking, since few rows change sides. A caller's scorer is too slow.
    """
    target = study.table.target
    if target.n_classes == 2:
        return replace(target.metric("roc_auc"), score=_area_by_placements)
    metric = study.metric()
    return target.metric() if metric.is_scorer or metric.needs == "scores" else metric


def _area_by_placements(truth: np.ndarray, scores: np.ndarray, weighting: Weighting) -> np.ndarray:
    """Return the ROC area, which each resample moves by its rows' placements (DeLong), with one sort."""
    places = np.unique(scores[:, 1], return_inverse=True)[1]
    sides = np.column_stack([truth == 0, truth == 1])
    mass = np.array([np.bincount(places, weighting.weights * side) for side in sides.T])
    below = ratio(mass.cumsum(1) - mass / 2, mass.sum(1, keepdims=True), np.nan)
    placements = np.column_stack([1 - below[1, places], below[0, places]])
    by_side = ratio(weighting.sums(placements * sides), weighting.sums(sides.astype(float)), np.nan)
    return by_side.sum(1) - mass[1] @ below[0] / (mass[1].sum() or np.nan)


def area_scores(study: Study, probe: str) -> Scores | None:
    """Return the probe's ROC area, if there are two classes."""
    table = study.table
    if table.target.n_classes != 2:
        return None
    if study.metric().name == "roc_auc":
        return study.scores(study.metric())
    alone = table.having({probe: table.columns[probe]})
    scores = study.once(("area", probe), lambda: score_models(alone, quick_metric(study), study.resamples))
    return scores if probe in scores.points else None


def rate_at_the_top(table: PredictionTable, probe: str) -> float:
    """Return the event's share among the rows that the probe finds likeliest. Tied rows count alike."""
    event = table.target.positive
    scores = table.columns[probe].scores
    assert scores is not None
    weights = table.tested_weights
    places = np.unique(-scores[:, event], return_inverse=True)[1]
    rows, events = (
        np.r_[0, np.bincount(places, each).cumsum()] for each in (weights, weights * (table.truth == event))
    )
    return float(np.interp(TOP_SHARE * rows[-1], rows, events) / (TOP_SHARE * rows[-1]))


def actual_by_prediction(table: PredictionTable, probe: str) -> list[dict[str, float]]:
    """Return the first target's mean and spread in each tenth of the predictions."""
    predicted = table.columns[probe].decisions[:, 0]
    weights = table.tested_weights
    n_bins = min(_N_BINS, len(distinct(table.tested)) // _ROWS_PER_BIN)
    bins = []
    for rows in np.array_split(np.argsort(predicted), n_bins) if n_bins > 1 else ():
        actual = table.truth[rows, 0]
        lower, upper = np.quantile(actual, _ENDS, weights=weights[rows], method="inverted_cdf").mean(1)
        means = np.average([predicted[rows], actual], 1, weights[rows])
        bins.append({"predicted": means[0], "actual": means[1], "lower": lower, "upper": upper})
    return bins
