"""Log-densities of Gaussians with independent features, with a Gaussian in each lane."""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, jit

# Rows that share each load of a feature's parameters, and whose sums need not wait for each other.
DENSITY_ROWS = 4
FEATURE_MEAN, INV_SCALE, LOG_NORM = range(3)


class DiagonalGaussians(NamedTuple):
    """Each feature x adds LOG_NORM - ((x - FEATURE_MEAN) * INV_SCALE)² to a log-weight."""

    params: Array  # (n_features, 3, n_gaussians), since one stream is read faster than three
    log_weights: Array  # (n_gaussians,)


@jit
def diagonal_log_densities(X: Array, gaussians: DiagonalGaussians, scores: Array) -> bool:
    """Set the first n_gaussians columns of `scores`, for the rows of X (n_rows, n_features).

    NaN adds nothing. Tells whether all the sums over the features are finite.
    """
    params, log_weights = gaussians
    faults = like = simd.zeros(np.float64, 1)
    last, totals = len(X) - 1, simd.registers(DENSITY_ROWS, like)
    for first in range(0, len(X), DENSITY_ROWS):
        for at in range(0, len(log_weights), simd.lanes(like)):
            left = len(log_weights) - at
            for k in range(DENSITY_ROWS):
                totals[k] = like
            for feature in range(X.shape[1]):
                mean = simd.load(params, (feature, FEATURE_MEAN, at), like, left)
                inv_scale = simd.load(params, (feature, INV_SCALE, at), like, left)
                log_norm = simd.load(params, (feature, LOG_NORM, at), like, left)
                for k in range(DENSITY_ROWS):
                    x = simd.splat(X[np.uintp(min(first + k, last)), feature], like)
                    z = (x - mean) * inv_scale
                    totals[k] = simd.where(x == x, totals[k] + (log_norm - z * z), totals[k])
            for k in range(DENSITY_ROWS):
                faults += totals[k] - totals[k]
                total = totals[k] + simd.load(log_weights, at, like, left)
                simd.store(scores, (min(first + k, last), at), total, left)
    return simd.total(faults) == 0
