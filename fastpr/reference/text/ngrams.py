"""Counting the n-grams of texts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from scipy import sparse


def windows(items: Any, sizes: Iterable[int]) -> list[Any]:
    """Return every run of consecutive items of each size."""
    return [items[i : i + n] for n in sizes for i in range(len(items) - n + 1)]


def ngrams_of(
    text: str, least: int, greatest: int, analyzer: str, min_word_length: int
) -> list[str]:
    """Return the n-grams of one text, each as often as it occurs."""
    sizes = range(least, greatest + 1)
    if analyzer == "char":
        return windows(text, sizes)
    if analyzer == "word":
        words = [word for word in re.findall(r"\w+", text) if len(word) >= min_word_length]
        return [" ".join(run) for run in windows(words, sizes)]
    padded_words = [f" {word} " for word in text.split()]
    return [ngram for word in padded_words for ngram in windows(word, sizes) or [word]]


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

    tallies = [
        Counter(ngrams_of(normal(text), *ngram_range, analyzer, min_word_length)) for text in texts
    ]
    if vocabulary is None:
        vocabulary = {ngram for tally in tallies for ngram in tally}
    if isinstance(vocabulary, Mapping):
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    ngrams = [
        normal(ngram)
        for ngram in (sorted(vocabulary) if isinstance(vocabulary, Set) else vocabulary)
    ]
    column_of = {ngram: column for column, ngram in enumerate(ngrams)}

    rows, columns, counts = [], [], []
    for row, tally in enumerate(tallies):
        for ngram, count in tally.items():
            if ngram in column_of:
                rows.append(row)
                columns.append(column_of[ngram])
                counts.append(count)
    shape = (len(tallies), len(ngrams))
    return sparse.csr_array((counts, (rows, columns)), shape, dtype), ngrams
