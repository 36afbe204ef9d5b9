"""Prediction from `coef_` and `intercept_`."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..backend.core import Array, linear_scores
from ..core._estimator import Classifier
from ..core._validation import blockwise, validate_X

# The intercept of a class that must never win. It is finite, as scores have to be.
NEVER = -1e300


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
        rows = validate_X(self, X, reset=False, sparse=True, convert=False)
        scores = linear_scores(rows, self.coef_, self.intercept_)
        return scores[:, 0] if scores.shape[1] == 1 else scores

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
        scores = self.decision_function(X)
        index = (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[index]

    def _set_scores(self, coef: Array, intercept: Array) -> None:
        """Keep a score for each class, or for up to two classes their difference."""
        if len(coef) <= 2:
            coef, intercept = coef[-1:] - coef[:1], intercept[-1:] - intercept[:1]
        self.coef_, self.intercept_ = np.ascontiguousarray(coef), intercept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
