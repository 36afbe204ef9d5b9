import numpy as np

from ..draws import assert_close, draw_classes, pick, size, values, with_missing


def draw_categories(rng, dtype, shape):
    codes = rng.integers(-2, pick(rng, 0, 3, 9), shape)
    mixed = np.array([None, "b", "a", 3, 2.5, np.nan, "é", True, 0, -4, "3"], object)
    return pick(
        rng,
        codes.astype(pick(rng, np.int64, np.int8, ">i4", bool)),
        codes * 10**17,
        with_missing(rng, codes.astype(dtype)),
        with_missing(rng, (codes / 2).astype(dtype)),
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


def draw_scores(rng, dtype):
    scores = values(rng, (size(rng, 0), size(rng)), dtype, ties=pick(rng, False, True))
    scores[rng.random(scores.shape) < pick(rng, 0, 0.8)] = -np.inf
    return {"scores": scores}


def compare_scores(ours, theirs, _):
    assert_close(ours, theirs)


TWINS = {
    "best_classes": (draw_scores, compare_scores),
    "count_categories": (draw_counts, compare_counts),
    "category_scores": (draw_category_scores, compare_scores),
}
