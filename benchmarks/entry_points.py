"""Time every public entry point, on a small and a large input, as multiples of a plain diagnosis.

python benchmarks/entry_points.py [--small ROWS] [--large ROWS] [NAME ...]
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import datasets
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

from separatix import DiagnosticReport, SeparabilityDiagnostic, compare, diagnose, evaluate, stability


def entry_points(n, folder):
    """Yield each name with a function that sets up, untimed, the call to time."""
    X, y = datasets.binary(n)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(X).add_prefix("x").assign(town=rng.choice(list("abcdefgh"), n))
    run, report = partial(partial, diagnose), partial(diagnose, X, y)
    yield "diagnose", lambda: run(X, y)
    yield "one thread", lambda: run(X, y, n_jobs=1)
    yield "n_jobs=2", lambda: run(X, y, n_jobs=2)
    yield "fit with refit", lambda: partial(SeparabilityDiagnostic().fit, X, y)
    yield "fit with the blend", lambda: partial(SeparabilityDiagnostic(refit="best").fit, X, y)
    yield "to_sklearn", lambda: SeparabilityDiagnostic().fit(frame, y).to_sklearn
    yield "predict", lambda: partial(SeparabilityDiagnostic().fit(X, y).predict, X)
    yield "regression", lambda: run(*datasets.regression(n))
    yield "skewed amounts", lambda: run(X, np.exp(datasets.regression(n)[1] / 5), target_mode="regression")
    yield "survival", lambda: run(*datasets.survival(n), target_mode="survival")
    yield "frame", lambda: run(frame, y)
    yield "time column", lambda: run(frame.assign(day=np.arange(n) // 5), y, time_column="day")
    yield "missing cells", lambda: run(np.where(rng.random(X.shape) < 0.1, np.nan, X), y)
    yield "sparse text", lambda: run(*datasets.text(n))
    yield "embeddings (768)", lambda: run(*datasets.binary(n, 768))
    yield "10 labels", lambda: run(*datasets.labels(n))
    yield "20 classes", lambda: run(*datasets.classes(n))
    yield "groups", lambda: run(X, y, groups=rng.integers(n // 10, size=n))
    yield "weights", lambda: run(X, y, sample_weight=rng.uniform(0.5, 2, n))
    yield "preprocessor", lambda: run(X, y, preprocessor=StandardScaler())
    yield "scoring=roc_auc", lambda: run(X, y, scoring="roc_auc")
    yield "budget=fast", lambda: run(X, y, budget="fast")
    yield "budget=extended", lambda: run(X, y, budget="extended")
    yield "MLP probes", lambda: run(X, y, mlp_probes=True)
    yield "evaluate", lambda: partial(evaluate, LogisticRegression(), X, y)
    yield "checks", lambda: report().evaluation.checks.summarize
    for method in (
        "curves",
        "drivers",
        "learning_curve",
        "nonlinear_terms",
        "suspect_rows",
        "to_json",
        "to_html",
    ):
        yield method, lambda method=method: getattr(report(), method)
    yield "added_value", lambda: partial(diagnose(frame, y).added_value, {"new": ["x0", "town"]})
    yield "decision", lambda: partial(report().decision, cost_false_positive=1, cost_false_negative=5)
    yield "compare", lambda: partial(compare, {"a": report(), "b": report(random_state=1)})
    yield "stability", lambda: partial(stability, [report(), report(random_state=1)])
    yield "full JSON and back", lambda: partial(json_round_trip, report())
    yield "command line, cold", lambda: command_line(frame.assign(y=y), folder)
    for jobs in (1, 2):
        search = GridSearchCV(
            SeparabilityDiagnostic(), {"min_gain": [0.01, 0.02]}, cv=3, n_jobs=jobs, refit=False
        )
        yield f"search, n_jobs={jobs}", lambda search=search: partial(search.fit(X[:200], y[:200]).fit, X, y)


def json_round_trip(report):
    return DiagnosticReport.from_json(report.to_json(terse=False))


def command_line(frame, folder):
    frame.to_csv(path := Path(folder) / "table.csv", index=False)
    return partial(
        subprocess.check_output, [sys.executable, "-m", "separatix", "diagnose", path, "--target", "y"]
    )


def seconds(prepare):
    """Return the best of up to three fresh runs."""
    times = []
    while len(times) < 3 and sum(times) < 1:
        call, start = prepare(), perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--small", type=int, default=600)
    parser.add_argument("--large", type=int, default=50_000)
    args = parser.parse_args()
    print(f"| entry point | {args.small:,} rows | {args.large:,} rows |\n|---|--:|--:|")
    with TemporaryDirectory() as folder:
        units = None
        for (name, small), (_, large) in zip(
            *(entry_points(n, folder) for n in (args.small, args.large)), strict=True
        ):
            if units is None:
                units = seconds(small), seconds(large)
                print(f"| {name} | 1 = {units[0]:.2f} s | 1 = {units[1]:.2f} s |")
            elif name in args.names or not args.names:
                print(
                    f"| {name} | {seconds(small) / units[0]:.2f} | {seconds(large) / units[1]:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
