"""One epoch of the perceptron's error-correction rule.

A row is seen as z = (x - offset) * scale, with a 1 appended for the bias. There is one
weight vector for two classes, and one for each class if there are more.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..core.sparse import CSR
from ..simd.vector_math import rows_ahead

NO_UNIT = -1
# Dense rows are scored a few at a time, so that the weights are read less often.
# A correction scores them again, against the weights that it changed.
ROWS_SCORED = 4


class State(NamedTuple):
    """The arrays of an epoch. `width` is n_features + 1, padded to whole vectors."""

    weights: Array  # (n_units, width): they score the rows
    target: Array  # likewise, takes the corrections: `weights`, or for the batch rule a sum
    step_sum: Array  # likewise, takes each correction times its step, which gives the mean weights
    scores: Array  # (ROWS_SCORED, n_units), padded with -inf
    z: Array  # (ROWS_SCORED, width), with the bias's 1 in place; for sparse rows (n_features,)


class LazyShift(NamedTuple):
    """Centring that keeps rows sparse: z is scaled on its stored values, less `shift` everywhere.

    The shift's share of a correction is counted, not applied, so the true weights are
    weights - multiples * shift.
    """

    columns: Array  # (n_features, 3): offset, scale and shift, side by side for one cache miss
    square_norm: float  # shift · shift
    multiples: Array  # (n_units,)
    products: Array  # (n_units,): the true weights · shift


@inline
def _units_to_correct(scores: Array, n_units: int, label: int) -> tuple[int, int, float]:
    """Return the weight vectors to promote and to demote, and 0 if scores are finite."""
    if n_units == 1:
        score = scores[0]
        if (2 * label - 1) * score > 0:
            return NO_UNIT, NO_UNIT, score - score
        return label - 1, -label, score - score
    own, scores[label] = scores[label], -np.inf
    best = simd.splat(-np.inf, simd.zeros(scores, 1))
    for unit in range(0, n_units, simd.lanes(best)):
        best = simd.maximum(simd.load(scores, unit, best), best)
    highest = simd.largest(best)
    fault = (own - own) + (highest - highest)
    if own > highest or fault != 0:
        return NO_UNIT, NO_UNIT, fault
    rival = 0
    while scores[rival] != highest:
        rival += 1
    return label, rival, fault


@inline
def _rows_from(order: Array, first: int) -> tuple[int, int, int, int]:
    """Return ROWS_SCORED rows from step `first` on, repeating the last if need be."""
    last = len(order) - 1
    return (
        order[min(first, last)],
        order[min(first + 1, last)],
        order[min(first + 2, last)],
        order[min(first + 3, last)],
    )


@inline
def _score_rows(weights: Array, z: Array, scores: Array, unit: int) -> None:
    zero = simd.zeros(np.float64, 1)
    sums = simd.registers(ROWS_SCORED, zero)
    for slot in range(ROWS_SCORED):
        sums[slot] = zero
    for at in range(0, z.shape[1], simd.lanes(zero)):
        w = simd.load(weights, (unit, at), zero)
        for slot in range(ROWS_SCORED):
            sums[slot] = simd.fma(w, simd.load(z, (slot, at), zero), sums[slot])
    for slot in range(ROWS_SCORED):
        scores[slot, np.uintp(unit)] = simd.total(sums[slot])


@inline
def _correct(target: Array, step_sum: Array, z: Array, amount: float, step: int) -> None:
    like = simd.zeros(np.float64, 1)
    for at in range(0, len(z), simd.lanes(like)):
        change = simd.load(z, at, like) * amount
        rounded = simd.convert(change, target)
        simd.store(target, at, simd.load(target, at, rounded) + rounded)
        simd.store(step_sum, at, simd.fma(change, step, simd.load(step_sum, at, like)))


@jit
def dense_epoch(
    X: Array,
    y: Array,
    sample_weight: Array,
    order: Array,
    n_before: int,
    rate: float,
    state: State,
    offset: Array,
    scale: Array,
) -> float:
    """Return the weight of the misclassified rows, or NaN if a score is not finite.

    X is (n_rows, n_features), `y` and `sample_weight` (n_rows,), the latter empty for all
    ones, and `order` (n_steps,), which follow `n_before` steps of the epoch. `offset` and
    `scale` are (width,), and their padding gives z its 1. Only `state` is written.
    """
    weights, target, step_sum, scores, z = state
    like = simd.zeros(np.float64, 1)
    n_units, n_features = len(weights), X.shape[1]
    ahead = max(rows_ahead(X), 3 * ROWS_SCORED)
    # Requests for the next rows are spread over the stages, to overlap with all.
    share = n_features if n_units == 1 else max(32, n_features // (n_units + 1) + 1)
    errors = faults = 0.0
    for first in range(0, len(order), ROWS_SCORED):
        rows, next_rows = _rows_from(order, first), _rows_from(order, first + ahead)
        for slot in range(ROWS_SCORED):
            simd.prefetch(y, next_rows[slot])
            simd.prefetch(X, (next_rows[slot], n_features - 1))
        for at in range(0, n_features, simd.lanes(like)):
            centre, factor = simd.load(offset, at, like), simd.load(scale, at, like)
            for slot in range(ROWS_SCORED):
                if at < share:
                    simd.prefetch(X, (next_rows[slot], at))
                x = simd.load(X, (rows[slot], at), like, n_features - at)
                simd.store(z, (slot, at), (x - centre) * factor)
        for unit in range(n_units):
            for slot in range(ROWS_SCORED):
                for at in range((unit + 1) * share, min((unit + 2) * share, n_features), 8):
                    simd.prefetch(X, (next_rows[slot], at))
            _score_rows(weights, z, scores, unit)
        for slot in range(min(ROWS_SCORED, len(order) - first)):
            row = order[first + slot]
            promoted, demoted, fault = _units_to_correct(scores[slot], n_units, y[row])
            faults += fault
            if promoted == demoted:
                continue
            weight = sample_weight[row] if len(sample_weight) else 1.0
            errors += weight
            for unit, amount in ((promoted, rate * weight), (demoted, -rate * weight)):
                if unit != NO_UNIT:
                    _correct(target[unit], step_sum[unit], z[slot], amount, n_before + first + slot)
                    _score_rows(weights, z, scores, unit)
    return errors + faults


@inline
def prefetch_ahead(X: CSR, order: Array, step: int) -> None:
    """Ask for the sparse rows that a shuffled pass will reach soon."""
    data, indices, indptr = X
    simd.prefetch(indptr, order[min(step + 8, len(order) - 1)])
    next_row = order[min(step + 3, len(order) - 1)]
    for at in range(indptr[next_row], min(indptr[next_row + 1], indptr[next_row] + 128), 8):
        simd.prefetch(data, at)
        simd.prefetch(indices, at)


@jit
def sparse_epoch(
    X: CSR,
    y: Array,
    sample_weight: Array,
    order: Array,
    n_before: int,
    rate: float,
    state: State,
    shift: LazyShift,
    online: bool,
    fit_intercept: bool,
) -> float:
    """Like `dense_epoch`, in time proportional to the stored values.

    It writes `state`, and if `online` the `multiples` and `products` of `shift`.
    """
    data, indices, indptr = X
    weights, target, step_sum, scores, z = state
    columns, square_norm, multiples, products = shift
    bias = len(columns)
    errors = faults = 0.0
    for step in range(len(order)):
        prefetch_ahead(X, order, step)
        row = order[step]
        values = data[indptr[row] : indptr[row + 1]]
        features = indices[indptr[row] : indptr[row + 1]]
        along_shift = 0.0
        for at in range(len(values)):
            column = columns[np.uintp(features[at])]
            z[at] = (values[at] - column[0]) * column[1]
            along_shift += z[at] * column[2]
        for unit in range(len(weights)):
            score = 0.0
            for at in range(len(values)):
                score += weights[unit, np.uintp(features[at])] * z[at]
            score = score - multiples[unit] * along_shift - products[unit]
            scores[0, unit] = score + weights[unit, bias]
        promoted, demoted, fault = _units_to_correct(scores[0], len(weights), y[row])
        faults += fault
        if promoted == demoted:
            continue
        weight = sample_weight[row] if len(sample_weight) else 1.0
        errors += weight
        for unit, amount in ((promoted, rate * weight), (demoted, -rate * weight)):
            if unit == NO_UNIT:
                continue
            for at in range(len(values)):
                feature = np.uintp(features[at])
                target[unit, feature] += target.dtype.type(amount * z[at])
                step_sum[unit, feature] += amount * z[at] * (n_before + step)
            if fit_intercept:
                target[unit, bias] += target.dtype.type(amount)
                step_sum[unit, bias] += amount * (n_before + step)
            if online:
                multiples[unit] += amount
                products[unit] += amount * (along_shift - square_norm)
    return errors + faults
