"""How online k-means finds better centres from the summary of a stream."""

import numpy as np

from ..core.checks import Array, readonly
from ..core.chunks import Chunks
from .kmeans import lloyd
from .kmeans_plus_plus import kmeans_plus_plus
from .micro_clusters import Summary
from .nearest import find_winners

# Runs from new starts, one of which must end below this share of the old centres' inertia.
N_RESTARTS, RESTART_GAIN = 3, 0.99
MAX_LLOYD_ROUNDS = 10


def recluster(
    summary: Summary, centres: Array, counts: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return k-means centres of the micro-clusters and their weights, or else those given.

    Each keeps the number of an old centre that lies near it.
    """
    means, weights = summary.points()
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
        best = best if best.inertia < RESTART_GAIN * kept.inertia else kept
        # The old centres are means of all the rows, and the summary may hold only a sample.
        squares = find_winners(X, old, "euclidean").distance ** 2
        if best.inertia >= RESTART_GAIN * np.einsum("i,i", squares, weights):
            return centres, counts
        new = best.centres[_match(old, best.centres)]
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
