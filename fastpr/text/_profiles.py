"""From counts of n-grams to the features that authors are told apart by."""

from typing import Any, NamedTuple

import numpy as np

from ..backend.core import Array
from ..backend.text import fit_pareto_scaling, scaled_rows
from ._vectorizer import NgramVectorizer

# The 3-grams of Plakias and Stamatatos (2008), which fill a 50×50 matrix.
N_CHAR3GRAMS = 2500


class Profile(NamedTuple):
    """One kind of n-gram, and how its columns are shifted and scaled."""

    vectorizer: NgramVectorizer
    offset: Array
    scale: Array

    def occurrences(self, text: str) -> list[tuple[str, int, str]]:
        """Return each column's n-gram, its count in a text, and its analyzer."""
        vectorizer = self.vectorizer
        row, ngrams, _ = vectorizer._count([text], vectorizer._fixed_vocabulary())
        counts = row.toarray()[0].astype(int).tolist()
        return [(*pair, vectorizer.analyzer) for pair in zip(ngrams, counts, strict=True)]


def fit_style_profile(
    texts: list[str], labels: Array, analyzer: Any, ngram_range: tuple[int, int], max_features: int
) -> tuple[Profile, Any]:
    """Return a profile in which every author weighs the same, and the texts' counts."""
    vectorizer = NgramVectorizer(analyzer=analyzer, ngram_range=ngram_range, lowercase=False)
    if analyzer == "word":
        vectorizer.token_pattern = r"\w+"
    counts = vectorizer.set_params(max_features=max_features).fit_transform(texts)
    return Profile(vectorizer, *fit_pareto_scaling(counts, labels)), counts


def fit_char3gram_profile(texts: list[str]) -> tuple[Profile, Array]:
    """Return the profile of the commonest 3-grams, each scaled by its maximum, and the rows."""
    vectorizer = NgramVectorizer(
        ngram_range=(3, 3), lowercase=False, whitespace="keep", norm="length"
    )
    frequencies = vectorizer.fit_transform(texts)
    # Ranked by counts, many 3-grams would tie for the last places.
    kept = np.sort(np.argsort(-np.ravel(frequencies.sum(axis=0)), kind="stable")[:N_CHAR3GRAMS])
    vectorizer.set_params(vocabulary=vectorizer.get_feature_names_out()[kept].tolist()).fit(())
    frequencies = frequencies[:, kept]
    profile = Profile(vectorizer, np.zeros(len(kept)), 1 / frequencies.max(axis=0).toarray()[0])
    return profile, scaled_rows(frequencies, profile.offset, profile.scale)
