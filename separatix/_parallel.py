"""Run tasks side by side without nesting thread pools."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

_ATTEMPTS = 3


@cache
def _blas() -> ThreadpoolController:
    # Making a controller scans every loaded library; using one is a hundred times cheaper.
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """The limit is process-wide, so only the first caller sets it and only the last lifts it."""

    lock = threading.Lock()
    holders = 0
    allowed = 1
    restore = ExitStack()


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Hold BLAS to one thread, so that sums never depend on the machine; yield how many it had."""
    with _BlasLimit.lock:
        if not _BlasLimit.holders:
            _BlasLimit.allowed = min((pool.num_threads for pool in _blas().lib_controllers), default=1)
            _BlasLimit.restore.enter_context(_blas().limit(limits=1))
        _BlasLimit.holders += 1
        allowed = _BlasLimit.allowed if _BlasLimit.holders == 1 else 1
    try:
        yield allowed
    finally:
        with _BlasLimit.lock:
            _BlasLimit.holders -= 1
            if not _BlasLimit.holders:
                _BlasLimit.restore.close()


def run_tasks(function: Callable[..., Any], tasks: Sequence[tuple], n_jobs: int | None) -> list:
    """Return ``function(*task)`` for each task, on threads unless joblib is configured otherwise."""
    if len(tasks) <= 1 or effective_n_jobs(n_jobs) == 1:
        return [function(*task) for task in tasks]
    attempts = _ATTEMPTS
    while True:
        try:
            return Parallel(n_jobs=n_jobs, prefer="threads")(delayed(function)(*task) for task in tasks)
        except CancelledError:  # a cluster's worker died, and the data that was sent to it went too
            if not (attempts := attempts - 1):
                raise
