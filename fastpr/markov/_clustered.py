"""Starts from guesses at the state of each step in a sample."""

import abc
from typing import Any

import numpy as np

from ..backend.core import Array
from ..backend.markov import guessed_transmat, spread_stretches
from ._categorical import CategoricalHMM
from ._kmeans_start import MAX_RETRIED_STATES, MIN_SCREENED_N_ITER, SMOOTHED_STEPS, cluster_labels
from ._table import TableHMM
from ._training import FIRST_START_SHARE, SCREENED_STEPS, TrainingSet

# Wide rows make a sample shorter, down to this many steps.
MAX_GUESSED_VALUES, MIN_GUESSED_STEPS = 2**22, 512
# Quantisation has this many symbols for each state, within these bounds.
SYMBOLS_PER_STATE, MIN_CODEBOOK, MAX_CODEBOOK = 8, 32, 256
QUANTISED_N_ITER = 48


def _by_steps(rows: Array, offsets: Array, n_states: int, rng: np.random.Generator) -> Array:
    return cluster_labels(rows, n_states, rng)


def _by_windows(rows: Array, offsets: Array, n_states: int, rng: np.random.Generator) -> Array:
    """Cluster sums of several steps, which average out noise."""
    shifts = range(-SMOOTHED_STEPS // 2, SMOOTHED_STEPS // 2)
    return cluster_labels(np.array(sum(np.roll(rows, k, 0) for k in shifts)), n_states, rng)


def _by_symbols(rows: Array, offsets: Array, n_states: int, rng: np.random.Generator) -> Array:
    """Model the steps' clusters as symbols. That finds states whose rows lie far apart."""
    n_symbols = min(max(SYMBOLS_PER_STATE * n_states, MIN_CODEBOOK), MAX_CODEBOOK)
    n_symbols = max(min(n_symbols, len(rows) // SYMBOLS_PER_STATE), n_states)
    data = TrainingSet(cluster_labels(rows, n_symbols, rng, 1), offsets, n_symbols)
    model = CategoricalHMM(n_states, n_iter=QUANTISED_N_ITER, random_state=rng).fit(data)
    return model.predict_proba(data.X, np.diff(offsets)).argmax(axis=1)


def _by_chance(rows: Array, offsets: Array, n_states: int, rng: np.random.Generator) -> Array:
    """Draw stretches at random, for wide rows in which k-means finds only outliers."""
    return rng.integers(n_states, size=len(rows))[np.arange(len(rows)) // SMOOTHED_STEPS]


GUESSES = _by_steps, _by_symbols, _by_windows, _by_chance


class ClusteredHMM(TableHMM):
    """A model that starts its emissions from states. Its attempts take the guesses in turn."""

    @abc.abstractmethod
    def _comparable(self, X: Array, summary: Any) -> Array:
        """Return float64 rows without NaN, between which Euclidean distance has a meaning."""

    def _sample(self, data: TrainingSet) -> TrainingSet:
        n_steps = min(SCREENED_STEPS, max(MAX_GUESSED_VALUES // data.X.shape[1], MIN_GUESSED_STEPS))
        X, offsets = spread_stretches(data.X, data.offsets, n_steps)
        X.setflags(write=False)
        return TrainingSet(X, offsets, data.summary)

    def _guess_states(
        self, data: TrainingSet, fresh: set[str], attempt: int, rng: np.random.Generator
    ) -> tuple[Array, Array | None]:
        if self._attributes[self._by_feature] not in fresh:
            return data.X, None
        (X, offsets, summary), n_states = self._sample(data), self.n_components
        if n_states == 1:
            return X, np.zeros(len(X), np.intp)
        guess = GUESSES[attempt % len(GUESSES)]
        states = guess(self._comparable(X, summary), offsets, n_states, rng)
        if "t" in fresh:
            self.transmat_ = guessed_transmat(states, offsets, n_states)
        return X, states

    def _screen_starts(self, data: TrainingSet, fresh: set[str], seed: int) -> None:
        if (
            self._attributes[self._by_feature] not in fresh
            or self.n_components > MAX_RETRIED_STATES
            or self.n_iter < MIN_SCREENED_N_ITER
        ):
            return
        sample, models = self._sample(data), [self._trial(seed) for _ in GUESSES]
        for attempt in range(1, len(models)):
            models[attempt]._start(sample, fresh, None, attempt, seed)
        winner, first = self._best_trial(models, sample), self.transmat_
        for name, letter in self._attributes.items():
            if letter in fresh and letter != "s":
                setattr(self, name, getattr(winner, name))
        self.transmat_ = self.transmat_ + FIRST_START_SHARE * (first - self.transmat_)
