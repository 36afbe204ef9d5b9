"""The words that one author prefers to another."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..backend.core import check_integer
from ._cleaning import check_documents, clean
from ._known import MAX_CHUNK_LENGTH
from ._words import cut, word_table

# Segments shrink to give the shorter side this many, but no further than about 100 words.
MIN_SEGMENTS, MIN_SEGMENT_LENGTH = 10, 500


class Marker(NamedTuple):
    """A word, its Zeta, and the share of each side's segments that hold it."""

    word: str
    zeta: float
    share: float
    other_share: float


class Contrast(NamedTuple):
    """The words that one side prefers and avoids, from the strongest down."""

    preferred: list[Marker]
    avoided: list[Marker]


def zeta(texts: Iterable[str], others: Iterable[str], n: int = 20) -> Contrast:
    """List the words that some texts prefer and avoid against others, by Craig's Zeta.

    Both sides are cut into segments of about 2,000 words, or fewer if one side is short. Zeta is
    the share of one side's segments that hold a word, less that of the other's: from -1 to 1.

    Parameters
    ----------
    texts, others : iterable of str
        The two sides, such as two authors' works.
    n : int, default=20
        The most words in each list.

    Returns
    -------
    preferred, avoided : list of named tuples
        Each `word` in lower case, its `zeta`, its `share` and its `other_share`.

    Examples
    --------
    >>> from fastpr import zeta
    >>> preferred, avoided = zeta(["We read whilst it rained."], ["We read while it rained."])
    >>> preferred[0].word, avoided[0].word
    ('whilst', 'while')
    """
    n = check_integer("n", n, 1)
    sides = [
        " ".join(map(clean, check_documents(*side)))
        for side in (("texts", texts), ("others", others))
    ]
    if not all(sides):
        raise ValueError("texts and others must each hold a text")
    length = min(max(min(map(len, sides)) // MIN_SEGMENTS, MIN_SEGMENT_LENGTH), MAX_CHUNK_LENGTH)
    ours, theirs = (cut(side, length) for side in sides)
    counts, words = word_table(ours + theirs)
    shares, other_shares = (
        side.getnnz(axis=0) / side.shape[0] for side in (counts[: len(ours)], counts[len(ours) :])
    )
    values = shares - other_shares

    def markers(sign: int) -> list[Marker]:
        strongest = [
            j for j in np.argsort(-sign * values, kind="stable")[:n] if sign * values[j] > 0
        ]
        return [
            Marker(words[j], float(values[j]), float(shares[j]), float(other_shares[j]))
            for j in strongest
        ]

    return Contrast(markers(1), markers(-1))
