"""False-signal and false-escalation rates for counts, costs, wild targets, grades and survival.

Run: python benchmarks/targets.py [--runs 100] [--first-seed 0] [--kinds counts ...] [--truths noise ...]
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd

from separatix import diagnose

LINEAR = "linear_likely_sufficient"
NO_MODEL = {"feature_or_target_bottleneck_likely", "insufficient_data_or_unreliable_geometry", "inconclusive"}
TRUTHS = ("noise", "linear", "nonlinear")


def counts(signal, X, rng):
    spread = rng.gamma(2, 0.5, len(X)) if rng.random() < 0.5 else 1
    return rng.poisson(spread * np.exp(rng.uniform(-1, 2) + 0.7 * signal))


def costs(signal, X, rng):
    is_paid = rng.random(len(X)) < rng.choice([0.4, 0.75, 1])
    return rng.lognormal(5 + 0.7 * signal, rng.choice([0.4, 1, 2])) * is_paid


def wild(signal, X, rng):
    if rng.random() < 0.5:
        return signal + 0.5 * rng.standard_t(rng.choice([1, 2]), len(X))
    return (50 + 10 * signal + 5 * rng.normal(size=len(X))) * np.where(rng.random(len(X)) < 0.01, 100, 1)


def grades(signal, X, rng):
    latent = signal + rng.choice([0.4, 1, 2]) * rng.normal(size=len(X))
    shares = np.cumsum(rng.dirichlet(np.full(rng.integers(3, 10), 3)))[:-1]
    return pd.Categorical(np.searchsorted(np.quantile(latent, shares), latent), ordered=True)


def survival(signal, X, rng):
    """Weibull times. Half the time, follow-up depends on a column."""
    event = rng.exponential(np.exp(-rng.choice([0.6, 1.2]) * signal)) ** rng.uniform(0.5, 1.5)
    follow_up = rng.exponential(rng.choice([0.4, 2]) * np.exp(rng.choice([0, 0.7]) * X[:, -1]))
    return np.rec.fromarrays([event <= follow_up, np.minimum(event, follow_up)], names="event,time")


KINDS = {each.__name__: each for each in (counts, costs, wild, grades, survival)}


def run(kind, truth, seed):
    rng = np.random.default_rng([seed, list(KINDS).index(kind), TRUTHS.index(truth)])
    X = rng.normal(size=(rng.choice([200, 500, 1500]), rng.choice([4, 10, 25])))
    if rng.random() < 0.5:
        X = 0.8 * X + 0.6 * rng.normal(size=(len(X), 1))
    signal = X[:, :3] @ rng.normal(size=3)
    signal = signal / signal.std() * (truth != "noise")
    if truth == "nonlinear":
        signal = 0.6 * signal + [X[:, 0] * X[:, 1], 1.6 * np.abs(X[:, 0])][rng.integers(2)]
    mode = "auto" if kind in ("grades", "survival") else "regression"
    y = KINDS[kind](signal, X, rng)
    verdict = diagnose(X, y, target_mode=mode, topology="off", random_state=seed).recommendation
    return "none" if verdict in NO_MODEL else "linear" if verdict == LINEAR else "richer"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", default=list(KINDS), choices=KINDS)
    parser.add_argument("--truths", nargs="+", default=TRUTHS, choices=TRUTHS)
    args = parser.parse_args()
    print("| target | truth | no model | linear | richer |\n|---|---|--:|--:|--:|")
    for kind in args.kinds:
        for truth in args.truths:
            found = Counter(run(kind, truth, args.first_seed + at) for at in range(args.runs))
            print(
                f"| {kind} | {truth} | {found['none']} | {found['linear']} | {found['richer']} |", flush=True
            )


if __name__ == "__main__":
    main()
