"""The Markov chain, whose states are seen."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..backend.core import FLOAT64, REAL, Array, as_array, check_number, split_rows
from ..backend.markov import (
    advance,
    chain_scores,
    check_chain,
    check_steps,
    fit_chain,
    fit_gaps,
    gap_scores,
    propagate,
    sample_chain,
    sequence_offsets,
    stationary_distribution,
)
from ..core._estimator import Seed, atomic, draw_seed
from ..core._frames import is_frame
from ..core._labels import LABELS_AT_ONCE, MAX_FIXED_WIDTH, class_numbers, classes_in
from ._sequences import join_sequences, lengths_or_states, one_column

# The transition matrix is dense, and then takes 512 MB.
MAX_CHAIN_STATES = 8192


def _types(labels: Any) -> set[type]:
    if len(labels) <= LABELS_AT_ONCE:
        return set(map(type, labels))
    return set[type]().union(
        *(_types(labels[rows]) for rows in split_rows(len(labels), LABELS_AT_ONCE // 2))
    )


def _unwidened(X: Any) -> Any:
    """Return a sequence with its strings as objects.

    NumPy would give each the width of the longest, and turn numbers among them into strings.
    """
    if isinstance(X, list | tuple):
        kinds = _types(X)
        if any(issubclass(kind, str | bytes) for kind in kinds):
            return np.array(X, object)
        if kinds and kinds <= {list, tuple} and {len(row) for row in X} == {1}:
            return _unwidened([row[0] for row in X])
        return X
    if type(X).__module__.startswith("polars"):
        return X.to_numpy()
    if isinstance(X, np.ma.MaskedArray) and X.mask.any():
        return np.where(X.mask, np.array(None), X.data)
    return X.astype(object) if isinstance(X, np.ndarray) and X.dtype.kind in "US" else X


def _is_missing(label: Any) -> bool:
    return type(label).__name__ in ("NoneType", "NAType") or bool(label != label)


def _labels(X: Any) -> tuple[Array, Array | None]:
    """Return the labels that are not missing, which can be sorted, and which steps are missing."""
    labels = one_column("labels", as_array("X", X, None, "fiubUSTOMm"))
    missing: Any = np.False_
    if labels.dtype.kind in "TO":
        labels = labels.astype(object, copy=False)
        kinds = _types(labels)
        if not all(issubclass(kind, str | bytes | int) for kind in kinds):
            missing = np.array([_is_missing(label) for label in labels], bool)
            kinds = _types(labels := labels[~missing])
            if missing.any() and all(issubclass(kind, REAL | np.bool_) for kind in kinds):
                labels = np.array(labels.tolist())
        if len({(issubclass(kind, str), issubclass(kind, bytes)) for kind in kinds}) > 1:
            raise ValueError("X mixes its labels with labels of another type")
    elif labels.dtype.kind in "fMm" and (missing := labels != labels).any():
        labels = labels[~missing]
    return labels, missing if missing.any() else None


def _distinct(labels: Array, limit: int) -> Array:
    """Return the sorted distinct labels, or only some of them if they exceed the `limit`.

    Sorting millions of strings would take seconds, which Ctrl-C cannot cut short.
    """
    if labels.dtype.kind not in "OUS":
        return classes_in(labels)
    found = labels[:0]
    for rows in split_rows(len(labels), LABELS_AT_ONCE):
        if len(found := classes_in(np.concatenate([found, labels[rows]]))) > limit:
            break
    return found


def _narrowed(states: Array) -> Array:
    """Return a copy of distinct labels, in NumPy's own type if they are short strings."""
    names = states.tolist()
    if all(isinstance(name, str | bytes) and len(name) <= MAX_FIXED_WIDTH for name in names):
        fixed = np.array(names)
        if fixed.tolist() == names:  # NumPy drops null characters at the end
            return fixed
    return states.copy()


class MarkovChain(BaseEstimator):
    """A first-order Markov chain over any labels.

    None, NaN or a masked entry is a step whose state was not seen.

    Parameters
    ----------
    smoothing : float, default=0.0
        Added to the count of every start and every transition. Without it, one that
        was never seen is impossible; but after a lone training sequence any state may start.
    random_state : int, Generator, RandomState or None, default=None
        Seeds `sample`.

    Attributes
    ----------
    states_ : ndarray of shape (n_states,)
        The labels: sorted, if they come from `fit`. There are at most 8,192.
    startprob_ : ndarray of shape (n_states,)
        The probabilities of the first state.
    transmat_ : ndarray of shape (n_states, n_states)
        Row i has the probabilities of the state after i. Without `smoothing`, a state
        that training saw only at the end of a sequence leads to itself.

    Examples
    --------
    >>> from fastpr import MarkovChain
    >>> chain = MarkovChain().fit(["sun", "sun", "rain", "sun", "sun", "sun"])
    >>> chain.states_.tolist(), chain.forecast(["sun"]).tolist()
    (['rain', 'sun'], [[0.25, 0.75]])
    """

    states_: Array
    startprob_: Array
    transmat_: Array

    def __init__(self, *, smoothing: float = 0.0, random_state: Seed = None) -> None:
        self.smoothing = smoothing
        self.random_state = random_state

    @classmethod
    def from_parameters(
        cls,
        transmat: ArrayLike,
        startprob: ArrayLike | None = None,
        *,
        states: ArrayLike | None = None,
        **settings: Any,
    ) -> Self:
        """Return a chain that is ready to use.

        Parameters
        ----------
        transmat : array_like of shape (n_states, n_states)
            Row i has the probabilities of the state after i.
        startprob : array_like of shape (n_states,), optional
            The probabilities of the first state. By default they are equal.
        states : array_like of shape (n_states,), optional
            The labels. By default 0, 1, 2, ...
        **settings
            Any arguments of the constructor.

        Examples
        --------
        >>> from fastpr import MarkovChain
        >>> MarkovChain.from_parameters([[0, 1], [1, 0]], [1, 0]).sample(4)
        array([0, 1, 0, 1])
        """
        chain = cls(**settings)
        chain.transmat_ = as_array("transmat", transmat, 2).astype(FLOAT64)
        n_states = len(chain.transmat_)
        start = np.ones(n_states) / n_states if startprob is None else startprob
        chain.startprob_ = as_array("startprob", start, 1).astype(FLOAT64)
        labels, missing = _labels(np.arange(n_states) if states is None else _unwidened(states))
        if missing is not None or not len(labels) == len(np.unique(labels)) == n_states:
            raise ValueError(f"states must hold {n_states} distinct labels, none of them missing")
        chain.states_ = _narrowed(labels)
        chain._chain()
        return chain

    def _chain(self) -> tuple[Array, Array]:
        if "states_" not in self.__dict__:
            check_is_fitted(self, "states_")
        return check_chain(self.startprob_, self.transmat_, len(self.states_))

    def _read(self, X: Any, y: Any, lengths: ArrayLike | None) -> tuple[Array, Array | None, Array]:
        """Return the labels, their steps if others are missing, and the sequences' offsets."""
        steps, own = join_sequences(list(X) if isinstance(X, str) else X, lengths, 1, _unwidened)
        labels, missing = _labels(_unwidened(steps) if is_frame(steps) else steps)
        offsets = sequence_offsets(own, len(labels if missing is None else missing))
        seen = None if missing is None else np.flatnonzero(~missing)
        return labels, seen, lengths_or_states(y, lengths, offsets)[1]

    def _states(self, labels: Array) -> Array:
        """Return each label's place in `states_`."""
        if len(labels) == 0:
            return np.empty(0, np.intp)
        distinct = _distinct(labels, len(self.states_))
        known = self.states_.tolist() if isinstance(self.states_, np.ndarray) else self.states_
        numbers = {label: state for state, label in enumerate(known)}
        if unknown := [label for label in distinct.tolist() if label not in numbers]:
            raise ValueError(f"X has labels that are not among states_: {unknown[:5]}")
        places = np.array([numbers[label] for label in distinct.tolist()], np.intp)
        return places[class_numbers(labels, distinct)]

    @atomic
    def fit(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> Self:
        """Count the starts and the transitions, with those that any gaps are expected to hold.

        Parameters
        ----------
        X : array_like of shape (n_steps,), str, or list of sequences
            The labels. A string is the sequence of its characters.
        y : array_like, optional
            The lengths, given by position. An entry for each step is ignored.
        lengths : array_like of shape (n_sequences,), optional
            The lengths of sequences laid end to end in X. By default there is one.

        Returns
        -------
        MarkovChain
            This estimator.
        """
        smoothing = check_number("smoothing", self.smoothing, 0)
        labels, seen, offsets = self._read(X, y, lengths)
        if len(labels) == 0:
            raise ValueError("X has no label that is not missing")
        distinct = _distinct(labels, MAX_CHAIN_STATES)
        if (n_states := len(distinct)) > MAX_CHAIN_STATES:
            raise ValueError(
                f"X has at least {n_states:,} distinct labels; the limit is {MAX_CHAIN_STATES:,}"
            )
        self.states_, states = _narrowed(distinct), class_numbers(labels, distinct)
        self.startprob_, self.transmat_ = (
            fit_chain(states, offsets, n_states, smoothing)
            if seen is None
            else fit_gaps(states, seen, offsets, n_states, smoothing)
        )
        return self

    def score(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> float:
        """Return the log-probability of the sequences, given as to `fit`: -inf if impossible."""
        return float(self._score(X, y, lengths).sum())

    def score_sequences(self, X: Any, lengths: ArrayLike | None = None) -> Array:
        """Return the log-probability of each sequence."""
        return self._score(X, None, lengths)

    def _score(self, X: Any, y: Any, lengths: ArrayLike | None) -> Array:
        startprob, transmat = self._chain()
        labels, seen, offsets = self._read(X, y, lengths)
        if seen is None:
            return chain_scores(self._states(labels), offsets, startprob, transmat)
        return gap_scores(self._states(labels), seen, offsets, startprob, transmat)

    def forecast(self, X: Any, n_steps: int = 1) -> Array:
        """Return the probabilities of `states_` in each of the steps after one sequence.

        Parameters
        ----------
        X : array_like of shape (n_past,)
            The sequence so far. Only the last state that was seen matters.
        n_steps : int, default=1
            How far to look ahead.

        Returns
        -------
        ndarray of shape (n_steps, n_states)
            Rows that sum to one.
        """
        startprob, transmat = self._chain()
        labels, seen, offsets = self._read(X, None, None)
        if len(offsets) > 2:
            raise ValueError(f"a forecast takes one sequence, not {len(offsets) - 1}")
        states = self._states(labels)
        following = transmat[states[-1]] if len(states) else startprob
        if seen is not None:
            following = advance(following, transmat, int(offsets[1] - seen.max(initial=-1) - 1))
        return propagate(following, transmat, n_steps)

    def get_stationary_distribution(self) -> Array:
        """Return the share of time spent in each state in the long run.

        If the chain has several stationary distributions, `startprob_` decides.
        """
        return stationary_distribution(*self._chain())

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Array:
        """Draw a sequence of `n_samples` labels. `random_state` overrides the chain's own."""
        startprob, transmat = self._chain()
        seed = draw_seed(self.random_state if random_state is None else random_state)
        uniforms = np.random.default_rng(seed).random(check_steps("n_samples", n_samples, 1))
        return np.asarray(self.states_)[sample_chain(startprob, transmat, uniforms)]
