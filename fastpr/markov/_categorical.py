"""The hidden Markov model of symbols."""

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
    symbol_counts,
    symbol_range,
)
from ..core._estimator import Seed
from ._sequences import one_column
from ._training import TrainableHMM

# States times symbols. The emission matrix is dense, and then takes 512 MB.
MAX_EMISSIONS = 2**26


class CategoricalHMM(TrainableHMM):
    """A hidden Markov model whose states emit symbols 0, 1, 2, ...

    Parameters
    ----------
    n_components : int, default=1
        The number of states, at most 4,096.
    startprob_prior, transmat_prior, emissionprob_prior : float or array_like, default=1.0
        Dirichlet priors. A prior of p adds p - 1 to each count, so 1 adds nothing.
    n_features : int, optional
        The size of the alphabet. By default the highest training symbol decides it.
    topology : {"ergodic", "left-right"}, default="ergodic"
        Whether any state may follow any, or the chain starts in state 0 and can
        only stay or move on to the next.
    algorithm : {"viterbi", "map"}, default="viterbi"
        How `predict` and `decode` choose states.
    n_iter : int, default=100
        The most iterations of Baum-Welch.
    tol : float or None, default=0.01
        Stop when an iteration gains less log-likelihood. None never stops early.
    n_init : int, default=1
        The number of starts. The likeliest result is kept.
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
    monitor_ : named tuple
        Those two as `iter` and `converged`, and the log-likelihood before each
        iteration as `history`.

    Examples
    --------
    >>> from fastpr import CategoricalHMM
    >>> model = CategoricalHMM(2, random_state=0).fit([[0, 0, 0, 1, 2, 1], [0, 0, 2, 1]])
    >>> states = model.predict([0, 0, 1, 2])
    >>> (states == states[0]).tolist()
    [True, True, False, False]
    """

    _attributes = {"startprob_": "s", "transmat_": "t", "emissionprob_": "e"}  # noqa: RUF012
    emissionprob_: Array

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
        n_init: int = 1,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.emissionprob_prior = emissionprob_prior
        self.n_features = n_features
        self.topology = topology
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.tol = tol
        self.n_init = n_init
        self.params = params
        self.init_params = init_params
        self.implementation = implementation
        self.random_state = random_state
        self.verbose = verbose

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
        shape = (self.n_components, self._alphabet())
        return check_distributions("emissionprob", self.emissionprob_, shape)

    def _alphabet(self) -> int | None:
        if self.n_features is None:
            return None
        return check_integer("n_features", self.n_features, 1, self._max_symbols())

    def _max_symbols(self) -> int:
        # Fewer states are padded to four.
        return MAX_EMISSIONS // max(self._n_states(), 4)

    def _n_columns(self, reset: bool) -> int:
        return 1

    def _observations(self, X: Any, reset: bool) -> Array:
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

    def _update_emissions(self, statistics: tuple[Array, ...], summary: int, letters: str) -> None:
        if "e" in letters:
            counts, prior = symbol_counts(statistics, self.n_components), self.emissionprob_prior
            self.emissionprob_ = dirichlet_mode(
                "emissionprob_prior", prior, counts, self.emissionprob_, keep_zeros=False
            )
