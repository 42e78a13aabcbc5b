"""The report that a diagnosis gives."""

import json
import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from separatix._display.forest import differences_forest, ladder_forest
from separatix._display.lookups import family_evidence
from separatix._display.markup import Markup, fragment, page
from separatix._display.page import report_body
from separatix._display.pictures import data_scatter
from separatix._display.plots import DataDisplay, IntervalDisplay
from separatix._display.screen import report_text
from separatix._display.text import plain
from separatix._evidence.study import Study
from separatix._files import write_whole
from separatix._messages import check_choice, either
from separatix._report.damage import ROW_LEVEL_PLAN, check_report
from separatix._report.evaluation import Evaluation
from separatix._report.questions import Questions
from separatix._report.row_pictures import required_view, row_pictures
from separatix._report.tracking import Tracking
from separatix._report.upgrading import upgraded
from separatix.curves import PerformanceTable
from separatix.drivers import DriverAnalysis

SCHEMA_VERSION = 1


def _not_a_report(cause: str) -> ValueError:
    remedy = either(
        "Pass the whole output of to_dict or to_json.", "Reports come from `separatix diagnose --json`."
    )
    return ValueError(f"{cause}. {remedy}")


@dataclass(frozen=True, repr=False)
class DiagnosticReport(Questions, Tracking):
    """A verdict, its evidence and its limits. ``print`` it for a one-screen summary.

    Attributes
    ----------
    recommendation : str
        One of the eight verdicts.
    recommendation_text : str
        The verdict, the deciding numbers and the next step, in a few sentences.
    confidence : {"high", "medium", "low"}
    recommended_probe : str or None
        The best probe of the recommended family.
    score : float or None
        That probe's held-out score, or else the linear probe's, on the first deciding metric.
    p_value : float or None
        Of "no probe beats the baseline", adjusted for picking the best.
    ceiling : dict or None
        The ``score``, ``lower`` and ``upper`` of the best blend of the probes, whose weights were chosen
        without the rows that score it, and the ``weights`` that ``refit="best"`` uses.
    holds_for : list of dict
        The score on more rows like these, on new subjects and on later rows, where the table has them.
        Each has ``setting``, ``column``, ``score``, ``lower``, ``upper``, ``decides``, the ``probe``, and
        in ``selected_by`` the argument that would make it decide. One that does not decide is scored
        briefly: on about 2,000 test rows or on every period, and beside a strict setting by the best of
        the recommended probe, the linear one, neighbours and trees.
    top_columns : list of dict
        The columns that carry the signal, strongest first; empty without signal. Each has its name in
        ``column``, its ``position`` in X, and the held-out score lost when it is shuffled: ``importance``,
        ``lower`` and ``upper``. Columns that can stand in for each other are shuffled together, and share
        a ``group`` and its figures. At most the eight groups that move the predictions most are measured.
    segments : list of dict
        The score in each period, and in each level of one category, where it clearly differs between them.
    summary : dict
        The sentences that the printed report and the page are made of.
    decision_path : list of str
        Each gate and comparison, in order.
    target : dict
        The kind of target, its classes or columns, and why that kind was inferred.
    scores : dict
        Signal, linearity, nonlinearity, overlap, fragmentation, topology and reliability, from 0 to 1.
    metrics : dict
        The evidence, as plain values.
    warnings : list of str
    errors, skipped_diagnostics, densification_events : list of dict
    sampling, grouping, preprocessing, config, runtime : dict

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from separatix import diagnose
    >>> report = diagnose(*load_wine(return_X_y=True))
    >>> DiagnosticReport.from_json(report.to_json()).recommendation
    'linear_likely_sufficient'
    """

    recommendation: str
    recommendation_text: str
    confidence: str
    recommended_probe: str | None
    score: float | None
    p_value: float | None
    ceiling: dict[str, Any] | None
    holds_for: list[dict[str, Any]]
    top_columns: list[dict[str, Any]]
    segments: list[dict[str, Any]]
    summary: dict[str, Any]
    decision_path: list[str]
    target: dict[str, Any]
    scores: dict[str, float | None]
    metrics: dict[str, Any]
    warnings: list[str]
    errors: list[dict[str, str]]
    skipped_diagnostics: list[dict[str, str]]
    densification_events: list[dict[str, Any]]
    sampling: dict[str, Any]
    grouping: dict[str, Any]
    preprocessing: dict[str, Any]
    config: dict[str, Any]
    runtime: dict[str, Any]
    _rows: dict[str, Any] = field(default_factory=dict, compare=False)  # what only the full form holds
    _study: Study | None = field(default=None, compare=False)
    _stored_evaluation: dict[str, Any] | None = field(default=None, compare=False)

    @property
    def plausible_family_set(self) -> dict[str, Any]:
        """The core families that the evidence does not rule out. Trees and networks never enter it.

        It runs from the simplest family that the rule supports upwards, without those that another core
        family clearly beats. ``minimum_recommended_family`` is None when the deciding metrics favour
        different families. ``status`` is "not_applicable" without signal, and "unavailable" when a core
        probe did not finish.
        """
        return family_evidence(self.metrics)["plausible_family_set"]

    @cached_property
    def evaluation(self) -> Evaluation | None:
        """The ladder's held-out predictions, as an `Evaluation`; None after terse JSON or a pickle."""
        if self._study is not None:
            return Evaluation(self._study)
        if self._rows and self._stored_evaluation:
            return Evaluation.from_dict(self._stored_evaluation)
        return None

    def to_dict(self, terse: bool = True) -> dict[str, Any]:
        """Return the report as plain values. Only ``terse=False`` keeps anything about single rows."""
        data = {"schema_version": SCHEMA_VERSION, **plain(self._public())}
        data["evaluation"] = (
            plain(self._stored_evaluation) if self.evaluation is None else self.evaluation.to_dict(terse)
        )
        if not terse and self._rows:
            data["metrics"]["probe_evaluation"] |= plain(self._rows["folds"])
            data["view"] = plain(self._rows["view"])
        return data

    def to_json(self, indent: int | None = None, terse: bool = True) -> str:
        """Return `to_dict` as JSON. Numbers that are not finite become null."""
        return json.dumps(self.to_dict(terse), indent=indent, allow_nan=False)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> DiagnosticReport:
        """Read a report back, terse or full."""
        if not isinstance(data, Mapping) or "schema_version" not in data:
            raise _not_a_report("This is not a separatix report: it has no schema_version")
        if data["schema_version"] != SCHEMA_VERSION:
            raise ValueError(
                f"The report has schema_version {data['schema_version']!r}, and this release reads "
                f"{SCHEMA_VERSION}. Upgrade sklearn-separatix."
            )
        check_report(data)
        data = upgraded(dict(data))
        if missing := [name for name in (*cls._names(), "evaluation") if name not in data]:
            raise _not_a_report(f"The report lacks {missing[0]!r}")
        values = plain({name: data[name] for name in cls._names()})
        rows = {}
        if "view" in data:
            plan = values["metrics"]["probe_evaluation"]
            rows = {
                "folds": {key: plan.pop(key) for key in ROW_LEVEL_PLAN},
                "view": data["view"],
            }
        return cls(**values, _rows=rows, _stored_evaluation=data["evaluation"])

    @classmethod
    def from_json(cls, text: str | bytes) -> DiagnosticReport:
        """Read a report back from the text that `to_json` gave."""
        try:
            return cls.from_dict(json.loads(text))
        except (json.JSONDecodeError, RecursionError) as error:
            raise _not_a_report(f"This is not a report's JSON ({error})") from None

    def plot(
        self, kind: str = "ladder", *, ax: Any = None, metric: str | None = None
    ) -> IntervalDisplay | DataDisplay:
        """Draw the evidence with matplotlib (the ``plot`` extra), and return its Display.

        Parameters
        ----------
        kind : {"ladder", "differences", "data"}
            Each model's score; its paired difference from the recommended probe; or the rows in two
            dimensions, with those that the probe gets wrong. Terse JSON does not hold the last.
            A recommended network's differences are from the best simpler probe. The rows' axes are the
            columns, if there are two, or else the directions that best follow the target. In regression,
            wrong means off by more than a standard deviation of the target.
        ax : matplotlib axes, optional
            Where to draw; by default a new figure.
        metric : str, optional
            One of ``metrics["primary_metrics"]``; by default the first.

        Returns
        -------
        IntervalDisplay or DataDisplay
        """
        check_choice("kind", kind, ("ladder", "differences", "data"))
        if kind != "data":
            forest = ladder_forest if kind == "ladder" else differences_forest
            return IntervalDisplay(forest(self._public(), metric)).plot(ax)
        if metric is not None:
            raise ValueError('kind="data" shows rows, not a metric. Leave metric out.')
        return DataDisplay(data_scatter(required_view(self._public(), self._rows))).plot(ax)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the report as one page that needs no other file. With a ``path``, also write it there."""
        text = page(f"separatix: {self.summary['headline']}", self._html())
        if path is not None:
            write_whole(path, text)
        return text

    def curves(self, models: str | Sequence[str] | None = None, **options: Any) -> PerformanceTable:
        """Return the table behind ROC, calibration and decision curves, as `Evaluation.curves` does."""
        return self._evaluated("curves()").curves(models, **options)

    def drivers(self, **options: Any) -> DriverAnalysis:
        """Find the columns that carry the linear signal, as `Evaluation.drivers` does."""
        return self._evaluated_with_data("drivers()").drivers(**options)

    def _html(self, is_folded: bool = False) -> Markup:
        values = self._public()
        return report_body(values, row_pictures(values, self._rows, self.evaluation), is_folded)

    def _repr_html_(self) -> str:
        return fragment(self._html(is_folded=True))

    def __str__(self) -> str:
        return report_text(self._public())

    def __repr__(self) -> str:
        return f"<DiagnosticReport: {self.recommendation}, {self.confidence} confidence>"

    def __getstate__(self) -> dict[str, Any]:
        """Pickles get shared and deployed, so they hold what terse JSON does: nothing about single rows."""
        return {**self._public(), "_rows": {}, "_study": None, "_stored_evaluation": self._terse_evaluation()}

    def _terse_evaluation(self) -> dict[str, Any] | None:
        if self._study is not None:
            return Evaluation(self._study).to_dict()
        stored = self._stored_evaluation
        return stored and {key: value for key, value in stored.items() if key != "rows"}

    def __copy__(self) -> DiagnosticReport:
        return replace(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> DiagnosticReport:
        """A copy in memory still has the rows, which nothing changes."""
        return replace(self, **deepcopy(self._public(), memo))

    @classmethod
    def _names(cls) -> list[str]:
        return [each.name for each in fields(cls) if not each.name.startswith("_")]

    def _public(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names()}
