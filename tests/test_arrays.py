"""The shared array steps, against NumPy and at the edges of a float."""

import numpy as np
import pytest

from separatix._arrays import batches, check_weights, sorted_codes, standardise
from separatix._messages import for_command_line

STEPS = np.array([0.0, 1, 2, 4, 7, 3, 3])[:, None]


@pytest.mark.parametrize(
    "column", [STEPS + 2.0**52, STEPS * 5e-324, STEPS * 1e-200, STEPS * 1e300, (STEPS - 3.5) * 5e307]
)
def test_standardising_forgets_the_offset_and_the_unit(column):
    np.testing.assert_allclose(standardise(column), (STEPS - STEPS.mean()) / STEPS.std(ddof=1), atol=1e-14)


def test_missing_cells_and_constant_columns_standardise_to_zero():
    values = np.array([[1, 0.1, np.nan], [np.nan, 0.1, np.nan], [3, 0.1, np.nan]])
    np.testing.assert_allclose(standardise(values), [[-1, 0, 0], [0, 0, 0], [1, 0, 0]])
    assert np.isnan(values).sum() == 4


@pytest.mark.parametrize(
    "values",
    [
        np.arange(-128, 128, 3, dtype=np.int8).repeat(4),
        np.array([2**64 - 1, 2**64 - 3, 2**64 - 1], dtype=np.uint64),
        np.array([10**12, 0, 5]),
        np.array([True, False]),
        np.array(["b", "a", "b"]),
        np.array(["b", "a", "b"], dtype=object),
        np.array(["b", "a", "b"], dtype="T"),
        np.r_[0.0, 0.5, np.zeros(20_000)],
        np.arange(3000.0)[::-1],
        np.zeros(0, dtype=int),
    ],
)
def test_codes_are_those_of_unique(values):
    for found, expected in zip(
        sorted_codes(values, "y"), np.unique(values, return_inverse=True), strict=True
    ):
        assert found.dtype == expected.dtype
        assert found.tolist() == expected.tolist()


def test_mixed_labels_are_refused_in_the_words_of_each_interface():
    mixed = np.array(["a", 1], dtype=object)
    with pytest.raises(ValueError, match="^Unknown label type: y mixes text and numbers"):
        sorted_codes(mixed, "y")
    with for_command_line(), pytest.raises(ValueError, match="^the target mixes text and numbers"):
        sorted_codes(mixed, "y")


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, np.nan], "missing or infinite"), ([1, -1], "negative"), ([0, 0], "Every sample_weight is zero")],
)
def test_unusable_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        check_weights(np.array(weights))


def test_batches_cover_every_item_once():
    assert list(batches(5, 10, cells_at_once=25)) == [slice(0, 2), slice(2, 4), slice(4, 5)]
    assert list(batches(5, 10, at_least=4, cells_at_once=1)) == [slice(0, 4), slice(4, 5)]
