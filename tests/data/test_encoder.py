"""The encoder as a scikit-learn transformer: its contract, new rows, and what it keeps."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.utils import estimator_checks

from separatix.data.tables import TableEncoder

every_library = pytest.mark.parametrize(
    "frame", [pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "pyarrow"]
)
nan = np.nan


def column(cells, dtype=None):
    return pd.DataFrame({"c": pd.Series(cells, dtype=dtype)})


@estimator_checks.parametrize_with_checks([TableEncoder()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
    ],
)
def test_name_and_output_checks(check):
    getattr(estimator_checks, check)("TableEncoder", TableEncoder())


@every_library
def test_names_are_kept_and_checked(frame):
    encoder = TableEncoder().fit(frame({"a": [1, 2], "b": [3, 4]}))
    assert encoder.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="'b' was at position 1"):
        encoder.transform(frame({"b": [3], "a": [1]}))
    numbered = pd.DataFrame({10: [1, 2], 20: [3, 4]})
    assert not hasattr(encoder.fit(numbered), "feature_names_in_")
    with pytest.raises(ValueError, match="same order"):
        encoder.transform(numbered[[20, 10]])


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_is_given_where_the_matrix_would_be_sparse(library):
    X = pd.DataFrame({"c": [f"s{i % 400}" for i in range(800)], "t": [f"w{i} v{i % 9}" for i in range(800)]})
    matrix = TableEncoder().fit_transform(X)
    with sklearn.config_context(transform_output=library.__name__):
        encoder = TableEncoder()
        for result in (encoder.fit_transform(X), encoder.transform(X)):
            assert isinstance(result, library.DataFrame)
            np.testing.assert_allclose(result.to_numpy(), matrix.toarray())
        assert sparse.issparse(encoder.set_output(transform="default").transform(X))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, 9999), min_size=2, max_size=6, unique=True), st.booleans())
def test_codes_match_in_every_form(codes, with_gap):
    codes = [*codes, *codes, codes[0] + 10_000] + [None] * with_gap

    def written(pattern):
        return [None if code is None else pattern.format(code) for code in codes]

    forms = [column(written(pattern)) for pattern in ("{:07}", "{}", "{}.0")]
    forms += [column(codes, dtype) for dtype in (float, "Int64", object, "category")]
    forms += [pl.DataFrame({"c": codes}), pa.table({"c": codes})]
    for fitted in (forms[0], forms[1].astype("category"), column(codes, "category")):
        encoder = TableEncoder()
        expected = encoder.fit_transform(fitted)
        assert encoder.columns_[0].kind == "category"
        for form in forms:
            assert_array_equal(encoder.transform(form), expected)


def test_decimal_and_long_codes():
    encoder = TableEncoder().fit(column(["038.9", "250.10", "V01", "12E3"] * 2))
    assert_array_equal(encoder.transform(column([38.9, 12000.0, 250.1])), np.eye(4)[:3])
    assert not encoder.transform(column(["12000"])).any()
    long = [1234567890123456789, 2234567890123456789, 3234567890123456789]
    encoder = TableEncoder().fit(column(list(map(str, long)) * 2))
    assert_array_equal(encoder.transform(column(long)), np.eye(3))
    assert not encoder.transform(column([str(long[0] + 1)])).any()


@pytest.mark.parametrize(
    "cells",
    [["01", "1"] * 2, ["01", "1", "02"] * 2, ["01", "01", "02", "02", "1"], ["1", "1", "a", "a", "01"]],
)
@pytest.mark.parametrize(
    "later", [column([1]), column([1, None], object), column([1], "category"), column(["001"])]
)
def test_codes_that_collide_as_numbers_are_refused(cells, later):
    encoder = TableEncoder()
    matrix = encoder.fit_transform(column(cells))
    assert_array_equal(encoder.transform(column(cells)), matrix)
    with pytest.raises(ValueError, match="'c' held the codes '01' and '1' when fitted.*Pass it as it was"):
        encoder.transform(later)


def test_a_number_fitted_beside_its_padded_code_is_itself():
    X = column([1, "01", "a"] * 2)
    assert_array_equal(TableEncoder().fit(X).transform(X), TableEncoder().fit_transform(X))


@pytest.mark.parametrize("cells", [[1100, 2100], ["1100", "2100"]])
def test_numbers_may_gain_zeros(cells):
    assert_array_equal(TableEncoder().fit(column(cells)).transform(column(["01100", None])), [[1100], [nan]])


def test_postcodes_fitted_as_numbers_read_alike_without_their_zeros():
    postcodes = [1100, *range(20_000, 20_030)]
    X = column([f"{code:05}" for code in postcodes])
    encoder = TableEncoder().fit(X)
    for later in (X, column(postcodes)):
        assert_array_equal(encoder.transform(later).ravel(), [nan, *postcodes[1:]])
    quantities = TableEncoder().fit(column(["007", *map(str, range(30))]))
    assert_array_equal(quantities.transform(column(["007", "7"])), [[nan], [7]])


@every_library
@pytest.mark.parametrize("later", ["late", dt.date(2020, 1, 1)])
def test_a_column_that_was_all_missing_may_hold_anything(frame, later):
    encoder = TableEncoder().fit(frame({"note": [nan, nan], "none": [None, None], "x": [nan, 1.0]}))
    assert_array_equal(encoder.transform(frame({"note": [later], "none": [later], "x": [2]})), [[nan, 2]])
    with pytest.raises(ValueError, match="'x' held numbers"):
        encoder.transform(frame({"note": [later], "none": [later], "x": [later]}))


def people(n_rows):
    rows = range(n_rows)
    return pd.DataFrame(
        {
            "email": [f"secret{i}@example.com" for i in rows],
            "case": [f"case_{i}" for i in rows],
            "patient_id": [i % 20 for i in rows],
            "code": [f"0{i % 3}" if i % 10 else f"0987654{i}" for i in rows],
            "note": [f"word{i % 7} and secret{i}" for i in rows],
        }
    )


def test_without_rows_nothing_grows_with_the_rows():
    small, large = (TableEncoder().fit(people(n_rows)) for n_rows in (200, 2000))
    stored = pickle.dumps(large._without_rows())
    assert len(stored) < len(pickle.dumps(small._without_rows())) + 50
    assert b"secret" not in stored and b"987654" not in stored
    assert_array_equal(pickle.loads(stored).transform(people(50)), large.transform(people(50)))
    assert list(large.subjects_) == [2] and list(large._numbered_identifiers) == [0, 1]


@every_library
@pytest.mark.parametrize("pattern", ["ID{:04}", "case_{}", "{:06}", "2024-{:04}-v2", "({}).+"])
def test_numbered_identifiers(frame, pattern):
    numbers = [*range(100, 400, 10), 7, 1234]  # the first ones share digits at both ends
    cells = [pattern.format(number) for number in numbers]
    encoder = TableEncoder().fit(frame({"x": [0] * 34, "id": [*cells, None, "n/a"]}))
    assert list(encoder._numbered_identifiers) == [1]
    assert_array_equal(encoder._numbered_identifiers[1], [*numbers, nan, nan])


@pytest.mark.parametrize(
    "cells",
    [
        ["A17", "B02", "C55"],
        ["a1b1", "a2b2", "a3b3"],
        ["x", "y", "z"],
        [*(f"k{i}" for i in range(50)), "j1"],
        ["k1", "k2"] * 5,
    ],
)
def test_other_columns_are_not_numbered(cells):
    assert TableEncoder().fit(column(cells))._numbered_identifiers == {}
