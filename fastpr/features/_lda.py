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
    check_integer,
    check_number,
    check_vector,
    linear_scores,
    log_softmax,
    map_blocks,
    softmax,
)
from ..backend.features import Scatter, class_scatter
from ..core._streaming import BlockClassifier, Summariser
from ..core._validation import blockwise, validate_X
from ..linear._base import NEVER, LinearClassifier
from ._eigen import NULL_LIMIT, ROUNDING, ScatterLearner, leading_pairs, orient, solve_scatter
from ._lanczos import EPSILON
from ._projection import Projection

# The variance, in standardised units, of a direction in which no class varies. If the
# classes differ along it, that then all but decides.
NULL_VARIANCE = 1e-4


class LDA(Projection, ScatterLearner, BlockClassifier, LinearClassifier):
    """Fisher's linear discriminant analysis, as a projection and as a classifier.

    Singular scatter is fine, and so are more features than rows, though `shrinkage`
    then often classifies better.

    Parameters
    ----------
    n_components : int, optional
        The outputs of `transform`. By default and at most, one less than the number
        of classes, or the number of features if that is smaller.
    priors : array_like of shape (n_classes,), optional
        The classes' probabilities, or multiples of them. By default, their shares of the rows.
    shrinkage : float, "auto" or None, default=None
        From 0 to 1: how far to move the covariance toward a multiple of the identity.
        "auto" shrinks the correlations instead, by the OAS estimate.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
        The sorted labels and their probabilities.
    means_ : ndarray of shape (n_classes, n_features)
        The class means.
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

    def __init__(
        self,
        n_components: int | None = None,
        *,
        priors: ArrayLike | None = None,
        shrinkage: float | Literal["auto"] | None = None,
    ) -> None:
        self.n_components = n_components
        self.priors = priors
        self.shrinkage = shrinkage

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
        return self._map(X, lambda scores: self.classes_[scores.argmax(axis=1)])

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
        return self._map(X, softmax)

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
        return self._map(X, log_softmax)

    @property
    def scalings_(self) -> Array:
        """The transpose of `components_`."""
        return self.components_.T

    @property
    def xbar_(self) -> Array:
        """`mean_`, under scikit-learn's name."""
        return self.mean_

    def _map(self, X: Any, finish: Callable[[Array], Array]) -> Array:
        """Apply `finish` to every class's scores for each block of rows."""
        table, n_classes = validate_X(self, X, reset=False, convert=False), len(self.classes_)

        def score(rows: slice) -> Array:
            scores = linear_scores(table[rows], self.coef_, self.intercept_)
            if n_classes == 2:
                scores = np.concatenate([np.zeros_like(scores), scores], axis=1)
            return finish(scores)

        return map_blocks(score, len(table), BLOCK_VALUES // (table.shape[1] + 8 * n_classes))

    def _summariser(self) -> Summariser:
        if isinstance(self.shrinkage, str):
            check_choice("shrinkage", self.shrinkage, {"auto": None})
        elif self.shrinkage is not None and check_number("shrinkage", self.shrinkage, 0) > 1:
            raise ValueError(f"shrinkage must be at most 1, not {self.shrinkage}")
        self._count()
        return functools.partial(class_scatter, n_classes=len(self.classes_))

    def _count(self) -> int:
        most = max(min(len(self.classes_) - 1, self.n_features_in_), 1)
        wanted = self.n_components
        return most if wanted is None else check_integer("n_components", wanted, 1, most)

    def _update(self, statistics: Scatter) -> None:
        moments = statistics.moments
        moments.check_squares()
        priors = moments.weight
        if self.priors is not None:
            priors = check_vector("priors", self.priors, len(priors), lowest=0)
        # A class that has no rows yet has no mean, and cannot be predicted.
        shares = np.where(moments.weight > 0, priors, 0)
        if not shares.any():
            raise ValueError("priors must be above 0 for at least one class that has rows")
        self.priors_, shares = priors / priors.sum(), shares / shares.sum()
        self.means_ = moments.mean.copy()
        origin = self.means_[shares.argmax()]
        self.mean_ = origin + np.einsum("k,kj->j", shares, self.means_ - origin)
        gaps = np.where(shares[:, None] > 0, self.means_ - self.mean_, 0)

        # `between.T @ between` is the scatter between classes, in the fewest rows.
        between = gaps * np.sqrt(shares)[:, None]
        if len(between) > between.shape[1]:
            between = np.linalg.qr(between, mode="r")
        solved = solve_scatter(
            statistics, *self._covariance(statistics), np.vstack([gaps, between])
        )
        coef, solved = solved[: len(gaps)], solved[len(gaps) :]
        values, vectors = leading_pairs(solved @ between.T, len(between))
        values[values <= ROUNDING * values[0]] = 0
        count = self._count()
        lengths = np.sqrt(np.where(values > 0, values, np.inf))[:count, None]
        self.components_ = orient((vectors[:count] / lengths) @ solved)
        self.explained_variance_ratio_ = values[:count] / (values.sum() or 1)

        intercept = np.log(shares, out=np.full(len(shares), NEVER), where=shares > 0)
        self._set_scores(coef, intercept - np.einsum("kj,kj->k", coef, self.mean_ + gaps / 2))

    def _covariance(self, statistics: Scatter) -> tuple[Array, float, float, float]:
        """Return the covariance as the scale, factor, shift and null of `solve_scatter`."""
        moments = statistics.moments
        weight, total = float(moments.weight.sum()), moments.overall()[1]
        within = moments.scatter.sum(axis=0) / weight
        if isinstance(self.shrinkage, str):
            self.shrinkage_, target = _oracle_shrinkage(statistics), within
        else:
            self.shrinkage_, target = float(self.shrinkage or 0), within.mean()
        shift = self.shrinkage_ if self.shrinkage_ > NULL_LIMIT else 0
        # With too few rows, most directions show no variance only for lack of data.
        # They are given the average of those that do show some.
        n_varying, freedom = np.count_nonzero(within), _freedom(statistics)
        null = shift or (n_varying / max(freedom, 1) if freedom < n_varying else NULL_VARIANCE)
        units = target if shift else within
        units = np.where(units > EPSILON * total, units, total * (NULL_VARIANCE / null))
        return 1 / np.sqrt(np.where(units > 0, units, np.inf)), (1 - shift) / weight, shift, null


def _freedom(statistics: Scatter) -> float:
    weight = statistics.moments.weight
    return max(float(weight.sum() - np.count_nonzero(weight)), 0)


def _oracle_shrinkage(statistics: Scatter) -> float:
    """Return the OAS estimate (Chen, Wiesel, Eldar and Hero) for the correlation matrix."""
    moments = statistics.moments
    scatter = moments.scatter.sum(axis=0)
    correlations = statistics.smaller_square(1 / np.sqrt(np.where(scatter > 0, scatter, np.inf)))
    squares, n_varying = np.vdot(correlations, correlations), np.count_nonzero(scatter)
    excess = (_freedom(statistics) + 1) * (squares - n_varying)
    return min(float((squares + n_varying**2) / excess), 1.0) if excess > 0 else 1.0
