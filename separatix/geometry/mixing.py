"""How much the target differs between neighbours, against how much it would if shuffled."""

from dataclasses import dataclass

import numpy as np

from separatix._arrays import summing
from separatix.geometry.sample import Sample
from separatix.geometry.space import Neighborhoods

CLOSE = 5
CLEAR_Z = 3.0


@dataclass(frozen=True)
class Mixing:
    """Half the mean squared difference of targets: for classes, the share of unlike neighbours."""

    observed: float
    shuffled: float
    ratio: float
    ratio_at_zero_distance: float
    z_score: float

    @property
    def clear(self) -> bool:
        """Whether neighbours are more alike than chance explains."""
        return self.z_score > CLEAR_Z

    @property
    def noisy(self) -> bool:
        """Whether much of the mixing would remain however close the neighbours were."""
        return self.ratio_at_zero_distance > max(0.5 * self.ratio, 0.05)


def measure_mixing(sample: Sample, space: Neighborhoods) -> Mixing:
    """Compare each row's target with those of its closest neighbours."""
    targets, neighbors = sample.targets, space.neighbors
    lengths = np.einsum("ij,ij->i", targets, targets)
    products = np.column_stack([np.einsum("ij,ij->i", targets, targets[rank]) for rank in neighbors.T])
    observed = np.maximum((lengths[:, None] + lengths[neighbors]) / 2 - products, 0)
    shuffled = _difference_from_strangers(sample, lengths)[neighbors]

    def ratio(shares: np.ndarray) -> float:
        return float(np.vdot(shares, observed) / max(np.vdot(shares, shuffled), 1e-30))

    k = neighbors.shape[1]
    close = _shares(sample, neighbors, 0, CLOSE)
    near, far = _shares(sample, neighbors, 0, 3), _shares(sample, neighbors, k // 2, k)
    radii = [float(np.vdot(shares, space.radii) / max(shares.sum(), 1e-30)) for shares in (near, far)]
    return Mixing(
        observed=float(np.vdot(close, observed) / close.sum()),
        shuffled=float(np.vdot(close, shuffled) / close.sum()),
        ratio=ratio(close),
        ratio_at_zero_distance=_extrapolate(ratio(near), ratio(far), *radii),
        z_score=_z_score(sample, neighbors[:, :CLOSE], products[:, :CLOSE]),
    )


def sum_by(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Add up the rows that share a code."""
    return summing(codes, codes.max() + 1, np.ones(len(codes), values.dtype)) @ values


def unit_z_score(terms: np.ndarray, units: np.ndarray) -> float:
    """Return a sum in standard errors, were each unit's part as likely negative as positive."""
    parts = np.bincount(units, terms)
    return float(parts.sum() / max(np.linalg.norm(parts), 1e-30))


def _shares(sample: Sample, neighbors: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Weigh the pairs in a range of ranks. A class of three is asked for two neighbours only."""
    ranks = np.arange(neighbors.shape[1])
    asked = (ranks >= start) & (ranks < np.minimum(stop, sample.peers)[:, None])
    votes = sample.weights[neighbors] * asked
    return votes * (sample.weights / np.maximum(votes.sum(axis=1), 1e-300))[:, None]


def _difference_from_strangers(sample: Sample, lengths: np.ndarray) -> np.ndarray:
    """Return each row's mean difference from all rows of other units: shuffling, in closed form."""
    moments = np.column_stack([np.ones(len(sample)), lengths, sample.targets]) * sample.weights[:, None]
    others = moments.sum(axis=0) - sum_by(sample.units, moments)[sample.units]
    means = others[:, 1:] / np.maximum(others[:, :1], 1e-300)
    return (lengths + means[:, 0]) / 2 - np.einsum("ij,ij->i", sample.targets, means[:, 1:])


def _extrapolate(near: float, far: float, near_radius: float, far_radius: float) -> float:
    """Follow mixing down to distance 0. Noise stays; a pattern finer than the sample fades."""
    if far_radius <= near_radius:
        return near
    return max(near - max(far - near, 0) * near_radius / (far_radius - near_radius), 0)


def _z_score(sample: Sample, neighbors: np.ndarray, products: np.ndarray) -> float:
    """All links between the same two units count as one observation."""
    own, other = sample.units[:, None], sample.units[neighbors]
    pairs = np.minimum(own, other) * len(sample) + np.maximum(own, other)
    terms = products * sample.weights[:, None] * sample.weights[neighbors]
    return unit_z_score(terms.ravel(), np.unique(pairs.ravel(), return_inverse=True)[1])
