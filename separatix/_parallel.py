"""Run tasks side by side without nesting thread pools, and leave the process as it was."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from uuid import uuid4

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from sklearn import config_context, get_config
from threadpoolctl import LibController, ThreadpoolController

_Sizes = dict[LibController, int]

_ATTEMPTS = 3
_PROCESS_TOKEN = uuid4()  # process ids repeat across a cluster's hosts
_LIMIT_VARIABLES = (
    "OMP_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
)


def _count_imports() -> int:
    """Count the modules that may have loaded a thread pool, which none of Python's own does."""
    return sum(name.partition(".")[0] not in sys.stdlib_module_names for name in list(sys.modules))


@lru_cache(maxsize=1)
def _find_pools(n_modules: int) -> list[LibController]:
    """Scan the loaded libraries. That is slow, so it is done again only after an import."""
    return ThreadpoolController().select(user_api=["blas", "openmp"]).lib_controllers


def _is_per_thread(pool: LibController) -> bool:
    """Say whether a limit on this pool binds only the thread that sets it."""
    if pool.user_api == "openmp":
        return pool.prefix != "vcomp"  # Microsoft's runtime has one limit for the process
    if pool.internal_api == "mkl":
        return "MKL_Set_Num_Threads_Local" in pool.check_symbols  # older threadpoolctl sets it for all
    return pool.internal_api == "openblas" and pool.threading_layer == "openmp"


def _sizes(pools: Sequence[LibController]) -> _Sizes:
    return {pool: size for pool in pools if (size := pool.num_threads)}


def _resize(pool: LibController, size: int) -> None:
    # threadpoolctl 3.8 gives OpenBLAS to the first thread that sizes it and silently ignores the others.
    # Here one thread may set the limit and another lift it, so none may own it before or after.
    disown = getattr(pool, "clear_controlling_thread", lambda force: None)
    disown(force=True)
    pool.set_num_threads(size)
    disown(force=True)


def _restore(pool: LibController, size: int) -> None:
    if pool.num_threads == 1:  # any other size is a newer choice of the user's
        _resize(pool, size)


def _shrink(sizes: _Sizes, undo: ExitStack) -> None:
    for pool, size in sizes.items():
        if size > 1:
            undo.callback(_restore, pool, size)
            _resize(pool, 1)


class _Process:
    """What all threads share, so that only the first holder sets it and only the last puts it back."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.own_pools: list[LibController] = []
        self.undo = ExitStack()

    def enter(self) -> tuple[_Sizes, _Sizes | None]:
        """Return the sizes of this thread's own pools and, to the first holder, those of all pools."""
        with self.lock:
            if self.holders:
                self.holders += 1
                return _sizes(self.own_pools), None
            pools = _find_pools(_count_imports())
            sizes = _sizes(pools)
            self.own_pools = [pool for pool in sizes if _is_per_thread(pool)]
            own = {pool: sizes[pool] for pool in self.own_pools}
            _shrink({pool: size for pool, size in sizes.items() if pool not in own}, self.undo)
            self._guard_filters()
            self.holders = 1
            return own, sizes

    def leave(self) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.undo.close()

    def _guard_filters(self) -> None:
        # scikit-learn checks every array inside catch_warnings, and two threads that do so at once put
        # back each other's filters. They get a copy to spoil, unless Python keeps the filters by thread.
        if not getattr(sys.flags, "context_aware_warnings", False):
            self.undo.enter_context(warnings.catch_warnings())


_process = _Process()


@contextmanager
def _hold() -> Iterator[_Sizes | None]:
    """Hold every pool to one thread. Yield the sizes they had, or None if a hold was already on."""
    own, sizes = _process.enter()
    with ExitStack() as undo:
        undo.callback(_process.leave)
        _shrink(own, undo)
        yield sizes


def _allowance(sizes: _Sizes) -> int:
    limits = list(sizes.values())
    if not any(pool.user_api == "blas" for pool in sizes):  # threadpoolctl cannot see Apple's Accelerate
        limits += [cpu_count(), *_environment_limits()]
    return min(limits)


def _environment_limits() -> Iterator[int]:
    """Yield the limits that a BLAS would have read. joblib limits its workers through them too."""
    for name in _LIMIT_VARIABLES:
        outermost = os.environ.get(name, "").split(",")[0].strip()  # OpenMP takes one for each nesting level
        if outermost.isdecimal() and int(outermost) > 0:
            yield int(outermost)


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Hold BLAS and OpenMP to one thread, so that sums never depend on the machine.

    Yield how many threads the caller may start instead: one, if another holder has the cores already.
    The last holder to leave also puts back the warning filters that the first one found.
    """
    with _hold() as sizes:
        yield 1 if sizes is None else _allowance(sizes)


def _active_filters() -> list[tuple]:
    # The filters in force may belong to the context instead of the module.
    return warnings._get_filters()  # type: ignore[attr-defined]


class Task[Result]:
    """A function that takes the limit, and its caller's settings, to wherever it runs.

    scikit-learn's ``delayed`` carries the settings too, but it empties and refills the warning filters
    in every task, under the feet of the other threads.
    """

    def __init__(self, function: Callable[..., Result]) -> None:
        self.function = function
        self.config = get_config()
        self.filters = list(_active_filters())
        self.home = _PROCESS_TOKEN

    def __call__(self, *arguments: object) -> Result:
        with _hold(), config_context(**self.config):
            if self.home == _PROCESS_TOKEN:  # threads see the caller's filters already
                return self.function(*arguments)
            with warnings.catch_warnings():
                _active_filters()[:] = self.filters
                return self.function(*arguments)


def run_tasks[Result](
    function: Callable[..., Result], tasks: Sequence[tuple], n_jobs: int | None
) -> list[Result]:
    """Return ``function(*task)`` for each task, on threads unless joblib is configured otherwise.

    Every task runs as if inside ``one_blas_thread``, under the caller's scikit-learn configuration.
    """
    with _hold():
        if len(tasks) <= 1 or effective_n_jobs(n_jobs) == 1:
            return [function(*task) for task in tasks]
        return _dispatch(Task(function), tasks, n_jobs)


def _dispatch[Result](function: Task[Result], tasks: Sequence[tuple], n_jobs: int | None) -> list[Result]:
    attempts = _ATTEMPTS
    while True:
        try:
            return Parallel(n_jobs=n_jobs, prefer="threads")(delayed(function)(*task) for task in tasks)
        except CancelledError:  # a cluster's worker died, and the data that was sent to it went too
            attempts -= 1
            if not attempts:
                raise
