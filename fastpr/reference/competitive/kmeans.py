"""The steps of k-means."""

import bisect
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from ..core.lists import Vector, as_lists, dot, one_each, visits
from .nearest import dissimilarity, winner


class WinnerSums(NamedTuple):
    """The weighted sum of each prototype's rows, and their total weight."""

    sums: Any
    weights: Any


def winner_sums(
    X: Any, prototypes: Any, *, metric: str = "euclidean", sample_weight: Any = None
) -> WinnerSums:
    """Add up the rows that each prototype wins.

    Examples
    --------
    >>> from fastpr.reference import winner_sums
    >>> winner_sums([[1.0], [2.0], [9.0]], [[0.0], [10.0]]).sums.ravel()
    array([3., 9.])
    """
    rows, W = as_lists(X), as_lists(prototypes)
    sums, weights = [[0.0] * len(w) for w in W], [0.0] * len(W)
    for x, weight in zip(
        rows, one_each(1 if sample_weight is None else sample_weight, len(rows)), strict=True
    ):
        m = winner(x, W, metric)
        sums[m] = [total + weight * v for total, v in zip(sums[m], x, strict=True)]
        weights[m] += weight
    return WinnerSums(np.array(sums), np.array(weights))


def running_means_epoch(
    X: Any, centres: Any, counts: Any, *, order: Any = None, sample_weight: Any = None
) -> tuple[Any, Any]:
    """Move each row's winner by w += (x - w) / count, which keeps it the mean of its rows.

    Examples
    --------
    >>> from fastpr.reference import running_means_epoch
    >>> running_means_epoch([[1.0], [2.0], [6.0]], [[0.0]], [0])
    (array([[3.]]), array([3.]))
    """
    weights = [] if sample_weight is None else sample_weight
    return online_kmeans_epoch(X, centres, counts, order, weights, None, "euclidean")


def unit_length(x: Vector) -> Vector:
    """Return x scaled to length 1, unless it is zero."""
    length = math.hypot(*x) or 1
    return [v / length for v in x]


def online_kmeans_epoch(
    X: Any, centres: Any, counts: Any, order: Any, weights: Any, rate: float | None, metric: str
) -> tuple[Any, Any]:
    """Move each row's winner by w += η (x - w), where η is `rate` or else 1 / count.

    Examples
    --------
    >>> from fastpr.reference.competitive import online_kmeans_epoch
    >>> online_kmeans_epoch([[4.0]], [[0.0]], [0], [0, 0], [], 0.5, "euclidean")[0]
    array([[3.]])
    """
    rows, W, seen = as_lists(X), as_lists(centres), as_lists(counts)
    weights = one_each(weights if len(weights) else 1, len(rows))
    for row in visits(order, len(rows)):
        x = unit_length(rows[row]) if metric == "cosine" else rows[row]
        m = winner(x, W, "euclidean" if rate is None else metric)
        if rate is None:
            seen[m] += weights[row]
        share = weights[row] / (seen[m] or 1) if rate is None else 1 - (1 - rate) ** weights[row]
        W[m] = [w + share * (v - w) for w, v in zip(W[m], x, strict=True)]
    return np.array(W), np.array(seen)


def lloyd(
    chunks: Any, start: Any, metric: str, tol: float, rounds: Any, cost_share: float = math.inf
) -> tuple[Any, ...]:
    """Give each row its nearest centre, and move each centre to its rows' mean, until none moves.

    No cluster may become empty. Return the centres, the inertia, the number of clusters, the
    iterations, and whether they converged.

    Examples
    --------
    >>> from fastpr.backend.core import Chunks
    >>> from fastpr.reference.competitive import lloyd
    >>> lloyd(Chunks(np.array([[1.0], [3.0]])), [[0.0]], "euclidean", 0, range(9))
    (array([[2.]]), 2.0, 1, 2, True)
    """
    scaled = unit_length if metric == "cosine" else list
    rows, W = [scaled(x) for x in as_lists(chunks.X)], [scaled(w) for w in as_lists(start)]
    weights = one_each(chunks.weights() if len(chunks.weights()) else 1, len(rows))
    n_iter, converged = 0, False
    while n_iter < len(rounds) and not converged:
        sums, sizes = winner_sums(rows, W, metric=metric, sample_weight=weights)
        before, W = W, [scaled(mean) for mean in as_lists(sums / sizes[:, None])]
        centres = np.array(W, chunks.dtype)
        costs = [min(dissimilarity(x, w, metric) for w in as_lists(centres)) for x in rows]
        shift, mean_cost = (
            np.square(np.subtract(W, before)).sum(),
            dot(weights, costs) / sum(weights),
        )
        if shift <= tol and mean_cost:
            tol = min(tol, cost_share * mean_cost)
        n_iter, converged = n_iter + 1, bool(shift <= tol)
    return centres, dot(weights, costs), len(W), n_iter, converged


def kmeans_plus_plus(
    X: Any,
    n_seeds: int,
    *,
    seed: int = 0,
    metric: str = "euclidean",
    sample_weight: Any = None,
    pool: int | None = None,
) -> Any:
    """Pick rows one by one: each the best of a few drawn in proportion to their cost.

    Examples
    --------
    >>> from fastpr.reference import kmeans_plus_plus
    >>> kmeans_plus_plus([[0.0], [0.0], [0.0], [9.0]], 2)
    array([2, 3])
    """
    rows, rng = as_lists(X), np.random.default_rng(seed)
    weights = one_each(1 if sample_weight is None else sample_weight, len(rows))
    n_trials = 2 + int(math.log(n_seeds))

    def draw(odds: Vector, count: int) -> list[int]:
        ends = list(itertools.accumulate(odds))
        return [bisect.bisect_right(ends, u * ends[-1]) for u in rng.random(count)]

    def costs_with(new: int, costs: Vector) -> Vector:
        offers = [
            weight * dissimilarity(x, rows[new], metric)
            for x, weight in zip(rows, weights, strict=True)
        ]
        offers[new] = 0.0
        return [min(pair) for pair in zip(costs, offers, strict=True)]

    seeds = draw(weights, 1)
    costs = costs_with(seeds[0], [math.inf] * len(rows))
    waiting: list[tuple[int, float]] = []
    while len(seeds) < n_seeds and any(costs):
        # A candidate drawn earlier stays in with probability new cost / old cost.
        waiting = [(row, threshold) for row, threshold in waiting if costs[row] > threshold]
        if len(waiting) < n_trials:
            wanted = n_trials * min(len(seeds), n_seeds - len(seeds))
            drawn = draw(costs, min(wanted, max(pool or 0, n_trials)))
            waiting = [(row, costs[row] * rng.random()) for row in drawn]
        trials, waiting = waiting[:n_trials], waiting[n_trials:]
        seeds.append(
            min((sum(costs_with(row, costs)), turn, row) for turn, (row, _) in enumerate(trials))[2]
        )
        costs = costs_with(seeds[-1], costs)
    return np.resize(seeds, n_seeds)
