"""The moments of each class, which add up over blocks of rows."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.core import moments as kernels
from .arrays import check_array, csr_parts, float_block
from .blocks import fold_blocks, split_rows
from .checks import (
    FLOAT32,
    FLOAT64,
    MIN_SCALE,
    Array,
    all_finite,
    check_choice,
    check_class_numbers,
    check_flag,
    check_sample_weight,
    is_sparse,
    readonly,
    refuse_non_finite,
)
from .chunks import Chunk, Chunks
from .layout import DOUBLE_LANES, aligned_empty, round_up
from .products import add_products, check_side, group_rows
from .tuning import BLOCK_VALUES

Products = Literal["none", "pooled", "each"]

# Keeps the row numbers of a block of narrow rows in the cache.
MAX_BLOCK_ROWS = 65_536
# From this many features on, a matrix for each block of rows is dear. The means are found
# first, and then the threads share one matrix.
SHARED_SIDE = 400
# Its blocks are large, but have no more multiply-adds than Ctrl-C should wait for.
PRODUCT_BLOCK_ROWS, PRODUCT_BLOCK_WORK = 8_192, 40_000_000_000
TOO_LARGE = "X has values too large to add up in float64"
SQUARES_OVERFLOW = "X has values too large to square in float64; rescale it"
SQUARES_UNDERFLOW = "X has values too small to square in float64; rescale it"


class Moments(NamedTuple):
    """The rows' total weight, and statistics of each column."""

    weight: float
    mean: Array
    scatter: Array  # the weighted sum of squared deviations, which may overflow
    lowest: Array
    highest: Array

    def merge(self, other: "Moments") -> "Moments":
        """Return the moments of both sets of rows."""
        moments, _ = _combine(self, self.weight, other, other.weight)
        return Moments(self.weight + other.weight, *moments)


class ClassMoments(NamedTuple):
    """The result of `class_moments`, all in float64.

    Attributes
    ----------
    weight : ndarray of shape (n_classes,)
        The total weight of each class's rows.
    present : ndarray of shape (n_classes, n_features)
        The weight of the values that are not missing.
    mean, scatter, lowest, highest : ndarray of shape (n_classes, n_features)
        Weighted means, weighted sums of squared deviations from them (which may
        overflow), and extremes. With no values they are 0, 0, inf and -inf.
    products : ndarray of shape (0, 1 or n_classes, n_features, n_features)
        Weighted sums of the outer products of those deviations.

    Examples
    --------
    >>> from fastpr.backend import class_moments
    >>> both = class_moments([[1.0]]).merge(class_moments([[5.0]]))
    >>> both.mean, both.variance
    (array([[3.]]), array([[4.]]))
    """

    weight: Array
    present: Array
    mean: Array
    scatter: Array
    lowest: Array
    highest: Array
    products: Array

    @property
    def variance(self) -> Array:
        """The variance of each feature within each class, with divisor n."""
        return _share(self.scatter, self.present)

    @np.errstate(all="ignore")
    def merge(self, other: "ClassMoments") -> "ClassMoments":
        """Return the moments of both sets of rows."""
        moments, diff = _combine(self, self.present, other, other.present)
        products = self.products
        if len(products):
            diff = diff.reshape(len(products), -1, diff.shape[1])
            # The copy avoids NumPy's symmetric product, which is slow for so few rows.
            products = diff.transpose(0, 2, 1) @ diff.copy()
            products += self.products
            products += other.products
        return ClassMoments(
            self.weight + other.weight, self.present + other.present, *moments, products
        )

    def faded(self, factor: float) -> "ClassMoments":
        """Return the moments with every row's weight multiplied by `factor`."""
        sums = ("weight", "present", "scatter", "products")
        return self._replace(**{name: getattr(self, name) * factor for name in sums})

    def relabelled(self, places: Array, n_classes: int) -> "ClassMoments":
        """Return the moments with class k at places[k] among more. Products stay pooled."""
        fills = (0, 0, 0, 0, np.inf, -np.inf)
        moved = [spread_out(*pair, places, n_classes) for pair in zip(self, fills, strict=False)]
        return self._replace(**dict(zip(self._fields, moved, strict=False)))

    @np.errstate(all="ignore")
    def overall(self) -> tuple[Array, Array]:
        """Return each feature's mean and variance over all classes."""
        shares = _share(self.present, self.present.sum(axis=0))
        # Measured from one class, a constant feature has no variance at all.
        origin = self.mean[shares.argmax(axis=0), np.arange(shares.shape[1])]
        mean = origin + (shares * (self.mean - origin)).sum(axis=0)
        diff = np.where(shares > 0, self.mean - mean, 0)
        return mean, (shares * (self.variance + diff * diff)).sum(axis=0)

    @np.errstate(all="ignore")
    def check_squares(self, *, each_feature: bool = True) -> None:
        """Refuse features whose squares overflow or underflow: any one, or all together."""
        spans = self.highest.max(axis=0) - self.lowest.min(axis=0)
        widest = max(spans.max(), 0)
        if not math.isfinite(widest * widest * len(spans) + self.scatter.sum()):
            raise ValueError(SQUARES_OVERFLOW)
        narrowest = spans.min(where=spans > 0, initial=np.inf) if each_feature else widest
        if 0 < narrowest < MIN_SCALE:
            raise ValueError(SQUARES_UNDERFLOW)


def spread_out(values: Array, fill: float, places: Array, length: int) -> Array:
    """Return `length` rows of `fill`, with those of `values` at `places`."""
    result = np.full((length, *values.shape[1:]), fill, FLOAT64)
    result[places] = values
    return result


def _share(part: Any, whole: Any) -> Array:
    return part / np.where(whole > 0, whole, 1)


@np.errstate(all="ignore")
def _combine(
    a: Moments | ClassMoments, a_weight: Any, b: Moments | ClassMoments, b_weight: Any
) -> tuple[tuple[Array, Array, Array, Array], Array]:
    """Merge by Chan, Golub and LeVeque. Also return what is squared and joins the scatter."""
    a_share, b_share = _share(a_weight, a_weight + b_weight), _share(b_weight, a_weight + b_weight)
    diff = b.mean - a.mean
    mean = np.where(a_share < b_share, b.mean - diff * a_share, a.mean + diff * b_share)
    diff *= np.sqrt(a_weight * b_share)
    scatter = a.scatter + b.scatter + diff * diff
    return (mean, scatter, np.minimum(a.lowest, b.lowest), np.maximum(a.highest, b.highest)), diff


def moment_rows(n_features: int, n_classes: int) -> int:
    """Return the rows of a block: enough for each class to pay for merging its moments."""
    usual = BLOCK_VALUES // n_features
    return max(min(usual, MAX_BLOCK_ROWS), min(400 * n_classes, 4 * usual), 16 * n_classes)


def class_moments(
    X: ArrayLike,
    y: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    *,
    n_classes: int | None = None,
    products: Products = "none",
    skip_missing: bool = False,
    single_precision: bool = False,
) -> ClassMoments:
    """Find the weight, mean, scatter and extremes of each class.

    It takes one pass, or two for the `products` of many features. The sums are float64
    and do not cancel far from the origin. The results for separate blocks of rows
    combine with `ClassMoments.merge`.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows, of any real type and layout. They are converted a block at a time.
    y : array_like of int, shape (n_rows,), optional
        Each row's class, counted from 0. By default all are in class 0.
    sample_weight : array_like of shape (n_rows,), optional
        Non-negative weights.
    n_classes : int, optional
        By default, one more than the highest class.
    products : {"none", "pooled", "each"}, default="none"
        Also find scatter matrices: their sum over the classes, or one for each.
    skip_missing : bool, default=False
        Leave out NaN values instead of refusing them. It rules out `products`.
    single_precision : bool, default=False
        Allow unweighted `products` to be multiplied in float32, twice as fast. Each
        is then off by up to about 1e-6 of the two features' own scatter.

    Returns
    -------
    ClassMoments
        The moments.

    Examples
    --------
    >>> from fastpr.backend import class_moments
    >>> moments = class_moments([[1.0], [3.0], [7.0]], [0, 0, 1])
    >>> moments.weight, moments.mean.ravel(), moments.variance.ravel()
    (array([2., 1.]), array([2., 7.]), array([1., 0.]))
    """
    table = check_array("X", X, convert=False)
    n_rows, n_features = table.shape
    labels, n_groups = check_class_numbers(y, n_rows, n_classes, n_features)
    weights = check_sample_weight(sample_weight, n_rows)
    n_matrices = check_choice("products", products, {"none": 0, "pooled": 1, "each": n_groups})
    skip = check_flag("skip_missing", skip_missing)
    allow_float32 = check_flag("single_precision", single_precision)
    if skip and n_matrices:
        raise ValueError("products cannot be found with skip_missing=True")
    check_side(n_features, n_matrices)

    def with_products(moments: ClassMoments, blocks: Iterable[tuple[slice, Array]]) -> ClassMoments:
        narrow = allow_float32 and len(weights) == 0 and _fit_float32(moments)
        matrices, dtype = (
            np.zeros((n_matrices, n_features, n_features)),
            FLOAT32 if narrow else FLOAT64,
        )
        for rows, block in blocks:
            add_products(block, labels[rows], weights[rows], moments.mean, dtype, matrices)
        return moments._replace(products=matrices)

    def summarise(rows: slice) -> ClassMoments:
        block = float_block(table[rows])
        moments = _block_moments(block, labels[rows], weights[rows], n_groups, skip)
        return with_products(moments, [(rows, block)]) if n_matrices and not shared else moments

    shared = n_matrices > 0 and n_features >= SHARED_SIDE
    block_rows = moment_rows(n_features, n_groups)
    moments = fold_blocks(summarise, split_rows(n_rows, block_rows), ClassMoments.merge)
    if shared:
        blocks = split_rows(n_rows, min(PRODUCT_BLOCK_ROWS, PRODUCT_BLOCK_WORK // n_features**2))
        moments = with_products(moments, ((rows, float_block(table[rows])) for rows in blocks))
    if len(weights) and not all_finite(moments.weight):
        raise ValueError("sample_weight is too large to add up in float64")
    if not all_finite(moments.mean):
        raise ValueError(TOO_LARGE)
    # No product is larger than both of its features' squares.
    if n_matrices and not np.isfinite(moments.products.diagonal(0, 1, 2)).all():
        raise ValueError(SQUARES_OVERFLOW)
    return moments


def chunk_moments(chunks: Chunks) -> Moments:
    """Return `column_moments` of all chunks."""
    moments = chunks.reduce(_moments_of, Moments.merge)
    if moments.weight == 0:
        raise ValueError("sample_weight must hold at least one weight above zero")
    return moments


def _moments_of(chunk: Chunk) -> Moments:
    return column_moments(chunk.X, chunk.weights)


def column_moments(X: Any, sample_weight: Array) -> Moments:
    """Return the moments of checked rows and weights, refusing NaN and infinity."""
    if is_sparse(X):
        moments = _sparse_moments(X, sample_weight)
        if not all_finite(moments.mean):
            refuse_non_finite(X.data, TOO_LARGE)
        return moments
    one = class_moments(X, None, sample_weight if len(sample_weight) else None)
    return Moments(float(one.weight[0]), one.mean[0], one.scatter[0], one.lowest[0], one.highest[0])


def _block_moments(
    X: Array, labels: Array, weights: Array, n_classes: int, skip_missing: bool
) -> ClassMoments:
    n_rows, n_features = X.shape
    order, ends = group_rows(labels, weights, n_rows, n_classes)
    running = aligned_empty((len(kernels.UNSEEN), round_up(n_features, DOUBLE_LANES)), FLOAT64)
    weight, out = np.empty(n_classes), np.empty((5, n_classes, n_features))
    if not kernels.dense_moments(X, order, ends, weights, skip_missing, running, weight, out):
        if skip_missing:
            raise ValueError("X contains infinity" if np.isinf(X).any() else TOO_LARGE)
        refuse_non_finite(X, TOO_LARGE)
    return ClassMoments._make([weight, *out, np.empty((0, n_features, n_features))])


@np.errstate(all="ignore")
def _fit_float32(moments: ClassMoments) -> bool:
    spans = moments.highest - moments.lowest
    return bool(np.all((spans <= 0) | ((spans > 1e-12) & (spans < 1e12))))


@np.errstate(all="ignore")
def _sparse_moments(X: Any, sample_weight: Array) -> Moments:
    weighted = len(sample_weight) > 0
    weight = float(sample_weight.sum()) if weighted else X.shape[0]
    n_counted = np.count_nonzero(sample_weight) if weighted else X.shape[0]
    origin = readonly(X[[sample_weight.argmax() if weighted else 0]].toarray()[0], FLOAT64)
    out = np.zeros((X.shape[1], 6))
    out[:, 2:4] = np.inf, -np.inf
    kernels.sparse_moments(csr_parts(X), sample_weight, origin, out)
    sums, squares, lowest, highest, stored_weight, n_stored = out.T
    has_zeros = n_stored < n_counted
    zeros_weight = np.where(has_zeros, weight - stored_weight, 0)
    sums -= zeros_weight * origin
    squares += zeros_weight * origin * origin
    kernels.centre_sums(float(weight), origin, out)
    return Moments(
        weight,
        sums.copy(),
        squares.copy(),
        np.where(has_zeros, np.minimum(lowest, 0), lowest),
        np.where(has_zeros, np.maximum(highest, 0), highest),
    )
