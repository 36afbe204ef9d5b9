"""Tables of distances from a few prototypes to many rows."""

from typing import Any

from .. import simd
from ..compiler.jit import Array, inline, jit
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
from .distances import COSINE, EUCLIDEAN, TERMS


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
            subtotal = add_term(TERMS[metric], simd.where(known, x, 0.0), w, subtotal)
            square = simd.fma(w, w, square)
        sums[member], squares[member] = subtotal, square


@jit
def distance_table(
    metric: int,
    has_gaps: bool,
    X: Array,
    start: int,
    stop: int,
    centre: Array,
    scale: float,
    groups: Array,
    panel: Array,
    out: Array,
) -> None:
    """Set out[p, start:stop] to direct distances from prototype p, Euclidean ones squared.

    Rows are taken as (x - centre) * scale, in the dtype of `panel`, and the range
    fills at least one panel. Cosines need prototypes of unit length, unless there are gaps.
    """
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
            if has_gaps:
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
                    lengths = simd.sqrt(row_squares * squares[member] if has_gaps else row_squares)
                    found = simd.maximum(
                        0.0, 1.0 - simd.where(lengths == 0, found, found / lengths)
                    )
                simd.store(out, (group * GROUP_SIZE + member, first), found)
