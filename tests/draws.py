"""Random arguments for the twins of tests/test_twins.py."""

import numpy as np

# Around each vector width, panel and group; mostly no multiple of any.
SIZES = (1, 2, 3, 5, 7, 8, 9, 15, 17, 31, 33, 37, 65)


def pick(rng, *options):
    return options[rng.integers(len(options))]


def size(rng, *more):
    return pick(rng, *SIZES, *more)


def values(rng, shape, dtype, *, ties=False):
    return (rng.integers(-2, 3, shape) if ties else rng.normal(size=shape)).astype(dtype)


def some_order(rng, n_rows):
    return pick(rng, None, rng.permutation(n_rows), rng.integers(max(n_rows, 1), size=n_rows // 2))


def schedule(rng, order, n_rows, lowest, highest):
    n_steps = n_rows if order is None else len(order)
    return pick(rng, rng.uniform(lowest, highest), rng.uniform(lowest, highest, n_steps))


def assert_close(ours, theirs, dtype=None):
    assert ours.dtype == theirs.dtype
    assert ours.shape == theirs.shape
    tolerance = 2e-5 if (dtype or ours.dtype) == np.float32 else 1e-11
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def draw_classes(rng, n_rows):
    n_classes = pick(rng, 1, 2, 3, 9)
    return {
        "y": pick(rng, None, *[rng.integers(n_classes, size=n_rows)] * 3),
        "sample_weight": pick(rng, None, rng.integers(3, size=n_rows), rng.random(n_rows)),
        "n_classes": pick(rng, None, n_classes + 1),
    }


def with_missing(rng, X):
    return np.where(rng.random(X.shape) < 0.3, np.nan, X).astype(X.dtype)
