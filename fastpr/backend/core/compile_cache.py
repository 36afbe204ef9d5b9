"""What `fastpr compile` needs to know about the kernels and their cache."""

import contextlib
import pkgutil
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

from ... import _kernels
from ..._kernels.compiler import cache


def cache_folder() -> Path:
    """Return the folder that takes new entries, or raise OSError if there is none."""
    for folder in cache._folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    raise OSError(f"cannot write to {' or '.join(map(str, cache._folders()))}")


def all_kernels() -> set[Any]:
    """Return every Numba kernel that Python calls."""
    return {
        value
        for module in pkgutil.walk_packages(_kernels.__path__, f"{_kernels.__name__}.")
        for value in vars(import_module(module.name)).values()
        if isinstance(getattr(value, "_cache", None), cache.KernelCache)
    }


def count_stored() -> int:
    """Count the kernel variants in use, or raise OSError if one is not on disk."""
    entries = [(kernel, types) for kernel in all_kernels() for types in kernel.signatures]
    if any(kernel._cache._read(types) is None for kernel, types in entries):
        raise OSError(f"not every kernel could be stored in {cache_folder()}")
    return len(entries)
