"""Estimators that learn from statistics which add up over blocks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..backend.core import Array, Chunk, Chunks
from ._estimator import Classifier, atomic
from ._labels import check_classes, check_labels, class_numbers, classes_in, encode_labels
from ._validation import validate_chunks

# From rows, their class numbers and their weights to statistics. Either of the last may be None.
Summariser = Callable[[Any, Array | None, Array | None], Any]


def summarise_chunks(chunks: Chunks, summariser: Summariser, classes: Array | None = None) -> Any:
    """Return the merged statistics of all chunks."""
    return chunks.reduce(_summarise_chunk, _merge, summariser, classes)


def _summarise_chunk(chunk: Chunk, summariser: Summariser, classes: Array | None) -> Any:
    labels = None if classes is None else class_numbers(chunk.y, classes)
    return summariser(chunk.X, labels, chunk.weights if len(chunk.weights) else None)


def _merge(earlier: Any, later: Any) -> Any:
    return earlier.merge(later)


def chunk_classes(chunk: Chunk) -> Array:
    """Return the sorted classes of a chunk's rows."""
    return classes_in(check_labels(chunk.y, chunk.X.shape[0]))


class BlockLearner(BaseEstimator, ABC):
    """Block of rows → float64 statistics → `merge` → update, for `fit` and `partial_fit` alike."""

    _statistics: Any

    # For tables that hold more than numbers, what checks them in place of `validate_X`.
    _validate_X: Callable[..., Any] | None = None

    @abstractmethod
    def _summariser(self) -> Summariser:
        """Check the parameters, and return a picklable function that summarises a block."""

    @abstractmethod
    def _update(self, statistics: Any) -> None:
        """Set the fitted attributes from the statistics of all rows so far."""

    def _retained(self, statistics: Any, streaming: bool) -> Any:
        """Return what to keep of the statistics for a later `partial_fit`."""
        return statistics

    def _learn(self, statistics: Any, *, restart: bool, streaming: bool) -> Self:
        if not restart:
            statistics = self._statistics.merge(statistics)
        self._update(statistics)
        self._statistics = self._retained(statistics, streaming)
        return self


class BlockClassifier(Classifier, BlockLearner):
    """A `BlockLearner` with classes. Its statistics also have `relabelled`."""

    classes_: Array
    _min_classes = 2
    _takes_sparse = False

    @atomic
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the start.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows. A memory map or a Dask array is read a block at a time.
        y : array_like of shape (n_rows,)
            Their labels.
        sample_weight : array_like of shape (n_rows,), optional
            A row of weight 2 counts as two rows.

        Returns
        -------
        self
            This estimator.
        """
        chunks = self._chunks(X, y, sample_weight, reset=True)
        self.classes_ = check_classes(
            chunks.reduce(chunk_classes, np.union1d), None, self._min_classes
        )
        self._more_classes = False
        statistics = summarise_chunks(chunks, self._summariser(), self.classes_)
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
        chunks = self._chunks(X, y, sample_weight, reset=restart)
        present = chunks.reduce(chunk_classes, np.union1d)
        named = None if classes is None else encode_labels(classes, np.size(classes))[0]
        if restart:
            self._more_classes = named is None
        elif self._more_classes:
            self._add_classes(present if named is None else named)
        elif named is not None and not np.array_equal(named, self.classes_):
            raise ValueError(f"classes={named} is not the same as before, {self.classes_}")
        self.classes_ = check_classes(present, named if restart else self.classes_)
        statistics = summarise_chunks(chunks, self._summariser(), self.classes_)
        return self._learn(statistics, restart=restart, streaming=True)

    def _chunks(self, X: Any, y: ArrayLike, sample_weight: Any, *, reset: bool) -> Chunks:
        return validate_chunks(
            self,
            X,
            sample_weight,
            y,
            reset=reset,
            sparse=self._takes_sparse,
            learning=True,
            validate=self._validate_X,
        )

    def _add_classes(self, labels: Array) -> None:
        if isinstance(labels[0], str) != isinstance(self.classes_[0], str):
            raise ValueError("y mixes strings with the other labels of earlier batches")
        classes = np.union1d(self.classes_, labels)
        if len(classes) > len(self.classes_):
            places = np.searchsorted(classes, self.classes_)
            self._statistics = self._statistics.relabelled(places, len(classes))
            self.classes_ = classes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        return tags
