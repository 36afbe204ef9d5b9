"""What a trained map can tell."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..backend.competitive import Winners, distances_among, find_winners, winner_indices
from ..backend.core import FLOAT64, Array, Chunks, chunk_slices, float_type
from ..core._validation import blockwise, is_dask, validate_chunks, validate_X
from ._grid import Grid
from ._map_training import MapTraining


class Map(MapTraining):
    """The measures of `SOM` and `SOMClassifier`. All use the metric that trained the map."""

    def _total(
        self, X: Any, summarise: Callable[[Array, Winners], Array], *, runner_up: bool = False
    ) -> Array:
        """Add up what `summarise` makes of each chunk of X and its winners."""
        if is_dask(X):
            chunks = validate_chunks(self, X, reset=False)
        else:
            chunks = Chunks(validate_X(self, X, reset=False, convert=False))
        search = functools.partial(
            find_winners, ignore_nan=True, runner_up=runner_up, summarise=summarise
        )
        return chunks.reduce(search, operator.add, self.prototypes_, self._metric())

    def _fitted_grid(self) -> Grid:
        if not hasattr(self, "_grid"):
            check_is_fitted(self)
        return self._grid

    @blockwise
    def winners(self, X: Any) -> Array:
        """Return each row's nearest unit, judged on its known features.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows. One that is all NaN goes to the unit nearest the prototypes' mean.

        Returns
        -------
        ndarray of int, shape (n_rows,)
            Indices into `prototypes_` and `positions_`.
        """
        rows = validate_X(self, X, reset=False, convert=False)
        return winner_indices(rows, self.prototypes_, self._metric(), ignore_nan=True)

    def hits(self, X: Any) -> Array:
        """Count the rows that each unit wins.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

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
        X : array_like of shape (n_rows, n_features)
            The rows. Those that are all NaN are left out.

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
        X : array_like of shape (n_rows, n_features)
            The rows. Those that are all NaN are left out.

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
        lengths = distances_among(self.prototypes_, around, self._metric())
        means = lengths.sum(axis=0, where=touching) / np.maximum(touching.sum(axis=0), 1)
        return means.reshape(self.shape_)

    @blockwise
    def impute(self, X: Any) -> Any:
        """Fill each NaN from the row's winner, which a cosine map scales to fit the row.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows; they are not changed.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            A copy without NaN.
        """
        X = validate_X(self, X, reset=False, convert=False)
        filled = np.array(X, float_type(X.dtype), order="C")
        metric = self._metric()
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
            if self.metric == "cosine":
                fit, size = (
                    np.where(missing, 0, guesses * side).sum(axis=1) for side in (values, guesses)
                )
                guesses *= np.divide(fit, size, out=np.ones(len(fit)), where=size > 0)[:, None]
            chunk[incomplete] = np.where(missing, guesses, values)
        return filled


def _hits(n_units: int, _X: Array, found: Winners) -> Array:
    return np.bincount(found.winner, minlength=n_units)


def _sum_of_known(values: Array, found: Winners) -> Array:
    """Return the sum and the count of some values, but for rows that are all NaN."""
    known = values[found.distance >= 0]
    return np.array([np.add.reduce(known), len(known)], FLOAT64)


def _distances(_X: Array, found: Winners) -> Array:
    return _sum_of_known(found.distance, found)


def _rows_apart(grid: Grid, _X: Array, found: Winners) -> Array:
    return _sum_of_known(~grid.adjacent(found.winner, found.runner_up), found)


def _mean(sum_and_count: Array) -> float:
    total, count = sum_and_count.tolist()
    if count == 0:
        raise ValueError("X has only NaN")
    return float(total / count)
