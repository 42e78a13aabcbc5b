"""Spare threads change when work is done, and nothing else."""

import threading

import numpy as np
import pytest
from sklearn import config_context, get_config
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from separatix import diagnose
from separatix._spare_threads import Pending, share_tasks, spare_threads


@pytest.fixture(autouse=True)
def two_cores():
    with threadpool_limits(2):
        yield


def test_tasks_run_side_by_side_and_come_back_in_order():
    both = threading.Barrier(2, timeout=20)
    with spare_threads(None):
        assert share_tasks(lambda name: (both.wait(), name)[1], [("a",), ("b",)]) == ["a", "b"]


def test_tasks_may_start_tasks():
    def count(depth):
        return sum(share_tasks(count, [(depth - 1,)] * 3)) if depth else 1

    with spare_threads(None):
        assert count(4) == 81


def test_one_job_keeps_to_the_calling_thread():
    with spare_threads(1):
        assert set(share_tasks(threading.get_ident, [()] * 50)) == {threading.get_ident()}


def test_a_pending_call_is_made_once_under_the_callers_configuration():
    calls = []
    with config_context(working_memory=7), spare_threads(None):
        pending = Pending(lambda: calls.append(1) or get_config()["working_memory"])
        assert (pending.result(), pending.result(), calls) == (7, 7, [1])


def test_an_error_reaches_the_caller_and_leaves_no_thread():
    before = threading.active_count()
    with pytest.raises(ZeroDivisionError), spare_threads(None):
        share_tasks(lambda n: 1 / n, [(1,), (0,), (2,)])
    assert threading.active_count() <= before


def test_a_large_diagnosis_is_the_same_on_one_thread():
    X, y = make_classification(9000, 12, n_informative=8, n_classes=6, random_state=0)
    shared, alone = (diagnose(X, y, n_jobs=n_jobs) for n_jobs in (None, 1))
    scores = [{name: each["scores"] for name, each in r.metrics["probes"].items()} for r in (shared, alone)]
    assert scores[0] == scores[1] and shared.top_columns == alone.top_columns
    assert np.isfinite(shared.score)
