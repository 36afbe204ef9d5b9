"""Starts from k-means. They join two backend families, so they live above both."""

import numpy as np

from ..backend.competitive import kmeans_plus_plus, lloyd, lloyd_labels
from ..backend.core import Array, Chunks, readonly
from ..backend.markov import (
    CLUSTERED_ROWS,
    FeatureStats,
    standardized,
    standardized_sample,
    start_from_clusters,
)

# Another start clusters means of this many steps, unless a low `n_iter` asks for a quick fit.
SMOOTHED_STEPS, MIN_SCREENED_N_ITER = 8, 30
# With few states, k-means is cheap enough to keep the best of several.
CLUSTERING_TRIALS, MAX_RETRIED_STATES = 3, 64
# Baum-Welch goes on from the centres, so they need not be exact.
CLUSTERING_TOLERANCE, CLUSTERING_ITERATIONS = 1e-3, 30
# Runs within this share tie, so that rounding does not decide the order of the states.
INERTIA_ROUNDING = 1e-6


def _chunks(rows: Array) -> Chunks:
    return Chunks(rows, np.empty(0), None, revisited=True)


def _centres(rows: Array, n_clusters: int, rng: np.random.Generator, n_trials: int) -> Array:
    chunks, rounds = _chunks(rows), range(CLUSTERING_ITERATIONS)
    seeds = rng.integers(2**31 - 1, size=n_trials if n_clusters <= MAX_RETRIED_STATES else 1)
    starts = (rows[kmeans_plus_plus(rows, n_clusters, seed=seed)] for seed in seeds)
    runs = [lloyd(chunks, start, "euclidean", CLUSTERING_TOLERANCE, rounds) for start in starts]
    good_enough = min(run.inertia for run in runs) * (1 + INERTIA_ROUNDING)
    return next(run.centres for run in runs if run.inertia <= good_enough)


def _labels(rows: Array, centres: Array) -> Array:
    return lloyd_labels(_chunks(rows), centres, "euclidean", np.intp)


def _some(steps: Array, n_clusters: int, rng: np.random.Generator) -> Array:
    """Return few enough of the steps to cluster, but one for each cluster at least."""
    if len(steps) > (enough := max(CLUSTERED_ROWS, n_clusters)):
        return rng.choice(steps, enough, replace=False)
    return np.resize(steps, max(len(steps), n_clusters))


def cluster_labels(
    rows: Array, n_clusters: int, rng: np.random.Generator, n_trials: int = CLUSTERING_TRIALS
) -> Array:
    """Return the cluster of each of some float64 rows."""
    sample = readonly(rows[_some(np.arange(len(rows)), n_clusters, rng)])
    return _labels(readonly(rows), _centres(sample, n_clusters, rng, n_trials))


def kmeans_start(
    X: Array, stats: FeatureStats, n_states: int, rng: np.random.Generator, window: int = 1
) -> tuple[Array, Array]:
    """Return the states' means, and the features' variances around them."""
    if n_states == 1:
        return stats.mean[None], stats.variance
    rows = standardized_sample(X, stats, n_states, window, rng)
    centres = _centres(rows, n_states, rng, CLUSTERING_TRIALS)
    return start_from_clusters(rows, centres, _labels(rows, centres), stats)


def mixture_start(
    X: Array, stats: FeatureStats, states: Array, shape: tuple[int, int], rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Cluster each state's rows. Return weights of this `shape`, means, and states' variances."""
    n_states, n_mix = shape
    counts, centres = np.empty(shape), np.empty((*shape, X.shape[1]))
    scatter = np.empty((n_states, X.shape[1]))
    for state in range(n_states):
        steps = np.flatnonzero(states == state)
        steps = _some(steps if len(steps) else rng.integers(len(X), size=n_mix), n_mix, rng)
        rows = readonly(standardized(X[steps], stats))
        centres[state] = _centres(rows, n_mix, rng, 1)
        labels = _labels(rows, centres[state])
        counts[state] = np.bincount(labels, minlength=n_mix)
        # Some of the state's whole variance keeps the first posteriors soft.
        within = np.sum((rows - centres[state, labels]) ** 2, axis=0)
        scatter[state] = 0.9 * within + 0.1 * len(rows) * rows.var(axis=0) / n_mix**2
    sizes, pooled = counts.sum(axis=1, keepdims=True), scatter.sum(axis=0) / counts.sum()
    variances = (scatter + np.where(pooled > 0, pooled, 1)) / (sizes + 1) * stats.variance
    return (counts + 1) / (sizes + n_mix), stats.mean + centres * np.sqrt(stats.variance), variances
