"""The minimum distance classifier."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..backend.competitive import nearest
from ..backend.core import (
    BLOCK_VALUES,
    FLOAT64,
    MIN_SCALE,
    Array,
    ClassMoments,
    all_finite,
    check_parameters,
    class_moments,
    map_blocks,
)
from ..core._streaming import BlockClassifier, Summariser
from ..core._validation import blockwise, validate_X
from ._base import NEVER, LinearClassifier

# Prototypes this many times their spread from the origin make |v|² lose eight digits.
MAX_OFFSET_RATIO = 1e4
# The search's results and scratch take as much room as so many values of a row.
SEARCH_ROW_VALUES = 8
# Each block of rows lays out the prototypes again, which so many rows repay.
MIN_ROWS_PER_CLASS = 8


class MinimumDistanceClassifier(BlockClassifier, LinearClassifier):
    """Give each row the class whose prototype is nearest.

    The nearest prototype v has the largest v·x - |v|²/2, so the classifier is linear.

    Parameters
    ----------
    prototypes : array_like of shape (n_classes, n_features), optional
        One for each class, in the order of the sorted labels. By default, the class means.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    prototypes_ : ndarray of shape (n_classes, n_features)
        The prototypes. A class without rows has zeros, and is never predicted.
    coef_ : ndarray of shape (n_classes, n_features) or (1, n_features)
        Each v, or for two classes the second less the first. Far from the origin,
        where |v|² would round the differences away, each less the first.
    intercept_ : ndarray of shape (n_classes,) or (1,)
        Likewise -|v|²/2.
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

    def __init__(self, prototypes: ArrayLike | None = None) -> None:
        self.prototypes = prototypes

    @blockwise
    def predict(self, X: Any) -> Array:
        """Return the class of the nearest prototype, or the first of those that tie.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        X = validate_X(self, X, reset=False, convert=False)
        labels, prototypes = self.classes_[self._in_use], self.prototypes_[self._in_use]
        block_rows = BLOCK_VALUES // (X.shape[1] + SEARCH_ROW_VALUES)
        block_rows = max(block_rows, MIN_ROWS_PER_CLASS * len(labels))
        return map_blocks(lambda rows: labels[nearest(X[rows], prototypes)[0]], len(X), block_rows)

    def _summariser(self) -> Summariser:
        return functools.partial(class_moments, n_classes=len(self.classes_))

    @np.errstate(all="ignore")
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
        self.prototypes_, self._in_use = prototypes.astype(FLOAT64), in_use

        first = self.prototypes_[in_use.argmax()]
        spread = np.abs(self.prototypes_[in_use] - first).max()
        relative = len(in_use) == 2 or np.abs(first).max() > MAX_OFFSET_RATIO * spread
        origin = first if relative else 0
        coef = np.where(in_use[:, None], self.prototypes_ - origin, 0)
        intercept = -np.einsum("kj,kj->k", coef, self.prototypes_ + origin) / 2
        if not all_finite(intercept) or 0 < spread < MIN_SCALE:
            raise ValueError("the prototypes are too large or too small to square; rescale X")
        self._set_scores(coef, np.where(in_use, intercept, NEVER))
