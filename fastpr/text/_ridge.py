"""The default method: ridge regression on five views of a text, calibrated on held-out works."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..backend.core import FLOAT32, Array, map_threads, split_rows
from ..backend.text import (
    EXCERPT_DIVISORS,
    Calibration,
    HeldOut,
    fit_calibration,
    fit_scaling,
    inner_products,
    mean_shares,
    ridge_duals,
    root_rows,
    row_weights,
    standardize,
)
from ._cleaning import clean
from ._known import NO_FOLD, TextChunks
from ._profiles import Profile
from ._vectorizer import NgramVectorizer
from ._words import commonest_words, cut, spread, word_shares


class View(NamedTuple):
    """One kind of n-gram, and its weight in the sum of scores."""

    analyzer: Any
    ngram_range: tuple[int, int]
    max_features: int
    is_masked: bool  # hides the subject: all letters, or all but the commonest words
    weight: float
    lowercase: bool = False


VIEWS = (
    View("char", (2, 5), 15_000, False, 0.29),
    View("token", (1, 2), 10_000, False, 0.35),
    View("token", (1, 3), 5_000, True, 0.14),
    View("char", (1, 6), 2_000, True, 0.08),
    View("token", (1, 1), 5_000, False, 0.14, lowercase=True),
)
N_COMMON_WORDS = 200
# So many characters of known text bear twice the n-grams, since rarer ones then recur.
LARGE_CORPUS = 4_000_000
# Chunks that are scored together, as up to 60 MB of dense rows.
CHUNKS_AT_ONCE = 500
MAX_EXCERPTS = 150
# The chunks of an author's fold are alike, and worth this many independent ones.
OBSERVATIONS_PER_FOLD = 6
# With two authors none can be left out. An outsider's best score is about this much of theirs.
OUTSIDER_RATIO = 0.4
# A text with this much of the usual share of common words is in another language, or is not.
FOREIGN, NATIVE = 0.35, 0.55


class RidgeScorer(NamedTuple):
    """Each author's weights, in `coef`, for the columns of all views."""

    profiles: list[Profile]
    coef: Array
    chunk_length: int
    common_share: float  # of the commonest words, in the author who has least of them
    calibration: Calibration

    def prepare(self, text: str) -> str:
        """Return a text as this method reads it."""
        return clean(text)

    def _views(self, chunks: list[str]) -> Iterator[tuple[Any, Array, Array]]:
        """Yield each view's counts, features and weights."""
        first = 0
        for vectorizer, offset, scale, shares in self.profiles:
            counts = vectorizer.transform(chunks)
            X = standardize(root_rows(counts, shares), offset, scale)
            yield counts, X, self.coef[:, first : (first := first + len(offset))]

    def scores(self, texts: list[str]) -> tuple[Array, Array]:
        """Return a column for each author, and how many known n-grams each text has.

        A long text gets the mean of its chunks' scores.
        """
        pieces = [cut(text, self.chunk_length) for text in texts]
        chunks = [chunk for own in pieces for chunk in own]
        scores, n_known = np.zeros((len(chunks), len(self.coef))), np.zeros(len(chunks), int)
        for block in split_rows(len(chunks), CHUNKS_AT_ONCE):
            for view, (counts, X, coef) in zip(VIEWS, self._views(chunks[block]), strict=True):
                scores[block] += inner_products(X, coef.astype(float))
                n_known[block] += np.diff(counts.indptr) * (not view.is_masked)
        sizes = np.array(list(map(len, pieces)))
        starts = sizes.cumsum() - sizes
        return np.add.reduceat(scores, starts) / sizes[:, None], np.add.reduceat(n_known, starts)

    def lead(self, text: str, winner: int, loser: int) -> Array:
        """Return each n-gram's part of one author's lead over another."""
        chunks, total = cut(text, self.chunk_length), np.zeros(self.coef.shape[1])
        for block in split_rows(len(chunks), CHUNKS_AT_ONCE):
            total += np.concatenate([X.sum(axis=0) for _, X, _ in self._views(chunks[block])])
        return total / len(chunks) * (self.coef[winner] - self.coef[loser])

    def probabilities(self, texts: list[str], scores: Array) -> tuple[Array, Array]:
        """Return each author's probability if a candidate wrote the text, and that of the if."""
        # In another language the scores mean nothing, however high they are.
        native = np.ones(len(texts))
        if self.common_share > 0:
            shares = _common_shares(self.profiles[2].vectorizer.unmasked, texts)
            native = np.interp(shares / self.common_share, (FOREIGN, NATIVE), (1e-3, 1))
        lengths = _log_lengths(texts, self.chunk_length)
        closed, is_candidate = self.calibration.probabilities(scores * native[:, None], lengths)
        return closed, is_candidate * native


def _log_lengths(texts: list[str], chunk_length: int) -> Array:
    return np.log(np.clip(list(map(len, texts)), 1, chunk_length) / chunk_length)


def _common_shares(words: Any, texts: list[str]) -> Array:
    if not words:
        return np.zeros(len(texts))
    vectorizer = NgramVectorizer(analyzer="token", lowercase=False, vocabulary=words)
    return word_shares(vectorizer, texts).sum(axis=1)


def fit_ridge(chunks: TextChunks, penalty: float, *, calibrate: bool) -> RidgeScorer:
    """Fit each view, and if asked, score the held-out folds as well."""
    texts, labels, sizes = chunks.texts, chunks.labels, chunks.sizes
    weights = row_weights(labels, sizes)
    words = commonest_words(texts, N_COMMON_WORDS, lowercase=False)
    trials = _Trials(chunks) if calibrate and (chunks.folds != NO_FOLD).any() else None
    profiles, coefs, is_large = [], [], sum(map(len, texts)) >= LARGE_CORPUS
    for view in VIEWS:
        vectorizer = NgramVectorizer(
            analyzer=view.analyzer,
            ngram_range=view.ngram_range,
            lowercase=view.lowercase,
            max_features=view.max_features * (1 + is_large),
            dtype=FLOAT32,
            unmasked=(words if view.analyzer == "token" else []) if view.is_masked else None,
        )
        counts = vectorizer.fit_transform(texts)
        shares = mean_shares(counts, weights)
        X = root_rows(counts, shares)
        del counts
        profile = Profile(vectorizer, *fit_scaling(X, weights), shares)
        standardize(X, profile.offset, profile.scale)
        gram = inner_products(X, X)
        # The features are centred, so the intercept is next to nothing.
        duals, _ = ridge_duals(gram, labels, sizes, penalty)
        coefs.append(inner_products((view.weight * duals.T).astype(FLOAT32), X.T))
        profiles.append(profile)
        if trials:
            trials.add_view(profile, X, gram, penalty, view.weight)
        del X
    common_share = np.bincount(labels, chunks.weights * _common_shares(words, texts)).min()
    calibration = trials.calibration() if trials else Calibration()
    return RidgeScorer(profiles, np.hstack(coefs), chunks.length, float(common_share), calibration)


class _Trials:
    """The scores of held-out chunks and of excerpts from them, summed over the views.

    Each fold is scored twice: by all authors' other works, and without some of the authors,
    who then stand for outsiders.
    """

    def __init__(self, chunks: TextChunks) -> None:
        self.chunks, n_authors = chunks, chunks.labels.max() + 1
        held = np.flatnonzero(chunks.folds != NO_FOLD)
        cut_from = held[spread(len(held), MAX_EXCERPTS)]
        self.excerpts = [
            chunks.texts[i][: len(chunks.texts[i]) // divisor]
            for divisor in EXCERPT_DIVISORS
            for i in cut_from
        ]
        sources = np.concatenate(
            [np.arange(len(chunks.texts)), *[cut_from] * len(EXCERPT_DIVISORS)]
        )
        self.labels, self.folds = chunks.labels[sources], chunks.folds[sources]
        # The rows to train on and those to score, for candidates and for outsiders.
        self.splits: list[tuple[Array, Array, bool]] = []
        n_folds = chunks.folds.max() + 1
        period = max(n_folds, 3)
        for fold in range(n_folds):
            trained, tested = chunks.folds != fold, self.folds == fold
            self.splits.append((trained, tested, False))
            outside = np.arange(n_authors) % period == fold
            if n_authors > 2 and outside.any():
                self.splits.append((trained & ~outside[chunks.labels], outside[self.labels], True))
        self.scores: list[Any] = [0] * len(self.splits)

    def add_view(
        self, profile: Profile, X: Array, gram: Array, penalty: float, weight: float
    ) -> None:
        vectorizer, offset, scale, shares = profile
        excerpts = standardize(
            root_rows(vectorizer.transform(self.excerpts), shares), offset, scale
        )
        products, sizes = np.vstack([gram, inner_products(excerpts, X)]), self.chunks.sizes

        def score(position: int) -> None:
            trained, tested, _ = self.splits[position]
            labels = np.unique(self.chunks.labels[trained], return_inverse=True)[1]
            duals, intercept = ridge_duals(
                gram[np.ix_(trained, trained)], labels, sizes[trained], penalty
            )
            scores = inner_products(products[np.ix_(tested, trained)], duals.T) + intercept
            self.scores[position] += weight * scores

        map_threads(score, range(len(self.splits)))

    def calibration(self) -> Calibration:
        lengths = _log_lengths(self.chunks.texts + self.excerpts, self.chunks.length)
        _, cell, counts = np.unique(
            np.c_[self.labels, self.folds], axis=0, return_inverse=True, return_counts=True
        )
        weights = np.minimum(OBSERVATIONS_PER_FOLD / counts[cell.ravel()], 1)
        sides: dict[bool, list[HeldOut]] = {False: [], True: []}
        for (_, tested, is_outside), scores in zip(self.splits, self.scores, strict=True):
            kept = scores.max(axis=1, keepdims=True) if is_outside else scores
            sides[is_outside].append(
                HeldOut(kept, self.labels[tested], lengths[tested], weights[tested])
            )
        candidates = _joined(sides[False])
        if not sides[True]:
            return fit_calibration(
                candidates, candidates._replace(scores=OUTSIDER_RATIO * candidates.scores)
            )
        return fit_calibration(candidates, _joined(sides[True]))


def _joined(parts: list[HeldOut]) -> HeldOut:
    return HeldOut(*map(np.concatenate, zip(*parts, strict=True)))
