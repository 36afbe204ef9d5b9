"""One pool of threads that runs serial kernels over fixed blocks of work."""

import contextlib
import contextvars
import functools
import itertools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from ..._kernels.core.pool import forget_helpers, share
from .blas import limit_this_thread, serial_blas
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
        use, within a container's quota, but no more than ``OMP_NUM_THREADS``.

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
    return min(cores, _quota(cores), _OPENMP_LIMIT or (1 if _in_joblib_worker() else cores))


@functools.cache
def _quota(_cores: int) -> int:
    """Return the CPUs that a container may use. That reads files, so it is seldom repeated."""
    from joblib import cpu_count

    return cpu_count()


def _in_joblib_worker() -> bool:
    """Only joblib's default backend tells its workers their share, by OMP_NUM_THREADS."""
    parallel = sys.modules.get("joblib.parallel")
    return parallel is not None and bool(parallel.get_active_backend()[0].nesting_level)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=forget_helpers)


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
    # At exit, Python ends any other thread that asks for the GIL.
    if len(items) < 2 or sys.is_finalizing():
        args = (*args, workspace()) if workspace else args
        return [function(item, *args) for item in items]

    results: list[Any] = [None] * len(items)
    tickets = itertools.count()
    errors: list[BaseException] = []

    def work() -> None:
        try:
            _requested.set(1)
            limit_this_thread()
            if _errors.get() is None:
                _errors.set(errors)
            own = (*args, workspace()) if workspace else args
            while not errors and (ticket := next(tickets)) < len(items):
                results[ticket] = function(items[ticket], *own)
        except BaseException as error:
            errors.append(error)

    try:
        with serial_blas():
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
