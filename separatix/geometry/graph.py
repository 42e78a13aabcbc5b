"""The pieces of the neighbour graph, and of the boundary that the target draws through it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from separatix.geometry.mixing import CLOSE
from separatix.geometry.sample import Sample
from separatix.geometry.space import Neighborhoods

MIN_REGION = 5  # rows; smaller patches of one class come about by chance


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
    region_sides = np.unique(sides[nearest_seed[first]], return_inverse=True)[1]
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
    column = sample.targets[:, np.einsum("ij,ij->j", sample.targets, sample.targets[close[:, 0]]).argmax()]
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
