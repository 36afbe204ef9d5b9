"""Stability, separability and similarity of features, from class moments."""

from collections.abc import Iterator

import numpy as np

from ..core.blocks import split_rows
from ..core.checks import Array
from ..core.moments import ClassMoments

# Pairs of classes times features in a block, so that its several temporaries stay in the cache.
CLASS_PAIR_VALUES = 16_000


@np.errstate(all="ignore")
def _ratio(numerator: Array, denominator: Array) -> Array:
    return np.where(numerator == 0, 0, numerator / denominator)


def remove_class_rounding(moments: ClassMoments, share: float) -> None:
    """Take away, in place, the scatter of a feature whose range in a class is a `share` of it."""
    rounded = moments.highest - moments.lowest <= share * np.abs(moments.mean)
    moments.scatter[rounded] = 0
    if len(moments.products):
        each = len(moments.products) == len(rounded)
        matrix, feature = np.nonzero(rounded if each else rounded.all(axis=0, keepdims=True))
        moments.products[matrix, feature] = moments.products[matrix, :, feature] = 0


def coefficient_of_variation(moments: ClassMoments) -> Array:
    """Return σ / |μ| for each class and feature."""
    return _ratio(np.sqrt(moments.variance), np.abs(moments.mean))


def pairwise_separability(moments: ClassMoments) -> Iterator[tuple[slice, Array]]:
    """Yield a few classes at a time, with |μ₁ - μ₂| / √(σ₁² + σ₂²) for every class and feature."""
    mean, variance = moments.mean, moments.variance
    for classes in split_rows(len(mean), CLASS_PAIR_VALUES // mean.size, 1):
        diff = np.abs(mean - mean[classes, None])
        yield classes, _ratio(diff, np.sqrt(variance + variance[classes, None]))


def pooled_correlation(moments: ClassMoments) -> Array:
    """Return the correlations within classes, in the memory of the pooled products.

    Features that vary only between classes are compared by their class means.
    """
    matrix, constant = moments.products[0], np.flatnonzero(~moments.scatter.any(axis=0))
    if len(constant):
        diff = (moments.mean - moments.overall()[0])[:, constant]
        matrix[np.ix_(constant, constant)] = np.einsum("ki,kj->ij", diff, diff)
    correlate(moments.products)
    return matrix


def correlate(products: Array) -> None:
    """Turn a stack of scatter matrices into correlations, in place."""
    diagonals = products.diagonal(0, 1, 2)
    scales = 1 / np.sqrt(np.where(diagonals > 0, diagonals, np.inf))
    products *= scales[:, :, None]
    products *= scales[:, None, :]
    np.einsum("kii->ki", products)[:] = 1
    np.clip(products, -1, 1, out=products)
