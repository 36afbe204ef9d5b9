"""Counts of words or n-grams, by scikit-learn's rules."""

import contextlib
import functools
import math
import os
import re
import reprlib
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from ..backend.core import check_choice, check_flag
from ..backend.text import (
    COUNT_TYPES,
    Analyzer,
    FixedVocabulary,
    FrequencyLimits,
    check_texts,
    check_vocabulary,
    make_analyzer,
    plain_items,
    vectorize,
)
from ..core._frames import is_frame
from ..core._sparse import csr_type
from ._analyzer import ACCENT_STRIPPERS, check_stop_words, compile_token_pattern, with_tokenizer
from ._base import Vectorizer

DEFAULT_PATTERN = r"(?u)\b\w\w+\b"
# A lone tab or line end stays as it is.
_collapse_spaces = functools.partial(re.compile(r"\s\s+").sub, " ")


class CountVectorizer(Vectorizer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    r"""Count the words of texts, with the interface and the results of scikit-learn's class.

    Parameters
    ----------
    input : {"content", "filename", "file"}, default="content"
        Whether each document is a text, a path, or an object with a `read` method.
    encoding : str, default="utf-8"
        That of documents which come as bytes.
    decode_error : {"strict", "ignore", "replace"}, default="strict"
        What becomes of bytes that do not fit it.
    strip_accents : {None, "ascii", "unicode"} or callable, default=None
        Remove accents. "ascii" also removes every other character that is not ASCII.
    lowercase : bool, default=True
        Fold case.
    preprocessor : callable, optional
        Changes each document, in place of `lowercase` and `strip_accents`.
    tokenizer : callable, optional
        Splits a document into strings, in place of `token_pattern`.
    stop_words : "english" or collection of str, optional
        Words to skip.
    token_pattern : str, default=r"(?u)\b\w\w+\b"
        The regular expression of a word. If it has a group, that is the word.
    ngram_range : (int, int), default=(1, 1)
        The least and the greatest n, from 1 to 64.
    analyzer : {"word", "char", "char_wb"} or callable, default="word"
        Take n-grams of words, of characters, or of characters within space-padded words.
        A callable takes a decoded document, and gives the strings to count.
    max_df, min_df : int or float, default=1.0 and 1
        Keep n-grams that occur in so many texts, or if float in this share of them.
    max_features : int, optional
        Keep the commonest n-grams.
    vocabulary : iterable of str or mapping to columns, optional
        Count these n-grams and no others. The three limits above are then ignored.
    binary : bool, default=False
        Count an n-gram once in a text.
    dtype : dtype, default=int64
        The type of the result. It must hold every count.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each n-gram. It may be assigned.
    fixed_vocabulary_ : bool
        Whether `vocabulary` is given.

    Examples
    --------
    >>> from fastpr import CountVectorizer
    >>> vectorizer = CountVectorizer()
    >>> vectorizer.fit_transform(["We win, we lose", "I win"]).toarray()
    array([[1, 2, 1],
           [0, 0, 1]])
    >>> vectorizer.vocabulary_
    {'lose': 0, 'we': 1, 'win': 2}
    """

    vocabulary_: dict[str, int]
    _held_as = "vocabulary_"

    def __init__(
        self,
        *,
        input: Literal["content", "filename", "file"] = "content",
        encoding: str = "utf-8",
        decode_error: Literal["strict", "ignore", "replace"] = "strict",
        strip_accents: Literal["ascii", "unicode"] | Callable[[str], str] | None = None,
        lowercase: bool = True,
        preprocessor: Callable[[Any], Any] | None = None,
        tokenizer: Callable[[Any], Iterable[str]] | None = None,
        stop_words: Iterable[str] | None = None,
        token_pattern: str | None = DEFAULT_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: Literal["word", "char", "char_wb"] | Callable[[Any], Iterable[str]] = "word",
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Iterable[str] | None = None,
        binary: bool = False,
        dtype: DTypeLike = np.int64,
    ) -> None:
        self.input = input
        self.encoding = encoding
        self.decode_error = decode_error
        self.strip_accents = strip_accents
        self.lowercase = lowercase
        self.preprocessor = preprocessor
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.token_pattern = token_pattern
        self.ngram_range = ngram_range
        self.analyzer = analyzer
        self.max_df = max_df
        self.min_df = min_df
        self.max_features = max_features
        self.vocabulary = vocabulary
        self.binary = binary
        self.dtype = dtype

    @property
    def fixed_vocabulary_(self) -> bool:
        """Whether `vocabulary` is given."""
        return self.vocabulary is not None

    def decode(self, doc: Any) -> Any:
        """Return a document read as `input` says, and decoded if it is bytes."""
        if self.input == "filename":
            doc = Path(os.fsdecode(doc)).read_bytes()
        elif self.input == "file":
            doc = doc.read()
        if isinstance(doc, bytes):
            return doc.decode(self.encoding, self.decode_error)
        if isinstance(doc, float) and math.isnan(doc):
            raise ValueError("a document is NaN; fill or drop the missing ones")
        return doc

    def build_preprocessor(self) -> Callable[[Any], Any]:
        """Return the function that changes a decoded document before it is cut."""
        if self.preprocessor is not None:
            return self.preprocessor
        strip = self.strip_accents
        if strip and not callable(strip):
            strip = check_choice("strip_accents", strip, ACCENT_STRIPPERS)
        return functools.partial(_fold, check_flag("lowercase", self.lowercase), strip)

    def build_tokenizer(self) -> Callable[[Any], Iterable[str]]:
        """Return the function that splits a preprocessed document into words."""
        if self.tokenizer is not None:
            return self.tokenizer
        return compile_token_pattern(self.token_pattern).findall

    def get_stop_words(self) -> frozenset[str] | None:
        """Return the words to skip, if there are any."""
        return check_stop_words(self.stop_words)

    def build_analyzer(self) -> Callable[[Any], Iterable[str]]:
        """Return a function that lists a document's n-grams. Counting does without that list."""
        if callable(self.analyzer):
            return functools.partial(_in_turn, (self.decode, self.analyzer))
        analyzer = self._analyzer()
        split = self.build_tokenizer() if analyzer.kind == "word" else None
        steps = self.decode, self.build_preprocessor(), *analyzer.preprocessors
        return functools.partial(_in_turn, (*steps, functools.partial(_ngrams_of, analyzer, split)))

    def _analyzer(self) -> Analyzer:
        """Return the steps that follow the preprocessor."""
        kinds = {"word": [], "char": [_collapse_spaces], "char_wb": []}
        kind: Any = self.analyzer
        steps = check_choice("analyzer", kind, kinds)
        analyzer = make_analyzer(kind, self.ngram_range, min_word_length=1, preprocessors=steps)
        if kind != "word":
            return analyzer
        analyzer = analyzer._replace(stop_words=frozenset(self.get_stop_words() or ()))
        return with_tokenizer(analyzer, self.build_tokenizer())

    def _read(self, raw_documents: Any) -> tuple[Iterable[Any], Analyzer]:
        is_one = isinstance(raw_documents, str | bytes) or is_frame(raw_documents)
        if is_one or not any(hasattr(raw_documents, way) for way in ("__iter__", "__getitem__")):
            kind = type(raw_documents).__name__
            raise ValueError(f"raw_documents must be an iterable of documents, not one {kind}")
        check_choice("input", self.input, dict.fromkeys(("content", "filename", "file")))
        for name in ("preprocessor", "tokenizer"):
            if not ((value := getattr(self, name)) is None or callable(value)):
                raise TypeError(f"{name} must be a function or None, not {reprlib.repr(value)}")
        documents = plain_items(raw_documents)
        # Subclasses override `build_analyzer`, often to stem the words.
        built_in = getattr(self.build_analyzer, "__func__", None) is CountVectorizer.build_analyzer
        if callable(self.analyzer) or not built_in:
            return documents, Analyzer("word", 1, 1, 1, (), tokenizer=self.build_analyzer())
        analyzer, preprocess = self._analyzer(), self.build_preprocessor()
        # Only the user's own functions may take other documents than strings.
        documents = map(self.decode, documents)
        if getattr(preprocess, "func", None) is _fold and (
            self.lowercase or not analyzer.tokenizer
        ):
            documents = check_texts("raw_documents", documents)
        elif not analyzer.tokenizer:
            return check_texts("the preprocessor's results", map(preprocess, documents)), analyzer
        return map(preprocess, documents), analyzer

    def _count(
        self, raw_documents: Any, vocabulary: FixedVocabulary | None
    ) -> tuple[Any, list[str]]:
        dtype, binary = self._result_type(), check_flag("binary", self.binary)
        counts, ngrams, _ = vectorize(
            *self._read(raw_documents),
            dtype if dtype in COUNT_TYPES else np.dtype(np.int64),
            vocabulary,
            self._limits(),
            csr_type(),
        )
        if binary:
            counts.data[:] = 1
        if dtype != counts.dtype:
            if dtype.kind in "iu" and (most := counts.data.max(initial=0)) > np.iinfo(dtype).max:
                raise ValueError(f"dtype {dtype} cannot hold a count of {most}")
            counts.data = counts.data.astype(dtype)
        return counts, ngrams

    def _result_type(self) -> np.dtype:
        with contextlib.suppress(TypeError, ValueError):
            if (dtype := np.dtype(self.dtype)).kind in "biuf" and dtype != np.float16:
                return dtype
        raise TypeError(f"dtype must be a real type that sparse arrays have, not {self.dtype!r}")

    def _limits(self) -> FrequencyLimits:
        sum_type = np.zeros(0, self._result_type()).sum().dtype
        return FrequencyLimits(self.min_df, self.max_df, self.max_features, self.binary, sum_type)

    def _given_ngrams(self) -> list[str]:
        return check_vocabulary(self.vocabulary, str.__str__)

    def _keep(self, ngrams: list[str]) -> None:
        for doubt in self._doubts(ngrams):
            warnings.warn(doubt, stacklevel=4)
        self.vocabulary_ = dict(zip(ngrams, range(len(ngrams)), strict=True))
        self._note_parameters()

    def _doubts(self, ngrams: list[str]) -> Iterator[str]:
        """Yield what in the parameters will not do what it seems to."""
        usual: dict[str, Any]
        usual = {"stop_words": None, "tokenizer": None, "token_pattern": DEFAULT_PATTERN}
        cause = "analyzer is not 'word'"
        if callable(self.analyzer):
            usual |= {"preprocessor": None, "strip_accents": None, "ngram_range": (1, 1)}
        elif self.analyzer == "word":
            usual = {"token_pattern": DEFAULT_PATTERN} if self.tokenizer else {}
            cause = "a tokenizer is given"
        for name, default in usual.items():
            if (value := getattr(self, name)) is not None and not np.array_equal(value, default):
                yield f"{name} has no effect, since {cause}"
        if callable(self.analyzer) or self.preprocessor is not None:
            return
        given = ngrams if self.fixed_vocabulary_ and self.lowercase else []
        if capitalised := [ngram for ngram in given if ngram != ngram.lower()]:
            yield f"lowercase=True, so vocabulary's {reprlib.repr(capitalised)} never occur"
        if self.analyzer == "word" and (stop_words := self.get_stop_words()):
            preprocess, split = self.build_preprocessor(), self.build_tokenizer()
            # A user's own functions need not take a bare word.
            with contextlib.suppress(Exception):
                parts = {part for word in stop_words for part in split(preprocess(word))}
                if missed := sorted(parts.difference(stop_words)):
                    yield f"stop_words lacks {reprlib.repr(missed)}, into which its words are cut"


def _fold(lowercase: bool, strip_accents: Any, text: Any) -> Any:
    text = text.lower() if lowercase else text
    return strip_accents(text) if strip_accents else text


def _in_turn(steps: Iterable[Callable[[Any], Any]], value: Any) -> Any:
    for step in steps:
        value = step(value)
    return value


def _ngrams_of(analyzer: Analyzer, split: Any, text: Any) -> list[str]:
    sizes = range(analyzer.min_n, analyzer.max_n + 1)

    def windows(units: Any) -> list[Any]:
        return [units[i : i + n] for n in sizes for i in range(len(units) - n + 1)]

    if analyzer.kind == "char":
        return windows(text)
    if analyzer.kind == "char_wb":
        padded = (f" {word} " for word in text.split())
        return [ngram for word in padded for ngram in windows(word) or [word]]
    words = [word for word in split(text) if word not in analyzer.stop_words]
    return words if analyzer.max_n == 1 else list(map(" ".join, windows(words)))
