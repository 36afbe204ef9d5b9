"""Online competitive learning: the winner, and its neighbours, move toward each row."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import som as kernels
from ..._kernels.simd.tiles import PANEL_BYTES
from ..._kernels.simd.vector_type import REGISTER_BYTES
from ..core.arrays import check_array
from ..core.blocks import slice_schedule, split_steps
from ..core.checks import (
    FLOAT64,
    Array,
    all_finite,
    as_array,
    check_choice,
    check_finite,
    check_flag,
    check_order,
    check_parameters,
    check_schedule,
    readonly,
    refuse_non_finite,
)
from ..core.layout import DOUBLE_LANES, aligned_empty, in_groups, padded
from .metrics import METRICS, Metric, check_prototype_count, inverse_power_of_two
from .som_rows import Survey

Neighborhood = Literal["gaussian", "bubble", "square"]
NEIGHBORHOODS = {
    "gaussian": kernels.GAUSSIAN_H,
    "bubble": kernels.BUBBLE_H,
    "square": kernels.SQUARE_H,
}

# Values from 2**-17 to 2**16 have safe float32 squares, and are not rescaled.
MAX_UNSCALED = 2.0**16
# Weights that count more rows than this make an epoch no longer.
MAX_COUNTED_STEPS = 2**22


def competitive_epoch(
    X: ArrayLike,
    prototypes: ArrayLike,
    *,
    learning_rate: ArrayLike = 0.1,
    order: ArrayLike | None = None,
    metric: Metric = "euclidean",
    positions: ArrayLike | None = None,
    radius: ArrayLike = 1.0,
    neighborhood: Neighborhood = "gaussian",
    period: ArrayLike | None = None,
    ignore_nan: bool = False,
) -> Array:
    """Make one pass of online k-means or, given a grid, of a self-organising map.

    For each row x, every prototype w moves by ``learning_rate * h * (x - w)``.
    Without `positions`, h is 1 for the winner and 0 for the rest. With them, h
    depends on the distance r from the winner on the grid.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows.
    prototypes : array_like of shape (n_prototypes, n_features)
        The start; it is not changed. If it is float32, so are the distances and
        updates. Pass float64 for data whose offset dwarfs its spread.
    learning_rate : float or array_like of shape (n_steps,), default=0.1
        From 0 to 1: one value, or one for each step.
    order : array_like of int, shape (n_steps,), optional
        The rows to visit, in turn. By default, all of them.
    metric : {"euclidean", "cosine", "manhattan"}, default="euclidean"
        Picks the winner, by direct sums. A tie goes to the lowest index.
    positions : array_like of shape (n_prototypes, n_axes), optional
        Each prototype's place on a grid of any form.
    radius : float or array_like of shape (n_steps,), default=1.0
        The size of the neighbourhood: one value, or one for each step.
    neighborhood : {"gaussian", "bubble", "square"}, default="gaussian"
        h is exp(-r² / (2 radius²)) out to six radii; or 1 for r up to the radius;
        or 1 within the radius along every axis.
    period : array_like of shape (n_axes,), optional
        The length at which each axis wraps round, for a ring or a torus. Infinity
        leaves an axis flat.
    ignore_nan : bool, default=False
        Take NaN in X as missing: a row competes and trains on its other features.

    Returns
    -------
    ndarray of shape (n_prototypes, n_features)
        The prototypes after the pass.

    Examples
    --------
    >>> from fastpr.backend import competitive_epoch
    >>> line = [[0.0], [1.0], [2.0]]
    >>> competitive_epoch([[-2.0]], line, learning_rate=0.5).ravel()
    array([-1.,  1.,  2.])
    >>> competitive_epoch(
    ...     [[-2.0]], line, learning_rate=0.5, positions=line, neighborhood="bubble"
    ... ).ravel()
    array([-1. , -0.5,  2. ])
    """
    grid = positions, period, neighborhood
    return online_epoch(X, prototypes, order, learning_rate, radius, grid, metric, ignore_nan)[0]


def online_epoch(
    X: ArrayLike,
    prototypes: ArrayLike,
    order: ArrayLike | None,
    learning_rate: ArrayLike,
    radius: ArrayLike,
    layout: tuple[ArrayLike | None, ArrayLike | None, str],
    metric: str,
    ignore_nan: bool,
) -> tuple[Array, float]:
    """Do as `competitive_epoch`, and add up the distance from each row to its winner.

    The `layout` is the positions, the period and the neighbourhood.
    """
    positions, period, neighborhood = layout
    code = check_choice("metric", metric, METRICS)
    shape = check_choice("neighborhood", neighborhood, NEIGHBORHOODS)
    ignore_nan = check_flag("ignore_nan", ignore_nan)
    rows = check_array("X", X)
    start = check_parameters("prototypes", prototypes, rows.shape[1])
    n_units, n_features = start.shape
    check_prototype_count(n_units)
    visits = check_order(order, len(rows))
    rates = check_schedule("learning_rate", learning_rate, len(visits))
    radii = check_schedule("radius", radius, len(visits))
    if rates.max(initial=0) > 1:
        raise ValueError(f"learning_rate must be at most 1, but holds {rates.max():g}")
    if positions is None:
        if period is not None:
            raise ValueError("period needs positions")
        shape, positions, radii = (
            kernels.BUBBLE_H,
            np.arange(n_units)[:, None],
            readonly(np.zeros(1)),
        )
    is_small = n_units * start.itemsize <= PANEL_BYTES
    lanes = (
        PANEL_BYTES if is_small else kernels.MAP_TILE_REGISTERS * REGISTER_BYTES
    ) // start.itemsize
    grid = kernels.Grid(shape, *_check_grid(positions, period, n_units, lanes))
    if len(visits) == 0:
        return start.copy(), 0.0

    size = np.fmax.reduce(np.abs(rows[visits[0]]), initial=np.abs(start).max(), dtype=FLOAT64)
    scale = inverse_power_of_two(size, highest=1024)
    scale = 1.0 if 1 / MAX_UNSCALED <= scale <= MAX_UNSCALED else scale
    tiles = in_groups(
        np.multiply(start, scale, dtype=FLOAT64) if scale != 1 else start, start.dtype, lanes
    )
    tiles[-1, :, n_units - (len(tiles) - 1) * lanes :] = np.nan
    along = grid.positions[0].reshape(-1, lanes)
    low, high = np.fmin.reduce(along, 1), np.fmax.reduce(along, 1)
    # Lest rounding leave out a unit, a band is a little wider than its tile.
    bands = np.column_stack([low / 2 + high / 2, (high - low) / 2 + 1e-12 * (abs(low) + abs(high))])
    last_rows = padded(np.zeros((2, n_features)), DOUBLE_LANES, start.dtype)
    som = kernels.TiledMap(tiles, bands, aligned_empty(along.shape, start.dtype), last_rows)
    error = 0.0
    for steps in split_steps(len(visits), tiles.size):
        schedules = slice_schedule(rates, steps), slice_schedule(radii, steps)
        error += kernels.competitive_pass(
            code, rows, visits[steps], scale, *schedules, grid, som, ignore_nan
        )
    trained = tiles.transpose(0, 2, 1).reshape(-1, n_features)[:n_units]
    if np.isnan(error) or not all_finite(trained):
        refuse_non_finite(
            rows, f"X has values too far from the prototypes for {start.dtype} distances"
        )
    trained = np.divide(trained, scale, dtype=FLOAT64) if scale != 1 else trained
    return np.ascontiguousarray(trained, start.dtype), error / (1 if metric == "cosine" else scale)


def shuffled_rows(n_rows: int, seed: int, n_passes: int) -> Array:
    """Return the random order of the pass that follows `n_passes`, quicker than NumPy can."""
    uniforms = np.random.default_rng([seed, n_passes]).random(n_rows) if n_rows > 1 else np.zeros(1)
    order = uniforms.view(np.intp)[:n_rows]
    kernels.shuffle(uniforms, order)
    return readonly(order)


def epoch_order(survey: Survey, seed: int, n_passes: int) -> Array:
    """Return a random order of the usable rows, in which each has its share of the steps."""
    if len(survey.weights):
        ends = survey.weights.cumsum()
        n_steps = max(min(survey.n_counted, MAX_COUNTED_STEPS), survey.n_rows)
        # Systematic sampling, away from the ends so that counts are met exactly.
        offset = np.random.default_rng([seed, n_passes, 1]).uniform(0.01, 0.99)
        visits = np.diff(np.floor(ends * (n_steps / ends[-1]) + offset), prepend=0).astype(np.intp)
        order = np.repeat(np.arange(len(ends)), visits)[shuffled_rows(n_steps, seed, n_passes)]
    else:
        order = shuffled_rows(survey.n_rows, seed, n_passes)
    return order if isinstance(survey.usable, slice) else survey.usable[order]


def _check_grid(
    positions: ArrayLike, period: ArrayLike | None, n_units: int, lanes: int
) -> tuple[Array, Array]:
    """Return positions as (n_axes, padded units), and each axis's period."""
    places = as_array("positions", positions, 2).astype(FLOAT64)
    if len(places) != n_units or places.shape[1] == 0:
        raise ValueError(f"positions must have shape ({n_units}, n_axes), not {places.shape}")
    check_finite("positions", places)
    n_axes = places.shape[1]
    periods = (
        np.full(n_axes, np.inf) if period is None else as_array("period", period, 1).astype(FLOAT64)
    )
    if len(periods) != n_axes or not (periods > np.ptp(places, axis=0)).all():
        raise ValueError(
            f"period must have {n_axes} entries, each above the span of positions along its axis"
        )
    # No comparison holds for NaN, so no neighbourhood reaches the padding.
    return padded(places.T, lanes, FLOAT64, np.nan), periods
