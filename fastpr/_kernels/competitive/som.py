"""The online self-organising map: the winner and its neighbours move toward each row.

Prototypes lie across the lanes, in tiles of shape (n_features, lanes). The update
for one row and the search for the next share one pass over them.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.tiles import PANEL_REGISTERS, add_term
from ..simd.vector_math import exp, prefetch_row, rows_ahead, scheduled
from .metrics import COSINE, EUCLIDEAN, MANHATTAN, METRIC_TERMS

# The neighbourhood functions.
GAUSSIAN_H, BUBBLE_H, SQUARE_H = range(3)

# A Gaussian ends this many radii out, at 1.5e-8, before it makes denormal numbers.
GAUSSIAN_REACH = 6.0
# Lets a unit at exactly the radius count, although sqrt(3) / 2 is rounded.
RADIUS_TOLERANCE = 1 + 1e-5


class Grid(NamedTuple):
    """Where a map's units lie, and how they share an update."""

    neighborhood: int
    positions: Array  # (n_axes, padded units): NaN for the padding
    period: Array  # (n_axes,)


class TiledMap(NamedTuple):
    """A map in training."""

    tiles: Array  # (n_tiles, n_features, lanes): the prototypes
    padding: Array  # (padded units,): 0 for real units, and infinite for the rest
    unit_rates: Array  # (padded units,): rate times h, for the last row; zeros at the start
    rows: Array  # (2, padded features): room for the last row and the next


@inline
def _with_axis(grid: Grid, axis: int, unit: int, place: Array, square: Vector) -> Vector:
    """Take one more axis into the squared distances from `place` to some units."""
    shape, positions, period = grid
    diff = simd.absolute(simd.load(positions, (axis, unit), square) - place[axis])
    diff = simd.minimum(period[axis] - diff, diff)
    return simd.maximum(square, diff * diff) if shape == SQUARE_H else simd.fma(diff, diff, square)


@inline
def neighbourhood(grid: Grid, place: Array, radius: float, factor: float, out: Array) -> None:
    """Set `out` to `factor` times each unit's share of an update won at `place`."""
    shape, zero = grid.neighborhood, simd.zeros(np.float64, PANEL_REGISTERS)
    reach = (GAUSSIAN_REACH * radius if shape == GAUSSIAN_H else radius) ** 2 * RADIUS_TOLERANCE
    falloff = -0.5 / max(radius * radius, 1e-300)
    for unit in range(0, len(out), simd.lanes(zero)):
        # A loop over the usual one or two axes would cost more than they do.
        square = _with_axis(grid, 0, unit, place, zero)
        if len(place) > 1:
            square = _with_axis(grid, 1, unit, place, square)
        for axis in range(2, len(place)):
            square = _with_axis(grid, axis, unit, place, square)
        inside = square <= reach
        share = simd.splat(factor, zero)
        if shape == GAUSSIAN_H and simd.count_true(inside):
            share *= exp(square * falloff)
        simd.store(out, unit, simd.where(inside, share, 0.0))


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
    term = METRIC_TERMS[metric]
    # Two sums take turns, so that neither waits for its own last addition.
    sums = other_sums = squares = simd.zeros(tile, PANEL_REGISTERS)
    for feature in range(len(tile)):
        w = simd.load(tile, (feature, 0), rate)
        if moves and not (has_missing and math.isnan(x_prev[feature])):
            w = simd.fma(rate, x_prev[feature] - w, w)
            simd.store(tile, (feature, 0), w)
        if has_missing and math.isnan(x_next[feature]):
            continue
        sums, other_sums = other_sums, add_term(term, w, x_next[feature], sums)
        if metric == COSINE:
            squares = simd.fma(w, w, squares)
    sums += other_sums
    if metric == COSINE:
        return simd.where(squares == 0, sums, (0 - sums) / simd.sqrt(squares)) + (squares - squares)
    return sums


@inline
def _sweep_map(
    metric: int, has_missing: bool, som: TiledMap, x_prev: Array, x_next: Array, backward: bool
) -> tuple[int, float]:
    """Update every tile. Return the next row's winner and its score.

    The winner is -1 if any score is not finite. The scores take the place of the units' rates.
    """
    tiles, padding, unit_rates, _ = som
    check = zero = simd.zeros(tiles, PANEL_REGISTERS)
    best = simd.splat(np.inf, zero)
    for turn in range(len(tiles)):
        tile = len(tiles) - 1 - turn if backward else turn
        unit = tile * simd.lanes(zero)
        rate = simd.load(unit_rates, unit, zero)
        if simd.count_true(rate > 0):
            score = _sweep(metric, True, has_missing, tiles[np.uintp(tile)], rate, x_prev, x_next)
        else:
            score = _sweep(metric, False, has_missing, tiles[np.uintp(tile)], rate, x_prev, x_next)
        check = simd.fma(score, 0.0, check)
        score += simd.load(padding, unit, zero)
        simd.store(unit_rates, unit, score)
        best = simd.minimum(score, best)
    least = simd.smallest(best) + simd.total(check)
    for unit in range(0, len(unit_rates), simd.lanes(zero)):
        winners = simd.bits(simd.load(unit_rates, unit, zero) == least)
        if winners:
            return unit + simd.lowest_bit(winners), least
    return -1, least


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
    n_features, last, ahead = X.shape[1], len(order) - 1, rows_ahead(X)
    n_known = n_known_before = n_features
    error = 0.0
    for step in range(len(order) + 1):
        prefetch_row(X, order[min(step + ahead, last)])
        x_prev, x_next = som.rows[1 - step % 2], som.rows[step % 2]
        row = order[min(step, last)]
        for at in range(0, n_features, simd.lanes(like)):
            simd.store(x_next, at, simd.load(X, (row, at), like, n_features - at) * scale)
        if ignore_nan:
            n_known_before, n_known = n_known, 0
            for feature in range(n_features):
                n_known += not math.isnan(x_next[feature])
        # Going to and fro starts each sweep on the tiles that are still in the cache.
        operands = som, x_prev, x_next, step % 2 == 1
        if min(n_known, n_known_before) < n_features:
            winner, least = _sweep_map(metric, True, *operands)
        elif metric == EUCLIDEAN:
            winner, least = _sweep_map(EUCLIDEAN, False, *operands)
        elif metric == COSINE:
            winner, least = _sweep_map(COSINE, False, *operands)
        else:
            winner, least = _sweep_map(MANHATTAN, False, *operands)
        if winner < 0:
            return np.nan
        if step <= last:
            error += _distance(metric, least, x_next)
        radius, rate = scheduled(radii, step), scheduled(rates, step)
        neighbourhood(grid, grid.positions[:, winner], radius, rate, som.unit_rates)
    return error
