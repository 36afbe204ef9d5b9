"""What Sanger's rule and the solved rate share: units, running moments, a test of convergence.

Variances are counted as fractions of the total, so that nothing overflows.
"""

from typing import NamedTuple

import numpy as np

from ..core.checks import MAX_SCALE, MIN_SCALE, Array
from ..core.chunks import UNWEIGHTED
from ..core.moments import SQUARES_OVERFLOW, SQUARES_UNDERFLOW, Moments, column_moments
from .eigen import clear_constant_features, flip_signs

# Eigenvalues that differ by less than this fraction of themselves may mix.
MIN_EIGENGAP = 1e-3
# Rounding hides a residual below this fraction of the largest eigenvalue.
MIN_RELATIVE_RESIDUAL = 1e-14


class Units(NamedTuple):
    """Linear units, whose weights tend to the principal components."""

    weights: Array  # (n_units, n_features)
    variance_ratio: Array  # (n_units,): the fraction of the total variance along each

    def components(self, count: int, varying: Array) -> Array:
        """Return the first units' weights at unit length, each with its largest entry positive."""
        axes, ratio = self.weights[:count].copy(), self.variance_ratio[:count]
        clear_constant_features(axes, ratio * (ratio > MIN_RELATIVE_RESIDUAL), varying)
        axes /= row_norms(axes)[:, None]
        return flip_signs(axes)


def random_weights(n_units: int, varying: Array, rng: np.random.Generator) -> Array:
    """Return normal weights, which constant features neither get nor change if enough vary."""
    drawn = varying if np.count_nonzero(varying) >= n_units else np.ones_like(varying)
    weights = np.zeros((n_units, len(varying)))
    weights[:, drawn] = rng.standard_normal((n_units, np.count_nonzero(drawn)))
    return weights


def row_norms(vectors: Array) -> Array:
    """Return the length of each row."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def total_scatter(moments: Moments) -> float:
    """Return the sum of squared deviations, or 1 if no feature varies."""
    with np.errstate(over="ignore"):
        total = float(moments.scatter.sum())
    if not total < MAX_SCALE**2:
        raise ValueError(SQUARES_OVERFLOW)
    if total < MIN_SCALE**2 and (moments.lowest < moments.highest).any():
        raise ValueError(SQUARES_UNDERFLOW)
    return total or 1.0


def update_moments(moments: Moments | None, X: Array) -> tuple[Moments, Array]:
    """Return the moments with X added, and a centre for X.

    About that centre, the scatter of X is just what it adds to the scatter of all rows.
    """
    new = column_moments(X, UNWEIGHTED)
    if moments is None:
        return new, new.mean
    merged = moments.merge(new)
    return merged, new.mean + (moments.mean - new.mean) * (moments.weight / merged.weight) ** 0.5


def unconverged(values: Array, residuals: Array, next_value: float, tol: float) -> Array:
    """Tell which units may lie more than `tol` radians from an eigenvector.

    The angle is at most about the residual's norm over the gap from the unit's eigenvalue to
    those outside the units' span, for which `next_value` stands (Davis and Kahan).
    """
    eigengaps = np.maximum(values - next_value, MIN_EIGENGAP * values)
    return residuals > np.maximum(tol * eigengaps, MIN_RELATIVE_RESIDUAL * values.max())
