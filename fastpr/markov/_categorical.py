"""The hidden Markov model of symbols."""

import itertools
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import FLOAT64, Array, as_array, check_integer
from ..backend.markov import (
    CategoricalEmissions,
    check_distributions,
    dirichlet_mode,
    initial_emissionprob,
    sample_outcomes,
    spread_stretches,
    symbol_counts,
    symbol_range,
    symbol_shares,
    unlike_starts,
)
from ..core._estimator import Seed
from ..core._frames import frame_values, is_frame
from ._sequences import one_column
from ._training import FIRST_START_SHARE, MAX_EMISSIONS, SCREENED_STEPS, TrainableHMM, TrainingSet

# The most starts to screen, and the steps that they are tried on for each parameter.
SCREENED_STARTS, SCREENED_STEPS_PER_PARAMETER = 32, 16
# Over all starts: the parameters, and the multiply-adds of a pass over those steps.
MAX_SCREENED_PARAMETERS, MAX_SCREENING_WORK = 2**21, 2**31


class CategoricalHMM(TrainableHMM):
    """A hidden Markov model whose states emit symbols 0, 1, 2, ...

    Parameters
    ----------
    n_components : int, default=1
        The number of states, at most 4,096.
    startprob_prior, transmat_prior, emissionprob_prior : float or array_like, default=1.0
        Dirichlet priors. A prior of p adds p - 1 to each count, so 1 adds nothing.
    n_features : int, optional
        The size of the alphabet. By default the highest training symbol decides it, and the
        attribute of this name then tells it.
    topology : {"ergodic", "left-right"}, default="ergodic"
        Whether any state may follow any, or the chain starts in state 0 and can
        only stay or move on to the next.
    algorithm : {"viterbi", "map"}, default="viterbi"
        How `predict` and `decode` choose states.
    n_iter : int, default=100
        The most iterations of Baum-Welch.
    tol : float or None, default=0.01
        Stop when an iteration gains less log-likelihood. None never stops early.
    n_init : int or "auto", default="auto"
        The number of starts to run in full, of which the likeliest result is kept. "auto"
        tries up to 32 unlike starts in short runs on a sample of X, and goes on from the best.
        It tries fewer for a large model or a low `n_iter`.
    params : str, default="ste"
        What `fit` updates: s for the start, t for transitions and e for emissions.
    init_params : str, default="ste"
        What `fit` starts afresh. The rest start from the attributes, if those are set.
    implementation : {"log", "scaling"}, default="log"
        Has no effect. It is accepted so that code written for hmmlearn runs.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the starts and `sample`.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    startprob_ : ndarray of shape (n_components,)
        The probabilities of the first state.
    transmat_ : ndarray of shape (n_components, n_components)
        Row i has the probabilities of the state after i.
    emissionprob_ : ndarray of shape (n_components, n_features)
        Row i has the probabilities of the symbols in state i.
    n_iter_ : int
        The number of iterations made.
    converged_ : bool
        Whether `tol` ended the fit, or the states were given.
    monitor_ : object
        Those two as `iter` and `converged`, and the log-likelihood before each iteration as
        `history`. Assign one of your own to end fits by another rule, as in hmmlearn.

    Examples
    --------
    >>> from fastpr import CategoricalHMM
    >>> model = CategoricalHMM(2, random_state=0).fit([[0, 0, 0, 0, 1, 2, 1, 1, 2, 2]] * 3)
    >>> states = model.predict([0, 0, 1, 2])
    >>> (states == states[0]).tolist()
    [True, True, False, False]
    """

    _attributes = {"startprob_": "s", "transmat_": "t", "emissionprob_": "e"}  # noqa: RUF012
    emissionprob_prior: Any
    emissionprob_: Array
    _n_features: int | None  # as it was given

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: int | None = None,
        topology: Literal["ergodic", "left-right"] = "ergodic",
        algorithm: Literal["viterbi", "map"] = "viterbi",
        n_iter: int = 100,
        tol: float | None = 1e-2,
        n_init: int | Literal["auto"] = "auto",
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())

    @property
    def n_features(self) -> int | None:
        """The size of the alphabet: as it was given, or else as `emissionprob_` has it."""
        if self._n_features is None and "emissionprob_" in self.__dict__:
            return np.shape(self.emissionprob_)[-1]
        return self._n_features

    @n_features.setter
    def n_features(self, value: int | None) -> None:
        self._n_features = value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments. A fit changes none, not even `n_features`."""
        return super().get_params(deep) | {"n_features": self._n_features}

    @classmethod
    def from_parameters(
        cls, startprob: ArrayLike, transmat: ArrayLike, emissionprob: ArrayLike, **settings: Any
    ) -> Self:
        """Return a model that is ready to use, and whose `fit` goes on from these parameters.

        Parameters
        ----------
        startprob, transmat, emissionprob : array_like
            The attributes of the same names.
        **settings
            Any arguments of the constructor.

        Examples
        --------
        >>> from fastpr import CategoricalHMM
        >>> CategoricalHMM.from_parameters([1], [[1]], [[1, 0]]).score([0, 1])
        -inf
        """
        model = cls._with_chain(startprob, transmat, **settings)
        model.emissionprob_ = as_array("emissionprob", emissionprob, 2).astype(FLOAT64)
        model._chain()
        model._emissionprob()
        return model

    def _emissionprob(self) -> Array:
        n_symbols = self._alphabet()
        name = f"emissionprob, with n_features={n_symbols}," if n_symbols else "emissionprob"
        return check_distributions(name, self.emissionprob_, (self.n_components, n_symbols))

    def _alphabet(self) -> int | None:
        if self._n_features is None:
            return None
        return check_integer("n_features", self._n_features, 1, self._max_symbols())

    def _max_symbols(self) -> int:
        # Fewer states are padded to four.
        return MAX_EMISSIONS // max(self._n_states(), 4)

    def _n_columns(self, reset: bool) -> int:
        return 1

    def _observations(self, X: Any, reset: bool) -> Array:
        if type(X) is not np.ndarray and is_frame(X):
            X = frame_values(X, sparse=False)
        symbols = as_array("X", X, None, "fiubO")
        if symbols.dtype.kind == "O":
            # None becomes NaN.
            symbols = symbols.astype(FLOAT64)
        return one_column("symbols", symbols)

    def _emissions(self, X: Array) -> CategoricalEmissions:
        return CategoricalEmissions(X, self._emissionprob())

    def _emit(self, states: Array, rng: np.random.Generator) -> Array:
        return sample_outcomes(self._emissionprob(), states, rng.random(len(states)))[:, None]

    def _count_emission_parameters(self) -> dict[str, int]:
        return {"e": self._emissionprob().size - self.n_components}

    def _emission_size(self, summary: int) -> int:
        return self._n_states() * summary

    def _summarise(self, X: Array, fresh: set[str], pooled: int | None = None) -> int:
        """Return the size of the alphabet."""
        if pooled is not None:
            return pooled
        if "e" not in fresh:
            return self._emissionprob().shape[1]
        highest, _ = symbol_range(X)
        if highest < 0:
            raise ValueError("X has no symbol that is not missing")
        if highest >= self._max_symbols():
            raise ValueError(
                f"X holds the symbol {highest:,}, but the limit is {self._max_symbols() - 1:,}; "
                "number the symbols from 0, as np.unique(X, return_inverse=True) does"
            )
        return self._alphabet() or highest + 1

    def _start_emissions(
        self,
        X: Array,
        summary: int,
        fresh: set[str],
        states: Array | None,
        rng: np.random.Generator,
    ) -> None:
        if "e" in fresh:
            self.emissionprob_ = initial_emissionprob(X, self.n_components, summary, states, rng)
        else:
            self.emissionprob_ = self._emissionprob().copy()

    def _screen_starts(self, data: TrainingSet, fresh: set[str], seed: int) -> None:
        n_states, free = self.n_components, fresh & set(self.params)
        n_parameters = self.transmat_.size + self.emissionprob_.size
        n_steps = min(max(SCREENED_STEPS, SCREENED_STEPS_PER_PARAMETER * n_parameters), len(data.X))
        n_starts = min(
            SCREENED_STARTS,
            self.n_iter // 3,  # a low `n_iter` asks for a quick fit
            MAX_SCREENED_PARAMETERS // n_parameters,
            MAX_SCREENING_WORK // (n_steps * n_states**2),
        )
        if "e" not in free or n_starts < 2:
            return
        sample = TrainingSet(*spread_stretches(data.X, data.offsets, n_steps), data.summary)
        shares, rng = symbol_shares(data.X, data.summary), np.random.default_rng(seed)
        starts = itertools.islice(unlike_starts(sample.X, shares, n_states, rng), n_starts)
        models = [
            self._trial(
                seed, transmat_=moves if "t" in free else self.transmat_, emissionprob_=emitted
            )
            for moves, emitted in starts
        ]
        winner = self._best_trial(models, sample)
        for name in ("transmat_", "emissionprob_"):
            first, best = getattr(self, name), getattr(winner, name)
            setattr(self, name, best + FIRST_START_SHARE * (first - best))

    def _update_emissions(self, statistics: tuple[Array, ...], summary: int, letters: str) -> None:
        if "e" in letters:
            counts, prior = symbol_counts(statistics, self.n_components), self.emissionprob_prior
            self.emissionprob_ = dirichlet_mode(
                "emissionprob_prior", prior, counts, self.emissionprob_, keep_zeros=False
            )
