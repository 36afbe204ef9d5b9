"""What PCA, LDA and HebbianPCA share: `components_` and `mean_`, and learning from a scatter."""

import math
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..backend.core import (
    FLOAT32,
    FLOAT64,
    Array,
    check_array,
    check_finite,
    check_flag,
    is_sparse,
    linear_scores,
    serial_blas,
    stored_values,
)
from ..backend.features import Scatter, reconstruction_errors, root_or_infinity, sparse_projections
from ..core._streaming import BlockLearner
from ..core._validation import blockwise, validate_X
from ._input import refuse_sparse

# After `fit`, a model keeps no larger factor of a wide X's scatter for `partial_fit` to go on from.
MAX_KEPT_FACTOR_VALUES = 100_000


def _result_type(X: Array) -> np.dtype[Any]:
    return FLOAT32 if X.dtype.char == "f" else FLOAT64


class ScatterLearner(BlockLearner):
    """A `BlockLearner` whose statistics are a `Scatter`.

    A stream only adds to them. They are decomposed when the result is next needed.
    """

    # The attributes that `_solve` sets.
    _solved: tuple[str, ...]

    @abstractmethod
    def _solve(self, *arguments: Any) -> None:
        """Decompose the scatter, given the arguments of `_defer`."""

    def _defer(self, *arguments: Any) -> None:
        for name in self._solved:
            self.__dict__.pop(name, None)
        self._deferred = arguments

    def _solve_if_needed(self) -> None:
        """Threads may race to this, and attributes may have been assigned meanwhile."""
        state = self.__dict__
        if arguments := state.get("_deferred"):
            solver = object.__new__(type(self))
            with serial_blas():
                solver._solve(*arguments)
            for name, value in vars(solver).items():
                state.setdefault(name, value)
            state.pop("_deferred", None)

    def _learn(self, statistics: Scatter, *, restart: bool, streaming: bool) -> Self:
        statistics = statistics.detached(math.inf) if streaming else statistics.joined()
        with serial_blas():
            super()._learn(statistics, restart=restart, streaming=streaming)
        if not streaming:
            self._solve_if_needed()
        return self

    def _retained(self, statistics: Scatter, streaming: bool) -> Scatter:
        return statistics if streaming else statistics.detached(MAX_KEPT_FACTOR_VALUES)

    def __getattr__(self, name: str) -> Any:
        if name in self._solved:
            self._solve_if_needed()
        return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        self._solve_if_needed()
        # The model changes too, so that it goes on with the same bits as its copy.
        if (statistics := self.__dict__.get("_statistics")) is not None:
            stored = statistics.without_rows()
            if self._statistics is statistics:
                self._statistics = stored
        return super().__getstate__()


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer that centres rows and multiplies them by `components_`."""

    components_: Array
    mean_: Array
    explained_variance_: Array
    _takes_sparse = False

    def _whitens(self) -> bool:
        """Tell whether `transform` divides by the root of `explained_variance_`."""
        return False

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    @blockwise
    def transform(self, X: Any) -> Array:
        """Project rows on the components.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows. They are centred a block at a time. `PCA` also takes sparse ones.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            In float32 if X is, and in float64 otherwise.
        """
        X = self._rows(X)
        scale = 1 / root_or_infinity(self.explained_variance_) if self._whitens() else None
        return self._project(X, scale, _result_type(X))

    def _project(self, X: Any, scale: Array | None, dtype: np.dtype[Any]) -> Array:
        if len(self.components_) == 0:
            check_finite("X", stored_values(X))
            return np.empty((X.shape[0], 0), dtype)
        if is_sparse(X):
            scores = sparse_projections(
                X, self.components_, self.mean_, self.explained_variance_[0]
            )
            if scale is not None:
                scores *= scale
            return scores.astype(dtype, copy=False)
        return linear_scores(X, self.components_, None, centre=self.mean_, scale=scale, dtype=dtype)

    def _rows(self, X: Any) -> Any:
        if type(X) is not np.ndarray and not self._takes_sparse:
            refuse_sparse(self, X)
        return validate_X(self, X, reset=False, sparse=self._takes_sparse, convert=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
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
        if self._whitens():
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
        errors = np.asarray(self._reconstruction_errors(X))
        return errors if check_flag("per_row", per_row) else float((errors / len(errors)).sum())

    @blockwise
    def _reconstruction_errors(self, X: Any) -> Array:
        return self._errors(self._rows(X))

    def _errors(self, X: Any) -> Array:
        if len(self.components_) == 0:  # an axis of zeros captures as little
            return reconstruction_errors(X, np.zeros((1, X.shape[1])), self.mean_, 0)
        return reconstruction_errors(X, self.components_, self.mean_, self.explained_variance_[0])
