"""Winners for any kind of rows, in parts of bounded size."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import float_block
from ..core.checks import (
    FLOAT64,
    Array,
    all_finite,
    check_parameters,
    is_sparse,
    readonly,
)
from ..core.chunks import chunk_slices
from .nearest import search
from .pairwise import search_tables

NO_ROWS = readonly(np.empty(0, np.intp))


class Winners(NamedTuple):
    """The winners of some rows. A row with no known feature has the distance NaN."""

    rows: slice
    winner: Array
    distance: Array
    runner_up: Array


def rows_with_gaps(X: Array) -> Array:
    """Return the indices of the rows that hold NaN."""
    if all_finite(X):
        return NO_ROWS
    return np.flatnonzero(np.isnan(X).any(axis=1))


def find_winners(
    metric: int, X: Any, prototypes: Array, *, ignore_nan: bool = False, runner_up: bool = False
) -> Iterator[Winners]:
    """Yield the winners of each piece. A row of only NaN goes to the most central prototype."""
    exact = check_parameters("prototypes", prototypes, X.shape[1], FLOAT64)
    for rows in chunk_slices(X):
        piece = X if rows.stop - rows.start == X.shape[0] else X[rows]
        yield Winners(rows, *_search_piece(metric, piece, exact, ignore_nan, runner_up))


def _search_piece(
    metric: int, X: Any, prototypes: Array, ignore_nan: bool, runner_up: bool
) -> tuple[Array, ...]:
    if is_sparse(X):
        return search_tables(metric, X, prototypes, runner_up=runner_up)
    if ignore_nan and len(gappy := rows_with_gaps(X)):
        return _search_with_gaps(metric, float_block(X), gappy, prototypes, runner_up)
    return search(metric, X, prototypes, runner_up=runner_up)


def _search_with_gaps(
    metric: int, X: Array, gappy: Array, prototypes: Array, runner_up: bool
) -> tuple[Array, ...]:
    found = np.empty(len(X), np.intp), np.empty(len(X)), np.empty(len(X) * runner_up, np.intp)
    whole = np.delete(np.arange(len(X)), gappy)
    incomplete = X[gappy]
    blank = np.isnan(incomplete).all(axis=1)
    incomplete[blank] = prototypes.mean(axis=0)
    for rows, part in (
        (whole, search(metric, readonly(X[whole]), prototypes, runner_up=runner_up)),
        (gappy, search_tables(metric, incomplete, prototypes, has_gaps=True, runner_up=runner_up)),
    ):
        for array, values in zip(found[: 2 + runner_up], part, strict=False):
            array[rows] = values
    found[1][gappy[blank]] = np.nan
    return found


def winners_of(
    metric: int, X: Any, prototypes: Array, *, ignore_nan: bool = False, dtype: Any = np.intp
) -> Array:
    """Return each row's winner."""
    index = np.empty(X.shape[0], dtype)
    for found in find_winners(metric, X, prototypes, ignore_nan=ignore_nan):
        index[found.rows] = found.winner
    return index
