"""A self-organising map whose units carry labels."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.competitive import find_winners, winner_indices
from ..backend.core import Array, Chunks, chunk_slices
from ..core._estimator import Classifier, atomic
from ..core._labels import encode_labels
from ..core._validation import blockwise, validate_X
from ._map import Map


class SOMClassifier(Classifier, Map):
    """A map whose units take the labels of the training rows that they win.

    The labels play no part in training the map. A unit that wins no row borrows the
    votes of the most similar unit that does. The parameters, attributes and measures
    are those of `SOM`, except that the default radius shrinks to 0.5.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    unit_labels_ : ndarray of shape (n_units,)
        Each unit's most frequent label.
    unit_shares_ : ndarray of shape (n_units, n_classes)
        The share of each class among a unit's rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import SOMClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> SOMClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    _last_radius = 0.5

    @atomic
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train the map, and label its units.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.
        y : array_like of shape (n_rows,)
            Their labels.

        Returns
        -------
        SOMClassifier
            This estimator.
        """
        X = validate_X(self, X, reset=True)
        self.classes_, labels = encode_labels(y, len(X))
        self._train(Chunks(X), restart=True, whole=True)
        units, n_classes = self.prototypes_, len(self.classes_)
        votes = np.zeros((len(units), n_classes))
        for rows in chunk_slices(X):
            winner, distance, _ = find_winners(X[rows], units, self._metric(), ignore_nan=True)
            cells = (winner * n_classes + labels[rows])[~np.isnan(distance)]
            votes += np.bincount(cells, minlength=votes.size).reshape(votes.shape)
        hit = votes.any(axis=1)
        votes[~hit] = votes[hit][winner_indices(units[~hit], units[hit], self._metric())]
        self.unit_shares_ = votes / votes.sum(axis=1, keepdims=True)
        self.unit_labels_ = self.classes_[votes.argmax(axis=1)]
        return self

    @blockwise
    def predict(self, X: Any) -> Array:
        """Return the label of each row's nearest unit.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        winners = self.winners(X)
        return self.unit_labels_[winners]

    @blockwise
    def predict_proba(self, X: Any) -> Array:
        """Return the share of each class among the training rows of each row's unit.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Shares that add up to 1.
        """
        winners = self.winners(X)
        return self.unit_shares_[winners]
