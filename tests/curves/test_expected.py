"""Synthetic cases with values from rtichoke 0.1.35, or from the textbook formulas where the two differ."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from separatix.curves import performance_table

CASES = json.loads(Path(__file__).with_name("expected.json").read_text())


def assert_columns(found, expected, rows=slice(None)):
    for name, values in expected.items():
        assert_allclose(found[name][rows], np.array(values, float), rtol=1e-6, atol=1e-8, err_msg=name)


@pytest.mark.parametrize(("case", "index"), [(n, i) for n in CASES for i in range(len(CASES[n]["tables"]))])
def test_table(case, index):
    expected = CASES[case]["tables"][index]
    table = performance_table(**CASES[case]["input"], **expected["parameters"])
    [(column, value)] = expected["where"].items()
    assert_columns(table, expected["columns"], table[column] == value)


@pytest.mark.parametrize("case", [name for name in CASES if "calibration" in CASES[name]])
def test_calibration(case):
    table = performance_table(**CASES[case]["input"], horizons=CASES[case]["calibration_horizon"])
    for method, expected in CASES[case]["calibration"].items():
        assert_columns(table.calibration(method), expected)


def test_a_fine_grid_counts_each_row_once():
    table = performance_table(**CASES["one_model"]["input"] | {"by": 0.001})
    assert table["n"].tolist() == [200] * 1001
