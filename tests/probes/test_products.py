"""The screen for products of columns."""

import numpy as np

from separatix._probes.batch import Batch
from separatix._probes.polynomial import screen_products
from separatix._solvers.losses import Logistic


def test_a_product_is_found_among_two_thousand_columns() -> None:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((800, 2000), dtype=np.float32)
    Y = (X[:, 31] * X[:, 1900] + 0.5 * rng.normal(size=800) > 0).astype(np.float32)[None]
    train = np.ones((1, 800), dtype=bool)
    batch = Batch(X, Y, np.ones(800, dtype=np.float32), Logistic(), train, (np.arange(0),), seed=0)
    pairs, _ = screen_products(batch, count=8)
    assert [31, 1900] in pairs.tolist()
