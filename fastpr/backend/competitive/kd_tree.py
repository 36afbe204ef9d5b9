"""The search in a k-d tree, and whether it pays."""

import functools

import numpy as np

from ..._kernels.competitive import kd_tree as kernels
from ..._kernels.competitive.kd_tree import Tree
from ..._kernels.simd.tiles import PANEL_BYTES
from ..core.arrays import float_block
from ..core.blocks import split_rows
from ..core.checks import FLOAT64, Array
from ..core.layout import aligned_empty, ceil_div
from ..core.threads import check_cancelled, map_threads, thread_count
from ..core.tuning import BLOCK_VALUES, CALL_WORK

MAX_LEAF_POINTS = 12
# Panels that show how much of the tree a search visits.
PILOT_PANELS = 8
# Rows are sorted in blocks with at least this many for each leaf, if every thread still has one.
SORTED_ROWS_PER_LEAF, MIN_SORTED_ROWS = 64, 8192
TREE_LANES = PANEL_BYTES // FLOAT64.itemsize


def build_tree(prototypes: Array) -> Tree:
    """Return the tree of float64 prototypes."""
    n_points, n_features = prototypes.shape
    depth = ((n_points - 1) // MAX_LEAF_POINTS).bit_length()
    boxes, features = np.empty((2 << depth, n_features, 2)), np.empty(1 << depth, np.int32)
    tree = Tree(prototypes.copy(), np.arange(n_points), boxes, features, np.empty(1 << depth))
    for level in range(depth + 1):
        blocks = split_rows(1 << level, (BLOCK_VALUES // 8 << level) // prototypes.size, 1)
        map_threads(kernels.split_nodes, [(b.start, b.stop) for b in blocks], level, tree)
    return tree


def points_measured(metric: int, X: Array, tree: Tree) -> float:
    """Return how many boxes and points the search of a typical row measures, if it is alone."""
    rows = float_block(X[:: ceil_div(len(X), PILOT_PANELS)])
    leaves, order = _sort_by_leaf(rows, tree)
    results = np.empty(len(rows), np.intp), np.empty(len(rows))
    order = np.repeat(order, TREE_LANES)
    return kernels.search_leaves(metric, rows, tree, leaves, order, results, _panel(X)) / len(rows)


def search_tree(metric: int, X: Array, tree: Tree, winner: Array, distance: Array) -> None:
    """Write each row's `winner` and `distance`, which is infinite if the row is not finite."""
    # No result depends on the blocks, so they may follow the threads.
    n_sorted = min(SORTED_ROWS_PER_LEAF * len(tree.splits), len(X) // thread_count() + 1)

    def search(block: slice, panel: Array) -> None:
        rows, results = float_block(X[block]), (winner[block], distance[block])
        leaves, order = _sort_by_leaf(rows, tree)
        for part in split_rows(len(rows), 10 * CALL_WORK // tree.points.size):
            check_cancelled()
            kernels.search_leaves(metric, rows, tree, leaves, order[part], results, panel)

    blocks = split_rows(len(X), max(n_sorted, MIN_SORTED_ROWS))
    map_threads(search, blocks, workspace=functools.partial(_panel, X))


def _sort_by_leaf(X: Array, tree: Tree) -> tuple[Array, Array]:
    leaves, order = np.empty((2, len(X)), np.int32)
    kernels.sort_by_leaf(X, tree, leaves, np.zeros(len(tree.boxes), np.int32), order)
    return leaves, order


def _panel(X: Array) -> Array:
    return aligned_empty((X.shape[1] + 2, TREE_LANES), FLOAT64)
