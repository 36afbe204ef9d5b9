"""Which kernels run, and how far below a method."""

import contextlib
import functools
import inspect
import pkgutil
import sys
from importlib import import_module
from unittest import mock

import fastpr

from .helpers import ROOT


def spy_on(kernel, record):
    """Return a context in which the backend calls `record` just before each call of a kernel."""

    def spy(*arguments):
        record()
        return kernel(*arguments)

    patches = contextlib.ExitStack()
    for name, module in list(sys.modules.items()):
        if name.startswith("fastpr."):
            for key in [key for key, value in vars(module).items() if value is kernel]:
                patches.enter_context(mock.patch.object(module, key, spy))
    return patches


def calls_to(kernel, method):
    """Return the longest chain of calls from an estimator's `fit` to a kernel, both by name.

    Neither the inside of `map_threads` nor a comprehension counts as a call.
    """
    chains = []

    def record():
        codes = [entry.frame.f_code for entry in inspect.stack(0)]
        names = [
            code.co_name
            for code in reversed(codes)
            if code.co_filename.startswith(str(ROOT / "fastpr"))
            and "map_threads." not in code.co_qualname
            and code.co_name not in ("<listcomp>", "<genexpr>")
        ]
        chains.append([*names[names.index("fit") + 1 :], kernel.__name__])

    method()  # compiles, which a spy would hinder
    with fastpr.threads(1), spy_on(kernel, record):
        method()
    return max(chains, key=len)


def _callees(function):
    """Yield the kernels and helpers that a kernel's or helper's source names."""
    function = getattr(function, "py_func", function)
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if inspect.isfunction(getattr(value, "py_func", value)):
            yield value


def compiled_kernels(kernels):
    """Return those that this process has called, and all that they call in turn.

    A kernel from the cache holds its own copy of its callees, which so stay uncompiled.
    """
    found, waiting = set(), [kernel for kernel in kernels if kernel.signatures]
    while waiting:
        found.add(kernel := waiting.pop())
        waiting += set(_callees(kernel)) - found
    return found


def idle_kernels(family):
    """Run a family's twins in the backend, and return the kernels that none of them called."""
    from .test_twins import DTYPES, TABLE, draws, function

    package = import_module(f"fastpr._kernels.{family}")
    import_module(f"fastpr.backend.{family}")
    modules = [
        import_module(module.name)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        if not module.name.endswith(".pool")  # threads, and no arithmetic
    ]
    own = [
        value
        for module in modules
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not name.startswith("__")
    ]
    numba = [value for value in own if hasattr(value, "py_func")]
    cython = [value for value in own if type(value).__name__ == "cython_function_or_method"]
    called = set()
    with contextlib.ExitStack() as spies:
        for kernel in cython:
            spies.enter_context(spy_on(kernel, functools.partial(called.add, kernel)))
        for key in (key for key in TABLE if key.startswith(f"{family}.")):
            for dtype in DTYPES:
                for _, _, arguments in draws(key, dtype):
                    if inspect.isgenerator(result := function("backend", key)(**arguments)):
                        list(result)
    called |= compiled_kernels(numba)
    return [kernel.__name__ for kernel in numba + cython if kernel not in called]
