"""Where Baum-Welch starts: the chain, and emissions of symbols or vectors."""

from typing import NamedTuple

import numpy as np

from ..core.checks import FLOAT64, MAX_SCALE, MIN_SCALE, Array, readonly
from .chain import count_transitions, normalized
from .emissions import CategoricalEmissions, labelled_statistics, symbol_counts
from .gaussian import GaussianEmissions

# Rows that stand for all: in the clustering, for each state at least, and in the floor.
CLUSTERED_ROWS, CLUSTERED_ROWS_PER_STATE, FLOOR_ROWS = 2048, 4, 256
# The stretches that stand for long sequences.
N_STRETCHES = 64
# The default floor on a variance, as a share of its feature's own.
RELATIVE_VARIANCE_FLOOR = 1e-6
# The variance of rounding is a floor too, up to this share: a rare event has less.
MAX_ROUNDING_SHARE = 0.25
# The spread of a Gaussian, in standard deviations.
GAUSSIAN_SPREAD = 2.2
# A standard deviation of at most this many units in the last place is only rounding.
ROUNDING_ULPS = 2


def initial_transmat(
    n_states: int, attempt: int, rng: np.random.Generator, *, labelled: bool
) -> Array:
    """Return the transition probabilities that an ergodic model starts from."""
    # States usually persist, and a start that says so leaves the plateau sooner.
    staying = rng.random() if attempt else 0.5
    others = 1 / n_states if labelled else rng.dirichlet(np.ones(n_states), n_states)
    return staying * np.eye(n_states) + (1 - staying) * others


def left_right_transmat(n_states: int, offsets: Array, *, labelled: bool) -> Array:
    """Return transition probabilities that pass through all states in a typical sequence."""
    onward = min(n_states * (len(offsets) - 1) / offsets[-1], 0.5)
    weights = (1 - onward) * np.eye(n_states) + onward * np.eye(n_states, k=1)
    # Labels may skip states, and then the model may too.
    return normalized(np.triu(weights + 1) if labelled else weights, 0)


def guessed_transmat(states: Array, offsets: Array, n_states: int) -> Array:
    """Return the transition probabilities of a guess at the states, which rule nothing out."""
    counted = normalized(count_transitions(states, offsets, n_states)[1], 1 / n_states)
    return 0.8 * counted + 0.2 / n_states


def segment_states(offsets: Array, n_states: int, rng: np.random.Generator | None) -> Array:
    """Give each state in turn a stretch of every sequence: an equal one, or a random one."""
    lengths = np.diff(offsets)
    steps = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    shares = np.ones(n_states) if rng is None else rng.uniform(0.2, 1, n_states)
    ends = np.cumsum(shares / shares.sum())[:-1]
    # A path cannot skip a state, however short its sequence.
    return np.minimum(np.searchsorted(ends, (steps + 0.5) / np.repeat(lengths, lengths)), steps)


def spread_stretches(X: Array, offsets: Array, n_steps: int) -> tuple[Array, Array]:
    """Return about `n_steps` steps from all over the sequences, and their own offsets."""
    if len(X) <= n_steps:
        return X, offsets
    length = n_steps // N_STRETCHES
    steps = (np.arange(N_STRETCHES) * len(X) // N_STRETCHES)[:, None] + np.arange(length)
    is_first = offsets[offsets.searchsorted(steps)] == steps
    is_first[:, 0] = True
    return X[steps.ravel()], np.append(np.flatnonzero(is_first), steps.size)


def _labelled_counts(symbols: Array, states: Array, n_states: int, n_symbols: int) -> Array:
    emissions = CategoricalEmissions(symbols, np.full((n_states, n_symbols), 1 / n_symbols))
    return symbol_counts(labelled_statistics(emissions, states), n_states)


def symbol_shares(symbols: Array, n_symbols: int) -> Array:
    """Return each symbol's share of the steps that are not missing."""
    states = np.broadcast_to(np.intp(0), len(symbols))
    return normalized(_labelled_counts(symbols, states, 1, n_symbols)[0], 1 / n_symbols)


def initial_emissionprob(
    symbols: Array, n_states: int, n_symbols: int, states: Array | None, rng: np.random.Generator
) -> Array:
    """Return symbol probabilities from a guess at the `states`, or else random ones."""
    # Every state may at first emit every symbol that occurs.
    shares = symbol_shares(symbols, n_symbols)
    if states is None:
        return normalized(shares * rng.exponential(size=(n_states, n_symbols)), shares)
    return normalized(_labelled_counts(symbols, states, n_states, n_symbols) + shares, shares)


class FeatureStats(NamedTuple):
    """What starts and updates need to know of each feature."""

    mean: Array
    variance: Array  # less where outliers or distant states inflate it
    floor: Array  # the least variance of a state
    rounding: Array  # the variance of rounding, for a feature such as a count
    is_constant: Array
    is_inflated: Array


def _spacing(sample: Array) -> tuple[Array, Array]:
    """Return each feature's spread, and the step that it was rounded to: 0 if it shows none.

    One outlier, or states far apart, inflate a variance. They hardly change the spread
    that the distinct values would have if all neighbours differed by the median.
    """
    ordered = np.sort(sample, axis=0)
    diffs = np.full(sample.shape, np.inf)
    np.subtract(ordered[1:], ordered[:-1], out=diffs[1:], where=ordered[1:] > ordered[:-1])
    diffs.sort(axis=0)
    n_diffs = np.isfinite(diffs).sum(axis=0)
    spread = diffs[n_diffs // 2, np.arange(len(n_diffs))] * (n_diffs + 1)
    mostly_repeats = 2 * (n_diffs + 1) <= np.isfinite(sample).sum(axis=0)
    return spread, np.where(mostly_repeats, diffs[0], 0)


def _default_floor(variance: Array, spread: Array, rounding: Array) -> Array:
    """Return each feature's least variance.

    Without that of rounding, a state would shrink onto one value of a feature such as a count.
    """
    scale = np.where(variance > 0, np.minimum(spread * spread, variance), 1)
    return np.maximum(np.maximum(RELATIVE_VARIANCE_FLOOR * scale, rounding), np.finfo(float).tiny)


@np.errstate(all="ignore")
def feature_stats(X: Array, min_covar: float | None, pooled: FeatureStats | None) -> FeatureStats:
    """Summarise the values that are not missing.

    A feature that is constant or missing throughout shows no scale, and takes that of the
    `pooled` rows of all classes: those are compared by density, so units must agree.
    For the same reason, all classes share one variance of rounding.
    """
    n_features = X.shape[1]
    origin = X[0].astype(FLOAT64)
    for feature in np.flatnonzero(np.isnan(origin)):
        origin[feature] = np.fmax.reduce(X[:, feature])
    origin[~np.isfinite(origin)] = 0
    one_state = GaussianEmissions(X, origin[None], np.ones((1, n_features)))
    states = np.broadcast_to(np.intp(0), len(X))
    counts, sums, squares = (moment.ravel() for moment in labelled_statistics(one_state, states))
    if not counts.any():
        raise ValueError("X has no value that is not missing")
    shift = sums / np.maximum(counts, 1)
    variance = np.maximum(squares / np.maximum(counts, 1) - shift * shift, 0)
    if not variance.max() < MAX_SCALE**2:
        raise ValueError("X has values too large to square in float64; scale it")
    if np.any((variance < MIN_SCALE**2) & (shift != 0)):
        raise ValueError("X has values too small to square in float64; scale it")
    mean, (spread, step) = origin + shift, _spacing(X[:: len(X) // FLOOR_ROWS + 1].astype(FLOAT64))
    rounding = np.minimum(step * step / 12, MAX_ROUNDING_SHARE * variance)
    rounding = rounding if pooled is None else pooled.rounding
    floor = (
        np.full(n_features, min_covar) if min_covar else _default_floor(variance, spread, rounding)
    )
    is_inflated = variance > spread * spread
    usual = np.maximum((spread / GAUSSIAN_SPREAD) ** 2, variance * np.finfo(float).eps ** 2)
    usual = np.where(is_inflated, usual, variance)
    stats = FeatureStats(mean, usual, floor, rounding, variance == 0, is_inflated)
    if pooled is None:
        return stats
    varies = np.sqrt(variance) > ROUNDING_ULPS * np.finfo(X.dtype).eps * np.abs(mean)
    return stats._replace(
        mean=np.where(counts > 0, mean, pooled.mean),
        variance=np.where(counts > 0, usual, pooled.variance),
        floor=np.where(varies, floor, pooled.floor),
        is_constant=pooled.is_constant,
    )


def standardized(X: Array, stats: FeatureStats) -> Array:
    """Return rows in standard deviations from the mean, which stands for a missing value."""
    return np.nan_to_num(X - stats.mean) / np.sqrt(np.where(stats.variance, stats.variance, 1))


def standardized_sample(
    X: Array, stats: FeatureStats, n_states: int, window: int, rng: np.random.Generator
) -> Array:
    """Return rows to cluster, at least one for each state. Each is the mean of `window` steps."""
    n_rows = max(CLUSTERED_ROWS, CLUSTERED_ROWS_PER_STATE * n_states)
    if len(X) > n_rows:
        # An outlier that had no centre of its own would inflate another state's variance.
        columns = np.flatnonzero(stats.is_inflated)
        outliers = [np.nanargmax(np.abs(X[:, j] - stats.mean[j])) for j in columns]
        steps = np.append(rng.choice(len(X), n_rows, replace=False), np.array(outliers, int))
    else:
        steps = np.arange(max(len(X), n_states))
    rows = np.zeros((len(steps), X.shape[1]))
    for later in range(window):
        rows += np.nan_to_num(X[(steps + later) % len(X)] - stats.mean)
    return readonly(rows / (window * np.sqrt(np.where(stats.variance, stats.variance, 1))))


def start_from_clusters(
    rows: Array, centres: Array, labels: Array, stats: FeatureStats
) -> tuple[Array, Array]:
    """Return the centres of a `standardized_sample` in X's units, and the variances around them."""
    # Some of the whole variance keeps the first posteriors soft.
    within = 0.9 * np.mean((rows - centres[labels]) ** 2, axis=0) + 0.1 / len(centres) ** 2
    variances = np.where(rows.any(axis=0), within, 1) * stats.variance
    return stats.mean + centres * np.sqrt(stats.variance), variances
