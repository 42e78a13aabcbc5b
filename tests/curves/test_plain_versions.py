"""The fast paths against slow, plain versions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import auc, average_precision_score, roc_auc_score

from separatix.curves import performance_table

quick = settings(derandomize=True, deadline=None, max_examples=30)
CELLS = ["true_positives", "false_positives", "false_negatives", "true_negatives"]


@st.composite
def samples(draw):
    """Probabilities (tied or not, spread or tiny), outcomes of both classes, and a generator."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    p = rng.random(draw(st.integers(3, 150))) ** draw(st.sampled_from([1, 8]))
    y = rng.random(len(p)) < p
    y[:2] = True, False
    return p.round(draw(st.sampled_from([0, 1, 2, 12]))), y, rng


def aalen_johansen(status, times, weights, horizon):
    survival, risk = 1.0, 0.0
    for time in np.unique(times[times <= horizon]):
        at_risk, now = weights[times >= time].sum(), times == time
        risk += survival * weights[now & (status == 1)].sum() / at_risk
        survival *= 1 - weights[now & (status > 0)].sum() / at_risk
    return risk


def plain_lowess(p, y):
    fits = []
    for centre in np.unique(p):
        distance = np.abs(p - centre)
        radius = np.sort(distance)[2 * len(p) // 3 - 1]
        kernel = (1 - np.minimum(distance / radius, 1) ** 3) ** 3 if radius else 1.0 * (distance == 0)
        design = np.c_[np.ones(len(p)), (p - centre) / (radius or 1)] * np.sqrt(kernel)[:, None]
        fits.append(np.linalg.lstsq(design, y * np.sqrt(kernel))[0][0])
    return np.interp(np.arange(101) / 100, np.unique(p), fits).clip(0, 1)


@quick
@given(samples())
def test_weighted_counts_and_areas(sample):
    p, y, rng = sample
    w = rng.random(len(p))
    w[2] = 0
    table = performance_table(p, y, sample_weight=w, by=0.03)
    called = (p >= table["chosen_cutoff"][:, None]) & (table["chosen_cutoff"][:, None] < 1)
    for name, rows in zip(CELLS, [called & y, called & ~y, ~called & y, ~called & ~y], strict=True):
        assert_allclose(table[name], rows @ w)
    assert_allclose(table.summary()["roc_auc"], roc_auc_score(y, p, sample_weight=w))
    assert_allclose(table.summary()["average_precision"], average_precision_score(y, p, sample_weight=w))


@quick
@given(samples())
def test_rates_follow_the_exact_quantile(sample):
    p, y, _ = sample
    below = [np.sort(p)[int((len(p) - 1) * Fraction(100 - percent, 100))] for percent in range(100)]
    expected = [(p > value).sum() for value in below] + [len(p)]
    assert performance_table(p, y, stratified_by="ppcr")["predicted_positives"].tolist() == expected


@quick
@given(samples())
def test_whole_weights_are_copies_at_any_scale(sample):
    p, y, rng = sample
    w = np.r_[1, rng.integers(1, 4, len(p) - 1)]
    weighted = performance_table(p, y, sample_weight=w * 0.1, stratified_by="ppcr")
    copied = performance_table(p.repeat(w), y.repeat(w), stratified_by="ppcr")
    assert_allclose(weighted["ppv"], copied["ppv"])
    assert_allclose(weighted.calibration("smooth")["y"], copied.calibration("smooth")["y"], atol=1e-7)


@quick
@given(samples())
def test_lowess(sample):
    p, y, _ = sample
    assert_allclose(performance_table(p, y).calibration("smooth")["y"], plain_lowess(p, y), atol=1e-7)


@quick
@given(samples(), st.sampled_from([0, 3]))
def test_horizon_counts(sample, decimals):
    p, _, rng = sample
    status, w = rng.integers(0, 3, len(p)), rng.random(len(p)) + 0.01
    times = rng.exponential(4, len(p)).round(decimals)
    status[0], times[:2] = 1, (1, 9)
    table = performance_table(p, status, times=times, horizons=5, sample_weight=w, by=0.2)
    for row, cutoff in enumerate([0, 0.2, 0.4, 0.6, 0.8, 2]):
        for name, side in [("true_positives", p >= cutoff), ("false_negatives", p < cutoff)]:
            expected = w[side].sum() * aalen_johansen(status[side], times[side], w[side], 5)
            assert table[name][row] == pytest.approx(expected)


def test_float32_probabilities_reach_their_own_threshold():
    table = performance_table(np.float32([0.7, 0.1]), [1, 0], by=0.1)
    assert table["true_positives"][7] == 1


def test_roc_keeps_its_shape_when_every_probability_is_below_the_first_cutoff():
    rng = np.random.default_rng(0)
    p = rng.random(50_000) ** 4 / 101
    y = rng.random(len(p)) < p
    line = performance_table(p, y).chart("roc").lines[0]
    assert auc(line.x, line.y) == pytest.approx(roc_auc_score(y, p), abs=0.002)
