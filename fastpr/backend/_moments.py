"""Column statistics that add up over blocks of rows."""

import functools
from typing import Any, NamedTuple

import numpy as np

from .._kernels import moments as kernels
from ._checks import FLOAT64, Array, frozen, is_sparse, refuse_non_finite
from ._layout import DOUBLE_LANES, padded
from ._sparse import csr_parts, stored_values
from ._threads import map_threads, split_rows

BLOCK_ELEMENTS = 1_000_000


class Moments(NamedTuple):
    """The rows' total weight, and figures for each column."""

    weight: float
    mean: Array
    scatter: Array  # the weighted sum of squared deviations, which may overflow
    lowest: Array
    highest: Array

    @np.errstate(all="ignore")
    def merge(self, other: "Moments") -> "Moments":
        """Return the moments of both sets of rows (Chan, Golub and LeVeque)."""
        if self.weight == 0 or other.weight == 0:
            return self if other.weight == 0 else other
        weight = self.weight + other.weight
        gap = other.mean - self.mean
        return Moments(
            weight,
            self.mean + gap * (other.weight / weight),
            self.scatter + other.scatter + gap * gap * (self.weight * other.weight / weight),
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
        )


def column_moments(X: Any, sample_weight: Array) -> Moments:
    """Return the moments of checked rows and weights, refusing NaN and infinity."""
    if is_sparse(X):
        parts = [_sparse_moments(X, sample_weight)]
    else:
        blocks = split_rows(len(X), max(BLOCK_ELEMENTS // X.shape[1], 256))
        parts = map_threads(lambda rows: _dense_moments(X[rows], sample_weight[rows]), blocks)
    moments = functools.reduce(Moments.merge, parts)
    if not all(np.isfinite(part.mean).all() for part in (moments, *parts)):
        refuse_non_finite(stored_values(X), "X has values too large to add up in float64")
    return moments


@np.errstate(all="ignore")
def _centre(
    weight: float, origin: Array, sums: Array, squares: Array, lowest: Array, highest: Array
) -> Moments:
    gap = sums / (weight or 1)
    return Moments(weight, origin + gap, np.maximum(squares - sums * gap, 0), lowest, highest)


def _dense_moments(X: Array, sample_weight: Array) -> Moments:
    n_features = X.shape[1]
    weighted = len(sample_weight) > 0
    # Measured from one of the rows, squares do not cancel far from the origin.
    origin = padded(X[sample_weight.argmax() if weighted else 0], DOUBLE_LANES, FLOAT64)
    out = np.empty((4, len(origin)))
    out[:2], out[2], out[3] = 0, np.inf, -np.inf
    kernels.dense_moments(X, sample_weight, origin, out)
    weight = float(sample_weight.sum()) if weighted else len(X)
    return _centre(weight, origin[:n_features], *out[:, :n_features])


@np.errstate(all="ignore")
def _sparse_moments(X: Any, sample_weight: Array) -> Moments:
    weighted = len(sample_weight) > 0
    weight = float(sample_weight.sum()) if weighted else X.shape[0]
    n_counted = np.count_nonzero(sample_weight) if weighted else X.shape[0]
    origin = frozen(X[[sample_weight.argmax() if weighted else 0]].toarray()[0], FLOAT64)
    out = np.zeros((X.shape[1], 6))
    out[:, 2:4] = np.inf, -np.inf
    kernels.sparse_moments(csr_parts(X), sample_weight, origin, out)
    sums, squares, lowest, highest, stored_weight, n_stored = out.T
    has_zeros = n_stored < n_counted
    zeros_weight = np.where(has_zeros, weight - stored_weight, 0)
    return _centre(
        weight,
        origin,
        sums - zeros_weight * origin,
        squares + zeros_weight * origin * origin,
        np.where(has_zeros, np.minimum(lowest, 0), lowest),
        np.where(has_zeros, np.maximum(highest, 0), highest),
    )
