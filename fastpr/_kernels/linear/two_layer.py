"""The small linear machines that propose the hidden units of sequential learning.

A machine is trained on a *pool* of rows. Each is centred, scaled, given a constant for
the bias and multiplied by its sign, so weights separate the pool if they score all of it
above 0. `members` holds each one's position among the rows that remain. A solver finds
multipliers `alpha`, and the weights are that combination of the pool's rows.
"""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit

# The smallest range that is divided by.
MIN_SPAN = 1e-300
BIAS = 0.5
# A solver ends when no row falls short of the margin by this share of it.
SHORTFALL = 0.05
# A squared margin, or a squared distance from other rows' span, that is only rounding.
ROUNDING = 1e-13


@inline
def _dot(a: Array, b: Array, length: int) -> float:
    total = like = simd.zeros(np.float64, 1)
    for at in range(0, length, simd.lanes(like)):
        left = length - at
        total = simd.fma(simd.load(a, at, like, left), simd.load(b, at, like, left), total)
    return simd.total(total)


@inline
def _add(total: Array, row: Array, amount: float, length: int) -> None:
    like = simd.zeros(np.float64, 1)
    for at in range(0, length, simd.lanes(like)):
        left = length - at
        change = simd.load(row, at, like, left) * amount
        simd.store(total, at, simd.load(total, at, like, left) + change, left)


@jit
def choose_members(
    group: Array, rivals: Array, scores: Array, n_buckets: int, members: Array, size: int
) -> int:
    """Append the hardest row of each side's buckets, and as many evenly spaced rows.

    A row of the group is hard if its score is low, and a rival if it is high.
    """
    for turn in range(2 * n_buckets):
        bucket, side, sign = turn // 2, rivals if turn % 2 else group, turn % 2 * 2.0 - 1
        if bucket < len(side):
            hardest, hardness = side[bucket], -np.inf
            for at in range(bucket, len(side), n_buckets):
                position = side[np.uintp(at)]
                if sign * scores[np.uintp(position)] > hardness:
                    hardest, hardness = position, sign * scores[np.uintp(position)]
            members[size], members[size + 1] = hardest, side[bucket * len(side) // n_buckets]
            size += 1 + (len(side) > n_buckets)
    return size


@jit
def fill_pool(
    X: Array, rows: Array, members: Array, is_own: Array, by_mean: bool, pool: Array, factors: Array
) -> None:
    """Give each feature a range of 1, about its mean or its middle. `factors` gets the scales."""
    like = simd.zeros(np.float64, 1)
    n_features, share = X.shape[1], 1 / len(members)
    for at in range(0, n_features, simd.lanes(like)):
        lowest, highest, mean = like + np.inf, like - np.inf, like
        for i in range(len(members)):
            # Halves can be subtracted without overflow.
            half = simd.load(X, (rows[members[i]], at), like, n_features - at) * 0.5
            lowest, highest = simd.minimum(half, lowest), simd.maximum(half, highest)
            mean = simd.fma(half, share, mean)
            simd.store(pool, (i, at), half)
        span = highest - lowest
        factor = simd.where(span > 0, 1 / simd.maximum(span, MIN_SPAN), 0.0)
        centre = simd.maximum(simd.minimum(mean, highest), lowest) if by_mean else lowest + span / 2
        simd.store(factors, at, factor)
        for i in range(len(members)):
            sign = 2.0 * is_own[members[i]] - 1
            simd.store(pool, (i, at), (simd.load(pool, (i, at), like) - centre) * factor * sign)
    for i in range(len(members)):
        pool[i, n_features] = (2.0 * is_own[members[i]] - 1) * BIAS


@jit
def descend(pool: Array, n_sweeps: int, alpha: Array, direction: Array) -> None:
    """Train a soft-margin machine of cost 1, by coordinate descent on its dual."""
    width = len(direction)
    for step in range(n_sweeps * len(pool)):
        i = step % len(pool)
        shortfall = 1 - _dot(pool[i], direction, width)
        if alpha[i] < 1 if shortfall > 0 else alpha[i] > 0:
            moved = min(max(alpha[i] + shortfall / _dot(pool[i], pool[i], width), 0.0), 1.0)
            _add(direction, pool[i], moved - alpha[i], width)
            alpha[i] = moved


@inline
def _combine(gram: Array, support: Array, count: int, alpha: Array, scores: Array) -> None:
    for i in range(len(gram)):
        scores[i] = 0.0
    for i in range(count):
        _add(scores, gram[support[i]], alpha[support[i]], len(gram))


@inline
def _forward(factor: Array, count: int, values: Array) -> None:
    for i in range(count):
        values[i] = (values[i] - _dot(factor[i], values, i)) / factor[i, i]


@inline
def _leave(factor: Array, support: Array, count: int, leaving: int) -> None:
    """Take a row out of a Cholesky factor, and rotate the later ones back into a triangle."""
    for i in range(leaving, count - 1):
        support[i] = support[i + 1]
        for j in range(i + 2):
            factor[i, j] = factor[i + 1, j]
    for j in range(leaving, count - 1):
        length = math.sqrt(factor[j, j] ** 2 + factor[j, j + 1] ** 2)
        cosine, sine = factor[j, j] / length, factor[j, j + 1] / length
        for i in range(j, count - 1):
            a, b = factor[i, j], factor[i, j + 1]
            factor[i, j], factor[i, j + 1] = cosine * a + sine * b, cosine * b - sine * a


@inline
def _approach(factor: Array, support: Array, count: int, alpha: Array, target: Array) -> int:
    """Move to the support's best multipliers, or else return the first to reach 0 on the way."""
    for i in range(count):
        target[i] = 1.0
    _forward(factor, count, target)
    reach, blocking = 1.0, -1
    for i in range(count - 1, -1, -1):
        target[i] /= factor[i, i]
        _add(target, factor[i], -target[i], i)
        now = alpha[support[i]]
        if target[i] < 0 and now < reach * (now - target[i]):
            reach, blocking = now / (now - target[i]), i
    for i in range(count):
        alpha[support[i]] += reach * (target[i] - alpha[support[i]])
    return blocking


@jit
def separate(
    gram: Array,
    signs: Array,
    members: Array,
    is_own: Array,
    n_held: int,
    least_margin: float,
    most_dropped: int,
    support: Array,
    factor: Array,
    scores: Array,
    alpha: Array,
) -> int:
    """Train a hard-margin machine, by Wolfe's search for the point of a hull nearest 0.

    Whenever the margin falls below the least, the own row that weighs most in it is
    dropped from `is_own`. Returns the number dropped, or -1 if the pool did not come apart.
    It starts from the first `n_held` rows and their `alpha`; the rest of `alpha` is 0.
    `factor` holds the Cholesky factor of 1 plus the support's part of `gram`.
    """
    count, n_dropped, square_margin = 0, 0, 1.0
    for step in range(3 * len(gram)):
        worst, lowest = step, (1 - SHORTFALL) * square_margin
        if step >= n_held:
            _combine(gram, support, count, alpha, scores)
            worst = -1
            for i in range(len(gram)):
                if scores[i] < lowest and (is_own[members[i]] or signs[i] < 0):
                    worst, lowest = i, scores[i]
            if worst < 0:
                return n_dropped

        support[count], new = worst, factor[count]
        for i in range(count):
            new[i] = 1 + gram[worst, support[i]]
        _forward(factor, count, new)
        square_distance = 1 + gram[worst, worst] - _dot(new, new, count)
        if not square_distance > ROUNDING or count == len(support) - 1:
            return -1
        new[count] = math.sqrt(square_distance)
        count += 1
        while step >= n_held - 1:
            leaving = _approach(factor, support, count, alpha, scores)
            if leaving < 0:
                square_margin, heaviest = 1.0, 0.0
                for i in range(count):
                    square_margin -= alpha[support[i]]
                    if alpha[support[i]] * signs[support[i]] > heaviest:
                        leaving, heaviest = i, alpha[support[i]] * signs[support[i]]
                if square_margin > least_margin**2 + ROUNDING:
                    break
                if n_dropped == most_dropped or leaving < 0:
                    return -1
                is_own[members[support[leaving]]] = False
                n_dropped += 1
            alpha[support[leaving]] = 0.0
            _leave(factor, support, count, leaving)
            count -= 1
    return -1


@jit
def unscale(direction: Array, factors: Array, weights: Array) -> None:
    """Write weights of at most 1 that rank the rows of X as `direction` does the pool's."""
    longest = largest = MIN_SPAN
    for at in range(len(weights)):
        longest, largest = max(longest, abs(direction[at])), max(largest, factors[at])
    for at in range(len(weights)):
        weights[at] = direction[at] / longest * (factors[at] / largest)


@jit
def leading_group(scores: Array, labels: Array) -> tuple[int, int, float, float]:
    """Find the rows that outscore every other class.

    Returns their number (0 if a score is not finite), their class, the best
    rival's score and their own lowest.
    """
    label, top, rival = -1, -np.inf, -np.inf
    for at in range(len(scores)):
        if scores[at] > rival:
            if labels[at] != label:
                rival = min(top, scores[at])
            if scores[at] > top:
                label, top = labels[at], scores[at]
    size, is_finite = 0, True
    for score in scores:
        is_finite &= abs(score) < np.inf
        if score > rival:
            size, top = size + 1, min(top, score)
    return size * is_finite, label, rival, top
