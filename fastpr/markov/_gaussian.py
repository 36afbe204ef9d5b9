"""The hidden Markov model of real vectors."""

import math
import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import FLOAT64, Array, as_array, check_number, float_block, readonly
from ..backend.markov import (
    CovarianceType,
    FeatureStats,
    GaussianEmissions,
    MeanUpdate,
    feature_stats,
    labelled_statistics,
    spread_stretches,
)
from ..core._constant_columns import ConstantColumns
from ..core._estimator import Seed
from ..core._frames import is_frame
from ..core._validation import validate_X
from ._kmeans_start import kmeans_start
from ._training import SCREENED_STEPS, TrainableHMM, TrainingSet

# States times squared features. Full covariances then take 512 MB.
MAX_COVARIANCES = 2**26
# A second start clusters means of this many steps, unless a low `n_iter` asks for a quick fit.
SMOOTHED_STEPS, MIN_SCREENED_N_ITER = 8, 30
# It must gain this much log-likelihood in a short run.
MIN_SCREENING_GAIN = 1


class GaussianHMM(TrainableHMM):
    """A hidden Markov model whose states emit Gaussian vectors.

    Parameters
    ----------
    n_components : int, default=1
        The number of states, at most 4,096.
    covariance_type : {"diag", "full", "spherical", "tied"}, default="diag"
        For each state a variance for each feature, a matrix, or one variance;
        or one matrix for all states.
    min_covar : float, optional
        The least variance of a fitted state, in any direction. `fit` warns if a state ends
        there. By default, or if 0, it is a millionth of each feature's variance, and less
        where outliers inflate that.
    startprob_prior, transmat_prior : float or array_like, default=1.0
        Dirichlet priors. A prior of p adds p - 1 to each count, so 1 adds nothing.
    means_prior, means_weight : float or array_like, default=0
        The means are drawn toward `means_prior`, as if by `means_weight` rows.
    covars_prior, covars_weight : float or array_like, default=0 and 1
        An inverse-gamma or inverse-Wishart prior: `covars_prior` is added to a state's
        scatter. The defaults add nothing.
    n_init : int or "auto", default="auto"
        The number of starts, of which the likeliest result is kept. "auto" tries k-means on
        single steps and on means of several in short runs, and goes on from the better.
    topology, algorithm, n_iter, tol, implementation, random_state, verbose
        As for `CategoricalHMM`.
    params : str, default="stmc"
        What `fit` updates: s for the start, t for transitions, m for means and c for
        covariances.
    init_params : str, default="stmc"
        What `fit` starts afresh. The rest start from the attributes, if those are set.

    Attributes
    ----------
    means_ : ndarray of shape (n_components, n_features)
        The states' means.
    covars_ : ndarray of shape (n_components, n_features, n_features)
        Their covariance matrices.
    startprob_, transmat_, n_iter_, converged_, monitor_
        As for `CategoricalHMM`.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import GaussianHMM
    >>> model = GaussianHMM(2, topology="left-right").fit([0.1, -0.1, 0.0, 5.1, 4.9])
    >>> model.predict([0.0, 0.1, 5.0]).tolist()
    [0, 0, 1]
    """

    _attributes = {"startprob_": "s", "transmat_": "t", "means_": "m", "_covars": "c"}  # noqa: RUF012
    means_: Array
    _covars: Array  # in the shape that `covariance_type` gives
    _ignored: ConstantColumns  # absent unless training found some columns constant

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: Literal["diag", "full", "spherical", "tied"] = "diag",
        min_covar: float | None = None,
        *,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0,
        means_weight: ArrayLike = 0,
        covars_prior: ArrayLike = 0,
        covars_weight: float = 1,
        topology: Literal["ergodic", "left-right"] = "ergodic",
        algorithm: Literal["viterbi", "map"] = "viterbi",
        n_iter: int = 100,
        tol: float | None = 1e-2,
        n_init: int | Literal["auto"] = "auto",
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.min_covar = min_covar
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.means_prior = means_prior
        self.means_weight = means_weight
        self.covars_prior = covars_prior
        self.covars_weight = covars_weight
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
        cls,
        startprob: ArrayLike,
        transmat: ArrayLike,
        means: ArrayLike,
        covars: ArrayLike,
        **settings: Any,
    ) -> Self:
        """Return a model that is ready to use, and whose `fit` goes on from these parameters.

        Parameters
        ----------
        startprob, transmat, means : array_like
            The attributes of the same names. Flat means are one feature.
        covars : array_like
            Of shape (n_components, n_features) for "diag", (n_components,) for
            "spherical", (n_features, n_features) for "tied", and a matrix for each state
            for "full". Without a `covariance_type`, matrices mean "full".
        **settings
            Any arguments of the constructor.

        Examples
        --------
        >>> from fastpr import GaussianHMM
        >>> round(GaussianHMM.from_parameters([1], [[1]], [0], [1]).score([0.0]), 4)
        -0.9189
        """
        means = as_array("means", means, None).astype(FLOAT64)
        covars = as_array("covars", covars, None).astype(FLOAT64)
        means = means[:, None] if means.ndim == 1 else means
        flat = covars.ndim == 1 and means.shape[1:] != (1,)
        usual = "full" if covars.ndim == 3 else "spherical" if flat else "diag"
        model = cls._with_chain(startprob, transmat, **{"covariance_type": usual, **settings})
        if covars.ndim == 1 and model.covariance_type == "diag":
            covars = covars[:, None]
        model.means_, model.covars_ = means, covars
        model._chain()
        model._checked_gaussians()
        model.n_features_in_ = means.shape[1]
        return model

    @property
    def covars_(self) -> Array:
        """Each state's matrix. Assign these, or the shape of `from_parameters`.

        Only "full" ones can be changed in place, since the others are not stored like this.
        """
        if "_covars" not in self.__dict__ or "means_" not in self.__dict__:
            raise AttributeError("covars_ needs a fit, or both means_ and covars_ assigned")
        kind = self._gaussians()[1]
        return (
            kind.expand(self._covars)
            if kind.name == "full"
            else readonly(kind.matrices(self._covars))
        )

    @covars_.setter
    def covars_(self, value: ArrayLike) -> None:
        self._covars = as_array("covars", value, None).astype(FLOAT64)

    def _gaussians(self) -> tuple[Array, CovarianceType]:
        """Return the means, and the type that the covariances must have."""
        means = as_array("means", self.means_, 2)
        if len(means) != self.n_components or means.size == 0:
            raise ValueError(
                f"means must have shape ({self.n_components}, n_features), not {means.shape}"
            )
        columns = None
        if "_ignored" in self.__dict__ and means.shape[1] == self.n_features_in_:
            # A column counts again once a user gives it another mean.
            indices, values = self._ignored["indices"], self._ignored["values"]
            ignored = indices[(means[:, indices] == values).all(axis=0)]
            columns = np.delete(np.arange(means.shape[1]), ignored)
        return means, CovarianceType(self.covariance_type, len(means), means.shape[1], columns)

    def _checked_gaussians(self) -> GaussianEmissions:
        return self._emissions(np.empty((0, self._gaussians()[0].shape[1])))

    def _n_columns(self, reset: bool) -> int | None:
        if reset and ("m" in self.init_params or "means_" not in self.__dict__):
            return None
        return as_array("means", self.means_, 2).shape[1]

    def _observations(self, X: Any, reset: bool) -> Array:
        if type(X) is np.ndarray or not is_frame(X):
            X = as_array("X", X, None, "fiubO")
            X = X[:, None] if X.ndim == 1 else X
        if not reset and "n_features_in_" not in self.__dict__:
            # The parameters were assigned, so there is no record of features to check.
            if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind != "O":
                return float_block(X)
            return validate_X(type(self)(), X, reset=True)
        return validate_X(self, X, reset=reset)

    def _emissions(self, X: Array) -> GaussianEmissions:
        means, kind = self._gaussians()
        covars = kind.expand(self._covars)
        if X.shape[1] != means.shape[1]:
            raise ValueError(f"X has {X.shape[1]} column(s), but means has {means.shape[1]}")
        return GaussianEmissions(X, means, covars, kind.columns)

    def _emit(self, states: Array, rng: np.random.Generator) -> Array:
        drawn = self._checked_gaussians().draw(states, rng)
        means, kind = self._gaussians()
        if kind.n_columns == means.shape[1]:
            return drawn
        rows = means.astype(FLOAT64)[states]
        rows[:, kind.columns] = drawn
        return rows

    def _count_emission_parameters(self) -> dict[str, int]:
        means, kind = self._gaussians()
        return {"m": len(means) * kind.n_columns, "c": kind.n_parameters()}

    def _emission_size(self, summary: FeatureStats) -> int:
        kind = CovarianceType(self.covariance_type, self.n_components, len(summary.mean))
        return self.n_components * len(summary.mean) + math.prod(kind.shape)

    def _summarise(
        self, X: Array, fresh: set[str], pooled: FeatureStats | None = None
    ) -> FeatureStats:
        n_states, n_features = self._n_states(), X.shape[1]
        kind = CovarianceType(self.covariance_type, n_states, n_features)
        if (size := n_states * n_features ** (1 + kind.is_matrix)) > MAX_COVARIANCES:
            raise ValueError(
                f"{n_states} states of {n_features} features need {size:,} covariances, above "
                f"the limit of {MAX_COVARIANCES:,}; use fewer, or covariance_type='diag'"
            )
        floor = None if self.min_covar is None else check_number("min_covar", self.min_covar, 0)
        return feature_stats(X, floor, pooled)

    def _start_emissions(
        self,
        X: Array,
        summary: FeatureStats,
        fresh: set[str],
        states: Array | None,
        rng: np.random.Generator,
    ) -> None:
        n_states, variances = self.n_components, summary.variance
        if "m" in fresh and states is None:
            self.means_, variances = kmeans_start(X, summary, n_states, rng)
        elif "m" in fresh:
            self.means_ = np.tile(summary.mean, (n_states, 1))
        # Given covariances say that a column counts, unless they are from a fit that ignored it.
        if self.__dict__.pop("_ignored", None) or "c" in fresh:
            indices = np.flatnonzero(summary.is_constant)
            if 0 < len(indices) < X.shape[1]:
                self._ignored = {"indices": indices, "values": summary.mean[indices]}
        kind = self._gaussians()[1]
        if "c" in fresh:
            self._covars = kind.from_variances(np.maximum(variances, summary.floor))
        emissions = self._emissions(X)
        self.means_ = np.array(self.means_, FLOAT64)
        self._covars = kind.compact(kind.expand(self._covars))
        if "c" in self.params:
            # A start below the floor could be likelier than any update.
            self._covars = kind.floored(self._covars, summary.floor)
        if states is not None and "m" in fresh:
            self._update_emissions(labelled_statistics(emissions, states), summary, "m")

    def _screen_starts(self, data: TrainingSet, fresh: set[str], seed: int) -> None:
        """Try means of several steps: k-means may split on noise, which those average out."""
        n_states = self.n_components
        if (
            "m" not in fresh
            or n_states == 1
            or self.n_iter < MIN_SCREENED_N_ITER
            or self._is_left_right()
        ):
            return
        rng = np.random.default_rng(seed)
        means = kmeans_start(data.X, data.summary, n_states, rng, SMOOTHED_STEPS)[0]
        sample = TrainingSet(*spread_stretches(data.X, data.offsets, SCREENED_STEPS), data.summary)
        # The summary has the floor, so that without `min_covar` a trial only omits the warning.
        first, second = (
            self._trial(seed, means_=start, min_covar=None).fit(sample).monitor_.history[-1]
            for start in (self.means_, means)
        )
        if second > first + MIN_SCREENING_GAIN:
            self.means_ = means

    def _update_emissions(
        self, statistics: tuple[Array, ...], summary: FeatureStats, letters: str
    ) -> None:
        means, kind = self._gaussians()
        priors = self.means_prior, self.means_weight
        update = MeanUpdate(statistics, means, kind.columns, *priors, frozen="m" not in letters)
        self.means_ = means.copy()
        self.means_[:, kind.columns] += update.shift
        if "c" in letters:
            covars = kind.estimate(update, self.covars_prior, self.covars_weight, self._covars)
            self._covars = kind.floored(covars, summary.floor)

    def _review_fit(self) -> None:
        if not self.min_covar or "c" not in self.params:
            return
        if self._gaussians()[1].is_at_floor(self._covars, self.min_covar):
            warnings.warn(
                f"min_covar={self.min_covar:g} holds up a state's variance, which can hide the "
                "differences between states. Unlike hmmlearn's, it is a floor: lower it, or "
                "leave it out for one that suits the units of X",
                UserWarning,
                stacklevel=4,
            )
