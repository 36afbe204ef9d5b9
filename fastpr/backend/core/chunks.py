"""A table as consecutive chunks: in memory, on a memory map, or (in `dask`) on a cluster.

Every batch learner is *chunk → statistics → merge → update*, and so runs on all three.
"""

import functools
import math
import mmap
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .arrays import check_array, dense_rows
from .blocks import split_rows
from .checks import FLOAT32, FLOAT64, Array, float_type, is_sparse, readonly
from .layout import WIDEST_PANEL

Result = TypeVar("Result")

# A chunk has at most about this many rows and values; fewer values if they must be converted.
CHUNK_ROWS = 2**20
CHUNK_VALUES, CONVERTED_VALUES = 2**26, 2**23
# Beyond this, nothing is remembered about each row of a memory map between passes.
MAX_CACHED_ROWS, MAX_CACHED_VALUES = 2**22, 2**27

UNWEIGHTED = readonly(np.empty(0))


class ChunkCache:
    """Holds what a pass has learned about a chunk, to save the next pass work.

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
        return ChunkCache, ()


class Chunk(NamedTuple):
    """Some consecutive rows, with their weights (empty for all ones) and any labels."""

    X: Any
    weights: Array
    y: Any
    cache: ChunkCache

    def floats(self) -> Any:
        """Return the rows as the kernels take them."""
        return self.X if is_sparse(self.X) else check_array("X", self.X)


def is_mapped(array: Any) -> bool:
    """Tell whether an array is a view of a memory map."""
    while array is not None and not isinstance(array, mmap.mmap):
        array = getattr(array, "base", None)
    return array is not None


def chunk_slices(X: Any, *, as_floats: bool = True) -> list[slice]:
    """Cut a table into chunks. A sparse one stays whole."""
    if X.shape[0] <= 2 * WIDEST_PANEL:
        return [slice(0, X.shape[0])]
    if not (as_floats and isinstance(X, np.ndarray)):
        return split_rows(X.shape[0], X.shape[0] if is_sparse(X) else CHUNK_ROWS)
    ready = X.dtype in (FLOAT32, FLOAT64) and X.flags.c_contiguous
    return split_rows(
        len(X), min(CHUNK_ROWS, (CHUNK_VALUES if ready else CONVERTED_VALUES) // X.shape[1])
    )


class Chunks:
    """The chunks of a table in this process.

    Unless `revisited`, whoever reads a chunk converts it a block at a time, not by
    `Chunk.floats`, so that only its number of rows need be bounded. All rows that are
    handed out pass through `prepare`.
    """

    def __init__(
        self,
        X: Any,
        weights: Array = UNWEIGHTED,
        y: Any = None,
        *,
        revisited: bool = True,
        prepare: Callable[[Any], Any] = lambda X: X,
    ) -> None:
        self.X, self._weights, self._y, self.shape = X, weights, y, X.shape
        self._prepare = prepare
        self._rows = chunk_slices(X, as_floats=revisited)
        small = len(self._rows) == 1 or (
            self.shape[0] <= MAX_CACHED_ROWS and math.prod(X.shape) <= MAX_CACHED_VALUES
        )
        self._caches = [ChunkCache() for _ in self._rows] if small or not is_mapped(X) else None

    @property
    def dtype(self) -> np.dtype:
        """The float type of `Chunk.floats`."""
        return float_type(self.X.dtype)

    def _chunk(self, index: int) -> Chunk:
        rows, cache = self._rows[index], self._caches[index] if self._caches else ChunkCache()
        if len(self._rows) == 1:
            return Chunk(self._prepare(self.X), self._weights, self._y, cache)
        return Chunk(
            self._prepare(self.X[rows]),
            self._weights[rows],
            None if self._y is None else self._y[rows],
            cache,
        )

    def reduce(
        self, function: Callable[..., Result], merge: Callable[[Result, Result], Result], *args: Any
    ) -> Result:
        """Merge ``function(chunk, *args)`` over the chunks, in order. Both must be picklable."""
        return functools.reduce(
            merge, (function(self._chunk(index), *args) for index in range(len(self._rows)))
        )

    def join(self, function: Callable[..., Array], dtype: Any, *args: Any) -> Any:
        """Return ``function(chunk, *args)``, a number for each row, for all rows."""
        if len(self._rows) == 1:
            return function(self._chunk(0), *args).astype(dtype, copy=False)
        joined = np.empty(self.shape[0], dtype)
        for index, rows in enumerate(self._rows):
            joined[rows] = function(self._chunk(index), *args)
        return joined

    def take(self, rows: Any = slice(None)) -> tuple[Any, Array]:
        """Return some rows, in their own type, and their weights."""
        X = self.X if isinstance(rows, slice) else self.X[rows]
        return self._prepare(X), self._weights[rows] if len(self._weights) else self._weights

    def dense(self, rows: Array) -> Array:
        """Return some rows as a dense array."""
        return dense_rows(self.take(rows)[0], slice(None))

    def weights(self) -> Array:
        """Return all the rows' weights."""
        return self._weights
