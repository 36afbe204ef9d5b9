import numpy as np

from ..draws import assert_close, pick, size, values


def draw_classes(rng, n_rows):
    n_classes = pick(rng, 1, 2, 3, 9)
    return {
        "y": pick(rng, None, *[rng.integers(n_classes, size=n_rows)] * 3),
        "sample_weight": pick(rng, None, rng.integers(3, size=n_rows), rng.random(n_rows)),
        "n_classes": pick(rng, None, n_classes + 1),
    }


def with_gaps(rng, X):
    return np.where(rng.random(X.shape) < 0.3, np.nan, X).astype(X.dtype)


def draw_moments(rng, dtype):
    n_features = size(rng)
    n_rows = size(rng, 0, *[300] * 5 * (n_features < 20))
    X = values(rng, (n_rows, n_features), dtype, ties=pick(rng, False, True)) + pick(rng, 0, 100)
    products = pick(rng, "none", "none", "pooled", "each")
    skip_missing = products == "none" and pick(rng, False, True)
    return {
        "X": with_gaps(rng, X) if skip_missing else X.astype(pick(rng, dtype, dtype, ">i2")),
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


def draw_categories(rng, dtype, shape):
    codes = rng.integers(-2, pick(rng, 0, 3, 9), shape)
    mixed = np.array([None, "b", "a", 3, 2.5, np.nan, "é", True, 0, -4, "3"], object)
    return pick(
        rng,
        codes.astype(pick(rng, np.int64, np.int8, ">i4", bool)),
        codes * 10**17,
        with_gaps(rng, codes.astype(dtype)),
        with_gaps(rng, (codes / 2).astype(dtype)),
        codes.astype(str),
        mixed[codes].tolist() if shape[0] else codes,
    )


def draw_counts(rng, dtype):
    n_rows = size(rng, 0, 200, 200)
    return {"X": draw_categories(rng, dtype, (n_rows, size(rng))), **draw_classes(rng, n_rows)}


def compare_counts(ours, theirs, _):
    assert ours.categories == theirs.categories
    for a, b in zip(ours.counts, theirs.counts, strict=True):
        assert_close(a, b)


def draw_category_scores(rng, dtype):
    n_columns, n_classes = pick(rng, 1, 2, 9), size(rng)
    known = pick(rng, [-2, -1, 0, 1, 5], [-2, 0, 1, 5], [0.5, -1, "a", "-1", "3", 3, 10**17])
    categories = [[v for v in known if rng.random() < 0.8] for _ in range(n_columns)]
    return {
        "X": draw_categories(rng, dtype, (size(rng, 0, 200), n_columns)),
        "categories": categories,
        "tables": [values(rng, (len(column), n_classes), dtype) for column in categories],
    }


def draw_gaussian_scores(rng, dtype):
    shape, offset = (size(rng), size(rng)), pick(rng, 0, 1000)
    return {
        "X": with_gaps(rng, values(rng, (pick(rng, 0, 1, 7), shape[1]), dtype) + offset),
        "means": values(rng, shape, pick(rng, dtype, float)) + offset,
        "variances": rng.uniform(0.01, 4, shape).astype(dtype),
    }


def compare_scores(ours, theirs, _):
    assert_close(ours, theirs)


TWINS = {
    "class_moments": (draw_moments, compare_moments),
    "count_categories": (draw_counts, compare_counts),
    "category_scores": (draw_category_scores, compare_scores),
    "gaussian_scores": (draw_gaussian_scores, compare_scores),
}
