"""Log-densities under full covariances, and weighted moments, with a row of X in each lane.

Both work on differences from each state's own mean, so nothing cancels far from the origin.
X is (n_steps, n_features), and `means` is (n_states, n_features).
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from .state_vector import element

# Independent sums, each in a register, that hide the latency of a multiply-add.
GAUSSIAN_REGISTERS = 4
LOG_ROOT_2PI = math.log(2 * math.pi) / 2


class GaussianMoments(NamedTuple):
    """Sums over the steps of X - means, weighted by each state's posteriors."""

    weights: Array  # (n_states, n_features), since each feature may be missing
    sums: Array  # (n_states, n_features)
    squares: Array  # (n_states, n_features, 1), or lower triangles for full covariances


@inline
def _transpose(rows: Array, first: int, count: int, panel: Array) -> None:
    """Copy `count` rows into the columns of `panel`, and zero the other columns."""
    for column in range(len(panel)):
        for lane in range(count):
            panel[column, lane] = element(rows, (first + lane, column))
        for lane in range(np.uintp(count), np.uintp(panel.shape[1])):
            panel[column, lane] = 0.0


@jit
def full_log_densities(
    X: Array, means: Array, factors: Array, log_diagonals: Array, panels: Array, logs: Array
) -> bool:
    """Set `logs` (n_steps, n_lanes), and return whether X is finite.

    Rows are whitened by forward substitution in the Cholesky `factors`, of shape (n_states,
    n_features, n_features), whose diagonals have the logarithms `log_diagonals`.
    `panels` (2, n_features, lanes of GAUSSIAN_REGISTERS) is scratch.
    """
    zero = simd.zeros(np.float64, GAUSSIAN_REGISTERS)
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
                z = means[state, f] - simd.load(panel, (f, 0), zero)
                for g in range(f):
                    earlier = simd.load(whitened, (g, 0), zero)
                    z = simd.fma(earlier, element(factors, (state, f, g)), z)
                z *= -1 / element(factors, (state, f, f))
                simd.store(whitened, (f, 0), z)
                total += simd.fma(z, z * -0.5, -LOG_ROOT_2PI - element(log_diagonals, (state, f)))
            # Overflow may have left inf - inf.
            simd.store(whitened, (0, 0), simd.maximum(total, -np.inf))
            for lane in range(count):
                logs[np.uintp(first + lane), state] = whitened[0, lane]
    return simd.total(probe) == 0


@jit
def add_moments(
    X: Array, posteriors: Array, means: Array, panels: Array, gamma: Array, moments: GaussianMoments
) -> None:
    """Add to `moments`, given `posteriors` (n_steps, n_lanes), leaving out NaN.

    `panels` (3, n_features, tile_rows) and `gamma` (n_states, tile_rows) are scratch for a
    tile of X and of the posteriors.
    """
    weights, sums, squares = moments
    zero = simd.zeros(np.float64, GAUSSIAN_REGISTERS)
    n_lanes, tile_rows = simd.lanes(zero), gamma.shape[1]
    panel, deviations, weighted = panels[0], panels[1], panels[2]
    for first in range(0, len(X), tile_rows):
        count = min(tile_rows, len(X) - first)
        _transpose(X, first, count, panel)
        _transpose(posteriors, first, count, gamma)
        for state in range(len(means)):
            for f in range(X.shape[1]):
                weight = total = square = zero
                for at in range(0, count, n_lanes):
                    x = simd.load(panel, (f, at), zero)
                    posterior = simd.where(x == x, simd.load(gamma, (state, at), zero), 0.0)
                    deviation = simd.where(x == x, x - means[state, f], 0.0)
                    product = posterior * deviation
                    weight, total = weight + posterior, total + product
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
