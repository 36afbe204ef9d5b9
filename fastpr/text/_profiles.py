"""From counts of n-grams to the features that authors are told apart by."""

from typing import Any, NamedTuple

import numpy as np

from ..backend.core import FLOAT32, FLOAT64, Array, check_array, column_moments
from ._vectorizer import NgramVectorizer

THESIS_NGRAMS = 2500


class Profile(NamedTuple):
    """One kind of n-gram, and how its columns are shifted and scaled."""

    vectorizer: NgramVectorizer
    offset: Array
    scale: Array

    def scaled(self, values: Any) -> Array:
        """Return sparse values as dense, shifted and scaled rows."""
        rows = values.toarray()
        rows -= self.offset
        rows *= self.scale
        return rows

    def direction(self, counts: Any) -> Array:
        """Return how each text departs from the average author, as a row of length 1."""
        rows = self.scaled(_root_shares(counts))
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=FLOAT64))
        rows /= np.where(lengths > 0, lengths, 1).astype(rows.dtype)[:, None]
        return rows

    def occurrences(self, text: str) -> list[tuple[str, int, str]]:
        """Return each column's n-gram, its count in a text, and its analyzer."""
        vectorizer = self.vectorizer
        counts = vectorizer._raw_counts([text])[0].toarray()[0].astype(int).tolist()
        ngrams = vectorizer.get_feature_names_out()
        return [(*pair, vectorizer.analyzer) for pair in zip(ngrams, counts, strict=True)]


def _root_shares(counts: Any) -> Any:
    """Return the square root of each count's share of its row, which evens out the noise."""
    totals = np.repeat(np.ravel(counts @ np.ones(counts.shape[1])), np.diff(counts.indptr))
    roots = np.sqrt(counts.data / totals).astype(FLOAT32)
    return type(counts)((roots, counts.indices, counts.indptr), counts.shape)


def fit_style_profile(
    texts: list[str], labels: Array, analyzer: Any, ngram_range: tuple[int, int], size: int
) -> tuple[Profile, Any]:
    """Return a profile in which every author weighs the same, and the texts' counts."""
    vectorizer = NgramVectorizer(analyzer=analyzer, ngram_range=ngram_range, lowercase=False)
    if analyzer == "word":
        vectorizer.token_pattern = r"\w+"
    counts = vectorizer.set_params(max_features=size).fit_transform(texts)
    weights = 1 / np.bincount(labels)[labels]
    moments = column_moments(check_array("counts", _root_shares(counts), sparse=True), weights)
    # Dividing by the root of the deviation, not all of it, keeps rare n-grams in their place.
    varies = moments.lowest < moments.highest
    scale = np.power(moments.scatter / moments.weight, -0.25, np.zeros(len(varies)), where=varies)
    return Profile(vectorizer, moments.mean.astype(FLOAT32), scale.astype(FLOAT32)), counts


def fit_thesis_profile(texts: list[str]) -> tuple[Profile, Array]:
    """Return the profile of the commonest 3-grams, each scaled by its maximum, and the rows."""
    vectorizer = NgramVectorizer(
        ngram_range=(3, 3), lowercase=False, whitespace="keep", norm="length"
    )
    shares = vectorizer.fit_transform(texts)
    # Ranked by counts, many 3-grams would tie for the last places.
    kept = np.sort(np.argsort(-np.ravel(shares.sum(axis=0)), kind="stable")[:THESIS_NGRAMS])
    vectorizer.set_params(vocabulary=vectorizer.get_feature_names_out()[kept].tolist()).fit(())
    shares = shares[:, kept]
    profile = Profile(vectorizer, np.zeros(len(kept)), 1 / shares.max(axis=0).toarray()[0])
    return profile, profile.scaled(shares)
