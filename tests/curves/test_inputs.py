import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_equal

from separatix.curves import performance_table

P, Y, T = [0.1, 0.4, 0.6, 0.9], [0, 1, 0, 1], [5, 1, 6, 2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"probs": [0.1, 0.4, 0.6, 1.2]}, r"in \[0, 1\]"),
        ({"probs": [0.1, None, 0.6, 0.9]}, "1 of 4 are missing"),
        ({"probs": np.c_[P, P]}, r"proba\[:, 1\]"),
        ({"probs": P[:3]}, "3 rows, but reals has 4"),
        ({"probs": {}}, "one or more"),
        ({"probs": {1: P, "1": P}}, "distinct names"),
        ({"reals": [1, 1, 1, 1]}, "one class"),
        ({"reals": [0, 1, 2, 1]}, "2 needs times"),
        ({"reals": [0, 1, 0.5, 1]}, "found 0.5"),
        ({"reals": list("nyny")}, "pass a comparison"),
        ({"reals": pd.array([True, None, False, True])}, "missing"),
        ({"probs": {"a": P, "b": P}, "reals": {"a": Y, "c": Y}}, "names do not match"),
        ({"reals": {"a": Y, "b": Y}}, "names do not match"),
        ({"probs": {"a": P, "b": P}, "reals": {"a": Y, "b": Y}, "sample_weight": T}, "keyed by"),
        ({"sample_weight": [1, -1, 1, 1]}, "negative"),
        ({"sample_weight": [0, 0, 0, 0]}, "Every sample_weight of 'all' is zero"),
        ({"sample_weight": [1, 0, 1, 0]}, "one class"),
        ({"by": 0}, "by is the step"),
        ({"stratified_by": "rate"}, "stratified_by must be"),
        ({"times": T}, "go together"),
        ({"times": T, "horizons": [3, 7]}, "beyond the follow-up"),
        ({"times": T, "horizons": 0.5}, "No row"),
        ({"times": np.array(T, "m8[D]"), "horizons": 3}, "plain numbers"),
        ({"times": T, "horizons": 3, "competing_heuristic": "drop"}, "competing_heuristic must be"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        performance_table(**{"probs": P, "reals": Y} | change)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_go_in_and_come_out(frame):
    table = performance_table(frame({"a": P, "b": P[::-1]}), frame({"y": Y})["y"], by=0.5)
    assert list(frame(table)["model"]) == ["a"] * 3 + ["b"] * 3
    assert list(frame(table.summary())["roc_auc"]) == [0.75, 0.25]


def test_explicit_pairs_find_their_outcomes_and_weights_by_name():
    probs = {("old", "north"): P, ("new", "north"): P[::-1], ("new", "south"): P[:3]}
    weights = {"north": [2] * 4, "south": [1] * 3}
    summary = performance_table(probs, {"south": [0, 0, 1], "north": Y}, sample_weight=weights).summary()
    assert list(zip(summary["model"], summary["population"], strict=True)) == list(probs)
    assert summary["roc_auc"].tolist() == [0.75, 0.25, 1]
    assert summary["n"].tolist() == [8, 8, 3]


def test_a_table_outlives_changes_to_its_input_and_pickles():
    p = np.array(P)
    table = performance_table(p, Y)
    p[:] = 0
    copy = pickle.loads(pickle.dumps(table))
    assert_equal(dict(copy), dict(table))
    assert copy.calibration()["x"].tolist() == P
