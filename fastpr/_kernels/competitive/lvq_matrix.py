"""GLVQ with the distance |Ω(x - w)|²: GMLVQ.

With u = Ω(x - w), a prototype moves along Ωᵀu, and Ω against u (x - w)ᵀ.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.tiles import MAX_LANES, PRODUCT
from ..simd.vector_math import ceil_div, scheduled
from .lvq import (
    MAX_GLVQ_STEP,
    PARTIAL_SUMS,
    Codebook,
    Row,
    closest,
    compare_columns,
    compare_rows,
    fetch_row,
    glvq_slopes,
    known_lanes,
)

# A shared Ω takes its summed steps after this many rows: all prototypes must then be projected.
RELEVANCE_BATCH = 16
# Vectors of columns that a product takes at once, with two rows.
PRODUCT_VECTORS = 4


class Relevance(NamedTuple):
    """GMLVQ's metric, and scratch space that follows from it."""

    omega: Array  # (padded components, padded features)
    transposed: Array  # (padded features, padded components)
    steps: Array  # like omega: a batch's summed steps
    images: Array  # (padded prototypes, padded components): the projected prototypes


class RelevanceWorkspace(NamedTuple):
    """Scratch space for a batch, as wide as the padded features or components."""

    rows: Row  # (RELEVANCE_BATCH, width)
    diffs: Array  # (2 * RELEVANCE_BATCH, width): from the right and the wrong prototype
    directions: Array  # (2, width): of their moves in one step


@inline
def _multiply(rows: Array, matrix: Array, out: Array) -> None:
    """Set `out`, which has an even number of rows, to rows times matrix."""
    zero = simd.zeros(matrix, PRODUCT_VECTORS)
    n_wide = matrix.shape[1] // simd.lanes(zero) * simd.lanes(zero)
    for first in range(0, len(out), 2):
        for at in range(0, n_wide, simd.lanes(zero)):
            upper = lower = zero
            for inner in range(len(matrix)):
                values = simd.load(matrix, (inner, at), zero)
                upper = simd.fma(values, rows[np.uintp(first), np.uintp(inner)], upper)
                lower = simd.fma(values, rows[np.uintp(first + 1), np.uintp(inner)], lower)
            simd.store(out, (first, at), upper)
            simd.store(out, (first + 1, at), lower)
        for at in range(n_wide, matrix.shape[1], simd.lanes(simd.zeros(matrix, 1))):
            compare_columns(PRODUCT, 2, rows, first, matrix, at, out)


@inline
def scaled_diff(x: Array, known: Array | None, w: Array, factor: float, out: Array) -> None:
    like = simd.zeros(out, 1)
    for at in range(0, len(out), simd.lanes(like)):
        diff = simd.load(x, at, like) - simd.load(w, at, like) * known_lanes(known, at, like)
        simd.store(out, at, diff * factor)


@inline
def add_multiple(source: Array, factor: float, out: Array) -> None:
    like = simd.zeros(out, 1)
    for at in range(0, len(out), simd.lanes(like)):
        simd.store(out, at, simd.fma(simd.load(source, at, like), factor, simd.load(out, at, like)))


@inline
def keep_known(values: Array, known: Array) -> None:
    like = simd.zeros(values, 1)
    for at in range(0, len(values), simd.lanes(like)):
        simd.store(values, at, simd.load(values, at, like) * simd.load(known, at, like))


@inline
def squared_length(values: Array) -> float:
    squares = simd.zeros(values, 1)
    for at in range(0, len(values), simd.lanes(squares)):
        terms = simd.load(values, at, squares)
        squares = simd.fma(terms, terms, squares)
    return simd.total(squares)


@inline
def limited_share(share: float, distance: float, direction: Array) -> float:
    """Return a share of the direction that goes not too far toward x, as Ω measures it."""
    whole_way = distance / max(squared_length(direction), 1e-300)
    return math.copysign(min(abs(share), MAX_GLVQ_STEP * whole_way), share)


@inline
def transpose(matrix: Array, out: Array) -> None:
    like = simd.zeros(out, 1)
    square = simd.registers(MAX_LANES, like)
    for first in range(0, len(matrix), simd.lanes(like)):
        for at in range(0, matrix.shape[1], simd.lanes(like)):
            for lane in range(simd.lanes(like)):
                square[lane] = simd.load(matrix, (first + lane, at), like)
            simd.transpose(square)
            for lane in range(simd.lanes(like)):
                simd.store(out, (at + lane, first), square[lane])


@inline
def _apply_steps(omega: Array, steps: Array) -> None:
    """Add the steps to omega, and restore trace(ΩᵀΩ) = 1."""
    squares = 0.0
    for axis in range(len(omega)):
        add_multiple(steps[axis], 1.0, omega[axis])
        squares += squared_length(omega[axis])
    factor, like = 1 / math.sqrt(squares), simd.zeros(omega, 1)
    for axis in range(len(omega)):
        for at in range(0, omega.shape[1], simd.lanes(like)):
            simd.store(omega, (axis, at), simd.load(omega, (axis, at), like) * factor)


@inline
def _project_known(prototypes: Array, known: Array, relevance: Relevance, out: Array) -> None:
    """Set `out` to the projected prototypes, less the features that a row lacks."""
    like = simd.zeros(out, 1)
    for prototype in range(len(out)):
        for at in range(0, out.shape[1], simd.lanes(like)):
            simd.store(out, (prototype, at), simd.load(relevance.images, (prototype, at), like))
    for feature in range(len(known)):
        if known[feature] == 0:
            axis = relevance.transposed[feature]
            for prototype in range(len(out)):
                add_multiple(axis, -prototypes[prototype, feature], out[prototype])


@jit
def relevance_pass(
    X: Array,
    y: Array,
    order: Array,
    rates: Array,
    omega_rates: Array,
    codebook: Codebook,
    steepness: float,
    relevance: Relevance,
    plain: RelevanceWorkspace,
    projected: RelevanceWorkspace,
    distances: Array,
    known_images: Array | None,
) -> bool:
    """Like `glvq_pass`, with one Ω, which is written too.

    NaN is a missing value if there is `known_images`, which is scratch like `relevance.images`.
    """
    prototypes, classes = codebook
    omega, transposed, steps, images = relevance
    ((xs, known), diffs, directions), ((zs, _), us, image_directions) = plain, projected
    # The products skip as much of the padding as they can.
    omega_t = transposed[: ceil_div(X.shape[1], PARTIAL_SUMS) * PARTIAL_SUMS]
    for first in range(0, len(order), RELEVANCE_BATCH):
        count = min(RELEVANCE_BATCH, len(order) - first)
        transpose(omega, transposed)
        for turn in range(count):
            fetch_row(X, order, first + turn, known_images is not None, xs[turn], known[turn])
        for rows, out in ((prototypes, images), (xs, zs)):
            _multiply(rows, omega_t, out)
        for turn in range(count):
            label, step, seen = y[order[first + turn]], first + turn, images
            if known_images is not None:
                _project_known(prototypes, known[turn], relevance, known_images)
                seen = known_images
            compare_rows(seen, zs[turn], None, distances)
            right, near = closest(distances, classes, label, True)
            wrong, far = closest(distances, classes, label, False)
            if not near + far < np.inf:
                return False
            pull, push = glvq_slopes(near, far, steepness)
            movers, slopes, lengths = (right, wrong), (pull, -push), (near, far)
            for side in range(2):
                mover, factor = movers[side], -slopes[side] * scheduled(omega_rates, step)
                slot = 2 * turn + side
                scaled_diff(zs[turn], None, seen[mover], 1.0, us[slot])
                scaled_diff(xs[turn], known[turn], prototypes[mover], factor, diffs[slot])
            _multiply(us[2 * turn :], omega, directions)
            if known_images is not None:
                for side in range(2):
                    keep_known(directions[side], known[turn])
            _multiply(directions, omega_t, image_directions)
            for side in range(2):
                share = slopes[side] * scheduled(rates, step)
                share = limited_share(share, lengths[side], directions[side])
                add_multiple(directions[side], share, prototypes[movers[side]])
                add_multiple(image_directions[side], share, images[movers[side]])
        for spare in range(2 * count, len(diffs)):
            scaled_diff(xs[0], known[0], xs[0], 0.0, diffs[spare])
        _multiply(us.T, diffs, steps)
        _apply_steps(omega, steps)
    return True
