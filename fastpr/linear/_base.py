"""Prediction from `coef_` and `intercept_`."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..backend.core import Array, linear_scores, split_rows
from ..core._estimator import Classifier
from ..core._sparse import dense_coef
from ..core._validation import blockwise, validate_X

# The intercept of a class that must never win. It is finite, as scores have to be.
NEVER = -1e300
# The most scores that `predict` holds at once.
MAX_SCORES = 2**24


class LinearClassifier(Classifier, BaseEstimator):
    """A classifier with one linear score for two classes, or one for each of more."""

    classes_: Array
    coef_: Array
    intercept_: Array

    @blockwise
    def decision_function(self, X: Any) -> Array:
        """Score rows.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            With two classes, a positive score means the second.
        """
        return self._scores(validate_X(self, X, reset=False, sparse=True, convert=False))

    @blockwise
    def predict(self, X: Any) -> Array:
        """Return the class that scores highest, or the first of those that tie.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        rows = validate_X(self, X, reset=False, sparse=True, convert=False)
        block_rows = MAX_SCORES // len(self.classes_)
        if rows.shape[0] <= block_rows:
            return self._winners(self._scores(rows))
        blocks = split_rows(rows.shape[0], block_rows)
        return np.concatenate([self._winners(self._scores(rows[block])) for block in blocks])

    def _scores(self, rows: Any) -> Array:
        scores = linear_scores(rows, dense_coef(self.coef_), self.intercept_)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _winners(self, scores: Array) -> Array:
        index = (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[index]

    def _set_scores(self, coef: Array, intercept: Array) -> None:
        """Keep a score for each class, or for up to two classes their difference."""
        if len(coef) <= 2:
            coef, intercept = coef[-1:] - coef[:1], intercept[-1:] - intercept[:1]
        self.__dict__.update(coef_=np.ascontiguousarray(coef), intercept_=intercept)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
