"""Holding BLAS to one thread: on more it rounds differently, and then spins on our cores."""

import contextlib
import functools
import os
import sys
import threading
from typing import Any

from ..._kernels.core.pool import Guard, call_locked


class _Shared:
    """The libraries with one setting for the whole process, and who needs it held."""

    lock = threading.Lock()
    users: set[object] = set()  # noqa: RUF012
    before: dict[Any, int] = {}  # noqa: RUF012


def _forget_users() -> None:
    """A forked child has none of its parent's threads."""
    _Shared.lock, _Shared.users = threading.Lock(), set()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_users)


@functools.cache
def _libraries(_with_scipy: bool) -> tuple[list[Any], list[Any]]:
    """Find those set for the process, and those set for each thread.

    That is slow, so only SciPy's arrival repeats it.
    """
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(user_api="blas").lib_controllers
    local = [
        library
        for library in found
        if library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"
    ]
    return [library for library in found if library not in local], local


def _set(library: Any, n_threads: int) -> None:
    # For OpenBLAS the public method obeys only one thread, and takes a lock that Ctrl-C can
    # leave held in Python 3.14.
    getattr(library, "_real_set_num_threads", library.set_num_threads)(n_threads)


def _limit(libraries: list[Any], before: dict[Any, int]) -> None:
    for library in libraries:
        if (n_threads := library.get_num_threads()) > 1:
            before[library] = n_threads
            _set(library, 1)


def _restore(before: dict[Any, int]) -> None:
    for library, n_threads in before.items():
        _set(library, n_threads)
    before.clear()


def limit_this_thread() -> None:
    """Hold to one thread, for good, the libraries that have a setting for each thread."""
    _limit(_libraries("scipy.linalg" in sys.modules)[1], {})


def serial_blas() -> contextlib.AbstractContextManager[None]:
    """Hold BLAS to one thread, until the last of any concurrent users leaves."""
    user, own = object(), dict[Any, int]()
    shared, local = _libraries("scipy.linalg" in sys.modules)

    def acquire() -> None:
        _limit(local, own)
        _Shared.users.add(user)
        _limit(shared, _Shared.before)

    def release() -> None:
        _restore(own)
        _Shared.users.discard(user)
        if not _Shared.users:
            _restore(_Shared.before)

    return Guard(
        lambda: call_locked(_Shared.lock, acquire), lambda: call_locked(_Shared.lock, release)
    )
