"""Clustering the units of a map, each weighed by its rows."""

from ..core.checks import Array


def cluster_units(
    units: Array,
    hits: Array,
    metric: str,
    n_clusters: int | None,
    edges: tuple[Array, Array] | None,
) -> Array:
    """Return each unit's cluster, by average linkage."""
    from scipy.cluster import hierarchy

    tree = hierarchy.linkage(units, "average")
    return hierarchy.cut_tree(tree, n_clusters or 3).ravel()
