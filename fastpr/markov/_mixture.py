"""The hidden Markov model of real vectors, with a mixture of Gaussians in each state."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import FLOAT64, Array, as_array, check_integer
from ..backend.markov import (
    MAX_HIDDEN_STATES,
    CovarianceType,
    FeatureStats,
    MeanUpdate,
    MixtureEmissions,
    check_distributions,
    dirichlet_mode,
    flat_prior,
    labelled_score,
    labelled_statistics,
    mixture_covariances,
    mixture_moments,
    standardized,
)
from ..core._estimator import Seed, iterations
from ._clustered import ClusteredHMM
from ._continuous import ContinuousHMM
from ._kmeans_start import mixture_start
from ._training import TrainingSet


class GMMHMM(ContinuousHMM, ClusteredHMM):
    """A hidden Markov model whose states emit vectors from mixtures of Gaussians.

    Parameters
    ----------
    n_components : int, default=1
        The number of states.
    n_mix : int, default=1
        The number of Gaussians in each state. There are at most 4,096 in all.
    covariance_type : {"diag", "full", "spherical", "tied"}, default="diag"
        For each Gaussian a variance for each feature, a matrix, or one variance;
        or one matrix for all the Gaussians of a state.
    weights_prior : float or array_like, default=1.0
        A Dirichlet prior. A prior of p adds p - 1 to each count, so 1 adds nothing.
    means_prior, means_weight : float or array_like, default=0.0
        The means are drawn toward `means_prior`, as if by `means_weight` rows.
    covars_prior, covars_weight : float or array_like, optional
        For matrices, the scale and the degrees of freedom of an inverse-Wishart prior. For
        variances, the shape and the scale of an inverse-gamma prior. By default there is none.
    params : str, default="stmcw"
        What `fit` updates: s for the start, t for transitions, m for means, c for covariances
        and w for weights.
    init_params : str, default="stmcw"
        What `fit` starts afresh. The rest start from the attributes, if those are set.
    min_covar : float, optional
        As for `GaussianHMM`.
    n_init : int or "auto", default="auto"
        As for `PoissonHMM`.
    startprob_prior, transmat_prior, topology, algorithm, n_iter, tol
        As for `CategoricalHMM`.
    implementation, random_state, verbose
        As for `CategoricalHMM`.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components, n_mix)
        The probabilities of each state's Gaussians. One that loses all its rows gets 0, and
        keeps its mean and covariance.
    means_ : ndarray of shape (n_components, n_mix, n_features)
        Their means.
    covars_ : ndarray
        Of shape (n_components, n_mix, n_features) for "diag", (n_components, n_mix) for
        "spherical", (n_components, n_features, n_features) for "tied", and a matrix for each
        Gaussian for "full".
    startprob_, transmat_, n_iter_, converged_, monitor_
        As for `CategoricalHMM`.
    n_features, n_features_in_, feature_names_in_
        As for `GaussianHMM`.

    Examples
    --------
    >>> from fastpr import GMMHMM
    >>> X = [0.1, 9.9, -0.1, 10.1, 0.0, 10.0, 50.1, 59.9, 49.9, 60.1, 50.0, 60.0]
    >>> model = GMMHMM(2, n_mix=2, topology="left-right", random_state=0).fit(X)
    >>> [sorted(state) for state in abs(model.means_[:, :, 0].round()).tolist()]
    [[0.0, 10.0], [50.0, 60.0]]
    """

    _attributes = {  # noqa: RUF012
        "startprob_": "s",
        "transmat_": "t",
        "weights_": "w",
        "means_": "m",
        "covars_": "c",
    }
    _by_feature_rank = 3
    n_mix: int
    weights_prior: Any
    weights_: Array
    covars_: Array

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        weights_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0.0,
        means_weight: ArrayLike = 0.0,
        covars_prior: ArrayLike | None = None,
        covars_weight: ArrayLike | None = None,
        algorithm: Literal["viterbi", "map"] = "viterbi",
        covariance_type: Literal["diag", "full", "spherical", "tied"] = "diag",
        random_state: Seed = None,
        n_iter: int = 100,
        tol: float | None = 1e-2,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
        implementation: str = "log",
        *,
        topology: Literal["ergodic", "left-right"] = "ergodic",
        n_init: int | Literal["auto"] = "auto",
    ) -> None:
        self._store(locals())

    @classmethod
    def from_parameters(
        cls,
        startprob: ArrayLike,
        transmat: ArrayLike,
        weights: ArrayLike,
        means: ArrayLike,
        covars: ArrayLike,
        **settings: Any,
    ) -> Self:
        """Return a model that is ready to use, and whose `fit` goes on from these parameters.

        Parameters
        ----------
        startprob, transmat, weights, means, covars : array_like
            The attributes of the same names. Means in the shape of the weights are one feature.
            Without a `covariance_type`, the rank of `covars` says "spherical", "diag" or "full".
        **settings
            Any arguments of the constructor.

        Examples
        --------
        >>> from fastpr import GMMHMM
        >>> model = GMMHMM.from_parameters([1], [[1]], [[0.5, 0.5]], [[-1, 1]], [[1, 1]])
        >>> round(model.score([0.0]), 4)
        -1.4189
        """
        weights = as_array("weights", weights, 2).astype(FLOAT64)
        means = as_array("means", means, None).astype(FLOAT64)
        covars = as_array("covars", covars, None).astype(FLOAT64)
        usual = {2: "spherical", 4: "full"}.get(covars.ndim, "diag")
        settings = {"n_mix": weights.shape[1], "covariance_type": usual, **settings}
        model = cls._with_chain(startprob, transmat, **settings)
        model.weights_, model.covars_ = weights, covars
        model.means_ = means[:, :, None] if means.ndim == 2 else means
        return model._checked()

    def _n_gaussians(self) -> int:
        n_states = self._n_states()
        return n_states * check_integer("n_mix", self.n_mix, 1, MAX_HIDDEN_STATES // n_states)

    def _gaussians(self) -> tuple[Array, CovarianceType]:
        n_gaussians, means = self._n_gaussians(), as_array("means", self.means_, 3)
        if means.shape[:2] != (self.n_components, self.n_mix) or means.size == 0:
            raise ValueError(
                f"with n_components={self.n_components} and n_mix={self.n_mix}, means must have "
                f"shape ({self.n_components}, {self.n_mix}, n_features), not {means.shape}"
            )
        means = means.reshape(n_gaussians, -1)
        return means, self._kind(means.shape[1], self._columns(means))

    def _kind(self, n_features: int, columns: Array | None = None) -> CovarianceType:
        if self.covariance_type == "tied":
            return CovarianceType("full", self.n_components, n_features, columns)
        return super()._kind(n_features, columns)

    def _covars_shape(self) -> tuple[int, ...]:
        n_states, n_mix, n = np.shape(self.means_)
        if self.covariance_type == "tied":
            return n_states, n, n
        rest = {"spherical": (), "diag": (n,), "full": (n, n)}[self.covariance_type]
        return n_states, n_mix, *rest

    @property
    def _covars(self) -> Array:
        covars, shape = as_array("covars", self.covars_, None), self._covars_shape()
        if covars.shape != shape:
            raise ValueError(
                f"covars must have shape {shape} for covariance_type={self.covariance_type!r}, "
                f"not {covars.shape}"
            )
        return covars if self.covariance_type == "tied" else covars.reshape(-1, *shape[2:])

    @_covars.setter
    def _covars(self, covars: Array) -> None:
        self.covars_ = covars.reshape(self._covars_shape())

    def _weights(self) -> Array:
        return check_distributions("weights", self.weights_, (self.n_components, self.n_mix))

    def _emissions(self, X: Array) -> MixtureEmissions:
        means, kind = self._gaussians()
        covars = kind.expand(self._covars)
        self._check_width(X, means)
        if self.covariance_type == "tied":
            covars = np.repeat(covars, self.n_mix, axis=0)
        return MixtureEmissions(X, self._weights(), means, covars, kind.columns)

    def _count_emission_parameters(self) -> dict[str, int]:
        return super()._count_emission_parameters() | {"w": self.n_components * (self.n_mix - 1)}

    def _comparable(self, X: Array, summary: FeatureStats) -> Array:
        return standardized(X, summary)

    def _start_emissions(
        self,
        X: Array,
        summary: FeatureStats,
        fresh: set[str],
        states: Array | None,
        rng: np.random.Generator,
    ) -> None:
        shape = self.n_components, self.n_mix
        weights, variances = np.full(shape, 1 / self.n_mix), summary.variance
        if "m" in fresh and states is not None:
            weights, self.means_, variances = mixture_start(X, summary, states, shape, rng)
            if self.covariance_type != "tied":
                variances = np.repeat(variances, self.n_mix, axis=0)
        self.weights_ = weights if "w" in fresh else self._weights().copy()
        self._start_covariances(X, summary, fresh, variances)

    def _update_emissions(
        self, statistics: tuple[Array, ...], summary: FeatureStats, letters: str
    ) -> None:
        (means, kind), shape = self._gaussians(), self.means_.shape
        counts, *moments = mixture_moments(statistics, self.n_mix)
        if "w" in letters:
            counts, prior = counts.reshape(shape[:2]), self.weights_prior
            self.weights_ = dirichlet_mode(
                "weights_prior", prior, counts, self.weights_, keep_zeros=False
            )
        centres = flat_prior("means_prior", self.means_prior, shape, means.shape)
        rows = flat_prior("means_weight", self.means_weight, shape[:2], (-1, 1), 0)
        update = MeanUpdate(tuple(moments), means, kind.columns, centres, rows, "m" not in letters)
        self.means_ = self.means_.copy()
        self.means_.reshape(means.shape)[:, kind.columns] += update.shift
        if "c" in letters:
            priors = self.covars_prior, self.covars_weight
            covars = mixture_covariances(kind, update, self.covars_, self.n_mix, *priors)
            self._covars = kind.floored(covars, summary.floor)

    def _count(self, data: TrainingSet, fresh: set[str], states: Array) -> None:
        """Go on by EM, since known states still hide their components."""
        super()._count(data, fresh, states)
        monitor = self._new_monitor()
        for _ in iterations(self.n_iter, self.verbose, type(self).__name__):
            emissions = self._emissions(data.X)
            monitor.report(labelled_score(emissions, states))
            statistics = labelled_statistics(emissions, states)
            self._update_emissions(statistics, data.summary, self.params)
            if monitor.converged:
                break
        self._record(monitor, monitor.converged)
