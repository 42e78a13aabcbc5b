"""Cross-validate the Pipeline from to_sklearn() beside the probe that it stands for, on real tables.

Run: python benchmarks/takeaway.py FOLDER [--max-rows 2000] [--tables NAME ...] [--families NAME ...]

FOLDER holds NAME.parquet files, and an index.csv with the columns name, target and task. A column
called held_back is dropped. Each family's Pipeline, untuned, is fitted on the report's own folds and
scored by its deciding metric, beside that family's best probe.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from separatix import SeparabilityDiagnostic
from separatix._evidence.estimators import run_estimators
from separatix._probes.registry import FAMILIES


def read(folder, entry, max_rows):
    frame = pd.read_parquet(folder / f"{entry.name}.parquet").drop(columns="held_back", errors="ignore")
    frame = frame.sample(min(max_rows, len(frame)), random_state=0).sort_index()
    return frame, frame.pop(entry.target)


def measure(X, y, task, families):
    """Yield each family's reported score, and that of its Pipeline."""
    diagnostic = SeparabilityDiagnostic(target_mode=task, topology="off", refit=False).fit(X, y)
    report = diagnostic.report_
    study = report.evaluation._study
    evidence = report.metrics[study.table.target.evidence_key]
    probes = {
        family: probe for family, probe in evidence["best_probe_by_family"].items() if family in families
    }
    pipelines = {f"plain {family}": diagnostic.to_sklearn(family) for family in probes}
    with warnings.catch_warnings(action="ignore"):
        study = study.with_runs(run_estimators(pipelines, study.cohort, [], None))
    if study.errors:
        print(study.errors)
    points = study.scores(study.metric()).points
    for family, probe in probes.items():
        yield {
            "family": family,
            "probe": probe,
            "recommended": family == (evidence["recommended_family"] or "linear"),
            "has_signal": evidence["signal_detected"],
            "reported": points[probe],
            "pipeline": points.get(f"plain {family}", np.nan),
        }


def summarize(gaps):
    return {
        "tables": len(gaps),
        "failed": gaps.isna().sum(),
        "mean gap": gaps.mean(),
        "mean shortfall": gaps.clip(upper=0).mean(),  # so that a win on one table hides no loss on another
        "median": gaps.median(),
        "worst": gaps.min(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--max-rows", type=int, default=2000, help="a random sample, kept in the file's order"
    )
    parser.add_argument("--tables", nargs="+", help="by default all")
    parser.add_argument("--families", nargs="+", default=[family.name for family in FAMILIES])
    args = parser.parse_args()
    rows = []
    for entry in pd.read_csv(args.folder / "index.csv").itertuples():
        if args.tables and entry.name not in args.tables:
            continue
        found = list(measure(*read(args.folder, entry, args.max_rows), entry.task, args.families))
        cells = (
            f"{row['probe']:>19} {row['reported']:6.3f} {row['pipeline'] - row['reported']:+.3f}"
            for row in found
        )
        print(f"{entry.name:<17}", *cells, flush=True)
        rows += found
    results = pd.DataFrame(rows).eval("gap = pipeline - reported")
    summary = {family: summarize(own.gap) for family, own in results.groupby("family", sort=False)}
    chosen = results[results.recommended & results.has_signal]
    summary |= {
        f"where {family} is delivered": summarize(own.gap) for family, own in chosen.groupby("family")
    }
    summary["the delivered family, with signal"] = summarize(chosen.gap)
    summary["the delivered family, all tables"] = summarize(results[results.recommended].gap)
    print("\nThe Pipeline's score minus the reported one")
    print(pd.DataFrame.from_dict(summary, orient="index").round(3).to_string())


if __name__ == "__main__":
    main()
