"""The rules of LVQ that measure one row at a time, in float64: GLVQ and LVQ3.

Prototypes are rows, padded with zeros to whole vectors in both directions. A missing value
differs from no prototype, so it adds nothing to a distance, and moves nothing.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.tiles import MAX_LANES, add_term
from ..simd.vector_math import position_of, prefetch_row, rows_ahead, scheduled
from ..simd.vector_type import REGISTER_COUNT

# A sum over features is split into this many that take turns, so that none waits for itself.
PARTIAL_SUMS = 4
# Rows whose sums fit in the registers together.
ROWS_IN_REGISTERS = 4 if REGISTER_COUNT == 32 else 2
N_REGISTER_SUMS = PARTIAL_SUMS * ROWS_IN_REGISTERS

RUNNING_MEANS, LVQ1, OLVQ1, LVQ3 = range(4)

# GLVQ's steps grow without bound as both distances vanish.
MAX_GLVQ_STEP = 0.5


class Codebook(NamedTuple):
    """Labelled prototypes."""

    prototypes: Array  # (padded prototypes, padded features)
    classes: Array  # (padded prototypes,): as floats; NaN for padding


class Row(NamedTuple):
    """Scratch space for a row, or for several."""

    values: Array  # (..., padded features): 0 for a missing value; starts as zeros
    known: Any  # the same shape: 1, or 0 for a missing value; starts as ones. None is all ones


@inline
def compare_columns(
    term: int, count: int, rows: Array, first: int, matrix: Array, column: int, out: Array
) -> None:
    """Compare a constant `count` of rows with a vector of columns. Any count gives the same bits.

    The matrix has a multiple of PARTIAL_SUMS rows.
    """
    zero = simd.zeros(matrix, 1)
    sums = simd.registers(N_REGISTER_SUMS, zero)
    for slot in range(count * PARTIAL_SUMS):
        sums[slot] = zero
    for at in range(0, len(matrix), PARTIAL_SUMS):
        for slot in range(count * PARTIAL_SUMS):
            member, feature = np.uintp(first + slot // PARTIAL_SUMS), at + slot % PARTIAL_SUMS
            values = simd.load(matrix, (feature, column), zero)
            sums[slot] = add_term(term, values, rows[member, np.uintp(feature)], sums[slot])
    for offset in range(count):
        slot = offset * PARTIAL_SUMS
        total = (sums[slot] + sums[slot + 1]) + (sums[slot + 2] + sums[slot + 3])
        simd.store(out, (first + offset, column), total)


@inline
def known_lanes(known: Array | None, at: int, like: simd.Vector) -> simd.Vector:
    """Return a vector of a `Row`'s marks. None is all ones, which the compiler then leaves out."""
    if known is None:
        return simd.splat(1.0, like)
    return simd.load(known, at, like)


@inline
def compare_rows(matrix: Array, x: Array, known: Array | None, out: Array) -> None:
    """Set out[i] to the squared distance of matrix[i] and x."""
    zero = simd.zeros(matrix, 1)
    width = simd.lanes(zero)
    sums = simd.registers(MAX_LANES, zero)
    for first in range(0, len(matrix), width):
        for offset in range(width):
            sums[offset] = zero
        for at in range(0, matrix.shape[1], width):
            values, mask = simd.load(x, at, zero), zero - known_lanes(known, at, zero)
            for offset in range(width):
                diff = simd.fma(simd.load(matrix, (first + offset, at), zero), mask, values)
                sums[offset] = simd.fma(diff, diff, sums[offset])
        simd.store(out, first, simd.totals(sums))


@inline
def closest(distances: Array, classes: Array, label: float, same: bool) -> tuple[int, float]:
    """Return the nearest prototype that is, or is not, of a class, and its distance."""
    zero = simd.zeros(distances, 1)
    best, where = simd.splat(np.inf, zero), zero
    for at in range(0, len(distances), simd.lanes(zero)):
        diff = simd.absolute(simd.load(classes, at, zero) - label)
        offer = simd.where(diff == 0 if same else diff > 0, simd.load(distances, at, zero), np.inf)
        where = simd.where(offer < best, at, where)
        best = simd.minimum(offer, best)
    least = simd.smallest(best)
    return position_of(least, best, where + simd.lane_numbers(zero)), least


@inline
def _move_toward(w: Array, x: Array, known: Array | None, share: float) -> None:
    like = simd.zeros(w, 1)
    for at in range(0, len(w), simd.lanes(like)):
        old = simd.load(w, at, like)
        diff = simd.load(x, at, like) - old * known_lanes(known, at, like)
        simd.store(w, at, simd.fma(diff, share, old))


@inline
def fetch_row(
    X: Array, order: Array, step: int, ignore_nan: bool, x: Array, known: Array | None
) -> int:
    """Copy a step's row into the parts of a `Row`, and return its number."""
    prefetch_row(X, order[min(step + rows_ahead(X), len(order) - 1)])
    zero = simd.zeros(x, 1)
    for at in range(0, X.shape[1], simd.lanes(zero)):
        values = simd.load(X, (order[step], at), zero, X.shape[1] - at)
        if known is not None and ignore_nan:
            simd.store(known, at, simd.where(values <= np.inf, 1.0, zero))
            values = simd.where(values <= np.inf, values, zero)
        simd.store(x, at, values)
    return order[step]


@inline
def glvq_slopes(own: float, other: float, steepness: float) -> tuple[float, float]:
    """Return df/d(own) and -df/d(other), each doubled by the derivative of a square."""
    total = own + other
    if total == 0:
        return 0.0, 0.0
    decay = math.exp(-abs(steepness * (own - other) / total))
    slope = 16 * decay / (1 + decay) ** 2 / total
    return slope * (other / total), slope * (own / total)


@jit
def glvq_pass(
    X: Array,
    y: Array,
    order: Array,
    rates: Array,
    ignore_nan: bool,
    codebook: Codebook,
    steepness: float,
    row: Row,
    distances: Array,
) -> bool:
    """Train the codebook. Tell whether all distances were finite.

    X is (n_rows, n_features), `y` (n_rows,), `order` (n_steps,), and `rates` that or (1,).
    `distances` (padded prototypes,) is scratch.
    """
    (prototypes, classes), (x, known) = codebook, row
    for step in range(len(order)):
        label = y[fetch_row(X, order, step, ignore_nan, x, known)]
        rate = scheduled(rates, step)
        compare_rows(prototypes, x, known, distances)
        right, near = closest(distances, classes, label, True)
        wrong, far = closest(distances, classes, label, False)
        if not near + far < np.inf:
            return False
        pull, push = glvq_slopes(near, far, steepness)
        _move_toward(prototypes[right], x, known, min(rate * pull, MAX_GLVQ_STEP))
        _move_toward(prototypes[wrong], x, known, -min(rate * push, MAX_GLVQ_STEP))
    return True


@jit
def kohonen_pass(
    X: Array,
    y: Array,
    order: Array,
    rates: Array,
    ignore_nan: bool,
    codebook: Codebook,
    rule: int,
    window: float,
    epsilon: float,
    own_rates: Array,
    row: Row,
    distances: Array,
) -> bool:
    """Like `glvq_pass`, for LVQ3. It also serves LVQ1 and OLVQ1 where values are missing.

    OLVQ1 writes `own_rates` (n_prototypes,).
    """
    (prototypes, classes), (x, known) = codebook, row
    least_ratio = ((1 - window) / (1 + window)) ** 2
    for step in range(len(order)):
        label = y[fetch_row(X, order, step, ignore_nan, x, known)]
        rate = scheduled(rates, step)
        compare_rows(prototypes, x, known, distances)
        # No prototype is of class -1.
        winner, near = closest(distances, classes, -1.0, False)
        distances[winner] = np.inf
        second, far = closest(distances, classes, -1.0, False)
        if not near + far < np.inf:
            return False
        share, second_share = rate if classes[winner] == label else -rate, 0.0
        if rule == OLVQ1:
            share = math.copysign(own_rates[winner], share)
            own_rates[winner] = min(own_rates[winner] / (1 + share), rate)
        elif rule == LVQ3:
            if (classes[winner] == label) == (classes[second] == label):
                share = second_share = max(epsilon * share, 0.0)
            else:
                share *= near > least_ratio * far
                second_share = -share
        _move_toward(prototypes[winner], x, known, share)
        _move_toward(prototypes[second], x, known, second_share)
    return True


@jit
def fill_margins(distances: Array, classes: Array, out: Array) -> None:
    """Turn squared distances, as (prototypes, rows), into (d⁻ - d⁺) / (d⁻ + d⁺) for each class.

    `classes` is (prototypes,). `out` (rows, classes) starts infinite. A class
    without prototypes gets -1.
    """
    for prototype in range(len(distances)):
        own_class = np.uintp(classes[prototype])
        for row in range(len(out)):
            out[row, own_class] = min(out[row, own_class], distances[prototype, row])
    for row in range(len(out)):
        best = second = np.inf
        for label in range(out.shape[1]):
            second, best = min(second, max(best, out[row, label])), min(best, out[row, label])
        second = second if second < np.inf else 3 * best + 1
        for label in range(out.shape[1]):
            own = out[row, label]
            other = second if own == best else best
            out[row, label] = (other - own) / max(other + own, 1e-308) if own < np.inf else -1.0
