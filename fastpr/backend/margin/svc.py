"""Training all the machines of a support vector classifier, on one kernel matrix."""

from typing import Any, NamedTuple

import numpy as np

from ..._kernels.core.sparse import CSR
from ..._kernels.margin import smo
from ..core.arrays import check_array
from ..core.checks import FLOAT32, Array, all_finite, check_number, is_sparse
from ..core.layout import DOUBLE_LANES, WIDEST_PANEL, round_up
from .centring import choose_gamma
from .gram import FUNCTION_WORK, KernelMatrix, check_kernel, prepare_X
from .multiclass import BinaryProblems, solver_pool
from .predict import SVMModel
from .smo import MAX_SMALL_PROBLEM, Solver, SVMSolution, check_cache_size, new_subproblem

# Small problems are solved in batches of about this many kernel values, in these steps a row,
# which keeps a call short.
SMO_BATCH_VALUES, MAX_BATCH_STEPS = 1_000_000, 200
# The multiply-adds that SMO spends for each value of a kernel matrix, roughly.
SMO_VALUE_WORK = 8


class SVCSolution(NamedTuple):
    """What `train_svc` returns. The arrays have a row for each machine."""

    model: SVMModel
    coef: Array | None  # if the kernel is linear
    bias: Array
    objective: Array
    n_iter: Array
    converged: Array


class BinaryModels(NamedTuple):
    """Some consecutive machines, with their support vectors end to end."""

    rows: Array  # the support vectors
    beta: Array  # their alpha * y
    n_support: Array  # this and the rest have an entry for each machine
    bias: Array
    objective: Array
    n_iter: Array
    converged: Array


def train_svc(
    X: Any,
    problems: BinaryProblems,
    *,
    kernel: Any,
    gamma: float | str | None,
    coef0: float,
    degree: int,
    tol: float,
    max_iter: int | None,
    cache_size: float,
) -> SVCSolution:
    """Solve every problem within one cache. The parameters are `SVC`'s and `solve_svm`'s."""
    tol, cache_bytes = check_number("tol", tol, 0, strict=True), check_cache_size(cache_size)
    X, moments = prepare_X(check_array("X", X, sparse=True), kernel, problems.weights)
    if kernel == "linear":
        problems.check_linear(X.shape[1])
    gamma = choose_gamma(X, kernel, gamma, problems.weights, moments)
    matrix = KernelMatrix(X, check_kernel(kernel, gamma, coef0, degree), moments, problems.C, tol)

    (n_rows, n_features), size = X.shape, problems.max_rows
    # Subproblems are float64. Two at a time may take a quarter of the cache.
    is_small = size <= MAX_SMALL_PROBLEM and 2 * 8 * size**2 <= cache_bytes / 4
    is_worth_sharing = is_sparse(X) or n_features > n_rows or not problems.one_vs_one
    if is_small or (is_worth_sharing and len(problems) > 1):
        matrix.keep_whole(cache_bytes)
    value_work = SMO_VALUE_WORK + (n_features + FUNCTION_WORK if matrix.whole is None else 0)
    pool = (size, cache_bytes - matrix.n_bytes, len(problems) * size**2 * value_work)
    step = SMO_BATCH_VALUES // (size + WIDEST_PANEL) ** 2 + 1

    def train_batch(first: int) -> BinaryModels | None:
        return _solve_batch(matrix.whole, problems, slice(first, first + step), tol, max_iter)

    def train_one(machine: int) -> BinaryModels:
        problem = problems[machine]
        solution = SVMSolution(np.empty(0), 0.0, 0.0, 0, True)
        if len(problem.rows):
            solver = Solver(matrix.submatrix(problem.rows, budget.own_bytes), problem, budget)
            solution = solver.solution(solver.run(tol, max_iter))
        support = np.flatnonzero(solution.alpha)
        rows, beta = problem.rows[support], (solution.alpha * problem.y)[support]
        return BinaryModels._make([rows, beta, [len(rows)], *([value] for value in solution[1:])])

    # By the number of their first machine. What no batch has solved goes to a solver of its own.
    trained: dict[int, BinaryModels] = {}
    if is_small and matrix.whole is not None and problems.one_vs_one:
        firsts = range(0, len(problems), step)
        with solver_pool(len(firsts), *pool) as (map_problems, _):
            batches = zip(firsts, map_problems(train_batch, firsts), strict=True)
            trained = {first: models for first, models in batches if models}
    left = [machine for machine in range(len(problems)) if machine // step * step not in trained]
    with solver_pool(len(left), *pool) as (map_problems, budget):
        trained.update(zip(left, map_problems(train_one, left), strict=True))
    in_order = [trained[first] for first in sorted(trained)]
    models = BinaryModels(*map(np.concatenate, zip(*in_order, strict=True)))
    return _collect(X, kernel, matrix, problems.labels, models)


def _solve_batch(
    K: Any, problems: BinaryProblems, machines: slice, tol: float, max_iter: int | None
) -> BinaryModels | None:
    """Solve small problems in one short call. Return None if any needs longer, or overflows."""
    classes = [problems.class_rows[k] for pair in problems.class_pairs[machines] for k in pair]
    sizes, rows = np.fromiter(map(len, classes), np.intp), np.concatenate(classes)
    n_machines, indptr = len(classes) // 2, np.concatenate(([0], np.cumsum(sizes)[1::2]))
    y = np.tile([1.0, -1.0], n_machines).repeat(sizes)
    batch = smo.Batch(rows, y, problems.C[rows], indptr)
    subproblem = new_subproblem(round_up(problems.max_rows, DOUBLE_LANES) + DOUBLE_LANES)
    limit = MAX_BATCH_STEPS * problems.max_rows
    limit = limit if max_iter is None else min(limit, max_iter)
    bias, objective = values = np.empty((2, n_machines))
    out = smo.BatchSolution(np.empty(len(rows)), bias, objective, np.empty(n_machines, np.int64))
    if not (smo.solve_batch(K, batch, subproblem, tol, limit, out) and all_finite(values)):
        return None
    support = np.flatnonzero(out.beta)
    n_support, converged = np.diff(support.searchsorted(indptr)), np.ones(n_machines, bool)
    return BinaryModels(rows[support], out.beta[support], n_support, *out[1:], converged)


def _collect(
    X: Any, kernel: str, matrix: KernelMatrix, labels: Array, models: BinaryModels
) -> SVCSolution:
    """Keep each support vector once, class by class, as LIBSVM does."""
    indptr = np.concatenate(([0], np.cumsum(models.n_support)))
    coef, bias = None, models.bias
    if kernel == "linear":
        coef, bias = matrix.hyperplanes(CSR(models.beta, models.rows, indptr), bias)
    used = np.flatnonzero(np.bincount(models.rows))
    support = used[np.argsort(labels[used], kind="stable")]
    vector_of = np.empty(len(labels), np.int32)
    vector_of[support] = np.arange(len(support))
    vectors = np.empty((0, 0)) if kernel == "precomputed" else X[support]
    centre = matrix.centre if is_sparse(X) or matrix.dtype == FLOAT32 else np.empty(0)
    dual_coef = (models.beta, vector_of[models.rows], indptr)
    model = SVMModel.of(kernel, matrix.function, support, vectors, centre, dual_coef)
    return SVCSolution(model, coef, bias, models.objective, models.n_iter, models.converged)
