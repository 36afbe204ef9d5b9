"""What the vectorizers share: a vocabulary, learned or given, and counting with it."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..backend.core import Array
from ..backend.text import (
    Analyzer,
    FixedVocabulary,
    FrequencyLimits,
    NgramCounts,
    check_vocabulary,
    count_frequencies,
)
from ..core._estimator import atomic

# With another value of one of these, the columns would no longer be what the texts are cut into.
FIXED_BY_FIT = (
    "analyzer",
    "ngram_range",
    "lowercase",
    "whitespace",
    "vocabulary",
    "strip_accents",
    "preprocessor",
    "token_pattern",
    "tokenizer",
    "stop_words",
    "unmasked",
)
# Hash tables are kept apart from the vectorizers, whose state must stay plain enough to pickle.
# With each is the attribute that it was made from.
_tables: "weakref.WeakKeyDictionary[Any, tuple[Any, FixedVocabulary]]" = weakref.WeakKeyDictionary()


class Vectorizer(TransformerMixin, BaseEstimator, ABC, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turns texts into a sparse matrix with a column for each n-gram of a vocabulary."""

    vocabulary: Any
    # The fitted attribute that holds the vocabulary, as a list or as a mapping to columns.
    _held_as: str

    @abstractmethod
    def _read(self, raw_documents: Any) -> tuple[Iterable[Any], Analyzer]:
        """Check the parameters. Return the texts, checked as they are read, and how to cut them."""

    @abstractmethod
    def _count(
        self, raw_documents: Any, vocabulary: FixedVocabulary | None
    ) -> tuple[Any, list[str]]:
        """Return the result of `transform`, and each column's n-gram."""

    @abstractmethod
    def _limits(self) -> FrequencyLimits:
        """Return which n-grams a fit keeps."""

    @abstractmethod
    def _given_ngrams(self) -> list[str]:
        """Return the n-grams of `vocabulary`, in the order of their columns."""

    @abstractmethod
    def _keep(self, ngrams: list[str]) -> None:
        """Set the fitted attribute, and call `_note_parameters`."""

    @atomic
    def fit(self, raw_documents: Iterable[Any], y: Any = None) -> Self:
        """Learn the vocabulary.

        Parameters
        ----------
        raw_documents : iterable
            The texts, which are read once.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self
            This estimator.
        """
        self._count([], FixedVocabulary([]))  # checks the parameters
        if self.vocabulary is None:
            self._keep(self._frequencies(raw_documents).ngrams(self._limits()))
        else:
            self._use_given_vocabulary()
        return self

    @atomic
    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Any:
        """Learn the vocabulary and count, in one pass.

        Parameters
        ----------
        raw_documents : iterable
            The texts, which are read once.
        y : ignored
            Present for pipelines.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_texts, n_ngrams)
            As from `transform`.
        """
        if self.vocabulary is not None:
            self._use_given_vocabulary()
            return self._count(raw_documents, self._table())[0]
        counts, ngrams = self._count(raw_documents, None)
        self._keep(ngrams)
        return counts

    def transform(self, raw_documents: Iterable[Any]) -> Any:
        """Count the n-grams of the vocabulary.

        Parameters
        ----------
        raw_documents : iterable
            The texts, which are read once.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_texts, n_ngrams)
            A row for each text.
        """
        return self._count(raw_documents, self._table())[0]

    def inverse_transform(self, X: Any) -> list[Array]:
        """Return, for each row of counts, the n-grams that occur in it."""
        names, present = self.get_feature_names_out(), sparse.csr_array(X) != 0
        if present.shape[1:] != names.shape:
            raise ValueError(f"X must have {len(names)} columns, but has shape {present.shape}")
        return np.split(names[present.indices], present.indptr[1:])[:-1]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the n-gram of each column, as an array of objects."""
        return np.array(self._ngrams(), object)

    def _frequencies(self, raw_documents: Any) -> NgramCounts:
        return count_frequencies(*self._read(raw_documents))

    def _use_given_vocabulary(self) -> None:
        given = FixedVocabulary(self._given_ngrams())
        if not given.ngrams:
            raise ValueError("vocabulary is empty")
        self._keep(given.ngrams)
        _tables[self] = getattr(self, self._held_as), given

    def _note_parameters(self) -> None:
        self._fitted_with = {name: vars(self)[name] for name in FIXED_BY_FIT if name in vars(self)}

    def _check_parameters(self) -> None:
        for name, then in vars(self).get("_fitted_with", {}).items():
            now = getattr(self, name)
            if now is not then and not np.array_equal(now, then):
                raise ValueError(f"{name} has changed since the fit; call fit again")

    def _held(self) -> Any:
        """Return the fitted vocabulary, for which a given one needs no fit."""
        if self._held_as not in self.__dict__:
            if self.vocabulary is None:
                check_is_fitted(self, self._held_as)
            self._use_given_vocabulary()
        self._check_parameters()
        return self.__dict__[self._held_as]

    def _ngrams(self) -> list[str]:
        held = self._held()
        return held if isinstance(held, list) else check_vocabulary(held, str.__str__)

    def _table(self) -> FixedVocabulary:
        """Return the hash table of the vocabulary, made again if that was replaced or resized."""
        held, made = self._held(), _tables.get(self)
        if made is None or made[0] is not held or made[1].ids.size != len(held):
            made = _tables[self] = held, FixedVocabulary(self._ngrams())
        return made[1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
