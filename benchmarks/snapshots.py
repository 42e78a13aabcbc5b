"""Freeze the results of varied inputs, and show what a change to the code does to them.

python benchmarks/snapshots.py before.json            # on the old code: writes the file
python benchmarks/snapshots.py before.json --compare  # on the new code: lists every difference
"""

import argparse
import json
import re
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn import datasets, linear_model, model_selection, preprocessing, tree

import separatix

TIMED = re.compile(r"seconds|time_ratio|versions|environment")
TOLERANCE = 1e-6


def table(rng, n_rows=900):
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    frame["town"] = rng.choice(list("pqrstu"), n_rows)
    frame["note"] = [" ".join(words) for words in rng.choice([f"w{k}" for k in range(60)], (n_rows, 8))]
    frame["day"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=n_rows), "D")
    frame["ticket"] = [f"T{k}" for k in rng.permutation(n_rows)]
    frame["flag"] = rng.random(n_rows) < 0.3
    score = frame.a + (frame.town == "p") + 0.5 * rng.normal(size=n_rows)
    return frame.assign(b=frame.b.mask(frame.c > 1)), score.to_numpy()


def plain_inputs(rng):
    X = rng.normal(size=(600, 6))
    y = X[:, 0] - X[:, 1] + 0.5 * rng.normal(size=600)
    labels = X[:, :3] + rng.normal(size=(600, 3)) > 0.7
    yield "wine", *datasets.load_wine(return_X_y=True), {}
    yield "diabetes", *datasets.load_diabetes(return_X_y=True), {}
    yield "digits", *datasets.load_digits(return_X_y=True), {"budget": "fast"}
    yield "rings", *datasets.make_circles(500, noise=0.08, random_state=0), {}
    yield "friedman", *datasets.make_friedman1(800, random_state=0), {}
    yield "noise", X, rng.integers(2, size=600), {}
    yield "tiny", X[:9], y[:9] > 0, {}
    yield "labels", X, labels, {}
    yield "labels, accuracy", X, labels, {"scoring": "accuracy"}
    yield "two targets", X, np.c_[y, 100 * X[:, 2] ** 2], {}
    yield "rare class", X, y > 2.2, {"scoring": "average_precision"}
    yield "log loss", X, np.digitize(y, [-1, 1]), {"scoring": "neg_log_loss"}
    yield "mae", X, 1000 * y, {"scoring": "neg_mean_absolute_error"}
    yield "weights", X, y > 0, {"sample_weight": rng.uniform(0, 3, 600)}
    yield "groups", X, y, {"groups": np.arange(600) % 40}
    yield "four groups", X, y > 0, {"groups": np.arange(600) % 4}
    yield "given splits", X, y > 0, {"cv": model_selection.ShuffleSplit(4, test_size=0.3, random_state=0)}
    yield "preprocessor", X, y > 0, {"preprocessor": preprocessing.PolynomialFeatures()}
    yield "candidate", X, y > 0, {"candidates": [linear_model.LogisticRegression()]}
    yield "networks", X, np.sin(1.5 * X.sum(1)) > 0, {"mlp_probes": True, "budget": "fast"}
    yield "sampled", X, y > 1.5, {"max_samples": 300}
    yield "sampled labels", X, labels, {"max_samples": 300}
    yield "little memory", X, y, {"max_dense_mb": 0.1}
    wide = rng.normal(size=(200, 400))
    yield "wide", wide, wide[:, :3].sum(1) > 0, {}
    counts = sparse.csr_array(rng.poisson(0.03, (700, 900)).astype(float))
    yield "sparse", counts, counts @ rng.normal(size=900) > 0, {}


def messy_inputs(rng):
    frame, score = table(rng)
    X, y = frame[["a", "c"]].assign(d=rng.normal(size=900), e=rng.normal(size=900)).to_numpy(), score
    twice, order = rng.permutation(np.repeat(np.arange(300), 2)), np.argsort(y)
    walks = rng.normal(size=(700, 5)).cumsum(0)
    rare = np.flatnonzero(y > 1.6)
    first, second = rng.choice(rare, (2, 600))
    made = X[first] + rng.random((600, 1)) * (X[second] - X[first])
    subject = np.repeat(np.arange(60), 15)
    yield "pandas", frame, np.where(y > 0, "yes", "no"), {}
    yield "polars", pl.from_pandas(frame), y, {}
    yield "objects", frame[["a", "town"]].to_numpy(), y > 0, {}
    yield "missing targets", frame, np.where(frame.c > 1.5, np.nan, y), {}
    yield "copies", X[twice], y[twice] > 0, {}
    yield "near copies", X[twice] + 1e-3 * rng.normal(size=(600, 4)), y[twice], {}
    yield "interpolated", np.r_[X, made], np.r_[y > 1.6, np.ones(600, bool)], {}
    yield "row number", np.c_[np.arange(900), X[order]], y[order] > 0, {}
    yield "drift", walks[:, 1:], walks[:, 0], {}
    yield "drifting classes", walks[:, 1:], walks[:, 0] > np.median(walks[:, 0]), {}
    yield "sentinel cells", np.where(rng.random(X.shape) < 0.03, -999, X), y, {}
    yield "sentinel targets", X, np.where(rng.random(900) < 0.03, -999, y), {}
    yield "stray class", X, np.where(np.arange(900) < 2, 7, y > 0), {}
    yield "leak", frame.assign(copy=y > 0), y > 0, {}
    yield "leak of a quantity", frame.assign(copy=2 * y, gap=np.where(y > 1, np.nan, frame.c)), y, {}
    yield "leak of a label", frame.assign(copy=y > 0), np.c_[y > 0, frame.c > 2], {}
    yield "subjects", frame.assign(patient_id=subject), rng.normal(size=60)[subject] + y, {}


def attempt(call):
    try:
        return call()
    except ValueError as error:
        return f"ValueError: {error}"


def results(X, y, options):
    report = separatix.diagnose(X, y, **options)
    found = {
        "report": report.to_dict(terse=False),
        "text": str(report),
        "page": len(report.to_html()) // 1000,
    }
    found["suspects"] = attempt(lambda: report.suspect_rows().to_dict())
    if len(y) in (500, 900) or np.ndim(y) == 2:
        found["curve"] = attempt(lambda: report.learning_curve().to_dict())
        found["terms"] = attempt(lambda: report.nonlinear_terms(2).to_dict())
        found["drivers"] = attempt(lambda: report.drivers().to_dict()["per_attribute"])
    found["summary"] = dict(report.evaluation.metrics.summarize())
    found["target"] = report.evaluation.data.target().rows()
    if isinstance(X, np.ndarray) and X.dtype.kind == "f" and len(y) > 100:
        regression = report.target["mode"] == "regression"
        model = (tree.DecisionTreeRegressor if regression else tree.DecisionTreeClassifier)(random_state=0)
        evaluation = separatix.evaluate(model, X, y)
        checks = evaluation.checks.summarize(ignore="slower_than_ladder")
        found |= {"evaluation": evaluation.to_dict(), "checks": [*checks.issues, *checks.tips]}
    return json.loads(json.dumps(found, default=lambda value: value.tolist()))


def differences(old, new, path=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            if not TIMED.search(key):
                yield from differences(old.get(key, "(absent)"), new.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from differences(*pair, f"{path}[]")
    elif isinstance(old, float) and isinstance(new, float):
        if not np.isclose(old, new, TOLERANCE, TOLERANCE, equal_nan=True):
            yield path, old, new
    elif old != new and "times the time" not in str(old):
        yield path, old, new


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--compare", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    now = {name: results(*rest) for name, *rest in (*plain_inputs(rng), *messy_inputs(rng))}
    if not args.compare:
        args.file.write_text(json.dumps(now))
        return 0
    seen = Counter()
    for name, old in json.loads(args.file.read_text()).items():
        for path, before, after in differences(old, now[name]):
            seen[path] += 1
            if seen[path] == 1:
                print(f"{name}{path}\n  - {str(before)[:300]}\n  + {str(after)[:300]}")
    print(f"{len(now)} inputs, {len(seen)} fields differ")
    return bool(seen)


if __name__ == "__main__":
    sys.exit(main())
