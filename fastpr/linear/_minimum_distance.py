"""The minimum distance classifier."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..backend.competitive import find_winners
from ..backend.core import (
    BLOCK_VALUES,
    FLOAT64,
    MIN_SCALE,
    Array,
    ClassMoments,
    all_finite,
    check_finite,
    check_parameters,
    is_sparse,
    map_blocks,
    stored_values,
)
from ..backend.linear import moments_by_class
from ..core._attributes import FittedAttribute
from ..core._estimator import atomic
from ..core._streaming import BlockClassifier, Summariser
from ..core._validation import blockwise, validate_X
from ._base import NEVER, LinearClassifier

# The search's results and scratch take as much room as so many values of a row.
SEARCH_ROW_VALUES = 8
# Each block of rows lays out the prototypes again, which so many rows repay.
MIN_ROWS_PER_CLASS = 8


class MinimumDistanceClassifier(BlockClassifier, LinearClassifier):
    """Give each row the class whose prototype is nearest.

    The nearest prototype v has the largest v·x - |v|²/2, so the classifier is linear.
    The scores measure v and x from the prototypes' mean c, so that an offset does not
    change them. Sparse rows are not made dense.

    Parameters
    ----------
    prototypes : array_like of shape (n_classes, n_features), optional
        One for each class, in the order of the sorted labels. By default, the class means.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    prototypes_ : ndarray of shape (n_classes, n_features)
        The prototypes, which may be assigned. A class without rows has zeros, and is
        never predicted.
    coef_ : ndarray of shape (n_classes, n_features) or (1, n_features)
        Each v - c, or for two classes the second less the first.
    intercept_ : ndarray of shape (n_classes,) or (1,)
        Likewise (|c|² - |v|²)/2.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import MinimumDistanceClassifier
    >>> model = MinimumDistanceClassifier().fit([[0], [2], [6], [8]], ["a", "a", "b", "b"])
    >>> model.predict([[3.9]]).tolist(), model.coef_, model.intercept_
    (['a'], array([[6.]]), array([-24.]))
    """

    n_features_in_: int
    prototypes_ = FittedAttribute(assignable=True)
    coef_, intercept_ = FittedAttribute(), FittedAttribute()
    _takes_sparse = True

    def __init__(self, prototypes: ArrayLike | None = None) -> None:
        self.prototypes = prototypes

    @blockwise
    def predict(self, X: Any) -> Array:
        """Return the class of the nearest prototype, or the first of those that tie.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        X = validate_X(self, X, reset=False, sparse=True, convert=False)
        labels, prototypes = self.classes_[self._in_use], self._searched
        if self._columns is not None:
            check_finite("X", stored_values(X))

        def decide(rows: Any) -> Array:
            rows = rows if self._columns is None else rows[:, self._columns]
            return labels[find_winners(rows, prototypes, "euclidean").winner]

        if is_sparse(X):
            return decide(X)
        block_rows = BLOCK_VALUES // (X.shape[1] + SEARCH_ROW_VALUES)
        block_rows = max(block_rows, MIN_ROWS_PER_CLASS * len(labels))
        return map_blocks(lambda rows: decide(X[rows]), len(X), block_rows)

    def _summariser(self) -> Summariser:
        return functools.partial(moments_by_class, n_classes=len(self.classes_))

    def _update(self, statistics: ClassMoments) -> None:
        prototypes, in_use = statistics.mean, statistics.weight > 0
        if self.prototypes is not None:
            prototypes = check_parameters("prototypes", self.prototypes, self.n_features_in_)
            if len(prototypes) != len(in_use):
                raise ValueError(
                    f"prototypes must have a row for each of {len(in_use)} classes, "
                    f"not {len(prototypes)}"
                )
            in_use[:] = True
        self._in_use = in_use
        self._set_prototypes(prototypes.astype(FLOAT64))

    @atomic
    def _assign(self, name: str, prototypes: Array) -> None:
        self._in_use = self._in_use | prototypes.any(axis=1)
        self._set_prototypes(prototypes)

    @np.errstate(all="ignore")
    def _set_prototypes(self, prototypes: Array) -> None:
        in_use = self._in_use
        # Measured from one prototype, a constant column is exactly 0.
        first = prototypes[in_use.argmax()]
        coef = np.where(in_use[:, None], prototypes - first, 0)
        spread, centre = np.abs(coef).max(), coef.sum(axis=0) / in_use.sum()
        coef[in_use] -= centre
        intercept = -np.einsum("kj,kj->k", coef, first + (centre + coef / 2))
        if not (all_finite(intercept) and np.isfinite(spread * spread)) or 0 < spread < MIN_SCALE:
            raise ValueError("the prototypes are too large or too small to square; rescale X")
        self.__dict__.update(prototypes_=prototypes)
        self._set_scores(coef, np.where(in_use, intercept, NEVER))
        self._prepare_search()

    def _prepare_search(self) -> None:
        """Leave out where all prototypes agree: a row far from them there would drown the rest."""
        used = self.prototypes_ if self._in_use.all() else self.prototypes_[self._in_use]
        differs = (used != used[0]).any(axis=0)
        is_needed = differs.any() and used[0, ~differs].any()
        self._columns = np.flatnonzero(differs) if is_needed else None
        self._searched = np.ascontiguousarray(used[:, differs]) if is_needed else used
