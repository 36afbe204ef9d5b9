"""The exact winner search.

A float32 prefilter scores rows against centred prototypes, and keeps each row's two
lowest scores. Where rounding could have swapped them, the few prototypes within the
error bound are compared by direct float64 differences.

Prototypes that span few dimensions, like those of a smooth map, are scored along a few axes.
What those leave of the prototypes widens the bound.
"""

import math
from typing import Any, NamedTuple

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
from .metrics import COSINE, DISTANCE_EPS, EUCLIDEAN, MANHATTAN, exact_argmin, quick_distance

# Covers what underflow takes from scores, which are scaled to be about 1.
SCORE_UNDERFLOW = 1e-18
# Values of X that stay in the first-level cache between the prefilter and their distances.
SEARCH_RUN_VALUES = 2048

# For each lane: the winner, its score, and the next lowest score.
Ranking = tuple[Vector, Vector, Vector]


class Prefilter(NamedTuple):
    """Prototypes as float32 weights, whose lowest score for a row marks its winner."""

    groups: Array  # (n_groups, n_features or n_axes, GROUP_SIZE)
    bias: Array  # (n_groups, GROUP_SIZE)
    centre: Array  # (padded features,): rows are taken as (x - centre) * scale
    scale: float
    radius: float  # the length of the longest weight vector
    rounding: float  # the relative error of a difference of scores
    axes: Array  # (groups of axes, n_features, GROUP_SIZE), or empty
    residual: float  # what the axes add to that error, for a row of length 1


class SearchBlock(NamedTuple):
    """Some rows, and the results that a search writes for them."""

    X: Array  # (n_rows, n_features)
    winner: Array  # (n_rows,)
    distance: Array  # (n_rows,)
    runner_up: Array  # (n_rows,), or empty if not wanted


class SearchWorkspace(NamedTuple):
    """One thread's scratch space."""

    panel: Array  # (padded features + padded axes, lanes)
    minima: Array  # (GROUP_SIZE + n_groups + 3, lanes): by member, by group, and three to spare
    candidates: Array  # (padded prototypes,)


@inline
def _rank(ranking: Ranking, score: Vector, position: int) -> Ranking:
    winner, best, second = ranking
    return (
        simd.where(score < best, position, winner),
        simd.minimum(score, best),
        simd.minimum(second, simd.maximum(best, score)),
    )


@inline
def _score_panel(
    metric: int, X: Array, panel: Array, groups: Array, bias: Array, minima: Array
) -> Ranking:
    """Score the panel of the first rows of X against every prototype.

    Think of the scores as a matrix of groups by members. The winner lies where the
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
        if metric == MANHATTAN:
            accumulate_tile(ABSOLUTE_DIFFERENCE, panel, groups, group, sums)
        else:
            accumulate_tile(PRODUCT, panel, groups, group, sums)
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
def paired_distances(
    metric: int, X: Array, prototypes: Array, index: Array, distance: Array
) -> bool:
    """Write each row's `distance` from the prototype in `index`. Tell whether all are finite.

    X is (n_rows, n_features), `prototypes` (n_prototypes, n_features), the others (n_rows,).
    """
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
    return simd.total(check) == 0


@inline
def _lengths(metric: int, panel: Array, n_features: int) -> Vector:
    sums = simd.zeros(panel, PANEL_REGISTERS)
    for feature in range(n_features):
        x = simd.load(panel, (feature, 0), sums)
        sums = sums + simd.absolute(x) if metric == MANHATTAN else simd.fma(x, x, sums)
    return sums if metric == MANHATTAN else simd.sqrt(sums)


@inline
def _project(axes: Array, panel: Array) -> int:
    """Write the rows' coordinates at the end of the panel. Return where the scoring starts."""
    zero = simd.zeros(panel, PANEL_REGISTERS)
    sums, first = simd.registers(GROUP_SIZE, zero), len(panel) - len(axes) * GROUP_SIZE
    for group in range(len(axes)):
        for member in range(GROUP_SIZE):
            sums[member] = zero
        accumulate_tile(PRODUCT, panel, axes, group, sums)
        for member in range(GROUP_SIZE):
            simd.store(panel, (first + group * GROUP_SIZE + member, 0), sums[member])
    return first if len(axes) else 0


@inline
def _list_candidates(minima: Array, lane: int, limit: float, count: int, out: Array) -> int:
    """List and count those of `count` prototypes that a lane may have scored within `limit`."""
    n_listed = 0
    for first in range(0, count, GROUP_SIZE):
        if not minima[np.uintp(GROUP_SIZE + first // GROUP_SIZE), lane] > limit:
            for member in range(GROUP_SIZE):
                out[np.uintp(n_listed)] = first + member
                n_listed += first + member < count and not minima[member, lane] > limit
    return n_listed


@inline
def error_bound(metric: int, length: Any, reach: Any, rounding: float, n_features: int) -> Any:
    """Bound what rounding adds to the difference of two scores.

    `length` is the row's and `reach` the prototypes', both from the centre. The
    terms in DISTANCE_EPS are the rounding of the float64 distances that define the winner.
    """
    direct_rounding = 4 * (n_features + 4) * DISTANCE_EPS
    span = length + reach
    if metric == EUCLIDEAN:
        return (
            rounding * reach * (0.5 * reach + length)
            + direct_rounding * span * span
            + SCORE_UNDERFLOW
        )
    if metric == COSINE:
        return (rounding * reach + direct_rounding) * length + SCORE_UNDERFLOW
    return rounding * span + SCORE_UNDERFLOW


@inline
def search_panel(
    metric: int,
    X: Array,
    prototypes: Array,
    prefilter: Prefilter,
    workspace: SearchWorkspace,
    index: Array,
    runner_up: Array,
) -> tuple[Vector, Vector, Vector]:
    """Find the winners of as many of the first rows of X as a panel holds.

    Fill `runner_up` too, unless it is empty.
    Return the rows' lengths from the centre, and their lowest and next lowest scores.
    """
    groups, bias, centre, scale, radius, rounding, axes, residual = prefilter
    (panel, minima, listed), n_features = workspace, X.shape[1]
    pack_panel(X, 0, centre, scale, panel)
    length = _lengths(metric, panel, n_features)
    scored = panel[_project(axes, panel) :]
    winner, best, second = _score_panel(metric, X, scored, groups, bias, minima)
    simd.store(index, 0, winner)
    limit = best + error_bound(metric, length, radius, rounding, n_features) + residual * length
    if simd.count_true(second > limit) == simd.lanes(best) and len(runner_up) == 0:
        return length, best, second

    lengths, bests, seconds = minima[-3], minima[-2], minima[-1]
    simd.store(lengths, 0, length)
    simd.store(bests, 0, best)
    simd.store(seconds, 0, second)
    for lane in range(simd.lanes(best)):
        x, row_length, lowest = X[lane], np.float64(lengths[lane]), bests[lane]
        widest = error_bound(metric, row_length, radius, rounding, n_features)
        is_clear = seconds[lane] > lowest + widest + residual * row_length
        for rank in range(is_clear, 1 + (len(runner_up) > 0)):
            reach = radius
            if rank == 0 and metric != COSINE:
                # Whatever beats the prefilter's winner lies no farther from the row,
                # so one outlying prototype need not widen the bound.
                found = quick_distance(metric, x, prototypes[np.uintp(index[lane])])
                beyond = row_length + scale * (math.sqrt(found) if metric == EUCLIDEAN else found)
                reach = beyond if beyond < radius else radius
            margin = error_bound(metric, row_length, reach, rounding, n_features)
            highest = (seconds[lane] if rank else lowest) + margin + residual * row_length
            candidates = listed[: _list_candidates(minima, lane, highest, len(prototypes), listed)]
            best_left = exact_argmin(metric, x, prototypes, candidates, index[lane] if rank else -1)
            (runner_up if rank else index)[lane] = best_left
    return length, best, second


@jit
def search_prefiltered(
    block: SearchBlock,
    metric: int,
    prototypes: Array,
    prefilter: Prefilter,
    workspace: SearchWorkspace,
) -> bool:
    """Write the results of a block of at least one panel. Tell whether all are finite.

    `prototypes` is (n_prototypes, n_features), in float64.
    """
    X, index, distance, runner_up = block
    width = workspace.panel.shape[1]
    # Measuring a run of panels apart from scoring them keeps each loop short
    # enough for the CPU to overlap, while the rows are still in the cache.
    run = width * max(1, SEARCH_RUN_VALUES // (width * X.shape[1]))
    finite = True
    for start in range(0, len(X), run):
        stop = min(start + run, len(X))
        for row in range(start, stop, width):
            first = min(row, len(X) - width)  # the last panel overlaps the one before
            results = index[first:], runner_up[first:]
            search_panel(metric, X[first:], prototypes, prefilter, workspace, *results)
        finite &= paired_distances(
            metric, X[start:stop], prototypes, index[start:stop], distance[start:stop]
        )
    return finite


@jit
def search_directly(
    X: Array,
    index: Array,
    distance: Array,
    runner_up: Array,
    metric: int,
    prototypes: Array,
    candidates: Array,
) -> bool:
    """Like `search_prefiltered`, for jobs too small to repay a prefilter.

    The block comes field by field, since a named tuple would slow a one-row call.
    The `candidates` number all the prototypes.
    """
    for row in range(len(X)):
        found = -1
        for rank in range(1 + (len(runner_up) > 0)):
            found = exact_argmin(metric, X[row], prototypes, candidates, found)
            (runner_up if rank else index)[row] = found
    return paired_distances(metric, X, prototypes, index, distance)
