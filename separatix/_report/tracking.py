"""A report to and from a run of MLflow, which loads only when it is asked for."""

import time
from collections.abc import Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Self

from separatix._display.lookups import is_held_out, main_metric
from separatix._extras import require

_JSON = "separatix/report.json"
_PAGE = "separatix/report.html"
_PREFIX = "separatix_"  # with a dot, every search would need backticks
_VERDICT = f"{_PREFIX}verdict"
_LONGEST_VALUE = 250  # of a tag or a parameter, that every store accepts
_PARAMETERS = (
    *("budget", "cv", "group_column", "time_column", "min_gain"),
    *("max_samples", "mlp_probes", "preprocessor", "refit", "seed"),
)


class Tracking:
    """The part of `DiagnosticReport` that shares it through MLflow."""

    if TYPE_CHECKING:

        def to_dict(self, terse: bool = True) -> dict[str, Any]: ...
        def to_json(self, indent: int | None = None, terse: bool = True) -> str: ...
        def to_html(self) -> str: ...
        @classmethod
        def from_json(cls, text: str | bytes) -> Any: ...

    def to_mlflow(self, *, terse: bool = True) -> str:
        """Log the scores, the verdict, the JSON and the page to the active MLflow run (the ``mlflow`` extra).

        With no active run, the report gets a run of its own. A run holds one report.

        Parameters
        ----------
        terse : bool
            False also stores each row's target and predictions, so that `compare` can pair the rows.

        Returns
        -------
        str
            The run's id, for `from_mlflow`.
        """
        mlflow = require("mlflow", "mlflow")
        values = self.to_dict()
        files = {_JSON: self.to_json(terse=terse), _PAGE: self.to_html()}
        active = mlflow.active_run()
        with nullcontext(active) if active else mlflow.start_run() as run:
            run_id = run.info.run_id
            client = mlflow.MlflowClient()
            if _VERDICT in client.get_run(run_id).data.tags:
                raise ValueError(
                    "This run already holds a report. Log each under its own mlflow.start_run(nested=True)."
                )
            for path, text in files.items():
                client.log_text(run_id, text, path)
            # Last, so that a search finds no run whose report cannot be read.
            client.log_batch(run_id, *_entities(mlflow.entities, values), synchronous=True)
        return run_id

    @classmethod
    def from_mlflow(cls, run_id: str) -> Self:
        """Read back the report that `to_mlflow` logged to a run of the present tracking store."""
        mlflow = require("mlflow", "mlflow")
        if not isinstance(run_id, str):
            raise TypeError(f"run_id must be the text of one run's id, not a {type(run_id).__name__}.")
        if _VERDICT not in mlflow.get_run(run_id).data.tags:
            raise ValueError(
                f"Run {run_id} holds no report. Find those that do with "
                f"mlflow.search_runs(filter_string=\"tags.{_VERDICT} != ''\")."
            )
        return cls.from_json(mlflow.artifacts.load_text(f"runs:/{run_id}/{_JSON}"))


def _entities(entities: Any, report: Mapping[str, Any]) -> tuple[list, list, list]:
    """Return the run's metrics, parameters and tags."""
    now = int(time.time() * 1000)
    parameters = {name: report["config"].get(name) for name in _PARAMETERS}
    return (
        [entities.Metric(key, float(value), now, 0) for key, value in _keyed(_metrics(report)).items()],
        [entities.Param(key, str(value)[:_LONGEST_VALUE]) for key, value in _keyed(parameters).items()],
        [entities.RunTag(key, str(value)[:_LONGEST_VALUE]) for key, value in _keyed(_tags(report)).items()],
    )


def _keyed(values: Mapping[str, Any]) -> dict[str, Any]:
    return {_PREFIX + name: value for name, value in values.items() if value is not None}


def _metrics(report: Mapping[str, Any]) -> dict[str, float | None]:
    """Scores of the training rows are left out, or they would top every ranking."""
    found = {"rows": report["sampling"]["n_rows"], "warnings": len(report["warnings"])}
    if not is_held_out(report):
        return found
    found |= {"score": report["score"], "p_value": report["p_value"]}
    found["ceiling"] = report["ceiling"] and report["ceiling"]["score"]
    for entry in report["holds_for"]:
        found.setdefault(f"holds_for_{entry['setting']}", entry["score"])
        if entry["decides"]:
            found |= {"score_lower": entry["lower"], "score_upper": entry["upper"]}
    metric = main_metric(report["metrics"])
    return found | {
        f"probe_{name}": each["scores"].get(metric) for name, each in report["metrics"]["probes"].items()
    }


def _tags(report: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "verdict": report["recommendation"],
        "confidence": report["confidence"],
        "probe": report["recommended_probe"],
        "metric": main_metric(report["metrics"]),
        "setting": next((entry["setting"] for entry in report["holds_for"] if entry["decides"]), None),
        "target": report["target"].get("name"),
        "target_fingerprint": (report["evaluation"] or {}).get("target_fingerprint"),
    }
