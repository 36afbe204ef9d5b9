"""Linear discriminant analysis."""

import functools
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import (
    BLOCK_VALUES,
    Array,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    check_side,
    linear_scores,
    log_softmax,
    map_blocks,
    readonly,
    softmax,
)
from ..backend.features import Scatter, class_scatter, linear_discriminants, shrunk_covariance
from ..core._priors import validate_priors
from ..core._streaming import BlockClassifier, Summariser
from ..core._validation import blockwise, validate_X
from ..linear._base import NEVER, LinearClassifier
from ._input import needs_dense_scatter
from ._projection import Projection, ScatterLearner


class LDA(Projection, ScatterLearner, BlockClassifier, LinearClassifier):
    """Fisher's linear discriminant analysis, as a projection and as a classifier.

    Singular scatter is fine, and so are more features than rows.

    Parameters
    ----------
    n_components : int, optional
        The outputs of `transform`. By default and at most, one less than the number
        of classes, or the number of features if that is smaller.
    priors : array_like of shape (n_classes,), optional
        The classes' probabilities, or multiples of them. By default, their shares of the rows.
    shrinkage : float, "auto" or None, default=None
        From 0 to 1: how far to move the covariance toward a multiple of the identity.
        "auto" shrinks the correlations instead, by the OAS estimate. None shrinks them only
        if there are fewer than about five rows for each feature.
    store_covariance : bool, default=False
        Keep `covariance_`.
    solver : {"svd", "lsqr", "eigen"}, default="svd"
        Accepted as in scikit-learn. All give the same model, and all allow `shrinkage`.
    tol : float, default=1e-4
        This steers scikit-learn's "svd" solver, and has no effect here.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
        The sorted labels and their probabilities, which are read-only.
    means_ : ndarray of shape (n_classes, n_features)
        The class means, read-only.
    mean_ : ndarray of shape (n_features,)
        Their average by `priors_`, which `transform` subtracts. Also `xbar_`.
    components_ : ndarray of shape (n_components, n_features)
        The directions, scaled to unit variance within classes. `scalings_` is the transpose.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Each one's share of the scatter between classes.
    coef_, intercept_ : ndarray
        The linear scores: one if there are two classes, or one for each of more.
    shrinkage_ : float
        The shrinkage used.
    covariance_ : ndarray of shape (n_features, n_features)
        With `store_covariance`, the pooled covariance within classes, after shrinkage.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import LDA
    >>> model = LDA().fit([[0, 0], [2, 1], [1, 2], [5, 5], [7, 6], [6, 7]], list("aaabbb"))
    >>> model.predict([[3, 3], [4, 4]]).tolist(), model.transform([[6, 6]]).round(2)
    (['a', 'b'], array([[3.54]]))
    """

    n_features_in_: int
    _solved = (
        "mean_",
        "components_",
        "explained_variance_ratio_",
        "shrinkage_",
        "covariance_",
        "coef_",
        "intercept_",
    )

    def __init__(
        self,
        n_components: int | None = None,
        *,
        priors: ArrayLike | None = None,
        shrinkage: float | Literal["auto"] | None = None,
        store_covariance: bool = False,
        solver: Literal["svd", "lsqr", "eigen"] = "svd",
        tol: float = 1e-4,
    ) -> None:
        self.n_components = n_components
        self.priors = priors
        self.shrinkage = shrinkage
        self.store_covariance = store_covariance
        self.solver = solver
        self.tol = tol

    fit = needs_dense_scatter(BlockClassifier.fit)
    partial_fit = needs_dense_scatter(BlockClassifier.partial_fit)

    @blockwise
    def predict(self, X: Any) -> Array:
        """Return the most probable class, or the first of those that tie.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        return self._map_scores(X, lambda scores: self.classes_[scores.argmax(axis=1)])

    @blockwise
    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return self._map_scores(X, softmax)

    @blockwise
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithms of `predict_proba`, which stay finite where that gives 0.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return self._map_scores(X, log_softmax)

    @property
    def priors_(self) -> Array:
        """The classes' probabilities. To change them, set `priors` and fit again."""
        return readonly(self._priors)

    @property
    def means_(self) -> Array:
        """The class means."""
        return readonly(self._statistics.moments.mean)

    @property
    def scalings_(self) -> Array:
        """The transpose of `components_`."""
        return self.components_.T

    @property
    def xbar_(self) -> Array:
        """`mean_`, under scikit-learn's name."""
        return self.mean_

    def _map_scores(self, X: Any, finish: Callable[[Array], Array]) -> Array:
        """Apply `finish` to every class's scores, a block of rows at a time to bound the memory."""
        X = validate_X(self, X, reset=False, sparse=True, convert=False)
        n_classes, coef, intercept = len(self.classes_), self.coef_, self.intercept_

        def score(rows: slice) -> Array:
            scores = linear_scores(X[rows], coef, intercept)
            if n_classes == 2:
                scores = np.concatenate([np.zeros_like(scores), scores], axis=1)
            return finish(scores)

        # `finish` makes several temporaries of the scores' size.
        n_rows = X.shape[0]
        return map_blocks(score, n_rows, BLOCK_VALUES // (X.size // n_rows + 8 * n_classes))

    def _summariser(self) -> Summariser:
        if isinstance(self.shrinkage, str):
            check_choice("shrinkage", self.shrinkage, {"auto": None})
        elif self.shrinkage is not None and check_number("shrinkage", self.shrinkage, 0) > 1:
            raise ValueError(f"shrinkage must be at most 1, not {self.shrinkage}")
        check_choice("solver", self.solver, dict.fromkeys(("svd", "lsqr", "eigen")))
        if check_flag("store_covariance", self.store_covariance):
            check_side(self.n_features_in_, advice="; set store_covariance=False")
        self._check_n_components()
        return functools.partial(class_scatter, n_classes=len(self.classes_))

    def _check_n_components(self) -> int:
        max_count = max(min(len(self.classes_) - 1, self.n_features_in_), 1)
        wanted = self.n_components
        return max_count if wanted is None else check_integer("n_components", wanted, 1, max_count)

    def _update(self, statistics: Scatter) -> None:
        moments = statistics.moments
        moments.check_squares()
        priors = moments.weight if self.priors is None else self.priors
        self._priors = validate_priors("priors", priors, moments.weight)
        # A class that has no rows yet has no mean, and cannot be predicted.
        usable = np.where(moments.weight > 0, self._priors, 0)
        n_components = self._check_n_components()
        self._defer(
            statistics, usable / usable.sum(), self.shrinkage, n_components, self.store_covariance
        )

    def _solve(self, *arguments: Any) -> None:
        scatter, priors, shrinkage, n_components, store_covariance = arguments
        solution = linear_discriminants(scatter, priors, shrinkage, n_components)
        if store_covariance:
            self.covariance_ = shrunk_covariance(
                scatter, solution.shrinkage, solution.toward_diagonal
            )
        self.mean_, self.components_ = solution.mean, solution.components
        self.explained_variance_ratio_ = solution.explained_variance_ratio
        self.shrinkage_ = solution.shrinkage
        self._set_scores(solution.coef, np.maximum(solution.intercept, NEVER))
