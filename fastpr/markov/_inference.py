"""What a hidden Markov model can say about sequences, whatever it emits."""

import abc
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from ..backend.core import (
    FLOAT64,
    Array,
    as_array,
    check_choice,
    check_flag,
    check_integer,
    readonly,
)
from ..backend.markov import (
    Emissions,
    Trellis,
    check_chain,
    check_n_states,
    check_steps,
    propagate,
    refuse_impossible,
    sample_chain,
    sequence_offsets,
    stationary_distribution,
)
from ..core._estimator import Seed, draw_seed
from ._sequences import is_joined, join_sequences, lengths_or_states

IS_VITERBI = {"viterbi": True, "map": False}


class HiddenMarkovModel(BaseEstimator, abc.ABC):
    """Inference from given parameters. Subclasses say what the states emit.

    Users may assign parameters, so each call checks them.
    """

    # Each parameter's attribute, and its letter in `params` and `init_params`.
    _attributes: dict[str, str]

    n_components: int
    algorithm: str
    random_state: Seed
    startprob_: Array
    transmat_: Array

    @abc.abstractmethod
    def _n_columns(self, reset: bool) -> int | None:
        """Return the width of an observation, if it is known."""

    @abc.abstractmethod
    def _observations(self, X: Any, reset: bool) -> Array:
        """Return the steps as `_emissions` takes them."""

    @abc.abstractmethod
    def _emissions(self, X: Array) -> Emissions:
        """Check the emission parameters, and pair them with the steps."""

    @abc.abstractmethod
    def _emit(self, states: Array, rng: np.random.Generator) -> Array:
        """Draw an observation in each state."""

    @abc.abstractmethod
    def _count_parameters(self) -> int:
        """Return the number of free parameters."""

    def __sklearn_is_fitted__(self) -> bool:
        return self.__dict__.keys() >= self._attributes.keys()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.one_d_array = True
        return tags

    def _require_parameters(self) -> None:
        if not self.__sklearn_is_fitted__():
            lacking = [name for name in self._attributes if name not in self.__dict__]
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet: call fit, or set "
                + ", ".join(f"{name.strip('_')}_" for name in lacking)
            )

    def _n_states(self) -> int:
        return check_n_states("n_components", self.n_components)

    def _chain(self) -> tuple[Array, Array]:
        n_states = self._n_states()
        try:
            return check_chain(self.startprob_, self.transmat_, n_states)
        except ValueError as error:
            raise ValueError(f"with n_components={n_states}, {error}") from None

    def _read(self, X: Any, lengths: ArrayLike | None, reset: bool = False) -> tuple[Array, Array]:
        """Return the steps of all sequences, and where each starts."""
        if not reset:
            self._require_parameters()
        if not is_joined(X):
            X, lengths = join_sequences(X, lengths, self._n_columns(reset))
        X = self._observations(X, reset)
        return X, sequence_offsets(lengths, len(X))

    def _trellis(self, X: Array, offsets: Array) -> Trellis:
        startprob, transmat = self._chain()
        return Trellis(self._emissions(X), startprob, transmat, offsets)

    def score(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> float:
        """Return the log-likelihood of all the sequences: -inf if one is impossible.

        Parameters
        ----------
        X : array_like of shape (n_steps, n_features), or list of sequences
            The observations. NaN marks a missing one, and a flat array is one feature.
        y : array_like, optional
            The lengths, as in hmmlearn's ``score(X, lengths)``. An entry for each step is ignored.
        lengths : array_like of shape (n_sequences,), optional
            The lengths of sequences laid end to end in X. By default there is one.
        """
        X, offsets = self._read(X, lengths)
        offsets = lengths_or_states(y, lengths, offsets)[1]
        return float(self._trellis(X, offsets).score().sum())

    def score_sequences(self, X: Any, lengths: ArrayLike | None = None) -> Array:
        """Return the log-likelihood of each sequence. The arguments are those of `score`."""
        return self._trellis(*self._read(X, lengths)).score()

    def score_samples(self, X: Any, lengths: ArrayLike | None = None) -> tuple[float, Array]:
        """Return `score` and `predict_proba`, from one pass."""
        X, offsets = self._read(X, lengths)
        trellis = self._trellis(X, offsets)
        posteriors = np.empty((len(X), self.n_components))
        return float(trellis.expect(posteriors)[0].sum()), posteriors

    def predict_proba(self, X: Any, lengths: ArrayLike | None = None) -> Array:
        """Return each step's state probabilities, given the whole of its sequence."""
        return self.score_samples(X, lengths)[1]

    def decode(
        self, X: Any, lengths: ArrayLike | None = None, algorithm: str | None = None
    ) -> tuple[float, Array]:
        """Return a score and the state of each step.

        Parameters
        ----------
        X, lengths : array_like
            As for `score`.
        algorithm : {"viterbi", "map"}, optional
            Overrides the model's own. "viterbi" gives the likeliest path and its joint
            log-probability; an impossible sequence gets -inf and states of -1. "map" gives
            each step's likeliest state, and the expected number that are right.
        """
        if check_choice("algorithm", algorithm or self.algorithm, IS_VITERBI):
            scores, states = self._trellis(*self._read(X, lengths)).decode()
            return float(scores.sum()), states
        posteriors = self.predict_proba(X, lengths)
        return float(posteriors.max(axis=1).sum()), posteriors.argmax(axis=1)

    def predict(self, X: Any, lengths: ArrayLike | None = None) -> Array:
        """Return the states that `decode` finds. An impossible sequence raises ValueError."""
        if not check_choice("algorithm", self.algorithm, IS_VITERBI):
            return self.decode(X, lengths)[1]
        scores, states = self._trellis(*self._read(X, lengths)).decode()
        refuse_impossible(scores)
        return states

    def _stream(self, X: Array, offsets: Array, state: ArrayLike | None) -> Trellis:
        """Return the trellis of one sequence, which goes on from a `state` of `filter`."""
        if len(offsets) > 2:
            raise ValueError(f"a stream or forecast takes one sequence, not {len(offsets) - 1}")
        if state is None:
            return self._trellis(X, offsets)
        transmat, logs = self._chain()[1], readonly(as_array("state", state, 1), FLOAT64)
        with np.errstate(invalid="ignore"):
            if len(logs) != len(transmat) or not abs(np.logaddexp.reduce(logs)) < 1e-3:
                raise ValueError("state must be one that this model's filter returned")
        return Trellis(self._emissions(X), logs, transmat, offsets, is_log=True)

    def filter(
        self,
        X: Any,
        lengths: ArrayLike | None = None,
        *,
        state: ArrayLike | None = None,
        return_state: bool = False,
    ) -> Any:
        """Return each step's state probabilities, given only the observations up to it.

        Parameters
        ----------
        X, lengths : array_like
            As for `score`.
        state : ndarray of shape (n_components,), optional
            What the last call returned, to go on with the same sequence.
        return_state : bool, default=False
            Also return the state to go on from.

        Returns
        -------
        probabilities : ndarray of shape (n_steps, n_components)
            Rows that sum to one.
        state : ndarray of shape (n_components,)
            With `return_state`: the log-probabilities of the next step's state.
        """
        X, offsets = self._read(X, lengths)
        streaming = check_flag("return_state", return_state) or state is not None
        trellis = self._stream(X, offsets, state) if streaming else self._trellis(X, offsets)
        filtered = np.empty((len(X), self.n_components))
        _, log_next = trellis.filter(filtered)
        return (filtered, log_next) if return_state else filtered

    def forecast(self, X: Any, n_steps: int = 1, *, state: ArrayLike | None = None) -> Array:
        """Return the state probabilities of the steps that follow one sequence.

        Parameters
        ----------
        X : array_like
            The sequence so far, or its latest part if `state` is given.
        n_steps : int, default=1
            How far to look ahead.
        state : ndarray of shape (n_components,), optional
            What `filter` returned for the steps before X.

        Returns
        -------
        ndarray of shape (n_steps, n_components)
            Multiply it by the states' means to forecast the observations.
        """
        scores, log_next = self._stream(*self._read(X, None), state).filter(None)
        refuse_impossible(scores)
        return propagate(np.exp(log_next), self._chain()[1], n_steps)

    def sample(
        self, n_samples: int = 1, random_state: Seed = None, currstate: int | None = None
    ) -> tuple[Array, Array]:
        """Draw one sequence, and return its observations and its states.

        Parameters
        ----------
        n_samples : int, default=1
            Its length.
        random_state : int, Generator, RandomState or None, default=None
            Overrides the model's own.
        currstate : int, optional
            The first state. By default it is drawn from `startprob_`.
        """
        self._require_parameters()
        startprob, transmat = self._chain()
        n_samples = check_steps("n_samples", n_samples, self._n_columns(False) or 1)
        if currstate is not None:
            first = check_integer("currstate", currstate, 0, len(startprob) - 1)
            startprob = np.eye(1, len(startprob), first)[0]
        seed = self.random_state if random_state is None else random_state
        rng = np.random.default_rng(draw_seed(seed))
        states = sample_chain(startprob, transmat, rng.random(n_samples))
        return self._emit(states, rng), states

    def get_stationary_distribution(self) -> Array:
        """Return the share of time that the chain spends in each state in the long run."""
        self._require_parameters()
        return stationary_distribution(*self._chain())

    def aic(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """Return Akaike's information criterion. Lower is better."""
        return -2 * self.score(X, lengths=lengths) + 2 * self._count_parameters()

    def bic(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """Return the Bayesian information criterion. Lower is better."""
        X, offsets = self._read(X, lengths)
        score = float(self._trellis(X, offsets).score().sum())
        n_observed = len(X) - np.count_nonzero(np.isnan(X).reshape(len(X), -1).all(axis=1))
        return -2 * score + self._count_parameters() * math.log(int(n_observed) or 1)
