"""Time the command line from a cold start, and a frame beside the same data already encoded.

Run: python benchmarks/tables.py [--folder FOLDER] [--parquet-rows 200000 10000000]
"""

import argparse
import csv
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import duckdb
import numpy as np
import pandas as pd

from separatix import diagnose
from separatix.data.files import read_table
from separatix.data.tables import TableEncoder


def generate(folder, sizes):
    """Write tables of numbers, categories, dates, text and IDs, and their index."""
    rng, index = np.random.default_rng(0), ["file,target"]
    words = np.array([f"word{number}" for number in range(300)])
    for n in sizes:
        frame = pd.DataFrame(rng.normal(size=(n, 8)).round(3)).add_prefix("x")
        frame["x1"] = frame["x1"].mask(rng.random(n) < 0.1)
        frame["town"], frame["shop"] = rng.choice(words[:8], n), rng.choice(words[:60], n)
        frame["day"] = np.datetime64("2023-01-01") + rng.integers(700, size=n)
        frame["ticket"] = [f"T{number}" for number in rng.permutation(n)]
        price = frame["x0"] + frame["x2"] ** 2 + (frame["town"] == "word0") + rng.normal(size=n)
        remarks = list(map(" ".join, rng.choice(words, (n, 6))))
        frame.assign(y=price).to_csv(folder / f"prices_{n}.csv", index=False)
        frame.assign(remark=remarks, y=price > 1).to_csv(folder / f"text_{n}.csv", index=False)
        index += [f"prices_{n}.csv,y", f"text_{n}.csv,y"]
    (folder / "index.csv").write_text("\n".join(index))


def seconds(job, repeats):
    return min(repeat(job, number=1, repeat=repeats))


def cold_start(path, target, repeats):
    command = [sys.executable, "-m", "separatix", "diagnose", path, "--target", target]
    return seconds(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL), repeats)


def time_tables(folder, repeats):
    print(f"{'file':<20}{'rows':>8}{'command':>9}{'frame':>8}{'encoded':>9}{'ratio':>7}  verdict")
    for entry in csv.DictReader((folder / "index.csv").read_text(encoding="utf-8").splitlines()):
        path = folder / entry["file"]
        table = read_table(path, entry["target"])
        y, X = table.frame.pop(table.targets[0]), table.frame
        verdict = diagnose(X, y).recommendation  # also warms up
        frame, encoded = (
            seconds(partial(diagnose, data, y), repeats) for data in (X, TableEncoder().fit_transform(X))
        )
        command = cold_start(path, entry["target"], repeats)
        print(
            f"{path.name:<20}{len(X):>8,}{command:>8.2f}s{frame:>7.2f}s{encoded:>8.2f}s"
            f"{frame / encoded:>6.2f}x  {verdict}"
        )


def time_parquet(path, sizes, repeats):
    columns = ", ".join(
        f"(hash(i, {j}, i * {2 * j + 3}) % 100003 / 100003)::FLOAT AS x{j}" for j in range(20)
    )
    first = None
    for n in sizes:
        rows = f"SELECT {columns}, x0 + x1 + hash(i) % 1009 / 1009 > 1.5 AS y FROM range({n}) AS rows(i)"
        duckdb.sql(rows).write_parquet(str(path))
        taken = cold_start(path, "y", repeats)
        first = first or taken
        print(f"Parquet, {n:,} rows by 20 columns: {taken:.2f}s, {taken / first:.2f}x the first")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--folder", type=Path, help="CSV files, and an index.csv with columns file and target"
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 10_000], help="of the generated files")
    parser.add_argument("--parquet-rows", type=int, nargs="*", default=[200_000, 10_000_000])
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if args.folder is None:
            generate(Path(scratch), args.rows)
        time_tables(args.folder or Path(scratch), args.repeats)
        time_parquet(Path(scratch, "long.parquet"), args.parquet_rows, args.repeats)


if __name__ == "__main__":
    main()
