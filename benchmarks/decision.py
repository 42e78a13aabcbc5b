"""How often the intervals of `decision` cover what the fitted diagnostic then does on 50,000 new rows.

python benchmarks/decision.py [--runs 100] [--rows 1000]
"""

import argparse

import numpy as np

from separatix import SeparabilityDiagnostic

COSTS = {"cost_false_positive": 1, "cost_false_negative": 9}
STAKES = {"costs": COSTS, "capacity": {"capacity": 0.1}}


def draw(rng, n_rows, is_curved):
    X = rng.normal(size=(n_rows, 5))
    signal = 1.5 * X[:, 0] - X[:, 1] * (X[:, 2] if is_curved else 1)
    return X, signal + rng.logistic(size=n_rows) > 2.5


def trial(seed, n_rows):
    """Yield each figure's name, whether its interval covers the truth, and its error."""
    rng = np.random.default_rng(seed)
    model = SeparabilityDiagnostic(random_state=seed).fit(*draw(rng, n_rows, seed % 2))
    X, happened = draw(rng, 50_000, seed % 2)
    risks = model.predict_proba(X)[:, 1]
    for name, stakes in STAKES.items():
        found = model.report_.decision(**stakes)
        acted = risks >= found.threshold
        false_positive, false_negative = COSTS.values()
        truth = {
            "share": acted.mean(),
            "precision": happened[acted].mean(),
            "recall": acted[happened].mean(),
            "cost": np.where(happened, false_negative * ~acted, false_positive * acted).mean(),
        }
        for measure, figure in found.rules["threshold"].items():
            is_covered = figure.low <= truth[measure] <= figure.high
            yield f"{name}: {measure}", is_covered, figure.point - truth[measure]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--rows", type=int, default=1000)
    args = parser.parse_args()
    results = {}
    for seed in range(args.runs):
        for name, *result in trial(seed, args.rows):
            results.setdefault(name, []).append(result)
    print("| figure | covered | mean error |\n|---|--:|--:|")
    for name, values in results.items():
        covered, error = np.mean(values, axis=0)
        print(f"| {name} | {covered:.0%} | {error:+.3f} |")


if __name__ == "__main__":
    main()
