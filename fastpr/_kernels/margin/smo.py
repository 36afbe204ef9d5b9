"""Sequential minimal optimisation for the soft-margin dual.

With beta = alpha * y, the problem is

    maximise    y·beta - beta·K·beta / 2
    subject to  lower <= beta <= upper  and  sum(beta) = 0.

Its gradient is g = y - K·beta. Raising one beta and lowering another gains while
the first's g exceeds the second's, so the largest such *gap* measures optimality.
Pairs are chosen by second-order information (Fan, Chen and Lin, 2005, WSS 2).

A small problem is solved here, whole. `decomposition` cuts a large one into small ones.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.vector_math import position_of

# The least curvature, as a share of the two diagonal values, since K may have any units.
# Where those are 0 too, it is the second number.
TAU, MIN_CURVATURE = 1e-14, 1e-280
# A move that leaves only a rounding error of room reaches the bound. The row would
# otherwise count as free, and fix the bias.
ALL_BUT_ROUNDING = 1 - 1e-13
# Other rows have larger gaps by the time that a working set's has fallen to this share.
GAP_REDUCTION = 0.1


class Dual(NamedTuple):
    """The variables of a problem. Each is (width,), padded with zeros to whole vectors."""

    beta: Array
    gradient: Array
    lower: Array
    upper: Array


class Subproblem(NamedTuple):
    """A working set, and the rows of its kernel matrix that SMO has needed so far."""

    dual: Dual
    diagonal: Array  # (width,)
    K: Array  # (width, width)
    is_filled: Array  # (width,), for each row of K


class Batch(NamedTuple):
    """Small problems end to end. Problem m has the entries from indptr[m] on."""

    rows: Array  # (n_entries,)
    y: Array  # (n_entries,)
    C: Array  # (n_entries,)
    indptr: Array  # (n_problems + 1,)


class BatchSolution(NamedTuple):
    """The optima of a `Batch`."""

    beta: Array  # (n_entries,)
    bias: Array  # (n_problems,)
    objective: Array  # (n_problems,)
    n_iter: Array  # (n_problems,)


@inline
def slopes(dual: Dual, at: int) -> tuple[simd.Vector, simd.Vector]:
    """Return g where beta can rise (I_up), and -g where it can fall (I_low); -inf elsewhere."""
    like = simd.zeros(dual.beta, 1)
    beta, gradient = simd.load(dual.beta, at, like), simd.load(dual.gradient, at, like)
    up = simd.where(beta < simd.load(dual.upper, at, like), gradient, -np.inf)
    low = simd.where(beta > simd.load(dual.lower, at, like), 0.0 - gradient, -np.inf)
    return up, low


@inline
def _select_i(dual: Dual, size: int) -> tuple[int, float]:
    """Return the row with the largest g that can rise, and the gap."""
    zero = simd.zeros(dual.beta, 1)
    max_up = max_low = simd.splat(-np.inf, zero)
    where = zero
    for at in range(0, size, simd.lanes(zero)):
        up, low = slopes(dual, at)
        where = simd.where(up > max_up, at, where)
        max_up, max_low = simd.maximum(up, max_up), simd.maximum(low, max_low)
    top = simd.largest(max_up)
    return position_of(top, max_up, where + simd.lane_numbers(zero)), top + simd.largest(max_low)


@inline
def _select_j(dual: Dual, diagonal: Array, size: int, i: int, K_i: Array) -> int:
    """Return the row whose fall, against the rise of row i, gains most."""
    zero = simd.zeros(diagonal, 1)
    best, where = simd.splat(-1.0, zero), zero
    for at in range(0, size, simd.lanes(zero)):
        slope = dual.gradient[i] + slopes(dual, at)[1]
        diagonals = simd.load(diagonal, at, zero) + diagonal[i]
        least = simd.fma(simd.absolute(diagonals), TAU, MIN_CURVATURE)
        curvature = simd.maximum(simd.fma(simd.load(K_i, at, zero), -2.0, diagonals), least)
        gain = simd.where(slope > 0, slope * slope / curvature, -1.0)
        where = simd.where(gain > best, at, where)
        best = simd.maximum(gain, best)
    return position_of(simd.largest(best), best, where + simd.lane_numbers(zero))


@inline
def subtract_rows(gradient: Array, size: int, K_i: Array, a: float, K_j: Array, b: float) -> None:
    """Subtract a * K_i + b * K_j from the gradient."""
    like = simd.zeros(gradient, 1)
    for at in range(0, size, simd.lanes(like)):
        value = simd.fma(simd.load(K_i, at, like), -a, simd.load(gradient, at, like))
        simd.store(gradient, at, simd.fma(simd.load(K_j, at, like), -b, value))


@inline
def _gather_row(subproblem: Subproblem, source: Array, slots: Array, rows: Array, i: int) -> None:
    if not subproblem.is_filled[i]:
        subproblem.is_filled[i] = True
        K_i, whole_row = subproblem.K[i], source[slots[i]]
        for j in range(len(rows)):
            K_i[j] = whole_row[np.uintp(rows[j])]


@inline
def smo_steps(
    subproblem: Subproblem, source: Array, slots: Array, rows: Array, tol: float, max_iter: int
) -> int:
    """Run SMO until the gap has fallen to `tol` or by GAP_REDUCTION, and count the steps.

    The subproblem's K[i, j] is source[slots[i], rows[j]].
    """
    dual, diagonal, K, _ = subproblem
    beta, gradient, lower, upper = dual
    target = -1.0
    for step in range(max_iter):
        i, gap = _select_i(dual, len(rows))
        if step == 0:
            target = max(tol, GAP_REDUCTION * gap)
        if not gap >= target:
            return step
        _gather_row(subproblem, source, slots, rows, i)
        j = _select_j(dual, diagonal, len(rows), i, K[i])
        _gather_row(subproblem, source, slots, rows, j)
        diagonals = diagonal[i] + diagonal[j]
        curvature = max(diagonals - 2 * K[i, j], abs(diagonals) * TAU + MIN_CURVATURE)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        delta = min((gradient[i] - gradient[j]) / curvature, room_i, room_j)
        delta += 0.0 * diagonals  # NaN, which ends the search, if the kernel has overflowed
        beta[i] = upper[i] if delta >= room_i * ALL_BUT_ROUNDING else beta[i] + delta
        beta[j] = lower[j] if delta >= room_j * ALL_BUT_ROUNDING else beta[j] - delta
        subtract_rows(gradient, len(rows), K[i], delta, K[j], -delta)
    return max_iter


@inline
def solve_subproblem(
    subproblem: Subproblem, source: Array, rows: Array, tol: float, max_iter: int
) -> tuple[int, bool]:
    """Run SMO on some rows of a whole kernel matrix. Return its steps, and if it converged."""
    n_iter = 0
    while n_iter < max_iter:
        taken = smo_steps(subproblem, source, rows, rows, tol, max_iter - n_iter)
        if taken == 0:
            return n_iter, True
        n_iter += taken
    return n_iter, False


@inline
def objectives_and_bias(dual: Dual, y: Array) -> tuple[float, float, float]:
    """Return the dual's value, the primal's, and the bias."""
    beta, gradient, lower, upper = dual
    # The bias puts the free rows on the margin or, without any, lies midway in its range.
    highest, lowest, free_sum, n_free = -np.inf, np.inf, 0.0, 0
    for i in range(len(y)):
        if beta[i] < upper[i]:
            highest = max(highest, gradient[i])
        if beta[i] > lower[i]:
            lowest = min(lowest, gradient[i])
        if lower[i] < beta[i] < upper[i]:
            free_sum += gradient[i]
            n_free += 1
    if n_free:
        bias = free_sum / n_free
    elif highest > -np.inf:
        bias = (highest + lowest) / 2 if lowest < np.inf else highest
    else:
        bias = lowest if lowest < np.inf else 0.0
    alpha_sum = square = loss = 0.0
    for i in range(len(y)):
        alpha_sum += abs(beta[i])
        square += beta[i] * (y[i] - gradient[i])
        loss += (upper[i] - lower[i]) * max(y[i] * (gradient[i] - bias), 0.0)
    return alpha_sum - square / 2, square / 2 + loss, bias


@jit
def evaluate(dual: Dual, y: Array) -> tuple[float, float, float]:
    """Return `objectives_and_bias` to Python. y is (n_rows,)."""
    return objectives_and_bias(dual, y)


@jit
def solve_batch(
    K: Array, batch: Batch, subproblem: Subproblem, tol: float, max_iter: int, out: BatchSolution
) -> bool:
    """Solve problems so small that their time would otherwise go to calls from Python.

    K is the whole kernel matrix. `subproblem` is scratch space, a vector wider than the largest
    problem. Write `out`, but return False as soon as a problem needs more than `max_iter` steps.
    """
    beta, gradient, lower, upper = subproblem.dual
    for problem in range(len(batch.indptr) - 1):
        first, stop = batch.indptr[problem], batch.indptr[problem + 1]
        rows, y = batch.rows[first:stop], batch.y[first:stop]
        for i in range(len(rows) + simd.lanes(simd.zeros(beta, 1))):
            beta[i] = lower[i] = upper[i] = 0.0
        for i in range(len(rows)):
            gradient[i], bound = y[i], upper if y[i] > 0 else lower
            bound[i] = y[i] * batch.C[first + i]
            subproblem.diagonal[i], subproblem.is_filled[i] = K[rows[i], rows[i]], False
        out.n_iter[problem], converged = solve_subproblem(subproblem, K, rows, tol, max_iter)
        if not converged:
            return False
        out.objective[problem], _, out.bias[problem] = objectives_and_bias(subproblem.dual, y)
        for i in range(len(rows)):
            out.beta[first + i] = beta[i]
    return True
