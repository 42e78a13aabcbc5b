from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import precision_score, roc_auc_score
from sklearn.model_selection import KFold

from separatix._evidence.intervals import draw_resamples
from separatix._evidence.table import Predictions, PredictionTable
from separatix.curves import held_out_curves
from separatix.data.targets import Target


def make_table(target, scores, weights=None, shuffle=True):
    n = len(target)
    splits = tuple(KFold(3, shuffle=shuffle, random_state=0 if shuffle else None).split(scores))
    tested = np.concatenate([test for _, test in splits])
    decisions = scores[tested].argmax(1)
    columns = {
        "model": Predictions(decisions, scores[tested], True),
        "svm": Predictions(decisions, scores[tested]),
    }
    weights = np.ones(n) if weights is None else weights
    return PredictionTable(target, weights, np.arange(n), np.arange(n), splits, columns)


def binary(n=300, seed=0, **options):
    rng = np.random.default_rng(seed)
    p = rng.random(n)
    y = (rng.random(n) < p).astype(int)
    return make_table(Target("singlelabel", y, np.array(["no", "yes"])), np.c_[1 - p, p], **options), p, y


def test_held_out_rows_meet_their_own_outcomes_and_weights():
    weights = np.arange(300.0) % 3
    table, p, y = binary(weights=weights)
    summary = held_out_curves(table).summary()
    assert summary["model"].tolist() == ["model"]
    assert_allclose(summary["roc_auc"], roc_auc_score(y, p, sample_weight=weights))
    assert_allclose(held_out_curves(table, pos_label="no").summary()["prevalence"], 1 - summary["prevalence"])


@pytest.mark.parametrize("kind", ["singlelabel", "multilabel"])
def test_other_targets_need_a_positive_label(kind):
    rng = np.random.default_rng(0)
    scores, codes = rng.dirichlet([1, 1, 1], 90), rng.integers(0, 3, 90)
    values = codes if kind == "singlelabel" else np.eye(3, dtype=bool)[codes]
    table = make_table(Target(kind, values, np.array(list("abc"))), scores)
    with pytest.raises(ValueError, match="pass pos_label"):
        held_out_curves(table)
    found = held_out_curves(table, "model", pos_label="b").summary()["roc_auc"]
    assert_allclose(found, roc_auc_score(codes == 1, scores[:, 1]))


def test_refusals():
    table, p, _ = binary()
    with pytest.raises(ValueError, match="give probabilities"):
        held_out_curves(table, ["svm"])
    with pytest.raises(ValueError, match="another table"):
        held_out_curves(table, resamples=draw_resamples(binary(60)[0], 5, 0))
    with pytest.raises(ValueError, match="regression"):
        held_out_curves(replace(table, target=Target("regression", p[:, None], np.array(["y"]))))


def test_bands_are_quantiles_over_the_given_resamples():
    table, p, y = binary(weights=np.arange(300.0) % 3)
    resamples = draw_resamples(table, 30, 0)
    weights = np.concatenate(list(resamples.weighting.dense()))[1:]
    scores = [precision_score(y[table.tested], p[table.tested] >= 0.5, sample_weight=w) for w in weights]
    curves = held_out_curves(table, resamples=resamples, by=0.5)
    assert_allclose([curves["ppv_lower"][1], curves["ppv_upper"][1]], np.quantile(scores, [0.025, 0.975]))


def test_bands_cover_the_true_curves():
    # With uniform, calibrated probabilities: net benefit (1 - t) / 2, and sensitivity 2 sqrt(x) - x.
    truths = {
        "decision": lambda t: (1 - t) / 2,
        "roc": lambda x: 2 * np.sqrt(x) - x,
        "calibration": lambda x: x,
    }
    covered = {kind: [] for kind in truths}
    for seed in range(40):
        table, _, _ = binary(500, seed)
        curves = held_out_curves(table, resamples=draw_resamples(table, 200, seed), by=0.1)
        for kind, truth in truths.items():
            line = curves.chart(kind).lines[0]
            inside = (line.lower <= truth(line.x)) & (truth(line.x) <= line.upper)
            covered[kind].append(inside[(line.x > 0.1) & (line.x < 0.7)].mean())
    assert all(0.88 < np.mean(shares) < 0.99 for shares in covered.values())


def test_tied_rows_of_a_sorted_file_share_a_calibration_bin():
    target = Target("singlelabel", np.repeat([0, 1], 30), np.array([0, 1]))
    bins = held_out_curves(make_table(target, np.full((60, 2), 0.5), shuffle=False)).calibration()
    assert (bins["x"].tolist(), bins["y"].tolist()) == ([0.5], [0.5])
