"""Coordinate descent for linear machines: on the dual (Hsieh and others, 2008), or an L1 primal.

In the dual the weights are kept equal to beta @ X, so a row's step costs two passes over that row.
Each epoch reports its coordinates' *slopes*: how steeply the objective improves as they move.
A slope is negative at a bound that holds, and at the optimum none is positive.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..core.sparse import CSR
from .rows import (
    LINE_REGISTERS,
    Rows,
    add_lanes,
    add_row,
    dot_lanes,
    dot_row,
    prefetch_lanes,
    prefetch_row,
)
from .smo import MIN_CURVATURE

# Rows come in a random order, so each is asked for this many steps before its turn.
STEPS_AHEAD = 3


class Machines(NamedTuple):
    """Linear machines on the same rows. There is one, or else whole cache lines of them."""

    rows: Array  # (n_rows,), those of X
    squares: Array  # (n_rows,), their squared lengths
    bounds: Array  # (n_rows, n_machines), y * C
    beta: Array  # (n_rows, n_machines), alpha * y
    weights: Array  # (n_features * n_machines,), feature after feature
    bias: Array  # (n_machines,)
    bias_rate: float  # how far the bias moves with a multiplier
    gaps: Array  # (n_machines,), the visited rows' part of a squared hinge's duality gap
    alpha_sums: Array  # (n_machines,), of those rows


@jit
def dual_epoch(
    X: Rows, machines: Machines, is_squared: bool, order: Array, step: float, slopes: Array
) -> None:
    """Move the multipliers of the rows in `order` by `step` times the way to their optimum.

    There is at most one cache line of machines. Write `slopes`, the steepest of any of them.
    """
    rows, squares, bounds, betas, weights, biases, bias_rate, gaps, alpha_sums = machines
    zero, count, last = simd.zeros(weights, LINE_REGISTERS), len(biases), len(order) - 1
    bias = simd.load(biases, 0, zero, count)
    gap, alpha_sum = simd.load(gaps, 0, zero, count), simd.load(alpha_sums, 0, zero, count)
    for turn in range(len(order)):
        simd.prefetch(rows, order[min(turn + 3 * STEPS_AHEAD, last)])
        simd.prefetch(X.sparse.indptr, rows[order[min(turn + 2 * STEPS_AHEAD, last)]])
        i, later = order[turn], order[min(turn + STEPS_AHEAD, last)]
        prefetch_row(X, rows[later])
        simd.prefetch(squares, later)
        simd.prefetch(bounds, (later, 0))
        simd.prefetch(betas, (later, 0))

        bound, beta = simd.load(bounds, (i, 0), zero, count), simd.load(betas, (i, 0), zero, count)
        y = simd.where(bound > 0, 1.0, zero - 1.0)
        lower, upper, ridge = simd.minimum(bound, zero), simd.maximum(bound, zero), zero
        if is_squared:
            lower, upper = simd.where(bound < 0, -np.inf, zero), simd.where(bound > 0, np.inf, zero)
            ridge = 0.5 / simd.maximum(simd.absolute(bound), MIN_CURVATURE)
        reach = step / (ridge + (squares[i] + bias_rate + MIN_CURVATURE))
        if count == 1:
            score = simd.splat(dot_row(X, rows[i], weights), zero)
        else:
            prefetch_lanes(X, rows[order[min(turn + 1, last)]], weights, count)
            score = dot_lanes(X, rows[i], weights, count)
        gradient = y - bias - ridge * beta - score
        new = simd.minimum(simd.maximum(simd.fma(gradient, reach, beta), lower), upper)
        change = new - beta
        if simd.count_true(simd.absolute(change) > 0):
            simd.store(betas, (i, 0), new, count)
            bias = simd.fma(change, bias_rate, bias)
            if count == 1:
                add_row(X, rows[i], simd.total(change), weights)
            else:
                add_lanes(X, rows[i], change, weights, count)
        up = simd.where(beta < upper, gradient, -np.inf)
        low = simd.where(beta > lower, zero - gradient, -np.inf)
        slopes[turn] = simd.largest(simd.maximum(up, low))
        slope = simd.maximum(simd.maximum(up, low), zero)
        gap, alpha_sum = (
            simd.fma(slope * slope, simd.absolute(bound), gap),
            alpha_sum + simd.absolute(new),
        )
    simd.store(biases, 0, bias, count)
    simd.store(gaps, 0, gap, count)
    simd.store(alpha_sums, 0, alpha_sum, count)


@jit
def crammer_singer_epoch(
    X: Rows, machines: Machines, scratch: Array, order: Array, step: float, slopes: Array
) -> None:
    """Do as `dual_epoch` for a joint machine, whose rows' multipliers add up to 0.

    `bounds` are C for a row's class, 0 for the others, and NaN in spare lanes.
    `scratch` is (n_machines,). Any `step` but 0 goes the whole way.
    """
    rows, squares, bounds, betas, weights, bias, bias_rate, _, _ = machines
    like, count = simd.zeros(weights, LINE_REGISTERS), len(bias)
    for turn in range(len(order)):
        i = order[turn]
        bound, beta, square = bounds[i], betas[i], squares[i] + bias_rate
        for lane in range(0, count, simd.lanes(like)):
            simd.store(scratch, lane, dot_lanes(X, rows[i], weights[lane:], count))
        cost, lowest, lowest_class, highest, n_classes = 0.0, np.inf, 0, -np.inf, 0
        while n_classes < count and bound[n_classes] >= 0:
            k, n_classes = n_classes, n_classes + 1
            scratch[k] += bias[k] + (bound[k] == 0)
            cost += bound[k]
            if beta[k] < bound[k] and scratch[k] < lowest:
                lowest, lowest_class = scratch[k], k
        for k in range(n_classes):
            highest = highest if k == lowest_class else max(highest, scratch[k])
        slopes[turn] = highest - lowest if square > 0 else -np.inf
        if step == 0 or not slopes[turn] > 0:
            continue

        # The room below the bounds is a projection on a simplex, found by Michelot's method.
        for k in range(n_classes):
            scratch[k] = bound[k] - beta[k] + (scratch[k] - highest) / square
        level, n_before = -np.inf, n_classes + 1
        while True:
            total, n_above = -cost, 0
            for k in range(n_classes):
                if scratch[k] > level:
                    total, n_above = total + scratch[k], n_above + 1
            if not 0 < n_above < n_before:
                break
            level, n_before = total / n_above, n_above
        for k in range(count):
            new = bound[k] - max(scratch[k] - level, 0.0) if k < n_classes else 0.0
            scratch[k], beta[k] = new - beta[k], new
            bias[k] += bias_rate * scratch[k]
        for lane in range(0, count, simd.lanes(like)):
            change = simd.load(scratch, lane, like)
            if simd.count_true(simd.absolute(change) > 0):
                add_lanes(X, rows[i], change, weights[lane:], count)


@inline
def _shift_residuals(
    columns: CSR, stored: range, bounds: Array, change: float, residuals: Array
) -> float:
    """Heed a change of one weight, and return by how much the loss rises."""
    rise = 0.0
    for at in stored:
        i = np.uintp(columns.indices[at])
        old, y = residuals[i], math.copysign(1.0, bounds[i])
        residuals[i] = old - change * columns.data[at]
        before, after = max(y * old, 0.0), max(y * residuals[i], 0.0)
        rise += abs(bounds[i]) * (after - before) * (after + before)
    return rise


@inline
def _soft_threshold(weight: float, pull: float, penalty: float, curvature: float) -> float:
    """Return the weight that is best for the penalty and a quadratic loss."""
    positive, negative = (
        weight + (pull - penalty) / curvature,
        weight + (pull + penalty) / curvature,
    )
    return max(positive, 0.0) + min(negative, 0.0)


@jit
def primal_epoch(
    columns: CSR,
    n_penalised: int,
    bounds: Array,
    residuals: Array,
    weights: Array,
    order: Array,
    step: float,
    slopes: Array,
) -> None:
    """Take a Newton step on each weight in `order`, unless `step` is 0.

    `columns` is (n_columns, n_rows), and `bounds` is y * C. Update the `residuals`, y - score.
    A slope is written as a share of the sum of its terms' magnitudes.
    """
    for turn in range(len(order)):
        j = order[turn]
        stored = range(np.uintp(columns.indptr[j]), np.uintp(columns.indptr[j + 1]))
        pull, size, curvature, max_curvature = 0.0, 0.0, MIN_CURVATURE, MIN_CURVATURE
        for at in stored:
            i, value = np.uintp(columns.indices[at]), columns.data[at]
            scaled = 2 * abs(bounds[i]) * value
            active = scaled * (bounds[i] * residuals[i] > 0)
            pull, size = pull + active * residuals[i], size + abs(active * residuals[i])
            curvature, max_curvature = curvature + active * value, max_curvature + scaled * value
        old, penalty = weights[j], 1.0 if j < n_penalised else 0.0
        slope = abs(pull - math.copysign(penalty, old)) if old else abs(pull) - penalty
        slopes[turn] = slope / max(size, 1.0) + 0.0 * max_curvature  # NaN on overflow
        if step == 0 or not slope > 0:
            continue
        new = _soft_threshold(old, pull, penalty, curvature)
        rise = _shift_residuals(columns, stored, bounds, new - old, residuals)
        if rise > penalty * (abs(old) - abs(new)):
            # Rows became active on the way. The curvature of all rows is safe.
            safe = _soft_threshold(old, pull, penalty, max_curvature)
            _shift_residuals(columns, stored, bounds, safe - new, residuals)
            new = safe
        weights[j] = new
