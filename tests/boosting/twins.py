import numpy as np

from ..draws import assert_close, pick, size, values


def rows_with_nan(rng, dtype, extra_size=1):
    X = values(rng, (size(rng, extra_size), pick(rng, 1, 2, 5)), dtype, ties=pick(rng, False, True))
    X[rng.random(X.shape) < pick(rng, 0, 0, 0.2, 0.9)] = np.nan
    return X


def draw_search(rng, dtype):
    X = rows_with_nan(rng, dtype)
    counts = rng.integers(3, size=len(X))
    counts[0] = 1
    return {
        "X": X,
        "y": rng.integers(pick(rng, 2, 2, 3, 7), size=len(X)),
        "sample_weight": pick(rng, None, counts, rng.random(len(X))),
        "criterion": pick(rng, "error", "gini"),
    }


def same_stump(ours, theirs, _):
    assert ours == theirs


def draw_stumps(rng, dtype):
    X, n_stumps, n_classes = rows_with_nan(rng, dtype, 0), size(rng, 0), pick(rng, 2, 5)
    stumps = (
        rng.integers(X.shape[1], size=n_stumps),
        rng.choice([-1, 0, 0.3, 1, np.inf], n_stumps),
        rng.random(n_stumps) < 0.5,
        *rng.integers(n_classes, size=(2, n_stumps)),
    )
    return {"X": X, "stumps": stumps, "n_classes": n_classes}


def draw_votes(rng, dtype):
    arguments = draw_stumps(rng, dtype)
    return arguments | {"votes": rng.random(len(arguments["stumps"][0]))}


def same_predictions(ours, theirs, _):
    assert [stage.tolist() for stage in ours] == list(theirs)


TWINS = {
    "best_stump": (draw_search, same_stump),
    "stump_predictions": (draw_stumps, same_predictions),
    "stump_votes": (draw_votes, lambda ours, theirs, _: assert_close(ours, theirs)),
}
