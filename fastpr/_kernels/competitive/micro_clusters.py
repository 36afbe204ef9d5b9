"""Ward's clustering, one row at a time, in a bounded number of micro-clusters."""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.tiles import MAX_LANES


class MicroClusters(NamedTuple):
    """Small clusters of each class's rows. Those in use come first, and have a weight."""

    means: Array  # (n_classes, capacity, n_features): NaN where none of its rows had a value
    scatter: Array  # the same, or with no features: sums of squared deviations
    weights: Array  # (n_classes, capacity)
    merge_costs: Array  # (n_classes, capacity): each one's cheapest merge, when last measured
    counts: Array  # (n_classes, capacity): its rows, but for those that left its mean as it was


@jit
def _cheapest_merge(
    means: Array, weights: Array, x: Array, weight: float, skipped: int
) -> tuple[int, float]:
    """Return the cluster whose scatter would grow least by taking x, and that growth."""
    zero, best, least = simd.zeros(means, 1), 0, np.inf
    width, last, sums = simd.lanes(zero), len(weights) - 1, simd.registers(MAX_LANES, zero)
    for first in range(0, len(weights), width):
        for lane in range(width):
            sums[lane] = zero
        for at in range(0, len(x), width):
            values = simd.load(x, at, zero, len(x) - at)
            for lane in range(width):
                cluster = np.uintp(min(first + lane, last))
                diff = simd.load(means, (cluster, at), zero, len(x) - at) - values
                diff = simd.where(diff <= np.inf, diff, zero)  # NaN is a missing value
                sums[lane] = simd.fma(diff, diff, sums[lane])
        # A pair's cost has the same bits from either side, so rounding breaks no tie.
        masses = simd.load(weights, first, zero, len(weights) - first)
        light, heavy = simd.minimum(masses, weight), simd.maximum(masses, weight)
        costs = simd.totals(sums) * (heavy / (light + heavy) * light)
        if simd.bits(costs < least):
            for lane in range(min(width, len(weights) - first)):
                cost = simd.total(simd.where(simd.lane_numbers(zero) == float(lane), costs, zero))
                if cost < least and first + lane != skipped:
                    best, least = first + lane, cost
    return best, least


@inline
def _lowest_below(costs: Array, bound: float) -> int:
    """Return the place of the lowest cost, or -1 if none is below the bound."""
    zero, best = simd.zeros(costs, 1), -1
    for first in range(0, len(costs), simd.lanes(zero)):
        if simd.bits(simd.load(costs, first, zero, len(costs) - first) < bound):
            for cluster in range(first, min(first + simd.lanes(zero), len(costs))):
                if costs[cluster] < bound:
                    best, bound = cluster, costs[cluster]
    return best


@inline
def _merge(
    clusters: MicroClusters,
    label: int,
    target: int,
    x: Array,
    own_scatter: Array,
    weight: float,
    count: float,
) -> None:
    mean, scatter = clusters.means[label, target], clusters.scatter[label, target]
    before = clusters.weights[label, target]
    share, left_mean, left_x = weight / (before + weight), False, False
    for feature in range(len(scatter)):
        diff = x[feature] - mean[feature]
        scatter[feature] += own_scatter[feature] + diff * diff * share * before
    for feature in range(len(mean)):
        old, value = mean[feature], x[feature]
        new = value if old != old else old if value != value else old + (value - old) * share
        left_mean |= abs(new - old) > 0
        left_x |= abs(new - value) > 0
        mean[feature] = new
    # The mean of a row and its copies, or of a row and far lighter ones, is still that row.
    held = clusters.counts[label, target]
    total = held * (left_x or not left_mean) + count * left_mean
    clusters.counts[label, target] = total if left_mean or left_x else min(held, count)
    clusters.weights[label, target] = before + weight


@jit
def ward_pass(
    rows: MicroClusters, labels: Array, limits: Array, sizes: Array, clusters: MicroClusters
) -> None:
    """Merge each row into a cluster of its class, or two of those to make room for it.

    `rows` are clusters too, of positive weight, with one axis of rows for those of classes and
    capacity; their merge costs are not read. `labels` is (n_rows,). `sizes` (n_classes,) counts
    the clusters in use, up to `limits`. It and `clusters` are written.
    """
    for row in range(len(labels)):
        label, x, weight = labels[row], rows.means[row], rows.weights[row]
        size, means, costs = sizes[label], clusters.means[label], clusters.merge_costs[label]
        masses, counts = clusters.weights[label, :size], clusters.counts[label]
        target, cost = _cheapest_merge(means, masses, x, weight, -1)
        free = size if size < limits[label] and cost > 0 else -1
        while free < 0:
            first = _lowest_below(costs[:size], cost)
            if first < 0:
                break
            second, costs[first] = _cheapest_merge(
                means, masses, means[first], masses[first], first
            )
            if costs[first] < cost:
                scatter = clusters.scatter[label, first]
                _merge(clusters, label, second, means[first], scatter, masses[first], counts[first])
                free = first
        if free < 0:
            _merge(clusters, label, target, x, rows.scatter[row], weight, rows.counts[row])
            continue
        for feature in range(len(x)):
            means[free, feature] = x[feature]
        for feature in range(rows.scatter.shape[1]):
            clusters.scatter[label, free, feature] = rows.scatter[row, feature]
        clusters.weights[label, free], costs[free], counts[free] = weight, cost, rows.counts[row]
        sizes[label] = max(size, free + 1)
