"""Greedy k-means++ seeding."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import kmeans_plus_plus as kernels
from ..._kernels.competitive.distances import COSINE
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
from ..core.layout import aligned_empty, padded, round_up
from ..core.threads import map_threads
from .nearest import CLUSTER_METRICS, search_blocks
from .pairwise import DenseTables, map_tables

# The candidates' table of distances may hold this many entries, or an eighth of X's.
TABLE_ENTRIES = 2_000_000
# Runs of costs that are worth a thread.
BLOCK_RUNS = 300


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
        # Short rows are so quick to read again that a table in the cache gains more.
        fewest = min(max(n_features, 8), 16)
        pool = min(max(TABLE_ENTRIES // max(n_rows, 1), n_features // 8, fewest), 128) // 8 * 8
    rng = np.random.default_rng(check_integer("seed", seed, 0))
    return _pick(
        code,
        rows,
        weights,
        check_integer("n_seeds", n_seeds, 1, n_rows),
        check_integer("pool", pool, 1, 256),
        rng,
    )


def _pick(
    metric: int, X: Any, sample_weight: Array, n_seeds: int, pool: int, rng: np.random.Generator
) -> Array:
    n_rows, n_trials = X.shape[0], 2 + int(math.log(n_seeds))
    most_at_once = max(min(pool, n_trials * (n_seeds // 2)), n_trials)
    table = aligned_empty((most_at_once, round_up(n_rows, kernels.RUN_ROWS)), FLOAT32)
    table[:, n_rows:] = 0
    weights = padded(sample_weight / sample_weight.max(initial=1e-300), kernels.RUN_ROWS, FLOAT32)
    costs = (
        weights.copy()
        if len(weights)
        else padded(np.ones(n_rows, FLOAT32), kernels.RUN_ROWS, FLOAT32)
    )
    run_ends = costs.reshape(-1, kernels.RUN_ROWS).sum(axis=1, dtype=FLOAT64).cumsum()
    totals, trials = np.zeros((len(run_ends), n_trials)), np.zeros(n_trials, np.intp)
    blocks = split_rows(len(run_ends), max(BLOCK_RUNS, len(run_ends) // 8))

    def draw(count: int) -> Array:
        drawn = np.empty(count, np.intp)
        kernels.draw_rows(costs, run_ends, rng.random(count), drawn)
        return drawn

    def adopt_best(rows: Array) -> int:
        map_threads(
            lambda runs: kernels.try_seeds(
                costs, weights, table, rows, runs.start, runs.stop, totals
            ),
            blocks,
        )
        return kernels.adopt_best(costs, weights, table, rows, totals, run_ends)

    seeds = draw(1).tolist()
    measure = _Measurer(metric, X, seeds[0], table)
    measure(np.array(seeds))
    costs[:n_rows] = np.inf
    kernels.adopt_best(costs, weights, table, trials[:1], totals, run_ends)
    while len(seeds) < n_seeds and run_ends[-1] > 0:
        # Early seeds cut the costs so much that few older candidates would be kept.
        wanted = n_trials * min(len(seeds), n_seeds - len(seeds))
        candidates = draw(min(wanted, len(table)))
        measure(candidates)
        thresholds = costs[candidates] * rng.random(len(candidates))
        used = 0
        while len(seeds) < n_seeds:
            count = kernels.next_trials(costs, candidates, thresholds, used, trials)
            if count < n_trials and used:
                break
            seeds.append(candidates[adopt_best(trials[:count])])
            used = int(trials[count - 1]) + 1
    return np.resize(seeds, n_seeds)


class _Measurer:
    """Fills the table with float32 distances from some rows to all, in a safe unit."""

    def __init__(self, metric: int, X: Any, origin: int, table: Array) -> None:
        self._metric, self._X, self._table = metric, X, table
        size = check_values(stored_values(X))
        self._scale = 2.0 ** -min(
            max(math.frexp(size)[1], -120 if X.dtype == FLOAT32 else -500), 500
        )
        self._centre = dense_rows(X, [origin])[0] * (metric != COSINE)

    def __call__(self, candidates: Array) -> None:
        X, table = self._X, self._table[: len(candidates)]
        prototypes = dense_rows(X, candidates).astype(FLOAT64)
        if is_sparse(X):
            factor = 1 if self._metric == COSINE else self._scale**2
            map_tables(
                lambda rows, part: np.multiply(
                    part, factor, out=table[:, rows], casting="same_kind"
                ),
                self._metric,
                X,
                prototypes,
            )
        else:
            tables = DenseTables(self._metric, prototypes, self._centre, self._scale, FLOAT32)
            map_threads(lambda rows: tables.fill(X, rows, table), search_blocks(len(X), prototypes))
            table[:, len(X) :] = 0
        table[np.arange(len(candidates)), candidates] = 0
