"""Ward's clustering, one row at a time, in a bounded number of micro-clusters."""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit


class MicroClusters(NamedTuple):
    """Small clusters of each class's rows. Those in use come first, and have a weight."""

    means: Array  # (n_classes, capacity, n_features)
    scatter: Array  # the same, or with no features: sums of squared deviations
    weights: Array  # (n_classes, capacity)
    merge_costs: Array  # (n_classes, capacity): each one's cheapest merge, when last measured


@inline
def _cheapest_merge(
    means: Array, weights: Array, x: Array, weight: float, skipped: int
) -> tuple[int, float]:
    """Return the cluster whose scatter would grow least by taking x, and that growth."""
    zero, best, least = simd.zeros(means, 1), 0, np.inf
    for cluster in range(len(weights)):
        squares = zero
        for at in range(0, len(x), simd.lanes(zero)):
            left = len(x) - at
            diff = simd.load(means, (cluster, at), zero, left) - simd.load(x, at, zero, left)
            squares = simd.fma(diff, diff, squares)
        # A pair's cost has the same bits from either side, so rounding breaks no tie.
        light, heavy = min(weight, weights[cluster]), max(weight, weights[cluster])
        cost = simd.total(squares) * (heavy / (light + heavy) * light)
        if cost < least and cluster != skipped:
            best, least = cluster, cost
    return best, least


@inline
def _merge(
    clusters: MicroClusters, label: int, target: int, x: Array, own_scatter: Array, weight: float
) -> None:
    mean, scatter = clusters.means[label, target], clusters.scatter[label, target]
    before = clusters.weights[label, target]
    share = weight / (before + weight)
    for feature in range(len(scatter)):
        diff = x[feature] - mean[feature]
        scatter[feature] += own_scatter[feature] + diff * diff * share * before
    for feature in range(len(mean)):
        mean[feature] += (x[feature] - mean[feature]) * share
    clusters.weights[label, target] = before + weight


@jit
def ward_pass(
    X: Array,
    scatter: Array,
    weights: Array,
    labels: Array,
    limits: Array,
    sizes: Array,
    clusters: MicroClusters,
) -> None:
    """Merge each row into a cluster of its class, or two of those to make room for it.

    X is (n_rows, n_features), and `scatter` has each row's own, as wide as that of `clusters`.
    `weights`, all positive, and `labels` are (n_rows,). `sizes` (n_classes,) counts the
    clusters in use, up to `limits`. It and `clusters` are written.
    """
    for row in range(len(X)):
        label, x, weight = labels[row], X[row], weights[row]
        size, means, costs = sizes[label], clusters.means[label], clusters.merge_costs[label]
        masses = clusters.weights[label, :size]
        target, cost = _cheapest_merge(means, masses, x, weight, -1)
        free = size if size < limits[label] and cost > 0 else -1
        while free < 0:
            first = 0
            for cluster in range(size):
                first = cluster if costs[cluster] < costs[first] else first
            if not costs[first] < cost:
                break
            second, costs[first] = _cheapest_merge(
                means, masses, means[first], masses[first], first
            )
            if costs[first] < cost:
                own_scatter = clusters.scatter[label, first]
                _merge(clusters, label, second, means[first], own_scatter, masses[first])
                free = first
        if free < 0:
            _merge(clusters, label, target, x, scatter[row], weight)
            continue
        for feature in range(len(x)):
            means[free, feature] = x[feature]
        for feature in range(scatter.shape[1]):
            clusters.scatter[label, free, feature] = scatter[row, feature]
        clusters.weights[label, free], costs[free] = weight, cost
        sizes[label] = max(size, free + 1)
