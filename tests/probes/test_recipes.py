import json
import sys
import warnings
from copy import deepcopy
from functools import cache, reduce

import numpy as np
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold, cross_val_score

from separatix import diagnose, make_probe_estimator

rng = np.random.default_rng(0)
X = rng.normal(size=(450, 4))
SIGNAL = X[:, :3] + X[:, 1:] ** 2 / 2 + rng.normal(size=(450, 3)) / 2
TARGETS = {
    "binary": SIGNAL[:, 0] > 1,
    "classes": np.array(["a", "b", "c"])[SIGNAL.argmax(1)],
    "labels": (SIGNAL > 0.8).astype(int),
    "quantity": SIGNAL[:, 0],
    "quantities": SIGNAL * [1, 3, 10],
}
PROBES = ["dummy", "linear", "smooth_poly", "smooth_spline", "knn", "kernel_approx", "trees"]
FOLDS = KFold(3, shuffle=True, random_state=0)
OWN, LEARNER = ("estimator", "parameters"), ("estimator", "parameters", "rung")


@cache
def report(kind):
    return diagnose(X, TARGETS[kind], cv=FOLDS, budget="fast", topology="off")


def recipe(*path, value=None):
    """Return the neighbours' recipe, with the value at this path replaced."""
    whole = deepcopy(report("binary").metrics["probes"]["knn"]["probe_recipe"])
    if path:
        reduce(dict.get, path[:-1], whole)[path[-1]] = value
    return whole


@pytest.mark.parametrize("name", PROBES)
@pytest.mark.parametrize("kind", TARGETS)
def test_a_rebuilt_probe_cross_validates_to_its_reported_score(kind, name):
    metrics = report(kind).metrics
    entry = metrics["probes"][name]
    assert entry["probe_recipe_status"] == {"status": "available", "reason": None}
    probe = make_probe_estimator(json.dumps(entry["probe_recipe"]), "error")
    reported = entry["intervals"][metrics["primary_metrics"][0]]
    found = cross_val_score(probe, X, TARGETS[kind], cv=FOLDS, error_score="raise").mean()
    assert found == pytest.approx(reported["score"], abs=max(0.02, 2 * reported["standard_error"]))


def test_a_recipe_holds_nothing_fitted_and_states_its_policy_and_versions():
    with pytest.raises(NotFittedError):
        make_probe_estimator(recipe()).predict(X)
    other = diagnose(X[::-1] * 3, TARGETS["binary"], cv=FOLDS, budget="fast")
    assert other.metrics["probes"]["knn"]["probe_recipe"] == recipe()
    assert recipe()["training_policy"]["scoring_time_estimator_adjustments"][0]["parameter"] == "n_neighbors"
    assert recipe()["environment"]["scikit-learn"] == sklearn.__version__


def test_a_small_fold_uses_fewer_neighbours():
    probe = make_probe_estimator(recipe(*LEARNER, "parameters", "n_neighbors", value=50))
    assert probe.fit(X[:4], [0, 1, 0, 1]).predict(X[:4]).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("kind", ["binary", "labels"])
def test_a_discriminant_of_many_classes_also_learns_other_targets(kind):
    probes = report("classes").metrics["probes"]
    found, expected = (
        make_probe_estimator(probes[name]["probe_recipe"]).fit(X, TARGETS[kind]).predict_proba(X)
        for name in ("linear_discriminant", "linear")
    )
    np.testing.assert_allclose(found, expected)


def test_a_preprocessor_is_described_and_passed_back_in():
    probes = diagnose(X, TARGETS["binary"], budget="fast", preprocessor=SelectKBest(k=1)).metrics["probes"]
    with pytest.raises(ValueError, match=r"SelectKBest\(k=1\).*preprocessor="):
        make_probe_estimator(probes["linear"]["probe_recipe"])
    probe = make_probe_estimator(probes["linear"]["probe_recipe"], preprocessor=SelectKBest(k=1))
    assert probe.fit(X, TARGETS["binary"]).coef_.shape == (1, 1)


def test_the_version_policy():
    old = recipe("environment", "numpy", value="0.1")
    with pytest.warns(UserWarning, match="numpy 0.1"):
        make_probe_estimator(old)
    with pytest.raises(ValueError, match="numpy 0.1"):
        make_probe_estimator(old, "error")
    with warnings.catch_warnings(action="error"):
        make_probe_estimator(old, "ignore")
    with pytest.raises(ValueError, match="version_policy"):
        make_probe_estimator(old, "strict")


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (("recipe_version",), 2, "Unknown recipe version 2"),
        (("estimator",), [], "must be a mapping"),
        (("environment",), None, "must be a mapping"),
        ((*LEARNER, "class"), ["Linear"], "Unknown class"),
        ((*LEARNER, "parameters"), {}, "missing parameter: 'n_neighbors'"),
        ((*LEARNER, "parameters", "extra"), 1, "unknown or missing parameter: 'extra'"),
        ((*LEARNER, "parameters", "n_neighbors"), 10**9, "outside its limits"),
        ((*LEARNER, "parameters", "n_neighbors"), "5", "outside its limits"),
        ((*OWN, "leave_out"), [-1], "leave_out"),
        ((*OWN, "target_mode"), "ranking", "target_mode"),
        (("notes",), [0] * 50_000, "size limit"),
        (("notes",), ["x" * 2_000_000], "size limit"),
        (("notes",), json.loads("[" * 40 + "]" * 40), "depth limit"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_cause(path, value, cause):
    for form in (dict, json.dumps):
        with pytest.raises(ValueError, match=cause):
            make_probe_estimator(form(recipe(*path, value=value)))


def test_endless_nesting_is_refused():
    loop = recipe()
    loop["notes"] = loop
    for endless in (loop, "[" * 200_000):
        with pytest.raises(ValueError, match="depth limit"):
            make_probe_estimator(endless)


@pytest.mark.parametrize("node", [("estimator",), LEARNER])
def test_an_unknown_class_is_never_imported(node, tmp_path, monkeypatch):
    (tmp_path / "stranger.py").write_text("class Model: ...")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match="Unknown class 'stranger.Model'"):
        make_probe_estimator(recipe(*node, "class", value="stranger.Model"))
    assert "stranger" not in sys.modules


def test_every_probe_of_wide_data_is_rebuilt_to_its_reported_score():
    wide, y = np.c_[X, np.random.default_rng(1).normal(size=(450, 140))], TARGETS["binary"]
    for name, entry in diagnose(wide, y, cv=FOLDS, budget="fast").metrics["probes"].items():
        found = cross_val_score(make_probe_estimator(entry["probe_recipe"]), wide, y, cv=FOLDS).mean()
        reported = entry["intervals"]["balanced_accuracy"]
        assert found == pytest.approx(reported["score"], abs=max(0.02, 2.5 * reported["standard_error"])), (
            name
        )
