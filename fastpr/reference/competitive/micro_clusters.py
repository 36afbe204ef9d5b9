"""Ward's clustering, one row at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.lists import Vector


class Cluster(NamedTuple):
    """Some rows, and the cost of their cheapest merge when that was last measured."""

    mean: Vector
    scatter: Vector
    weight: float
    merge_cost: float
    n_distinct: float


def growth(a: Cluster, b: Cluster) -> Vector:
    """Return what merging two clusters adds to each feature's scatter. NaN adds nothing."""
    factor = a.weight * b.weight / (a.weight + b.weight)
    gaps = [p - q for p, q in zip(a.mean, b.mean, strict=True)]
    return [0 if math.isnan(gap) else factor * gap**2 for gap in gaps]


def union(a: Cluster, b: Cluster) -> Cluster:
    """Return `a` with the rows of `b`."""
    weight = a.weight + b.weight
    mean = [
        q if math.isnan(p) else p if math.isnan(q) else p + (q - p) * (b.weight / weight)
        for p, q in zip(a.mean, b.mean, strict=True)
    ]
    # A mean that is still one of the two stands for no more rows than that did.
    same = [
        part.n_distinct
        for part in (a, b)
        if not any(abs(p - q) > 0 for p, q in zip(mean, part.mean, strict=True))
    ]
    scatter = [sum(parts) for parts in zip(a.scatter, b.scatter, growth(a, b), strict=False)]
    return Cluster(
        mean, scatter, weight, a.merge_cost, min(same, default=a.n_distinct + b.n_distinct)
    )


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


def merge_rows(clusters: Any, rows: Any, labels: Any, limits: Any) -> tuple[Any, ...]:
    """Add rows to the means, scatter, weights, merge costs and counts of each class's clusters.

    Examples
    --------
    >>> import numpy as np
    >>> from fastpr.reference.competitive import merge_rows
    >>> empty = *np.zeros((2, 1, 2, 1)), *np.zeros((3, 1, 2))
    >>> rows = [[1.0], [3.0], [9.0]], np.zeros((3, 1)), *np.ones((3, 3))
    >>> merge_rows(empty, rows, [0, 0, 0], [2])[0].ravel()
    array([2., 9.])
    """
    arrays = tuple(np.array(part) for part in clusters)
    new = [Cluster(*row) for row in zip(*(np.array(part).tolist() for part in rows), strict=True)]
    for label, limit in enumerate(limits):
        slots = zip(*(part[label].tolist() for part in arrays), strict=True)
        used = [Cluster(*slot) for slot in slots if slot[2] > 0]
        for row, own_label in zip(new, labels, strict=True):
            if own_label == label:
                insert(row, used, limit)
        for k, cluster in enumerate(used):
            for part, value in zip(arrays, cluster, strict=True):
                part[label, k] = value
    return arrays
