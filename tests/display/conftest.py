"""Reports of many kinds, each made once."""

from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_moons, make_multilabel_classification
from sklearn.dummy import DummyRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC

from separatix import diagnose
from separatix._probes.trees import Trees

MARKUP, DOLLARS = "<img src=x onerror=alert(1)>", r"$\bad{ to $5"


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def moons(**options):
    return diagnose(*make_moons(400, noise=0.25, random_state=0), **options)


def named():
    X, y = make_moons(300, noise=0.25, random_state=0)
    candidates = {MARKUP: GaussianNB(), DOLLARS: LinearSVC(), "</style>" + "long" * 30: SVC(C=-1)}
    frame = pd.DataFrame(X, columns=[MARKUP, DOLLARS])
    return diagnose(frame, np.array([f"_{DOLLARS}", "<script>&amp;"])[y], candidates=candidates)


def regression(scale=1.0, **options):
    X = normal(300, 3)
    return diagnose(X, scale * (X[:, 0] + 0.5 * X[:, 1] + 0.5 * normal(300)), **options)


def steps():
    X = normal(1200, 8)
    return diagnose(
        X, (X[:, 0] > 0.3) * (X[:, 1] > 0) * (X[:, 2] < 0.8) * 5 + 0.1 * normal(1200), budget="fast"
    )


def waves():
    X = np.random.default_rng(0).uniform(-1, 1, (800, 2))
    return diagnose(X, np.sin(7 * X[:, 0]) * np.sin(7 * X[:, 1]) > 0, budget="fast")


def networks():
    X = normal(1000, 5)
    return diagnose(X, np.cos(4 * X.sum(1) / 5**0.5) > 0, mlp_probes=True, budget="fast")


def table():
    x, y = normal(400), normal(400, 1)[:, 0]
    town = np.array(["Ayr", "Bath", "Cork", None])[np.arange(400) % 4]
    frame = pd.DataFrame({"age": x, "town": town, "site": 1, "refund": (x + y > 0) * 1.0, "x" * 200: x**2})
    return diagnose(frame, np.where(x + y > 0, "left", "stayed"), max_samples=300)


def failed_probe():
    with patch.object(Trees, "fit", side_effect=MemoryError("no room")):
        return moons()


def two_targets():
    X = normal(300, 3)
    return diagnose(X, np.c_[100 * X[:, 0], X[:, 1] ** 2] + normal(300, 2))


CASES = {
    "moons": lambda: moons(candidates={"naive Bayes": GaussianNB()}),
    "named": named,
    "failed_probe": failed_probe,
    "regression": lambda: regression(candidates={"far": DummyRegressor(strategy="constant", constant=500)}),
    "huge_loss": lambda: regression(1e6, scoring="neg_mean_squared_error"),
    "tiny_loss": lambda: regression(1e-7, scoring="neg_mean_absolute_error"),
    "two_targets": two_targets,
    "multilabel": lambda: diagnose(*make_multilabel_classification(250, 8, n_classes=3, random_state=0)),
    "many_classes": lambda: diagnose(*make_blobs(420, 3, centers=14, random_state=0), budget="fast"),
    "one_column": lambda: diagnose(normal(200, 1), np.digitize(normal(200, 1)[:, 0] + normal(200), [-1, 1])),
    "steps": steps,
    "waves": waves,
    "networks": networks,
    "table": table,
    "noise": lambda: diagnose(normal(3000, 2), normal(3000), budget="fast"),
    "few_rows": lambda: diagnose(normal(50, 3), np.arange(50) % 2),
    "too_few_rows": lambda: diagnose(normal(3, 2), [0, 1, 0]),
    "one_group": lambda: diagnose(normal(60, 2), np.arange(60) % 2, groups=np.zeros(60)),
}


@cache
def _report(name):
    return CASES[name]()


@pytest.fixture
def report_of():
    return _report


@pytest.fixture(params=CASES)
def report(request):
    return _report(request.param)


@pytest.fixture
def odd_names():
    return MARKUP, DOLLARS
