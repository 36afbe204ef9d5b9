"""The exact winner search for many long prototypes, by the integers of `codes`.

The byte tile bounds every pair's distance from below. The few prototypes that this leaves within
reach of a row's best so far are measured by their fine codes, and those still in doubt by direct
float64 differences.

Between searches a row keeps an upper bound on its winner's distance, and a lower bound on all the
others'. The prototypes come in falling order of their drift since then. Only those that drifted by
more than the bounds lie apart can have won, so a row is screened against the first few alone.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.integers import BYTE_GROUP_SIZE, byte_tile, dot_words, write_starts
from ..simd.tiles import MAX_LANES, PANEL_REGISTERS
from .codes import CODE_BIAS, CODE_REST, CODE_STEP, FINE_ERROR, FINE_SQUARE, FINE_STEP, Codes
from .metrics import exact_argmin

# Prototypes whose scores for a panel are held at once.
SCREEN_RUN_PROTOTYPES = 1024


class Screen(NamedTuple):
    """The prototypes. The first three arrays are in falling order of drift."""

    groups: Array  # (n_groups, coarse features / 4, BYTE_GROUP_SIZE): as `byte_tile` takes them
    sizes: Array  # (padded prototypes, 3): of the coarse codes, in float32
    order: Array  # (n_prototypes,): their indices
    codes: Codes
    exact: Array  # (n_prototypes, n_features)
    drifts: Array  # (n_prototypes,): 0 only for those that have not changed at all
    stops: Array  # (n_stops,): rising from 0; the last two cover those that moved, and all
    later_drifts: Array  # (n_stops,): the largest drift from each stop on
    floor: float  # an error of every distance
    slack: float  # measure those within this multiple of the winner's distance, for the bounds


class RowBounds(NamedTuple):
    """What is known of each row, with distances in the unit of the codes."""

    winner: Array  # (n_rows,): -1 if there has been no search
    upper: Array  # (n_rows,): on the winner's distance
    lower: Array  # (n_rows,): on every other prototype's


class ScreenWorkspace(NamedTuple):
    """One thread's scratch space."""

    panel: Array  # (padded coarse features / 4, lanes)
    starts: Array  # (runs of the panel, lanes)
    lanes: Array  # (4, lanes): the rows' coarse sizes, and their reach
    scores: Array  # (SCREEN_RUN_PROTOTYPES, lanes)
    masks: Array  # (SCREEN_RUN_PROTOTYPES + 1,): a place in the order, above a bit for each lane
    pairs: Array  # (2, scores.size): the prototypes and rows to measure
    queue: Array  # (2, n_rows): each row's stop, and the rows in order of that
    ends: Array  # (n_stops,)
    rivals: Array  # (2,)


@inline
def _fine_bounds(rows: Codes, row: Any, others: Codes, other: Any) -> tuple[float, float]:
    """Return a lower and an upper bound on the distance between two rows."""
    x, w = rows.fine[np.uintp(row)], others.fine[np.uintp(other)]
    products = like = simd.zeros(x, 1)
    for at in range(0, len(x), simd.lanes(like)):
        products += dot_words(simd.load(x, at, like), simd.load(w, at, like))
    ours, theirs = rows.sizes[np.uintp(row)], others.sizes[np.uintp(other)]
    product = ours[FINE_STEP] * theirs[FINE_STEP] * simd.total(products)
    distance = math.sqrt(abs(ours[FINE_SQUARE] + theirs[FINE_SQUARE] - 2 * product))
    error = ours[FINE_ERROR] + theirs[FINE_ERROR]
    return distance - error, distance + error


@inline
def _queue_rows(codes: Codes, screen: Screen, bounds: RowBounds, space: ScreenWorkspace) -> int:
    """Sort the rows by how many prototypes could have won them. Count those that need none."""
    (winner, upper, lower), later, ends = bounds, screen.later_drifts, space.ends
    stop_of, queue, last = space.queue[0], space.queue[1], len(later) - 1
    for stop in range(last + 1):
        ends[stop] = 0
    for row in range(len(winner)):
        own, stop = np.intp(winner[row]), last
        if own >= 0:
            upper[row] += screen.drifts[own]
            if screen.drifts[own] > 0 and not lower[row] - upper[row] > later[0]:
                upper[row] = _fine_bounds(codes, row, screen.codes, own)[1]
            margin = lower[row] - upper[row]
            if margin > later[0]:
                stop = 0
                lower[row] -= later[0]
            elif margin > 0 or screen.drifts[own] == 0:
                # Half of the margin is kept for later searches.
                stop = 1
                for earlier in range(1, last - 1):
                    stop += later[earlier] > margin / 2
        stop_of[row] = stop
        ends[stop] += 1
    total = 0
    for stop in range(last + 1):
        total, ends[stop] = total + ends[stop], total
    for row in range(len(winner)):
        queue[ends[stop_of[row]]] = row
        ends[stop_of[row]] += 1
    return ends[0]


@inline
def _pack_codes(codes: Codes, rows: Array, space: ScreenWorkspace) -> None:
    """Give each lane a row's coarse code and its sizes. The last row fills spare lanes."""
    like = simd.zeros(space.panel, 1)
    square, width, n_words = (
        simd.registers(MAX_LANES, like),
        simd.lanes(like),
        codes.coarse.shape[1],
    )
    for first in range(0, space.panel.shape[1], width):
        for at in range(0, n_words, width):
            for lane in range(width):
                row = rows[min(first + lane, len(rows) - 1)]
                square[lane] = simd.load(codes.coarse, (row, at), like, n_words - at)
            simd.transpose(square)
            for word in range(width):
                simd.store(space.panel, (at + word, first), square[word])
    for lane in range(PANEL_REGISTERS * width):
        for size in range(CODE_REST + 1):
            space.lanes[size, lane] = codes.sizes[rows[min(lane, len(rows) - 1)], size]


@inline
def _score_run(screen: Screen, first: int, stop: int, space: ScreenWorkspace) -> None:
    """Write the lower bounds on the squared distances, less the rows' own biases."""
    zero = simd.zeros(space.panel, PANEL_REGISTERS)
    factor = simd.load(space.lanes, (CODE_STEP, 0), simd.zeros(space.lanes, PANEL_REGISTERS)) * -2.0
    rest = simd.load(space.lanes, (CODE_REST, 0), factor) * -2.0
    sums = simd.registers(BYTE_GROUP_SIZE, zero)
    for place in range(first, stop, BYTE_GROUP_SIZE):
        sizes = screen.sizes[place:]
        byte_tile(space.panel, space.starts, screen.groups, place // BYTE_GROUP_SIZE, sums)
        for member in range(BYTE_GROUP_SIZE):
            products = simd.convert(sums[member], factor) * sizes[member, CODE_STEP]
            score = simd.fma(
                products, factor, simd.fma(rest, sizes[member, CODE_REST], sizes[member, CODE_BIAS])
            )
            simd.store(space.scores, (place - first + member, 0), score)


@inline
def _list_likeliest(
    screen: Screen, first: int, stop: int, rows: Array, space: ScreenWorkspace
) -> int:
    """List each row with the prototype of its least score."""
    least = simd.splat(np.inf, simd.zeros(space.scores, PANEL_REGISTERS))
    places = simd.zeros(space.panel, PANEL_REGISTERS)
    for at in range(stop - first):
        score = simd.load(space.scores, (at, 0), least)
        least, places = simd.minimum(score, least), simd.where(score < least, at, places)
    simd.store(space.pairs, (0, 0), places)
    for lane in range(len(rows)):
        space.pairs[0, lane] = screen.order[first + space.pairs[0, lane]]
        space.pairs[1, lane] = rows[lane]
    return len(rows)


@inline
def _list_within_reach(
    screen: Screen, first: int, stop: int, rows: Array, least: Vector, space: ScreenWorkspace
) -> tuple[int, Vector]:
    """List and count the pairs that may be within reach. Lower `least` to the others' scores."""
    reach = simd.load(space.lanes, (3, 0), least)
    limit = reach * reach - simd.load(space.lanes, (CODE_BIAS, 0), least)
    in_use, n_masks, n_pairs = (1 << len(rows)) - 1, 0, 0
    for at in range(stop - first):
        score = simd.load(space.scores, (at, 0), least)
        is_near = score <= limit
        least = simd.minimum(least, simd.where(is_near, np.inf, score))
        mask = simd.bits(is_near) & in_use
        space.masks[np.uintp(n_masks)] = (first + at) << 32 | mask
        n_masks += mask != 0
    for entry in space.masks[:n_masks]:
        prototype, mask = screen.order[np.uintp(entry >> 32)], entry & 0xFFFFFFFF
        while mask:
            space.pairs[0, np.uintp(n_pairs)] = prototype
            space.pairs[1, np.uintp(n_pairs)] = rows[np.uintp(simd.lowest_bit(mask))]
            n_pairs, mask = n_pairs + 1, mask & (mask - 1)
    return n_pairs, least


@inline
def _settle_pairs(
    metric: int,
    X: Array,
    codes: Codes,
    screen: Screen,
    n_pairs: int,
    bounds: RowBounds,
    space: ScreenWorkspace,
) -> None:
    """Let each listed prototype challenge its row's winner."""
    (winner, upper, lower), fine = bounds, screen.codes.fine
    for pair in range(n_pairs):
        rival, row = np.intp(space.pairs[0, pair]), np.uintp(space.pairs[1, pair])
        later = space.pairs[0, np.uintp(min(pair + 4, n_pairs - 1))]
        simd.prefetch(screen.codes.sizes, (later, 0))
        for at in range(0, fine.shape[1], simd.line_length(fine)):
            simd.prefetch(fine, (later, at))
        own = np.intp(winner[row])
        if own == rival:
            continue
        low, high = _fine_bounds(codes, np.intp(row), screen.codes, rival)
        if own < 0:
            winner[row], upper[row] = rival, high
        elif low > upper[row]:
            lower[row] = min(lower[row], low)
        else:
            own_low, own_high = _fine_bounds(codes, np.intp(row), screen.codes, own)
            wins = high < own_low
            if not wins and low <= own_high:
                space.rivals[0], space.rivals[1] = min(rival, own), max(rival, own)
                wins = exact_argmin(metric, X[row], screen.exact, space.rivals, -1) == rival
            if wins:
                winner[row], low = rival, own_low
            upper[row] = min(upper[row], high, own_high)
            lower[row] = min(lower[row], low)


@jit
def screen_rows(
    metric: int, X: Array, codes: Codes, screen: Screen, bounds: RowBounds, space: ScreenWorkspace
) -> None:
    """Bring the `bounds` of X up to date, for Euclidean or cosine distance.

    X is (n_rows, n_features), and all `Codes` are viewed as int32.
    """
    (_, upper, lower), lanes = bounds, space.lanes
    unbeaten = simd.splat(np.inf, simd.zeros(lanes, PANEL_REGISTERS))
    for start in range(_queue_rows(codes, screen, bounds, space), len(X), simd.lanes(unbeaten)):
        rows = space.queue[1, start : min(start + simd.lanes(unbeaten), len(X))]
        stop = space.queue[0, rows[-1]]
        count, least = screen.stops[stop], unbeaten
        is_whole = count == len(screen.order)
        for row in rows:
            lower[row] = np.inf if is_whole else lower[row] - screen.later_drifts[stop]
        _pack_codes(codes, rows, space)
        write_starts(space.panel, screen.groups, space.starts)
        for first in range(0, count, SCREEN_RUN_PROTOTYPES):
            last = min(first + SCREEN_RUN_PROTOTYPES, count)
            _score_run(screen, first, last, space)
            # A row's last winner may have moved far off, if it has one.
            for turn in range(0 if is_whole else 1, 2):
                if turn == 0:
                    n_pairs = _list_likeliest(screen, first, last, rows, space)
                else:
                    for lane in range(len(rows)):
                        lanes[3, lane] = upper[rows[lane]] * screen.slack + screen.floor
                    n_pairs, least = _list_within_reach(screen, first, last, rows, least, space)
                _settle_pairs(metric, X, codes, screen, n_pairs, bounds, space)
        bias = simd.load(lanes, (CODE_BIAS, 0), least)
        simd.store(lanes, (3, 0), simd.sqrt(simd.maximum(least + bias, 0.0)))
        for lane in range(len(rows) if count else 0):
            beyond = lanes[3, lane] - screen.floor
            reach = upper[rows[lane]] * screen.slack
            lower[rows[lane]] = min(lower[rows[lane]], max(beyond, reach))
