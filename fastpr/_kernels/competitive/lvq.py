"""Generalised LVQ, which moves two prototypes for each row, in float64.

Prototypes are rows, padded with zeros to whole vectors in both directions.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.tiles import MAX_LANES, PRODUCT, SQUARED_DIFFERENCE, add_term
from ..simd.vector_math import ceil_div, position_of, prefetch_row, rows_ahead, scheduled
from ..simd.vector_type import REGISTER_COUNT

# A sum over features is split into this many that take turns, so that none waits for itself.
PARTIAL_SUMS = 4
# Rows whose sums fit in the registers together.
ROWS_IN_REGISTERS = 4 if REGISTER_COUNT == 32 else 2
N_REGISTER_SUMS = PARTIAL_SUMS * ROWS_IN_REGISTERS

# Omega takes its summed steps after this many rows: all prototypes must then be projected.
RELEVANCE_BATCH = 16
# GLVQ's steps grow without bound as both distances vanish.
MAX_GLVQ_STEP = 0.5


class Codebook(NamedTuple):
    """Labelled prototypes."""

    prototypes: Array  # (padded prototypes, padded features)
    classes: Array  # (padded prototypes,): as floats; NaN for padding


class Relevance(NamedTuple):
    """GMLVQ's metric, and scratch space that follows from it."""

    omega: Array  # (padded components, padded features)
    transposed: Array  # (padded features, padded components)
    steps: Array  # like omega: a batch's summed steps
    images: Array  # (padded prototypes, padded components): the projected prototypes


class RelevanceWorkspace(NamedTuple):
    """Scratch space for a batch, as wide as the padded features or components."""

    rows: Array  # (RELEVANCE_BATCH, width)
    diffs: Array  # (2 * RELEVANCE_BATCH, width): from the right and the wrong prototype
    directions: Array  # (2, width): of their moves in one step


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
def _compare_rows(matrix: Array, x: Array, out: Array) -> None:
    """Set out[i] to the squared distance of matrix[i] and x."""
    zero = simd.zeros(matrix, 1)
    width = simd.lanes(zero)
    sums = simd.registers(MAX_LANES, zero)
    for first in range(0, len(matrix), width):
        for offset in range(width):
            sums[offset] = zero
        for at in range(0, matrix.shape[1], width):
            values = simd.load(x, at, zero)
            for offset in range(width):
                sums[offset] = add_term(
                    SQUARED_DIFFERENCE,
                    values,
                    simd.load(matrix, (first + offset, at), zero),
                    sums[offset],
                )
        simd.store(out, first, simd.totals(sums))


@inline
def _closest(distances: Array, classes: Array, label: float, same: bool) -> tuple[int, float]:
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
def _move_toward(w: Array, x: Array, share: float) -> None:
    like = simd.zeros(w, 1)
    for at in range(0, len(w), simd.lanes(like)):
        old = simd.load(w, at, like)
        simd.store(w, at, simd.fma(simd.load(x, at, like) - old, share, old))


@inline
def _fetch_row(X: Array, order: Array, step: int, x: Array) -> int:
    """Copy a step's row into `x`, and return its number."""
    prefetch_row(X, order[min(step + rows_ahead(X), len(order) - 1)])
    like = simd.zeros(x, 1)
    for at in range(0, X.shape[1], simd.lanes(like)):
        simd.store(x, at, simd.load(X, (order[step], at), like, X.shape[1] - at))
    return order[step]


@inline
def _glvq_slopes(own: float, other: float, steepness: float) -> tuple[float, float]:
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
    steepness: float,
    codebook: Codebook,
    x: Array,
    distances: Array,
) -> bool:
    """Train the codebook. Tell whether all distances were finite.

    X is (n_rows, n_features), `y` (n_rows,), `order` (n_steps,), and `rates` that or (1,).
    `x` (padded features,), which starts as zeros, and `distances` (padded prototypes,) are scratch.
    """
    prototypes, classes = codebook
    for step in range(len(order)):
        label = y[_fetch_row(X, order, step, x)]
        rate = scheduled(rates, step)
        _compare_rows(prototypes, x, distances)
        right, near = _closest(distances, classes, label, True)
        wrong, far = _closest(distances, classes, label, False)
        if not near + far < np.inf:
            return False
        pull, push = _glvq_slopes(near, far, steepness)
        _move_toward(prototypes[right], x, min(rate * pull, MAX_GLVQ_STEP))
        _move_toward(prototypes[wrong], x, -min(rate * push, MAX_GLVQ_STEP))
    return True


@inline
def _multiply(count: int, rows: Array, matrix: Array, out: Array) -> None:
    """Set `out` to rows times matrix, a constant `count` of rows at a time."""
    for at in range(0, matrix.shape[1], simd.lanes(simd.zeros(matrix, 1))):
        for first in range(0, len(out), count):
            compare_columns(PRODUCT, count, rows, first, matrix, at, out)


@inline
def _scaled_diff(left: Array, right: Array, factor: float, out: Array) -> None:
    like = simd.zeros(out, 1)
    for at in range(0, len(out), simd.lanes(like)):
        simd.store(out, at, (simd.load(left, at, like) - simd.load(right, at, like)) * factor)


@inline
def _add_multiple(source: Array, factor: float, out: Array) -> None:
    like = simd.zeros(out, 1)
    for at in range(0, len(out), simd.lanes(like)):
        simd.store(out, at, simd.fma(simd.load(source, at, like), factor, simd.load(out, at, like)))


@inline
def _square(values: Array) -> float:
    squares = simd.zeros(values, 1)
    for at in range(0, len(values), simd.lanes(squares)):
        terms = simd.load(values, at, squares)
        squares = simd.fma(terms, terms, squares)
    return simd.total(squares)


@inline
def _apply_steps(omega: Array, steps: Array) -> None:
    """Add the steps to omega, and restore trace(ΩᵀΩ) = 1."""
    squares = 0.0
    for unit in range(len(omega)):
        _add_multiple(steps[unit], 1.0, omega[unit])
        squares += _square(omega[unit])
    factor = 1 / math.sqrt(squares)
    for unit in range(len(omega)):
        for feature in range(omega.shape[1]):
            omega[unit, feature] *= factor


@jit
def relevance_pass(
    X: Array,
    y: Array,
    order: Array,
    rates: tuple[Array, Array],
    steepness: float,
    codebook: Codebook,
    relevance: Relevance,
    plain: RelevanceWorkspace,
    projected: RelevanceWorkspace,
    distances: Array,
) -> bool:
    """Like `glvq_pass`, with the distance |Ω(x - w)|² and rates for w and for Ω.

    With u = Ω(x - w), a prototype moves along Ωᵀu, and Ω against u (x - w)ᵀ.
    Both are written.
    """
    prototypes, classes = codebook
    omega, transposed, steps, images = relevance
    (xs, diffs, directions), (zs, us, image_directions) = plain, projected
    # The products skip as much of the padding as they can.
    omega_t = transposed[: ceil_div(X.shape[1], PARTIAL_SUMS) * PARTIAL_SUMS]
    for first in range(0, len(order), RELEVANCE_BATCH):
        count = min(RELEVANCE_BATCH, len(order) - first)
        for feature in range(len(omega_t)):
            for unit in range(len(omega)):
                omega_t[feature, unit] = omega[unit, feature]
        for turn in range(count):
            _fetch_row(X, order, first + turn, xs[turn])
        for rows, out in ((prototypes, images), (xs, zs)):
            _multiply(ROWS_IN_REGISTERS, rows, omega_t, out)
        for turn in range(count):
            label, step = y[order[first + turn]], first + turn
            _compare_rows(images, zs[turn], distances)
            right, near = _closest(distances, classes, label, True)
            wrong, far = _closest(distances, classes, label, False)
            if not near + far < np.inf:
                return False
            pull, push = _glvq_slopes(near, far, steepness)
            movers, slopes, lengths = (right, wrong), (pull, -push), (near, far)
            for side in range(2):
                mover, factor = movers[side], -slopes[side] * scheduled(rates[1], step)
                _scaled_diff(zs[turn], images[mover], 1.0, us[2 * turn + side])
                _scaled_diff(xs[turn], prototypes[mover], factor, diffs[2 * turn + side])
            _multiply(2, us[2 * turn :], omega, directions)
            _multiply(2, directions, omega_t, image_directions)
            for side in range(2):
                # A step of this share would cover the whole way to x, as Ω measures it.
                whole_way = lengths[side] / max(_square(directions[side]), 1e-300)
                share = slopes[side] * scheduled(rates[0], step)
                share = math.copysign(min(abs(share), MAX_GLVQ_STEP * whole_way), share)
                _add_multiple(directions[side], share, prototypes[movers[side]])
                _add_multiple(image_directions[side], share, images[movers[side]])
        for spare in range(2 * count, len(diffs)):
            _scaled_diff(xs[0], xs[0], 0.0, diffs[spare])
        _multiply(ROWS_IN_REGISTERS, us.T, diffs, steps)
        _apply_steps(omega, steps)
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
