"""Projection on `components_` about `mean_`."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._estimator import validate_rows
from ..backend._checks import Array, check_rows, refuse_non_finite
from ..backend._linear import BLOCK_ELEMENTS, linear_scores
from ..backend._threads import map_threads, split_rows


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer that centres rows and takes their products with some axes."""

    components_: Array
    mean_: Array

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def transform(self, X: Any) -> Array:
        """Return each row's coordinates along the components, in the float type of X."""
        rows = validate_rows(self, X, reset=False)
        scores = np.empty((len(rows), len(self.components_)), rows.dtype)

        @np.errstate(all="ignore")
        def project(block: slice) -> None:
            scores[block] = (rows[block] - self.mean_) @ self.components_.T

        map_threads(project, split_rows(len(rows), BLOCK_ELEMENTS // rows.shape[1]))
        if not np.isfinite(scores).all():
            refuse_non_finite(rows, f"X has values too large to project in {rows.dtype}")
        return scores

    def inverse_transform(self, X: Any) -> Array:
        """Return the rows, in float64, that have these coordinates and lie in the subspace."""
        check_is_fitted(self)
        scores = check_rows("X", X)
        if scores.shape[1] != len(self.components_):
            raise ValueError(
                f"X has {scores.shape[1]} columns, but there are {len(self.components_)} components"
            )
        return linear_scores(scores, self.components_.T, self.mean_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
