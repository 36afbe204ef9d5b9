"""What LVQ makes of untidy rows: weights, missing values and codes for them."""

import re

import numpy as np

from ..core.checks import FLOAT64, Array, all_finite, readonly
from .nearest import find_winners
from .outliers import outlier_reach
from .som import shuffled_rows

# Codes are sought among at most so many values. Rare ones are outliers, and need no finding.
CODE_SAMPLE_VALUES, MIN_CODE_SAMPLE_ROWS, MIN_CODE_REPEATS = 2000, 100, 3
# A code lies this many times the widest column's span away from every column.
MIN_CODE_GAP = 2
# If the classes explain this share of where a code occurs, it is a feature. A positive one is
# trusted less, since it may be where a gauge or a counter stops.
MAX_NEGATIVE_CODE_CLASS_SHARE, MAX_POSITIVE_CODE_CLASS_SHARE = 0.5, 0.1
# What people write for a missing value, without sign and point: 99, 9998, 999.25, 7777, the
# limits of integers, or a huge number.
CODE_DIGITS = re.compile(r"99\d*|9[78]|77+|88+|3276[78]|65535|214748364[78]|\d+e\+\d+")


def weighted_order(visits: Array, seed: int, n_passes: int) -> Array:
    """Return a random order that holds each row as often as `visits` says, on average."""
    counts = visits + np.random.default_rng([seed, n_passes, 3]).random(len(visits))
    rows = np.repeat(np.arange(len(visits)), counts.astype(np.intp))
    return rows[shuffled_rows(len(rows), seed, n_passes)]


def has_gaps(X: Array) -> bool:
    """Tell whether X holds NaN. Refuse infinity."""
    if all_finite(X):
        return False
    if (infinite := np.isinf(X).any(axis=0)).any():
        raise ValueError(f"X contains infinity, in column {infinite.argmax()}")
    return True


def filled_from_nearest(X: Array, donors: Array) -> Array:
    """Return a copy of X in float64 with the values that it lacks from each row's nearest donor."""
    winners = find_winners(X, np.nan_to_num(donors), "euclidean", ignore_nan=True).winner
    return np.where(np.isnan(X), donors[winners], X).astype(FLOAT64, copy=False)


def without_codes(X: Array, codes: Array) -> Array:
    """Return X, or a copy with NaN in place of these values."""
    if len(codes) == 0:
        return X
    with np.errstate(over="ignore"):
        coded = np.isin(X, codes.astype(X.dtype) if X.dtype.kind == "f" else codes)
    return readonly(np.where(coded, np.nan, X)) if coded.any() else X


def missing_codes(X: Array, labels: Array) -> Array:
    """Return the values, such as -9999, that seem to stand for missing ones.

    They look like codes, recur exactly, lie far outside all that any column otherwise holds,
    and do not tell the classes apart.
    """
    count = max(CODE_SAMPLE_VALUES // X.shape[1], MIN_CODE_SAMPLE_ROWS)
    if len(X) > count:
        # The step is irregular, lest it fall in with a period of the rows.
        rows = np.unique((np.arange(count) * (5**0.5 - 1) / 2 % 1 * len(X)).astype(np.intp))
        X, labels = X[rows], labels[rows]
    X = X.astype(FLOAT64)
    far = _far_values(X)
    if not (suspects := list(filter(_looks_like_code, far))):
        return np.empty(0)
    others = without_codes(X, far)
    lowest, highest = np.fmin.reduce(others), np.fmax.reduce(others)
    reach = MIN_CODE_GAP * np.fmax.reduce(highest - lowest)

    def is_code(value: float) -> bool:
        found = np.equal(X, value)
        is_near = np.maximum(lowest - value, value - highest) <= reach
        is_frequent = np.count_nonzero(found) >= MIN_CODE_REPEATS
        most = MAX_NEGATIVE_CODE_CLASS_SHARE if value < 0 else MAX_POSITIVE_CODE_CLASS_SHARE
        # A stream that has shown one class cannot tell yet whether a value marks that class.
        is_judged = value < 0 or np.ptp(labels) > 0
        return bool(
            is_frequent and is_judged and not is_near.any() and _class_share(found, labels) <= most
        )

    return np.array(list(filter(is_code, suspects)))


def _looks_like_code(value: float) -> bool:
    return bool(CODE_DIGITS.fullmatch(f"{abs(value):.15g}".replace(".", "")))


def _far_values(X: Array) -> Array:
    """Return the values that are outliers among the distinct ones of a column."""
    steps = np.diff(np.sort(X, axis=0), axis=0)
    # A column needs a wide gap for that, and more than two values.
    widest, span = np.fmax.reduce(steps, initial=0), np.nansum(steps, axis=0)
    far = [np.empty(0)]
    for column in X.T[(widest > span / 3) & (np.count_nonzero(steps > 0, axis=0) > 1)]:
        values = np.unique(column[column == column])
        distances = np.abs(values - values[len(values) // 2])
        far.append(values[distances > outlier_reach(distances)])
    return np.unique(np.concatenate(far))


def _class_share(found: Array, labels: Array) -> float:
    """Return how much the classes explain of where a value is found, beyond chance."""
    classes, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    counts = np.zeros((len(classes), found.shape[1]))
    np.add.at(counts, labels, found)
    totals = counts.sum(axis=0)
    within = (counts * (1 - counts / sizes[:, None])).sum() / max(len(labels) - len(classes), 1)
    overall = (totals * (1 - totals / len(labels))).sum() / (len(labels) - 1)
    return float(1 - within / overall)
