"""Judge the verdicts on real datasets by tuned models of every family, as means over seeds.

    python benchmarks/verdicts.py FOLDER [--seeds 5]

The folder has an index.csv (name, task), NAME.npz (X, y and perhaps groups), and tuned_scores.json. That
gives, for each dataset, each family's best ``scores`` on the rows that `judged_rows` picks, and the
``peer``'s recommendation and confidence. The output is a table of doc/method.md.
"""

import argparse
import json
import warnings
from pathlib import Path

import datasets
import numpy as np

from separatix import diagnose
from separatix._probes.registry import FAMILIES

MAX_ROWS = 3000
FEWEST_IN_CLASS = 10
TOO_SIMPLE = 0.03  # of regret
NO_BETTER = 0.002  # than a simpler family


def judged_rows(y):
    rows = np.sort(np.random.RandomState(0).permutation(len(y))[:MAX_ROWS])
    if y.dtype.kind == "f":
        return rows
    _, codes, sizes = np.unique(y[rows], return_inverse=True, return_counts=True)
    return rows[sizes[codes] >= FEWEST_IN_CLASS]


def marks(recommendation, confidence, tuned):
    """Return the regret, and whether the verdict is wrong, is of high confidence, and is both."""
    scores = np.array([tuned[family.name] for family in FAMILIES])
    at = next((at for at, family in enumerate(FAMILIES) if family.verdict == recommendation), 0)
    regret = scores.max() - scores[at]
    is_wrong = regret > TOO_SIMPLE or (scores[:at] >= scores[at] - NO_BETTER).any()
    is_sure = confidence == "high"
    return regret, is_wrong, is_sure, is_wrong and is_sure


def our_marks(folder, table, tuned, seed):
    X, y, groups = datasets.stored_arrays(folder, table["name"])
    rows = judged_rows(y)
    mode = "regression" if table["task"] == "regression" else "auto"
    groups = None if groups is None else groups[rows]
    report = diagnose(X[rows], y[rows], groups=groups, target_mode=mode, random_state=seed)
    return marks(report.recommendation, report.confidence, tuned)


def print_row(name, found):
    """``found`` is (seeds, datasets, marks)."""
    totals = np.sum(found, axis=1)
    regret, wrong, sure, sure_and_wrong = totals.mean(0)
    spread = f" ({totals[:, 1].min():.0f} to {totals[:, 1].max():.0f})" if len(totals) > 1 else ""
    print(f"| {name} | {regret / len(found[0]):.4f} | {wrong:g}{spread} | {sure:g} | {sure_and_wrong:g} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = datasets.listed_in(args.folder)
    tuned = json.loads((args.folder / "tuned_scores.json").read_text())
    ours = [
        [our_marks(args.folder, tables[name], each["scores"], seed) for name, each in tuned.items()]
        for seed in range(args.seeds)
    ]
    peers = [
        marks(each["peer"]["recommendation"], each["peer"]["confidence"], each["scores"])
        for each in tuned.values()
    ]
    print(f"| on {len(tuned)} datasets | mean regret | wrong | high confidence | wrong among those |")
    print("|---|--:|--:|--:|--:|")
    print_row("separatix", ours)
    print_row("the PyPI package", [peers])


if __name__ == "__main__":
    main()
