"""Simulate how often find_drivers names a driver in pure noise, and how often it finds a planted one.

Run: python benchmarks/driver_error_rates.py
"""

import argparse

import numpy as np

from separatix.drivers import find_drivers


def rows(n, columns, draw="normal"):
    def make(rng):
        sample = getattr(rng, draw)
        return sample(size=(n, columns)), sample(size=n), None

    return make


def near_copies(rng):
    return (
        rng.normal(size=(60, 2)).repeat(2, axis=1) + 0.05 * rng.normal(size=(60, 4)),
        rng.normal(size=60),
        None,
    )


def grouped(sizes, x_within=1.0, y_within=1.0, draw="normal"):
    """Each value is its group's effect plus a share of the row's own."""

    def make(rng):
        sample, groups = getattr(rng, draw), np.repeat(np.arange(len(sizes)), sizes)
        X = sample(size=(len(sizes), 6))[groups] + x_within * sample(size=(len(groups), 6))
        return X, sample(size=len(sizes))[groups] + y_within * sample(size=len(groups)), groups

    return make


UNEQUAL = np.arange(1, 21)
DESIGNS = {
    "10 x 3": rows(10, 3),
    "30 x 6": rows(30, 6),
    "30 x 20": rows(30, 20),
    "200 x 1": rows(200, 1),
    "200 x 50": rows(200, 50),
    "60 x 6, skewed": rows(60, 6, "lognormal"),
    "60 x 4, two pairs of near copies": near_copies,
    "1,500 x 6 (k-fold)": rows(1500, 6),
    "20 groups of 10": grouped([10] * 20),
    "20 groups of 1 to 20": grouped(UNEQUAL),
    "  group-level target": grouped(UNEQUAL, y_within=0),
    "  group-level target and columns": grouped(UNEQUAL, 0, 0),
    "  weak group effects": grouped(UNEQUAL, 5, 5),
    "  skewed": grouped(UNEQUAL, draw="lognormal"),
    "19 groups of 4 and one of 100": grouped([4] * 19 + [100]),
    "6 groups of 5 to 30": grouped(np.arange(5, 31, 5)),
}


def rates(make, runs):
    rng = np.random.default_rng(0)
    false = found = 0
    for seed in range(runs):
        X, y, groups = make(rng)
        false += bool(find_drivers(X, y, groups=groups, random_state=seed).drivers["y"])
        if seed % 10 == 0:
            planted = find_drivers(X, y / y.std() + X[:, 0] / X[:, 0].std(), groups=groups, random_state=seed)
            found += planted.descriptors[0].is_predictive
    return false / runs, found / len(range(0, runs, 10))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print(f"{'design':<34}{'false driver':>13}{'planted found':>15}")
    for name, make in DESIGNS.items():
        false, found = rates(make, runs)
        print(f"{name:<34}{false:>13.1%}{found:>15.0%}", flush=True)


if __name__ == "__main__":
    main()
