import numpy as np
from scipy import sparse

from fastpr.backend.margin import BinaryProblems, check_limits, check_objective
from fastpr.backend.margin.linear_svm import MIN_DESCENT_COLUMNS

from ..draws import pick

OBJECTIVES = [("hinge", "l2"), ("squared_hinge", "l2"), ("squared_hinge", "l1")]
TOL = 1e-8


def draw_rows(rng, dtype, n_rows, fewest=1):
    """Return short rows for Newton's method, or long ones for coordinate descent."""
    n_features = pick(rng, fewest, 2, 3, 5, 9, 17, MIN_DESCENT_COLUMNS + 3)
    X = rng.normal(size=(n_rows, n_features)) / n_features**0.25
    if n_features > MIN_DESCENT_COLUMNS:
        X[:, 9:-9] = 0  # which the reference's descent is quick on
    return pick(rng, np.asarray, np.asarray, sparse.csr_array)(X.astype(dtype))


def draw_linear_svm(rng, dtype):
    n_rows, (loss, penalty) = pick(rng, 2, 5, 9, 17), pick(rng, *OBJECTIVES)
    C = rng.uniform(0.1, 1, n_rows)
    C[2:3] *= pick(rng, 0, 1)
    return {
        "X": draw_rows(rng, dtype, n_rows),
        "y": np.resize([-1, 1], n_rows),
        "C": C,
        "loss": loss,
        "penalty": penalty,
        "intercept_scaling": pick(rng, 0.0, 0.5, 1.0, np.inf),
        "tol": TOL,
    }


def compare_linear_svm(ours, theirs, arguments):
    assert ours.converged
    assert theirs.converged
    np.testing.assert_allclose(ours.coef, theirs.coef, atol=1e-5)
    np.testing.assert_allclose(ours.alpha, theirs.alpha, atol=1e-4)
    # Without a row on the margin, a free bias has a range of optima.
    is_inside = (theirs.alpha > 0) & (theirs.alpha < arguments["C"])
    if arguments["intercept_scaling"] < np.inf or arguments["loss"] != "hinge" or is_inside.any():
        np.testing.assert_allclose(ours.bias, theirs.bias, atol=1e-5)


def draw_classes(rng, dtype, fewest=1):
    n_classes = pick(rng, 2, 2, 3, 3, 3, 4, 9)
    labels = np.arange(n_classes + pick(rng, 0, 3)) % n_classes
    base_C = rng.uniform(0.1, 1, len(labels))
    C = base_C * rng.uniform(0.5, 1.5, n_classes)[labels]
    return {
        "X": draw_rows(rng, dtype, len(labels), fewest),
        "problems": BinaryProblems(labels, n_classes, C, one_vs_one=False, base_C=base_C),
        "limits": check_limits(TOL, 1000, 0),
    }


def draw_linear_svc(rng, dtype):
    objective = check_objective(*pick(rng, *OBJECTIVES), pick(rng, 0, 0.5))
    return draw_classes(rng, dtype) | {"objective": objective}


def draw_joint(rng, dtype):
    # On a single feature the reference can take seconds.
    return draw_classes(rng, dtype, fewest=4) | {"intercept_scaling": pick(rng, 0.0, 0.5)}


def compare_machines(ours, theirs, _):
    assert ours.converged
    np.testing.assert_allclose(ours.coef, theirs[0], atol=1e-5)
    np.testing.assert_allclose(ours.bias, theirs[1], atol=1e-5)


TWINS = {
    "solve_linear_svm": (draw_linear_svm, compare_linear_svm),
    "train_linear_svc": (draw_linear_svc, compare_machines),
    "train_crammer_singer": (draw_joint, compare_machines),
}
