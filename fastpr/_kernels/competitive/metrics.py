"""Direct float64 distances between two rows. Euclidean ones are left squared."""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline
from ..simd.tiles import ABSOLUTE_DIFFERENCE, PRODUCT, SQUARED_DIFFERENCE, add_term

EUCLIDEAN, COSINE, MANHATTAN = range(3)
# What each of them sums over the features.
METRIC_TERMS = (SQUARED_DIFFERENCE, PRODUCT, ABSOLUTE_DIFFERENCE)

# The relative rounding of one float64 operation.
DISTANCE_EPS = 2.0**-52
# Squared lengths outside this range have lost digits, or their product will.
MIN_SQUARED_NORM, MAX_SQUARED_NORM = 1e-300, 1e300


@inline
def ordered_distance(metric: int, x: Array, w: Array) -> float:
    """Return the distance summed feature by feature: the definition, on any CPU.

    A cosine that float64 cannot give is NaN.
    """
    subtotal = xx = ww = x_size = w_size = 0.0
    for feature in range(len(x)):
        a, b = np.float64(x[feature]), np.float64(w[feature])
        if metric == COSINE:
            subtotal += a * b
            xx += a * a
            ww += b * b
            x_size += abs(a)
            w_size += abs(b)
        else:
            subtotal += (a - b) * (a - b) if metric == EUCLIDEAN else abs(a - b)
    if metric != COSINE:
        return subtotal
    if MIN_SQUARED_NORM < xx < MAX_SQUARED_NORM and MIN_SQUARED_NORM < ww < MAX_SQUARED_NORM:
        return 1.0 - subtotal / (math.sqrt(xx) * math.sqrt(ww))
    return 1.0 if (x_size == 0 or w_size == 0) and subtotal == 0 else np.nan


@inline
def summed_difference(term: int, x: Array, w: Array) -> float:
    """Return the sum of squared or absolute differences, in any order."""
    sums = simd.zeros(np.float64, 1)
    for feature in range(0, len(x), simd.lanes(sums)):
        left = len(x) - feature
        sums = add_term(
            term, simd.load(x, feature, sums, left), simd.load(w, feature, sums, left), sums
        )
    return simd.total(sums)


@inline
def quick_distance(metric: int, x: Array, w: Array) -> float:
    """Return `ordered_distance` but for the order of the sums."""
    if metric == EUCLIDEAN:
        return summed_difference(SQUARED_DIFFERENCE, x, w)
    if metric == MANHATTAN:
        return summed_difference(ABSOLUTE_DIFFERENCE, x, w)
    products = x_squares = w_squares = simd.zeros(np.float64, 1)
    for feature in range(0, len(x), simd.lanes(products)):
        a = simd.load(x, feature, products, len(x) - feature)
        b = simd.load(w, feature, products, len(x) - feature)
        products = simd.fma(a, b, products)
        x_squares = simd.fma(a, a, x_squares)
        w_squares = simd.fma(b, b, w_squares)
    xx, ww = simd.total(x_squares), simd.total(w_squares)
    if MIN_SQUARED_NORM < xx < MAX_SQUARED_NORM and MIN_SQUARED_NORM < ww < MAX_SQUARED_NORM:
        return 1.0 - simd.total(products) / (math.sqrt(xx) * math.sqrt(ww))
    return ordered_distance(COSINE, x, w)


@inline
def _order_matters(metric: int, first: float, second: float, n_features: int) -> bool:
    """Tell whether two quick distances are so close that rounding may rank them."""
    size = 1.0 if metric == COSINE else min(first, second)
    return abs(first - second) <= 4 * (n_features + 4) * DISTANCE_EPS * size


@inline
def exact_argmin(metric: int, x: Array, prototypes: Array, candidates: Array, excluded: int) -> int:
    """Return the nearest of some prototypes but `excluded`, by the definition, or -1 if none.

    The `candidates` are indices in rising order. A distance of NaN wins, so that it is noticed.
    """
    quickest = -1.0
    for is_tied in range(2):
        winner, least, second = -1, np.inf, np.inf
        for candidate in candidates:
            if candidate == excluded:
                continue
            w = prototypes[np.uintp(candidate)]
            distance = quick_distance(metric, x, w)
            if is_tied:
                if not _order_matters(metric, distance, quickest, len(x)):
                    continue
                distance = ordered_distance(metric, x, w)
            if winner < 0 or distance < least or distance != distance:
                winner, least, second = candidate, distance, least
            elif distance < second:
                second = distance
        if not _order_matters(metric, least, second, len(x)):
            break
        quickest = least
    return winner
