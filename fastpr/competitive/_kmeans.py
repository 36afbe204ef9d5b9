"""Batch k-means."""

import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from ..backend.competitive import lloyd, lloyd_labels
from ..backend.core import check_choice, check_integer, check_number, is_sparse
from ..core._estimator import Seed, atomic, draw_seed, iterations
from ..core._validation import validate_chunks
from ._centres import CentreModel, Init, lloyd_tolerances

# With more rows, `labels_` takes the smallest type that holds them.
MAX_WIDE_LABELS = 2**24
N_RANDOM_RUNS = 10


class KMeans(CentreModel):
    """k-means clustering: Lloyd's answer, with bounds that skip most of the work.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of centres.
    init : {"k-means++", "hierarchical", "random"}, callable or array_like, default="k-means++"
        Greedy k-means++, `backend.hierarchical_kmeans`, random rows, the result of
        ``init(X, n_clusters, random_state)``, or given centres. From 256 clusters on,
        "k-means++" is a slower and better "hierarchical". Sparse rows get plain k-means++ for both.
    n_init : int or "auto", default="auto"
        Runs to keep the best of. "auto" is 10 for "random" or a callable, and otherwise 1.
        Given centres are run once.
    max_iter : int, default=300
        The most iterations of one run.
    tol : float, default=1e-4
        Stop when the centres' squared moves add up to no more than this times the
        features' mean variance, or 100 times that within the clusters if that is less.
        0 goes on until no row changes its cluster.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" clusters by direction, and keeps the centres at unit length.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the starts.
    verbose : bool, default=False
        Show a progress bar with the inertia, which costs a pass over X in each iteration.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Accepted as in scikit-learn. Both give Lloyd's answer by the same route.
    copy_x : bool, default=True
        Accepted as in scikit-learn. X is never changed.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres.
    labels_ : ndarray of int32, shape (n_rows,)
        Each training row's nearest centre. Past 2**24 rows it has the smallest type
        that will do. For a Dask array it is one too, already computed.
    inertia_ : float
        The weighted sum of the rows' squared, or cosine, distances from their centres.
    n_iter_ : int
        The iterations of the best run.
    converged_ : bool
        False if `max_iter` ended it.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import KMeans
    >>> model = KMeans(2, random_state=0).fit([[0.0], [2.0], [10.0], [12.0]])
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.inertia_
    ([1.0, 11.0], 4.0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        random_state: Seed = None,
        verbose: bool = False,
        algorithm: Literal["lloyd", "elkan"] = "lloyd",
        copy_x: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.metric = metric
        self.random_state = random_state
        self.verbose = verbose
        self.algorithm = algorithm
        self.copy_x = copy_x

    @atomic
    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. A memory map or a Dask array is read a block at a time.
        y : ignored
            Present for scikit-learn's sake.
        sample_weight : array_like of shape (n_rows,), optional
            Each row's weight.

        Returns
        -------
        KMeans
            This estimator.
        """
        metric = self._fitted_metric = super()._metric()
        max_iter = check_integer("max_iter", self.max_iter, 1)
        check_choice("algorithm", self.algorithm, {"lloyd": None, "elkan": None})
        chunks = validate_chunks(self, X, sample_weight, reset=True, revisited=True, sparse=True)
        tol, cost_share = lloyd_tolerances(check_number("tol", self.tol, 0), metric, chunks)

        rng = np.random.default_rng(draw_seed(self.random_state))
        starts = self._starts(chunks, rng, N_RANDOM_RUNS, is_sparse(X))
        runs = (
            lloyd(
                chunks, start, metric, tol, iterations(max_iter, self.verbose, "KMeans"), cost_share
            )
            for start in starts
        )
        best = min(runs, key=lambda run: run.inertia)
        self.cluster_centers_, self.inertia_, n_found, self.n_iter_, self.converged_ = best
        many = chunks.shape[0] > MAX_WIDE_LABELS
        label_type = np.min_scalar_type(self.n_clusters - 1) if many else np.int32
        self.labels_ = lloyd_labels(chunks, best.centres, metric, label_type)
        if n_found < self.n_clusters:
            message = f"Only {n_found} of {self.n_clusters} clusters have rows; has X duplicates?"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _metric(self) -> str:
        return self._fitted_metric
