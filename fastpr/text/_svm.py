"""Attribution by support vector and support tensor machines."""

import re
from typing import Any, NamedTuple

import numpy as np

from ..backend.core import Array
from ..backend.text import inner_products, root_rows, scaled_rows, standardize
from ._profiles import Profile
from ._vectorizer import NgramVectorizer

# The 3-grams of Plakias and Stamatatos (2008), which fill a 50×50 matrix.
N_CHAR3GRAMS = 2500
# Wrapping may break a line after a hyphen, where there was no space.
BROKEN_COMPOUND = re.compile(r"-(?<=\S-)\s+")


class SVMScorer(NamedTuple):
    """A published pipeline, whose `classifier` votes, or without one, the default of format 1."""

    profiles: list[Profile]
    coef: Array
    classifier: Any

    def prepare(self, text: str) -> str:
        """Return a text as this method reads it."""
        if self.classifier is None:
            return BROKEN_COMPOUND.sub("-", text.strip())
        return unify_line_ends(text)

    def _features(self, texts: list[str]) -> tuple[Array, Array]:
        counts = [profile.vectorizer.transform(texts) for profile in self.profiles]
        views = [
            standardize(root_rows(view, None), offset, scale)
            if self.classifier is None
            else scaled_rows(view, offset, scale)
            for view, (_, offset, scale, _) in zip(counts, self.profiles, strict=True)
        ]
        return np.hstack(views) * len(views) ** -0.5, np.diff(sum(view.indptr for view in counts))

    def scores(self, texts: list[str]) -> tuple[Array, Array]:
        """Return a column for each author, and how many known n-grams each text has."""
        X, n_known = self._features(texts)
        if self.classifier is None:
            scores = inner_products(X, self.coef)
        else:
            scores = self.classifier.decision_function(X).reshape(len(X), -1)
        return scores * [-0.5, 0.5] if scores.shape[1] == 1 else scores, n_known

    def lead(self, text: str, winner: int, loser: int) -> Array:
        """Return each n-gram's part of one author's lead over another."""
        if len(self.coef) == 1:
            weights = self.coef[0] * (winner - loser)
        elif self.classifier is None:
            weights = self.coef[winner] - self.coef[loser]
        else:
            weights = self.coef[self.classifier._machine_of(winner, loser)] * np.sign(
                loser - winner
            )
        return self._features([text])[0][0] * weights


def unify_line_ends(text: str) -> str:
    """Return a text with Unix line ends. The published pipelines keep other white space."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def fit_svm(texts: list[str], labels: Array, classifier: Any) -> SVMScorer:
    """Train a classifier on the commonest 3-grams, each scaled by its maximum."""
    settings: dict[str, Any] = {
        "ngram_range": (3, 3),
        "lowercase": False,
        "whitespace": "keep",
        "norm": "length",
    }
    counter = NgramVectorizer(**settings)
    frequencies = counter.fit_transform(map(unify_line_ends, texts))
    # Ranked by counts, many 3-grams would tie for the last places.
    kept = np.sort(np.argsort(-np.ravel(frequencies.sum(axis=0)), kind="stable")[:N_CHAR3GRAMS])
    vectorizer = NgramVectorizer(**settings, vocabulary=[counter.ngrams_[j] for j in kept]).fit(())
    frequencies = frequencies[:, kept]
    profile = Profile(vectorizer, np.zeros(len(kept)), 1 / frequencies.max(axis=0).toarray()[0])
    classifier.fit(scaled_rows(frequencies, profile.offset, profile.scale), labels)
    return SVMScorer([profile], np.array(classifier.coef_), classifier)
