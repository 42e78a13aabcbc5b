"""The same report on one thread, on many, in other processes and on a cluster."""

import os
import threading
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from separatix import diagnose
from separatix._parallel import one_blas_thread, run_tasks

rng = np.random.default_rng(0)
X = rng.normal(size=(700, 30))
y = X[:, 0] * X[:, 1] + rng.normal(size=700) / 3 > 0


def evidence(**parameters):
    """Return everything in a report that does not depend on the clock."""
    report = diagnose(X, y, budget="fast", **{"candidates": {"mine": LogisticRegression()}, **parameters})
    assert report.errors == []
    data, metrics = report.to_dict(terse=False), report.metrics
    return {
        "scores_by_model": {
            name: m["intervals"] for name, m in (metrics["probes"] | metrics["candidates"]).items()
        },
        **{
            key: data[key] for key in ("recommendation_text", "confidence", "decision_path", "scores", "view")
        },
        **{key: data["metrics"][key] for key in ("paired_probe_comparisons", "probe_evaluation", "geometry")},
    }


@pytest.fixture(scope="module")
def local():
    return evidence(n_jobs=1)


@pytest.mark.parametrize("n_jobs", [None, 2, -1])
def test_the_report_is_the_same_at_any_n_jobs(local, n_jobs):
    with threadpool_limits(2, user_api="blas"):
        assert evidence(n_jobs=n_jobs) == local


def test_the_report_is_the_same_behind_a_preprocessor():
    assert evidence(n_jobs=2, preprocessor=StandardScaler()) == evidence(
        n_jobs=1, preprocessor=StandardScaler()
    )


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_only_the_last_holder_lifts_the_thread_limit_even_after_an_error():
    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        with pytest.raises(KeyError), one_blas_thread():
            with one_blas_thread() as inner:
                assert inner == 1
            assert blas_threads() <= {1}
            raise KeyError
        assert blas_threads() == before


def test_tasks_run_side_by_side_and_come_back_in_order():
    both = threading.Barrier(2, timeout=30)
    assert run_tasks(lambda at: (both.wait(), at)[1], [(at,) for at in range(4)], 2) == [0, 1, 2, 3]


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_cluster_gives_the_local_report(local, client):
    with joblib.parallel_config(backend="dask"):
        assert evidence() == local
    tasks_run = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(tasks_run) == 2 and sum(tasks_run.values()) > 1


def test_a_cluster_gives_the_local_report_when_a_worker_dies_midway(local, client, tmp_path):
    marker, workers = str(tmp_path / "died"), set(client.run(os.getpid).values())

    class Fatal(LogisticRegression):
        """Ends the first of this cluster's workers to fit it, with no chance to clean up."""

        def fit(self, X, y):
            if os.getpid() in workers:
                try:
                    Path(marker).touch(exist_ok=False)
                except FileExistsError:
                    return super().fit(X, y)
                os._exit(1)
            return super().fit(X, y)

    with joblib.parallel_config(backend="dask"):
        assert evidence(candidates={"mine": Fatal()}) == local
    assert Path(marker).exists()
