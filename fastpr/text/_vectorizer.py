"""Texts as counts of their n-grams."""

import copy
import functools
import numbers
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from ..backend.core import FLOAT64, Array, check_flag, check_integer
from ..backend.text import (
    Analyzer,
    Batch,
    Census,
    Lexicon,
    Prepare,
    Settings,
    merge_censuses,
    take_census,
)
from ..backend.text import ngrams as counting
from ..core._estimator import atomic
from ..core._validation import is_dask
from ._reading import DEFAULT_PATTERN, reading_of, spelling_of


class _Table(NamedTuple):
    """A vocabulary as a hash table, and counters that are ready to use it."""

    source: list[str]
    columns: dict[str, int]  # filled when first asked for
    lexicon: Lexicon
    idle: dict[Settings, list[Any]]


# Kept apart from the vectorizers, whose state must stay plain enough to save.
_tables: "weakref.WeakKeyDictionary[Any, _Table]" = weakref.WeakKeyDictionary()


class NgramVectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Count character or word n-grams, with the parameters of `CountVectorizer`.

    Texts are brought to Unicode form NFC first.

    Parameters
    ----------
    analyzer : {"char", "char_wb", "word"}, default="char"
        Take characters, characters within space-padded words, or words.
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
    token_pattern : str, default: runs of two or more letters, digits or underscores
        The regular expression of a word.
    tokenizer : callable, optional
        Splits a text into words, in place of `token_pattern`.
    stop_words : "english" or collection of str, optional
        Words to skip.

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
        analyzer: Analyzer = "char",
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
        preprocessor: Prepare | None = None,
        token_pattern: str | None = DEFAULT_PATTERN,
        tokenizer: Callable[[str], Iterable[str]] | None = None,
        stop_words: Iterable[str] | None = None,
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
        if self.vocabulary is None and is_dask(raw_documents):
            from ..backend.core import dask

            tasks = dask.partition_tasks("raw_documents", raw_documents, clone(self)._census)
            self._adopt(dask.merge_tree(tasks, _merge))
        elif self.vocabulary is None:
            self._adopt(self._census(raw_documents))
        else:
            reading_of(self)
            self._adopt_given()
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
        dtype, batches = self._result_type(), self._count(raw_documents, None)
        totals = [batch.totals for batch in batches]
        counts, self.ngrams_ = counting.assemble_chosen(batches, dtype, *self._choose_from(batches))
        return self._finish(sparse.csr_matrix(counts), totals)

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
        return self._finish(*self._raw_counts(raw_documents))

    def _raw_counts(self, texts: Iterable[str]) -> tuple[Any, list[Array]]:
        dtype, table = self._result_type(), self._table()
        batches = self._count(texts, table)
        totals = [batch.totals for batch in batches]
        counts = counting.assemble(batches, dtype, table.lexicon.size, None, sparse.csr_matrix)
        return counts, totals

    @property
    def vocabulary_(self) -> dict[str, int]:
        """The column of each n-gram."""
        ngrams, columns = self.ngrams_, self._table().columns
        if not columns:
            columns.update(zip(ngrams, range(len(ngrams)), strict=True))
        return columns

    def inverse_transform(self, X: Any) -> list[Array]:
        """Return, for each row of counts, the n-grams that occur in it."""
        names, present = self.get_feature_names_out(), sparse.csr_array(X) != 0
        if present.shape[1:] != names.shape:
            raise ValueError(f"X must have {len(names)} columns, but has shape {present.shape}")
        return np.split(names[present.indices], present.indptr[1:])[:-1]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the n-gram of each column, as an array of objects."""
        return np.array(self._ngrams(), object)

    def _count(self, texts: Iterable[str], table: _Table | None) -> list[Batch]:
        settings, steps = reading_of(self)
        checked: Iterable[str] = counting.check_texts("raw_documents", texts)
        prepared = functools.reduce(lambda done, step: map(step, done), steps, checked)
        if table is None:
            return counting.count_batches(prepared, settings, None, [])
        idle = table.idle.setdefault(settings, [])
        return counting.count_batches(prepared, settings, table.lexicon, idle)

    def _census(self, texts: Iterable[str]) -> Census:
        """Return what `fit` needs of a block of texts. `merge_censuses` adds blocks up."""
        return take_census(self._count(texts, None))[0]

    def _choose_from(self, batches: list[Batch]) -> tuple[Lexicon, dict[Lexicon, Array], Array]:
        """Return the merged lexicon, where each batch's lies in it, and the numbers to keep."""
        limits = (self.min_df, self.max_df, self.max_features)
        # The type matters: 1 is one text, and 1.0 is all.
        if repr(limits) == repr((1, 1.0, None)):
            lexicon, renumbered = counting.merge_lexicons(batch.lexicon for batch in batches)
            return lexicon, renumbered, _some(counting.all_numbers(lexicon), lexicon)
        census, renumbered = take_census(batches)
        return census.lexicon, renumbered, self._choose(census)

    def _choose(self, census: Census) -> Array:
        fewest = _in_texts("min_df", self.min_df, census.n_texts)
        most = _in_texts("max_df", self.max_df, census.n_texts)
        if most < fewest and census.lexicon.size:
            raise ValueError(f"max_df stands for {most:g} texts, fewer than min_df's {fewest:g}")
        limit = self.max_features
        limit = None if limit is None else check_integer("max_features", limit, 1)
        return _some(census.choose(fewest, most, limit, by_texts=self.binary), census.lexicon)

    def _adopt(self, census: Census) -> None:
        lexicon = census.lexicon
        self.ngrams_ = lexicon.strings(lexicon.sorted(self._choose(census)))

    def _adopt_given(self) -> None:
        lexicon = counting.fix_lexicon(self.vocabulary, spelling_of(self))
        if lexicon.size == 0:
            raise ValueError("vocabulary is empty")
        self.ngrams_ = counting.terms_of(lexicon)
        _tables[self] = _Table(self.ngrams_, {}, lexicon, {})

    def _ngrams(self) -> list[str]:
        """Return `ngrams_`, for which a given vocabulary needs no fit."""
        if "ngrams_" not in self.__dict__:
            if self.vocabulary is None:
                check_is_fitted(self)
            self._adopt_given()
        return self.ngrams_

    def _table(self) -> _Table:
        source, table = self._ngrams(), _tables.get(self)
        if table is None or table.source is not source or table.lexicon.size != len(source):
            table = _tables[self] = _Table(
                source, {}, counting.fix_lexicon(source, str.__str__), {}
            )
        return table

    def _result_type(self) -> np.dtype:
        dtype = counting.check_count_type(self.dtype)
        check_flag("binary", self.binary)
        if self.norm not in (None, "length"):
            raise ValueError(f"norm must be None or 'length', not {self.norm!r}")
        return FLOAT64 if self.norm and dtype.kind == "i" else dtype

    def _finish(self, counts: Any, totals: list[Array]) -> Any:
        if self.binary:
            counts.data[:] = 1
        if self.norm and totals:
            counts.data /= np.repeat(np.concatenate(totals), np.diff(counts.indptr))
        return counts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _merge(earlier: Census, later: Census) -> Census:
    return merge_censuses([earlier, later])[0]


def _some(chosen: Array, lexicon: Lexicon) -> Array:
    if lexicon.size == 0:
        raise ValueError("empty vocabulary: the texts are missing, empty or shorter than an n-gram")
    if len(chosen) == 0:
        raise ValueError("no n-gram remains; lower min_df or raise max_df")
    return chosen


def _in_texts(name: str, bound: Any, n_texts: int) -> float:
    """Return a bound on document frequency as a number of texts."""
    if isinstance(bound, numbers.Integral):
        return check_integer(name, bound, 1)
    if not isinstance(bound, numbers.Real) or not 0 <= float(bound) <= 1:
        raise ValueError(f"{name} must be a number of texts or a share from 0 to 1, not {bound!r}")
    return float(bound) * n_texts
