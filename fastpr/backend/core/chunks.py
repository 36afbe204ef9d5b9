"""A table as consecutive parts: in memory, on a memory map, or (in `_dask`) on a cluster.

Every batch learner is *part → statistics → merge → update*, and so runs on all three.
"""

import functools
import math
import mmap
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .checks import FLOAT32, FLOAT64, Array, check_rows, float_type, frozen, is_sparse
from .sparse import dense_rows
from .threads import WIDEST_PANEL, split_rows

Result = TypeVar("Result")

# A part has at most about this many rows and values; fewer values if they must be converted.
PART_ROWS = 2**20
PART_VALUES, CONVERTED_VALUES = 2**26, 2**23
# Beyond this, nothing is remembered about each row of a memory map between passes.
REMEMBERED_ROWS, REMEMBERED_VALUES = 2**22, 2**27

UNWEIGHTED = frozen(np.empty(0))


class Memory:
    """Holds what a pass has learned about a part, to save the next pass work.

    It may be empty at any time, and always is once copied to another process.
    """

    def __init__(self) -> None:
        self._held: list[Any] = []

    def take(self) -> Any:
        """Remove and return what is held, or None. A failed pass then leaves nothing half-done."""
        try:
            return self._held.pop()
        except IndexError:
            return None

    def put(self, value: Any) -> None:
        """Hold this until the next `take`."""
        self._held = [value]

    def __reduce__(self) -> Any:
        return Memory, ()


class Part(NamedTuple):
    """Some consecutive rows, with their weights (empty for all ones) and any labels."""

    table: Any
    weights: Array
    y: Any
    memory: Memory

    def floats(self) -> Any:
        """Return the rows as the kernels take them."""
        return self.table if is_sparse(self.table) else check_rows("X", self.table)


def is_mapped(array: Any) -> bool:
    """Tell whether an array is a view of a memory map."""
    while array is not None and not isinstance(array, mmap.mmap):
        array = getattr(array, "base", None)
    return array is not None


def part_rows(X: Any, *, as_floats: bool = True) -> list[slice]:
    """Cut a table into parts. A sparse one stays whole."""
    if X.shape[0] <= 2 * WIDEST_PANEL:
        return [slice(0, X.shape[0])]
    if not (as_floats and isinstance(X, np.ndarray)):
        return split_rows(X.shape[0], X.shape[0] if is_sparse(X) else PART_ROWS)
    ready = X.dtype in (FLOAT32, FLOAT64) and X.flags.c_contiguous
    return split_rows(
        len(X), min(PART_ROWS, (PART_VALUES if ready else CONVERTED_VALUES) // X.shape[1])
    )


class Parts:
    """The parts of a table in this process.

    Unless `revisited`, whoever reads a part converts it a block at a time, not by
    `Part.floats`, so that only its number of rows need be bounded.
    """

    def __init__(
        self, X: Any, weights: Array = UNWEIGHTED, y: Any = None, *, revisited: bool = True
    ) -> None:
        self.table, self._weights, self._y, self.shape = X, weights, y, X.shape
        self._rows = part_rows(X, as_floats=revisited)
        small = len(self._rows) == 1 or (
            self.shape[0] <= REMEMBERED_ROWS and math.prod(X.shape) <= REMEMBERED_VALUES
        )
        self._memories = [Memory() for _ in self._rows] if small or not is_mapped(X) else None

    @property
    def dtype(self) -> np.dtype:
        """The float type of `Part.floats`."""
        return float_type(self.table.dtype)

    def _part(self, index: int) -> Part:
        rows, memory = self._rows[index], self._memories[index] if self._memories else Memory()
        if len(self._rows) == 1:
            return Part(self.table, self._weights, self._y, memory)
        return Part(
            self.table[rows],
            self._weights[rows],
            None if self._y is None else self._y[rows],
            memory,
        )

    def reduce(
        self, function: Callable[..., Result], merge: Callable[[Result, Result], Result], *args: Any
    ) -> Result:
        """Merge ``function(part, *args)`` over the parts, in order. Both must be picklable."""
        return functools.reduce(
            merge, (function(self._part(index), *args) for index in range(len(self._rows)))
        )

    def join(self, function: Callable[..., Array], dtype: Any, *args: Any) -> Any:
        """Return ``function(part, *args)``, a number for each row, for all rows."""
        if len(self._rows) == 1:
            return function(self._part(0), *args).astype(dtype, copy=False)
        joined = np.empty(self.shape[0], dtype)
        for index, rows in enumerate(self._rows):
            joined[rows] = function(self._part(index), *args)
        return joined

    def take(self, rows: Any = slice(None)) -> tuple[Any, Array]:
        """Return some rows, in their own type, and their weights."""
        X = self.table if isinstance(rows, slice) else self.table[rows]
        return X, self._weights[rows] if len(self._weights) else self._weights

    def dense(self, rows: Array) -> Array:
        """Return some rows as a dense array."""
        return dense_rows(self.take(rows)[0], slice(None))

    def weights(self) -> Array:
        """Return all the rows' weights."""
        return self._weights
