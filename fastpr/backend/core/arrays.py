"""The check of X, dense or sparse, and the forms in which kernels take it."""

from typing import Any

import numpy as np

from ..._kernels.core.sparse import CSR, is_canonical
from .checks import Array, as_array, float_type, is_sparse, readonly

# NumPy is slow to copy rows this short out of columns.
MAX_COLUMNS_COPIED_SINGLY = 6
# Sparse input with no more entries than this is faster dense.
SMALL_SPARSE = 100_000
# So are rows this short, which are made dense if that takes no more than 8 MB.
MAX_DENSIFIED_COLUMNS, MAX_DENSIFIED_VALUES = 32, 1_000_000


def check_array(name: str, value: Any, *, sparse: bool = False, convert: bool = True) -> Any:
    """Return a matrix of real numbers as kernels take it. Its values are for them to check.

    A `sparse` one is allowed on request. Unless `convert`, a dense one keeps its type
    and layout, for `float_block` to convert a block at a time.
    """
    if sparse and is_sparse(value):
        return _check_csr(name, value)
    array = as_array(name, value, 2)
    if array.shape[1] == 0:
        raise ValueError(f"{name} must have at least one column, but has shape {array.shape}")
    return float_block(array) if convert else array


def float_block(block: Array) -> Array:
    """Return rows of a checked table as the kernels take them."""
    dtype = float_type(block.dtype)
    if (
        len(block) > 1000
        and block.shape[1] <= MAX_COLUMNS_COPIED_SINGLY
        and not block.flags.c_contiguous
    ):
        rows = np.empty(block.shape, dtype)
        for column in range(block.shape[1]):
            rows[:, column] = block[:, column]
        return readonly(rows)
    return readonly(block, dtype)


def _check_csr(name: str, matrix: Any) -> Any:
    """Return a sound float CSR array without duplicates, leaving `matrix` as it is."""
    from scipy import sparse

    if matrix.ndim != 2:
        raise ValueError(f"{name} must have 2 dimensions, but has shape {matrix.shape}")
    if matrix.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, not {matrix.dtype}")
    if (
        matrix.format == "csr"
        and matrix.dtype == float_type(matrix.dtype)
        and has_canonical_format(matrix)
    ):
        csr = sparse.csr_array(matrix)
        csr.has_canonical_format = True
        return csr
    # A new wrapper runs SciPy's checks again, and trusts no flag cached on the old.
    try:
        if matrix.format == "coo":
            matrix = sparse.coo_array((matrix.data, (matrix.row, matrix.col)), matrix.shape)
        elif matrix.format in ("csr", "csc", "bsr"):
            parts = (matrix.data, matrix.indices, matrix.indptr)
            matrix = getattr(sparse, f"{matrix.format}_array")(parts, matrix.shape)
            matrix.check_format(full_check=True)
            if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
                raise ValueError("indptr must not decrease")
    except ValueError as error:
        raise ValueError(f"{name} is a malformed sparse matrix: {error}") from None
    csr = sparse.csr_array(matrix, dtype=float_type(matrix.dtype))
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    return csr


def has_canonical_format(csr: Any) -> bool:
    """Pass the usual, canonical matrix more quickly than SciPy's checks would."""
    data, indices, indptr = csr.data, csr.indices, csr.indptr
    return (
        indices.dtype == indptr.dtype
        and indices.dtype in (np.int32, np.int64)
        and (data.shape, indptr.shape) == ((indices.size,), (csr.shape[0] + 1,))
        and indices.ndim == 1
        and is_canonical(readonly(indices), readonly(indptr), csr.shape[1])
    )


def csr_parts(csr: Any) -> CSR:
    """Return the three arrays that kernels take in place of a CSR array."""
    return CSR(readonly(csr.data), readonly(csr.indices), readonly(csr.indptr))


def stored_values(matrix: Any) -> Array:
    """Return the numbers that a dense or CSR matrix holds."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def dense_rows(X: Any, rows: Any) -> Array:
    """Return some rows of a dense or sparse matrix as a dense array."""
    return X[rows].toarray() if is_sparse(X) else X[rows]


def dense_if_cheap(X: Any, affordable: float = 0) -> Any:
    """Make sparse rows dense if they are few, short, mostly filled or `affordable` entries."""
    if not is_sparse(X):
        return X
    limit = MAX_DENSIFIED_VALUES if X.shape[1] <= MAX_DENSIFIED_COLUMNS else SMALL_SPARSE
    return (
        readonly(X.toarray()) if X.shape[0] * X.shape[1] <= max(limit, 2 * X.nnz, affordable) else X
    )


def sparse_centre(X: Any, centre: Array) -> Array:
    """Return `centre` in the columns of a CSR array that store every row, and 0 in the rest.

    Only those can lie far from the origin compared with their spread, and subtracting
    from them keeps X sparse.
    """
    return np.where(np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0], centre, 0)
