import numpy as np
import pytest

from . import pick, size, values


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


TWINS = {"solve_svm": (draw_svm, compare_svm)}
