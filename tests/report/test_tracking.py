"""Reports and fitted diagnostics in a real MLflow store, in a temporary folder."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from separatix import DiagnosticReport, SeparabilityDiagnostic, compare, diagnose

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {"a": rng.normal(size=200), "b": rng.normal(size=200), "town": rng.choice(["Łódź", "Oslo"], 200)}
)
y = pd.Series(np.where(X.a + rng.normal(size=200) / 2 > 0, "déjà", "non"), name="vu")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("DO_NOT_TRACK", "1")
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder / 'runs.db'}")
        patch.setenv("MLFLOW_EXPERIMENT_ID", "0")  # so that what set_experiment writes is undone
        patch.chdir(folder)
        yield pytest.importorskip("mlflow")


@pytest.fixture
def mlflow(store, request):
    store.set_experiment(request.node.name)
    return store


@pytest.fixture(scope="module")
def fitted():
    return SeparabilityDiagnostic(budget="fast").fit(X, y)


def test_a_report_goes_to_the_active_run_and_comes_back(mlflow, fitted):
    report = fitted.report_
    with mlflow.start_run() as run:
        mlflow.log_param("budget", "the caller's own")
        run_id = report.to_mlflow()
        assert run_id == run.info.run_id == mlflow.active_run().info.run_id
        with pytest.raises(ValueError, match="already holds a report"):
            report.to_mlflow()
    logged = mlflow.get_run(run_id).data
    assert logged.metrics["separatix_score_lower"] < logged.metrics["separatix_score"] == report.score
    assert (
        logged.tags["separatix_verdict"] == report.recommendation and logged.tags["separatix_target"] == "vu"
    )
    assert logged.params["separatix_budget"] == "fast"
    assert mlflow.artifacts.load_text(f"runs:/{run_id}/separatix/report.html") == report.to_html()
    stored = DiagnosticReport.from_mlflow(run_id)
    assert stored.to_dict() == report.to_dict() and stored.evaluation is None


def test_runs_are_found_ranked_and_compared(mlflow, fitted):
    reports = [diagnose(X[["b"]], y, budget="fast"), fitted.report_, diagnose(X[:3], [0, 1, 0])]
    weak, strong, _ = (report.to_mlflow(terse=False) for report in reports)
    assert mlflow.active_run() is None
    assert len(mlflow.search_runs(filter_string="tags.separatix_verdict != ''")) == 3
    runs = mlflow.search_runs(
        filter_string="metrics.separatix_score > 0", order_by=["metrics.separatix_score DESC"]
    )
    assert runs.run_id.tolist() == [strong, weak] and runs["tags.separatix_target_fingerprint"].nunique() == 1
    found = compare({run_id: DiagnosticReport.from_mlflow(run_id) for run_id in runs.run_id})
    assert found.table == compare({strong: reports[1], weak: reports[0]}).table


def test_a_run_without_a_report_is_refused(mlflow):
    with mlflow.start_run() as run, pytest.raises(ValueError, match="holds no report"):
        DiagnosticReport.from_mlflow(run.info.run_id)
    with pytest.raises(TypeError, match="one run's id"):
        DiagnosticReport.from_mlflow(run)


def test_a_logged_model_predicts_and_requires_this_distribution(mlflow, fitted):
    skops = pytest.importorskip("skops.io")
    trusted = skops.get_untrusted_types(data=skops.dumps(fitted))
    with mlflow.start_run():
        safe = {"serialization_format": "skops", "skops_trusted_types": trusted, "pip_requirements": []}
        logged = [
            mlflow.sklearn.log_model(fitted, name="model", **options)
            for options in (safe, {"serialization_format": "cloudpickle"})
        ]
    for model in logged:
        assert (mlflow.sklearn.load_model(model.model_uri).predict_proba(X) == fitted.predict_proba(X)).all()
    requirements = Path(mlflow.pyfunc.get_model_dependencies(logged[1].model_uri)).read_text()
    assert [line.split("==")[0] for line in requirements.split() if "separatix" in line] == [
        "sklearn-separatix"
    ]


def test_without_mlflow_the_error_gives_the_command(fitted, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(ImportError, match="pip install mlflow"):
        fitted.report_.to_mlflow()
