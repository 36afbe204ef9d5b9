"""SMO for a large problem, a working set at a time.

Each round selects a few rows with large gaps, runs SMO on them, and then brings the
whole gradient up to date. The solver reads K from a cache and knows no kernel function.
When it needs rows that are not cached, it returns and asks for them.
"""

from typing import Any, NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from .smo import Dual, Subproblem, slopes, smo_steps, subtract_rows

# What `advance` returns, unless it is a number of cache misses.
NEEDS_UPDATE, SMO_CONVERGED, SMO_PAUSED = -2, -1, 0
# The gradient of so many rows is updated by the caller, on several threads.
MIN_SHARED_WIDTH = 12_000
# A round that takes more steps than this for each of its rows had better select again.
MAX_STEPS_PER_ROW = 100

# The numbers that last between calls, as a record. `size` is the working set's, which
# `is_pending` until its round is run. `clock_hand` is the next slot to be evicted.
COUNTERS = np.dtype(
    [(name, int) for name in ("n_iter", "round", "size", "is_pending", "clock_hand")]
)


class Cache(NamedTuple):
    """Rows of the kernel matrix."""

    K: Array  # (n_slots, width)
    slot_of: Array  # (n_rows,), or -1
    row_of: Array  # (n_slots,), or -1
    used_in: Array  # (n_slots,), a round
    misses: Array  # (max_size,), the rows that have a slot but are still to be computed


class WorkingSet(NamedTuple):
    """The rows of a round, and the scratch space of their selection."""

    rows: Array  # (max_size,)
    slots: Array  # (max_size,), theirs in the cache
    previous: Array  # (max_size,), the last round's rows
    selected_in: Array  # (width,), a round
    slopes: Array  # (2, n_buckets), each bucket's steepest in I_up and in I_low
    candidates: Array  # (2, n_buckets), the rows that have those slopes


@jit
def update_gradient(gradient: Array, K: Array, first: Any, slots: Array, changes: Array) -> None:
    """Subtract changes[i] * K[slots[i], first:] from `gradient`, a whole number of vectors."""
    waiting, waiting_change = K[0][first:], 0.0
    # Taking rows in pairs halves the passes over the gradient.
    for i in range(len(slots)):
        row = K[slots[i]][first:]
        if changes[i] != 0 and waiting_change == 0:
            waiting, waiting_change = row, changes[i]
        elif changes[i] != 0:
            subtract_rows(gradient, len(gradient), waiting, waiting_change, row, changes[i])
            waiting_change = 0.0
    if waiting_change != 0:
        subtract_rows(gradient, len(gradient), waiting, waiting_change, waiting, 0.0)


@inline
def _run_round(
    dual: Dual,
    K: Array,
    slots: Array,
    rows: Array,
    subproblem: Subproblem,
    tol: float,
    max_iter: int,
) -> int:
    local = subproblem.dual
    for field in range(len(dual)):
        whole, own = dual[field], local[field]
        for i in range(len(own)):
            own[i] = whole[rows[i]] if i < len(rows) else 0.0
    for i in range(len(rows)):
        subproblem.diagonal[i], subproblem.is_filled[i] = K[slots[i], rows[i]], False
    n_iter = smo_steps(subproblem, K, slots, rows, tol, max_iter)

    changes = local.gradient  # of no more use
    for i in range(len(rows)):
        changes[i] = local.beta[i] - dual.beta[rows[i]]
        dual.beta[rows[i]] = local.beta[i]
    return n_iter


@inline
def _find_candidates(dual: Dual, steepest: Array, candidates: Array) -> None:
    """Find the steepest rows of each bucket: the rows whose numbers agree modulo n_buckets.

    That takes no sorting, yet finds most of the steepest rows and always the very steepest.
    """
    zero, n_buckets = simd.zeros(steepest, 1), steepest.shape[1]
    for bucket in range(0, n_buckets, simd.lanes(zero)):
        max_up = max_low = simd.splat(-np.inf, zero)
        up_at = low_at = zero
        for at in range(bucket, len(dual.beta), n_buckets):
            up, low = slopes(dual, at)
            up_at = simd.where(up > max_up, at, up_at)
            low_at = simd.where(low > max_low, at, low_at)
            max_up, max_low = simd.maximum(up, max_up), simd.maximum(low, max_low)
        simd.store(steepest, (0, bucket), max_up)
        simd.store(steepest, (1, bucket), max_low)
        simd.store(candidates, (0, bucket), up_at + simd.lane_numbers(zero))
        simd.store(candidates, (1, bucket), low_at + simd.lane_numbers(zero))


@inline
def _select_working_set(
    dual: Dual, working_set: WorkingSet, n_previous: int, this_round: int, tol: float
) -> int:
    """Choose the rows of a round and return their number, which is 0 at the optimum."""
    rows, _, previous, selected_in, steepest, candidates = working_set
    _find_candidates(dual, steepest, candidates)
    max_up = max_low = -np.inf
    for bucket in range(steepest.shape[1]):
        max_up, max_low = max(max_up, steepest[0, bucket]), max(max_low, steepest[1, bucket])
    if not max_up + max_low >= tol:
        return 0
    for i in range(n_previous):
        previous[i] = rows[i]
    size = 0
    for bucket in range(steepest.shape[1]):
        for side, opposite in ((0, max_low), (1, max_up)):
            row = int(candidates[side, bucket])
            if steepest[side, bucket] + opposite >= tol and selected_in[row] != this_round:
                rows[size], selected_in[row] = row, this_round
                size += 1
    # Keeping earlier rows, first the free ones, prevents zigzags.
    for wants_free in (True, False):
        for i in range(n_previous):
            row = previous[i]
            is_free = dual.lower[row] < dual.beta[row] < dual.upper[row]
            if size < len(rows) and is_free == wants_free and selected_in[row] != this_round:
                rows[size], selected_in[row] = row, this_round
                size += 1
    return size


@jit
def reserve_slots(cache: Cache, counters: Any, rows: Array) -> int:
    """Start a round, and give each of its rows a slot. List the cache's misses, and count them."""
    K, slot_of, row_of, used_in, misses = cache
    counters.round += 1
    hand, n_misses = counters.clock_hand, 0
    for row in rows:
        if slot_of[row] >= 0:
            used_in[slot_of[row]] = counters.round
    for row in rows:
        if slot_of[row] >= 0:
            continue
        while used_in[hand] == counters.round:
            hand = (hand + 1) % len(row_of)
        if row_of[hand] >= 0:
            slot_of[row_of[hand]] = -1
        slot_of[row], row_of[hand], used_in[hand] = hand, row, counters.round
        for padding in range(len(slot_of), K.shape[1]):
            K[hand, padding] = 0.0
        misses[n_misses] = row
        n_misses += 1
    counters.clock_hand = hand
    return n_misses


def plain_state(
    dual: Dual, cache: Cache, working_set: WorkingSet, subproblem: Subproblem
) -> tuple[Any, ...]:
    """Return the state without its names, which `advance` puts back.

    Numba reads the names on every call, holding the GIL. That would add a fifth to a fit
    of many classes.
    """
    return tuple(map(tuple, (dual, cache, working_set, subproblem.dual, subproblem[1:])))


@jit
def advance(
    state: tuple[Any, ...], counters: Any, tol: float, max_iter: int, max_rounds: int
) -> int:
    """Run rounds, writing to `counters` and to all of what `plain_state` returned.

    Return SMO_CONVERGED, SMO_PAUSED, or how many misses to compute before the next call.
    NEEDS_UPDATE asks for `update_gradient`, with the changes in the subproblem's gradient.
    """
    dual, cache, working_set = Dual(*state[0]), Cache(*state[1]), WorkingSet(*state[2])
    subproblem = Subproblem(Dual(*state[3]), *state[4])
    for _round in range(max_rounds):
        size = counters.size
        if counters.is_pending:
            rows, slots = working_set.rows[:size], working_set.slots[:size]
            for i in range(size):
                slots[i] = cache.slot_of[rows[i]]
            limit = min(MAX_STEPS_PER_ROW * size, max_iter - counters.n_iter)
            n_iter = _run_round(dual, cache.K, slots, rows, subproblem, tol, limit)
            counters.n_iter += max(n_iter, 1)
            counters.is_pending = 0
            if len(dual.beta) >= MIN_SHARED_WIDTH:
                return NEEDS_UPDATE
            update_gradient(dual.gradient, cache.K, np.intp(0), slots, subproblem.dual.gradient)
        counters.size = _select_working_set(dual, working_set, size, counters.round + 1, tol)
        if counters.size == 0:
            return SMO_CONVERGED
        if counters.n_iter >= max_iter:
            return SMO_PAUSED
        counters.is_pending = 1
        n_misses = reserve_slots(cache, counters, working_set.rows[: counters.size])
        if n_misses:
            return n_misses
    return SMO_PAUSED
