"""What a trained map can tell."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..backend.competitive import Winners, distances_among, empty_rows, find_winners, winner_indices
from ..backend.core import (
    FLOAT64,
    Array,
    Chunks,
    check_finite,
    chunk_slices,
    dense_if_cheap,
    float_type,
    is_sparse,
)
from ..core._validation import blockwise, is_dask, validate_chunks, validate_X
from ._grid import Grid
from ._map_training import MapTraining


class Map(MapTraining):
    """The measures of `SOM` and `SOMClassifier`. All use the metric that trained the map."""

    def _total(
        self, X: Any, summarise: Callable[[Winners], Array], *, runner_up: bool = False
    ) -> Array:
        """Add up what `summarise` makes of each chunk of X and its winners."""
        if is_dask(X):
            chunks = validate_chunks(self, X, reset=False, sparse=True)
        else:
            chunks = Chunks(self._rows(X))
        summarise = functools.partial(_without_empty_rows, summarise, self._metric)
        search = functools.partial(
            find_winners, ignore_nan=True, runner_up=runner_up, summarise=summarise
        )
        return chunks.reduce(search, operator.add, self.prototypes_, self._metric)

    def _rows(self, X: Any) -> Any:
        return dense_if_cheap(validate_X(self, X, reset=False, sparse=True, convert=False))

    @blockwise
    def _empty_rows(self, X: Any) -> Array:
        rows = self._rows(X)
        return np.concatenate([empty_rows(rows[part], self._metric) for part in chunk_slices(rows)])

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
        return winner_indices(rows, self.prototypes_, self._metric, ignore_nan=True)

    def hits(self, X: Any) -> Array:
        """Count the rows that each unit wins.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. Empty ones are left out.

        Returns
        -------
        ndarray of int, in the shape of the map
            The counts.
        """
        grid = self._fitted_grid()
        return self._total(X, functools.partial(_hits, grid.n_units)).reshape(grid.shape)

    def quantization_error(self, X: Any) -> float:
        """Return the mean distance from a row to its winner, over its known features.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. Empty ones are left out.

        Returns
        -------
        float
            The mean distance, not squared.
        """
        return _mean(self._total(X, _distances))

    def topographic_error(self, X: Any) -> float:
        """Return the share of rows whose two nearest units are not adjacent.

        Adjacent means the 6 units round a hexagon, the 8 round a square, corners
        included, or the 2 beside a unit of a chain. A torus wraps round.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. Empty ones are left out.

        Returns
        -------
        float
            From 0 to 1.
        """
        grid = self._fitted_grid()
        if len(self.prototypes_) < 2:
            raise ValueError("the topographic error needs a map of at least 2 units")
        return _mean(self._total(X, functools.partial(_rows_apart, grid), runner_up=True))

    def u_matrix(self) -> Array:
        """Return each unit's mean distance from the adjacent ones. Ridges separate clusters.

        Returns
        -------
        ndarray in the shape of the map
            The distances.
        """
        around, touching = self._fitted_grid().neighbours()
        lengths = distances_among(self.prototypes_, around, self._metric)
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
        ndarray of shape (n_rows, n_features)
            A copy without NaN. Sparse rows have no missing values, and stay sparse.
        """
        if is_sparse(X):
            X = validate_X(self, X, reset=False, sparse=True)
            check_finite("a sparse X", X.data)
            return X.copy()
        X = validate_X(self, X, reset=False, convert=False)
        filled = np.array(X, float_type(X.dtype), order="C")
        metric = self._metric
        for rows in chunk_slices(filled):
            chunk = filled[rows]
            if np.count_nonzero(np.isinf(chunk)):
                raise ValueError("X contains infinity")
            if not len(incomplete := np.flatnonzero(np.isnan(chunk).any(axis=1))):
                continue
            values = chunk[incomplete]
            winners = winner_indices(values, self.prototypes_, metric, ignore_nan=True)
            guesses = self.prototypes_[winners].astype(FLOAT64)
            missing = np.isnan(values)
            if metric == "cosine":
                fit, size = (
                    np.where(missing, 0, guesses * side).sum(axis=1) for side in (values, guesses)
                )
                guesses *= np.divide(fit, size, out=np.ones(len(fit)), where=size > 0)[:, None]
            chunk[incomplete] = np.where(missing, guesses, values)
        return filled


def _without_empty_rows(
    summarise: Callable[[Winners], Array], metric: str, X: Any, found: Winners
) -> Array:
    # An empty row's distance is NaN or, for a cosine, 1.
    known = found.distance >= 0
    if metric == "cosine" and len(suspects := np.flatnonzero(found.distance == 1)):
        known[suspects] = ~empty_rows(X[suspects], metric)
    if np.count_nonzero(known) < len(known):
        found = Winners(*(array[known[: len(array)]] for array in found))
    return summarise(found)


def _hits(n_units: int, found: Winners) -> Array:
    return np.bincount(found.winner, minlength=n_units)


def _sum_and_count(values: Array) -> Array:
    return np.array([np.add.reduce(values), len(values)], FLOAT64)


def _distances(found: Winners) -> Array:
    return _sum_and_count(found.distance)


def _rows_apart(grid: Grid, found: Winners) -> Array:
    return _sum_and_count(~grid.adjacent(found.winner, found.runner_up))


def _mean(sum_and_count: Array) -> float:
    total, count = sum_and_count.tolist()
    if count == 0:
        raise ValueError("X has only NaN, or for a cosine only zeros")
    return float(total / count)
