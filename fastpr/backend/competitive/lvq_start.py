"""Where LVQ's prototypes and metric start, and the scale of its rate."""

import statistics

import numpy as np

from ..core.checks import FLOAT64, Array, check_integer
from .online_kmeans import running_means_epoch

# Online k-means only has to find roughly where a class lies.
START_ROWS_PER_PROTOTYPE = 50
# A pass holds several copies of Ω, each of at most 256 MB.
MAX_OMEGA_VALUES = 2**25


def first_prototypes(
    X: Array, labels: Array, counts: Array, clustered: bool, rng: np.random.Generator
) -> Array:
    """Return `counts` prototypes for each class: random rows of it, or their online k-means."""
    sizes = np.bincount(labels, minlength=len(counts))
    by_class = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    members = np.split(by_class, np.cumsum(sizes)[:-1])
    starts = []
    for label in np.flatnonzero(counts):
        n_drawn = min(START_ROWS_PER_PROTOTYPE * counts[label], sizes[label])
        rows = X[rng.choice(members[label], n_drawn, replace=False)]
        if clustered and len(rows) > counts[label]:
            rows = running_means_epoch(rows, rows[: counts[label]], np.zeros(counts[label]))[0]
        starts.append(np.resize(rows, (counts[label], X.shape[1])))
    return np.concatenate(starts, dtype=FLOAT64)


def first_omega(X: Array, labels: Array, n_components: object) -> Array:
    """Return the identity or, with fewer rows, axes that separate the class means; of norm 1."""
    n_features = X.shape[1]
    count = (
        n_features
        if n_components is None
        else check_integer("n_components", n_components, 1, n_features)
    )
    if count * n_features > MAX_OMEGA_VALUES:
        raise ValueError(f"Ω of {count:,} × {n_features:,} is too large; set a lower n_components")
    if count == n_features:
        return np.eye(count) / count**0.5
    means = np.array(
        [X[labels == label].mean(axis=0, dtype=FLOAT64) for label in np.unique(labels)]
    )
    axes = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2]
    filler = np.random.default_rng(0).normal(size=(count, n_features))
    return np.linalg.qr(np.vstack([axes, filler])[:count].T)[0].T / count**0.5


def typical_distance(X: Array, prototypes: Array) -> float:
    """Return the median squared distance from a row to its second nearest prototype."""
    from scipy.spatial.distance import cdist  # too slow to import for those who only search

    return statistics.median(np.partition(cdist(X, prototypes, "sqeuclidean"), 1)[:, 1].tolist())
