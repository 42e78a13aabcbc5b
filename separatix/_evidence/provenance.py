"""Which rows and targets a table of predictions is about, so that two tables can be paired."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np

from separatix._cohort.cohort import Cohort
from separatix._cohort.inputs import Inputs
from separatix._cohort.narration import describe_plan
from separatix._targets import Target


@dataclass(frozen=True)
class Coverage:
    """The rows that the scores speak for: their digest, their number, and each cohort row's place in them."""

    fingerprint: str
    n_rows: int
    places: np.ndarray


@dataclass(frozen=True)
class Provenance:
    """``members`` and ``owners`` are the cohort's.

    ``whole`` covers every usable row of the caller's, sampled or not, so it does not depend on the seed.
    """

    members: np.ndarray
    owners: np.ndarray
    whole: Coverage
    weights_fingerprint: str | None
    plan: str
    notes: tuple[str, ...]

    @classmethod
    def of(cls, cohort: Cohort, notes: tuple[str, ...]) -> Provenance:
        inputs = cohort.inputs
        usable = np.flatnonzero(inputs.usable)
        fingerprint = target_fingerprint(inputs.target.take(usable))
        whole = Coverage(fingerprint, len(usable), np.searchsorted(usable, cohort.rows))
        return cls(
            cohort.members, cohort.owners, whole, _weights_fingerprint(inputs), describe_plan(cohort), notes
        )


def target_fingerprint(target: Target) -> str:
    """Digest the values, in their order."""
    return _digest(*target.identity())


def _weights_fingerprint(inputs: Inputs) -> str | None:
    """Digest the caller's weights, whatever their scale. Equal weights are no weights."""
    if inputs.weights is None or np.ptp(weights := inputs.weights[inputs.usable]) == 0:
        return None
    return _digest(weights / weights.max(), [])


def _digest(values: np.ndarray, head: list) -> str:
    with np.errstate(over="ignore"):
        # Single precision, so that a float32 copy matches. Adding zero makes -0.0 equal 0.0.
        cells = np.ascontiguousarray(values, dtype="<f4") + np.float32(0)
    digest = hashlib.sha256(json.dumps(head).encode())
    digest.update(cells.data)
    return digest.hexdigest()[:24]
