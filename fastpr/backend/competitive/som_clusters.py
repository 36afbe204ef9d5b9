"""Agglomerative clustering of a map's units, each of which stands for the rows that it wins.

SciPy's linkage takes neither weights nor a grid.
"""

from typing import Literal

import numpy as np

from ..core.checks import Array
from .metrics import Metric
from .nearest import winner_indices
from .pairwise import distances

Linkage = Literal["average", "ward"]

# The distances between so many units take 800 MB.
MAX_CLUSTERED_UNITS = 10_000
# Under average linkage, a group of fewer rows than this counts as nearer, by this power of their
# share. Otherwise a few stray rows would use up a cluster.
MIN_GROUP_ROWS, SMALL_GROUP_POWER = 20, 0.25
# Merges lower than about so many quantisation errors show the map's grain, and not the data's.
MERGE_BLUR = 3
# So few units may each be chosen as a cluster. Of more, only half as many clusters are.
FEW_CLUSTERED_UNITS = 10


def cluster_units(
    units: Array,
    hits: Array,
    error: float,
    metric: Metric,
    linkage: str,
    n_clusters: int | None,
    edges: tuple[Array, Array] | None = None,
) -> Array:
    """Return each unit's cluster, numbered from the largest down.

    `hits` counts the rows, and `error` is their mean distance from their units. A unit without
    rows follows the nearest that has some. Given `edges`, only clusters that touch are merged.
    """
    won, touching = np.flatnonzero(hits), None
    if edges is None:
        leaders = winner_indices(units, units[won], metric)
        leaders[won] = np.arange(len(won))
    else:
        leaders = _nearest_on_grid(distances(units, units, metric=metric), edges, won)
        touching = np.zeros((len(won), len(won)), bool)
        touching[leaders[edges[0]], leaders[edges[1]]] = True
    pairs, heights = agglomerate(units[won], hits[won], metric, linkage, touching)
    if n_clusters is None:
        error = np.sqrt(error) if linkage == "ward" and metric == "cosine" else error
        blur = MERGE_BLUR * error * (np.sqrt(hits[won].mean()) if linkage == "ward" else 1)
        # A unit may be a cluster by itself, but not where each has only one row.
        heights = np.append(0, heights) if np.rint(hits.max()) > 1 else heights
        n_clusters = _widest_gap(np.hypot(heights, blur))
    groups = np.arange(len(won))
    for kept, joined in pairs[: max(len(won) - n_clusters, 0)]:
        groups[groups == joined] = kept
    labels = np.unique(groups, return_inverse=True)[1][leaders]
    return np.argsort(np.argsort(-np.bincount(labels, hits), kind="stable"))[labels]


def _nearest_on_grid(apart: Array, edges: tuple[Array, Array], won: Array) -> Array:
    """Return for each unit which of those that have `won` is nearest, by steps along the grid."""
    from scipy.sparse import csgraph, csr_array

    ends = tuple(end.astype(np.int32) for end in edges)
    graph = csr_array((apart[edges] + np.finfo(float).tiny, ends), apart.shape)
    sources = csgraph.dijkstra(graph, indices=won, return_predecessors=True, min_only=True)[2]
    return np.searchsorted(won, sources)


def agglomerate(
    points: Array, sizes: Array, metric: Metric, linkage: str, touching: Array | None = None
) -> tuple[Array, Array]:
    """Merge the nearest two groups until one is left. Return each merge's pair and height.

    The first of a pair stands for both from then on. `touching` is overwritten.
    """
    n_points, ward, sizes = len(points), linkage == "ward", np.array(sizes, float)
    # Between two groups: the mean distance or, for Ward, the squared distance of their means.
    apart = distances(points, points, metric=metric)
    apart **= 2 if ward and metric != "cosine" else 1
    np.fill_diagonal(apart, np.inf)

    def costs(group: int) -> Array:
        size = sizes[group] * sizes / (sizes[group] + sizes)
        if ward:
            row = np.sqrt(2 * size * apart[group])
        else:
            row = apart[group] * np.minimum(size / MIN_GROUP_ROWS, 1) ** SMALL_GROUP_POWER
        return row if touching is None else np.where(touching[group], row, np.inf)

    # No group has a cheaper merge than its bound. That is only checked when its turn comes.
    bounds, heights = np.zeros(n_points), []
    pairs: list[tuple[int, int]] = []
    while len(pairs) < n_points - 1:
        row = costs(one := int(bounds.argmin()))
        if row[other := int(row.argmin())] > bounds[one]:
            bounds[one] = row[other]
            continue
        pairs.append((one, other))
        heights.append(row[other])
        total = sizes[one] + sizes[other]
        merged = (sizes[one] * apart[one] + sizes[other] * apart[other]) / total
        if ward:
            merged = np.maximum(
                merged - sizes[one] * sizes[other] / total**2 * apart[one, other], 0
            )
        apart[one], apart[:, one], apart[:, other] = merged, merged, np.inf
        sizes[one] = total
        if touching is not None:
            touching[one] = touching[:, one] = touching[one] | touching[other]
        bounds[one], bounds[other] = costs(one).min(), np.inf
    return np.array(pairs, np.intp).reshape(-1, 2), np.array(heights)


def _widest_gap(heights: Array) -> int:
    """Return the number of clusters, from 2 on, at which the next merge grows by the most.

    The last merges leap by chance alone, so a leap at k clusters counts log k times.
    """
    last = np.maximum.accumulate(heights)[::-1][: max(len(heights) // 2, FEW_CLUSTERED_UNITS)]
    leaps = -np.diff(np.log(last + np.finfo(float).tiny))
    return 2 + int(np.argmax(leaps * np.log(2 + np.arange(len(leaps))))) if len(leaps) else 2
