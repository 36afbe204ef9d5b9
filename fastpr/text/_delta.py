"""Attribution by Delta: the distance between standardised frequencies of the commonest words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..backend.core import Array, check_choice, check_integer
from ..backend.text import Distance, delta, delta_terms, fit_z_scores
from ._cleaning import clean
from ._known import TextChunks
from ._profiles import Profile
from ._vectorizer import NgramVectorizer
from ._words import commonest_words, word_shares

# The number of words that suits each distance.
DEFAULT_WORDS = {"cosine": 2000, "burrows": 150}
MAX_WORDS = 20_000


class DeltaScorer(NamedTuple):
    """The authors' mean z-scores, in `coef`. A score is minus the Delta to them."""

    profiles: list[Profile]
    coef: Array
    distance: Distance

    def prepare(self, text: str) -> str:
        """Return a text as this method reads it."""
        return clean(text)

    def _z_scores(self, texts: list[str]) -> tuple[Array, Array]:
        vectorizer, offset, scale, _ = self.profiles[0]
        shares = word_shares(vectorizer, texts)
        return (shares - offset) * scale, np.count_nonzero(shares, axis=1)

    def scores(self, texts: list[str]) -> tuple[Array, Array]:
        """Return a column for each author, and how many known words each text has."""
        Z, n_known = self._z_scores(texts)
        return -delta(Z, self.coef, self.distance), n_known

    def lead(self, text: str, winner: int, loser: int) -> Array:
        """Return each word's part of one author's lead over another."""
        z = self._z_scores([text])[0][0]
        near, far = (delta_terms(z, self.coef[k], self.distance) for k in (winner, loser))
        return far - near


def count_of_words(distance: str, n_words: int | None) -> int:
    """Return how many of the commonest words a Delta takes."""
    usual = check_choice("distance", distance, DEFAULT_WORDS)
    return usual if n_words is None else check_integer("n_words", n_words, 1, MAX_WORDS)


def fit_word_profile(
    texts: Sequence[str], n_words: int, weights: Array | None = None
) -> tuple[Profile, Array]:
    """Return the profile of the commonest words, and the texts' z-scores."""
    if not (words := commonest_words(texts, n_words)):
        raise ValueError("the texts hold no words")
    vectorizer = NgramVectorizer(analyzer="token", vocabulary=words).fit(())
    shares = word_shares(vectorizer, texts)
    offset, scale = fit_z_scores(shares, weights)
    return Profile(vectorizer, offset, scale), (shares - offset) * scale


def fit_delta(chunks: TextChunks, n_words: int, distance: Distance) -> DeltaScorer:
    """Standardise over chunks of one length, so that how the files are cut does not matter."""
    weights = chunks.weights
    profile, Z = fit_word_profile(chunks.texts, n_words, weights)
    means = np.zeros((chunks.labels.max() + 1, Z.shape[1]))
    np.add.at(means, chunks.labels, Z * weights[:, None])
    return DeltaScorer([profile], means, distance)
