import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fastpr import reference
from fastpr.backend import competitive_epoch, nearest

from ..datasets import load_table
from ..helpers import peak_bytes

SCIPY_NAMES = {"euclidean": "euclidean", "cosine": "cosine", "manhattan": "cityblock"}


def test_worked_example():
    index, _ = nearest([[-0.3, 0.1, -0.2]], [[0, 0, 0], [1, 1, 1], [-1, -1, -1]])
    assert index.tolist() == [0]


@pytest.mark.parametrize("metric", SCIPY_NAMES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_features", "offset"), [(3, 0), (16, 0), (16, 300), (130, 10)])
def test_agrees_with_scipy(metric, dtype, n_features, offset):
    rng = np.random.default_rng(0)
    X, prototypes = ((rng.random((n, n_features)) + offset).astype(dtype) for n in (30_001, 101))
    expected = cdist(X, prototypes, SCIPY_NAMES[metric])
    index, distance = nearest(X, prototypes, metric=metric)
    np.testing.assert_array_equal(index, expected.argmin(axis=1))
    np.testing.assert_allclose(distance, expected.min(axis=1), rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("metric", SCIPY_NAMES)
@pytest.mark.parametrize("stray", [0, 1e7, 1e30])
def test_rows_too_close_to_a_boundary_for_float32(metric, stray):
    rng = np.random.default_rng(1)
    prototypes = rng.normal(size=(21, 6))
    prototypes /= np.linalg.norm(prototypes, axis=1, keepdims=True)
    X = prototypes[rng.integers(20, size=(700, 2))].mean(axis=1) + rng.normal(0, 1e-9, (700, 6))
    prototypes[-1] += stray
    np.testing.assert_array_equal(
        nearest(X, prototypes, metric=metric)[0], reference.nearest(X, prototypes, metric=metric)[0]
    )


def test_real_ties_go_to_the_lowest_index():
    X = load_table("letter", scaled=False)[0].astype(np.float32)
    squares = cdist(X, X[:300], "sqeuclidean")
    assert ((squares == squares.min(axis=1, keepdims=True)).sum(axis=1) > 1).sum() > 100
    np.testing.assert_array_equal(nearest(X, X[:300])[0], squares.argmin(axis=1))


@pytest.mark.parametrize("repeats", [1, 5000])
def test_no_cancellation_far_from_the_origin(repeats):
    points = np.array([[-30001], [-30000], [30000], [30001]], np.float32)
    index, distance = nearest(np.tile(points, (repeats, 1)), points)
    assert index.tolist() == [0, 1, 2, 3] * repeats
    assert not distance.any()


@pytest.mark.parametrize("scale", [1e-140, 1e-40, 1e40, 1e140])
def test_scales_beyond_float32(scale):
    rng = np.random.default_rng(2)
    X, prototypes = rng.normal(size=(2000, 5)), rng.normal(size=(30, 5))
    for metric in SCIPY_NAMES:
        expected = nearest(X, prototypes, metric=metric)[0]
        np.testing.assert_array_equal(
            nearest(X * scale, prototypes * scale, metric=metric)[0], expected
        )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_scales_beyond_float64_squares_are_refused(metric, scale):
    X = np.random.default_rng(3).normal(size=(2000, 5)) * scale
    with pytest.raises(ValueError, match="rescale"):
        nearest(X, X[:30] * 1.5, metric=metric)


def test_cosine_ignores_length():
    units = [[10, 0], [1, 1]]
    assert nearest([[2, 0]], units, metric="cosine")[0] == [0]
    moved = competitive_epoch([[2, 0]], units, learning_rate=0.5, metric="cosine")
    assert moved.tolist() == [[6, 0], [1, 1]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_memory_is_the_result_and_little_else(dtype):
    X = np.random.default_rng(4).random((200_000, 32)).astype(dtype)
    _, peak = peak_bytes(lambda: nearest(X, X[:200]))
    assert peak < 16 * len(X) + X.nbytes / 10
