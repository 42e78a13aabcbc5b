"""The public metrics against scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

from separatix.metrics import ConfusionMatrix, classification_report, roc_auc

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
count = ConfusionMatrix.from_predictions


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 3), st.integers(0, 3), st.sampled_from([0, 0.5, 1, 3])), min_size=1
    ).filter(lambda rows: any(row[2] for row in rows)),
    labels=st.sampled_from([None, [4, 3, 2, 1, 0]]),
    empty=st.sampled_from([0, 1, np.nan]),
    beta=st.sampled_from([0, 0.5, 2, np.inf]),
)
def test_scores_match(rows, labels, empty, beta):
    y, p, w = zip(*rows, strict=True)
    matrix = count(y, p, sample_weight=w, labels=labels)
    assert_allclose(matrix, metrics.confusion_matrix(y, p, sample_weight=w, labels=labels))
    assert_allclose(matrix.total_weight, sum(w))
    assert_allclose(matrix.accuracy(), metrics.accuracy_score(y, p, sample_weight=w))
    assert_allclose(matrix.balanced_accuracy(), metrics.balanced_accuracy_score(y, p, sample_weight=w))
    options = {"sample_weight": w, "labels": labels, "zero_division": empty}
    theirs = metrics.precision_recall_fscore_support(y, p, beta=beta, **options)
    assert_allclose(matrix.precision_per_class(zero_division=empty), theirs[0])
    assert_allclose(matrix.recall_per_class(zero_division=empty), theirs[1])
    assert_allclose(matrix.fbeta_per_class(beta, zero_division=empty), theirs[2])
    for average in ("micro", "macro", "weighted"):
        theirs = metrics.precision_recall_fscore_support(y, p, beta=beta, average=average, **options)
        assert_allclose(matrix.precision(average, zero_division=empty), theirs[0])
        assert_allclose(matrix.recall(average, zero_division=empty), theirs[1])
        assert_allclose(matrix.fbeta(beta, average, zero_division=empty), theirs[2])
    ours = classification_report(y, p, **options).to_dict()
    theirs = metrics.classification_report(y, p, output_dict=True, **options)
    assert list(ours) == list(theirs)
    for name, row in theirs.items():
        assert ours[name] == pytest.approx(row, nan_ok=True)


@pytest.mark.parametrize(
    ("y", "p", "positive"),
    [([0, 1, 1], [1, 1, 0], 1), ([0, 0], [0, 0], 1), (list("aab"), list("abb"), "a"), ([True], [False], 1)],
)
def test_binary(y, p, positive):
    options = {"pos_label": positive, "zero_division": 1}
    assert count(y, p).f1(**options) == pytest.approx(metrics.f1_score(y, p, **options))


@pytest.mark.parametrize(
    "convert",
    [
        lambda codes: (codes * 125 - 125).astype(np.int8),
        lambda codes: codes * 10**12,
        lambda codes: codes.astype(np.uint64) + np.uint64(2**63),
        lambda codes: codes.astype(float),
        lambda codes: codes.astype(str),
        lambda codes: pd.Series(codes.astype(str)),
        lambda codes: pd.Series(codes, dtype="category"),
        lambda codes: pl.Series(codes.astype(str)),
        lambda codes: codes[:, None],
    ],
)
def test_any_label_type_with_a_class_of_one_row(convert):
    y, p = np.random.default_rng(0).choice([0, 2], (2, 9000))
    y[1] = 1
    assert_array_equal(count(convert(y), convert(p)), metrics.confusion_matrix(y, p))


def test_immutable_and_indexed_by_label():
    cells = np.array([[1.0, 2], [3, 4]])
    matrix = ConfusionMatrix(("b", "a"), cells)
    cells[:] = 0
    assert matrix["a", "b"] == 3
    copy = pickle.loads(pickle.dumps(matrix))
    assert len({matrix, copy}) == 1
    with pytest.raises(ValueError, match="read-only"):
        copy.array[0, 0] = 9
    with pytest.raises(AttributeError):
        matrix.labels = ()
    with pytest.raises(KeyError, match="true label"):
        matrix[0, 1]


def test_report_prints_like_scikit_learn():
    y, p = np.random.default_rng(0).choice(["a rather long class", "b", "c"], (2, 50))
    assert f"{classification_report(y, p, digits=3)}\n" == metrics.classification_report(y, p, digits=3)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("multi_class", "average"),
    [("ovr", "macro"), ("ovr", "weighted"), ("ovr", "micro"), ("ovo", "macro"), ("ovo", "weighted")],
)
def test_roc_auc_weights_are_copies(classes, multi_class, average):
    rng = np.random.default_rng(0)
    proba = rng.multinomial(8, np.ones(classes) / classes, 200) / 8
    y, w = (proba + rng.random(proba.shape)).argmax(1), rng.integers(4, size=200)
    options = {"multi_class": multi_class, "average": average}
    theirs = (proba[:, 1] if classes == 2 else proba).repeat(w, 0)
    expected = pytest.approx(metrics.roc_auc_score(y.repeat(w), theirs, **options))
    assert roc_auc(y.astype(str), proba, sample_weight=w, **options) == expected
    assert roc_auc(y, proba[:, ::-1], sample_weight=w, labels=range(classes)[::-1], **options) == expected


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_roc_auc_with_an_absent_class(multi_class, average):
    rng = np.random.default_rng(0)
    y, proba = rng.integers(3, size=60), rng.dirichlet(np.ones(4), 60)
    options = {"multi_class": multi_class, "average": average, "labels": [0, 1, 2, 3]}
    assert_allclose(roc_auc(y, proba, **options), metrics.roc_auc_score(y, proba, **options))
    assert np.isnan(roc_auc([1, 1], [0.2, 0.3]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: count([0, 1, 2], [0, 1, 2]).f1(), "needs two classes"),
        (lambda: count(["a", "b"], ["a", "b"]).f1(), "pos_label"),
        (lambda: count([0, 1], [0, 1]).f1(None), "f1_per_class"),
        (lambda: count([0, 1], [0, 1]).f1(zero_division=2), "zero_division"),
        (lambda: count([0, 1], [0, 1]).fbeta(-1), "beta"),
        (lambda: count([0, 1], [0.2, 0.7]), "not a class label"),
        (lambda: count([0, np.nan], [0, 1]), "not a class label"),
        (lambda: count(["a", None], ["a", "a"]), "not a class label"),
        (lambda: count([0, 1], ["0", "1"]), "mixes"),
        (lambda: count([0, 1], [0]), "must match"),
        (lambda: count([], []), "some rows"),
        (lambda: count([0, 1], [0, 1], labels=[0]), "leaves out"),
        (lambda: count([0, 1], [0, 1], sample_weight=[1, -1]), "negative values"),
        (lambda: count(range(6000), range(6000)), "limit"),
        (lambda: classification_report([0, 1], [0, 1], target_names=["a"]), "target_names"),
        (lambda: roc_auc([0, 1, 2], [0.1, 0.2, 0.3]), "shape"),
        (lambda: roc_auc([0, 1], [0.1, np.nan]), "missing"),
        (lambda: roc_auc([0, 1], [0.1, 0.2], average="samples"), "not offered"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
