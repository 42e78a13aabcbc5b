"""What neighbours show: how the target mixes among them, and the pieces and loops that they form."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from separatix._arrays import summing
from separatix._cohort.cohort import renumbered
from separatix.geometry._sample import Sample
from separatix.geometry._space import ROUNDING, TINY, Neighborhoods

CLOSE = 5  # of a row's neighbours, those that mixing and regions are measured on
CLEAR_Z = 3.0
_NEAREST = 3  # these, against the further half, show how mixing changes with distance
_NOISE_SHARE = 0.5  # of the mixing
_LEAST_NOISE = 0.05

MIN_REGION = 5  # rows; smaller patches of one class come about by chance

MIN_LANDMARKS = 40
MAX_LANDMARKS = 150
_ROWS_PER_LANDMARK = 5
_LOOPS_LISTED = 10
# In spacings, the usual distance from a landmark to its nearest.
_EARLIEST_BIRTH = 1.5
_CLUSTER_GAP = 4
LASTING = 0.6  # share of its death radius for which a loop lives; gaps in a filled shape stay below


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
        return self.ratio_at_zero_distance > max(_NOISE_SHARE * self.ratio, _LEAST_NOISE)


def measure_mixing(sample: Sample, space: Neighborhoods) -> Mixing:
    """Compare each row's target with those of its closest neighbours."""
    targets = sample.targets
    neighbors = space.neighbors
    lengths = np.einsum("ij,ij->i", targets, targets)
    products = np.column_stack([np.einsum("ij,ij->i", targets, targets[rank]) for rank in neighbors.T])
    observed = np.maximum((lengths[:, None] + lengths[neighbors]) / 2 - products, 0)
    shuffled = _difference_from_strangers(sample, lengths)[neighbors]

    def ratio(shares: np.ndarray) -> float:
        return float(np.vdot(shares, observed) / max(np.vdot(shares, shuffled), TINY))

    k = neighbors.shape[1]
    close = _shares(sample, neighbors, 0, CLOSE)
    near = _shares(sample, neighbors, 0, _NEAREST)
    far = _shares(sample, neighbors, k // 2, k)
    radii = [float(np.vdot(shares, space.radii) / max(shares.sum(), TINY)) for shares in (near, far)]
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
    return float(parts.sum() / max(np.linalg.norm(parts), TINY))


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
    own = sample.units[:, None]
    other = sample.units[neighbors]
    pairs = np.minimum(own, other) * len(sample) + np.maximum(own, other)
    terms = products * sample.weights[:, None] * sample.weights[neighbors]
    return unit_z_score(terms.ravel(), renumbered(pairs.ravel()))


@dataclass(frozen=True)
class Graph:
    """The graph that links each row to its neighbours."""

    components: int
    largest_component_fraction: float


@dataclass(frozen=True)
class Boundary:
    """A region is a connected patch of one side; a component is where two unlike regions meet."""

    sides: int
    regions: int
    components: int
    boundary_fraction: float
    fragmentation: float


def measure_graph(space: Neighborhoods) -> Graph:
    """Count the groups of rows that no chain of neighbours joins."""
    sizes = np.bincount(_components(space.neighbors, np.ones(space.neighbors.shape, bool)))
    return Graph(len(sizes), float(sizes.max() / sizes.sum()))


def measure_boundary(sample: Sample, space: Neighborhoods, noisy: bool) -> Boundary | None:
    """Grow regions from rows whose close neighbours all agree; None unless two sides have one."""
    close = space.neighbors[:, :CLOSE]
    sides = _sides(sample, close)
    if noisy:  # stray labels would cut one region into many
        sides = _majority(_majority(sides, space.neighbors), space.neighbors)
    alike = sides[space.neighbors] == sides[:, None]
    inner = alike[:, :CLOSE].all(axis=1)
    # A link counts only up to the first unlike neighbour, so regions do not leak through corners.
    patches = _components(space.neighbors, np.logical_and.accumulate(alike, axis=1) & inner[:, None])
    seeds = np.flatnonzero(inner & (np.bincount(patches, inner)[patches] >= MIN_REGION))
    if len(np.unique(sides[seeds])) < 2:
        return None
    nearest_seed = seeds[space.squared[:, seeds].argmin(axis=1)]
    _, first, regions = np.unique(patches[nearest_seed], return_index=True, return_inverse=True)
    region_sides = renumbered(sides[nearest_seed[first]])
    return Boundary(
        sides=int(region_sides.max() + 1),
        regions=len(first),
        components=_count_contacts(regions, region_sides, close),
        boundary_fraction=float(1 - inner.mean()),
        fragmentation=_fragmentation(np.bincount(regions), region_sides),
    )


def _sides(sample: Sample, close: np.ndarray) -> np.ndarray:
    """Return the classes, or else the halves of the column that neighbours share most."""
    if sample.has_classes:
        return sample.strata
    shared = np.einsum("ij,ij->j", sample.targets, sample.targets[close[:, 0]])
    column = sample.targets[:, shared.argmax()]
    middle = np.median(column)
    return column > middle if middle < column.max() else column == middle


def _majority(sides: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    votes = np.column_stack([sides, sides[neighbors]])
    winners = (votes[:, :, None] == votes[:, None, :]).sum(axis=2).argmax(axis=1)
    return votes[np.arange(len(votes)), winners]


def _components(neighbors: np.ndarray, linked: np.ndarray) -> np.ndarray:
    starts = np.r_[0, np.cumsum(linked.sum(axis=1))]
    links = sparse.csr_array((np.ones(starts[-1]), neighbors[linked], starts), shape=(len(linked),) * 2)
    return connected_components(links, directed=False)[1]


def _count_contacts(regions: np.ndarray, region_sides: np.ndarray, close: np.ndarray) -> int:
    touching = np.zeros((len(region_sides),) * 2, bool)
    touching[regions[:, None], regions[close]] = True
    return int(((touching | touching.T) & (region_sides[:, None] < region_sides)).sum())


def _fragmentation(sizes: np.ndarray, region_sides: np.ndarray) -> float:
    """Return the chance that two rows of one side lie in different regions, averaged over sides."""
    shares = sizes / np.bincount(region_sides, sizes)[region_sides]
    return float(1 - np.bincount(region_sides, shares**2).mean())


@dataclass(frozen=True)
class Persistence:
    """Features of the landmarks' filtration. Radii are in units of the scaled columns."""

    n_landmarks: int
    clusters: int
    loops: int
    loop_strength: float
    longest_loops: list[list[float]]  # birth and death


def measure_persistence(space: Neighborhoods, ripser: ModuleType) -> Persistence:
    """Run ripser on evenly spread landmarks, among which a chance gap is rare."""
    wanted = max(len(space.squared) // _ROWS_PER_LANDMARK, MIN_LANDMARKS)
    chosen = _landmarks(space.squared, min(wanted, MAX_LANDMARKS))
    distances = np.sqrt(space.squared[np.ix_(chosen, chosen)])
    merges, loops = ripser.ripser(distances, distance_matrix=True, maxdim=1)["dgms"]
    spacing = np.median(np.partition(distances, 1, axis=1)[:, 1])
    births, deaths = loops.T
    # A loop cannot be told from a gap below the landmarks' own spacing.
    starts = np.maximum(births, _EARLIEST_BIRTH * spacing)
    strengths = np.maximum(1 - starts / deaths, 0)
    return Persistence(
        n_landmarks=len(chosen),
        clusters=int(np.sum(merges[:, 1] > _CLUSTER_GAP * spacing)),
        loops=int(np.sum(strengths > LASTING)),
        loop_strength=float(strengths.max(initial=0)),
        longest_loops=loops[np.argsort(births - deaths)[:_LOOPS_LISTED]].tolist(),
    )


def _landmarks(squared: np.ndarray, count: int) -> list[int]:
    """Take the row furthest from those taken, until there are enough or only copies remain."""
    chosen = [0]
    gaps = squared[0].copy()
    tied = ROUNDING * gaps.max()
    while len(chosen) < count and gaps.max() > tied:
        chosen.append(int(gaps.argmax()))
        np.minimum(gaps, squared[chosen[-1]], out=gaps)
    return chosen
