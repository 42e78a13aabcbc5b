"""Dates and measurements written as text are read alike in frames and in files."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from separatix.data.files import read_table
from separatix.data.tables import TableEncoder
from separatix.data.tables._dates import parse_dates

MINUTES = np.random.default_rng(0).integers(0, 60 * 24 * 365 * 40, 200)
MOMENTS = pd.Series(pd.Timestamp("1990-01-01") + pd.to_timedelta(MINUTES, "min"))
FORMS = [
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%y",
    "%Y/%m/%d %H:%M",
    "%m/%d/%y %I:%M %p",
    "%d %b %Y",
    "%d-%b-%y",
    "%B %d, %Y",
    "%Y-%m-%dT%H:%M:%SZ",
]


def encoded(cells):
    return TableEncoder().fit_transform(pd.DataFrame({"when": cells}))


@pytest.mark.parametrize("form", FORMS)
def test_frames_and_files_agree_with_strptime(form, tmp_path):
    texts = MOMENTS.dt.strftime(form)
    expected = pd.Series([dt.datetime.strptime(text, form) for text in texts])
    assert_allclose(encoded(texts), encoded(expected))
    pd.DataFrame({"when": texts, "y": MINUTES}).to_csv(tmp_path / "a.csv", index=False)
    assert read_table(tmp_path / "a.csv", "y").frame["when"].tolist() == expected.tolist()


@pytest.mark.parametrize(("form", "month"), [("%m/%d/%Y", 1), ("%d/%m/%Y", 2)])
def test_new_rows_keep_the_fitted_order(form, month):
    encoder = TableEncoder().set_output(transform="pandas").fit(MOMENTS.dt.strftime(form).to_frame("when"))
    new = pickle.loads(pickle.dumps(encoder)).transform(pd.DataFrame({"when": ["01/02/2024"]}))
    assert new["when (month)"].item() == month
    with pytest.raises(ValueError, match="held dates when fitted"):
        encoder.transform(pd.DataFrame({"when": ["13/02/2024", "02/13/2024"]}))


@pytest.mark.parametrize(
    ("cells", "doubt"),
    [
        (["01/02/2024", "01/03/2024", "01/04/2024"], "could have the day or the month first"),
        (["13/02/2024", "02/13/2024", "01/04/2024"], "mixes day-first and month-first"),
    ],
)
def test_a_frame_does_not_guess_the_order(cells, doubt):
    (column,) = TableEncoder().fit(pd.DataFrame({"when": cells * 5})).columns_
    assert column.kind == "category" and doubt in column.detail


@pytest.mark.parametrize(
    "cells",
    [
        ["20-45-77", "30-96-26", "10-11-12", "13-11-12", "11-13-12"],
        ["1.2.3", "1.10.2", "2.0.1"],
        ["March 2021", "April 2021", "May 2021"],
        ["may be 20", "room 12 b", "gate 4 12"],
    ],
    ids=["sort codes", "versions", "months", "phrases"],
)
def test_lookalikes_stay_levels(cells):
    (column,) = TableEncoder().fit(pd.DataFrame({"code": cells * 5})).columns_
    assert (column.kind, column.detail) == ("category", f"{len(cells)} levels")


def test_gaps_and_a_few_slips_are_missing():
    texts = MOMENTS.dt.strftime("%m/%d/%Y").tolist()
    texts[:4] = [None, "n/a", "02/30/2020", "soon"]
    encoder = TableEncoder()
    days = encoder.fit_transform(pd.DataFrame({"when": texts}))[:, 0]
    assert_array_equal(np.flatnonzero(np.isnan(days)), [0, 1, 2, 3])
    assert encoder.columns_[0].detail.endswith("read month first; unreadable cells taken as missing: 2")


def test_one_impossible_day_changes_no_other_iso_date():
    texts = [*MOMENTS.astype(str), "2021-03-14T01:02:03.25Z", "2021-03-14 01:02+02:00", "0001-01-01"]
    *others, impossible = parse_dates([*texts, "2023-02-30"])
    assert_array_equal(others, parse_dates(texts))
    assert np.isnan(impossible)


@pytest.mark.parametrize("mark", [".", ","])
def test_frames_and_files_read_numbers_with_one_unit(mark, tmp_path):
    lengths = MINUTES % 1000 / 4
    frame = pd.DataFrame({"length": [f"{value:.2f} mm".replace(".", mark) for value in lengths]})
    encoder = TableEncoder()
    assert_array_equal(encoder.fit_transform(frame)[:, 0], lengths)
    new = pd.DataFrame({"length": ["7 mm", "7", "7 cm", None]})
    assert_array_equal(encoder.transform(new)[:, 0], [7, 7, np.nan, np.nan])
    frame.assign(y=MINUTES).to_csv(tmp_path / "a.csv", index=False)
    assert_array_equal(read_table(tmp_path / "a.csv", "y").frame["length"], lengths)


@pytest.mark.parametrize(
    "cells",
    [["36 months", "60 months"], [f"{size} {unit}" for size in range(10) for unit in ("kg", "lb")]],
    ids=["few values", "two units"],
)
def test_other_measurements_stay_levels(cells):
    assert TableEncoder().fit(pd.DataFrame({"size": cells * 5})).columns_[0].kind == "category"


LEVELS = np.random.default_rng(1).lognormal(size=200).round(2)
WORDS = np.resize(["refused", "Not done", "REFUSED.", "see note 3", None], 200)


def beside_words(texts, share):
    """Return the texts with words and gaps in the first rows, and the flags that these should get."""
    is_word = np.arange(200) < share * 200
    cells = pd.Series(np.where(is_word, WORDS, texts), dtype=object)
    flags = [cells.str.lower().str.rstrip(".") == word for word in ("not done", "refused", "see note 3")]
    return cells, is_word, np.column_stack(flags)


def through_a_file(cells, tmp_path, sep=",", **options):
    pd.DataFrame({"when": cells, "y": MINUTES}).to_csv(tmp_path / "a.csv", index=False, sep=sep)
    return read_table(tmp_path / "a.csv", "y", **options).frame["when"]


@pytest.mark.parametrize("share", [0.075, 0.2, 0.5, 0.9])
@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (LEVELS.astype(str), LEVELS),
        ([f"{each:.2f} mm".replace(".", ",") for each in LEVELS], LEVELS),
        ([f"{each // 60 % 24}:{each % 60:02}" for each in MINUTES], MINUTES % 1440 * 60.0),
        (MOMENTS.dt.strftime("%d/%m/%Y"), MOMENTS.dt.normalize()),
        (MOMENTS.dt.strftime("%B %d, %Y"), MOMENTS.dt.normalize()),
        (MOMENTS.dt.strftime("%Y%m%d"), MOMENTS.dt.strftime("%Y%m%d").astype(float)),
    ],
    ids=["numbers", "units", "times", "dates", "named months", "timestamps"],
)
def test_values_beside_words_stay_values_and_each_word_has_a_flag(texts, values, share, tmp_path):
    cells, is_word, flags = beside_words(texts, share)
    expected = np.hstack([encoded(pd.Series(values).mask(is_word)), flags])
    assert_allclose(encoded(cells), expected)
    assert_allclose(encoded(through_a_file(cells, tmp_path)), expected)
    assert_allclose(TableEncoder().fit(cells.to_frame()).transform(cells.to_frame()), expected)


@pytest.mark.parametrize(("low", "high"), [(0.2, 6), (0.4, 3), (1, 1.8)])
@pytest.mark.parametrize(("below", "above"), [("<{}", ">{}"), ("≤ {}", "{}+"), ("<={}", ">= {}")])
def test_a_limit_is_its_number_and_a_flag(low, high, below, above, tmp_path):
    cells = pd.Series(LEVELS, dtype=object)
    cells[low > LEVELS] = below.format(low)
    cells[high < LEVELS] = above.format(high)
    expected = np.column_stack([LEVELS.clip(low, high), low > LEVELS, high < LEVELS])
    assert_array_equal(encoded(cells), expected)
    assert_array_equal(encoded(through_a_file(cells, tmp_path)), expected)


@pytest.mark.parametrize("word", ["wave 2", "covid-19", "10 or more"])
def test_a_word_may_hold_a_digit(word):
    matrix = encoded([*LEVELS, *[word] * 100])
    assert_array_equal(matrix, [*([level, 0] for level in LEVELS), *[[np.nan, 1]] * 100])


def test_new_rows_beside_words():
    cells = [*LEVELS, *["<0.4", "pending"] * 40, "oops"]
    encoder = pickle.loads(pickle.dumps(TableEncoder().fit(pd.DataFrame({"c": cells}))))
    assert encoder.get_feature_names_out().tolist() == ["c", "c=<x", "c=pending"]
    assert encoder.columns_[0].detail == (
        "numbers stored as text; unreadable cells taken as missing: 1; limits read at their number; "
        "a flag for '<x', 'pending'"
    )
    new = pd.DataFrame({"c": ["<0.1", ">9", " Pending", "lost", None]})
    expected = [[0.1, 1, 0], [9, 0, 0], [np.nan, 0, 1], [np.nan, 0, 0], [np.nan, 0, 0]]
    assert_array_equal(encoder.transform(new), expected)
    assert_array_equal(encoder.transform(pd.DataFrame({"c": [2.5]})), [[2.5, 0, 0]])


def test_a_files_settings_reach_the_values_beside_words(tmp_path):
    days = pd.Series([pd.Timestamp(2024, 1 + at % 12, 1 + at % 11) for at in range(200)])
    cells, is_word, flags = beside_words(days.dt.strftime("%d/%m/%Y"), 0.3)
    assert "could have the day or the month first" in TableEncoder().fit(cells.to_frame()).columns_[0].detail
    with pytest.raises(ValueError, match="could have the day or the month first"):
        through_a_file(cells, tmp_path)
    read = through_a_file(cells, tmp_path, day_first=True)
    assert_array_equal(encoded(read), np.hstack([encoded(days.mask(is_word)), flags]))
    cells, is_word, _ = beside_words([f"1.{at:03}" for at in range(200)], 0.3)
    read = through_a_file(cells, tmp_path, sep=";", decimal=",")
    assert_array_equal(encoded(read)[~is_word, 0], np.arange(1060, 1200))


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "K"] * 20,
        [*map(str, range(2, 26, 2)), "S", "M", "XL"] * 5,
        [*map(str, range(10_000, 10_040)), *["SW1A 1AA", "K1A 0B1"] * 4] * 3,
        [*map(str, range(10_000, 10_040)), "K1A 0B1", *["unknown"] * 8] * 3,
        [*map(str, range(30)), *(first + second for first in "abcde" for second in "vwxyz")] * 3,
        pd.Categorical([*map(str, range(40)), *["refused"] * 10] * 3),
    ],
    ids=["grades", "sizes", "postcodes", "postcodes and a word", "many words", "declared"],
)
def test_levels_that_are_partly_numbers_stay_levels(cells):
    (column,) = TableEncoder().fit(pd.DataFrame({"c": cells})).columns_
    assert (column.kind, column.n_features) == ("category", len(set(cells)))
