"""Starts from k-means. They join two backend families, so they live above both."""

import numpy as np
from scipy.sparse import csc_array

from ..backend.competitive import distances, kmeans_plus_plus
from ..backend.core import BLOCK_VALUES, Array, readonly, split_rows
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


def _lloyd(rows: Array, centres: Array) -> tuple[Array, float]:
    """Return centres and their inertia.

    The searches of `KMeans` would take seconds to compile, which a small sample cannot win back.
    """
    ones, places, shape = np.ones(len(rows)), np.arange(len(rows) + 1), (len(centres), len(rows))
    for _ in range(CLUSTERING_ITERATIONS):
        labels, before = _labels(rows, centres), centres
        sums = csc_array((ones, labels, places), shape) @ rows
        sizes = np.bincount(labels, minlength=len(centres))[:, None]
        centres = np.divide(sums, sizes, centres.copy(), where=sizes > 0)
        if np.square(centres - before).sum() <= CLUSTERING_TOLERANCE:
            break
    return centres, float(np.square(rows - centres[labels]).sum())


def _centres(rows: Array, n_clusters: int, rng: np.random.Generator, n_trials: int) -> Array:
    seeds = rng.integers(2**31 - 1, size=n_trials if n_clusters <= MAX_RETRIED_STATES else 1)
    runs = [_lloyd(rows, rows[kmeans_plus_plus(rows, n_clusters, seed=seed)]) for seed in seeds]
    good_enough = min(inertia for _, inertia in runs) * (1 + INERTIA_ROUNDING)
    return next(centres for centres, inertia in runs if inertia <= good_enough)


def _labels(rows: Array, centres: Array) -> Array:
    blocks = split_rows(len(rows), BLOCK_VALUES // len(centres))
    return np.concatenate([distances(rows[block], centres).argmin(axis=1) for block in blocks])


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
