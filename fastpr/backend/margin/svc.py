"""Training all the machines of a support vector classifier, on one kernel matrix."""

from typing import Any, NamedTuple

import numpy as np

from ..._kernels.core.sparse import CSR
from ..._kernels.margin import smo
from ..core.arrays import check_array
from ..core.blas import serial_blas
from ..core.checks import FLOAT32, Array, all_finite, check_number, is_sparse
from ..core.layout import DOUBLE_LANES, WIDEST_PANEL, round_up
from .centring import choose_gamma
from .decomposition import Problem, Progress, Solver, new_subproblem
from .design import Design
from .gram import FUNCTION_WORK, KernelMatrix, check_kernel, prepare_X
from .linear_svm import FREE_HINGE, MAX_LINEAR_STEPS, Limits, solve_machine
from .multiclass import BinaryProblems, solver_pool
from .predict import SVMModel
from .smo import MAX_SMALL_PROBLEM, SVMSolution, check_cache_size

# Small problems are solved in batches of about this many kernel values, in these steps a row,
# which keeps a call short.
SMO_BATCH_VALUES, MAX_BATCH_STEPS = 1_000_000, 200
# Up to this many dense rows, SMO is tried on a linear machine before the linear solver.
MAX_LINEAR_SMO_ROWS = 5000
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
    shrinking: bool = True,
    progress: Progress | None = None,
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

    coef = np.zeros((len(problems) if kernel == "linear" else 0, n_features), order="F")
    has_coef = np.zeros(len(problems), bool)
    suits_smo = matrix.whole is not None or (size <= MAX_LINEAR_SMO_ROWS and not is_sparse(X))
    # The linear solver has no hard margin.
    may_go_linear = kernel == "linear" and all_finite(problems.C)

    def train_batch(first: int) -> BinaryModels | None:
        return _solve_batch(matrix.whole, problems, slice(first, first + step), tol, max_iter)

    def train_one(machine: int) -> BinaryModels:
        problem = problems[machine]
        solution = SVMSolution(np.empty(0), 0.0, 0.0, 0, len(problem.rows) == 0)
        is_linear = may_go_linear and len(np.unique(problem.y)) == 2
        if len(problem.rows) and (suits_smo or not is_linear):
            limit = _quick_steps(size, max_iter, n_features) if is_linear else max_iter
            solver = Solver(matrix, problem, budget)
            converged = solver.run(tol, limit, shrinking, progress)
            solution = SVMSolution(*solver.solution(), converged)
        if is_linear and not solution.converged and not 0 < solution.n_iter == max_iter:
            left = MAX_LINEAR_STEPS if max_iter is None else max_iter - solution.n_iter
            # LIBSVM's tol is for a pair of rows.
            limits = Limits(tol / 2, left, progress=progress)
            solution, coef[machine] = _solve_linear(matrix, problem, limits, solution.n_iter)
            has_coef[machine] = True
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
    with serial_blas(), solver_pool(len(left), *pool) as (map_problems, budget):
        trained.update(zip(left, map_problems(train_one, left), strict=True))
    in_order = [trained[first] for first in sorted(trained)]
    models = BinaryModels(*map(np.concatenate, zip(*in_order, strict=True)))
    indptr = np.concatenate(([0], np.cumsum(models.n_support)))
    model = _collect(X, kernel, matrix, problems.labels, CSR(models.beta, models.rows, indptr))
    if kernel != "linear":
        return SVCSolution(model, None, *models[3:])
    beta = models.beta * ~has_coef.repeat(models.n_support)
    bias = matrix.add_hyperplanes(CSR(beta, models.rows, indptr), coef, models.bias)
    return SVCSolution(model, coef, bias, *models[4:])


def _quick_steps(n_rows: int, max_iter: int | None, n_features: int = 0) -> int:
    """Return the steps after which SMO gives way. More features make the other way dearer."""
    steps = max(MAX_BATCH_STEPS, n_features // 2) * n_rows
    return steps if max_iter is None else min(steps, max_iter)


def _solve_linear(
    matrix: KernelMatrix, problem: Problem, limits: Limits, n_before: int
) -> tuple[SVMSolution, Array]:
    """Also return the weights, which are more exact than their sum from the multipliers."""
    coef, bias, alpha, n_iter, converged = solve_machine(
        matrix.X, matrix.centre, problem, FREE_HINGE, limits
    )
    # In this form, the dual's value hardly heeds the difference of the two.
    scores = Design(matrix.X, matrix.centre, problem.rows, 0.0).times(np.append(coef, 0))
    objective = float(alpha @ (1 - problem.y * scores) + coef @ coef / 2)
    return SVMSolution(alpha, bias, objective, n_before + n_iter, converged), coef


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
    limit = _quick_steps(problems.max_rows, max_iter)
    bias, objective = values = np.empty((2, n_machines))
    out = smo.BatchSolution(np.empty(len(rows)), bias, objective, np.empty(n_machines, np.int64))
    if not (smo.solve_batch(K, batch, subproblem, tol, limit, out) and all_finite(values)):
        return None
    support = np.flatnonzero(out.beta)
    n_support, converged = np.diff(support.searchsorted(indptr)), np.ones(n_machines, bool)
    return BinaryModels(rows[support], out.beta[support], n_support, *out[1:], converged)


def _collect(X: Any, kernel: str, matrix: KernelMatrix, labels: Array, by_row: CSR) -> SVMModel:
    """Keep each support vector once, class by class, as LIBSVM does."""
    used = np.flatnonzero(np.bincount(by_row.indices))
    support = used[np.argsort(labels[used], kind="stable")]
    vector_of = np.empty(len(labels), np.int32)
    vector_of[support] = np.arange(len(support))
    vectors = np.empty((0, 0)) if kernel == "precomputed" else X[support]
    centre = matrix.centre if is_sparse(X) or matrix.dtype == FLOAT32 else np.empty(0)
    dual_coef = (by_row.data, vector_of[by_row.indices], by_row.indptr)
    return SVMModel.of(kernel, matrix.function, support, vectors, centre, dual_coef)
