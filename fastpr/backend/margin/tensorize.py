"""Folding a row of features into a matrix or tensor."""

import math
from typing import Any, Literal

import numpy as np

from ..core.blas import serial_blas
from ..core.blocks import split_rows
from ..core.checks import Array, check_choice, check_integer, is_sparse
from ..core.layout import ceil_div
from ..core.threads import map_threads
from ..core.tuning import CACHE_VALUES
from .centring import weighted_moments
from .multiclass import BinaryProblems

Layout = Literal["vertical", "diagonal", "hilbert", "none"]

MAX_MODES = 32
# The features of several pairs are sorted at a time, within the second-level cache.
SORTED_FEATURES = 16_000
# Keeps a feature that is always 0 from having the relevance 0 / 0.
MIN_SMOOTHING = 1e-300
# Relevances that agree in this many bits of the largest tie, so rounding ranks none.
RELEVANCE_BITS = 30
# A shape may have this many cells, or four for each feature if that is more.
MAX_TENSOR_CELLS = 2**22


def check_shape(shape: Any, n_features: int) -> tuple[int, ...]:
    """Return a shape with room for the features: by default the squarest matrix."""
    if shape is None:
        n_columns = math.isqrt(n_features - 1) + 1
        return ceil_div(n_features, n_columns), n_columns
    if not isinstance(shape, tuple | list | np.ndarray) or not 1 <= len(shape) <= MAX_MODES:
        raise TypeError(f"shape must be 1 to {MAX_MODES} integers such as (8, 8), not {shape!r}")
    sizes = tuple(check_integer("each size in shape", size, 1) for size in shape)
    limit = max(MAX_TENSOR_CELLS, 4 * n_features)
    if not n_features <= math.prod(sizes) <= limit:
        raise ValueError(
            f"shape must have from {n_features:,} to {limit:,} cells for {n_features:,} features, "
            f"but {sizes} has {math.prod(sizes):,}"
        )
    return sizes


def _by_columns(cells: Array, shape: tuple[int, ...]) -> Array:
    return np.ravel_multi_index(tuple(cells), shape, order="F")


def _by_diagonals(cells: Array, shape: tuple[int, ...]) -> Array:
    return cells.sum(axis=0) * math.prod(shape) + _by_columns(cells, shape)


def _along_hilbert_curve(cells: Array, shape: tuple[int, ...]) -> Array:
    """Return positions on the curve of the least power-of-two square that covers the cells."""
    if len(shape) != 2:
        raise ValueError(f"the hilbert layout needs a shape of 2 sizes, not {shape}")
    row, column = cells
    position = np.zeros_like(row)
    for level in reversed(range((max(shape) - 1).bit_length())):
        lower, right = row >> level & 1, column >> level & 1
        position = 4 * position + (3 * right ^ lower)
        # The upper quadrants hold the curve mirrored in one diagonal or the other.
        row, column = (
            np.where(lower, row, column ^ -right),
            np.where(lower, column, row ^ -right),
        )
    return position


ORDERS = {
    "vertical": _by_columns,
    "diagonal": _by_diagonals,
    "hilbert": _along_hilbert_curve,
    "none": _by_columns,
}


def layout_path(shape: tuple[int, ...], layout: object) -> Array:
    """Return the cells in the order that a layout fills them, as indices in C order."""
    position = check_choice("layout", layout, ORDERS)
    return np.argsort(position(np.indices(shape).reshape(len(shape), -1), shape), kind="stable")


@np.errstate(all="ignore")
def _by_relevance(positive: Array, negative: Array, smoothing: float) -> Array:
    """Return the features by falling relevance, for rows of class means. Ties keep their order."""
    relevance = (positive - negative) / (
        np.abs(positive) + np.abs(negative) + (smoothing or MIN_SMOOTHING)
    )
    relevance /= np.abs(relevance).max(axis=1, keepdims=True, initial=MIN_SMOOTHING)
    levels = np.rint(relevance * -(2.0**RELEVANCE_BITS)).astype(np.int64)
    return np.sort(levels << 32 | np.arange(levels.shape[1])) & (2**32 - 1)


def weighted_sum(X: Any, rows: Array, weights: Array, centre: Array | None = None) -> Array:
    """Return ``weights @ X[rows]`` in float64. Dense rows may have a centre taken off."""
    if is_sparse(X):
        return weights @ X[rows]
    total = np.zeros(X.shape[1])
    for block in split_rows(len(rows), CACHE_VALUES // X.shape[1], 1):
        total += weights[block] @ (X[rows[block]] if centre is None else X[rows[block]] - centre)
    return total


def fold(
    X: Any, problems: BinaryProblems, shape: Any, layout: object, smoothing: float
) -> tuple[tuple[int, ...], Array]:
    """Return the shape for flat rows, and each feature's cell for each pair of classes.

    A constant feature has the cell -1. It takes up no room, unless the layout is "none".
    """
    moments, is_sorted = weighted_moments(X, problems.weights), layout != "none"
    varies = moments.lowest < moments.highest
    features = np.flatnonzero(varies | (not is_sorted or not varies.any()))
    shape = check_shape(shape, len(features))
    path = layout_path(shape, layout)[: len(features)].astype(np.int32)
    if not is_sorted:
        return shape, np.tile(np.where(varies, path, -1), (len(problems), 1))

    weights = problems.weights
    with serial_blas():
        # Measured from the lowest value, the means are blind to an offset. Counts start at 0.
        means = np.array(
            [
                weighted_sum(X, rows, weights[rows] / weights[rows].sum())[features]
                for rows in problems.class_rows
            ]
        )
    means -= moments.lowest[features]
    pairs = np.sort(problems.class_pairs)
    cells = np.full((len(pairs), X.shape[1]), -1, np.int32)

    def place(block: slice) -> None:
        order = _by_relevance(means[pairs[block, 0]], means[pairs[block, 1]], smoothing)
        np.put_along_axis(cells[block], features[order], path, axis=1)

    map_threads(place, split_rows(len(pairs), SORTED_FEATURES // len(path), 1))
    return shape, cells
