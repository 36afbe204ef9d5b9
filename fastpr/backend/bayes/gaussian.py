"""Log-densities of independent Gaussian features, some of which may be missing."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.bayes import naive_bayes as kernels
from ..core.arrays import check_array, float_block
from ..core.blocks import map_blocks
from ..core.checks import FLOAT64, Array, check_parameters, readonly
from ..core.tuning import BLOCK_VALUES


def make_bells(means: Array, variances: Array) -> Array:
    """Return what `score_bells` takes, from arrays of shape (n_classes, n_features)."""
    sharpness = math.sqrt(0.5) / np.sqrt(variances, dtype=FLOAT64)
    bells = np.empty((means.shape[1], 3, len(means)))
    bells.T[:, kernels.MEAN], bells.T[:, kernels.SHARPNESS] = means, sharpness
    bells.T[:, kernels.LOG_HEIGHT] = np.log(sharpness * (1 / math.sqrt(math.pi)))
    return bells


def score_bells(block: Array, bells: Array, base: Array) -> Array:
    """Return the log-density of each row of a block in each class, plus the class's `base`."""
    if base.ndim != 1 or bells.shape != (block.shape[1], 3, len(base)):
        raise ValueError("the Gaussian tables do not fit the columns of X")
    scores = np.empty((len(block), bells.shape[2]))
    tables = readonly(bells, FLOAT64), readonly(base, FLOAT64)
    if not kernels.gaussian_scores(float_block(block), *tables, scores):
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
    table = check_array("X", X, convert=False)
    centres = check_parameters("means", means, table.shape[1])
    spreads = check_parameters("variances", variances, table.shape[1])
    if spreads.shape != centres.shape or spreads.min() <= 0:
        raise ValueError("variances must be above 0, and have the shape of means")
    bells, base = make_bells(centres, spreads), np.zeros(len(centres))
    block_rows = BLOCK_VALUES // max(centres.shape)
    return map_blocks(lambda rows: score_bells(table[rows], bells, base), len(table), block_rows)
