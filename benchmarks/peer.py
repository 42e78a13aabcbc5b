"""Time a default diagnosis beside the unrelated PyPI package of the same name.

    python benchmarks/peer.py --peer-python PATH [--limit SECONDS] [--folder FOLDER [NAME ...]]

PATH is the Python of an environment with separatix==0.1.1 from PyPI, which runs as a black box on one BLAS
thread, its fastest setting. Each run is a fresh, warmed-up process.
A run stopped at the limit counts as the limit.
The data is generated, unless a folder is given, with an index.csv (name, task, n_rows, n_features) and
NAME.npz (X, y and perhaps groups).
"""

import argparse
import os
import subprocess
import sys
import warnings
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

import datasets

LARGE = 100_000  # cells
CASES = {
    "small": [("binary", 300, 12), ("regression", 700, 8), ("classes", 1500, 15, 6), ("labels", 800, 30, 5)],
    "large": [
        ("binary", 30_000, 40),
        ("regression", 25_000, 25),
        ("classes", 12_000, 30, 12),
        ("binary", 3000, 500),
        ("text", 4000),
    ],
}


def stored_cases(folder, names):
    tables = datasets.listed_in(folder)
    cases = {"small": [], "large": []}
    for name in names or tables:
        n_cells = int(tables[name]["n_rows"]) * int(tables[name]["n_features"])
        cases["large" if n_cells >= LARGE else "small"].append((tables[name]["task"], "from", folder, name))
    return {size: listed for size, listed in cases.items() if listed}


def load(kind, *details):
    if details[0] == "from":
        return datasets.stored_arrays(Path(details[1]), details[2])
    return *getattr(datasets, kind)(*map(int, details)), None


def time_here(kind, *details):
    from separatix import diagnose

    warnings.simplefilter("ignore")
    diagnose(*datasets.binary(100, 4))
    X, y, groups = load(kind, *details)
    options = {"target_mode": "regression"} if kind == "regression" else {}
    start = perf_counter()
    diagnose(X, y, groups=groups, random_state=0, **options)
    print(perf_counter() - start)


def time_in(python, case, limit, **settings):
    command = [python, __file__, "--here", *map(str, case)]
    try:
        return float(subprocess.check_output(command, env=os.environ | settings, timeout=limit))
    except subprocess.TimeoutExpired:
        return limit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--peer-python")
    parser.add_argument("--limit", type=float, default=60)
    parser.add_argument("--here", nargs="+", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.here:
        time_here(*args.here)
        return
    if not args.peer_python:
        parser.error("--peer-python is required")
    all_cases = stored_cases(args.folder, args.names) if args.folder else CASES
    for size, cases in all_cases.items():
        ratios = []
        for case in cases:
            ours = time_in(sys.executable, case, args.limit)
            theirs = time_in(
                args.peer_python, case, args.limit, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"
            )
            ratios.append(theirs / ours)
            print(f"{case[0]} {case[-1]!s:20} {ours:6.2f} s {ratios[-1]:6.1f}x", flush=True)
        print(f"{size}: {geometric_mean(ratios):.1f}x, from {min(ratios):.1f}x to {max(ratios):.1f}x")


if __name__ == "__main__":
    main()
