"""Which n-grams get a column: those given, or those chosen by their frequencies."""

import functools
import numbers
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.text.csr import add_frequencies
from ..._kernels.text.ngrams import Counter, Vocabulary
from ..core.checks import Array, check_integer
from ..core.threads import map_threads
from .analyzer import check_texts
from .csr import Batch


def check_vocabulary(vocabulary: Any, normalize: Callable[[str], str]) -> list[str]:
    """Return the n-grams of a sequence, a set or a mapping, in the order of their columns."""
    ngrams = list(check_texts("vocabulary", vocabulary))
    if isinstance(vocabulary, Mapping):
        if set(vocabulary.values()) != set(range(len(ngrams))):
            raise ValueError(
                f"vocabulary must map its n-grams to the columns 0 to {len(ngrams) - 1}"
            )
        ngrams.sort(key=vocabulary.__getitem__)
    elif isinstance(vocabulary, Set):
        ngrams.sort()
    # A subclass of str, such as NumPy's, becomes a plain one.
    return [str.__str__(normalize(ngram)) for ngram in ngrams]


class FixedVocabulary:
    """N-grams in the order of their columns, ready to be counted by many calls and threads."""

    def __init__(self, ngrams: list[str]) -> None:
        self.ngrams, self.ids = ngrams, Vocabulary(ngrams, fixed=True)
        if self.ids.size != len(ngrams):
            raise ValueError("vocabulary holds the same n-gram twice")
        # By their options. A new counter would first clear a count for every n-gram.
        self.idle_counters: dict[tuple[Any, ...], list[Counter]] = {}

    @functools.cached_property
    def columns(self) -> dict[str, int]:
        """The column of each n-gram."""
        return {ngram: column for column, ngram in enumerate(self.ngrams)}


class FrequencyLimits(NamedTuple):
    """Which n-grams to keep. The names are those of scikit-learn's `CountVectorizer`."""

    min_df: float  # a number of texts or, if a float, their share
    max_df: float
    max_features: int | None
    binary: bool  # rank by document frequency, and not by term frequency
    # Leave ties to `argsort` on counts of this type, as scikit-learn does.
    tie_type: np.dtype | None = None


class NgramCounts(NamedTuple):
    """How common each n-gram is. These add up over blocks of texts, and they pickle."""

    vocabulary: Vocabulary
    tf: Array  # (n_ids,): term frequency, the occurrences in all texts
    df: Array  # (n_ids,): document frequency, the texts that hold it
    n_texts: int

    def select(self, limits: FrequencyLimits | None) -> Array:
        """Return the ids of the commonest n-grams within the limits, in the order of strings.

        Of those that tie for the last places, the first in that order stay, but for a `tie_type`.
        """
        if limits is None:
            return self.vocabulary.sorted(np.arange(len(self.df)))
        min_df = _check_df("min_df", limits.min_df, self.n_texts)
        max_df = _check_df("max_df", limits.max_df, self.n_texts)
        limit = limits.max_features
        limit = len(self.df) if limit is None else check_integer("max_features", limit, 1)
        if len(self.df) == 0:
            raise ValueError(
                "empty vocabulary: the texts are missing, empty or shorter than an n-gram, "
                "or hold only stop words"
            )
        if max_df < min_df:
            raise ValueError(f"max_df stands for {max_df:g} texts, fewer than min_df's {min_df:g}")
        ids = np.flatnonzero((min_df <= self.df) & (self.df <= max_df))
        if len(ids) == 0:
            raise ValueError("no n-gram remains; lower min_df or raise max_df")
        frequencies = self.df if limits.binary else self.tf
        if len(ids) > limit and limits.tie_type is not None:
            ids = self.vocabulary.sorted(ids)
            return ids[np.sort(np.argsort(-frequencies[ids].astype(limits.tie_type))[:limit])]
        if len(ids) > limit:
            counts = frequencies[ids]
            cutoff = np.partition(counts, -limit)[-limit]
            tied = self.vocabulary.sorted(ids[counts == cutoff])
            ids = np.concatenate((ids[counts > cutoff], tied))[:limit]
        return self.vocabulary.sorted(ids)

    def ngrams(self, limits: FrequencyLimits | None) -> list[str]:
        """Return the n-grams that `select` keeps."""
        return self.vocabulary.strings(self.select(limits))

    def merge(self, other: "NgramCounts") -> "NgramCounts":
        """Return the counts of both blocks of texts."""
        return _add_counts([self, other])[0]


def _check_df(name: str, bound: Any, n_texts: int) -> float:
    """Return a bound on document frequency as a number of texts."""
    if isinstance(bound, numbers.Integral):
        return check_integer(name, bound, 1)
    if not isinstance(bound, numbers.Real) or not 0 <= float(bound) <= 1:
        raise ValueError(f"{name} must be a number of texts or a share from 0 to 1, not {bound!r}")
    return float(bound) * n_texts


def _add_counts(terms: Sequence[NgramCounts]) -> tuple[NgramCounts, dict[Vocabulary, Array]]:
    """Return the sum of some counts, and the ids that each one's vocabulary has in it.

    The first one's vocabulary grows to be the sum's. Its own counts stay valid.
    """
    first, *others = terms
    merged = first.vocabulary
    new_ids = {merged: np.arange(merged.size, dtype=np.int32)}
    new_ids |= {other.vocabulary: merged.merge(other.vocabulary) for other in others}
    tf, df = np.zeros((2, merged.size), np.int64)
    tf[: len(first.tf)], df[: len(first.df)] = first.tf, first.df
    for other in others:
        ids = new_ids[other.vocabulary][: len(other.tf)]
        np.add.at(tf, ids, other.tf)
        np.add.at(df, ids, other.df)
    return NgramCounts(merged, tf, df, sum(term.n_texts for term in terms)), new_ids


def sum_batches(batches: Sequence[Batch]) -> tuple[NgramCounts, dict[Vocabulary, Array]]:
    """Return the counts of all batches, and the ids that each vocabulary has in them."""

    def sum_own(vocabulary: Vocabulary) -> NgramCounts:
        own = [batch for batch in batches if batch.vocabulary is vocabulary]
        tf, df = np.zeros((2, vocabulary.size), np.int64)
        for batch in own:
            add_frequencies(batch.pairs, tf, df)
        return NgramCounts(vocabulary, tf, df, sum(len(batch.totals) for batch in own))

    vocabularies = list(dict.fromkeys(batch.vocabulary for batch in batches)) or [Vocabulary()]
    return _add_counts(map_threads(sum_own, vocabularies))
