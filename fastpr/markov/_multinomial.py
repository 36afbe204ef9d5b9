"""The hidden Markov model of counts that share out a total."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import FLOAT64, Array, as_array, check_integer
from ..backend.markov import (
    CountStats,
    MultinomialEmissions,
    by_state,
    check_distributions,
    dirichlet_mode,
    floored_shares,
    normalized,
)
from ..core._estimator import Seed
from ._counts import CountHMM


class MultinomialHMM(CountHMM):
    """A hidden Markov model whose states emit counts of the outcomes of some trials.

    For one symbol at each step, use `CategoricalHMM`.

    Parameters
    ----------
    n_components : int, default=1
        The number of states, at most 4,096.
    n_trials : int or array_like of shape (n_steps,), optional
        What each training row must add up to, and the total of the rows that `sample` draws.
        By default rows may have any totals, and `sample` uses `n_trials_`.
    emissionprob_prior : float or array_like, default=1.0
        A Dirichlet prior. A prior of p adds p - 1 to each count, so 1 adds nothing.
    n_init : int or "auto", default="auto"
        As for `PoissonHMM`.
    startprob_prior, transmat_prior, topology, algorithm, n_iter, tol, params, init_params
        As for `CategoricalHMM`.
    implementation, random_state, verbose
        As for `CategoricalHMM`.

    Attributes
    ----------
    emissionprob_ : ndarray of shape (n_components, n_features)
        Row i has the probabilities of the outcomes in state i. A fit that starts them afresh
        leaves none at zero.
    n_trials_ : int or None
        The total of the complete training rows, if they all have the same.
    startprob_, transmat_, n_iter_, converged_, monitor_
        As for `CategoricalHMM`.
    n_features, n_features_in_, feature_names_in_
        As for `GaussianHMM`.

    Examples
    --------
    >>> from fastpr import MultinomialHMM
    >>> model = MultinomialHMM(2, topology="left-right").fit([[9, 1], [7, 3], [0, 10], [2, 8]])
    >>> model.emissionprob_.round(1).tolist()
    [[0.8, 0.2], [0.1, 0.9]]
    """

    _attributes = {"startprob_": "s", "transmat_": "t", "emissionprob_": "e"}  # noqa: RUF012
    _by_feature = "emissionprob_"
    n_trials: Any
    emissionprob_prior: Any
    emissionprob_: Array

    def __init__(
        self,
        n_components: int = 1,
        n_trials: ArrayLike | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: Literal["viterbi", "map"] = "viterbi",
        random_state: Seed = None,
        n_iter: int = 100,
        tol: float | None = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
        *,
        emissionprob_prior: ArrayLike = 1.0,
        topology: Literal["ergodic", "left-right"] = "ergodic",
        n_init: int | Literal["auto"] = "auto",
    ) -> None:
        self._store(locals())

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
        >>> from fastpr import MultinomialHMM
        >>> MultinomialHMM.from_parameters([1], [[1]], [[0, 1]], n_trials=3).sample()[0]
        array([[0, 3]])
        """
        model = cls._with_chain(startprob, transmat, **settings)
        model.emissionprob_ = as_array("emissionprob", emissionprob, 2).astype(FLOAT64)
        return model._checked()

    def _emissionprob(self) -> Array:
        return check_distributions("emissionprob", self.emissionprob_, (self.n_components, None))

    def _emissions(self, X: Array) -> MultinomialEmissions:
        return MultinomialEmissions(X, self._emissionprob())

    def _emit(self, states: Array, rng: np.random.Generator) -> Array:
        given = self.__dict__.get("n_trials_") if self.n_trials is None else self.n_trials
        if given is None or len(totals := np.unique(given)) != 1:
            raise ValueError("sample needs one total for all rows: set n_trials to it")
        n_trials = check_integer("n_trials", totals.item(), 0)
        return rng.multinomial(n_trials, normalized(self._emissionprob().copy(), 0)[states])

    def _count_emission_parameters(self) -> dict[str, int]:
        return {"e": self._emissionprob().size - self.n_components}

    def _common_total(self, X: Array) -> int | None:
        """Check the complete rows against `n_trials`, and return their total if it is one."""
        totals = np.einsum("tf->t", X, dtype=FLOAT64)
        complete = totals == totals
        if self.n_trials is not None:
            given = as_array("n_trials", self.n_trials, None)
            if given.shape not in ((), (1,), (len(X),)):
                raise ValueError(f"n_trials must be one number, or one for each of {len(X)} steps")
            if (wrong := complete & (totals != given)).any():
                row = wrong.argmax()
                raise ValueError(f"row {row} of X adds up to {totals[row]:g}, and not to n_trials")
        totals = totals[complete]
        return int(totals[0]) if len(totals) and np.ptp(totals) == 0 else None

    def _summarise(self, X: Array, fresh: set[str], pooled: CountStats | None = None) -> CountStats:
        if X.shape[1] == 1:
            raise ValueError(
                "X must have a column of counts for each outcome; for one column of symbols, "
                "use CategoricalHMM"
            )
        stats = self._count_stats(X, pooled)
        return stats._replace(
            # The floor is an equal share of one more trial.
            floor=("e" in fresh) / (X.shape[1] * (stats.total + 2)),
            n_trials=self._common_total(X) if pooled is None else pooled.n_trials,
        )

    def _comparable(self, X: Array, summary: CountStats) -> Array:
        roots = super()._comparable(X, summary)
        return np.sqrt(normalized(roots * roots, 0))

    def _start_emissions(
        self,
        X: Array,
        summary: CountStats,
        fresh: set[str],
        states: Array | None,
        rng: np.random.Generator,
    ) -> None:
        if "e" in fresh and states is not None:
            shares = normalized(self._mean_counts(X, summary, states), 1 / X.shape[1])
            self.emissionprob_ = floored_shares(shares, summary.floor)
        self.emissionprob_, self.n_trials_ = self._emissionprob().copy(), summary.n_trials

    def _update_emissions(
        self, statistics: tuple[Array, ...], summary: CountStats, letters: str
    ) -> None:
        if "e" in letters:
            counts, prior = by_state(statistics, self.n_components)[0], self.emissionprob_prior
            self.emissionprob_ = dirichlet_mode(
                "emissionprob_prior", prior, counts, self.emissionprob_, keep_zeros=False
            )
            if summary.floor:
                self.emissionprob_ = floored_shares(self.emissionprob_, summary.floor)
