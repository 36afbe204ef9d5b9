"""What a trained map can tell."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..backend.competitive import (
    Winners,
    distance_matrix,
    distances_among,
    empty_rows,
    find_winners,
    imputed,
    is_usable,
    winner_indices,
)
from ..backend.core import (
    FLOAT64,
    Array,
    Chunk,
    Chunks,
    as_array,
    check_finite,
    class_moments,
    dense_if_cheap,
    float_block,
    is_sparse,
)
from ..core._estimator import validate_weights
from ..core._frames import frame_values, is_frame
from ..core._validation import blockwise, is_dask
from ._grid import Grid
from ._map_frames import filled_frame
from ._map_training import MapTraining


class Map(MapTraining):
    """The measures of every map. All use the metric and the scale that trained it."""

    def _chunks(self, X: Any, sample_weight: ArrayLike | None = None) -> Chunks:
        if is_dask(X) or sample_weight is not None:
            return self._scaled(self._table(X, sample_weight))
        return self._scaled(Chunks(self._rows(X)))

    def _total(
        self, chunks: Chunks, summarise: Callable[..., Array], *, runner_up: bool = False
    ) -> Array:
        """Add up what `summarise` makes of each chunk's winners and weights."""
        settings = self._units, self._metric, runner_up, summarise
        return chunks.reduce(_summarise_known, operator.add, *settings)

    def _mean_distance(self, chunks: Chunks) -> float:
        return _mean(self._total(chunks, _distances))

    def _rows(self, X: Any) -> Any:
        return dense_if_cheap(self._validate_X(X, reset=False))

    def _winners(self, chunks: Chunks) -> Any:
        return chunks.join(_chunk_winners, np.intp, self._units, self._metric)

    @blockwise
    def _empty_rows(self, X: Any) -> Array:
        return ~self._chunks(X).join(is_usable, bool, self._metric)

    def _fitted_grid(self) -> Grid:
        if not hasattr(self, "_grid"):
            check_is_fitted(self)
        return self._grid

    @blockwise
    def winners(self, X: Any) -> Array:
        """Return each row's nearest unit, judged on its known features.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. One that is all NaN goes to the unit nearest the prototypes' mean.

        Returns
        -------
        ndarray of int, shape (n_rows,)
            Indices into `prototypes_` and `positions_`.
        """
        rows = self._rows(X)
        if self._scaling is not None:
            return self._winners(self._scaled(Chunks(rows)))
        return winner_indices(rows, self.prototypes_, self._metric, ignore_nan=True)

    @blockwise
    def distances(self, X: Any) -> Array:
        """Return the distance from every row to every unit, over the row's known features.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. One that is all NaN gets NaN.

        Returns
        -------
        ndarray of shape (n_rows, n_units)
            The distances in the map's own scale, not squared.
        """
        rows = self._chunks(X).take()[0]
        rows = rows if is_sparse(rows) else float_block(rows)
        matrix = distance_matrix(rows, self._units, self._metric, FLOAT64, ignore_nan=True)
        matrix[empty_rows(rows, "euclidean")] = np.nan
        return matrix

    @blockwise
    def score_samples(self, X: Any) -> Array:
        """Return minus each row's distance from its winner. The lowest scores mark anomalies.

        An anomaly among the training rows may have drawn a unit to itself, and then scores well.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows, which are judged on their known features. One that is all NaN gets NaN.

        Returns
        -------
        ndarray of shape (n_rows,)
            The scores, in the map's own scale.
        """
        return -self._chunks(X).join(_chunk_distances, FLOAT64, self._units, self._metric)

    def unit_means(self, X: Any, values: Any, sample_weight: ArrayLike | None = None) -> Array:
        """Average any value over the rows that each unit wins.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. Empty ones are left out.
        values : array_like of shape (n_rows,) or (n_rows, n_values)
            Numbers or booleans, which need not be features. Missing ones are left out.
        sample_weight : array_like of shape (n_rows,), optional
            Each row's weight.

        Returns
        -------
        ndarray in the shape of the map, and then of a row of `values`
            The means, and NaN for a unit that has no value.
        """
        chunks, table = self._chunks(X), _as_numbers(values)
        if len(table) != chunks.shape[0]:
            raise ValueError(f"values must have {chunks.shape[0]} rows as X has, not {len(table)}")
        weights = validate_weights(sample_weight, len(table))
        known = np.asarray(chunks.join(is_usable, bool, self._metric))
        moments = class_moments(
            table.reshape(len(table), -1),
            np.asarray(self._winners(chunks)),
            known * (weights if len(weights) else 1.0),
            n_classes=self._grid.n_units,
            skip_missing=True,
        )
        means = np.where(moments.present > 0, moments.mean, np.nan)
        return means.reshape(self.shape_ + table.shape[1:])

    def hits(self, X: Any, sample_weight: ArrayLike | None = None) -> Array:
        """Count the rows that each unit wins.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. Empty ones are left out.
        sample_weight : array_like of shape (n_rows,), optional
            Each row's weight.

        Returns
        -------
        ndarray in the shape of the map
            The counts, or the sums of the weights.
        """
        grid, chunks = self._fitted_grid(), self._chunks(X, sample_weight)
        return self._total(chunks, functools.partial(_hits, grid.n_units)).reshape(grid.shape)

    def quantization_error(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean distance from a row to its winner, over its known features.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. Empty ones are left out.
        sample_weight : array_like of shape (n_rows,), optional
            Each row's weight.

        Returns
        -------
        float
            The mean distance, not squared.
        """
        return self._mean_distance(self._chunks(X, sample_weight))

    def topographic_error(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of rows whose two nearest units are not adjacent.

        Adjacent means the 6 units round a hexagon, the 8 round a square, corners
        included, or the 2 beside a unit of a chain. A torus wraps round.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. Empty ones are left out.
        sample_weight : array_like of shape (n_rows,), optional
            Each row's weight.

        Returns
        -------
        float
            From 0 to 1.
        """
        grid = self._fitted_grid()
        if len(self.prototypes_) < 2:
            raise ValueError("the topographic error needs a map of at least 2 units")
        chunks = self._chunks(X, sample_weight)
        return _mean(self._total(chunks, functools.partial(_rows_apart, grid), runner_up=True))

    def u_matrix(self) -> Array:
        """Return each unit's mean distance from the adjacent ones. Ridges separate clusters.

        Returns
        -------
        ndarray in the shape of the map
            The distances.
        """
        around, touching = self._fitted_grid().neighbours()
        lengths = distances_among(self._units, around, self._metric)
        means = lengths.sum(axis=0, where=touching) / np.maximum(touching.sum(axis=0), 1)
        return means.reshape(self.shape_)

    @blockwise
    def impute(self, X: Any) -> Any:
        """Fill each NaN from the row's winner, which a cosine map scales to fit the row.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows; they are not changed.

        Returns
        -------
        ndarray, DataFrame or sparse array of shape (n_rows, n_features)
            A copy without missing values, of the kind that X is. A DataFrame keeps its types:
            integers and booleans are rounded, and a category is the winner's most frequent.
        """
        rows = self._validate_X(X, reset=False, sparse=is_sparse(X))
        if is_sparse(rows):
            check_finite("a sparse X", rows.data)
            return rows.copy()
        filled = imputed(rows, self._units, self._metric, self._scaling)
        if not isinstance(X, np.ndarray) and is_frame(X):
            return filled_frame(X, np.isnan(rows), filled, self._categories)
        return X.copy(data=filled) if hasattr(X, "dims") else filled


def _as_numbers(values: Any) -> Array:
    """Return a vector or a matrix of numbers, with NaN for the missing ones."""
    if is_frame(values):
        table = frame_values(values, sparse=False)
    elif hasattr(values, "to_frame"):
        table = frame_values(values.to_frame(), sparse=False)[:, 0]
    else:
        table = as_array("values", values, None)
    if table.ndim not in (1, 2):
        raise ValueError(f"values must have 1 or 2 dimensions, but has shape {table.shape}")
    if np.isinf(table).any():
        raise ValueError("values contains infinity")
    return table


def _chunk_winners(chunk: Chunk, units: Array, metric: str) -> Array:
    return winner_indices(chunk.X, units, metric, ignore_nan=True)


def _chunk_distances(chunk: Chunk, units: Array, metric: str) -> Array:
    return find_winners(chunk, units, metric, ignore_nan=True).distance


def _summarise_known(
    chunk: Chunk, units: Array, metric: str, runner_up: bool, summarise: Callable[..., Array]
) -> Array:
    found = find_winners(chunk, units, metric, ignore_nan=True, runner_up=runner_up)
    # An empty row's distance is NaN or, for a cosine, 1.
    known = found.distance >= 0
    if metric == "cosine" and len(suspects := np.flatnonzero(found.distance == 1)):
        known[suspects] = ~empty_rows(chunk.X[suspects], metric)
    if np.count_nonzero(known) < len(known):
        found = Winners(*(array[known[: len(array)]] for array in found))
    return summarise(found, chunk.weights[known] if len(chunk.weights) else None)


def _hits(n_units: int, found: Winners, weights: Array | None) -> Array:
    return np.bincount(found.winner, weights, n_units)


def _sum_and_count(values: Array, weights: Array | None) -> Array:
    if weights is None:
        return np.array([np.add.reduce(values), len(values)], FLOAT64)
    return np.array([(values * weights).sum(), weights.sum()])


def _distances(found: Winners, weights: Array | None) -> Array:
    return _sum_and_count(found.distance, weights)


def _rows_apart(grid: Grid, found: Winners, weights: Array | None) -> Array:
    return _sum_and_count(~grid.adjacent(found.winner, found.runner_up), weights)


def _mean(sum_and_count: Array) -> float:
    total, count = sum_and_count.tolist()
    if count == 0:
        raise ValueError("X has only NaN, or for a cosine only zeros")
    return float(total / count)
