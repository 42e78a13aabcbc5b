import json
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from jsonschema import Draft202012Validator
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from separatix import diagnose
from separatix._probes import registry
from separatix._verdict import rule
from separatix.drivers import find_drivers
from separatix.metrics._registry import METRICS

SCHEMA = json.loads(files("separatix").joinpath("_report/report.schema.json").read_text())
DRIVERS = json.loads(files("separatix").joinpath("drivers/drivers.schema.json").read_text())

rng = np.random.default_rng(0)
X = rng.normal(size=(1200, 4))
x, noise = X[:120], rng.normal(size=1200)
y = (x[:, 0] + noise[:120] / 2 > 0).astype(int)
FRAME = pd.DataFrame(
    {
        "size": np.where(np.arange(120) % 20, x[:, 0], -9999),
        "town": rng.choice(["a", "b", None], 120),
        "seen": pd.date_range("2024-01-01", periods=120),
        "leak": y,
        "same": 1,
    }
)
CANDIDATES = {"fine": LogisticRegression(), "broken": LogisticRegression(C=-1), "unsure": LinearSVC()}
CASES = {
    "linear": (x, y, {"topology": "off", "random_state": np.random.RandomState(0)}),
    "rings": (*make_circles(150, noise=0.05, factor=0.5, random_state=0), {"topology": "persistent"}),
    "stripes": (X[:600, :2], np.sin(3 * X[:600, 0] + 3 * X[:600, 1]) * np.sin(3 * X[:600, 0]) > 0, {}),
    "rules": (X[:600], (X[:600, 0] > 0.5) * (X[:600, 1] > -0.5) * (X[:600, 2] > -0.5) * 1.5, {}),
    "noise": (X[:, :2], noise, {}),
    "little noise": (x[:40], noise[:40] > 0, {}),
    "too few": (x[:3], [0, 1, 1], {}),
    "one group": (x, y, {"groups": np.zeros(120)}),
    "few groups": (x, y, {"groups": np.arange(120) % 6, "sample_weight": np.arange(120) % 7}),
    "multilabel": (x, x[:, :3] > 0, {}),
    "several quantities": (x, x[:, :2] + 1, {"scoring": "neg_mean_absolute_error"}),
    "candidates": (x, y, {"candidates": CANDIDATES, "scoring": "neg_log_loss"}),
    "networks": (x, noise[:120] > 0, {"mlp_probes": True}),
    "sampled": (X, X[:, 0] > 0, {"max_samples": 200}),
    "sparse": (sparse.csr_array(x * (x > 0)), y, {}),
    "frame": (FRAME, np.r_[["stray"], np.array(["no", "yes"])[y[1:]]], {}),
    "given splits": (x, y, {"cv": TimeSeriesSplit(3), "preprocessor": StandardScaler()}),
    "no room": (x, y, {"max_dense_mb": 0.1}),
    "drift": (X[:400].cumsum(0), noise[:400].cumsum(), {}),
}


@cache
def report(name):
    features, target, parameters = CASES[name]
    return diagnose(features, target, budget="fast", **parameters)


def faults(schema, data):
    return [f"{e.json_path}: {e.message[:200]}" for e in Draft202012Validator(schema).iter_errors(data)]


def nodes(schema):
    if isinstance(schema, dict):
        yield schema
        for value in schema.values():
            yield from nodes(value)


@pytest.mark.parametrize("name", CASES)
def test_terse_and_full_reports_follow_the_schema(name):
    for terse in (True, False):
        assert faults(SCHEMA, json.loads(report(name).to_json(terse=terse))) == []


def test_the_cases_reach_the_optional_parts():
    assert report("networks").metrics["mlp_probes"]["architectures"]
    assert report("sampled").sampling["growth"] and report("sparse").densification_events
    assert report("candidates").errors and report("frame").metrics["checks"]
    assert report("one group").to_dict()["evaluation"] is None
    assert len({report(name).recommendation for name in CASES}) >= 6


def test_every_verdict_family_and_metric_is_allowed():
    every = (*registry.FAMILIES, registry.MLP)
    others = {rule.BOTTLENECK, rule.INSUFFICIENT, rule.INCONCLUSIVE}
    assert set(SCHEMA["properties"]["recommendation"]["enum"]) == {each.verdict for each in every} | others
    assert set(SCHEMA["$defs"]["family"]["enum"]) == {each.name for each in every} | {None}
    data = report("linear").to_dict()
    data["metrics"]["probes"]["knn"] |= {metric.name: 0.5 for metric in METRICS}
    assert faults(SCHEMA, data) == []


@pytest.mark.parametrize("schema", [SCHEMA, DRIVERS])
def test_every_key_is_described_and_no_other_is_allowed(schema):
    Draft202012Validator.check_schema(schema)
    for node in nodes(schema):
        if "properties" in node:
            assert node["additionalProperties"] is False
            assert [key for key, value in node["properties"].items() if not value.get("description")] == []


def test_an_unknown_or_missing_key_is_a_fault():
    data = report("linear").to_dict()
    data["metrics"]["probes"]["linear"]["surprise"] = 1
    del data["sampling"]["n_rows"]
    assert len(faults(SCHEMA, data)) == 2


@pytest.mark.parametrize("groups", [None, np.arange(120) // 4])
def test_drivers_follow_their_schema(groups):
    targets = np.c_[x[:, 0], noise[:120], np.ones(120)]
    found = find_drivers(np.c_[x, x[:, 0], np.ones(120)], targets, groups=groups)
    assert faults(DRIVERS, json.loads(found.to_json())) == []
