"""Put the measures into words, and say nothing where they could mislead."""

from dataclasses import dataclass

import numpy as np

from separatix.geometry.graph import Boundary
from separatix.geometry.mixing import Mixing
from separatix.geometry.sample import Sample
from separatix.geometry.space import Shape

MIN_ROWS = 50
MIN_SUPPORT = 20


@dataclass(frozen=True)
class AllMeasures:
    """The measures that the scores and sentences rest on."""

    shape: Shape
    mixing: Mixing
    linear: Mixing | None  # among neighbours on the held-out linear scores, if there are any
    curved: Mixing | None  # likewise on the curved directions
    boundary: Boundary | None

    @property
    def overlap(self) -> float:
        """The least mixing in any space tried, since idle columns mix neighbours but not classes."""
        return min(1.0, *(found.ratio for found in (self.mixing, self.linear, self.curved) if found))

    @property
    def fragmentation(self) -> float | None:
        """Clumps that a linear score separates as well as neighbours do share one flat boundary."""
        if self.boundary is None:
            return None
        flat = self.linear is not None and self.linear.ratio < self.mixing.ratio + 0.1
        return 0.0 if flat else self.boundary.fragmentation


def explain(sample: Sample, found: AllMeasures) -> tuple[str, ...]:
    """Return at most two sentences."""
    if len(sample) < MIN_ROWS or sample.support < MIN_SUPPORT:
        return ()
    sentences = _pieces(sample, found), _overlap(sample, found), _distances(found)
    return tuple(sentence for sentence in sentences if sentence)[:2]


def _pieces(sample: Sample, found: AllMeasures) -> str | None:
    if found.boundary is None or (found.fragmentation or 0) < 0.45 or found.mixing.ratio > 0.6:
        return None
    # Clumps of rows that never meet, or the levels of discrete columns, are no evidence of a boundary.
    if found.boundary.components < 3 or found.shape.tied_fraction > 0.5:
        return None
    return (
        f"The boundary is in several pieces: in a sample of {len(sample):,} rows, "
        f"{sample.words.sides} into about {found.boundary.regions} separate regions."
    )


def _overlap(sample: Sample, found: AllMeasures) -> str | None:
    """Mixing shows overlap only where neighbours are truly near, and nearer ones mix no less."""
    shape, mixing = found.shape, found.mixing
    dimension = shape.intrinsic_dimension or np.inf
    dense = shape.tied_fraction > 0.9 or dimension < np.log(sample.support) - 1
    if not dense or found.overlap < max(0.3, 0.75 * min(mixing.ratio, 1)):
        return None
    if mixing.clear:
        return sample.words.overlap if mixing.ratio_at_zero_distance > 0.75 * mixing.ratio else None
    if found.linear or found.curved or mixing.ratio < 0.85:
        return None
    # Noise and a pattern finer than the sample look the same, so claim neither.
    return (
        f"In a sample of {len(sample):,} rows, neighbours are hardly more alike in the target "
        "than rows picked at random."
    )


def _distances(found: AllMeasures) -> str | None:
    if found.linear and found.mixing.ratio > max(found.linear.ratio + 0.2, 1.5 * found.linear.ratio):
        return (
            "Much of the distance between rows lies in directions that say little about the target: "
            "rows with a similar linear score agree in it more than nearest neighbours do."
        )
    if found.shape.distance_concentration > 0.86 and found.mixing.ratio > 0.7:
        return (
            "Distances are concentrated: each row is about equally far from all others, "
            "so its nearest neighbours say little, whether or not there is signal."
        )
    return None
