"""Linear SVMs on a working set of a few rows, as candidates for a hidden unit.

The set's rows are centred, scaled, given a constant for the bias and multiplied by their
signs. Weights separate these *signed rows* Z if they score all of them above 0, and the
widest margin is the least norm in their convex hull.

X is checked. `rows` are those of X in question, and `positives` and `negatives` are
positions among those.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..._kernels.linear import working_set as kernels
from ..core.checks import FLOAT64, Array, extremes, readonly
from ..core.layout import DOUBLE_LANES, round_up
from .two_layer import unit_scores
from .wolfe import gram_matrix, min_norm_point

# Rows of each side in a working set: more where there are more features.
SIDE_ROWS_PER_FEATURE, MIN_SIDE_ROWS, MAX_SIDE_ROWS = 4, 16, 256
# The soft-margin SVM has only to rank the rows roughly.
SOFT_MARGIN_EPOCHS = 8

# A training row from which to measure, and weights.
Hyperplane = tuple[Array, Array]


def corner_hyperplane(X: Array, rows: Array) -> Hyperplane:
    """Return the hyperplane through a far row, across the line from the middle of the rows."""
    side_rows, max_support = _sizes(X)
    size = min(len(rows), 2 * side_rows + max_support + 1)
    sample = rows[np.arange(size) * len(rows) // size]
    Z, scale = signed_rows(X, sample, np.ones(size, bool), by_mean=False)
    far = np.einsum("ij,ij->i", Z, Z).argmax()
    return _unscale(X[sample[far]], Z[far], scale)


def soft_margin_svm(X: Array, rows: Array, is_positive: Array) -> Hyperplane:
    """Return a rough soft-margin SVM for a sample of the rows."""
    sides = is_positive.nonzero()[0], (~is_positive).nonzero()[0]
    chosen = select_working_set(*sides, np.zeros(len(rows)), _sizes(X)[0] // 2)
    Z, scale = signed_rows(X, rows[chosen], is_positive[chosen])
    alpha, w = dual_coordinate_descent(Z, SOFT_MARGIN_EPOCHS)
    return _unscale(X[rows[chosen[alpha.argmax()]]], w, scale)


def hard_margin_svms(
    X: Array,
    rows: Array,
    positives: Array,
    negatives: Array,
    scores: Array,
    min_margin: float,
    max_dropped: int,
) -> Iterator[tuple[Hyperplane, Array, Array, int]]:
    """Yield hard-margin SVMs, each for the last one's support vectors and worst violators.

    Each comes with its scores, its support vectors, and the number of positives. Those that
    narrow the margin below `min_margin` of the diagonal are dropped. If that is not enough,
    the SVMs end.
    """
    side_rows, max_support = _sizes(X)
    min_norm, n_required = min_margin * math.sqrt(X.shape[1]), max(len(positives) - max_dropped, 1)
    is_positive, support, start = np.zeros(len(rows), bool), np.empty(0, np.intp), np.empty(0)
    is_positive[positives] = True
    while True:
        violators = select_working_set(positives, negatives, scores, side_rows // 2)
        chosen = np.concatenate([support, violators])
        signs = is_positive[chosen]
        Z, scale = signed_rows(X, rows[chosen], signs)
        ids = np.where(signs, chosen, -1)
        alpha, dropped, separated = min_norm_point(
            gram_matrix(Z), ids, start, max_support, min_norm, len(positives) - n_required
        )
        if not separated:
            return
        if np.count_nonzero(dropped):
            is_positive[chosen[dropped]] = False
            positives = positives[is_positive[positives]]
        hyperplane = _unscale(X[rows[chosen[alpha.argmax()]]], alpha.dot(Z), scale)
        scores, kept = unit_scores(X, rows, *hyperplane), alpha.nonzero()
        support, start = chosen[kept], alpha[kept]
        yield hyperplane, scores, support, len(positives)


def select_working_set(positives: Array, negatives: Array, scores: Array, n_buckets: int) -> Array:
    """Deal each side into buckets, and return each one's worst row and as many evenly spaced.

    A positive is worse the lower it scores, and a negative the higher.
    """
    chosen = np.empty(4 * n_buckets, np.intp)
    sides = readonly(positives), readonly(negatives)
    return chosen[: kernels.select_working_set(*sides, readonly(scores), n_buckets, chosen)]


def signed_rows(
    X: Array, rows: Array, is_positive: Array, by_mean: bool = True
) -> tuple[Array, Array]:
    """Return Z, padded with zeros, and twice the factor by which it scales each feature.

    Each feature gets a range of 1, about its mean or its middle.
    """
    width = round_up(X.shape[1] + 1, DOUBLE_LANES)
    Z, scale = np.zeros((len(rows), width)), np.empty(width)
    kernels.signed_rows(readonly(X), readonly(rows), readonly(is_positive), by_mean, Z, scale)
    return Z, scale[: X.shape[1]]


def dual_coordinate_descent(Z: Array, n_epochs: int) -> tuple[Array, Array]:
    """Return the multipliers and weights of an SVM with C = 1, after some epochs on its dual."""
    alpha, w = np.zeros(len(Z)), np.zeros(Z.shape[1])
    kernels.dual_coordinate_descent(readonly(Z), n_epochs, alpha, w)
    return alpha, w


def _sizes(X: Array) -> tuple[int, int]:
    """Return the most rows that each side adds to a working set, and the most support vectors."""
    n_rows, n_features = X.shape
    wanted = max(SIDE_ROWS_PER_FEATURE * n_features, MIN_SIDE_ROWS)
    side_rows = min(wanted, MAX_SIDE_ROWS, 2 * n_rows)
    return side_rows, min(n_features + 2, 2 * side_rows)


def _unscale(origin: Array, w: Array, scale: Array) -> Hyperplane:
    """Return weights of at most 1 that rank the rows of X as w does those of Z."""
    w = w[: len(scale)]
    lowest, highest = extremes(w)
    weights = w / max(-lowest, highest, kernels.MIN_RANGE)
    weights *= scale / max(extremes(scale)[1], kernels.MIN_RANGE)
    return origin.astype(FLOAT64), weights
