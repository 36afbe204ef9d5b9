"""One pool of threads that runs serial kernels over fixed blocks of work."""

import contextlib
import contextvars
import functools
import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from ..._kernels.core.pool import forget_helpers, share
from .checks import check_integer

Result = TypeVar("Result")

MAX_THREADS = 1024

# Read once, as OpenMP does: Dask later sets it to 1 in the client, for its workers' sake.
_OPENMP_SETTING = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
_OPENMP_LIMIT = int(_OPENMP_SETTING) if _OPENMP_SETTING.isdecimal() else 0

_requested: contextvars.ContextVar[int | None] = contextvars.ContextVar("threads", default=None)
# What the threads of the outermost `map_threads` have raised so far.
_errors: contextvars.ContextVar[Sequence[BaseException] | None] = contextvars.ContextVar(
    "errors", default=None
)


@contextlib.contextmanager
def threads(n: int | None) -> Iterator[None]:
    """Set how many threads fastpr uses, for calls made inside the ``with`` block.

    Results have the same bits on any number of threads. The setting belongs to
    the calling thread, so that threads of a server do not disturb each other.

    Parameters
    ----------
    n : int or None
        From 1 to 1,024. None gives the default: every core that the process may
        use, but no more than ``OMP_NUM_THREADS``.

    Examples
    --------
    >>> import fastpr
    >>> with fastpr.threads(1):
    ...     index, _ = fastpr.backend.nearest([[0.9]], [[0.0], [1.0]])
    >>> index
    array([1])
    """
    token = _requested.set(None if n is None else check_integer("n", n, 1, MAX_THREADS))
    try:
        yield
    finally:
        _requested.reset(token)


def thread_count() -> int:
    """Return the number of threads that a call made here and now may use."""
    if requested := _requested.get():
        return requested
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return min(cores, _OPENMP_LIMIT or (1 if _in_joblib_worker() else cores))


def _in_joblib_worker() -> bool:
    """Only joblib's default backend tells its workers their share, by OMP_NUM_THREADS."""
    parallel = sys.modules.get("joblib.parallel")
    return parallel is not None and bool(parallel.get_active_backend()[0].nesting_level)


@functools.cache
def _blas_libraries(_with_scipy: bool) -> list[Any]:
    """Find the loaded BLAS libraries. That is slow, so only SciPy's arrival repeats it."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _BlasLimit:
    """Holds BLAS to one thread until the last of any concurrent users leaves."""

    def __init__(self) -> None:
        self._before: dict[Any, int] = {}
        self.renew()

    def renew(self) -> None:
        """Forget the users that a forked child has left behind."""
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            for library in _blas_libraries("scipy.linalg" in sys.modules):
                if (count := library.get_num_threads()) > 1:
                    self._before[library] = count
                    library.set_num_threads(1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            while self._before and self._users == 0:
                library, count = self._before.popitem()
                library.set_num_threads(count)


_blas_limit = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas_limit.renew)
    os.register_at_fork(after_in_child=forget_helpers)


def serial_blas() -> contextlib.AbstractContextManager[None]:
    """Hold BLAS to one thread: on more it rounds differently, and then spins on our cores."""
    return _blas_limit


def map_threads(
    function: Callable[..., Result],
    items: Sequence[Any],
    *args: Any,
    workspace: Callable[[], Any] | None = None,
) -> list[Result]:
    """Return ``[function(item, *args) for item in items]``, computed on several threads.

    If a `workspace` is given, each thread makes one, and passes it as a last argument.
    The caller works too, so Ctrl-C is noticed after the item in hand; a long item should
    call `check_cancelled`. Calls nested inside `function` run serially.
    """
    if len(items) < 2:
        args = (*args, workspace()) if workspace else args
        return [function(items[0], *args)] if items else []

    results: list[Any] = [None] * len(items)
    tickets = itertools.count()
    errors: list[BaseException] = []

    def work() -> None:
        try:
            _requested.set(1)
            if _errors.get() is None:
                _errors.set(errors)
            own = (*args, workspace()) if workspace else args
            while not errors and (ticket := next(tickets)) < len(items):
                results[ticket] = function(items[ticket], *own)
        except BaseException as error:
            errors.append(error)

    try:
        with _blas_limit:
            # In a context of its own, the setting cannot outlive an interrupted call.
            share(lambda: contextvars.copy_context().run(work), min(thread_count(), len(items)) - 1)
    except BaseException as error:
        errors.append(error)
    if errors:
        # Ctrl-C goes before any failure, and a failure before what it cancelled.
        raise min(errors, key=lambda error: isinstance(error, Exception))
    return results


def check_cancelled() -> None:
    """Give up this item of `map_threads` if another has failed or was interrupted."""
    if _errors.get():
        raise CancelledError
