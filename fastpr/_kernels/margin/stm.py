"""Training a support tensor machine: a linear SVM for each mode in turn.

No tensor is built. Each solve contracts the flat rows with all factors but one, into Z,
which has a column for each row. The fixed factors have length 1. The box is then the same
in every solve, so that each starts from the last one's multipliers as they are. Small
problems are solved here, on their whole kernel matrix. For others, `advance` returns
and asks for a solver.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.tiles import GROUP_SIZE, MAX_LANES
from ..simd.vector_math import ceil_div
from .rows import Rows
from .smo import Dual, Subproblem, objectives_and_bias, solve_subproblem

# The stages of a solve.
SOLVE_NEW, SOLVE_PENDING, SOLVE_DONE, SOLVE_FAILED = range(4)
# What `advance` returns.
STM_PAUSED, NEEDS_SOLVER, NEEDS_RESTART, STM_CONVERGED, STM_STOPPED, STM_OVERFLOWED = range(6)

# SMO is asked for more digits until the objective has those that are wanted.
MAX_SMO_TOL, MIN_SMO_TOL = 1e-3, 1e-11
# The steps a row after which SMO hands over to the linear solver.
MAX_SMO_STEPS = 100
# A factor has vanished if it moves no score by this much. The margin is 1.
VANISHED_SCORE = 0.01

# The numbers that last between calls, as a record. `norm` (of the weights), `bias` and
# `objective` are the best model's so far, and `previous` is the objective a sweep ago.
# A problem `is_hard` once SMO has been slow on it.
STM_PROGRESS = np.dtype(
    [(name, int) for name in ("n_solves", "stage", "has_started", "is_hard")]
    + [(name, float) for name in ("smo_tol", "norm", "bias", "objective", "previous")]
)


class Tensors(NamedTuple):
    """Flat rows, and how they fold."""

    X: Rows
    rows: Array  # (n_rows,), those of the problem
    cells: Array  # (n_features,), where each feature lies in the tensor, or -1
    places: Array  # (n_modes, n_cells), where each cell has its indices in the factors


class Workspace(NamedTuple):
    """The data of one mode's linear SVM."""

    Z: Array  # (longest mode, width)
    means: Array  # (longest mode,), of the rows of Z
    solution: Array  # (longest mode,), the weights of the last solve
    targets: Array  # (n_features,), the row of Z that each feature adds to
    weights: Array  # (n_features,), its product of the fixed factors


@inline
def _add_dense(tensors: Tensors, targets: Array, weights: Array, backwards: int, Z: Array) -> None:
    X, rows, like = tensors.X.dense, tensors.rows, simd.zeros(Z, 1)
    width, n_features = simd.lanes(like), X.shape[1]
    square, strip_rows = simd.registers(MAX_LANES, like), simd.registers(MAX_LANES, rows[0])
    n_strips = ceil_div(len(rows), width)
    for strip in range(n_strips):
        column = width * (n_strips - 1 - strip if backwards else strip)
        for offset in range(width):
            strip_rows[offset] = rows[min(column + offset, len(rows) - 1)]
        for feature in range(0, n_features, width):
            left = n_features - feature
            centre = simd.load(tensors.X.centre, feature, like, left)
            for offset in range(width):
                square[offset] = simd.load(X, (strip_rows[offset], feature), like, left) - centre
            simd.transpose(square)
            for offset in range(width):
                if offset < left:
                    at = (targets[np.uintp(feature + offset)], column)
                    weight = weights[np.uintp(feature + offset)]
                    simd.store(Z, at, simd.fma(square[offset], weight, simd.load(Z, at, like)))


@inline
def _contract(tensors: Tensors, factors: Array, mode: int, workspace: Workspace, Z: Array) -> None:
    """Set Z to the rows, contracted with every factor but that of `mode`."""
    (dense, sparse, _), rows, cells, places = tensors
    targets, weights = workspace.targets, workspace.weights
    for feature in range(len(cells)):
        targets[feature] = places[mode, np.uintp(max(cells[feature], 0))] - places[mode, 0]
        weights[feature] = cells[feature] >= 0
    for other in range(len(places)):
        for feature in range(len(cells) if other != mode else 0):
            weights[feature] *= factors[np.uintp(places[other, np.uintp(max(cells[feature], 0))])]
    for index in range(len(Z)):
        for column in range(Z.shape[1]):
            Z[index, column] = 0.0
    if len(dense):
        # Modes take turns, so each starts on the rows that the last one left in the cache.
        _add_dense(tensors, targets, weights, mode % 2, Z)
        return
    for column in range(len(rows)):
        for entry in range(sparse.indptr[rows[column]], sparse.indptr[rows[column] + 1]):
            feature = sparse.indices[entry]
            Z[targets[feature], column] += weights[feature] * sparse.data[entry]


@inline
def _weight(values: Array, beta: Array, n_rows: int) -> float:
    """Return the linear SVM's weight for a row of Z."""
    sums = simd.zeros(values, 1)
    for at in range(0, n_rows, simd.lanes(sums)):
        sums = simd.fma(simd.load(values, at, sums), simd.load(beta, at, sums), sums)
    return simd.total(sums)


@inline
def _warm_start(Z: Array, y: Array, dual: Dual, means: Array) -> None:
    """Centre Z's columns, and set the gradient to that of the present beta on them."""
    zero, n_rows, gradient = simd.zeros(Z, 1), len(y), dual.gradient
    for row in range(n_rows):
        gradient[row] = y[row]
    for index in range(len(Z)):
        sums = zero
        for at in range(0, n_rows, simd.lanes(zero)):
            sums += simd.load(Z, (index, at), zero, n_rows - at)
        means[index] = simd.total(sums) / n_rows
        for at in range(0, n_rows, simd.lanes(zero)):
            simd.store(Z, (index, at), simd.load(Z, (index, at), zero) - means[index])
        weight = _weight(Z[index], dual.beta, n_rows)
        for at in range(0, n_rows, simd.lanes(zero)):
            values = simd.load(Z, (index, at), zero)
            simd.store(gradient, at, simd.fma(values, -weight, simd.load(gradient, at, zero)))


@inline
def _linear_kernel(Z: Array, n_rows: int, K: Array) -> None:
    """Set `K` to the products of Z's columns. Both have room for a whole last tile."""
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
                simd.store(K, (first + member, at), sums[member])


@inline
def _has_vanished(gradient: Array, y: Array) -> bool:
    widest = 0.0
    for row in range(len(y)):
        widest = max(widest, abs(y[row] - gradient[row]))
    return widest < VANISHED_SCORE


@inline
def _update_factor(workspace: Workspace, factor: Array, progress: Any) -> None:
    """Set a factor to the direction of the solution, and undo the centring in the bias."""
    square, solution = 0.0, workspace.solution
    for index in range(len(factor)):
        progress.bias -= solution[index] * workspace.means[index]
        square += solution[index] * solution[index]
    progress.norm = math.sqrt(square)
    for index in range(len(factor) if square > 0 else 0):
        factor[index] = solution[index] / progress.norm


@jit
def advance(
    tensors: Tensors,
    y: Array,
    factors: Array,
    workspace: Workspace,
    subproblem: Subproblem,
    progress: Any,
    objectives: Array,
    tol: float,
    max_iter: int,
    work: int,
) -> int:
    """Go on for about `work` multiply-adds, or until `objectives` is full, and say what next.

    Only `tensors` and y (n_rows,) are not written. `factors` lie end to end. `subproblem`
    has all rows marked as filled, and an empty K unless the problem is small.
    `objectives` gets the lowest after each solve of this call.
    """
    dual, diagonal, K, _ = subproblem
    places, n_modes, n_rows = tensors.places, len(tensors.places), len(y)
    first_solve = progress.n_solves
    while work > 0 and progress.n_solves - first_solve < len(objectives):
        mode = n_modes - 1 - progress.n_solves % n_modes
        factor = factors[places[mode, 0] : places[mode, -1] + 1]
        Z = workspace.Z[: len(factor)]
        if progress.stage == SOLVE_NEW:
            _contract(tensors, factors, mode, workspace, Z)
            _warm_start(Z, y, dual, workspace.means)
            if len(K):
                _linear_kernel(Z, n_rows, K)
                for row in range(n_rows):
                    diagonal[row] = K[row, row]
            progress.stage, progress.smo_tol = SOLVE_PENDING, MAX_SMO_TOL
            work -= n_rows * (len(tensors.cells) + n_rows * len(Z) // GROUP_SIZE)

        smo_tol = progress.smo_tol
        if progress.stage == SOLVE_PENDING:
            if not len(K) or progress.is_hard:
                return NEEDS_SOLVER
            limit = MAX_SMO_STEPS * n_rows
            n_steps, converged = solve_subproblem(subproblem, K, tensors.rows, smo_tol, limit)
            if not converged:
                progress.is_hard = 1
                return NEEDS_SOLVER
            for index in range(len(Z)):
                workspace.solution[index] = _weight(Z[index], dual.beta, n_rows)
            progress.stage = SOLVE_DONE
            work -= 3 * n_steps * n_rows  # a step selects i, selects j and updates
        value, primal, bias = objectives_and_bias(dual, y)
        if not math.isfinite(value + bias):
            return STM_OVERFLOWED
        if progress.stage == SOLVE_DONE and primal - value > tol * primal and smo_tol > MIN_SMO_TOL:
            progress.stage, progress.smo_tol = SOLVE_PENDING, smo_tol / 10
            continue

        is_hopeless = progress.stage == SOLVE_FAILED and smo_tol == MAX_SMO_TOL
        is_first = not progress.has_started
        progress.stage, progress.has_started = SOLVE_NEW, 1
        if is_first and _has_vanished(dual.gradient, y):
            return NEEDS_RESTART
        # A solve ends near its optimum, so it can be worse than its start.
        if primal <= progress.objective:
            progress.objective, progress.bias = primal, bias
            _update_factor(workspace, factor, progress)
        objectives[progress.n_solves - first_solve] = progress.objective
        progress.n_solves += 1
        if is_hopeless:
            return STM_STOPPED
        if mode == 0:
            if progress.previous - progress.objective <= tol * progress.objective:
                return STM_CONVERGED
            if progress.n_solves // n_modes == max_iter:
                return STM_STOPPED
            progress.previous = progress.objective
    return STM_PAUSED
