"""How common each n-gram is: the statistic that adds up over blocks of texts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._kernels.text import csr_rows
from ..core.checks import Array
from ..core.threads import map_threads
from .ngrams import Batch, Lexicon, merge_lexicons


class Census(NamedTuple):
    """For each number of a lexicon, its occurrences and the texts that hold it. It pickles."""

    lexicon: Lexicon
    sums: Array  # of shape (n_ngrams, 2)
    n_texts: int

    def choose(
        self, fewest_texts: float, most_texts: float, most_ngrams: int | None, *, by_texts: bool
    ) -> Array:
        """Return the numbers of the commonest n-grams within bounds on their texts.

        Of those that tie for the last places, the first in the order of strings stay.
        """
        in_texts = self.sums[:, 1]
        numbers = np.flatnonzero((fewest_texts <= in_texts) & (in_texts <= most_texts))
        if most_ngrams is None or len(numbers) <= most_ngrams:
            return numbers
        counts = self.sums[numbers, int(by_texts)]
        least = np.partition(counts, -most_ngrams)[-most_ngrams]
        safe, tied = numbers[counts > least], self.lexicon.sorted(numbers[counts == least])
        return np.concatenate((safe, tied[: most_ngrams - len(safe)]))


def merge_censuses(parts: Sequence[Census]) -> tuple[Census, dict[Lexicon, Array]]:
    """Return the census of all parts, and where each one's lexicon lies in it.

    The first part's lexicon grows to be the whole's. That part stays valid.
    """
    lexicon, renumbered = merge_lexicons(part.lexicon for part in parts)
    sums = np.zeros((lexicon.size, 2), np.int64)
    for part in parts:
        numbers = renumbered[part.lexicon][: len(part.sums)]
        for column in range(2):
            sums[:, column][numbers] += part.sums[:, column]
    return Census(lexicon, sums, sum(part.n_texts for part in parts)), renumbered


def take_census(batches: Sequence[Batch]) -> tuple[Census, dict[Lexicon, Array]]:
    """Return the census of counted texts, and where each batch's lexicon lies in it."""

    def of_one(lexicon: Lexicon) -> Census:
        own = [batch for batch in batches if batch.lexicon is lexicon]
        sums = np.zeros((lexicon.size, 2), np.int64)
        for batch in own:
            csr_rows.add_up(batch.pairs, sums)
        return Census(lexicon, sums, sum(len(batch.totals) for batch in own))

    lexicons = list(dict.fromkeys(batch.lexicon for batch in batches))
    return merge_censuses(map_threads(of_one, lexicons))
