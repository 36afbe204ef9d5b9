"""One pass of error correction.

A row is seen as z = (x - offset) * scale, with a 1 appended for the bias. Rows of
`weights` score it, and corrections go to `target`: the weights themselves for the
online rule, a separate sum for the batch rule. `lag` collects each correction
times its step number, from which the mean weights of the pass follow.
"""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.vector_math import rows_ahead

# The labels, the rows' weights (empty for all ones) and the learning rate.
Lesson = tuple[Array, Array, float]
# `weights`, `target`, `lag`, and room for ROWS_AT_ONCE rows of scores, padded with -inf.
Learner = tuple[Array, Array, Array, Array]

NOBODY = -1
# Dense rows are scored a few at a time, so that the weights are read less often.
# A correction scores them again, against the weights that it changed.
ROWS_AT_ONCE = 4


@inline
def _judge(scores: Array, n_units: int, label: int) -> tuple[int, int, float]:
    """Return the rows of weights to raise and to lower, and 0 if scores are finite."""
    if n_units == 1:
        score = scores[0]
        if (2 * label - 1) * score > 0:
            return NOBODY, NOBODY, score - score
        return label - 1, -label, score - score
    own, scores[label] = scores[label], -np.inf
    best = simd.splat(-np.inf, simd.zeros(scores, 1))
    for unit in range(0, n_units, simd.lanes(best)):
        best = simd.maximum(simd.load(scores, unit, best), best)
    highest = simd.largest(best)
    fault = (own - own) + (highest - highest)
    if own > highest or fault != 0:
        return NOBODY, NOBODY, fault
    rival = 0
    while scores[rival] != highest:
        rival += 1
    return label, rival, fault


@inline
def _visits(order: Array, first: int) -> tuple[int, int, int, int]:
    """Return ROWS_AT_ONCE rows from step `first` on, repeating the last if need be."""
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
    sums = simd.registers(ROWS_AT_ONCE, zero)
    for slot in range(ROWS_AT_ONCE):
        sums[slot] = zero
    for at in range(0, z.shape[1], simd.lanes(zero)):
        w = simd.load(weights, (unit, at), zero)
        for slot in range(ROWS_AT_ONCE):
            sums[slot] = simd.fma(w, simd.load(z, (slot, at), zero), sums[slot])
    for slot in range(ROWS_AT_ONCE):
        scores[slot, np.uintp(unit)] = simd.total(sums[slot])


@inline
def _correct_dense(target: Array, lag: Array, z: Array, amount: float, step: int) -> None:
    like = simd.zeros(np.float64, 1)
    for at in range(0, len(z), simd.lanes(like)):
        change = simd.load(z, at, like) * amount
        rounded = simd.convert(change, target)
        simd.store(target, at, simd.load(target, at, rounded) + rounded)
        simd.store(lag, at, simd.fma(change, step, simd.load(lag, at, like)))


@jit
def dense_pass(
    X: Array, order: Array, lesson: Lesson, learner: Learner, offset: Array, scale: Array, z: Array
) -> float:
    """Return the weight of the misclassified rows, or NaN if a score is not finite.

    All but X are padded to whole vectors. The padding of `offset` and `scale`
    gives z its 1, and each row of `z` starts out holding it.
    """
    y, sample_weight, rate = lesson
    weights, target, lag, scores = learner
    like = simd.zeros(np.float64, 1)
    n_units, n_features = len(weights), X.shape[1]
    ahead = max(rows_ahead(X), 3 * ROWS_AT_ONCE)
    # Requests for the coming rows are spread over the stages, to overlap with all.
    share = n_features if n_units == 1 else max(32, n_features // (n_units + 1) + 1)
    errors = check = 0.0
    for first in range(0, len(order), ROWS_AT_ONCE):
        rows, coming = _visits(order, first), _visits(order, first + ahead)
        for slot in range(ROWS_AT_ONCE):
            simd.prefetch(y, coming[slot])
            simd.prefetch(X, (coming[slot], n_features - 1))
        for at in range(0, n_features, simd.lanes(like)):
            centre, factor = simd.load(offset, at, like), simd.load(scale, at, like)
            for slot in range(ROWS_AT_ONCE):
                if at < share:
                    simd.prefetch(X, (coming[slot], at))
                x = simd.load(X, (rows[slot], at), like, n_features - at)
                simd.store(z, (slot, at), (x - centre) * factor)
        for unit in range(n_units):
            for slot in range(ROWS_AT_ONCE):
                for at in range((unit + 1) * share, min((unit + 2) * share, n_features), 8):
                    simd.prefetch(X, (coming[slot], at))
            _score_rows(weights, z, scores, unit)
        for slot in range(min(ROWS_AT_ONCE, len(order) - first)):
            row = order[first + slot]
            raised, lowered, fault = _judge(scores[slot], n_units, y[row])
            check += fault
            if raised == lowered:
                continue
            weight = sample_weight[row] if len(sample_weight) else 1.0
            errors += weight
            for unit, amount in ((raised, rate * weight), (lowered, -rate * weight)):
                if unit != NOBODY:
                    _correct_dense(target[unit], lag[unit], z[slot], amount, first + slot)
                    _score_rows(weights, z, scores, unit)
    return errors + check


@jit
def sparse_pass(
    X: tuple[Array, Array, Array],
    order: Array,
    lesson: Lesson,
    learner: Learner,
    columns: Array,
    z: Array,
    drift: Array,
    overlap: Array,
    shift_square: float,
    online: bool,
) -> float:
    """Like `dense_pass`, in time proportional to the stored values.

    `columns` holds (offset, scale, shift) for each column, and a row is
    (x - offset) * scale on its stored values, less `shift` everywhere. The shift's
    part of each correction is not applied but counted in `drift`: the true
    weights are weights - drift * shift, and `overlap` is their product with `shift`.
    """
    data, indices, indptr = X
    y, sample_weight, rate = lesson
    weights, target, lag, scores = learner
    bias = len(columns)
    errors = check = 0.0
    for step in range(len(order)):
        simd.prefetch(indptr, order[min(step + 8, len(order) - 1)])
        coming = order[min(step + 3, len(order) - 1)]
        for at in range(indptr[coming], min(indptr[coming + 1], indptr[coming] + 128), 8):
            simd.prefetch(data, at)
            simd.prefetch(indices, at)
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
            scores[0, unit] = (
                score - drift[unit] * along_shift - overlap[unit] + weights[unit, bias]
            )
        raised, lowered, fault = _judge(scores[0], len(weights), y[row])
        check += fault
        if raised == lowered:
            continue
        weight = sample_weight[row] if len(sample_weight) else 1.0
        errors += weight
        for unit, amount in ((raised, rate * weight), (lowered, -rate * weight)):
            if unit == NOBODY:
                continue
            for at in range(len(values)):
                feature = np.uintp(features[at])
                target[unit, feature] += target.dtype.type(amount * z[at])
                lag[unit, feature] += amount * z[at] * step
            target[unit, bias] += target.dtype.type(amount)
            lag[unit, bias] += amount * step
            if online:
                drift[unit] += amount
                overlap[unit] += amount * (along_shift - shift_square)
    return errors + check
