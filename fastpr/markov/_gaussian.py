"""The hidden Markov model of real vectors."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import FLOAT64, Array, as_array, check_choice, readonly
from ..backend.markov import (
    KEPT_AXES,
    CovarianceType,
    FeatureStats,
    GaussianEmissions,
    MeanUpdate,
    labelled_statistics,
    spread_stretches,
)
from ..core._estimator import Seed
from ._continuous import ContinuousHMM
from ._kmeans_start import MIN_SCREENED_N_ITER, SMOOTHED_STEPS, kmeans_start
from ._training import SCREENED_STEPS, TrainingSet

# Numbers in the matrices that `covars_` builds: 8 GB.
MAX_EXPANDED_COVARIANCES = 10**9
# The start from means of several steps must gain this much log-likelihood in a short run.
MIN_SCREENING_GAIN = 1


class GaussianHMM(ContinuousHMM):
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
    variances_ : ndarray of shape (n_components, n_features)
        The diagonals of those, read-only. They can be read however many features there are.
    startprob_, transmat_, n_iter_, converged_, monitor_
        As for `CategoricalHMM`.
    n_features, n_features_in_ : int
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

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: Literal["diag", "full", "spherical", "tied"] = "diag",
        min_covar: float | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0,
        means_weight: ArrayLike = 0,
        covars_prior: ArrayLike = 0,
        covars_weight: float = 1,
        algorithm: Literal["viterbi", "map"] = "viterbi",
        random_state: Seed = None,
        n_iter: int = 100,
        tol: float | None = 1e-2,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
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
        return model._checked()

    def _assigned_type(self) -> CovarianceType:
        if "_covars" not in self.__dict__ or "means_" not in self.__dict__:
            raise AttributeError("covars_ needs a fit, or both means_ and covars_ assigned")
        return self._gaussians()[1]

    @property
    def covars_(self) -> Array:
        """Each state's matrix. Assign these, or the shape of `from_parameters`.

        Only "full" ones can be changed in place, since the others are not stored like this.
        """
        kind = self._assigned_type()
        if kind.name == "full":
            return kind.expand(self._covars)
        if (size := self.n_components * self._width() ** 2) > MAX_EXPANDED_COVARIANCES:
            raise AttributeError(
                f"covars_ has a matrix for each state, which would take {size:,} numbers, above "
                f"the limit of {MAX_EXPANDED_COVARIANCES:,}; read variances_ instead"
            )
        return readonly(kind.matrices(self._covars))

    @covars_.setter
    def covars_(self, value: ArrayLike) -> None:
        check_choice("covariance_type", self.covariance_type, KEPT_AXES)
        covars = as_array("covars", value, None).astype(FLOAT64)
        is_column = covars.ndim > 1 and covars.size == len(covars)
        self._covars = (
            covars.ravel() if is_column and self.covariance_type == "spherical" else covars
        )

    @property
    def variances_(self) -> Array:
        """Each state's variance of each feature."""
        return readonly(self._assigned_type().variances(self._covars))

    def _gaussians(self) -> tuple[Array, CovarianceType]:
        means = as_array("means", self.means_, 2)
        if len(means) != self.n_components or means.size == 0:
            raise ValueError(
                f"means must have shape ({self.n_components}, n_features), not {means.shape}"
            )
        n_states, n_features = means.shape
        return means, CovarianceType(
            self.covariance_type, n_states, n_features, self._columns(means)
        )

    def _emissions(self, X: Array) -> GaussianEmissions:
        means, kind = self._gaussians()
        covars = kind.expand(self._covars)
        self._check_width(X, means)
        return GaussianEmissions(X, means, covars, kind.columns)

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
        emissions = self._start_covariances(X, summary, fresh, variances)
        if states is not None and "m" in fresh:
            self._update_emissions(labelled_statistics(emissions, states), summary, "m")

    def _screen_starts(self, data: TrainingSet, fresh: set[str], seed: int) -> None:
        """Try means of several steps: k-means may split on noise, which those average out."""
        if "m" not in fresh or self.n_iter < MIN_SCREENED_N_ITER:
            return
        rng = np.random.default_rng(seed)
        means = kmeans_start(data.X, data.summary, self.n_components, rng, SMOOTHED_STEPS)[0]
        sample = TrainingSet(*spread_stretches(data.X, data.offsets, SCREENED_STEPS), data.summary)
        first, second = (
            self._trial(seed, means_=start).fit(sample).monitor_.history[-1]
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
