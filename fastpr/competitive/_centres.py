"""What batch and online k-means share: their starts, and the use of their centres."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)

from ..backend.competitive import (
    MAX_PROTOTYPES,
    distance_matrix,
    find_winners,
    hierarchical_kmeans,
    kmeans_plus_plus,
    winner_indices,
)
from ..backend.core import (
    Array,
    Chunk,
    Chunks,
    check_cells,
    check_choice,
    check_integer,
    check_parameters,
    check_size,
    chunk_moments,
    chunk_slices,
    dense_rows,
    float_type,
    is_sparse,
)
from ..core._estimator import draw_seed
from ..core._validation import blockwise, validate_chunks, validate_X

# k-means++ looks at a random sample of larger data, which bounds its memory.
MAX_SEEDING_ROWS = 1_000_000
MAX_SEEDING_VALUES = 2**25
# From so many clusters on, k-means++ runs within cells. With this surplus, the fit then ends at
# no more inertia than after k-means++ on all rows.
MIN_CLUSTERS_IN_CELLS, SEEDING_SURPLUS = 256, 3.0
INITS = ("k-means++", "hierarchical", "random")
Init = Literal["k-means++", "hierarchical", "random"] | Callable[..., ArrayLike] | ArrayLike
# For `tol`, the variance counts as at most this many times that within the clusters. One far
# row would otherwise end a fit at its first step.
MAX_VARIANCE_RATIO = 100


class CentreModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """A model whose clusters are the rows nearest to each of `cluster_centers_`."""

    n_clusters: int
    init: Any
    n_init: int | Literal["auto"]
    metric: Literal["euclidean", "cosine"]
    cluster_centers_: Array
    labels_: Array
    fit: Callable[..., Any]

    def fit_predict(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Any:
        """Do as `fit`, and return `labels_`."""
        return self.fit(X, y, sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        """Do as `fit`, and return each row's distance from each centre."""
        return self.fit(X, y, sample_weight=sample_weight).transform(X)

    @blockwise
    def predict(self, X: Any) -> Array:
        """Return each row's nearest centre.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of int32, shape (n_rows,)
            Indices into `cluster_centers_`.
        """
        X = validate_X(self, X, reset=False, sparse=True, convert=False)
        return winner_indices(X, self.cluster_centers_, self._metric(), dtype=np.int32)

    @blockwise
    def transform(self, X: Any) -> Array:
        """Return each row's distance from each centre.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
            The distances, not squared.
        """
        X = validate_X(self, X, reset=False, sparse=True, convert=False)
        centres = check_parameters("cluster_centers_", self.cluster_centers_, X.shape[1])
        return distance_matrix(X, centres, self._metric(), float_type(X.dtype))

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the inertia of some rows, so that higher is better.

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
        float
            Minus the weighted sum of squared, or cosine, distances from the nearest centres.
        """
        chunks = validate_chunks(self, X, sample_weight, reset=False, sparse=True)
        return -chunks.reduce(_chunk_inertia, operator.add, self._metric(), self.cluster_centers_)

    def _metric(self) -> str:
        return check_choice("metric", self.metric, {"euclidean": "euclidean", "cosine": "cosine"})

    def _starts(
        self, chunks: Chunks, rng: np.random.Generator, n_auto: int, was_sparse: bool
    ) -> Iterator[Array]:
        """Yield `n_init` sets of first centres. "auto" is `n_auto` for those of unknown quality."""
        (n_rows, n_features), init = chunks.shape, self.init
        n_clusters = check_integer("n_clusters", self.n_clusters, 1)
        if not is_centres(init) and n_rows < n_clusters:
            raise ValueError(f"n_samples={n_rows} should be >= n_clusters={n_clusters}")
        check_centre_count("n_clusters", n_clusters, n_features)
        if isinstance(init, str):
            check_choice("init", init, dict.fromkeys(INITS))
        if isinstance(self.n_init, str):
            n_starts = check_choice("n_init", self.n_init, {"auto": n_auto})
            n_starts = 1 if isinstance(init, str) and init != "random" else n_starts
        else:
            n_starts = check_integer("n_init", self.n_init, 1)

        if is_centres(init):
            yield _check_start("init", init, n_clusters, n_features)
            return
        for _ in range(n_starts):
            if callable(init):
                random_state = np.random.RandomState(draw_seed(rng))
                start = init(
                    _rows_to_show(chunks, was_sparse), n_clusters, random_state=random_state
                )
                yield _check_start("the result of init", start, n_clusters, n_features)
            elif init == "random":
                yield chunks.dense(_draw_distinct(n_rows, chunks.weights(), n_clusters, rng))
            else:
                hierarchical = init == "hierarchical"
                yield seed_centres(self.metric, chunks, n_clusters, rng, hierarchical=hierarchical)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def is_centres(init: Any) -> bool:
    """Tell whether `init` is the centres themselves, and not a way to find them."""
    return not (isinstance(init, str) or callable(init))


def _check_start(name: str, start: Any, n_clusters: int, n_features: int) -> Array:
    start = check_parameters(name, start.toarray() if is_sparse(start) else start, n_features)
    if len(start) != n_clusters:
        raise ValueError(f"{name} has {len(start)} rows, but n_clusters={n_clusters}")
    return start


def _rows_to_show(chunks: Chunks, was_sparse: bool) -> Any:
    """Return the rows that have weight, for a user's function, which must not change the fit's."""
    weights = chunks.weights()
    X = chunks.X if weights.all() else chunks.X[np.flatnonzero(weights)]
    if was_sparse:
        return sparse.csr_matrix(X, copy=True)
    # Unlike `readonly`, this copies no memory map.
    return np.broadcast_to(X, X.shape) if isinstance(X, np.ndarray) else X


def check_centre_count(name: str, count: int, n_features: int) -> None:
    """Refuse more centres than kernels can number, or than would fit in memory."""
    check_integer(name, count, 1, MAX_PROTOTYPES)
    check_cells(f"{name}={count:,} and {n_features:,} features", count * n_features)


def mean_variance(chunks: Chunks) -> float:
    """Return the mean variance of the features that vary. This also checks X's values."""
    return _spread(chunks)[0]


def _spread(chunks: Chunks) -> tuple[float, int]:
    """Return `mean_variance`, and the number of features that it is taken over."""
    moments = chunk_moments(chunks)
    check_size(max(np.abs(moments.lowest).max(), np.abs(moments.highest).max()))
    varies = moments.lowest < moments.highest
    count = max(int(np.count_nonzero(varies)), 1)
    return float(moments.scatter[varies].sum() / moments.weight / count), count


def lloyd_tolerances(tol: float, metric: str, chunks: Chunks) -> tuple[float, float]:
    """Return the `tol` and `cost_share` of `lloyd`, for a relative one. This checks X's values."""
    variance, n_varying = _spread(chunks)
    if metric == "cosine":
        # Directions may all lie within a few degrees, so their spread is taken as small.
        return tol * 0.01 / chunks.shape[1], math.inf
    return tol * variance, tol * MAX_VARIANCE_RATIO / n_varying


def label_rows(metric: str, X: Any, weights: Array, centres: Array) -> tuple[Array, float]:
    """Return the labels and the inertia of checked rows."""
    labels, inertia = np.empty(X.shape[0], np.int32), 0.0
    for rows in chunk_slices(X):
        labels[rows], distance, _ = find_winners(X if is_sparse(X) else X[rows], centres, metric)
        costs = np.square(distance) if metric == "euclidean" else distance
        inertia += float((costs * weights[rows] if len(weights) else costs).sum())
    return labels, inertia


def _chunk_inertia(chunk: Chunk, metric: str, centres: Array) -> float:
    return label_rows(metric, chunk.X, chunk.weights, centres)[1]


def seed_centres(
    metric: str,
    chunks: Chunks,
    n_clusters: int,
    rng: np.random.Generator,
    *,
    hierarchical: bool = False,
) -> Array:
    """Return the centres that k-means++ picks: within cells, if they are many or `hierarchical`."""
    all_weights = chunks.weights()
    eligible = np.flatnonzero(all_weights) if not all_weights.all() else None
    n_rows = chunks.shape[0] if eligible is None else len(eligible)
    affordable = MAX_SEEDING_VALUES * chunks.shape[0] // max(chunks.X.size, 1)
    max_rows = max(min(MAX_SEEDING_ROWS, affordable), 20 * n_clusters)
    if n_rows > max_rows:
        eligible = np.unique(rng.choice(n_rows if eligible is None else eligible, max_rows))
    X, weights = chunks.take() if eligible is None else chunks.take(eligible)
    seed, given = draw_seed(rng), weights if len(weights) else None
    count = min(n_clusters, X.shape[0])
    if not is_sparse(X) and (hierarchical or n_clusters >= MIN_CLUSTERS_IN_CELLS):
        surplus = {} if hierarchical else {"surplus": SEEDING_SURPLUS}
        centres = hierarchical_kmeans(
            X, count, seed=seed, metric=metric, sample_weight=given, **surplus
        )
        return np.resize(centres, (n_clusters, X.shape[1]))
    rows = kmeans_plus_plus(X, count, seed=seed, metric=metric, sample_weight=given)
    return dense_rows(X, np.resize(rows, n_clusters))


def _draw_distinct(n_rows: int, weights: Array, count: int, rng: np.random.Generator) -> Array:
    if len(weights) == 0:
        return rng.choice(n_rows, count, replace=False)
    available = min(count, int(np.count_nonzero(weights)))
    return np.resize(rng.choice(n_rows, available, replace=False, p=weights / weights.sum()), count)
