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


class GroupedPrototypes(NamedTuple):
    """Prototypes for dense rows, which are taken as (x - centre) * scale."""

    groups: Array  # (n_groups, n_features, GROUP_SIZE): taken likewise, or of unit length
    centre: Array  # (padded features,)
    scale: float


class ColumnPrototypes(NamedTuple):
    """Prototypes for sparse rows, which are taken as x - centre."""

    columns: Array  # (n_features, padded prototypes): taken likewise, or of unit length
    centre: Array  # (n_features,)
    squares: Array  # (padded prototypes,): the columns' squared lengths; 0 for a cosine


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


@jit
def sparse_distances(
    metric: int, X: CSR, first: int, prototypes: ColumnPrototypes, out: Array
) -> bool:
    """Write the distances of rows from `first` on, by products; Euclidean ones squared.

    `out` is (some rows, padded prototypes). Tell whether the rows' lengths are finite.
    """
    (data, indices, indptr), (columns, centre, squares) = X, prototypes
    zero, check = simd.zeros(columns, 1), 0.0
    for row in range(len(out)):
        for unit in range(0, len(squares), simd.lanes(zero)):
            # A loop of its own for the square would cost another mispredicted branch.
            products, square = zero, 0.0
            for at in range(indptr[first + row], indptr[first + row + 1]):
                feature = np.uintp(indices[np.uintp(at)])
                x = data[np.uintp(at)] - centre[feature]
                products = simd.fma(simd.load(columns, (feature, unit), zero), x, products)
                square += x * x
            factor = -2.0 if metric != COSINE else -1 / math.sqrt(square) if square else 0.0
            base = simd.load(squares, unit, zero) + (1.0 if metric == COSINE else square)
            found = simd.fma(products, factor, base)
            # A row that equals a prototype leaves only rounding, of either sign.
            simd.store(out, (row, unit), simd.where(found < base * (8 * DISTANCE_EPS), 0.0, found))
            check += square - square
    return check == 0
