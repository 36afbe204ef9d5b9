"""Wolfe's algorithm for the point of least norm in a convex hull (1976).

With G the points' Gram matrix, it minimises αᵀ(G + 1)α / 2 - Σα over α ≥ 0. Then α / Σα
are the points' weights, and 1 - Σα is m² / (1 + m²) for the least norm m. The *corral*
is the points with α > 0, and `cholesky` is the Cholesky factor of their part of G + 1.
"""

import math

from ..compiler.jit import Array, inline, jit
from .blas import axpy, dot

# It ends when no point lies nearer, along the present one, by this share of its norm.
WOLFE_TOL = 0.05
# A squared norm, or a squared distance from the corral's span, that is only rounding.
WOLFE_EPS = 1e-13


@inline
def _forward_substitute(cholesky: Array, size: int, values: Array) -> None:
    for i in range(size):
        values[i] = (values[i] - dot(i, cholesky[i], values)) / cholesky[i, i]


@inline
def _downdate(cholesky: Array, corral: Array, size: int, leaving: int) -> None:
    """Take a point out of the factor, and rotate the later ones back into a triangle."""
    for i in range(leaving, size - 1):
        corral[i] = corral[i + 1]
        for j in range(i + 2):
            cholesky[i, j] = cholesky[i + 1, j]
    for j in range(leaving, size - 1):
        length = math.sqrt(cholesky[j, j] ** 2 + cholesky[j, j + 1] ** 2)
        cosine, sine = cholesky[j, j] / length, cholesky[j, j + 1] / length
        for i in range(j, size - 1):
            a, b = cholesky[i, j], cholesky[i, j + 1]
            cholesky[i, j], cholesky[i, j + 1] = cosine * a + sine * b, cosine * b - sine * a


@inline
def _minor_cycle(cholesky: Array, corral: Array, size: int, alpha: Array, target: Array) -> int:
    """Move to the corral's best multipliers, or else return the first to reach 0 on the way."""
    for i in range(size):
        target[i] = 1.0
    _forward_substitute(cholesky, size, target)
    theta, blocking = 1.0, -1
    for i in range(size - 1, -1, -1):
        target[i] /= cholesky[i, i]
        axpy(i, -target[i], cholesky[i], target)
        now = alpha[corral[i]]
        if target[i] < 0 and now < theta * (now - target[i]):
            theta, blocking = now / (now - target[i]), i
    for i in range(size):
        alpha[corral[i]] += theta * (target[i] - alpha[corral[i]])
    return blocking


@jit
def min_norm_point(
    gram: Array,
    ids: Array,
    n_start: int,
    min_norm: float,
    max_dropped: int,
    corral: Array,
    cholesky: Array,
    scores: Array,
    alpha: Array,
    dropped: Array,
) -> bool:
    """Tell whether the least norm was found, and is above `min_norm`.

    Whenever it falls below, the heaviest point whose id is not negative is dropped, with
    all others of that id. `gram` is (n, n) and `ids` (n,). `alpha` (n,) starts as 0 past
    the first corral of `n_start` points, and `dropped` (n,) as False; both are written.
    `corral` (c,), `cholesky` (c, c) and `scores` (n,) are scratch, for at most c - 1 points.
    """
    n, size, n_dropped, square_norm = len(gram), 0, 0, 1.0
    for step in range(3 * n):
        entering, lowest = step, (1 - WOLFE_TOL) * square_norm
        if step >= n_start:
            for i in range(n):
                scores[i] = 0.0
            for i in range(size):
                axpy(n, alpha[corral[i]], gram[corral[i]], scores)
            entering = -1
            for i in range(n):
                if scores[i] < lowest and not dropped[i]:
                    entering, lowest = i, scores[i]
            if entering < 0:
                return True

        corral[size], new = entering, cholesky[size]
        for i in range(size):
            new[i] = 1 + gram[entering, corral[i]]
        _forward_substitute(cholesky, size, new)
        square_distance = 1 + gram[entering, entering] - dot(size, new, new)
        if not square_distance > WOLFE_EPS or size == len(corral) - 1:
            return False
        new[size] = math.sqrt(square_distance)
        size += 1
        while step >= n_start - 1:
            leaving = _minor_cycle(cholesky, corral, size, alpha, scores)
            if leaving < 0:
                square_norm, heaviest = 1.0, 0.0
                for i in range(size):
                    square_norm -= alpha[corral[i]]
                    if alpha[corral[i]] > heaviest and ids[corral[i]] >= 0:
                        leaving, heaviest = i, alpha[corral[i]]
                if square_norm > min_norm**2 + WOLFE_EPS:
                    break
                if n_dropped == max_dropped or leaving < 0:
                    return False
                for i in range(n):
                    dropped[i] |= ids[i] == ids[corral[leaving]]
                n_dropped += 1
            alpha[corral[leaving]] = 0.0
            _downdate(cholesky, corral, size, leaving)
            size -= 1
    return False
