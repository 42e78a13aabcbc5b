"""What goes in and what comes out: frames, gaps, errors, JSON, text and the plot."""

import json
from importlib.resources import files

import numpy as np
import pandas as pd
import polars as pl
import pytest
from jsonschema import Draft202012Validator
from matplotlib.figure import Figure
from scipy import sparse

from separatix._messages import for_command_line
from separatix.drivers import find_drivers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SCHEMA = json.loads(files("separatix.drivers").joinpath("drivers.schema.json").read_text("utf-8"))
NAMES = ["a", "b", r"$\copy$", "d", "e"]
FOUND = {"y": [["a", r"$\copy$"]]}


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 5))
    X[:, 2] = -X[:, 0] + 0.05 * X[:, 2]
    return X, X[:, 0] + 0.4 * rng.normal(size=60)


def test_every_container_gives_the_same_answer(data):
    X, y = data
    X[3, 1] = np.nan
    X.flags.writeable = y.flags.writeable = False
    expected = find_drivers(X, y, feature_names=NAMES)
    assert expected.drivers == FOUND
    for result in (
        find_drivers(pd.DataFrame(X, columns=NAMES).astype("Float64"), pd.Series(y, name="y")),
        find_drivers(pl.DataFrame(X, schema=NAMES).fill_nan(None), pl.Series("y", y)),
        find_drivers(sparse.csr_array(X), y.tolist(), feature_names=NAMES, target_names=["y"]),
    ):
        assert str(result) == str(expected)


def test_constant_and_empty_columns_cost_no_rows(data):
    X, y = data
    X[:, 1], X[:30, 1], X[:, 3] = 0.1, np.nan, np.nan
    result = find_drivers(X, y, feature_names=NAMES, missing="drop")
    assert (result.drivers, result.per_attribute[0].n_rows) == (FOUND, 60)
    assert (result.descriptors[1].selectivity_ratio, result.descriptors[1].p_value_fwer_correlation) == (0, 1)
    assert "(2): b, d" in str(result)


@pytest.mark.parametrize(
    ("missing", "gaps", "counts"),
    [("auto", 3, (4, 0)), ("auto", 30, (1, 30)), ("drop", 30, (31, 0)), ("mean", 3, (1, 3))],
)
def test_missing_cells_are_counted(data, missing, gaps, counts):
    X, y = data
    X[:gaps, 4] = y[-1] = np.nan
    result = find_drivers(X, y, feature_names=NAMES, missing=missing)
    assert (result.per_attribute[0].n_rows_dropped, result.per_attribute[0].n_cells_filled) == counts
    assert result.drivers == FOUND
    assert f"dropped {counts[0]} of 60" in str(result)


def test_a_constant_target_among_others_is_left_out(data):
    X, y = data
    result = find_drivers(X, np.c_[np.ones(60), y])
    assert (list(result.drivers), list(result.excluded_attributes)) == (["y1"], ["y0"])


def test_too_few_groups_show_no_driver(data):
    result = find_drivers(*data, groups=np.arange(60) % 4)
    assert {row.p_value_fwer_correlation for row in result.descriptors} == {1}
    assert "takes 5 groups" in str(result)


def test_no_component_fits_a_target_orthogonal_to_the_columns():
    result = find_drivers([1, 1, -1, -1] * 3, [1, -1] * 6)
    assert result.per_attribute[0].n_components_cv == 0
    assert (result.descriptors[0].selectivity_ratio, result.descriptors[0].p_value) == (0, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: find_drivers(X, y * 0), "constant"),
        (lambda X, y: find_drivers(X * 0, y), "Every column"),
        (lambda X, y: find_drivers(X, y * np.nan), "0 usable rows"),
        (lambda X, y: find_drivers(X, y[1:]), "must match"),
        (lambda X, y: find_drivers(X[:0], y[:0]), "not empty"),
        (lambda X, y: find_drivers(X + np.inf, y), "infinite"),
        (lambda X, y: find_drivers(pd.DataFrame(X).assign(town="Ayr").rename(columns=str), y), "town"),
        (lambda X, y: find_drivers(pl.DataFrame({"a": y, "town": ["Ayr"] * 60}), y), "town"),
        (lambda X, y: find_drivers(pd.DataFrame({"a": y, "day": pd.Timestamp(0)}), y), "day"),
        (lambda X, y: find_drivers(pd.DataFrame(X), pd.Series(y)[::-1]), "indexes"),
        (lambda X, y: find_drivers(X, y, feature_names=["a"]), "one name per column"),
        (lambda X, y: find_drivers(X, y, feature_names=["a"] * 5), "several columns"),
        (lambda X, y: find_drivers(X, y, groups=np.ones(60)), "one group"),
        (lambda X, y: find_drivers(X, y, groups=["a", None] * 30), "none missing"),
        (lambda X, y: find_drivers(X, y, groups=[1, np.nan] * 30), "none missing"),
        (lambda X, y: find_drivers(X, y, alpha=0.001), "never reach"),
        (lambda X, y: find_drivers(X, y, alpha=5), "between 0 and 1"),
        (lambda X, y: find_drivers(X, y, n_components=0), "whole number"),
        (lambda X, y: find_drivers(X, y, missing="zero"), "missing must"),
        (lambda X, y: find_drivers(sparse.csr_array((10**6, 1000)), y), "limits"),
        (lambda X, y: find_drivers(X, y).plot("z"), "Choose one"),
    ],
)
def test_bad_input(data, call, message):
    with pytest.raises(ValueError, match=message):
        call(*data)


def test_json_holds_to_the_schema(data):
    X, y = data
    Draft202012Validator.check_schema(SCHEMA)
    lone = find_drivers(X[:, 0], y, n_components=np.int64(2))
    assert json.loads(lone.to_json())["descriptors"][0]["selectivity_ratio"] == "inf"
    for result in (
        lone,
        find_drivers(X[:3], y[:3]),
        find_drivers(X, X[:, 0]),
        find_drivers(
            np.c_[X, np.arange(60) == 0, y * np.nan], np.c_[y, y * 0, y > 0], groups=np.arange(60) // 3
        ),
        find_drivers(np.tile(X, (20, 1)), np.tile(y, 20)),
    ):
        Draft202012Validator(SCHEMA).validate(json.loads(result.to_json()))


def test_the_schema_describes_and_requires_every_key():
    for level in (
        SCHEMA,
        *(SCHEMA["properties"][key]["items"] for key in ("per_attribute", "descriptors", "associations")),
    ):
        assert level["additionalProperties"] is False
        assert level["required"] == [
            key for key, value in level["properties"].items() if value["description"]
        ]


def test_text_and_plot_say_that_a_cluster_has_no_rank(data):
    result = find_drivers(*data, feature_names=NAMES)
    ax = result.plot(top=3, ax=Figure().subplots())
    ax.figure.draw_without_rendering()  # fails if a name is read as mathematics
    assert "cannot rank" in str(result)
    assert "cannot rank" in ax.get_xlabel()
    assert len(ax.patches) == 3
    assert ax.patches[0].get_width() == pytest.approx(np.corrcoef(data[0][:, 0], data[1])[0, 1])


def test_a_gap_in_a_column_of_whole_numbers_is_missing_not_zero(data):
    X, y = data
    X = np.round(10 * X)
    X[3, 1] = np.nan
    expected = find_drivers(X, y, feature_names=NAMES, missing="mean")
    frame = pd.DataFrame(X, columns=NAMES).astype("Int64")
    for table in (frame, pl.from_pandas(frame), pl.from_pandas(frame).to_arrow()):
        assert str(find_drivers(table, y, missing="mean")) == str(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: find_drivers(X * 0, y), "^Every feature is constant"),
        (lambda X, y: find_drivers(X, y + np.inf), "'y' of the target has infinite"),
        (lambda X, y: find_drivers(X, y, groups=["a", None] * 30), "^--groups must"),
        (lambda X, y: find_drivers(X, y, alpha=0.001), "--alpha 0.001. Set --n-permutations to 1000"),
        (lambda X, y: find_drivers(X, y, cluster_threshold=5), "^--cluster-threshold must"),
        (lambda X, y: find_drivers(X, y, n_components=0), "^--n-components must"),
        (lambda X, y: find_drivers(sparse.csr_array((10**6, 1000)), y), "Lower --max-samples"),
    ],
)
def test_the_command_line_is_told_of_options(data, call, message):
    with for_command_line(), pytest.raises(ValueError, match=message):
        call(*data)


def test_a_duration_can_be_the_target(data):
    X, y = data
    assert find_drivers(X, pd.Series(pd.to_timedelta(y, "D")), feature_names=NAMES).drivers == FOUND
