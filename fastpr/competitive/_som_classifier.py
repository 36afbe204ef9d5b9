"""A self-organising map whose units carry labels."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.competitive import usable_rows, winner_indices
from ..backend.core import Array, Chunk, check_cells
from ..core._estimator import Classifier, atomic
from ..core._labels import encode_labels
from ..core._validation import blockwise
from ._map import Map


class SOMClassifier(Classifier, Map):
    """A map whose units take the labels of the training rows that they win.

    The labels play no part in training the map. A unit that wins no row borrows the
    votes of the most similar unit that does. The parameters, attributes and measures
    are those of `SOM`, except that the default radius shrinks to 0.5 or less.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    unit_labels_ : ndarray of shape (n_units,)
        Each unit's most frequent label. Read-only.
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

    _max_last_radius = 0.5

    @property
    def unit_labels_(self) -> Array:
        """Each unit's most frequent label, which follows from `unit_shares_`."""
        labels: Array = self.classes_[self.unit_shares_.argmax(axis=1)]
        labels.flags.writeable = False
        return labels

    @atomic
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train the map, and label its units.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.
        y : array_like of shape (n_rows,)
            Their labels.

        Returns
        -------
        SOMClassifier
            This estimator.
        """
        chunks, survey = self._training_chunks(X, restart=True)
        self.classes_, labels = encode_labels(y, chunks.shape[0])
        self._check_learnable(chunks, survey)
        fence, n_classes = self._start(chunks, survey), len(self.classes_)
        check_cells("units × classes", self._grid.n_units * n_classes)
        self._train(chunks, survey, fence, verbose=self.verbose)
        units = self.prototypes_
        cells = np.asarray(chunks.join(_winners, np.intp, units, self._metric)) * n_classes + labels
        if survey.n_rows < len(cells):
            cells = cells[usable_rows(chunks, self._metric)]
        votes = np.bincount(cells, minlength=len(units) * n_classes).reshape(-1, n_classes)
        hit = votes.any(axis=1)
        votes[~hit] = votes[hit][winner_indices(units[~hit], units[hit], self._metric)]
        self.unit_shares_ = votes / votes.sum(axis=1, keepdims=True)
        return self

    @blockwise
    def predict(self, X: Any) -> Array:
        """Return the label of each row's nearest unit.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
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
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Shares that add up to 1.
        """
        winners = self.winners(X)
        return self.unit_shares_[winners]


def _winners(chunk: Chunk, prototypes: Array, metric: str) -> Array:
    return winner_indices(chunk.X, prototypes, metric, ignore_nan=True)
