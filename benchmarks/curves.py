"""Time performance tables beside rtichoke 0.1.35, and again at ten times the rows.

    python -m venv peer && peer/bin/pip install rtichoke==0.1.35 "polars<2"
    python benchmarks/curves.py --peer-python peer/bin/python

Each figure is the best of several calls after a first one, so imports are not timed.
"""

import argparse
import subprocess
import timeit
from functools import partial

import numpy as np

HORIZON = 5.0
CASES = [(10_000, False), (200_000, False), (5_000, True)]


def make_inputs(rows, timed):
    """Return calibrated probabilities, with outcomes that are plain, or censored and competing."""
    rng = np.random.default_rng(0)
    p = rng.beta(2, 4, rows)
    if not timed:
        return {"probs": {"m": p}, "reals": (rng.random(rows) < p).astype(int)}
    ends = [rng.uniform(0, 15, rows), rng.exponential(-HORIZON / np.log1p(-p)), rng.exponential(20, rows)]
    return {"probs": {"m": p}, "reals": np.argmin(ends, axis=0), "times": np.min(ends, axis=0)}


def best_seconds(call, repeats):
    call()
    return min(timeit.repeat(call, number=1, repeat=repeats))


def time_peer(rows, timed, repeats):
    import rtichoke

    at_horizon = partial(rtichoke.prepare_performance_data_times, fixed_time_horizons=[HORIZON])
    tabulate = at_horizon if timed else rtichoke.prepare_performance_data
    return best_seconds(partial(tabulate, **make_inputs(rows, timed), by=0.01), repeats)


def time_ours(rows, timed, repeats, smooth=False):
    from separatix.curves import performance_table

    table = partial(
        performance_table, **make_inputs(rows, timed), by=0.01, horizons=HORIZON if timed else None
    )
    return best_seconds((lambda: table().calibration("smooth")) if smooth else table, repeats)


def ask_peer(python, rows, timed, repeats):
    command = [python, __file__, "--as-peer", str(rows), str(int(timed)), "--repeats", str(repeats)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()[-1])


def report(label, rows, timed, args, smooth=False):
    ours, larger = (time_ours(n, timed, args.repeats, smooth) for n in (rows, 10 * rows))
    line = f"{label:<19}{'horizon' if timed else 'binary':<8}{rows:>9,} rows {1000 * ours:9.1f} ms"
    line += f" | 10x rows {1000 * larger:9.1f} ms, {larger / ours:4.1f}x the time"
    if args.peer_python and not smooth:
        peer = ask_peer(args.peer_python, rows, timed, args.repeats)
        line += f" | rtichoke {1000 * peer:8.1f} ms, {peer / ours:5.1f}x ours"
    print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer-python", help="a Python that has rtichoke; without it only scaling is timed")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--as-peer", type=int, nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_peer:
        print(time_peer(*args.as_peer, args.repeats))
        return
    for rows, timed in [*CASES, (200_000, True)]:
        report("table", int(rows * args.scale), timed, args)
    for timed in (False, True):
        report("smooth calibration", int(200_000 * args.scale), timed, args, smooth=True)


if __name__ == "__main__":
    main()
