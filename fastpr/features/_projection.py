"""What PCA, LDA and HebbianPCA share: `components_` and `mean_`, and learning from a scatter."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..backend.core import (
    FLOAT32,
    FLOAT64,
    Array,
    check_array,
    check_flag,
    linear_scores,
    serial_blas,
)
from ..backend.features import Scatter, reconstruction_errors
from ..core._streaming import BlockLearner
from ..core._validation import blockwise, validate_X

# After `fit`, a model keeps no larger copy of a wide X for `partial_fit` to go on from.
MAX_KEPT_ROW_VALUES = 100_000


def _result_type(X: Array) -> np.dtype[Any]:
    return FLOAT32 if X.dtype.char == "f" else FLOAT64


class ScatterLearner(BlockLearner):
    """A `BlockLearner` whose statistics are a `Scatter`."""

    def _learn(self, statistics: Scatter, *, restart: bool, streaming: bool) -> Self:
        if restart and streaming:
            statistics = statistics.detached(math.inf)
        with serial_blas():
            return super()._learn(statistics, restart=restart, streaming=streaming)

    def _retained(self, statistics: Scatter, streaming: bool) -> Scatter:
        # A stream's rows are already a copy: the first batch is detached, and later ones joined.
        return statistics if streaming else statistics.detached(MAX_KEPT_ROW_VALUES)


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer that centres rows and multiplies them by `components_`."""

    components_: Array
    mean_: Array
    explained_variance_: Array
    # Whether `transform` divides by the root of `explained_variance_`.
    _whitened = False

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    @blockwise
    def transform(self, X: Any) -> Array:
        """Project rows on the components.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows. They are centred a block at a time.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            In float32 if X is, and in float64 otherwise.
        """
        X, scale = validate_X(self, X, reset=False, convert=False), None
        if self._whitened:
            variance = self.explained_variance_
            scale = 1 / np.sqrt(np.where(variance > 0, variance, np.inf))
        return linear_scores(
            X, self.components_, None, centre=self.mean_, scale=scale, dtype=_result_type(X)
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class OrthogonalProjection(Projection):
    """A projection on orthonormal components, which can therefore be undone."""

    @blockwise
    def inverse_transform(self, X: Any) -> Array:
        """Map projected rows back to the features.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_components)
            What `transform` returned.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            The original rows, less what the components do not capture.
        """
        check_is_fitted(self)
        X, axes = check_array("X", X, convert=False), self.components_
        if X.shape[1] != len(axes):
            raise ValueError(f"X has {X.shape[1]} columns for {len(axes)} component(s)")
        if self._whitened:
            axes = axes * np.sqrt(self.explained_variance_)[:, None]
        return linear_scores(X, axes.T, self.mean_, dtype=_result_type(X))

    def reconstruction_error(self, X: Any, *, per_row: bool = False) -> Any:
        """Return the mean squared distance from rows to their reconstructions.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.
        per_row : bool, default=False
            Return each row's squared distance instead, as for finding outliers.

        Returns
        -------
        float or ndarray of shape (n_rows,)
            On the training rows, the mean is the variance (divisor n) that is left out.
        """
        X = validate_X(self, X, reset=False, convert=False)
        errors = reconstruction_errors(X, self.components_, self.mean_)
        return errors if check_flag("per_row", per_row) else float((errors / len(errors)).sum())
