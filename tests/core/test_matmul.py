import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastpr import threads
from fastpr.backend.core.matmul import linear_scores

from ..helpers import peak_bytes

LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    lambda X: np.asfortranarray(np.repeat(X, 2, axis=0))[::2],
    lambda X: X.astype(X.dtype.newbyteorder()),
]
# Rows, features and outputs, on both sides of each panel, depth, group and block.
SHAPES = [
    (31, 900, 2),
    (32, 900, 1),
    (33, 700, 5),
    (30_001, 1, 1),
    (20_001, 3, 4),
    (700, 17, 13),
    (1500, 129, 9),
    (95, 260, 17),
    (200, 133, 2),
    (301, 340, 331),
]


def problem(n_rows, n_features, n_outputs):
    rng = np.random.default_rng(n_rows)
    coef = rng.normal(size=(n_outputs, n_features)) / n_features**0.5
    return rng.integers(200, size=(n_rows, n_features)), coef, rng.normal(size=n_outputs)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(("given", "wanted"), ["dd", "ff", "fd", "Bd", "qd"])
def test_agrees_with_numpy_in_every_layout(shape, given, wanted):
    X, coef, intercept = problem(*shape)
    centre, scale = X.mean(axis=0), np.abs(intercept)
    expected = (X - centre) @ coef.T * scale + intercept
    options = {"centre": centre, "scale": scale, "dtype": np.dtype(wanted)}
    for layout in LAYOUTS:
        scores = linear_scores(layout(X.astype(given)), layout(coef), intercept, **options)
        assert scores.dtype == wanted
        assert_allclose(scores, expected, atol=1e-3 if wanted == "f" else 1e-11)


def test_bits_depend_on_neither_threads_nor_layout():
    X, coef, intercept = problem(5000, 300, 7)
    with threads(1):
        expected = linear_scores(X / 7, coef, intercept)
    with threads(3):
        assert_array_equal(linear_scores(np.asfortranarray(X / 7), coef, intercept), expected)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("cell", [(0, 0), (517, 128), (-1, -1)])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "NaN"), (1e308, "large")])
def test_refuses_any_bad_value(order, cell, value, cause):
    X = np.ones((1001, 131), order=order)
    X[cell] = value
    with pytest.raises(ValueError, match=cause):
        linear_scores(X, np.full((2, 131), 9.0 * (cause == "large")), None)


def test_refuses_weights_of_another_width():
    with pytest.raises(ValueError, match="131 features"):
        linear_scores(np.ones((1001, 131)), np.ones((2, 130)), None)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_never_converts_the_whole_table(layout):
    X, coef = layout(np.ones((20_000, 300))), np.ones((1, 300))
    with threads(2):
        assert peak_bytes(lambda: linear_scores(X, coef, None))[1] < X.nbytes / 4
