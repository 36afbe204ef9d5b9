"""The chunks of a Dask array. The work is done where each block is."""

import contextlib
import functools
import uuid
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import dask.bag as db
import numpy as np

from .arrays import check_array
from .checks import Array, check_sample_weight, is_sparse
from .chunks import UNWEIGHTED, Chunk, ChunkCache, Chunks
from .threads import Result, threads

# Results that one task merges.
FAN_IN = 16


def row_blocks(name: str, array: Any, ndim: int) -> Any:
    """Return a Dask array whose blocks are whole rows, of known number and never empty."""
    array = array.data if hasattr(array, "dims") else array  # from inside xarray
    if not isinstance(array, da.Array):
        raise TypeError(f"{name} must be a Dask array, not a Dask {type(array).__name__}")
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension(s), but has shape {array.shape}")
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    if array.size == 0:
        raise ValueError(f"{name} must not be empty, but has shape {array.shape}")
    return array.rechunk((tuple(filter(None, array.chunks[0])), *array.shape[1:]))


def _alongside(name: str, values: Any, X: Any) -> Any:
    if values is None:
        return None
    array = (
        row_blocks(name, values, 1)
        if dask.is_dask_collection(values)
        else da.from_array(values, X.chunks[0][0])
    )
    if len(array) != len(X):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {len(X)} and {len(array)}"
        )
    return array.rechunk(X.chunks[:1])


def _on_cluster() -> bool:
    with contextlib.suppress(ImportError, ValueError):
        from distributed import get_client

        return dask.base.get_scheduler() == get_client().get
    return False


def on_one_thread(function: Callable[..., Result], *args: Any) -> Result:
    """Call a function in a Dask task, where the other cores have tasks of their own."""
    with threads(1):
        return function(*args)


def _visit(
    function: Callable[..., Result],
    arguments: tuple[Any, ...],
    X: Any,
    weights: Any,
    y: Any,
    cache: ChunkCache,
) -> Result:
    checked = UNWEIGHTED if weights is None else check_sample_weight(weights, X.shape[0])
    X = check_array("X", X, sparse=True) if is_sparse(X) else X
    return on_one_thread(function, Chunk(X, checked, y, cache), *arguments)


def _fresh_cache(_block: Any) -> ChunkCache:
    return ChunkCache()


def merge_tree(tasks: list[Any], merge: Callable[[Any, Any], Any]) -> Any:
    """Compute delayed results and merge them in order, a few at a time."""
    while len(tasks) > FAN_IN:
        groups = (tasks[first : first + FAN_IN] for first in range(0, len(tasks), FAN_IN))
        tasks = [dask.delayed(functools.reduce, pure=False)(merge, group) for group in groups]
    return functools.reduce(merge, dask.compute(*tasks, optimize_graph=False))


class DaskChunks(Chunks):
    """`Chunks` for an array from `row_blocks`, and weights and labels of any kind.

    No task depends on what another left behind, so a lost worker costs only time.
    """

    _weights: Any

    def __init__(self, X: Any, weights: Any = None, y: Any = None, *, revisited: bool) -> None:
        arrays = [X, _alongside("sample_weight", weights, X), _alongside("y", y, X)]
        # A cluster can spill what it holds. A local scheduler would keep it all in memory.
        resident = revisited and _on_cluster()
        self.X, self._weights, _ = arrays = list(dask.persist(*arrays)) if resident else arrays
        self.shape = X.shape
        blocks, *others = (
            [None] * X.numblocks[0] if array is None else array.to_delayed().ravel().tolist()
            for array in arrays
        )
        # Made from its block, each cache stays on that block's worker.
        caches = [dask.delayed(_fresh_cache, pure=False)(block) for block in blocks]
        self._blocks = list(
            zip(blocks, *others, dask.persist(*caches) if resident else caches, strict=True)
        )

    def _tasks(self, function: Callable[..., Any], args: tuple[Any, ...]) -> list[Any]:
        # As a partial, the arguments are not searched for Dask's own objects and keys.
        visit = dask.delayed(functools.partial(_visit, function, args), name="fastpr", pure=False)
        return [visit(*block) for block in self._blocks]

    def reduce(
        self, function: Callable[..., Result], merge: Callable[[Result, Result], Result], *args: Any
    ) -> Result:
        """Merge ``function(chunk, *args)`` over the chunks, in order."""
        return merge_tree(self._tasks(function, args), merge)

    def join(self, function: Callable[..., Array], dtype: Any, *args: Any) -> Any:
        """Return ``function(chunk, *args)`` for all rows, as a Dask array.

        It is computed here, so that it holds on to neither X nor a cluster.
        """
        tasks = [task.astype(dtype) for task in self._tasks(function, args)]
        joined = np.concatenate(dask.compute(*tasks, optimize_graph=False))
        return da.from_array(joined, self.X.chunks[:1], name=False)

    def take(self, rows: Any = slice(None)) -> tuple[Any, Array]:
        """Fetch some rows and their weights."""
        wanted, places = (
            (rows, rows) if isinstance(rows, slice) else np.unique(rows, return_inverse=True)
        )
        X, weights = dask.compute(
            self.X[wanted], None if self._weights is None else self._weights[wanted]
        )
        return X[places], UNWEIGHTED if weights is None else check_sample_weight(
            weights[places], len(weights[places])
        )

    def weights(self) -> Array:
        """Fetch all the rows' weights."""
        return (
            UNWEIGHTED
            if self._weights is None
            else check_sample_weight(self._weights.compute(), self.shape[0])
        )


def map_rows(function: Callable[[Any], Any], X: Any) -> Any:
    """Return a lazy array of what `function` gives for each block of an array of rows."""
    like = function(example_rows(X))
    block = dask.delayed(functools.partial(on_one_thread, function), name="fastpr", pure=False)
    tasks = zip(X.to_delayed().ravel(), X.chunks[0], strict=True)
    return da.concatenate(
        [
            da.from_delayed(block(rows), (length, *like.shape[1:]), like.dtype)
            for rows, length in tasks
        ]
    )


def example_rows(X: Any) -> Array:
    """Return rows with the type and width of an array's, computing some only for objects."""
    if X.dtype == object:
        return X.blocks[0].compute()
    zeros = np.zeros((1, X.shape[1]), X.dtype)
    return type(X._meta)(zeros) if is_sparse(X._meta) else zeros


def partition_tasks(name: str, bag: Any, function: Callable[[Any], Any]) -> list[Any]:
    """Return a delayed call of `function` on each partition of a bag."""
    if not isinstance(bag, db.Bag):
        raise TypeError(f"{name} must be a Dask bag, not a Dask {type(bag).__name__}")
    call = dask.delayed(functools.partial(on_one_thread, function), name="fastpr", pure=False)
    return [call(partition) for partition in bag.to_delayed()]


def stack_rows(tasks: list[Any], like: Any) -> Any:
    """Return a lazy array of delayed blocks, of unknown length, that are otherwise like `like`."""
    shape = (np.nan, like.shape[1])
    return da.concatenate([da.from_delayed(task, shape, meta=like) for task in tasks])


def map_blocks(function: Callable[[Any], Any], X: Any) -> Any:
    """Return a lazy array of blocks changed by a function that keeps their shape and type."""
    return X.map_blocks(function, meta=X._meta, name=f"fastpr-{uuid.uuid4().hex}")
