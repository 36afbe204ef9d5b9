"""Principal component analysis."""

import functools
import numbers
from typing import Any, Self, TypedDict

import numpy as np

from ..backend.core import Array, check_flag, check_integer, check_side, serial_blas
from ..backend.features import Scatter, class_scatter
from ..core._estimator import atomic
from ..core._streaming import Summariser, summarise_chunks
from ..core._validation import validate_chunks
from ._eigen import ScatterLearner, principal_axes
from ._projection import OrthogonalProjection

# Multiply-adds from which float32 products are worth trying, on tables tall enough that
# they save more than a second decomposition would cost.
SINGLE_PRECISION_WORK = 200_000_000
# They serve if each component keeps this share of the variance of its features.
SINGLE_PRECISION_SHARE = 1e-3


class Decomposition(TypedDict):
    """The attributes that `partial_fit` leaves to be found when one of them is first read."""

    components_: Array
    n_components_: int
    singular_values_: Array
    explained_variance_: Array
    explained_variance_ratio_: Array
    noise_variance_: float
    _output_units: Array | None


class PCA(OrthogonalProjection, ScatterLearner):
    """Principal component analysis, exact and with no centred copy of X.

    Parameters
    ----------
    n_components : int, float or None, default=None
        How many components to keep, or a share of the variance to exceed, between
        0 and 1. None keeps as many as there are rows or features.
    whiten : bool, default=False
        Scale each output to unit variance. One that has no variance is 0.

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

    def __init__(self, n_components: int | float | None = None, *, whiten: bool = False) -> None:
        self.n_components = n_components
        self.whiten = whiten

    @atomic
    def fit(self, X: Any, y: object = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows. A memory map or a Dask array is read a block at a time.
        y : ignored
            For pipelines.

        Returns
        -------
        PCA
            This estimator.
        """
        chunks = validate_chunks(self, X, reset=True)
        n_rows, n_features = chunks.shape
        self._wanted(min(n_rows, n_features))
        large = n_rows >= 4 * n_features and n_rows * n_features**2 >= SINGLE_PRECISION_WORK
        for single in (True, False) if large and chunks.X.dtype.char == "f" else (False,):
            statistics = summarise_chunks(chunks, self._summariser(single))
            self._learn(statistics, restart=True, streaming=False)
            self._settle()
            if single and self._resolved(statistics):
                break
        return self

    @atomic
    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Add a batch. The model becomes what `fit` would learn from all rows so far.

        The components are found when they are next needed, not after every batch.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The batch, of any size.
        y : ignored
            For pipelines.

        Returns
        -------
        PCA
            This estimator.
        """
        restart = not hasattr(self, "_statistics")
        chunks = validate_chunks(self, X, reset=restart)
        return self._learn(
            summarise_chunks(chunks, self._summariser()), restart=restart, streaming=True
        )

    @property
    def n_samples_seen_(self) -> int:
        """`n_samples_`, under the name that `IncrementalPCA` gives it."""
        return self.n_samples_

    def _wanted(self, most: int) -> tuple[int | None, float | None]:
        """Return the count or the share that `n_components` asks for."""
        wanted = self.n_components
        if wanted is None:
            return None, None
        if isinstance(wanted, numbers.Integral) or not isinstance(wanted, numbers.Real):
            return check_integer("n_components", wanted, 1, most), None
        if not 0 < float(wanted) < 1:
            raise ValueError(f"n_components must be a count, or between 0 and 1, not {wanted}")
        return None, float(wanted)

    def _summariser(self, single_precision: bool = False) -> Summariser:
        check_flag("whiten", self.whiten)
        self._wanted(self.n_features_in_)
        return functools.partial(class_scatter, single_precision=single_precision)

    def _resolved(self, statistics: Scatter) -> bool:
        axes = self.components_
        involved = np.einsum("kj,kj,j->k", axes, axes, statistics.moments.scatter[0])
        return bool(np.all(self.singular_values_**2 >= SINGLE_PRECISION_SHARE * involved))

    def _update(self, statistics: Scatter) -> None:
        statistics.moments.check_squares(each_feature=False)
        self.mean_ = statistics.moments.mean[0].copy()
        self.n_samples_ = int(statistics.moments.weight[0])
        check_side(min(self.n_samples_, self.n_features_in_))
        for name in Decomposition.__annotations__:
            self.__dict__.pop(name, None)
        self._deferred = statistics, *self._wanted(self.n_features_in_), self.whiten

    def _settle(self) -> None:
        """Decompose the scatter, unless that has been done. Threads may race to it."""
        state = self.__dict__
        if deferred := state.get("_deferred"):
            with serial_blas():
                for name, value in _decompose(*deferred).items():
                    state.setdefault(name, value)
            state.pop("_deferred", None)

    def __getattr__(self, name: str) -> Any:
        if name in Decomposition.__annotations__:
            self._settle()
        return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        self._settle()
        return super().__getstate__()


def _decompose(
    statistics: Scatter, count: int | None, share: float | None, whiten: bool
) -> Decomposition:
    moments = statistics.moments
    n_rows, total = int(moments.weight[0]), float(moments.scatter.sum())
    rank, divisor = min(n_rows, moments.mean.shape[1]), max(n_rows - 1, 1)

    def choose(values: Array) -> int:
        if share is None:
            return len(values)
        enough = np.searchsorted(np.cumsum(values), share * total, side="right") + 1
        return min(int(enough), len(values)) if total else 1

    values, axes = principal_axes(statistics, count or rank, choose)
    n_left, left = rank - len(values), max(total - float(values.sum()), 0)
    return Decomposition(
        components_=axes,
        n_components_=len(values),
        singular_values_=np.sqrt(values),
        explained_variance_=values / divisor,
        explained_variance_ratio_=values / (total or 1),
        noise_variance_=left / divisor / n_left if n_left > 0 else 0.0,
        _output_units=np.sqrt(values / divisor) if whiten else None,
    )
