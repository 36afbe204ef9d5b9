import numpy as np
from scipy import sparse

from fastpr.backend.competitive import MicroClusters
from fastpr.backend.core import Chunks, check_array, readonly

from ..draws import assert_close, pick, schedule, size, some_order, values
from .twins import METRICS, compare_each, compare_exactly


def rows_and_prototypes(rng, dtype, *more_rows):
    n_features, ties = size(rng), pick(rng, False, False, True)
    X = values(rng, (size(rng, *more_rows), n_features), dtype, ties=ties)
    return X, values(rng, (size(rng), n_features), dtype, ties=ties), ties


def draw_distances(rng, dtype):
    X, prototypes, _ = rows_and_prototypes(rng, dtype, 0, 100)
    arguments = {"X": X, "prototypes": prototypes, "metric": pick(rng, *METRICS)}
    kind = pick(rng, "plain", "missing", "sparse")
    if kind == "missing":
        X[rng.random(X.shape) < 0.3] = np.nan
        arguments["ignore_nan"] = True
    elif kind == "sparse" and arguments["metric"] != "manhattan":
        X[:, 1:] *= rng.random(X[:, 1:].shape) < 0.4
        arguments["X"] = sparse.csr_array(X)
    return arguments


def draw_sums(rng, dtype):
    X, prototypes, ties = rows_and_prototypes(rng, dtype, 0, 1100)
    metric = pick(rng, *METRICS)
    # Sparse rows promise exact ties only where the arithmetic is exact.
    as_sparse = metric == "euclidean" and pick(rng, False, True)
    return {
        "X": sparse.csr_array(X) if as_sparse else X,
        "prototypes": prototypes[: 9 if len(X) > 100 else None],
        "metric": metric,
        "sample_weight": pick(
            rng, None, rng.integers(3, size=len(X)) if ties else rng.random(len(X))
        ),
    }


def draw_running_means(rng, dtype):
    n_rows, n_features, n_centres = size(rng, 0), size(rng), size(rng)
    return {
        "X": values(rng, (n_rows, n_features), dtype),
        "centres": values(rng, (n_centres, n_features), dtype)[
            rng.integers(n_centres, size=n_centres)
        ],
        "counts": rng.integers(3, size=n_centres),
        "order": some_order(rng, n_rows),
        "sample_weight": pick(rng, None, rng.integers(3, size=n_rows)),
    }


def draw_online_kmeans(rng, dtype):
    n_rows, n_features, n_centres = size(rng), 2 + size(rng), size(rng)
    metric, rate = pick(rng, *METRICS[:2]), pick(rng, None, 0.3, 0.999)
    X = values(rng, (n_rows, n_features), dtype)
    X[:, 2:] *= rng.random(X[:, 2:].shape) < 0.4
    return {
        "X": pick(rng, np.asarray, sparse.csr_array, sparse.csr_array)(X),
        "centres": values(rng, (n_centres, n_features), float),
        "counts": rng.integers(3, size=n_centres).astype(float),
        "order": rng.permutation(n_rows),
        "weights": pick(rng, np.empty(0), rng.integers(3, size=n_rows).astype(float)),
        "rate": rate,
        "metric": metric,
    }


def draw_lloyd(rng, dtype):
    # No bounds; one group of them; several; and many.
    shapes = [(20, 5, 3)] * 4 + [(170, 3, 19)] * 4 + [(130, 17, 19)] * 3 + [(110, 125, 41)]
    n_rows, n_features, n_centres = pick(rng, *shapes)
    # Rows of low rank keep changing their centres, and leave wide gaps to the far ones.
    X = (rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_features))).astype(dtype)
    metric, start = pick(rng, *METRICS[:2]), X[:n_centres]
    rows = check_array("X", pick(rng, *[np.asarray] * 5, sparse.csr_array)(X), sparse=True)
    weights = readonly(pick(rng, np.empty(0), rng.uniform(0.5, 2, n_rows)))
    return {
        "chunks": Chunks(rows, weights),
        "start": start,
        "metric": metric,
        "tol": pick(rng, 1e-20, 1e-20, 0.1),
        "rounds": range(5),
        "cost_share": pick(rng, np.inf, 1e-3),
    }


def compare_lloyd(ours, theirs, _):
    assert_close(ours.centres, theirs[0])
    np.testing.assert_allclose(ours.inertia, theirs[1], rtol=1e-7)
    assert ours[2:] == theirs[2:]


def draw_seeds(rng, dtype):
    # Small integers keep float32 costs exact, and so the draws the same.
    X = values(rng, (size(rng, 300), size(rng)), dtype, ties=True)
    return {
        "X": pick(rng, np.asarray, sparse.csr_array)(X),
        "n_seeds": min(pick(rng, 1, 2, 9), len(X)),
        "seed": int(rng.integers(100)),
        "sample_weight": pick(rng, None, np.append(4, rng.integers(3, size=len(X) - 1))),
        "pool": pick(rng, 1, 8, 30),
    }


def draw_hierarchical(rng, dtype):
    n_clusters, n_features = pick(rng, *[1, 2, 5] * 4, 26), pick(rng, 8, 17)
    labels = rng.permutation(n_clusters + pick(rng, 0, 12)) % n_clusters
    X = rng.normal(size=(n_clusters, n_features))[labels]
    return {
        "X": (X + rng.normal(0, 0.01, X.shape)).astype(dtype),
        "n_clusters": n_clusters,
        "seed": int(rng.integers(100)),
        "metric": pick(rng, *METRICS[:2]),
        "sample_weight": pick(rng, None, rng.uniform(0.5, 2, len(X))),
        "surplus": 3,
    }


def compare_sets_of_rows(ours, theirs, _):
    np.testing.assert_allclose(*(rows[rows[:, 0].argsort()] for rows in (ours, theirs)), atol=1e-5)


def draw_lvq(rng, dtype):
    rule = pick(rng, "lvq1", "olvq1", "lvq3", "glvq", "gmlvq", "lgmlvq")
    n_rows, n_features = size(rng, 0), pick(rng, 1, 2, 7, 9, 17)
    n_prototypes = pick(rng, 2, 3, 9, 17)
    labels = rng.permutation(n_prototypes) % pick(rng, 2, 3)
    order = some_order(rng, n_rows)
    start = values(rng, (n_prototypes, n_features), dtype)
    start[-1] = pick(rng, start[0], start[-1])
    states = {
        "olvq1": rng.uniform(0.01, 0.1, n_prototypes),
        "gmlvq": rng.normal(0, 1 / n_features, (pick(rng, 1, 2, n_features), n_features)),
        "lgmlvq": rng.normal(0, 1 / n_features, (n_prototypes, pick(rng, 1, 5), n_features)),
    }
    X, ignore_nan = values(rng, (n_rows, n_features), dtype), pick(rng, False, True)
    X[:, 1:][rng.random(X[:, 1:].shape) < 0.3 * ignore_nan] = np.nan
    return {
        "X": X,
        "ignore_nan": ignore_nan,
        "window": pick(rng, 0.3, 0.8),
        "epsilon": pick(rng, 0.1, 0.5),
        "y": rng.choice(labels, n_rows),
        "prototypes": start,
        "prototype_labels": labels,
        "rule": rule,
        "order": order,
        "learning_rate": schedule(rng, order, n_rows, 0.01, 0.1),
        "relevance_rate": schedule(rng, order, n_rows, 0, 0.001),
        "steepness": pick(rng, 0, 3),
        "state": pick(rng, None, states.get(rule)),
    }


def draw_merges(rng, dtype):
    n_rows, n_features, n_classes, capacity = size(rng), size(rng), pick(rng, 1, 3), pick(rng, 1, 7)
    width, shape = pick(rng, 0, n_features), (n_classes, capacity)
    used = np.arange(capacity) < rng.integers(capacity + 1, size=(n_classes, 1))
    clusters = MicroClusters(
        rng.normal(size=(*shape, n_features)),
        rng.random((*shape, width)),
        rng.uniform(0.1, 2, shape) * used,
        rng.random(shape),
        rng.integers(1, 4, shape),
    )
    X = values(rng, (n_rows, n_features), dtype).astype(float)
    X[rng.random(X.shape) < (0 if width else pick(rng, 0, 0.2))] = np.nan
    X[-1], weights = X[0], rng.uniform(0.1, 2, n_rows)
    return {
        "clusters": clusters,
        "rows": MicroClusters(X, rng.random((n_rows, width)), weights, weights, np.ones(n_rows)),
        "labels": rng.integers(n_classes, size=n_rows),
        "limits": rng.integers(1, capacity + 1, size=n_classes),
    }


def compare_merges(ours, theirs, _):
    for own, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(own, expected, rtol=1e-9, atol=1e-12)


def draw_margins(rng, dtype):
    X, prototypes, _ = rows_and_prototypes(rng, dtype)
    prototypes = np.vstack([prototypes, X[:1]])
    labels = rng.permutation(len(prototypes)) % pick(rng, 2, 3)
    omega = rng.normal(size=(len(prototypes), 2, X.shape[1]))
    X[rng.random(X.shape) < pick(rng, 0, 0.3)] = np.nan
    return {
        "X": X,
        "prototypes": prototypes,
        "prototype_labels": labels,
        "n_classes": 4,
        "omega": pick(rng, None, omega[0], omega),
    }


def compare_distances(ours, theirs, arguments):
    # Sparse rows go through squares, whose root near zero has half the digits.
    power = 2 if sparse.issparse(arguments["X"]) else 1
    assert_close(ours**power, theirs**power)


TWINS = {
    "distances": (draw_distances, compare_distances),
    "winner_sums": (draw_sums, compare_each),
    "running_means_epoch": (draw_running_means, compare_each),
    "online_kmeans_epoch": (draw_online_kmeans, compare_each),
    "lloyd": (draw_lloyd, compare_lloyd),
    "kmeans_plus_plus": (draw_seeds, compare_exactly),
    "hierarchical_kmeans": (draw_hierarchical, compare_sets_of_rows),
    "class_margins": (draw_margins, lambda ours, theirs, _: assert_close(ours, theirs)),
    "merge_rows": (draw_merges, compare_merges),
    "lvq_epoch": (draw_lvq, compare_each),
}
