"""Principal component analysis."""

import functools
import numbers
from typing import Any, Self

import numpy as np

from .._estimator import atomic
from .._streaming import Summariser, summarise_parts
from .._tables import validate_parts
from ..backend._checks import Array, check_flag, check_integer
from ..backend._scatter import Scatter, class_scatter
from ._eigen import ScatterLearner, principal_axes
from ._projection import OrthogonalProjection

# Multiply-adds from which float32 products save enough time to be worth trying.
SINGLE_PRECISION_WORK = 200_000_000
# They serve if each component keeps this share of the variance of its features.
SINGLE_PRECISION_SHARE = 1e-3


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
        parts = validate_parts(self._validate_table, X, reset=True)
        n_rows, n_features = parts.shape
        self._wanted(min(n_rows, n_features))
        large = n_rows >= n_features and n_rows * n_features**2 >= SINGLE_PRECISION_WORK
        for single in (True, False) if large and parts.table.dtype.char == "f" else (False,):
            statistics = summarise_parts(parts, self._summariser(single))
            self._learn(statistics, restart=True, streaming=False)
            if single and self._resolved(statistics):
                break
        return self

    @atomic
    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Add a batch. The model becomes what `fit` would learn from all rows so far.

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
        restart = not hasattr(self, "components_")
        parts = validate_parts(self._validate_table, X, reset=restart)
        return self._learn(
            summarise_parts(parts, self._summariser()), restart=restart, streaming=True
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
        moments = statistics.moments
        moments.check_squares(each_feature=False)
        n_rows, total = int(moments.weight[0]), float(moments.scatter.sum())
        rank = min(n_rows, self.n_features_in_)
        count, share = self._wanted(self.n_features_in_)

        def choose(values: Array) -> int:
            if share is None:
                return len(values)
            enough = np.searchsorted(np.cumsum(values), share * total, side="right") + 1
            return min(int(enough), len(values)) if total else 1

        values, self.components_ = principal_axes(statistics, count or rank, choose)
        divisor = max(n_rows - 1, 1)
        self.mean_ = moments.mean[0].copy()
        self.n_samples_, self.n_components_ = n_rows, len(values)
        self.singular_values_ = np.sqrt(values)
        self.explained_variance_ = values / divisor
        self.explained_variance_ratio_ = values / (total or 1)
        n_left, left = rank - len(values), max(total - float(values.sum()), 0)
        self.noise_variance_ = left / divisor / n_left if n_left > 0 else 0.0
        self._output_units = np.sqrt(self.explained_variance_) if self.whiten else None
