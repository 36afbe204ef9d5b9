import numpy as np
from scipy import sparse

from fastpr.backend.core import readonly

from ..draws import assert_close, draw_classes, pick, size, values, with_missing


def draw_moments(rng, dtype):
    n_features = size(rng)
    n_rows = size(rng, 0, *[300] * 5 * (n_features < 20))
    X = values(rng, (n_rows, n_features), dtype, ties=pick(rng, False, True)) + pick(rng, 0, 100)
    products = pick(rng, "none", "none", "pooled", "each")
    skip_missing = products == "none" and pick(rng, False, True)
    return {
        "X": with_missing(rng, X) if skip_missing else X.astype(pick(rng, dtype, dtype, ">i2")),
        "products": products,
        "skip_missing": skip_missing,
        "single_precision": pick(rng, False, True),
        **draw_classes(rng, n_rows),
    }


def compare_moments(ours, theirs, arguments):
    assert ours._fields == theirs._fields
    for a, b in zip(ours[:-1], theirs[:-1], strict=True):
        assert_close(a, b)
    scale = 1 + theirs.scatter.sum(axis=0).max()
    dtype = np.float32 if arguments["single_precision"] else np.float64
    assert_close(ours.products / scale, theirs.products / scale, dtype)


def draw_columns(rng, dtype):
    X = values(rng, (size(rng), size(rng)), dtype) + pick(rng, 0, 100)
    X *= rng.random(X.shape) < pick(rng, 0.2, 0.9, 1)
    weights = pick(rng, np.empty(0), rng.integers(3, size=len(X)) + (np.arange(len(X)) == 0))
    return {
        "X": pick(rng, X, *[sparse.csr_array(X)] * 3),
        "sample_weight": readonly(weights, float),
    }


def compare_each(ours, theirs, _):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-10, atol=1e-10)


def draw_scores(rng, dtype):
    # The larger ones go through the panels, and the others to NumPy.
    shape = pick(
        rng,
        (size(rng, 0), size(rng), size(rng)),
        (7001, 2, 1),
        (160, 133, 2),
        (1001, 3, 17),
        (777, 17, 9),
    )
    n_rows, n_features, n_scores = shape
    X = values(rng, (n_rows, n_features), dtype)
    arguments = {
        "X": X,
        "coef": values(rng, (n_scores, n_features), float) / n_features,
        "intercept": pick(rng, None, values(rng, n_scores, float)),
    }
    if n_rows and pick(rng, False, False, True):
        return arguments | {"X": sparse.csr_array(X * (X > 0.5))}
    return arguments | {
        "centre": pick(rng, None, values(rng, n_features, float)),
        "scale": pick(rng, None, rng.random(n_scores)),
        "dtype": np.dtype(pick(rng, dtype, float)),
    }


def draw_canonical(rng, dtype):
    X = sparse.csr_array(values(rng, (size(rng), size(rng)), dtype, ties=True))
    part = pick(rng, X.indices, X.indptr)
    if len(part):
        part[rng.integers(len(part))] += pick(rng, 0, 0, -1, 1, -99, 99)
    return {"csr": X}


def draw_finite(rng, dtype):
    array = values(rng, size(rng, 30_000), dtype)
    array[rng.integers(len(array))] = pick(rng, np.finfo(dtype).max, 0, np.nan, np.inf, -np.inf)
    return {"array": array}


def draw_indices(rng, dtype):
    indices = rng.integers(9, size=size(rng, 4000), dtype=f"i{np.dtype(dtype).itemsize}")
    indices[rng.integers(len(indices))] = pick(rng, -1, 0, 8, 9)
    return {"indices": indices, "stop": 9}


def equal(ours, theirs, _):
    np.testing.assert_array_equal(ours, theirs, strict=True)


TWINS = {
    "all_below": (draw_indices, equal),
    "all_finite": (draw_finite, equal),
    "class_moments": (draw_moments, compare_moments),
    "column_moments": (draw_columns, compare_each),
    "has_canonical_format": (draw_canonical, equal),
    "linear_scores": (draw_scores, lambda ours, theirs, _: assert_close(ours, theirs)),
}
