"""The scatter within classes: as a matrix, or as the rows while they are the smaller."""

from typing import NamedTuple

import numpy as np

from ..core.blocks import fold_blocks, split_rows
from ..core.checks import FLOAT64, Array
from ..core.moments import ClassMoments, class_moments
from ..core.products import check_side
from ..core.threads import map_threads

# Up to here the matrix costs next to nothing, however few the rows.
MAX_FEATURES_NEVER_WIDE = 100
# A strip of Z has this many values, to stay in the cache. With many rows it is instead square,
# up to this width, so that its product is worth adding to ZZᵀ.
STRIP_VALUES, MAX_SQUARE_STRIP = 50_000, 1024


class Scatter(NamedTuple):
    """Class moments and ZᵀZ, where Z is the rows less their class means, times √weight.

    With fewer rows than features, `rows` and its companions stand in for ZᵀZ. Z is
    then formed a strip of columns at a time.
    """

    moments: ClassMoments
    rows: Array | None = None  # (n_rows, n_features)
    labels: Array | None = None  # (n_rows,): class numbers
    weights: Array | None = None  # (n_rows,)

    @property
    def is_wide(self) -> bool:
        """Whether there is no matrix."""
        return len(self.moments.products) == 0

    def merge(self, other: "Scatter") -> "Scatter":
        """Return the scatter of both sets of rows."""
        if self.is_wide and other.is_wide:
            pairs = list(zip(self._training_data(), other._training_data(), strict=True))
            if _is_wide(sum(map(len, pairs[0])), self.moments.mean.shape[1]):
                return Scatter(self.moments.merge(other.moments), *map(np.concatenate, pairs))
        return Scatter(self._with_matrix().merge(other._with_matrix()))

    def relabelled(self, places: Array, n_classes: int) -> "Scatter":
        """Return the scatter with class k at places[k] among more."""
        labels = None if self.labels is None else places[self.labels]
        return self._replace(moments=self.moments.relabelled(places, n_classes), labels=labels)

    def detached(self, max_values: float) -> "Scatter":
        """Return a scatter that does not share the caller's rows, and drop too many."""
        if self.rows is None or self.rows.size > max_values:
            return Scatter(self.moments)
        return Scatter(self.moments, *(array.copy() for array in self._training_data()))

    def _with_matrix(self) -> ClassMoments:
        """Return the moments with ZᵀZ as their products."""
        if not self.is_wide:
            return self.moments
        return class_moments(
            *self._training_data(), n_classes=len(self.moments.weight), products="pooled"
        )

    def _training_data(self) -> tuple[Array, Array, Array]:
        if self.rows is None or self.labels is None or self.weights is None:
            raise ValueError(
                "fit keeps no copy of a large X that has more features than rows; "
                "to go on from such data, use partial_fit from the start"
            )
        return self.rows, self.labels, self.weights

    def _strips(self) -> list[slice]:
        n_rows, n_features = self._training_data()[0].shape
        check_side(n_rows)
        return split_rows(n_features, max(STRIP_VALUES // n_rows, min(n_rows, MAX_SQUARE_STRIP)))

    def _z(self, columns: slice) -> Array:
        (rows, labels, weights), means = self._training_data(), self.moments.mean
        centres = means[labels, columns] if len(means) > 1 else means[0, columns]
        strip = np.subtract(rows[:, columns], centres, dtype=FLOAT64)
        strip *= np.sqrt(weights)[:, None]
        return strip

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


def _is_wide(n_rows: int, n_features: int) -> bool:
    return n_features > max(n_rows, MAX_FEATURES_NEVER_WIDE)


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
