"""How far the delivered models fall short of the best of some careful reference models, on raw tables.

    python benchmarks/probes.py FOLDER

The folder has an index.csv (name, target, task, held_back), a Parquet file for each table with a boolean
column held_back, and reference_scores.json, which gives each table's models' held-back ``score``.
A score is balanced accuracy or R². The output is a table of doc/method.md.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, r2_score

from separatix import SeparabilityDiagnostic


def shortfalls(folder, table, best):
    X = pd.read_parquet(folder / f"{table.name}.parquet")
    test, y = X.pop("held_back").to_numpy(), X.pop(table.target).to_numpy()
    score = r2_score if table.task == "regression" else balanced_accuracy_score
    for refit in (True, "best"):
        model = SeparabilityDiagnostic(target_mode=table.task, cv="shuffled", refit=refit)
        yield best - score(y[test], model.fit(X[~test], y[~test]).predict(X[test]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    references = json.loads((folder / "reference_scores.json").read_text())
    found = []
    for table in pd.read_csv(folder / "index.csv").query("held_back == 'rows'").itertuples():
        best = max(model["score"] for model in references[table.name].values())
        found.append(list(shortfalls(folder, table, best)))
    print(f"| on {len(found)} tables | mean shortfall | median | largest |\n|---|--:|--:|--:|")
    for name, gaps in zip(("the recommended probe", '`refit="best"`'), np.transpose(found), strict=True):
        print(f"| {name} | {gaps.mean():.3f} | {np.median(gaps):.3f} | {gaps.max():.3f} |")


if __name__ == "__main__":
    main()
