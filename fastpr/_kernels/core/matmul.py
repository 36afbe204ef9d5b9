"""Linear scores of dense and sparse rows, each in one pass over them."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.tiles import FEW_FEATURES, GROUP_SIZE, MAX_LANES, PANEL_REGISTERS, pack_panel
from ..simd.vector_math import ceil_div
from .sparse import CSR

# A panel of this many features stays in the first-level cache.
DEPTH = 128
# Fewer sums than these would only wait for each other.
SMALL_GROUP = 4

# Values as a matrix: their array, the place of the first, and the steps down and across.
Strided = tuple[Array, int, int, int]


@inline
def _pack(X: Array, by_columns: bool, first: int, at: slice, centre: Array, panel: Array) -> None:
    if not by_columns:
        pack_panel(X[:, at], first, centre[at.start :], 1.0, panel)
        return
    like = simd.convert(simd.zeros(panel, PANEL_REGISTERS), centre)
    for feature in range(at.start, at.stop):
        values = simd.load(X, (feature, first), like) - centre[feature]
        simd.store(panel, (feature - at.start, 0), values)


@inline
def _add_tile(
    size: int, panel: Array, at: slice, coef: Strided, totals: Array, x_next: Strided
) -> None:
    """Add the terms of the features `at` to the first `size` totals, and prefetch the next rows."""
    zero = simd.zeros(panel, PANEL_REGISTERS)
    sums, last = simd.registers(GROUP_SIZE, zero), len(totals) - 1
    (weights, first, output_step, feature_step), (X, fetched, part_step, pace) = coef, x_next
    for member in range(size):
        sums[member] = zero
    for feature in range(at.start, at.stop):
        for part in range(PANEL_REGISTERS):
            simd.prefetch(X, (0, fetched + part * part_step + feature * pace))
        x = simd.load(panel, (feature - at.start, 0), zero)
        for member in range(size):
            # An unsigned index spares the test for a negative one.
            place = np.uintp(first + min(member, last) * output_step + feature * feature_step)
            sums[member] = simd.fma(x, weights[place], sums[member])
    for member in range(size):
        if member <= last:
            earlier = simd.load(totals, (member, 0), zero) if at.start else zero
            simd.store(totals, (member, 0), earlier + sums[member])


@inline
def _unpack(totals: Array, intercept: Array, out: Array) -> float:
    """Set `out` to the transposed totals plus `intercept`. Return 0 if all are finite."""
    zero = simd.zeros(out, PANEL_REGISTERS)
    n_outputs, probe = len(totals), zero
    for output in range(n_outputs):
        scores = simd.load(totals, (output, 0), zero) + intercept[output]
        simd.store(totals, (output, 0), scores)
        probe = simd.fma(scores, zero, probe)

    like = simd.zeros(out, 1)
    square, width = simd.registers(MAX_LANES, like), simd.lanes(like)
    # A few last outputs are quicker to move one by one than as a square.
    left = n_outputs % width
    in_squares = n_outputs - left if 2 * left <= width else n_outputs
    for first in range(0, in_squares, width):
        for lane in range(0, simd.lanes(zero), width):
            for offset in range(width):
                square[offset] = simd.load(totals, (min(first + offset, n_outputs - 1), lane), like)
            simd.transpose(square)
            for offset in range(width):
                simd.store(out, (lane + offset, first), square[offset], n_outputs - first)
    for output in range(in_squares, n_outputs):
        for lane in range(simd.lanes(zero)):
            out[lane, np.uintp(output)] = totals[np.uintp(output), lane]
    return simd.total(probe)


@jit
def score_rows(
    X: Array,
    by_columns: bool,
    skipped: int,
    centre: Array,
    coef: tuple[Array, int, int],
    intercept: Array,
    panels: Array,
    totals: Array,
    out: Array,
) -> bool:
    """Set `out` to (X[skipped:] - centre) @ coef.T + intercept, and tell whether it is finite.

    `out` has at least a panel of rows. X comes transposed if `by_columns`, and `coef` as its
    values and the steps between its rows and between its columns. `centre` is padded to whole
    vectors. `panels`, of shape (n_panels, DEPTH + MAX_LANES, lanes), and `totals`, of
    (n_panels, n_outputs, lanes), have the dtype of `coef` and `out`.
    """
    n_rows, n_outputs = out.shape
    n_panels, _, lanes = panels.shape
    n_features, row_step, pace = (
        (len(X), 1, X.shape[1]) if by_columns else (X.shape[1], X.shape[1], lanes)
    )
    weights, output_step, feature_step = coef
    probe = 0.0
    for first in range(0, n_rows, n_panels * lanes):
        count = min(n_panels, ceil_div(n_rows - first, lanes))
        # `pack_panel` takes a few features for whole rows, so those join the ones before.
        reach = max(n_features - FEW_FEATURES, 1)
        for start in range(0, reach, DEPTH):
            at = slice(start, start + DEPTH if start + DEPTH < reach else n_features)
            for panel in range(count):
                # The last panel overlaps the one before.
                row = min(first + panel * lanes, n_rows - lanes)
                _pack(X, by_columns, skipped + row, at, centre, panels[panel])
            for output in range(0, n_outputs, GROUP_SIZE):
                group = (weights, output * output_step, output_step, feature_step)
                for panel in range(count):
                    later = skipped + first + (count + panel) * lanes
                    x_next = (X, later * row_step, lanes // PANEL_REGISTERS, 0 if output else pace)
                    sums = totals[panel, output:]
                    if n_outputs - output > SMALL_GROUP:
                        _add_tile(GROUP_SIZE, panels[panel], at, group, sums, x_next)
                    else:
                        _add_tile(SMALL_GROUP, panels[panel], at, group, sums, x_next)
        for panel in range(count):
            row = min(first + panel * lanes, n_rows - lanes)
            probe += _unpack(totals[panel], intercept, out[row:])
    return probe == 0


@jit
def sparse_scores(X: CSR, first: int, weights: Array, intercept: Array, out: Array) -> bool:
    """Score the rows from `first` on, and tell whether the scores are finite.

    `weights` has the shape (n_features, n_scores).
    """
    data, indices, indptr = X
    faults = zero = simd.zeros(np.float64, 1)
    for row in range(len(out)):
        stored = range(indptr[np.uintp(first + row)], indptr[np.uintp(first + row + 1)])
        for unit in range(0, out.shape[1], simd.lanes(zero)):
            total, left = zero, out.shape[1] - unit
            for at in stored:
                column = simd.load(weights, (np.uintp(indices[np.uintp(at)]), unit), zero, left)
                total = simd.fma(column, data[np.uintp(at)], total)
            total += simd.load(intercept, unit, zero, left)
            faults += total - total
            simd.store(out, (row, unit), total, left)
    return simd.total(faults) == 0
