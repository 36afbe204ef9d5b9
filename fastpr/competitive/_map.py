"""What a trained map can tell."""

import functools
import operator
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._estimator import validate_rows
from .._tables import blockwise, validate_parts, validate_table
from ..backend._checks import FLOAT64, Array
from ..backend._mapping import Winners, find_winners, rows_with_gaps, winners_of
from ..backend._nearest import unit_rows
from ..backend._parts import Part
from ._grid import Grid
from ._map_training import MapTraining

PAIRS_AT_ONCE = 4096


class Map(MapTraining):
    """The measures of `SOM` and `SOMClassifier`. All use the metric that trained the map."""

    def _tally(self, X: Any, *, with_order: bool = False) -> "Tally":
        parts = validate_parts(functools.partial(validate_table, self), X, reset=False)
        grid = self._grid if with_order else None
        return parts.reduce(_tally_part, Tally.merge, self._metric(), self.prototypes_, grid)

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
        rows = validate_table(self, X, reset=False)
        return winners_of(self._metric(), rows, self.prototypes_, ignore_nan=True)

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
        return self._tally(X).hits.reshape(self.shape_)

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
        tally = self._tally(X)
        return tally.mean_of(tally.distance)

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
        check_is_fitted(self)
        if len(self.prototypes_) < 2:
            raise ValueError("the topographic error needs a map of at least 2 units")
        tally = self._tally(X, with_order=True)
        return tally.mean_of(tally.n_apart)

    def u_matrix(self) -> Array:
        """Return each unit's mean distance from the adjacent ones. Ridges part clusters.

        Returns
        -------
        ndarray in the shape of the map
            The distances.
        """
        check_is_fitted(self)
        first, second = self._grid.edges()
        units = (
            unit_rows(self.prototypes_)
            if self.metric == "cosine"
            else self.prototypes_.astype(FLOAT64)
        )
        lengths = np.empty(len(first))
        for start in range(0, len(first), PAIRS_AT_ONCE):
            pairs = slice(start, start + PAIRS_AT_ONCE)
            a, b = units[first[pairs]], units[second[pairs]]
            if self.metric == "cosine":
                lengths[pairs] = np.maximum(1 - np.einsum("ij,ij->i", a, b), 0)
            else:
                lengths[pairs] = np.linalg.norm(
                    a - b, 1 if self.metric == "manhattan" else 2, axis=1
                )
        counts = np.maximum(np.bincount(first, minlength=len(units)), 1)
        return (np.bincount(first, lengths, len(units)) / counts).reshape(self.shape_)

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
            A copy without gaps.
        """
        filled = np.array(validate_rows(self, X, reset=False))
        for rows, winner, _, _ in find_winners(
            self._metric(), filled, self.prototypes_, ignore_nan=True
        ):
            gappy = rows_with_gaps(filled[rows])
            values, guesses = filled[rows][gappy], self.prototypes_[winner[gappy]].astype(FLOAT64)
            missing = np.isnan(values)
            if self.metric == "cosine":
                fit, size = (
                    np.where(missing, 0, guesses * side).sum(axis=1) for side in (values, guesses)
                )
                guesses *= np.divide(fit, size, out=np.ones(len(fit)), where=size > 0)[:, None]
            filled[rows][gappy] = np.where(missing, guesses, values)
        return filled


class Tally(NamedTuple):
    """Sums over rows. All but the hits leave out rows that are all NaN."""

    hits: Array
    n_rows: int
    distance: float
    n_apart: int

    def merge(self, other: "Tally") -> "Tally":
        """Return the sums of both sets of rows."""
        return Tally(*map(operator.add, self, other))

    def mean_of(self, total: float) -> float:
        """Return one of the sums, for each row."""
        if self.n_rows == 0:
            raise ValueError("X has only NaN")
        return float(total / self.n_rows)


def _tally_part(part: Part, metric: int, prototypes: Array, grid: Grid | None) -> Tally:
    def tally(found: Winners) -> Tally:
        known = ~np.isnan(found.distance)
        apart = known & ~grid.adjacent(found.winner, found.runner_up) if grid else False
        hits = np.bincount(found.winner, minlength=len(prototypes))
        return Tally(
            hits,
            int(np.count_nonzero(known)),
            found.distance.sum(where=known),
            int(np.count_nonzero(apart)),
        )

    pieces = find_winners(metric, part.table, prototypes, ignore_nan=True, runner_up=bool(grid))
    return functools.reduce(Tally.merge, map(tally, pieces))
