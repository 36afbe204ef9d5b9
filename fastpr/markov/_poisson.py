"""The hidden Markov model of independent counts."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import FLOAT64, Array, as_array
from ..backend.markov import CountStats, PoissonEmissions, check_lambdas, poisson_rates
from ..core._estimator import Seed
from ._counts import CountHMM


class PoissonHMM(CountHMM):
    """A hidden Markov model whose states emit independent Poisson counts.

    Parameters
    ----------
    n_components : int, default=1
        The number of states, at most 4,096.
    lambdas_prior, lambdas_weight : float or array_like, default=0.0
        The shape and rate of a gamma prior. Over n steps in all, a state whose mean count is m
        gets the rate (`lambdas_prior` + n m) / (`lambdas_weight` + n).
    params : str, default="stl"
        What `fit` updates: s for the start, t for transitions and l for the rates.
    init_params : str, default="stl"
        What `fit` starts afresh. The rest start from the attributes, if those are set.
    n_init : int or "auto", default="auto"
        The number of starts to run in full, of which the likeliest result is kept. "auto"
        tries four unlike starts in short runs on a sample of X, and goes on from the best.
    startprob_prior, transmat_prior, topology, algorithm, n_iter, tol
        As for `CategoricalHMM`.
    implementation, random_state, verbose
        As for `CategoricalHMM`.

    Attributes
    ----------
    lambdas_ : ndarray of shape (n_components, n_features)
        Each state's mean counts. A fit that starts them afresh leaves none at zero.
    startprob_, transmat_, n_iter_, converged_, monitor_
        As for `CategoricalHMM`.
    n_features, n_features_in_, feature_names_in_
        As for `GaussianHMM`.

    Examples
    --------
    >>> from fastpr import PoissonHMM
    >>> model = PoissonHMM(2, topology="left-right").fit([1, 0, 2, 1, 30, 28, 32])
    >>> model.lambdas_.round().tolist()
    [[1.0], [30.0]]
    """

    _attributes = {"startprob_": "s", "transmat_": "t", "lambdas_": "l"}  # noqa: RUF012
    _by_feature = "lambdas_"
    lambdas_prior: Any
    lambdas_weight: Any
    lambdas_: Array

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        lambdas_prior: ArrayLike = 0.0,
        lambdas_weight: ArrayLike = 0.0,
        algorithm: Literal["viterbi", "map"] = "viterbi",
        random_state: Seed = None,
        n_iter: int = 100,
        tol: float | None = 1e-2,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
        implementation: str = "log",
        *,
        topology: Literal["ergodic", "left-right"] = "ergodic",
        n_init: int | Literal["auto"] = "auto",
    ) -> None:
        self._store(locals())

    @classmethod
    def from_parameters(
        cls, startprob: ArrayLike, transmat: ArrayLike, lambdas: ArrayLike, **settings: Any
    ) -> Self:
        """Return a model that is ready to use, and whose `fit` goes on from these parameters.

        Parameters
        ----------
        startprob, transmat, lambdas : array_like
            The attributes of the same names. Flat rates are one feature.
        **settings
            Any arguments of the constructor.

        Examples
        --------
        >>> from fastpr import PoissonHMM
        >>> PoissonHMM.from_parameters([1], [[1]], [2]).score([0])
        -2.0
        """
        model = cls._with_chain(startprob, transmat, **settings)
        rates = as_array("lambdas", lambdas, None).astype(FLOAT64)
        model.lambdas_ = rates[:, None] if rates.ndim == 1 else rates
        return model._checked()

    def _lambdas(self) -> Array:
        return check_lambdas(self.lambdas_, self.n_components)

    def _emissions(self, X: Array) -> PoissonEmissions:
        return PoissonEmissions(X, self._lambdas())

    def _emit(self, states: Array, rng: np.random.Generator) -> Array:
        return rng.poisson(self._lambdas()[states])

    def _count_emission_parameters(self) -> dict[str, int]:
        return {"l": self._lambdas().size}

    def _summarise(self, X: Array, fresh: set[str], pooled: CountStats | None = None) -> CountStats:
        # The floor adds less than one event to the whole of X.
        return self._count_stats(X, pooled)._replace(floor=("l" in fresh) / (X.size + 1))

    def _start_emissions(
        self,
        X: Array,
        summary: CountStats,
        fresh: set[str],
        states: Array | None,
        rng: np.random.Generator,
    ) -> None:
        if "l" in fresh and states is not None:
            self.lambdas_ = np.maximum(self._mean_counts(X, summary, states), summary.floor)
        self.lambdas_ = self._lambdas().copy()

    def _update_emissions(
        self, statistics: tuple[Array, ...], summary: CountStats, letters: str
    ) -> None:
        if "l" in letters:
            priors = self.lambdas_prior, self.lambdas_weight
            rates = poisson_rates(statistics, self.lambdas_, *priors)
            self.lambdas_ = np.maximum(rates, summary.floor)
