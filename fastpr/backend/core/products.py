"""Square matrices of the products of features: scatter, and correlations."""

import itertools
import math
from typing import Any

import numpy as np

from ..._kernels.core import moments as kernels
from ..._kernels.simd.tiles import MAX_LANES, PANEL_BYTES
from .checks import NO_LABELS, Array
from .chunks import UNWEIGHTED
from .layout import aligned_empty, ceil_div
from .threads import map_threads, thread_count
from .tuning import BLOCK_WORK

# 1.8 GB of float64, of which a fit holds a few copies.
MAX_SIDE = 15_000
# A panel this deep stays in the first-level cache.
MAX_DEPTH = 256
# Short rows are joined up to this width, if there are so many.
FOLDED_WIDTH, FOLDED_ROWS = 16, 4000


def check_side(side: int, count: int = 1, *, advice: str = "") -> None:
    """Refuse `count` square matrices that would not fit in memory."""
    if count * side * side > MAX_SIDE**2:
        raise ValueError(
            f"X is too large: it needs {count:,} matrix(es) of {side:,} × {side:,}, "
            f"and the limit is one of {MAX_SIDE:,} × {MAX_SIDE:,}{advice}"
        )


def add_products(
    X: Array, labels: Array, weights: Array, means: Array, dtype: np.dtype[Any], out: Array
) -> None:
    """Add the rows' scatter about their class means to one matrix, or to one for each class.

    They are multiplied in `dtype`.
    """
    n_features = X.shape[1]
    fold = FOLDED_WIDTH // n_features
    if fold > 1 and len(X) > FOLDED_ROWS and len(labels) == len(weights) == 0:
        # Short rows leave most lanes idle. Several side by side have their
        # products along the diagonal.
        n_folded, folded = len(X) - len(X) % fold, np.zeros((1, *[fold * n_features] * 2))
        long_rows = X[:n_folded].reshape(-1, fold * n_features)
        add_products(long_rows, labels, weights, np.tile(means[:1], fold), dtype, folded)
        out[0] += np.einsum("aiaj->ij", folded.reshape(fold, n_features, fold, n_features))
        X = X[n_folded:]
    order, ends = group_rows(labels if len(out) > 1 else NO_LABELS, UNWEIGHTED, len(X), len(out))
    bounds = [0, *ends.tolist()]
    # Equal steps waste no work on filling up the last one. An odd depth keeps
    # the strips out of each other's cache sets.
    n_rows = ceil_div(len(X), len(out))
    depth = ceil_div(n_rows, n_rows // MAX_DEPTH + 1) | 1

    def add(band: tuple[int, int]) -> None:
        lanes = PANEL_BYTES // dtype.itemsize
        panels = aligned_empty((ceil_div(band[1], lanes), depth, lanes), dtype)
        for k, matrix in enumerate(out):
            rows = order[bounds[k] : bounds[k + 1]]
            kernels.add_products(X, rows, labels, weights, means, band, panels, matrix)

    map_threads(add, _bands(len(X), X.shape[1]))


def group_rows(labels: Array, weights: Array, n_rows: int, n_classes: int) -> tuple[Array, Array]:
    """Return the row numbers in order of class, the heaviest first, and where each class ends."""
    order, ends = np.empty(n_rows, np.intp), np.zeros(n_classes, np.intp)
    kernels.group_rows(labels, weights, order, ends)
    return order, ends


def _bands(n_rows: int, side: int) -> list[tuple[int, int]]:
    """Cut a triangle into equal areas. No cell's sum depends on where the cuts are."""
    worthwhile = n_rows * side * side // (2 * BLOCK_WORK)
    if worthwhile < 2:
        return [(0, side)]
    count = min(worthwhile, thread_count())
    edges = {round(side * math.sqrt(k / count) / MAX_LANES) * MAX_LANES for k in range(count)}
    return list(itertools.pairwise([*sorted(edge for edge in edges if edge < side), side]))
