"""Lloyd's iteration for k-means, with bounds that skip most of its searches."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.competitive import kmeans as kernels
from ..._kernels.competitive.nearest import Prefilter, paired_distances
from ..._kernels.simd.tiles import GROUP_SIZE
from ..core.arrays import dense_rows
from ..core.blocks import split_rows
from ..core.checks import FLOAT32, FLOAT64, Array, is_sparse, readonly
from ..core.chunks import Chunk, Chunks
from ..core.layout import aligned_empty, ceil_div
from ..core.threads import Result, map_threads
from ..core.tuning import BLOCK_VALUES
from .means import Means, RunningMeans, sparse_means
from .metrics import CLUSTER_METRICS, DISTANCES_OUT_OF_RANGE, unit_rows
from .nearest import (
    RANKING_FEATURES,
    find_winners,
    is_small_search,
    prepare_prefilter,
    search_blocks,
    search_workspace,
)

# The groups' gaps take at most an eighth of the memory of float32 rows, and a bounded amount.
FEATURES_PER_BOUND_GROUP, MAX_BOUND_GROUPS = 8, 32
# Near centres pay where a row's search is this many multiply-adds, over this many features.
N_NEAR_CENTRES, MIN_NEAR_WORK, MIN_NEAR_FEATURES = 2, 5000, 100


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

    They must also come to no more than `cost_share` times a row's mean cost.
    """
    centres = unit_rows(start) if metric == "cosine" else start.astype(FLOAT64)
    n_iter, converged, last_inertia = 0, False, math.inf
    measure = functools.partial(chunks.reduce, assign, FarthestPoints.merge)
    for _ in rounds:
        n_iter += 1
        moved, weights = chunks.reduce(assign, Means.merge, centres, metric, Assignment.means)
        relocated = False
        if n_empty := len(weights) - np.count_nonzero(weights):
            far = measure(centres, metric, Assignment.farthest, 2 * n_empty)
            # A relocation must gain. Otherwise rounding alone could pass rows round for ever.
            if far.inertia < last_inertia * (1 - 1e-12):
                relocated, last_inertia = _relocate_empty_clusters(moved, weights, far), far.inertia
            moved[weights == 0] = centres[weights == 0]
        moved = unit_rows(moved) if metric == "cosine" else moved
        steps, centres = moved - centres, moved
        if not relocated and (shift := np.einsum("ij,ij->", steps, steps)) <= tol:
            last = measure(centres.astype(chunks.dtype), metric, Assignment.farthest, 0)
            if last.inertia:
                tol = min(tol, cost_share * last.inertia / last.sizes.sum())
            if converged := bool(shift <= tol):
                break
    centres = centres.astype(chunks.dtype)
    last = last if converged else measure(centres, metric, Assignment.farthest, 0)
    if not math.isfinite(last.inertia):
        raise ValueError(DISTANCES_OUT_OF_RANGE)
    return Clustering(centres, last.inertia, int(np.count_nonzero(last.sizes)), n_iter, converged)


def lloyd_labels(chunks: Chunks, centres: Array, metric: str, dtype: Any) -> Any:
    """Return each row's nearest centre, which costs little straight after `lloyd`."""
    return chunks.join(assign, dtype, centres, metric, Assignment.row_labels)


def assign(
    chunk: Chunk, centres: Array, metric: str, summarise: Callable[..., Result], *args: Any
) -> Result:
    """Give a chunk's rows their nearest centres, and return a method of their `Assignment`.

    The chunk keeps that, so that the next call searches only rows whose centre may have changed.
    """
    X, exact = chunk.floats(), readonly(centres.astype(FLOAT64))
    state = chunk.cache.take() or Assignment(X, chunk.weights, len(exact), metric)
    if not np.array_equal(exact, state.centres):
        if is_sparse(X) or is_small_search(len(X), exact):
            state.labels[:] = find_winners(X, exact, metric).winner
        else:
            prefilter = prepare_prefilter(state.code, exact, X.dtype)
            bounds = state.bounds_after_move(exact, prefilter.scale)
            spans = [(rows.start, rows.stop) for rows in search_blocks(len(X), exact)]
            arguments = state.code, X, exact, prefilter, bounds, state.labels
            workspace = functools.partial(_workspace, X, prefilter, bounds)
            map_threads(kernels.assign_bounded, spans, *arguments, workspace=workspace)
        state.centres = exact
    summary = summarise(state, X, *args)
    chunk.cache.put(state)
    return summary


class Assignment:
    """What a chunk keeps between iterations: its rows' labels, bounds and sums."""

    def __init__(self, X: Any, sample_weight: Array, n_centres: int, metric: str) -> None:
        n_rows, n_features = X.shape
        self._metric, self.code = metric, CLUSTER_METRICS[metric]
        self.labels = np.zeros(n_rows, np.int32)
        self.centres = np.empty((0, n_features))  # those that the labels are for
        self._means = None if is_sparse(X) else RunningMeans(X.shape, n_centres, metric != "cosine")
        self._sample_weight = sample_weight
        # With a cosine, rows count toward their centre by direction alone.
        self._weights = _over_lengths(sample_weight, X) if metric == "cosine" else sample_weight

        n_tiles = ceil_div(n_centres, GROUP_SIZE)
        n_groups = min(max(n_features // FEATURES_PER_BOUND_GROUP, 1), n_tiles, MAX_BOUND_GROUPS)
        is_costly = n_features >= MIN_NEAR_FEATURES and n_features * n_centres >= MIN_NEAR_WORK
        near = n_rows, N_NEAR_CENTRES * (n_groups > 1 and is_costly)
        self._group_starts = np.arange(n_groups) * n_tiles // n_groups * GROUP_SIZE
        self._gaps = (
            np.zeros((n_groups, n_rows), FLOAT32),
            np.zeros(near, np.int32),
            np.zeros(near, FLOAT32),
        )
        self._previous_centres: Array | None = None
        self._scale = 0.0  # of gaps and drifts: that of the first prefilter

    @np.errstate(all="ignore")
    def bounds_after_move(self, centres: Array, scale: float) -> kernels.Bounds:
        """Return the bounds, with each centre's drift since the last call rounded up."""
        centres = unit_rows(centres) if self._metric == "cosine" else centres
        drifts = np.zeros(len(centres), FLOAT32)
        if self._previous_centres is not None:
            steps = (centres - self._previous_centres) * self._scale
            drifts[:] = np.sqrt(np.einsum("ij,ij->i", steps, steps)) * kernels.ROUND_UP + 1e-30
        self._previous_centres, self._scale = centres, self._scale or scale
        group_drifts = np.maximum.reduceat(drifts, self._group_starts)
        return kernels.Bounds(*self._gaps, drifts, group_drifts, self._scale / scale)

    def row_labels(self, _X: Any) -> Array:
        """Return each row's centre."""
        return self.labels

    def means(self, X: Any) -> Means:
        """Return the mean of each centre's rows."""
        if self._means:
            return self._means.update(X, self.labels, self._weights)
        found = sparse_means(
            X, self.labels, len(self.centres), self._weights, self._metric != "cosine"
        )
        return Means(found.means.toarray(), found.weights)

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
        sizes = np.bincount(self.labels, given if len(given) else None, len(self.centres))
        return FarthestPoints(
            inertia, sizes, costs[rows], self.labels[rows], weights, dense_rows(X, rows)
        )

    def _costs(self, X: Any) -> Array:
        """Return each row's distance from its centre, squared if Euclidean."""
        if is_sparse(X):
            distance = find_winners(X, self.centres, self._metric).distance
        else:
            distance = np.empty(len(X))
            map_threads(
                lambda rows: paired_distances(
                    self.code,
                    X[rows],
                    self.centres,
                    self.labels[rows].astype(np.intp),
                    distance[rows],
                ),
                split_rows(len(X), BLOCK_VALUES // (X.shape[1] + RANKING_FEATURES)),
            )
        return np.square(distance, out=distance) if self._metric == "euclidean" else distance


def _over_lengths(sample_weight: Array, X: Any) -> Array:
    """Return each row's weight over its length, or 0 for a row of zeros."""
    squares = (
        X.astype(FLOAT64).power(2).sum(axis=1)
        if is_sparse(X)
        else np.einsum("ij,ij->i", X, X, dtype=FLOAT64)
    )
    inverse = np.divide(1, np.sqrt(squares), out=np.zeros(len(squares)), where=squares > 0)
    return readonly(inverse * sample_weight if len(sample_weight) else inverse)


def _workspace(X: Array, prefilter: Prefilter, bounds: kernels.Bounds) -> kernels.AssignWorkspace:
    search = search_workspace(prefilter)
    lanes = search.panel.shape[1]
    return kernels.AssignWorkspace(
        search,
        scores=aligned_empty((prefilter.bias.size * bool(bounds.near_gaps.size), lanes), FLOAT32),
        gathered=X[:lanes].copy(),
        winners=np.empty(lanes, np.intp),
        min_gaps=np.zeros(kernels.BOUND_RUN_ROWS, FLOAT32),
        queue=np.empty(kernels.BOUND_RUN_ROWS + lanes, np.intp),
    )


def _relocate_empty_clusters(means: Array, weights: Array, far: FarthestPoints) -> bool:
    """Give each empty cluster a far row, but never another's only one. Tell whether any got one."""
    empty, relocated = np.flatnonzero(weights == 0).tolist(), False
    for cost, donor, weight, row in zip(far.costs, far.labels, far.weights, far.rows, strict=True):
        if empty and cost > 0 and weights[donor] > weight * (1 + 1e-9):
            taker, relocated = empty.pop(0), True
            means[taker], weights[taker] = row, weight
            weights[donor] -= weight
            means[donor] += (means[donor] - row) * (weight / weights[donor])
    return relocated
