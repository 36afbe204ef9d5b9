"""The register tile that compares many rows with many others.

A *panel* is a few rows of X, transposed so that each row has a lane of its own.
A *group* is a few rows of the other matrix, whose elements are broadcast. One
tile compares a panel with a group while all the sums stay in registers.
"""

from typing import Any

from .. import simd
from ..compiler.jit import Array, inline
from .vector_type import REGISTER_BYTES, REGISTER_COUNT

# Two FMA units with a latency of four need eight independent sums, and a tile
# should load less than it multiplies. What is left holds the panel's vectors.
PANEL_REGISTERS = 2
GROUP_SIZE = 8 if REGISTER_COUNT == 32 else 6
PANEL_BYTES = PANEL_REGISTERS * REGISTER_BYTES
MAX_LANES = REGISTER_BYTES // 4
# Rows this short are loaded several to a vector.
FEW_FEATURES = 4

PRODUCT, SQUARED_DIFFERENCE, ABSOLUTE_DIFFERENCE = range(3)


@inline
def pack_panel(X: Array, first: int, centre: Array, scale: float, panel: Array) -> None:
    """Set panel[f, r] to (X[first + r, f] - centre[f]) * scale, for every lane r.

    X is contiguous. The arithmetic has the dtype of `centre`. It and `panel` have room
    for a whole number of vectors of features.
    """
    narrow = simd.zeros(panel, 1)
    like = simd.convert(narrow, centre)
    width, n_features = simd.lanes(narrow), X.shape[1]
    square, columns = simd.registers(MAX_LANES, narrow), simd.registers(FEW_FEATURES, like)
    for lane in range(0, PANEL_REGISTERS * width, width):
        if n_features <= FEW_FEATURES:
            simd.load_columns(X, (first + lane, 0), FEW_FEATURES, columns)
            for feature in range(FEW_FEATURES):
                if feature < n_features:
                    simd.store(panel, (feature, lane), (columns[feature] - centre[feature]) * scale)
            continue
        for feature in range(0, n_features, width):
            origin = simd.load(centre, feature, like)
            for offset in range(width):
                values = simd.load(X, (first + lane + offset, feature), like, n_features - feature)
                square[offset] = simd.convert((values - origin) * scale, panel)
            simd.transpose(square)
            for offset in range(width):
                simd.store(panel, (feature + offset, lane), square[offset])


@inline
def add_term(term: int, x: simd.Vector, w: Any, subtotal: simd.Vector) -> simd.Vector:
    """Return `subtotal` plus one feature's share of a product or a distance."""
    if term == PRODUCT:
        return simd.fma(x, w, subtotal)
    difference = x - w
    if term == SQUARED_DIFFERENCE:
        return simd.fma(difference, difference, subtotal)
    return subtotal + simd.absolute(difference)


@inline
def accumulate_tile(term: int, panel: Array, groups: Array, group: int, sums: Any) -> None:
    """Add to each of GROUP_SIZE `sums` the terms of the panel with one member.

    `groups` has the shape (n_groups, n_features, GROUP_SIZE).
    """
    like = simd.zeros(panel, PANEL_REGISTERS)
    members = groups[group]
    for feature in range(members.shape[0]):
        x = simd.load(panel, (feature, 0), like)
        for member in range(GROUP_SIZE):
            sums[member] = add_term(term, x, members[feature, member], sums[member])
