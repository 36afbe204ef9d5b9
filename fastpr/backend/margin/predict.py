"""The decision values of machines that share their support vectors."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.core.sparse import CSR
from ..._kernels.margin import gram
from ..._kernels.margin import predict as kernels
from ..core.arrays import csr_parts, dense_rows, float_block, stored_values
from ..core.blocks import map_blocks
from ..core.checks import FLOAT32, FLOAT64, Array, all_below, check_finite, is_sparse, readonly
from ..core.layout import WIDEST_PANEL, aligned_empty, round_up
from ..core.matmul import linear_scores
from ..core.tuning import BLOCK_WORK, CACHE_VALUES
from .centring import shifted
from .gram import TRANSPOSED_VALUES, Packer, by_column, column_work

# Up to this many rows, packing the support vectors costs more than it saves.
MAX_UNPACKED_ROWS = 6
# A float32 prefilter pays for its second pass only on so many rows, and only if it leaves few.
# Their share is about half the sum of the machines' error bounds, as the margin is 1.
MIN_SVM_PREFILTER_ROWS, MAX_SUMMED_BOUNDS = 500, 0.6

# Takes a block's decision values, rows by machines, and returns what is kept of them.
Finish = Callable[[Array], Array]


class SVMModel(NamedTuple):
    """Machine m gives a row x the value ``dual_coef[m] @ K(vectors, x)``, plus a bias."""

    kernel: str
    function: gram.KernelFunction
    support: Array  # (n_vectors,), the training rows that they were
    vectors: Any  # (n_vectors, n_features), dense or CSR; (0, 0) if the kernel is precomputed
    # What is subtracted from sparse rows, or from dense ones before they are rounded to
    # float32. It is empty if they never may be.
    centre: Array
    dual_coef: CSR  # (n_machines, n_vectors), alpha * y
    sparse_vectors: gram.SparseColumns | None  # less the centre

    @classmethod
    def of(
        cls,
        kernel: str,
        function: gram.KernelFunction,
        support: Array,
        vectors: Any,
        centre: Array,
        dual_coef: Iterable[Array],
    ) -> "SVMModel":
        """Return the model of the fields that define it."""
        columns = by_column(shifted(vectors, centre)) if is_sparse(vectors) else None
        return cls(kernel, function, support, vectors, centre, CSR(*dual_coef), columns)


def linear_decision_values(X: Any, coef: Array, bias: Array, finish: Finish) -> Array:
    """Score linear machines, without holding every machine's value for every row."""
    if X.shape[0] * len(coef) <= CACHE_VALUES or len(coef) == 1:
        return finish(linear_scores(X, coef, bias))
    block_rows = max(CACHE_VALUES // len(coef), 2 * WIDEST_PANEL)
    return map_blocks(
        lambda rows: finish(linear_scores(X[rows], coef, bias)), X.shape[0], block_rows
    )


def decision_values(
    X: Any, model: SVMModel, bias: Array, finish: Finish, *, by_sign: bool = False
) -> Array:
    """Return what `finish` makes of the machines' values for checked rows, a block at a time.

    `by_sign` says that `finish` finds a class number from the signs alone. Float64 rows may
    then be scored in float32 first, and again only if rounding could have changed a sign.
    """
    X = X if is_sparse(X) else float_block(X)
    (n_rows, n_features), n_vectors = X.shape, len(model.support)
    dual_coef, bias = _checked(model.dual_coef, len(bias), n_vectors), readonly(bias)

    def combine(K: Array, n_columns: int) -> Array:
        out = np.empty((len(bias), n_columns))
        if not kernels.decision_values(K, dual_coef, bias, out):
            raise ValueError("the kernel's values overflow: X has values too large to score")
        return out.T

    if model.kernel == "precomputed" or model.sparse_vectors is not None:
        return _score_stored(X, model, lambda K: finish(combine(K, K.shape[1])))
    if model.vectors.shape != (n_vectors, n_features) or len(model.centre) not in (0, n_features):
        raise ValueError("the model is damaged: its support vectors do not have X's features")
    vectors = readonly(model.vectors)
    if n_rows <= MAX_UNPACKED_ROWS:
        if is_sparse(X) or X.dtype != FLOAT64:
            X = readonly(dense_rows(X, slice(None)), FLOAT64)
        check_finite("X", X)
        K = np.empty((n_rows, n_vectors))
        gram.unpacked_rows(model.function, X, vectors, K)
        return finish(combine(np.ascontiguousarray(K.T), n_rows))

    may_prefilter = by_sign and n_rows >= MIN_SVM_PREFILTER_ROWS
    if len(model.centre) and (X.dtype == FLOAT32 or may_prefilter):
        packer = Packer(model.function, model.centre, FLOAT32)
        groups = packer.groups(vectors, np.arange(n_vectors))
        if X.dtype == FLOAT32:
            return _score_tiles(X, model, packer, groups, lambda K, n: finish(combine(K, n)))
        error_bounds = _float32_error_bounds(groups, dual_coef)

        def sure_classes(K: Array, n_columns: int) -> Array:
            values = combine(K, n_columns)
            return np.where((np.abs(values) > error_bounds).all(axis=1), finish(values), -1)

        if error_bounds.sum() < MAX_SUMMED_BOUNDS:
            classes = _score_tiles(X, model, packer, groups, sure_classes)
            unsure = np.flatnonzero(classes < 0)
            if len(unsure):
                classes[unsure] = decision_values(X[unsure], model, bias, finish)
            return classes
    packer = Packer(model.function, np.zeros(n_features), FLOAT64)
    groups = packer.groups(vectors, np.arange(n_vectors))
    return _score_tiles(X, model, packer, groups, lambda K, n: finish(combine(K, n)))


def _score_tiles(
    X: Any, model: SVMModel, packer: Packer, groups: Array, score: Callable[[Array, int], Array]
) -> Array:
    """Call `score` with each block's kernel values (n_vectors, whole panels), and its length."""
    (n_rows, n_features), slots = X.shape, np.arange(len(model.support))
    widest = max(len(slots), n_features, len(model.dual_coef.indptr))

    def score_block(rows: slice) -> Array:
        # One set of buffers, which stays in the cache, serves all the steps of a block.
        step = round_up(min(CACHE_VALUES // widest + 1, rows.stop - rows.start), WIDEST_PANEL)
        K, buffer = aligned_empty((len(slots), step), packer.dtype), packer.empty_panels(step)
        scores = []
        for first in range(rows.start, rows.stop, step):
            block = dense_rows(X, slice(first, min(first + step, rows.stop)))
            check_finite("X", block)
            panels = packer.panels(block, np.arange(len(block)), buffer)
            gram.gram_rows(model.function, panels, groups, slots, K, 0)
            scores.append(score(K, len(block)))
        return np.concatenate(scores)

    # A block has its buffers to pay for.
    block_rows = 4 * BLOCK_WORK // column_work(len(slots), n_features)
    return map_blocks(score_block, n_rows, round_up(block_rows + 1, 2 * WIDEST_PANEL))


def _score_stored(X: Any, model: SVMModel, score: Finish) -> Array:
    """Call `score` with each block's precomputed or sparse kernel values (n_vectors, n_rows)."""
    check_finite("X", stored_values(X))
    block_rows = max(TRANSPOSED_VALUES // (len(model.support) + 1), 2 * WIDEST_PANEL)
    if model.kernel == "precomputed":
        return map_blocks(
            lambda rows: score(np.ascontiguousarray(dense_rows(X, rows).T[model.support], FLOAT64)),
            X.shape[0],
            block_rows,
        )
    assert model.sparse_vectors is not None
    columns, by_row, squares = model.sparse_vectors
    if len(squares) != len(model.support):
        raise ValueError("the model is damaged: it has the wrong number of support vectors")
    shape = len(squares), X.shape[1]
    vectors = gram.SparseColumns(
        _checked(columns, *shape[::-1]), _checked(by_row, *shape), readonly(squares)
    )

    def score_block(rows: slice) -> Array:
        block = X if rows == slice(0, X.shape[0]) else X[rows]
        block = shifted(block if is_sparse(block) else type(model.vectors)(block), model.centre)
        slots, K = np.arange(block.shape[0]), np.empty((block.shape[0], len(squares)))
        gram.sparse_rows(model.function, csr_parts(block), slots, vectors, slots, K)
        return score(np.ascontiguousarray(K.T))

    return map_blocks(score_block, X.shape[0], block_rows)


def _checked(matrix: CSR, n_rows: int, n_columns: int) -> CSR:
    """Return a part of a model as the kernels take it, if all its indices are in range."""
    data, indices, indptr = matrix
    if not (
        len(indptr) == n_rows + 1
        and len(data) == len(indices)
        and indptr.dtype.kind == indices.dtype.kind == "i"
        and all_below(indptr, len(data) + 1)
        and all_below(indices, n_columns)
    ):
        raise ValueError("the model is damaged: its support vectors and their indices disagree")
    return CSR(readonly(data), readonly(indices), readonly(indptr))


def _float32_error_bounds(groups: Array, dual_coef: CSR) -> Array:
    """Return the most by which float32 RBF values can move each machine's decision value.

    A value is exp(-s), for a sum s over d features. Rounding the sum moves it by at most
    d / e units, rounding the rows by twice the vector's length, and all else by 8.
    """
    n_features = groups.shape[1]
    longest = n_features**0.5 * float(max(groups.max(initial=0), -groups.min(initial=0)))
    sizes = np.concatenate(([0], np.cumsum(np.abs(dual_coef.data))))
    return 2.0**-24 * (0.4 * n_features + 2 * longest + 8) * np.diff(sizes[dual_coef.indptr])
