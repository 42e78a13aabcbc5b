"""The target in the one encoding that everything else reads."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Target:
    """An encoded target.

    ==============  =========================  ==================
    ``kind``        ``values``                 ``names``
    ==============  =========================  ==================
    "singlelabel"   class codes (rows,)        the sorted classes
    "multilabel"    booleans (rows, labels)    the label columns
    "regression"    float64 (rows, targets)    the target columns
    ==============  =========================  ==================
    """

    kind: str
    values: np.ndarray
    names: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Any) -> "Target":
        """Return the target of these rows, with the same classes."""
        return replace(self, values=self.values[rows])

    def matrix(self, dtype: type = np.float32) -> np.ndarray:
        """Return one column per class, label or target."""
        if self.kind == "singlelabel":
            return (self.values[:, None] == np.arange(len(self.names))).astype(dtype)
        return self.values.astype(dtype)

    def decode(self, values: np.ndarray) -> np.ndarray:
        """Return encoded values as an estimator takes and gives them."""
        if self.kind == "singlelabel":
            return self.names[values]
        if self.kind == "multilabel":
            return values.astype(int)
        return values[:, 0] if values.shape[1] == 1 else values
