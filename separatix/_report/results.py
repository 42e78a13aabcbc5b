"""A report's scores as one table, in the manner of a search's ``cv_results_``."""

import numpy as np
from scipy.stats import rankdata

from separatix._display.lookups import main_metric, probes_and_networks
from separatix._display.table import Table
from separatix._report.diagnostic import DiagnosticReport


def results_table(report: DiagnosticReport) -> Table:
    """Return a row for each probe, network and candidate. One that gave no score has NaN, and ranks last."""
    metrics = report.metrics
    main = main_metric(metrics)
    entries = probes_and_networks(metrics) | metrics["candidates"]
    intervals = [entry["intervals"].get(main, {}) for entry in entries.values()]
    scores, lower, upper = (
        np.array([interval.get(key) for interval in intervals], dtype=float)
        for key in ("score", "lower_95", "upper_95")
    )
    columns = {
        "model": list(entries),
        "family": [entry.get("family", "candidate") or "baseline" for entry in entries.values()],
        "mean_test_score": scores,
        "lower": lower,
        "upper": upper,
        "rank_test_score": rankdata(-np.nan_to_num(scores, nan=-np.inf), method="min").astype(int),
        "recommended": [name == report.recommended_probe for name in entries],
        "seconds": np.array([entry["seconds"] for entry in entries.values()], dtype=float),
        "status": [entry["status"] for entry in entries.values()],
    }
    return Table(columns, f"Held-out {metrics['metric_labels'][main]} with 95% intervals")
