"""A self-organising map whose units are grouped into clusters."""

import warnings
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from ..backend.competitive import (
    MAX_CLUSTERED_UNITS,
    Linkage,
    Metric,
    Neighborhood,
    cluster_units,
)
from ..backend.core import Array, check_choice, check_flag, check_integer
from ..core._estimator import Seed, atomic
from ..core._validation import blockwise
from ._map import Map
from ._map_profiles import Profiles, cluster_profiles
from ._map_training import Ends

# Points to interpolate between. Well-filled neighbours would drag a rare population's unit away.
CLUSTERER_RADIUS_BY_ROWS_PER_UNIT = (50, 150), (0.38, 0.2)


class SOMClusterer(ClusterMixin, Map):
    """A map whose units are merged into clusters, which their rows then take.

    The other parameters, attributes and measures are those of `SOM`, except that the
    default radius shrinks to 0.2 where the units have 150 rows each.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of clusters. None stops where the height of the merges leaps.
    linkage : {"average", "ward"}, default="average"
        Merge the clusters whose rows are nearest on average, which keeps rare populations
        apart; or those that add least to the variance, which gives clusters of more even size.
    connected : bool, default=False
        Keep each cluster in one piece on the grid.

    Attributes
    ----------
    n_clusters_ : int
        The number of clusters, which is no more than that of the units that win rows.
    unit_labels_ : ndarray of int, shape (n_units,)
        Each unit's cluster. The clusters are numbered from the largest down.
    labels_ : ndarray of int, shape (n_rows,)
        Each training row's cluster.
    hits_ : ndarray of shape (n_units,)
        The number of training rows that each unit wins, or their weight.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import SOMClusterer
    >>> X = load_iris().data
    >>> som = SOMClusterer(n_clusters=3, random_state=0).fit(X)
    >>> som.profiles(X).means.shape
    (3, 4)
    """

    def __init__(
        self,
        shape: int | tuple[int, ...] | None = None,
        *,
        n_clusters: int | None = None,
        linkage: Linkage = "average",
        connected: bool = False,
        topology: Literal["hexagonal", "rectangular"] = "hexagonal",
        toroidal: bool = False,
        neighborhood: Neighborhood = "gaussian",
        algorithm: Literal["batch", "online"] = "batch",
        n_epochs: int | None = None,
        radius: float | tuple[float | None, float | None] | None = None,
        learning_rate: Ends = (0.5, 0.02),
        decay: Literal["inverse", "exponential", "linear"] = "inverse",
        metric: Metric = "euclidean",
        init: Literal["pca", "random"] | ArrayLike = "pca",
        standardize: bool = False,
        feature_weights: ArrayLike | dict[Any, float] | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            shape,
            topology=topology,
            toroidal=toroidal,
            neighborhood=neighborhood,
            algorithm=algorithm,
            n_epochs=n_epochs,
            radius=radius,
            learning_rate=learning_rate,
            decay=decay,
            metric=metric,
            init=init,
            standardize=standardize,
            feature_weights=feature_weights,
            random_state=random_state,
            verbose=verbose,
        )
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.connected = connected

    def _last_radius(self, n_rows: int) -> float:
        most = np.interp(n_rows / self._grid.n_units, *CLUSTERER_RADIUS_BY_ROWS_PER_UNIT, left=1)
        return min(super()._last_radius(n_rows), float(most))

    @atomic
    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train the map, and cluster its units.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.
        y : ignored
            Present for scikit-learn's sake.
        sample_weight : array_like of shape (n_rows,), optional
            A row of weight 2 counts as two rows.

        Returns
        -------
        SOMClusterer
            This estimator.
        """
        n_clusters = (
            None if self.n_clusters is None else check_integer("n_clusters", self.n_clusters, 1)
        )
        connected = check_flag("connected", self.connected)
        check_choice("linkage", self.linkage, dict.fromkeys(get_args(Linkage)))
        chunks, survey = self._whole_table(X, sample_weight)
        fence, grid = self._start(chunks, survey), self._grid
        if grid.n_units > MAX_CLUSTERED_UNITS:
            raise ValueError(
                f"shape={grid.shape} is too large to cluster: "
                f"the limit is {MAX_CLUSTERED_UNITS:,} units"
            )
        if (n_clusters or 1) > grid.n_units:
            raise ValueError(
                f"n_clusters={n_clusters} exceeds the units of a map of shape {grid.shape}"
            )
        self._train(chunks, survey, fence, verbose=self.verbose)
        winners = np.asarray(self._winners(chunks))
        self.hits_ = survey.weighted_counts(winners, grid.n_units).astype(float)
        self.unit_labels_ = cluster_units(
            self._units,
            self.hits_ * (survey.n_counted / survey.weight),
            self._mean_distance(chunks) if n_clusters is None else 0,
            self._metric,
            self.linkage,
            n_clusters,
            grid.edges() if connected else None,
        )
        self.n_clusters_ = int(self.unit_labels_.max()) + 1
        self.labels_ = self.unit_labels_[winners]
        if self.n_clusters_ < (n_clusters or 1):
            warnings.warn(
                f"n_clusters={n_clusters}, but only {self.n_clusters_} units win rows", stacklevel=3
            )
        return self

    @blockwise
    def predict(self, X: Any) -> Array:
        """Return the cluster of each row's nearest unit.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of int, shape (n_rows,)
            Values from `unit_labels_`.
        """
        winners = self.winners(X)
        return self.unit_labels_[winners]

    def profiles(self, X: Any, sample_weight: ArrayLike | None = None) -> Profiles:
        """Tell what sets each cluster's rows apart from the others.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. Missing values are left out.
        sample_weight : array_like of shape (n_rows,), optional
            Each row's weight.

        Returns
        -------
        Profiles
            The `columns`, and each cluster's `sizes`, `means` in the units of X, and `z_scores`:
            standard deviations above the mean of all rows. Print it for a line a cluster.
        """
        hits = self.hits(X, sample_weight).ravel()
        sizes = np.bincount(self.unit_labels_, hits).astype(hits.dtype)
        table = self._table(X, sample_weight, self.predict(X))
        return cluster_profiles(self._with_indicators(table), self.column_names_, sizes)
