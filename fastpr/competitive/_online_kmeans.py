"""k-means, one row at a time."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.competitive import (
    Summary,
    online_kmeans_epoch,
    recluster,
    row_winners,
    shuffled_rows,
    stored_state,
    unit_rows,
)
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
    dense_rows,
    is_sparse,
    readonly,
    stored_values,
)
from ..core._estimator import Seed, atomic, draw_seed, iterations, validate_weights
from ..core._validation import validate_X
from ._centres import (
    CentreModel,
    Init,
    check_centre_count,
    is_centres,
    label_rows,
    lloyd_tolerances,
)

# A stream's summary has so many micro-clusters for each centre, and a few more.
MICRO_CLUSTERS_PER_CENTRE, SPARE_MICRO_CLUSTERS = 8, 64
# The centres are found again when the rows have grown by this share.
CENTRE_ROW_GROWTH = 1 / 2
# A summary is dense: past this many centres² × features, it would undo the speed of sparse rows.
MAX_SPARSE_SUMMARY_WORK = 2**31
# Taking back lent weight magnifies rounding, by at most the inverse of this.
MIN_WON_SHARE = 1e-6
N_RANDOM_STARTS = 3


class OnlineKMeans(CentreModel):
    """Competitive learning in its plainest form: only the winner moves, by η (x - w).

    Parameters
    ----------
    n_clusters : int, default=8
        The number of centres. `fit` needs as many rows, unless `init` is given.
    init : {"k-means++", "hierarchical", "random"}, callable or array_like, default="k-means++"
        As in `KMeans`.
    n_init : int or "auto", default="auto"
        Starts to try. Only that of least inertia is trained, as in `MiniBatchKMeans`.
        "auto" is 3 for "random" or a callable, and otherwise 1.
    init_size : int, optional
        Find and compare the starts on so many random rows, or `n_clusters` if that is more.
    learning_rate : float or "auto", default="auto"
        η, up to 1. "auto" makes each centre the mean of its rows. A constant follows
        data that drifts; a row of weight 2 then counts as two rows.
    max_iter : int, default=20
        The most passes of `fit`.
    tol : float, default=1e-3
        Stop when a pass's squared moves add up to no more than this times the
        features' mean variance, or 100 times that within the clusters if that is less.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" learns from rows scaled to unit length.
    shuffle : bool, default=True
        Visit the rows of each pass in a random order.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the start and the order.
    verbose : bool, default=False
        Show a progress bar.
    compute_labels : bool, default=True
        False spares `partial_fit` the search for `labels_` and `inertia_`. `fit` always has them.
    batch_size, max_no_improvement : int, optional
        These steer the solver of `MiniBatchKMeans`, and have no effect here.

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
    _summary: Summary | None

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        init_size: int | None = None,
        learning_rate: float | Literal["auto"] = "auto",
        max_iter: int = 20,
        tol: float = 1e-3,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        shuffle: bool = True,
        random_state: Seed = None,
        verbose: bool = False,
        compute_labels: bool = True,
        batch_size: int | None = None,
        max_no_improvement: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.init_size = init_size
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.metric = metric
        self.shuffle = shuffle
        self.random_state = random_state
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.batch_size = batch_size
        self.max_no_improvement = max_no_improvement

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
        was_sparse = is_sparse(X)
        X, weights = self._prepare(X, sample_weight, restart=True)
        rows = _rows_with_weight(X, weights)
        tol, cost_share = self._restart(*rows, was_sparse, whole=True)
        total_weight = float(weights.sum()) or X.shape[0]
        for n_passes in iterations(max_iter, self.verbose, "OnlineKMeans"):
            before = self.cluster_centers_
            # Old counts steady a new pass, but must not outweigh it.
            self.counts_ = self.counts_ / 4
            self._pass(*rows)
            moves = float(np.square(self.cluster_centers_ - before).sum())
            if moves > tol and n_passes < max_iter - 1:
                continue
            self._label(X, weights)
            # One far row would make the variance, and so `tol`, too large.
            self.converged_ = moves <= tol and not moves > cost_share * self.inertia_ / total_weight
            if self.converged_:
                break
        return self

    @atomic
    def partial_fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Make one pass over a batch.

        A stream that starts without given centres is also summed up in micro-clusters. From
        time to time the centres are found again from those, so that the order of the stream
        matters little. A constant rate does so only for about n_clusters / η rows.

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
        restart, was_sparse = not hasattr(self, "counts_"), is_sparse(X)
        X, weights = self._prepare(X, sample_weight, restart=restart)
        rows = _rows_with_weight(X, weights)
        if restart:
            self._restart(*rows, was_sparse, whole=False)
        self._pass(*rows)
        if self._summary is None or not self._summary_serves(self._summary, X):
            self._summary = None
        else:
            self._summary = self._follow_stream(self._summary, *rows)
        if check_flag("compute_labels", self.compute_labels):
            self._label(X, weights)
        elif hasattr(self, "labels_"):
            del self.labels_, self.inertia_
        return self

    def __getstate__(self) -> dict[str, Any]:
        return stored_state(super().__getstate__(), "cluster_centers_")

    def _follow_stream(self, summary: Summary, X: Any, weights: Array) -> Summary:
        """Return the summary with another batch, having found the centres again if that was due."""
        rng, chunks = np.random.default_rng([self._seed, self.n_iter_, 1]), Chunks(X)
        winners, distances, _ = row_winners(chunks, self.cluster_centers_, self.metric, False)
        weights = weights if len(weights) else np.ones(len(winners))
        errors = distances if self.metric == "cosine" else distances**2
        earlier = summary.errors.sum()
        summary = summary.add(chunks, weights, errors, rng, winners=winners, metric=self.metric)
        if not summary.is_due(CENTRE_ROW_GROWTH):
            return summary
        centres, self.counts_ = recluster(summary, self.cluster_centers_, self.counts_, rng)
        self.cluster_centers_ = centres
        return summary.refitted(earlier + label_rows(self.metric, X, readonly(weights), centres)[1])

    def _label(self, X: Any, weights: Array) -> None:
        self.labels_, self.inertia_ = label_rows(self.metric, X, weights, self.cluster_centers_)

    def _summary_serves(self, summary: Summary, X: Any) -> bool:
        count, rate = len(self.counts_), self._rate()
        if is_sparse(X) and count * self.cluster_centers_.size > MAX_SPARSE_SUMMARY_WORK:
            return False
        # A centre remembers about 1 / rate rows, so a constant rate needs only a good start.
        return rate is None or summary.clusters.weights.sum() < count / rate

    def _prepare(self, X: Any, sample_weight: Any, *, restart: bool) -> tuple[Any, Array]:
        self._metric()
        X = dense_if_cheap(validate_X(self, X, reset=restart, sparse=True, learning=True))
        weights = validate_weights(sample_weight, X.shape[0])
        # A start checks the rows that have weight.
        if len(weights) or not restart:
            check_values(stored_values(X))
        return X, weights

    def _restart(
        self, X: Any, weights: Array, was_sparse: bool, *, whole: bool
    ) -> tuple[float, float]:
        """Place the first centres. Return the tolerances, as `lloyd_tolerances` does."""
        (n_rows, n_features), chunks = X.shape, Chunks(X, weights)
        count, is_given = check_integer("n_clusters", self.n_clusters, 1), is_centres(self.init)
        tolerances = lloyd_tolerances(check_number("tol", self.tol, 0), self.metric, chunks)
        self._seed, self.n_iter_, self.converged_ = draw_seed(self.random_state), 0, False
        if n_rows < count and not (whole or is_given):
            check_centre_count("n_clusters", count, n_features)
            chunks = Chunks(readonly(dense_rows(X, np.arange(count) % n_rows)))
        start = self._best_start(chunks, was_sparse)
        self.cluster_centers_ = (
            unit_rows(start) if self.metric == "cosine" else start.astype(FLOAT64)
        )
        self.counts_, self._summary = np.zeros(count), None
        if not (whole or is_given):
            most = MICRO_CLUSTERS_PER_CENTRE * count + SPARE_MICRO_CLUSTERS
            self._summary = Summary.empty(1, n_features, scatter=False).with_room(count, most)
        return tolerances

    def _best_start(self, chunks: Chunks, was_sparse: bool) -> Array:
        rng, n_rows = np.random.default_rng(self._seed), chunks.shape[0]
        if self.init_size is not None:
            size = max(check_integer("init_size", self.init_size, 1), self.n_clusters)
            if size < n_rows:
                chunks = Chunks(*chunks.take(np.sort(rng.choice(n_rows, size, replace=False))))

        def inertia(centres: Array) -> float:
            return label_rows(self.metric, *chunks.take(), centres)[1]

        starts = list(self._starts(chunks, rng, N_RANDOM_STARTS, was_sparse))
        return min(starts, key=inertia) if len(starts) > 1 else starts[0]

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
        rate = self._rate()
        # A centre with no rows yet would jump to the first, however light. So it is lent some
        # weight for this pass, none if all rows weigh the same.
        lent = np.where(counts == 0, np.ptp(weights) if len(weights) and rate is None else 0, 0)
        moved, counts = online_kmeans_epoch(
            X, centres, counts + lent, order, weights, rate, self.metric
        )
        if lent.any():
            counts = counts - lent
            moved += (moved - centres) * (lent / np.maximum(counts, MIN_WON_SHARE * lent.max()))[
                :, None
            ]
        self.cluster_centers_, self.counts_ = moved, counts
        self.n_iter_ += 1

    def _rate(self) -> float | None:
        if isinstance(self.learning_rate, str) and self.learning_rate == "auto":
            return None
        rate = check_number("learning_rate", self.learning_rate, 0, strict=True)
        if rate > 1:
            raise ValueError(f"learning_rate must be at most 1, not {rate:g}")
        return rate


def _rows_with_weight(X: Any, weights: Array) -> tuple[Any, Array]:
    if weights.all():
        return X, weights
    kept = np.flatnonzero(weights)
    return X[kept] if is_sparse(X) else readonly(X[kept]), readonly(weights[kept])
