"""Time all checks beside skore 0.28's, on the same estimator and folds, and the data checks alone.

    python -m venv peer && peer/bin/pip install skore==0.28.0
    python benchmarks/checks.py --peer-python peer/bin/python

Both sides cross-validate first, untimed, and cache their checks, so each is timed on one call.
"""

import argparse
import subprocess
import timeit
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

MODELS = {"linear": LogisticRegression(), "forest": RandomForestClassifier(50, random_state=0)}
FOLDS = KFold(5, shuffle=True, random_state=0)
SIZES = [(1_000, 20), (20_000, 30)]
SHAPES = [(500, 30), (20_000, 100), (5_000, 800), (20_000, 1_000_000)]


def time_peer(model, rows, columns):
    from skore import CrossValidationReport

    X, y = make_classification(rows, columns, random_state=0)
    return timeit.timeit(
        CrossValidationReport(MODELS[model], X, y, splitter=FOLDS).checks.summarize, number=1
    )


def cohort_of(X, y, cv=None):
    from separatix._cohort.building import build_cohort
    from separatix._cohort.inputs import check_inputs

    inputs = check_inputs(X, y, None, None, "auto")
    return build_cohort(inputs, cv=cv, max_rows=len(y), n_folds=5, repeat_rows=0, seed=0)


def time_ours(model, rows, columns):
    from separatix._evidence.estimators import run_estimators
    from separatix._evidence.study import Study
    from separatix.checks._suite import Checks

    cohort = cohort_of(*make_classification(rows, columns, random_state=0), FOLDS)
    checks = Checks(Study.of(cohort).with_runs(run_estimators({model: MODELS[model]}, cohort, [], None)))
    seconds = timeit.timeit(checks.summarize, number=1)
    assert not checks.summarize().errors
    return seconds


def time_data_checks(rows, columns, quantity):
    from separatix.checks._suite import check_data

    rng = np.random.default_rng(0)
    if columns > 10_000:
        X = sparse.random_array((rows, columns), density=50 / columns, format="csr", random_state=rng)
    else:
        X = np.where(rng.random((rows, columns)) < 0.02, np.nan, rng.normal(size=(rows, columns)))
    y = rng.normal(size=rows) if quantity else rng.integers(2, size=rows)
    return min(timeit.repeat(partial(check_data, cohort_of(X, y)), number=1, repeat=7))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer-python", help="a Python that has skore; without it only our side is timed")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every number of rows")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--as-peer", type=int, nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_peer:
        print(time_peer(args.models[0], *args.as_peer))
        return
    for rows, columns in SHAPES:
        rows = max(60, int(rows * args.scale))
        classes, quantity = (1000 * time_data_checks(rows, columns, each) for each in (False, True))
        print(
            f"data checks {rows:>7,} x {columns:<9,} classes {classes:6.1f} ms | quantity {quantity:6.1f} ms"
        )
    for model in args.models:
        for rows, columns in SIZES:
            rows = max(60, int(rows * args.scale))
            ours = time_ours(model, rows, columns)
            line = f"all checks  {rows:>7,} x {columns:<9,} {model:<7} {ours:6.2f} s"
            if args.peer_python:
                command = [
                    args.peer_python,
                    __file__,
                    "--models",
                    model,
                    "--as-peer",
                    str(rows),
                    str(columns),
                ]
                peer = float(subprocess.check_output(command, text=True).split()[-1])
                line += f" | skore {peer:7.2f} s, {peer / ours:5.1f}x ours"
            print(line, flush=True)


if __name__ == "__main__":
    main()
