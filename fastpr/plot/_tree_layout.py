"""The minimum spanning tree of a map's units, and places for them in the plane."""

import math

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree, distance
from sklearn.metrics import pairwise_distances

from ..backend.core import Array, serial_blas
from ._units import directions

# A node keeps its distance from so many near ones, and from so many landmarks.
N_NEAR_NODES, N_LANDMARKS = 40, 40
# Below 1, far nodes lie nearer than their path is long, and long branches bend to fill the page.
CURL = 0.85
STRESS_STEPS, SEPARATION_STEPS = 40, 150


def spanning_tree(points: Array, metric: str) -> sparse.coo_array:
    """Return the tree's edges, each with its length as a multiple of the median."""
    # Distances by products lose their digits far from the origin.
    centred = points - (0.0 if metric == "cosine" else points.mean(axis=0, dtype=float))
    with serial_blas():
        lengths = distance.squareform(pairwise_distances(centred, metric=metric), checks=False)
    # Only a pair whose distance is the height of its merge by single linkage can be an edge.
    possible = hierarchy.cophenet(hierarchy.linkage(lengths, "single")) >= lengths
    # SciPy 1.16 takes no wider indices.
    first, second = np.array(np.nonzero(np.triu(distance.squareform(possible))), np.int32)
    # SciPy takes a length of 0 for no edge.
    lengths = lengths[possible] / (lengths[possible].max() or 1) + 1e-6
    graph = sparse.coo_array((lengths, (first, second)), shape=(len(points),) * 2)
    tree = sparse.coo_array(csgraph.minimum_spanning_tree(graph))
    return tree / np.median(tree.data)


def lay_out(tree: sparse.coo_array, radii: Array) -> Array:
    """Return places for discs, as far apart as they are along the tree, and not overlapping."""
    tree = tree.copy()
    tree.data = radii[tree.row] + radii[tree.col] + 0.2 + 0.25 * np.minimum(tree.data, 6)
    paths = csgraph.dijkstra(tree, directed=False)
    places = _separate(_reduce_stress(_equal_angles(tree, paths), paths), radii)
    places -= places.mean(axis=0)
    return places @ np.linalg.eigh(places.T @ places)[1][:, ::-1]


def _equal_angles(tree: sparse.coo_array, paths: Array) -> Array:
    """Give each branch a sector in proportion to its nodes, so that no edges cross."""
    root = paths.max(axis=1).argmin()
    order, parents = csgraph.breadth_first_order(tree, root, directed=False)
    sizes, free, places = np.ones(len(order)), np.zeros(len(order)), np.zeros((len(order), 2))
    for node in order[:0:-1]:
        sizes[parents[node]] += sizes[node]
    for node, parent in zip(order[1:], parents[order[1:]], strict=True):
        angle = 2 * math.pi * (free[parent] + sizes[node] / 2) / len(order)
        places[node] = places[parent] + paths[node, parent] * directions(angle)
        free[node], free[parent] = free[parent] + 0.5, free[parent] + sizes[node]
    return places


def _reduce_stress(places: Array, paths: Array) -> Array:
    """Lower Kamada and Kawai's stress by majorisation, on a sample of the pairs."""
    count = len(places)
    near = np.argpartition(paths, min(N_NEAR_NODES, count - 1), axis=1)[:, :N_NEAR_NODES]
    landmarks = np.random.default_rng(0).permutation(count)[:N_LANDMARKS]
    partners = np.hstack([near, np.tile(landmarks, (count, 1))])
    first, slots = np.nonzero(partners != np.arange(count)[:, None])
    second = partners[first, slots]
    wanted, identity = paths[first, second] ** CURL, sparse.eye_array(count, format="csr")
    # Row k of this, times the places, is the kth pair's difference over its wanted length.
    differences = sparse.diags_array(1 / wanted) @ (identity[first] - identity[second])
    solver = splu((differences.T @ differences + 1e-9 * identity).tocsc())
    for _ in range(STRESS_STEPS):
        gaps = differences @ places
        places = solver.solve(differences.T @ (gaps / (np.hypot(*gaps.T)[:, None] + 1e-9)))
    return places


def _separate(places: Array, radii: Array) -> Array:
    """Push overlapping discs apart, and spread the whole a little while any are left."""
    places = places + np.random.default_rng(0).normal(0, 1e-3, places.shape)
    for _ in range(SEPARATION_STEPS):
        first, second = KDTree(places).query_pairs(2 * radii.max(), output_type="ndarray").T
        gaps = places[first] - places[second]
        overlaps = np.maximum((radii[first] + radii[second]) / np.hypot(*gaps.T) - 1, 0)
        if not overlaps.any():
            break
        pushes = gaps * (overlaps + 0.1 * (overlaps > 0))[:, None] / 2
        np.add.at(places, first, pushes)
        np.subtract.at(places, second, pushes)
        places *= 1.003
    return places
