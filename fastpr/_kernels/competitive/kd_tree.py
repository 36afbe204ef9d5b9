"""The exact winner search for many short prototypes, in a k-d tree.

Rows that fall in neighbouring leaves share a panel, which skips the nodes whose box is too far
for all its lanes. Every distance is summed feature by feature in float64, as the winner is
defined. Rounding is monotonic, so a box's distance, summed likewise, is never above its members'.

The tree is complete: node i has the children 2i and 2i + 1, and the root is 1.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.tiles import PANEL_REGISTERS
from .metrics import EUCLIDEAN

# Rows that go down the tree together, so that none waits for its last comparison.
DESCENT_ROWS = 64


class Tree(NamedTuple):
    """The prototypes in the order of the leaves, which have equal shares of them."""

    points: Array  # (n_prototypes, n_features)
    order: Array  # (n_prototypes,): their indices
    boxes: Array  # (2 * n_leaves, n_features, 2): each node's lowest and highest values
    features: Array  # (n_leaves,): what each inner node is split by
    splits: Array  # (n_leaves,): and where


@inline
def _select(tree: Tree, feature: int, low: int, high: int, middle: int) -> None:
    """Order the points from `low` to `high` about the one at `middle` (Hoare, 1961)."""
    points, order = tree.points, tree.order
    while low < high:
        pivot, left, right = points[middle, feature], low, high
        while left <= right:
            while points[np.uintp(left), feature] < pivot:
                left += 1
            while points[np.uintp(right), feature] > pivot:
                right -= 1
            if left <= right:
                one, other = points[left], points[right]
                for at in range(len(one)):
                    one[at], other[at] = other[at], one[at]
                order[left], order[right] = order[right], order[left]
                left, right = left + 1, right - 1
        low, high = left if right < middle else low, right if middle < left else high


@jit
def split_nodes(nodes: tuple[int, int], level: int, tree: Tree) -> None:
    """Write the boxes of a span of one level's nodes, and halve each across its widest feature."""
    points, n_points = tree.points, len(tree.points)
    for place in range(nodes[0], nodes[1]):
        node, first = (1 << level) + place, place * n_points >> level
        stop, box, widest = (place + 1) * n_points >> level, tree.boxes[node], 0
        for feature in range(points.shape[1]):
            lowest, highest = np.inf, -np.inf
            for value in points[first:stop, feature]:
                lowest, highest = min(lowest, value), max(highest, value)
            box[feature, 0], box[feature, 1] = lowest, highest
            widest = feature if highest - lowest > box[widest, 1] - box[widest, 0] else widest
        if node < len(tree.splits):
            middle = (2 * place + 1) * n_points >> (level + 1)
            _select(tree, widest, first, stop - 1, middle)
            tree.features[node], tree.splits[node] = widest, points[middle, widest]


@jit
def sort_by_leaf(X: Array, tree: Tree, leaves: Array, counts: Array, order: Array) -> None:
    """Write the node of each row's leaf, and the rows' `order` by that.

    `counts` (2 * n_leaves,) is scratch space that holds zeros.
    """
    for first in range(0, len(X), DESCENT_ROWS):
        rows, nodes, width = X[first:], leaves[first : first + DESCENT_ROWS], 1
        for row in range(len(nodes)):
            nodes[row] = 1
        while width < len(tree.splits):
            for row in range(len(nodes)):
                node = np.uintp(nodes[row])
                is_right = rows[row, np.uintp(tree.features[node])] >= tree.splits[node]
                nodes[row] = 2 * nodes[row] + is_right
            width *= 2
    for leaf in leaves:
        counts[np.uintp(leaf)] += 1
    total = 0
    for leaf in range(len(tree.splits), len(counts)):
        total, counts[leaf] = total + counts[leaf], total
    for row in range(len(X)):
        order[np.uintp(counts[np.uintp(leaves[row])])] = row
        counts[np.uintp(leaves[row])] += 1


@inline
def _add_difference(metric: int, difference: Vector, total: Vector) -> Vector:
    return total + (difference * difference if metric == EUCLIDEAN else simd.absolute(difference))


@inline
def _search_panel(metric: int, panel: Array, tree: Tree, home: int) -> tuple[Vector, Vector, int]:
    """Return the winners, their distances, and the number of boxes and points measured.

    The search starts in the leaf `home`, and goes on to the sibling of each node above it.
    """
    zero = simd.zeros(panel, PANEL_REGISTERS)
    winner, least = zero, simd.splat(np.inf, zero)
    n_leaves, n_points, n_measured = len(tree.splits), len(tree.points), 0
    depth = simd.lowest_bit(n_leaves)
    node, height = home, 0
    while True:
        box, distance = tree.boxes[np.uintp(node)], zero
        for feature in range(len(box)):
            x = simd.load(panel, (feature, 0), zero)
            inside = simd.minimum(simd.maximum(x, box[feature, 0]), box[feature, 1])
            distance = _add_difference(metric, x - inside, distance)
        n_measured += 2
        if simd.bits(distance <= least):
            if height:
                height -= 1
                node = 2 * node + (home >> height & 1)
                continue
            place = node - n_leaves
            for at in range(place * n_points >> depth, (place + 1) * n_points >> depth):
                point, distance = tree.points[np.uintp(at)], zero
                for feature in range(len(point)):
                    x = simd.load(panel, (feature, 0), zero)
                    distance = _add_difference(metric, x - point[feature], distance)
                index = simd.splat(tree.order[np.uintp(at)], zero)
                tied = simd.where(distance == least, simd.minimum(index, winner), winner)
                winner = simd.where(distance < least, index, tied)
                least = simd.minimum(distance, least)
                n_measured += 1
        # Of two siblings, the one on the same side as the ancestor of `home` goes first.
        while node > 1 and (node ^ home >> height) & 1:
            node, height = node >> 1, height + 1
        if node == 1:
            return winner, least, n_measured
        node ^= 1


@jit
def search_leaves(
    metric: int,
    X: Array,
    tree: Tree,
    leaves: Array,
    order: Array,
    results: tuple[Array, Array],
    panel: Array,
) -> int:
    """Write the winners and distances of the rows in `order`. Count the boxes and points measured.

    `panel` (n_features + 2, lanes) is scratch space. A row that is not finite gets infinity.
    """
    (winners, distances), width, n_measured = results, panel.shape[1], 0
    for first in range(0, len(order), width):
        rows = order[first : first + width]
        for lane in range(width):
            simd.prefetch(X, (order[min(first + width + lane, len(order) - 1)], 0))
            x = X[np.uintp(rows[min(lane, len(rows) - 1)])]
            for feature in range(len(x)):
                panel[feature, lane] = x[feature]
        winner, least, count = _search_panel(metric, panel, tree, leaves[rows[len(rows) // 2]])
        n_measured += count
        simd.store(panel, (X.shape[1], 0), winner)
        simd.store(panel, (X.shape[1] + 1, 0), simd.sqrt(least) if metric == EUCLIDEAN else least)
        for lane in range(len(rows)):
            row = np.uintp(rows[lane])
            winners[row], distances[row] = panel[-2, lane], panel[-1, lane]
    return n_measured
