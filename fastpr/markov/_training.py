"""Training a hidden Markov model: by Baum-Welch, or from labelled states."""

import abc
import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import FLOAT64, Array, as_array, check_choice, check_integer, check_number
from ..backend.markov import count_moves, labelled_statistics, normalized
from ..core._estimator import atomic, draw_seed, iterations
from ._inference import IS_VITERBI, HiddenMarkovModel
from ._sequences import read_states
from ._transitions import reestimate

IS_LEFT_RIGHT = {"ergodic": False, "left-right": True}
# A fall of the log-likelihood by this share is only rounding in its sum.
ROUNDING = 1e-10


class Monitor(NamedTuple):
    """The course of a fit, under hmmlearn's names."""

    history: list[float]
    iter: int
    converged: bool


def segment(edges: Array, n_states: int, rng: np.random.Generator | None) -> Array:
    """Give each state in turn a stretch of every sequence: an equal one, or a random one."""
    lengths = np.diff(edges)
    steps = np.arange(edges[-1]) - np.repeat(edges[:-1], lengths)
    shares = np.ones(n_states) if rng is None else rng.uniform(0.2, 1, n_states)
    ends = np.cumsum(shares / shares.sum())[:-1]
    # A path cannot skip a state, however short its sequence.
    return np.minimum(np.searchsorted(ends, (steps + 0.5) / np.repeat(lengths, lengths)), steps)


class TrainableHMM(HiddenMarkovModel):
    """The loop over restarts and iterations. Subclasses start and update their emissions."""

    startprob_prior: Any
    transmat_prior: Any
    topology: str
    n_iter: int
    n_init: int
    tol: float | None
    params: str
    init_params: str
    implementation: str
    verbose: bool

    @abc.abstractmethod
    def _survey(self, X: Array, fresh: set[str], whole: Any = None) -> Any:
        """Check the training steps, and return what starts and updates need to know of them.

        If X is one class of a classifier's steps, `whole` is the survey of them all.
        """

    @abc.abstractmethod
    def _start_emissions(
        self, X: Array, survey: Any, fresh: set[str], states: Array | None, rng: np.random.Generator
    ) -> None:
        """Set the `fresh` parameters, from a guess at the `states` if there is one."""

    @abc.abstractmethod
    def _update_emissions(self, statistics: tuple[Array, ...], survey: Any, letters: str) -> None:
        """Replace the parameters named by `letters` with those that fit the statistics best."""

    @classmethod
    def _with_chain(cls, startprob: ArrayLike, transmat: ArrayLike, **settings: Any) -> Self:
        start = as_array("startprob", startprob, 1).astype(FLOAT64)
        model = cls(**{"n_components": len(start), "init_params": "", **settings})
        model.startprob_, model.transmat_ = start, as_array("transmat", transmat, 2).astype(FLOAT64)
        return model

    def _letters(self, name: str) -> str:
        letters = getattr(self, name)
        # Another model's letters are ignored, so that one setting can serve both.
        if not isinstance(letters, str) or not set(letters) <= set("stemc"):
            known = "".join(self._attributes.values())
            raise ValueError(f"{name} must be a string of letters from {known!r}, not {letters!r}")
        return letters

    def _fresh(self) -> set[str]:
        """Return the letters of the parameters that a fit starts afresh."""
        asked, given = self._letters("init_params"), self.__dict__
        return {key for name, key in self._attributes.items() if key in asked or name not in given}

    @atomic
    def fit(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> Self:
        """Estimate the parameters that `params` names.

        Parameters
        ----------
        X : array_like of shape (n_steps, n_features), or list of sequences
            The observations. NaN marks a missing one, and a flat array is one feature.
        y : array_like of shape (n_steps,), or list of sequences, optional
            The state of every step, from 0 to ``n_components - 1``. With it the
            parameters are counted, and without it they are found by Baum-Welch.
        lengths : array_like of shape (n_sequences,), optional
            The lengths of sequences laid end to end in X. By default there is one.

        Returns
        -------
        self
            This estimator.
        """
        return self._fit(X, y, lengths)

    def _fit(self, X: Any, y: Any, lengths: ArrayLike | None, whole: Any = None) -> Self:
        n_states = self._n_states()
        n_iter = check_integer("n_iter", self.n_iter, 0)
        n_init = check_integer("n_init", self.n_init, 1)
        never_stop = self.tol is None or self.tol == -math.inf
        tol = -math.inf if never_stop else check_number("tol", self.tol)
        check_choice("algorithm", self.algorithm, IS_VITERBI)
        check_choice("implementation", self.implementation, {"log": None, "scaling": None})
        self._letters("params")
        fresh = self._fresh()
        X, edges = self._read(X, lengths, reset=True)
        states = None if y is None else read_states(y, edges, n_states)
        survey = self._survey(X, fresh, whole)
        seed = draw_seed(self.random_state)

        n_starts = n_init if fresh and states is None else 1
        given, best, best_score = self.__dict__.copy(), None, -math.inf
        for attempt in range(n_starts):
            self.__dict__.update(given)
            self._start(X, edges, survey, fresh, states, attempt, seed)
            self._iterate(X, edges, survey, states, n_iter, tol)
            score = self._trellis(X, edges).score().sum() if n_starts > 1 else 0
            if best is None or score > best_score:
                best, best_score = self.__dict__.copy(), score
        self.__dict__.update(best or {})
        return self

    def _start(
        self,
        X: Array,
        edges: Array,
        survey: Any,
        fresh: set[str],
        states: Array | None,
        attempt: int,
        seed: int,
    ) -> None:
        n_states, rng = self.n_components, np.random.default_rng([seed, attempt])
        left_right = check_choice("topology", self.topology, IS_LEFT_RIGHT)
        if "s" in fresh:
            self.startprob_ = np.eye(1, n_states)[0] if left_right else np.ones(n_states) / n_states
        if "t" in fresh and left_right:
            onward = min(n_states * (len(edges) - 1) / edges[-1], 0.5)
            moves = (1 - onward) * np.eye(n_states) + onward * np.eye(n_states, k=1)
            # Labels may skip states, and then the model may too.
            self.transmat_ = normalized(moves if states is None else np.triu(moves + 1), 0)
        elif "t" in fresh:
            # States usually persist, and a start that says so leaves the plateau sooner.
            staying = rng.random() if attempt else 0.5
            moves = rng.dirichlet(np.ones(n_states), n_states) if states is None else 1 / n_states
            self.transmat_ = staying * np.eye(n_states) + (1 - staying) * moves
        if left_right and states is None:
            states = segment(edges, n_states, rng if attempt else None)
        self._start_emissions(X, survey, fresh, states, rng)
        self.startprob_, self.transmat_ = map(np.array, self._chain())
        if left_right and np.tril(self.transmat_, -1).any():
            raise ValueError("topology='left-right', but transmat_ leads back to an earlier state")

    def _iterate(
        self, X: Array, edges: Array, survey: Any, states: Array | None, n_iter: int, tol: float
    ) -> None:
        history: list[float] = []
        converged = states is not None
        if states is not None:
            starts, moves = count_moves(states, edges, self.n_components)
            if starts[self.startprob_ == 0].any() or moves[self.transmat_ == 0].any():
                raise ValueError(
                    "y has a start or a move that the topology or a given zero forbids"
                )
            statistics = labelled_statistics(self._emissions(X), states)
            self._update(starts, moves, statistics, survey)
        else:
            previous: dict[str, Any] = {}
            for _ in iterations(n_iter, self.verbose, type(self).__name__):
                found = self._trellis(X, edges).expect()
                score = float(found.scores.sum())
                # A covariance too ill-conditioned for float64 can make an update worse.
                fell = bool(history) and history[-1] - score > ROUNDING * (abs(score) + len(X))
                if converged := fell and not self._has_priors():
                    self.__dict__.update(previous)
                    break
                previous = self.__dict__.copy()
                self._update(found.starts, found.transitions, found.statistics, survey)
                history.append(score)
                if converged := len(history) > 1 and history[-1] - history[-2] < tol:
                    break
        self.n_iter_, self.converged_ = len(history), converged
        self.monitor_ = Monitor(history, len(history), converged)

    def _has_priors(self) -> bool:
        """Tell whether updates raise a posterior, which the likelihood need not follow."""
        defaults = type(self)().get_params()
        names = [name for name in defaults if name.endswith(("_prior", "_weight"))]
        return any(np.any(np.asarray(getattr(self, name)) != defaults[name]) for name in names)

    def _update(
        self, starts: Array, moves: Array, statistics: tuple[Array, ...], survey: Any
    ) -> None:
        if "s" in self.params:
            self.startprob_ = reestimate(
                "startprob_prior", self.startprob_prior, starts, self.startprob_, keep_zeros=True
            )
        if "t" in self.params:
            self.transmat_ = reestimate(
                "transmat_prior", self.transmat_prior, moves, self.transmat_, keep_zeros=True
            )
        self._update_emissions(statistics, survey, self.params)

    @abc.abstractmethod
    def _count_emission_parameters(self) -> dict[str, int]:
        """Return the number of free values under each of the emissions' letters."""

    def _count_parameters(self) -> int:
        n = self.n_components
        counts = {"s": n - 1, "t": n * (n - 1)}
        if check_choice("topology", self.topology, IS_LEFT_RIGHT):
            starts, transmat = self._chain()
            skips = int(np.count_nonzero(np.triu(transmat, 2)))
            counts = {"s": int(np.count_nonzero(starts)) - 1, "t": n - 1 + skips}
        counts |= self._count_emission_parameters()
        return sum(count for letter, count in counts.items() if letter in self._letters("params"))
