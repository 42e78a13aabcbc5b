"""Numeric timestamps, letter case and long notes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from separatix.data.tables import TableEncoder, _encodings, _inference, _timestamps

TIMES = pd.date_range("2021-01-01", periods=400, freq="41h")
SECONDS = TIMES.as_unit("s").asi8
PARTS = np.c_[TIMES.month, TIMES.day, TIMES.day_of_week, TIMES.hour]
DRAWS = np.random.default_rng(0).random(400)


def fit(cells, name="c"):
    return TableEncoder().fit(pd.DataFrame({name: cells}))


@pytest.mark.parametrize(("days", "step", "has_it"), [(40, "D", False), (70, "D", True), (30, "MS", False)])
def test_day_of_month_needs_two_months_and_to_vary(days, step, has_it):
    encoder = fit(pd.date_range("2021-01-01", periods=days, freq=step))
    assert ("c (day of month)" in encoder.get_feature_names_out()) == has_it


@pytest.mark.parametrize("name", ["createdAt", "v7"])
@pytest.mark.parametrize(
    ("values", "n_parts"),
    [
        *((SECONDS * 1000**power, 4) for power in range(4)),
        (TIMES.strftime("%Y%m%d").astype(int).to_numpy(), 3),
        (TIMES.strftime("%Y%m%d%H").astype(int).to_numpy(), 4),
        (TIMES.strftime("%Y%m%d%H%M%S").astype(int).to_numpy(), 4),
    ],
)
def test_timestamps_keep_their_number_and_gain_cycles(name, values, n_parts):
    X = pd.DataFrame({"a": DRAWS, name: values, "b": -DRAWS})
    expected = np.c_[DRAWS, values, PARTS[:, :n_parts], -DRAWS]
    for table in (X, pl.from_pandas(X), X.astype(object)):
        encoder = TableEncoder()
        assert_array_equal(encoder.fit_transform(table), expected)
        assert_array_equal(encoder.transform(X), expected)
        assert encoder.date_features_.tolist() == [1] and encoder.get_feature_names_out()[1] == name
        assert encoder.columns_[1].kind == "date" and "numeric timestamp" in encoder.columns_[1].detail


def test_timestamps_stored_as_text():
    X = pd.DataFrame({"ts": SECONDS.astype(str)})
    assert_array_equal(TableEncoder().fit_transform(X), np.c_[SECONDS, PARTS])


def test_a_number_that_is_no_time_has_no_calendar_parts():
    odd = [0, np.nan, 20210230, 99999999]
    encoder = fit([*TIMES.strftime("%Y%m%d").astype(int), *odd], "date")
    matrix = encoder.transform(pd.DataFrame({"date": [*odd, 20240229]}))
    assert_array_equal(matrix[:, 0], [*odd, 20240229])
    assert np.isnan(matrix[:4, 1:]).all() and matrix[4, 1:].tolist() == [2, 29, 3]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, SECONDS) for name in ("revenue", "Phone2", "userID", "elapsed_time")),
        ("c", np.round(2.01e9 + DRAWS * 7e9)),
        ("c", np.round(1e9 + DRAWS * 1e9)),
        ("c", np.round(10 ** (7 + 4 * DRAWS))),
        ("c", 1_600_000_000 + np.arange(400)),
        ("c", 20_240_101 + np.arange(400)),
        ("time", pd.to_timedelta(SECONDS, unit="s")),
        ("time", np.full(400, 1_600_000_000)),
    ],
)
def test_amounts_phones_and_serial_numbers_stay_numbers(name, values):
    assert fit(values, name).columns_[0].kind == "number"


def test_a_wide_frame_of_large_numbers_is_screened_together(monkeypatch):
    calls, original = [], _timestamps._are_times
    monkeypatch.setattr(_timestamps, "_are_times", lambda *args: calls.append(1) or original(*args))
    values = np.random.default_rng(0).lognormal(21, 2, size=(50, 2000))
    assert np.shares_memory(TableEncoder().fit_transform(pd.DataFrame(values, copy=False)), values)
    assert len(calls) <= len(_timestamps._STAMPS)


@pytest.mark.parametrize(
    ("sizes", "names"),
    [
        ({"AA": 10, "Aa": 20, "aa": 8}, ["c=Aa", "c=AA", "c=aa"]),
        ({"AA": 4000, "Aa": 900, "aa": 40}, ["c=AA", "c=Aa", "c=aa"]),
        ({"male": 500, " Male": 9, "MALE": 3, "female": 400, "other": 9}, ["c=female", "c=male", "c=other"]),
        ({"B": 50, "b": 3, " b": 3}, ["c=B"]),
    ],
)
def test_common_spellings_stay_apart(sizes, names):
    X = pd.DataFrame({"c": np.repeat(list(sizes), list(sizes.values()))})
    encoder = TableEncoder()
    assert_array_equal(encoder.fit_transform(X), encoder.transform(X))
    assert encoder.get_feature_names_out().tolist() == names


def test_an_unseen_spelling_joins_the_commonest():
    encoder = fit(["AA"] * 10 + ["Aa"] * 20 + ["aa"] * 8)
    matrix = encoder.transform(pd.DataFrame({"c": ["aA", "Aa", "AA", " aa"]}))
    assert_array_equal(matrix, np.eye(3)[[0, 0, 1, 2]])


def test_long_notes_are_read_to_their_end_with_a_sampled_vocabulary(monkeypatch):
    monkeypatch.setattr(_inference, "VOCABULARY_CHARS", 1000)
    notes = [f"case{i} " + "filler " * 400 + ("no", "yes")[i % 2] for i in range(1200)]
    X = pd.DataFrame({"c": notes})
    encoder = TableEncoder()
    matrix = encoder.fit_transform(X)
    assert encoder.columns_[0].detail == "tf-idf of 3 words, chosen from 1000 cells"
    assert_array_equal(matrix[:, 2] > 0, np.arange(1200) % 2)
    assert_allclose(encoder.transform(X), matrix)


def test_ascii_and_other_text_split_alike():
    text = "".join(map(chr, range(128))) + " Don't re_use 3.5"
    assert [*_encodings.split_words(text), "é", "猫"] == _encodings.split_words(text + " É猫")
