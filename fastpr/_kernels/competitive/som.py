"""The online self-organising map: the winner and its neighbours move toward each row.

Prototypes lie across the lanes, in tiles of shape (n_features, lanes). The update
for one row and the search for the next share one pass over them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.tiles import PANEL_REGISTERS, add_term
from ..simd.vector_math import exp, position_of, prefetch_row, rows_ahead, scheduled
from .metrics import COSINE, EUCLIDEAN, MANHATTAN, METRIC_TERMS

# The neighbourhood functions.
GAUSSIAN_H, BUBBLE_H, SQUARE_H = range(3)

# A Gaussian ends this many radii out, at 1.5e-8, before it makes denormal numbers.
GAUSSIAN_REACH = 6.0
# Lets a unit at exactly the radius count, although sqrt(3) / 2 is rounded.
RADIUS_TOLERANCE = 1 + 1e-5
# A tile is as wide as leaves room for its sums and rates in 16 registers. A map that fits
# into a panel takes no more than that.
MAP_TILE_REGISTERS = 4


class Grid(NamedTuple):
    """Where a map's units lie, and how they share an update."""

    neighborhood: int
    positions: Array  # (n_axes, padded units): NaN for the padding
    period: Array  # (n_axes,)


class TiledMap(NamedTuple):
    """A map in training."""

    tiles: Array  # (n_tiles, n_features, lanes): the prototypes, padded with NaN
    bands: Array  # (n_tiles, 2): the middle and half the width of a tile along the first axis
    scores: Array  # (n_tiles, lanes): scratch space
    rows: Array  # (2, padded features): room for the last row and the next


class Update(NamedTuple):
    """What the units take from one row."""

    place: Array  # (n_axes,): its winner's
    reach: float  # squared
    falloff: float
    rate: float


@inline
def update_at(grid: Grid, place: Array, radius: float, rate: float) -> Update:
    """Return the update that is won at `place`."""
    reach = GAUSSIAN_REACH * radius if grid.neighborhood == GAUSSIAN_H else radius
    return Update(place, reach**2 * RADIUS_TOLERANCE, -0.5 / max(radius * radius, 1e-300), rate)


@inline
def _with_axis(grid: Grid, axis: int, unit: int, place: Array, square: Vector) -> Vector:
    """Take one more axis into the squared distances from `place` to some units."""
    shape, positions, period = grid
    diff = simd.load(positions, (axis, unit), square) - place[axis]
    if period[axis] < np.inf:
        diff = simd.minimum(period[axis] - simd.absolute(diff), simd.absolute(diff))
    return simd.maximum(square, diff * diff) if shape == SQUARE_H else simd.fma(diff, diff, square)


@inline
def shares(grid: Grid, update: Update, unit: int, zero: Vector) -> Vector:
    """Return the rate times h, for as many units from `unit` on as `zero` has float64 lanes."""
    place = update.place
    # A loop over the usual one or two axes would cost more than they do.
    square = _with_axis(grid, 0, unit, place, zero)
    if len(place) > 1:
        square = _with_axis(grid, 1, unit, place, square)
    for axis in range(2, len(place)):
        square = _with_axis(grid, axis, unit, place, square)
    inside, share = square <= update.reach, simd.splat(update.rate, zero)
    if grid.neighborhood == GAUSSIAN_H and simd.count_true(inside):
        share *= exp(square * update.falloff)
    return simd.where(inside, share, 0.0)


@jit
def shuffle(uniforms: Array, order: Array) -> None:
    """Make a permutation by the inside-out Fisher-Yates method. Both arrays are (n_rows,).

    `order` is written, and may share the memory of `uniforms`.
    """
    for row in range(len(order)):
        place = np.uintp(int(uniforms[row] * (row + 1)))
        order[row] = order[place]
        order[place] = row


@inline
def _sweep(
    metric: int,
    moves: bool,
    has_missing: bool,
    tile: Array,
    rate: Vector,
    x_prev: Array,
    x_next: Array,
) -> Vector:
    """Move a tile toward one row, and return scores that rank it for the next."""
    sums = squares = simd.splat(0, rate)
    for feature in range(len(tile)):
        w = simd.load(tile, (feature, 0), rate)
        if moves and not (has_missing and math.isnan(x_prev[feature])):
            w = simd.fma(rate, x_prev[feature] - w, w)
            simd.store(tile, (feature, 0), w)
        if has_missing and math.isnan(x_next[feature]):
            continue
        sums = add_term(METRIC_TERMS[metric], w, x_next[feature], sums)
        if metric == COSINE:
            squares = simd.fma(w, w, squares)
    if metric != COSINE:
        return sums
    scores = simd.where(squares == 0, sums, (0 - sums) / simd.sqrt(squares))
    # A unit that overflows must win, and so be noticed. The padding stays NaN.
    return simd.where((sums - sums) + (squares - squares) == 0, scores, 0 - (squares + np.inf))


@inline
def _sweep_tile(metric: int, moves: bool, has_missing: bool, operands: Any) -> Vector:
    """Call a `_sweep` that is compiled for this case."""
    if has_missing:
        return _sweep(metric, moves, True, *operands)
    if metric == EUCLIDEAN:
        return _sweep(EUCLIDEAN, moves, False, *operands)
    if metric == COSINE:
        return _sweep(COSINE, moves, False, *operands)
    return _sweep(MANHATTAN, moves, False, *operands)


@inline
def _sweep_map(
    metric: int,
    has_missing: bool,
    grid: Grid,
    som: TiledMap,
    update: Update,
    step: int,
    wide: Vector,
) -> tuple[int, float]:
    """Update the tiles within reach. Return the next row's winner and its score.

    `wide` has a tile's lanes.
    """
    tiles, bands, scores, rows = som
    x_prev, x_next, best_tiles = rows[1 - step % 2], rows[step % 2], simd.zeros(tiles, 1)
    best, reach = simd.splat(np.inf, best_tiles), math.sqrt(update.reach)
    for turn in range(len(tiles)):
        # Going to and fro starts each sweep on the tiles that are still in the cache.
        tile = np.uintp(len(tiles) - 1 - turn if step % 2 else turn)
        apart = abs(bands[tile, 0] - update.place[0])
        if step > 0 and min(apart, grid.period[0] - apart) <= reach + bands[tile, 1]:
            h = shares(grid, update, int(tile) * simd.lanes(wide), simd.convert(wide, bands))
            operands = tiles[tile], simd.convert(h, tiles), x_prev, x_next
            score = _sweep_tile(metric, True, has_missing, operands)
        else:
            score = _sweep_tile(metric, False, has_missing, (tiles[tile], wide, x_prev, x_next))
        simd.store(scores, (tile, 0), score)
        least = simd.splat(np.inf, best)
        for at in range(0, simd.lanes(wide), simd.lanes(best)):
            least = simd.minimum(simd.load(scores, (tile, at), best), least)
        if step % 2:
            best_tiles = simd.where(least <= best, tile, best_tiles)
        else:
            best_tiles = simd.where(least < best, tile, best_tiles)
        best = simd.minimum(least, best)
    lowest = simd.smallest(best)
    first = position_of(lowest, best, best_tiles)
    lane = simd.lowest_bit(simd.bits(simd.load(scores, (np.uintp(first), 0), wide) == lowest))
    return first * simd.lanes(wide) + lane, lowest


@inline
def _distance(metric: int, score: float, x: Array) -> float:
    """Return the distance that a row's score stands for."""
    if metric != COSINE:
        return math.sqrt(score) if metric == EUCLIDEAN else score
    squares = 0.0
    for feature in range(len(x)):
        squares += 0.0 if math.isnan(x[feature]) else x[feature] * x[feature]
    return 1 + score / math.sqrt(squares) if squares > 0 else 1.0


@jit
def competitive_pass(
    metric: int,
    X: Array,
    order: Array,
    scale: float,
    rates: Array,
    radii: Array,
    grid: Grid,
    som: TiledMap,
    ignore_nan: bool,
) -> float:
    """Train `som` on the rows times `scale`. Return the sum of their distances, or NaN.

    X is (n_rows, n_features) and `order` (n_steps,). `rates` and `radii` are that or (1,).
    """
    like = simd.zeros(np.float64, 1)
    wide = simd.zeros(som.tiles, MAP_TILE_REGISTERS)
    narrow = simd.zeros(som.tiles, PANEL_REGISTERS)
    n_features, last, ahead = X.shape[1], len(order) - 1, rows_ahead(X)
    n_known = n_known_before = n_features
    error, update = 0.0, update_at(grid, grid.positions[:, 0], 0.0, 0.0)
    for step in range(len(order) + 1):
        prefetch_row(X, order[min(step + ahead, last)])
        row, x_next = order[min(step, last)], som.rows[step % 2]
        for at in range(0, n_features, simd.lanes(like)):
            simd.store(x_next, at, simd.load(X, (row, at), like, n_features - at) * scale)
        if ignore_nan:
            n_known_before, n_known = n_known, 0
            for feature in range(n_features):
                n_known += not math.isnan(x_next[feature])
        has_missing = min(n_known, n_known_before) < n_features
        operands = metric, has_missing, grid, som, update, step
        if som.tiles.shape[2] == simd.lanes(wide):
            winner, score = _sweep_map(*operands, wide)
        else:
            winner, score = _sweep_map(*operands, narrow)
        if not math.isfinite(score):
            return np.nan
        if step <= last:
            error += _distance(metric, score, x_next)
        radius, rate = scheduled(radii, step), scheduled(rates, step)
        update = update_at(grid, grid.positions[:, winner], radius, rate)
    return error
