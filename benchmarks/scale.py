"""Time and memory past the row budget, and with very many columns, classes or labels.

    python benchmarks/scale.py

Memory is the peak that Python and NumPy allocate during the call, measured in a second, untimed run.
"""

import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import datasets
import numpy as np

from separatix import SeparabilityDiagnostic, diagnose


def measure(name, call):
    start = perf_counter()
    result = call()
    seconds = perf_counter() - start
    tracemalloc.start()
    call()
    print(f"| {name} | {seconds:.2f} s | {tracemalloc.get_traced_memory()[1] / 2**20:,.0f} MB |", flush=True)
    tracemalloc.stop()
    return result


def mapped(n_rows, folder):
    X, y = datasets.binary(n_rows, 10)
    np.save(path := Path(folder) / f"{n_rows}.npy", X.astype(np.float32))
    return np.load(path, mmap_mode="r"), y


def main():
    print("| call | time | added memory |\n|---|--:|--:|")
    diagnose(*datasets.binary(200))
    with TemporaryDirectory() as folder:
        all_X, all_y = mapped(10_000_000, folder)
        for n_rows in (200_000, 2_000_000, len(all_y)):
            X, y = all_X[:n_rows], all_y[:n_rows]  # one problem, so that only the size differs
            measure(f"diagnose, {n_rows:,} mapped rows", partial(diagnose, X, y))
            fitted = measure(f"fit with refit, {n_rows:,}", partial(SeparabilityDiagnostic().fit, X, y))
            measure(f"predict, {n_rows:,}", partial(fitted.predict, X))
    measure("1,000,000 sparse columns, 20,000 rows", partial(diagnose, *datasets.text(20_000, 1_000_000)))
    measure("200 classes, 20,000 rows", partial(diagnose, *datasets.classes(20_000, 20, 200)))
    measure("500 labels, 20,000 rows", partial(diagnose, *datasets.labels(20_000, 20, 500)))


if __name__ == "__main__":
    main()
