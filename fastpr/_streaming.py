"""Estimators that learn from statistics which add up over blocks of rows."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import validate_data

from ._estimator import atomic, encode_labels, validate_rows, validate_weights
from .backend._blocks import check_table
from .backend._checks import Array

# From rows, their class numbers and their weights to statistics. Either of the last may be None.
Summariser = Callable[[Any, Array | None, Array | None], Any]


def validate_table(estimator: Any, X: Any, *, reset: bool, sparse: bool = False) -> Any:
    """Check X as `validate_rows` does, but leave a dense X in its own type and layout.

    A memory map can then be converted a block at a time.
    """
    if type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and X.dtype.kind in "fiub":
        validate_rows(estimator, np.asarray(X[:1]), reset=reset)
        return np.asarray(X)
    fitted = reset or "n_features_in_" in estimator.__dict__
    if fitted and hasattr(X, "iloc"):
        return check_table("X", validate_data(estimator, X, reset=reset, ensure_all_finite=False))
    return validate_rows(estimator, X, reset=reset, sparse=sparse)


class BlockLearner(BaseEstimator):
    """Block of rows → float64 statistics → `merge` → update, for `fit` and `partial_fit` alike."""

    _statistics: Any

    def _summariser(self) -> Summariser:
        """Check the parameters, and return a picklable function that summarises a block."""
        raise NotImplementedError

    def _update(self, statistics: Any) -> None:
        """Set the fitted attributes from the statistics of all rows so far."""
        raise NotImplementedError

    def _retained(self, statistics: Any, streaming: bool) -> Any:
        """Return what to keep of the statistics for a later `partial_fit`."""
        return statistics

    def _learn(self, statistics: Any, *, restart: bool, streaming: bool) -> Self:
        if not restart:
            statistics = self._statistics.merge(statistics)
        self._update(statistics)
        self._statistics = self._retained(statistics, streaming)
        return self


class BlockClassifier(ClassifierMixin, BlockLearner):
    """A `BlockLearner` with classes. Its statistics also have `relabelled`."""

    classes_: Array
    _fewest_classes = 2

    def _validate_table(self, X: Any, *, reset: bool) -> Any:
        return validate_table(self, X, reset=reset)

    @atomic
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the start.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows. A memory map is read a block at a time.
        y : array_like of shape (n_rows,)
            Their labels.
        sample_weight : array_like of shape (n_rows,), optional
            A row of weight 2 counts as two rows.

        Returns
        -------
        self
            This estimator.
        """
        table = self._validate_table(X, reset=True)
        self.classes_, labels = encode_labels(y, table.shape[0])
        self._more_classes = False
        if len(self.classes_) < self._fewest_classes:
            raise ValueError(f"{type(self).__name__} needs at least 2 classes, but got 1 class")
        statistics = self._summarise(table, labels, sample_weight)
        return self._learn(statistics, restart=True, streaming=False)

    @atomic
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch. The model becomes what `fit` would learn from all rows so far.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The batch, of any size.
        y : array_like of shape (n_rows,)
            Its labels.
        classes : array_like, optional
            Every label that may occur. If the first call names none, each new label
            adds a class.
        sample_weight : array_like of shape (n_rows,), optional
            A row of weight 2 counts as two rows.

        Returns
        -------
        self
            This estimator.
        """
        restart = not hasattr(self, "classes_")
        table = self._validate_table(X, reset=restart)
        named = None if classes is None else encode_labels(classes, np.size(classes))[0]
        if restart:
            self._more_classes = named is None
        elif self._more_classes:
            self._add_classes(encode_labels(y, table.shape[0])[0] if named is None else named)
        elif named is not None and not np.array_equal(named, self.classes_):
            raise ValueError(f"classes={named} is not the same as before, {self.classes_}")
        known = named if restart else self.classes_
        self.classes_, labels = encode_labels(y, table.shape[0], known)
        statistics = self._summarise(table, labels, sample_weight)
        return self._learn(statistics, restart=restart, streaming=True)

    def _add_classes(self, labels: Array) -> None:
        if isinstance(labels[0], str) != isinstance(self.classes_[0], str):
            raise ValueError("y mixes strings with the other labels of earlier batches")
        classes = np.union1d(self.classes_, labels)
        if len(classes) > len(self.classes_):
            places = np.searchsorted(classes, self.classes_)
            self._statistics = self._statistics.relabelled(places, len(classes))
            self.classes_ = classes

    def _summarise(self, table: Any, labels: Array, sample_weight: Any) -> Any:
        weights = validate_weights(sample_weight, len(labels))
        return self._summariser()(table, labels, weights if len(weights) else None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags
