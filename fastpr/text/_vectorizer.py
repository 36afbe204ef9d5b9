"""Texts as counts of their n-grams."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.base import clone

from ..backend.core import FLOAT64, Array, check_flag
from ..backend.text import (
    Analyzer,
    FixedVocabulary,
    FrequencyLimits,
    NgramCounts,
    check_count_type,
    check_texts,
    check_vocabulary,
    vectorize,
)
from ..core._validation import is_dask
from ._analyzer import build_analyzer, build_normalizer
from ._base import Vectorizer


class NgramVectorizer(Vectorizer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Count character or word n-grams, for the study of style. By default it counts characters.

    Texts are brought to Unicode form NFC first. They may be a Dask bag, whose counts are a lazy
    Dask array of sparse blocks. `CountVectorizer` has scikit-learn's defaults and rules.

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
    _held_as = "ngrams_"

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

    def fit_transform(self, raw_documents: Iterable[str], y: Any = None) -> Any:
        """Do as `fit` and then `transform`: in one pass, unless the texts are a Dask bag."""
        if is_dask(raw_documents):
            return self.fit(raw_documents).transform(raw_documents)
        return super().fit_transform(raw_documents)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """The column of each n-gram."""
        _ = self.ngrams_  # an unfitted vectorizer has no such attribute
        return self._table().columns

    def _read(self, raw_documents: Any) -> tuple[Iterable[str], Analyzer]:
        return check_texts("raw_documents", raw_documents), build_analyzer(self)

    def _limits(self) -> FrequencyLimits:
        return FrequencyLimits(self.min_df, self.max_df, self.max_features, self.binary)

    def _given_ngrams(self) -> list[str]:
        return check_vocabulary(self.vocabulary, build_normalizer(self))

    def _keep(self, ngrams: list[str]) -> None:
        self.ngrams_ = ngrams
        self._note_parameters()

    def _frequencies(self, raw_documents: Any) -> NgramCounts:
        if not is_dask(raw_documents):
            return super()._frequencies(raw_documents)
        from ..backend.core import dask

        tasks = dask.partition_tasks("raw_documents", raw_documents, clone(self)._frequencies)
        return dask.merge_tree(tasks, NgramCounts.merge)

    def _count(
        self, raw_documents: Any, vocabulary: FixedVocabulary | None
    ) -> tuple[Any, list[str]]:
        if is_dask(raw_documents):
            from ..backend.core import dask

            tasks = dask.partition_tasks("raw_documents", raw_documents, copy.copy(self).transform)
            return dask.stack_rows(tasks, self.transform([])), self.ngrams_
        counts, ngrams, totals = self._raw_counts(raw_documents, vocabulary)
        if self.binary:
            counts.data[:] = 1
        if self.norm:
            counts.data /= np.repeat(totals, np.diff(counts.indptr))
        return counts, ngrams

    def _raw_counts(
        self, texts: Any, vocabulary: FixedVocabulary | None
    ) -> tuple[Any, list[str], Array]:
        dtype, limits = self._result_type(), self._limits()
        return vectorize(*self._read(texts), dtype, vocabulary, limits, sparse.csr_matrix)

    def _result_type(self) -> np.dtype:
        dtype = check_count_type(self.dtype)
        check_flag("binary", self.binary)
        if self.norm not in (None, "length"):
            raise ValueError(f"norm must be None or 'length', not {self.norm!r}")
        return FLOAT64 if self.norm and dtype.kind == "i" else dtype
