"""What a Gaussian model learns about its training rows before the first iteration."""

from typing import NamedTuple

import numpy as np

from ..backend.competitive import kmeans_plus_plus
from ..backend.core import FLOAT64, Array, readonly, serial_blas
from ..backend.markov import GaussianEmissions, labelled_statistics
from ._covariance import default_floor

# Rows that stand for all, in the clustering and in the floor.
SAMPLE_ROWS = 2048
FLOOR_ROWS = 256
CLUSTERING_TRIALS = 3
# Squares of larger deviations, summed over the rows, might overflow.
LARGEST_VARIANCE = 1e290


class Survey(NamedTuple):
    """Each feature's mean, variance and least variance in a state."""

    mean: Array
    variance: Array
    floor: Array


@np.errstate(all="ignore")
def survey_rows(X: Array, min_covar: float | None, whole: Survey | None) -> Survey:
    """Summarise the values that are not missing.

    A feature that is constant or missing throughout shows no scale, and takes that of the
    `whole` of which X is a part: classes are compared by density, so units must agree.
    """
    n_features = X.shape[1]
    origin = X[0].astype(FLOAT64)
    for feature in np.flatnonzero(np.isnan(origin)):
        origin[feature] = np.fmax.reduce(X[:, feature])
    origin[~np.isfinite(origin)] = 0
    one_state = GaussianEmissions(X, origin[None], np.ones((1, n_features)))
    states = np.broadcast_to(np.intp(0), len(X))
    counts, sums, squares = (part.ravel() for part in labelled_statistics(one_state, states))
    if not counts.any():
        raise ValueError("X has no value that is not missing")
    shift = sums / np.maximum(counts, 1)
    variance = np.maximum(squares / np.maximum(counts, 1) - shift * shift, 0)
    if not variance.max() < LARGEST_VARIANCE:
        raise ValueError("X has values too large to square in float64; scale it")
    if np.any((variance < 1 / LARGEST_VARIANCE) & (shift != 0)):
        raise ValueError("X has values too small to square in float64; scale it")
    mean, sample = origin + shift, X[:: len(X) // FLOOR_ROWS + 1].astype(FLOAT64)
    floor = np.full(n_features, min_covar) if min_covar else default_floor(sample, variance)
    if whole is not None:
        floor = np.where(variance > 0, floor, whole.floor)
        mean, variance = np.where(counts > 0, (mean, variance), (whole.mean, whole.variance))
    return Survey(mean, variance, floor)


def cluster_rows(
    X: Array, survey: Survey, n_states: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return k-means centres of some standardised rows, and the variances around them."""
    if n_states == 1:
        return survey.mean[None], survey.variance
    from scipy.cluster.vq import kmeans, vq

    n_rows = max(SAMPLE_ROWS, 4 * n_states)
    rows = X[rng.choice(len(X), n_rows, replace=False)] if len(X) > n_rows else X
    scale = np.sqrt(np.where(survey.variance > 0, survey.variance, 1))
    unseen = np.isnan(rows).all(axis=0)
    rows = np.nan_to_num((rows - survey.mean) / scale)
    rows = readonly(np.resize(rows, (max(len(rows), n_states), rows.shape[1])))
    trials = []
    with serial_blas():
        for seed in rng.integers(2**31 - 1, size=CLUSTERING_TRIALS if n_states <= 64 else 1):
            seeds = rows[kmeans_plus_plus(rows, n_states, seed=seed)]
            centres, distortion = kmeans(rows, seeds, thresh=1e-3, check_finite=False)
            # SciPy drops a centre that wins no row.
            trials.append((distortion, np.concatenate([centres, seeds[len(centres) :]])))
        centres = min(trials, key=lambda trial: trial[0])[1]
        residuals = rows - centres[vq(rows, centres, check_finite=False)[0]]
    # Some of the whole variance keeps the first posteriors soft.
    within = 0.9 * np.mean(residuals**2, axis=0) + 0.1 / n_states**2
    return survey.mean + centres * scale, np.where(unseen, 1, within) * survey.variance
