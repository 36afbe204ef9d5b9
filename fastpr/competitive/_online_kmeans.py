"""k-means, one row at a time."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.competitive import online_kmeans_epoch, shuffled_rows, unit_rows
from ..backend.core import (
    FLOAT64,
    Array,
    Chunks,
    check_flag,
    check_integer,
    check_number,
    check_order,
    check_parameters,
    check_values,
    check_vector,
    dense_if_cheap,
    stored_values,
)
from ..core._estimator import Seed, atomic, draw_seed, iterations, validate_weights
from ..core._validation import validate_X
from ._centres import CentreModel, label_rows


class OnlineKMeans(CentreModel):
    """Competitive learning in its plainest form: only the winner moves, by η (x - w).

    Parameters
    ----------
    n_clusters : int, default=8
        The number of centres. The first batch needs as many rows, unless `init` is given.
    init : {"k-means++", "random"} or array_like, default="k-means++"
        Greedy k-means++, random rows, or given centres.
    learning_rate : float or "auto", default="auto"
        η, up to 1. "auto" makes each centre the mean of the rows that it has won:
        in this pass of `fit`, or in all calls of `partial_fit`. A constant follows
        data that drifts.
    max_iter : int, default=20
        The most passes of `fit`.
    tol : float, default=1e-3
        Stop when a pass's squared moves add up to no more than this times the
        features' mean variance.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" learns from rows scaled to unit length.
    shuffle : bool, default=True
        Visit the rows of each pass in a random order.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the start and the order.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    cluster_centers_ : ndarray of float64, shape (n_clusters, n_features)
        The centres.
    counts_ : ndarray of shape (n_clusters,)
        With the automatic rate, the weight that each centre stands for.
    labels_ : ndarray of int32, shape (n_rows,)
        The nearest centre of each of the last rows seen.
    inertia_ : float
        The weighted sum of their squared, or cosine, distances.
    n_iter_ : int
        The passes made.
    converged_ : bool
        Whether the last pass of `fit` met `tol`.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import OnlineKMeans
    >>> model = OnlineKMeans(2, init=[[0.0], [10.0]])
    >>> for batch in ([[1.0], [9.0]], [[3.0]]):
    ...     _ = model.partial_fit(batch)
    >>> model.cluster_centers_.ravel()
    array([2., 9.])
    """

    counts_: Array

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Literal["k-means++", "random"] | ArrayLike = "k-means++",
        learning_rate: float | Literal["auto"] = "auto",
        max_iter: int = 20,
        tol: float = 1e-3,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        shuffle: bool = True,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.metric = metric
        self.shuffle = shuffle
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres by passes over the rows.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.
        y : ignored
            Present for scikit-learn's sake.
        sample_weight : array_like of shape (n_rows,), optional
            Each row's weight.

        Returns
        -------
        OnlineKMeans
            This estimator.
        """
        max_iter = check_integer("max_iter", self.max_iter, 1)
        X, weights = self._prepare(X, sample_weight, restart=True)
        tol = self._restart(X, weights)
        for _ in iterations(max_iter, self.verbose, "OnlineKMeans"):
            before = self.cluster_centers_
            # Old counts steady a new pass, but must not outweigh it.
            self.counts_ = self.counts_ / 4
            self._pass(X, weights)
            self.converged_ = bool(np.square(self.cluster_centers_ - before).sum() <= tol)
            if self.converged_:
                break
        self.labels_, self.inertia_ = label_rows(self._metric(), X, weights, self.cluster_centers_)
        return self

    @atomic
    def partial_fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Make one pass over a batch.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The batch.
        y : ignored
            Present for scikit-learn's sake.
        sample_weight : array_like of shape (n_rows,), optional
            Each row's weight.

        Returns
        -------
        OnlineKMeans
            This estimator.
        """
        restart = not hasattr(self, "counts_")
        X, weights = self._prepare(X, sample_weight, restart=restart)
        if restart:
            self._restart(X, weights)
        else:
            check_values(stored_values(X))
        self._pass(X, weights)
        self.labels_, self.inertia_ = label_rows(self._metric(), X, weights, self.cluster_centers_)
        return self

    def _prepare(self, X: Any, sample_weight: Any, *, restart: bool) -> tuple[Any, Array]:
        self._metric()
        X = dense_if_cheap(validate_X(self, X, reset=restart, sparse=True))
        return X, validate_weights(sample_weight, X.shape[0])

    def _restart(self, X: Any, weights: Array) -> float:
        """Place the first centres. Return the sum of squared moves that counts as still."""
        tol = self._tolerance(self.tol, Chunks(X, weights))
        self._seed, self.n_iter_, self.converged_ = draw_seed(self.random_state), 0, False
        start = self._start(Chunks(X, weights), np.random.default_rng(self._seed))
        self.cluster_centers_ = (
            unit_rows(start) if self.metric == "cosine" else start.astype(FLOAT64)
        )
        self.counts_ = np.zeros(len(start))
        return tol

    def _pass(self, X: Any, weights: Array) -> None:
        n_rows, n_features = X.shape
        shuffle = check_flag("shuffle", self.shuffle)
        order = (
            shuffled_rows(n_rows, self._seed, self.n_iter_)
            if shuffle
            else check_order(None, n_rows)
        )
        centres = check_parameters("cluster_centers_", self.cluster_centers_, n_features)
        counts = check_vector("counts_", self.counts_, len(centres))
        self.cluster_centers_, self.counts_ = online_kmeans_epoch(
            X, centres, counts, order, weights, self._rate(), self.metric
        )
        self.n_iter_ += 1

    def _rate(self) -> float | None:
        if isinstance(self.learning_rate, str) and self.learning_rate == "auto":
            return None
        rate = check_number("learning_rate", self.learning_rate, 0, strict=True)
        if rate > 1:
            raise ValueError(f"learning_rate must be at most 1, not {rate:g}")
        return rate
