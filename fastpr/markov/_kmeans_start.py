"""Where Gaussian states start. It joins two backend families, so it lives above both."""

import numpy as np

from ..backend.competitive import kmeans_plus_plus, lloyd, lloyd_labels
from ..backend.core import Array, Chunks
from ..backend.markov import FeatureStats, standardized_sample, start_from_clusters

# With few states, k-means is cheap enough to keep the best of several.
CLUSTERING_TRIALS, MAX_RETRIED_STATES = 3, 64
# Baum-Welch goes on from the centres, so they need not be exact.
CLUSTERING_TOLERANCE, CLUSTERING_ITERATIONS = 1e-3, 30
# Runs within this share tie, so that rounding does not decide the order of the states.
INERTIA_ROUNDING = 1e-6


def kmeans_start(
    X: Array, stats: FeatureStats, n_states: int, rng: np.random.Generator, window: int = 1
) -> tuple[Array, Array]:
    """Return the states' means, and the features' variances around them."""
    if n_states == 1:
        return stats.mean[None], stats.variance
    rows = standardized_sample(X, stats, n_states, window, rng)
    chunks, rounds = Chunks(rows, np.empty(0), None, revisited=True), range(CLUSTERING_ITERATIONS)
    seeds = rng.integers(2**31 - 1, size=CLUSTERING_TRIALS if n_states <= MAX_RETRIED_STATES else 1)
    starts = (rows[kmeans_plus_plus(rows, n_states, seed=seed)] for seed in seeds)
    runs = [lloyd(chunks, start, "euclidean", CLUSTERING_TOLERANCE, rounds) for start in starts]
    good_enough = min(run.inertia for run in runs) * (1 + INERTIA_ROUNDING)
    centres = next(run.centres for run in runs if run.inertia <= good_enough)
    labels = lloyd_labels(chunks, centres, "euclidean", np.intp)
    return start_from_clusters(rows, centres, labels, stats)
