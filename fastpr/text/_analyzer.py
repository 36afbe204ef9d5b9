"""From a vectorizer's parameters to the steps that prepare and cut its texts."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

from sklearn.feature_extraction import text as sklearn_text

from ..backend.core import check_choice, check_flag
from ..backend.text import Analyzer, check_texts, make_analyzer, to_nfc, word_pattern

# The patterns that the compiled code knows, and their shortest words.
PLAIN_PATTERNS = {
    None: 2,
    r"(?u)\b\w\w+\b": 2,
    r"\b\w\w+\b": 2,
    r"(?u)\b\w+\b": 1,
    r"\b\w+\b": 1,
    r"\w+": 1,
}
ACCENT_STRIPPERS = {
    "ascii": sklearn_text.strip_accents_ascii,
    "unicode": sklearn_text.strip_accents_unicode,
}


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
        min_word_length=PLAIN_PATTERNS.get(options.token_pattern, 1),
        preprocessors=steps,
        collapse_whitespace=whitespace,
        splits_at_marks=options.token_pattern is not None,
        unmasked=_unmasked(options),
    )
    is_plain = options.token_pattern in PLAIN_PATTERNS
    if is_plain and options.tokenizer is None and options.stop_words is None:
        return analyzer
    if options.analyzer != "word":
        raise ValueError("token_pattern, tokenizer and stop_words need analyzer='word'")
    return analyzer._replace(tokenizer=_build_tokenizer(options))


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


def _build_tokenizer(options: Any) -> Callable[[str], Iterable[str]]:
    split = options.tokenizer
    if split is None and options.token_pattern is None:
        split = word_pattern(PLAIN_PATTERNS[None]).findall
    elif split is None:
        try:
            pattern = re.compile(options.token_pattern)
        except (TypeError, re.error) as error:
            raise ValueError(f"token_pattern must be a regular expression: {error}") from None
        if pattern.groups > 1:
            raise ValueError("token_pattern may have at most one capturing group")
        split = pattern.findall
    if isinstance(options.stop_words, str):
        lists = {"english": sklearn_text.ENGLISH_STOP_WORDS}
        stop_words = check_choice("stop_words", options.stop_words, lists)
    else:
        given = () if options.stop_words is None else options.stop_words
        stop_words = set(map(build_normalizer(options), check_texts("stop_words", given)))
    return lambda text: [word for word in split(text) if word not in stop_words]
