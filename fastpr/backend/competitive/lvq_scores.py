"""What LVQ's prototypes say of rows: distances, classes, margins and probabilities.

`omega` is None, one matrix, or one for each prototype. NaN is a missing value.
"""

import contextlib
import math
import statistics
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._kernels.competitive.lvq import fill_margins
from ..._kernels.competitive.metrics import EUCLIDEAN
from ..core.blas import serial_blas
from ..core.blocks import split_rows
from ..core.checks import (
    FLOAT64,
    Array,
    all_finite,
    check_indices,
    check_parameters,
    readonly,
)
from ..core.chunks import chunk_slices
from ..core.matmul import linear_scores
from ..core.threads import map_threads
from ..core.tuning import BLOCK_VALUES, CACHE_VALUES
from .lvq_rows import has_gaps
from .metrics import DISTANCES_OUT_OF_RANGE
from .nearest import find_winners
from .pairwise import map_distances

# Fewer rows than this make a poor matrix product.
MIN_PROJECTED_ROWS = 64
# The weight of the rows so far is capped, so that the calibration follows a model that moves.
MAX_CALIBRATION_PRECISION = 200.0
MAX_CALIBRATION_STEPS, CALIBRATION_TOLERANCE = 20, 0.1


def _embed(X: Array, omega: Array | None) -> Array:
    return X if omega is None else readonly(linear_scores(X, omega, np.zeros(1)))


@np.errstate(all="ignore")
def _direct_distances(X: Array, prototypes: Array, omega: Array | None) -> Array:
    """Return a few rows' squared distances, as (prototypes, rows). BLAS must be serial."""
    out, (rows, columns) = np.empty((len(prototypes), len(X))), np.nonzero(np.isnan(X))
    for some in split_rows(len(prototypes), CACHE_VALUES // X.size):
        diffs = X - prototypes[some, None]
        diffs[:, rows, columns] = 0
        if omega is not None:
            diffs = diffs @ (omega[some] if omega.ndim == 3 else omega).mT
        np.einsum("prf,prf->pr", diffs, diffs, out=out[some])
    if not all_finite(out):
        raise ValueError(DISTANCES_OUT_OF_RANGE)
    return out


def _map_distances(
    function: Callable[[slice, Array], object], X: Array, prototypes: Array, omega: Array | None
) -> None:
    """Do as `map_distances` does, in the model's metric."""
    exact, gaps = check_parameters("prototypes", prototypes, X.shape[1], FLOAT64), has_gaps(X)
    if omega is None or (omega.ndim == 2 and not gaps):
        map_distances(function, _embed(X, omega), _embed(exact, omega), EUCLIDEAN, ignore_nan=gaps)
        return
    blocks = split_rows(len(X), max(CACHE_VALUES // exact.size, MIN_PROJECTED_ROWS))
    with serial_blas():
        map_threads(lambda rows: function(rows, _direct_distances(X[rows], exact, omega)), blocks)


def prototype_distances(X: Array, prototypes: Array, omega: Array | None) -> Array:
    """Return the distance from each row to each prototype."""
    out = np.empty((len(X), len(prototypes)))
    _map_distances(lambda rows, matrix: np.sqrt(matrix.T, out=out[rows]), X, prototypes, omega)
    return out


def class_margins(
    X: Array,
    prototypes: Array,
    prototype_labels: Array,
    n_classes: int,
    omega: Array | None = None,
) -> Array:
    """Return GLVQ's (d⁻ - d⁺) / (d⁻ + d⁺) for each row and class; -1 if it has no prototype."""
    classes = check_indices("prototype_labels", prototype_labels, n_classes, len(prototypes))
    margins = np.full((len(X), n_classes), np.inf)
    _map_distances(
        lambda rows, matrix: fill_margins(matrix, classes, margins[rows]), X, prototypes, omega
    )
    return margins


def nearest_classes(X: Array, prototypes: Array, classes: Array, omega: Array | None) -> Array:
    """Return the class of each row's nearest prototype. A tie goes to the lowest class."""
    by_class = np.argsort(classes, kind="stable")

    def classify(rows: Array) -> Array:
        if omega is None or omega.ndim == 2:
            # The search meets every value anyway, so complete rows need no look for NaN.
            with contextlib.suppress(ValueError):
                images = _embed(prototypes[by_class], omega)
                found = find_winners(_embed(rows, omega), images, "euclidean")
                return classes[by_class][found.winner]
        return class_margins(rows, prototypes, classes, classes.max() + 1, omega).argmax(axis=1)

    return np.concatenate([classify(X[rows]) for rows in chunk_slices(X)])


def typical_distance(X: Array, prototypes: Array, omega: Array | None) -> float:
    """Return the median squared distance from a row to the next prototype beyond its nearest.

    Rows that have none, since the prototypes coincide, give the distance to that.
    """
    from scipy.spatial.distance import cdist  # too slow to import for those who only search

    X = X[: max(BLOCK_VALUES // len(prototypes), 1)]
    if (omega is not None and omega.ndim == 3) or has_gaps(X):
        distances = np.square(prototype_distances(X, prototypes, omega))
    else:
        distances = cdist(_embed(X, omega), _embed(prototypes, omega), "sqeuclidean")
    beyond = distances > distances.min(axis=1, keepdims=True)
    seconds = np.where(beyond, distances, distances.max(axis=1, keepdims=True)).min(axis=1)
    return statistics.median(seconds[seconds > 0].tolist() or [0.0])


class Calibration(NamedTuple):
    """The probabilities are a softmax of the margins times `sharpness`."""

    sharpness: float = 6.0
    precision: float = 2.0  # of its logarithm: one over the variance

    def updated(self, margins: Array, labels: Array) -> "Calibration":
        """Return the likeliest sharpness after some more rows, by Fisher scoring."""
        columns = np.array(margins.T, order="C")
        columns -= columns.max(axis=0)
        own = columns[labels, np.arange(len(labels))].sum()
        shift = 0.0
        for _ in range(MAX_CALIBRATION_STEPS):
            sharpness = self.sharpness * math.exp(shift)
            odds = np.exp(sharpness * columns)
            totals, weighted = odds.sum(axis=0), odds * columns
            means = weighted.sum(axis=0) / totals
            variances = np.einsum("cr,cr->r", weighted, columns) / totals - means * means
            precision = self.precision + sharpness**2 * variances.sum()
            step = (sharpness * (own - means.sum()) - self.precision * shift) / precision
            shift += min(max(step, -0.7), 0.7)
            if abs(step) < CALIBRATION_TOLERANCE:
                break
        sharpness = self.sharpness * math.exp(shift)
        return Calibration(sharpness, float(min(precision, MAX_CALIBRATION_PRECISION)))
