"""Texts as counts of their n-grams."""

import functools
import numbers
import re
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction import text as sklearn_text
from sklearn.utils.validation import check_is_fitted

from .._estimator import atomic
from ..backend import _ngrams as counting
from ..backend._census import Census, take_census
from ..backend._checks import FLOAT64, Array, check_choice, check_flag, check_integer
from ..backend._ngrams import Analyzer, Batch, Lexicon, Prepare, Settings

DEFAULT_PATTERN = r"(?u)\b\w\w+\b"
# The patterns that the compiled code knows, and their shortest words.
PLAIN_PATTERNS = {DEFAULT_PATTERN: 2, r"\b\w\w+\b": 2, r"(?u)\b\w+\b": 1, r"\b\w+\b": 1, r"\w+": 1}
ACCENT_STRIPPERS = {
    "ascii": sklearn_text.strip_accents_ascii,
    "unicode": sklearn_text.strip_accents_unicode,
}

# Each vectorizer's vocabulary as a hash table, which is no part of its saved state.
_lexicons: "weakref.WeakKeyDictionary[Any, tuple[dict[str, int], Lexicon]]" = (
    weakref.WeakKeyDictionary()
)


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
    vocabulary_ : dict
        The column of each n-gram.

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

    vocabulary_: dict[str, int]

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
        token_pattern: str = DEFAULT_PATTERN,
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
        raw_documents : iterable of str
            The texts, which are read once.
        y : ignored
            Present for pipelines.

        Returns
        -------
        NgramVectorizer
            This estimator.
        """
        self._result_type()
        if self.vocabulary is None:
            self._adopt(self._census(raw_documents))
        else:
            self._reader()
            self._adopt_given()
        return self

    @atomic
    def fit_transform(self, raw_documents: Iterable[str], y: Any = None) -> Any:
        """Learn the vocabulary and count, in one pass.

        Parameters
        ----------
        raw_documents : iterable of str
            The texts, which are read once.
        y : ignored
            Present for pipelines.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_texts, n_ngrams)
            The counts.
        """
        if self.vocabulary is not None:
            return self.fit(()).transform(raw_documents)
        dtype, batches = self._result_type(), self._count(raw_documents, None)
        totals = [batch.totals for batch in batches]
        if (self.min_df, self.max_features) == (1, None) and self._keeps_common():
            lexicon, renumbered = counting.merge_lexicons(batch.lexicon for batch in batches)
            chosen = _some(np.arange(lexicon.size), lexicon)
        else:
            census, renumbered = take_census(batches)
            lexicon, chosen = census.lexicon, self._choose(census)
        counts, terms = counting.assemble_chosen(batches, dtype, lexicon, renumbered, chosen)
        self.vocabulary_ = _numbered(terms)
        return self._finish(counts, totals)

    def transform(self, raw_documents: Iterable[str]) -> Any:
        """Count the n-grams of the vocabulary.

        Parameters
        ----------
        raw_documents : iterable of str
            The texts, which are read once.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_texts, n_ngrams)
            The counts.
        """
        return self._finish(*self._raw_counts(raw_documents))

    def _raw_counts(self, texts: Iterable[str]) -> tuple[Any, list[Array]]:
        dtype, lexicon = self._result_type(), self._lexicon()
        batches = self._count(texts, lexicon)
        totals = [batch.totals for batch in batches]
        return counting.assemble(batches, dtype, lexicon.size), totals

    def inverse_transform(self, X: Any) -> list[Array]:
        """Return, for each row of counts, the n-grams that occur in it."""
        names, present = self.get_feature_names_out(), sparse.csr_array(X) != 0
        if present.shape[1:] != names.shape:
            raise ValueError(f"X must have {len(names)} columns, but has shape {present.shape}")
        return np.split(names[present.indices], present.indptr[1:])[:-1]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the n-gram of each column, as an array of objects."""
        return np.array(counting.terms_of(self._lexicon()), object)

    def _reader(self) -> tuple[Settings, list[Prepare]]:
        """Return how to cut texts, and what to do to each before."""
        settings = Settings(
            check_choice("analyzer", self.analyzer, counting.ANALYZERS),
            *counting.check_ngram_range(self.ngram_range),
            PLAIN_PATTERNS.get(self.token_pattern, 1),
            check_choice("whitespace", self.whitespace, {"collapse": True, "keep": False}),
        )
        steps: list[Prepare] = [counting.to_nfc]
        if self.preprocessor is not None:
            steps.append(self._preprocess)
        else:
            steps += [str.lower] * check_flag("lowercase", self.lowercase)
            if self.strip_accents is not None:
                steps.append(check_choice("strip_accents", self.strip_accents, ACCENT_STRIPPERS))
        is_plain = self.token_pattern in PLAIN_PATTERNS and self.tokenizer is None
        if not (is_plain and self.stop_words is None):
            if self.analyzer != "word":
                raise ValueError("token_pattern, tokenizer and stop_words need analyzer='word'")
            settings, join = counting.as_tokens(settings, self._splitter())
            steps.append(join)
        return settings, steps

    def _preprocess(self, text: str) -> str:
        changed = self.preprocessor(text)  # type: ignore[misc]
        return next(counting.check_texts("the preprocessor's results", [changed]))

    def _splitter(self) -> Callable[[str], Iterable[str]]:
        split = self.tokenizer
        if split is None:
            pattern = re.compile(self.token_pattern)
            if pattern.groups > 1:
                raise ValueError("token_pattern may have at most one capturing group")
            split = pattern.findall
        if isinstance(self.stop_words, str):
            lists = {"english": sklearn_text.ENGLISH_STOP_WORDS}
            skipped = check_choice("stop_words", self.stop_words, lists)
        else:
            given = () if self.stop_words is None else self.stop_words
            skipped = set(map(counting.to_nfc, counting.check_texts("stop_words", given)))
        return lambda text: [word for word in split(text) if word not in skipped]

    def _count(self, texts: Iterable[str], fixed: Lexicon | None) -> list[Batch]:
        settings, steps = self._reader()
        checked: Iterable[str] = counting.check_texts("raw_documents", texts)
        prepared = functools.reduce(lambda done, step: map(step, done), steps, checked)
        return counting.count_batches(prepared, settings, fixed)

    def _census(self, texts: Iterable[str]) -> Census:
        """Return what `fit` needs of a block of texts. `merge_censuses` adds blocks up."""
        return take_census(self._count(texts, None))[0]

    def _keeps_common(self) -> bool:
        return type(self.min_df) is int and type(self.max_df) is float and self.max_df == 1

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
        self.vocabulary_ = _numbered(lexicon.strings(lexicon.sorted(self._choose(census))))

    def _adopt_given(self) -> None:
        lexicon = counting.fix_lexicon(self.vocabulary, counting.to_nfc)
        if lexicon.size == 0:
            raise ValueError("vocabulary is empty")
        self.vocabulary_ = _numbered(counting.terms_of(lexicon))
        _lexicons[self] = (self.vocabulary_, lexicon)

    def _lexicon(self) -> Lexicon:
        if "vocabulary_" not in self.__dict__:
            if self.vocabulary is None:
                check_is_fitted(self)
            self._adopt_given()
        source, lexicon = _lexicons.get(self, (None, None))
        if lexicon is None or source is not self.vocabulary_ or lexicon.size != len(source):
            lexicon = counting.fix_lexicon(self.vocabulary_, str.__str__)
            _lexicons[self] = (self.vocabulary_, lexicon)
        return lexicon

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
        return sparse.csr_matrix(counts)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _numbered(terms: list[str]) -> dict[str, int]:
    return dict(zip(terms, range(len(terms)), strict=True))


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
