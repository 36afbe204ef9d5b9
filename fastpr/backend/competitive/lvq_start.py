"""Where LVQ's prototypes and metric start, and the rows that it heeds."""

import math

import numpy as np

from ..._kernels.competitive.metrics import EUCLIDEAN
from ..core.blas import serial_blas
from ..core.checks import FLOAT64, Array, check_integer
from .nearest import find_winners
from .online_kmeans import running_means_epoch
from .outliers import known_medians, outlier_reach
from .pairwise import map_distances

# Online k-means only has to find roughly where a class lies.
START_ROWS_PER_PROTOTYPE = 50
# Rows whose mean places a class, for Ω's first axes.
AXIS_ROWS_PER_CLASS = 1000
# A pass holds several copies of Ω, each of at most 256 MB.
MAX_OMEGA_VALUES = 2**25
# With fewer rows, a class cannot show its own spread.
MIN_SPREAD_ROWS = 3
# Outliers that are this share of a class, and more than one, get a prototype if it has several.
MIN_OUTLYING_SHARE = 0.03
# A start that is a repeated row goes this share of the way to its class's mean.
TIE_BREAKING_STEP = 0.5


def ordinary_rows(X: Array, labels: Array, prototypes: Array, *, direct: bool) -> Array | None:
    """Mark the rows that are no outliers from all prototypes, or return None if all are such.

    Measuring them `direct` allows for NaN. It is slower than the search, but compiles sooner.
    """
    if direct:
        distances = np.empty(len(X))

        def write(rows: slice, matrix: Array) -> None:
            distances[rows] = np.sqrt(matrix.min(axis=0))

        map_distances(write, X, prototypes, EUCLIDEAN, ignore_nan=True)
    else:
        distances = find_winners(X, prototypes, "euclidean").distance
    ordinary = distances <= outlier_reach(distances)
    if ordinary.all():
        return None
    # A class may well be wider than the others.
    for label in np.unique(labels[~ordinary]):
        members = np.flatnonzero(labels == label)
        if np.count_nonzero(distances[members]) >= MIN_SPREAD_ROWS:
            ordinary[members] |= distances[members] <= outlier_reach(distances[members])
    return ordinary


def _draw(members: Array, count: int, weights: Array | None, rng: np.random.Generator) -> Array:
    if weights is None or np.ptp(own := weights[members]) == 0:
        return rng.choice(members, count, replace=False)
    return rng.choice(members, count, p=own / own.sum())


def _class_samples(
    X: Array, labels: Array, weights: Array | None, n_wanted: Array, rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """Return random rows of each class that has and wants some: the ordinary, and the outliers.

    A missing value becomes the class's median.
    """
    sizes = np.bincount(labels, minlength=len(n_wanted))
    by_class = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    samples = [
        X[_draw(members, count, weights, rng)].astype(FLOAT64)
        for members, count in zip(
            np.split(by_class, np.cumsum(sizes)[:-1]), np.minimum(n_wanted, sizes), strict=True
        )
        if count
    ]
    medians = np.array([known_medians(rows) for rows in samples])
    if len(unknown := np.flatnonzero(np.isnan(medians).any(axis=0))):
        overall = np.nan_to_num(known_medians(X[:, unknown]))
        medians[:, unknown] = np.where(np.isnan(medians[:, unknown]), overall, medians[:, unknown])
    for rows, median in zip(samples, medians, strict=True):
        np.copyto(rows, median, where=np.isnan(rows))
    offsets = map(np.subtract, samples, medians)
    distances = [np.sqrt(np.einsum("ij,ij->i", offset, offset)) for offset in offsets]
    pooled = outlier_reach(np.concatenate(distances))
    ordinary = [
        own <= (outlier_reach(own) if np.count_nonzero(own) >= MIN_SPREAD_ROWS else pooled)
        for own in distances
    ]
    return [(rows[kept], rows[~kept]) for rows, kept in zip(samples, ordinary, strict=True)]


def _mean(rows: Array) -> Array:
    """Return the mean, which is exact in a constant column."""
    return rows[0] + (rows - rows[0]).mean(axis=0)


def first_prototypes(
    X: Array,
    labels: Array,
    weights: Array | None,
    counts: Array,
    clustered: bool,
    rng: np.random.Generator,
) -> Array:
    """Return `counts` prototypes for each class: random rows of it, or their online k-means."""
    samples = _class_samples(X, labels, weights, START_ROWS_PER_PROTOTYPE * counts, rng)
    starts = []
    for (rows, outliers), count in zip(samples, counts[counts > 0], strict=True):
        share = len(outliers) / (len(rows) + len(outliers))
        if count > 1 and len(outliers) > 1 and share >= MIN_OUTLYING_SHARE:
            starts += [_place(rows, count - 1, clustered), _place(outliers, 1, clustered)]
        else:
            starts.append(_place(rows if len(rows) else outliers, count, clustered))
    return np.concatenate(starts)


def _place(rows: Array, count: int, clustered: bool) -> Array:
    """Return the first distinct rows, or the running means that start from them."""
    copies: dict[bytes, list[int]] = {}
    for index, row in enumerate(rows):
        copies.setdefault(row.tobytes(), []).append(index)
    start = rows[[indices[0] for indices in copies.values()][:count]]
    if clustered and len(rows) > count:
        start = running_means_epoch(rows, start, np.zeros(len(start)))[0]
    # GLVQ has no gradient at rows on which a prototype lies, be it of the wrong class.
    for prototype in start:
        if len(copies.get(prototype.tobytes(), ())) > 1:
            prototype += TIE_BREAKING_STEP * (_mean(rows) - prototype)
    return np.resize(start, (count, rows.shape[1]))


def check_omega_size(*shape: int) -> None:
    """Refuse matrices that would take too much memory."""
    if math.prod(shape) > MAX_OMEGA_VALUES:
        sizes = " × ".join(f"{size:,}" for size in shape)
        raise ValueError(f"Ω of {sizes} is too large; set a lower n_components")


def first_omega(X: Array, labels: Array, n_components: object) -> Array:
    """Return the identity or, with fewer rows, axes that separate the class means; of norm 1.

    Constant features get no relevance.
    """
    n_features = X.shape[1]
    count = (
        n_features
        if n_components is None
        else check_integer("n_components", n_components, 1, n_features)
    )
    check_omega_size(count, n_features)
    varies = np.fmin.reduce(X) < np.fmax.reduce(X)
    features = np.flatnonzero(varies) if varies.any() else np.arange(n_features)
    omega, rank = np.zeros((count, n_features)), min(count, len(features))
    if rank == len(features):
        omega[features if count == n_features else np.arange(rank), features] = 1
        return omega / rank**0.5
    rng = np.random.default_rng(0)
    samples = _class_samples(X, labels, None, np.full(labels.max() + 1, AXIS_ROWS_PER_CLASS), rng)
    means = np.array([_mean(rows if len(rows) else others)[features] for rows, others in samples])
    filler = rng.normal(size=(rank, len(features)))
    with serial_blas():
        # The last axis of centred means is only rounding.
        axes = np.linalg.svd(means - _mean(means), full_matrices=False)[2][: len(means) - 1]
        omega[:, features] = np.linalg.qr(np.vstack([axes, filler])[:rank].T)[0].T
    return omega / rank**0.5
