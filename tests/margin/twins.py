import functools

import numpy as np
import pytest
from scipy import sparse

from fastpr.backend.margin import BinaryProblems, SVMModel, check_kernel
from fastpr.backend.margin.gram import MIN_FLOAT32_GRAM_ROWS
from fastpr.backend.margin.predict import MIN_SVM_PREFILTER_ROWS
from fastpr.backend.margin.smo import MAX_SMALL_PROBLEM

from ..draws import assert_close, pick, size, values

KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")


def draw_svm(rng, dtype):
    n_rows, n_features = size(rng, 0), size(rng)
    X = values(rng, (n_rows, n_features), dtype, ties=pick(rng, False, True)) / 4
    y = rng.choice([-1, 1], n_rows)
    C = pick(rng, 0.05, 1.0, rng.choice([0, 0.5, 2], n_rows))
    kernel = pick(rng, *KERNELS)
    arguments = {"X": X, "y": y, "C": C, "kernel": kernel, "tol": 1e-7, "gamma": 1 / n_features}
    if kernel == "precomputed" and n_rows:
        arguments["X"] = (X @ X.T + np.eye(n_rows)).astype(dtype)
    elif kernel == "poly":
        arguments |= {"coef0": 1.0, "degree": pick(rng, 1, 2, 3, 5)}
    elif kernel == "sigmoid":
        # So nearly linear that the dual has one optimum for all purposes.
        arguments |= {"gamma": 1e-3 / n_features, "coef0": -0.5}
    if n_rows and pick(rng, False, False, True):
        arguments["X"] = sparse.csr_array(arguments["X"])
    if pick(rng, False, True):
        room = np.broadcast_to(C, n_rows) * rng.random(n_rows)
        sums = np.array([room[y < 0].sum(), room[y > 0].sum()])
        arguments["alpha"] = room * sums.min() / np.maximum(sums[(y > 0) * 1], 1e-300)
    return arguments


def compare_svm(ours, theirs, arguments):
    assert ours.converged
    assert theirs.converged
    assert ours.objective == pytest.approx(theirs.objective, rel=1e-7, abs=1e-9)
    assert ours.bias == pytest.approx(theirs.bias, abs=1e-4)
    assert ours.alpha.shape == theirs.alpha.shape
    assert ((ours.alpha >= 0) & (ours.alpha <= arguments["C"])).all()
    assert ours.alpha @ arguments["y"] == pytest.approx(0, abs=1e-11)


def draw_stm(rng, dtype):
    n_rows = pick(rng, 2, 7, 9, 17, 33)
    shape = pick(rng, (1,), (9,), (1, 1), (2, 3), (5, 2), (3, 6), (2, 3, 2), (2, 1, 2, 2))
    y = rng.permutation(np.resize([-1, 1], n_rows))
    X = rng.normal(size=(n_rows, *shape)) + np.multiply.outer(y, rng.normal(size=shape))
    C = pick(rng, 0.05, 1.0, rng.uniform(0.1, 2, n_rows))
    return {"X": X.astype(dtype), "y": y, "C": C, "tol": 1e-9, "max_iter": pick(rng, 1, 2, 3)}


def compare_stm(ours, theirs, _):
    shared = min(len(ours.objectives), len(theirs.objectives))
    np.testing.assert_allclose(ours.objectives[:shared], theirs.objectives[:shared], rtol=1e-4)
    assert ours.objectives[-1] == pytest.approx(theirs.objectives[-1], rel=1e-4)
    assert ours.bias == pytest.approx(theirs.bias, abs=1e-3)
    weights = (functools.reduce(np.multiply.outer, side.factors) for side in (ours, theirs))
    np.testing.assert_allclose(*weights, atol=1e-3)


def draw_problems(rng, n_rows, n_classes, one_vs_one=True):
    labels = rng.permutation(np.arange(n_rows) % n_classes)
    C = rng.uniform(0.1, 1, n_rows)
    C[0] *= pick(rng, 0, 1)
    return BinaryProblems(labels, n_classes, C, one_vs_one=one_vs_one)


def thin(rng, n_rows, n_features, dtype):
    """Return sparse rows with one full column, which gets centred."""
    X = values(rng, (n_rows, n_features), dtype) * (rng.random((n_rows, n_features)) < 0.05)
    X[:, 0] = 5 + rng.random(n_rows)
    return sparse.csr_array(X)


def draw_svc(rng, dtype):
    kernel, case = pick(rng, *KERNELS), pick(rng, "float32", "sparse", *["small"] * 10)
    X, tol = values(rng, (pick(rng, 11, 17, 33, 65), size(rng)), dtype) / 4, 1e-7
    if case == "float32":
        X = values(rng, (MIN_FLOAT32_GRAM_ROWS + 3, pick(rng, 3, 9)), dtype) + 100
        kernel, tol = "rbf", 1e-5
    elif case == "sparse":  # too large to be made dense
        X, kernel = thin(rng, 21, 5000, dtype) / 16, pick(rng, "linear", "rbf")
    elif kernel == "precomputed":
        X = (X @ X.T + np.eye(len(X))).astype(dtype)
    n_classes = pick(rng, 2, 3) if case == "float32" else pick(rng, 2, 3, 5)
    return {
        "X": X,
        "problems": draw_problems(rng, X.shape[0], n_classes, pick(rng, True, True, False)),
        "kernel": kernel,
        "gamma": (1e-3 if kernel == "sigmoid" else 1) / min(X.shape[1], 65),
        "coef0": -0.5 if kernel == "sigmoid" else 1.0,
        "degree": pick(rng, 2, 3),
        "tol": tol,
        "max_iter": None,
        # The whole matrix and batches of small problems; or evictions, and rows packed anew.
        "cache_size": pick(rng, 200, 200, 0.005),
    }


def compare_svc(ours, theirs, arguments):
    X, problems, model = arguments["X"], arguments["problems"], ours.model
    is_float32 = X.shape[0] >= MIN_FLOAT32_GRAM_ROWS
    assert bool(len(model.centre)) == (is_float32 or sparse.issparse(X))
    assert ours.converged.all()
    objectives, biases = np.transpose([(each.objective, each.bias) for each in theirs])
    np.testing.assert_allclose(ours.objective, objectives, rtol=1e-6 if is_float32 else 1e-7)
    np.testing.assert_allclose(ours.bias, biases, atol=1e-4)

    # Multipliers need not be unique, but the weights that they give are.
    beta = sparse.csr_array(tuple(model.dual_coef), (len(theirs), len(model.support))).toarray()
    for machine, solution in enumerate(theirs):
        rows, y, _ = problems[machine]
        if arguments["kernel"] == "linear":
            weights = (solution.alpha * y) @ X[rows]
            np.testing.assert_allclose(ours.coef[machine], weights, atol=1e-4)
            np.testing.assert_allclose(beta[machine] @ model.vectors, weights, atol=1e-4)
        elif arguments["kernel"] == "precomputed":
            spread = np.zeros(X.shape[0])
            spread[model.support] = beta[machine]
            np.testing.assert_allclose(spread[rows], solution.alpha * y, atol=1e-5)


def signs_as_number(scores):
    return (scores > 0) @ 2 ** np.arange(scores.shape[1])


def draw_decision_values(rng, dtype):
    kernel, case = pick(rng, *KERNELS), pick(rng, "float32", "prefilter", "sparse", *["plain"] * 4)
    n_rows, n_vectors, n_features, n_machines = size(rng), size(rng), size(rng), pick(rng, 1, 3, 6)
    vectors, centre = values(rng, (n_vectors, n_features), dtype), np.empty(0)
    if case in ("float32", "prefilter"):
        kernel, centre = "rbf", rng.normal(size=n_features)
    if case == "prefilter":
        n_rows += MIN_SVM_PREFILTER_ROWS
    X, support = values(rng, (n_rows, n_features), dtype), rng.integers(n_features, size=n_vectors)
    if kernel == "precomputed":
        vectors = np.empty((0, 0))
    elif case == "sparse":
        vectors, centre = thin(rng, n_vectors, n_features, dtype), np.zeros(n_features)
        centre[0] = 5.0 * (kernel == "rbf")
    beta = rng.normal(size=(n_machines, n_vectors)) * (rng.random((n_machines, n_vectors)) < 0.7)
    beta = sparse.csr_array(beta)
    function = check_kernel(kernel, 0.5 / n_features, 0.3, pick(rng, 0, 2, 3))
    model = SVMModel.of(
        kernel, function, support, vectors, centre, (beta.data, beta.indices, beta.indptr)
    )
    arguments = {"model": model, "bias": rng.normal(size=n_machines), "finish": np.asarray}
    if case == "prefilter" and dtype == np.float64:
        # The first row lies so near every boundary that only float64 can place it.
        first = beta @ np.exp(-function.gamma * np.square(vectors - X[0]).sum(axis=1))
        bias = rng.choice([-1e-11, 1e-11], n_machines) - first
        arguments |= {"bias": bias, "finish": signs_as_number, "by_sign": True}
    return arguments | {"X": pick(rng, X, X, sparse.csr_array(X))}


def compare_decision_values(ours, theirs, arguments):
    may_round = len(arguments["model"].centre) and arguments["X"].dtype == np.float32
    assert_close(ours, theirs, np.float32 if may_round else np.float64)


def draw_votes(rng, dtype):
    n_classes = pick(rng, 2, 3, 4, 7)
    scores = values(rng, (size(rng), n_classes * (n_classes - 1) // 2), float)
    scores[rng.random(scores.shape) < 0.1] = 0
    class_sizes = rng.integers(1, 4, n_classes).astype(dtype)
    return {"scores": scores, "class_sizes": class_sizes, "by_size": pick(rng, True, True, False)}


def draw_folded(rng, dtype):
    n_rows, n_classes = pick(rng, 9, 17, 33), pick(rng, 2, 3)
    if rng.random() < 0.03:  # for the decomposition solver
        n_rows, n_classes = MAX_SMALL_PROBLEM + 3, 2
    shape, problems = pick(rng, (2, 3), (5, 2), (2, 2, 2)), draw_problems(rng, n_rows, n_classes)
    n_cells, n_spare = np.prod(shape), pick(rng, 0, 1)
    cells = np.array([rng.permutation(n_cells)[n_spare:] for _ in range(len(problems))])
    means = 2 * rng.normal(size=(n_classes, cells.shape[1]))
    X = (means[problems.labels] + rng.normal(size=(n_rows, cells.shape[1]))).astype(dtype)
    X = pick(rng, X, sparse.csr_array(X * (rng.random(X.shape) < 0.8)))
    return {
        "X": X,
        "problems": problems,
        "shape": shape,
        "cells": cells,
        "tol": 1e-9,
        "max_iter": 2,
    }


def compare_folded(ours, theirs, arguments):
    for machines in zip(ours[0], theirs[0], strict=True):
        compare_stm(*machines, arguments)
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-3)


TWINS = {
    "solve_svm": (draw_svm, compare_svm),
    "solve_stm": (draw_stm, compare_stm),
    "train_svc": (draw_svc, compare_svc),
    "train_stm": (draw_folded, compare_folded),
    "decision_values": (draw_decision_values, compare_decision_values),
    "vote": (draw_votes, lambda ours, theirs, _: assert_close(ours, theirs)),
}
