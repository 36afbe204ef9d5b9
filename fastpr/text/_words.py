"""The words of cleaned texts."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backend.core import Array, check_integer
from ._vectorizer import NgramVectorizer

# Chinese and Japanese put no spaces between words, so each ideograph counts as one.
IDEOGRAPHS = "\u3040-\u9fff\U00020000-\U0003ffff"
SPACED_WORD = re.compile(rf"[{IDEOGRAPHS}]|[^\s{IDEOGRAPHS}]+")
LONG_WORD = 30
MIN_WINDOW, MAX_WINDOW = 250, 2_000
# All windows are held at once.
MAX_WINDOWED_WORDS = 10**8


def count_words(texts: Sequence[str]) -> Array:
    """Return each text's number of words."""
    counter = NgramVectorizer(analyzer="token", lowercase=False, unmasked=(), vocabulary=["*"])
    return counter.transform(texts).toarray()[:, 0]


def word_table(texts: Sequence[str], *, lowercase: bool = True) -> tuple[Any, list[str]]:
    """Return the texts' counts of all their words, and those words."""
    vectorizer = NgramVectorizer(analyzer="token", lowercase=lowercase)
    counts = vectorizer.fit_transform(texts)
    columns = [j for j, token in enumerate(vectorizer.ngrams_) if token[0].isalnum()]
    return counts[:, columns], [vectorizer.ngrams_[j] for j in columns]


def commonest_words(texts: Sequence[str], n_words: int, *, lowercase: bool = True) -> list[str]:
    """Return the commonest words, from the first down."""
    counts, words = word_table(texts, lowercase=lowercase)
    return [words[j] for j in np.argsort(-np.ravel(counts.sum(axis=0)), kind="stable")[:n_words]]


def word_shares(vectorizer: NgramVectorizer, texts: Sequence[str]) -> Array:
    """Return the share of each text's words that each word of a vocabulary has."""
    return vectorizer.transform(texts).toarray() / np.maximum(count_words(texts), 1)[:, None]


def cut(text: str, length: int) -> list[str]:
    """Return equal chunks of about so many characters."""
    n_chunks = max(round(len(text) / length), 1)
    edges = [len(text) * i // n_chunks for i in range(n_chunks + 1)]
    # A cut inside a word would make two that the author never wrote.
    edges[1:-1] = [
        max(text.find(" ", edge, edge + min(LONG_WORD, length // 2)), edge) for edge in edges[1:-1]
    ]
    return [text[start:stop] for start, stop in itertools.pairwise(edges)]


def spread(n_items: int, limit: int) -> Array:
    """Return the positions of at most `limit` evenly spread items."""
    count = min(n_items, limit)
    return (2 * np.arange(count) + 1) * n_items // max(2 * count, 1)


def windows(text: str, size: int | None, step: int | None) -> tuple[Array, Array, list[str]]:
    """Return the word at which each window starts and stops, and its text."""
    places = [*(word.start() for word in SPACED_WORD.finditer(text))] or [0]
    n_words = len(places)
    size = (
        min(max(n_words // 5, MIN_WINDOW), MAX_WINDOW)
        if size is None
        else check_integer("window", size, 1)
    )
    size = min(size, n_words)
    step = max(size // 4, 1) if step is None else check_integer("step", step, 1)
    starts = np.array([*range(0, n_words - size, step), n_words - size])
    if len(starts) * max(size, MIN_WINDOW) > MAX_WINDOWED_WORDS:
        raise ValueError(f"{len(starts):,} windows of {size:,} words are too many; raise the step")
    places.append(len(text))
    return starts, starts + size, [text[places[i] : places[i + size]] for i in starts]
