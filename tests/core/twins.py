import numpy as np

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


TWINS = {"class_moments": (draw_moments, compare_moments)}
