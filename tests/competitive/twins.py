import numpy as np
from scipy import sparse

from fastpr.backend import WinnerSums
from fastpr.backend.competitive.codes import find_origin, make_encoding
from fastpr.backend.competitive.kd_tree import build_tree
from fastpr.backend.core import Chunks, readonly

from ..draws import assert_close, pick, schedule, size, some_order, values

METRICS = ("euclidean", "cosine", "manhattan")


def draw_nearest(rng, dtype):
    n_features, ties = size(rng, 4), pick(rng, False, True)
    # The largest sizes go through the prefilter, and the others straight to float64.
    n_rows, n_prototypes = pick(rng, (size(rng, 0), size(rng)), (257, 37), (1201, 9), (33, 290))
    offset, scale = pick(rng, (0, 1), (0, 1), (30000, 1), (0, 1e-20), (1e20, 1e16), (0, 0.1))
    X, prototypes = (
        (values(rng, (count, n_features), float, ties=ties) * scale + offset).astype(dtype)
        for count in (n_rows, n_prototypes)
    )
    return {"X": X, "prototypes": prototypes, "metric": pick(rng, *METRICS)}


def compare_nearest(ours, theirs, arguments):
    np.testing.assert_array_equal(ours[0], theirs[0], strict=True)
    rounding = 1e-14 if arguments["metric"] == "cosine" else 0
    np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-13, atol=rounding, strict=True)


def draw_search(rng, dtype):
    if pick(rng, False, True):
        return draw_planned_search(rng, dtype)
    n_features, metric = size(rng), pick(rng, *METRICS)
    n_rows, n_prototypes = pick(rng, (size(rng), 1 + size(rng)), (150, 37))
    X = values(rng, (n_rows, n_features), dtype)
    # With one known feature, every cosine ties.
    kind = pick(rng, "plain", "integers", "missing", "sparse") if n_features > 8 else "plain"
    if kind == "integers":
        X = (X * 9).astype(np.int16 if dtype == np.float32 else np.int64)
    elif kind == "missing":
        X[rng.random(X.shape) < 0.05] = X[n_rows // 2] = np.nan
    elif kind == "sparse" and metric != "manhattan":
        X[:, 2:] *= rng.random(X[:, 2:].shape) < 0.4
        X = sparse.csr_array(X)
    return {
        "X": X,
        "prototypes": values(rng, (n_prototypes, n_features), dtype),
        "metric": metric,
        "ignore_nan": kind == "missing",
        "runner_up": pick(rng, False, True),
    }


def some_encoding(rng, X, metric):
    """Any origin and any axes must do."""
    n_features = X.shape[1]
    count = pick(rng, 0, 32) if n_features > 31 else 0
    axes = pick(rng, np.eye(n_features), np.linalg.qr(rng.normal(size=(n_features,) * 2))[0])
    origin = find_origin(METRICS.index(metric), X)
    return make_encoding(origin, axes[:, :count], rng.uniform(0.001, 0.5))


def draw_planned_search(rng, dtype):
    arguments = draw_nearest(rng, dtype)
    X, prototypes, metric = arguments.values()
    if metric == "manhattan" or (metric == "euclidean" and pick(rng, False, True)):
        return arguments | {"plan": build_tree(prototypes.astype(float))}
    if len(X) < 40:
        X, prototypes = (np.tile(rows, 40 // X.shape[1] + 1) for rows in (X, prototypes[:40]))
    plan = some_encoding(rng, prototypes, metric)
    return {"X": X, "prototypes": prototypes, "metric": metric, "plan": plan}


def draw_unit_sums(rng, dtype):
    n_features, has_missing = size(rng), pick(rng, False, True)
    arguments = {
        "prototypes": values(rng, (size(rng), n_features), dtype),
        "metric": pick(rng, *(METRICS if n_features > 8 else METRICS[::2])),
        "has_missing": has_missing,
        "weighted": pick(rng, False, True),
    }
    if arguments["metric"] != "cosine":
        arguments["origin"] = pick(rng, None, np.resize([0.5, 0], n_features))
        arguments["fence"] = pick(rng, None, np.outer([-1, 0.5], np.ones(n_features)))
    return arguments


def compare_unit_sums(ours, theirs, arguments):
    prototypes = arguments["prototypes"]
    rng = np.random.default_rng(prototypes.size)
    X = values(rng, (size(rng, 200), prototypes.shape[1]), prototypes.dtype)
    X[rng.random(X.shape) < 0.1 * arguments["has_missing"]] = np.nan
    weights = readonly(rng.integers(3, size=len(X)) / 2)
    (*sums, error), (*expected, wanted) = Chunks(X, weights).reduce(ours, None), theirs(X, weights)
    compare_each(sums, expected, arguments)
    np.testing.assert_allclose(error, wanted, 1e-9, 1e-12)


def draw_means(rng, dtype):
    n_units, n_features, n_axes = size(rng), size(rng), pick(rng, 1, 2)
    counts = rng.integers(3, size=(n_units, pick(rng, 1, n_features))).astype(float)
    return {
        "totals": WinnerSums(values(rng, (n_units, n_features), float) * counts, counts),
        "prototypes": values(rng, (n_units, n_features), dtype),
        "positions": rng.integers(9, size=(n_units, n_axes)),
        "period": rng.choice([9, 10, np.inf], n_axes),
        "neighborhood": pick(rng, "gaussian", "bubble", "square"),
        "radius": pick(rng, 0.0, 1.0, rng.uniform(0.1, 4)),
    }


def draw_shuffle(rng, _dtype):
    return {"n_rows": size(rng, 0, 999), "seed": size(rng), "n_passes": size(rng, 0)}


def compare_each(ours, theirs, _):
    for our_array, their_array in zip(ours, theirs, strict=True):
        if their_array is None:
            assert our_array is None
        else:
            assert_close(our_array, their_array)


def compare_exactly(ours, theirs, _):
    np.testing.assert_array_equal(ours, theirs)


def draw_epoch(rng, dtype):
    n_features, n_units, ties = size(rng), size(rng), pick(rng, False, False, True)
    # A few halvings of small integers round nothing, so that their ties stay ties.
    n_rows = pick(rng, 0, 1, 6) if ties else size(rng, 0)
    order = some_order(rng, n_rows)
    arguments = {
        "X": values(rng, (n_rows, n_features), dtype, ties=ties),
        "prototypes": values(rng, (n_units, n_features), pick(rng, dtype, float), ties=ties),
        "order": order,
        "learning_rate": 0.5 if ties else schedule(rng, order, n_rows, 0, 0.3),
        "metric": pick(rng, *(METRICS[::2] if ties or n_features == 1 else METRICS)),
    }
    if arguments["metric"] != "cosine" or n_features > 8:
        arguments["ignore_nan"] = pick(rng, False, True)
        arguments["X"][rng.random((n_rows, n_features)) < 0.1 * arguments["ignore_nan"]] = np.nan
    if pick(rng, False, True, True):
        n_axes = pick(rng, 1, 2, 3)
        arguments |= {
            "positions": rng.integers(9, size=(n_units, n_axes)),
            "radius": pick(rng, 0, 1, 2, schedule(rng, order, n_rows, 0.1, 4)),
            "neighborhood": pick(rng, "bubble", "square", *["gaussian"] * (not ties)),
            "period": pick(rng, None, rng.choice([9, 10, np.inf], n_axes)),
        }
    return arguments


TWINS = {
    "nearest": (draw_nearest, compare_nearest),
    "find_winners": (draw_search, compare_each),
    "unit_sums": (draw_unit_sums, compare_unit_sums),
    "neighbourhood_means": (draw_means, lambda ours, theirs, _: assert_close(ours, theirs)),
    "shuffled_rows": (draw_shuffle, compare_exactly),
    "competitive_epoch": (draw_epoch, lambda ours, theirs, _: assert_close(ours, theirs)),
}
