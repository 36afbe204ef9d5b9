"""What follows from `components_` and `mean_`."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..backend.core import (
    CACHE_VALUES,
    FLOAT32,
    FLOAT64,
    SQUARES_OVERFLOW,
    Array,
    all_finite,
    check_array,
    check_flag,
    linear_scores,
    map_blocks,
    refuse_non_finite,
)
from ..core._validation import blockwise, validate_X


def _result_type(table: Array) -> np.dtype[Any]:
    return FLOAT32 if table.dtype.char == "f" else FLOAT64


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer that centres rows and multiplies them by `components_`."""

    components_: Array
    mean_: Array

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    @property
    def _score_units(self) -> Array | None:
        """If set, each output is measured in this unit. A unit of 0 gives outputs of 0."""
        return getattr(self, "_output_units", None)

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
        table = validate_X(self, X, reset=False, convert=False)
        units, dtype = self._score_units, _result_type(table)
        scale = None if units is None else 1 / np.where(units > 0, units, np.inf)
        return linear_scores(
            table, self.components_, None, centre=self.mean_, scale=scale, dtype=dtype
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
        table, axes = check_array("X", X, convert=False), self.components_
        if table.shape[1] != len(axes):
            raise ValueError(f"X has {table.shape[1]} columns for {len(axes)} component(s)")
        if self._score_units is not None:
            axes = axes * self._score_units[:, None]
        return linear_scores(table, axes.T, self.mean_, dtype=_result_type(table))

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
        table, axes = validate_X(self, X, reset=False, convert=False), self.components_

        @np.errstate(all="ignore")
        def measure(rows: slice) -> Array:
            rest = np.subtract(table[rows], self.mean_, dtype=FLOAT64)
            rest -= (rest @ axes.T) @ axes
            return np.einsum("ij,ij->i", rest, rest)

        errors = map_blocks(measure, len(table), max(CACHE_VALUES // axes.shape[1], len(axes)))
        if not all_finite(errors):
            refuse_non_finite(table, SQUARES_OVERFLOW)
        return errors if check_flag("per_row", per_row) else float((errors / len(errors)).sum())
