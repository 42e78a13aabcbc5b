import datetime as dt
import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder

from separatix.data.tables import TableEncoder
from separatix.data.tables._containers import as_array, is_table, take_rows

both = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
nan = np.nan


def encode(X):
    encoder = TableEncoder()
    matrix = encoder.fit_transform(X)
    again = pickle.loads(pickle.dumps(encoder)).transform(X)
    assert_allclose(*(m.toarray() if sparse.issparse(m) else m for m in (matrix, again)), atol=1e-12)
    assert matrix.dtype == np.float64
    assert matrix.shape[1] == len(encoder.sources_) == len(encoder.get_feature_names_out())
    return encoder, matrix


def kinds(encoder):
    return [column.kind for column in encoder.columns_]


def test_numeric_frame_is_not_copied():
    values = np.random.default_rng(0).normal(size=(20, 3000))
    X = pd.DataFrame(values, copy=False)
    assert np.shares_memory(encode(X)[1], values)
    assert_array_equal(encode(pl.DataFrame(values))[1], values)


@both
@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        ([1, None, 3], "number", [1, nan, 3]),
        ([7, 7, 7], "number", [7, 7, 7]),
        ([True, False, True], "boolean", [1, 0, 1]),
        ([True, None, False], "boolean", [1, nan, 0]),
        (["Yes", " no", None], "boolean", [1, 0, nan]),
        ([Decimal("1.5"), None, Decimal("2.5")], "number", [1.5, nan, 2.5]),
        (["1.5", "n/a", " -2e1"], "number", [1.5, nan, -20]),
        (["$1,200.50", "($3)", "4"], "number", [1200.5, -3, 4]),
        (["1,5", "1.200,25", ""], "number", [1.5, 1200.25, nan]),
        ([dt.timedelta(minutes=1), None, dt.timedelta(0)], "number", [60, nan, 0]),
        ([dt.time(1, 30), None, dt.time(0, 0, 5)], "number", [5400, nan, 5]),
        ([dt.date(2020, 1, 3), None, dt.date(2020, 1, 1)], "date", [2, nan, 0]),
        (["2020-01-01T12:00:00+06:00", "NA", "2020-01-01T00:00Z"], "date", [0.25, nan, 0]),
        (["a", "b", " A "], "category", [1, 0, 1]),
        (["x", None, "x"], "category", [1, 0, 1]),
        (["007", "008", "007"], "category", [1, 0, 1]),
        (["k1", "k2", "k3"], "identifier", [0, 0, 0]),
        (["x", "X", "x "], "constant", [0, 0, 0]),
        ([None, None, None], "empty", [0, 0, 0]),
    ],
)
def test_kinds_of_column(frame, cells, kind, expected):
    encoder, matrix = encode(frame({"c": cells}))
    assert kinds(encoder) == [kind]
    assert_array_equal(matrix.ravel(), expected)


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_pandas_backends_agree(backend):
    times = pd.to_datetime(["2020-01-01 03:00", None, "2021-06-01 00:00", "2020-02-01 00:00"])
    X = pd.DataFrame({"i": [1, None, 3, 4], "b": [True, None, False, True], "s": ["a", None, "b", "a"]})
    X = X.assign(t=times, z=times.tz_localize("Asia/Tokyo"), d=times - times[0])
    assert_array_equal(encode(X.convert_dtypes(dtype_backend=backend))[1], encode(X)[1])


def test_calendar_parts_follow_the_local_clock():
    times = pd.date_range("2019-01-01", periods=300, freq="41h", tz="America/New_York")
    days = (times - times[0]) / pd.Timedelta(days=1)
    X = pd.DataFrame({"x": 1.0, "t": times})
    for table in (X, pl.from_pandas(X), X.astype({"t": str}), X.to_numpy()):
        encoder, matrix = encode(table)
        assert_allclose(matrix[:, 1:], np.c_[days, times.month, times.day, times.day_of_week, times.hour])
        assert encoder.date_features_.tolist() == [1]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.sampled_from(["red", " red", "blue ", "dark  green", "ß", "none"]), max_size=30))
def test_levels_match_scikit_learn(cells):
    cells = cells + ["Red", "BLUE", "dark green", "ß", "none"] * 2
    clean = [[" ".join(cell.split()).casefold()] for cell in cells]
    expected = OneHotEncoder(sparse_output=False).fit_transform(clean)
    for X in (pd.DataFrame({"c": cells}), pl.DataFrame({"c": cells}), np.array(cells)[:, None]):
        assert_array_equal(encode(X)[1], expected)


@both
def test_rare_unseen_and_missing_levels(frame):
    encoder, _ = encode(frame({"c": ["a", "a", "B", "B", None, None, "x", "y"]}))
    assert encoder.get_feature_names_out().tolist() == ["c=(missing)", "c=a", "c=B", "c=(rare)"]
    assert_array_equal(encoder.transform(frame({"c": [None, "A", "b", "new"]})), np.eye(4))


def test_declared_categories_stay_levels_whatever_dtype_follows():
    encoder, _ = encode(pd.DataFrame({"c": pd.Categorical([1, 2, 3] * 2, categories=[0, 1, 2, 3])}))
    assert_array_equal(encoder.transform(pd.DataFrame({"c": [1.0, 2.0, 3.0]})), np.eye(3))


@both
def test_many_levels_are_sparse(frame):
    encoder, matrix = encode(frame({"x": [nan, 1.0] * 2250, "c": [f"s{i % 1500}" for i in range(4500)]}))
    assert matrix.format == "csr" and matrix.shape == (4500, 1501)
    assert np.isnan(matrix[0, 0]) and (matrix[:, 1:].sum(axis=1) == 1).all()
    assert list(encoder.subjects_) == [1]


def test_levels_past_the_limit_are_pooled():
    cells = [f"s{i}" for i in range(10_050)] * 2 + ["s9999"]
    encoder = TableEncoder()
    matrix = encoder.fit_transform(pd.DataFrame({"c": cells}))
    assert matrix.shape[1] == 10_001 and matrix[:, -1].sum() == 100
    assert "c=s9999" in encoder.get_feature_names_out()


@pytest.mark.parametrize("pattern", ["k{}", "New Town{} NY", "Senior clerk grade {}"])
def test_thousands_of_repeated_names_are_levels(pattern):
    cells = [pattern.format(i % 3000) for i in range(15_000)]
    encoder = TableEncoder().fit(pd.DataFrame({"c": cells}))
    assert kinds(encoder) == ["category"] and encoder.columns_[0].n_features == 3000


def test_a_column_in_which_half_the_cells_repeat_is_no_identifier():
    cells = [f"a{i}" for i in range(2000)] + [f"b{i}" for i in range(1000)] * 2
    encoder = TableEncoder().fit(pd.DataFrame({"c": cells}))
    assert encoder.columns_[0].detail == "3000 levels, 2000 pooled as rare"


def test_short_notes_among_a_stock_phrase_are_text():
    cells = ["no comment"] * 3000 + [f"w{i % 50} v{i // 50}" for i in range(2000)]
    assert kinds(TableEncoder().fit(pd.DataFrame({"c": cells}))) == ["text"]


@both
def test_text_is_tfidf_of_whole_cells(frame):
    words = np.random.default_rng(0).integers(400, size=(300, 12))
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    texts[0] = "w1 " * 100_000 + "w2"
    encoder, matrix = encode(frame({"note": texts}))
    reference = TfidfVectorizer(min_df=2, sublinear_tf=True).fit([*texts, ""])
    assert sparse.issparse(matrix) and kinds(encoder) == ["text"]
    assert_allclose(matrix.toarray(), reference.transform(texts).toarray())


def test_a_few_slips_do_not_cost_a_numeric_column():
    encoder, matrix = encode(pd.DataFrame({"c": [*map(str, range(50)), "unknown"]}))
    assert_array_equal(matrix.ravel(), [*range(50), nan])
    assert encoder.columns_[0].detail.endswith("missing: 1")


@both
def test_new_rows_may_change_dtype_but_not_meaning(frame):
    encoder, _ = encode(frame({"x": [1.0, 2.0], "d": [dt.date(2020, 1, 1), dt.date(2020, 1, 2)]}))
    assert_array_equal(encoder.transform(frame({"x": [None], "d": [nan]})), [[nan, nan]])
    assert_array_equal(encoder.transform(frame({"x": ["3"], "d": ["2020-01-05"]})), [[3, 4]])
    with pytest.raises(ValueError, match="'x' held numbers when fitted, but now holds 'tall'"):
        encoder.transform(frame({"x": ["tall"], "d": [None]}))


@both
@pytest.mark.parametrize("cells", [[1.0, np.inf], ["1", "-inf"]])
def test_infinity_names_its_column(frame, cells):
    with pytest.raises(ValueError, match="'ratio' contains infinity"):
        TableEncoder().fit(frame({"a": [1, 2], "ratio": cells}))


@pytest.mark.parametrize("call", [is_table, TableEncoder().fit])
def test_a_dict_raises_floats_error(call):
    with pytest.raises(TypeError, match="argument must be .* string.* number"):
        call(np.array([[1.0, {"a": 1}], [2.0, 3.0]], dtype=object))


@both
def test_subjects_need_evidence(frame):
    rng = np.random.default_rng(0)
    scattered, together = rng.integers(40, size=400), np.repeat(rng.permutation(40), 10)
    columns = {
        "patientID": scattered,
        "pig": together,
        "code": [f"p{i}" for i in scattered],
        "paid": scattered,
        "age": np.sort(scattered) + 20,
        "visits": np.sort(rng.poisson(9, 400)),
        "row_id": np.arange(400),
        "colour": [f"c{i % 12}" for i in scattered],
    }
    subjects = encode(frame(columns))[0].subjects_
    assert list(subjects) == [0, 1, 2]
    assert_array_equal(subjects[2][:, None] == subjects[2], scattered[:, None] == scattered)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [([3, None, 5], "i"), ([True, None, False], "b"), (["a", None, "b"], "U"), ([0.5, None, 1.5], "f")],
)
def test_as_array_keeps_the_natural_dtype(cells, kind):
    nullable = pd.Series(pd.array(cells), name="y")
    arrow = nullable.convert_dtypes(dtype_backend="pyarrow")
    named = [nullable, arrow, nullable.astype("category"), nullable.to_frame(), pl.Series("y", cells)]
    for values in [*named, pl.DataFrame({"y": cells}), cells]:
        array, names, missing = as_array(values)
        assert array.dtype.kind == kind and array.ravel()[::2].tolist() == cells[::2]
        assert missing.tolist() == [False, True, False]
        assert names == (None if values is cells else ["y"])


def test_as_array_of_plain_containers():
    values = np.array([[1.0, 2.0], [nan, 3.0]])
    assert as_array(values)[0] is values and as_array(values)[2].tolist() == [False, True]
    assert as_array(["a", nan])[2].tolist() == [False, True]
    assert_array_equal(as_array(sparse.eye(2).tocsr())[0], np.eye(2))


@pytest.mark.parametrize("rows", [[3, 0, 3], slice(1, 3), []])
def test_take_rows(rows, tmp_path):
    values = np.arange(10.0).reshape(5, 2)
    np.save(tmp_path / "x.npy", values)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    for X in (mapped, pd.DataFrame(values, index=[4, 3, 2, 1, 0]), pl.DataFrame(values)):
        assert_array_equal(np.asarray(take_rows(X, rows)), values[rows])
    assert_array_equal(take_rows(sparse.csr_matrix(values), rows).toarray(), values[rows])


def test_polars_needs_neither_pandas_nor_pyarrow():
    script = """
import sys, datetime as dt
class Absent:
    def find_spec(self, name, *rest):
        if name in ("pandas", "pyarrow"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
from separatix.data.tables import TableEncoder
from separatix.data.tables._containers import as_array, take_rows
assert "polars" not in sys.modules
import polars as pl
X = pl.DataFrame({"s": ["a", "b"], "d": [dt.date(2020, 1, 1), dt.date(2020, 1, 2)], "b": [True, None]})
print(TableEncoder().fit_transform(take_rows(X, [0, 1])).tolist(), as_array(X["s"])[0].tolist())
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.strip() == "[[1.0, 0.0, 1.0], [0.0, 1.0, nan]] ['a', 'b']", result.stderr
