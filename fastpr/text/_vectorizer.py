"""Texts as counts of their n-grams."""

import copy
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from ..backend.core import FLOAT64, Array, check_flag
from ..backend.text import (
    FixedVocabulary,
    FrequencyLimits,
    NgramCounts,
    check_count_type,
    check_texts,
    check_vocabulary,
    count_frequencies,
    vectorize,
)
from ..core._estimator import atomic
from ..core._validation import is_dask
from ._analyzer import build_analyzer, build_normalizer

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
_vocabularies: "weakref.WeakKeyDictionary[Any, FixedVocabulary]" = weakref.WeakKeyDictionary()


class NgramVectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Count character or word n-grams, with the parameters of `CountVectorizer`.

    Texts are brought to Unicode form NFC first.

    Parameters
    ----------
    analyzer : {"char", "char_wb", "word", "token"}, default="char"
        Take characters, characters within space-padded words, words, or tokens: words of any
        length, punctuation marks and ideographs.
    ngram_range : (int, int), default=(1, 1)
        The least and the greatest n, from 1 to 64.
    lowercase : bool, default=True
        Fold case.
    whitespace : {"collapse", "keep"}, default="collapse"
        "collapse" makes one space of every run of white space.
    max_features : int, optional
        Keep the commonest n-grams. Of those that tie, the first in sorted order stay.
    min_df, max_df : int or float, default=1 and 1.0
        Keep n-grams that occur in so many texts, or if float in this share of them.
    vocabulary : iterable of str or mapping to columns, optional
        Count these n-grams and no others. The three limits above are then ignored.
    binary : bool, default=False
        Count an n-gram once in a text.
    norm : {None, "length"}, default=None
        "length" divides by the text's number of n-grams, in the vocabulary or not.
    dtype : {int64, int32, float32, float64}, default=int64
        The type of the result. With `norm`, integer types give float64.
    strip_accents : {None, "ascii", "unicode"}, default=None
        Remove accents, as `CountVectorizer` does.
    preprocessor : callable, optional
        Changes each text, in place of `lowercase` and `strip_accents`.
    token_pattern : str, optional
        The regular expression of a word, for Python's `re`. By default a word is two or more
        letters, digits or underscores, or the combining marks on them.
    tokenizer : callable, optional
        Splits a text into words, in place of `token_pattern`.
    stop_words : "english" or collection of str, optional
        Words to skip.
    unmasked : collection of str, optional
        With "token", every word but these becomes "*". With "char" it must be empty, and
        every letter and digit does.

    Attributes
    ----------
    ngrams_ : list of str
        The n-gram of each column.

    Examples
    --------
    >>> from fastpr import NgramVectorizer
    >>> vectorizer = NgramVectorizer(ngram_range=(3, 3))
    >>> vectorizer.fit_transform(["We win", "winwin"]).toarray()
    array([[1, 1, 0, 0, 1, 1],
           [0, 0, 1, 1, 0, 2]])
    >>> vectorizer.get_feature_names_out().tolist()
    [' wi', 'e w', 'inw', 'nwi', 'we ', 'win']
    """

    ngrams_: list[str]

    def __init__(
        self,
        *,
        analyzer: Literal["char", "char_wb", "word", "token"] = "char",
        ngram_range: tuple[int, int] = (1, 1),
        lowercase: bool = True,
        whitespace: Literal["collapse", "keep"] = "collapse",
        max_features: int | None = None,
        min_df: float = 1,
        max_df: float = 1.0,
        vocabulary: Iterable[str] | None = None,
        binary: bool = False,
        norm: Literal["length"] | None = None,
        dtype: DTypeLike = np.int64,
        strip_accents: Literal["ascii", "unicode"] | None = None,
        preprocessor: Callable[[str], str] | None = None,
        token_pattern: str | None = None,
        tokenizer: Callable[[str], Iterable[str]] | None = None,
        stop_words: Iterable[str] | None = None,
        unmasked: Iterable[str] | None = None,
    ) -> None:
        self.analyzer = analyzer
        self.ngram_range = ngram_range
        self.lowercase = lowercase
        self.whitespace = whitespace
        self.max_features = max_features
        self.min_df = min_df
        self.max_df = max_df
        self.vocabulary = vocabulary
        self.binary = binary
        self.norm = norm
        self.dtype = dtype
        self.strip_accents = strip_accents
        self.preprocessor = preprocessor
        self.token_pattern = token_pattern
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.unmasked = unmasked

    @atomic
    def fit(self, raw_documents: Iterable[str], y: Any = None) -> Self:
        """Learn the vocabulary.

        Parameters
        ----------
        raw_documents : iterable of str, or a Dask bag
            The texts, which are read once.
        y : ignored
            Present for pipelines.

        Returns
        -------
        NgramVectorizer
            This estimator.
        """
        self._result_type()
        if self.vocabulary is not None:
            build_analyzer(self)  # checks the parameters
            self._use_given_vocabulary()
        elif is_dask(raw_documents):
            from ..backend.core import dask

            tasks = dask.partition_tasks("raw_documents", raw_documents, clone(self)._frequencies)
            self.ngrams_ = dask.merge_tree(tasks, NgramCounts.merge).ngrams(self._limits())
        else:
            self.ngrams_ = self._frequencies(raw_documents).ngrams(self._limits())
        self._note_parameters()
        return self

    @atomic
    def fit_transform(self, raw_documents: Iterable[str], y: Any = None) -> Any:
        """Learn the vocabulary and count, in one pass.

        Parameters
        ----------
        raw_documents : iterable of str, or a Dask bag
            The texts, which are read once.
        y : ignored
            Present for pipelines.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_texts, n_ngrams)
            The counts. For a bag, a lazy Dask array of such blocks.
        """
        if self.vocabulary is not None or is_dask(raw_documents):
            return self.fit(raw_documents).transform(raw_documents)
        counts, self.ngrams_, totals = self._count(raw_documents, None)
        self._note_parameters()
        return self._weight(counts, totals)

    def transform(self, raw_documents: Iterable[str]) -> Any:
        """Count the n-grams of the vocabulary.

        Parameters
        ----------
        raw_documents : iterable of str, or a Dask bag
            The texts, which are read once.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_texts, n_ngrams)
            The counts. For a bag, a lazy Dask array of such blocks.
        """
        if is_dask(raw_documents):
            from ..backend.core import dask

            like = self.transform([])
            return dask.stack_rows(
                dask.partition_tasks("raw_documents", raw_documents, copy.copy(self).transform),
                like,
            )
        counts, _, totals = self._count(raw_documents, self._fixed_vocabulary())
        return self._weight(counts, totals)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """The column of each n-gram."""
        _ = self.ngrams_  # an unfitted vectorizer has no such attribute
        return self._fixed_vocabulary().columns

    def inverse_transform(self, X: Any) -> list[Array]:
        """Return, for each row of counts, the n-grams that occur in it."""
        names, present = self.get_feature_names_out(), sparse.csr_array(X) != 0
        if present.shape[1:] != names.shape:
            raise ValueError(f"X must have {len(names)} columns, but has shape {present.shape}")
        return np.split(names[present.indices], present.indptr[1:])[:-1]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the n-gram of each column, as an array of objects."""
        return np.array(self._ngrams(), object)

    def _limits(self) -> FrequencyLimits:
        return FrequencyLimits(self.min_df, self.max_df, self.max_features, self.binary)

    def _frequencies(self, texts: Iterable[str]) -> NgramCounts:
        return count_frequencies(check_texts("raw_documents", texts), build_analyzer(self))

    def _count(
        self, texts: Iterable[str], vocabulary: FixedVocabulary | None
    ) -> tuple[Any, list[str], Array]:
        dtype, analyzer = self._result_type(), build_analyzer(self)
        texts = check_texts("raw_documents", texts)
        return vectorize(texts, analyzer, dtype, vocabulary, self._limits(), sparse.csr_matrix)

    def _use_given_vocabulary(self) -> None:
        given = FixedVocabulary(check_vocabulary(self.vocabulary, build_normalizer(self)))
        if not given.ngrams:
            raise ValueError("vocabulary is empty")
        self.ngrams_, _vocabularies[self] = given.ngrams, given
        self._note_parameters()

    def _note_parameters(self) -> None:
        self._fitted_with = {name: getattr(self, name) for name in FIXED_BY_FIT}

    def _check_parameters(self) -> None:
        for name, then in vars(self).get("_fitted_with", {}).items():
            now = getattr(self, name)
            if now is not then and not np.array_equal(now, then):
                raise ValueError(f"{name} has changed since the fit; call fit again")

    def _ngrams(self) -> list[str]:
        """Return `ngrams_`, for which a given vocabulary needs no fit."""
        if "ngrams_" not in self.__dict__:
            if self.vocabulary is None:
                check_is_fitted(self)
            self._use_given_vocabulary()
        self._check_parameters()
        return self.ngrams_

    def _fixed_vocabulary(self) -> FixedVocabulary:
        """Return the hash table of `ngrams_`, made again if that was replaced or resized."""
        ngrams, fixed = self._ngrams(), _vocabularies.get(self)
        if fixed is None or fixed.ngrams is not ngrams or fixed.ids.size != len(ngrams):
            fixed = _vocabularies[self] = FixedVocabulary(ngrams)
        return fixed

    def _result_type(self) -> np.dtype:
        dtype = check_count_type(self.dtype)
        check_flag("binary", self.binary)
        if self.norm not in (None, "length"):
            raise ValueError(f"norm must be None or 'length', not {self.norm!r}")
        return FLOAT64 if self.norm and dtype.kind == "i" else dtype

    def _weight(self, counts: Any, totals: Array) -> Any:
        if self.binary:
            counts.data[:] = 1
        if self.norm:
            counts.data /= np.repeat(totals, np.diff(counts.indptr))
        return counts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
