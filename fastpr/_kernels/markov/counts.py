"""Rows of counts, with a state in each lane. Only the counts that are not zero cost time.

X is (n_steps, n_features), and NaN in it adds nothing. Tables are (n_features, padded
n_states), in whole vectors. `columns` (n_features,) is scratch.
"""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from .state_vector import element

# The terms of a log-likelihood cancel, and at this count their rounding comes to about 0.01.
MAX_COUNT = 1e12
TABULATED_FACTORIALS = 1024
LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(TABULATED_FACTORIALS)])


@inline
def _log_factorial(n: float) -> float:
    return LOG_FACTORIALS[np.uintp(n)] if n < TABULATED_FACTORIALS else math.lgamma(n + 1.0)


@inline
def _list_counts(X: Array, t: int, columns: Array) -> tuple[int, int]:
    """List the columns of a row that are above zero. Return how many are, and how many are 0."""
    n_above = n_zeros = 0
    for feature in range(X.shape[1]):
        x = element(X, (t, feature))
        columns[np.uintp(n_above)] = feature
        n_above += x > 0
        n_zeros += x == 0
    return n_above, n_zeros


@jit
def count_log_likelihoods(
    X: Array, log_rates: Array, base: Array, multinomial: bool, columns: Array, logs: Array
) -> bool:
    """Set `logs` (n_steps, n_lanes) to base + Σ (x log_rate - log x!), plus log (Σ x)! if asked.

    `base` is one row of a table. Tells whether X holds nothing but counts.
    """
    like, all_counts = simd.zeros(np.float64, 1), True
    for t in range(len(X)):
        n_above, n_zeros = _list_counts(X, t, columns)
        all_counts &= n_above + n_zeros == X.shape[1]
        constant = total = 0.0
        for k in range(n_above):
            x = np.float64(element(X, (t, element(columns, k))))
            all_counts &= (x == np.floor(x)) & (x <= MAX_COUNT)
            constant, total = constant - _log_factorial(x), total + x
        if multinomial:
            constant += _log_factorial(total)
        for at in range(0, logs.shape[1], simd.lanes(like)):
            sums = simd.load(base, at, like) + constant
            for k in range(n_above):
                feature = element(columns, k)
                count = simd.splat(element(X, (t, feature)), like)
                sums = simd.fma(simd.load(log_rates, (feature, at), like), count, sums)
            simd.store(logs, (t, at), sums, logs.shape[1] - at)
    return all_counts


@jit
def add_counts(X: Array, posteriors: Array, columns: Array, sums: Array) -> bool:
    """Add each count, times `posteriors` (n_steps, n_lanes), to the table `sums`.

    Tells whether no count is missing.
    """
    like, complete = simd.zeros(np.float64, 1), True
    for t in range(len(X)):
        n_above, n_zeros = _list_counts(X, t, columns)
        complete &= n_above + n_zeros == X.shape[1]
        for at in range(0, posteriors.shape[1], simd.lanes(like)):
            posterior = simd.load(posteriors, (t, at), like, posteriors.shape[1] - at)
            for k in range(n_above):
                feature = element(columns, k)
                count = simd.splat(element(X, (t, feature)), like)
                total = simd.fma(posterior, count, simd.load(sums, (feature, at), like))
                simd.store(sums, (feature, at), total)
    return complete
