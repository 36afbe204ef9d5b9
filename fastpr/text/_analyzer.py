"""From a vectorizer's parameters to the steps that prepare and cut its texts."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from sklearn.feature_extraction import text as sklearn_text

from ..backend.core import check_choice, check_flag
from ..backend.text import Analyzer, check_texts, make_analyzer, to_nfc

# The patterns that the compiled code knows: whole runs of at least some word characters.
PLAIN_PATTERN = re.compile(r"(?:\(\?u\))?(?:\\b)?((?:\\w)+)(?:\+|\{([1-9]\d{0,2}),\})(?:\\b)?")


def _strip_marks(text: str) -> str:
    """Do as scikit-learn's `strip_accents_unicode`, whose loop takes longer than the counting."""
    text = unicodedata.normalize("NFKD", text)
    for mark in filter(unicodedata.combining, () if text.isascii() else set(text)):
        text = text.replace(mark, "")
    return text


ACCENT_STRIPPERS = {"ascii": sklearn_text.strip_accents_ascii, "unicode": _strip_marks}


def build_analyzer(options: Any) -> Analyzer:
    """Return the steps that a vectorizer's parameters ask for."""
    steps: list[Callable[[str], str]] = [to_nfc]
    if options.preprocessor is not None:
        steps.append(functools.partial(_preprocess, options.preprocessor))
    else:
        steps += [str.lower] * check_flag("lowercase", options.lowercase)
        if options.strip_accents is not None:
            steps.append(check_choice("strip_accents", options.strip_accents, ACCENT_STRIPPERS))
    whitespace = check_choice("whitespace", options.whitespace, {"collapse": True, "keep": False})
    analyzer = make_analyzer(
        options.analyzer,
        options.ngram_range,
        min_word_length=2,
        preprocessors=steps,
        collapse_whitespace=whitespace,
        unmasked=_unmasked(options),
    )
    split = options.tokenizer
    if split is None and options.token_pattern is not None:
        split = compile_token_pattern(options.token_pattern).findall
    if split is not None:
        analyzer = with_tokenizer(analyzer, split)
    if options.analyzer != "word" and (analyzer.tokenizer or options.stop_words is not None):
        raise ValueError("token_pattern, tokenizer and stop_words need analyzer='word'")
    stop_words = check_stop_words(options.stop_words) or ()
    return analyzer._replace(stop_words=frozenset(map(build_normalizer(options), stop_words)))


def with_tokenizer(analyzer: Analyzer, split: Callable[[str], Iterable[str]]) -> Analyzer:
    """Return an analyzer with the words of `split`, which the kernel finds itself if it can."""
    pattern = getattr(split, "__self__", None)
    if (
        isinstance(pattern, re.Pattern)
        and (split, pattern.flags) == (pattern.findall, re.UNICODE)
        and (plain := PLAIN_PATTERN.fullmatch(pattern.pattern))
    ):
        shortest = plain[1].count("w") - 1 + int(plain[2] or 1)
        return analyzer._replace(min_word_length=shortest, splits_at_marks=True)
    return analyzer._replace(tokenizer=split)


def compile_token_pattern(token_pattern: Any) -> re.Pattern[str]:
    """Return a pattern whose `findall` gives strings."""
    try:
        pattern = re.compile(token_pattern)
    except (TypeError, re.error) as error:
        raise ValueError(f"token_pattern must be a regular expression: {error}") from None
    if pattern.groups > 1:
        raise ValueError("token_pattern may have at most one capturing group")
    return pattern


def check_stop_words(stop_words: Any) -> frozenset[str] | None:
    """Return the words of a collection, or of a list that is named."""
    if isinstance(stop_words, str):
        return check_choice("stop_words", stop_words, {"english": sklearn_text.ENGLISH_STOP_WORDS})
    return None if stop_words is None else frozenset(check_texts("stop_words", stop_words))


def build_normalizer(options: Any) -> Callable[[str], str]:
    """Return what brings a given n-gram or stop word to the Unicode form of the texts."""
    # Stripping accents leaves some letters decomposed, such as those of Korean.
    return str.__str__ if options.strip_accents == "unicode" else to_nfc


def _unmasked(options: Any) -> tuple[str, ...] | None:
    if options.unmasked is None:
        return None
    words = tuple(map(build_normalizer(options), check_texts("unmasked", options.unmasked)))
    if options.analyzer != "token" and (words or options.analyzer != "char"):
        raise ValueError("unmasked needs analyzer='token', or if it is empty, 'char'")
    return words


def _preprocess(preprocessor: Callable[[str], str], text: str) -> str:
    return next(check_texts("the preprocessor's results", [preprocessor(text)]))
