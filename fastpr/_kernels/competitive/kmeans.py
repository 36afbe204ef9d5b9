"""The assignment step of k-means, with bounds that skip most rows (Hamerly, 2010).

The centres fall into a few groups, as in Yinyang k-means (Ding and others, 2015). For each
group a row keeps a *gap*: a lower bound on how much farther the group's other centres are
than its own. The centres' drift narrows the gaps, and only a row with a closed one is searched.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.tiles import GROUP_SIZE
from ..simd.vector_math import rows_ahead
from .metrics import EUCLIDEAN
from .nearest import Prefilter, SearchWorkspace, error_bound, search_panel

# Rows whose gaps are narrowed together, while they are in the first-level cache.
BOUND_RUN_ROWS = 1024
# Keeps float32 rounding on the safe side of every bound.
ROUND_DOWN, ROUND_UP = 1 - 2.0**-20, 1 + 2.0**-20


class Bounds(NamedTuple):
    """The rows' gaps, and how far the centres have drifted since those were brought up to date."""

    group_gaps: Array  # (n_groups, n_rows)
    drifts: Array  # (n_centres,)
    group_drifts: Array  # (n_groups,): the largest in each
    factor: float  # turns the prefilter's unit of length into that of gaps and drifts


class AssignWorkspace(NamedTuple):
    """One thread's scratch space."""

    search: SearchWorkspace
    gathered: Array  # (lanes, n_features): the rows of a panel; always finite
    winners: Array  # (lanes,)
    min_gaps: Array  # (BOUND_RUN_ROWS,)
    queue: Array  # (BOUND_RUN_ROWS + lanes,): the rows to search


@inline
def _narrow_group_gaps(bounds: Bounds, own: Array, start: int, min_gaps: Array) -> None:
    """Take the drifts from the group gaps of the rows from `start` on, whose labels are `own`."""
    gaps, drifts, group_drifts = bounds.group_gaps, bounds.drifts, bounds.group_drifts
    like = simd.zeros(gaps, 1)
    for at in range(len(own)):
        min_gaps[at] = drifts[np.uintp(own[at])]
    for at in range(0, len(own), simd.lanes(like)):
        own_drift = simd.load(min_gaps, at, like)
        least = simd.splat(np.inf, like)
        for group in range(len(gaps)):
            left = simd.load(gaps, (group, start + at), like, len(own) - at)
            left = simd.maximum(left * ROUND_DOWN - (own_drift + group_drifts[group]), 0.0)
            simd.store(gaps, (group, start + at), left, len(own) - at)
            least = simd.minimum(left, least)
        simd.store(min_gaps, at, least)


@inline
def _reset_gaps(
    metric: int,
    prefilter: Prefilter,
    found: tuple[Vector, Vector, Vector],
    workspace: AssignWorkspace,
    bounds: Bounds,
    rows: Array,
) -> None:
    """Derive the bounds of a panel's rows from their scores. A near tie gets no gap."""
    length, best, second = found
    minima, gaps, rounding = workspace.search.minima, bounds.group_gaps, prefilter.rounding
    n_tiles, n_features, _ = prefilter.groups.shape
    error = error_bound(metric, length, prefilter.radius, rounding, n_features)
    square = length * length
    square_error = 2.0 * error + 2.0 * rounding * square
    own = simd.sqrt(2.0 * best + square + square_error) * ROUND_UP
    for group in range(len(gaps)):
        other = simd.splat(np.inf, best)
        for tile in range(group * n_tiles // len(gaps), (group + 1) * n_tiles // len(gaps)):
            other = simd.minimum(simd.load(minima, (GROUP_SIZE + tile, 0), best), other)
        other = simd.maximum(other, second)
        if metric == EUCLIDEAN:
            gap = simd.sqrt(2.0 * other + square - square_error) * ROUND_DOWN - own
        else:
            gap = (other - best - 2.0 * error) / (length * (1.0 + rounding))
        simd.store(minima, (0, 0), simd.maximum(gap * (bounds.factor * ROUND_DOWN), 0.0))
        for lane in range(len(rows)):
            gaps[np.uintp(group), np.uintp(rows[lane])] = minima[0, lane]


@jit
def assign_bounded(
    span: tuple[int, int],
    metric: int,
    X: Array,
    centres: Array,
    prefilter: Prefilter,
    bounds: Bounds,
    labels: Array,
    workspace: AssignWorkspace,
) -> None:
    """Bring the `labels` and gaps of a span of rows up to date, for Euclidean or cosine distance.

    X is (n_rows, n_features), `centres` (n_centres, n_features) and `labels` (n_rows,).
    """
    (start, stop), (search, gathered, winners, min_gaps, queue) = span, workspace
    like = simd.zeros(X, 1)
    width, n_features, n_queued = len(winners), X.shape[1], 0
    ahead = 3 * rows_ahead(X)
    for run in range(start, stop, BOUND_RUN_ROWS):
        own = labels[run : min(run + BOUND_RUN_ROWS, stop)]
        _narrow_group_gaps(bounds, own, run, min_gaps)
        for at in range(len(own)):
            queue[np.uintp(n_queued)] = run + at
            n_queued += min_gaps[at] == 0
        n_ready = n_queued if run + BOUND_RUN_ROWS >= stop else n_queued - n_queued % width
        for first in range(0, n_ready, width):
            rows = queue[first : min(first + width, n_ready)]
            source = X[rows[0] :]
            if len(rows) < width or rows[-1] - rows[0] >= width:
                source = gathered
                for lane in range(len(rows)):
                    later = queue[min(first + lane + ahead, n_queued - 1)]
                    simd.prefetch(X, (later, n_features - 1))
                    for at in range(0, n_features, simd.lanes(like)):
                        simd.prefetch(X, (later, at))
                        x = simd.load(X, (rows[lane], at), like, n_features - at)
                        simd.store(gathered, (lane, at), x, n_features - at)
            found = search_panel(metric, source, centres, prefilter, search, winners, winners[:0])
            for lane in range(len(rows)):
                labels[np.uintp(rows[lane])] = winners[lane]
            _reset_gaps(metric, prefilter, found, workspace, bounds, rows)
        n_queued -= n_ready
        for at in range(n_queued):
            queue[at] = queue[n_ready + at]
