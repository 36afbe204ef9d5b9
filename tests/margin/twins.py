import functools

import numpy as np
import pytest
from scipy import sparse

from ..draws import pick, size, values


def draw_svm(rng, dtype):
    n_rows, n_features = size(rng, 0), size(rng)
    X = values(rng, (n_rows, n_features), dtype, ties=pick(rng, False, True)) / 4
    y = rng.choice([-1, 1], n_rows)
    C = pick(rng, 0.05, 1.0, rng.choice([0, 0.5, 2], n_rows))
    kernel = pick(rng, "linear", "poly", "rbf", "sigmoid", "precomputed")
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


TWINS = {"solve_svm": (draw_svm, compare_svm), "solve_stm": (draw_stm, compare_stm)}
