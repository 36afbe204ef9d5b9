"""Greedy k-means++ seeding."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import kmeans_plus_plus as kernels
from ..._kernels.competitive.metrics import COSINE
from ..core.arrays import check_array, dense_rows, stored_values
from ..core.blocks import split_rows
from ..core.checks import (
    FLOAT32,
    FLOAT64,
    Array,
    check_choice,
    check_integer,
    check_some_weight,
    check_values,
    is_sparse,
)
from ..core.chunks import UNWEIGHTED
from ..core.layout import aligned_empty, padded, round_up
from ..core.moments import column_moments
from ..core.threads import map_threads
from .metrics import CLUSTER_METRICS, inverse_power_of_two
from .nearest import search_blocks
from .pairwise import fill_distances, group_prototypes, map_distances

# The candidates' distances may number this many, or an eighth of X's values.
MAX_POOL_DISTANCES = 2_000_000
# Runs of distances that are worth a thread.
MIN_BLOCK_RUNS = 2000
# The largest difference is scaled to this. Sums of its square still fit in float32.
SEEDING_HEADROOM = 2.0**40


def kmeans_plus_plus(
    X: Any,
    n_seeds: int,
    *,
    seed: int = 0,
    metric: str = "euclidean",
    sample_weight: ArrayLike | None = None,
    pool: int | None = None,
) -> Array:
    """Pick rows to start k-means from, by greedy k-means++.

    Each is the best of 2 + ln(n_seeds) rows, drawn in proportion to their cost: weight
    times squared, or cosine, distance from the nearest seed so far.

    Parameters
    ----------
    X : array_like or sparse array of shape (n_rows, n_features)
        The rows.
    n_seeds : int
        How many to pick. With fewer distinct rows than that, some repeat.
    seed : int, default=0
        Seeds the draws.
    metric : {"euclidean", "cosine"}, default="euclidean"
        The distance.
    sample_weight : array_like of shape (n_rows,), optional
        Each row's weight.
    pool : int, optional
        The most candidates, up to 256, that one pass over X measures for several seeds.
        One that was drawn before the latest seed is kept with probability new cost /
        old cost, so the pool changes the speed but not the distribution.

    Returns
    -------
    ndarray of int, shape (n_seeds,)
        Indices of rows.

    Examples
    --------
    >>> from fastpr.backend import kmeans_plus_plus
    >>> kmeans_plus_plus([[0.0], [0.0], [0.0], [9.0]], 2)
    array([2, 3])
    """
    code = check_choice("metric", metric, CLUSTER_METRICS)
    rows = check_array("X", X, sparse=True)
    n_rows, n_features = rows.shape
    weights = check_some_weight(sample_weight, n_rows)
    if pool is None:
        # Short rows are so quick to read again that distances that stay in the cache gain more.
        min_pool = min(max(n_features, 8), 16)
        pool = (
            min(max(MAX_POOL_DISTANCES // max(n_rows, 1), n_features // 8, min_pool), 128) // 8 * 8
        )
    rng = np.random.default_rng(check_integer("seed", seed, 0))
    n_seeds, pool = (
        check_integer("n_seeds", n_seeds, 1, n_rows),
        check_integer("pool", pool, 1, 256),
    )
    return _pick_seeds(rows, weights, n_seeds, code, pool, rng)


def _pick_seeds(
    X: Any, sample_weight: Array, n_seeds: int, metric: int, pool: int, rng: np.random.Generator
) -> Array:
    n_rows, n_trials = X.shape[0], 2 + int(math.log(n_seeds))
    pool = max(min(pool, n_trials * (n_seeds // 2)), n_trials)
    state, trials = (
        start_seeding(n_rows, sample_weight, pool, n_trials),
        np.zeros(n_trials, np.intp),
    )
    n_runs = len(state.run_ends)
    trying, keeping = (
        [(runs.start, runs.stop) for runs in split_rows(n_runs, MIN_BLOCK_RUNS // count, 1)]
        for count in (n_trials, 2)
    )

    def adopt_best(trials: Array) -> int:
        map_threads(kernels.try_seeds, trying, state, trials, False)
        best = kernels.best_trial(state.trial_costs, len(trials), state.run_ends)
        map_threads(kernels.try_seeds, keeping, state, trials[best : best + 1], True)
        return int(trials[best])

    def draw(count: int) -> Array:
        drawn = np.empty(count, np.intp)
        kernels.draw_rows(state.costs, state.run_ends, rng.random(count), drawn)
        return drawn

    seeds = draw(1).tolist()
    # Measured from the first seed, and in this unit, distances are safe in float32.
    centre = dense_rows(X, seeds)[0] * (metric != COSINE)
    widest = check_values(stored_values(X))
    if np.abs(dense_rows(X, [0, n_rows - 1]) - centre).max() < widest * 2.0**-20:
        # A far column may be constant, and must then not set the unit.
        ends = column_moments(X, UNWEIGHTED)
        widest = np.maximum(ends.highest - centre, centre - ends.lowest).max()
    # One far row must leave room below it for the distances among the others.
    headroom = 1.0 if metric == COSINE else SEEDING_HEADROOM
    scale = inverse_power_of_two(widest / headroom, -120 if X.dtype == FLOAT32 else -500, 500)
    _measure(X, np.array(seeds), metric, centre, scale, state.distances[:1])
    state.costs[:n_rows] = np.inf
    adopt_best(trials[:1])
    while len(seeds) < n_seeds and state.run_ends[-1] > 0:
        # Early seeds cut the costs so much that few older candidates would be kept.
        candidates = draw(min(n_trials * min(len(seeds), n_seeds - len(seeds)), pool))
        _measure(X, candidates, metric, centre, scale, state.distances[: len(candidates)])
        thresholds = state.costs[candidates] * rng.random(len(candidates))
        used = 0
        while len(seeds) < n_seeds:
            count = kernels.next_trials(state.costs, candidates, thresholds, used, trials)
            if count < n_trials and used:
                break
            seeds.append(candidates[adopt_best(trials[:count])])
            used = int(trials[count - 1]) + 1
    return np.resize(seeds, n_seeds)


def start_seeding(n_rows: int, sample_weight: Array, pool: int, n_trials: int) -> kernels.Seeding:
    """Return the state before the first seed, in which a row costs its weight."""
    run = kernels.COST_RUN_ROWS
    distances = aligned_empty((pool, round_up(n_rows, run)), FLOAT32)
    distances[:, n_rows:] = 0
    weights = padded(sample_weight / sample_weight.max(initial=1e-300), run, FLOAT32)
    costs = weights.copy() if len(weights) else padded(np.ones(n_rows, FLOAT32), run, FLOAT32)
    run_ends = costs.reshape(-1, run).sum(axis=1, dtype=FLOAT64).cumsum()
    return kernels.Seeding(costs, weights, run_ends, distances, np.zeros((len(run_ends), n_trials)))


def _measure(
    X: Any, candidates: Array, metric: int, centre: Array, scale: float, out: Array
) -> None:
    """Write the scaled distances from some rows to all."""
    prototypes = dense_rows(X, candidates).astype(FLOAT64)
    if is_sparse(X):
        factor = 1 if metric == COSINE else scale**2
        map_distances(
            lambda rows, matrix: np.multiply(matrix, factor, out=out[:, rows]),
            X,
            prototypes,
            metric,
        )
    else:
        grouped = group_prototypes(prototypes, metric, centre, scale, FLOAT32)
        map_threads(fill_distances, search_blocks(len(X), prototypes, 2), X, grouped, metric, out)
        out[:, len(X) :] = 0
    out[np.arange(len(candidates)), candidates] = 0
