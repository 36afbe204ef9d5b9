"""The batch map: add up each unit's rows, and then take neighbourhood-weighted means."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._kernels.competitive import batch_som as kernels
from ..._kernels.competitive.som import Grid
from ..._kernels.simd.tiles import GROUP_SIZE, PANEL_BYTES
from ..core.arrays import dense_rows, float_block
from ..core.blocks import split_rows
from ..core.checks import FLOAT64, Array, check_choice, float_type, is_sparse, readonly
from ..core.chunks import UNWEIGHTED, Chunk
from ..core.layout import round_up
from ..core.threads import map_threads
from ..core.tuning import BLOCK_WORK, CACHE_VALUES
from .nearest import Winners, find_winners
from .som import NEIGHBORHOODS
from .som_rows import clipped, direction_scales
from .sums import WinnerSums, sum_by_label

# A value of the neighbourhood function costs as much as this many more features.
NEIGHBOURHOOD_FEATURES = 64


def unit_sums(
    prototypes: Array,
    metric: str,
    has_missing: bool,
    origin: Array | None = None,
    fence: Array | None = None,
) -> Callable[[Chunk], WinnerSums]:
    """Return the function that adds up the rows of a chunk that each unit wins.

    The rows are clipped to `fence` and taken about `origin`; for a cosine, they count by their
    direction. The weights are counts: (n_units, 1) or, if `has_missing`, (n_units, n_features).
    """
    add_up = functools.partial(_add_up, len(prototypes), metric, has_missing, origin, fence)
    return functools.partial(
        find_winners, prototypes=prototypes, metric=metric, ignore_nan=has_missing, summarise=add_up
    )


def _add_up(
    n_units: int,
    metric: str,
    has_missing: bool,
    origin: Array | None,
    fence: Array | None,
    X: Any,
    found: Winners,
) -> WinnerSums:
    if metric != "cosine":
        return sums_about(origin, clipped(X, fence), found.winner, n_units, UNWEIGHTED, has_missing)
    scales = direction_scales(X)
    sums = sums_about(None, X, found.winner, n_units, scales, has_missing).sums
    if has_missing:
        counts = sums_about(None, X, found.winner, n_units, np.sign(scales), True).weights
    else:
        counts = np.bincount(found.winner, np.sign(scales), n_units)[:, None]
    return WinnerSums(sums, counts)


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


def unit_means(totals: WinnerSums, origin: Array | None) -> Array:
    """Return the means of sums about `origin`, and NaN where nothing was added."""
    sums, counts = totals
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
    (n_units, n_features), (sums, counts) = prototypes.shape, totals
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
    lanes = PANEL_BYTES // FLOAT64.itemsize
    n_columns = round_up(len(sources), lanes)

    def fill(units: slice) -> None:
        n_rows = round_up(units.stop - units.start, GROUP_SIZE)
        grid = Grid(code, np.empty((len(period), n_columns)), period)
        workspace = kernels.MeansWorkspace(np.empty((n_rows, n_columns)), np.empty((n_rows, lanes)))
        kernels.neighbourhood_means(
            grid, places, units.start, radius, sources, sums, counts, workspace, result[units]
        )

    unit_work = (n_columns + 1) * (n_features + NEIGHBOURHOOD_FEATURES)
    max_units = min(BLOCK_WORK // unit_work, CACHE_VALUES // (n_columns + lanes))
    map_threads(fill, split_rows(n_units, max_units))
    return result
