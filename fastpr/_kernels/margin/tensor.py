"""Reducing folded rows to vectors along one mode of their tensor.

No tensor is built. `places[k, c]` says where, in the factors laid end to end,
cell c has its index of mode k. The result Z has a column for each row.
"""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline
from ..simd.tiles import MAX_LANES
from .gram import Compressed

# X as a dense array and as CSR parts, of which one is empty, and the rows that count.
Source = tuple[Array, Compressed, Array]
# `places`, each feature's cell, the factors, and room for its row of Z and its weight.
Folding = tuple[Array, Array, Array, Array, Array]


@inline
def _add_dense(
    X: Array, rows: Array, targets: Array, weights: Array, backwards: int, Z: Array
) -> None:
    like = simd.zeros(Z, 1)
    width, n_features = simd.lanes(like), X.shape[1]
    square, strip_rows = simd.registers(MAX_LANES, like), simd.registers(MAX_LANES, rows[0])
    n_strips = -(-len(rows) // width)
    for strip in range(n_strips):
        column = width * (n_strips - 1 - strip if backwards else strip)
        for offset in range(width):
            strip_rows[offset] = rows[min(column + offset, len(rows) - 1)]
        for feature in range(0, n_features, width):
            left = n_features - feature
            for offset in range(width):
                square[offset] = simd.load(X, (strip_rows[offset], feature), like, left)
            simd.transpose(square)
            for offset in range(width):
                if offset < left:
                    at = (targets[np.uintp(feature + offset)], column)
                    weight = weights[np.uintp(feature + offset)]
                    simd.store(Z, at, simd.fma(square[offset], weight, simd.load(Z, at, like)))


@inline
def _add_sparse(X: Compressed, rows: Array, targets: Array, weights: Array, Z: Array) -> None:
    values, features, starts = X
    for column in range(len(rows)):
        for entry in range(starts[rows[column]], starts[rows[column] + 1]):
            feature = features[entry]
            Z[targets[feature], column] += weights[feature] * values[entry]


@inline
def contract(source: Source, folding: Folding, mode: int, Z: Array) -> None:
    """Set Z to the rows, contracted with every factor but that of `mode`."""
    dense, sparse, rows = source
    places, cells, factors, targets, weights = folding
    for feature in range(len(cells)):
        targets[feature] = places[mode, np.uintp(cells[feature])] - places[mode, 0]
        weights[feature] = 1.0
    for other in range(len(places)):
        for feature in range(len(cells) if other != mode else 0):
            weights[feature] *= factors[np.uintp(places[other, np.uintp(cells[feature])])]
    for index in range(len(Z)):
        for column in range(Z.shape[1]):
            Z[index, column] = 0.0
    if len(dense):
        # Modes take turns, so each starts on the rows that the last one left in the cache.
        _add_dense(dense, rows, targets, weights, mode % 2, Z)
    else:
        _add_sparse(sparse, rows, targets, weights, Z)
