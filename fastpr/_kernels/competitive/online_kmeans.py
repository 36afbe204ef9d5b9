"""Online k-means on sparse rows, at a cost that follows their stored values.

A centre is its *scale* times a column, so that shrinking it touches only the scale.
Its squared length is kept up to date, and the winner is found by products. Those would
cancel in a feature far from zero, so such features are held plainly, and compared by differences.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..core.sparse import CSR
from ..simd.vector_math import position_of, scheduled

# Below this a scale goes back into its column, long before either leaves float64's range.
MIN_COLUMN_SCALE = 2.0**-30


class ScaledCentres(NamedTuple):
    """Centres as scale * column, but for their far features, padded to whole vectors."""

    columns: Array  # (n_features, padded centres): 0 in the far features
    scales: Array  # (padded centres,)
    squares: Array  # (padded centres,): squared lengths of scale * column; infinite for padding
    far: Array  # (n_far, padded centres)
    places: Array  # (n_features,): the feature's row in `far`, or -1
    counts: Array  # (n_centres,): the weight that each stands for


@inline
def _winner(
    cosine: bool,
    values: Array,
    features: Array,
    far_x: Array,
    centres: ScaledCentres,
    products: Array,
) -> int:
    """Fill in a row's product with each centre. Return the winner, or -1 on overflow."""
    columns, scales, squares, far, _, _ = centres
    winners = zero = simd.zeros(columns, 1)
    best = simd.splat(np.inf, zero)
    for at in range(0, len(scales), simd.lanes(zero)):
        product = zero
        for entry in range(len(values)):
            feature = np.uintp(features[entry])
            product = simd.fma(simd.load(columns, (feature, at), zero), values[entry], product)
        product *= simd.load(scales, at, zero)
        simd.store(products, at, product)
        square = simd.load(squares, at, zero)
        if cosine:
            score = (square - square) - simd.where(square > 0, product / simd.sqrt(square), 0.0)
        else:
            score = simd.fma(product, -2.0, square)
        for place in range(len(far_x)):
            diff = simd.load(far, (place, at), zero) - far_x[place]
            score = simd.fma(diff, diff, score)
        winners = simd.where(score < best, at, winners)
        best = simd.minimum(score, best)
    least = simd.smallest(best)
    return (
        position_of(least, best, winners + simd.lane_numbers(zero)) if abs(least) < np.inf else -1
    )


@jit
def sparse_pass(
    cosine: bool,
    X: CSR,
    order: Array,
    weights: Array,
    rates: Array,
    centres: ScaledCentres,
    products: Array,
    far_x: Array,
) -> bool:
    """Move each row's winner by its step's rate or, with no `rates`, to its running mean.

    `order` is (n_steps,), `rates` that, (1,) or empty, and `weights` (n_rows,) or empty.
    `products` (padded centres,) and `far_x` (n_far,) are scratch space.
    Tell whether the winners' scores were finite.
    """
    (data, indices, indptr), (columns, scales, squares, far, places, counts) = X, centres
    for step in range(len(order)):
        row = order[step]
        start, stop = indptr[row], indptr[row + 1]
        values, features = data[start:stop], indices[start:stop]
        for place in range(len(far_x)):
            far_x[place] = 0.0
        for entry in range(len(values) if len(far_x) else 0):
            if places[features[entry]] >= 0:
                far_x[places[features[entry]]] = values[entry]
        winner = _winner(cosine, values, features, far_x, centres, products)
        if winner < 0:
            return False
        if len(rates):
            share = scheduled(rates, step)
        else:
            weight = weights[row] if len(weights) else 1.0
            counts[winner] += weight
            share = weight / counts[winner] if weight > 0 else 0.0
        kept = 1 - share
        scales[winner] *= kept
        if scales[winner] < MIN_COLUMN_SCALE:
            for feature in range(len(columns)):
                columns[feature, winner] *= scales[winner]
            scales[winner] = 1.0
        factor, square = share / scales[winner], 0.0
        for entry in range(len(values)):
            x = np.float64(values[entry]) if places[features[entry]] < 0 else 0.0
            columns[features[entry], winner] += factor * x
            square += x * x
        for place in range(len(far_x)):
            far[place, winner] += (far_x[place] - far[place, winner]) * share
        cross = 2 * kept * share * products[winner]
        squares[winner] = kept * kept * squares[winner] + cross + share * share * square
    return True
