"""Gaussian log-densities and weighted moments, with a row of X in each lane.

Both work on differences from each state's own mean, so nothing cancels far from
the origin. The last axis of `factors` and `squares` has length 1 for diagonal
covariances; otherwise they hold lower triangles.
"""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from .state_vector import element

# Independent sums, each in a register, that hide the latency of a multiply-add.
REGISTERS = 4
LOG_ROOT_2PI = math.log(2 * math.pi) / 2


@inline
def _transpose(rows: Array, first: int, count: int, panel: Array) -> None:
    """Copy `count` rows into the columns of `panel`, and zero the other columns."""
    for column in range(len(panel)):
        for lane in range(count):
            panel[column, lane] = element(rows, (first + lane, column))
        for lane in range(np.uintp(count), np.uintp(panel.shape[1])):
            panel[column, lane] = 0.0


@jit
def log_densities(
    X: Array, means: Array, factors: Array, log_roots: Array, panels: Array, logs: Array
) -> bool:
    """Set logs[t, state], and return whether X is finite.

    Rows are whitened by forward substitution in the Cholesky `factors`, whose diagonals
    have the logarithms `log_roots`. With diagonal covariances a NaN feature adds nothing.
    `panels` is scratch.
    """
    zero = simd.zeros(np.float64, REGISTERS)
    n_lanes, n_features = simd.lanes(zero), X.shape[1]
    panel, whitened, probe = panels[0], panels[1], zero
    for first in range(0, len(X), n_lanes):
        count = min(n_lanes, len(X) - first)
        _transpose(X, first, count, panel)
        for f in range(n_features):
            probe = simd.fma(simd.load(panel, (f, 0), zero), 0.0, probe)
        for state in range(len(means)):
            total = zero
            for f in range(n_features):
                x = simd.load(panel, (f, 0), zero)
                z = means[state, f] - x
                if factors.shape[2] == 1:
                    z *= 1 / element(factors, (state, f, 0))
                else:
                    for g in range(f):
                        earlier = simd.load(whitened, (g, 0), zero)
                        z = simd.fma(earlier, element(factors, (state, f, g)), z)
                    z *= -1 / element(factors, (state, f, f))
                    simd.store(whitened, (f, 0), z)
                log_norm = -LOG_ROOT_2PI - element(log_roots, (state, f))
                total += simd.where(x == x, simd.fma(z, z * -0.5, log_norm), 0.0)
            # Overflow may have left inf - inf.
            simd.store(whitened, (0, 0), simd.maximum(total, -np.inf))
            for lane in range(count):
                logs[np.uintp(first + lane), state] = whitened[0, lane]
    return simd.total(probe) == 0


@jit
def add_moments(
    X: Array,
    posteriors: Array,
    means: Array,
    panels: Array,
    shares: Array,
    weights: Array,
    sums: Array,
    squares: Array,
) -> None:
    """Add each state's weighted count, sum and products of X - mean, leaving out NaN.

    `panels` and `shares` are scratch for a tile of X and of the posteriors.
    """
    zero = simd.zeros(np.float64, REGISTERS)
    n_lanes, tile_rows = simd.lanes(zero), shares.shape[1]
    panel, deviations, weighted = panels[0], panels[1], panels[2]
    for first in range(0, len(X), tile_rows):
        count = min(tile_rows, len(X) - first)
        _transpose(X, first, count, panel)
        _transpose(posteriors, first, count, shares)
        for state in range(len(means)):
            for f in range(X.shape[1]):
                weight = total = square = zero
                for at in range(0, count, n_lanes):
                    x = simd.load(panel, (f, at), zero)
                    share = simd.where(x == x, simd.load(shares, (state, at), zero), 0.0)
                    deviation = simd.where(x == x, x - means[state, f], 0.0)
                    product = share * deviation
                    weight, total = weight + share, total + product
                    square = simd.fma(product, deviation, square)
                    if squares.shape[2] > 1:
                        simd.store(deviations, (f, at), deviation)
                        simd.store(weighted, (0, at), product)
                weights[state, f] += simd.total(weight)
                sums[state, f] += simd.total(total)
                diagonal = min(f, squares.shape[2] - 1)
                squares[state, f, diagonal] += simd.total(square)
                for g in range(diagonal):
                    square = zero
                    for at in range(0, count, n_lanes):
                        product = simd.load(weighted, (0, at), zero)
                        square = simd.fma(product, simd.load(deviations, (g, at), zero), square)
                    squares[state, f, g] += simd.total(square)
