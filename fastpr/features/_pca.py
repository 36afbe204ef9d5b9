"""Principal component analysis."""

import functools
import numbers
import warnings
from typing import Any, Literal, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ..backend.core import (
    FLOAT64,
    Array,
    Chunks,
    check_choice,
    check_flag,
    check_integer,
    chunk_moments,
    is_mapped,
    is_sparse,
)
from ..backend.features import (
    MIN_FLOAT32_VARIANCE_RATIO,
    PrincipalComponents,
    Scatter,
    Spectrum,
    class_scatter,
    diagonal_scatter,
    iterated_components,
    plan_iteration,
    principal_components,
)
from ..core._estimator import Seed, atomic
from ..core._streaming import Summariser, summarise_chunks
from ..core._validation import blockwise, is_dask, validate_chunks
from ._input import check_scatter_size, known_shape
from ._projection import OrthogonalProjection, ScatterLearner

# Float32 products are worth trying from this many multiply-adds, and rows for each feature.
# They then save more than a second decomposition would cost.
MIN_FLOAT32_PCA_WORK, MIN_FLOAT32_PCA_ASPECT = 200_000_000, 4
FEWER_COMPONENTS = "; for fewer components PCA.fit needs none of that, and HebbianPCA never does"
SVD_SOLVERS = dict.fromkeys(("auto", "full", "covariance_eigh", "arpack", "randomized"))


class PCA(OrthogonalProjection, ScatterLearner):
    """Principal component analysis of dense or sparse rows, with no centred copy of them.

    A few components of a large table come from iteration, to a tested tolerance. Otherwise
    the scatter is decomposed.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default=None
        How many components to keep, or a share of the variance to exceed, between 0 and 1.
        "mle" takes the number of most evidence, by Minka's method. None keeps as many as there
        are rows or features.
    whiten : bool, default=False
        Scale each output to unit variance. One that has no variance is 0. It acts at once,
        on a fitted model too.
    copy : bool, default=True
        Accepted as in scikit-learn. X is never changed.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}, default="auto"
        Accepted as in scikit-learn. `fit` picks its own solver, and all give the same model,
        but that with "arpack" ``n_components=None`` keeps one component fewer, as it does there.
    tol, iterated_power, n_oversamples, power_iteration_normalizer, random_state
        These steer scikit-learn's solvers, and have no effect here.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Unit eigenvectors of the covariance, each with its largest entry positive.
    explained_variance_ : ndarray of shape (n_components,)
        Their eigenvalues, largest first, with divisor n - 1.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Those as shares of the total variance.
    singular_values_ : ndarray of shape (n_components,)
        The singular values of the centred rows.
    noise_variance_ : float
        The mean of the eigenvalues that are left out.
    mean_ : ndarray of shape (n_features,)
        The mean row.
    n_components_, n_samples_, n_features_in_ : int
        The numbers of components, of rows seen and of features.
    feature_names_in_ : ndarray of str
        The features' names, if X had any.

    Examples
    --------
    >>> from fastpr import PCA
    >>> X = [[1, 0], [1, 1], [2, 0], [4, 3], [5, 2]]
    >>> model = PCA(1).fit(X)
    >>> model.components_.round(2), round(model.reconstruction_error(X), 4)
    (array([[0.84, 0.55]]), 0.3875)
    """

    n_features_in_: int
    _takes_sparse = True
    _solved = PrincipalComponents._fields

    def __init__(
        self,
        n_components: int | float | Literal["mle"] | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: Literal["auto", "full", "covariance_eigh", "arpack", "randomized"] = "auto",
        tol: float = 0.0,
        iterated_power: int | Literal["auto"] = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    @atomic
    def fit(self, X: Any, y: object = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. A memory map or a Dask array is read a block at a time, and if
            the components are found by iteration, many times.
        y : ignored
            For pipelines.

        Returns
        -------
        PCA
            This estimator.
        """
        X = known_shape(X)
        # An array's shape is judged before its values are read.
        is_array = is_dask(X) or (isinstance(X, np.ndarray) and X.ndim == 2 and X.size)
        chunks = None if is_array else self._chunks(X, reset=True)
        table = X if chunks is None else chunks.X
        wanted = self._check_parameters(min(table.shape))
        if wanted == "mle" and table.shape[0] < table.shape[1]:
            raise ValueError(
                f"n_components='mle' needs as many rows as features: X is {table.shape}"
            )
        if wanted not in (0, "mle") and (plan := plan_iteration(table, wanted, is_dask=is_dask(X))):
            # Rows that lie side by side are as quickly converted in each pass as read.
            ready = isinstance(table, np.ndarray) and table.flags.c_contiguous
            if chunks is None or not (ready or is_sparse(table)):
                chunks = self._chunks(X, reset=True, revisited=not ready or is_mapped(table))
            if self._iterate(chunks, wanted, plan):
                return self
        check_scatter_size(table, FEWER_COMPONENTS)
        return self._decompose(chunks or self._chunks(X, reset=True))

    def _iterate(self, chunks: Chunks, n_components: Any, plan: Any) -> bool:
        """Find the components by iteration, and tell whether that was done."""
        moments = chunk_moments(chunks)
        statistics = diagonal_scatter(moments)
        self._update(statistics)
        if (found := iterated_components(chunks, moments, n_components, plan)) is None:
            return False
        del self._deferred
        self.__dict__.update(found[0]._asdict(), _statistics=statistics)
        if not found[1]:
            message = "PCA did not converge: the spectrum of X is too flat to part its components"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return True

    def _decompose(self, chunks: Chunks) -> Self:
        n_rows, n_features = chunks.shape
        large = n_rows * n_features**2 >= MIN_FLOAT32_PCA_WORK
        tall = n_rows >= MIN_FLOAT32_PCA_ASPECT * n_features
        # "mle" also needs the weakest eigenvalues.
        single = large and tall and chunks.X.dtype.char == "f" and self.n_components != "mle"
        for float32 in (True, False) if single else (False,):
            statistics = summarise_chunks(chunks, self._summariser(float32))
            self._learn(statistics, restart=True, streaming=False)
            if float32 and self._float32_suffices(statistics):
                break
        return self

    @atomic
    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Add a batch. The model becomes what `fit` would learn from all rows so far.

        The components are found when they are next needed, not after every batch.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The batch, of any size.
        y : ignored
            For pipelines.

        Returns
        -------
        PCA
            This estimator.
        """
        restart = not hasattr(self, "_statistics")
        check_scatter_size(X := known_shape(X), FEWER_COMPONENTS)
        chunks = self._chunks(X, reset=restart, learning=True)
        return self._learn(
            summarise_chunks(chunks, self._summariser()), restart=restart, streaming=True
        )

    def get_covariance(self) -> Array:
        """Return the covariance of probabilistic PCA, whatever `whiten` is.

        Returns
        -------
        ndarray of shape (n_features, n_features)
            It has `explained_variance_` along the components, and `noise_variance_` across them.
        """
        return self._spectrum().matrix(self.components_)

    def get_precision(self) -> Array:
        """Return the inverse of `get_covariance`. A variance of 0 counts as the size of rounding.

        Returns
        -------
        ndarray of shape (n_features, n_features)
            The precision.
        """
        return self._spectrum().inverse().matrix(self.components_)

    @blockwise
    def score_samples(self, X: Any) -> Array:
        """Return each row's log-likelihood, under the Gaussian of `mean_` and `get_precision`.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of float64, shape (n_rows,)
            The log-likelihoods, which take no matrix of features by features.
        """
        X = self._rows(X)
        projections = self._project(X, None, FLOAT64)
        return self._spectrum().log_densities(projections, self._errors(X), X.shape[1])

    def score(self, X: Any, y: object = None) -> float:
        """Return the mean of `score_samples`, by which cross-validation can pick `n_components`.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.
        y : ignored
            For pipelines.

        Returns
        -------
        float
            The mean log-likelihood.
        """
        return float(self.score_samples(X).mean())

    def _spectrum(self) -> Spectrum:
        check_is_fitted(self)
        return Spectrum(self.explained_variance_, self.noise_variance_)

    @property
    def n_samples_seen_(self) -> int:
        """`n_samples_`, under the name that `IncrementalPCA` gives it."""
        return self.n_samples_

    def _chunks(self, X: Any, **options: Any) -> Chunks:
        return validate_chunks(self, X, sparse=True, **options)

    def _check_parameters(self, max_count: int) -> Any:
        """Return `n_components`."""
        self._whitens()
        check_choice("svd_solver", self.svd_solver, SVD_SOLVERS)
        wanted = self.n_components
        if wanted is None:
            return None
        if isinstance(wanted, str):
            return check_choice("n_components", wanted, {"mle": "mle"})
        if isinstance(wanted, numbers.Integral) or not isinstance(wanted, numbers.Real):
            return check_integer("n_components", wanted, 0, max_count)
        if not 0 < float(wanted) < 1:
            raise ValueError(f"n_components must be a count, or between 0 and 1, not {wanted}")
        return float(wanted)

    def _whitens(self) -> bool:
        return self.whiten is not False and check_flag("whiten", self.whiten)

    def _summariser(self, float32: bool = False) -> Summariser:
        self._check_parameters(self.n_features_in_)
        return functools.partial(class_scatter, single_precision=float32)

    def _float32_suffices(self, statistics: Scatter) -> bool:
        axes = self.components_
        feature_scatter = np.einsum("kj,kj,j->k", axes, axes, statistics.moments.scatter[0])
        return all(self.singular_values_**2 >= MIN_FLOAT32_VARIANCE_RATIO * feature_scatter)

    def _update(self, statistics: Scatter) -> None:
        statistics.moments.check_squares(each_feature=False)
        self.mean_ = statistics.moments.mean[0].copy()
        self.n_samples_ = int(statistics.moments.weight[0])
        wanted = self._check_parameters(self.n_features_in_)
        if wanted is None and self.svd_solver == "arpack":
            wanted = max(min(self.n_samples_, self.n_features_in_) - 1, 1)
        self._defer(statistics, wanted)

    def _solve(self, *arguments: Any) -> None:
        self.__dict__.update(principal_components(*arguments)._asdict())
