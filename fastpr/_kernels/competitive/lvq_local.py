"""GLVQ with a matrix Ω for each prototype: LGMLVQ.

The search costs a product with every matrix, so a batch of rows makes it together, across the
lanes and in float32. The rows then take their steps one by one, in float64.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.tiles import MAX_LANES
from ..simd.vector_math import scheduled
from .lvq import Codebook, Row, fetch_row, glvq_slopes
from .lvq_matrix import (
    add_multiple,
    keep_known,
    limited_share,
    scaled_diff,
    squared_length,
    transpose,
)

# With local matrices, this many rows find their prototypes together.
LOCAL_BATCH = 32
# Rows of a local Ω that are applied together.
LOCAL_COMPONENTS = 4
# What a search in float32 makes of a distance that it cannot hold.
FARTHEST = 1e38


class LocalMetrics(NamedTuple):
    """LGMLVQ's matrices."""

    omega: Array  # (n_prototypes, padded components, padded features)
    rounded: Array  # float32: the same, for the search, with components padded to LOCAL_COMPONENTS
    traces: Array  # (n_prototypes,): of ΩᵀΩ
    scale: float  # a power of two that brings differences near 1


class LocalWorkspace(NamedTuple):
    """Scratch space for a batch of LGMLVQ."""

    rows: Row  # (LOCAL_BATCH, padded features)
    columns: Row  # (padded features, LOCAL_BATCH): the same, transposed
    panel: Array  # float32 (n_features, LOCAL_BATCH): their differences from one prototype
    labels: Array  # float32 (LOCAL_BATCH,)
    movers: Array  # float32 (2, LOCAL_BATCH): the nearest right and wrong prototypes
    diffs: Array  # (2, padded features): from the right and the wrong prototype
    images: Array  # (2, padded components): those, projected
    direction: Array  # (padded features,)


@inline
def _squared_images(omega: Array, panel: Array, first: int, zero: Vector) -> Vector:
    """Return |Ω column|² for the columns of the panel from `first` on."""
    total, sums = zero, simd.registers(LOCAL_COMPONENTS, zero)
    for axis in range(0, len(omega), LOCAL_COMPONENTS):
        for offset in range(LOCAL_COMPONENTS):
            sums[offset] = zero
        for feature in range(len(panel)):
            diffs = simd.load(panel, (feature, first), zero)
            for offset in range(LOCAL_COMPONENTS):
                weight = omega[np.uintp(axis + offset), np.uintp(feature)]
                sums[offset] = simd.fma(diffs, weight, sums[offset])
        for offset in range(LOCAL_COMPONENTS):
            total = simd.fma(sums[offset], sums[offset], total)
    return simd.minimum(total, FARTHEST)


@inline
def _find_movers(codebook: Codebook, metrics: LocalMetrics, workspace: LocalWorkspace) -> None:
    (values, known), panel = workspace.columns, workspace.panel
    zero, wide = simd.zeros(panel, 2), simd.zeros(values, 4)
    for first in range(0, LOCAL_BATCH, simd.lanes(zero)):
        labels, right, wrong = simd.load(workspace.labels, first, zero), zero, zero
        near = far = simd.splat(np.inf, zero)
        for prototype in range(len(metrics.traces)):
            for feature in range(len(panel)):
                at, w = (feature, first), codebook.prototypes[prototype, feature]
                diffs = simd.fma(simd.load(known, at, wide), -w, simd.load(values, at, wide))
                simd.store(panel, at, diffs * metrics.scale)
            found = _squared_images(metrics.rounded[prototype], panel, first, zero)
            is_right = labels == codebook.classes[prototype]
            own, other = simd.where(is_right, found, np.inf), simd.where(is_right, np.inf, found)
            right, near = simd.where(own < near, prototype, right), simd.minimum(own, near)
            wrong, far = simd.where(other < far, prototype, wrong), simd.minimum(other, far)
        simd.store(workspace.movers, (0, first), right)
        simd.store(workspace.movers, (1, first), wrong)


@inline
def _project(omega: Array, diff: Array, out: Array) -> None:
    zero = simd.zeros(omega, 1)
    sums = simd.registers(MAX_LANES, zero)
    for first in range(0, len(omega), simd.lanes(zero)):
        for lane in range(simd.lanes(zero)):
            sums[lane] = zero
        for at in range(0, len(diff), simd.lanes(zero)):
            values = simd.load(diff, at, zero)
            for lane in range(simd.lanes(zero)):
                weights = simd.load(omega, (first + lane, at), zero)
                sums[lane] = simd.fma(weights, values, sums[lane])
        simd.store(out, first, simd.totals(sums))


@inline
def _step_matrix(
    metrics: LocalMetrics, mover: int, u: Array, diff: Array, rate: float, direction: Array
) -> None:
    """Set `direction` to Ωᵀu. In the same sweep add rate u diffᵀ to Ω, and restore its trace."""
    omega, rounded, zero = metrics.omega[mover], metrics.rounded[mover], simd.zeros(diff, 1)
    growth = rate * squared_length(u) * (2 + rate * squared_length(diff))
    factor = 1 / math.sqrt(metrics.traces[mover] + growth)
    sums, squares = simd.registers(LOCAL_COMPONENTS, zero), simd.registers(LOCAL_COMPONENTS, zero)
    for offset in range(LOCAL_COMPONENTS):
        squares[offset] = zero
    for at in range(0, len(diff), simd.lanes(zero)):
        step = simd.load(diff, at, zero) * (rate * factor)
        for offset in range(LOCAL_COMPONENTS):
            sums[offset] = zero
        for first in range(0, len(rounded), LOCAL_COMPONENTS):
            for offset in range(LOCAL_COMPONENTS):
                axis = np.uintp(first + offset)
                old, length = simd.load(omega, (axis, at), zero), u[axis]
                new = simd.fma(step, length, old * factor)
                sums[offset] = simd.fma(old, length, sums[offset])
                squares[offset] = simd.fma(new, new, squares[offset])
                simd.store(omega, (axis, at), new)
                simd.store(rounded, (axis, at), new)
        simd.store(direction, at, (sums[0] + sums[1]) + (sums[2] + sums[3]))
    metrics.traces[mover] = simd.total((squares[0] + squares[1]) + (squares[2] + squares[3]))


@jit
def local_pass(
    X: Array,
    y: Array,
    order: Array,
    rates: Array,
    omega_rates: Array,
    codebook: Codebook,
    steepness: float,
    ignore_nan: bool,
    metrics: LocalMetrics,
    workspace: LocalWorkspace,
) -> bool:
    """Like `glvq_pass`, with local matrices, which are written too."""
    (xs, known), columns, _, labels, movers, diffs, us, direction = workspace
    for first in range(0, len(order), LOCAL_BATCH):
        count = min(LOCAL_BATCH, len(order) - first)
        for turn in range(count):
            labels[turn] = y[fetch_row(X, order, first + turn, ignore_nan, xs[turn], known[turn])]
        for rows, out in ((xs, columns.values), (known, columns.known)):
            transpose(rows, out)
        _find_movers(codebook, metrics, workspace)
        for turn in range(count):
            for side in range(2):
                mover = int(movers[side, turn])
                scaled_diff(xs[turn], known[turn], codebook.prototypes[mover], 1.0, diffs[side])
                _project(metrics.omega[mover], diffs[side], us[side])
            lengths = near, far = squared_length(us[0]), squared_length(us[1])
            if not near + far < np.inf:
                return False
            pull, push = glvq_slopes(near, far, steepness)
            for side in range(2):
                mover, slope = int(movers[side, turn]), -push if side else pull
                rate = -slope * scheduled(omega_rates, first + turn)
                _step_matrix(metrics, mover, us[side], diffs[side], rate, direction)
                keep_known(direction, known[turn])
                share = slope * scheduled(rates, first + turn)
                share = limited_share(share, lengths[side], direction)
                add_multiple(direction, share, codebook.prototypes[mover])
    return True
