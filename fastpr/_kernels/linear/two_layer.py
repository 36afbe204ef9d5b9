"""The two-layer perceptron's hidden units, which measure each row from an origin of their own."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.vector_type import REGISTER_BYTES

# Rows that are scored together: one for each float64 lane.
UNIT_ROWS = REGISTER_BYTES // 8


@inline
def _scores(
    X: Array, rows: Array, first: int, last: int, origin: Array, weights: Array
) -> simd.Vector:
    """Return weights · (x - origin) for a vector of `rows` from `first` on, repeating the `last`.

    A row gets the same bits in any lane, and so in training and in prediction.
    """
    like = simd.zeros(np.float64, 1)
    sums = simd.registers(UNIT_ROWS, like)
    for lane in range(UNIT_ROWS):
        sums[lane] = like
    for at in range(0, X.shape[1], UNIT_ROWS):
        left = X.shape[1] - at
        centre, w = simd.load(origin, at, like, left), simd.load(weights, at, like, left)
        for lane in range(UNIT_ROWS):
            row = rows[np.uintp(min(first + lane, last))]
            sums[lane] = simd.fma(simd.load(X, (row, at), like, left) - centre, w, sums[lane])
    return simd.totals(sums)


@jit
def unit_scores(X: Array, rows: Array, origin: Array, weights: Array, out: Array) -> None:
    """Write one unit's scores into `out` (n,), for `rows` (n,) of X (n_rows, n_features).

    `origin` and `weights` are (n_features,).
    """
    for at in range(0, len(rows), UNIT_ROWS):
        simd.store(out, at, _scores(X, rows, at, len(rows) - 1, origin, weights), len(rows) - at)


@jit
def first_firing(
    X: Array, weights: Array, origins: Array, thresholds: Array, waiting: Array, out: Array
) -> None:
    """Write each row's first unit to score above its threshold, or -1 on meeting NaN.

    X is (n_rows, n_features), `weights` and `origins` (n_units, n_features), `thresholds`
    (n_units,) and `out` (n_rows,). `waiting` is scratch as long as a batch, and lists the
    rows for which no unit has fired yet.
    """
    for start in range(0, len(X), len(waiting)):
        count = min(len(waiting), len(X) - start)
        for at in range(count):
            waiting[at], out[start + at] = start + at, len(weights)
        for unit in range(len(weights)):
            # Going backward, the row that takes a fired one's place has been scored already.
            for first in range((count - 1) // UNIT_ROWS * UNIT_ROWS, -1, -UNIT_ROWS):
                scores = _scores(X, waiting, first, count - 1, origins[unit], weights[unit])
                quiet = simd.bits(scores <= thresholds[unit])
                fired = simd.bits(scores > thresholds[unit])
                if quiet == 2**UNIT_ROWS - 1:
                    continue
                for lane in range(min(UNIT_ROWS, count - first) - 1, -1, -1):
                    if not quiet >> lane & 1:
                        out[waiting[first + lane]] = unit if fired >> lane & 1 else -1
                        count -= 1
                        waiting[first + lane] = waiting[count]
