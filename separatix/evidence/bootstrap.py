"""The paired bootstrap: one set of resample weights, and one score matrix for every pair.

The weights are those of Rubin's Bayesian bootstrap. No unit ever gets weight zero, so a rare class is
present in every resample, with or without groups.
"""

import hashlib
from dataclasses import dataclass

import numpy as np

from separatix.evidence.table import PredictionTable
from separatix.metrics._registry import Metric
from separatix.metrics.weighting import Weighting

# Sums of independent units are independent too, so pooling units keeps the variance and caps the cost.
_MAX_BUCKETS = 1000


@dataclass(frozen=True)
class Resamples:
    """Weightings of a table's predictions: first the data as they are, then each resample."""

    weighting: Weighting
    n_units: int
    plan_id: str


def draw_resamples(table: PredictionTable, count: int, seed: int) -> Resamples:
    """Draw ``count`` resamples of the table's units. The same arguments give the same resamples."""
    rng = np.random.default_rng(seed)
    found, units = np.unique(table.units[table.tested], return_inverse=True)
    buckets = rng.permutation(len(found))[units] % _MAX_BUCKETS
    factors = rng.standard_exponential((count + 1, min(len(found), _MAX_BUCKETS)))
    factors[0] = 1
    plan_id = hashlib.sha256(buckets.tobytes() + factors[-1].tobytes()).hexdigest()[:16]
    return Resamples(Weighting(table.weights[table.tested], buckets, factors), len(found), plan_id)


def score_matrix(table: PredictionTable, metric: Metric, weighting: Weighting) -> np.ndarray:
    """Return every model's score under every weighting, (weightings, models)."""
    return np.column_stack([table.score(model, metric, weighting) for model in table.columns])
