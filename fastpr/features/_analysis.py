"""How stable features are within classes, how well they separate them, and how alike they are."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import utils

from ..backend.core import (
    Array,
    ClassMoments,
    Products,
    check_array,
    check_cells,
    check_flag,
    check_vector,
    class_moments,
)
from ..backend.features import coefficient_of_variation, correlate, pairwise_separability
from ..core._labels import encode_labels

STABILITY_GROUPS = np.array(["stable", "unstable", "very unstable"])


def stability(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    grouped: bool = False,
    bounds: tuple[float, float] = (0.1, 0.9),
) -> Array:
    """Find σ / |μ| for each feature within each class. Lower is steadier.

    It means something only for a feature with a true zero, such as a length.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows.
    y : array_like of shape (n_rows,), optional
        Their labels. By default all rows are of one class.
    grouped : bool, default=False
        Return "stable", "unstable" or "very unstable" in place of each number.
    bounds : pair of floats, default=(0.1, 0.9)
        A feature is stable below the first, and very unstable above the second.

    Returns
    -------
    ndarray of shape (n_classes, n_features)
        For the classes in sorted order. It is 0 if σ is, and infinite if only μ is.

    Examples
    --------
    >>> from fastpr import stability
    >>> X, y = [[19, 1], [21, 3], [5, 0], [5, 8]], ["a", "a", "b", "b"]
    >>> stability(X, y).tolist()
    [[0.05, 0.5], [0.0, 1.0]]
    >>> stability(X, y, grouped=True).tolist()
    [['stable', 'unstable'], ['stable', 'very unstable']]
    """
    limits = check_bounds("bounds", bounds)
    values = coefficient_of_variation(_class_moments(X, y, "none"))
    return group_names(values, limits) if check_flag("grouped", grouped) else values


def separability(X: ArrayLike, y: ArrayLike) -> Array:
    """Find |μ₁ - μ₂| / √(σ₁² + σ₂²) for each feature and pair of classes. Higher is better.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows.
    y : array_like of shape (n_rows,)
        Their labels, of at least two classes.

    Returns
    -------
    ndarray of shape (n_classes, n_classes, n_features)
        For the classes in sorted order. It is 0 if the means are equal, and infinite
        if they differ and neither class varies.

    Examples
    --------
    >>> from fastpr import separability
    >>> separability([[-3, 0], [3, 2], [6, 0], [14, 2]], ["a", "a", "b", "b"])[0, 1]
    array([2., 0.])
    """
    moments = _class_moments(X, y, "none")
    n_classes, n_features = moments.mean.shape
    if n_classes < 2:
        raise ValueError("separability needs at least 2 classes, but got 1 class")
    check_cells("the pairs of classes and the features", n_classes * n_classes * n_features)
    result = np.empty((n_classes, n_classes, n_features))
    for classes, values in pairwise_separability(moments):
        result[classes] = values
    return result


def similarity(X: ArrayLike, y: ArrayLike | None = None) -> Array:
    """Find the Pearson correlation of each pair of features within each class.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows.
    y : array_like of shape (n_rows,), optional
        Their labels. By default all rows are of one class.

    Returns
    -------
    ndarray of shape (n_classes, n_features, n_features)
        For the classes in sorted order. A constant feature has 0 with every other.

    Examples
    --------
    >>> from fastpr import similarity
    >>> X, y = [[0, 0], [2, 2], [0, 2], [2, 0]], ["a", "a", "b", "b"]
    >>> similarity(X, y)[:, 0, 1].round(6)
    array([ 1., -1.])
    """
    matrices = _class_moments(X, y, "each").products
    correlate(matrices)
    return matrices


def _class_moments(X: Any, y: ArrayLike | None, products: Products) -> ClassMoments:
    if hasattr(X, "iloc"):
        values = X.to_numpy()
        # pandas' own types of number come out as objects.
        X = utils.check_array(X) if values.dtype == object else values
    X = check_array("X", X, convert=False)
    if len(X) == 0:
        raise ValueError("X must have at least one row")
    labels = None if y is None else encode_labels(y, len(X))[1]
    moments = class_moments(X, labels, products=products)
    moments.check_squares()
    return moments


def check_bounds(name: str, bounds: Any) -> Array:
    """Return the two limits between the stability groups."""
    limits = check_vector(name, bounds, 2, lowest=0)
    if limits[0] > limits[1]:
        raise ValueError(f"{name} must be in rising order, not {bounds}")
    return limits


def group_names(values: Array, limits: Array) -> Array:
    """Name the stability group of each value."""
    return STABILITY_GROUPS[(values >= limits[0]).astype(np.intp) + (values > limits[1])]
