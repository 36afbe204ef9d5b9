from ..draws import assert_close, pick, size, values, with_missing


def draw_gaussian_scores(rng, dtype):
    shape, offset = (size(rng), size(rng)), pick(rng, 0, 1000)
    return {
        "X": with_missing(rng, values(rng, (pick(rng, 0, 1, 7), shape[1]), dtype) + offset),
        "means": values(rng, shape, pick(rng, dtype, float)) + offset,
        "variances": rng.uniform(0.01, 4, shape).astype(dtype),
    }


TWINS = {
    "gaussian_scores": (draw_gaussian_scores, lambda ours, theirs, _: assert_close(ours, theirs))
}
