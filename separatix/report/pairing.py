"""Resample two evaluations together, so that the rows they share cancel out of their difference."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from separatix._messages import named
from separatix.evidence.bootstrap import draw_resamples
from separatix.evidence.intervals import PAIRED, Interval, score_models
from separatix.evidence.study import Study
from separatix.evidence.table import PredictionTable
from separatix.metrics._registry import Metric


class CannotPair(Exception):
    """The message says why, to follow "because"."""


def paired_difference(first: tuple[Study, str], second: tuple[Study, str], metric: Metric) -> Interval:
    """Return one study's model's score minus another's. Their folds, repeats and samples may differ."""
    studies = (first[0], second[0])
    tables = [
        replace(study.table, columns={"": study.table.columns[model]}) for study, model in (first, second)
    ]
    joint = _side_by_side(tables, _joint_units(*studies))
    resamples = draw_resamples(joint, max(study.n_resamples for study in studies), seed=0)
    shared, cut, both = resamples.weighting, len(tables[0].tested), []
    for table, part in zip(tables, (slice(cut), slice(cut, None)), strict=True):
        weighting = replace(shared, weights=shared.weights[part], buckets=shared.buckets[part])
        both.append(score_models(table, metric, replace(resamples, weighting=weighting)))
    if any(each.method != PAIRED or len(each.deviations) < len(shared.factors) - 1 for each in both):
        raise CannotPair("there are too few independent rows or groups to resample")
    points = {"first": both[0].points[""], "second": both[1].points[""]}
    together = replace(both[0], points=points, deviations=np.hstack([each.deviations for each in both]))
    return together.difference("first", "second")


def _joint_units(first: Study, second: Study) -> np.ndarray:
    """Return a unit for each row of the one cohort and then the other. Units that share a row are one."""
    (places, units), (other_places, other_units) = _tested(first), _tested(second)
    _, here, there = np.intersect1d(places, other_places, assume_unique=True, return_indices=True)
    if 2 * len(here) < min(len(places), len(other_places)):
        raise CannotPair(f"they sampled mostly different rows; use one {named('random_state')}")
    offset = first.table.units.max() + 1
    size = offset + second.table.units.max() + 1
    links = sparse.coo_array((np.ones(len(here)), (units[here], other_units[there] + offset)), (size, size))
    return connected_components(links, directed=False)[1][
        np.r_[first.table.units, second.table.units + offset]
    ]


def _tested(study: Study) -> tuple[np.ndarray, np.ndarray]:
    rows = np.unique(study.table.tested)
    return study.coverage.places[rows], study.table.units[rows]


def _side_by_side(tables: list[PredictionTable], units: np.ndarray) -> PredictionTable:
    """Return just enough of a table of both cohorts to draw resamples from."""
    first, second = tables
    tested = np.r_[first.tested, second.tested + len(first.rows)]
    weights, rows = np.r_[first.weights, second.weights], np.r_[first.rows, second.rows]
    return PredictionTable(first.target, weights, units, rows, ((tested[:0], tested),), {})
