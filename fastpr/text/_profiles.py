"""One kind of n-gram, and how its counts become features."""

from typing import NamedTuple

from ..backend.core import Array
from ._vectorizer import NgramVectorizer


class Profile(NamedTuple):
    """One kind of n-gram, and how its columns are shifted and scaled."""

    vectorizer: NgramVectorizer
    offset: Array
    scale: Array
    shares: Array | None = None  # each n-gram's usual one, to correct for a text's length

    @property
    def analyzer(self) -> str:
        """The name of the kind."""
        if self.vectorizer.lowercase:
            return "lower-case token"
        return "masked " * (self.vectorizer.unmasked is not None) + self.vectorizer.analyzer

    def occurrences(self, text: str) -> list[tuple[str, int, str]]:
        """Return each column's n-gram, its count in a text, and its analyzer."""
        vectorizer = self.vectorizer
        row, ngrams, _ = vectorizer._raw_counts([text], vectorizer._table())
        counts = row.toarray()[0].astype(int).tolist()
        return [(*pair, self.analyzer) for pair in zip(ngrams, counts, strict=True)]
