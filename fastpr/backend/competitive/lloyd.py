"""Lloyd's iteration for k-means."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.competitive.distances import COSINE
from ..core.arrays import dense_rows
from ..core.checks import FLOAT64, Array, is_sparse, readonly
from ..core.chunks import Chunk, Chunks
from ..core.threads import Result
from .kmeans import Assignment, WinnerSums
from .nearest import OUT_OF_RANGE, unit_rows


class Clustering(NamedTuple):
    """The end of one run of k-means."""

    centres: Array
    inertia: float
    n_found: int  # the clusters that have rows
    n_iter: int
    converged: bool


class Strays(NamedTuple):
    """A block's inertia, and its rows that lie farthest from their centres, farthest first."""

    inertia: float
    costs: Array
    labels: Array
    pulls: Array
    rows: Array
    sizes: Array  # of all clusters

    def merge(self, other: "Strays") -> "Strays":
        """Return those of both blocks, but no more than a refill can use."""
        kept = np.argsort(-np.append(self.costs, other.costs), kind="stable")[: 2 * len(self.sizes)]
        costs, labels, pulls, rows = (
            np.concatenate(pair)[kept] for pair in zip(self[1:5], other[1:5], strict=True)
        )
        return Strays(
            self.inertia + other.inertia, costs, labels, pulls, rows, self.sizes + other.sizes
        )


class Block:
    """Lloyd's view of some rows: their assignment, and how hard each pulls on its centre."""

    def __init__(self, metric: int, X: Any, sample_weight: Array, shape: tuple[int, ...]) -> None:
        self._assignment = Assignment(metric, X.shape[0], shape, bounded=True)
        self._weights = self._pulls = sample_weight
        if metric == COSINE:
            # Rows count by direction alone.
            squares = (
                X.astype(FLOAT64).power(2).sum(axis=1)
                if is_sparse(X)
                else np.einsum("ij,ij->i", X, X, dtype=FLOAT64)
            )
            pulls = np.divide(1, np.sqrt(squares), out=np.zeros(len(squares)), where=squares > 0)
            self._pulls = readonly(pulls * sample_weight if len(sample_weight) else pulls)

    def sums(self, X: Any, centres: Array) -> WinnerSums:
        """Assign the rows to these centres and add them up."""
        return self._assignment.update(X, self._pulls, centres)

    def strays(self, X: Any, centres: Array, count: int) -> Strays:
        """Measure the rows against their nearest centres."""
        labels = self.labels(X, centres)
        costs = self._assignment.costs(X, centres)
        inertia = float(
            np.einsum("i,i", costs, self._weights) if len(self._weights) else costs.sum()
        )
        if count and len(self._pulls):
            costs[self._pulls == 0] = 0
        count = min(count, len(costs))
        rows = np.argpartition(-costs, count - 1)[:count] if count else np.empty(0, np.intp)
        rows = rows[np.lexsort((rows, -costs[rows]))]
        pulls = self._pulls[rows] if len(self._pulls) else np.ones(count)
        sizes = np.bincount(labels, minlength=len(centres))
        return Strays(inertia, costs[rows], labels[rows], pulls, dense_rows(X, rows), sizes)

    def labels(self, X: Any, centres: Array) -> Array:
        """Return each row's nearest centre."""
        self._assignment.relabel(X, centres)
        return self._assignment.labels


def _ask(
    chunk: Chunk, question: Callable[..., Result], metric: int, centres: Array, *args: Any
) -> Result:
    """Put a question to the `Block` that a chunk remembers, or to a new one."""
    X = chunk.floats()
    block = chunk.cache.take() or Block(metric, X, chunk.weights, centres.shape)
    answer = question(block, X, centres, *args)
    chunk.cache.put(block)
    return answer


def lloyd_labels(metric: int, chunks: Chunks, centres: Array, dtype: Any) -> Any:
    """Return each row's nearest centre, which costs little straight after `lloyd`."""
    return chunks.join(_ask, dtype, Block.labels, metric, centres)


def lloyd(
    metric: int, chunks: Chunks, start: Array, tol: float, rounds: Iterable[int]
) -> Clustering:
    """Iterate on finite rows until the centres' squared moves add up to `tol` or less."""
    centres = unit_rows(start) if metric == COSINE else start.astype(FLOAT64)
    n_iter, converged, last_refill = 0, False, math.inf
    for _ in rounds:
        n_iter += 1
        sums, weights = chunks.reduce(_ask, WinnerSums.merge, Block.sums, metric, centres)
        refilled = False
        if np.count_nonzero(weights) < len(weights):
            empty = np.flatnonzero(weights == 0)
            strays = chunks.reduce(
                _ask, Strays.merge, Block.strays, metric, centres, 2 * len(empty)
            )
            # A refill must gain. Otherwise rounding alone could pass rows round for ever.
            if strays.inertia < last_refill * (1 - 1e-12):
                refilled, last_refill = _refill(sums, weights, empty, strays), strays.inertia
        moved = np.divide(sums, weights[:, None], out=centres.copy(), where=weights[:, None] > 0)
        moved = unit_rows(moved) if metric == COSINE else moved
        steps = moved - centres
        centres = moved
        if not refilled and np.einsum("ij,ij->", steps, steps) <= tol:
            converged = True
            break
    centres = centres.astype(chunks.dtype)
    last = chunks.reduce(_ask, Strays.merge, Block.strays, metric, centres, 0)
    if not math.isfinite(last.inertia):
        raise ValueError(OUT_OF_RANGE)
    return Clustering(centres, last.inertia, int(np.count_nonzero(last.sizes)), n_iter, converged)


def _refill(sums: Array, weights: Array, empty: Array, strays: Strays) -> bool:
    """Give each empty cluster one of the strays, but never another cluster's only row."""
    waiting = empty.tolist()
    for cost, donor, pull, row in zip(*strays[1:5], strict=True):
        if waiting and cost > 0 and weights[donor] > pull * (1 + 1e-9):
            taker = waiting.pop(0)
            sums[taker], weights[taker] = pull * row.astype(FLOAT64), pull
            sums[donor] -= sums[taker]
            weights[donor] -= pull
    return len(waiting) < len(empty)
