"""How texts are cut into n-grams, and the checks of both."""

import reprlib
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.text.ngrams import Unit
from ..core.checks import check_choice, check_integer

UNITS = {
    "char": Unit.CHARACTERS,
    "char_wb": Unit.PADDED_WORDS,
    "word": Unit.WORDS,
    "token": Unit.TOKENS,
}
# Far fewer than the units that the kernel lays out at a time.
MAX_NGRAM_LENGTH = 64
# Keeps every count within 32 bits.
MAX_TEXT_LENGTH = 2**30


class Analyzer(NamedTuple):
    """The steps from a text to its n-grams."""

    kind: str  # "char", "char_wb", "word" or "token"
    min_n: int
    max_n: int
    min_word_length: int
    preprocessors: Sequence[Callable[[str], str]]  # applied to each text, in turn
    collapse_whitespace: bool = False
    tokenizer: Callable[[str], Iterable[str]] | None = None  # finds words in the kernel's place
    splits_at_marks: bool = False  # as Python's \w does
    unmasked: tuple[str, ...] | None = None  # other words, or all letters, become asterisks
    stop_words: frozenset[str] = frozenset()  # skipped before words are joined

    @property
    def unit(self) -> Unit:
        """What the kernel makes n-grams of."""
        if self.tokenizer is not None:
            return Unit.GIVEN_TOKENS
        unit = UNITS[self.kind]
        return Unit.ALPHANUMERICS if unit == Unit.WORDS and self.splits_at_marks else unit


def make_analyzer(kind: str, ngram_range: Any, **options: Any) -> Analyzer:
    """Return an analyzer whose kind and range of n are checked."""
    check_choice("analyzer", kind, UNITS)
    try:
        min_n, max_n = ngram_range
    except (TypeError, ValueError):
        raise TypeError(f"ngram_range must be a pair such as (3, 3), not {ngram_range!r}") from None
    min_n = check_integer("ngram_range[0]", min_n, 1, MAX_NGRAM_LENGTH)
    max_n = check_integer("ngram_range[1]", max_n, min_n, MAX_NGRAM_LENGTH)
    return Analyzer(kind, min_n, max_n, **options)


def join_tokens(tokens: Iterable[str]) -> str:
    """Return some tokens, each followed by one character that none of them holds."""
    tokens = [*tokens, ""]
    try:
        joined = "\0".join(tokens)
    except TypeError:
        other = next(token for token in tokens if not isinstance(token, str))
        raise TypeError(f"tokens must be strings, but one is {reprlib.repr(other)}") from None
    if joined.count("\0") < len(tokens):
        return joined
    used = set(joined)
    for end in map(chr, range(sys.maxunicode + 1)):
        if end not in used:
            return end.join(tokens)
    raise ValueError("the tokens of one text may not hold every code point")


def to_nfc(text: str) -> str:
    """Return a text with its accents composed."""
    return unicodedata.normalize("NFC", text)


def plain_items(texts: Any) -> Iterable[Any]:
    """Return an iterable whose items are Python's own objects."""
    if hasattr(texts, "to_pylist"):  # pyarrow, whose items are scalars of its own
        return texts.to_pylist()
    # The items of xarray and Dask are arrays.
    return np.asarray(texts) if hasattr(texts, "chunks") else texts


def check_texts(name: str, texts: Any) -> Iterator[str]:
    """Yield the strings of an iterable, refusing anything else."""
    if (
        isinstance(texts, str | bytes)
        or not isinstance(texts, Iterable)
        or getattr(texts, "ndim", 1) != 1
    ):
        raise TypeError(
            f"{name} must be a flat iterable of strings, not one {type(texts).__name__}"
        )
    for position, text in enumerate(plain_items(texts)):
        if not isinstance(text, str):
            raise TypeError(f"{name}[{position}] must be a string, not {type(text).__name__}")
        if len(text) > MAX_TEXT_LENGTH:
            raise ValueError(
                f"{name}[{position}] has more than {MAX_TEXT_LENGTH:,} characters; split it"
            )
        yield text
