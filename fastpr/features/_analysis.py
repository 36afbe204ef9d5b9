"""How stable features are within classes, how well they separate them, and how alike they are."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..backend.core import (
    Array,
    ClassMoments,
    Products,
    check_array,
    check_cells,
    check_flag,
    check_vector,
    class_moments,
    serial_blas,
)
from ..backend.features import (
    coefficient_of_variation,
    correlate,
    pairwise_separability,
    remove_class_rounding,
)
from ..core._constant_columns import ROUNDING_BY_ITEMSIZE
from ..core._frames import is_pandas
from ..core._labels import check_classes
from ..core._streaming import chunk_classes, summarise_chunks
from ..core._validation import UNSUPERVISED, validate_chunks
from ._input import refuse_sparse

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
        The rows. A memory map or a Dask array is read a block at a time.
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
        The rows. A memory map or a Dask array is read a block at a time.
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
        The rows. A memory map or a Dask array is read a block at a time.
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
    if isinstance(X, np.ndarray | list):
        X = check_array("X", X, convert=False)
    elif is_pandas(X):  # scikit-learn refuses names that repeat, or are of several types
        names = [str(name) for name in X.columns]
        X = X.set_axis(names if len(set(names)) == len(names) else range(len(names)), axis=1)
    return table_moments(BaseEstimator(), X, UNSUPERVISED if y is None else y, products)[1]


def table_moments(
    estimator: Any, X: Any, y: Any, products: Products, min_classes: int = 1
) -> tuple[Any, ClassMoments]:
    """Return the classes of a table in any container, or None if it has none, and their moments."""
    refuse_sparse(estimator, X)
    chunks, classes = validate_chunks(estimator, X, None, y, reset=True), None
    if y is not UNSUPERVISED:
        classes = check_classes(chunks.reduce(chunk_classes, np.union1d), None, min_classes)
    n_classes = 1 if classes is None else len(classes)
    summariser = functools.partial(class_moments, n_classes=n_classes, products=products)
    with serial_blas():
        moments = summarise_chunks(chunks, summariser, classes)
    moments.check_squares()
    if chunks.X.dtype.kind == "f":
        remove_class_rounding(moments, ROUNDING_BY_ITEMSIZE.get(chunks.X.dtype.itemsize, 0))
    return classes, moments


def check_bounds(name: str, bounds: Any) -> Array:
    """Return the two limits between the stability groups."""
    limits = check_vector(name, bounds, 2, lowest=0)
    if limits[0] > limits[1]:
        raise ValueError(f"{name} must be in rising order, not {bounds}")
    return limits


def group_names(values: Array, limits: Array) -> Array:
    """Name the stability group of each value."""
    return STABILITY_GROUPS[(values >= limits[0]).astype(np.intp) + (values > limits[1])]
