"""Time find_drivers beside process-improve 2.2.0, and at ten times the rows and the columns.

Run: python benchmarks/drivers.py --peer-python PATH
"""

import argparse
import subprocess
from timeit import repeat

import numpy as np
import pandas as pd

SETTINGS = {"n_components": 2, "n_permutations": 199, "random_state": 0}


def frames(rows, columns):
    """Return a target that passes the gate at every size, so that the shuffles always run."""
    rng = np.random.default_rng(0)
    signal, X = rng.normal(size=(rows, 1)), rng.normal(size=(rows, columns))
    X[:, : max(1, columns // 4)] += 2 * signal
    Y = pd.DataFrame(signal + 0.3 * rng.normal(size=(rows, 1)), columns=["y"])
    return pd.DataFrame(X).add_prefix("x"), Y


def seconds(analyse, repeats):
    def run():
        if not analyse()["per_attribute"][0]["predictable"]:
            raise RuntimeError("The target failed the gate, so no shuffles were timed.")

    return min(repeat(run, number=1, repeat=repeats))


def time_ours(rows, columns):
    from separatix.drivers import find_drivers

    X, Y = frames(rows, columns)
    return seconds(lambda: find_drivers(X, Y, **SETTINGS).to_dict(), 5)


def time_peer(rows, columns):
    from process_improve.sensory.analysis import find_predictive_descriptors

    X, Y = frames(rows, columns)
    return seconds(lambda: find_predictive_descriptors(Y, X, **SETTINGS), 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="a Python that has process-improve")
    parser.add_argument("--sizes", nargs="+", default=["30x20", "200x50"], metavar="ROWSxCOLUMNS")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    for size in args.sizes:
        rows, columns = map(int, size.split("x"))
        if args.as_peer:
            print(time_peer(rows, columns))
            continue
        ours = time_ours(rows, columns)
        print(f"{size}: separatix {ours * 1000:.1f} ms")
        if args.peer_python:
            command = [args.peer_python, __file__, "--as-peer", "--sizes", size]
            theirs = float(subprocess.check_output(command))
            print(f"  process-improve {theirs:.2f} s, {theirs / ours:.0f}x as long")
        print(f"  ten times the rows costs {time_ours(10 * rows, columns) / ours:.1f}x")
        print(f"  ten times the columns costs {time_ours(rows, 10 * columns) / ours:.1f}x")


if __name__ == "__main__":
    main()
