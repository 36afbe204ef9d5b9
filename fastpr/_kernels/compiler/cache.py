"""A disk cache for compiled kernels.

Numba's own cache runs stale code after a callee in another file changes, and
its shared index can mix up signatures when processes race. Here each entry is
one checksummed file, named after everything that its machine code depends on.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import AppDirs

KERNEL_FOLDER = Path(__file__).parent.parent
CHECKSUM_BYTES = hashlib.sha256().digest_size
# Past this, the holder of a lock is taken to be stuck. Entries are written
# atomically, so compiling without the lock only repeats work.
LOCK_SECONDS = 60


def _source_digest() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(KERNEL_FOLDER.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()


# Taken at import, so that it describes the code this process runs.
SOURCE_DIGEST = _source_digest()


@functools.cache
def _folders() -> list[Path]:
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR) / "fastpr"]
    user_folder = Path(AppDirs("fastpr", appauthor=False).user_cache_dir)
    # Without a home folder, "~" stays unexpanded and the path is relative.
    return [KERNEL_FOLDER / "__pycache__"] + [user_folder] * user_folder.is_absolute()


class KernelCache(NullCache):
    """The entries of one kernel, behind Numba's cache interface."""

    def __init__(self, dispatcher: Any) -> None:
        self._name = f"{dispatcher.py_func.__module__}.{dispatcher.py_func.__name__}"
        self._context = dispatcher.targetctx

    def _file_name(self, signature: Any) -> str:
        key = (
            SOURCE_DIGEST,
            str(signature),
            self._context.codegen().magic_tuple(),
            (numba.__version__, sys.implementation.cache_tag),
            (config.BOUNDSCHECK, int(config.OPT)),
        )
        return f"{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}"

    def _read(self, signature: Any) -> bytes | None:
        for folder in _folders():
            with contextlib.suppress(OSError):
                entry = (folder / self._file_name(signature)).read_bytes()
                payload = entry[CHECKSUM_BYTES:]
                if hashlib.sha256(payload).digest() == entry[:CHECKSUM_BYTES]:
                    return payload
        return None

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the compiled kernel, or None if no sound entry exists."""
        payload = self._read(sig)
        if payload is None:
            return None
        return CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Store the compiled kernel in the first folder that takes it, if any."""
        payload = serialize.dumps(cres._reduce())
        for folder in _folders():
            draft = folder / uuid.uuid4().hex
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                os.replace(draft, folder / self._file_name(sig))
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()
            else:
                return

    @contextlib.contextmanager
    def compiling(self, signature: Any) -> Iterator[None]:
        """Make other processes wait for this entry instead of compiling it too."""
        with contextlib.ExitStack() as held:
            if self._read(signature) is None:
                from filelock import FileLock  # slow to import, and unused once warm

                for folder in _folders():
                    path = folder / f"{self._file_name(signature)}.lock"
                    with contextlib.suppress(OSError):
                        folder.mkdir(parents=True, exist_ok=True)
                        held.enter_context(FileLock(path, timeout=LOCK_SECONDS))
                        break
            yield
