"""The paired bootstrap against plain loops and textbook errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, f1_score, r2_score

from separatix._evidence.intervals import (
    MARGINAL,
    PAIRED,
    Interval,
    Scores,
    draw_resamples,
    score_matrix,
    score_models,
)
from separatix._evidence.support import Growth
from separatix._evidence.table import Predictions, PredictionTable
from separatix.data.targets import Target
from separatix.metrics._registry import find_metric

ACCURACY = find_metric("accuracy", "singlelabel")


def table(kind="singlelabel", n=300, units=None, weighted=False):
    """Return the predictions of a good model, a poor one, and the good one's twin."""
    rng = np.random.default_rng(0)
    encode = {"singlelabel": lambda z: z.argmax(1), "multilabel": lambda z: z > 0, "regression": lambda z: z}[
        kind
    ]
    truth, noise = rng.normal(size=(2, n, 3))
    columns = {
        name: Predictions(encode(truth + size * noise))
        for name, size in {"good": 0.5, "poor": 1, "twin": 0.5}.items()
    }
    rows = np.arange(n)
    units = rows if units is None else units
    splits = tuple((rows[units % 4 != k], rows[units % 4 == k]) for k in range(4))
    weights = rng.uniform(0.5, 2, n) if weighted else np.ones(n)
    return PredictionTable(Target(kind, encode(truth), np.arange(3)), weights, units, rows, splits, columns)


@pytest.mark.parametrize(
    ("kind", "metric", "measure", "options"),
    [
        ("singlelabel", "balanced_accuracy", balanced_accuracy_score, {}),
        ("multilabel", "macro_f1", f1_score, {"average": "macro"}),
        ("regression", "r2_variance_weighted", r2_score, {"multioutput": "variance_weighted"}),
    ],
)
def test_the_score_matrix_and_the_paired_error_match_a_plain_loop(kind, metric, measure, options):
    held = table(kind, units=np.arange(300) // 3, weighted=True)
    metric = held.target.metric(metric)
    resamples = draw_resamples(held, 25, 0)
    weights = np.vstack(list(resamples.weighting.dense()))
    expected = np.array(
        [
            [measure(held.truth, c.decisions, sample_weight=w, **options) for c in held.columns.values()]
            for w in weights
        ]
    )
    assert_allclose(weights[0], held.weights[held.tested])
    assert_allclose(score_matrix(held, metric, resamples.weighting), expected, atol=1e-6)
    gaps, found = (
        expected[:, 0] - expected[:, 1],
        score_models(held, metric, resamples).difference("good", "poor"),
    )
    assert found.point == pytest.approx(gaps[0]) and found.error == pytest.approx(gaps[1:].std(), rel=0.02)


def test_a_group_is_resampled_whole():
    held = table(units=np.arange(300) // 10)
    weights = np.vstack(list(draw_resamples(held, 20, 0).weighting.dense()))
    by_group = weights[1:, np.argsort(held.tested)].reshape(20, 30, 10)
    assert not np.ptp(by_group, axis=2).any() and np.ptp(by_group, axis=1).all()


@pytest.mark.parametrize("n", [40, 9000])
def test_the_error_of_a_mean_is_the_textbook_one(n):
    held = table(n=n)
    good, poor = (1.0 * (held.columns[name].decisions == held.truth) for name in ("good", "poor"))
    scores = score_models(held, ACCURACY, draw_resamples(held, 1000, 0))
    assert scores.method == PAIRED
    assert scores.interval("good").error == pytest.approx(stats.sem(good), rel=0.1)
    assert scores.difference("good", "poor").error == pytest.approx(stats.sem(good - poor), rel=0.1)
    assert scores.difference("good", "twin") == Interval(0, 0, n - 1)


def test_too_few_groups_fall_back_on_the_folds_errors():
    held = table(units=np.arange(300) % 4)
    scores = score_models(held, ACCURACY, draw_resamples(held, 200, 0))
    rights = [held.columns[name].decisions == held.truth for name in ("good", "poor")]
    # Folds that agree by luck are no surer than independent rows.
    errors = [max(stats.sem(right.reshape(4, -1).mean(1)), stats.sem(right)) for right in rights]
    assert scores.method == MARGINAL
    assert scores.difference("good", "poor").error == pytest.approx(np.hypot(*errors), rel=0.1)


def test_the_plan_id_names_the_resamples():
    first, again, other = (draw_resamples(table(), 50, seed).plan_id for seed in (0, 0, 1))
    assert first == again != other


def test_an_interval_is_students():
    interval = Interval(0.3, 0.05, 7)
    assert (interval.low, interval.high) == pytest.approx(stats.t.interval(0.95, 7, 0.3, 0.05), abs=1e-4)


@pytest.mark.parametrize("n_independent", [1, 6])
def test_the_best_of_many_pays_only_for_independent_models(n_independent):
    gains = np.tile(np.random.default_rng(0).normal(size=(40_000, n_independent)), 6 // n_independent)
    scores = Scores(ACCURACY, dict.fromkeys("abcdef0", 0.0), np.c_[gains, np.zeros(40_000)], PAIRED, 99)
    expected = stats.norm.ppf(0.975 ** (1 / n_independent))
    assert scores.best_of_many(list("abcdef"), "0", 0.975) == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize(
    ("before", "now", "growing"), [(-0.02, 0.03, True), (0.03, 0.03, False), (-0.1, -0.01, False)]
)
def test_a_rival_is_growing_only_if_it_leads_and_by_more_than_before(before, now, growing):
    growth = Growth("linear", "trees", 400, Interval(before, 0.01, 400), Interval(now, 0.005, 2000))
    assert growth.is_growing == growing
