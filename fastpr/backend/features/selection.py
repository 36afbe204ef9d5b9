"""Copies of some of a table's columns."""

import numpy as np

from ..._kernels.features import selection as kernels
from ..core.blocks import split_rows
from ..core.checks import Array, readonly
from ..core.matmul import is_by_columns
from ..core.threads import map_threads

# Values that are worth a thread.
MOVED_AT_ONCE = 200_000


def move_columns(X: Array, sources: Array, targets: Array, width: int) -> Array | None:
    """Return `width` columns: those `sources` of X at `targets`, and zeros in the others.

    Both sets of numbers rise. None means that X is not all finite, or has over 64 bits.
    """
    if X.itemsize > 8:
        return None
    bits, by_columns = f"u{X.itemsize}", is_by_columns(X)
    exponent = np.array([np.inf] if X.dtype.kind == "f" else [], X.dtype).view(bits)
    lines = (X.T if by_columns else X).view(bits)
    # Indexing has NumPy check the numbers.
    sources, targets = np.arange(X.shape[1])[sources], np.arange(width)[targets]
    allocate = np.empty if len(targets) == width else np.zeros
    moved = allocate((len(X), width), bits, "F" if by_columns else "C")

    def move(at: slice) -> bool:
        values = readonly(lines[at]).ravel()
        if not by_columns:
            return kernels.move_columns(values, False, exponent, sources, targets, moved[at])
        some = slice(*sources.searchsorted((at.start, at.stop)))
        return kernels.move_columns(
            values, True, exponent, sources[some] - at.start, targets[some], moved.T
        )

    blocks = split_rows(len(lines), MOVED_AT_ONCE // lines.shape[1], 1)
    return moved.view(X.dtype) if all(map_threads(move, blocks)) else None
