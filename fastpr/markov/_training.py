"""Training a hidden Markov model: by Baum-Welch, or from labelled states."""

import abc
import copy
import math
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import FLOAT64, Array, as_array, check_choice, check_integer
from ..backend.markov import (
    absorb_end_states,
    count_transitions,
    dirichlet_mode,
    floored_startprob,
    initial_transmat,
    labelled_statistics,
    left_right_transmat,
    segment_states,
)
from ..core._estimator import atomic, draw_seed, iterations
from ._inference import IS_VITERBI, HiddenMarkovModel
from ._monitor import Monitored
from ._sequences import lengths_or_states, read_states

IS_LEFT_RIGHT = {"ergodic": False, "left-right": True}
# A fall of the log-likelihood by this share is only rounding in its sum.
SCORE_ROUNDING = 1e-10
# Starts are screened on this many steps at least, for this many iterations at a time.
SCREENED_STEPS, SCREENING_ITERATIONS = 2**14, 12
# The winner is mixed with this much of the first start, to allow for the steps that it never saw.
FIRST_START_SHARE = 0.01
# States times symbols or counts. The emissions are a dense matrix, and then take 512 MB.
MAX_EMISSIONS = 2**26


class TrainingSet(NamedTuple):
    """Sequences that have been read and checked. `fit` takes one in place of X."""

    X: Array
    offsets: Array
    summary: Any  # from `_summarise`


def _is_flat(prior: Any) -> bool:
    """Tell whether a Dirichlet prior is the default, which adds nothing."""
    return isinstance(prior, int | float) and prior == 1


class TrainableHMM(Monitored, HiddenMarkovModel):
    """The loop over restarts and iterations. Subclasses start and update their emissions."""

    startprob_prior: Any
    transmat_prior: Any
    topology: str
    n_init: int | str
    params: str
    init_params: str
    implementation: str

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep the constructor's arguments under their own names."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    @abc.abstractmethod
    def _summarise(self, X: Array, fresh: set[str], pooled: Any = None) -> Any:
        """Check the training steps, and return what starts and updates need to know of them.

        If X is one class of a classifier's steps, `pooled` is the summary of them all.
        """

    @abc.abstractmethod
    def _emission_size(self, summary: Any) -> int:
        """Return how many numbers the emission parameters will hold."""

    @abc.abstractmethod
    def _start_emissions(
        self,
        X: Array,
        summary: Any,
        fresh: set[str],
        states: Array | None,
        rng: np.random.Generator,
    ) -> None:
        """Set the `fresh` parameters, from a guess at the `states` if there is one."""

    @abc.abstractmethod
    def _update_emissions(self, statistics: tuple[Array, ...], summary: Any, letters: str) -> None:
        """Replace the parameters named by `letters` with those that fit the statistics best."""

    @abc.abstractmethod
    def _screen_starts(self, data: TrainingSet, fresh: set[str], seed: int) -> None:
        """Replace the first start of an ergodic model if short runs find a better one."""

    def _trial(self, seed: int, **parameters: Any) -> Self:
        """Return a copy with some other parameters, from which its `fit` makes a short run."""
        model = copy.copy(self)
        model.__dict__.update(parameters, init_params="", verbose=False, random_state=seed)
        model.n_iter = min(SCREENING_ITERATIONS, self.n_iter // 5)
        model.__dict__.pop("monitor_", None)
        return model

    @staticmethod
    def _best_trial(models: list[Any], sample: TrainingSet) -> Any:
        """Choose by successive halving."""
        while len(models) > 1:
            models.sort(key=lambda model: -model.fit(sample).monitor_.history[-1])
            del models[len(models) // 2 :]
        return models[0]

    def _review_fit(self) -> None:
        """Warn of whatever held the fit back."""

    @classmethod
    def _with_chain(cls, startprob: ArrayLike, transmat: ArrayLike, **settings: Any) -> Self:
        start = as_array("startprob", startprob, 1).astype(FLOAT64)
        model = cls(**{"n_components": len(start), "init_params": "", **settings})
        model.startprob_, model.transmat_ = start, as_array("transmat", transmat, 2).astype(FLOAT64)
        return model

    def _letters(self, name: str) -> str:
        letters = getattr(self, name)
        # Another model's letters are ignored, so that one setting can serve all.
        if not isinstance(letters, str) or not set(letters) <= set("stemcwl"):
            known = "".join(self._attributes.values())
            raise ValueError(f"{name} must be a string of letters from {known!r}, not {letters!r}")
        return letters

    def _fresh(self) -> set[str]:
        """Return the letters of the parameters that a fit starts afresh."""
        asked, given = self._letters("init_params"), self.__dict__
        return {key for name, key in self._attributes.items() if key in asked or name not in given}

    def _warn_of_unused_start(self, fresh: set[str]) -> None:
        if "n_iter_" in self.__dict__:
            return
        unused = {key for name, key in self._attributes.items() if name in self.__dict__} & fresh
        if unused:
            warnings.warn(
                "fit starts afresh the parameters that were assigned; to start from them, leave "
                f"{''.join(sorted(unused))!r} out of init_params",
                UserWarning,
                stacklevel=4,
            )

    @atomic
    def fit(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> Self:
        """Estimate the parameters that `params` names.

        Parameters
        ----------
        X : array_like of shape (n_steps, n_features), or list of sequences
            The observations. NaN marks a missing one, and a flat array is one feature.
        y : array_like, or list of sequences, optional
            The lengths, as in hmmlearn's ``fit(X, lengths)``. Or else the state of every step,
            from 0 to ``n_components - 1``, and then the parameters are counted, not found by
            Baum-Welch.
        lengths : array_like of shape (n_sequences,), optional
            The lengths of sequences laid end to end in X. By default there is one.

        Returns
        -------
        self
            This estimator.
        """
        n_iter, n_init = self._check_settings()
        fresh = self._fresh()
        self._warn_of_unused_start(fresh)
        data = X if isinstance(X, TrainingSet) else self._training_set(X, lengths, fresh)
        y, offsets = lengths_or_states(y, lengths, data.offsets)
        X, offsets, summary = data = TrainingSet(data.X, offsets, data.summary)
        states = None if y is None else read_states(y, offsets, self.n_components)
        seed = draw_seed(self.random_state)
        if states is not None:
            self._start(data, fresh, states, 0, seed)
            self._count(data, fresh, states)
            self._review_fit()
            return self

        n_starts = n_init if fresh else 1
        given, best, best_score = self.__dict__.copy(), None, -math.inf
        for attempt in range(n_starts):
            self.__dict__.update(given)
            self._start(data, fresh, None, attempt, seed)
            if self.n_init == "auto" and fresh and not self._moves_forward():
                self._screen_starts(data, fresh, seed)
            monitor, previous, converged = self._new_monitor(), self.__dict__.copy(), False
            for _ in iterations(n_iter, self.verbose, type(self).__name__):
                scores, found = self._trellis(X, offsets).expect()
                if converged := self._has_fallen(monitor.history, float(scores.sum()), len(X)):
                    self.__dict__.update(previous)
                    break
                previous = self.__dict__.copy()
                self._update_chain(found.start_counts, found.transition_counts, fresh)
                self._update_emissions(found.statistics, summary, self.params)
                monitor.report(float(scores.sum()))
                if converged := monitor.converged:
                    break
            self._record(monitor, converged)
            score = self._trellis(X, offsets).score().sum() if n_starts > 1 else 0
            if best is None or score > best_score:
                best, best_score = self.__dict__.copy(), score
        self.__dict__.update(best or {})
        self._review_fit()
        return self

    def _training_set(self, X: Any, lengths: ArrayLike | None, fresh: set[str]) -> TrainingSet:
        X, offsets = self._read(X, lengths, reset=True)
        return TrainingSet(X, offsets, self._summarise(X, fresh))

    def _check_settings(self) -> tuple[int, int]:
        """Return `n_iter` and `n_init`, having checked the other settings too."""
        self._n_states()
        n_iter = check_integer("n_iter", self.n_iter, 0)
        if isinstance(self.n_init, str):
            n_init = check_choice("n_init", self.n_init, {"auto": 1})
        else:
            n_init = check_integer("n_init", self.n_init, 1)
        self._check_tol()
        check_choice("algorithm", self.algorithm, IS_VITERBI)
        check_choice("implementation", self.implementation, {"log": None, "scaling": None})
        self._letters("params")
        return n_iter, n_init

    def _start(
        self, data: TrainingSet, fresh: set[str], states: Array | None, attempt: int, seed: int
    ) -> None:
        X, offsets, summary = data
        n_states, rng = self.n_components, np.random.default_rng([seed, attempt])
        left_right = check_choice("topology", self.topology, IS_LEFT_RIGHT)
        if "s" in fresh:
            self.startprob_ = np.eye(1, n_states)[0] if left_right else np.ones(n_states) / n_states
        if "t" in fresh and left_right:
            self.transmat_ = left_right_transmat(n_states, offsets, labelled=states is not None)
        elif "t" in fresh:
            self.transmat_ = initial_transmat(n_states, attempt, rng, labelled=states is not None)
        if states is None and fresh - {"s", "t"}:
            if left_right or (n_states > 1 and self._moves_forward()):
                states = segment_states(offsets, n_states, rng if attempt else None)
            else:
                X, states = self._guess_states(data, fresh, attempt, rng)
        self._start_emissions(X, summary, fresh, states, rng)
        self.startprob_, self.transmat_ = map(np.array, self._chain())
        self._is_left_right()

    def _guess_states(
        self, data: TrainingSet, fresh: set[str], attempt: int, rng: np.random.Generator
    ) -> tuple[Array, Array | None]:
        """Return the steps that an ergodic model starts from, and any guess at their states."""
        return data.X, None

    def _is_left_right(self) -> bool:
        """Tell whether the topology is left-right, and check that the transitions then are."""
        left_right = check_choice("topology", self.topology, IS_LEFT_RIGHT)
        if left_right and np.tril(self._chain()[1], -1).any():
            raise ValueError("topology='left-right', but transmat_ leads back to an earlier state")
        return left_right

    def _moves_forward(self) -> bool:
        """Tell whether the states can only come in order, by the topology or by given zeros."""
        transmat = self._chain()[1]
        return self._is_left_right() or bool(
            transmat.diagonal(1).all() and not np.tril(transmat, -1).any()
        )

    def _count(self, data: TrainingSet, fresh: set[str], states: Array) -> None:
        """Estimate the parameters from known states."""
        X, offsets, summary = data
        starts, transitions = count_transitions(states, offsets, self.n_components)
        if starts[self.startprob_ == 0].any() or transitions[self.transmat_ == 0].any():
            raise ValueError(
                "y has a start or a transition that the topology or a given zero forbids"
            )
        self._update_chain(starts, transitions, fresh)
        statistics = labelled_statistics(self._emissions(X), states)
        self._update_emissions(statistics, summary, self.params)
        self._record(self._new_monitor(), True)

    def _has_fallen(self, history: list[float], score: float, n_steps: int) -> bool:
        """Tell whether an update did harm, as it can with an ill-conditioned covariance."""
        fell = bool(history) and history[-1] - score > SCORE_ROUNDING * (abs(score) + n_steps)
        return fell and not self._has_priors()

    def _has_priors(self) -> bool:
        """Tell whether updates raise a posterior, which the likelihood need not follow."""
        defaults = type(self)().get_params()
        names = [name for name in defaults if name.endswith(("_prior", "_weight"))]
        return any(np.any(np.asarray(getattr(self, name)) != defaults[name]) for name in names)

    def _update_chain(self, starts: Array, transitions: Array, fresh: set[str]) -> None:
        """Update as hmmlearn does, but for what a `fresh` parameter's counts leave open."""
        arrivals = starts + transitions.sum(axis=0)
        if "t" in fresh and _is_flat(self.transmat_prior):
            absorb_end_states(transitions, arrivals)
        if "s" in self.params and "s" in fresh and _is_flat(self.startprob_prior):
            self.startprob_ = floored_startprob(starts, (self.startprob_ > 0) & (arrivals > 0))
        elif "s" in self.params:
            self.startprob_ = dirichlet_mode(
                "startprob_prior", self.startprob_prior, starts, self.startprob_, keep_zeros=True
            )
        if "t" in self.params:
            self.transmat_ = dirichlet_mode(
                "transmat_prior", self.transmat_prior, transitions, self.transmat_, keep_zeros=True
            )

    @abc.abstractmethod
    def _count_emission_parameters(self) -> dict[str, int]:
        """Return the number of free values under each of the emissions' letters."""

    def _count_parameters(self) -> int:
        n = self.n_components
        counts = {"s": n - 1, "t": n * (n - 1)}
        if self._is_left_right():
            starts, transmat = self._chain()
            skips = int(np.count_nonzero(np.triu(transmat, 2)))
            counts = {"s": int(np.count_nonzero(starts)) - 1, "t": n - 1 + skips}
        counts |= self._count_emission_parameters()
        return sum(count for letter, count in counts.items() if letter in self._letters("params"))
