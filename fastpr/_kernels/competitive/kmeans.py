"""The assignment step of k-means, with bounds that skip most rows (Hamerly, 2010).

The centres fall into a few groups, as in Yinyang k-means (Ding and others, 2015). For each
group a row keeps a *gap*: a lower bound on how much farther the group's other centres are
than its own. The centres' drift narrows the gaps, and only a row with a closed one is searched.

A long row also keeps its few nearest other centres out of the groups, each with a gap of
its own. Those close first, and measuring one centre costs far less than a search.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.tiles import GROUP_SIZE
from ..simd.vector_math import prefetch_row, rows_ahead
from .metrics import EUCLIDEAN, quick_distance
from .nearest import Prefilter, SearchWorkspace, error_bound, search_panel

# Rows whose gaps are narrowed together, while they are in the first-level cache.
BOUND_RUN_ROWS = 1024
# Keeps float32 rounding on the safe side of every bound.
ROUND_DOWN, ROUND_UP = 1 - 2.0**-20, 1 + 2.0**-20
# Far above the rounding of a cosine, or of a distance whose square underflows.
MIN_BOUND_GAP = 1e-9


class Bounds(NamedTuple):
    """The rows' gaps, and how far the centres have drifted since those were brought up to date."""

    group_gaps: Array  # (n_groups, n_rows)
    near_centres: Array  # (n_rows, n_near)
    near_gaps: Array  # (n_rows, n_near)
    drifts: Array  # (n_centres,)
    group_drifts: Array  # (n_groups,): the largest in each
    factor: float  # turns the prefilter's unit of length into that of gaps and drifts


class AssignWorkspace(NamedTuple):
    """One thread's scratch space."""

    search: SearchWorkspace
    scores: Array  # (padded centres, lanes), or empty if no near centres are kept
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
def _narrow_near_gaps(bounds: Bounds, own: Array, start: int, min_gaps: Array, due: Array) -> int:
    """Take the drifts from the near gaps. List and count the rows where only those closed."""
    near, near_gaps, drifts = bounds.near_centres, bounds.near_gaps, bounds.drifts
    n_due = 0
    for at in range(len(own)):
        row, closed = start + at, False
        for place in range(near.shape[1]):
            loss = drifts[own[at]] + drifts[near[row, place]]
            near_gaps[row, place] = near_gaps[row, place] * ROUND_DOWN - loss
            closed |= not near_gaps[row, place] > 0
        due[n_due] = row
        n_due += closed and min_gaps[at] > 0
    return n_due


@inline
def _reopen_near_gaps(
    metric: int, x: Array, row: int, own: int, centres: Array, bounds: Bounds, scale: float
) -> bool:
    """Measure a row's closed near gaps, and tell whether all are open again."""
    near, near_gaps, factor = bounds.near_centres, bounds.near_gaps, bounds.factor
    own_distance = _metric_distance(metric, x, centres[own]) * ROUND_UP
    for place in range(near.shape[1]):
        if not near_gaps[row, place] > 0:
            gap = _metric_distance(metric, x, centres[near[row, place]]) * ROUND_DOWN - own_distance
            near_gaps[row, place] = gap * scale * factor * ROUND_DOWN - MIN_BOUND_GAP
            if not near_gaps[row, place] > 0:
                return False
    return True


@inline
def _metric_distance(metric: int, x: Array, w: Array) -> float:
    """Return the distance that a move of w changes by no more than its length."""
    distance = quick_distance(metric, x, w)
    return math.sqrt(distance) if metric == EUCLIDEAN else distance


@inline
def _least_score(scores: Array, first: int, stop: int, like: Vector) -> tuple[Vector, Vector]:
    """Return each lane's least score among some rows of `scores`, and the row that has it."""
    least, place = simd.splat(np.inf, like), simd.convert(simd.splat(0.0, like), np.int32)
    for at in range(first, stop):
        score = simd.load(scores, (at, 0), like)
        least, place = simd.minimum(score, least), simd.where(score < least, at, place)
    return least, place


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
    minima, scores, taken = workspace.search.minima, workspace.scores, workspace.winners
    gaps, near, near_gaps = bounds.group_gaps, bounds.near_centres, bounds.near_gaps
    n_near, n_groups, rounding = near.shape[1], len(gaps), prefilter.rounding
    n_tiles, n_features, _ = prefilter.groups.shape
    error = error_bound(metric, length, prefilter.radius, rounding, n_features)
    square = length * length
    square_error = 2.0 * error + 2.0 * rounding * square
    own = simd.sqrt(2.0 * best + square + square_error) * ROUND_UP
    for turn in range(n_near + n_groups):
        group = turn - n_near
        first, stop = group * n_tiles // n_groups, (group + 1) * n_tiles // n_groups
        if n_near == 0:
            other, _ = _least_score(minima, GROUP_SIZE + first, GROUP_SIZE + stop, best)
            other = simd.maximum(other, second)
        else:
            # The winner, and then each near centre as it is found, leaves the scores.
            for lane in range(len(rows) if group <= 0 else 0):
                scores[taken[lane], lane] = np.inf
            first, stop = (0, n_tiles) if group < 0 else (first, stop)
            other, place = _least_score(scores, first * GROUP_SIZE, stop * GROUP_SIZE, best)
            simd.store(taken, 0, place)
        if metric == EUCLIDEAN:
            gap = simd.sqrt(2.0 * other + square - square_error) * ROUND_DOWN - own
        else:
            gap = (other - best - 2.0 * error) / (length * (1.0 + rounding))
        simd.store(minima, (0, 0), simd.maximum(gap * (bounds.factor * ROUND_DOWN), 0.0))
        for lane in range(len(rows)):
            row = np.uintp(rows[lane])
            if group < 0:
                near[row, turn], near_gaps[row, turn] = taken[lane], minima[0, lane]
            else:
                gaps[np.uintp(group), row] = minima[0, lane]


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
    (start, stop), (search, scores, gathered, winners, min_gaps, queue) = span, workspace
    like = simd.zeros(X, 1)
    width, n_features, n_queued = len(winners), X.shape[1], 0
    ahead = 3 * rows_ahead(X)
    for run in range(start, stop, BOUND_RUN_ROWS):
        own = labels[run : min(run + BOUND_RUN_ROWS, stop)]
        _narrow_group_gaps(bounds, own, run, min_gaps)
        due = queue[n_queued:]
        n_due = _narrow_near_gaps(bounds, own, run, min_gaps, due) if len(scores) else 0
        for turn in range(n_due):
            prefetch_row(X, due[min(turn + 1, n_due - 1)])
            row = due[turn]
            min_gaps[row - run] = _reopen_near_gaps(
                metric, X[row], row, labels[row], centres, bounds, prefilter.scale
            )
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
            found = search_panel(
                metric, source, centres, prefilter, search, winners, winners[:0], scores
            )
            for lane in range(len(rows)):
                labels[np.uintp(rows[lane])] = winners[lane]
            _reset_gaps(metric, prefilter, found, workspace, bounds, rows)
        n_queued -= n_ready
        for at in range(n_queued):
            queue[at] = queue[n_ready + at]
