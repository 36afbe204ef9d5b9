"""The features that get weights. Of a hashed vocabulary, most are 0 in every row."""

from typing import Any, NamedTuple

import numpy as np

from ..core.blocks import split_rows
from ..core.checks import Array, check_cells, check_class_numbers, is_sparse
from ..core.moments import Moments
from ..core.tuning import BLOCK_VALUES

SPREAD_STEPS = 16


class UsedFeatures(NamedTuple):
    """Some of `n_features` columns, or all if `indices` is None."""

    n_features: int
    indices: Array | None = None

    @classmethod
    def find(cls, X: Any, moments: Moments, n_units: int, *, skip_zeros: bool) -> "UsedFeatures":
        """Choose from the moments of all rows so far, and refuse too many weights."""
        n_features, indices = X.shape[1], None
        check_cells(f"{n_units:,} classes and {n_features:,} features", n_units * n_features)
        if skip_zeros and is_sparse(X) and n_units * n_features > BLOCK_VALUES:
            indices = np.flatnonzero((moments.lowest != 0) | (moments.highest != 0))
            indices = indices if 0 < 2 * len(indices) <= n_features else None
        check_class_numbers(None, 0, n_units, n_features if indices is None else len(indices))
        return cls(n_features, indices)

    def select(self, matrix: Any) -> Any:
        """Return these columns of X, or of coefficients."""
        return matrix if self.indices is None else matrix[:, self.indices]

    def select_fields(self, record: Any) -> Any:
        """Return these columns of `Moments` or a `Scaling`."""
        if self.indices is None:
            return record
        return record._make(part[self.indices] if np.ndim(part) else part for part in record)

    def spread(self, coef: Array) -> Array:
        """Return coefficients for all features, laid out as sparse rows are scored."""
        if self.indices is None:
            return coef
        by_feature = np.zeros((self.n_features, len(coef)))
        # Fresh memory is slow to touch, and Ctrl-C would wait for it.
        for part in split_rows(len(self.indices), len(self.indices) // SPREAD_STEPS):
            by_feature[self.indices[part]] = coef.T[part]
        return by_feature.T

    def widened(self, weights: Array, fewer: "UsedFeatures") -> Array:
        """Return weights, with the bias last, that were for fewer features."""
        width = self.n_features if self.indices is None else len(self.indices)
        if fewer.indices is None or len(fewer.indices) == width:
            return weights
        places = fewer.indices if self.indices is None else self.indices.searchsorted(fewer.indices)
        wider = np.zeros((len(weights), width + 1))
        wider[:, np.append(places, width)] = weights
        return wider
