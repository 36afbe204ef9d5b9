"""Undoing what line wrapping does to a text."""

import re

# Wrapping may break a line after a hyphen, where there was no space.
BROKEN_COMPOUND = re.compile(r"-(?<=\S-)\s+")


def join_compounds(text: str) -> str:
    """Return a text without white space after the hyphen that ends a word."""
    return BROKEN_COMPOUND.sub("-", text)
