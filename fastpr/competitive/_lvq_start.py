"""Where LVQ's prototypes and metric start."""

import numbers
import statistics
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ..backend.competitive import running_means_epoch
from ..backend.core import FLOAT64, Array, check_choice, check_integer, check_parameters

# By default a class gets a prototype for each so many rows, up to a few.
ROWS_PER_PROTOTYPE = 25
MAX_AUTOMATIC = 3
MAX_WEIGHTS = 2**28
# Online k-means only has to find roughly where a class lies.
START_ROWS_PER_PROTOTYPE = 50


def first_prototypes(
    model: Any, X: Array, labels: Array, served: Array, whole: bool, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return new prototypes, and their classes' indices, for the classes not in `served`."""
    nothing = np.empty((0, X.shape[1])), np.empty(0, np.intp)
    if not isinstance(model.init, str):
        return nothing if len(served) else _given(model, X.shape[1])
    clustered = check_choice("init", model.init, {"kmeans": True, "random": False})
    sizes = np.bincount(labels, minlength=len(model.classes_))
    automatic = np.clip(sizes // ROWS_PER_PROTOTYPE, 1, MAX_AUTOMATIC) if whole else MAX_AUTOMATIC
    counts = _counts(model, automatic, X.shape[1])
    new = np.setdiff1d(np.flatnonzero(sizes), served)
    if len(new) == 0:
        return nothing
    by_class = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    members = np.split(by_class, np.cumsum(sizes)[:-1])
    starts = []
    for label in new:
        n_drawn = min(START_ROWS_PER_PROTOTYPE * counts[label], sizes[label])
        rows = X[rng.choice(members[label], n_drawn, replace=False)]
        if clustered and len(rows) > counts[label]:
            rows = running_means_epoch(rows, rows[: counts[label]], np.zeros(counts[label]))[0]
        starts.append(np.resize(rows, (counts[label], X.shape[1])))
    return np.concatenate(starts, dtype=FLOAT64), np.repeat(new, counts[new])


def _counts(model: Any, automatic: Any, n_features: int) -> Array:
    name, counts, n_classes = (
        "prototypes_per_class",
        model.prototypes_per_class,
        len(model.classes_),
    )
    if isinstance(counts, str):
        counts = check_choice(name, counts, {"auto": automatic})
    if isinstance(counts, numbers.Number):
        counts = [counts] * n_classes
    if np.ndim(counts) != 1 or len(counts) != n_classes:
        raise ValueError(f"{name} must be a number, or one for each of the {n_classes} classes")
    return np.array(
        [check_integer(name, count, 1, MAX_WEIGHTS // (n_features * n_classes)) for count in counts]
    )


def _given(model: Any, n_features: int) -> tuple[Array, Array]:
    start, classes = check_parameters("init", model.init, n_features), model.classes_
    if model.prototype_labels is None:
        owners = np.repeat(
            np.arange(len(classes)), _counts(model, max(len(start) // len(classes), 1), n_features)
        )
    else:
        named = np.asarray(model.prototype_labels)
        if named.ndim != 1 or set(named.tolist()) != set(classes.tolist()):
            raise ValueError(
                f"prototype_labels must hold each of the classes {classes}, and no other"
            )
        owners = np.searchsorted(classes, named)
    if len(owners) != len(start):
        raise ValueError(
            f"init has {len(start)} rows, but "
            f"prototypes_per_class or prototype_labels gives {len(owners)}"
        )
    return start, owners


def first_omega(X: Array, labels: Array, n_components: object) -> Array:
    """Return the identity or, with fewer rows, axes that part the class means; of norm 1."""
    n_features = X.shape[1]
    count = (
        n_features
        if n_components is None
        else check_integer("n_components", n_components, 1, n_features)
    )
    if count * n_features > MAX_WEIGHTS // 8:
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
    return statistics.median(np.partition(cdist(X, prototypes, "sqeuclidean"), 1)[:, 1].tolist())
