"""The assignment step of k-means and of the batch map.

Prototypes fall into a few *zones* of consecutive groups. For each zone a row keeps
its *slack*: a lower bound on how much farther the zone's other prototypes are than
its own. A move of the prototypes uses up slack, and only rows that have run out are
searched again (Hamerly, 2010; the zones are Ding and others' Yinyang groups, 2015).

A long row also keeps its few nearest *rivals* out of the zones, each with a *margin* of
its own. Those run out first, and measuring one rival costs far less than a search.
"""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.tiles import GROUP_SIZE
from ..simd.vector_math import prefetch_row, rows_ahead
from .distances import EUCLIDEAN, quick_distance
from .nearest import Screen, doubt, search_panel

# The slack as (zones, rows); how far each prototype, and each zone's fastest, has
# moved; the factor that turns the screen's units into theirs; and the rivals and their
# margins, both as (rows, rivals).
Bounds = tuple[Array, Array, Array, float, Array, Array]
# The search's panel, minima and scores; a panel's rows and winners; a run's least slack; the queue.
Scratch = tuple[Array, Array, Array, Array, Array, Array, Array]
# For each prototype: the weighted sum of its rows, and a row of the figures below.
Totals = tuple[Array, Array]
COUNT, WEIGHT, MASS, TURNOVER = range(4)

RUN_ROWS = 1024
# Running sums are added up afresh once this many times their size has passed through them.
MAX_TURNOVER = 1e4
# Keeps float32 rounding on the safe side of every bound.
SHRINK, GROW = 1 - 2.0**-20, 1 + 2.0**-20
# Far above the rounding of a cosine, or of a distance whose square underflows.
MIN_MARGIN = 1e-9


@inline
def _charge_zones(bounds: Bounds, own: Array, start: int, least_left: Array) -> None:
    """Charge the prototypes' moves to the rows from `start` on, whose labels are `own`."""
    slack, moves, zone_moves = bounds[:3]
    like = simd.zeros(slack, 1)
    for at in range(len(own)):
        least_left[at] = moves[np.uintp(own[at])]
    for at in range(0, len(own), simd.lanes(like)):
        own_move = simd.load(least_left, at, like)
        least = simd.splat(np.inf if len(slack) else 0.0, like)
        for zone in range(len(slack)):
            left = simd.load(slack, (zone, start + at), like, len(own) - at)
            left = simd.maximum(left * SHRINK - (own_move + zone_moves[zone]), 0.0)
            simd.store(slack, (zone, start + at), left, len(own) - at)
            least = simd.minimum(left, least)
        simd.store(least_left, at, least)


@inline
def _charge_rivals(bounds: Bounds, own: Array, start: int, least_left: Array, due: Array) -> int:
    """Charge the moves to rows' margins. List and count the rows that lack only a margin."""
    _, moves, _, _, rivals, margins = bounds
    n_due = 0
    for at in range(len(own)):
        row, spent = start + at, False
        for place in range(rivals.shape[1]):
            loss = moves[own[at]] + moves[rivals[row, place]]
            margins[row, place] = margins[row, place] * SHRINK - loss
            spent |= not margins[row, place] > 0
        due[n_due] = row
        n_due += spent and least_left[at] > 0
    return n_due


@inline
def _beats_rivals(
    metric: int, x: Array, row: int, own: int, prototypes: Array, bounds: Bounds, scale: float
) -> bool:
    """Measure the margins that a row has spent, and tell whether it has them again."""
    _, _, _, factor, rivals, margins = bounds
    own_distance = _separation(metric, x, prototypes[own]) * GROW
    for place in range(rivals.shape[1]):
        if not margins[row, place] > 0:
            gap = _separation(metric, x, prototypes[rivals[row, place]]) * SHRINK - own_distance
            margins[row, place] = gap * scale * factor * SHRINK - MIN_MARGIN
            if not margins[row, place] > 0:
                return False
    return True


@inline
def _separation(metric: int, x: Array, w: Array) -> float:
    """Return the distance that a move of w changes by no more than its length."""
    distance = quick_distance(metric, x, w)
    return math.sqrt(distance) if metric == EUCLIDEAN else distance


@inline
def _least_score(scores: Array, first: int, stop: int, like: Vector) -> tuple[Vector, Vector]:
    """Return each lane's least score among some rows of a table, and the row that has it."""
    least, place = simd.splat(np.inf, like), simd.convert(simd.splat(0.0, like), np.int32)
    for at in range(first, stop):
        score = simd.load(scores, (at, 0), like)
        least, place = simd.minimum(score, least), simd.where(score < least, at, place)
    return least, place


@inline
def _renew_slack(
    metric: int,
    screen: Screen,
    found: tuple[Vector, Vector, Vector],
    scratch: Scratch,
    bounds: Bounds,
    rows: Array,
) -> None:
    """Derive the bounds of a panel's rows from their scores. A row in doubt gets none."""
    groups, _, _, _, radius, rounding = screen
    length, best, second = found
    _, minima, scores, _, taken, _, _ = scratch
    slack, _, _, factor, rivals, margins = bounds
    n_rivals, n_zones = rivals.shape[1], len(slack)
    error = doubt(metric, length, radius, rounding, groups.shape[1])
    square = length * length
    square_error = 2.0 * error + 2.0 * rounding * square
    own = simd.sqrt(2.0 * best + square + square_error) * GROW
    for turn in range(n_rivals + n_zones):
        zone = turn - n_rivals
        first, stop = zone * len(groups) // n_zones, (zone + 1) * len(groups) // n_zones
        if n_rivals == 0:
            rival, _ = _least_score(minima, GROUP_SIZE + first, GROUP_SIZE + stop, best)
            rival = simd.maximum(rival, second)
        else:
            # The winner, and then each rival as it is found, leaves the table.
            for lane in range(len(rows) if zone <= 0 else 0):
                scores[taken[lane], lane] = np.inf
            first, stop = (0, len(groups)) if zone < 0 else (first, stop)
            rival, place = _least_score(scores, first * GROUP_SIZE, stop * GROUP_SIZE, best)
            simd.store(taken, 0, place)
        if metric == EUCLIDEAN:
            gap = simd.sqrt(2.0 * rival + square - square_error) * SHRINK - own
        else:
            gap = (rival - best - 2.0 * error) / (length * (1.0 + rounding))
        simd.store(minima, (0, 0), simd.maximum(gap * (factor * SHRINK), 0.0))
        for lane in range(len(rows)):
            row = np.uintp(rows[lane])
            if zone < 0:
                rivals[row, turn], margins[row, turn] = taken[lane], minima[0, lane]
            else:
                slack[np.uintp(zone), row] = minima[0, lane]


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
    panel, minima, scores, staged, winners, least_left, queue = scratch
    like = simd.zeros(X, 1)
    width, n_features, n_queued = panel.shape[1], X.shape[1], 0
    ahead = 3 * rows_ahead(X)
    for run in range(start, stop, RUN_ROWS):
        own = labels[run : min(run + RUN_ROWS, stop)]
        _charge_zones(bounds, own, run, least_left)
        due = queue[n_queued:]
        n_due = _charge_rivals(bounds, own, run, least_left, due) if len(scores) else 0
        for turn in range(n_due):
            prefetch_row(X, due[min(turn + 1, n_due - 1)])
            row = due[turn]
            least_left[row - run] = _beats_rivals(
                metric, X[row], row, labels[row], prototypes, bounds, screen[3]
            )
        for at in range(len(own)):
            queue[np.uintp(n_queued)] = run + at
            n_queued += least_left[at] == 0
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
                metric, source, prototypes, screen, panel, minima, winners, winners[:0], scores
            )
            for lane in range(len(rows)):
                labels[np.uintp(rows[lane])] = winners[lane]
            _renew_slack(metric, screen, found, scratch, bounds, rows)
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
) -> bool:
    """Move rows whose label has changed between the totals, for one span of labels.

    Tell whether those totals are still accurate.
    """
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
    (sums, figures), accurate = totals, True
    for label in range(lowest, stop):
        if figures[label, COUNT] == 0:
            figures[label, WEIGHT] = figures[label, MASS] = figures[label, TURNOVER] = 0
            for feature in range(sums.shape[1]):
                sums[label, feature] = 0
        accurate &= not figures[label, TURNOVER] > MAX_TURNOVER * figures[label, MASS]
    return accurate
