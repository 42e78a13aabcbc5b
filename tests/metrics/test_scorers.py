"""Every scorer against scikit-learn, under several weightings at once."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from separatix.data.targets import Target
from separatix.metrics._counts import Weighting, area_under_roc
from separatix.metrics._registry import metrics_of

ROWS = 150
# Those of a scale are tested below, and concordance with survival.
SCORERS = {
    kind: {name: metric for name, metric in metrics_of(kind).items() if not metric.needs_scale}
    for kind in ("singlelabel", "multilabel", "regression")
}


def negated(metric):
    return lambda *args, **kwargs: -metric(*args, **kwargs)


def per_label(metric):
    return lambda y, p, **kwargs: -np.mean([metric(*pair, **kwargs) for pair in zip(y.T, p.T, strict=True)])


SHARED = {
    "accuracy": metrics.accuracy_score,
    "macro_f1": partial(metrics.f1_score, average="macro", zero_division=0),
    "roc_auc": partial(metrics.roc_auc_score, multi_class="ovr"),
    "average_precision": metrics.average_precision_score,
}
EXPECTED = {
    "singlelabel": SHARED
    | {
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "neg_log_loss": negated(metrics.log_loss),
        "neg_brier_score": negated(metrics.brier_score_loss),
    },
    "multilabel": SHARED
    | {
        "micro_f1": partial(metrics.f1_score, average="micro"),
        "sample_jaccard": partial(metrics.jaccard_score, average="samples", zero_division=0),
        "neg_log_loss": per_label(metrics.log_loss),
        "neg_brier_score": per_label(metrics.brier_score_loss),
    },
    "regression": {
        "r2_variance_weighted": partial(metrics.r2_score, multioutput="variance_weighted"),
        "r2_uniform_average": metrics.r2_score,
        "neg_mean_absolute_error": negated(metrics.mean_absolute_error),
        "neg_mean_squared_error": negated(metrics.mean_squared_error),
        "neg_root_mean_squared_error": negated(metrics.root_mean_squared_error),
    },
}


def weightings(rng):
    """The plain weights, two resamples, and two folds."""
    factors = np.vstack([np.ones(6), rng.exponential(size=(2, 6)), np.arange(6) < 3, np.arange(6) % 2])
    return Weighting(rng.uniform(0.1, 3, ROWS), rng.integers(6, size=ROWS), factors)


def example(kind, width, rng):
    """Return the truth, decisions, and probabilities with ties and exact zeros."""
    if kind == "regression":
        truth = 1e6 + rng.normal(size=(ROWS, width)) * np.arange(1, width + 1)
        return truth, truth + rng.normal(size=truth.shape), None
    if kind == "multilabel":
        proba = rng.random((ROWS, width)).round(1)
        return rng.random(proba.shape) < 0.1 + 0.6 * proba, proba > 0.5, proba
    proba = rng.multinomial(8, np.ones(width) / width, ROWS) / 8
    return (proba + rng.random(proba.shape)).argmax(1), proba.argmax(1), proba


def assert_matches(kind, name, truth, predicted, weighting):
    theirs = predicted[:, 1] if kind == "singlelabel" and predicted.shape[1:] == (2,) else predicted
    expected = [EXPECTED[kind][name](truth, theirs, sample_weight=w) for w in np.vstack([*weighting.dense()])]
    assert_allclose(SCORERS[kind][name].score(truth, predicted, weighting), expected, rtol=1e-8)


@pytest.mark.parametrize("width", [2, 4])
@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in SCORERS for name in SCORERS[kind]])
def test_matches_scikit_learn(kind, name, width):
    rng = np.random.default_rng(width)
    truth, decided, proba = example(kind, width, rng)
    predicted = decided if SCORERS[kind][name].needs == "decisions" else proba
    assert_matches(kind, name, truth, predicted, weightings(rng))


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "macro_f1"])
def test_absent_classes(name):
    rng = np.random.default_rng(0)
    truth, decided = rng.choice([0, 1, 4], ROWS), rng.choice([0, 1, 3], ROWS)
    assert_matches("singlelabel", name, truth, decided, weightings(rng))


@pytest.mark.parametrize("name", ["r2_variance_weighted", "r2_uniform_average"])
def test_constant_target_among_others(name):
    rng = np.random.default_rng(0)
    truth, predicted, _ = example("regression", 3, rng)
    truth[:, 1:] = predicted[:, 2] = 0
    assert_matches("regression", name, truth, predicted, weightings(rng))


@pytest.mark.parametrize("name", ["r2_variance_weighted", "r2_uniform_average"])
def test_r2_is_undefined_in_a_fold_whose_target_is_constant(name):
    folds = np.arange(ROWS) % 10
    truth = np.sqrt(folds + 0.1)[:, None]
    weighting = Weighting(np.random.default_rng(0).random(ROWS), folds, np.eye(10))
    assert np.isnan(SCORERS["regression"][name].score(truth, truth + 1, weighting)).all()


@pytest.mark.parametrize(
    "score", [np.array([-np.inf, -np.inf, 0, 0]), np.array([0, 0, 1, 1], np.uint8), np.arange(4) > 1]
)
def test_ranking_keeps_ties_of_any_type(score):
    positive = np.array([True, False, True, True])
    assert area_under_roc(positive, score, np.ones(4)) == pytest.approx(5 / 6)


def d2_of_roots(truth, predicted, sample_weight):
    roots = np.sqrt(truth)
    shape = np.sqrt(predicted)
    matched = shape * (sample_weight @ roots) / (sample_weight @ shape)
    return metrics.d2_tweedie_score(roots, matched, power=1, sample_weight=sample_weight)


def r2_within_limits(truth, predicted, sample_weight):
    return metrics.r2_score(truth.clip(0.5, 3), predicted.clip(0.5, 3), sample_weight=sample_weight)


@pytest.mark.parametrize(
    ("scale", "scoring", "expected"),
    [
        ("log", None, partial(metrics.d2_tweedie_score, power=1)),
        ({"link": "log", "growth": 2}, None, d2_of_roots),
        ({"limits": [0.5, 3]}, None, r2_within_limits),
        (None, "neg_mean_poisson_deviance", negated(metrics.mean_poisson_deviance)),
        (None, "neg_mean_gamma_deviance", negated(metrics.mean_gamma_deviance)),
        (
            None,
            metrics.make_scorer(metrics.mean_tweedie_deviance, greater_is_better=False, power=1.5),
            negated(partial(metrics.mean_tweedie_deviance, power=1.5)),
        ),
    ],
)
def test_deviances_and_the_metrics_of_a_scale(scale, scoring, expected):
    rng = np.random.default_rng(0)
    predicted = rng.lognormal(size=(ROWS, 1))
    truth = predicted * rng.lognormal(size=(ROWS, 1))
    metric = Target("regression", truth, np.arange(1)).configured(scale=scale).metric(scoring)
    weighting = weightings(rng)
    theirs = [
        expected(truth[:, 0], predicted[:, 0], sample_weight=w) for w in np.vstack([*weighting.dense()])
    ]
    assert_allclose(metric.score(truth, predicted, weighting), theirs, rtol=1e-8)


def test_deciding_metrics():
    classes = Target("singlelabel", np.arange(2), np.arange(2))
    assert [metric.name for metric in classes.deciding_metrics("f1_macro")] == ["macro_f1"]
    with pytest.raises(ValueError, match="Use one of"):
        Target("regression", np.eye(2), np.arange(2)).deciding_metrics("accuracy")
