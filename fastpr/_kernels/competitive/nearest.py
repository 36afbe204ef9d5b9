"""The exact winner search.

Rows are screened in float32 against centred prototypes. The screen keeps each
row's two lowest scores, and when rounding could have swapped them, the few
prototypes in doubt are compared by direct float64 differences.
"""

import math
from typing import Any

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.tiles import (
    ABSOLUTE_DIFFERENCE,
    FEW_FEATURES,
    GROUP_SIZE,
    PANEL_REGISTERS,
    PRODUCT,
    accumulate_tile,
    pack_panel,
)
from .distances import (
    COSINE,
    EPSILON,
    EUCLIDEAN,
    MANHATTAN,
    order_matters,
    ordered_distance,
    quick_distance,
)

# Covers what underflow takes from scores, which are scaled to be about 1.
UNDERFLOW = 1e-18
RUN_ELEMENTS = 2048

# For each lane: the winner, its score, and the next lowest score.
Ranking = tuple[Vector, Vector, Vector]
# The weights in groups and their biases; the centre and scale that apply to rows;
# the longest weight vector; the relative rounding error of a difference of scores.
Screen = tuple[Array, Array, Array, float, float, float]


@jit
def settle(
    metric: int, x: Array, prototypes: Array, minima: Array, lane: int, limit: float, excluded: int
) -> int:
    """Return the winner but for one, among those not screened above a finite `limit`."""
    winner, least = -1, np.inf
    screened = limit < np.inf
    for group in range(-(-len(prototypes) // GROUP_SIZE)):
        if screened and minima[GROUP_SIZE + group, lane] > limit:
            continue
        for member in range(min(GROUP_SIZE, len(prototypes) - group * GROUP_SIZE)):
            candidate = group * GROUP_SIZE + member
            if candidate == excluded or (screened and minima[member, lane] > limit):
                continue
            distance = quick_distance(metric, x, prototypes[candidate])
            if winner < 0 or distance != distance:
                closer = True
            elif order_matters(metric, distance, least, len(x)):
                challenger = ordered_distance(metric, x, prototypes[candidate])
                closer = challenger < ordered_distance(metric, x, prototypes[winner])
            else:
                closer = distance < least
            if closer:
                winner, least = candidate, distance
    return winner


@inline
def _rank(ranking: Ranking, score: Vector, position: int) -> Ranking:
    winner, best, second = ranking
    return (
        simd.where(score < best, position, winner),
        simd.minimum(score, best),
        simd.minimum(second, simd.maximum(best, score)),
    )


@inline
def _screen(
    term: int, X: Array, panel: Array, groups: Array, bias: Array, minima: Array, scores: Array
) -> Ranking:
    """Score the panel of the first rows of X against every prototype.

    Think of the scores as a table of groups by members. The winner lies where the
    least row minimum crosses the least column minimum, and the runner-up in
    another row or column. So two comparisons for each score find both.
    """
    zero = simd.zeros(panel, PANEL_REGISTERS)
    unbeaten = simd.splat(np.inf, zero)
    sums = simd.registers(GROUP_SIZE, zero)
    columns = simd.registers(GROUP_SIZE, zero)
    by_group = by_member = (simd.convert(zero, np.int32), unbeaten, unbeaten)
    for member in range(GROUP_SIZE):
        columns[member] = unbeaten
    # The rows of a later panel are fetched a little with each group.
    later = simd.lanes(zero) * (4 if X.shape[1] <= FEW_FEATURES else 1)
    line, fetched = simd.line_length(X), 0
    share = simd.lanes(zero) * X.shape[1] // len(groups) + 1
    for group in range(len(groups)):
        while fetched < (group + 1) * share:
            simd.prefetch(X, (later, fetched))
            fetched += line
        for member in range(GROUP_SIZE):
            sums[member] = simd.splat(bias[group, member], zero)
        accumulate_tile(term, panel, groups, group, sums)
        if len(scores):
            for member in range(GROUP_SIZE):
                simd.store(scores, (group * GROUP_SIZE + member, 0), sums[member])
        least = sums[0]
        for member in range(1, GROUP_SIZE):
            least = simd.minimum(sums[member], least)
        for member in range(GROUP_SIZE):
            columns[member] = simd.minimum(columns[member], sums[member])
        simd.store(minima, (GROUP_SIZE + group, 0), least)
        by_group = _rank(by_group, least, group)
    for member in range(GROUP_SIZE):
        simd.store(minima, (member, 0), columns[member])
        by_member = _rank(by_member, columns[member], member)
    winner = by_group[0] * GROUP_SIZE + by_member[0]
    return winner, by_group[1], simd.minimum(by_group[2], by_member[2])


@jit
def measure(metric: int, X: Array, prototypes: Array, index: Array, distance: Array) -> float:
    """Give each row its distance from its winner. Return 0 if all are finite."""
    if metric == EUCLIDEAN and X.shape[1] <= FEW_FEATURES:
        # Scalars beat a vector that is mostly empty.
        for row in range(len(X)):
            winner, square = np.uintp(index[row]), 0.0
            for feature in range(FEW_FEATURES):
                if feature < X.shape[1]:
                    difference = X[row, feature] - prototypes[winner, feature]
                    square += difference * difference
            distance[row] = square
    else:
        for row in range(len(X)):
            distance[row] = quick_distance(metric, X[row], prototypes[np.uintp(index[row])])
    check = simd.zeros(np.float64, 1)
    for first in range(0, len(X), simd.lanes(check)):
        found = simd.load(distance, first, check, len(X) - first)
        check += found - found
        found = simd.sqrt(found) if metric == EUCLIDEAN else simd.maximum(0.0, found)
        simd.store(distance, first, found, len(X) - first)
    return simd.total(check)


@inline
def _lengths(metric: int, panel: Array, n_features: int) -> Vector:
    sums = simd.zeros(panel, PANEL_REGISTERS)
    for feature in range(n_features):
        x = simd.load(panel, (feature, 0), sums)
        sums = sums + simd.absolute(x) if metric == MANHATTAN else simd.fma(x, x, sums)
    return sums if metric == MANHATTAN else simd.sqrt(sums)


@inline
def doubt(metric: int, length: Any, reach: Any, rounding: float, n_features: int) -> Any:
    """Bound what rounding adds to the difference of two scores.

    `length` is the row's and `reach` the prototypes', both from the centre. The
    terms in EPSILON are the rounding of the float64 distances that define the winner.
    """
    direct_rounding = 4 * (n_features + 4) * EPSILON
    span = length + reach
    if metric == EUCLIDEAN:
        return rounding * reach * (0.5 * reach + length) + direct_rounding * span * span + UNDERFLOW
    if metric == COSINE:
        return (rounding * reach + direct_rounding) * length + UNDERFLOW
    return rounding * span + UNDERFLOW


@inline
def search_panel(
    metric: int,
    X: Array,
    prototypes: Array,
    screen: Screen,
    panel: Array,
    minima: Array,
    index: Array,
    runner_up: Array,
    scores: Array,
) -> tuple[Vector, Vector, Vector]:
    """Find the winners of as many of the first rows of X as a panel holds.

    Fill `runner_up` too, and `scores` with a row for each prototype, unless they are empty.
    Return the rows' lengths from the centre, and their lowest and next lowest scores.
    """
    groups, bias, centre, scale, radius, rounding = screen
    n_features = X.shape[1]
    pack_panel(X, 0, centre, scale, panel)
    length = _lengths(metric, panel, n_features)
    if metric == MANHATTAN:
        winner, best, second = _screen(ABSOLUTE_DIFFERENCE, X, panel, groups, bias, minima, scores)
    else:
        winner, best, second = _screen(PRODUCT, X, panel, groups, bias, minima, scores)
    simd.store(index, 0, winner)
    limit = best + doubt(metric, length, radius, rounding, n_features)
    if simd.count_true(second > limit) == simd.lanes(best) and len(runner_up) == 0:
        return length, best, second

    lengths, bests, seconds = minima[-3], minima[-2], minima[-1]
    simd.store(lengths, 0, length)
    simd.store(bests, 0, best)
    simd.store(seconds, 0, second)
    for lane in range(simd.lanes(best)):
        widest = margin = doubt(metric, lengths[lane], radius, rounding, n_features)
        if not seconds[lane] > bests[lane] + widest:
            if metric != COSINE:
                # Whatever beats the screen's winner lies no farther from the row,
                # so one stray prototype need not widen the doubt.
                found = quick_distance(metric, X[lane], prototypes[index[lane]])
                reach = lengths[lane] + scale * (math.sqrt(found) if metric == EUCLIDEAN else found)
                if reach < radius:
                    margin = doubt(metric, lengths[lane], reach, rounding, n_features)
            index[lane] = settle(
                metric, X[lane], prototypes, minima, lane, bests[lane] + margin, len(prototypes)
            )
        if len(runner_up):
            runner_up[lane] = settle(
                metric, X[lane], prototypes, minima, lane, seconds[lane] + widest, index[lane]
            )
    return length, best, second


@jit
def search_screened(
    metric: int,
    X: Array,
    prototypes: Array,
    screen: Screen,
    panel: Array,
    minima: Array,
    index: Array,
    distance: Array,
    runner_up: Array,
) -> bool:
    """Fill `index`, `distance` and, unless it is empty, `runner_up`.

    Tell whether all distances are finite.
    X fills at least one panel. `minima` has a row for each member of a group, one
    for each group, and three to spare.
    """
    width = panel.shape[1]
    # Measuring a run of panels apart from screening them keeps each loop short
    # enough for the CPU to overlap, while the rows are still in the cache.
    run = width * max(1, RUN_ELEMENTS // (width * X.shape[1]))
    check = 0.0
    for start in range(0, len(X), run):
        stop = min(start + run, len(X))
        for row in range(start, stop, width):
            first = min(row, len(X) - width)  # the last panel overlaps the one before
            search_panel(
                metric,
                X[first:],
                prototypes,
                screen,
                panel,
                minima,
                index[first:],
                runner_up[first:],
                minima[:0],
            )
        check += measure(metric, X[start:stop], prototypes, index[start:stop], distance[start:stop])
    return check == 0


@jit
def search_directly(
    metric: int,
    X: Array,
    prototypes: Array,
    no_minima: Array,
    index: Array,
    distance: Array,
    runner_up: Array,
) -> bool:
    """Like `search_screened`, for jobs too small to repay a screen."""
    for row in range(len(X)):
        index[row] = settle(metric, X[row], prototypes, no_minima, row, np.inf, len(prototypes))
        if len(runner_up):
            runner_up[row] = settle(metric, X[row], prototypes, no_minima, row, np.inf, index[row])
    return measure(metric, X, prototypes, index, distance) == 0
