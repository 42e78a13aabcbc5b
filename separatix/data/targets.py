"""An encoded target, as `separatix.geometry.describe_geometry` takes it."""

import numpy as np

from separatix import _targets
from separatix._messages import check_choice

__all__ = ["Target"]


def Target(kind: str, values: np.ndarray, names: np.ndarray) -> _targets.Target:
    """Return the target of this kind.

    Parameters
    ----------
    kind : {"singlelabel", "multilabel", "regression"}
    values : ndarray
        Class codes (rows,), booleans (rows, labels) or float64 (rows, targets).
    names : ndarray
        The sorted classes, or the columns.

    Examples
    --------
    >>> Target("singlelabel", np.array([0, 1, 1]), np.array(["no", "yes"])).counts()
    array([1, 2])
    """
    check_choice("kind", kind, _targets.KINDS)
    return _targets.KINDS[kind](values, names)
