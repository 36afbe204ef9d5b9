"""The winner search."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import nearest as kernels
from ..._kernels.competitive.distances import COSINE, EUCLIDEAN, MANHATTAN
from ..._kernels.competitive.screen import fill_groups, find_centre
from ..._kernels.simd.tiles import GROUP_SIZE, MAX_LANES
from ..core.arrays import check_array, float_block
from ..core.blocks import split_rows
from ..core.checks import (
    FLOAT32,
    FLOAT64,
    Array,
    check_choice,
    check_parameters,
    float_type,
    refuse_non_finite,
)
from ..core.layout import WIDEST_PANEL, aligned_empty, empty_panel, round_up
from ..core.threads import map_threads

Metric = Literal["euclidean", "cosine", "manhattan"]
METRICS = {"euclidean": EUCLIDEAN, "cosine": COSINE, "manhattan": MANHATTAN}
# A mean is the best centre only for these.
CLUSTER_METRICS = {"euclidean": EUCLIDEAN, "cosine": COSINE}

# Multiply-adds for one block: a tenth of a millisecond, which is worth a thread.
BLOCK_WORK = 16_000_000
# Large jobs get larger blocks, but none that would keep Ctrl-C waiting.
MAX_BLOCK_WORK = 1_000_000_000
# Below this, preparing the screen takes longer than searching without it.
MIN_SCREENED_WORK = 100_000
# Squares of smaller numbers underflow.
SMALLEST_SCALE = 1e-150
OUT_OF_RANGE = (
    "X or prototypes has values too large or too small for float64 distances; rescale them"
)

_NO_MINIMA = np.empty((0, 0), FLOAT32)


def nearest(
    X: ArrayLike, prototypes: ArrayLike, *, metric: Metric = "euclidean"
) -> tuple[Array, Array]:
    """Find the nearest prototype of each row, exactly.

    The winner is the one that direct float64 differences give, summed feature by
    feature, and a tie goes to the lowest index. That holds for float32 data far
    from the origin too.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows. C-ordered float32 or float64 input is not copied.
    prototypes : array_like of shape (n_prototypes, n_features)
        At least one prototype.
    metric : {"euclidean", "cosine", "manhattan"}, default="euclidean"
        The cosine distance is one minus the cosine, and 1 for a vector of zeros.

    Returns
    -------
    index : ndarray of int, shape (n_rows,)
        Each row's winner.
    distance : ndarray of float64, shape (n_rows,)
        Its distance, not squared.

    Examples
    --------
    >>> from fastpr.backend import nearest
    >>> nearest([[3.0, 4.0], [9.0, 9.0]], [[0.0, 0.0], [9.0, 8.0]])
    (array([0, 1]), array([5., 1.]))
    """
    code = check_choice("metric", metric, METRICS)
    rows = check_array("X", X, convert=False)
    exact = check_parameters("prototypes", prototypes, rows.shape[1], FLOAT64)
    index, distance, _ = search(code, rows, exact)
    return index, distance


def search(
    metric: int, rows: Array, prototypes: Array, *, runner_up: bool = False
) -> tuple[Array, Array, Array]:
    """Return the winners of a checked table, their distances and, if asked, the runners-up."""
    n_rows = len(rows)
    index, distance = np.empty(n_rows, np.intp), np.empty(n_rows)
    second = np.empty(n_rows * runner_up, np.intp)
    if is_small_search(n_rows, prototypes):
        finite = kernels.search_directly(
            metric, float_block(rows), prototypes, _NO_MINIMA, index, distance, second
        )
    else:
        screen = prepare_screen(metric, prototypes, float_type(rows.dtype))

        def search_block(block: slice) -> bool:
            X, results = float_block(rows[block]), (index[block], distance[block], second[block])
            return kernels.search_screened(
                metric, X, prototypes, screen, *screen_scratch(screen), *results
            )

        finite = all(map_threads(search_block, search_blocks(n_rows, prototypes)))

    if not finite or (metric == EUCLIDEAN and _underflows(rows, prototypes, distance)):
        refuse_non_finite(rows, OUT_OF_RANGE)
    return index, distance, second


def is_small_search(n_rows: int, prototypes: Array) -> bool:
    """Tell whether a search is quicker without the screen."""
    direct_work = n_rows * len(prototypes) * (prototypes.shape[1] + 32)
    return n_rows < WIDEST_PANEL or direct_work < MIN_SCREENED_WORK


def search_blocks(n_rows: int, prototypes: Array) -> list[slice]:
    """Cut rows into blocks that are each worth a thread's while to search."""
    row_work = (len(prototypes) + 32) * (prototypes.shape[1] + 4)
    return split_rows(
        n_rows, max(BLOCK_WORK // row_work, min(n_rows // 16, MAX_BLOCK_WORK // row_work), 128)
    )


def screen_scratch(screen: kernels.Screen) -> tuple[Array, Array]:
    """Return the `panel` and `minima` that one thread needs to use a screen."""
    n_groups, n_features, _ = screen[0].shape
    panel = empty_panel(n_features, FLOAT32)
    return panel, aligned_empty((GROUP_SIZE + n_groups + 3, panel.shape[1]), FLOAT32)


def _underflows(rows: Array, prototypes: Array, distance: Array) -> bool:
    if len(rows) == 0 or abs(prototypes[0, -1]) >= SMALLEST_SCALE:
        return False
    return bool(0 < np.abs(prototypes).max() < SMALLEST_SCALE and distance.min() < SMALLEST_SCALE)


def unit_rows(rows: Array) -> Array:
    """Return the rows scaled to length 1 in float64. Rows of zeros stay so."""
    largest = np.abs(rows).max(axis=1, keepdims=True).astype(FLOAT64)
    scaled = rows / np.where(largest > 0, largest, 1)
    return scaled / np.sqrt(np.maximum(np.einsum("ij,ij->i", scaled, scaled), 1))[:, None]


def prepare_screen(metric: int, prototypes: Array, row_type: np.dtype) -> kernels.Screen:
    """Turn prototypes into float32 weights whose lowest score marks the winner.

    Rounding grows with the distance from the origin, so they are centred, and
    scaled by a power of two into float32's range.
    """
    n_groups, n_features = -(-len(prototypes) // GROUP_SIZE), prototypes.shape[1]
    groups = np.zeros((n_groups, n_features, GROUP_SIZE), FLOAT32)
    bias = np.empty((n_groups, GROUP_SIZE), FLOAT32)
    centre = np.zeros(round_up(n_features, MAX_LANES))
    weights = unit_rows(prototypes) if metric == COSINE else prototypes
    scale = find_centre(weights, row_type == FLOAT32, centre)
    # A cosine depends on the origin, so there the rows stay as they are.
    scale, row_centre = (1.0, np.zeros_like(centre)) if metric == COSINE else (scale, centre)
    factor = scale if metric == MANHATTAN else -scale
    radius = fill_groups(
        weights, centre, factor, metric == MANHATTAN, metric == EUCLIDEAN, groups, bias
    )

    # Each of two scores rounds once for each feature, and a few more times on
    # the way in and out. The lengths in the bound are rounded as often.
    growth = math.expm1(min((n_features + 8) * 2.0**-24, 100))
    rounding = 2 * growth * (1 + growth) ** 2 if radius < 1e12 else math.inf
    return groups, bias, row_centre.astype(row_type), scale, radius, rounding
