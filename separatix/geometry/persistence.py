"""Loops that last over a wide range of scales, from ripser's Vietoris-Rips filtration."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from separatix.geometry.space import Neighborhoods

MAX_LANDMARKS = 150
LASTING = 0.6  # share of its death radius for which a loop lives; gaps in a filled shape stay below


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
    chosen = _landmarks(space.squared, min(max(len(space.squared) // 5, 40), MAX_LANDMARKS))
    distances = np.sqrt(space.squared[np.ix_(chosen, chosen)])
    merges, loops = ripser.ripser(distances, distance_matrix=True, maxdim=1)["dgms"]
    spacing = np.median(np.partition(distances, 1, axis=1)[:, 1])
    # A loop cannot be told from a gap below the landmarks' own spacing.
    strengths = np.maximum(1 - np.maximum(loops[:, 0], 1.5 * spacing) / loops[:, 1], 0)
    return Persistence(
        n_landmarks=len(chosen),
        clusters=int(np.sum(merges[:, 1] > 4 * spacing)),
        loops=int(np.sum(strengths > LASTING)),
        loop_strength=float(strengths.max(initial=0)),
        longest_loops=loops[np.argsort(loops[:, 0] - loops[:, 1])[:10]].tolist(),
    )


def _landmarks(squared: np.ndarray, count: int) -> list[int]:
    """Take the row furthest from those taken, until there are enough or only copies remain."""
    chosen, gaps = [0], squared[0].copy()
    tied = 1e-6 * gaps.max()
    while len(chosen) < count and gaps.max() > tied:
        chosen.append(int(gaps.argmax()))
        np.minimum(gaps, squared[chosen[-1]], out=gaps)
    return chosen
