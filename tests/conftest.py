import os

import numpy as np
import pytest

# Set at collection, so the examples in the package and the docs also draw without a screen.
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(autouse=True)
def same_draws_in_every_run():
    """An estimator with no `random_state` draws from NumPy's global generator."""
    np.random.seed(0)
