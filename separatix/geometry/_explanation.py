"""Put the measures into scores, and into words where they cannot mislead."""

from dataclasses import dataclass

import numpy as np

from separatix.geometry._neighborhoods import Boundary, Mixing
from separatix.geometry._sample import Sample
from separatix.geometry._space import Shape

MIN_SUPPORT = 20  # units behind a typical class, label or target
_MIN_ROWS_FOR_WORDS = 50

# Bars on the mixing ratio, which is 0 where neighbours agree and about 1 for noise.
_AS_GOOD = 0.1  # a linear score that mixes less than this much more separates as well as neighbours do
_SOME_OVERLAP = 0.3
_TOO_MIXED_FOR_PIECES = 0.6
_SAYS_LITTLE = 0.7
_LIKE_NOISE = 0.85
_PERSISTS = 0.75  # the share of the mixing that must remain, in any other space and at distance 0
_WORSE_BY = 0.2  # neighbours mix clearly more than a linear score if by this much, and by this factor
_WORSE_TIMES = 1.5

_FRAGMENTED = 0.45  # just under the 0.5 of sides that are each in two equal regions
_MIN_CONTACTS = 3  # between unlike regions: a line has 1, and a stripe 2
_MOSTLY_TIED = 0.5
_NEARLY_ALL_TIED = 0.9
_CONCENTRATED = 0.86  # about 0.5 in a plane, and 1 when all rows are equally far apart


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
        flat = self.linear is not None and self.linear.ratio < self.mixing.ratio + _AS_GOOD
        return 0.0 if flat else self.boundary.fragmentation


def explain(sample: Sample, found: AllMeasures) -> tuple[str, ...]:
    """Return at most two sentences."""
    if len(sample) < _MIN_ROWS_FOR_WORDS or sample.support < MIN_SUPPORT:
        return ()
    sentences = _pieces(sample, found), _overlap(sample, found), _distances(found)
    return tuple(sentence for sentence in sentences if sentence)[:2]


def _pieces(sample: Sample, found: AllMeasures) -> str | None:
    if found.boundary is None or (found.fragmentation or 0) < _FRAGMENTED:
        return None
    if found.mixing.ratio > _TOO_MIXED_FOR_PIECES:
        return None
    # Clumps of rows that never meet, or the levels of discrete columns, are no evidence of a boundary.
    if found.boundary.components < _MIN_CONTACTS or found.shape.tied_fraction > _MOSTLY_TIED:
        return None
    return (
        f"The boundary is in several pieces: in a sample of {len(sample):,} rows, "
        f"{sample.words.sides} into about {found.boundary.regions} separate regions."
    )


def _overlap(sample: Sample, found: AllMeasures) -> str | None:
    """Mixing shows overlap only where neighbours are truly near, and nearer ones mix no less."""
    shape = found.shape
    mixing = found.mixing
    dimension = shape.intrinsic_dimension or np.inf
    dense = shape.tied_fraction > _NEARLY_ALL_TIED or dimension < np.log(sample.support) - 1
    if not dense or found.overlap < max(_SOME_OVERLAP, _PERSISTS * min(mixing.ratio, 1)):
        return None
    if mixing.clear:
        return sample.words.overlap if mixing.ratio_at_zero_distance > _PERSISTS * mixing.ratio else None
    if found.linear or found.curved or mixing.ratio < _LIKE_NOISE:
        return None
    # Noise and a pattern finer than the sample look the same, so claim neither.
    return (
        f"In a sample of {len(sample):,} rows, neighbours are hardly more alike in the target "
        "than rows picked at random."
    )


def _distances(found: AllMeasures) -> str | None:
    linear = found.linear
    if linear and found.mixing.ratio > max(linear.ratio + _WORSE_BY, _WORSE_TIMES * linear.ratio):
        return (
            "Much of the distance between rows lies in directions that say little about the target: "
            "rows with a similar linear score agree in it more than nearest neighbours do."
        )
    if found.shape.distance_concentration > _CONCENTRATED and found.mixing.ratio > _SAYS_LITTLE:
        return (
            "Distances are concentrated: each row is about equally far from all others, "
            "so its nearest neighbours say little, whether or not there is signal."
        )
    return None
