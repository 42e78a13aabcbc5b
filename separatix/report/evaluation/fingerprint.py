"""Short digests that tell whether two evaluations were tested on the same targets."""

import hashlib
import json
from typing import Any

import numpy as np

from separatix.data.inputs import Inputs
from separatix.data.targets import Target


def target_fingerprint(target: Target) -> str:
    """Digest the values, in their order. Dtypes, column names and classes that never occur do not count."""
    if target.kind != "singlelabel":
        return _digest(target.values, [target.kind, target.values.shape[1]])
    occurs = np.bincount(target.values, minlength=len(target.names)) > 0
    classes = [_by_value(name) for name in target.names[occurs].tolist()]
    return _digest((np.cumsum(occurs) - 1)[target.values], classes)


def weights_fingerprint(inputs: Inputs) -> str | None:
    """Digest the caller's weights, whatever their scale. Equal weights are no weights."""
    if inputs.weights is None or np.ptp(weights := inputs.weights[inputs.usable]) == 0:
        return None
    return _digest(weights / weights.max(), [])


def _by_value(label: Any) -> int | str:
    return int(label) if isinstance(label, int | float) else str(label)  # classes are never fractions


def _digest(values: np.ndarray, head: list) -> str:
    with np.errstate(over="ignore"):
        # Single precision, so that a float32 copy matches. Adding zero makes -0.0 equal 0.0.
        cells = np.ascontiguousarray(values, dtype="<f4") + np.float32(0)
    digest = hashlib.sha256(json.dumps(head).encode())
    digest.update(cells.data)
    return digest.hexdigest()[:24]
