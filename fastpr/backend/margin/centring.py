"""Where the rows lie and how far they spread, whatever offsets and wild values they have."""

import math
from typing import Any

import numpy as np

from ..core.arrays import stored_values
from ..core.blocks import map_blocks
from ..core.checks import FLOAT64, Array, check_choice, check_finite, is_sparse, readonly
from ..core.chunks import UNWEIGHTED
from ..core.layout import ceil_div
from ..core.moments import Moments, column_moments
from ..core.tuning import CACHE_VALUES

# The rows that a centre is found from, and those that show the usual distance from it.
CENTRE_ROWS, DISTANCE_ROWS = 15, 200
# An outlier lies this many times as far from the centre as all but this share of the rows do.
OUTLIER_FACTOR, MAX_OUTLIER_SHARE = 10, 0.05
# The default gamma has so few digits that the order of its sums leaves no trace.
GAMMA_DIGITS = 9


def _evenly_spaced(weights: Array, count: int) -> Array:
    rows = np.flatnonzero(weights) if weights.any() else np.arange(len(weights))
    return rows[:: ceil_div(len(rows), count)]


def median_centre(X: Any, weights: Array) -> Array:
    """Return each column's median over a few rows of weight above 0.

    Unlike a mean it is a value of the column. So it takes an offset or a constant off exactly,
    no wild value moves it, and it is 0 in a sparse column unless that is about half full.
    """
    sample, centre = X[_evenly_spaced(weights, CENTRE_ROWS)], np.zeros(X.shape[1])
    columns: Any = slice(None)
    if is_sparse(X):
        columns = np.unique(sample.indices)
        sample = sample[:, columns].toarray()
    centre[columns] = np.sort(sample.T)[:, (len(sample) - 1) // 2]
    return centre


def shifted(X: Any, centre: Array) -> Any:
    """Return X - centre, for a CSR array. It stays sparse where the centre is 0."""
    return X - type(X)(centre[None])[np.zeros(X.shape[0], np.intp)] if centre.any() else X


def weighted_moments(X: Any, weights: Array) -> Moments:
    """Return the moments of the rows of weight above 0. NaN is refused in any row."""
    if weights.min() == weights.max():
        return column_moments(X, UNWEIGHTED)
    check_finite("X", stored_values(X))
    return column_moments(X, readonly(weights / weights.max()))


@np.errstate(over="ignore")
def squared_reach(moments: Moments, centre: Array) -> float:
    """Return a bound on any row's squared distance from the centre."""
    return float(np.square(np.maximum(moments.highest - centre, centre - moments.lowest)).sum())


def _squared_distances(X: Any, centre: Array) -> Array:
    if is_sparse(X):
        return shifted(X.astype(FLOAT64), centre).power(2).sum(axis=1)

    @np.errstate(over="ignore")
    def of_block(rows: slice) -> Array:
        differences = X[rows] - centre
        return np.einsum("ij,ij->i", differences, differences)

    return map_blocks(of_block, len(X), CACHE_VALUES // X.shape[1])


def _without_outliers(X: Any, weights: Array, moments: Moments) -> Moments:
    centre = median_centre(X, weights)
    squares = _squared_distances(X[_evenly_spaced(weights, DISTANCE_ROWS)], centre)
    squares = np.sort(squares[squares > 0])
    if len(squares) < 3:
        return moments
    limit = OUTLIER_FACTOR**2 * squares[-1 - math.ceil(MAX_OUTLIER_SHARE * len(squares))]
    if squared_reach(moments, centre) <= limit:
        return moments
    is_usual = _squared_distances(X, centre) <= limit
    return moments if is_usual.all() else weighted_moments(X, weights * is_usual)


@np.errstate(all="ignore")
def choose_gamma(X: Any, kernel: object, gamma: Any, weights: Array, moments: Moments) -> Any:
    """Return the number that `SVC`'s gamma stands for, given the `weighted_moments`."""
    if kernel in ("linear", "precomputed"):
        return 0.0
    if gamma is None:
        moments = _without_outliers(X, weights, moments)
    elif not isinstance(gamma, str):
        return gamma
    elif not check_choice("gamma", gamma, {"scale": True, "auto": False}):
        return 1 / X.shape[1]
    elif weights.min() < weights.max():
        moments = column_moments(X, UNWEIGHTED)

    variance = moments.scatter.sum() / moments.weight
    if gamma is None and kernel == "rbf":
        is_constant = (moments.lowest == moments.highest).all()
    else:
        is_constant = moments.lowest.min() == moments.highest.max()
        variance += np.square(moments.mean - moments.mean.mean()).sum()
    value = 1.0 if is_constant else float(1 / variance)
    if not 0 < value < math.inf:
        raise ValueError("the variance of X is beyond the range of float64; scale X")
    return float(f"{value:.{GAMMA_DIGITS}g}") if gamma is None else value
