import datetime as dt
import pickle
import tracemalloc
from collections import Counter
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from separatix.data.tables import TableEncoder
from separatix.data.tables._containers import (
    as_array,
    check_column_order,
    column_labels,
    column_names,
    copy_of,
    first_row,
    index_in_another_order,
    is_categorical,
    is_table,
    numbers_of,
    take_rows,
    with_constant_columns,
    with_rows_from,
)

nan = np.nan
seeded = settings(derandomize=True, deadline=None, max_examples=40)
HAS_STRING_VIEWS = int(pa.__version__.split(".")[0]) >= 18  # before that, they cannot even be cast

MIXED = pa.table(
    {
        "whole": pa.array([1, None, 3, 4], pa.int16()),
        "real": pa.array([0.5, 1.5, None, 3.5], pa.float32()),
        "flag": [True, False, False, True],
        "^te.*$": ["a", None, "b", "a"],
        "level": pa.array(["u", "v", None, "u"]).dictionary_encode(),
        "when": pa.array([0, 10**14, None, 10**15], pa.timestamp("us", "America/New_York")),
        "span": pa.array([10**6, None, 0, 10**7], pa.duration("us")),
    }
)


def chunked(table):
    return pa.concat_tables([table.slice(0, 1), table.slice(1, 0), table.slice(1)])


LIBRARIES = {"pandas": pa.Table.to_pandas, "polars": pl.from_arrow, "pyarrow": pa.table, "chunks": chunked}
if HAS_STRING_VIEWS:
    LIBRARIES["views"] = lambda table: pa.table(pl.from_arrow(table))
every_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


def cells(frame):
    if isinstance(frame, pd.DataFrame):
        frame = pa.table(frame.reset_index(drop=True))
    return list((frame.to_arrow() if isinstance(frame, pl.DataFrame) else frame).to_pydict().values())


def dtypes(frame):
    return frame.schema.types if isinstance(frame, pa.Table) else list(frame.dtypes)


CELLS = [
    (pa.int64(), st.integers(-(2**62), 2**62)),
    (pa.uint8(), st.integers(0, 255)),
    (pa.float64(), st.floats(-1e9, 1e9)),
    (pa.bool_(), st.booleans()),
    (pa.string(), st.sampled_from(["a", " A", "b", "01", "2.5", "yes", ""])),
    (pa.dictionary(pa.int32(), pa.string()), st.sampled_from(["1", "2", "x"])),
    (pa.date32(), st.dates(dt.date(1950, 1, 1), dt.date(2030, 1, 1))),
    (pa.timestamp("us", "Asia/Tokyo"), st.integers(0, 10**15)),
    (pa.duration("us"), st.integers(0, 10**12)),
]


@st.composite
def tables(draw):
    n_rows = draw(st.integers(2, 8))
    columns = [
        pa.array(
            draw(st.lists(st.none() | cell, min_size=n_rows - 1, max_size=n_rows - 1)) + [draw(cell)], kind
        )
        for kind, cell in draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=5))
    ]
    return pa.table({f"c{j}": column for j, column in enumerate(columns)})


@seeded
@given(tables())
def test_the_libraries_give_equal_matrices(table):
    frame = table.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
    encoder = TableEncoder()
    expected = encoder.fit_transform(frame)
    for convert in list(LIBRARIES.values())[1:]:
        assert_array_equal(TableEncoder().fit_transform(convert(table)), expected)
        assert_array_equal(encoder.transform(convert(table)), expected)


def test_what_only_pandas_has():
    times = pd.date_range("2020-01-01", periods=4, freq="5h", tz=dt.timezone(dt.timedelta(hours=-3.5)))
    X = pd.DataFrame(
        {
            "sparse": pd.arrays.SparseArray([0, 1.5, 0, nan], fill_value=0),
            "period": pd.period_range("2020-01-01", periods=4, freq="D"),
            "interval": pd.cut([1, 9, 1, 9], 2),
            "objects": np.array([Decimal("1.5"), 2, 3.5, 4], dtype=object),
            "zoned": times,
        }
    )
    expected = np.c_[[0, 1.5, 0, nan], range(4), [1, 0, 1, 0], [1.5, 2, 3.5, 4], np.arange(4) * 5 / 24]
    for labels in (
        X.columns,
        ["a"] * 5,
        [0, "0", None, 2.5, ()],
        pd.MultiIndex.from_product([["a"], list("vwxyz")]),
    ):
        labelled = X.set_axis(labels, axis=1)
        assert_allclose(TableEncoder().fit(labelled).transform(take_rows(labelled, range(4))), expected)


def test_what_only_arrow_has():
    columns = [
        pa.array([Decimal("1.5"), None, Decimal("2.5")]),
        pa.array([7, None, 7]).dictionary_encode(),
        pa.array([0, None, 86_400_000], pa.date64()),
        pa.nulls(3),
    ]
    table = pa.table(columns, names=["a"] * 4)
    expected = [[1.5, 1, 0], [nan, 0, nan], [2.5, 1, 1]]
    for X in (table, table.to_batches()[0]):
        assert is_table(X) and column_labels(X) == ("a",) * 4
        assert_array_equal(TableEncoder().fit_transform(X), expected)
    assert with_rows_from(table, {1: np.array([1, 1, 0])}).column(1).to_pylist() == [None, None, 7]
    assert with_rows_from(table, {1: np.array([1, 1, 0])}).schema == table.schema


def test_a_narwhals_frame_is_its_native_frame():
    wrapped = nw.from_native(MIXED)
    assert_array_equal(TableEncoder().fit_transform(wrapped), TableEncoder().fit_transform(MIXED))


@pytest.mark.parametrize("call", [is_table, as_array, TableEncoder().fit])
def test_a_lazy_frame_gets_the_remedy(call):
    with pytest.raises(TypeError, match=r"lazy frame.*\.collect\(\)"):
        call(pl.LazyFrame({"a": [1]}))


@pytest.mark.parametrize(
    "values", [[2**60 + 1, None, 5], [True, None, False], ["a", None, "b"], [0.5, None, 1.5]]
)
def test_arrow_targets(values):
    array = pa.array(values)
    expected = as_array(values)[0]
    for y in (
        array,
        pa.chunked_array([array[:1], array[1:]]),
        array.dictionary_encode(),
        pa.table({"y": array}),
    ):
        found, names, missing = as_array(y)
        assert_array_equal(found.ravel(), expected, strict=True)
        assert missing.tolist() == [False, True, False]
        assert names == (["y"] if isinstance(y, pa.Table) else None)


@every_library
@pytest.mark.parametrize(
    "rows", [[3, 0, 3, 1], [-1], [], slice(1, 3), slice(None, None, 2), slice(3, 1), slice(9)]
)
def test_rows_are_those_that_numpy_takes(convert, rows):
    X = convert(MIXED)
    taken = take_rows(X, rows)
    positions = np.arange(4)[rows]
    assert cells(taken) == [[column[i] for i in positions] for column in cells(X)]
    assert dtypes(taken) == dtypes(X)


def test_a_few_rows_of_a_long_arrow_table_cost_little_memory():
    piece = pa.table({"n": np.arange(100_000), "s": np.arange(100_000).astype(str)})
    table = pa.concat_tables([piece] * 100)
    rows = np.random.default_rng(0).integers(len(table), size=2000)
    default_pool = pa.default_memory_pool()
    before = default_pool.total_bytes_allocated() if hasattr(default_pool, "total_bytes_allocated") else None
    tracemalloc.start()
    taken = take_rows(table, rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert taken["n"].to_pylist() == (rows % 100_000).tolist()
    assert peak < table.nbytes / 50
    assert before is None or default_pool.total_bytes_allocated() - before < table.nbytes / 50
    with pytest.raises(IndexError):
        take_rows(table, [len(table)])


def test_labels_and_names():
    frame = pd.DataFrame([[1, 2]], columns=[10, ("a", 1)])
    assert column_labels(frame) == (10, ("a", 1)) and column_names(frame) == ("10", "('a', 1)")
    for X in (np.ones((3, 2)), sparse.eye(2).tocsr(), [[1, 2]]):
        assert column_labels(X) is None and column_names(X) == ("x0", "x1")
    for X in (np.ones(3), pd.Series([1]), pl.Series([1]), pa.chunked_array([[1]]), ["a text"]):
        assert column_labels(X) is None and column_names(X) == ("x0",)


def labelled(*labels):
    return pd.DataFrame([range(len(labels))], columns=pd.Index(labels, dtype=object, tupleize_cols=False))


@pytest.mark.parametrize(
    "labels",
    [("a", "b"), (10, 20), (1, "1"), (nan, 1.0), (pd.NA, "a"), (("a", 1), ("a", 2)), ("a", "a", "b")],
)
def test_moved_columns_are_refused(labels):
    fitted = pickle.loads(pickle.dumps(column_labels(labelled(*labels))))
    check_column_order(fitted, labelled(*labels))
    check_column_order(fitted, labelled("new", "names"))
    check_column_order(fitted, np.ones((1, 2)))
    check_column_order(None, labelled(*labels))
    with pytest.raises(ValueError, match="is now at 0. Select the columns in the fitted order"):
        check_column_order(fitted, labelled(*labels[::-1]))


@every_library
def test_moved_columns_are_refused_across_libraries(convert):
    check_column_order((10, 20), convert(pa.table({"10": [1], "20": [2]})))
    with pytest.raises(ValueError, match="same order"):
        check_column_order((10, 20), convert(pa.table({"20": [1], "10": [2]})))


def test_a_copy_cannot_be_written_through():
    for X in (np.ones((2, 2)), sparse.csr_matrix(np.ones((2, 2))), pl.DataFrame(np.ones((2, 2)))):
        copy_of(X)[0, 0] = 5
        assert X[0, 0] == 1
    for series in (pd.Series([1, 1]), pl.Series([1, 1])):
        copy_of(series)[0] = 5
        assert series[0] == 1
    frame = pd.DataFrame(np.ones((2, 2)))
    copied = copy_of(frame)
    copied.iloc[0, 0] = 5
    assert frame.iloc[0, 0] == 1 and copy_of(MIXED).equals(MIXED)


@every_library
@pytest.mark.parametrize("j", range(MIXED.num_columns))
def test_one_column_takes_other_rows(convert, j):
    X = take_rows(convert(MIXED), [0, 1, 2, 3, 0])  # pandas' index now repeats
    before = cells(X)
    sources = [4, 2, 2, 1, 3]
    changed = with_rows_from(X, {j: np.array(sources)})
    assert cells(changed) == [*before[:j], [before[j][i] for i in sources], *before[j + 1 :]]
    assert dtypes(changed) == dtypes(X) and cells(X) == before


@every_library
@pytest.mark.parametrize("fitted", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize("start", [0, 1, 2])
def test_constant_columns_cross_libraries(convert, fitted, start):
    columns = range(1, MIXED.num_columns)
    row = pickle.loads(pickle.dumps(first_row(take_rows(fitted(MIXED), slice(start, None)), columns)))
    X = convert(MIXED)
    before = cells(X)
    held = with_constant_columns(X, columns, row)
    assert cells(held) == [before[0], *([column[start]] * 4 for column in before[1:])]
    assert dtypes(held) == dtypes(X) and cells(X) == before


@every_library
@pytest.mark.parametrize("cell", ["007", 0.5, None, 2**40])
def test_a_cell_that_the_dtype_cannot_hold_is_still_held(convert, cell):
    X = convert(pa.table({"n": pa.array([1, 2], pa.int8()), "flag": [True, False]}))
    assert cells(with_constant_columns(X, [0, 1], (cell, cell))) == [[cell] * 2] * 2


def test_constant_columns_of_categories_arrays_and_sparse_matrices():
    held = with_constant_columns(pd.DataFrame({"c": pd.Categorical(["a", "b"])}), [0], ("z",))
    assert held["c"].tolist() == ["z", "z"] and is_categorical(held["c"])
    assert with_constant_columns(np.array([["a", "b"]]), [0], ("long",)).tolist() == [["long", "b"]]
    assert_array_equal(with_constant_columns(np.array([[1, 2]]), [0], (None,)), [[nan, 2]])
    for X in (np.array([[0.1, 2], [3, 4]], np.float32), np.array([["a", 2], [None, 4]], object)):
        held = with_constant_columns(X, [0], first_row(X, [0]))
        assert held.dtype == X.dtype and held.tolist() == [X[0].tolist(), [X[0, 0], 4]]
    X = sparse.csr_array([[nan, 2], [3, 4]])
    assert_array_equal(with_constant_columns(X, [0], first_row(X, [0])).toarray(), [[0, 2], [0, 4]])
    assert X[1, 0] == 3


def test_declared_categories():
    encoded = pa.array(["a"]).dictionary_encode()
    in_polars = [pl.Series(["a"], dtype=dtype) for dtype in (pl.Categorical, pl.Enum(["a"]))]
    in_pandas = [pd.Series([1], dtype="category"), pd.Categorical([1])]
    assert all(map(is_categorical, [encoded, pa.chunked_array([encoded]), *in_polars, *in_pandas]))
    others = [pd.Series(["a"]), pl.Series(["a"]), pa.array(["a"]), np.ones(1), [1], None, MIXED]
    assert not any(map(is_categorical, others))


@seeded
@given(st.lists(st.sampled_from([0, 1, 2, "a", None]), max_size=4), st.data())
def test_index_order_matches_counting(first, data):
    second = data.draw(st.permutations(first) | st.lists(st.sampled_from([0, 1, "a"]), max_size=4))
    expected = first != second and Counter(first) == Counter(second)
    X = pd.DataFrame({"a": 0}, index=pd.Index(first))
    assert index_in_another_order(X, pd.Series(0, index=pd.Index(second))) == expected


def test_other_indexes():
    y = pd.Series(0, index=pd.MultiIndex.from_product([[1, 2], ["a", "b"]]))
    assert index_in_another_order(y, y[::-1])
    assert not index_in_another_order(y, y.reset_index(drop=True))
    assert not any(
        index_in_another_order(y, other) for other in (y.copy(), [0] * 4, pl.Series([0] * 4), None)
    )
    numbered = pd.Series(0, index=[2, 0, 1])
    assert not index_in_another_order(numbered, numbered.set_axis(numbered.index.astype("Int64")))


@every_library
def test_numbers_of(convert):
    table = pa.table({"i": [2**60, None], "b": [True, None], "d": [Decimal("1.5"), None], "n": pa.nulls(2)})
    assert_array_equal(numbers_of(convert(table)), np.array([[2.0**60, 1, 1.5, nan], [nan] * 4]), strict=True)
    with pytest.raises(ValueError, match="Column 'word' must hold numbers"):
        numbers_of(convert(pa.table({"a": [1], "word": ["tall"]})))
