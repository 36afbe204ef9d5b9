"""Lloyd's iteration for k-means, with bounds that skip most of its searches."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import dense_rows
from ..core.checks import FLOAT64, Array, is_sparse, readonly
from ..core.chunks import Chunk, Chunks, is_mapped
from ..core.threads import Result, map_threads
from .means import Means, RunningMeans, sparse_means
from .metrics import DISTANCES_OUT_OF_RANGE, unit_rows
from .nearest import paired_distances
from .sparse_kmeans import SparseTracker, as_csr, sparse_moves, sparse_unit_rows
from .tracking import Tracker, squared_moves


class Clustering(NamedTuple):
    """The end of one run of k-means."""

    centres: Array
    inertia: float
    n_found: int  # the clusters that have rows
    n_iter: int
    converged: bool


class FarthestPoints(NamedTuple):
    """A chunk's inertia, and its rows that lie farthest from their centres, farthest first."""

    inertia: float
    sizes: Array  # (n_centres,): the weight of each one's rows
    costs: Array  # (n_points,)
    labels: Array  # (n_points,)
    weights: Array  # (n_points,)
    rows: Array  # (n_points, n_features)

    def merge(self, other: "FarthestPoints") -> "FarthestPoints":
        """Return those of both chunks, but no more than empty clusters can use."""
        kept = np.argsort(-np.append(self.costs, other.costs), kind="stable")[: 2 * len(self.sizes)]
        points = (np.concatenate(pair)[kept] for pair in zip(self[2:], other[2:], strict=True))
        return FarthestPoints(self.inertia + other.inertia, self.sizes + other.sizes, *points)


def lloyd(
    chunks: Chunks,
    start: Array,
    metric: str,
    tol: float,
    rounds: Iterable[int],
    cost_share: float = math.inf,
) -> Clustering:
    """Iterate on finite rows until the centres' squared moves add up to `tol` or less.

    They must also come to no more than `cost_share` times a row's mean cost. If `rounds` is a
    progress bar, it shows the inertia.
    """
    # The centres of sparse rows stay sparse until the end.
    centres: Any = as_csr(start) if _has_sparse_rows(chunks) else start.astype(FLOAT64, order="C")
    centres = _unit_centres(centres) if metric == "cosine" else centres
    n_iter, converged, last_inertia = 0, False, math.inf
    measure = functools.partial(chunks.reduce, assign, FarthestPoints.merge)
    for _ in rounds:
        n_iter += 1
        moved, weights = chunks.reduce(assign, Means.merge, centres, metric, Assignment.means)
        relocated, n_empty = False, len(weights) - np.count_nonzero(weights)
        show = getattr(rounds, "set_postfix", None)
        if n_empty or show:
            far = measure(centres, metric, Assignment.farthest, 2 * n_empty)
        if show:
            show(inertia=f"{far.inertia:.6g}", refresh=False)
        if n_empty:
            # A relocation must gain. Otherwise rounding alone could pass rows round for ever.
            gains, last_inertia = (
                far.inertia < last_inertia * (1 - 1e-12),
                min(far.inertia, last_inertia),
            )
            moved, relocated = _fill_empty_clusters(moved, weights, centres, far, relocate=gains)
        moved = _unit_centres(moved) if metric == "cosine" else moved
        shift, centres = _squared_moves(centres, moved), moved
        if not relocated and shift <= tol:
            last = measure(centres.astype(chunks.dtype, copy=False), metric, Assignment.farthest, 0)
            if last.inertia:
                tol = min(tol, cost_share * last.inertia / last.sizes.sum())
            if converged := shift <= tol:
                break
    centres = centres.astype(chunks.dtype, copy=False)
    last = last if converged else measure(centres, metric, Assignment.farthest, 0)
    if not math.isfinite(last.inertia):
        raise ValueError(DISTANCES_OUT_OF_RANGE)
    centres = centres.toarray() if is_sparse(centres) else centres
    n_found = int(np.count_nonzero(last.sizes))
    return Clustering(centres, last.inertia, n_found, n_iter, bool(converged))


def _has_sparse_rows(chunks: Chunks) -> bool:
    return is_sparse(getattr(chunks.X, "_meta", chunks.X))


def _unit_centres(centres: Any) -> Any:
    return sparse_unit_rows(centres) if is_sparse(centres) else unit_rows(centres)


def _squared_moves(before: Any, after: Any) -> float:
    return float((sparse_moves if is_sparse(before) else squared_moves)(before, after).sum())


def lloyd_labels(chunks: Chunks, centres: Array, metric: str, dtype: Any) -> Any:
    """Return each row's nearest centre, which costs little straight after `lloyd`."""
    return chunks.join(assign, dtype, centres, metric, Assignment.row_labels)


def assign(
    chunk: Chunk, centres: Array, metric: str, summarise: Callable[..., Result], *args: Any
) -> Result:
    """Give a chunk's rows their nearest centres, and return a method of their `Assignment`.

    The chunk keeps that, so that the next call searches only rows whose centre may have changed.
    """
    X = chunk.floats()
    state = chunk.cache.take() or Assignment(chunk, X, centres.shape[0], metric)
    if is_sparse(X):
        state.tracker.update(X, as_csr(centres))
    else:
        search, blocks, arguments, workspace = state.tracker.move_to(X, readonly(centres, FLOAT64))
        map_threads(search, blocks, *arguments, workspace=workspace)
    summary = summarise(state, X, *args)
    chunk.cache.put(state)
    return summary


class Assignment:
    """What a chunk keeps between iterations: its rows' labels, bounds and sums."""

    def __init__(self, chunk: Chunk, X: Any, n_centres: int, metric: str) -> None:
        n_rows, sample_weight = X.shape[0], chunk.weights
        self._metric, self._n_centres = metric, n_centres
        self.tracker: Any = (
            SparseTracker(n_rows, metric)
            if is_sparse(X)
            else Tracker(n_rows, metric, keep_codes=not is_mapped(chunk.X))
        )
        self.labels = self.tracker.labels
        self._means = None if is_sparse(X) else RunningMeans(X.shape, n_centres, metric != "cosine")
        self._sample_weight = sample_weight
        # With a cosine, rows count toward their centre by direction alone.
        self._weights = _over_lengths(sample_weight, X) if metric == "cosine" else sample_weight

    def row_labels(self, _X: Any) -> Array:
        """Return each row's centre."""
        return self.labels

    def means(self, X: Any) -> Means:
        """Return the mean of each centre's rows."""
        if self._means:
            return self._means.update(X, self.labels, self._weights)
        return sparse_means(
            X, self.labels, self._n_centres, self._weights, self._metric != "cosine"
        )

    def farthest(self, X: Any, count: int) -> FarthestPoints:
        """Measure the rows against their centres, and keep the `count` farthest."""
        costs, given = self._costs(X), self._sample_weight
        inertia = float(np.einsum("i,i", costs, given) if len(given) else costs.sum())
        if count and len(self._weights):
            costs[self._weights == 0] = 0
        count = min(count, len(costs))
        rows = np.argpartition(-costs, count - 1)[:count] if count else np.empty(0, np.intp)
        rows = rows[np.lexsort((rows, -costs[rows]))]
        weights = self._weights[rows] if len(self._weights) else np.ones(count)
        sizes = np.bincount(self.labels, given if len(given) else None, self._n_centres)
        return FarthestPoints(
            inertia, sizes, costs[rows], self.labels[rows], weights, dense_rows(X, rows)
        )

    def _costs(self, X: Any) -> Array:
        """Return each row's distance from its centre, squared if Euclidean."""
        if is_sparse(X):
            return self.tracker.costs(X)
        costs = paired_distances(self._metric, X, self.tracker.prototypes, self.labels)
        return np.square(costs, out=costs) if self._metric == "euclidean" else costs


def _over_lengths(sample_weight: Array, X: Any) -> Array:
    """Return each row's weight over its length, or 0 for a row of zeros."""
    squares = (
        X.astype(FLOAT64).power(2).sum(axis=1)
        if is_sparse(X)
        else np.einsum("ij,ij->i", X, X, dtype=FLOAT64)
    )
    inverse = np.divide(1, np.sqrt(squares), out=np.zeros(len(squares)), where=squares > 0)
    return readonly(inverse * sample_weight if len(sample_weight) else inverse)


def _fill_empty_clusters(
    means: Any, weights: Array, centres: Any, far: FarthestPoints, *, relocate: bool
) -> tuple[Any, bool]:
    """Give each empty cluster a far row, but never another's only one, or else its old centre.

    Return the new centres, and whether any was relocated.
    """
    empty, relocated = np.flatnonzero(weights == 0), False
    changed = np.union1d(empty, far.labels)
    rows, weights, waiting = (
        dense_rows(means, changed),
        weights[changed],
        changed.searchsorted(empty),
    )
    rows[waiting], takers = dense_rows(centres, empty), waiting.tolist()[::-1] * relocate
    donors = changed.searchsorted(far.labels)
    for cost, donor, weight, row in zip(far.costs, donors, far.weights, far.rows, strict=True):
        if takers and cost > 0 and weights[donor] > weight * (1 + 1e-9):
            rows[takers.pop()], relocated = row, True
            weights[donor] -= weight
            rows[donor] += (rows[donor] - row) * (weight / weights[donor])
    if is_sparse(means):
        from scipy import sparse

        order = np.arange(means.shape[0])
        order[changed] = len(order) + np.arange(len(changed))
        return sparse.vstack([means, as_csr(rows)], "csr")[order], relocated
    means[changed] = rows
    return means, relocated
