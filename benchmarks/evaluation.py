"""Time evaluate, its metric summary and all checks beside skore 0.28, on the same estimator and folds.

    python -m venv peer && peer/bin/pip install "skore==0.28.*"
    python benchmarks/evaluation.py --peer-python peer/bin/python

Each side runs in a fresh process, after a small first call, so imports are not timed. "summary" is
evaluate plus the metric summary, best of several. "checks" is every check on a fresh evaluation, once.
The two libraries' checks are not the same list. "floor" is the fits and predictions alone, in a plain loop.
"""

import argparse
import json
import subprocess
import sys
import timeit
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def make_inputs(rows, columns):
    X, y = make_classification(rows, columns, n_informative=columns // 2, n_redundant=0, random_state=0)
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y, name="y")


def ours(X, y):
    from separatix import evaluate

    evaluation = evaluate(LogisticRegression(), X, y, cv=FOLDS)
    return evaluation, evaluation.metrics.summarize()["accuracy"][0]


def peer(X, y):
    from skore import evaluate

    report = evaluate(LogisticRegression(), X, y, splitter=FOLDS)
    return report, report.metrics.summarize().frame().loc["accuracy"].iloc[0]


def floor(X, y):
    scores = []
    for train, test in FOLDS.split(X, y):
        model, held_out = LogisticRegression().fit(X.iloc[train], y.iloc[train]), X.iloc[test]
        model.predict_proba(held_out)
        scores.append(np.mean(model.predict(held_out) == y.iloc[test]))
    return None, np.mean(scores)


def measure(side, rows, columns, repeats, checks):
    run = {"ours": ours, "peer": peer, "floor": floor}[side]
    checks = checks and side != "floor"
    first, _ = run(*make_inputs(60, 4))
    if checks:
        first.checks.summarize()
    call = partial(run, *make_inputs(rows, columns))
    evaluation, accuracy = call()
    seconds = {"summary": min(timeit.repeat(call, number=1, repeat=repeats)), "accuracy": float(accuracy)}
    if checks:
        seconds["checks"] = timeit.timeit(evaluation.checks.summarize, number=1)
    return seconds


def ask(python, *task):
    command = [python, __file__, "--measure", json.dumps(task)]
    return json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1]
    )


def report(rows, columns, args):
    task = (rows, columns, args.repeats, not args.skip_checks)
    own, least = ask(sys.executable, "ours", *task), ask(sys.executable, "floor", *task)
    other = args.peer_python and ask(args.peer_python, "peer", *task)
    for result in filter(None, (least, other)):
        if abs(result["accuracy"] - own["accuracy"]) > 1e-3:
            raise SystemExit(f"The accuracies differ: {own['accuracy']} and {result['accuracy']}.")
    for job in ("summary",) if args.skip_checks else ("summary", "checks"):
        line = f"{job:<8}{rows:>8,} x {columns} {own[job]:8.3f} s"
        if other:
            line += f" | skore {other[job]:8.3f} s, {other[job] / own[job]:5.1f}x ours"
        print(line + (f" | floor {least[job]:.3f} s" if job in least else ""), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer-python", help="a Python that has skore; without it only separatix is timed")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 100_000])
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--skip-checks", action="store_true", help="skore's take minutes")
    parser.add_argument("--measure", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        print("\n" + json.dumps(measure(*args.measure)))
        return
    for rows in args.rows:
        report(rows, args.columns, args)


if __name__ == "__main__":
    main()
