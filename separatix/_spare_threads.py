"""Lend idle cores to whatever step can use them. No result depends on which thread does the work.

A task that no spare thread has begun is done by the thread that wants its result. So tasks may start
tasks of their own, and nothing waits for a thread to come free.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import partial

from joblib import effective_n_jobs

from separatix._parallel import Task, one_blas_thread, run_tasks

LONG_ROWS = 2000  # on fewer, only a probe's whole fit is long enough to share
_MOST_THREADS = 6  # one for each probe; more would only queue for the interpreter
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("spare_threads", default=None)


@contextmanager
def spare_threads(n_jobs: int | None) -> Iterator[None]:
    """Hold BLAS to one thread, and offer the others that it was allowed, as far as ``n_jobs`` agrees."""
    with one_blas_thread() as allowed:
        wanted = _MOST_THREADS if n_jobs is None else min(effective_n_jobs(n_jobs), _MOST_THREADS)
        n_spare = min(allowed, wanted) - 1
        pool = ThreadPoolExecutor(n_spare, "separatix") if n_spare else None
        token = _pool.set(pool)
        try:
            yield
        finally:
            _pool.reset(token)
            if pool:
                pool.shutdown(cancel_futures=True)


class Pending[Result]:
    """A call that a spare thread may make before its result is wanted."""

    def __init__(self, function: Callable[..., Result], *arguments: object, is_long: bool = True) -> None:
        self._call = partial(function, *arguments)
        self._future: Future[Result] | None = None
        self._made: list[Result] = []
        if is_long and (pool := _pool.get()):
            self._future = pool.submit(copy_context().run, Task(self._call))

    def take_over(self) -> None:
        """Make the call on this thread, unless another has begun it."""
        if not self._made and (self._future is None or self._future.cancel()):
            self._made.append(self._call())

    def result(self) -> Result:
        self.take_over()
        return self._made[0] if self._made or self._future is None else self._future.result()


def share_tasks[Result](
    function: Callable[..., Result], tasks: Sequence[tuple], n_jobs: int | None = 1, are_long: bool = True
) -> list[Result]:
    """Return ``function(*task)`` for each task: through joblib if it has jobs, or with the spare threads.

    Put the longest task first. Tasks of under a few milliseconds are not worth waking a thread for.
    """
    if n_jobs != 1 and (_pool.get() is None or effective_n_jobs(n_jobs) > 1):
        return run_tasks(function, tasks, n_jobs)
    if len(tasks) < 2 or not are_long:
        return [function(*task) for task in tasks]
    others = [Pending(function, *task) for task in tasks[1:]]
    first = function(*tasks[0])
    for each in others:
        each.take_over()
    return [first, *(each.result() for each in others)]
