"""Sequential minimal optimisation for the soft-margin dual.

With beta = alpha * y, the problem is

    maximise    y·beta - beta·K·beta / 2
    subject to  lower <= beta <= upper  and  sum(beta) = 0.

Its gradient is g = y - K·beta. Raising one beta and lowering another gains while
the first's g exceeds the second's, so the largest such *gap* measures optimality.

Each round takes a small working set of rows with large gaps, runs SMO on it with
second-order pairs (Fan, Chen and Lin, 2005, WSS 2), and then brings the whole
gradient up to date. The solver reads K from a cache and knows no kernel function.
When it needs rows that are absent, it returns and asks for them.
"""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.vector_math import position_of

# Rows of a problem's table. Its columns are padded with zeros to whole vectors.
BETA, GRADIENT, LOWER, UPPER, DIAGONAL = range(5)
# Entries of the solver's counters.
N_MEMBERS, N_STEPS, N_ROUNDS, CLOCK_HAND, IS_PENDING = range(5)
# What `advance` returns, unless it is a number of absent rows.
CONVERGED, PAUSED = -1, 0

# The kernel rows; each row's slot or -1; each slot's row or -1; its last round of use.
Cache = tuple[Array, Array, Array, Array]
# The members, the last round's members, and the members without a cached row.
Members = tuple[Array, Array, Array]
# The working set's table, its kernel matrix, and which rows of that are filled.
Subproblem = tuple[Array, Array, Array]

# Stands in for a curvature that is not positive.
MIN_CURVATURE = 1e-12
# A move that leaves only a crumb of room reaches the bound. The row would
# otherwise count as free, and fix the bias.
ALL_BUT_ROUNDING = 1 - 1e-13
# A round ends when it has cut its gap to this share, or after this many steps a member.
ROUND_REDUCTION = 0.1
STEPS_PER_MEMBER = 100


@inline
def _movable(table: Array, at: int, gradient: simd.Vector) -> tuple[simd.Vector, simd.Vector]:
    """Return g where beta can rise, and -g where it can fall; -inf elsewhere."""
    beta = simd.load(table, (BETA, at), gradient)
    rising = simd.where(beta < simd.load(table, (UPPER, at), gradient), gradient, -np.inf)
    falling = simd.where(beta > simd.load(table, (LOWER, at), gradient), 0.0 - gradient, -np.inf)
    return rising, falling


@inline
def _widest_gap(table: Array, size: int) -> tuple[int, float]:
    """Return the row with the largest g that can rise, and the gap."""
    zero = simd.zeros(table, 1)
    highest = deepest = simd.splat(-np.inf, zero)
    where = zero
    for at in range(0, size, simd.lanes(zero)):
        rising, falling = _movable(table, at, simd.load(table, (GRADIENT, at), zero))
        where = simd.where(rising > highest, at, where)
        highest, deepest = simd.maximum(rising, highest), simd.maximum(falling, deepest)
    top = simd.largest(highest)
    return position_of(top, highest, where + simd.lane_numbers(zero)), top + simd.largest(deepest)


@inline
def _best_partner(table: Array, size: int, i: int, row: Array) -> int:
    """Return the row whose fall, against the rise of row i, gains most."""
    zero = simd.zeros(table, 1)
    best, where = simd.splat(-1.0, zero), zero
    for at in range(0, size, simd.lanes(zero)):
        slope = table[GRADIENT, i] + _movable(table, at, simd.load(table, (GRADIENT, at), zero))[1]
        diagonals = simd.load(table, (DIAGONAL, at), zero) + table[DIAGONAL, i]
        curvature = simd.maximum(simd.fma(simd.load(row, at, zero), -2.0, diagonals), MIN_CURVATURE)
        gain = simd.where(slope > 0, slope * slope / curvature, -1.0)
        where = simd.where(gain > best, at, where)
        best = simd.maximum(gain, best)
    return position_of(simd.largest(best), best, where + simd.lane_numbers(zero))


@inline
def _subtract_rows(
    gradient: Array, size: int, first: Array, a: float, second: Array, b: float
) -> None:
    """Subtract a * first + b * second from the gradient."""
    like = simd.zeros(gradient, 1)
    for at in range(0, size, simd.lanes(like)):
        value = simd.fma(simd.load(first, at, like), -a, simd.load(gradient, at, like))
        simd.store(gradient, at, simd.fma(simd.load(second, at, like), -b, value))


@jit
def apply_changes(table: Array, cache: Cache, changed: Array, changes: Array) -> None:
    """Bring the gradient up to date with changes to the beta of some cached rows."""
    gradient, waiting, waiting_change = table[GRADIENT], cache[0][0], 0.0
    # Taking rows in pairs halves the passes over the gradient.
    for i in range(len(changed)):
        row = cache[0][cache[1][changed[i]]]
        if changes[i] != 0 and waiting_change == 0:
            waiting, waiting_change = row, changes[i]
        elif changes[i] != 0:
            _subtract_rows(gradient, len(gradient), waiting, waiting_change, row, changes[i])
            waiting_change = 0.0
    if waiting_change != 0:
        _subtract_rows(gradient, len(gradient), waiting, waiting_change, waiting, 0.0)


@inline
def _gather_row(subproblem: Subproblem, cache: Cache, members: Array, i: int) -> None:
    _, gram, is_filled = subproblem
    if not is_filled[i]:
        is_filled[i] = True
        full = cache[0][cache[1][members[i]]]
        for j in range(len(members)):
            gram[i, j] = full[np.uintp(members[j])]


@inline
def optimise(
    subproblem: Subproblem, cache: Cache, members: Array, tol: float, most_steps: int
) -> int:
    """Run SMO on the working set, and return the number of steps."""
    local, gram, size = subproblem[0], subproblem[1], len(members)
    beta, gradient = local[BETA], local[GRADIENT]
    enough = -1.0
    for step in range(most_steps):
        i, gap = _widest_gap(local, size)
        if step == 0:
            enough = max(tol, ROUND_REDUCTION * gap)
        if not gap >= enough:
            return step
        _gather_row(subproblem, cache, members, i)
        j = _best_partner(local, size, i, gram[i])
        _gather_row(subproblem, cache, members, j)
        curvature = max(local[DIAGONAL, i] + local[DIAGONAL, j] - 2 * gram[i, j], MIN_CURVATURE)
        room_i, room_j = local[UPPER, i] - beta[i], beta[j] - local[LOWER, j]
        move = min((gradient[i] - gradient[j]) / curvature, room_i, room_j)
        beta[i] = local[UPPER, i] if move >= room_i * ALL_BUT_ROUNDING else beta[i] + move
        beta[j] = local[LOWER, j] if move >= room_j * ALL_BUT_ROUNDING else beta[j] - move
        _subtract_rows(gradient, size, gram[i], move, gram[j], -move)
    return most_steps


@inline
def _run_round(
    table: Array, cache: Cache, members: Array, subproblem: Subproblem, tol: float, most_steps: int
) -> int:
    rows, slot_of = cache[0], cache[1]
    local, _, is_filled = subproblem
    for i in range(local.shape[1]):
        for field in range(DIAGONAL):
            local[field, i] = table[field, members[i]] if i < len(members) else 0.0
    for i in range(len(members)):
        local[DIAGONAL, i], is_filled[i] = rows[slot_of[members[i]], members[i]], False
    n_steps = optimise(subproblem, cache, members, tol, most_steps)

    changes = local[GRADIENT]  # of no more use
    for i in range(len(members)):
        changes[i] = local[BETA, i] - table[BETA, members[i]]
        table[BETA, members[i]] = local[BETA, i]
    apply_changes(table, cache, members, changes)
    return n_steps


@inline
def _bucket_leaders(table: Array, leaders: Array) -> None:
    """Find the steepest rising and falling row in each class of rows modulo a count.

    That takes no sorting, yet finds most of the steepest rows and always the
    very steepest. `leaders` gets two rows of slopes and two of row numbers.
    """
    zero = simd.zeros(table, 1)
    n_buckets = leaders.shape[1]
    for bucket in range(0, n_buckets, simd.lanes(zero)):
        highest = deepest = simd.splat(-np.inf, zero)
        riser = faller = zero
        for at in range(bucket, table.shape[1], n_buckets):
            rising, falling = _movable(table, at, simd.load(table, (GRADIENT, at), zero))
            riser, faller = (
                simd.where(rising > highest, at, riser),
                simd.where(falling > deepest, at, faller),
            )
            highest, deepest = simd.maximum(rising, highest), simd.maximum(falling, deepest)
        simd.store(leaders, (0, bucket), highest)
        simd.store(leaders, (1, bucket), deepest)
        simd.store(leaders, (2, bucket), riser + simd.lane_numbers(zero))
        simd.store(leaders, (3, bucket), faller + simd.lane_numbers(zero))


@inline
def _select(
    table: Array,
    lists: Members,
    n_before: int,
    leaders: Array,
    chosen_in: Array,
    this_round: int,
    tol: float,
) -> int:
    """Choose the working set and return its size, which is 0 at the optimum."""
    members, before, _ = lists
    _bucket_leaders(table, leaders)
    highest = deepest = -np.inf
    for bucket in range(leaders.shape[1]):
        highest, deepest = max(highest, leaders[0, bucket]), max(deepest, leaders[1, bucket])
    if not highest + deepest >= tol:
        return 0
    for i in range(n_before):
        before[i] = members[i]
    size = 0
    for bucket in range(leaders.shape[1]):
        for side, opposite in ((0, deepest), (1, highest)):
            row = int(leaders[2 + side, bucket])
            if leaders[side, bucket] + opposite >= tol and chosen_in[row] != this_round:
                members[size], chosen_in[row] = row, this_round
                size += 1
    # Keeping earlier members, first those inside their bounds, prevents zigzags.
    for wants_free in (True, False):
        for i in range(n_before):
            row = before[i]
            is_free = table[LOWER, row] < table[BETA, row] < table[UPPER, row]
            if size < len(members) and is_free == wants_free and chosen_in[row] != this_round:
                members[size], chosen_in[row] = row, this_round
                size += 1
    return size


@jit
def reserve_slots(cache: Cache, counters: Array, wanted: Array, absent: Array) -> int:
    """Give each wanted row a slot. List those to compute in `absent`, and count them."""
    _, slot_of, owner, used_in = cache
    counters[N_ROUNDS] += 1
    this_round, hand, n_absent = counters[N_ROUNDS], counters[CLOCK_HAND], 0
    for row in wanted:
        if slot_of[row] >= 0:
            used_in[slot_of[row]] = this_round
    for row in wanted:
        if slot_of[row] >= 0:
            continue
        while used_in[hand] == this_round:
            hand = (hand + 1) % len(owner)
        if owner[hand] >= 0:
            slot_of[owner[hand]] = -1
        slot_of[row], owner[hand], used_in[hand] = hand, row, this_round
        absent[n_absent] = row
        n_absent += 1
    counters[CLOCK_HAND] = hand
    return n_absent


@jit
def advance(
    table: Array,
    cache: Cache,
    counters: Array,
    lists: Members,
    subproblem: Subproblem,
    leaders: Array,
    chosen_in: Array,
    tol: float,
    max_steps: int,
    most_rounds: int,
) -> int:
    """Run rounds. Return CONVERGED, PAUSED, or how many absent rows to compute first."""
    members, _, absent = lists
    for _round in range(most_rounds):
        size = counters[N_MEMBERS]
        if counters[IS_PENDING]:
            most_steps = min(STEPS_PER_MEMBER * size, max_steps - counters[N_STEPS])
            n_steps = _run_round(table, cache, members[:size], subproblem, tol, most_steps)
            counters[N_STEPS] += max(n_steps, 1)
            counters[IS_PENDING] = False
        size = counters[N_MEMBERS] = _select(
            table, lists, size, leaders, chosen_in, counters[N_ROUNDS] + 1, tol
        )
        if size == 0:
            return CONVERGED
        if counters[N_STEPS] >= max_steps:
            return PAUSED
        counters[IS_PENDING] = True
        n_absent = reserve_slots(cache, counters, members[:size], absent)
        if n_absent:
            return n_absent
    return PAUSED


@inline
def summary(table: Array, signs: Array) -> tuple[float, float, float]:
    # The bias puts the free rows on the margin or, without any, lies midway in its range.
    highest, lowest, free_sum, n_free = -np.inf, np.inf, 0.0, 0
    for row in range(len(signs)):
        beta, gradient = table[BETA, row], table[GRADIENT, row]
        if beta < table[UPPER, row]:
            highest = max(highest, gradient)
        if beta > table[LOWER, row]:
            lowest = min(lowest, gradient)
        if table[LOWER, row] < beta < table[UPPER, row]:
            free_sum += gradient
            n_free += 1
    if n_free:
        bias = free_sum / n_free
    elif highest > -np.inf:
        bias = (highest + lowest) / 2 if lowest < np.inf else highest
    else:
        bias = lowest if lowest < np.inf else 0.0
    alpha_sum = square = loss = 0.0
    for row in range(len(signs)):
        beta, gradient = table[BETA, row], table[GRADIENT, row]
        alpha_sum += abs(beta)
        square += beta * (signs[row] - gradient)
        loss += (table[UPPER, row] - table[LOWER, row]) * max(signs[row] * (gradient - bias), 0.0)
    return alpha_sum - square / 2, square / 2 + loss, bias


@jit
def summarise(table: Array, signs: Array) -> tuple[float, float, float]:
    """Return the dual's value, the primal's, and the bias."""
    return summary(table, signs)
