"""The assignment step of k-means and of the batch map.

Prototypes fall into a few *zones* of consecutive groups. For each zone a row keeps
its *slack*: a lower bound on how much farther the zone's other prototypes are than
its own. A move of the prototypes uses up slack, and only rows that have run out are
searched again (Hamerly, 2010; the zones are Ding and others' Yinyang groups, 2015).
"""

import numpy as np

from . import simd
from .distances import EUCLIDEAN
from .jit import Array, inline, jit
from .nearest import Screen, doubt, search_panel
from .simd import Vector
from .tiles import GROUP_SIZE
from .vector_math import prefetch_row, rows_ahead

# The slack as (zones, rows); how far each prototype, and each zone's fastest, has
# moved; and the factor that turns the screen's units into theirs.
Bounds = tuple[Array, Array, Array, float]
# The search's panel and minima; a panel's rows and winners; a run's losses; the queue.
Scratch = tuple[Array, Array, Array, Array, Array, Array]
# For each prototype: the weighted sum of its rows, and a row of the figures below.
Totals = tuple[Array, Array]
COUNT, WEIGHT, MASS, TURNOVER = range(4)

RUN_ROWS = 1024
# Keeps float32 rounding on the safe side of every bound.
SHRINK, GROW = 1 - 2.0**-20, 1 + 2.0**-20


@inline
def _queue_stale(
    bounds: Bounds, labels: Array, start: int, stop: int, loss: Array, queue: Array, n_queued: int
) -> int:
    """Charge the prototypes' moves to some rows, and queue those without slack."""
    slack, moves, zone_moves, _ = bounds
    if len(slack) == 0:
        for row in range(start, stop):
            queue[n_queued + row - start] = row
        return n_queued + stop - start
    like = simd.zeros(slack, 1)
    own = labels[start:stop]
    for at in range(len(own)):
        loss[at] = moves[np.uintp(own[at])]
    for at in range(0, len(own), simd.lanes(like)):
        own_move, least = simd.load(loss, at, like), simd.splat(np.inf, like)
        for zone in range(len(slack)):
            left = simd.load(slack, (zone, start + at), like, len(own) - at)
            left = simd.maximum(left * SHRINK - (own_move + zone_moves[zone]), 0.0)
            simd.store(slack, (zone, start + at), left, len(own) - at)
            least = simd.minimum(left, least)
        simd.store(loss, at, least)
    for at in range(len(own)):
        queue[np.uintp(n_queued)] = start + at
        n_queued += loss[at] == 0
    return n_queued


@inline
def _renew_slack(
    metric: int,
    screen: Screen,
    found: tuple[Vector, Vector, Vector],
    minima: Array,
    bounds: Bounds,
    rows: Array,
) -> None:
    """Derive the slack of a panel's rows from their scores. A row in doubt gets none."""
    groups, _, _, _, radius, rounding = screen
    length, best, second = found
    slack, _, _, factor = bounds
    error = doubt(metric, length, radius, rounding, groups.shape[1])
    square = length * length
    square_error = 2.0 * error + 2.0 * rounding * square
    own = simd.sqrt(2.0 * best + square + square_error) * GROW
    for zone in range(len(slack)):
        rival = simd.splat(np.inf, best)
        for group in range(
            zone * len(groups) // len(slack), (zone + 1) * len(groups) // len(slack)
        ):
            rival = simd.minimum(simd.load(minima, (GROUP_SIZE + group, 0), best), rival)
        rival = simd.maximum(rival, second)
        if metric == EUCLIDEAN:
            gap = simd.sqrt(2.0 * rival + square - square_error) * SHRINK - own
        else:
            gap = (rival - best - 2.0 * error) / (length * (1.0 + rounding))
        simd.store(minima, (0, 0), simd.maximum(gap * (factor * SHRINK), 0.0))
        for lane in range(len(rows)):
            slack[zone, np.uintp(rows[lane])] = minima[0, lane]


@jit
def reassign(
    metric: int,
    X: Array,
    start: int,
    stop: int,
    prototypes: Array,
    screen: Screen,
    bounds: Bounds,
    scratch: Scratch,
    labels: Array,
) -> None:
    """Bring the labels of some rows up to date. Manhattan distances take no zones."""
    panel, minima, staged, winners, loss, queue = scratch
    like = simd.zeros(X, 1)
    width, n_features, n_queued = panel.shape[1], X.shape[1], 0
    ahead = 3 * rows_ahead(X)
    for run in range(start, stop, RUN_ROWS):
        n_queued = _queue_stale(
            bounds, labels, run, min(run + RUN_ROWS, stop), loss, queue, n_queued
        )
        n_ready = n_queued if run + RUN_ROWS >= stop else n_queued - n_queued % width
        for first in range(0, n_ready, width):
            rows = queue[first : min(first + width, n_ready)]
            source = X[rows[0] :]
            if len(rows) < width or rows[-1] - rows[0] >= width:
                source = staged
                for lane in range(len(rows)):
                    later = queue[min(first + lane + ahead, n_queued - 1)]
                    simd.prefetch(X, (later, n_features - 1))
                    for at in range(0, n_features, simd.lanes(like)):
                        simd.prefetch(X, (later, at))
                        x = simd.load(X, (rows[lane], at), like, n_features - at)
                        simd.store(staged, (lane, at), x, n_features - at)
            found = search_panel(
                metric, source, prototypes, screen, panel, minima, winners, winners[:0]
            )
            for lane in range(len(rows)):
                labels[np.uintp(rows[lane])] = winners[lane]
            _renew_slack(metric, screen, found, minima, bounds, rows)
        n_queued -= n_ready
        for at in range(n_queued):
            queue[at] = queue[n_ready + at]


@inline
def _add_row(totals: Totals, label: int, x: Array, weight: float) -> None:
    sums, figures = totals
    mass = like = simd.zeros(sums, 1)
    for at in range(0, len(x), simd.lanes(like)):
        term = simd.load(x, at, like, len(x) - at) * weight
        simd.store(sums, (label, at), simd.load(sums, (label, at), like) + term)
        mass += simd.absolute(term)
    sign, size = 1.0 if weight > 0 else -1.0, simd.total(mass)
    figures[label, COUNT] += sign
    figures[label, WEIGHT] += weight
    figures[label, MASS] += sign * size
    figures[label, TURNOVER] += size


@jit
def transfer(
    X: Array,
    sample_weight: Array,
    before: Array,
    labels: Array,
    span: tuple[int, int],
    totals: Totals,
    queue: Array,
) -> None:
    """Move rows whose label has changed between the totals, for one span of labels."""
    like = simd.zeros(np.float32, 1)
    (lowest, stop), ahead = span, rows_ahead(X)
    for run in range(0, len(X), len(queue)):
        n_queued = 0
        for first in range(run, min(run + len(queue), len(X)), simd.lanes(like)):
            count = min(simd.lanes(like), len(X) - first)
            old, new = simd.load(before, first, like, count), simd.load(labels, first, like, count)
            ours = ((old >= lowest) & (old < stop)) | ((new >= lowest) & (new < stop))
            changed = simd.bits(ours) & ~simd.bits(old == new)
            while changed:
                queue[n_queued] = first + simd.lowest_bit(changed)
                changed &= changed - 1
                n_queued += 1
        for turn in range(min(ahead, n_queued)):
            prefetch_row(X, queue[turn])
        for turn in range(n_queued):
            prefetch_row(X, queue[min(turn + ahead, n_queued - 1)])
            row = queue[turn]
            weight = sample_weight[row] if len(sample_weight) else 1.0
            if weight > 0 and lowest <= before[row] < stop:
                _add_row(totals, before[row], X[row], -weight)
            if weight > 0 and lowest <= labels[row] < stop:
                _add_row(totals, labels[row], X[row], weight)
