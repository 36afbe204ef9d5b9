"""Reducing folded rows to vectors along one mode of their tensor.

No tensor is built. `places[k, f]` says where, in the factors laid end to end,
feature f has its index of mode k. The result Z has a column for each row.
"""

import numpy as np

from . import simd
from .gram import Compressed
from .jit import Array, inline, jit
from .small_smo import settle
from .smo import BETA, DIAGONAL, GRADIENT, Cache, Subproblem, summary
from .tiles import GROUP_SIZE, MOST_LANES

# The solver is asked for more digits until the objective has those that are wanted.
FIRST_TOL, LAST_TOL = 1e-3, 1e-11
# The most steps a row for one more digit.
REFINING_STEPS = 1000


@inline
def _prepare(places: Array, factors: Array, mode: int, weights: Array, Z: Array) -> None:
    """Weigh each feature by its entries in the other factors, and clear Z."""
    for feature in range(places.shape[1]):
        weights[feature] = 1.0
    for other in range(len(places)):
        if other != mode:
            for feature in range(places.shape[1]):
                weights[feature] *= factors[places[other, feature]]
    for index in range(len(Z)):
        for column in range(Z.shape[1]):
            Z[index, column] = 0.0


@jit
def contract_dense(
    X: Array,
    rows: Array,
    places: Array,
    factors: Array,
    mode: int,
    first: int,
    weights: Array,
    Z: Array,
) -> None:
    """Contract X[rows] with every factor but that of `mode`, which starts at `first`."""
    _prepare(places, factors, mode, weights, Z)
    like = simd.zeros(Z, 1)
    width, n_features, targets = simd.lanes(like), X.shape[1], places[mode]
    square = simd.registers(MOST_LANES, like)
    n_strips = -(-len(rows) // width)
    for strip in range(n_strips):
        # Modes take turns, so each starts on the rows that the last one left in the cache.
        column = width * (n_strips - 1 - strip if mode % 2 else strip)
        for feature in range(0, n_features, width):
            left = n_features - feature
            for offset in range(width):
                row = rows[min(column + offset, len(rows) - 1)]
                square[offset] = simd.load(X, (row, feature), like, left)
            simd.transpose(square)
            for offset in range(width):
                if offset < left:
                    at = (targets[np.uintp(feature + offset)] - first, column)
                    weight = weights[np.uintp(feature + offset)]
                    simd.store(Z, at, simd.fma(square[offset], weight, simd.load(Z, at, like)))


@jit
def contract_sparse(
    X: Compressed,
    rows: Array,
    places: Array,
    factors: Array,
    mode: int,
    first: int,
    weights: Array,
    Z: Array,
) -> None:
    """Do as `contract_dense` for the parts of a CSR array."""
    _prepare(places, factors, mode, weights, Z)
    values, features, starts = X
    for column in range(len(rows)):
        for entry in range(starts[rows[column]], starts[rows[column] + 1]):
            feature = features[entry]
            Z[places[mode, feature] - first, column] += weights[feature] * values[entry]


@inline
def _restart(Z: Array, signs: Array, table: Array, means: Array) -> None:
    zero, n_rows = simd.zeros(Z, 1), len(signs)
    for row in range(n_rows):
        table[GRADIENT, row] = signs[row]
    for index in range(len(Z)):
        sums = zero
        for at in range(0, n_rows, simd.lanes(zero)):
            sums += simd.load(Z, (index, at), zero, n_rows - at)
        means[index] = simd.total(sums) / n_rows
        sums = zero
        for at in range(0, n_rows, simd.lanes(zero)):
            centred = simd.load(Z, (index, at), zero) - means[index]
            simd.store(Z, (index, at), centred)
            sums = simd.fma(centred, simd.load(table, (BETA, at), zero), sums)
        weight = simd.total(sums)
        for at in range(0, n_rows, simd.lanes(zero)):
            gradient = simd.load(table, (GRADIENT, at), zero)
            gradient = simd.fma(simd.load(Z, (index, at), zero), -weight, gradient)
            simd.store(table, (GRADIENT, at), gradient)


@jit
def centre_and_restart(Z: Array, signs: Array, table: Array, means: Array) -> None:
    """Centre Z's columns, and give the solver the gradient of its beta on them."""
    _restart(Z, signs, table, means)


@inline
def _products(Z: Array, n_rows: int, gram: Array) -> None:
    """Set `gram` to the products of Z's columns. Both have room for a whole last tile."""
    zero = simd.zeros(Z, 2)
    sums = simd.registers(GROUP_SIZE, zero)
    for at in range(0, n_rows, simd.lanes(zero)):
        for first in range(0, n_rows, GROUP_SIZE):
            for member in range(GROUP_SIZE):
                sums[member] = zero
            for index in range(len(Z)):
                values = simd.load(Z, (index, at), zero)
                for member in range(GROUP_SIZE):
                    sums[member] = simd.fma(
                        values, Z[index, np.uintp(first + member)], sums[member]
                    )
            for member in range(GROUP_SIZE):
                simd.store(gram, (first + member, at), sums[member])


@jit
def solve_small(
    Z: Array,
    signs: Array,
    subproblem: Subproblem,
    cache: Cache,
    members: Array,
    tol: float,
    means: Array,
    factor: Array,
) -> tuple[float, float, bool]:
    """Do a whole solve for few rows: `subproblem` has all their rows marked as filled.

    Return the objective, the bias, and whether the steps sufficed.
    """
    table, gram, _ = subproblem
    _restart(Z, signs, table, means)
    _products(Z, len(signs), gram)
    for row in range(len(signs)):
        table[DIAGONAL, row] = gram[row, row]
    smo_tol = FIRST_TOL
    while True:
        is_solved = settle(subproblem, cache, members, smo_tol, REFINING_STEPS * len(signs))[1]
        dual, primal, bias = summary(table, signs)
        if not (is_solved and primal - dual > tol * primal and smo_tol > LAST_TOL):
            break
        smo_tol /= 10
    zero = simd.zeros(Z, 1)
    for index in range(len(Z)):
        sums = zero
        for at in range(0, len(signs), simd.lanes(zero)):
            sums = simd.fma(
                simd.load(Z, (index, at), zero), simd.load(table, (BETA, at), zero), sums
            )
        factor[index] = simd.total(sums)
        bias -= factor[index] * means[index]
    return primal, bias, is_solved or smo_tol < FIRST_TOL
