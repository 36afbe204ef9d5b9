"""The one place that sets how kernels are compiled."""

import contextlib
import gc
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
from numba.core import config
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from .cache import KernelCache
from .inlining import define_inlined
from .pipeline import KernelCompiler

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# No fast-math flag is set: kernels ask for fused and reordered sums through
# `simd`, and all other arithmetic rounds as it is written. Without Numba's
# runtime a kernel cannot allocate, and taking a row of an array costs nothing.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}

# A child forked in the middle of a compilation would inherit a held lock.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Spare the compiler the tenth of its time that Python would spend seeking garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """Set NUMBA_DISABLE_JIT aside, since vector code cannot run as Python."""
    disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
    try:
        yield
    finally:
        config.DISABLE_JIT = disabled


def jit(function: Function) -> Function:
    """Compile a kernel that Python calls: on first use, cached, without the GIL."""
    with global_compiler_lock._lock, _jit_enabled():
        dispatcher: Any = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(
            function
        )
    cache = dispatcher._cache = KernelCache(dispatcher)
    compile_unlocked = dispatcher.compile

    def compile_locked(signature: Any) -> Any:
        # Ctrl-C at the end of a wait in Numba's wrapper would leave its lock held for good.
        with (
            global_compiler_lock._lock,
            cache.compiling(signature),
            _collector_paused(),
            _jit_enabled(),
        ):
            return compile_unlocked(signature)

    dispatcher.compile = compile_locked
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    define_inlined(function, _OPTIONS)
    return function
