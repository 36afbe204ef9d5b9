"""Generalised LVQ, which moves two prototypes for each row, in float64.

Prototypes are rows, padded with zeros to whole vectors in both directions.
"""

import math

import numpy as np

from . import simd
from .jit import Array, inline, jit
from .tiles import MOST_LANES, PRODUCT, SQUARED_DIFFERENCE, add_term
from .vector_math import position_of, prefetch_row, rows_ahead, scheduled

# The prototypes, and their classes as floats: NaN for padding.
Codebook = tuple[Array, Array]
# Omega, padded like the prototypes; the sum of its steps; the projected prototypes.
Relevance = tuple[Array, Array, Array]

# Omega takes its summed steps after this many rows: all prototypes must then be projected.
RELEVANCE_BATCH = 16
# GLVQ's steps grow without bound as both distances vanish.
LARGEST_STEP = 0.5


@inline
def _compare_rows(term: int, matrix: Array, x: Array, out: Array) -> None:
    """Set out[i] to the product or squared distance of matrix[i] and x."""
    zero = simd.zeros(matrix, 1)
    width = simd.lanes(zero)
    sums = simd.registers(MOST_LANES, zero)
    for first in range(0, len(matrix), width):
        for offset in range(width):
            sums[offset] = zero
        for at in range(0, matrix.shape[1], width):
            part = simd.load(x, at, zero)
            for offset in range(width):
                sums[offset] = add_term(
                    term, part, simd.load(matrix, (first + offset, at), zero), sums[offset]
                )
        simd.store(out, first, simd.totals(sums))


@inline
def _closest(distances: Array, classes: Array, label: float, same: bool) -> tuple[int, float]:
    """Return the nearest prototype that is, or is not, of a class, and its distance."""
    zero = simd.zeros(distances, 1)
    best, where = simd.splat(np.inf, zero), zero
    for at in range(0, len(distances), simd.lanes(zero)):
        gap = simd.absolute(simd.load(classes, at, zero) - label)
        offer = simd.where(gap == 0 if same else gap > 0, simd.load(distances, at, zero), np.inf)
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
def _stage(X: Array, order: Array, step: int, x: Array) -> int:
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
    """Train the codebook. Tell whether all distances were finite."""
    prototypes, classes = codebook
    for step in range(len(order)):
        label = y[_stage(X, order, step, x)]
        rate = scheduled(rates, step)
        _compare_rows(SQUARED_DIFFERENCE, prototypes, x, distances)
        right, near = _closest(distances, classes, label, True)
        wrong, far = _closest(distances, classes, label, False)
        if not near + far < np.inf:
            return False
        pull, push = _glvq_slopes(near, far, steepness)
        _move_toward(prototypes[right], x, min(rate * pull, LARGEST_STEP))
        _move_toward(prototypes[wrong], x, -min(rate * push, LARGEST_STEP))
    return True


@jit
def project(omega: Array, x: Array, out: Array) -> None:
    """Set `out` to omega times x."""
    _compare_rows(PRODUCT, omega, x, out)


@inline
def _teach_projected(
    w: Array,
    image: Array,
    x: Array,
    z: Array,
    shares: tuple[float, float],
    omega: Array,
    steps: Array,
    back: Array,
) -> None:
    """With u = z - image, move w along Ωᵀu and Ω's `steps` against u (x - w)ᵀ."""
    share, omega_share = shares
    length, back_length = 0.0, simd.zeros(w, 1)
    zero = back_length
    for unit in range(len(image)):
        image[unit] = z[unit] - image[unit]
        length += image[unit] * image[unit]
    for at in range(0, len(w), simd.lanes(zero)):
        gap = (simd.load(x, at, zero) - simd.load(w, at, zero)) * -omega_share
        sums = other_sums = zero
        for unit in range(len(image)):
            sums, other_sums = (
                other_sums,
                simd.fma(simd.load(omega, (unit, at), zero), image[unit], sums),
            )
            simd.store(
                steps, (unit, at), simd.fma(gap, image[unit], simd.load(steps, (unit, at), zero))
            )
        sums += other_sums
        simd.store(back, at, sums)
        back_length = simd.fma(sums, sums, back_length)
    # A step of this share would cover the whole way to x, as Ω measures it.
    whole_way = length / max(simd.total(back_length), 1e-300)
    share = math.copysign(min(abs(share), LARGEST_STEP * whole_way), share)
    for at in range(0, len(w), simd.lanes(zero)):
        simd.store(w, at, simd.fma(simd.load(back, at, zero), share, simd.load(w, at, zero)))
    project(omega, w, image)


@inline
def _apply_steps(omega: Array, steps: Array) -> None:
    """Add the steps to omega, and restore trace(ΩᵀΩ) = 1."""
    squares = zero = simd.zeros(omega, 1)
    for unit in range(len(omega)):
        for at in range(0, omega.shape[1], simd.lanes(zero)):
            value = simd.load(omega, (unit, at), zero) + simd.load(steps, (unit, at), zero)
            simd.store(steps, (unit, at), value)
            squares = simd.fma(value, value, squares)
    factor = 1 / math.sqrt(simd.total(squares))
    for unit in range(len(omega)):
        for at in range(0, omega.shape[1], simd.lanes(zero)):
            simd.store(omega, (unit, at), simd.load(steps, (unit, at), zero) * factor)
            simd.store(steps, (unit, at), zero)


@jit
def relevance_pass(
    X: Array,
    y: Array,
    order: Array,
    rates: tuple[Array, Array],
    steepness: float,
    codebook: Codebook,
    relevance: Relevance,
    scratch: tuple[Array, Array, Array, Array],
) -> bool:
    """Like `glvq_pass`, with the distance |Ω(x - w)|² and rates for both."""
    prototypes, classes = codebook
    omega, steps, images = relevance
    x, back, z, distances = scratch
    for step in range(len(order)):
        if step % RELEVANCE_BATCH == 0:
            for prototype in range(len(prototypes)):
                project(omega, prototypes[prototype], images[prototype])
        label = y[_stage(X, order, step, x)]
        project(omega, x, z)
        _compare_rows(SQUARED_DIFFERENCE, images, z, distances)
        right, near = _closest(distances, classes, label, True)
        wrong, far = _closest(distances, classes, label, False)
        if not near + far < np.inf:
            return False
        pull, push = _glvq_slopes(near, far, steepness)
        for prototype, slope, sign in ((right, pull, 1.0), (wrong, push, -1.0)):
            shares = (
                sign * slope * scheduled(rates[0], step),
                sign * slope * scheduled(rates[1], step),
            )
            _teach_projected(
                prototypes[prototype], images[prototype], x, z, shares, omega, steps, back
            )
        if (step + 1) % RELEVANCE_BATCH == 0 or step + 1 == len(order):
            _apply_steps(omega, steps)
    return True
