"""Whether a verdict comes out the same on other rows, folds or seeds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatix._display.lookups import main_metric
from separatix._display.markup import fragment, tag
from separatix._display.table import Table
from separatix._report.diagnostic import DiagnosticReport
from separatix._report.fitted import report_of
from separatix._report.inspection import mean_and_std
from separatix._report.results import results_table


@dataclass(frozen=True, repr=False)
class Stability:
    """What :func:`stability` returns.

    Attributes
    ----------
    counts : dict of str to int
        How often each verdict came out, commonest first.
    metric : str
    families : Table
        For each family, how often it was ``recommended``, and the ``mean``, ``std``, ``min`` and ``max``
        of its best probe's score over the ``runs`` that scored it.
    runs : Table
        Each run's verdict, confidence, recommended probe and score.
    """

    counts: dict[str, int]
    metric: str
    families: Table
    runs: Table

    def _headline(self) -> str:
        tally = ", ".join(f"{verdict} in {count}" for verdict, count in self.counts.items())
        agreement = "the same" if len(self.counts) == 1 else "not the same"
        return f"The verdict is {agreement} in all {self.runs.n_rows} runs: {tally}."

    def __repr__(self) -> str:
        return f"{self._headline()}\n\n{self.families.to_text()}"

    def _repr_html_(self) -> str:
        return fragment(tag("p", self._headline()), self.families.markup())


def stability(results: Iterable[Any] | Mapping[str, Any]) -> Stability:
    """Count the verdicts of several runs, and show how each family's score varies between them.

    Parameters
    ----------
    results : list or dict
        Two or more fitted diagnostics (also inside pipelines and searches), reports or their ``to_dict``
        forms; or the dict from ``cross_validate(..., return_estimator=True)``. One metric must decide all.

    Returns
    -------
    Stability

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import cross_validate
    >>> from separatix import SeparabilityDiagnostic
    >>> folds = cross_validate(SeparabilityDiagnostic(), *load_iris(return_X_y=True), return_estimator=True)
    >>> stability(folds).counts
    {'linear_likely_sufficient': 5}
    """
    reports = {name: _read(name, item) for name, item in _named(results).items()}
    if len(reports) < 2:
        raise ValueError(f"stability needs two or more runs, and got {len(reports)}. Fit on other rows too.")
    metrics = dict.fromkeys(main_metric(report.metrics) for report in reports.values())
    if len(metrics) > 1:
        raise ValueError(
            f"These runs were decided by different metrics ({', '.join(metrics)}), so their scores do not "
            "compare. Give them all the same scoring."
        )
    (metric,) = metrics
    label = next(iter(reports.values())).metrics["metric_labels"][metric]
    counts = Counter(report.recommendation for report in reports.values())
    title = f"Held-out {label} of each family's best probe, over the runs"
    families = Table.from_rows(_spreads(reports.values()), title)
    runs = Table.from_rows((_run(name, report) for name, report in reports.items()), "Runs")
    return Stability(dict(counts.most_common()), metric, families, runs)


def _named(results: Any) -> dict[Any, Any]:
    if isinstance(results, Mapping) and "fit_time" in results:
        if "estimator" not in results:
            raise ValueError("These results hold no estimators. Give cross_validate return_estimator=True.")
        results = results["estimator"]
    if isinstance(results, Mapping) and "schema_version" not in results:
        return dict(results)
    is_one = (
        isinstance(results, Mapping | str) or hasattr(results, "fit") or not isinstance(results, Iterable)
    )
    return dict(enumerate([results] if is_one else results))


def _read(name: Any, item: Any) -> DiagnosticReport:
    report = DiagnosticReport.from_dict(item) if isinstance(item, Mapping) else report_of(item)
    if not isinstance(report, DiagnosticReport):
        raise TypeError(f"Run {name!r} is a {type(item).__name__}. Pass fitted diagnostics or reports.")
    return report


def _run(name: Any, report: DiagnosticReport) -> dict[str, Any]:
    return {
        "run": name,
        "verdict": report.recommendation,
        "confidence": report.confidence,
        "probe": report.recommended_probe,
        "score": report.score,
    }


def _spreads(reports: Iterable[DiagnosticReport]) -> Iterator[dict[str, Any]]:
    best: dict[str, dict[int, float]] = {}
    recommended: Counter[str] = Counter()
    for run, report in enumerate(reports):
        for row in results_table(report).rows():
            if np.isfinite(row["mean_test_score"]):
                family = row["model"] if row["family"] == "candidate" else row["family"]
                by_run = best.setdefault(family, {})
                by_run[run] = max(row["mean_test_score"], by_run.get(run, -np.inf))
                recommended[family] += row["recommended"]
    for family, by_run in best.items():
        scores = np.array(list(by_run.values()))
        mean, std = map(float, mean_and_std(scores))
        spread = {"mean": mean, "std": std, "min": float(scores.min()), "max": float(scores.max())}
        yield {"family": family, "recommended": recommended[family], "runs": len(scores), **spread}
