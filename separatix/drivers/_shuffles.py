"""Permutation tests that move rows, or whole groups."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from separatix._arrays import batches, standardise
from separatix.drivers._pls import NEGLIGIBLE, Block

_TIE = 1e-9  # a shuffle that equals the data but for rounding counts against it


@dataclass
class Tally:
    """How often shuffles reached each column's statistic: in that column, and in any."""

    observed: np.ndarray
    own: np.ndarray | int = 0
    anywhere: np.ndarray | int = 0
    shuffles: int = 0

    def add(self, shuffled: np.ndarray) -> None:
        bar = self.observed * (1 - _TIE)
        self.own = self.own + (shuffled >= bar).sum(0)
        self.anywhere = self.anywhere + (shuffled.max(1, keepdims=True) >= bar).sum(0)
        self.shuffles += len(shuffled)

    def p_values(self, familywise: bool) -> np.ndarray:
        """Return each column's p-value, which is 1 before any shuffle."""
        reached = self.anywhere if familywise else self.own
        return (np.ones(len(self.observed)) + reached) / (self.shuffles + 1)


def shuffles(
    y: np.ndarray, units: np.ndarray, count: int, width: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield batches (shuffles, rows) of the standardised ``y``, moved a whole unit at a time.

    Groups of unequal size cannot swap rows. So each takes another group's mean, and its own departures
    from its mean change sign together, or not at all. For single rows that is a plain permutation.
    """
    means = np.bincount(units, y) / np.bincount(units)
    within = y - means[units]
    varies_within = within @ within > NEGLIGIBLE * len(y)
    for batch in batches(count, max(len(y), width), at_least=8):
        moved = rng.permuted(np.tile(means, (batch.stop - batch.start, 1)), axis=1)
        if len(means) == len(y):
            yield moved[:, units]
        else:
            signs = rng.choice([-1.0, 1.0], moved.shape)[:, units] if varies_within else 0
            yield standardise((moved[:, units] + signs * within).T).T


def tally_shuffles(
    block: Block, shuffled: Iterator[np.ndarray], n_components: int, selectivity: Tally, correlation: Tally
) -> None:
    """Add every shuffle to both tallies. One that cannot be fitted has no selectivity ratios."""
    for batch in shuffled:
        cross = batch @ block.values
        correlation.add(np.abs(cross) / (len(block.values) - 1))
        coefficients, fitted = block.fit(cross, n_components)
        selectivity.add(block.selectivity(coefficients[fitted > 0]))
