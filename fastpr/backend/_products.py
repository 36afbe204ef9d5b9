"""Square matrices of the products of features: scatter, and correlations."""

import itertools
import math
from typing import Any

import numpy as np

from .._kernels import moments as kernels
from .._kernels.tiles import GROUP_SIZE, MOST_LANES, PANEL_BYTES
from ._checks import Array
from ._layout import aligned_empty
from ._threads import map_threads, split_rows, thread_count

# 1.8 GB of float64, of which a fit holds a few copies.
LARGEST_SIDE = 15_000
# A panel this deep stays in the first-level cache.
DEPTH_BYTES = 1024
# A band is a whole number of groups and of panels.
BAND_STEP = math.lcm(GROUP_SIZE, 2 * MOST_LANES)
# Multiply-adds, and cells to scale, that are worth a thread.
BAND_WORK, BLOCK_CELLS = 10_000_000, 250_000


def check_side(side: int, count: int = 1) -> None:
    """Refuse `count` square matrices that would not fit in memory."""
    if count * side * side > LARGEST_SIDE**2:
        raise ValueError(
            f"X is too large: it needs {count:,} matrix(es) of {side:,} × {side:,}, "
            f"and the limit is one of {LARGEST_SIDE:,} × {LARGEST_SIDE:,}"
        )


def add_products(
    X: Array,
    rows: Array,
    labels: Array,
    weights: Array,
    means: Array,
    dtype: np.dtype[Any],
    out: Array,
) -> None:
    """Add the scatter of some rows about their class means to `out`, multiplying in `dtype`."""
    # Equal steps waste no work on filling up the last one. An odd depth keeps
    # the strips out of each other's cache sets.
    n_steps = len(rows) * dtype.itemsize // DEPTH_BYTES + 1
    depth = -(-len(rows) // n_steps) | 1

    def strips(n_features: int, width: int) -> Array:
        array = aligned_empty((-(-n_features // width), depth, width), dtype)
        array[-1] = 0
        return array

    def add(band: tuple[int, int]) -> None:
        panels = strips(band[1], PANEL_BYTES // dtype.itemsize)
        groups = strips(band[1] - band[0], GROUP_SIZE)
        kernels.add_products(X, rows, labels, weights, means, band, panels, groups, out)

    map_threads(add, _bands(len(rows), len(out)))


def _bands(n_rows: int, side: int) -> list[tuple[int, int]]:
    """Cut a triangle into equal areas. No cell's sum depends on where the cuts are."""
    worthwhile = n_rows * side * side // (2 * BAND_WORK)
    count = min(worthwhile, thread_count()) if worthwhile > 1 else 1
    edges = {round(side * math.sqrt(k / count) / BAND_STEP) * BAND_STEP for k in range(count)}
    return list(itertools.pairwise([*sorted(edge for edge in edges if edge < side), side]))


def correlate(products: Array) -> Array:
    """Turn a scatter matrix into correlations, in place.

    Return each feature's largest one in size with any other feature.
    """
    diagonal, peaks = products.diagonal(), np.empty(len(products))
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    map_threads(
        lambda rows: kernels.correlate_rows(products[rows], rows.start, scale, peaks[rows]),
        split_rows(len(products), BLOCK_CELLS // len(products)),
    )
    return peaks
