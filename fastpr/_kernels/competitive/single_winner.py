"""Online rules that move only the winner, in float64: running means, LVQ1 and OLVQ1.

The next few rows lie across the lanes, and are measured against every prototype at
once. A prototype that moves is measured again, unless the moves so far are too short
to change a winner. The winners seldom do change, so the CPU goes on to the next move
without waiting, and the result is still that of taking the rows one by one.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.tiles import MAX_LANES, SQUARED_DIFFERENCE
from ..simd.vector_math import ceil_div, scheduled
from .lvq import OLVQ1, PARTIAL_SUMS, ROWS_IN_REGISTERS, RUNNING_MEANS, Codebook, compare_columns

# Rows are fetched two panels before their turn.
PANEL_PREFETCH_ROWS = 16
# Far more than rounding can add to a distance.
DISTANCE_SAFETY = 1 + 2.0**-24


class LookAhead(NamedTuple):
    """Scratch space for the next few rows, a row to a lane."""

    panel: Array  # (padded features, lanes): starts as zeros
    distances: Array  # (padded prototypes + 1, lanes): the last row holds the winners


@inline
def _gather_panel(X: Array, order: Array, panel: Array) -> None:
    """Put the first rows of `order` across the lanes. The last fills any spare ones."""
    like = simd.zeros(panel, 1)
    square, last = simd.registers(MAX_LANES, like), len(order) - 1
    for lane in range(simd.lanes(like)):
        simd.prefetch(X, (order[np.uintp(min(lane + PANEL_PREFETCH_ROWS, last))], X.shape[1] - 1))
    for at in range(0, X.shape[1], simd.lanes(like)):
        for lane in range(simd.lanes(like)):
            simd.prefetch(X, (order[np.uintp(min(lane + PANEL_PREFETCH_ROWS, last))], at))
            row = order[np.uintp(min(lane, last))]
            square[lane] = simd.load(X, (row, at), like, X.shape[1] - at)
        simd.transpose(square)
        for offset in range(simd.lanes(like)):
            simd.store(panel, (at + offset, 0), square[offset])


@inline
def _rank(distances: Array, count: int) -> tuple[Vector, Vector, Vector]:
    """Return each lane's winner, its distance, and the next lowest distance."""
    winners = simd.zeros(distances, 1)
    best = second = simd.splat(np.inf, winners)
    for prototype in range(count):
        offer = simd.load(distances, (prototype, 0), best)
        winners = simd.where(offer < best, prototype, winners)
        second = simd.minimum(second, simd.maximum(best, offer))
        best = simd.minimum(offer, best)
    return winners, best, second


@inline
def _safe_movement(best: Vector, second: Vector) -> float:
    """Return a total of shares that the winners can move by, and all stay winners."""
    near = simd.sqrt(best) * DISTANCE_SAFETY
    gap = simd.smallest(simd.sqrt(second) - near)
    # No row gets farther from its winner than this, and rounding at most doubles a move.
    return gap / (2 * (simd.largest(near) + gap))


@jit
def winner_pass(
    rule: int,
    X: Array,
    y: Array,
    order: Array,
    rates: Array,
    codebook: Codebook,
    state: Array,
    workspace: LookAhead,
) -> bool:
    """Train the codebook. Tell whether all distances were finite.

    X is (n_rows, n_features), `order` (n_steps,), and `rates` that or (1,). `y` is (n_rows,)
    or (1,): the rows' classes or, for RUNNING_MEANS, their weights. `state` (n_prototypes,)
    is written too: each prototype's weight, or OLVQ1's own rate.
    """
    (prototypes, classes), (panel, distances) = codebook, workspace
    n_features = X.shape[1]
    used = panel[: ceil_div(n_features, PARTIAL_SUMS) * PARTIAL_SUMS]
    like = winners = best = second = simd.zeros(panel, 1)
    for first in range(0, len(order), simd.lanes(like)):
        _gather_panel(X, order[first:], panel)
        for group in range(0, len(state), ROWS_IN_REGISTERS):
            compare_columns(
                SQUARED_DIFFERENCE, ROWS_IN_REGISTERS, prototypes, group, used, 0, distances
            )
        count, n_measured, budget = min(simd.lanes(like), len(order) - first), 0, 0.0
        for lane in range(count):
            if lane == 0 or not simd.bits(best < second) >> lane & 1:
                winners, best, second = _rank(distances, len(state))
                simd.store(distances, (len(distances) - 1, 0), winners)
                if not simd.bits(best < np.inf) >> lane & 1:
                    return False
                budget = _safe_movement(best, second)
            winner, row = np.uintp(int(distances[-1, lane])), order[np.uintp(first + lane)]
            label = scheduled(y, row)
            if rule == RUNNING_MEANS:
                state[winner] += label
                share = label / state[winner] if label > 0 else 0.0
            else:
                rate = scheduled(rates, first + lane)
                share = state[winner] if rule == OLVQ1 else rate
                share *= 1.0 if classes[winner] == label else -1.0
                if rule == OLVQ1:
                    state[winner] = min(state[winner] / (1 + share), rate)
            for at in range(0, n_features, simd.lanes(like)):
                w = simd.load(prototypes, (winner, at), like)
                x = simd.load(X, (row, at), like, n_features - at)
                simd.store(prototypes, (winner, at), simd.fma(x - w, share, w))
            budget -= abs(share)
            while n_measured <= lane < count - 1 and not budget > 0:
                mover = int(distances[-1, n_measured])
                compare_columns(SQUARED_DIFFERENCE, 1, prototypes, mover, used, 0, distances)
                moved, own = simd.load(distances, (mover, 0), like), winners == mover
                best = simd.where(own, moved, best)
                second = simd.where(own, second, simd.minimum(moved, second))
                n_measured += 1
    return True
