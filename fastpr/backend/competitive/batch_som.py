"""The batch map: add up each unit's rows, and then take neighbourhood-weighted means."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.competitive import batch_som as kernels
from ..._kernels.competitive.nearest import paired_distances
from ..._kernels.competitive.som import GAUSSIAN_H, GAUSSIAN_REACH, RADIUS_TOLERANCE, SQUARE_H, Grid
from ..._kernels.simd.tiles import GROUP_SIZE, PANEL_BYTES
from ..core.arrays import dense_rows, float_block
from ..core.blas import serial_blas
from ..core.blocks import split_rows
from ..core.checks import (
    FLOAT64,
    Array,
    check_choice,
    check_parameters,
    float_type,
    is_sparse,
    readonly,
)
from ..core.chunks import UNWEIGHTED, Chunk, is_mapped
from ..core.layout import round_up
from ..core.threads import map_threads
from ..core.tuning import BLOCK_WORK, CACHE_VALUES
from .metrics import METRICS
from .nearest import Winners, find_winners
from .som import NEIGHBORHOODS
from .som_rows import clipped, direction_scales
from .strategy import may_screen
from .sums import WinnerSums, sum_by_label
from .tracking import Tracker

# A value of the neighbourhood function costs as much as this many more features.
NEIGHBOURHOOD_FEATURES = 64
MIN_TILED_UNITS, TILE_UNITS = 2000, 256
# Smoothing axis by axis must save this factor of the work, since only some units have rows.
SEPARABLE_GAIN = 4
ERROR_SAMPLE_ROWS = 1000


class EpochSums(NamedTuple):
    """What the batch rule takes from the rows."""

    sums: Array  # (n_units, n_features)
    weights: Array  # (n_units, 1) or, where values are missing, like `sums`
    error: float  # the weighted sum of the distances to the winners

    def merge(self, other: "EpochSums") -> "EpochSums":
        """Return the sums of both chunks."""
        return EpochSums(*map(operator.add, self, other))


def unit_sums(
    prototypes: Array,
    metric: str,
    has_missing: bool,
    origin: Array | None = None,
    fence: Array | None = None,
    weighted: bool = False,
) -> Callable[[Chunk], EpochSums]:
    """Return the function that adds up the rows of a chunk that each unit wins.

    The rows are clipped to `fence` and taken about `origin`; for a cosine, they count by their
    direction. The chunk's weights count if it is `weighted`.
    """
    add_up = functools.partial(_add_up, prototypes, metric, has_missing, origin, fence)
    if not has_missing and may_screen(METRICS[metric], prototypes):
        search = functools.partial(_track_winners, prototypes, metric)
    else:
        search = functools.partial(
            find_winners, prototypes=prototypes, metric=metric, ignore_nan=has_missing
        )
    if weighted:
        return functools.partial(_weigh, search, add_up)
    return functools.partial(search, summarise=add_up)


def _weigh(search: Callable[..., EpochSums], add_up: Callable[..., Any], chunk: Chunk) -> EpochSums:
    return search(chunk, summarise=functools.partial(add_up, weights=chunk.weights))


def _track_winners(
    prototypes: Array, metric: str, chunk: Chunk, summarise: Callable[..., EpochSums]
) -> EpochSums:
    """Search from the rows' last winners, with the codes that the chunk keeps between epochs."""
    if is_sparse(chunk.X):
        return find_winners(chunk, prototypes, metric, summarise=summarise)
    X = chunk.floats()
    units = check_parameters("prototypes", prototypes.astype(FLOAT64), X.shape[1])
    tracker = chunk.cache.take() or Tracker(
        len(X), metric, keep_codes=not is_mapped(chunk.X), settles=False
    )
    search, blocks, arguments, workspace = tracker.move_to(X, units)
    map_threads(search, blocks, *arguments, workspace=workspace)
    totals = summarise(
        X, Winners(tracker.labels.astype(np.intp), np.empty(0), np.empty(0, np.intp))
    )
    chunk.cache.put(tracker)
    return totals


def _add_up(
    prototypes: Array,
    metric: str,
    has_missing: bool,
    origin: Array | None,
    fence: Array | None,
    X: Any,
    found: Winners,
    weights: Array = UNWEIGHTED,
) -> EpochSums:
    n_units, winners = len(prototypes), found.winner
    if metric != "cosine":
        sums, counts = sums_about(origin, clipped(X, fence), winners, n_units, weights, has_missing)
    else:
        scales = direction_scales(X)
        weights = np.sign(scales) * (weights if len(weights) else 1)
        sums = sums_about(None, X, winners, n_units, scales * weights, has_missing).sums
        if has_missing:
            counts = sums_about(None, X, winners, n_units, weights, True).weights
        else:
            counts = np.bincount(winners, weights, n_units)[:, None]
    if len(found.distance) == 0:
        return EpochSums(
            sums, counts, _mean_error(X, prototypes, metric, winners, weights) * counts.sum()
        )
    distances = found.distance * weights if len(weights) else found.distance
    return EpochSums(sums, counts, np.nansum(distances) if has_missing else distances.sum())


def _mean_error(X: Array, prototypes: Array, metric: str, winners: Array, weights: Array) -> float:
    """Estimate the mean distance to the winners, which tracking them does not measure."""
    rows = np.flatnonzero(weights) if len(weights) else np.arange(len(X))
    if len(rows := rows[:: len(rows) // ERROR_SAMPLE_ROWS + 1]) == 0:
        return 0.0
    lengths, units = np.empty(len(rows)), readonly(prototypes, FLOAT64)
    paired_distances(METRICS[metric], readonly(X[rows]), units, winners[rows], lengths)
    return float(np.average(lengths, weights=weights[rows] if len(weights) else None))


def sums_about(
    origin: Array | None, X: Any, labels: Array, n_labels: int, weights: Array, has_missing: bool
) -> WinnerSums:
    """Add up the rows less `origin` by label. Only the columns where it is not 0 are copied."""
    X, weights = X if is_sparse(X) else float_block(X), readonly(weights)
    totals = sum_by_label(X, labels, n_labels, weights, has_missing)
    if origin is not None:
        far = np.flatnonzero(origin)
        shifted = float_block(dense_rows(X[:, far], slice(None)) - origin[far])
        totals.sums[:, far] = sum_by_label(shifted, labels, n_labels, weights).sums
    return totals


def unit_means(totals: WinnerSums | EpochSums, origin: Array | None) -> Array:
    """Return the means of sums about `origin`, and NaN where nothing was added."""
    sums, counts = totals.sums, totals.weights
    means: Array = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
    return means if origin is None else means + origin


def neighbourhood_means(
    totals: WinnerSums,
    prototypes: Array,
    positions: Array,
    period: Array,
    neighborhood: str,
    radius: float,
) -> Array:
    """Return each unit's neighbourhood-weighted mean of the rows. Units that none reaches stay."""
    code = check_choice("neighborhood", neighborhood, NEIGHBORHOODS)
    n_units, (sums, counts) = len(prototypes), totals
    if (
        positions.shape != (n_units, len(period))
        or sums.shape != prototypes.shape
        or counts.shape not in (sums.shape, (n_units, 1))
    ):
        raise ValueError("prototypes_ does not match the map's positions_ and earlier batches")
    # Units without rows add nothing, so the cost is never more than that of a search.
    sources = np.logical_or.reduce(counts, axis=1).nonzero()[0]
    result = np.array(prototypes, float_type(prototypes.dtype), order="C")
    places, sums, counts, period = (readonly(a, FLOAT64) for a in (positions, sums, counts, period))
    reach = radius * (GAUSSIAN_REACH if code == GAUSSIAN_H else 1) * RADIUS_TOLERANCE
    spans = np.ptp(places, axis=0) if n_units >= MIN_TILED_UNITS else np.zeros(1)
    if code == GAUSSIAN_H and len(spans) == 2 and reach > np.hypot(*spans):
        smooth = _separable_gaussian(places, period, radius)
        if smooth is not None:
            denominators = smooth(counts)
            return np.divide(smooth(sums), denominators, result, where=denominators > 0)
    if n_units < MIN_TILED_UNITS or reach > spans.max():
        _fill_means(code, places, period, radius, sources, sums, counts, result)
        return result

    def fill_tile(units: Array) -> None:
        low, high = places[units].min(axis=0), places[units].max(axis=0)
        apart = np.abs(axes - ((low + high) / 2)[:, None])
        gaps = np.minimum(apart, period[:, None] - apart) - ((high - low) / 2 + 1e-6)[:, None]
        gaps = np.square(np.maximum(gaps, 0, out=gaps), out=gaps)
        near = sources[(gaps.max(axis=0) if code == SQUARE_H else gaps.sum(axis=0)) <= reach**2]
        if len(near):
            both, means = np.concatenate([units, near]), result[units]
            own = [readonly(array[both]) for array in (places, sums, counts)]
            after = np.arange(len(units), len(both))
            _fill_means(code, own[0], period, radius, after, own[1], own[2], means)
            result[units] = means

    # On a large map, each tile of units heeds only the sources within its reach.
    axes = np.ascontiguousarray(places[sources].T)
    side = TILE_UNITS ** (1 / len(period))
    tiles = np.ravel_multi_index(
        cells := ((places - places.min(axis=0)) // side).astype(int).T, cells.max(axis=1) + 1
    )
    order = np.argsort(tiles, kind="stable")
    map_threads(fill_tile, np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1))
    return result


def _separable_gaussian(
    places: Array, period: Array, radius: float
) -> Callable[[Array], Array] | None:
    """Return a function that smooths the units' values along one axis and then the other.

    That is exact while the Gaussian reaches every unit. It is None for a long, thin map.
    """
    axes, cells = zip(*(np.unique(axis, return_inverse=True) for axis in places.T), strict=True)
    n_rows, n_columns = map(len, axes)
    if SEPARABLE_GAIN * n_rows * n_columns * (n_rows + n_columns) > len(places) ** 2:
        return None
    down, across = (
        np.exp(-0.5 * (np.minimum(apart, length - apart) / radius) ** 2)
        for apart, length in zip((np.abs(a[:, None] - a) for a in axes), period, strict=True)
    )

    def smooth_block(features: slice, values: Array) -> Array:
        lattice = np.zeros((features.stop - features.start, n_rows, n_columns))
        lattice[:, *cells] = values[:, features].T
        return (down @ lattice @ across)[:, *cells]

    def smooth(values: Array) -> Array:
        blocks = split_rows(values.shape[1], CACHE_VALUES // (n_rows * n_columns), 1)
        with serial_blas():
            return np.vstack(map_threads(smooth_block, blocks, values)).T

    return smooth


def _fill_means(
    code: int,
    places: Array,
    period: Array,
    radius: float,
    sources: Array,
    sums: Array,
    counts: Array,
    out: Array,
) -> None:
    """Write the means of as many of the first units as `out` has."""
    lanes = PANEL_BYTES // FLOAT64.itemsize
    n_columns = round_up(len(sources), lanes)

    def fill(units: slice) -> None:
        n_rows = round_up(units.stop - units.start, GROUP_SIZE)
        grid = Grid(code, np.empty((len(period), n_columns)), period)
        workspace = kernels.MeansWorkspace(np.empty((n_rows, n_columns)), np.empty((n_rows, lanes)))
        kernels.neighbourhood_means(
            grid, places, units.start, radius, sources, sums, counts, workspace, out[units]
        )

    unit_work = (n_columns + 1) * (out.shape[1] + NEIGHBOURHOOD_FEATURES)
    max_units = min(BLOCK_WORK // unit_work, CACHE_VALUES // (n_columns + lanes))
    map_threads(fill, split_rows(len(out), max_units))
