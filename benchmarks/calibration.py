"""How often the verdict is wrong, on simulated data whose truth is known.

    python benchmarks/calibration.py [--draws N] [--first-seed S] [--jobs J]

Each draw picks its size, columns, target and grouping at random, and is diagnosed three times: with no
signal, with a linear signal, and with a product or a bend added. A draw of 300 rows or more is diagnosed
once more, on a truth that needs a kernel or trees. The output is the tables of doc/method.md.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed

from separatix import diagnose

ROWS = {30: 0.15, 100: 0.25, 300: 0.25, 1000: 0.2, 3000: 0.11, 20_000: 0.04}
COLUMNS = {2: 0.2, 10: 0.35, 50: 0.25, 300: 0.14, 2000: 0.06}
TARGETS = ("two classes", "rare class", "four classes", "multilabel", "regression", "three targets")
TRUTHS = ("noise", "linear", "nonlinear")
LINEAR = "linear_likely_sufficient"
SMOOTH = "smooth_nonlinear_recommended"
NEEDS = {"ripples": "kernel_or_local_recommended", "rules": "high_capacity_or_partitioning_recommended"}
BOTTLENECK = "feature_or_target_bottleneck_likely"
NO_MODEL = {BOTTLENECK, "insufficient_data_or_unreliable_geometry", "inconclusive"}


@dataclass(frozen=True)
class Design:
    rows: int
    columns: int
    target: str
    grouped: bool


def pick_design(rng):
    rows, columns = (int(rng.choice(list(sizes), p=list(sizes.values()))) for sizes in (ROWS, COLUMNS))
    return Design(rows, columns, str(rng.choice(TARGETS)), bool(rng.random() < 0.3))


def make_columns(design, groups, rng):
    """Independent, correlated, or a mix of skewed columns and flags; partly shared within a group."""
    X = rng.normal(size=(design.rows, design.columns))
    if design.grouped:
        X = 0.7 * X + 0.7 * rng.normal(size=X.shape)[groups]
    style = rng.integers(3)
    if style == 1:
        X = 0.8 * X + 0.6 * rng.normal(size=(design.rows, 3))[:, np.arange(design.columns) % 3]
    if style == 2:
        X[:, 2::3], X[:, 3::3] = np.exp(0.7 * X[:, 2::3]), X[:, 3::3] > 0.8
    return X


def make_signal(X, truth, n_outputs, rng):
    """A linear part on three columns or on all, of deviation 1.5; the nonlinear part is as large again."""
    if truth == "noise":
        return np.zeros((len(X), n_outputs))
    if truth in NEEDS:
        shape = ripples if truth == "ripples" else rules
        return 3 * standardise(np.column_stack([shape(standardise(X), rng) for _ in range(n_outputs)]))
    used = X[:, : rng.choice([3, X.shape[1]])]
    signal = standardise(used @ rng.normal(size=(used.shape[1], n_outputs)))
    if truth == "nonlinear":
        bend = standardise([X[:, :1] * X[:, 1:2], np.abs(X[:, :1])][rng.integers(2)])
        signal = signal + bend * np.resize([1, -1], n_outputs)
    return 1.5 * signal


def ripples(X, rng):
    """Waves along two oblique directions, which no low polynomial, single curve or few cuts follow."""
    directions = np.linalg.qr(rng.normal(size=(min(3, X.shape[1]), 2)))[0]
    first, second = standardise(X[:, : len(directions)] @ directions).T
    return np.sin(2.5 * first) * np.sin(2.5 * second)


def rules(X, rng):
    """Nested thresholds on up to five columns."""
    used = X[:, rng.permutation(5) % X.shape[1]]
    a, b, c, d, e = (used > np.quantile(used, rng.uniform(0.3, 0.7, 5), axis=0).diagonal()).T
    return np.where(a, b ^ c, d & ~e).astype(float)


def standardise(values):
    return (values - values.mean(0)) / (values.std(0) + 1e-12)


def simulate(seed, truth):
    rng = np.random.default_rng(seed)
    design = pick_design(rng)
    groups = rng.integers(max(8, design.rows // rng.choice([4, 20])), size=design.rows)
    if truth in NEEDS:  # among many idle columns, no family finds these
        design = replace(design, columns=3 if truth == "ripples" else 10)
    X = make_columns(design, groups, rng)
    n_outputs = {"four classes": 4, "multilabel": 5, "three targets": 3}.get(design.target, 1)
    latent = make_signal(X, truth, n_outputs, rng)
    if design.grouped:
        latent += 0.7 * rng.normal(size=latent.shape)[groups]
    return design, X, make_target(design.target, latent, rng), groups if design.grouped else None


def make_target(target, latent, rng):
    if target in ("regression", "three targets"):
        return (latent + 1.5 * rng.standard_t(8, size=latent.shape)).squeeze()
    if target == "four classes":
        return (latent + rng.gumbel(size=latent.shape)).argmax(1)
    noisy = latent + rng.logistic(size=latent.shape)
    shares = {"two classes": [0.5], "rare class": [0.05]}.get(target, [0.5, 0.3, 0.2, 0.1, 0.05])
    cuts = [np.quantile(column, 1 - share) for column, share in zip(noisy.T, shares, strict=True)]
    return (noisy > cuts).astype(int).squeeze()


def run(seed, truth):
    design, X, y, groups = simulate(seed, truth)
    report = diagnose(X, y, groups=groups, random_state=seed, topology="off", n_jobs=1)
    assert not report.errors, (seed, truth, report.errors)
    return design, truth, report.recommendation, report.confidence


def escalates(verdict):
    return verdict not in NO_MODEL and verdict != LINEAR


def is_wrong(truth, verdict):
    """Declining to judge is not wrong; naming the wrong answer is."""
    if truth == "noise":
        return verdict not in NO_MODEL
    if truth in NEEDS:
        return verdict in (BOTTLENECK, LINEAR, SMOOTH)
    return verdict == BOTTLENECK or (escalates(verdict) if truth == "linear" else verdict == LINEAR)


def share(flags):
    flags = list(flags)
    return f"{np.mean(flags):.1%}" if flags else "-"


def print_rates(results):
    slices = {"all": lambda design: True}
    slices |= {f"{n:,} rows": lambda design, n=n: design.rows == n for n in ROWS}
    slices |= {f"{n:,} columns": lambda design, n=n: design.columns == n for n in COLUMNS}
    slices |= {target: lambda design, target=target: design.target == target for target in TARGETS}
    slices |= {"with groups": lambda design: design.grouped, "no groups": lambda design: not design.grouped}
    print("| data | draws | false signal | false escalation | finds the signal | finds the nonlinearity |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, within in slices.items():
        noise, linear, nonlinear = (
            [v for d, t, v, _ in results if t == truth and within(d)] for truth in TRUTHS
        )
        rates = (
            share(verdict not in NO_MODEL for verdict in noise),
            share(map(escalates, linear)),
            share(verdict not in NO_MODEL for verdict in linear),
            share(map(escalates, nonlinear)),
        )
        print(f"| {name} | {len(noise):,} | {' | '.join(rates)} |")


def print_families(results):
    print("\n| truth | rows | draws | its own family | the other rich one | linear or smooth | no family |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for truth, own in NEEDS.items():
        for label, sizes in (("300", (300,)), ("1,000 or more", (1000, 3000, 20_000))):
            found = [v for d, t, v, _ in results if t == truth and d.rows in sizes]
            kinds = ({own}, set(NEEDS.values()) - {own}, {LINEAR, SMOOTH}, NO_MODEL)
            rates = " | ".join(share(verdict in kind for verdict in found) for kind in kinds)
            print(f"| {truth} | {label} | {len(found):,} | {rates} |")


def truths_of(seed):
    is_large = pick_design(np.random.default_rng(seed)).rows >= 300
    return (*TRUTHS, list(NEEDS)[seed % 2]) if is_large else TRUTHS


def print_confidence(results):
    print("\n| confidence | verdicts | wrong | of which: claimed too much | missed what was planted |")
    print("|---|--:|--:|--:|--:|")
    for level in ("high", "medium", "low"):
        named = [
            (t, v)
            for _, t, v, confidence in results
            if confidence == level and v not in NO_MODEL - {BOTTLENECK}
        ]
        wrong = [is_wrong(*pair) for pair in named]
        missed = [
            bad and (t not in ("noise", "linear") or v == BOTTLENECK)
            for bad, (t, v) in zip(wrong, named, strict=True)
        ]
        too_much = [bad and not miss for bad, miss in zip(wrong, missed, strict=True)]
        print(f"| {level} | {len(named):,} | {share(wrong)} | {share(too_much)} | {share(missed)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1500)
    parser.add_argument("--first-seed", type=int, default=100_000)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.draws)
    results = Parallel(args.jobs)(delayed(run)(seed, truth) for seed in seeds for truth in truths_of(seed))
    print_rates(results)
    print_families(results)
    print_confidence(results)


if __name__ == "__main__":
    main()
