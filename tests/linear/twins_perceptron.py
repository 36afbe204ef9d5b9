import numpy as np
from scipy import sparse

from fastpr.backend.linear import PenalizedUnits, check_penalty

from ..draws import assert_close, pick, size, some_order, values


def draw_perceptron(rng, dtype):
    n_rows, n_features, ties = size(rng, 0), size(rng), pick(rng, False, True)
    n_classes = pick(rng, 2, 2, 3, 9, 17)
    X = values(rng, (n_rows, n_features), dtype, ties=ties)
    X[:, 1:] *= rng.random((n_rows, n_features - 1)) < 0.6
    shape = pick(rng, (n_features + 1,), (1, n_features + 1), (n_classes, n_features + 1))
    arguments = {
        "X": pick(rng, np.asarray, sparse.csr_array, sparse.csc_matrix)(X),
        "y": rng.integers(n_classes if shape[:-1] == (n_classes,) else 2, size=n_rows),
        "weights": values(rng, shape, pick(rng, dtype, float), ties=ties) * pick(rng, 0, 1),
        "learning_rate": 0.5 if ties else rng.uniform(0.1, 1),
        "rule": pick(rng, "online", "batch"),
        "order": some_order(rng, n_rows),
        "sample_weight": pick(rng, None, rng.integers(3, size=n_rows)),
    }
    if pick(rng, False, True):
        arguments["offset"] = values(rng, n_features, float, ties=ties)
        arguments["scale"] = rng.choice([0.5, 1, 2], n_features)
    return arguments


def compare_perceptron(ours, theirs, arguments):
    assert ours.errors == theirs.errors
    assert_close(ours.weights, theirs.weights)
    assert_close(ours.mean_weights, theirs.mean_weights, ours.weights.dtype)
    if arguments["rule"] == "online" and "offset" not in arguments:
        np.testing.assert_array_equal(ours.weights, theirs.weights)


def draw_penalized(rng, dtype):
    n_rows, n_features, n_classes = size(rng), size(rng), pick(rng, 2, 3, 5)
    X = values(rng, (n_rows, n_features), dtype) * (rng.random((n_rows, n_features)) < 0.6)
    shape = (n_classes if n_classes > 2 else 1, n_features)
    penalty = pick(rng, "l1", "l2", "elasticnet"), pick(rng, 0, 0.01, 1, 3), 0.3
    weights, paid = rng.normal(size=(shape[0], n_features + 1)), rng.normal(0, 0.01, shape)
    return {
        "X": pick(rng, np.asarray, sparse.csr_array)(X),
        "y": rng.integers(n_classes, size=n_rows),
        "sample_weight": rng.random(pick(rng, 0, n_rows)),
        "class_weight": rng.random(n_classes),
        "order": rng.integers(n_rows, size=size(rng)),
        "step": check_penalty(*penalty, 0.7, pick(rng, 0.0, 0.7)),
        "start": PenalizedUnits(weights, paid, 5),
        "active": pick(rng, [0], list(range(shape[0]))),
    }


def compare_penalized(ours, theirs, _):
    assert (ours[0][2], ours[1]) == (theirs[0][2], theirs[1])
    for own, other in zip((*ours[0][:2], ours[2]), (*theirs[0][:2], theirs[2]), strict=True):
        assert_close(own, other)


TWINS = {
    "perceptron_epoch": (draw_perceptron, compare_perceptron),
    "penalized_epoch": (draw_penalized, compare_penalized),
}
