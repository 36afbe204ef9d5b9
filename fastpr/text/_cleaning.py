"""Removing what an editor, a typesetter or a library did to a text."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Set

from ..backend.text import check_texts

GUTENBERG_LINE = re.compile(
    r"\*\*\*\s*(START|END)\s+OF\s[^*]{0,40}?PROJECT\s+GUTENBERG(?:[^*]{0,300}\*\*\*|.*)", re.I
)
# Single and double quotes become one mark, since printers swap them, and so do dashes and
# hyphens. Underscores and asterisks stand for italics.
PLAIN_FORMS = {
    "'": '"`´‘’‚‛“”„‟‹›«»′″ʼ「」『』',
    "-": "‐‑‒–—―−⸺⸻",
    "...": "…",
    "oe": "œ",
    "ae": "æ",
    "Oe": "Œ",
    "Ae": "Æ",
    " ": "\n\r\t\v\f\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f",
    "": "_*\xad\u200b\u200e\u200f\u2060\ufeff",
}
# Each starts with a fixed string, which `re` finds many times faster than a choice.
REPEATS = {mark: re.compile(f"{mark}{mark}{mark}*") for mark in " '-"}
SPACE_BEFORE_MARK = re.compile(r" (?=[-'.,;:!?])")


def check_documents(name: str, texts: Iterable[str]) -> list[str]:
    """Return texts that have an order, and of which none is empty."""
    if isinstance(texts, Mapping | Set):
        raise TypeError(f"{name} must be a sequence of strings, not a {type(texts).__name__}")
    checked = [text.removeprefix("\ufeff") for text in check_texts(name, texts)]
    for position, text in enumerate(checked):
        if not text or text.isspace():
            raise ValueError(f"{name}[{position}] is empty")
    return checked


def strip_boilerplate(text: str) -> str:
    """Return what lies between Project Gutenberg's START and END lines, if there are any."""
    before, *rest = GUTENBERG_LINE.split(text)
    if not rest:
        return text
    lines, bodies = [line.upper() for line in rest[::2]], rest[1::2]
    kept = [before] * (lines[0] == "END")
    kept += [body for line, body in zip(lines, bodies, strict=True) if line == "START"]
    return "\n".join(kept)


def fold_typography(text: str) -> str:
    """Return a text with one form of quote, dash, ellipsis and space, and no ligatures."""
    for plain, forms in PLAIN_FORMS.items():
        for form in forms:
            if form in text:
                text = text.replace(form, plain)
    text = REPEATS[" "].sub(" ", unicodedata.normalize("NFKC", text))
    text = SPACE_BEFORE_MARK.sub("", text)
    for mark in "'-":
        text = REPEATS[mark].sub(mark, text.replace(f"{mark} ", mark))
    return text.strip()


def clean(text: str) -> str:
    """Return a text without boilerplate or typography."""
    return fold_typography(strip_boilerplate(text))
