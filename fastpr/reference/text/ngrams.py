"""Counting the n-grams of texts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse


def windows(items: Any, sizes: Iterable[int]) -> list[Any]:
    """Return every run of consecutive items of each size."""
    return [items[i : i + n] for n in sizes for i in range(len(items) - n + 1)]


def is_mark(character: str) -> bool:
    """Tell whether this is a combining mark or a joiner."""
    return unicodedata.category(character).startswith("M") or character in "\u200c\u200d"


def tokens_of(text: str) -> list[str]:
    """Return the words, ideographs and punctuation marks."""

    def kind(character: str) -> str:
        if is_mark(character):
            return "m"
        if re.match(r"[^\W\u3040-\u9fff\U00020000-\U0003ffff]", character):
            return "w"
        return " " if character.isspace() else "."

    kinds = "".join(map(kind, text))
    return [text[slice(*found.span())] for found in re.finditer(r"w[wm]*|\Sm*", kinds)]


def words_of(text: str) -> list[str]:
    """Return the runs of letters, digits and underscores, with the marks and joiners on them."""
    words = [""]
    for character in text:
        if re.match(r"\w", character) or (is_mark(character) and words[-1]):
            words[-1] += character
        else:
            words.append("")
    return [word for word in words if word]


def ngrams_of(text: str, analyzer: Any) -> list[str]:
    """Return the n-grams of one text, each as often as it occurs."""
    kind, min_n, max_n, min_word_length, preprocessors, collapse_whitespace = analyzer[:6]
    tokenizer, splits_at_marks, unmasked, stop_words = analyzer[6:]
    sizes = range(min_n, max_n + 1)
    for preprocess in preprocessors:
        text = preprocess(text)
    if kind == "token":
        tokens = tokens_of(text)
        if unmasked is not None:
            tokens = ["*" if re.match(r"\w", t) and t not in unmasked else t for t in tokens]
        return [" ".join(run) for run in windows(tokens, sizes)]
    if kind == "char":
        if unmasked is not None:
            text = "".join("*" if re.match(r"\w", c) or is_mark(c) else c for c in text)
        return windows(re.sub(r"\s+", " ", text) if collapse_whitespace else text, sizes)
    if kind == "word":
        words = re.findall(r"\w+", text) if splits_at_marks else words_of(text)
        words = [word for word in words if len(word) >= min_word_length]
        words = [w for w in (tokenizer(text) if tokenizer else words) if w not in stop_words]
        return [" ".join(run) for run in windows(words, sizes)]
    padded_words = [f" {word} " for word in text.split()]
    return [ngram for word in padded_words for ngram in windows(word, sizes) or [word]]


def select(rows: list[Counter[str]], limits: Any) -> list[str]:
    """Return the sorted n-grams that occur, or the commonest of those within some limits."""
    tf = Counter(ngram for row in rows for ngram in row.elements())
    df = Counter(ngram for row in rows for ngram in row)
    if limits is None:
        return sorted(df)
    low, high = (n * len(rows) if isinstance(n, float) else n for n in limits[:2])
    kept = [ngram for ngram in df if low <= df[ngram] <= high]
    kept.sort(key=lambda ngram: (-(df if limits.binary else tf)[ngram], ngram))
    return sorted(kept[: limits.max_features])


def vectorize(
    texts: Iterable[str],
    analyzer: Any,
    dtype: Any,
    vocabulary: Any = None,
    limits: Any = None,
    container: Any = sparse.csr_array,
) -> tuple[Any, list[str], list[int]]:
    """Return the counts, each column's n-gram, and each text's number of n-grams.

    Examples
    --------
    >>> vectorize(["we  win"], ("char", 5, 5, 1, [], True, None, False, None, ()), int)[1:]
    (['e win', 'we wi'], [2])
    """
    rows = [Counter(ngrams_of(text, analyzer)) for text in texts]
    ngrams = select(rows, limits) if vocabulary is None else vocabulary.ngrams
    column_of = {ngram: column for column, ngram in enumerate(ngrams)}
    data, indices, indptr = [], [], [0]
    for row in rows:
        for ngram in sorted(row.keys() & column_of.keys(), key=column_of.__getitem__):
            data.append(row[ngram])
            indices.append(column_of[ngram])
        indptr.append(len(data))
    counts = container((data, indices, indptr), (len(rows), len(ngrams)), dtype)
    return counts, ngrams, [row.total() for row in rows]


def count_ngrams(
    texts: Iterable[str],
    ngram_range: tuple[int, int] = (3, 3),
    *,
    analyzer: str = "char",
    vocabulary: Iterable[str] | None = None,
    min_word_length: int = 2,
    normalize: bool = True,
    dtype: Any = np.int64,
) -> tuple[Any, list[str]]:
    """Return a sparse matrix of counts, texts by n-grams, and the n-grams.

    Examples
    --------
    >>> from fastpr.reference import count_ngrams
    >>> count_ngrams(["we win"])[1]
    [' wi', 'e w', 'we ', 'win']
    """

    def normal(text: str) -> str:
        return unicodedata.normalize("NFC", text) if normalize else text

    if isinstance(vocabulary, Mapping):
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    elif isinstance(vocabulary, Set):
        vocabulary = sorted(vocabulary)
    fixed = None if vocabulary is None else SimpleNamespace(ngrams=list(map(normal, vocabulary)))
    steps = (analyzer, *ngram_range, min_word_length, [normal], False, None, False, None, ())
    return vectorize(texts, steps, dtype, fixed)[:2]
