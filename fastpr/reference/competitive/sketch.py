"""Ward's clustering, one row at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.lists import Vector, as_lists


class Cluster(NamedTuple):
    """Some rows, and the cost of their cheapest merge when that was last measured."""

    mean: Vector
    scatter: Vector
    weight: float
    merge_cost: float


def growth(a: Cluster, b: Cluster) -> Vector:
    """Return what merging two clusters adds to each feature's scatter."""
    factor = a.weight * b.weight / (a.weight + b.weight)
    return [factor * (p - q) ** 2 for p, q in zip(a.mean, b.mean, strict=True)]


def union(a: Cluster, b: Cluster) -> Cluster:
    """Return `a` with the rows of `b`."""
    weight = a.weight + b.weight
    mean = [(a.weight * p + b.weight * q) / weight for p, q in zip(a.mean, b.mean, strict=True)]
    scatter = [sum(parts) for parts in zip(a.scatter, b.scatter, growth(a, b), strict=False)]
    return Cluster(mean, scatter, weight, a.merge_cost)


def cheapest(own: Cluster, clusters: list[Cluster]) -> tuple[float, int]:
    """Return the cost of a cluster's cheapest merge, and its partner."""
    costs = [(sum(growth(own, other)), k) for k, other in enumerate(clusters) if other is not own]
    return min(costs, default=(math.inf, 0))


def insert(new: Cluster, clusters: list[Cluster], limit: int) -> None:
    """Add a cluster. If there is no room, merge it, or two others if that is cheaper."""
    cost, target = cheapest(new, clusters)
    new = new._replace(merge_cost=cost)
    if len(clusters) < limit and cost > 0:
        clusters.append(new)
        return
    while (lowest := min((old.merge_cost, k) for k, old in enumerate(clusters)))[0] < cost:
        first = lowest[1]
        measured, second = cheapest(clusters[first], clusters)
        if measured < cost:
            clusters[second], clusters[first] = union(clusters[second], clusters[first]), new
            return
        clusters[first] = clusters[first]._replace(merge_cost=measured)
    clusters[target] = union(clusters[target], new)


def merge_rows(
    clusters: Any, X: Any, scatter: Any, weights: Any, labels: Any, limits: Any
) -> tuple[Any, ...]:
    """Add rows to the means, scatter, weights and merge costs of each class's clusters.

    Examples
    --------
    >>> from fastpr.reference.competitive import merge_rows
    >>> empty = [[[0.0], [0.0]]], [[[0.0], [0.0]]], [[0.0, 0.0]], [[0.0, 0.0]]
    >>> merge_rows(empty, [[1.0], [3.0], [9.0]], None, [1, 1, 1], [0, 0, 0], [2])[0].ravel()
    array([2., 9.])
    """
    arrays = tuple(np.array(part) for part in clusters)
    own_scatter = as_lists(np.zeros((len(X), arrays[1].shape[2])) if scatter is None else scatter)
    for label, limit in enumerate(limits):
        slots = zip(*(part[label].tolist() for part in arrays), strict=True)
        used = [Cluster(*slot) for slot in slots if slot[2] > 0]
        for row, x in enumerate(as_lists(X)):
            if labels[row] == label:
                insert(Cluster(x, own_scatter[row], weights[row], 0), used, limit)
        for k, cluster in enumerate(used):
            for part, value in zip(arrays, cluster, strict=True):
                part[label, k] = value
    return arrays
