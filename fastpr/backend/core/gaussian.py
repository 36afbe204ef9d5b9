"""Log-densities of independent Gaussian features, some of which may be missing."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.core.gaussian import (
    FEATURE_MEAN,
    INV_SCALE,
    LOG_NORM,
    DiagonalGaussians,
    diagonal_log_densities,
)
from .arrays import check_array, float_block
from .blocks import map_blocks
from .checks import FLOAT64, Array, check_parameters
from .tuning import BLOCK_VALUES

# As arrays, since NumPy would spend much of a one-row prediction converting floats.
ROOT_HALF, INV_ROOT_PI = np.array(math.sqrt(0.5)), np.array(1 / math.sqrt(math.pi))


def diagonal_gaussians(
    means: Array, variances: Array, log_weights: Array | None = None
) -> DiagonalGaussians:
    """Return the kernel's form of checked arrays of shape (n_gaussians, n_features)."""
    inv_scales = ROOT_HALF / np.sqrt(variances, dtype=FLOAT64)
    params = np.empty((means.shape[1], 3, len(means)))
    by_field = params.transpose(1, 2, 0)
    by_field[FEATURE_MEAN], by_field[INV_SCALE] = means, inv_scales
    by_field[LOG_NORM] = np.log(inv_scales * INV_ROOT_PI)
    return DiagonalGaussians(params, np.zeros(len(means)) if log_weights is None else log_weights)


def weighted_log_densities(block: Array, gaussians: DiagonalGaussians) -> Array:
    """Return the log-density of each row of a block under each Gaussian, plus its log-weight."""
    params, log_weights = gaussians
    if log_weights.ndim != 1 or params.shape != (block.shape[1], 3, len(log_weights)):
        raise ValueError("the Gaussians do not fit the columns of X")
    scores = np.empty((len(block), len(log_weights)))
    if not diagonal_log_densities(float_block(block), gaussians, scores):
        problem = "infinity" if np.isinf(block).any() else "values too large to score in float64"
        raise ValueError(f"X contains {problem}")
    return scores


def gaussian_scores(X: ArrayLike, means: ArrayLike, variances: ArrayLike) -> Array:
    """Find each row's log-density under several Gaussians with independent features.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows. A NaN is missing, and adds nothing.
    means, variances : array_like of shape (n_classes, n_features)
        The Gaussians. Variances are above zero.

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
        The log-densities, in float64.

    Examples
    --------
    >>> from fastpr.backend import gaussian_scores
    >>> gaussian_scores([[0.0]], [[0.0], [2.0]], [[1.0], [1.0]]).round(3)
    array([[-0.919, -2.919]])
    """
    data = check_array("X", X, convert=False)
    means = check_parameters("means", means, data.shape[1])
    variances = check_parameters("variances", variances, data.shape[1])
    if variances.shape != means.shape or variances.min() <= 0:
        raise ValueError("variances must be above 0, and have the shape of means")
    gaussians, block_rows = diagonal_gaussians(means, variances), BLOCK_VALUES // max(means.shape)
    return map_blocks(
        lambda rows: weighted_log_densities(data[rows], gaussians), len(data), block_rows
    )
