"""Training a support tensor machine: a linear SVM for each mode in turn.

The factors that are held fixed have length 1. The box is then the same in every
solve, so that each starts from the last one's multipliers as they are. Small
problems are solved here, on their whole kernel matrix. For others, `advance`
returns and asks for the general solver.
"""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.tiles import GROUP_SIZE
from .small_smo import settle
from .smo import BETA, DIAGONAL, GRADIENT, Subproblem, summary
from .tensor import Folding, Source, contract

# Entries of `progress`. The last four describe the best model so far, and the last sweep's.
N_SOLVES, STAGE, SMO_TOL, MAY_RESTART, LENGTH, BIAS, LOWEST, BEFORE = range(8)
# The stages of a solve.
FRESH, PENDING, SOLVED, GIVEN_UP = range(4)
# What `advance` returns.
PAUSED, NEEDS_SOLVER, NEEDS_RESTART, CONVERGED, UNCONVERGED, OVERFLOWED = range(6)

# The solver is asked for more digits until the objective has those that are wanted.
FIRST_TOL, LAST_TOL = 1e-3, 1e-11
# The most steps a row for one more digit.
REFINING_STEPS = 1000
# A factor has vanished if it moves no score by this much. The margin is 1.
VANISHED = 0.01


@inline
def _weight(values: Array, table: Array, n_rows: int) -> float:
    """Return the linear SVM's weight for a row of Z."""
    sums = simd.zeros(values, 1)
    for at in range(0, n_rows, simd.lanes(sums)):
        sums = simd.fma(simd.load(values, at, sums), simd.load(table, (BETA, at), sums), sums)
    return simd.total(sums)


@inline
def _restart(Z: Array, signs: Array, table: Array, means: Array) -> None:
    """Centre Z's columns, and set the gradient to that of the present beta on them."""
    zero, n_rows = simd.zeros(Z, 1), len(signs)
    for row in range(n_rows):
        table[GRADIENT, row] = signs[row]
    for index in range(len(Z)):
        sums = zero
        for at in range(0, n_rows, simd.lanes(zero)):
            sums += simd.load(Z, (index, at), zero, n_rows - at)
        means[index] = simd.total(sums) / n_rows
        for at in range(0, n_rows, simd.lanes(zero)):
            simd.store(Z, (index, at), simd.load(Z, (index, at), zero) - means[index])
        weight = _weight(Z[index], table, n_rows)
        for at in range(0, n_rows, simd.lanes(zero)):
            gradient = simd.load(table, (GRADIENT, at), zero)
            gradient = simd.fma(simd.load(Z, (index, at), zero), -weight, gradient)
            simd.store(table, (GRADIENT, at), gradient)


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


@inline
def _has_vanished(table: Array, signs: Array) -> bool:
    widest = 0.0
    for row in range(len(signs)):
        widest = max(widest, abs(signs[row] - table[GRADIENT, row]))
    return widest < VANISHED


@inline
def _adopt(
    Z: Array, table: Array, n_rows: int, means: Array, factor: Array, progress: Array
) -> None:
    """Set a factor to the direction of the solution, and undo the centring in the bias."""
    square = 0.0
    for index in range(len(Z)):
        weight = _weight(Z[index], table, n_rows)
        progress[BIAS] -= weight * means[index]
        means[index] = weight  # of no more use
        square += weight * weight
    progress[LENGTH] = math.sqrt(square)
    for index in range(len(Z) if square > 0 else 0):
        factor[index] = means[index] / progress[LENGTH]


@jit
def advance(
    source: Source,
    signs: Array,
    folding: Folding,
    room: tuple[Array, Array],
    subproblem: Subproblem,
    progress: Array,
    objectives: Array,
    tol: float,
    max_iter: int,
    work: int,
) -> int:
    """Go on for about `work` multiply-adds, or until `objectives` is full, and say what next.

    `subproblem` has all rows marked as filled, and no matrix unless the problem is small.
    `objectives` gets the lowest after each solve of this call.
    """
    (table, gram, _), (vectors, means) = subproblem, room
    places, cells, factors = folding[0], folding[1], folding[2]
    rows, n_modes, n_rows = source[2], len(places), len(signs)
    first_solve = n_solves = int(progress[N_SOLVES])
    while work > 0 and n_solves - first_solve < len(objectives):
        mode = n_modes - 1 - n_solves % n_modes
        factor = factors[places[mode, 0] : places[mode, -1] + 1]
        Z = vectors[: len(factor)]
        if progress[STAGE] == FRESH:
            contract(source, folding, mode, Z)
            _restart(Z, signs, table, means)
            if len(gram):
                _products(Z, n_rows, gram)
                for row in range(n_rows):
                    table[DIAGONAL, row] = gram[row, row]
            progress[STAGE], progress[SMO_TOL] = PENDING, FIRST_TOL
            work -= n_rows * (len(cells) + n_rows * len(Z) // GROUP_SIZE)

        smo_tol = progress[SMO_TOL]
        if progress[STAGE] == PENDING:
            if not len(gram):
                return NEEDS_SOLVER
            no_cache = (gram, rows, rows, rows)
            n_steps, is_solved = settle(
                subproblem, no_cache, rows, smo_tol, REFINING_STEPS * n_rows
            )
            if not is_solved and smo_tol == FIRST_TOL:
                return NEEDS_SOLVER
            progress[STAGE] = SOLVED if is_solved else GIVEN_UP
            work -= 3 * n_steps * n_rows
        dual, primal, bias = summary(table, signs)
        if not math.isfinite(dual + bias):
            return OVERFLOWED
        if progress[STAGE] == SOLVED and primal - dual > tol * primal and smo_tol > LAST_TOL:
            progress[STAGE], progress[SMO_TOL] = PENDING, smo_tol / 10
            continue

        is_hopeless = progress[STAGE] == GIVEN_UP and smo_tol == FIRST_TOL
        may_restart = progress[MAY_RESTART]
        progress[STAGE], progress[MAY_RESTART] = FRESH, False
        if may_restart and _has_vanished(table, signs):
            return NEEDS_RESTART
        # A solve ends near its optimum, so it can be worse than its start.
        if primal <= progress[LOWEST]:
            progress[LOWEST], progress[BIAS] = primal, bias
            _adopt(Z, table, n_rows, means, factor, progress)
        lowest = objectives[n_solves - first_solve] = progress[LOWEST]
        n_solves = progress[N_SOLVES] = n_solves + 1
        if is_hopeless:
            return UNCONVERGED
        if mode == 0:
            if progress[BEFORE] - lowest <= tol * lowest:
                return CONVERGED
            if n_solves // n_modes == max_iter:
                return UNCONVERGED
            progress[BEFORE] = lowest
    return PAUSED
