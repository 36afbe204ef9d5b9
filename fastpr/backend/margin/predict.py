"""The scores of machines that share their support vectors."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.margin import gram
from ..._kernels.margin import multiclass as machines
from ..core.arrays import stored_values
from ..core.blocks import split_rows
from ..core.checks import FLOAT32, FLOAT64, Array, check_finite, is_sparse, readonly
from ..core.layout import WIDEST_PANEL, aligned_empty, round_up
from ..core.matmul import linear_scores
from ..core.threads import map_threads
from .gram import BLOCK_ELEMENTS, BLOCK_WORK, Frame, KernelFunction, SparseColumns, shifted

# Up to this many rows, packing the support vectors costs more than it saves.
LONE_ROWS = 6
# Screening in float32 pays for its second pass only on so many rows, and only if few are in
# doubt. Their share is about half the sum of the machines' error bounds, as the margin is 1.
MIN_SCREENED_ROWS, MAX_DOUBT = 500, 0.6

# Takes a block's scores, rows by machines, and returns what is kept of them.
Finish = Callable[[Array], Array]


class Terms(NamedTuple):
    """Machine m scores ``bias[m] + sum(beta[t] * K(vector[t], x))``, t from starts[m] on."""

    beta: Array
    vector: Array
    starts: Array
    bias: Array

    def checked(self, n_vectors: int) -> "Terms":
        """Return the terms as the kernel takes them, if all their indices are in range."""
        beta, vector, starts, bias = map(readonly, self)
        _check_compressed(beta, vector, starts, (len(bias), n_vectors))
        return Terms(beta, vector, starts, bias)

    def weigh(self, K: Array, n_rows: int) -> Array:
        """Return rows by machines, for kernel values given as vectors by rows."""
        out = np.empty((len(self.bias), n_rows))
        if not machines.weigh(K, self[:3], self.bias, out):
            raise ValueError("the kernel's values overflow: X has values too large to score")
        return out.T


def _check_compressed(data: Array, indices: Array, starts: Array, shape: tuple[int, int]) -> None:
    if not (
        len(starts) == shape[0] + 1
        and len(data) == len(indices)
        and starts.dtype.kind == indices.dtype.kind == "i"
        and machines.all_below(starts, len(data) + 1)
        and machines.all_below(indices, shape[1])
    ):
        raise ValueError("the model is damaged: its support vectors and their indices disagree")


def _by_blocks(score: Callable[[slice], Array], n_rows: int, block_rows: int) -> Array:
    blocks = split_rows(n_rows, block_rows)
    return score(blocks[0]) if len(blocks) == 1 else np.concatenate(map_threads(score, blocks))


def hyperplane_scores(X: Any, coef: Array, bias: Array, finish: Finish) -> Array:
    """Score linear machines, without holding every machine's score for every row."""
    if X.shape[0] * len(coef) <= BLOCK_ELEMENTS or len(coef) == 1:
        return finish(linear_scores(X, coef, bias))
    return _by_blocks(
        lambda rows: finish(linear_scores(X[rows], coef, bias)),
        X.shape[0],
        BLOCK_ELEMENTS // len(coef),
    )


def precomputed_scores(K: Any, support: Array, terms: Terms, finish: Finish) -> Array:
    """Score rows of kernel values, of which the columns `support` count."""
    check_finite("X", stored_values(K))
    terms = terms.checked(len(support))

    def score(rows: slice) -> Array:
        block = K[rows].toarray() if is_sparse(K) else K[rows]
        return finish(terms.weigh(np.ascontiguousarray(block.T[support], FLOAT64), len(block)))

    return _by_blocks(score, K.shape[0], 4 * BLOCK_ELEMENTS // (len(support) + 1))


def sparse_scores(
    X: Any,
    function: KernelFunction,
    vectors: SparseColumns,
    centre: Array,
    terms: Terms,
    finish: Finish,
) -> Array:
    """Score rows against sparse support vectors, from which `centre` was subtracted."""
    from scipy import sparse

    check_finite("X", stored_values(X))
    vectors, n_vectors = SparseColumns(*map(readonly, vectors)), len(vectors.squares)
    _check_compressed(vectors.data, vectors.indices, vectors.indptr, (X.shape[1], n_vectors))
    terms = terms.checked(n_vectors)

    def score(rows: slice) -> Array:
        block = X if rows == slice(0, X.shape[0]) else X[rows]
        block = shifted(block if is_sparse(block) else sparse.csr_array(block), centre)
        slots = np.arange(block.shape[0])
        K = np.empty((len(slots), n_vectors))
        vectors.fill(function, block, slots, K, slots)
        return finish(terms.weigh(np.ascontiguousarray(K.T), len(slots)))

    return _by_blocks(score, X.shape[0], 4 * BLOCK_ELEMENTS // (n_vectors + 1))


def dense_scores(
    X: Any,
    function: KernelFunction,
    vectors: Array,
    centre: Array,
    terms: Terms,
    finish: Finish,
    *,
    by_sign: bool = False,
) -> Array:
    """Score rows against dense support vectors.

    A `centre` that is not empty says that float32 rows may be scored in float32, around it.
    `by_sign` says that `finish` finds a winner from the signs of the scores alone. Float64
    rows are then screened in float32, and only those with a sign in doubt are scored again.
    """
    (n_rows, n_features), n_vectors = X.shape, len(vectors)
    if vectors.shape[1] != n_features or len(centre) not in (0, n_features):
        raise ValueError("the model is damaged: its support vectors do not have X's features")
    vectors, terms = readonly(vectors), terms.checked(n_vectors)
    if n_rows <= LONE_ROWS:
        K = np.empty((n_rows, n_vectors))
        X = readonly(X.toarray() if is_sparse(X) else X, FLOAT64)
        for row in range(n_rows):
            if not gram.lone_row(function, X[row], vectors, K[row]):
                raise ValueError("X contains NaN or infinity")
        return finish(terms.weigh(np.ascontiguousarray(K.T), n_rows))

    slots = np.arange(n_vectors)
    may_screen = by_sign and n_rows >= MIN_SCREENED_ROWS
    if len(centre) and (X.dtype == FLOAT32 or may_screen):
        frame = Frame.around(function, centre, single=True)
        groups = frame.groups(vectors, slots)
        if X.dtype == FLOAT32:
            return _tiled_scores(X, frame, groups, slots, terms, finish)
        doubt = _single_error_bounds(groups, terms)

        def sure_winners(scores: Array) -> Array:
            return np.where((np.abs(scores) > doubt).all(axis=1), finish(scores), -1)

        if doubt.sum() < MAX_DOUBT:
            winners = _tiled_scores(X, frame, groups, slots, terms, sure_winners)
            unsure = np.flatnonzero(winners < 0)
            if len(unsure):
                winners[unsure] = dense_scores(X[unsure], function, vectors, centre, terms, finish)
            return winners
    frame = Frame.around(function, np.zeros(n_features), single=False)
    return _tiled_scores(X, frame, frame.groups(vectors, slots), slots, terms, finish)


def _single_error_bounds(groups: Array, terms: Terms) -> Array:
    """Return the most by which float32 Gaussian values can move each machine's score.

    A value is exp(-s), for a sum s over d features. Rounding the sum moves it by at most
    d / e units, rounding the rows by twice the vector's length, and all else by 8.
    """
    n_features = groups.shape[1]
    longest = n_features**0.5 * float(max(groups.max(initial=0), -groups.min(initial=0)))
    sizes = np.concatenate(([0], np.cumsum(np.abs(terms.beta))))
    return 2.0**-24 * (0.4 * n_features + 2 * longest + 8) * np.diff(sizes[terms.starts])


def _tiled_scores(
    X: Any, frame: Frame, groups: Array, slots: Array, terms: Terms, finish: Finish
) -> Array:
    (n_rows, n_features), n_vectors = X.shape, len(slots)
    widest = max(n_vectors, n_features, len(terms.bias))
    step = round_up(min(BLOCK_ELEMENTS // widest + 1, n_rows), WIDEST_PANEL)

    def score(rows: slice) -> Array:
        K, panels = aligned_empty((n_vectors, step), frame.dtype), frame.empty_panels(step)
        parts = []
        for first in range(rows.start, rows.stop, step):
            block = X[first : min(first + step, rows.stop)]
            block = block.toarray() if is_sparse(block) else block
            check_finite("X", block)
            frame.pack(block, np.arange(len(block)), panels)
            gram.gram_rows(frame.function, panels, groups, slots, K, 0)
            parts.append(finish(terms.weigh(K, len(block))))
        return np.concatenate(parts)

    return _by_blocks(score, n_rows, 4 * BLOCK_WORK // ((n_vectors + 8) * (n_features + 24)))
