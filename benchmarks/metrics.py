"""Time the full classification report beside scikit-learn's. Run: python benchmarks/metrics.py"""

import argparse
from timeit import repeat

import numpy as np
from sklearn import metrics

from separatix.metrics import classification_report


def seconds(report, y_true, y_pred, repeats):
    return min(repeat(lambda: str(report(y_true, y_pred)), number=1, repeat=repeats))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=args.rows)
    predicted = np.where(rng.random(args.rows) < 0.8, truth, rng.integers(10, size=args.rows))
    names = np.array([f"class {code}" for code in range(10)])
    print(f"{args.rows:,} rows, 10 classes\n{'labels':<16}{'separatix':>11}{'scikit-learn':>14}{'ratio':>8}")
    for kind, labels in {
        "integers": np.arange(10),
        "strings": names,
        "objects": names.astype(object),
    }.items():
        data = labels[truth], labels[predicted], args.repeats
        ours, theirs = seconds(classification_report, *data), seconds(metrics.classification_report, *data)
        print(f"{kind:<16}{ours:>10.3f}s{theirs:>13.3f}s{theirs / ours:>7.1f}x")


if __name__ == "__main__":
    main()
