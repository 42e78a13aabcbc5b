"""The same report on one thread, on many, in other processes and on a cluster."""

import importlib
import os
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn import config_context, get_config
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from separatix import _parallel, diagnose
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


def pool_sizes():
    return {pool["num_threads"] for pool in threadpool_info()}


@contextmanager
def two_threads():
    """Yield two threads that outlive their calls, as a server's do."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        yield first, second


def on(thread, function, *arguments):
    return thread.submit(function, *arguments).result(timeout=60)


def leave(context):
    context.__exit__(None, None, None)


def test_overlapping_holders_keep_the_limit_and_the_last_lifts_it():
    with threadpool_limits(2), two_threads() as (first, second):
        early, late = one_blas_thread(), one_blas_thread()
        before = on(first, threadpool_info), on(second, threadpool_info)
        on(first, early.__enter__)
        on(second, late.__enter__)
        on(first, leave, early)
        during = on(second, pool_sizes)
        on(second, leave, late)
        assert (on(first, threadpool_info), on(second, threadpool_info)) == before
        assert during == {1}


class Pausing(LogisticRegression):
    """Calls ``pause`` in each fit, so that a test can order two diagnoses."""

    def __init__(self, pause=None):
        super().__init__()
        self.pause = pause

    def fit(self, X, y):
        self.pause()
        return super().fit(X, y)


def test_overlapping_diagnoses_leave_the_pools_and_the_filters_as_they_were():
    early_in, late_in, early_out = threading.Event(), threading.Event(), threading.Event()

    def run(arrived, awaited):
        def pause():
            arrived.set()
            assert awaited.wait(60)

        return diagnose(X[:200], y[:200], budget="fast", refit=False, candidates={"mine": Pausing(pause)})

    before = threadpool_info(), list(warnings.filters)
    with two_threads() as (first, second):
        early = first.submit(run, early_in, late_in)
        assert early_in.wait(60)
        late = second.submit(run, late_in, early_out)
        assert early.result().errors == []
        early_out.set()
        assert late.result().errors == []
    assert (threadpool_info(), warnings.filters) == before


def test_the_calling_thread_is_held_in_every_pool_and_given_back():
    with threadpool_limits(3):
        before = threadpool_info()
        with one_blas_thread():
            assert pool_sizes() == {1}
        assert threadpool_info() == before


def test_a_limit_chosen_during_a_hold_outlasts_it():
    with threadpool_limits(2):
        with one_blas_thread():
            threadpool_limits(3)
        assert pool_sizes() == {3}


@pytest.mark.parametrize(("backend", "n_jobs"), [("threading", 1), ("threading", 2), ("loky", 2)])
def test_every_task_is_held_to_one_thread(backend, n_jobs):
    roomy = {"inner_max_num_threads": 2} if backend == "loky" else {}
    with threadpool_limits(2), joblib.parallel_config(backend=backend, **roomy):
        sizes = run_tasks(lambda: {pool["num_threads"] for pool in threadpool_info()}, [()] * 4, n_jobs)
    assert sizes == [{1}] * 4


def test_the_libraries_are_scanned_again_only_after_an_import(monkeypatch):
    scans = []
    run_tasks(int, [()] * 2, 2)  # joblib imports its thread pool late
    monkeypatch.setattr(_parallel, "ThreadpoolController", lambda: scans.append(1) or ThreadpoolController())
    monkeypatch.setitem(sys.modules, "a_booster_with_its_own_openmp", os)
    run_tasks(int, [()] * 20, 2)
    run_tasks(int, [()] * 20, 2)
    assert len(scans) == 1


def allowance():
    with one_blas_thread() as threads:
        return threads


@pytest.mark.parametrize(("blas", "openmp", "allowed"), [(2, 2, 2), (1, 2, 1), (2, 1, 1)])
def test_the_allowance_is_the_tightest_limit(blas, openmp, allowed):
    with threadpool_limits({"blas": blas, "openmp": openmp}):
        assert allowance() == allowed


def test_the_allowance_respects_the_limit_of_a_joblib_worker():
    def in_worker():
        with one_blas_thread() as threads:
            return threads

    with joblib.parallel_config(backend="loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(in_worker)()]) == [1]


@pytest.fixture
def six_cores_and_no_blas(monkeypatch):
    openmp = ThreadpoolController().select(user_api="openmp")
    monkeypatch.setattr(_parallel, "_find_pools", lambda n_modules: openmp.lib_controllers)
    monkeypatch.setattr(_parallel, "cpu_count", lambda: 6)
    for name in _parallel._LIMIT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    with openmp.limit(limits=8):
        yield


@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        ("OMP_NUM_THREADS", "", 6),
        ("OMP_NUM_THREADS", "3", 3),
        ("OMP_NUM_THREADS", "4,2", 4),
        ("OMP_NUM_THREADS", "64", 6),
        ("OMP_NUM_THREADS", "0", 6),
        ("OMP_NUM_THREADS", "many", 6),
        ("VECLIB_MAXIMUM_THREADS", "2", 2),
    ],
)
def test_with_no_blas_the_probes_get_the_cores(six_cores_and_no_blas, monkeypatch, name, value, allowed):
    monkeypatch.setenv(name, value)
    assert allowance() == allowed


def test_with_no_blas_a_threadpoolctl_limit_still_counts(six_cores_and_no_blas):
    with threadpool_limits(2):
        assert allowance() == 2


def test_tasks_that_undo_each_others_filters_leave_none_behind():
    step = threading.Barrier(2, timeout=30)

    def task(delay):
        """Enter first and leave first, or enter second and leave second, as two input checks can."""
        for _ in range(delay):
            step.wait()
        with warnings.catch_warnings(action="ignore", category=BytesWarning):
            step.wait()
            step.wait()
        for _ in range(1 - delay):
            step.wait()

    before = list(warnings.filters)
    with two_threads() as (first, second):
        calls = [first.submit(run_tasks, task, [(0,)], 1), second.submit(run_tasks, task, [(1,)], 1)]
        assert [call.result() for call in calls] == [[None], [None]]
    assert warnings.filters == before


def test_threaded_tasks_share_one_list_of_filters():
    # A list for each task would be swapped in under the other tasks.
    first, *others = run_tasks(lambda: warnings.filters, [()] * 4, 2)
    assert all(filters is first for filters in others)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_get_the_configuration_and_the_filters(backend):
    with joblib.parallel_config(backend=backend):
        with config_context(enable_metadata_routing=True):
            assert run_tasks(get_config, [()] * 2, 2) == [get_config()] * 2
        with warnings.catch_warnings(action="error", category=UserWarning), pytest.raises(UserWarning):
            run_tasks(warnings.warn, [("from a worker",)] * 2, 2)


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


def test_a_clusters_workers_are_held_during_a_task_and_given_back(client):
    def sizes():
        return {pool["num_threads"] for pool in threadpool_info()}

    def widen():
        importlib.import_module("separatix")  # loads the libraries
        threadpool_limits(2, user_api="blas")

    client.run(widen)
    with joblib.parallel_config(backend="dask"):
        assert run_tasks(sizes, [()] * 4, 2) == [{1}] * 4
    assert all(2 in after for after in client.run(sizes).values())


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
