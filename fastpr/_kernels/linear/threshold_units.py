"""Threshold units that measure each row from an origin of their own."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.vector_type import REGISTER_BYTES

LANES = REGISTER_BYTES // 8


@inline
def _scores(
    X: Array, rows: Array, first: int, last: int, origin: Array, weights: Array
) -> simd.Vector:
    """Return weights · (x - origin) for a vector of `rows` from `first` on, repeating the `last`.

    A row gets the same bits in any lane, and so in training and in prediction.
    """
    like = simd.zeros(np.float64, 1)
    sums = simd.registers(LANES, like)
    for lane in range(LANES):
        sums[lane] = like
    for at in range(0, X.shape[1], LANES):
        left = X.shape[1] - at
        centre, w = simd.load(origin, at, like, left), simd.load(weights, at, like, left)
        for lane in range(LANES):
            row = rows[np.uintp(min(first + lane, last))]
            sums[lane] = simd.fma(simd.load(X, (row, at), like, left) - centre, w, sums[lane])
    return simd.totals(sums)


@jit
def unit_scores(X: Array, rows: Array, origin: Array, weights: Array, out: Array) -> None:
    """Write one unit's score for each of some rows."""
    for at in range(0, len(rows), LANES):
        simd.store(out, at, _scores(X, rows, at, len(rows) - 1, origin, weights), len(rows) - at)


@jit
def first_firing(
    X: Array, weights: Array, origins: Array, thresholds: Array, waiting: Array, out: Array
) -> None:
    """Write each row's first unit to score above its threshold, or -1 on meeting NaN.

    `waiting` lists the rows of a batch for which no unit has fired yet.
    """
    for start in range(0, len(X), len(waiting)):
        count = min(len(waiting), len(X) - start)
        for at in range(count):
            waiting[at], out[start + at] = start + at, len(weights)
        for unit in range(len(weights)):
            # Going backward, the row that fills a gap has been scored already.
            for first in range((count - 1) // LANES * LANES, -1, -LANES):
                scores = _scores(X, waiting, first, count - 1, origins[unit], weights[unit])
                quiet, fired = (
                    simd.bits(scores <= thresholds[unit]),
                    simd.bits(scores > thresholds[unit]),
                )
                if quiet == 2**LANES - 1:
                    continue
                for lane in range(min(LANES, count - first) - 1, -1, -1):
                    if not quiet >> lane & 1:
                        out[waiting[first + lane]] = unit if fired >> lane & 1 else -1
                        count -= 1
                        waiting[first + lane] = waiting[count]
