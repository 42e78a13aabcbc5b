"""Small, easy and coarsely rounded tables are left as they are."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine

from separatix import diagnose


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_easy_public_data_raises_no_warning(load):
    assert diagnose(*load(return_X_y=True)).warnings == []


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("n_columns", [2, 3])
def test_rows_that_line_up_on_a_grid_are_not_synthetic(seed, n_columns):
    rng = np.random.default_rng(seed)
    y = np.arange(240) % 2
    X = (rng.normal(size=(240, n_columns)) * np.where(y, 0.25, 1.5)[:, None]).round(1)
    assert not diagnose(X, y, budget="fast").sampling["n_synthetic_rows"]
