"""The scatter within classes: as a matrix, or as a factor of it while that is the smaller."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..core.blas import serial_blas
from ..core.blocks import fold_blocks, split_rows
from ..core.checks import FLOAT64, Array, is_sparse
from ..core.moments import ClassMoments, Moments, class_moments
from ..core.products import MAX_SIDE, check_side
from ..core.threads import map_threads
from ..core.tuning import BLOCK_VALUES
from .eigen import EIGENVALUE_ROUNDING, all_eigenpairs, flip_signs, root_or_infinity

# Up to here the matrix costs next to nothing, however few the rows.
MAX_FEATURES_NEVER_WIDE = 100
# A strip of Z has this many values, to stay in the cache. With many rows it is instead square,
# up to this width, so that its product is worth adding to ZZᵀ.
STRIP_VALUES, MAX_SQUARE_STRIP = 50_000, 1024
# Wide rows that must be gathered from Dask or a stream, or made dense: 4 GB of float64.
MAX_GATHERED_VALUES = 500_000_000


class Rows(NamedTuple):
    """A block of rows that is not yet part of a matrix or a factor."""

    X: Any  # (n_rows, n_features)
    labels: Array  # (n_rows,): class numbers
    weights: Array  # (n_rows,)


class Scatter(NamedTuple):
    """Class moments and ZᵀZ, where Z is the rows less their class means, times √weight.

    ZᵀZ is the sum of the moments' products, `factor.T @ factor` and the scatter of `blocks`.
    Blocks wait until they have as many rows as features, so that a batch costs only its own
    size. If there are any, they carry all the weight: earlier rows are among them as their means.
    """

    moments: ClassMoments
    n_rows: int  # those of weight above 0
    factor: Array | None  # (rank, n_features), or None if only the moments were kept
    blocks: tuple[Rows, ...] = ()
    n_waiting: int = 0  # the rows of `blocks`

    @property
    def is_wide(self) -> bool:
        """Whether there is no matrix."""
        return len(self.moments.products) == 0

    def merge(self, other: "Scatter") -> "Scatter":
        """Return the scatter of both sets of rows."""
        n_rows, factor = self.n_rows + other.n_rows, self._factor()
        if not other.is_wide or len(other._factor()):
            return matrix_scatter(self._with_matrix().merge(other._with_matrix()), n_rows)
        moments = self.moments._replace(products=other.moments.products).merge(other.moments)
        moments = moments._replace(products=self.moments.products)
        (earlier, n_earlier), (later, n_later) = self._waiting(), other._waiting()
        merged = Scatter(moments, n_rows, factor, earlier + later, n_earlier + n_later)
        height, n_features = len(factor) + merged.n_waiting, factor.shape[1]
        check_scatter_shape((height, n_features), in_place=False)
        return merged if is_wide(height, n_features) else merged.as_matrix()

    def relabelled(self, places: Array, n_classes: int) -> "Scatter":
        """Return the scatter with class k at places[k] among more."""
        blocks = tuple(rows._replace(labels=places[rows.labels]) for rows in self.blocks)
        return self._replace(moments=self.moments.relabelled(places, n_classes), blocks=blocks)

    def detached(self, max_values: float) -> "Scatter":
        """Return a scatter that does not share the caller's rows, and drop too many."""
        if not self.blocks:
            return self
        if self.n_waiting * self.moments.mean.shape[1] > max_values:
            return Scatter(self.moments, self.n_rows, None)
        copies = (Rows(*(part.copy() for part in rows)) for rows in self.blocks)
        return self._replace(blocks=tuple(copies))

    def joined(self) -> "Scatter":
        """Return the scatter as the products below need it: one matrix, or one block."""
        if not self.blocks:
            return self
        return self._replace(blocks=(self._rows(),)) if self.is_wide else self.as_matrix()

    def without_rows(self) -> "Scatter":
        """Return the scatter with no blocks, as it may be stored.

        The factor lies along principal axes, so it depends on ZᵀZ alone, and is the same
        for all the sets of rows that have this scatter.
        """
        with serial_blas():
            scatter = self.joined()
            if not scatter.blocks:
                return scatter
            scale = 1 / root_or_infinity(self.moments.scatter.sum(axis=0))
            values, vectors = all_eigenpairs(scatter.gram(scale))
            factor = scatter.times_z(np.ascontiguousarray(vectors))
        # Unlike the eigenvalues, these lengths tell a weak direction from none.
        lengths = np.sqrt(np.einsum("ij,j,ij,j->i", factor, scale, factor, scale))
        kept = lengths > EIGENVALUE_ROUNDING * math.sqrt(len(values) * values[0])
        return Scatter(self.moments, self.n_rows, flip_signs(factor[kept]))

    def _factor(self) -> Array:
        if self.factor is None:
            raise ValueError(
                "fit kept no scatter, since X was large and either had more features than rows or "
                "gave its few components without one; to go on, use partial_fit from the start"
            )
        return self.factor

    def _waiting(self) -> tuple[tuple[Rows, ...], int]:
        """Return blocks that carry all the weight, and the number of their rows."""
        if self.blocks:
            return self.blocks, self.n_waiting
        present = np.flatnonzero(self.moments.weight)
        means = Rows(self.moments.mean[present], present, self.moments.weight[present])
        return (means,), len(present)

    def _rows(self) -> Rows:
        if len(self.blocks) == 1:
            return self.blocks[0]
        return Rows(*map(np.concatenate, zip(*self.blocks, strict=True)))

    def _with_matrix(self) -> ClassMoments:
        """Return the moments with all of ZᵀZ as their products."""
        factor, products = self._factor(), self.moments.products
        check_side(factor.shape[1])
        parts = [products] if len(products) else []
        if self.blocks:
            n_classes = len(self.moments.weight)
            parts += [class_moments(*self._rows(), n_classes=n_classes, products="pooled").products]
        if len(factor) or not parts:
            with serial_blas():
                parts += [(factor.T @ factor)[None]]
        return self.moments._replace(products=sum(parts[1:], parts[0]))

    def as_matrix(self) -> "Scatter":
        """Return the scatter as one matrix, however few its rows."""
        return matrix_scatter(self._with_matrix(), self.n_rows)

    def _strips(self) -> list[slice]:
        n_rows, n_features = len(self._factor()) + self.n_waiting, self.moments.mean.shape[1]
        return split_rows(n_features, max(STRIP_VALUES // n_rows, min(n_rows, MAX_SQUARE_STRIP)))

    def _z(self, columns: slice) -> Array:
        ((X, labels, weights),), means, factor = self.blocks, self.moments.mean, self._factor()
        centres = means[labels, columns] if len(means) > 1 else means[0, columns]
        strip = np.subtract(X[:, columns], centres, dtype=FLOAT64)
        strip *= np.sqrt(weights)[:, None]
        return np.vstack([factor[:, columns], strip]) if len(factor) else strip

    def gram(self, scale: Array | None = None) -> Array:
        """Return ZᵀZ, or ZZᵀ if wide, with the columns of Z times `scale`."""
        if not self.is_wide:
            matrix = self.moments.products[0]
            return matrix if scale is None else matrix * scale * scale[:, None]

        def strip_gram(columns: slice) -> Array:
            strip = self._z(columns)
            if scale is not None:
                strip *= scale[columns]
            return strip @ strip.T

        return fold_blocks(strip_gram, self._strips(), np.add)

    def times_z(self, vectors: Array) -> Array:
        """Return ``vectors @ Z`` for wide data."""
        product = np.empty((len(vectors), self.moments.mean.shape[1]))
        map_threads(lambda at: np.matmul(vectors, self._z(at), out=product[:, at]), self._strips())
        return product

    def times_z_transposed(self, vectors: Array) -> Array:
        """Return ``vectors @ Z.T`` for wide data."""
        return fold_blocks(lambda at: vectors[:, at] @ self._z(at).T, self._strips(), np.add)


def is_wide(n_rows: int, n_features: int) -> bool:
    """Tell whether rows of this shape are held in place of their scatter matrix."""
    return n_features > max(n_rows, MAX_FEATURES_NEVER_WIDE)


def can_hold_scatter(shape: tuple[int, int], *, in_place: bool) -> bool:
    """Tell whether a table's scatter fits in memory. Wide rows may be read `in_place`."""
    few = in_place or not is_wide(*shape) or math.prod(shape) <= MAX_GATHERED_VALUES
    return few and min(shape) <= MAX_SIDE


def check_scatter_shape(shape: tuple[int, int], *, in_place: bool, advice: str = "") -> None:
    """Refuse a table that fails `can_hold_scatter`."""
    if not can_hold_scatter(shape, in_place=in_place):
        check_side(min(shape), advice=advice)
        raise ValueError(
            f"X is too large: with more features than rows, all its {math.prod(shape):,} values "
            f"would be held in memory, and the limit is {MAX_GATHERED_VALUES:,}{advice}"
        )


def diagonal_scatter(moments: Moments) -> Scatter:
    """Return the scatter of one class of which only the columns' moments are known."""
    weight, n_features = np.array([moments.weight], FLOAT64), len(moments.mean)
    columns = (np.full(n_features, weight), *moments[1:])
    parts = weight, *(column[None] for column in columns), np.empty((0, n_features, n_features))
    return Scatter(ClassMoments._make(parts), int(moments.weight), None)


def matrix_scatter(moments: ClassMoments, n_rows: int) -> Scatter:
    """Return the scatter of moments that have their pooled products."""
    return Scatter(moments, n_rows, np.empty((0, moments.mean.shape[1])))


def class_scatter(
    X: Any,
    y: Array | None,
    sample_weight: Array | None,
    *,
    n_classes: int = 1,
    single_precision: bool = False,
) -> Scatter:
    """Summarise a block of rows for PCA or LDA. The arguments are those of `class_moments`.

    X may also be sparse, with neither labels nor weights. It is made dense a part at a time.
    """
    check_side(min(X.shape))
    if is_sparse(X):
        blocks = split_rows(X.shape[0], max(4 * BLOCK_VALUES // X.shape[1], 2 * X.shape[1]))
        summarise = functools.partial(class_scatter, single_precision=single_precision)
        parts = (summarise(X[rows].toarray(), None, None) for rows in blocks)
        return functools.reduce(Scatter.merge, parts)
    wide = is_wide(*X.shape)
    moments = class_moments(
        X,
        y,
        sample_weight,
        n_classes=n_classes,
        products="none" if wide else "pooled",
        single_precision=single_precision,
    )
    n_rows = len(X) if sample_weight is None else int(np.count_nonzero(sample_weight))
    scatter = matrix_scatter(moments, n_rows)
    if not wide:
        return scatter
    labels = np.zeros(len(X), np.intp) if y is None else y
    rows = Rows(X, labels, np.ones(len(X)) if sample_weight is None else sample_weight)
    return scatter._replace(blocks=(rows,), n_waiting=len(X))
