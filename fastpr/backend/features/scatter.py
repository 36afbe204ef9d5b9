"""The scatter within classes: as a matrix, or as the rows while they are the smaller."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.blocks import fold_blocks, split_rows
from ..core.checks import FLOAT64, Array
from ..core.moments import ClassMoments, class_moments
from ..core.products import check_side
from ..core.threads import map_threads

# Up to here the matrix costs next to nothing, however few the rows.
FEW_FEATURES = 100
STRIP_ELEMENTS = 50_000


class Scatter(NamedTuple):
    """Class moments and ZᵀZ, where Z is the rows less their class means, times √weight.

    With fewer rows than features, `rows` and its companions stand in for ZᵀZ. Z is
    then formed a strip of columns at a time.
    """

    moments: ClassMoments
    rows: Array | None = None
    labels: Array | None = None
    weights: Array | None = None

    @property
    def is_wide(self) -> bool:
        """Whether there is no matrix."""
        return len(self.moments.products) == 0

    def merge(self, other: "Scatter") -> "Scatter":
        """Return the scatter of both sets of rows."""
        if self.is_wide and other.is_wide:
            pairs = list(zip(self._raw(), other._raw(), strict=True))
            if _is_wide(sum(map(len, pairs[0])), self.moments.mean.shape[1]):
                return Scatter(self.moments.merge(other.moments), *map(np.concatenate, pairs))
        return Scatter(self.with_matrix().merge(other.with_matrix()))

    def relabelled(self, places: Array, n_classes: int) -> "Scatter":
        """Return the scatter with class k at places[k] among more."""
        labels = None if self.labels is None else places[self.labels]
        return self._replace(moments=self.moments.relabelled(places, n_classes), labels=labels)

    def detached(self, most_values: float) -> "Scatter":
        """Return a scatter that does not share the caller's rows, and drop too many."""
        if self.rows is None or self.rows.size > most_values:
            return Scatter(self.moments)
        return Scatter(self.moments, *(part.copy() for part in self._raw()))

    def with_matrix(self) -> ClassMoments:
        """Return the moments with ZᵀZ as their products."""
        if not self.is_wide:
            return self.moments
        return class_moments(*self._raw(), n_classes=len(self.moments.weight), products="pooled")

    def _raw(self) -> tuple[Array, Array, Array]:
        if self.rows is None or self.labels is None or self.weights is None:
            raise ValueError(
                "fit keeps no copy of a large X that has more features than rows; "
                "to go on from such data, use partial_fit from the start"
            )
        return self.rows, self.labels, self.weights

    def _strips(self) -> tuple[list[slice], Callable[[slice], Array]]:
        rows, labels, weights = self._raw()
        check_side(len(rows))
        roots, means = np.sqrt(weights)[:, None], self.moments.mean

        def strip(columns: slice) -> Array:
            centres = means[labels, columns] if len(means) > 1 else means[0, columns]
            values = np.subtract(rows[:, columns], centres, dtype=FLOAT64)
            values *= roots
            return values

        width = max(STRIP_ELEMENTS // len(rows), min(len(rows), 1024))
        return split_rows(rows.shape[1], width), strip

    def smaller_square(self, scale: Array | None = None) -> Array:
        """Return ZᵀZ, or ZZᵀ if wide, with the columns of Z times `scale`."""
        if not self.is_wide:
            matrix = self.moments.products[0]
            return matrix if scale is None else matrix * scale * scale[:, None]
        strips, strip = self._strips()

        def square(columns: slice) -> Array:
            values = strip(columns)
            if scale is not None:
                values *= scale[columns]
            return values @ values.T

        return fold_blocks(square, strips, np.add)

    def project_rows(self, vectors: Array) -> Array:
        """Return ``vectors @ Z.T`` for wide data."""
        strips, strip = self._strips()
        return fold_blocks(lambda columns: vectors[:, columns] @ strip(columns).T, strips, np.add)

    def mix_rows(self, shares: Array) -> Array:
        """Return ``shares @ Z`` for wide data."""
        strips, strip = self._strips()
        mixed = np.empty((len(shares), self.moments.mean.shape[1]))
        map_threads(lambda at: np.matmul(shares, strip(at), out=mixed[:, at]), strips)
        return mixed


def _is_wide(n_rows: int, n_features: int) -> bool:
    return n_features > max(n_rows, FEW_FEATURES)


def class_scatter(
    X: Array,
    y: Array | None,
    sample_weight: Array | None,
    *,
    n_classes: int = 1,
    single_precision: bool = False,
) -> Scatter:
    """Summarise a block of rows for PCA or LDA. The arguments are those of `class_moments`."""
    check_side(min(X.shape))
    wide = _is_wide(*X.shape)
    moments = class_moments(
        X,
        y,
        sample_weight,
        n_classes=n_classes,
        products="none" if wide else "pooled",
        single_precision=single_precision,
    )
    if not wide:
        return Scatter(moments)
    labels = np.zeros(len(X), np.intp) if y is None else y
    return Scatter(moments, X, labels, np.ones(len(X)) if sample_weight is None else sample_weight)
