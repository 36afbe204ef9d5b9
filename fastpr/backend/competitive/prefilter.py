"""Prototypes as the weights of the float32 prefilter, perhaps along a few axes of their own."""

import math

import numpy as np

from ..._kernels.competitive import nearest as kernels
from ..._kernels.competitive.metrics import COSINE, EUCLIDEAN, MANHATTAN
from ..._kernels.competitive.prefilter import fill_groups, find_centre
from ..._kernels.simd.tiles import GROUP_SIZE, MAX_LANES
from ..core.arrays import float_block
from ..core.blas import serial_blas
from ..core.checks import FLOAT32, FLOAT64, Array
from ..core.layout import aligned_empty, ceil_div, empty_panel, in_groups, round_up
from .codes import EXACT_FEATURE_WORK, PILOT_ROWS
from .metrics import unit_rows

# Longer weights could overflow float32 scores.
MAX_PREFILTER_RADIUS = 1e12
# The numbers of axes that are tried, and the prototypes that they are found from.
AXIS_COUNTS, AXES_PROTOTYPES = (8, 16, 32, 64), 128
# Axes are of no use if they leave this share of the prototypes' spread.
MAX_RESIDUAL_SHARE = 0.01

_NO_AXES = np.empty((0, 0, GROUP_SIZE), FLOAT32)


def search_workspace(prefilter: kernels.Prefilter) -> kernels.SearchWorkspace:
    """Return what one thread needs to use a prefilter."""
    n_groups, n_axes = len(prefilter.groups), len(prefilter.axes) * GROUP_SIZE
    panel = empty_panel(len(prefilter.centre) + n_axes, FLOAT32)
    minima = aligned_empty((GROUP_SIZE + n_groups + 3, panel.shape[1]), FLOAT32)
    return kernels.SearchWorkspace(panel, minima, np.empty(n_groups * GROUP_SIZE, np.int32))


def prepare_prefilter(metric: int, prototypes: Array, row_type: np.dtype) -> kernels.Prefilter:
    """Turn prototypes into float32 weights whose lowest score marks the winner.

    Rounding grows with the distance from the origin, so they are centred, and
    scaled by a power of two into float32's range.
    """
    n_groups, n_features = ceil_div(len(prototypes), GROUP_SIZE), prototypes.shape[1]
    groups = np.zeros((n_groups, n_features, GROUP_SIZE), FLOAT32)
    bias = np.empty((n_groups, GROUP_SIZE), FLOAT32)
    centre = np.zeros(round_up(n_features, MAX_LANES))
    weights = unit_rows(prototypes) if metric == COSINE else prototypes
    scale = find_centre(weights, row_type == FLOAT32, centre)
    # A cosine depends on the origin, so there the rows stay as they are.
    scale, row_centre = (1.0, np.zeros_like(centre)) if metric == COSINE else (scale, centre)
    factor = scale if metric == MANHATTAN else -scale
    radius = fill_groups(
        weights, centre, factor, metric == MANHATTAN, metric == EUCLIDEAN, groups, bias
    )

    # Each of two scores rounds once for each feature, and a few more times on
    # the way in and out. The lengths in the bound are rounded as often.
    growth = math.expm1(min((n_features + 8) * 2.0**-24, 100))
    rounding = 2 * growth * (1 + growth) ** 2 if radius < MAX_PREFILTER_RADIUS else math.inf
    row_centre = row_centre.astype(row_type)
    return kernels.Prefilter(groups, bias, row_centre, scale, radius, rounding, _NO_AXES, 0.0)


def _weights(prefilter: kernels.Prefilter) -> Array:
    """Return the weights as float64 rows, with the zeros that pad the last group."""
    members = prefilter.groups.transpose(0, 2, 1)
    return members.astype(FLOAT64, order="C").reshape(-1, members.shape[2])


def along_axes(prefilter: kernels.Prefilter, axes: Array) -> kernels.Prefilter:
    """Return a prefilter of products that scores along some orthonormal columns."""
    weights, axes = _weights(prefilter), axes.astype(FLOAT32).astype(FLOAT64)
    (n_features, count), unit = axes.shape, 2.0**-24
    coordinates = (weights @ axes).astype(FLOAT32)
    weights -= coordinates @ axes.T
    # A score lacks the row's product with what is left, and each of the row's coordinates
    # is rounded once for each feature. The hundredth covers the rounding of the row's length.
    errors = np.sqrt(np.einsum("ij,ij->i", weights, weights))
    errors += math.expm1((n_features + 2) * unit) * np.abs(coordinates).sum(axis=1, dtype=FLOAT64)
    return prefilter._replace(
        groups=in_groups(coordinates, FLOAT32),
        rounding=prefilter.rounding * (count + 8) / (n_features + 8),
        axes=in_groups(axes.T, FLOAT32),
        residual=2 * 1.01 * float(errors.max()),
    )


def choose_axes(metric: int, X: Array, prototypes: Array) -> tuple[kernels.Prefilter, float]:
    """Return the prefilter along the cheapest number of axes, and its multiply-adds for a pair."""
    rows, n_features = float_block(X[:: ceil_div(len(X), PILOT_ROWS)]), X.shape[1]
    best = whole = prepare_prefilter(metric, prototypes, rows.dtype)
    if not whole.radius < MAX_PREFILTER_RADIUS:
        return best, math.inf
    weights, least = _weights(whole)[: len(prototypes)], math.inf
    # Evenly spaced units of a map might all lie on one line.
    drawn = np.random.default_rng(0).permutation(len(weights))[:AXES_PROTOTYPES]
    with serial_blas():
        _, spreads, directions = np.linalg.svd(weights[drawn], full_matrices=False)
        rows = (rows - whole.centre[:n_features].astype(FLOAT64)) * whole.scale
        scores = whole.bias.ravel()[: len(weights)] + rows @ weights.T
        scores -= scores.min(axis=1, keepdims=True)
        scores /= np.linalg.norm(rows, axis=1, keepdims=True)
        for count in AXIS_COUNTS:
            if 2 * count > len(spreads) or count > least:
                break
            if spreads[count] < MAX_RESIDUAL_SHARE * spreads[0]:
                trial = along_axes(whole, directions[:count].T)
                in_doubt = 1 - float((scores > trial.residual).mean())
                work = count + n_features * (count / len(weights) + in_doubt * EXACT_FEATURE_WORK)
                best, least = (trial, work) if work < least else (best, least)
    return best, least
