"""One epoch of one two-class perceptron whose weights are penalised at every step.

The L2 penalty multiplies the weights by `decay`. That is kept as a common factor, so a step
costs no more than its row. The L1 penalty moves a weight toward 0, but not past it, by what
it still owes of the total so far (Tsuruoka, Tsujii and Ananiadou, 2009).
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..core.sparse import CSR
from ..simd.vector_math import prefetch_row, rows_ahead
from .perceptron import prefetch_ahead

# A common factor below this is multiplied into the weights.
MIN_COMMON_FACTOR = 1e-9


class Step(NamedTuple):
    """The sizes of what a step does."""

    rate: float
    bias_rate: float
    decay: float
    shrinkage: float  # what the L1 penalty adds to its total


class Unit(NamedTuple):
    """One perceptron."""

    weights: Array  # (n_features + 1,), with the bias last
    paid: Array  # (n_features,): the sum of the L1 penalty's moves of each weight
    label: int  # its positive class
    positive_weight: float  # these multiply the sample weights
    negative_weight: float


@inline
def _multiply(weights: Array, factor: float) -> None:
    for feature in range(len(weights) - 1):
        weights[feature] *= factor


@inline
def _decayed(weights: Array, factor: float) -> float:
    if factor >= MIN_COMMON_FACTOR:
        return factor
    _multiply(weights, factor)
    return 1.0


@inline
def _signed_weight(unit: Unit, y: Array, sample_weight: Array, row: int) -> tuple[float, float]:
    weight = sample_weight[row] if len(sample_weight) else 1.0
    if y[row] == unit.label:
        return 1.0, weight * unit.positive_weight
    return -1.0, weight * unit.negative_weight


@inline
def _truncate(weights: Array, paid: Array, at: int | np.uintp, total: float, factor: float) -> None:
    # Without branches, which the signs would defeat.
    old = weights[at]
    sign = np.copysign(1.0, old)
    size = abs(old) - (total + sign * paid[at]) * (1 / factor)
    new = sign * size if (size > 0) & (old != 0) else 0.0
    weights[at] = new
    paid[at] += factor * (new - old)


@jit
def dense_penalized_epoch(
    X: Array, y: Array, sample_weight: Array, order: Array, n_before: int, step: Step, unit: Unit
) -> tuple[int, float]:
    """Return the number of errors, and the sum of their margins' sizes or else NaN.

    X is (n_rows, n_features), `y` and `sample_weight` (n_rows,), the latter empty for all
    ones, and `order` (n_steps,), which follow `n_before` steps. Only `unit` is written.
    """
    weights, paid, n_features = unit.weights, unit.paid, X.shape[1]
    zero, ahead = simd.zeros(np.float64, 2), rows_ahead(X)
    n_errors, loss, factor = 0, 0.0, 1.0
    for index in range(len(order)):
        row, next_row = order[index], order[min(index + ahead, len(order) - 1)]
        prefetch_row(X, next_row)
        simd.prefetch(y, next_row)
        sums, x = zero, X[row]
        for at in range(0, n_features, simd.lanes(zero)):
            left = n_features - at
            sums = simd.fma(simd.load(x, at, zero, left), simd.load(weights, at, zero, left), sums)
        sign, weight = _signed_weight(unit, y, sample_weight, row)
        margin = sign * (factor * simd.total(sums) + weights[n_features])
        factor = _decayed(weights, factor * step.decay)
        if not margin > 0:
            n_errors, loss = n_errors + 1, loss - margin
            amount = sign * weight * step.rate / factor
            for feature in range(n_features):
                weights[feature] += amount * x[feature]
            weights[n_features] += sign * weight * step.bias_rate
        if step.shrinkage:
            for feature in range(n_features):
                _truncate(weights, paid, feature, (n_before + index + 1) * step.shrinkage, factor)
    _multiply(weights, factor)
    return n_errors, loss


@jit
def sparse_penalized_epoch(
    X: CSR, y: Array, sample_weight: Array, order: Array, n_before: int, step: Step, unit: Unit
) -> tuple[int, float]:
    """Like `dense_penalized_epoch`, but only a row's stored features pay the L1 penalty."""
    data, indices, indptr = X
    weights, paid, bias = unit.weights, unit.paid, len(unit.paid)
    n_errors, loss, factor = 0, 0.0, 1.0
    for index in range(len(order)):
        prefetch_ahead(X, order, index)
        row = order[index]
        values = data[indptr[row] : indptr[row + 1]]
        features = indices[indptr[row] : indptr[row + 1]]
        score = 0.0
        for at in range(len(values)):
            score += weights[np.uintp(features[at])] * values[at]
        sign, weight = _signed_weight(unit, y, sample_weight, row)
        margin = sign * (factor * score + weights[bias])
        factor = _decayed(weights, factor * step.decay)
        if not margin > 0:
            n_errors, loss = n_errors + 1, loss - margin
            amount = sign * weight * step.rate / factor
            for at in range(len(values)):
                weights[np.uintp(features[at])] += amount * values[at]
            weights[bias] += sign * weight * step.bias_rate
        if step.shrinkage:
            total = (n_before + index + 1) * step.shrinkage
            for at in range(len(values)):
                _truncate(weights, paid, np.uintp(features[at]), total, factor)
    _multiply(weights, factor)
    return n_errors, loss
