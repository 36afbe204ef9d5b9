"""Distances from a few prototypes to many rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..core.sparse import CSR
from ..simd.tiles import (
    ABSOLUTE_DIFFERENCE,
    GROUP_SIZE,
    PANEL_REGISTERS,
    PRODUCT,
    SQUARED_DIFFERENCE,
    accumulate_tile,
    add_term,
    pack_panel,
)
from .metrics import COSINE, DISTANCE_EPS, EUCLIDEAN, METRIC_TERMS

# A squared distance below this share of the two squared lengths has lost too many digits.
MIN_PRODUCT_SHARE = 1e-3


class GroupedPrototypes(NamedTuple):
    """Prototypes for dense rows, which are taken as (x - centre) * scale."""

    groups: Array  # (n_groups, n_features, GROUP_SIZE): taken likewise, or of unit length
    centre: Array  # (padded features,)
    scale: float


class ColumnPrototypes(NamedTuple):
    """Prototypes for sparse rows."""

    columns: Array  # (n_features, padded prototypes): of unit length for a cosine
    squares: Array  # (padded prototypes,): their squared lengths; 0 for a cosine
    # Like `columns`, or empty. Row i sums the squares under nodes 2i and 2i + 1 of a binary
    # tree, whose leaf n_features + f is feature f.
    tree: Array


@inline
def _accumulate_known(metric: int, panel: Array, members: Array, sums: Any, squares: Any) -> None:
    """Sum terms, and the prototypes' squares, over the features that each row has."""
    zero = simd.zeros(panel, PANEL_REGISTERS)
    for member in range(GROUP_SIZE):
        subtotal = square = zero
        for feature in range(len(members)):
            x = simd.load(panel, (feature, 0), zero)
            known = x == x
            w = simd.where(known, simd.splat(members[feature, member], zero), 0.0)
            subtotal = add_term(METRIC_TERMS[metric], simd.where(known, x, 0.0), w, subtotal)
            square = simd.fma(w, w, square)
        sums[member], squares[member] = subtotal, square


@jit
def dense_distances(
    metric: int,
    has_missing: bool,
    X: Array,
    start: int,
    stop: int,
    prototypes: GroupedPrototypes,
    panel: Array,
    out: Array,
) -> None:
    """Set out[p, start:stop] to direct distances from prototype p, Euclidean ones squared.

    X is (n_rows, n_features), and the range fills at least one panel. The arithmetic has the
    dtype of `panel`, which is scratch space.
    """
    groups, centre, scale = prototypes
    zero = simd.zeros(panel, PANEL_REGISTERS)
    sums, finished = simd.registers(GROUP_SIZE, zero), simd.registers(GROUP_SIZE, zero)
    squares = simd.registers(GROUP_SIZE, zero)
    for row in range(start, stop, simd.lanes(zero)):
        first = min(row, stop - simd.lanes(zero))
        pack_panel(X, first, centre, scale, panel)
        row_squares = zero
        for feature in range(X.shape[1] if metric == COSINE else 0):
            x = simd.load(panel, (feature, 0), zero)
            row_squares = simd.where(x == x, simd.fma(x, x, row_squares), row_squares)
        for group in range(len(groups)):
            if has_missing:
                _accumulate_known(metric, panel, groups[group], finished, squares)
            else:
                for member in range(GROUP_SIZE):
                    sums[member] = zero
                if metric == EUCLIDEAN:
                    accumulate_tile(SQUARED_DIFFERENCE, panel, groups, group, sums)
                elif metric == COSINE:
                    accumulate_tile(PRODUCT, panel, groups, group, sums)
                else:
                    accumulate_tile(ABSOLUTE_DIFFERENCE, panel, groups, group, sums)
                for member in range(GROUP_SIZE):
                    finished[member] = sums[member]
            for member in range(min(GROUP_SIZE, len(out) - group * GROUP_SIZE)):
                found = finished[member]
                if metric == COSINE:
                    lengths = simd.sqrt(
                        row_squares * squares[member] if has_missing else row_squares
                    )
                    found = simd.maximum(
                        0.0, 1.0 - simd.where(lengths == 0, found, found / lengths)
                    )
                simd.store(out, (group * GROUP_SIZE + member, first), found)


@inline
def _node(prototypes: ColumnPrototypes, node: int, unit: int) -> simd.Vector:
    like, n_features = simd.zeros(prototypes.columns, 1), len(prototypes.columns)
    if node < n_features:
        return simd.load(prototypes.tree, (node, unit), like)
    leaf = simd.load(prototypes.columns, (node - n_features, unit), like)
    return leaf * leaf


@jit
def fill_tree(prototypes: ColumnPrototypes) -> None:
    """Write the `tree` of sums of squares."""
    tree, like = prototypes.tree, simd.zeros(prototypes.columns, 1)
    for node in range(len(tree) - 1, 0, -1):
        for unit in range(0, tree.shape[1], simd.lanes(like)):
            both = _node(prototypes, 2 * node, unit) + _node(prototypes, 2 * node + 1, unit)
            simd.store(tree, (node, unit), both)


@inline
def _by_differences(X: CSR, row: int, prototypes: ColumnPrototypes, unit: int) -> simd.Vector:
    """Return squared distances as sums of squares: the tree has those that the row skips."""
    columns, stop = prototypes.columns, X.indptr[row + 1]
    total, after = simd.zeros(columns, 1), 0
    for at in range(X.indptr[row], stop + 1):
        feature = X.indices[at] if at < stop else len(columns)
        low, high = after + len(columns), feature + len(columns)
        while low < high:
            if low & 1:
                total += _node(prototypes, low, unit)
            if high & 1:
                total += _node(prototypes, high - 1, unit)
            low, high = (low + 1) >> 1, high >> 1
        if at < stop:
            difference = simd.load(columns, (feature, unit), total) - X.data[at]
            total, after = simd.fma(difference, difference, total), feature + 1
    return total


@jit
def sparse_distances(
    metric: int, X: CSR, first: int, prototypes: ColumnPrototypes, out: Array
) -> bool:
    """Write the distances of rows from `first` on; Euclidean ones squared.

    `out` is (some rows, padded prototypes). Products serve unless they cancel, and then the
    tree is needed. Return False, with `out` unfinished, if there is none.
    """
    (data, indices, indptr), (columns, squares, tree) = X, prototypes
    zero = simd.zeros(columns, 1)
    for row in range(len(out)):
        for unit in range(0, len(squares), simd.lanes(zero)):
            # A loop of its own for the square would cost another mispredicted branch.
            products, square = zero, 0.0
            for at in range(indptr[first + row], indptr[first + row + 1]):
                feature, x = np.uintp(indices[np.uintp(at)]), np.float64(data[np.uintp(at)])
                products = simd.fma(simd.load(columns, (feature, unit), zero), x, products)
                square += x * x
            factor = -2.0 if metric != COSINE else -1 / math.sqrt(square) if square else 0.0
            base = simd.load(squares, unit, zero) + (1.0 if metric == COSINE else square)
            found = simd.fma(products, factor, base)
            if metric == COSINE:
                # A row along a prototype leaves only rounding, of either sign.
                found = simd.where(found < 8 * DISTANCE_EPS, 0.0, found) + (square - square)
            elif simd.count_true(found < base * MIN_PRODUCT_SHARE):
                if len(tree) == 0:
                    return False
                found = _by_differences(X, first + row, prototypes, unit)
            simd.store(out, (row, unit), found)
    return True
