"""The probes in order of complexity, sized to the data."""

import numpy as np

from separatix.data.scaling import NARROW
from separatix.probes.rungs.base import Rung
from separatix.probes.rungs.dummy import Dummy
from separatix.probes.rungs.kernel import Kernel
from separatix.probes.rungs.linear import Linear, ScreenedLinear
from separatix.probes.rungs.neighbors import Neighbors
from separatix.probes.rungs.network import Network
from separatix.probes.rungs.polynomial import Polynomial
from separatix.probes.rungs.spline import Spline
from separatix.probes.rungs.trees import Trees


def size_ladder(n_rows: int, n_columns: int, n_outputs: int) -> dict[str, Rung]:
    """Return each probe's rung, with as many terms as this many rows can support."""
    return {
        "dummy": Dummy(),
        "linear": Linear(),
        **({"linear_screened": ScreenedLinear()} if n_columns > NARROW else {}),
        "smooth_poly": Polynomial(
            n_directions=_between(np.sqrt(n_rows / 2.5), 8, 20),
            degree=3 if n_columns <= 4 else 2,
            n_screened=_between(n_rows / 20, 8, 96),
            product_scale=0.25 if n_columns <= 50 else 0.5,
        ),
        "smooth_spline": Spline(n_fine=_between(n_rows / 80, 4, 16), n_coarse=_between(n_rows / 16, 12, 48)),
        "knn": Neighbors(n_neighbors=_between(np.sqrt(n_rows) / 3, 3, 10)),
        "kernel_approx": Kernel(n_landmarks=min(n_rows, _between(np.sqrt(n_rows) * 6, 60, 400))),
        "trees": Trees(
            rounds=_between(np.sqrt(n_rows) * 0.8, 24, 40),
            depth=_between(np.log2(n_rows) - 4, 3, 7) + min(n_rows // 8000, 2),
            rate=0.3 if n_rows < 1500 else 0.22,
            n_bins=64 if n_rows < 1500 else 128,
            bins_per_tree=12 if n_rows < 1500 else 16,
            rows_per_tree=10_000,
            min_leaf=3.5,
            penalty=2.0 if n_outputs == 1 else 0.5,
        ),
    }


def _between(value: float, low: int, high: int) -> int:
    return int(np.clip(value, low, high))


def size_networks() -> dict[str, Rung]:
    """Return the MLP probes: one and two hidden layers, compact and wide."""
    return {
        f"mlp_{layers}_{size}": Network(width=width, depth=depth)
        for layers, depth in (("one_layer", 1), ("two_layer", 2))
        for size, width in (("compact", 24), ("wide", 96))
    }
