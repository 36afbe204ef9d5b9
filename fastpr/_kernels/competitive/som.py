"""Online competitive learning.

Prototypes lie across the lanes, in tiles of shape (n_features, lanes). The update
for one row and the search for the next share one pass over them.
"""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.tiles import PANEL_REGISTERS, add_term
from ..simd.vector_math import exp, prefetch_row, rows_ahead, scheduled
from .distances import COSINE, EUCLIDEAN, MANHATTAN, TERMS

GAUSSIAN, BUBBLE, SQUARE = range(3)

# A Gaussian ends this many radii out, at 1.5e-8, before it makes denormal numbers.
GAUSSIAN_REACH = 6.0
# Lets a unit at exactly the radius count, although sqrt(3) / 2 is rounded.
SLACK = 1 + 1e-5

# The neighbourhood, the positions as (n_axes, padded units), and each axis's period.
Grid = tuple[int, Array, Array]


@inline
def _with_axis(grid: Grid, axis: int, unit: int, place: Array, square: Vector) -> Vector:
    """Take one more axis into the squared distances from `place` to some units."""
    shape, positions, period = grid
    gap = simd.absolute(simd.load(positions, (axis, unit), square) - place[axis])
    gap = simd.minimum(period[axis] - gap, gap)
    return simd.maximum(square, gap * gap) if shape == SQUARE else simd.fma(gap, gap, square)


@inline
def neighbourhood(grid: Grid, place: Array, radius: float, factor: float, out: Array) -> None:
    """Set `out` to `factor` times each unit's share of an update won at `place`."""
    shape, zero = grid[0], simd.zeros(np.float64, PANEL_REGISTERS)
    reach = (GAUSSIAN_REACH * radius if shape == GAUSSIAN else radius) ** 2 * SLACK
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
        if shape == GAUSSIAN and simd.count_true(inside):
            share *= exp(square * falloff)
        simd.store(out, unit, simd.where(inside, share, 0.0))


@jit
def mark_adjacent(
    sides: tuple[int, ...], hexagonal: bool, toroidal: bool, first: Array, second: Array, out: Array
) -> None:
    """Tell which pairs of units touch, on a lattice that is numbered row by row."""
    for pair in range(len(out)):
        row, column = divmod(first[pair], sides[1])
        other_row, other_column = divmod(second[pair], sides[1])
        down = abs(row - other_row)
        halves_across = abs(2 * (column - other_column) + hexagonal * (row % 2 - other_row % 2))
        if toroidal:
            down = min(down, sides[0] - down)
            halves_across = min(halves_across, 2 * sides[1] - halves_across)
        out[pair] = (down <= 1) & (halves_across <= 2) & (first[pair] != second[pair])


@jit
def shuffle(uniforms: Array, order: Array) -> None:
    """Make a permutation by the inside-out Fisher-Yates method. The arrays may share memory."""
    for row in range(len(order)):
        place = np.uintp(int(uniforms[row] * (row + 1)))
        order[row] = order[place]
        order[place] = row


@inline
def _sweep(
    metric: int,
    moves: bool,
    has_gaps: bool,
    tile: Array,
    pull: Vector,
    taught: Array,
    coming: Array,
) -> Vector:
    """Pull a tile toward one row, and return scores that rank it for the next."""
    term = TERMS[metric]
    # Two sums take turns, so that neither waits for its own last addition.
    sums = other_sums = squares = simd.zeros(tile, PANEL_REGISTERS)
    for feature in range(len(tile)):
        w = simd.load(tile, (feature, 0), pull)
        if moves and not (has_gaps and math.isnan(taught[feature])):
            w = simd.fma(pull, taught[feature] - w, w)
            simd.store(tile, (feature, 0), w)
        if has_gaps and math.isnan(coming[feature]):
            continue
        sums, other_sums = other_sums, add_term(term, w, coming[feature], sums)
        if metric == COSINE:
            squares = simd.fma(w, w, squares)
    sums += other_sums
    if metric == COSINE:
        return simd.where(squares == 0, sums, (0 - sums) / simd.sqrt(squares)) + (squares - squares)
    return sums


@inline
def _sweep_map(
    metric: int,
    has_gaps: bool,
    tiles: Array,
    pulls: Array,
    padding: Array,
    taught: Array,
    coming: Array,
    backward: bool,
) -> int:
    """Update every tile. Return the next row's winner, or -1 if any score is not finite.

    The scores take the place of the `pulls`.
    """
    check = zero = simd.zeros(tiles, PANEL_REGISTERS)
    best = simd.splat(np.inf, zero)
    for turn in range(len(tiles)):
        tile = len(tiles) - 1 - turn if backward else turn
        unit = tile * simd.lanes(zero)
        pull = simd.load(pulls, unit, zero)
        if simd.count_true(pull > 0):
            score = _sweep(metric, True, has_gaps, tiles[np.uintp(tile)], pull, taught, coming)
        else:
            score = _sweep(metric, False, has_gaps, tiles[np.uintp(tile)], pull, taught, coming)
        check = simd.fma(score, 0.0, check)
        score += simd.load(padding, unit, zero)
        simd.store(pulls, unit, score)
        best = simd.minimum(score, best)
    least = simd.smallest(best) + simd.total(check)
    for unit in range(0, len(pulls), simd.lanes(zero)):
        winners = simd.bits(simd.load(pulls, unit, zero) == least)
        if winners:
            return unit + simd.lowest_bit(winners)
    return -1


@jit
def competitive_pass(
    metric: int,
    X: Array,
    order: Array,
    scale: float,
    rates: Array,
    radii: Array,
    grid: Grid,
    tiles: Array,
    padding: Array,
    scratch: tuple[Array, Array],
    ignore_nan: bool,
) -> bool:
    """Train `tiles` on the rows times `scale`. Tell whether all distances were finite.

    `padding` is 0 for real units and infinite for the rest. `scratch` has room for
    two rows, and zeros for each unit's pull.
    """
    staged, pulls = scratch
    like = simd.zeros(np.float64, 1)
    n_features, last, ahead = X.shape[1], len(order) - 1, rows_ahead(X)
    n_known = n_known_before = n_features
    for step in range(len(order) + 1):
        prefetch_row(X, order[min(step + ahead, last)])
        taught, coming = staged[1 - step % 2], staged[step % 2]
        row = order[min(step, last)]
        for at in range(0, n_features, simd.lanes(like)):
            simd.store(coming, at, simd.load(X, (row, at), like, n_features - at) * scale)
        if ignore_nan:
            n_known_before, n_known = n_known, 0
            for feature in range(n_features):
                n_known += not math.isnan(coming[feature])
        # Going to and fro starts each sweep on the tiles that are still in the cache.
        operands = tiles, pulls, padding, taught, coming, step % 2 == 1
        if min(n_known, n_known_before) < n_features:
            winner = _sweep_map(metric, True, *operands)
        elif metric == EUCLIDEAN:
            winner = _sweep_map(EUCLIDEAN, False, *operands)
        elif metric == COSINE:
            winner = _sweep_map(COSINE, False, *operands)
        else:
            winner = _sweep_map(MANHATTAN, False, *operands)
        if winner < 0:
            return False
        radius, rate = scheduled(radii, step), scheduled(rates, step)
        neighbourhood(grid, grid[1][:, winner], radius, rate, pulls)
    return True
