"""How online k-means sketches a stream, and finds better centres from the sketch."""

from typing import Any

import numpy as np

from ..core.arrays import dense_rows
from ..core.checks import Array, is_sparse, readonly
from ..core.chunks import Chunks
from .kmeans import lloyd
from .kmeans_plus_plus import kmeans_plus_plus
from .metrics import unit_rows
from .nearest import find_winners
from .online_kmeans import online_kmeans_epoch
from .sketch import MicroClusters, Sketch, merge_rows

# Runs from new starts, one of which must end below this share of the old centres' inertia.
N_RESTARTS, RESTART_GAIN = 3, 0.99
MAX_LLOYD_ROUNDS = 10


def sketch_batch(
    sketch: Sketch, X: Any, weights: Array, metric: str, rng: np.random.Generator
) -> Sketch:
    """Add checked rows of positive weight to a sketch of one class."""
    n_rows, capacity = X.shape[0], sketch.recent.weights.size
    order, row_weight = rng.permutation(n_rows), float(weights.max()) if len(weights) else 1.0
    if is_sparse(X) and n_rows > capacity:
        # The sketch is dense, so it takes only the means of so many rows.
        given, seed = weights if len(weights) else None, int(rng.integers(2**31))
        seeds = kmeans_plus_plus(X, capacity, seed=seed, metric=metric, sample_weight=given)
        rows = unit_rows(dense_rows(X, seeds)) if metric == "cosine" else dense_rows(X, seeds)
        rows, weights = online_kmeans_epoch(
            X, rows, np.zeros(capacity), order, weights, None, metric
        )
        rows, weights = rows[weights > 0], weights[weights > 0]
    else:
        rows = unit_rows(dense_rows(X, order)) if metric == "cosine" else dense_rows(X, order)
        weights = weights[order] if len(weights) else np.ones(n_rows)
    sketch = sketch.add(rows, weights, np.zeros(len(rows), np.intp), n_rows)
    settled, recent = (
        _merge_lone_rows(part, row_weight, sketch.min_clusters) for part in sketch[:2]
    )
    return sketch._replace(settled=settled, recent=recent)


def _merge_lone_rows(clusters: MicroClusters, row_weight: float, n_kept: int) -> MicroClusters:
    """Merge away all but `n_kept` of the clusters that may be one row, lest a model hold rows.

    The farthest stay, as they may become centres, and so does the last, which may yet grow.
    """
    weights = clusters.weights[0]
    lone = np.flatnonzero((weights > 0) & (weights <= row_weight))[:-1]
    if len(lone) < n_kept:
        return clusters
    merged = lone[np.argsort(-clusters.merge_costs[0, lone], kind="stable")[n_kept - 1 :]]
    order = np.append(np.setdiff1d(np.arange(len(weights)), merged), merged)
    rest = MicroClusters(*(part[:, order] for part in clusters))
    for part in rest:
        part[:, -len(merged) :] = 0
    # With no room, and no pair that seems cheap to merge, each row must join a cluster.
    closed = rest._replace(merge_costs=np.full(rest.weights.shape, np.inf))
    rows, labels = clusters.means[0, merged], np.zeros(len(merged), np.intp)
    joined = merge_rows(closed, rows, None, weights[merged], labels, np.ones(1, np.intp))
    return joined._replace(merge_costs=rest.merge_costs)


def recluster(sketch: Sketch, centres: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return k-means centres of the settled micro-clusters, and their weights.

    Each keeps the number of an old centre that lies near it.
    """
    used = sketch.settled.weights > 0
    means, weights = sketch.settled.means[used], readonly(sketch.settled.weights[used])
    origin, count = means[weights.argmax()], len(centres)
    X, old = readonly(means - origin), centres - origin
    if len(X) <= count:
        new = np.resize(X, old.shape)
    else:
        starts = [
            X[kmeans_plus_plus(X, count, seed=int(seed), sample_weight=weights)]
            for seed in rng.integers(2**31, size=N_RESTARTS)
        ]
        kept, *others = (
            lloyd(Chunks(X, weights), start, "euclidean", 0, range(MAX_LLOYD_ROUNDS))
            for start in (old, *starts)
        )
        best = min(others, key=lambda run: run.inertia)
        new = (best if best.inertia < RESTART_GAIN * kept.inertia else kept).centres
        new = new[_match(old, new)]
    return new + origin, np.bincount(find_winners(X, new, "euclidean").winner, weights, count)


def _match(old: Array, new: Array) -> Array:
    """Return a new centre for each old one: its nearest, unless a nearer old one takes that."""
    nearest, distance, _ = find_winners(readonly(old), new, "euclidean")
    by_distance = np.argsort(distance, kind="stable")
    taken, first = np.unique(nearest[by_distance], return_index=True)
    matches = np.full(len(old), -1)
    matches[by_distance[first]] = taken
    matches[matches < 0] = np.setdiff1d(np.arange(len(new)), taken)
    return matches
