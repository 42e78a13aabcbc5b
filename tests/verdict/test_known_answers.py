"""Whole diagnoses of data whose answer is known, and of changes that must not alter it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import balanced_accuracy_score

from separatix import SeparabilityDiagnostic, diagnose

LINEAR, SMOOTH = "linear_likely_sufficient", "smooth_nonlinear_recommended"
NO_SIGNAL = {"feature_or_target_bottleneck_likely", "inconclusive"}
few = settings(max_examples=6, derandomize=True, deadline=None)

rng = np.random.default_rng(0)
X, NOISE = rng.normal(size=(2, 400, 4))
FLAT, CURVED = X[:, :3] + X[:, 1:] + NOISE[:, :3] / 2, X[:, :3] * X[:, 1:] + NOISE[:, :3] / 10
KINDS = {
    "binary": lambda z: z[:, 0] > 0,
    "classes": lambda z: z.argmax(1),
    "labels": lambda z: z > 0,
    "quantity": lambda z: z[:, 0],
    "quantities": lambda z: z,
}
signals = st.sampled_from([(FLAT, LINEAR), (CURVED, SMOOTH)])
kinds = st.sampled_from(list(KINDS))
scales = st.builds(lambda sign, power: sign * 10.0**power, st.sampled_from([-1, 1]), st.integers(-12, 12))


def quick(X, y, **parameters):
    report = diagnose(X, y, **{"budget": "fast", "topology": "off", **parameters})
    assert report.errors == []
    return report


def points(report):
    metric = report.metrics["primary_metrics"][0]
    return {name: probe["scores"][metric] for name, probe in report.metrics["probes"].items()}


@pytest.mark.parametrize("kind", KINDS)
def test_flat_curved_and_absent_signal(kind):
    assert quick(X, KINDS[kind](FLAT)).recommendation == LINEAR
    assert quick(X, KINDS[kind](CURVED)).recommendation == SMOOTH
    assert quick(X, KINDS[kind](NOISE)).recommendation in NO_SIGNAL


def test_spirals_need_a_local_model():
    turn, y = rng.uniform(1, 20, 1000), np.arange(1000) % 2
    spirals = (turn * (2 * y - 1))[:, None] * np.c_[np.cos(turn), np.sin(turn)]
    assert quick(spirals + rng.normal(size=(1000, 2)) / 5, y).recommendation == "kernel_or_local_recommended"


def test_nested_rules_need_trees():
    rows = np.random.default_rng(0).uniform(-1, 1, (2000, 8))
    y = np.where(
        rows[:, 0] > 0.2, (rows[:, 1] > -0.3) & (rows[:, 2] < 0.5), (rows[:, 3] > 0.1) & (rows[:, 4] > -0.6)
    )
    assert quick(rows, y).recommendation == "high_capacity_or_partitioning_recommended"


def test_many_rows_of_noise_rule_signal_out():
    rows = np.random.default_rng(0).normal(size=(4000, 4))
    assert quick(rows[:, 1:], rows[:, 0]).recommendation == "feature_or_target_bottleneck_likely"


def test_selecting_columns_inside_the_folds_finds_nothing_in_wide_noise():
    wide, y = np.random.default_rng(0).normal(size=(100, 2000)), np.arange(100) % 2
    assert quick(wide, y, preprocessor=SelectKBest(k=20)).recommendation in NO_SIGNAL
    assert quick(SelectKBest(k=20).fit_transform(wide, y), y).recommendation == "inconclusive"


@pytest.mark.parametrize("seed", range(3))
def test_a_handful_of_rows_in_a_third_class_does_not_bend_the_verdict(seed):
    rows = np.random.default_rng(seed).normal(size=(2000, 4))
    y = np.where(np.arange(2000) < 7, 2, rows.sum(1) > 0)
    assert quick(rows, y).recommendation == "linear_likely_sufficient"


def test_groups_stop_a_probe_from_recognising_subjects():
    groups = np.arange(400) % 50
    rows, y = X[groups] + NOISE / 4, FLAT[50 + groups, 0] > 0
    assert quick(rows, y).recommendation not in NO_SIGNAL
    assert quick(rows, y, groups=groups).recommendation in NO_SIGNAL


@few
@given(signals, kinds, st.lists(scales, min_size=4, max_size=4), st.floats(-1e4, 1e4))
def test_the_units_of_columns_do_not_matter(signal, kind, scale, shift):
    assert quick((X + shift) * scale, KINDS[kind](signal[0])).recommendation == signal[1]


@few
@given(signals, st.lists(scales, min_size=1, max_size=3), st.floats(-1e4, 1e4))
def test_the_units_of_a_target_do_not_matter(signal, scale, shift):
    y = (signal[0][:, : len(scale)] + shift) * scale
    assert quick(X, y, target_mode="regression").recommendation == signal[1]


@few
@given(signals, st.permutations(["b", "10", "é"]) | st.permutations([-5, 0, 70]))
def test_the_names_of_classes_do_not_matter(signal, names):
    assert quick(X, np.array(names)[signal[0].argmax(1)]).recommendation == signal[1]


@few
@given(signals, kinds, st.permutations(range(5)), st.floats(-1e9, 1e9) | st.just(np.nan))
def test_the_order_of_columns_and_a_constant_one_do_not_matter(signal, kind, order, constant):
    assert (
        quick(np.c_[X, np.full(400, constant)][:, order], KINDS[kind](signal[0])).recommendation == signal[1]
    )


@cache
def weighted(kind, factor):
    return quick(X, KINDS[kind](CURVED), sample_weight=factor * (1 + np.arange(400) % 3))


@few
@given(kinds, scales.map(abs))
def test_multiplying_all_weights_changes_nothing(kind, factor):
    assert weighted(kind, factor).recommendation == SMOOTH
    assert points(weighted(kind, factor)) == pytest.approx(points(weighted(kind, 1)), abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_copies_give_the_scores_and_intervals_of_weights(kind):
    rows = np.repeat(np.arange(400), 1 + np.arange(400) % 3)
    copied, key = quick(X[rows], KINDS[kind](CURVED)[rows]), "paired_probe_comparisons"
    assert copied.metrics[key] == weighted(kind, 1).metrics[key]


def test_weights_count_in_both_fitting_and_scoring():
    heavy = np.arange(400) % 4 == 0
    y, weights = (X[:, 0] > 0) == heavy, np.where(heavy, 100, 1)
    report = quick(X, y, sample_weight=weights)
    assert points(report)["linear"] > 0.85
    predicted = SeparabilityDiagnostic(budget="fast").fit(X, y, sample_weight=weights).predict(X)
    assert balanced_accuracy_score(y, predicted, sample_weight=weights) > 0.85


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda X: X.astype(np.float32, order="F"), id="float32"),
        pytest.param(lambda X: np.clip(X * 30, -127, 127).astype(np.int8), id="int8"),
        pytest.param(lambda X: (X * 30 + 1000).astype(np.uint64), id="uint64"),
        pytest.param(lambda X: np.where(NOISE > 2, np.nan, X), id="missing cells"),
        pytest.param(np.ndarray.tolist, id="lists"),
        sparse.coo_matrix,
        sparse.csc_array,
    ],
)
def test_any_form_of_numbers_is_read(convert):
    fitted = SeparabilityDiagnostic(budget="fast").fit(convert(X), CURVED[:, 0] > 0)
    assert fitted.recommend_ == SMOOTH and fitted.score(convert(X), CURVED[:, 0] > 0) > 0.8


def test_the_callers_arrays_are_never_written():
    arrays = [np.where(NOISE > 2, -999, X), FLAT.copy(), np.ones(400), np.arange(400) // 4]
    for array in arrays:
        array.setflags(write=False)
    assert SeparabilityDiagnostic(target_mode="regression", budget="fast").fit(*arrays).report_.errors == []


def test_a_frame_of_only_booleans():
    frame = pd.DataFrame(X > 0, columns=list("abcd"))
    assert quick(frame, frame.sum(axis=1) >= 2).recommendation == LINEAR


def test_free_text_stays_sparse_and_is_read():
    words = np.random.default_rng(0).integers(20_000, size=(400, 15))
    y = X[:, 0] > 0
    text = [
        " ".join(["great" if good else "awful", *(f"w{w}" for w in row)])
        for good, row in zip(y, words, strict=True)
    ]
    report = quick(pd.DataFrame({"review": text}), y)
    assert report.recommendation == LINEAR and report.preprocessing["columns"][0]["kind"] == "text"


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_float16_embeddings_do_not_overflow():
    embeddings = (X @ np.random.default_rng(0).normal(size=(4, 150)) * 2000).astype(np.float16)
    fitted = SeparabilityDiagnostic(budget="fast").fit(embeddings, FLAT[:, 0] > 0)
    assert fitted.recommend_ == LINEAR and fitted.report_.errors == []
    assert np.isfinite(fitted.predict_proba(embeddings)).all()


def test_97_percent_in_one_class():
    rows, y = np.random.default_rng(0).normal(size=(1500, 4)), np.arange(1500) % 33 == 0
    assert quick(rows, y).recommendation in NO_SIGNAL
    assert quick(rows + 1.3 * y[:, None], y).recommendation == LINEAR


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_model_tied():
    y = X[:, 3] > 0
    perfect = quick(X[:, :2] + 30 * y[:, None], y)
    gap = perfect.metrics["paired_probe_comparisons"]["comparisons"]["linear__vs__knn"]["metrics"]
    assert set(gap["balanced_accuracy"].values()) == {0} and perfect.recommendation == LINEAR
    assert quick(np.ones((400, 2)), y).recommendation not in (LINEAR, SMOOTH)


def test_rows_with_no_target_are_left_out_and_counted():
    report = quick(X, np.where(np.arange(400) < 30, np.nan, FLAT[:, 0]))
    assert report.sampling["n_without_target"] == 30 and points(report) == points(quick(X[30:], FLAT[30:, 0]))


def test_a_column_that_looks_like_subjects_is_named_beside_the_verdict():
    subjects = np.random.default_rng(0).integers(50, size=400)
    frame = pd.DataFrame({"patient": [f"p{each}" for each in subjects], "dose": X[:, 0]})
    report = quick(frame, FLAT[subjects, 1] > 0)
    assert report.confidence != "high"
    assert "patient" in report.recommendation_text and 'cv="shuffled"' in report.recommendation_text


def test_a_suspected_leak_is_named_beside_the_verdict():
    y = FLAT[:, 0] + 2 * NOISE[:, 3] > 0
    report = quick(pd.DataFrame(X, columns=list("abcd")).assign(refunded=y), y)
    assert report.confidence != "high" and "refunded" in report.recommendation_text
